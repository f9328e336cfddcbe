//! `stop`: ending implementers, or a whole `run`, and keeping the work.

use super::select::{current, each_experiment_or};
use crate::context::Context;
use crate::error::Result;
use crate::inspect::{Works, describe};
use crate::process;
use crate::report::Report;
use crate::state::{Life, Phase, Transition};
use crate::txn::StateLock;
use crate::worktree::leftovers;

pub(crate) fn stop(cx: &Context, slices: &[String]) -> Result<Report> {
    each_experiment_or(cx, slices, of_run)
}

fn of_run(cx: &Context, slices: &[String]) -> Result<Report> {
    let (_lock, mut run) = StateLock::with_run(cx, &current(cx)?)?;
    let named = run.with_rivals(slices)?;
    let is_live = cx.is_running(&run);
    run.is_stopped |= is_live && (slices.is_empty() || run.experiment);
    let chosen =
        run.names(|it| named.contains(&it.name) || slices.is_empty() && it.job().is_some());
    for slice in &chosen {
        let record = run.slice(slice)?;
        record.job().map_or(Ok(()), process::end_job)?;
        // A `try` that was killed has not ended what its command left running.
        if run.experiment
            && !is_live
            && let Some((_, worktree)) = record.job().zip(record.worktree())
        {
            leftovers::end(&[&worktree.checkout(&cx.repo).git_dir])?;
        }
        let is_due = is_live && matches!(record.phase(), Some(Phase::Queued { .. }));
        if record.job().is_some() || is_due {
            run.apply(slice, Transition::Stop)?;
        } else if is_live && matches!(record.life(), Life::Waiting(_)) {
            run.apply(slice, Transition::Fail(Vec::new()))?;
        } else if slices.contains(slice) {
            let discard = cx.invocation(&run).on("discard", slice);
            cx.note(format!(
                "{slice} has no implementer to stop, and can still land; `{discard}` drops it"
            ));
        }
    }
    if chosen.is_empty() && !is_live {
        cx.note(format!("nothing is working on run {}", run.name()));
    }
    cx.store.save_run(&run)?;
    Ok(describe::report_on(cx, &run, &chosen, &Works::new(), &[]))
}
