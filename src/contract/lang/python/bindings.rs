//! Python definitions are assignments, so a later one replaces an earlier one.

use std::collections::{HashMap, HashSet};

use crate::contract::lexical::words;
use crate::contract::model::{Decl, DeclStatus, GLOB, Kind};
use crate::contract::node::SyntaxNode;

/// Tracks which definitions in a block a later statement replaces or deletes.
#[derive(Default)]
pub(super) struct Bindings {
    current: HashMap<String, Vec<usize>>,
    pub replaced: HashSet<usize>,
}

impl Bindings {
    /// `decls[first..]` are what `statement` defined.
    pub fn update(
        &mut self,
        statement: SyntaxNode,
        decls: &mut [Decl],
        first: usize,
        is_contract: bool,
    ) {
        if statement.kind() == "delete_statement" && !statement.text().contains(['.', '[']) {
            self.replaced.extend(
                words(statement.text()).filter_map(|name| self.current.remove(name)).flatten(),
            );
        }
        let is_overload =
            |decl: &Decl| decl.attribute_lines.iter().any(|line| line.ends_with("overload"));
        for at in first..decls.len() {
            let (earlier, later) = decls.split_at_mut(at);
            let new = &later[0];
            let current = self.current.entry(new.name.clone()).or_default();
            let extends = new.kind == Kind::Accessor
                && new
                    .attribute_lines
                    .iter()
                    .any(|line| line.starts_with(&format!("@{}.", new.name)));
            // `f = wrap(f)` keeps the interface of `f`, as a decorator would.
            let wraps = new
                .value
                .as_ref()
                .is_some_and(|value| words(&value.text).any(|word| word == new.name));
            if !(is_contract
                || new.conditional
                || extends
                || wraps
                || new.kind == Kind::Unreadable
                || new.name == GLOB)
            {
                for old in std::mem::take(current) {
                    let keeps_annotation = earlier[old].kind == Kind::Value
                        && new.kind == Kind::Value
                        && !new.head.contains(':')
                        && earlier[old].head.contains(':');
                    if old >= first || is_overload(&earlier[old]) || keeps_annotation {
                        if new.status == DeclStatus::Placeholder {
                            earlier[old].downgrade_status(DeclStatus::Placeholder);
                        }
                        current.push(old);
                    } else {
                        self.replaced.insert(old);
                    }
                }
            }
            current.push(at);
        }
    }
}
