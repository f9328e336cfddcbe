//! The language-neutral form of declarations, in which contracts and code are compared.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::{LazyLock, OnceLock};

use super::lexical::words;
use super::node::SyntaxNode;
use super::term::{Term, WrittenTerm};

/// The name of a re-export that brings in all of a module.
pub const GLOB: &str = "*";
/// The name under which a module's default export is looked up.
pub const DEFAULT_EXPORT: &str = "default";

/// Facts that a reader notes about a declaration, beside its modifiers. See [`Decl::has_mark`].
pub mod mark {
    /// Whoever implements, builds or matches its owner must supply it.
    pub const REQUIRED: &str = "is required";
    /// Whoever builds its owner must give it a value, even if the owner is sealed.
    pub const INITIALIZED: &str = "required";
    /// Python: it is annotated, and has no value.
    pub const UNSET: &str = "is unset";
    /// Python: what its heirs annotate becomes a field, though they do not say so.
    pub const MODEL: &str = "is a model";
    /// Its value is part of the API.
    pub const FIXED: &str = "is fixed";
    /// Only a type checker sees it: by `export type`, or under `TYPE_CHECKING`.
    pub const TYPE_ONLY: &str = "is only a type";
    /// The order of its fields or variants shows in comparisons.
    pub const ORDERED: &str = "is ordered";
    /// Users rely on the position of each of its fields.
    pub const POSITIONAL: &str = "is positional";
    /// Its variants get a number by position.
    pub const NUMBERED: &str = "is numbered";
    /// Its name is an expression too, which that of an alias is not.
    pub const VALUE: &str = "is a value";
    /// Users of the package can name it, whatever module it is in.
    pub const GLOBAL: &str = "is global";
    /// An unknown decorator may change how it is called.
    pub const WRAPPED: &str = "is wrapped";
    /// It replaces an inherited member.
    pub const OVERRIDE: &str = "override";
    /// Go: it is declared without `=`, and so is not the type that it is made from.
    pub const NEW_TYPE: &str = "is a new type";
    /// Go: it is a type within an interface.
    pub const ELEMENT: &str = "is an element";
}

/// What one file declares.
#[derive(Debug, Default)]
pub struct Module {
    pub root: Decl,
    /// For each imported name, the dotted path that it stands for.
    pub imports: HashMap<String, String>,
    /// The packages and types all of whose names are in scope.
    pub open_imports: Vec<String>,
    /// The only names that an import of everything takes, if the file lists them.
    pub glob_names: Option<HashSet<String>>,
    /// The package or namespace that the file says it belongs to.
    pub package: String,
    /// The condition under which the file is built; empty if it always is.
    pub build_constraint: String,
}

impl Module {
    /// Whether users of `other` also get what this file declares.
    pub fn is_built_with(&self, other: &Self) -> bool {
        self.package == other.package
            && (self.build_constraint.is_empty() || self.build_constraint == other.build_constraint)
    }

    pub fn with_members(members: Vec<Decl>) -> Self {
        Self { root: Decl { members, ..Decl::default() }, ..Self::default() }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    #[default]
    Module,
    Function,
    /// A getter or a setter.
    Accessor,
    /// A constant, variable, field or property.
    Value,
    Variant,
    Struct,
    Enum,
    Interface,
    Class,
    Alias,
    /// Methods declared apart from their type.
    Impl,
    /// A name that stands for a declaration elsewhere.
    Reexport,
    /// Text that the grammar could not read as a declaration.
    Unreadable,
}

impl Kind {
    pub fn is_type(self) -> bool {
        matches!(self, Self::Struct | Self::Enum | Self::Interface | Self::Class | Self::Alias)
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Module => "a module",
            Self::Function => "a function",
            Self::Accessor => "an accessor",
            Self::Value => "a value",
            Self::Variant => "a variant",
            Self::Struct => "a struct or record",
            Self::Enum => "an enum",
            Self::Interface => "an interface or trait",
            Self::Class => "a class",
            Self::Alias => "a type alias",
            Self::Impl => "an implementation",
            Self::Reexport => "a re-export",
            Self::Unreadable => "unreadable",
        }
    }

