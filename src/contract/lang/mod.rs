//! What differs between languages. To add one, implement [`Language`] and list it in [`ALL`].
//!
//! A language's Cargo feature controls only its grammar. Without it the language's files are still
//! recognised, so that a check of them can fail and name the feature.

mod class_based;
mod csharp;
mod go;
mod java;
mod python;
mod rules;
mod rust;
mod typescript;

use std::borrow::Cow;

pub use rules::{Ability, Constructor, Extent, Inheritance, Rules};

use super::decl_ref::DeclRef;
use super::lexical::words;
use super::model::{Decl, Kind, Module};
use super::node::SyntaxNode;
use super::outline::{ReturnType, outline};
use super::paths::file_name;
use super::resolve::{CycleGuard, Shape, Start};
use super::source_tree::SourceTree;
use super::syntax_tree::SyntaxTree;

pub const ALL: &[&dyn Language] = &[
    &rust::Rust,
    &typescript::TypeScript { jsx: false },
    &typescript::TypeScript { jsx: true },
    &python::Python,
    &go::Go,
    &java::Java,
    &csharp::CSharp,
];

/// What kind of file a text is, where that changes how it is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum FileRole {
    Code,
    /// Declares without implementing: `.d.ts`, `.pyi`.
    Stub,
    /// `__init__.py`, whose imports are public.
    PackageInit,
    Contract,
}

pub trait Language: Sync {
    fn extensions(&self) -> &'static [&'static str];
    /// `None` if the feature is off.
    fn grammar(&self) -> Option<tree_sitter::Language>;
    /// Turns a contract that leaves out bodies or punctuation into source that parses.
    fn complete_contract(&self, contract: &str) -> String;
    fn read(&self, syntax: &SyntaxTree, role: FileRole) -> Module;
    fn is_test_path(&self, path: &str) -> bool;
    fn rules(&self) -> &'static Rules;

    fn file_role(&self, _path: &str) -> FileRole {
        FileRole::Code
    }

    /// `Some` if these lines, which end in `{` or `:`, open a function body that an outline may
    /// drop: [`Self::read`] only asks whether it is a placeholder and whether it returns a value.
    fn function_header(&self, _header: &str) -> Option<ReturnType> {
        None
    }

    /// An outline that needs no guess at where a body ends, and so no [`Self::function_header`].
    fn exact_outline(&self, _text: &str) -> Option<String> {
        None
    }

    /// The texts that a preprocessor can make of this one, line for line.
    fn preprocess<'a>(&self, text: &'a str) -> Vec<Cow<'a, str>> {
        vec![text.into()]
    }

    /// For a text with syntax errors: one of the same length, without the valid syntax that the
    /// grammar is known to reject.
    fn work_around_grammar(&self, _text: &str) -> Option<String> {
        None
    }

    /// The modules that an import of `module` in `scope` refers to.
    fn resolve_import(
        &self,
        _tree: &SourceTree,
        _scope: &DeclRef,
        _module: &str,
        _guard: &mut CycleGuard,
    ) -> Vec<DeclRef> {
        Vec::new()
    }

    /// The module that `name` stands for in `module`, or if that is empty in `scope` itself,
    /// although nothing there declares it.
    fn child_module(
        &self,
        _tree: &SourceTree,
        _scope: &DeclRef,
        _module: &str,
        _name: &str,
    ) -> Vec<DeclRef> {
        Vec::new()
    }

    /// What a path starts with, when no declaration in its module has that name.
    fn resolve_global(
        &self,
        _tree: &SourceTree,
        _module: &DeclRef,
        _segments: &[&str],
    ) -> Option<Start> {
        None
    }

    /// The names that the text may declare for other files of its [`Extent`], or add members to.
    /// They are found without a parse, and there may be too many.
    fn declared_words<'t>(&self, _text: &'t str) -> Vec<&'t str> {
        Vec::new()
    }

    /// The re-exports that an import within a function amounts to.
    fn local_imports(&self, _statement: SyntaxNode) -> Vec<Decl> {
        Vec::new()
    }

    /// The file that holds the members of a module declared without any.
    fn module_file(&self, _tree: &SourceTree, _module: &DeclRef) -> Option<DeclRef> {
        None
    }

    /// The declaration of the module whose members are at `path`.
    fn declaring_module(&self, _tree: &SourceTree, _path: &str) -> Option<DeclRef> {
        None
    }

    /// The files through which other packages get at this one's declarations, if not directly.
    fn gateways(&self, _tree: &SourceTree, _file: &DeclRef) -> Vec<String> {
        Vec::new()
    }

    /// The marks that a type has because of the types that it is made of.
    fn derived_marks(&self, _tree: &SourceTree, _shape: &Shape) -> Vec<&'static str> {
        Vec::new()
    }

    /// Other paths at which the file would be the same module to its importers.
    fn equivalent_paths(&self, _path: &str) -> Vec<String> {
        Vec::new()
    }

    /// Why the file is not part of the program, if it is not.
    fn exclusion_reason(&self, _tree: &SourceTree, _file: &DeclRef) -> Option<&'static str> {
        None
    }

    /// The members that can meet a declaration written without an owner.
    fn members_for_ownerless(&self, files: &[DeclRef], name: &str) -> Vec<DeclRef> {
        let owners = files
            .iter()
            .flat_map(DeclRef::members)
            .filter(|owner| owner.decl().kind != Kind::Module);
        owners.flat_map(|owner| owner.members_named(name).collect::<Vec<_>>()).collect()
    }

    fn handles_path(&self, path: &str) -> bool {
        for_path(path).is_some_and(|language| language.rules().name == self.rules().name)
    }
}

