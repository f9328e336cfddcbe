//! The target as it stands now: what slices are merged onto.

use crate::context::Context;
use crate::error::Result;
use crate::git::{Checkout, Oid, Repo};
use crate::merge::{LandMode, Merger};
use crate::report::{Cause, Problem};
use crate::state::Run;
use crate::worktree::Snapshot;

#[derive(Clone)]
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
        let repo = &cx.repo;
        let checkout = cx.user_checkout(run);
        let is_named = into.is_some();
        let own = run.target.branch.as_deref().map(|it| repo.real_branch(it)).transpose()?;
        let into = into.map(|into| repo.branch_named(into)).transpose()?;
        let into = into.filter(|into| Some(into) != own.as_ref());
        let branch = into.clone().or(own);
        let found = repo.tip_of(branch.as_deref(), &checkout)?;
        // A branch that is yet to be made starts at the run's target, or else at its origin.
        let tip = match found {
            Some(tip) => tip,
            None => repo.tip_of(run.target.branch.as_deref(), &checkout)?.unwrap_or(run.origin),
        };

        let mut uncommitted = run.uncommitted && into.is_none();
        let mut problem = None;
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
            if uncommitted { Snapshot::take(repo, &checkout)?.as_commit(repo)? } else { tip };
        let tree = repo.tree_of(onto)?;
        let is_missing = found.is_none();
        Ok(Self { branch, checkout, is_missing, tip, onto, tree, uncommitted, problem })
    }

    pub fn name(&self) -> &str {
        self.branch.as_deref().unwrap_or("HEAD")
    }

    /// Where it is checked out.
    pub fn checkouts(&self, repo: &Repo) -> Result<Vec<Checkout>> {
        repo.checkouts_of(self.branch.as_deref(), &self.checkout)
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
