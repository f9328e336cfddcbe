//! Exports by assignment to `module.exports`, and imports by `require`.

use super::exports::{Scope, link};
use super::functions::{function, keywords};
use super::types::{key, unquote};
use crate::contract::lexis::is_word;
use crate::contract::model::{DEFAULT, Decl, GLOB, Visibility};
use crate::contract::node::Node;

impl Scope {
    pub(super) fn common_js(&mut self, assignment: Node, decls: &mut Vec<Decl>) -> bool {
        let chain: Vec<_> = std::iter::successors(Some(assignment), |link| {
            link.field("right").filter(|right| right.kind() == "assignment_expression")
        })
        .collect();
        let Some(value) = chain.last().and_then(|last| last.field("right")) else {
            return false;
        };
        let targets = chain.iter().filter_map(|link| {
            link.field_text("left").trim_start_matches("module.").strip_prefix("exports")
        });
        let mut targets: Vec<_> = targets.collect();
        targets.dedup();
        for target in &targets {
            match target.strip_prefix('.') {
                // Compilers set every export to `void 0` first.
                Some(name) if name.chars().all(is_word) && value.text() != "void 0" => {
                    self.publish(name, assignment, value, decls)
                }
                None if target.is_empty() && value.kind() == "object" => value
                    .named()
                    .into_iter()
                    .for_each(|property| self.exported_property(property, decls)),
                None if target.is_empty() => self.publish(DEFAULT, assignment, value, decls),
                _ => {}
            }
        }
        !targets.is_empty()
    }

    pub(super) fn exported_property(&mut self, property: Node, decls: &mut Vec<Decl>) {
        match (property.kind(), property.field("key").zip(property.field("value"))) {
            (_, Some((name, value))) if key(name).chars().all(is_word) => {
                self.publish(&key(name), property, value, decls)
            }
            ("shorthand_property_identifier", _) => {
                self.publish(property.text(), property, property, decls)
            }
            ("spread_element", _) => decls.extend(
                property
                    .first()
                    .and_then(required_module)
                    .map(|module| link(GLOB, module, GLOB, property)),
            ),
            ("method_definition", _) => {
                let mut decl = Decl {
                    visibility: Visibility::Public,
                    ..function(property.field_text("name"), property)
                };
                decl.head = format!("{}{}{};", keywords(&decl, "function "), decl.name, decl.head);
                decls.push(decl);
            }
            _ => {}
        }
    }
}

pub(super) fn required_module(value: Node<'_>) -> Option<&str> {
    let argument = value
        .field("arguments")
        .filter(|_| value.field_text("function") == "require")?
        .child("string")?;
    Some(unquote(argument.text()))
}
