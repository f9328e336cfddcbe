//! Python definitions are assignments, so a later one replaces an earlier one.

use crate::contract::lexis::words;
use crate::contract::model::{Decl, GLOB, Kind, Status};
use crate::contract::node::Node;
use std::collections::{HashMap, HashSet};

/// Tracks which definitions in a block a later statement replaces or deletes.
#[derive(Default)]
pub(super) struct Bindings {
    live: HashMap<String, Vec<usize>>,
    pub replaced: HashSet<usize>,
}

impl Bindings {
    /// `decls[first..]` are what `statement` defined.
    pub fn update(&mut self, statement: Node, decls: &mut [Decl], first: usize, contract: bool) {
        if statement.kind() == "delete_statement" && !statement.text().contains(['.', '[']) {
            self.replaced.extend(
                words(statement.text()).filter_map(|name| self.live.remove(name)).flatten(),
            );
        }
        let is_overload = |decl: &Decl| decl.preamble.iter().any(|line| line.ends_with("overload"));
        for at in first..decls.len() {
            let (earlier, later) = decls.split_at_mut(at);
            let new = &later[0];
            let live = self.live.entry(new.name.clone()).or_default();
            let extends = new.kind == Kind::Accessor
                && new.preamble.iter().any(|line| line.starts_with(&format!("@{}.", new.name)));
            // `f = wrap(f)` keeps the interface of `f`, as a decorator would.
            let wraps = new
                .value
                .as_ref()
                .is_some_and(|value| words(&value.text).any(|word| word == new.name));
            if !(contract
                || new.conditional
                || extends
                || wraps
                || new.kind == Kind::Unreadable
                || new.name == GLOB)
            {
                for old in std::mem::take(live) {
                    let keeps_annotation = earlier[old].kind == Kind::Value
                        && new.kind == Kind::Value
                        && !new.head.contains(':')
                        && earlier[old].head.contains(':');
                    if old >= first || is_overload(&earlier[old]) || keeps_annotation {
                        if new.status == Status::Placeholder {
                            earlier[old].flag(Status::Placeholder);
                        }
                        live.push(old);
                    } else {
                        self.replaced.insert(old);
                    }
                }
            }
            live.push(at);
        }
    }
}
