//! The target as it stands now: what slices are merged onto.

use crate::context::Context;
use crate::error::{Error, Result};
use crate::git::{Checkout, Oid, Repo};
use crate::merge::{LandMode, Merger};
use crate::report::{Cause, Problem};
use crate::state::Run;
use crate::worktree::Snapshot;

pub(crate) struct TargetState {
    /// `None` for the detached `HEAD` of `checkout`.
    pub branch: Option<String>,
    /// The user's checkout.
    pub checkout: Checkout,
    /// Whether the branch is yet to be made.
    pub is_missing: bool,
    /// The target's commit.
    pub tip: Oid,
    /// `tip` or, if `uncommitted`, a snapshot of the working files on top of it.
    pub onto: Oid,
    pub tree: Oid,
    pub uncommitted: bool,
    /// Why nothing can land on it.
    pub problem: Option<Problem>,
}

impl TargetState {
    /// The branch `into`, or else the run's target.
    pub fn of(cx: &Context, run: &Run, into: Option<&str>) -> Result<Self> {
        let (repo, checkout, is_named) = (&cx.repo, cx.user_checkout(run), into.is_some());
        let into = into.filter(|into| Some(*into) != run.target.branch.as_deref());
        into.map_or(Ok(()), |into| repo.require_branch_name(into))?;
        let branch = into.map(String::from).or_else(|| run.target.branch.clone());
        let found = tip_of(repo, branch.as_deref(), &checkout)?;
        let tip = found.map_or_else(|| tip(cx, run), Ok)?;

        let (mut uncommitted, mut problem) = (run.uncommitted && into.is_none(), None);
        if (uncommitted || branch.is_none())
            && (checkout != run.target.checkout || checkout.branch()? != branch)
        {
            let cause = Cause::SwitchedAway { branch: branch.clone() };
            (uncommitted, problem) =
                (false, Some(cause.of_no_slice().within(&run.target.checkout.root)));
        } else if found.is_none() && !is_named && (!run.target.is_new || run.has_landed_on_target())
        {
            problem = Some(Cause::TargetGone.of_no_slice());
        }
        let onto =
            if uncommitted { working_files(repo, &Snapshot::take(repo, &checkout)?)? } else { tip };
        let (tree, is_missing) = (repo.tree_of(onto)?, found.is_none());
        Ok(Self { branch, checkout, is_missing, tip, onto, tree, uncommitted, problem })
    }

    pub fn name(&self) -> &str {
        self.branch.as_deref().unwrap_or("HEAD")
    }

    pub fn land_mode(&self, no_commit: bool) -> LandMode {
        match (self.uncommitted, no_commit) {
            (true, _) => LandMode::Files,
            (_, true) => LandMode::Index,
            _ => LandMode::Commit,
        }
    }

    pub fn merger<'a>(&'a self, cx: &'a Context, run: &'a Run) -> Merger<'a> {
        Merger { repo: &cx.repo, plan: &run.plan, checkout: &self.checkout, target: self.tree }
    }
}

/// The commit of the run's target; its origin if the branch does not exist.
fn tip(cx: &Context, run: &Run) -> Result<Oid> {
    let tip = tip_of(&cx.repo, run.target.branch.as_deref(), &cx.user_checkout(run))?;
    Ok(tip.unwrap_or(run.origin))
}

pub(crate) fn tip_of(
    repo: &Repo,
    branch: Option<&str>,
    checkout: &Checkout,
) -> Result<Option<Oid>> {
    branch.map_or_else(|| Ok(checkout.head()?.commit), |branch| repo.branch_tip(branch))
}

/// A commit of the checkout as the user sees it: its `HEAD`, if nothing is uncommitted.
pub(crate) fn working_files(repo: &Repo, snapshot: &Snapshot) -> Result<Oid> {
    let head = snapshot.head.commit.ok_or(Error::NoCommit)?;
    if snapshot.tree == repo.tree_of(head)? {
        return Ok(head);
    }
    repo.private_commit(snapshot.tree, &[head], "Uncommitted changes")
}

/// Every checkout that has `branch`, or will have it when its rebase ends. With no branch, that
/// is the user's `own`.
pub(crate) fn checkouts_of(
    repo: &Repo,
    branch: Option<&str>,
    own: &Checkout,
) -> Result<Vec<Checkout>> {
    let Some(branch) = branch else {
        return Ok(vec![own.clone()]);
    };
    let mut all = repo.checkouts()?;
    if !all.iter().any(|checkout| checkout.git_dir == own.git_dir) {
        all.push(own.clone());
    }
    let mut found = Vec::new();
    for checkout in all {
        if checkout.branch()?.as_deref() == Some(branch) || checkout.is_rebasing(branch)? {
            found.push(checkout);
        }
    }
    Ok(found)
}