    /// The kinds of public member that a contract for this kind must list in full.
    fn closed_member_kinds(self) -> &'static [Kind] {
        match self {
            Self::Struct | Self::Variant => &[Self::Value],
            Self::Enum => &[Self::Variant],
            Self::Interface => &[Self::Function, Self::Accessor, Self::Value, Self::Alias],
            _ => &[],
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub enum Visibility {
    /// Nothing is written. In code that means private; in a contract, any visibility.
    #[default]
    Unstated,
    /// A keyword short of public: `pub(crate)`, `private`, `protected`.
    Limited(String),
    /// The default export of its module.
    DefaultExport,
    Public,
}

impl Visibility {
    /// Whether code outside the package can rely on it.
    pub fn is_public(&self) -> bool {
        match self {
            Self::Unstated => false,
            Self::Limited(word) => word.starts_with("protected"),
            Self::DefaultExport | Self::Public => true,
        }
    }

    pub fn public_if(public: bool) -> Self {
        if public { Self::Public } else { Self::Unstated }
    }
}

/// Whether a declaration can be relied on, whatever its signature.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum DeclStatus {
    #[default]
    Valid,
    Placeholder,
    /// Declared without the body that it needs.
    MissingBody,
    TestOnly,
    /// The signature has a syntax error on this line.
    SyntaxError(usize),
}

/// How `signatures` lays a declaration out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum MemberLayout {
    /// No members are written.
    #[default]
    HeadOnly,
    Braces,
    Indented,
    /// Only the members are written.
    MembersOnly,
}

#[derive(Debug, Clone, Default)]
pub struct Param {
    /// `None` if it is unnamed or destructured.
    pub name: Option<String>,
    /// The properties that a destructuring pattern takes.
    pub destructured_keys: Vec<String>,
    /// How it is passed, if not plainly: `variadic`, `keyword-only`, `out`.
    pub mode: String,
    pub optional: bool,
    pub ty: Option<WrittenTerm>,
    pub default: Option<WrittenTerm>,
    pub text: String,
}

impl Param {
    pub fn is_variadic(&self) -> bool {
        matches!(self.mode.as_str(), "variadic" | "params" | "*" | "**")
    }

    pub fn is_required(&self) -> bool {
        !self.optional && !self.is_variadic()
    }

    /// Whether a caller can pass it by name, in a language that allows that.
    pub fn can_be_named(&self) -> bool {
        !matches!(self.mode.as_str(), "positional-only" | "*" | "**" | "this")
    }
}

#[derive(Debug, Clone)]
pub struct Generic {
    pub name: String,
    pub default: Option<WrittenTerm>,
}

impl Generic {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), default: None }
    }
}

/// Where a re-export points, or which file holds a module's members.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    /// The module, as the language writes it; empty for the enclosing one.
    pub module: String,
    /// The name in that module; empty for the module itself.
    pub name: String,
}

