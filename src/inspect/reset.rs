//! Correcting a fork for commands that move `HEAD` and leave the files, as `git reset --soft` does.
//!
//! History then says that the slice took in commits whose changes its files lack, and landing the
//! difference would undo those commits. The reflog does not tell a soft reset from a hard one,
//! after which the slice may take things back on purpose, so the signs of each are weighed.

use bstr::BString;

use super::fork::ForkFinder;
use crate::error::Result;
use crate::git::{Change, Checkout, Commit, Oid, ReflogEntry};
use crate::merge::Merger;
use crate::state::Fork;
use crate::system::{FileStat, files};
use crate::worktree::setup::changed_at;

/// The message of a fork whose tree lacks some of what its history has.
pub(super) const CORRECTION: &str = "Fork without what a reset left out of the files";

/// What a slice has now, and how it got there.
pub(crate) struct Trail<'a> {
    /// Where the files are, if they are in a folder.
    pub checkout: Option<&'a Checkout>,
    pub reflog: &'a [ReflogEntry],
    pub files: Oid,
}

impl ForkFinder<'_> {
    /// `fork` without the changes that the files never got. `fork_after` gives the fork as it was
    /// after the first entries of the reflog.
    pub(super) fn corrected(
        &self,
        mut fork: Fork,
        trail: &Trail<'_>,
        fork_after: impl Fn(&[ReflogEntry]) -> Result<Oid>,
    ) -> Result<Fork> {
        let (repo, reflog, files) = (&self.cx.repo, trail.reflog, trail.files);
        // Where git keeps no reflog, any move of the fork may have been a reset.
        let is_unlogged = repo.config.flag("core.logallrefupdates") == Some(false);
        let mut moves = Vec::from_iter(is_unlogged.then_some((0, [fork_after(&[])?, fork.commit])));
        for (at, entry) in reflog.iter().enumerate() {
            let has_moved = at == 0 || reflog[at - 1].to != entry.to;
            if has_moved && (entry.is_reset() || self.is_ours_merge(entry)) {
                moves.push((at, [fork_after(&reflog[..at])?, fork_after(&reflog[..=at])?]));
            }
        }
        moves.retain(|(_, [before, after])| before != after);

        let mut parents = vec![fork.commit];
        let mut tree = repo.tree_of(fork.commit)?;
        let merger = Merger { target: tree, ..self.target.merger(self.cx, self.run) };
        for (at, [before, after]) in moves.into_iter().rev() {
            let trees = [repo.tree_of(before)?, repo.tree_of(after)?];
            let presence = merger.presence(trees, files)?;
            let differs = |path| repo.entry_at(tree, path).ok() != repo.entry_at(files, path).ok();
            let brought = repo.diff(trees[0], trees[1])?;
            let lacks = |it: &&Change| !presence.has_all_of(&it.path);
            let lacking: Vec<_> =
                brought.iter().filter(lacks).filter(|it| differs(&it.path)).collect();
            let without = repo.edit(trees[1], lacking.iter().map(|change| change.backwards()))?;
            let corrected = merger.merge(trees[1], tree, without)?.0;
            if corrected == tree {
                continue;
            }

            let earlier = reflog.get(at).and_then(|entry| repo.tree_of(entry.from?).ok());
            let earlier = earlier.unwrap_or(trees[0]);
            let own = |tree| merger.presence([trees[0], earlier], tree);
            let keeps_work = own(files)?.exceeds(&own(trees[1])?);
            let planned = self.run.planned(self.slice)?;
            let is_unmeant = |it: &&Change| {
                !self.run.plan.may_touch(planned, &it.path) || predates(trail, at, &it.path)
            };
            let seems_soft = keeps_work
                || reflog.get(at).is_some_and(|entry| self.is_ours_merge(entry))
                || lacking.iter().any(is_unmeant);
            // The lines that the commits replaced are not back, and others stand in for theirs.
            let is_rewritten = |it: &&Change| {
                let now = repo.entry_at(files, &it.path);
                let lines = now.and_then(|now| merger.count_lines([it.old, it.new, now]));
                lines.is_ok_and(|it| it.back == 0 && (1..=it.removed).contains(&it.lost))
            };
            // Some of the changes also arrive by `git checkout FILE` after a soft reset.
            let has_gained = presence.exceeds(&merger.presence(trees, earlier)?);
            let had_work = earlier != trees[0];
            let seems_hard = reflog.get(at + 1).is_some_and(ReflogEntry::is_pick)
                || has_gained && (had_work || seems_soft)
                || !seems_soft && lacking.iter().all(is_rewritten);
            if seems_soft == seems_hard {
                fork.doubtful = lacking.first().map(|change| change.path.clone());
            }
            if seems_soft || !seems_hard {
                parents.push(before);
                tree = corrected;
            }
        }
        if parents.len() > 1 {
            fork.commit = repo.private_commit(tree, &parents, CORRECTION)?;
        }
        Ok(fork)
    }

    /// Whether the entry made a merge that took nothing from the other side.
    fn is_ours_merge(&self, entry: &ReflogEntry) -> bool {
        let repo = &self.cx.repo;
        let keeps_tree = |it: Commit| {
            it.parents.len() > 1 && repo.tree_of(it.parents[0]).is_ok_and(|tree| tree == it.tree)
        };
        !entry.is_to_existing() && repo.commit(entry.to).is_ok_and(keeps_tree)
    }
}

/// Whether nothing has written `path` since the reset at this position of the reflog.
fn predates(trail: &Trail<'_>, at: usize, path: &BString) -> bool {
    let Some(checkout) = trail.checkout else { return false };
    // A reflog's times are in whole seconds, but the last reset has also written `ORIG_HEAD`.
    let file = checkout.git_dir.join("ORIG_HEAD");
    let Some([entry, later @ ..]) = trail.reflog.get(at..) else { return false };
    let holds = |from| files::holds(&file, &format!("{from}\n")).unwrap_or(false);
    let is_last = later.iter().all(ReflogEntry::is_commit) && entry.from.is_some_and(holds);
    let reset = FileStat::of(&file).ok().flatten().filter(|_| is_last).map(|it| it.modified);
    changed_at(checkout, path).is_some_and(|time| Some(time) < reset)
}
