//! Keeping a slice's fork at the last thing that it took in and did not make.

use std::collections::HashSet;

use super::Coordinator;
use crate::error::Result;
use crate::git::{Checkout, Oid};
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
        if let Some(worktree) = worktree {
            for taken in self.former_tips(run, worktree, record.fork, head, tip)? {
                record.fork = self.fork_with(run, record.fork, head, taken)?;
            }
        }
        if tip != record.fork
            && tip != run.origin
            && let Some(shared) = self.repo.merge_base(head, tip)?
        {
            record.fork = self.fork_with(run, record.fork, head, shared)?;
        }
        Ok(())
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
        worktree: &Checkout,
        fork: Oid,
        head: Oid,
        tip: Oid,
    ) -> Result<Vec<Oid>> {
        let repo = &self.repo;
        let steps = worktree.reflog(None)?;
        let mut taken = Vec::new();
        for step in steps
            .iter()
            .filter(|step| step.may_take_in(run.target.name()))
        {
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
            if !dropped.is_empty()
                && !dropped.iter().any(|commit| made.contains(&commit.id))
                && repo.is_ancestor(commit, head)?
            {
                former.push(commit);
            }
        }
        Ok(former)
    }
}
