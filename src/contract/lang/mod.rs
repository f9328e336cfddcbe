//! What differs between languages. To add one, implement [`Language`] and list it in [`ALL`].

mod csharp;
mod go;
mod java;
mod nominal;
mod python;
mod rust;
mod typescript;

use std::borrow::Cow;
use std::io;

use super::lexis::{Lexis, words};
use super::model::{Decl, Kind, Module};
use super::node::Node;
use super::outline::{Header, outline};
use super::place::Place;
use super::syntax::Syntax;
use super::tree::{Search, Tree, file_name};

pub const ALL: &[&dyn Language] = &[
    &rust::Rust,
    &typescript::TypeScript { jsx: false },
    &typescript::TypeScript { jsx: true },
    &python::Python,
    &go::Go,
    &java::Java,
    &csharp::CSharp,
];

/// What a text is, as far as that changes how it is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Flavour {
    Code,
    /// Declares without implementing: `.d.ts`, `.pyi`.
    Stub,
    /// A package's front page, whose imports are public: `__init__.py`.
    Index,
    Contract,
}

/// How far from its file a declaration may move without its users noticing.
pub struct Spread {
    /// It may be in any changed file of its package, not only in the same directory.
    pub leaves_directory: bool,
    /// A type of the same name in another file is another type.
    pub types_are_local: bool,
}

pub trait Language: Sync {
    /// Dialects that can import each other share a name.
    fn name(&self) -> &'static str;
    fn extensions(&self) -> &'static [&'static str];
    fn grammar(&self) -> tree_sitter::Language;
    /// A one-line contract, for hints.
    fn example(&self) -> &'static str;
    /// Turns a contract that leaves out bodies or punctuation into source that parses.
    fn complete(&self, contract: &str) -> String;
    fn read(&self, syntax: &Syntax, flavour: Flavour) -> Module;
    fn is_test(&self, path: &str) -> bool;

    fn lexis(&self) -> Lexis {
        Lexis::Slashes
    }

    fn flavour(&self, _path: &str) -> Flavour {
        Flavour::Code
    }

    /// Tokens that start a top-level declaration when they start a line.
    fn openers(&self) -> &'static [&'static str] {
        &[]
    }

    /// `Some` if these lines, which end in `{` or `:`, open a function body that [`Self::read`]
    /// needs only to tell a placeholder, and whether a value is returned.
    fn function_header(&self, _header: &str) -> Option<Header> {
        None
    }

    /// Whether something inside a function body can meet a contract.
    fn looks_into_bodies(&self) -> bool {
        false
    }

    /// The texts that a preprocessor can make of this one, line for line.
    fn builds<'a>(&self, text: &'a str) -> Vec<Cow<'a, str>> {
        vec![text.into()]
    }

    /// For a text with syntax errors: one of the same length without what the grammar is known
    /// to stumble on.
    fn simplify(&self, _text: &str) -> Option<String> {
        None
    }

    /// The modules that an import of `module` in `scope` refers to.
    fn resolve(
        &self,
        _tree: &Tree,
        _scope: &Place,
        _module: &str,
        _search: &mut Search,
    ) -> io::Result<Vec<Place>> {
        Ok(Vec::new())
    }

    /// The file that holds the members of a module declared without any.
    fn module_file(&self, _tree: &Tree, _module: &Place) -> io::Result<Option<Place>> {
        Ok(None)
    }

    /// Other paths at which the file would be the same module to its importers.
    fn same_module(&self, _path: &str) -> Vec<String> {
        Vec::new()
    }

    /// Why the file is not part of the program, if it is not.
    fn exclusion(&self, _tree: &Tree, _file: &Place) -> io::Result<Option<&'static str>> {
        Ok(None)
    }

    /// Whether the file at `other` can have a say in [`Self::exclusion`] of the one at `path`.
    fn may_load(&self, _other: &str, _path: &str) -> bool {
        false
    }

    /// `None` if the declaration has to be in, or be re-exported from, its file.
    fn spread(&self, _wanted: &Decl) -> Option<Spread> {
        None
    }

    /// The members that can meet a declaration written without an owner.
    fn members_for_bare(&self, files: &[Place], name: &str) -> Vec<Place> {
        let owners =
            files.iter().flat_map(Place::members).filter(|owner| owner.decl().kind != Kind::Module);
        owners.flat_map(|owner| owner.named(name).collect::<Vec<_>>()).collect()
    }

    /// Whether `...` is the language's own syntax.
    fn has_ellipsis(&self) -> bool {
        false
    }

    /// Whether a type alias can be used where a value is wanted.
    fn aliases_are_values(&self) -> bool {
        false
    }

    /// Whether callers can pass arguments by name.
    fn has_named_arguments(&self) -> bool {
        false
    }

    /// Whether other modules cannot import what is not public.
    fn hides_private(&self) -> bool {
        true
    }

    /// Whether a name can be in scope without the file importing it by name.
    fn open_names(&self) -> bool {
        true
    }

    /// Whether an `async` function's return type is what its caller gets.
    fn result_shows_async(&self) -> bool {
        false
    }

    /// Whether a contract for this kind of declaration may leave its type parameters out.
    fn infers_generics(&self, _kind: Kind) -> bool {
        false
    }

    fn public_word(&self) -> &'static str {
        "public"
    }

    /// What stands between an owner's name and a member's.
    fn separator(&self) -> &'static str {
        "."
    }

    fn indent(&self) -> &'static str {
        "    "
    }

    fn owns(&self, path: &str) -> bool {
        of(path).is_some_and(|language| language.name() == self.name())
    }
}

