//! What can be known of macro calls without running them.

use super::items::{Reader, file_module};
use super::types::squeeze;
use crate::contract::lang::says_unfinished;
use crate::contract::lexis::words;
use crate::contract::model::Decl;
use crate::contract::node::Node;

impl Reader<'_> {
    /// Reads what can be known of a macro call without running the macro.
    pub(super) fn expand(&self, call: Node, decls: &mut Vec<Decl>) {
        let name = words(call.field_text("macro")).next_back().unwrap_or_default();
        let Some(tokens) = call.child("token_tree") else {
            return;
        };
        if name == "include" {
            decls.extend(
                tokens
                    .child("string_literal")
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
                    .filter(|pair| squeeze(pair[0].text()) != "[cfg(test)]")
                    .map(|pair| pair[1])
                    .collect();
            }
            for syntax in blocks.into_iter().filter_map(|block| self.syntax.inside(block)) {
                let items =
                    self.items(syntax.items().into_iter().map(|item| item.below(call)).collect());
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

pub(super) fn macro_call(statement: Node) -> Option<Node> {
    if statement.kind() == "expression_statement" {
        statement.child("macro_invocation")
    } else {
        Some(statement).filter(|node| node.kind() == "macro_invocation")
    }
}

pub(super) fn gives_up(statement: Node) -> bool {
    macro_call(statement).is_some_and(|call| match words(call.field_text("macro")).next_back() {
        Some("todo" | "unimplemented") => true,
        Some("panic") => says_unfinished(call.text()),
        _ => false,
    })
}
