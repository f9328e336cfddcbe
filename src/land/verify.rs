//! Running the verify commands, each on exactly the tree that it is about.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::Duration;

use serde_json::json;

use super::culprit::Search;
use super::regenerate;
use super::scratch::{Purpose, ScratchWorktree, Which};
use crate::check::compose::compose;
use crate::check::{self, contracts};
use crate::context::KnownVerdict;
use crate::error::Result;
use crate::git::Oid;
use crate::inspect::Inspection;
use crate::jobs::Outcome;
use crate::report::{
    Cause, Ending, Event, Failure, Problem, Reproduce, UserCommand, Verified, VerifyScope,
};
use crate::state::Needs;
use crate::system::files::as_bytes;
use crate::system::{both, cores, each};
use crate::txn::create;
use crate::worktree::leaks;

/// A verify command, and where it is to run.
#[derive(Clone, Copy)]
struct Test<'a> {
    view: &'a Inspection<'a>,
    script: &'a str,
    purpose: Purpose<'a>,
    which: Which,
}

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

/// The commands that have passed if a landing of `slices` was verified.
pub(crate) fn commands(
    view: &Inspection<'_>,
    slices: &[String],
    with_plans: bool,
) -> Vec<Verified> {
    let own = own_commands(view, slices).map(|(slice, command)| (Some(slice.into()), command));
    let plans = plan_command(view, slices).filter(|_| with_plans).map(|command| (None, command));
    own.chain(plans).map(|(slice, command)| Verified { slice, command: command.into() }).collect()
}

/// Verifies the landing of `slices` as `commit`. The plan's command runs beside the slices' own,
/// until one of those fails. Unless it is to `blame`, its failure names all slices.
pub(super) fn landing(
    view: &Inspection<'_>,
    slices: &[String],
    commit: Oid,
    blame: bool,
) -> Result<Vec<Problem>> {
    // An experiment is all that lands, so its command sees what the hooks have made of it.
    let verify_own = || each_slice_on(view, slices, view.run.experiment_slice().and(Some(commit)));
    let Some(script) = plan_command(view, slices) else { return verify_own() };
    let test = Test { view, script, purpose: Purpose::Merged, which: Which::First };
    let part = view.cx.for_part();
    let in_part = view.within(&part);
    let own = || {
        let problems = verify_own();
        if !problems.as_ref().is_ok_and(Vec::is_empty) {
            part.cancel.cancel_part();
        }
        problems
    };
    let (verdict, problems) =
        both(|| Test { view: &in_part, ..test }.on_commit(slices, commit), own);
    if !problems.as_ref().is_ok_and(Vec::is_empty) {
        return problems;
    }
    match verdict? {
        Verdict::Passed => Ok(Vec::new()),
        Verdict::Failed(failure) if blame => test.culprits(slices, commit, failure),
        Verdict::Failed(failure) => Ok(vec![problem(view, failure, VerifyScope::Plan, slices)?]),
        Verdict::Void(problem) => Ok(vec![problem]),
    }
}

/// Runs the plan's command ahead of the merge of `slices`, which then finds its verdict.
pub(crate) fn ahead(view: &Inspection<'_>, slices: &[String]) -> Result<()> {
    let Some(script) = plan_command(view, slices) else { return Ok(()) };
    let composed = check::together(view, slices)?;
    if !composed.problems.is_empty()
        || !contracts::of_result(view, composed.tree, slices, &[])?.is_empty()
    {
        return Ok(());
    }
    let test = Test { view, script, purpose: Purpose::Merged, which: Which::First };
    let Ok(commit) = regenerated(view, test.purpose, test.which, composed.commit)? else {
        return Ok(());
    };
    let key = test.key(view.cx.repo.tree_of(commit)?)?;
    view.cx.cache.verdicts().retain(|_, known| !matches!(known, KnownVerdict::Failed(_)));
    if let Verdict::Failed(failure) = test.on_commit(slices, commit)? {
        view.cx.cache.verdicts().entry(key).or_insert(KnownVerdict::Failed(failure));
    }
    Ok(())
}

