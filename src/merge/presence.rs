//! Whether a tree holds a change, told from content where history cannot tell.

use std::collections::{BTreeSet, HashMap};

use bstr::{BString, ByteSlice};

use super::Merger;
use crate::error::Result;
use crate::git::{Change, Oid, Stages};

/// The paths of a change, sorted by whether a tree has their part of it. A path that was edited
/// beyond recognition is neither present nor absent.
#[derive(Default)]
pub(crate) struct Presence {
    pub present: BTreeSet<BString>,
    /// Those of `present` that lack some of their part.
    pub partial: BTreeSet<BString>,
    pub absent: BTreeSet<BString>,
}

impl Presence {
    pub fn has_all_of(&self, path: &BString) -> bool {
        self.present.contains(path) && !self.partial.contains(path)
    }

    /// Whether some path has more of the change here than in `other`.
    pub fn exceeds(&self, other: &Self) -> bool {
        !self.present.is_subset(&other.present)
            || other.partial.iter().any(|it| self.has_all_of(it))
    }
}

/// How many lines a change added and removed, and what a later text has made of those.
#[derive(Default)]
pub(crate) struct LineCounts {
    pub added: usize,
    pub lost: usize,
    pub removed: usize,
    pub back: usize,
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
            let lines = self.count_lines([old, new, now])?;
            // Appended lines land in any order, so only their number tells.
            let is_unclear = self.plan.is_regenerated(&path)
                || self.plan.append.matches(&path) && lines.added > 2 * lines.lost
                || conflicts.iter().any(|it| it.involves(&path) || it.involves(current));
            if now == old || !is_unclear && repo.entry_at(without, current)? == now {
                presence.absent.insert(path);
                continue;
            }
            if !is_unclear || now == new || lines.added > 2 * lines.lost {
                presence.partial.extend((lines.lost + lines.back > 0).then(|| path.clone()));
                presence.present.insert(path);
            }
        }
        Ok(presence)
    }

    /// Counts in a file before a change, after it, and later. What is not text has no lines.
    pub fn count_lines(&self, versions: Stages) -> Result<LineCounts> {
        let texts = self.texts(versions)?.unwrap_or_default();
        let mut counts = HashMap::<&[u8], [usize; 3]>::new();
        for (version, text) in texts.iter().enumerate() {
            for line in text.lines().filter(|line| !line.trim().is_empty()) {
                counts.entry(line).or_default()[version] += 1;
            }
        }
        let count = |is_meant: fn(&&[usize; 3]) -> bool| counts.values().filter(is_meant).count();
        Ok(LineCounts {
            added: count(|[old, new, _]| new > old),
            lost: count(|[old, new, now]| new > old && now <= old),
            removed: count(|[old, new, _]| new < old),
            back: count(|[old, new, now]| new < old && now >= old),
        })
    }
}
