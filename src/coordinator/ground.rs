//! The target as it stands now: what slices are merged onto.

use super::Coordinator;
use crate::error::{Error, Result};
use crate::git::{Checkout, Head, Oid};
use crate::report::{Finding, FindingKind, quote, quote_path};
use crate::store::{Run, Target};
use crate::worktree::Snapshot;

pub(super) struct Ground {
    /// `None` for the detached `HEAD` of `home`.
    pub branch: Option<String>,
    pub home: Checkout,
    /// Whether the branch is yet to be made.
    pub missing: bool,
    /// The target's commit.
    pub tip: Oid,
    /// `tip` or, if `uncommitted`, a snapshot of the working files on top of it.
    pub onto: Oid,
    pub tree: Oid,
    pub uncommitted: bool,
    /// Why nothing can land on it.
    pub blocked: Option<Finding>,
}

impl Ground {
    pub fn name(&self) -> &str {
        self.branch.as_deref().unwrap_or("HEAD")
    }
}

impl Coordinator {
    /// The target of a run that begins here, at `head`.
    pub(super) fn new_target(&self, head: Head, into: Option<&str>) -> Result<Target> {
        let checkout = self.repo.here.clone();
        into.map_or(Ok(()), |into| self.repo.require_branch_name(into))?;
        let branch = into.map(String::from).or(head.branch);
        let is_new = self.tip_of(branch.as_deref(), &checkout)?.is_none();
        if is_new && into.is_none() && head.commit.is_some() {
            return Err(Error::refused(
                "the name of the current branch is not UTF-8",
                "rename it with `git branch -m NAME`, or choose another with `--into BRANCH`",
            ));
        }
        Ok(Target { branch, is_new, checkout })
    }

    /// The commit of the run's target; its origin if the branch does not exist.
    pub(super) fn tip(&self, run: &Run) -> Result<Oid> {
        Ok(self.tip_of(run.target.branch.as_deref(), &self.home(run))?.unwrap_or(run.origin))
    }

    pub(super) fn tip_of(&self, branch: Option<&str>, checkout: &Checkout) -> Result<Option<Oid>> {
        branch.map_or_else(|| Ok(checkout.head()?.commit), |branch| self.repo.branch_tip(branch))
    }

    pub(super) fn ground(&self, run: &Run, into: Option<&str>) -> Result<Ground> {
        let home = self.home(run);
        let is_named = into.is_some();
        let into = into.filter(|into| Some(*into) != run.target.branch.as_deref());
        into.map_or(Ok(()), |into| self.repo.require_branch_name(into))?;
        let branch = into.map(String::from).or_else(|| run.target.branch.clone());
        let found = self.tip_of(branch.as_deref(), &home)?;
        let tip = found.map_or_else(|| self.tip(run), Ok)?;

        let mut uncommitted = run.uncommitted && into.is_none();
        let mut blocked = None;
        if (uncommitted || branch.is_none())
            && (home != run.target.checkout || home.branch()? != branch)
        {
            let back = branch.as_deref().map_or_else(|| "--detach".into(), quote);
            let message = format!(
                "the result belongs in {}, which is no longer on {}",
                run.target.checkout.root.display(),
                branch.as_deref().unwrap_or("a detached HEAD")
            );
            let hint = format!(
                "go back with `git -C {} switch {back}`, or choose a branch with `{} merge --into BRANCH`",
                quote_path(&run.target.checkout.root),
                self.program(run)
            );
            blocked = Some(Finding::new(FindingKind::Blocked, message, hint));
            uncommitted = false;
        } else if found.is_none() && !is_named && (!run.target.is_new || run.has_landed()) {
            let message = format!("the target, {}, has been renamed or deleted", run.target.name());
            let hint = format!(
                "say where the result goes with `{} merge --into BRANCH`, which creates a missing branch",
                self.program(run)
            );
            blocked = Some(Finding::new(FindingKind::Blocked, message, hint));
        }
        let onto = if uncommitted { self.working_files(&home)? } else { tip };
        Ok(Ground {
            branch,
            home,
            missing: found.is_none(),
            tip,
            onto,
            tree: self.repo.tree_of(onto)?,
            uncommitted,
            blocked,
        })
    }

    /// A commit of the checkout as the user sees it: its `HEAD`, if nothing is uncommitted.
    pub(super) fn working_files(&self, checkout: &Checkout) -> Result<Oid> {
        let snapshot = Snapshot::take(&self.repo, checkout)?;
        let head = snapshot.head.commit.ok_or(Error::NoCommit)?;
        if snapshot.tree == self.repo.tree_of(head)? {
            return Ok(head);
        }
        self.repo.private_commit(snapshot.tree, &[head], "Uncommitted changes")
    }

    /// Every checkout that has this target, or will have it when its rebase ends.
    pub(super) fn checkouts_of(
        &self,
        branch: Option<&str>,
        home: &Checkout,
    ) -> Result<Vec<Checkout>> {
        let Some(branch) = branch else {
            return Ok(vec![home.clone()]);
        };
        let mut all = self.repo.checkouts()?;
        if !all.iter().any(|checkout| checkout.git_dir == home.git_dir) {
            all.push(home.clone());
        }
        let mut found = Vec::new();
        for checkout in all {
            if checkout.branch()?.as_deref() == Some(branch) || checkout.is_rebasing(branch)? {
                found.push(checkout);
            }
        }
        Ok(found)
    }
}
