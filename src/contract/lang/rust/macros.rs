//! What can be known of macro calls without running them.

use super::items::{RustReader, file_module};
use super::types::without_formatting;
use crate::contract::lang::says_unfinished;
use crate::contract::lexical::words;
use crate::contract::model::Decl;
use crate::contract::node::SyntaxNode;
use crate::contract::term::{Term, WrittenTerm};

impl RustReader<'_> {
    /// Reads what can be known of a macro call without running the macro.
    pub(super) fn read_macro_call(&self, call: SyntaxNode, decls: &mut Vec<Decl>) {
        let name = words(call.field_text("macro")).next_back().unwrap_or_default();
        let Some(tokens) = call.child_of_kind("token_tree") else {
            return;
        };
        if name == "include" {
            decls.extend(
                tokens
                    .child_of_kind("string_literal")
                    .map(|path| file_module("include!", path.text().trim_matches('"'), call)),
            );
        } else if name.starts_with("cfg_") {
            let mut blocks = vec![tokens];
            let parts = tokens.children();
            // As in `cfg_variant! { stable: { … }, unstable: { … } }`.
            let is_labelled = parts.get(2).is_some_and(|part| matches!(part.text(), ":" | "=>"));
            if is_labelled || matches!(name, "cfg_if" | "cfg_select") {
                let branches = parts.windows(2).filter(|pair| {
                    pair[1].kind() == "token_tree" && pair[1].text().starts_with('{')
                });
                blocks = branches
                    .filter(|pair| without_formatting(pair[0].text()) != "[cfg(test)]")
                    .map(|pair| pair[1])
                    .collect();
            }
            for syntax in blocks.into_iter().filter_map(|block| self.syntax.parse_inside(block)) {
                let items = self.items(
                    syntax.top_level_nodes().into_iter().map(|item| item.nested_in(call)).collect(),
                );
                decls.extend(items.into_iter().map(|decl| Decl { conditional: true, ..decl }));
            }
        } else if tokens.text().contains("mod ") {
            tokens.visit(|tree| {
                let declared = tree
                    .children()
                    .windows(3)
                    .filter(|run| run[0].text() == "mod" && run[2].text() == ";")
                    .map(|run| run[1])
                    .collect::<Vec<_>>();
                decls.extend(declared.into_iter().map(|name| file_module(name.text(), "", name)));
                true
            });
        }
    }
}

pub(super) fn macro_call(statement: SyntaxNode) -> Option<SyntaxNode> {
    if statement.kind() == "expression_statement" {
        statement.child_of_kind("macro_invocation")
    } else {
        Some(statement).filter(|node| node.kind() == "macro_invocation")
    }
}

pub(super) fn is_placeholder_macro(statement: SyntaxNode) -> bool {
    macro_call(statement).is_some_and(|call| match words(call.field_text("macro")).next_back() {
        Some("todo" | "unimplemented") => true,
        Some("panic") => says_unfinished(call.text()),
        _ => false,
    })
}

/// What each rule of a macro accepts, whatever its variables are called. By custom, a rule that
/// starts with `@` is for the macro's own use.
pub(super) fn macro_rules(definition: SyntaxNode) -> Vec<WrittenTerm> {
    let rule = |pattern: SyntaxNode| {
        let mut tokens = Vec::new();
        pattern.visit(|it| {
            if it.kind().ends_with("comment") {
                return false;
            }
            let is_token = it.kind() != "metavariable" && it.children().is_empty();
            tokens.extend(is_token.then(|| Term::token(it.text())));
            true
        });
        let inside = tokens.get(1..tokens.len().checked_sub(1)?)?;
        (inside.first() != Some(&Term::token("@")))
            .then(|| WrittenTerm::new(pattern.text(), Term::List(inside.to_vec())))
    };
    definition
        .children_of_kind("macro_rule")
        .iter()
        .filter_map(|it| rule(it.field("left")?))
        .collect()
}
