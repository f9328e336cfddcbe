//! A run and its slices as a report shows them.

use super::{Work, Works};
use crate::context::Context;
use crate::process;
use crate::report::{
    Invocation, Problem, Report, SlicePhase, SliceReport, SliceState, time_by_step,
};
use crate::state::{Attempt, Fault, Life, Phase, Run, SliceRecord, next};
use crate::system::{FileStat, files};
use crate::worktree::{Agent, Setup, Worktree, leftovers};

/// A report on every slice of the run, with the changes of those in `works`.
pub(crate) fn report(
    cx: &Context,
    run: &Run,
    works: &Works,
    problems: &[Problem],
    invocation: &Invocation,
) -> Report {
    let is_live = run.slices.iter().any(|it| it.rounds().ended > 0 || it.rounds().is_paused)
        && cx.is_running(run);
    let logs = cx.store.steps(&cx.store.logs_dir(run));
    let slice = |record: &SliceRecord| {
        let (name, holder) =
            (record.log_name(), run.slice(run.holder(&record.name)).unwrap_or(record));
        let own = logs.iter().filter(|log| log.slice.as_ref() == Some(&name));
        SliceReport {
            name: record.name.clone(),
            time: time_by_step(own),
            ..slice(cx, run, holder, works, is_live)
        }
    };
    Report {
        experiment: run.experiment,
        time: time_by_step(&logs),
        places: Some([run.target.checkout.root.clone(), run.root.clone()]),
        run: Some(run.name().into()),
        target: Some(invocation.target.clone()),
        slices: run.slices.iter().map(slice).collect(),
        findings: problems.iter().map(|problem| problem.finding(invocation)).collect(),
        confined: were_confined(run, works),
        ..Report::default()
    }
}

fn were_confined(run: &Run, works: &Works) -> Option<bool> {
    let of_slice = |record: &SliceRecord| {
        let has_work = record.has_landed() || works.get(&record.name).is_some_and(Work::is_changed);
        record.rounds().were_confined.or(has_work.then_some(false))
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

fn slice(
    cx: &Context,
    run: &Run,
    record: &SliceRecord,
    works: &Works,
    is_live: bool,
) -> SliceReport {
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
    slice.phase =
        if is_abandoned(cx, run) { SlicePhase::Stopped } else { phase(run, record, is_live) };
    let remark = record
        .rounds()
        .remarks
        .first()
        .filter(|_| record.has_failed() || record.is_rival() && record.is_over());
    slice.task = run
        .planned(&record.name)
        .ok()
        .filter(|_| !record.is_rival())
        .and_then(|it| it.task.clone());
    slice.attempt = record.rounds().attempt;
    let judged = record.rounds().judged;
    let in_worktree = work.filter(|work| work.root().is_some());
    if judged.zip(in_worktree).is_none_or(|(judged, work)| judged.work == work.tree) {
        slice.standing = judged.map(|it| it.standing);
        slice.reason = remark.map(|it| it.finding.message.clone());
    }
    slice.files = work.map(|work| work.file_changes()).unwrap_or_default();
    if let Some(worktree) = record.worktree() {
        slice.path = work.map_or(Some(&*worktree.path), |work| work.root()).map(Into::into);
        slice.branch.clone_from(&worktree.branch);
    }
    if round > 0 && !run.experiment {
        let [brief, log] = ["md", "log"].map(|it| cx.store.round_file(run, record, round, it));
        let began = FileStat::of(&brief).unwrap_or_default().filter(|_| record.job().is_some());
        slice.elapsed_seconds = began.map(|it| it.modified.age().as_secs());
        (slice.rounds, slice.last_words, slice.log) =
            (Some(round), files::tail(&log).ok(), Some(log));
    }
    slice
}

/// Whether it is an experiment whose `try` was killed, and in which nothing runs any more.
pub(crate) fn is_abandoned(cx: &Context, run: &Run) -> bool {
    let has_ended = |job: &str| process::processes_of(job).is_ok_and(|left| left.is_empty());
    // A subagent that has claimed it has no process between its tool calls.
    let is_deserted = |it: &Worktree| {
        let record = it.checkout(&cx.repo).git_dir;
        matches!(Agent::read(&record), Ok(None))
            && leftovers::find(&[&record]).is_ok_and(|left| left.is_empty())
    };
    let is_gone = |it: &SliceRecord| {
        it.job().is_some_and(|job| !cx.is_running(run) && has_ended(job))
            && it.worktree().is_some_and(is_deserted)
    };
    run.experiment && run.slices.iter().any(is_gone)
}

/// `is_live` says whether a `run` is working on it.
fn phase(run: &Run, record: &SliceRecord, is_live: bool) -> SlicePhase {
    let Some(Attempt { phase, worktree, .. }) = record.attempt() else {
        return match record.life() {
            Life::Waiting(_) if run.rivals_for(&record.name).any(|it| it.job().is_some()) => {
                SlicePhase::Implementing
            }
            Life::Waiting(_) => SlicePhase::Waiting,
            Life::Failed(_) => SlicePhase::Failed,
            _ => SlicePhase::Done,
        };
    };
    let can_verify = || next::awaited(run, &record.name).is_ok_and(|it| it.is_empty());
    match phase {
        Phase::Failed(Fault::BrokeOff) if record.rounds().remarks.is_empty() => SlicePhase::Stopped,
        _ if record.is_blocked() => SlicePhase::Blocked,
        Phase::Failed(_) => SlicePhase::Failed,
        _ if matches!(worktree.setup, Setup::Begun { .. }) => SlicePhase::SettingUp,
        Phase::Queued { .. } if is_live && record.rounds().is_paused => SlicePhase::Paused,
        Phase::Queued { .. } => SlicePhase::Queued,
        Phase::Implementing { .. } => SlicePhase::Implementing,
        Phase::Implemented if is_live => SlicePhase::Checking,
        Phase::Checked if is_live && can_verify() => SlicePhase::Verifying,
        Phase::Implemented | Phase::Checked => SlicePhase::Waiting,
        Phase::Passed => SlicePhase::Passed,
    }
}

/// A report that names the run and its target, and no slice.
pub(crate) fn run_only(cx: &Context, run: &Run) -> Report {
    Report { slices: Vec::new(), ..report(cx, run, &Works::new(), &[], &cx.invocation(run)) }
}
