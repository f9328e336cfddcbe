//! `amend`: giving a run an edited plan.

use crate::check::scope;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::inspect::{Works, describe};
use crate::plan::Plan;
use crate::report::{Report, note, refusal};
use crate::txn::StateLock;

pub(crate) fn amend(cx: &Context, plan: &Plan) -> Result<Report> {
    cx.limit_waits(plan);
    let (_lock, mut run) =
        StateLock::with_run(cx, &cx.load(cx.chosen.as_ref().unwrap_or(&plan.name))?)?;
    let invocation = cx.invocation(&run);
    if plan.name != run.name() {
        let message = format!("this plan is for run {}, not {}", plan.name, run.name());
        return Err(Error::refused(message, "name that run's plan file"));
    }
    if let Some(lost) = run.names(|it| it.is_open() && plan.slice(&it.name).is_none()).first() {
        return Err(refusal::open_slice_left_out(lost, &invocation));
    }
    let problems = scope::of_plan(&cx.repo, plan, Some(run.base))?;
    if problems.is_empty() {
        for new in plan.slices.iter().filter(|slice| run.slice(&slice.name).is_err()) {
            cx.note(note::new_slice(&new.name, &invocation));
        }
        run.amend(plan);
        cx.store.save_run(&run)?;
    }
    Ok(describe::report(cx, &run, &Works::new(), &problems, &invocation))
}