/// Runs each slice's own command on its work together with that of the slices it uses.
pub(crate) fn each_slice(view: &Inspection<'_>, slices: &[String]) -> Result<Vec<Problem>> {
    each_slice_on(view, slices, None)
}

fn each_slice_on(
    view: &Inspection<'_>,
    slices: &[String],
    commit: Option<Oid>,
) -> Result<Vec<Problem>> {
    let problems = each(own_commands(view, slices), |(name, script)| {
        let mut together = view.run.closure(&[name], Needs::ToLand)?;
        let test = Test { view, script, purpose: Purpose::Slice(name), which: Which::AnyFree };
        let verdict =
            commit.map_or_else(|| test.on_slices(&together), |it| test.on_commit(&together, it))?;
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

/// `commit`, or one on top of it that has the generated files rebuilt.
pub(super) fn regenerated(
    view: &Inspection<'_>,
    purpose: Purpose<'_>,
    which: Which,
    commit: Oid,
) -> Outcome<Oid> {
    let repo = &view.cx.repo;
    if view.run.plan.regenerate.is_empty() || commit == view.target.onto {
        return Ok(Ok(commit));
    }
    let rebuild = |rules: &[&_]| {
        ScratchWorktree::take(view, which, purpose, commit)?.regenerate(commit, rules)
    };
    match regenerate::tree(view, purpose.setup_slice(), commit, rebuild)? {
        Ok(tree) if tree != repo.tree_of(commit)? => {
            repo.private_commit(tree, &[commit], "Regenerate").map(Ok)
        }
        outcome => Ok(outcome.map(|_| commit)),
    }
}

impl Test<'_> {
    fn on_slices(self, slices: &[String]) -> Result<Verdict> {
        let view = self.view;
        let composed = compose(view, slices, view.target.onto)?;
        if let Some(conflict) = composed.problems.first() {
            let output = conflict.finding(&view.cx.invocation(view.run)).message;
            let command = UserCommand::Verify(self.script.into());
            return Ok(Verdict::Failed(Failure { command, ending: Ending::NotStarted, output }));
        }
        match regenerated(view, self.purpose, self.which, composed.commit)? {
            Ok(commit) => self.on_commit(slices, commit),
            Err(failure) => Ok(Verdict::Failed(failure)),
        }
    }

    /// Stands for all that a verdict on `tree` depends on.
    fn key(self, tree: Oid) -> Result<Oid> {
        let setup = self.view.run.plan.setup_of(self.purpose.setup_slice());
        self.view.cx.repo.digest(&json!(["verify", self.script, setup, tree]))
    }

    /// Runs the command unless its verdict is known, or another thread is about to have it.
    fn on_commit(self, slices: &[String], commit: Oid) -> Result<Verdict> {
        let (cx, run) = (self.view.cx, self.view.run);
        let tree = cx.repo.tree_of(commit)?;
        let key = self.key(tree)?;
        loop {
            match cx.cache.verdicts().entry(key) {
                Entry::Vacant(new) => {
                    new.insert(KnownVerdict::Awaited);
                    break;
                }
                Entry::Occupied(known) => match known.get() {
                    KnownVerdict::Awaited => {}
                    KnownVerdict::Passed(_) => return Ok(Verdict::Passed),
                    KnownVerdict::Failed(failure) => {
                        let verdict = Verdict::Failed(failure.clone());
                        known.remove();
                        return Ok(verdict);
                    }
                },
            }
            cx.cancel.sleep(Duration::from_millis(10))?;
        }
        let is_known = cx.recall(run, key).is_some();
        let verdict = if is_known { Ok(Verdict::Passed) } else { self.run(slices, commit) };
        if let Ok(Verdict::Passed) = verdict {
            if !is_known {
                cx.remember(run, key, "passed");
            }
            cx.cache.verdicts().insert(key, KnownVerdict::Passed(tree));
        } else {
            cx.cache.verdicts().remove(&key);
        }
        verdict
    }

    fn run(self, slices: &[String], commit: Oid) -> Result<Verdict> {
        let (view, cx) = (self.view, self.view.cx);
        let mut scratch = ScratchWorktree::take(view, self.which, self.purpose, commit)?;
        create::renew_busy_ports(cx, &scratch.checkout)?;
        let verify = || {
            let outcome =
                scratch.judge(commit, UserCommand::Verify(self.script.into()), self.script)?;
            // The command itself may have made the link, so the search comes after it.
            Ok(match leaks::find(&cx.repo, &scratch.checkout, cx.repo.tree_of(commit)?)? {
                Some(leak) => {
                    let cause = Cause::VerifySeesCheckout { target: leak.target };
                    Verdict::Void(cause.of_no_slice().on(as_bytes(&leak.path)))
                }
                None => outcome.map_or_else(Verdict::Failed, |_| Verdict::Passed),
            })
        };
        let begun = Event::Verifying { slices: view.changed_names(slices) };
        cx.step(begun, verify, |verdict| matches!(verdict, Verdict::Passed))
    }

    /// Names the smallest sets of slices on which the plan's command fails as it did on them all.
    fn culprits(self, slices: &[String], commit: Oid, failure: Failure) -> Result<Vec<Problem>> {
        let (view, run) = (self.view, self.view.run);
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
        // Nobody is blamed for a failure that had another test beside it.
        let mut failed_alone = HashMap::new();
        if own_commands(view, slices).next().is_none() {
            failed_alone.insert(with_needs(&suspects)?, failure);
        }
        let mut fails = |sets: &[Vec<String>]| {
            let which = if sets.len() == 1 { Which::First } else { Which::AnyFree };
            let results = each(sets, |some| {
                let subset = with_needs(some)?;
                let verdict = match failed_alone.get(&subset) {
                    Some(failure) => Verdict::Failed(failure.clone()),
                    None => Self { which, ..self }.on_slices(&subset)?,
                };
                let Verdict::Failed(failure) = verdict else { return Ok(None) };
                Ok(Some((subset, failure)))
            })?;
            let failed = Vec::from_iter(results.iter().map(Option::is_some));
            failed_alone.extend(results.into_iter().flatten().filter(|_| sets.len() == 1));
            Ok(failed)
        };
        let mut search = Search { complete: &with_needs, fails: &mut fails, width: cores().min(4) };

        let mut problems = Vec::new();
        for mut group in search.groups(&suspects)? {
            group.sort_by_key(|slice| run.position(slice).ok());
            let failure = match failed_alone.get(&with_needs(&group)?) {
                Some(failure) => failure.clone(),
                None => match self.on_commit(slices, commit)? {
                    Verdict::Passed => return Ok(Vec::new()),
                    Verdict::Failed(failure) => failure,
                    Verdict::Void(problem) => return Ok(vec![problem]),
                },
            };
            problems.push(problem(view, failure, VerifyScope::Plan, &group)?);
        }
        Ok(problems)
    }
}

fn problem(
    view: &Inspection<'_>,
    failure: Failure,
    scope: VerifyScope,
    slices: &[String],
) -> Result<Problem> {
    let mut with = view.changed_names(&view.run.closure(slices, Needs::ToLand)?);
    with.retain(|other| Some(other) != slices.last());
    let reproduce =
        match slices.last().map(|slice| view.work(slice)).filter(|it| it.record.is_open()) {
            Some(work) if with.is_empty() && work.fork_tree == view.target.tree => {
                Reproduce::AsItIs
            }
            Some(_) => Reproduce::Sync { with },
            None => Reproduce::Open,
        };
    Ok(Cause::Verify { failure, scope, reproduce, sent_to: Vec::new() }.of(slices))
}
