//! Running the verify commands, each on exactly the tree that it is about.

use std::collections::HashMap;

use super::culprit;
use super::scratch::{ScratchWorktree, Which};
use crate::check::compose::compose;
use crate::error::Result;
use crate::git::Oid;
use crate::inspect::Inspection;
use crate::report::{
    Cause, Ending, Event, Failure, Problem, Reader, Reproduce, UserCommand, VerifyScope,
};
use crate::state::Needs;
use crate::system::each;
use crate::system::files::as_bytes;
use crate::txn::create;
use crate::worktree::leaks;

/// How a verify command went.
enum Verdict {
    Passed,
    Failed(Failure),
    /// It could reach other code than the tree's, so neither outcome says anything of a slice.
    Void(Problem),
}

/// The slices among these that have a verify command of their own to pass, each with that.
pub(crate) fn own_commands<'a>(
    view: &'a Inspection<'_>,
    slices: &'a [String],
) -> impl Iterator<Item = (&'a str, &'a str)> {
    slices.iter().filter_map(|name| {
        let slice = view.run.planned(name).ok()?;
        let work = view.work(name);
        let is_due = !work.changes.is_empty() || !work.record.has_landed() && !slice.optional;
        Some((name.as_str(), slice.verify.as_deref().filter(|_| is_due)?))
    })
}

fn plan_command<'a>(view: &'a Inspection<'_>, slices: &[String]) -> Option<&'a str> {
    view.run.plan.verify.as_deref().filter(|_| view.changed(slices).next().is_some())
}

pub(super) fn is_due(view: &Inspection<'_>, slices: &[String]) -> bool {
    plan_command(view, slices).is_some() || own_commands(view, slices).next().is_some()
}

/// Verifies the landing of `slices` as `commit`.
pub(super) fn landing(
    view: &Inspection<'_>,
    slices: &[String],
    commit: Oid,
) -> Result<Vec<Problem>> {
    let problems = each_slice(view, slices)?;
    let Some(script) = plan_command(view, slices).filter(|_| problems.is_empty()) else {
        return Ok(problems);
    };
    match on_commit(view, script, slices, commit, Which::First)? {
        Verdict::Passed => Ok(Vec::new()),
        Verdict::Failed(failure) => culprits(view, script, slices, failure),
        Verdict::Void(problem) => Ok(vec![problem]),
    }
}

/// Runs each slice's own command on its work together with that of the slices it uses.
pub(crate) fn each_slice(view: &Inspection<'_>, slices: &[String]) -> Result<Vec<Problem>> {
    let problems = each(own_commands(view, slices), |(name, script)| {
        let mut together = view.run.closure(&[name], Needs::ToLand)?;
        let verdict = on_slices(view, script, &together, Which::AnyFree)?;
        together.retain(|other| other != name);
        let scope = VerifyScope::Slice { with: view.changed_names(&together) };
        match verdict {
            Verdict::Passed => Ok(None),
            Verdict::Failed(failure) => problem(view, failure, scope, &[name.into()]).map(Some),
            Verdict::Void(problem) => Ok(Some(problem)),
        }
    })?;
    let mut problems: Vec<_> = problems.into_iter().flatten().collect();
    problems.dedup();
    Ok(problems)
}

fn on_slices(
    view: &Inspection<'_>,
    script: &str,
    slices: &[String],
    which: Which,
) -> Result<Verdict> {
    let composed = compose(view, slices, view.target.onto)?;
    if let Some(conflict) = composed.problems.first() {
        let output = conflict.finding(&view.cx.invocation(view.run)).message;
        let command = UserCommand::Verify(script.into());
        return Ok(Verdict::Failed(Failure { command, ending: Ending::NotStarted, output }));
    }
    let mut commit = composed.commit;
    if !view.run.plan.regenerate.is_empty() && !composed.steps.is_empty() {
        commit = match ScratchWorktree::take(view, which, commit)?.regenerate(commit)? {
            Ok(tree) => view.cx.repo.private_commit(tree, &[commit], "Regenerate")?,
            Err(failure) => return Ok(Verdict::Failed(failure)),
        };
    }
    on_commit(view, script, slices, commit, which)
}

