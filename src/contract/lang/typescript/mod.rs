//! TypeScript and JavaScript, with or without JSX.

mod common_js;
mod declarations;
mod exports;
mod functions;
mod grammar_gaps;
mod modules;
mod objects;
mod rules;
mod types;

use super::{FileRole, Language, Rules, is_in_dir_named};
use crate::contract::completion::{self, ELLIPSIS_BODY, OWNERLESS_MARK, Statement, VALUE_ELLIPSIS};
use crate::contract::decl_ref::DeclRef;
use crate::contract::edits::Edits;
use crate::contract::lexical::{first_word, is_word_char, words};
use crate::contract::model::Module;
use crate::contract::outline::ReturnType;
use crate::contract::paths::file_name;
use crate::contract::resolve::CycleGuard;
use crate::contract::source_tree::SourceTree;
use crate::contract::syntax_tree::SyntaxTree;
use rules::RULES;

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

pub struct TypeScript {
    pub jsx: bool,
}

impl Language for TypeScript {
    fn extensions(&self) -> &'static [&'static str] {
        if self.jsx { &["tsx", "js", "jsx", "mjs", "cjs"] } else { &["ts", "mts", "cts"] }
    }

    fn grammar(&self) -> Option<tree_sitter::Language> {
        cfg_select! {
            feature = "typescript" => Some(if self.jsx {
                tree_sitter_typescript::LANGUAGE_TSX.into()
            } else {
                tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()
            }),
            _ => None,
        }
    }

    fn complete_contract(&self, contract: &str) -> String {
        completion::edit_statements(contract, RULES.lexical_style, &[], complete_statement)
    }

    fn read(&self, syntax: &SyntaxTree, role: FileRole) -> Module {
        exports::read(syntax, role)
    }

    fn function_header(&self, header: &str) -> Option<ReturnType> {
        let line = header.lines().next_back()?.trim().strip_suffix('{')?.trim_end();
        let is_typed = line.contains("): ")
            && !line.ends_with([':', '<', '|', '&', ',', '(', '=', '[', '?'])
            && !line.ends_with("extends");
        let is_function = is_typed || line.ends_with(')') || line.ends_with("=>");
        // A function that is still inside parentheses may be a default value, which is part of a
        // signature.
        let is_outermost = line.matches('(').count() <= line.matches(')').count()
            || first_word(line.trim_start_matches("export ")) == "const";
        let is_other =
            words(line).any(|word| matches!(word, "class" | "switch" | "type" | "interface"));
        (is_function && is_outermost && !is_other).then_some(if is_typed {
            ReturnType::Written
        } else {
            ReturnType::Inferred
        })
    }

    fn rules(&self) -> &'static Rules {
        &RULES
    }

    fn is_test_path(&self, path: &str) -> bool {
        let name = file_name(path);
        name.contains(".test.")
            || name.contains(".spec.")
            || is_in_dir_named(path, &["__tests__", "__mocks__", "tests", "test"])
    }

    fn file_role(&self, path: &str) -> FileRole {
        if [".d.ts", ".d.mts", ".d.cts"].iter().any(|suffix| path.ends_with(suffix)) {
            FileRole::Stub
        } else {
            FileRole::Code
        }
    }

    fn work_around_grammar(&self, text: &str) -> Option<String> {
        grammar_gaps::rewrite(text)
    }

    fn resolve_import(
        &self,
        tree: &SourceTree,
        scope: &DeclRef,
        module: &str,
        _: &mut CycleGuard,
    ) -> Vec<DeclRef> {
        Vec::from_iter(modules::resolve(tree, scope.path(), module))
    }

    fn equivalent_paths(&self, path: &str) -> Vec<String> {
        modules::paths(modules::without_suffix(path).trim_end_matches("/index"))
    }

    fn members_for_ownerless(&self, files: &[DeclRef], name: &str) -> Vec<DeclRef> {
        objects::members_for_ownerless(files, name)
    }
}

/// Whether a constant's value is a signature, such as `(id: Id): Task`, and no more.
fn lacks_arrow(code: &str) -> bool {
    let value = code
        .split_once('=')
        .map_or("", |(_, value)| value.trim_start().trim_start_matches("async").trim_start());
    let rest = value
        .find('(')
        .filter(|_| value.starts_with(['(', '<']))
        .map(|open| &value[completion::skip_brackets(value, open)..]);
    rest.is_some_and(|rest| rest.starts_with(':') && !rest.contains("=>"))
}

fn complete_statement(statement: &Statement, edits: &mut Edits) -> Option<&'static str> {
    let code = statement.code;
    let unprefixed = code.strip_prefix("async ").unwrap_or(code).trim_start();
    let name = first_word(unprefixed);
    let is_ownerless = !name.is_empty()
        && name != "function"
        && unprefixed[name.len()..].trim_start_matches(' ').starts_with(['(', '<']);
    if is_ownerless {
        edits.insert(
            statement.code_start + code.len() - unprefixed.len(),
            &format!("function {OWNERLESS_MARK}"),
        );
    }
    // The grammar has no signature without a body for anonymous functions and generators.
    let needs_body = || {
        code.split_once("function")
            .is_some_and(|(_, rest)| !rest.trim_start().starts_with(is_word_char))
    };
    match statement.keyword(KEYWORDS).filter(|_| !is_ownerless) {
        Some("namespace" | "module" | "global") if statement.block.is_some() => {
            return Some("namespace");
        }
        Some("class" | "interface" | "enum") if statement.block.is_some() => {}
        Some("class" | "interface" | "enum") => statement.end_with(ELLIPSIS_BODY, edits),
        Some("function") if needs_body() && statement.block.is_none() => {
            statement.end_with(" {};", edits)
        }
        Some("type") if !code.contains(['=', '{', '*']) => {
            statement.end_with(&format!(" = {VALUE_ELLIPSIS};"), edits)
        }
        Some("const") if lacks_arrow(code) => statement.end_with(" => {};", edits),
        _ if code.ends_with("=>") => statement.end_with(" {};", edits),
        _ => statement.end_with(";", edits),
    }
    None
}
