//! Whether an agent may write a file. This runs before every edit, so it takes no lock, reads no
//! index, and starts git only to ask whether a path that it would refuse is ignored.

use std::path::Path;

use bstr::ByteSlice;

use super::AgentWorktree;
use crate::error::{Error, Result};
use crate::git::Checkout;
use crate::report::objection::{self, Write};
use crate::state::is_unclaimed;
use crate::store::Store;
use crate::system::files::as_bytes;
use crate::system::links;
use crate::worktree::Setup;

/// Judges the writes of one agent.
pub(crate) struct WriteGuard<'a> {
    /// What its worktree was reserved as, if it has one. Its working directory would not do,
    /// since that follows a `cd` into another's.
    pub name: &'a str,
    /// Whether it is an implementer even before it has claimed a slice.
    pub must_claim: bool,
}

impl WriteGuard<'_> {
    /// Why it must not write at the absolute `path`, if it must not.
    pub fn objection(&self, path: &Path) -> Result<Option<String>> {
        let targets = links::destinations(path)?;
        let mut objections = targets.iter().map(|target| self.objection_to(target));
        objections.find_map(Result::transpose).transpose()
    }

    fn objection_to(&self, target: &Path) -> Result<Option<String>> {
        // A submodule or a nested repository is part of the checkout around it.
        for checkout in Checkout::around(target) {
            let checkout = checkout?;
            let common_dir = checkout.common_dir()?;
            let store = Store::new(&common_dir);
            let mut runs = store.run_names()?;
            runs.retain(|run| !is_unclaimed(run));
            if runs.is_empty() {
                continue;
            }
            let own = AgentWorktree::find(&common_dir, self.name)?;
            return match own.as_ref().and_then(|own| Some((own, own.slice()?))) {
                Some((own, slice)) => check_ownership(&store, own, slice, &checkout, target),
                None if self.must_claim => demand_claim(&store, &runs, own.is_some()),
                None => Ok(None),
            };
        }
        Ok(None)
    }
}

/// Whether a command in `folder` would act on the repository that `home` is in.
pub(crate) fn is_same_repository(folder: &Path, home: &Path) -> Result<bool> {
    let common_dir = |path: &Path| Checkout::around(path).next().map(|it| it?.common_dir());
    let own = common_dir(home).transpose()?;
    for place in links::destinations(folder)? {
        if own.is_some() && common_dir(&place).transpose()? == own {
            return Ok(true);
        }
    }
    Ok(false)
}

fn demand_claim(store: &Store, runs: &[String], has_worktree: bool) -> Result<Option<String>> {
    let mut plans = Vec::new();
    for name in runs {
        let run = store.run(name)?.filter(|run| !run.experiment);
        plans.extend(run.map(|run| run.plan));
    }
    Ok((!plans.is_empty()).then(|| objection::claim_first(&plans, has_worktree)))
}

fn check_ownership(
    store: &Store,
    own: &AgentWorktree,
    slice: &str,
    checkout: &Checkout,
    target: &Path,
) -> Result<Option<String>> {
    let run = store.run(&own.meta.run)?.ok_or(Error::NoRun)?;
    let inner = as_bytes(target.strip_prefix(&checkout.root).unwrap_or(target));

    let write = Write { plan: &run.plan, slice: run.planned(slice)?, path: inner.as_bstr() };
    if *checkout != own.checkout {
        return Ok(Some(write.in_another_checkout(target, &own.checkout.root)));
    }
    if inner.split_str("/").any(|part| part.eq_ignore_ascii_case(b".git")) {
        return Ok(Some(write.in_git_dir()));
    }
    // What is written while `setup` runs would be taken for its output, and not land.
    let worktree = run.slice(slice)?.worktree();
    if !worktree.is_some_and(|worktree| worktree.setup == Setup::Done) {
        return Ok(Some(write.before_setup()));
    }
    let is_allowed = run.plan.may_touch(write.slice, inner) || checkout.ignores(inner)?;
    Ok((!is_allowed).then(|| write.not_owned()))
}