/// One declaration. A part that a contract leaves out is `None` or empty, and is compared only
/// if its field says that it must agree both ways, or the language gives its absence a meaning.
#[derive(Debug, Clone, Default)]
pub struct Decl {
    pub kind: Kind,
    pub name: String,
    pub line: usize,
    /// The declaration in contract syntax, without body or members.
    pub head: String,
    /// The attributes or decorators that are written above the head.
    pub attribute_lines: Vec<String>,
    pub layout: MemberLayout,
    pub visibility: Visibility,
    pub status: DeclStatus,
    /// Modifiers that must agree both ways: `static`, `async`, `unsafe`.
    pub strict_modifiers: Vec<&'static str>,
    /// What code must have if the contract states it: derives, decorators, `readonly`.
    pub qualifiers: Vec<WrittenTerm>,
    pub bases: Vec<WrittenTerm>,
    /// The types that it builds on other than as bases: embedded types and supertraits.
    pub inherits: Vec<WrittenTerm>,
    pub marks: Vec<&'static str>,
    pub generics: Vec<Generic>,
    /// Constraints that must agree both ways, in any order: bounds and `throws`.
    pub bounds: Vec<WrittenTerm>,
    pub receiver: Option<WrittenTerm>,
    pub params: Option<Vec<Param>>,
    /// The type of a value, the result of a function, or what an alias stands for.
    pub ty: Option<WrittenTerm>,
    pub value: Option<WrittenTerm>,
    pub origin: Option<Origin>,
    pub members: Vec<Decl>,
    /// The kinds of public member that must be listed in full, unless `allows_more_members`.
    pub closed_member_kinds: &'static [Kind],
    /// In a contract: the list of members ends in `...`, or is left out.
    pub allows_more_members: bool,
    /// One of several parts whose members add up.
    pub partial: bool,
    /// Exists only under some condition, perhaps beside other variants of itself.
    pub conditional: bool,
    /// Follows from another declaration, as an `impl` does from a derive. It can meet a contract,
    /// but is neither frozen nor printed by `signatures`.
    pub implied: bool,
    /// Public, but not one of the members that a closed list is about: a constant of a record.
    pub outside_closed_list: bool,
    /// For a re-export: it may only be an import from another package, so `frozen` asks for it
    /// only if it leads to a declaration in the tree.
    pub may_be_external: bool,
    /// In a contract: written without an owner, so a member of any type can meet it.
    pub ownerless: bool,
    pub members_by_name: OnceLock<HashMap<String, Vec<usize>>>,
}

impl Decl {
    /// The name of the member that says how a value of a type is called.
    pub const CALL: &'static str = "()";

