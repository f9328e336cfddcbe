//! A language's spelling and its rules of naming and of compatibility, as data.

use crate::contract::lexical::LexicalStyle;
use crate::contract::model::Kind;
use crate::contract::uses::UseSyntax;

/// Where a type's parts, or a package's declarations, may be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    File,
    Directory,
    /// Anywhere below the nearest manifest.
    Manifest,
    Tree,
    /// In the directory, or anywhere in a file that is named after the type.
    FileNames,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Inheritance {
    /// Every base type gives its members.
    All,
    /// A class gets nothing from an interface that it implements.
    Classes,
    /// Go: an embedded type gives its members, but is no supertype.
    Embedding,
    /// Rust: a trait's members can be called on its implementers, but stay its own.
    Traits,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Constructor {
    None,
    /// It has the name of its type, and is not inherited.
    TypeName,
    Named(&'static str),
}

/// Something that users can do with a declaration, and that a frozen one must keep.
pub struct Ability {
    /// Completes "it can no longer …".
    pub to: &'static str,
    pub kinds: &'static [Kind],
    /// It needs one of these modifiers or marks, if any are listed.
    pub given: &'static [&'static str],
    /// Any of these takes it away.
    pub unless: &'static [&'static str],
}

impl Ability {
    /// Only a subclass could notice the loss of this one.
    pub const OVERRIDE: &'static str = "be overridden";

    pub const fn unless(
        to: &'static str,
        kinds: &'static [Kind],
        unless: &'static [&'static str],
    ) -> Self {
        Self { to, kinds, given: &[], unless }
    }

    pub const fn given(
        to: &'static str,
        kinds: &'static [Kind],
        given: &'static [&'static str],
    ) -> Self {
        Self { to, kinds, given, unless: &[] }
    }

    pub fn holds(&self, has_mark: impl Fn(&str) -> bool) -> bool {
        (self.given.is_empty() || self.given.iter().any(|mark| has_mark(mark)))
            && !self.unless.iter().any(|mark| has_mark(mark))
    }
}

pub struct Rules {
    /// Dialects that can import each other share a name.
    pub name: &'static str,
    /// The Cargo feature that brings in the grammar.
    pub feature: &'static str,
    /// A one-line contract, for hints.
    pub example_contract: &'static str,
    pub lexical_style: LexicalStyle,
    /// Tokens that start a top-level declaration when they start a line.
    pub declaration_starters: &'static [&'static str],
    /// Something inside a function body can meet a contract.
    pub needs_function_bodies: bool,
    /// `...` is the language's own syntax.
    pub has_ellipsis: bool,
    /// The kinds of declaration for which a contract may leave the type parameters out.
    pub may_omit_generics: &'static [Kind],
    pub public_keyword: &'static str,
    /// What stands between an owner's name and a member's.
    pub member_separator: &'static str,
    pub indent_unit: &'static str,
    pub use_syntax: &'static UseSyntax,

    pub extent: Extent,
    /// A declaration can move to another file of the extent, and its users do not notice.
    pub moves_within_package: bool,
    /// Modules are declared within each other. Each sees nothing of the one around it, and a private
    /// one hides all that is in it.
    pub nests_modules: bool,
    /// The files that say where a package is, or what imports lead to.
    pub manifests: &'static [&'static str],
    /// Names that mean something even where nothing declares them.
    pub builtins: &'static [&'static str],
    /// Other modules cannot import what is not public.
    pub enforces_privacy: bool,
    /// A type that is not public can be part of a public one in another file.
    pub shares_private_types: bool,
    /// A name can be in scope without the file importing it by name.
    pub has_unnamed_imports: bool,
    /// A type alias can be used where a value is wanted.
    pub aliases_are_values: bool,
    /// What a type has matters, and not what it is called.
    pub is_structural: bool,
    /// Types have no effect when the program runs.
    pub types_are_annotations: bool,
    /// A generic type can be used without type arguments.
    pub has_raw_types: bool,

    /// Callers can pass arguments by name.
    pub has_named_arguments: bool,
    /// An `async` function's return type is what its caller gets.
    pub return_type_shows_async: bool,
    /// A member hides only the inherited one that has the same parameter types.
    pub overloads: bool,
    /// Exceptions that no caller has to handle.
    pub unchecked_exceptions: &'static [&'static str],

    pub inheritance: Inheritance,
    pub constructor: Constructor,
    /// A receiver only decides whether a value has the method too, or just a pointer.
    pub has_method_sets: bool,
    /// A member that replaces an inherited one has to say so.
    pub marks_overrides: bool,
    /// The methods that every type inherits, each with its number of parameters.
    pub universal_members: &'static [(&'static str, usize)],
    /// Well-known base types that give no members worth telling apart, and ask for none.
    pub plain_bases: &'static [&'static str],
    /// Well-known interfaces that ask for members, and give none.
    pub bare_interfaces: &'static [&'static str],
    /// The kinds of type that others can implement, extend, build or match in full…
    pub open_kinds: &'static [Kind],
    /// …unless they have one of these modifiers.
    pub closing_marks: &'static [&'static str],
    pub abilities: &'static [Ability],
}

impl Rules {
    pub const USUAL: Self = Self {
        name: "",
        feature: "",
        example_contract: "",
        lexical_style: LexicalStyle::CLike,
        declaration_starters: &[],
        needs_function_bodies: false,
        has_ellipsis: false,
        may_omit_generics: &[],
        public_keyword: "public",
        member_separator: ".",
        indent_unit: "    ",
        use_syntax: &UseSyntax::NONE,
        extent: Extent::File,
        nests_modules: false,
        moves_within_package: false,
        manifests: &[],
        builtins: &[],
        enforces_privacy: true,
        shares_private_types: false,
        has_unnamed_imports: true,
        aliases_are_values: false,
        is_structural: false,
        types_are_annotations: false,
        has_raw_types: false,
        has_named_arguments: false,
        return_type_shows_async: false,
        overloads: false,
        unchecked_exceptions: &[],
        inheritance: Inheritance::All,
        constructor: Constructor::None,
        has_method_sets: false,
        marks_overrides: false,
        universal_members: &[],
        plain_bases: &[],
        bare_interfaces: &[],
        open_kinds: &[Kind::Class, Kind::Interface],
        closing_marks: &[],
        abilities: &[],
    };

    /// Whether an ability, rather than its mere presence, decides if this modifier may go.
    pub fn judges(&self, mark: &str) -> bool {
        self.abilities.iter().any(|it| it.given.contains(&mark) || it.unless.contains(&mark))
    }
}
