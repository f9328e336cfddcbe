//! Which run a command is about.

use crate::context::{Context, Recovered, RecoveredStep};
use crate::error::{Error, Result};
use crate::report::{Report, refusal};
use crate::state::{Run, is_unclaimed};
use crate::txn::StateLock;
use crate::worktree::WorktreeMeta;

pub(crate) fn runs(cx: &Context) -> Result<Vec<String>> {
    StateLock::recover_if_idle(cx)?;
    cx.store.run_names()
}

/// The run that was named, or whose worktree the caller is in, or else the only one. Its
/// `timeout` then limits the operation's waits.
pub(crate) fn current(cx: &Context) -> Result<Run> {
    let mut names = runs(cx)?;
    names.retain(|name| !is_unclaimed(name));
    let here = || {
        WorktreeMeta::read(&cx.repo.here.git_dir)
            .map(|it| it.map(|it| it.run).filter(|it| names.contains(it)))
    };
    let run = match cx.chosen.clone().map_or_else(here, |name| Ok(Some(name)))? {
        Some(name) => cx.load(&name)?,
        None => only_one(cx, &names)?,
    };
    cx.limit_waits(&run.plan);
    Ok(run)
}

/// A context for each of the experiments that `names` are. None if a run was chosen, or the names
/// can be slices of the current one.
pub(super) fn experiments(cx: &Context, names: &[String]) -> Result<Vec<Context>> {
    let is_experiment =
        |name: &String| cx.store.run(name).is_ok_and(|it| it.is_some_and(|it| it.experiment));
    let are_slices = |run: Run| names.iter().all(|name| run.slice(name).is_ok());
    if cx.chosen.is_some() || !names.iter().any(is_experiment) || current(cx).is_ok_and(are_slices)
    {
        return Ok(Vec::new());
    }
    if let Some(other) = names.iter().find(|name| !is_experiment(name)) {
        let known = Vec::from_iter(runs(cx)?.into_iter().filter(is_experiment));
        return Err(Error::unknown("experiment", other, known.iter().map(String::as_str)));
    }
    let once = names.iter().enumerate().filter(|(at, name)| !names[..*at].contains(name));
    Ok(once.map(|(_, name)| cx.for_run(name)).collect())
}

/// Does `operation` to the whole of each experiment that `names` are, or else to those slices.
pub(super) fn each_experiment_or(
    cx: &Context,
    names: &[String],
    operation: fn(&Context, &[String]) -> Result<Report>,
) -> Result<Report> {
    let mut reports = experiments(cx, names)?.into_iter().map(|cx| operation(&cx, &[]));
    let Some(first) = reports.next() else { return operation(cx, names) };
    reports.try_fold(first?, |all, one| {
        Ok(Report { slices: [all.slices, one?.slices].concat(), ..Report::default() })
    })
}

/// The context of the experiment with this name, if that is what it names.
pub(super) fn experiment(cx: &Context, name: &str) -> Result<Option<Context>> {
    Ok(experiments(cx, &[name.into()])?.pop())
}

/// Obeys `--fresh`. What then fails must not count as passed later.
pub(super) fn forget_results_if(is_fresh: bool, cx: &Context, run: &Run) -> Result<()> {
    if is_fresh && cx.is_owner() {
        StateLock::take(cx).and_then(|_lock| cx.store.forget_results(run))
    } else {
        Ok(())
    }
}

/// Gives a command that needs no run the `timeout` of the current one, if there is one.
pub(super) fn limit_waits(cx: &Context) {
    let _ = current(cx);
}

fn only_one(cx: &Context, names: &[String]) -> Result<Run> {
    let runs = names.iter().filter_map(|name| cx.store.run(name).transpose());
    let mut runs = runs.collect::<Result<Vec<_>>>()?;
    if runs.iter().any(|run| !run.experiment) {
        runs.retain(|run| !run.experiment);
    }
    match runs.len() {
        0 | 1 => runs.pop().ok_or(Error::NoRun),
        _ => Err(Error::SeveralRuns(runs.into_iter().map(|run| run.plan.name).collect())),
    }
}

/// The report of a command that had nothing left to do once its earlier, interrupted self was
/// finished. Without this it would fail, or turn to another run. A command that is for `landing`
/// has not succeeded if the run was discarded.
pub(super) fn already_ended(cx: &Context, landing: bool) -> Result<Option<Report>> {
    if !cx.store.has_pending()? {
        return Ok(None);
    }
    let here = WorktreeMeta::read(&cx.repo.here.git_dir)?.map(|meta| meta.run);
    limit_waits(cx);
    StateLock::take(cx)?;
    let Some(Recovered { run, step }) = cx.progress().recovered.clone() else { return Ok(None) };
    let is_meant = match cx.chosen.clone().or(here) {
        Some(meant) => meant == run,
        None => {
            current(cx).map_or_else(|error| matches!(error, Error::NoRun), |other| other.experiment)
        }
    };
    if !is_meant || cx.store.run_names()?.contains(&run) {
        return Ok(None);
    }
    let landed = match step {
        RecoveredStep::Discard if landing => {
            return Err(refusal::discard_was_finished());
        }
        RecoveredStep::Landing(landed) => Some(landed),
        _ => None,
    };
    Ok(Some(Report { run: Some(run), landed, ..Report::default() }))
}
