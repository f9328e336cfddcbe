//! `status`, `path`, `brief` and `logs`: looking without touching.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::select::{current, experiment};
use crate::agent;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::inspect::{self, Inspection, describe};
use crate::plan::split_attempt;
use crate::report::{Logs, Report, some_of};

pub(crate) fn status(cx: &Context) -> Result<Report> {
    let run = current(cx)?;
    let view = Inspection::with_notes(cx, &run, || {
        Inspection::of_readable(cx, &run, &run.names(|_| true))
    })?;
    for work in view.works.values() {
        if let Some(snapshot) = work.snapshot().filter(|it| !it.unreadable.is_empty()) {
            let paths = some_of(&snapshot.unreadable);
            cx.note(format!("{} has what cannot be read: {paths}", work.name()));
        }
    }
    let mut report = describe::report(cx, &run, &view.works, &[], &cx.invocation(&run));
    for (slice, record) in report.slices.iter_mut().zip(&run.slices).filter(|_| run.experiment) {
        let has_moved = record.rounds().judged.is_some_and(|it| it.target != view.target.tree);
        slice.outdated = has_moved && slice.standing.is_some();
    }
    Ok(Report { spares: cx.spares().usage()?, ..report })
}

pub(crate) fn path(cx: &Context, slice: &str) -> Result<PathBuf> {
    let experiment = experiment(cx, slice)?;
    Ok(inspect::worktree_of(cx, &current(experiment.as_ref().unwrap_or(cx))?, slice)?.root)
}

pub(crate) fn brief(cx: &Context, slice: &str) -> Result<String> {
    agent::brief::brief(cx, &current(cx)?, slice)
}

/// Those of the current run or, if it has ended, of the last.
pub(crate) fn logs(cx: &Context, slice: Option<&str>) -> Result<Logs> {
    let (dir, run) = match current(cx) {
        Ok(run) => (cx.store.logs_dir(&run), Some(run)),
        Err(error @ (Error::NoRun | Error::Unknown { .. })) => {
            (cx.store.last_logs_dir(cx.chosen.as_deref())?.ok_or(error)?, None)
        }
        Err(error) => return Err(error),
    };
    // It is asked first, so that a run which is over has listed all its steps.
    let is_live = run.as_ref().is_some_and(|run| cx.is_running(run));
    let mut logs = cx.store.steps(&dir);
    if let Some(slice) = slice {
        let is_meant = |name: &String| name == slice || split_attempt(name).0 == slice;
        let mut known = Vec::from_iter(run.iter().flat_map(|run| run.names(|_| true)));
        known.extend(logs.iter().filter_map(|log| log.slice.clone()));
        if !known.iter().any(is_meant) {
            return Err(Error::unknown(
                "slice",
                slice,
                BTreeSet::from_iter(known.iter().map(String::as_str)),
            ));
        }
        logs.retain(|log| log.slice.as_ref().is_some_and(is_meant));
    }
    Ok(Logs { run: run.map(|run| run.plan.name), logs, is_live })
}
