//! C#.

mod members;
mod preprocessor;
mod rules;
mod types;

use std::borrow::Cow;

use super::class_based::{
    self, add_top_level, complete_member, method_header, type_keyword, without_bodies,
};
use super::{FileRole, Language, Rules};
use crate::contract::completion::{self, ELLIPSIS_BODY};
use crate::contract::decl_ref::DeclRef;
use crate::contract::edits::Edits;
use crate::contract::lexical::{first_word, is_word_char};
use crate::contract::model::{Decl, Module, read_decl_list};
use crate::contract::node::SyntaxNode;
use crate::contract::outline::ReturnType;
use crate::contract::resolve::Start;
use crate::contract::source_tree::SourceTree;
use crate::contract::syntax_tree::SyntaxTree;
use members::CSharpReader;
use rules::RULES;

const TYPE_KEYWORDS: &[&str] = &["namespace", "record", "class", "struct", "interface", "enum"];

pub struct CSharp;

impl Language for CSharp {
    fn extensions(&self) -> &'static [&'static str] {
        &["cs"]
    }

    fn grammar(&self) -> Option<tree_sitter::Language> {
        cfg_select! {
            feature = "csharp" => Some(tree_sitter_c_sharp::LANGUAGE.into()),
            _ => None,
        }
    }

    fn complete_contract(&self, contract: &str) -> String {
        completion::edit_statements(contract, RULES.lexical_style, &[], |statement, edits| {
            let code = statement.code;
            let is_whole = first_word(code) == "using"
                || statement.keyword(&["delegate", "namespace"]).is_some();
            match type_keyword(statement, TYPE_KEYWORDS) {
                Some(keyword) if statement.block.is_some() => {
                    return Some(keyword).filter(|keyword| *keyword != "enum");
                }
                _ if is_whole => statement.end_with(";", edits),
                Some("record") if code.contains('(') => statement.end_with(";", edits),
                Some(_) => statement.end_with(ELLIPSIS_BODY, edits),
                None if statement.block.is_some() && statement.terminator.is_empty() => {
                    complete_member(statement, "", edits)
                }
                None => complete_member(statement, ";", edits),
            }
            None
        })
    }

    fn read(&self, syntax: &SyntaxTree, role: FileRole) -> Module {
        let mut module = Module::default();
        module.root.members = read_namespace(
            CSharpReader::new(role == FileRole::Contract),
            syntax.top_level_nodes(),
            "",
            &mut module,
        );
        module
    }

    fn function_header(&self, header: &str) -> Option<ReturnType> {
        method_header(header)
    }

    fn resolve_global(
        &self,
        tree: &SourceTree,
        file: &DeclRef,
        segments: &[&str],
    ) -> Option<Start> {
        class_based::resolve(tree, file, segments)
    }

    fn declared_words<'t>(&self, text: &'t str) -> Vec<&'t str> {
        class_based::declared_words(text)
    }

    fn rules(&self) -> &'static Rules {
        &RULES
    }

    fn is_test_path(&self, path: &str) -> bool {
        let is_test_project = |dir: &str| {
            matches!(dir, "test" | "tests" | "Test")
                || dir.ends_with("Tests")
                || dir.ends_with(".Test")
        };
        path.split('/').rev().skip(1).any(is_test_project)
    }

    fn preprocess<'a>(&self, text: &'a str) -> Vec<Cow<'a, str>> {
        preprocessor::variants(text)
    }

    /// The grammar rejects a variable called `async`, so that is renamed to `_sync`.
    fn work_around_grammar(&self, text: &str) -> Option<String> {
        let masked = RULES.lexical_style.mask(text);
        let mut edits = Edits::default();
        for (at, word) in masked.match_indices("async") {
            let (before, after) = (&masked[..at], masked[at + word.len()..].trim_start());
            if !before.ends_with(is_word_char)
                && !after.starts_with(|next| is_word_char(next) || next == '(')
            {
                edits.replace(at..at + 1, "_");
            }
        }
        Some(without_bodies(&edits.apply(text), TYPE_KEYWORDS)).filter(|simpler| simpler != text)
    }
}

/// The types in a namespace and those within it, as one list.
fn read_namespace(
    reader: CSharpReader,
    nodes: Vec<SyntaxNode>,
    path: &str,
    module: &mut Module,
) -> Vec<Decl> {
    read_decl_list(nodes, reader.is_contract, |node, decls| {
        match node.kind() {
            "namespace_declaration" | "file_scoped_namespace_declaration" => {
                let path = format!("{path}.{}", node.field_text("name"))
                    .trim_start_matches('.')
                    .to_owned();
                if module.package.is_empty() {
                    module.package.clone_from(&path);
                }
                let inside = node.field("body").map_or_else(
                    || node.named_children().into_iter().skip(1).collect(),
                    |body| body.named_children(),
                );
                decls.extend(read_namespace(reader, inside, &path, module));
            }
            "using_directive" => {
                let alias = node.field("name").zip(node.named_children().pop());
                let opened = node.named_children().pop().filter(|_| alias.is_none());
                module.open_imports.extend(opened.map(|it| it.text().to_owned()));
                module.imports.extend(
                    alias.map(|(name, origin)| (name.text().to_owned(), origin.text().to_owned())),
                );
                return node.error_line_outside(None).is_none();
            }
            "extern_alias_directive" | "global_attribute" => {}
            _ => {
                let label =
                    if path.is_empty() { String::new() } else { format!("namespace {path}") };
                return reader
                    .type_declaration(node)
                    .map(|decl| add_top_level(decl, &label, decls))
                    .is_some();
            }
        }
        true
    })
}