    pub fn new(kind: Kind, name: &str, node: SyntaxNode) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            line: node.line(),
            closed_member_kinds: kind.closed_member_kinds(),
            partial: matches!(kind, Kind::Impl | Kind::Module),
            ..Self::default()
        }
    }

    /// A declaration named by the node's `name` field, whose head is all that precedes `body`.
    pub fn from_node(kind: Kind, node: SyntaxNode, body: Option<SyntaxNode>) -> Self {
        let mut decl = Self::new(kind, node.field_text("name"), node);
        node.text_before(body).clone_into(&mut decl.head);
        if let Some(line) = node.error_line_outside(body) {
            decl.status = DeclStatus::SyntaxError(line);
        }
        decl
    }

    pub fn unreadable(node: SyntaxNode) -> Self {
        Self {
            head: node.text().to_owned(),
            line: node.error_line_outside(None).unwrap_or(node.line()),
            ..Self::new(Kind::Unreadable, "", node)
        }
    }

    pub fn reexport(name: &str, module: &str, original: &str, node: SyntaxNode) -> Self {
        let target = Origin { module: module.to_owned(), name: original.to_owned() };
        Self { origin: Some(target), ..Self::new(Kind::Reexport, name, node) }
    }

    /// Takes the members read from the braces `body`.
    pub fn set_braced_members(&mut self, body: SyntaxNode, members: Vec<Decl>) {
        self.layout = MemberLayout::Braces;
        self.allows_more_members = body.ends_in_ellipsis();
        self.members = members;
    }

    /// Sets the status only if it is still `Valid`, so that the first fault found is reported.
    pub fn downgrade_status(&mut self, status: DeclStatus) {
        if self.status == DeclStatus::Valid {
            self.status = status;
        }
    }

    pub fn add_qualifier(&mut self, word: &str) {
        self.qualifiers.push(WrittenTerm::new(word, Term::token(word)));
    }

    pub fn mark_if(&mut self, holds: bool, mark: &'static str) {
        self.marks.extend(holds.then_some(mark));
    }

    /// Whether it has this mark, modifier, annotation or decorator.
    pub fn has_mark(&self, mark: &str) -> bool {
        let is_mark = |it: &WrittenTerm| matches!(&it.term, Term::Token(word) if word == mark);
        self.marks.contains(&mark)
            || self.strict_modifiers.contains(&mark)
            || self.qualifiers.iter().any(is_mark)
    }

    /// Whether its own signature, or that of a member, has a word that `wanted` accepts.
    pub fn mentions(&self, wanted: &dyn Fn(&str) -> bool) -> bool {
        let texts = self.ty.iter().map(|ty| &ty.text).chain([&self.head]);
        texts.flat_map(|text| words(text)).any(wanted)
            || self.members.iter().any(|member| member.mentions(wanted))
    }

    /// The indexes of the members called `name`. The members must not change afterwards.
    pub fn member_indexes(&self, name: &str) -> &[usize] {
        let index = self.members_by_name.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            for (at, member) in self.members.iter().enumerate() {
                index.entry(member.name.clone()).or_default().push(at);
            }
            index
        });
        index.get(name).map_or(&[], Vec::as_slice)
    }

    /// Whether it is public, written out rather than implied, and not test code.
    pub fn is_public_api(&self) -> bool {
        self.visibility.is_public() && !self.implied && self.status != DeclStatus::TestOnly
    }

    /// Whether it says which builds it is for, as `#[cfg(unix)]` does.
    pub fn has_cfg_attribute(&self) -> bool {
        self.conditional
            && self.qualifiers.iter().any(|qualifier| words(&qualifier.text).next() == Some("cfg"))
    }

    /// The name that callers use.
    pub fn public_name(&self) -> &str {
        if self.visibility == Visibility::DefaultExport { DEFAULT_EXPORT } else { &self.name }
    }

    /// Equal for two declarations that are written the same, wherever they are.
    pub fn fingerprint(&self) -> u64 {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let members: Vec<_> = self.members.iter().map(Self::fingerprint).collect();
        let parts = self.qualifiers.iter().chain(&self.ty).chain(&self.value);
        let parts: Vec<_> = parts.map(|part| &part.text).collect();
        let state = (self.kind, &self.visibility, self.status, self.implied, self.conditional);
        let marks = (&self.strict_modifiers, &self.marks, &self.attribute_lines);
        HASHER.hash_one((&self.name, &self.head, &self.origin, state, marks, parts, members))
    }

    /// Adds the members that only `other`, another `#if` variant of the same source, has.
    pub fn merge_members(&mut self, other: Decl) {
        let key = |decl: &Decl| (decl.line, decl.name.clone(), decl.head.clone());
        let known: HashMap<_, _> = self.members.iter().map(key).zip(0..).collect();
        for member in other.members {
            match known.get(&key(&member)) {
                Some(&at) => self.members[at].merge_members(member),
                None => self.members.push(member),
            }
        }
    }

    /// The first member, at any depth, that could not be read.
    pub fn first_syntax_error(&self) -> Option<&Decl> {
        self.members.iter().find_map(|member| {
            let flawed = member.kind == Kind::Unreadable
                || matches!(member.status, DeclStatus::SyntaxError(_));
            if flawed { Some(member) } else { member.first_syntax_error() }
        })
    }
}

/// Reads each node of a declaration list with `read`, which returns whether it recognised
/// the node. An unrecognised node is an error in a contract; in code it is a statement, and is
/// skipped.
pub fn read_decl_list<'a>(
    nodes: impl IntoIterator<Item = SyntaxNode<'a>>,
    is_contract: bool,
    mut read: impl FnMut(SyntaxNode<'a>, &mut Vec<Decl>) -> bool,
) -> Vec<Decl> {
    let mut decls = Vec::new();
    for node in nodes {
        if node.is_error() || node.is_too_deep() || (!read(node, &mut decls) && is_contract) {
            decls.push(Decl::unreadable(node));
        }
    }
    decls.shrink_to_fit();
    decls
}
