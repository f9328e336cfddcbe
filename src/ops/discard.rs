//! `discard`: dropping slices, recoverably.

use super::select::{already_ended, current, each_experiment_or};
use crate::context::Context;
use crate::error::Result;
use crate::inspect::{self, describe};
use crate::report::Report;
use crate::state::SliceRecord;
use crate::txn::{self, StateLock};

pub(crate) fn discard(cx: &Context, slices: &[String]) -> Result<Report> {
    each_experiment_or(cx, slices, of_run)
}

fn of_run(cx: &Context, slices: &[String]) -> Result<Report> {
    if let Some(report) = already_ended(cx, false)? {
        return Ok(report);
    }
    let (lock, run) = StateLock::with_run(cx, &current(cx)?)?;
    let mut chosen = if slices.is_empty() {
        run.names(|it| !it.is_discarded())
    } else {
        run.with_rivals(slices)?
    };
    // A slice goes with the last of its attempts.
    let is_gone = |it: &SliceRecord| it.is_discarded() || chosen.contains(&it.name);
    let has_none_left =
        |it: &SliceRecord| !run.is_due_attempts(it) && run.rivals_for(&it.name).all(is_gone);
    chosen.extend(run.names(|it| !is_gone(it) && run.is_contested(it) && has_none_left(it)));

    let invocation = cx.invocation(&run);
    let (after, works) = txn::discard::slices(&lock, &run, &chosen, true)?;
    inspect::watch::tell_changes(cx, &run);
    for slice in chosen.iter().filter(|slice| works.get(*slice).is_some_and(|it| it.is_changed())) {
        if after.slice(slice).is_ok_and(SliceRecord::is_over) {
            let restore = invocation.on("restore", slice);
            cx.note(format!("`{restore}` brings {slice} back within 14 days"));
        }
    }
    Ok(describe::report_on(cx, &after, &chosen, &works, &[]))
}
