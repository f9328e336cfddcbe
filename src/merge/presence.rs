//! Whether a tree holds a change, told from content where history cannot tell.

use std::collections::HashMap;

use bstr::{BString, ByteSlice};

use super::Merger;
use crate::error::Result;
use crate::git::{Change, Oid};

/// The paths of a change, sorted by whether a tree has their part of it. A path that was edited
/// beyond recognition is in neither list.
#[derive(Default)]
pub(crate) struct Presence {
    pub present: Vec<BString>,
    pub absent: Vec<BString>,
}

impl Merger<'_> {
    /// Looks in `tree` for the change from `old` to `new`.
    pub fn presence(&self, [old, new]: [Oid; 2], tree: Oid) -> Result<Presence> {
        let (repo, mut presence) = (self.repo, Presence::default());
        let since: HashMap<_, _> =
            repo.diff(new, tree)?.into_iter().map(|it| (it.path, it.new)).collect();
        let (edited, same): (Vec<_>, Vec<_>) =
            repo.diff(old, new)?.into_iter().partition(|change| since.contains_key(&change.path));
        presence.present.extend(same.into_iter().map(|change| change.path));
        if edited.is_empty() {
            return Ok(presence);
        }

        let renames: HashMap<_, _> = repo.renames(new, tree)?.into_iter().collect();
        // A change is there if taking it out makes a difference.
        let (without, conflicts) = self.merge(new, tree, old)?;
        for Change { path, old, new } in edited {
            let current = renames.get(&path).unwrap_or(&path);
            let now = repo.entry_at(tree, current)?;
            let is_generated = self.plan.is_regenerated(&path);
            if now == old {
                presence.absent.push(path);
            } else if is_generated
                || conflicts.iter().any(|it| it.involves(&path) || it.involves(current))
            {
                let has_lines = self.texts([old, new, now])?.is_some_and(has_added_lines);
                presence.present.extend((now == new || has_lines).then_some(path));
            } else if repo.entry_at(without, current)? == now {
                presence.absent.push(path);
            } else {
                presence.present.push(path);
            }
        }
        Ok(presence)
    }
}

/// Whether the third text has most of the lines that the second added to the first.
fn has_added_lines(texts: [Vec<u8>; 3]) -> bool {
    let mut counts = HashMap::<&[u8], [usize; 3]>::new();
    for (version, text) in texts.iter().enumerate() {
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            counts.entry(line).or_default()[version] += 1;
        }
    }
    let added = counts.values().filter(|[old, new, _]| new > old);
    let (kept, lost): (Vec<&[usize; 3]>, Vec<_>) = added.partition(|[old, _, now]| now > old);
    kept.len() > lost.len()
}
