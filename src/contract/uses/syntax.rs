//! How each language writes a use, by the names of its grammar's nodes.

pub struct UseSyntax {
    /// Plain names.
    pub names: &'static [&'static str],
    /// `a.b`: the first named child is the owner, and the last is the name.
    pub members: &'static [&'static str],
    /// Calls, and literals of a type.
    pub calls: &'static [&'static str],
    /// Nodes that stand for the name or expression within them.
    pub wrappers: &'static [&'static str],
    /// Nodes that take a value out of a promise or a result.
    pub unwraps: &'static [&'static str],
    /// Arguments that are passed by name.
    pub keywords: &'static [&'static str],
    /// Arguments that stand for any number of others.
    pub spreads: &'static [&'static str],
    /// Nodes that give a name the value of an expression.
    pub assignments: &'static [&'static str],
    /// Other nodes that bind their `left` field, or else their first child.
    pub binders: &'static [&'static str],
    pub functions: &'static [&'static str],
    /// Functions that keep the `this` of the one around them.
    pub closures: &'static [&'static str],
    /// Types, `impl` blocks and modules.
    pub containers: &'static [&'static str],
    pub imports: &'static [&'static str],
    /// The words for the object, and for the type, that a method belongs to.
    pub this: [&'static str; 2],
    /// A type's members are in scope within it.
    pub has_implicit_this: bool,
    /// Generic types that have the members of their first argument…
    pub pointers: &'static [&'static str],
    /// …and those that do once they are unwrapped.
    pub boxes: &'static [&'static str],
    /// Macros whose arguments are plain expressions, by the start of their names.
    pub plain_macros: &'static [&'static str],
}

impl UseSyntax {
    pub const NONE: Self = Self {
        names: &[],
        members: &[],
        calls: &[],
        wrappers: &[],
        unwraps: &[],
        keywords: &[],
        spreads: &[],
        assignments: &[],
        binders: &[],
        functions: &[],
        closures: &[],
        containers: &[],
        imports: &[],
        this: ["", ""],
        has_implicit_this: false,
        pointers: &[],
        boxes: &[],
        plain_macros: &[],
    };

    #[cfg(all(test, feature = "all-languages"))]
    pub fn node_kinds(&self) -> Vec<&'static str> {
        let Self { names, members, calls, wrappers, unwraps, keywords, spreads, .. } = *self;
        let Self { assignments, binders, functions, closures, containers, imports, .. } = *self;
        [
            names,
            members,
            calls,
            wrappers,
            unwraps,
            keywords,
            spreads,
            assignments,
            binders,
            functions,
            closures,
            containers,
            imports,
        ]
        .concat()
    }
}
