//! Where the commits in a worktree's history came from, and what they brought.

use std::collections::HashSet;

use bstr::BString;

use super::{Change, Checkout, Commit, Oid, ReflogEntry, Repo};
use crate::error::Result;

impl Repo {
    /// The first path whose change `unwanted` accepts, in a commit that `head` has and `without` lack.
    pub fn committed_path(
        &self,
        head: Oid,
        without: &[Oid],
        unwanted: impl Fn(&Change) -> bool,
    ) -> Result<Option<BString>> {
        for commit in self.commits(head, without)? {
            let diffs =
                commit.parents.iter().map(|parent| self.diff(self.tree_of(*parent)?, commit.tree));
            let diffs = diffs.collect::<Result<Vec<_>>>()?;
            // A merge is to blame only for what none of its parents had.
            let is_new = |it: &&Change| {
                diffs[1..].iter().all(|diff| diff.iter().any(|other| other.path == it.path))
            };
            if let Some(change) =
                diffs.iter().take(1).flatten().filter(|it| unwanted(it)).find(is_new)
            {
                return Ok(Some(change.path.clone()));
            }
        }
        Ok(None)
    }

    /// A rebase onto the target replays those `originals` that a worktree took in and that the
    /// target lacks. Gives the last of the copies that are below its own commits, or else `fork`,
    /// and the other copies.
    pub fn past_replays(
        &self,
        reflog: &[ReflogEntry],
        originals: &[Commit],
        mut fork: Oid,
        head: Oid,
    ) -> Result<(Oid, Vec<Commit>)> {
        let mut higher = Vec::new();
        let mut written = Vec::new();
        for entry in reflog.iter().filter(|entry| !entry.is_to_existing() && !entry.is_replay()) {
            if self.has_commit(entry.to)? {
                written.push(self.commit(entry.to)?);
            }
        }
        for commit in self.commits(head, &[fork])? {
            let is_among =
                |others: &[Commit]| others.iter().any(|other| commit.is_rebased_copy_of(other));
            // An original that was amended in this worktree holds work of its own.
            match is_among(originals) && !is_among(&written) {
                true if commit.parents == [fork] => fork = commit.id,
                true => higher.push(commit),
                // The fork that a sync has set accounts for all below it.
                false if commit.is_by_sync() && commit.parents.len() > 1 => higher.clear(),
                false => {}
            }
        }
        Ok((fork, higher))
    }

    /// The commits that a worktree took from the target `branch` and that the branch has dropped since.
    /// History no longer tells them from its own, but the reflogs do.
    pub fn former_tips(
        &self,
        reflog: &[ReflogEntry],
        fork: Oid,
        branch: Option<&str>,
        tip: Oid,
        checkout: &Checkout,
    ) -> Result<Vec<Oid>> {
        let mut taken = Vec::new();
        for entry in reflog.iter().filter(|entry| entry.may_bring_in(branch.unwrap_or("HEAD"))) {
            if entry.is_to_existing() {
                taken.push(entry.to);
            } else if self.has_commit(entry.to)? {
                taken.extend(self.commit(entry.to)?.parents.into_iter().skip(1));
            }
        }
        taken.retain(|commit| ![fork, tip].contains(commit));
        if taken.is_empty() {
            return Ok(taken);
        }
        let tips = checkout.reflog(branch)?;
        let made = reflog.iter().filter(|entry| !entry.is_to_existing());
        let made: HashSet<_> = made.map(|entry| entry.to).collect();
        let mut former = Vec::new();
        for commit in taken {
            if !tips.iter().any(|entry| entry.to == commit) || !self.has_commit(commit)? {
                continue;
            }
            // A commit that the worktree made stays its own, even if the target had it for a while.
            let dropped = self.commits(commit, &[fork, tip])?;
            if !dropped.is_empty() && !dropped.iter().any(|commit| made.contains(&commit.id)) {
                former.push(commit);
            }
        }
        Ok(former)
    }
}