pub fn for_path(path: &str) -> Option<&'static dyn Language> {
    let (_, extension) = file_name(path).rsplit_once('.')?;
    ALL.iter().copied().find(|language| language.extensions().contains(&extension))
}

/// The known languages, for a message.
pub fn names() -> String {
    let mut names: Vec<_> = ALL.iter().map(|language| language.rules().name).collect();
    names.dedup();
    names.join(", ")
}

/// Why this build cannot parse the language; `None` if it can.
pub fn why_unavailable(language: &dyn Language) -> Option<String> {
    language.grammar().is_none().then(|| {
        format!(
            "{} needs the Cargo feature `{}`, which slicetree was built without",
            language.rules().name,
            language.rules().feature
        )
    })
}

/// The language features that this build lacks.
pub fn missing_features() -> Vec<&'static str> {
    let missing = ALL.iter().filter(|language| language.grammar().is_none());
    let mut features: Vec<_> = missing.map(|language| language.rules().feature).collect();
    features.dedup();
    features
}

/// How much of a file is parsed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ParseDepth {
    Outline,
    Full,
}

pub fn parse_module(
    language: &dyn Language,
    text: &str,
    role: FileRole,
    depth: ParseDepth,
) -> Module {
    // Recovery from an error at the end of a file would otherwise depend on its final newline.
    let text = format!("{}\n", text.trim_start_matches('\u{feff}').trim_end());
    let variants = language.preprocess(&text);
    let modules = variants.iter().map(|text| {
        let outline = (depth == ParseDepth::Outline).then(|| outline(language, text));
        let outlined = outline
            .as_ref()
            .and_then(|outline| SyntaxTree::parse(language, outline))
            .filter(SyntaxTree::is_clean);
        match outlined.or_else(|| SyntaxTree::parse(language, text)) {
            Some(syntax) => language.read(&syntax, role),
            None => Module::with_members(vec![Decl {
                kind: Kind::Unreadable,
                line: 1,
                head: text.to_string(),
                ..Decl::default()
            }]),
        }
    });
    let merged = modules.reduce(|mut first, other| {
        first.root.merge_members(other.root);
        first
    });
    merged.unwrap_or_default()
}

/// Whether one of the directories above `path` has one of these names.
fn is_in_dir_named(path: &str, dirs: &[&str]) -> bool {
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

/// A quick filter: false only if no language has a placeholder statement with these words.
pub fn has_placeholder_words(text: &str) -> bool {
    text.contains("Unsupported") || says_unfinished(text)
}

/// Whether a body's last statement is a placeholder, and no earlier one can branch around it.
fn is_placeholder_body(
    statements: &[SyntaxNode],
    is_placeholder_statement: impl Fn(SyntaxNode) -> bool,
) -> bool {
    let may_branch = |statement: &SyntaxNode| {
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
    statements.split_last().is_some_and(|(last, earlier)| {
        is_placeholder_statement(*last) && !earlier.iter().any(may_branch)
    })
}

/// Whether `body` has a `return` or `yield` with a value. `kinds` are the node kinds of those, and
/// `scopes` are the kinds of nested function, which are not searched.
fn returns_value(body: SyntaxNode, kinds: &[&str], scopes: &[&str]) -> bool {
    let mut found = false;
    body.visit(|node| {
        found |= kinds.contains(&node.kind()) && node.first_named_child().is_some();
        !found && !scopes.contains(&node.kind())
    });
    found
}
