//! Rust.

mod attributes;
mod impls;
mod items;
mod macros;
mod modules;
mod types;
mod uses;

use std::io;

use super::{Flavour, Language, Spread, is_under};
use crate::contract::lexis::{Lexis, is_word, words};
use crate::contract::model::{Decl, Kind, Module};
use crate::contract::outline::Header;
use crate::contract::place::Place;
use crate::contract::sketch::{self, Edits, OPEN_BODY};
use crate::contract::syntax::Syntax;
use crate::contract::tree::{Search, Tree, ancestors, file_name, parent};

const KEYWORDS: &[&str] =
    &["fn", "struct", "enum", "union", "trait", "impl", "mod", "type", "static", "use"];

/// Phrases that the grammar does not know, each with the word that it can do without.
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
    fn name(&self) -> &'static str {
        "Rust"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["rs"]
    }

    fn grammar(&self) -> tree_sitter::Language {
        tree_sitter_rust::LANGUAGE.into()
    }

    fn example(&self) -> &'static str {
        "pub fn add(title: &str) -> Id"
    }

    fn complete(&self, contract: &str) -> String {
        sketch::complete(contract, self.lexis(), self.openers(), |statement, edits| {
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
                    statement.end_with(OPEN_BODY, edits)
                }
                _ => statement.end_with(";", edits),
            }
            None
        })
    }

    fn read(&self, syntax: &Syntax, flavour: Flavour) -> Module {
        items::read(syntax, flavour == Flavour::Contract)
    }

    fn function_header(&self, header: &str) -> Option<Header> {
        (words(header).find(|word| KEYWORDS.contains(word)) == Some("fn") && header.ends_with('{'))
            .then_some(Header::Typed)
    }

    fn is_test(&self, path: &str) -> bool {
        is_under(path, &["tests"])
    }

    fn lexis(&self) -> Lexis {
        Lexis::Lifetimes
    }

    fn openers(&self) -> &'static [&'static str] {
        &[
            "pub", "fn", "struct", "enum", "trait", "impl", "mod", "type", "const", "static",
            "use", "async", "unsafe", "#",
        ]
    }

    fn simplify(&self, text: &str) -> Option<String> {
        let masked = self.lexis().mask(text);
        let mut edits = Edits::default();
        for (phrase, word) in NEWER_KEYWORDS {
            let within = phrase.find(word)?;
            for (at, _) in
                masked.match_indices(phrase).filter(|(at, _)| !masked[..*at].ends_with(is_word))
            {
                edits.blank(text, at + within..at + within + word.len());
            }
        }
        // A macro's tokens may include `~`, which the grammar has no place for.
        masked.match_indices('~').for_each(|(at, _)| edits.blank(text, at..at + 1));
        edits.apply_any(text)
    }

    fn resolve(
        &self,
        tree: &Tree,
        scope: &Place,
        module: &str,
        search: &mut Search,
    ) -> io::Result<Vec<Place>> {
        modules::resolve(tree, scope, module, search)
    }

    fn module_file(&self, tree: &Tree, module: &Place) -> io::Result<Option<Place>> {
        tree.first(modules::files_of(tree, module)?)
    }

    fn same_module(&self, path: &str) -> Vec<String> {
        let stem = path.trim_end_matches(".rs").trim_end_matches("/mod");
        modules::spellings(stem).into()
    }

    fn exclusion(&self, tree: &Tree, file: &Place) -> io::Result<Option<&'static str>> {
        Ok((!modules::is_compiled(tree, file)?)
            .then_some("no `mod` outside tests reaches that file"))
    }

    fn may_load(&self, other: &str, path: &str) -> bool {
        let dir = if matches!(file_name(other), "mod.rs" | "lib.rs" | "main.rs") {
            parent(other)
        } else {
            other.trim_end_matches(".rs")
        };
        other != path && ancestors(path).any(|above| above == dir)
    }

    fn spread(&self, wanted: &Decl) -> Option<Spread> {
        (wanted.kind == Kind::Impl)
            .then_some(Spread { leaves_directory: true, types_are_local: true })
    }

    fn infers_generics(&self, kind: Kind) -> bool {
        kind == Kind::Impl
    }

    fn public_word(&self) -> &'static str {
        "pub"
    }

    fn separator(&self) -> &'static str {
        "::"
    }
}
