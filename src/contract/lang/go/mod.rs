//! Go.

mod declarations;
mod packages;
mod rules;
mod types;

use super::{FileRole, Language, Rules};
use crate::contract::completion::{self, ELLIPSIS_BODY, VALUE_ELLIPSIS};
use crate::contract::decl_ref::DeclRef;
use crate::contract::lexical::words;
use crate::contract::model::{DeclStatus, Module};
use crate::contract::outline::ReturnType;
use crate::contract::paths::{ancestors, file_name, parent_dir};
use crate::contract::resolve::{CycleGuard, Shape, Start};
use crate::contract::source_tree::SourceTree;
use crate::contract::syntax_tree::SyntaxTree;
use rules::RULES;

pub struct Go;

impl Language for Go {
    fn extensions(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn grammar(&self) -> Option<tree_sitter::Language> {
        cfg_select! {
            feature = "go" => Some(tree_sitter_go::LANGUAGE.into()),
            _ => None,
        }
    }

    fn complete_contract(&self, contract: &str) -> String {
        completion::edit_statements(contract, RULES.lexical_style, &[], |statement, edits| {
            let code = statement.code;
            match (statement.keyword(&["type", "const", "var", "func"]), words(code).next_back()) {
                (Some("type"), Some("struct" | "interface")) if statement.block.is_none() => {
                    statement.end_with(ELLIPSIS_BODY, edits)
                }
                (Some("const" | "var"), _) if !code.contains(['=', '(']) => {
                    statement.end_with(&format!(" = {VALUE_ELLIPSIS}"), edits)
                }
                _ => {}
            }
            None
        })
    }

    fn read(&self, syntax: &SyntaxTree, role: FileRole) -> Module {
        declarations::read(syntax, role)
    }

    fn function_header(&self, header: &str) -> Option<ReturnType> {
        let opens_type = matches!(words(header).next_back(), Some("struct" | "interface"))
            && !header.ends_with("} {");
        (header.starts_with("func ") && header.ends_with('{') && !opens_type)
            .then_some(ReturnType::Written)
    }

    fn rules(&self) -> &'static Rules {
        &RULES
    }

    fn is_test_path(&self, path: &str) -> bool {
        path.ends_with("_test.go") || super::is_in_dir_named(path, &["testdata"])
    }

    fn resolve_import(
        &self,
        tree: &SourceTree,
        scope: &DeclRef,
        module: &str,
        _: &mut CycleGuard,
    ) -> Vec<DeclRef> {
        let dir = packages::dir(tree, scope.path(), module);
        let mut paths = dir.map(|dir| tree.paths_in(&dir)).unwrap_or_default();
        paths.retain(|path| self.handles_path(path) && !self.is_test_path(path));
        tree.files(&paths)
    }

    fn resolve_global(
        &self,
        tree: &SourceTree,
        file: &DeclRef,
        segments: &[&str],
    ) -> Option<Start> {
        packages::resolve(tree, file, segments)
    }

    fn declared_words<'t>(&self, text: &'t str) -> Vec<&'t str> {
        packages::declared_words(text)
    }

    /// Only the packages beside an `internal` directory can import what is in it.
    fn gateways(&self, tree: &SourceTree, file: &DeclRef) -> Vec<String> {
        let internal = ancestors(file.path()).filter(|dir| file_name(dir) == "internal");
        internal.flat_map(|dir| tree.paths_in(parent_dir(dir))).collect()
    }

    fn derived_marks(&self, tree: &SourceTree, shape: &Shape) -> Vec<&'static str> {
        Vec::from_iter(types::is_incomparable(tree, &shape.decl).then_some(rules::INCOMPARABLE))
    }

    fn exclusion_reason(&self, _: &SourceTree, file: &DeclRef) -> Option<&'static str> {
        (file.status() == DeclStatus::TestOnly).then_some("that file is never built")
    }
}
