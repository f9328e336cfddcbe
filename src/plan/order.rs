//! The order that `after` puts on slices.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::Plan;

impl Plan {
    /// Whether `later` starts from the result of `earlier`, directly or through other slices.
    pub(crate) fn is_after(&self, later: &str, earlier: &str) -> bool {
        self.predecessors(later).contains_key(earlier)
    }

    /// Every slice that `name` waits for, with the slice whose `after` leads to it.
    pub(crate) fn predecessors<'a>(&'a self, name: &str) -> HashMap<&'a str, &'a str> {
        let mut reached = HashMap::new();
        let mut pending = Vec::from_iter(self.slice(name));
        while let Some(slice) = pending.pop() {
            for earlier in &slice.after {
                if let Entry::Vacant(entry) = reached.entry(earlier.as_str()) {
                    entry.insert(slice.name.as_str());
                    pending.extend(self.slice(earlier));
                }
            }
        }
        reached
    }

    /// Slices that are each after the next, starting and ending with `name`.
    pub(super) fn cycle_through<'a>(&'a self, name: &'a str) -> Option<Vec<&'a str>> {
        let reached = self.predecessors(name);
        let mut cycle = vec![name];
        loop {
            let later = *reached.get(cycle[0])?;
            cycle.insert(0, later);
            if later == name {
                return Some(cycle);
            }
        }
    }
}
