//! Python's imports: what names stand for, and which of them a module re-exports.

use std::collections::{HashMap, HashSet};

use super::types::string_content;
use crate::contract::lang::FileRole;
use crate::contract::model::{Decl, GLOB, Visibility};
use crate::contract::node::SyntaxNode;

#[derive(Default)]
pub struct Imports {
    pub paths: HashMap<String, String>,
    /// The names in `__all__`, if there is one.
    pub dunder_all: Option<HashSet<String>>,
    /// Whether `__all__` is computed, so that it may have more.
    pub is_computed: bool,
}

/// Each name that the statement imports, with its alias.
fn imported_names(statement: SyntaxNode<'_>) -> Vec<(&str, Option<&str>)> {
    let names = statement.fields("name").into_iter().map(|name| match name.field("alias") {
        Some(alias) => (name.field_text("name"), Some(alias.text())),
        None => (name.text(), None),
    });
    names.chain(statement.has_child("wildcard_import").then_some((GLOB, None))).collect()
}

impl Imports {
    pub fn read(items: &[SyntaxNode]) -> Self {
        let mut imports = Self::default();
        for item in items {
            item.visit(|node| {
                imports.record(node);
                matches!(node.kind(), "block" | "if_statement" | "try_statement")
                    || node.kind().ends_with("_clause")
            });
        }
        imports
    }

    fn record(&mut self, statement: SyntaxNode) {
        match statement.kind() {
            "import_statement" => {
                for (module, alias) in imported_names(statement) {
                    let top = module.split('.').next().unwrap_or(module);
                    let path = if alias.is_some() { module } else { top };
                    self.paths.insert(alias.unwrap_or(top).to_owned(), path.to_owned());
                }
            }
            "import_from_statement" => {
                let module = statement.field_text("module_name");
                for (name, alias) in imported_names(statement) {
                    self.paths
                        .entry(alias.unwrap_or(name).to_owned())
                        .or_insert_with(|| format!("{module}.{name}"));
                }
            }
            "expression_statement" if statement.text().starts_with("__all__") => {
                let offered = self.dunder_all.get_or_insert_default();
                statement.visit(|node| {
                    offered.extend((node.kind() == "string").then(|| string_content(node)));
                    self.is_computed |= node.kind() == "identifier"
                        && !matches!(node.text(), "__all__" | "list" | "str");
                    true
                });
            }
            _ => {}
        }
    }

    /// Every import is a re-export in Python. Those not marked as intended, by `__all__`, `x as x`
    /// or being in `__init__.py`, are implied: they can meet a contract but are not frozen.
    pub fn reexports(&self, statement: SyntaxNode, role: FileRole) -> Vec<Decl> {
        let module = statement.field_text("module_name");
        let reexport = |(original, alias): (&str, Option<&str>)| {
            let name = alias.unwrap_or(original);
            let declared = alias == Some(original)
                || self.dunder_all.as_ref().is_some_and(|offered| offered.contains(name));
            let is_package_export = role == FileRole::PackageInit
                && (self.dunder_all.is_none() || name == GLOB)
                && !name.starts_with('_');
            // An absolute import in `__init__.py` may be only for that file's own use.
            let may_be_external = !declared && !module.starts_with('.');
            let head = if may_be_external || name == GLOB {
                String::new()
            } else {
                format!("from {module} import {name} as {name}")
            };
            Decl {
                head,
                may_be_external,
                implied: !declared && !is_package_export,
                visibility: Visibility::Public,
                ..Decl::reexport(name, module, original, statement)
            }
        };
        imported_names(statement).into_iter().map(reexport).collect()
    }
}
