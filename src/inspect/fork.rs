//! Keeping a slice's fork at the last thing that it took in and did not make.

use super::reset::CORRECTION;
pub(crate) use super::reset::Trail;
use super::{TargetState, delivery};
use crate::context::Context;
use crate::error::Result;
use crate::git::{Commit, Oid, ReflogEntry};
use crate::state::{Delivery, Fork, Run};
use crate::store::Saved;

/// The message of a fork that is the merge of two commits which the slice took in.
const UNION: &str = "Fork";

/// Works out the fork of one slice.
pub(crate) struct ForkFinder<'a> {
    pub cx: &'a Context,
    pub run: &'a Run,
    pub slice: &'a str,
    pub target: &'a TargetState,
}

impl ForkFinder<'_> {
    /// The fork of a worktree at `head`.
    pub(super) fn current(&self, stored: &Fork, head: Oid, trail: &Trail<'_>) -> Result<Fork> {
        let mut fork = stored.clone();
        if let Some(merging) = fork.merging
            && self.cx.repo.is_ancestor(merging, head)?
        {
            fork = fork.synced(merging);
        }
        let start = fork.clone();
        if head != fork.commit {
            fork = self.past_reflog(fork, trail.reflog, head)?;
            fork.commit =
                self.before_dropped_merge(fork.commit, trail.reflog, head, trail.files)?;
        }
        let fork = self.corrected(fork, trail, |entries| self.after(&start, entries))?;
        Ok(self.past_own_landings(fork)?.0)
    }

    /// The fork of a save that comes back, and the slice's landings that it holds. What has landed
    /// is no change any more, unless the target has lost it.
    pub fn of_restored(&self, saved: &Saved) -> Result<(Fork, Vec<Delivery>)> {
        let (cx, run) = (self.cx, self.run);
        let landed_before = delivery::since(cx, run, saved, &self.target.merger(cx, run))?;
        let then = cx.store.run_of(saved)?;
        let (mut fork, mut held) =
            self.past_own_landings(Fork { landed_before, ..saved.attempt()?.fork.clone() })?;
        for landed in saved.slice.deliveries().iter().rev() {
            let landed = &run.take_over(&then, landed);
            let ([old, new], with) =
                (delivery::trees(cx, run, landed)?, cx.repo.tree_of(fork.commit)?);
            let (without, _) = self.target.merger(cx, run).merge(new, with, old)?;
            if without != with && delivery::is_reverted(cx, run, self.target, landed)? {
                let parents = [fork.commit, landed.work];
                fork.commit = cx.repo.private_commit(without, &parents, CORRECTION)?;
                fork.landed_before.insert(0, landed.clone());
            } else {
                held.insert(0, landed.clone());
            }
        }
        Ok((fork, held))
    }

    /// Moves the fork past the slice's earlier landings that the target has. Gives those too.
    fn past_own_landings(&self, mut fork: Fork) -> Result<(Fork, Vec<Delivery>)> {
        let cx = self.cx;
        let mut held = Vec::new();
        for landed in std::mem::take(&mut fork.landed_before) {
            if delivery::is_reverted(cx, self.run, self.target, &landed)? {
                fork.landed_before.push(landed);
                continue;
            }
            let [old, new] = delivery::trees(cx, self.run, &landed)?;
            let (tree, _) =
                self.target.merger(cx, self.run).merge(old, cx.repo.tree_of(fork.commit)?, new)?;
            let parents = [fork.commit, landed.work];
            fork.commit = cx.repo.private_commit(tree, &parents, "Fork with landed work")?;
            held.push(landed);
        }
        Ok((fork, held))
    }

    fn past_reflog(&self, mut fork: Fork, reflog: &[ReflogEntry], head: Oid) -> Result<Fork> {
        let (repo, tip) = (&self.cx.repo, self.target.tip);
        let branch = self.run.target.branch.as_deref();
        let former = repo.former_tips(reflog, fork.commit, branch, tip, &self.target.checkout)?;
        let foreign = [&[fork.commit], &former[..]].concat();
        for taken in former {
            if repo.is_ancestor(taken, head)? {
                fork.commit = self.with(&fork, head, taken)?;
            }
        }
        fork.commit = self.past_target(&fork, head)?;
        if !reflog.iter().all(ReflogEntry::is_commit) {
            fork = self.past_predecessors(fork, head)?;
        }
        if reflog.iter().any(ReflogEntry::is_replay) {
            let originals = foreign.iter().map(|&commit| repo.commits(commit, &[tip]));
            let originals = originals.collect::<Result<Vec<_>>>()?.concat();
            let (lowest, higher) = repo.past_replays(reflog, &originals, fork.commit, head)?;
            fork.commit =
                higher.iter().try_fold(lowest, |fork, copy| self.with_copy(fork, copy))?;
        }
        Ok(fork)
    }

    /// `fork` with the change of someone else's commit, which was replayed above the slice's own.
    fn with_copy(&self, fork: Oid, copy: &Commit) -> Result<Oid> {
        let (repo, Some(&parent)) = (&self.cx.repo, copy.parents.first()) else { return Ok(fork) };
        let before = repo.tree_of(fork)?;
        let merger = self.target.merger(self.cx, self.run);
        let (tree, conflicts) = merger.merge(repo.tree_of(parent)?, before, copy.tree)?;
        let is_new = conflicts.is_empty() && tree != before;
        if is_new { repo.private_commit(tree, &[fork], CORRECTION) } else { Ok(fork) }
    }

    /// The fork once it is moved past what `head` shares with the target.
    fn past_target(&self, fork: &Fork, head: Oid) -> Result<Oid> {
        let tip = self.target.tip;
        if fork.commit == tip || (fork.commit, tip) == (self.run.base, self.run.origin) {
            return Ok(fork.commit);
        }
        let mut shared = self.cx.repo.merge_bases(head, tip)?.into_iter();
        shared.try_fold(fork.commit, |commit, it| {
            self.with(&Fork { commit, ..fork.clone() }, head, it)
        })
    }

    /// The fork of work that was done somewhere else; `None` if it shares no history with the target.
    pub fn of_adopted(&self, head: Oid, trail: &Trail<'_>) -> Result<Option<Fork>> {
        let repo = &self.cx.repo;
        let attempt = self.run.slice(self.slice)?.attempt();
        let mut fork = attempt.map_or(Fork::at(self.run.base), |attempt| attempt.fork.clone());
        if !repo.is_ancestor(fork.commit, head)? {
            let Some(shared) = repo.merge_base(head, self.target.tip)? else { return Ok(None) };
            let base = self.run.base;
            let start = if repo.is_ancestor(base, head)? { base } else { shared };
            fork = Fork { landed_before: fork.landed_before, ..Fork::at(start) };
        }
        // An earlier landing is no part of work that was done without it.
        for landed in std::mem::take(&mut fork.landed_before) {
            let trees = delivery::trees(self.cx, self.run, &landed)?;
            let held = self.target.merger(self.cx, self.run).presence(trees, trail.files)?;
            fork.landed_before.extend((!held.present.is_empty()).then_some(landed));
        }
        let commit = self.past_target(&fork, head)?;
        let mut fork = self.past_predecessors(fork.synced(commit), head)?;
        // Its merges tell their story even where the reflog stayed behind.
        let (taken, own) = (fork.commit, repo.commits(head, &[fork.commit])?);
        let merges = own.iter().filter(|commit| commit.parents.len() > 1);
        let merges: Vec<_> =
            merges.flat_map(|it| ReflogEntry::of_merge(it.parents[0], it.id)).collect();
        for reflog in [trail.reflog, &merges] {
            let fork_after = |entries: &[ReflogEntry]| match entries.last().or(reflog.first()) {
                Some(last) if repo.has_commit(last.to)? => {
                    Ok(repo.merge_base(last.to, taken)?.unwrap_or(taken))
                }
                _ => Ok(taken),
            };
            fork = self.corrected(fork, &Trail { reflog, ..*trail }, fork_after)?;
        }
        Ok(Some(fork))
    }

    /// Moves the fork past the commits that `head` has of the slices which this one comes after,
    /// and of its own landings.
    fn past_predecessors(&self, mut fork: Fork, head: Oid) -> Result<Fork> {
        let (cx, run) = (self.cx, self.run);
        for landed in run.slice(self.slice)?.deliveries() {
            if !delivery::is_reverted(cx, run, self.target, landed)? {
                fork = self.past_slice(fork, head, self.slice, landed.work, landed.fork)?;
            }
        }
        for other in run.slices.iter().filter(|other| run.plan.is_after(self.slice, &other.name)) {
            let mut heads: Vec<_> =
                other.deliveries().iter().map(|it| (it.work, it.fork)).collect();
            if let Some(attempt) = other.attempt() {
                let theirs = attempt.worktree.head(&cx.repo)?;
                heads.extend(theirs.map(|theirs| (theirs, Some(attempt.fork.commit))));
            } else if other.is_discarded() {
                let (mut saves, _) = cx.store.saves()?;
                saves.retain(|it| it.run_id == run.id && it.slice.name == other.name);
                heads.extend(saves.iter().map(|saved| (saved.head, saved.slice.fork_commit())));
            }
            for (theirs, their_fork) in heads {
                fork = self.past_slice(fork, head, &other.name, theirs, their_fork)?;
            }
        }
        Ok(fork)
    }

    /// Moves the fork past what `head` has of the commits that the slice `other` made up to `theirs`.
    pub fn past_slice(
        &self,
        mut fork: Fork,
        head: Oid,
        other: &str,
        theirs: Oid,
        their_fork: Option<Oid>,
    ) -> Result<Fork> {
        for shared in self.cx.repo.merge_bases(head, theirs)? {
            // What the other slice took in is not its work, and may be this one's.
            if !self.cx.repo.is_ancestor(shared, their_fork.unwrap_or(self.run.base))? {
                let commit = self.with(&fork, head, shared)?;
                let is_new = commit != fork.commit && other != self.slice;
                fork.builds_on.extend(is_new.then(|| other.into()));
                fork.commit = commit;
            }
        }
        Ok(fork)
    }

    /// The fork of a slice at `head` that has taken in someone else's commit `taken`.
    fn with(&self, fork: &Fork, head: Oid, taken: Oid) -> Result<Oid> {
        let (repo, current) = (&self.cx.repo, fork.commit);
        for known in [current].into_iter().chain(fork.landed_before.iter().map(|it| it.work)) {
            if repo.is_ancestor(taken, known)? {
                return Ok(current);
            }
        }
        // Whether the worktree still has all that the fork stands for, and whether `taken` has.
        let (mut still_applies, mut is_covered) = (true, true);
        for part in self.parts_of(current)? {
            still_applies &= part.is_private_with(CORRECTION) || repo.is_ancestor(part.id, head)?;
            is_covered &= repo.is_ancestor(part.id, taken)?;
        }
        if !still_applies || is_covered {
            return Ok(taken);
        }
        // It merged a commit that lacks its fork, so neither of the two is its own work.
        let merged = repo.merge_commits(&self.cx.user_checkout(self.run), current, taken)?;
        repo.private_commit(merged.tree, &[current, taken], UNION)
    }

    /// The commits that a fork is the union of.
    fn parts_of(&self, fork: Oid) -> Result<Vec<Commit>> {
        let commit = self.cx.repo.commit(fork)?;
        match commit.parents[..] {
            [one, other] if commit.is_private_with(UNION) => {
                Ok([self.parts_of(one)?, self.parts_of(other)?].concat())
            }
            _ => Ok(vec![commit]),
        }
    }

    /// A rebase drops merges, and so may take out of the files what `sync` or `open` gave them.
    /// Gives the commit below that, or else `fork`.
    fn before_dropped_merge(
        &self,
        fork: Oid,
        reflog: &[ReflogEntry],
        head: Oid,
        files: Oid,
    ) -> Result<Oid> {
        let repo = &self.cx.repo;
        if !reflog.iter().any(ReflogEntry::is_rebase) || !repo.commit(fork)?.is_by_sync() {
            return Ok(fork);
        }
        let Some(shared) = repo.merge_base(fork, head)?.filter(|shared| *shared != fork) else {
            return Ok(fork);
        };
        let (below, _) =
            repo.past_replays(reflog, &repo.commits(fork, &[shared])?, shared, head)?;
        let given = [repo.tree_of(below)?, repo.tree_of(fork)?];
        let is_gone =
            self.target.merger(self.cx, self.run).presence(given, files)?.present.is_empty();
        Ok(if is_gone { below } else { fork })
    }

    /// The fork that a worktree had when `reflog` was all that had happened in it.
    fn after(&self, start: &Fork, reflog: &[ReflogEntry]) -> Result<Oid> {
        match reflog.last() {
            Some(last) if last.to != start.commit && self.cx.repo.has_commit(last.to)? => {
                Ok(self.past_reflog(start.clone(), reflog, last.to)?.commit)
            }
            _ => Ok(start.commit),
        }
    }
}
