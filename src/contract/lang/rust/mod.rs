//! Rust.

mod attributes;
mod impls;
mod items;
mod macros;
mod marks;
mod modules;
mod outline;
mod rules;
mod types;
mod uses;

use bstr::ByteSlice;

use super::{FileRole, Language, Rules, is_in_dir_named};
use crate::contract::completion::{self, ELLIPSIS_BODY};
use crate::contract::decl_ref::DeclRef;
use crate::contract::edits::Edits;
use crate::contract::lexical::{is_word_char, words};
use crate::contract::model::{Decl, Module, Visibility};
use crate::contract::node::SyntaxNode;
use crate::contract::paths::file_name;
use crate::contract::resolve::{CycleGuard, Shape, Start};
use crate::contract::source_tree::SourceTree;
use crate::contract::syntax_tree::SyntaxTree;
use rules::RULES;

const KEYWORDS: &[&str] =
    &["fn", "struct", "enum", "union", "trait", "impl", "mod", "type", "static", "use"];

/// Phrases that the grammar does not know, each with the word to blank so that it parses.
const NEWER_KEYWORDS: [(&str, &str); 7] = [
    ("safe fn ", "safe"),
    ("safe static ", "safe"),
    ("unsafe static ", "unsafe"),
    ("const trait ", "const"),
    ("impl const ", "const"),
    ("[const] ", "[const]"),
    ("~const ", "~const"),
];

pub struct Rust;

impl Language for Rust {
    fn extensions(&self) -> &'static [&'static str] {
        &["rs"]
    }

    fn grammar(&self) -> Option<tree_sitter::Language> {
        cfg_select! {
            feature = "rust" => Some(tree_sitter_rust::LANGUAGE.into()),
            _ => None,
        }
    }

    fn complete_contract(&self, contract: &str) -> String {
        completion::edit_statements(
            contract,
            RULES.lexical_style,
            RULES.declaration_starters,
            |statement, edits| {
                let keyword = statement.keyword(KEYWORDS);
                let is_list = matches!(keyword, Some("trait" | "impl" | "mod"));
                let terminated = !statement.terminator.is_empty();
                match keyword {
                    Some("use" | "type" | "static") | None
                        if !statement.code.contains("macro_rules!")
                            && !statement.code.starts_with("extern") =>
                    {
                        statement.end_with(";", edits)
                    }
                    _ if statement.block.is_some() => {
                        return keyword
                            .filter(|_| is_list)
                            .or(statement.keyword(&["extern"]).filter(|_| keyword.is_none()));
                    }
                    Some("struct") if terminated || statement.code.ends_with(')') => {
                        statement.end_with(";", edits)
                    }
                    Some("struct" | "enum" | "union" | "trait" | "impl") => {
                        statement.end_with(ELLIPSIS_BODY, edits)
                    }
                    _ => statement.end_with(";", edits),
                }
                None
            },
        )
    }

    fn read(&self, syntax: &SyntaxTree, role: FileRole) -> Module {
        items::read(syntax, role == FileRole::Contract)
    }

    fn exact_outline(&self, text: &str) -> Option<String> {
        Some(outline::outline(text))
    }

    fn rules(&self) -> &'static Rules {
        &RULES
    }

    fn is_test_path(&self, path: &str) -> bool {
        is_in_dir_named(path, &["tests"])
    }

    fn work_around_grammar(&self, text: &str) -> Option<String> {
        let masked = RULES.lexical_style.mask(text);
        let mut edits = Edits::default();
        for (phrase, word) in NEWER_KEYWORDS {
            let within = phrase.find(word)?;
            for (at, _) in masked
                .match_indices(phrase)
                .filter(|(at, _)| !masked[..*at].ends_with(is_word_char))
            {
                edits.blank(text, at + within..at + within + word.len());
            }
        }
        // A macro's tokens may include `~`, which the grammar has no place for.
        masked.match_indices('~').for_each(|(at, _)| edits.blank(text, at..at + 1));
        edits.apply_if_any(text)
    }

    fn resolve_import(
        &self,
        tree: &SourceTree,
        scope: &DeclRef,
        module: &str,
        guard: &mut CycleGuard,
    ) -> Vec<DeclRef> {
        modules::resolve(tree, scope, module, guard)
    }

    fn child_module(
        &self,
        tree: &SourceTree,
        scope: &DeclRef,
        module: &str,
        name: &str,
    ) -> Vec<DeclRef> {
        Vec::from_iter(modules::implicit(tree, scope, name).filter(|_| module.is_empty()))
    }

    fn resolve_global(
        &self,
        tree: &SourceTree,
        module: &DeclRef,
        segments: &[&str],
    ) -> Option<Start> {
        let is_path = segments.len() > 1;
        Start::new(
            Vec::from_iter(is_path.then(|| modules::implicit(tree, module, segments[0])).flatten()),
            1,
        )
    }

    fn declared_words<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let starts =
            ["impl", "macro_rules!"].into_iter().flat_map(|it| text.as_bytes().find_iter(it));
        let starts_item = |at: &usize| {
            text[..*at]
                .trim_end_matches([' ', '\t'])
                .chars()
                .next_back()
                .is_none_or(|it| "\n{}];e".contains(it))
        };
        // A block may name its type by an alias.
        let aliases = ["\ntype ", "\npub type ", "\npub(crate) type "];
        let aliases = aliases.into_iter().flat_map(|it| text.as_bytes().find_iter(it));
        let heads = starts
            .filter(starts_item)
            .chain(aliases)
            .map(|at| &text[at..text.floor_char_boundary(at + 1000)]);
        heads.flat_map(|rest| words(rest.split(['{', ';']).next().unwrap_or(rest))).collect()
    }

    fn local_imports(&self, statement: SyntaxNode) -> Vec<Decl> {
        let mut decls = Vec::new();
        statement
            .field("argument")
            .inspect(|tree| uses::flatten_use_tree(*tree, "", &Visibility::Unstated, &mut decls));
        decls
    }

    fn module_file(&self, tree: &SourceTree, module: &DeclRef) -> Option<DeclRef> {
        tree.first_existing(modules::candidate_paths(tree, module))
    }

    fn declaring_module(&self, tree: &SourceTree, path: &str) -> Option<DeclRef> {
        modules::declaration(tree, path)
    }

    fn gateways(&self, tree: &SourceTree, file: &DeclRef) -> Vec<String> {
        let root = modules::crate_root(tree, file).path().to_owned();
        Vec::from_iter((root != file.path() && file_name(&root) == "lib.rs").then_some(root))
    }

    fn derived_marks(&self, _: &SourceTree, shape: &Shape) -> Vec<&'static str> {
        marks::from_traits(shape)
    }

    fn equivalent_paths(&self, path: &str) -> Vec<String> {
        let stem = path.trim_end_matches(".rs").trim_end_matches("/mod");
        modules::module_paths(stem).into()
    }

    fn exclusion_reason(&self, tree: &SourceTree, file: &DeclRef) -> Option<&'static str> {
        (!modules::is_compiled(tree, file)).then_some("no `mod` outside tests reaches that file")
    }
}
