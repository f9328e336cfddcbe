//! TypeScript and JavaScript, with or without JSX.

mod common_js;
mod declarations;
mod exports;
mod functions;
mod objects;
mod simplify;
mod types;

use std::io;

use super::{Flavour, Language, is_under};
use crate::contract::lexis::{first_word, is_word, words};
use crate::contract::model::{Kind, Module};
use crate::contract::outline::Header;
use crate::contract::place::Place;
use crate::contract::sketch::{self, ANY, BARE, Edits, OPEN_BODY, Statement};
use crate::contract::syntax::Syntax;
use crate::contract::tree::{Search, Tree, ancestors, file_name, join, parent};

const KEYWORDS: &[&str] = &[
    "function",
    "class",
    "interface",
    "enum",
    "namespace",
    "module",
    "global",
    "type",
    "const",
    "let",
    "var",
    "import",
];
const SUFFIXES: [&str; 9] = ["ts", "tsx", "js", "jsx", "mts", "cts", "mjs", "cjs", "d.ts"];

pub struct TypeScript {
    pub jsx: bool,
}

impl Language for TypeScript {
    fn name(&self) -> &'static str {
        "TypeScript or JavaScript"
    }

    fn extensions(&self) -> &'static [&'static str] {
        if self.jsx { &["tsx", "js", "jsx", "mjs", "cjs"] } else { &["ts", "mts", "cts"] }
    }

    fn grammar(&self) -> tree_sitter::Language {
        if self.jsx {
            tree_sitter_typescript::LANGUAGE_TSX.into()
        } else {
            tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()
        }
    }

    fn example(&self) -> &'static str {
        "addTask(title: string): Task"
    }

    fn complete(&self, contract: &str) -> String {
        sketch::complete(contract, self.lexis(), &[], finish)
    }

    fn read(&self, syntax: &Syntax, flavour: Flavour) -> Module {
        exports::read(syntax, flavour)
    }

    fn function_header(&self, header: &str) -> Option<Header> {
        let line = header.lines().next_back()?.trim().strip_suffix('{')?.trim_end();
        let is_typed = line.contains("): ")
            && !line.ends_with([':', '<', '|', '&', ',', '(', '=', '[', '?'])
            && !line.ends_with("extends");
        let is_function = is_typed || line.ends_with(')') || line.ends_with("=>");
        // A function that is still inside parentheses may be a default value, which is part of a signature.
        let is_outermost = line.matches('(').count() <= line.matches(')').count()
            || first_word(line.trim_start_matches("export ")) == "const";
        let is_other =
            words(line).any(|word| matches!(word, "class" | "switch" | "type" | "interface"));
        (is_function && is_outermost && !is_other).then_some(if is_typed {
            Header::Typed
        } else {
            Header::Untyped
        })
    }

    fn looks_into_bodies(&self) -> bool {
        true
    }

    fn is_test(&self, path: &str) -> bool {
        let name = file_name(path);
        name.contains(".test.")
            || name.contains(".spec.")
            || is_under(path, &["__tests__", "__mocks__", "tests", "test"])
    }

    fn flavour(&self, path: &str) -> Flavour {
        if [".d.ts", ".d.mts", ".d.cts"].iter().any(|suffix| path.ends_with(suffix)) {
            Flavour::Stub
        } else {
            Flavour::Code
        }
    }

    fn openers(&self) -> &'static [&'static str] {
        &[
            "export",
            "function",
            "async",
            "class",
            "abstract",
            "interface",
            "type",
            "enum",
            "const",
            "let",
            "import",
            "declare",
            "@",
        ]
    }

    fn simplify(&self, text: &str) -> Option<String> {
        simplify::simplify(text)
    }

    fn resolve(
        &self,
        tree: &Tree,
        scope: &Place,
        module: &str,
        _: &mut Search,
    ) -> io::Result<Vec<Place>> {
        let stems = match module.strip_prefix("@/").or_else(|| module.strip_prefix("~/")) {
            // The usual aliases for a project's root or its `src`.
            Some(rest) => ancestors(scope.path())
                .flat_map(|dir| [join(dir, rest), join(&join(dir, "src"), rest)])
                .collect(),
            None if module.starts_with('.') => vec![join(parent(scope.path()), module)],
            None => Vec::new(),
        };
        Ok(tree
            .first(stems.iter().flat_map(|stem| spellings(without_suffix(stem))))?
            .into_iter()
            .collect())
    }

    fn same_module(&self, path: &str) -> Vec<String> {
        spellings(without_suffix(path).trim_end_matches("/index"))
    }

    fn members_for_bare(&self, files: &[Place], name: &str) -> Vec<Place> {
        objects::members_for_bare(files, name)
    }

    fn result_shows_async(&self) -> bool {
        true
    }

    fn infers_generics(&self, kind: Kind) -> bool {
        matches!(kind, Kind::Function | Kind::Class)
    }

    fn public_word(&self) -> &'static str {
        "export"
    }

    fn indent(&self) -> &'static str {
        "  "
    }
}

fn without_suffix(path: &str) -> &str {
    SUFFIXES
        .iter()
        .rev()
        .find_map(|suffix| path.strip_suffix(suffix)?.strip_suffix('.'))
        .unwrap_or(path)
}

fn spellings(stem: &str) -> Vec<String> {
    [stem.to_owned(), join(stem, "index")]
        .iter()
        .flat_map(|stem| SUFFIXES.map(|suffix| format!("{stem}.{suffix}")))
        .collect()
}

/// Whether a constant's value is a signature, such as `(id: Id): Task`, and no more.
fn lacks_arrow(code: &str) -> bool {
    let value = code
        .split_once('=')
        .map_or("", |(_, value)| value.trim_start().trim_start_matches("async").trim_start());
    let rest = value
        .find('(')
        .filter(|_| value.starts_with(['(', '<']))
        .map(|open| &value[sketch::skip_brackets(value, open)..]);
    rest.is_some_and(|rest| rest.starts_with(':') && !rest.contains("=>"))
}

fn finish(statement: &Statement, edits: &mut Edits) -> Option<&'static str> {
    let code = statement.code;
    let unprefixed = code.strip_prefix("async ").unwrap_or(code).trim_start();
    let name = first_word(unprefixed);
    let is_bare = !name.is_empty()
        && name != "function"
        && unprefixed[name.len()..].trim_start_matches(' ').starts_with(['(', '<']);
    if is_bare {
        edits.insert(statement.at + code.len() - unprefixed.len(), &format!("function {BARE}"));
    }
    // The grammar has no signature without a body for anonymous functions and generators.
    let needs_body = || {
        code.split_once("function").is_some_and(|(_, rest)| !rest.trim_start().starts_with(is_word))
    };
    match statement.keyword(KEYWORDS).filter(|_| !is_bare) {
        Some("namespace" | "module" | "global") if statement.block.is_some() => {
            return Some("namespace");
        }
        Some("class" | "interface" | "enum") if statement.block.is_some() => {}
        Some("class" | "interface" | "enum") => statement.end_with(OPEN_BODY, edits),
        Some("function") if needs_body() && statement.block.is_none() => {
            statement.end_with(" {};", edits)
        }
        Some("type") if !code.contains(['=', '{', '*']) => {
            statement.end_with(&format!(" = {ANY};"), edits)
        }
        Some("const") if lacks_arrow(code) => statement.end_with(" => {};", edits),
        _ if code.ends_with("=>") => statement.end_with(" {};", edits),
        _ => statement.end_with(";", edits),
    }
    None
}
