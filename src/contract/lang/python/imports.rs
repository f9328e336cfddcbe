//! Python's imports: what names stand for, and which of them a module offers again.

use std::collections::{HashMap, HashSet};

use super::types::content;
use crate::contract::lang::Flavour;
use crate::contract::model::{Decl, GLOB, Visibility};
use crate::contract::node::Node;

#[derive(Default)]
pub struct Imports {
    pub paths: HashMap<String, String>,
    /// The names in `__all__`, if there is one.
    offered: Option<HashSet<String>>,
}

/// Each name that the statement imports, with its alias.
fn names(statement: Node<'_>) -> Vec<(&str, Option<&str>)> {
    let names = statement.fields("name").into_iter().map(|name| match name.field("alias") {
        Some(alias) => (name.field_text("name"), Some(alias.text())),
        None => (name.text(), None),
    });
    names.chain(statement.has("wildcard_import").then_some((GLOB, None))).collect()
}

impl Imports {
    pub fn read(items: &[Node]) -> Self {
        let mut imports = Self::default();
        for item in items {
            item.visit(|node| {
                imports.note(node);
                matches!(node.kind(), "block" | "if_statement" | "try_statement")
                    || node.kind().ends_with("_clause")
            });
        }
        imports
    }

    fn note(&mut self, statement: Node) {
        match statement.kind() {
            "import_statement" => {
                let aliased = names(statement)
                    .into_iter()
                    .filter_map(|(module, alias)| Some((alias?.to_owned(), module.to_owned())));
                self.paths.extend(aliased);
            }
            "import_from_statement" => {
                let module = statement.field_text("module_name");
                for (name, alias) in names(statement) {
                    self.paths
                        .entry(alias.unwrap_or(name).to_owned())
                        .or_insert_with(|| format!("{module}.{name}"));
                }
            }
            "expression_statement" if statement.text().starts_with("__all__") => {
                let offered = self.offered.get_or_insert_default();
                statement.visit(|node| {
                    offered.extend((node.kind() == "string").then(|| content(node)));
                    true
                });
            }
            _ => {}
        }
    }

    /// Any import can be imported from here in turn, but only some are meant to be.
    pub fn reexports(&self, statement: Node, flavour: Flavour) -> Vec<Decl> {
        let module = statement.field_text("module_name");
        let link = |(original, alias): (&str, Option<&str>)| {
            let name = alias.unwrap_or(original);
            let declared = alias == Some(original)
                || self.offered.as_ref().is_some_and(|offered| offered.contains(name));
            let fronted = flavour == Flavour::Index
                && (self.offered.is_none() || name == GLOB)
                && !name.starts_with('_');
            // An absolute import on a front page is as likely to be a tool of that page.
            let auxiliary = !declared && !module.starts_with('.');
            let head = if auxiliary || name == GLOB {
                String::new()
            } else {
                format!("from {module} import {name} as {name}")
            };
            Decl {
                head,
                auxiliary,
                implied: !declared && !fronted,
                visibility: Visibility::Public,
                ..Decl::reexport(name, module, original, statement)
            }
        };
        names(statement).into_iter().map(link).collect()
    }
}
