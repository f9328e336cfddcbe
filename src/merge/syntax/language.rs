//! What the merger knows of a language. It is all data, in `languages/`.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use bstr::ByteSlice;
use serde::Deserialize;
use tree_sitter::Node;

use crate::contract::grammar;

/// How a node's children follow each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Shape {
    /// Statements or members.
    Lines,
    /// The same, with no brackets.
    Indented,
    /// Statements after a label, from which control goes on into the next such list.
    Case,
    /// Between commas, and each has a name.
    Keys,
    /// Between commas, and more may be added anywhere.
    Sequence,
    /// A sequence if all are of one kind, and otherwise arguments.
    Tuple,
    Parameters,
    /// Between commas, and one that has no name is known by its position.
    Arguments,
    /// The fixed parts of a construct. Any node that is not listed has these.
    Parts,
    /// The comments and attributes before an element.
    #[serde(skip)]
    Notes,
}

impl Shape {
    pub fn has_commas(self) -> bool {
        !(self.is_body() || matches!(self, Self::Parts | Self::Notes))
    }

    pub fn is_body(self) -> bool {
        matches!(self, Self::Lines | Self::Indented | Self::Case)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Role {
    #[default]
    Other,
    Comment,
    /// It belongs to the element after it.
    Attribute,
    /// Its children count as its parent's.
    Transparent,
    /// A literal, whose children mean nothing apart.
    Text,
    /// It comes before the imports.
    Header,
    Import,
    /// Control never reaches the next statement.
    Exit,
    If,
    Try,
    /// A part of which a construct may have any number.
    Clause,
    /// It does what its last child does.
    Wrapper,
    /// It counts although control does not reach it.
    Hoisted,
    /// Control reaches it from elsewhere.
    Label,
    /// It stands where a body has nothing else.
    Filler,
    /// A parameter that may be left out, although it has no `=`.
    Optional,
    /// No parameter after it is passed by position.
    Star,
    /// It comes last.
    Rest,
    /// It follows the last element with no comma between.
    Tail,
    /// It lasts until the next one begins.
    Section,
    RepeatedSection,
}

/// Where a node has its name. A path is steps between `/`, each a field, a kind of child, or `*`
/// for the children that have or are names. Several paths have spaces between them.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Naming {
    /// The first of these paths that leads anywhere. What it leads to may have a name in turn.
    pub name: String,
    /// What tells overloads apart.
    pub with: String,
    /// What a report calls it, if not its name.
    pub shown: String,
    /// Names in different spaces never clash.
    pub space: String,
    /// The language allows the name twice.
    pub weak: bool,
    /// It is assigned, so in a function it may come again.
    pub variable: bool,
    /// If both sides add it, the names that it holds are put together.
    pub joins: bool,
}

/// A language's file. Kinds of node have spaces between them.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Rules {
    /// Names that declare nothing.
    pub unnamed: Vec<String>,
    /// With one of these before its name, a declaration may be repeated.
    pub repeats: Vec<String>,
    /// An attribute that holds one of these is part of the name.
    pub variants: Vec<String>,
    /// With one of these between them, two declarations may never be built together.
    pub conditions: Vec<String>,
    /// An arm or a handler that begins with one of these leaves nothing to those after it.
    pub catch_alls: Vec<String>,
    /// Methods that are called by the name of their class.
    pub constructors: Vec<String>,
    pub lists: BTreeMap<Shape, String>,
    /// The token after which a list's elements begin, if it is not a bracket at the start.
    pub opens: BTreeMap<String, String>,
    pub roles: BTreeMap<Role, String>,
    pub names: BTreeMap<String, Naming>,
}

/// What the rules say of one kind of node.
#[derive(Clone, Default)]
pub(super) struct Kind {
    pub shape: Option<Shape>,
    pub opens: Option<String>,
    pub role: Role,
    pub naming: Option<Naming>,
}

pub(super) struct Language {
    pub name: &'static str,
    pub grammar: tree_sitter::Language,
    pub rules: Rules,
    /// By the grammar's id. The last is for errors.
    kinds: Vec<Kind>,
}

const FILES: [(&str, &str); 8] = [
    ("csharp", include_str!("languages/csharp.toml")),
    ("go", include_str!("languages/go.toml")),
    ("java", include_str!("languages/java.toml")),
    ("json", include_str!("languages/json.toml")),
    ("python", include_str!("languages/python.toml")),
    ("rust", include_str!("languages/rust.toml")),
    ("toml", include_str!("languages/toml.toml")),
    ("typescript", include_str!("languages/typescript.toml")),
];

/// The name of a file's language, and its grammar if this build has it.
pub(super) fn grammar_of(path: &str) -> Option<(&'static str, Option<tree_sitter::Language>)> {
    match path.rsplit_once('.')?.1 {
        "json" | "jsonc" => Some(("json", Some(tree_sitter_json::LANGUAGE.into()))),
        "toml" => Some(("toml", Some(tree_sitter_toml_ng::LANGUAGE.into()))),
        _ => grammar::for_path(path),
    }
}

impl Language {
    pub fn of(path: &str) -> Option<&'static Self> {
        // TypeScript has two grammars.
        static LOADED: [OnceLock<Language>; FILES.len() + 1] = [const { OnceLock::new() }; _];
        let (name, Some(grammar)) = grammar_of(path)? else { return None };
        let loaded = LOADED.iter().map(|it| it.get_or_init(|| Self::new(name, grammar.clone())));
        loaded.into_iter().find(|language| language.grammar == grammar)
    }

    fn new(name: &'static str, grammar: tree_sitter::Language) -> Self {
        let (_, file) = FILES.iter().find(|it| it.0 == name).expect("each language has a file");
        let rules: Rules = toml::from_str(file).expect("a test reads each language's file");
        let mut kinds = vec![Kind::default(); grammar.node_kind_count() + 1];
        let mut set = |names: &str, change: &dyn Fn(&mut Kind)| {
            let ids = names.split_whitespace().map(|name| grammar.id_for_node_kind(name, true));
            ids.filter(|id| *id != 0).for_each(|id| change(&mut kinds[usize::from(id)]));
        };
        rules.lists.iter().for_each(|(shape, names)| set(names, &|it| it.shape = Some(*shape)));
        rules.roles.iter().for_each(|(role, names)| set(names, &|it| it.role = *role));
        for (token, names) in &rules.opens {
            set(names, &|it| it.opens = Some(token.clone()));
        }
        for (names, naming) in &rules.names {
            set(names, &|it| it.naming = Some(naming.clone()));
        }
        Self { name, grammar, rules, kinds }
    }

    pub fn kind(&self, node: Node<'_>) -> &Kind {
        &self.kinds[usize::from(node.kind_id()).min(self.kinds.len() - 1)]
    }

    pub fn has_condition(&self, text: &[u8]) -> bool {
        self.rules.conditions.iter().any(|it| text.contains_str(it))
    }

    pub fn role(&self, node: Node<'_>) -> Role {
        match self.kind(node).role {
            Role::Other if node.is_extra() && !node.is_error() => Role::Comment,
            role => role,
        }
    }
}
