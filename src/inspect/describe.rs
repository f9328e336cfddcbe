//! A run and its slices as a report shows them.

use super::{Work, Works};
use crate::context::Context;
use crate::jobs;
use crate::report::{Invocation, Problem, Report, SliceReport, SliceState};
use crate::state::{Life, Run, SliceRecord};
use crate::system::files;

/// A report on every slice of the run, with the changes of those in `works`.
pub(crate) fn report(
    cx: &Context,
    run: &Run,
    works: &Works,
    problems: &[Problem],
    invocation: &Invocation,
) -> Report {
    Report {
        run: Some(run.name().into()),
        target: Some(invocation.target.clone()),
        slices: run.slices.iter().map(|record| slice(cx, run, record, works)).collect(),
        findings: problems.iter().map(|problem| problem.finding(invocation)).collect(),
        confined: were_confined(cx, run, works),
        ..Report::default()
    }
}

fn were_confined(cx: &Context, run: &Run, works: &Works) -> Option<bool> {
    let of_slice = |record: &SliceRecord| {
        let has_work = record.has_landed() || works.get(&record.name).is_some_and(Work::is_changed);
        // The command of an experiment has no rounds.
        let otherwise = || run.experiment && jobs::is_confined(&cx.repo, &run.plan, None);
        record.rounds().were_confined.or_else(|| has_work.then(otherwise))
    };
    run.slices.iter().filter_map(of_slice).min()
}

/// A report on `slices` alone, for a command that neither checks nor lands.
pub(crate) fn report_on(
    cx: &Context,
    run: &Run,
    slices: &[impl AsRef<str>],
    works: &Works,
    problems: &[Problem],
) -> Report {
    let mut report = report(cx, run, works, problems, &cx.invocation(run));
    report.slices.retain(|slice| slices.iter().any(|name| name.as_ref() == slice.name));
    report
}

fn slice(cx: &Context, run: &Run, record: &SliceRecord, works: &Works) -> SliceReport {
    let work = works.get(&record.name);
    let round = record.rounds().ended.saturating_add(record.job().is_some().into());
    let state = match (record.life(), work) {
        (Life::Waiting(_), _) => SliceState::Waiting,
        (Life::Failed(_), _) if round == 0 => SliceState::Waiting,
        (Life::Discarded(_), _) => SliceState::Discarded,
        (Life::Open(_), None) => SliceState::Open,
        (Life::Open(_), Some(work)) if work.is_changed() => SliceState::Changed,
        _ if record.has_landed() => SliceState::Landed,
        _ => SliceState::Unchanged,
    };
    let mut slice = SliceReport::new(&record.name, state);
    slice.files = work.map(|work| work.file_changes()).unwrap_or_default();
    if let Some(worktree) = record.worktree() {
        slice.path = work.map_or(Some(&*worktree.path), |work| work.root()).map(Into::into);
        slice.branch.clone_from(&worktree.branch);
    }
    if round > 0 {
        let log = cx.store.round_file(run, &record.name, round, "log");
        (slice.rounds, slice.last_words, slice.log) =
            (Some(round), files::tail(&log).ok(), Some(log));
    }
    slice
}

/// A report that names the run and its target, and no slice.
pub(crate) fn run_only(cx: &Context, run: &Run) -> Report {
    Report { slices: Vec::new(), ..report(cx, run, &Works::new(), &[], &cx.invocation(run)) }
}