fn on_commit(
    view: &Inspection<'_>,
    script: &str,
    slices: &[String],
    commit: Oid,
    which: Which,
) -> Result<Verdict> {
    let cx = view.cx;
    let tree = cx.repo.tree_of(commit)?;
    let key = (script.to_owned(), tree);
    // An implementer has an environment of its own making.
    let is_owner = cx.caller == Reader::Owner;
    if cx.cache.passed().contains(&key) || is_owner && cx.store.has_passed(view.run, script, tree) {
        cx.cache.passed().insert(key);
        return Ok(Verdict::Passed);
    }
    let mut scratch = ScratchWorktree::take(view, which, commit)?;
    create::renew_busy_ports(cx, &scratch.checkout)?;
    cx.emit(Event::Verifying { slices: view.changed_names(slices) });
    let outcome = scratch.verify(commit, script)?;
    // The command itself may have made the link, so the search comes after it.
    if let Some(leak) = leaks::find(&cx.repo, &scratch.checkout, tree)? {
        let cause = Cause::VerifySeesCheckout { target: leak.target };
        return Ok(Verdict::Void(cause.of_no_slice().on(as_bytes(&leak.path))));
    }
    if outcome.is_ok() && is_owner {
        cx.store.remember_pass(view.run, script, tree);
    }
    cx.cache.passed().extend(outcome.is_ok().then_some(key));
    Ok(outcome.map_or_else(Verdict::Failed, |()| Verdict::Passed))
}

/// Names the smallest sets of slices on which the plan's command fails as it did on them all.
fn culprits(
    view: &Inspection<'_>,
    script: &str,
    slices: &[String],
    failure: Failure,
) -> Result<Vec<Problem>> {
    let run = view.run;
    let mut suspects = view.changed_names(slices);
    // Those that others may rely on without saying so come first, and so are always present.
    suspects.sort_by_cached_key(|slice| {
        let needs = run.closure(&[slice], Needs::ToLand).map_or(0, |closure| closure.len());
        (needs, run.planned(slice).is_ok_and(|slice| slice.contracts.is_empty()))
    });
    let with_needs = |some: &[String]| -> Result<Vec<String>> {
        let needed = run.closure(some, Needs::ToLand)?;
        Ok(needed.into_iter().filter(|slice| suspects.contains(slice)).collect())
    };
    let mut results = HashMap::from([(with_needs(&suspects)?, Some(failure.clone()))]);
    let mut result_of = |some: &[String]| -> Result<Option<Failure>> {
        let subset = with_needs(some)?;
        if !results.contains_key(&subset) {
            let failure = match on_slices(view, script, &subset, Which::First)? {
                Verdict::Failed(failure) => Some(failure),
                Verdict::Passed | Verdict::Void(_) => None,
            };
            results.insert(subset.clone(), failure);
        }
        Ok(results[&subset].clone())
    };
    let groups =
        culprit::search(&suspects, &with_needs, &mut |some| Ok(result_of(some)?.is_some()))?;

    let mut problems = Vec::new();
    for mut group in groups {
        group.sort_by_key(|slice| run.position(slice).ok());
        let failure = result_of(&group)?.unwrap_or_else(|| failure.clone());
        problems.push(problem(view, failure, VerifyScope::Plan, &group)?);
    }
    Ok(problems)
}

fn problem(
    view: &Inspection<'_>,
    failure: Failure,
    scope: VerifyScope,
    slices: &[String],
) -> Result<Problem> {
    let mut with = view.changed_names(&view.run.closure(slices, Needs::ToLand)?);
    with.retain(|other| Some(other) != slices.last());
    let is_open = slices.last().is_some_and(|slice| view.work(slice).record.is_open());
    let reproduce = if is_open { Reproduce::Sync { with } } else { Reproduce::Open };
    Ok(Cause::Verify { failure, scope, reproduce }.of(slices))
}
