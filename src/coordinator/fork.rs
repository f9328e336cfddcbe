//! Keeping a slice's fork at the last thing that it took in and did not make.

use std::collections::HashSet;

use super::Coordinator;
use crate::error::Result;
use crate::git::{Checkout, Commit, Oid, ReflogEntry};
use crate::store::{Run, SliceRecord};

impl Coordinator {
    /// Moves the fork past whatever of the target the slice has taken in, by `sync` or by itself.
    pub(super) fn advance_fork(
        &self,
        run: &Run,
        record: &mut SliceRecord,
        worktree: Option<&Checkout>,
        head: Oid,
        tip: Oid,
    ) -> Result<()> {
        if let Some(offered) = record.offered
            && self.repo.is_ancestor(offered, head)?
        {
            (record.fork, record.offered) = (offered, None);
        }
        if head == record.fork {
            return Ok(());
        }
        let steps = worktree.map_or(Ok(Vec::new()), |worktree| worktree.reflog(None))?;
        let mut foreign = self.former_tips(run, &steps, record.fork, tip)?;
        foreign.insert(0, record.fork);
        for &taken in &foreign[1..] {
            if self.repo.is_ancestor(taken, head)? {
                record.fork = self.fork_with(run, record.fork, head, taken)?;
            }
        }
        if tip != record.fork
            && tip != run.origin
            && let Some(shared) = self.repo.merge_base(head, tip)?
        {
            record.fork = self.fork_with(run, record.fork, head, shared)?;
        }
        if steps.iter().any(ReflogEntry::is_replay) {
            let originals = foreign.iter().map(|&commit| self.repo.commits(commit, &[tip]));
            let originals = originals.collect::<Result<Vec<_>>>()?.concat();
            record.fork = self.past_replays(&steps, &originals, record.fork, head)?;
        }
        Ok(())
    }

    /// A rebase onto the target replays, below the slice's own commits, those `originals` that
    /// it started from and that the target lacks. Gives the last such copy, or else `fork`.
    fn past_replays(
        &self,
        steps: &[ReflogEntry],
        originals: &[Commit],
        mut fork: Oid,
        head: Oid,
    ) -> Result<Oid> {
        let repo = &self.repo;
        let mut written = Vec::new();
        for step in steps.iter().filter(|step| !step.is_to_existing() && !step.is_replay()) {
            if repo.has_commit(step.to)? {
                written.push(repo.commit(step.to)?);
            }
        }
        for commit in repo.commits(head, &[fork])? {
            let has_twin =
                |among: &[Commit]| among.iter().any(|other| other.is_rebased_copy_of(&commit));
            // An original that the slice amended holds work of its own.
            if commit.parents != [fork] || !has_twin(originals) || has_twin(&written) {
                break;
            }
            fork = commit.id;
        }
        Ok(fork)
    }

    /// The fork of a slice at `head` that has taken in the target's commit `taken`.
    fn fork_with(&self, run: &Run, fork: Oid, head: Oid, taken: Oid) -> Result<Oid> {
        let repo = &self.repo;
        if repo.is_ancestor(taken, fork)? {
            return Ok(fork);
        }
        if repo.is_ancestor(fork, taken)? || !repo.is_ancestor(fork, head)? {
            return Ok(taken);
        }
        // It merged a target that lacks its fork, so neither of the two is its own work.
        let merged = repo.merge_commits(&self.home(run), fork, taken)?;
        repo.private_commit(merged.tree, &[fork, taken], "Fork")
    }

    /// The commits that the slice took from the target and that the target has dropped since.
    /// History no longer tells them from the slice's own, but the reflogs do.
    fn former_tips(
        &self,
        run: &Run,
        steps: &[ReflogEntry],
        fork: Oid,
        tip: Oid,
    ) -> Result<Vec<Oid>> {
        let repo = &self.repo;
        let mut taken = Vec::new();
        for step in steps.iter().filter(|step| step.may_bring_in(run.target.name())) {
            if step.is_to_existing() {
                taken.push(step.to);
            } else if repo.has_commit(step.to)? {
                taken.extend(repo.commit(step.to)?.parents.into_iter().skip(1));
            }
        }
        taken.retain(|commit| ![fork, tip].contains(commit));
        if taken.is_empty() {
            return Ok(taken);
        }
        let tips = self.home(run).reflog(run.target.branch.as_deref())?;
        let made = steps.iter().filter(|step| !step.is_to_existing());
        let made: HashSet<_> = made.map(|step| step.to).collect();
        let mut former = Vec::new();
        for commit in taken {
            if !tips.iter().any(|step| step.to == commit) || !repo.has_commit(commit)? {
                continue;
            }
            // Work of its own that visited the target is still its own.
            let dropped = repo.commits(commit, &[fork, tip])?;
            if !dropped.is_empty() && !dropped.iter().any(|commit| made.contains(&commit.id)) {
                former.push(commit);
            }
        }
        Ok(former)
    }
}
