//! Exports by assignment to `module.exports`, members by assignment, and imports by `require`.

use super::declarations::properties;
use super::exports::{ScopeReader, public_reexport};
use super::functions::{as_function, function, leading_keywords};
use super::types::{property_name, unquote};
use crate::contract::lexical::is_word_char;
use crate::contract::model::{DEFAULT_EXPORT, Decl, GLOB, Kind, Visibility};
use crate::contract::node::SyntaxNode;

impl ScopeReader {
    pub(super) fn common_js_export(
        &mut self,
        assignment: SyntaxNode,
        decls: &mut Vec<Decl>,
    ) -> bool {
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
                Some(name) if name.chars().all(is_word_char) && value.text() != "void 0" => {
                    self.export_expression(name, assignment, value, decls)
                }
                None if target.is_empty() && value.kind() == "object" => value
                    .named_children()
                    .into_iter()
                    .for_each(|property| self.exported_property(property, decls)),
                None if target.is_empty() => {
                    self.export_expression(DEFAULT_EXPORT, assignment, value, decls)
                }
                _ => {}
            }
        }
        !targets.is_empty()
    }

    pub(super) fn exported_property(&mut self, property: SyntaxNode, decls: &mut Vec<Decl>) {
        match (property.kind(), property.field("key").zip(property.field("value"))) {
            (_, Some((name, value))) if property_name(name).chars().all(is_word_char) => {
                self.export_expression(&property_name(name), property, value, decls)
            }
            ("shorthand_property_identifier", _) => {
                self.export_expression(property.text(), property, property, decls)
            }
            ("spread_element", _) => decls.extend(
                property
                    .first_named_child()
                    .and_then(required_module)
                    .map(|module| public_reexport(GLOB, module, GLOB, property)),
            ),
            ("method_definition", _) => {
                let mut decl = Decl {
                    visibility: Visibility::Public,
                    ..function(property.field_text("name"), property)
                };
                decl.head =
                    format!("{}{}{};", leading_keywords(&decl, "function "), decl.name, decl.head);
                decls.push(decl);
            }
            _ => {}
        }
    }
}

pub(super) fn required_module(value: SyntaxNode<'_>) -> Option<&str> {
    let argument = value
        .field("arguments")
        .filter(|_| value.field_text("function") == "require")?
        .child_of_kind("string")?;
    Some(unquote(argument.text()))
}

/// The owner and the members that `A.prototype.b = …`, `A.prototype = { … }` or `A.b = …` declares.
pub(super) fn assigned_members(statement: SyntaxNode<'_>) -> Option<(&str, Vec<Decl>)> {
    let assignment =
        statement.first_named_child().filter(|it| it.kind() == "assignment_expression")?;
    let (target, value) = (assignment.field_text("left"), assignment.field("right")?);
    let (owner, name) = match target.split('.').collect::<Vec<_>>()[..] {
        [owner, "prototype"] if value.kind() == "object" => {
            return Some((owner, properties(value)));
        }
        [owner, "prototype", name] | [owner, name] => (owner, name),
        _ => return None,
    };
    if !name.chars().all(is_word_char)
        || name.starts_with('_')
        || matches!(name, "prototype" | "constructor" | "displayName")
    {
        return None;
    }
    let mut member = as_function(value)
        .map_or_else(|| Decl::new(Kind::Value, name, assignment), |it| function(name, it));
    member.head.insert_str(0, target);
    member.visibility = Visibility::Public;
    Some((owner, vec![member]))
}
