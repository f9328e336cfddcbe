//! The language-neutral form of declarations, in which contracts and code are compared.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::OnceLock;

use super::lexis::words;
use super::node::Node;
use super::term::{Spelled, Term};

/// The name of a re-export that brings in all of a module.
pub const GLOB: &str = "*";
/// The name under which a module's default export is looked up.
pub const DEFAULT: &str = "default";

/// What one file declares.
#[derive(Debug, Default)]
pub struct Module {
    pub root: Decl,
    /// For each imported name, the dotted path that it stands for.
    pub imports: HashMap<String, String>,
    /// The package or namespace that the file says it belongs to.
    pub package: String,
    /// The condition under which the file is built; empty if it always is.
    pub constraint: String,
}

impl Module {
    /// Whether users of `other` also get what this file declares.
    pub fn is_built_with(&self, other: &Self) -> bool {
        self.package == other.package
            && (self.constraint.is_empty() || self.constraint == other.constraint)
    }

    pub fn of(members: Vec<Decl>) -> Self {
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
    pub fn noun(self) -> &'static str {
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
    fn exact(self) -> &'static [Kind] {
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
    /// Nothing is written, so code is not public and a contract asks for nothing.
    #[default]
    Unstated,
    /// A keyword short of public: `pub(crate)`, `private`, `protected`.
    Limited(String),
    /// The default export of its module.
    Default,
    Public,
}

impl Visibility {
    /// Whether code outside the package can rely on it.
    pub fn is_public(&self) -> bool {
        match self {
            Self::Unstated => false,
            Self::Limited(word) => word.starts_with("protected"),
            Self::Default | Self::Public => true,
        }
    }

    pub fn public_if(public: bool) -> Self {
        if public { Self::Public } else { Self::Unstated }
    }
}

/// Whether a declaration can be relied on, whatever its signature.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Status {
    #[default]
    Sound,
    Placeholder,
    /// Declared without the body that it needs.
    Bodiless,
    TestOnly,
    /// The signature has a syntax error on this line.
    Broken(usize),
}

/// How `signatures` lays a declaration out.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Layout {
    /// The head says it all.
    #[default]
    Line,
    Braces,
    Indented,
    /// Only the members are written.
    Flat,
}

#[derive(Debug, Clone, Default)]
pub struct Param {
    /// `None` if it is unnamed or destructured.
    pub name: Option<String>,
    /// The properties that a destructuring pattern takes.
    pub keys: Vec<String>,
    /// How it is passed, if not plainly: `variadic`, `keyword-only`, `out`.
    pub mode: String,
    pub optional: bool,
    pub ty: Option<Spelled>,
    pub default: Option<Spelled>,
    pub text: String,
}

#[derive(Debug, Clone)]
pub struct Generic {
    pub name: String,
    pub default: Option<Spelled>,
}

impl Generic {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), default: None }
    }
}

/// Where a re-export points, or which file holds a module's members.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Target {
    /// The module, as the language writes it; empty for the enclosing one.
    pub module: String,
    /// The name in that module; empty for the module itself.
    pub name: String,
}

/// One declaration. In a contract, a part that is `None` or empty is mostly free.
#[derive(Debug, Clone, Default)]
pub struct Decl {
    pub kind: Kind,
    pub name: String,
    pub line: usize,
    /// The declaration in contract syntax, without body or members.
    pub head: String,
    /// The attributes or decorators that are written above the head.
    pub preamble: Vec<String>,
    pub layout: Layout,
    pub visibility: Visibility,
    pub status: Status,
    /// Modifiers that must agree both ways: `static`, `async`, `unsafe`.
    pub markers: Vec<&'static str>,
    /// What code must have if the contract states it: derives, decorators, `readonly`.
    pub promises: Vec<Spelled>,
    pub bases: Vec<Spelled>,
    pub generics: Vec<Generic>,
    /// Constraints that must agree both ways, in any order: bounds and `throws`.
    pub bounds: Vec<Spelled>,
    pub receiver: Option<Spelled>,
    pub params: Option<Vec<Param>>,
    /// The type of a value, the result of a function, or what an alias stands for.
    pub ty: Option<Spelled>,
    pub value: Option<Spelled>,
    pub target: Option<Target>,
    pub members: Vec<Decl>,
    /// The kinds of public member that must be listed in full, unless the list is `open`.
    pub exact: &'static [Kind],
    pub open: bool,
    /// One of several parts whose members add up.
    pub partial: bool,
    /// Exists only under some condition, perhaps beside other variants of itself.
    pub conditional: bool,
    /// Can meet a contract, but follows from another declaration and is not listed itself.
    pub implied: bool,
    /// Public, but not one of the members that a closed list is about: a constant of a record.
    pub auxiliary: bool,
    /// In a contract: written without an owner, so a member of any type can meet it.
    pub bare: bool,
    pub index: OnceLock<HashMap<String, Vec<usize>>>,
}

