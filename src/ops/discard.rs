//! `discard`: dropping slices, recoverably.

use super::select::{already_ended, current};
use crate::context::Context;
use crate::error::Result;
use crate::inspect::{self, Inspection, describe};
use crate::process;
use crate::report::{Report, SliceState};
use crate::state::{SliceRecord, Transition};
use crate::txn::{StateLock, remove};

pub(crate) fn discard(cx: &Context, slices: &[String]) -> Result<Report> {
    if let Some(report) = already_ended(cx, false)? {
        return Ok(report);
    }
    let (lock, mut run) = StateLock::with_run(cx, &current(cx)?)?;
    slices.iter().try_for_each(|slice| run.position(slice).map(drop))?;
    let chosen =
        run.names(|it| slices.contains(&it.name) || slices.is_empty() && !it.is_discarded());
    let (open, closed): (Vec<_>, Vec<_>) =
        chosen.iter().cloned().partition(|it| run.slice(it).is_ok_and(SliceRecord::is_open));
    // An implementer is ended first, so that all it wrote is saved.
    for slice in &open {
        run.slice(slice)?.job().map_or(Ok(()), process::end_job)?;
    }
    let works = Inspection::of(cx, &run, None, &open)?.works;
    inspect::tell_notes(cx, &works)?;

    closed.iter().try_for_each(|slice| run.apply(slice, Transition::Discard))?;
    // A live `run` must leave them alone even if their worktrees turn out to stay.
    if cx.is_running(&run) {
        open.iter().try_for_each(|slice| run.apply(slice, Transition::Stop))?;
    }
    cx.store.save_run(&run)?;
    let invocation = cx.invocation(&run);
    let all = Vec::from_iter(works.values());
    remove::save_and_remove(&lock, &run, &all, SliceState::Discarded, true)?;
    inspect::watch::tell_changes(cx, &run);
    let after = cx.reload(&run)?.unwrap_or_else(|| run.ended(true));
    for slice in &open {
        if works[slice].is_changed() && after.slice(slice).is_ok_and(SliceRecord::is_over) {
            let restore = invocation.on("restore", slice);
            cx.note(format!("`{restore}` brings {slice} back within 14 days"));
        }
    }
    Ok(describe::report_on(cx, &after, &chosen, &works, &[]))
}