pub fn of(path: &str) -> Option<&'static dyn Language> {
    let (_, extension) = file_name(path).rsplit_once('.')?;
    ALL.iter().copied().find(|language| language.extensions().contains(&extension))
}

/// The known languages, for a message.
pub fn names() -> String {
    let mut names: Vec<_> = ALL.iter().map(|language| language.name()).collect();
    names.dedup();
    names.join(", ")
}

/// How much of a file is parsed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Depth {
    Outline,
    Full,
}

pub fn read(language: &dyn Language, text: &str, flavour: Flavour, depth: Depth) -> Module {
    // Recovery from an error at the end of a file would otherwise depend on its final newline.
    let text = format!("{}\n", text.trim_start_matches('\u{feff}').trim_end());
    let builds = language.builds(&text);
    let modules = builds.iter().map(|text| {
        let outline = (depth == Depth::Outline).then(|| outline(language, text));
        let quick = outline
            .as_ref()
            .and_then(|outline| Syntax::parse(language, outline))
            .filter(Syntax::is_clean);
        match quick.or_else(|| Syntax::parse(language, text)) {
            Some(syntax) => language.read(&syntax, flavour),
            None => Module::of(vec![Decl {
                kind: Kind::Unreadable,
                line: 1,
                head: text.to_string(),
                ..Decl::default()
            }]),
        }
    });
    let merged = modules.reduce(|mut first, other| {
        first.root.absorb(other.root);
        first
    });
    merged.unwrap_or_default()
}

/// Whether one of the directories above `path` has one of these names.
fn is_under(path: &str, dirs: &[&str]) -> bool {
    path.split('/').rev().skip(1).any(|dir| dirs.contains(&dir))
}

/// Whether a message says that the work is still to be done.
fn says_unfinished(text: &str) -> bool {
    let text = text.to_lowercase();
    let squeezed = text.replace([' ', '_', '-'], "");
    words(&text).any(|word| matches!(word, "todo" | "fixme" | "stub" | "tbd" | "nyi"))
        || ["notimplemented", "unimplemented", "notyetimplemented", "implementme"]
            .iter()
            .any(|phrase| squeezed.contains(phrase))
}

/// False only if no language would take a body with this text for a placeholder by its words.
pub fn may_give_up(text: &str) -> bool {
    text.contains("Unsupported") || says_unfinished(text)
}

/// Whether a body does nothing but run into a last statement that `gives_up`.
fn is_placeholder(statements: &[Node], gives_up: impl Fn(Node) -> bool) -> bool {
    let decides = |statement: &Node| {
        words(statement.text()).any(|word| {
            matches!(
                word,
                "return"
                    | "yield"
                    | "if"
                    | "match"
                    | "switch"
                    | "for"
                    | "while"
                    | "loop"
                    | "try"
                    | "cfg"
            )
        })
    };
    statements
        .split_last()
        .is_some_and(|(last, earlier)| gives_up(*last) && !earlier.iter().any(decides))
}

/// Whether a node of one of the `kinds` that has an operand lies in `body`, outside the `scopes`
/// nested in it.
fn hands_back(body: Node, kinds: &[&str], scopes: &[&str]) -> bool {
    let mut found = false;
    body.visit(|node| {
        found |= kinds.contains(&node.kind()) && node.first().is_some();
        !found && !scopes.contains(&node.kind())
    });
    found
}