impl Decl {
    pub fn new(kind: Kind, name: &str, node: Node) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            line: node.line(),
            exact: kind.exact(),
            partial: matches!(kind, Kind::Impl | Kind::Module),
            ..Self::default()
        }
    }

    /// A declaration named by the node's `name` field, whose head is all that precedes `body`.
    pub fn headed(kind: Kind, node: Node, body: Option<Node>) -> Self {
        let mut decl = Self::new(kind, node.field_text("name"), node);
        node.before(body).clone_into(&mut decl.head);
        if let Some(line) = node.error_outside(body) {
            decl.status = Status::Broken(line);
        }
        decl
    }

    pub fn unreadable(node: Node) -> Self {
        Self {
            head: node.text().to_owned(),
            line: node.error_outside(None).unwrap_or(node.line()),
            ..Self::new(Kind::Unreadable, "", node)
        }
    }

    pub fn reexport(name: &str, module: &str, original: &str, node: Node) -> Self {
        let target = Target { module: module.to_owned(), name: original.to_owned() };
        Self { target: Some(target), ..Self::new(Kind::Reexport, name, node) }
    }

    /// Takes the members read from the braces `body`.
    pub fn enclose(&mut self, body: Node, members: Vec<Decl>) {
        self.layout = Layout::Braces;
        self.open = body.is_open();
        self.members = members;
    }

    /// Records a flaw, unless there is one already.
    pub fn flag(&mut self, status: Status) {
        if self.status == Status::Sound {
            self.status = status;
        }
    }

    pub fn promise(&mut self, word: &str) {
        self.promises.push(Spelled::new(word, Term::token(word)));
    }

    /// The indexes of the members called `name`. The members must not change afterwards.
    pub fn named(&self, name: &str) -> &[usize] {
        let index = self.index.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            for (at, member) in self.members.iter().enumerate() {
                index.entry(member.name.clone()).or_default().push(at);
            }
            index
        });
        index.get(name).map_or(&[], Vec::as_slice)
    }

    /// Whether it is part of its owner's public interface, in its own right.
    pub fn is_listed(&self) -> bool {
        self.visibility.is_public() && !self.implied && self.status != Status::TestOnly
    }

    /// Whether it says which builds it is for, as `#[cfg(unix)]` does.
    pub fn states_condition(&self) -> bool {
        self.conditional
            && self.promises.iter().any(|promise| words(&promise.text).next() == Some("cfg"))
    }

    /// The name that callers use.
    pub fn public_name(&self) -> &str {
        if self.visibility == Visibility::Default { DEFAULT } else { &self.name }
    }

    /// Equal for two declarations that are written the same, wherever they are. `None` if what
    /// this one declares depends on another file.
    pub fn fingerprint(&self, hasher: &RandomState) -> Option<u64> {
        let members = self
            .members
            .iter()
            .map(|member| member.fingerprint(hasher))
            .collect::<Option<Vec<_>>>()?;
        let parts: Vec<_> = self
            .promises
            .iter()
            .chain(&self.ty)
            .chain(&self.value)
            .map(|part| &part.text)
            .collect();
        let state = (self.kind, &self.visibility, self.status, &self.markers, self.implied);
        self.target.is_none().then(|| {
            hasher.hash_one((&self.name, &self.head, &self.preamble, state, parts, members))
        })
    }

    /// Adds the members that only another build of the same source has.
    pub fn absorb(&mut self, other: Decl) {
        let key = |decl: &Decl| (decl.line, decl.name.clone(), decl.head.clone());
        let known: HashMap<_, _> = self.members.iter().map(key).zip(0..).collect();
        for member in other.members {
            match known.get(&key(&member)) {
                Some(&at) => self.members[at].absorb(member),
                None => self.members.push(member),
            }
        }
    }

    /// The first member, at any depth, that could not be read.
    pub fn first_flaw(&self) -> Option<&Decl> {
        self.members.iter().find_map(|member| {
            let flawed =
                member.kind == Kind::Unreadable || matches!(member.status, Status::Broken(_));
            if flawed { Some(member) } else { member.first_flaw() }
        })
    }
}

/// Reads each node of a declaration list with `read`, which says whether it knew the node.
/// In a contract every node must be known; in code the others are statements, and are skipped.
pub fn read_list<'a>(
    nodes: impl IntoIterator<Item = Node<'a>>,
    contract: bool,
    mut read: impl FnMut(Node<'a>, &mut Vec<Decl>) -> bool,
) -> Vec<Decl> {
    let mut decls = Vec::new();
    for node in nodes {
        if node.is_error() || node.is_too_deep() || (!read(node, &mut decls) && contract) {
            decls.push(Decl::unreadable(node));
        }
    }
    decls
}
