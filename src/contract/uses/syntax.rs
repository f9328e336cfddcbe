//! How each language writes a use, by the names of its grammar's nodes.

use crate::contract::lexical::words;
use crate::contract::node::SyntaxNode;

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
    /// Nodes that give a value the type in their `type` field, or else their last child.
    pub casts: &'static [&'static str],
    /// Arguments that are passed by name.
    pub keywords: &'static [&'static str],
    /// Arguments that stand for any number of others.
    pub spreads: &'static [&'static str],
    /// Nodes that give a name the value of an expression.
    pub assignments: &'static [&'static str],
    /// Nodes that give a name each item of a collection.
    pub loops: &'static [&'static str],
    /// Other nodes that bind their `left` field, or else their first child.
    pub binders: &'static [&'static str],
    /// The nodes at whose end a local name ends. With none, it lasts through its function.
    pub blocks: &'static [&'static str],
    pub functions: &'static [&'static str],
    /// Functions that keep the `this` of the one around them.
    pub closures: &'static [&'static str],
    /// Types, `impl` blocks and modules.
    pub containers: &'static [&'static str],
    pub imports: &'static [&'static str],
    /// Nodes whose body is meant to fail, if the rest of them has one of these words.
    pub guards: &'static [(&'static str, &'static [&'static str])],
    /// Words by which a condition finds out what a name has, or is.
    pub probes: &'static [&'static str],
    /// Members that the language or its library may give a type which does not declare them.
    pub given_members: &'static [&'static str],
    /// The words for the object and the type that a method belongs to, and for the object as its base.
    pub this: [&'static str; 3],
    /// A type's members are in scope within it.
    pub has_implicit_this: bool,
    /// Generic types that have the members of their first argument…
    pub pointers: &'static [&'static str],
    /// …and those that do once they are unwrapped or looped over.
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
        casts: &[],
        loops: &[],
        blocks: &[],
        guards: &[],
        probes: &[],
        given_members: &[],
        this: ["", "", ""],
        has_implicit_this: false,
        pointers: &[],
        boxes: &[],
        plain_macros: &[],
    };

    pub fn expects_failure(&self, node: SyntaxNode) -> bool {
        let Some((_, signs)) = self.guards.iter().find(|(kind, _)| *kind == node.kind()) else {
            return false;
        };
        let mut heads = node.named_fields();
        heads.retain(|(field, _)| !matches!(*field, "body" | "arguments"));
        heads.iter().flat_map(|(_, it)| words(it.text())).any(|word| signs.contains(&word))
    }

    /// The name or expression within any wrappers.
    pub fn inner<'a>(&self, node: SyntaxNode<'a>) -> SyntaxNode<'a> {
        let inside = |node: &SyntaxNode<'a>| {
            let node = self.wrappers.contains(&node.kind()).then_some(node)?;
            let fields = ["type", "name", "function", "operand", "value"];
            fields.iter().find_map(|it| node.field(it)).or_else(|| node.first_named_child())
        };
        std::iter::successors(Some(node), inside).last().unwrap_or(node)
    }

    #[cfg(all(test, feature = "all-languages"))]
    pub fn node_kinds(&self) -> Vec<&'static str> {
        let expressions = [self.names, self.members, self.calls, self.wrappers, self.unwraps];
        let others = [self.casts, self.keywords, self.spreads, self.assignments, self.loops];
        let scopes = [self.blocks, self.functions, self.closures, self.containers, self.imports];
        let guards = Vec::from_iter(self.guards.iter().map(|(kind, _)| *kind));
        [&expressions.concat()[..], &others.concat(), &scopes.concat(), self.binders, &guards]
            .concat()
    }
}

pub fn callee(call: SyntaxNode) -> Option<SyntaxNode> {
    ["function", "constructor", "name", "type"].iter().find_map(|field| call.field(field))
}
