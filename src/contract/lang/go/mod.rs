//! Go.

mod declarations;
mod types;

use std::io;

use super::{AllowedMoves, FileRole, Language};
use crate::contract::completion::{self, ELLIPSIS_BODY, VALUE_ELLIPSIS};
use crate::contract::decl_ref::DeclRef;
use crate::contract::lexical::words;
use crate::contract::model::{Decl, DeclStatus, Module};
use crate::contract::outline::ReturnType;
use crate::contract::paths::{ancestors, join};
use crate::contract::source_tree::{CycleGuard, SourceTree};
use crate::contract::syntax_tree::SyntaxTree;

pub struct Go;

impl Language for Go {
    fn name(&self) -> &'static str {
        "Go"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn feature(&self) -> &'static str {
        "go"
    }

    fn grammar(&self) -> Option<tree_sitter::Language> {
        cfg_select! {
            feature = "go" => Some(tree_sitter_go::LANGUAGE.into()),
            _ => None,
        }
    }

    fn example_contract(&self) -> &'static str {
        "func (s *Store) Add(title string) (ID, error)"
    }

    fn complete_contract(&self, contract: &str) -> String {
        completion::edit_statements(contract, self.lexical_style(), &[], |statement, edits| {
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

    fn is_test_path(&self, path: &str) -> bool {
        path.ends_with("_test.go") || super::is_in_dir_named(path, &["testdata"])
    }

    fn declaration_starters(&self) -> &'static [&'static str] {
        &["func", "type", "const", "var"]
    }

    /// `go.mod` is not read, so each suffix of the import path is tried below each directory above
    /// the importing file.
    fn resolve_import(
        &self,
        tree: &SourceTree,
        scope: &DeclRef,
        module: &str,
        _: &mut CycleGuard,
    ) -> io::Result<Vec<DeclRef>> {
        for (at, _) in module.match_indices('/') {
            for root in ancestors(scope.path()) {
                let mut paths = tree.paths_in(&join(root, &module[at..]))?;
                paths.retain(|path| self.handles_path(path) && !self.is_test_path(path));
                if !paths.is_empty() {
                    return tree.files(&paths);
                }
            }
        }
        Ok(Vec::new())
    }

    fn exclusion_reason(&self, _: &SourceTree, file: &DeclRef) -> io::Result<Option<&'static str>> {
        Ok((file.status() == DeclStatus::TestOnly).then_some("that file is never built"))
    }

    fn allowed_moves(&self, _: &Decl) -> Option<AllowedMoves> {
        Some(AllowedMoves { to_other_directories: false, types_are_per_file: false })
    }

    fn has_unnamed_imports(&self) -> bool {
        false
    }

    fn indent_unit(&self) -> &'static str {
        "\t"
    }
}
