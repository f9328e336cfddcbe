//! `run`: from a plan to tested, merged work.

use std::time::Instant;

use super::another_round::{hand_over, request_round, revive};
use super::select::{already_ended, current, forget_results_if};
use super::{export, start};
use crate::agent::schedule::Scheduler;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::inspect::{Inspection, Works, describe};
use crate::options::RunOptions;
use crate::plan::Plan;
use crate::process;
use crate::report::{Event, Invocation, Report, Request, SliceState, refusal, seconds};
use crate::state::{Run, SliceRecord, Transition};
use crate::store::Store;
use crate::txn::idle::{self, Occupants};
use crate::txn::{StateLock, remove};

const DEFAULT_JOBS: usize = 20;

pub(crate) fn run(cx: &Context, plan: Option<&Plan>, options: &RunOptions) -> Result<Report> {
    let is_ours = |report: &Report| plan.is_none_or(|plan| report.run.as_ref() == Some(&plan.name));
    if let Some(report) = already_ended(cx, true)?.filter(is_ours) {
        return Ok(report);
    }
    let since = Instant::now();
    let revived = revive(cx, plan, options)?;
    let cx = revived.as_ref().unwrap_or(cx);
    let plan = plan.map_or_else(|| current(cx).map(|run| run.plan), |plan| Ok(plan.clone()))?;
    require_runnable(cx, &plan, options)?;
    cx.cancel.listen()?;
    let start::Begun { run, problems, .. } =
        start::begin(cx, &plan, &options.start, start::Purpose::Run)?;
    let request =
        Request::Run { merge: options.merge(), jobs: options.jobs, export: options.export.clone() };
    let invocation = cx.invocation(&run).with_request(request);
    let write_report = |report: &Report| {
        options.export.iter().try_for_each(|dir| export::report(cx, &run, report, dir))
    };
    let export_report = |report: Report| {
        let report =
            cx.finish(Report { elapsed_seconds: Some(seconds(since.elapsed())), ..report });
        write_report(&report).map(|()| report)
    };
    if !problems.is_empty() {
        return export_report(Report {
            slices: Vec::new(),
            ..describe::report(cx, &run, &Works::new(), &problems, &invocation)
        });
    }
    let Some(_only) = cx.try_lock(&Store::runner_lock(&run))? else {
        if !options.slices.is_empty() {
            return hand_over(cx, &run, options);
        }
        let message = format!("another `slicetree run` is working on run {}", plan.name);
        return Err(Error::refused(message, "wait for it, or stop it"));
    };

    let export_work =
        |run: &Run| options.export.iter().try_for_each(|dir| export::work(cx, run, dir));
    match resume(cx, &run, options)
        .and_then(|()| complete(cx, &run, options, &invocation, &export_work))
    {
        Ok(report) if report.landed.is_some() => {
            Ok(export_report(report.clone()).unwrap_or_else(|error| {
                cx.note(format!("the report was not exported: {error}"));
                report
            }))
        }
        Ok(report) => export_report(report),
        Err(error) => {
            // The first error is the one to report, whatever becomes of the export.
            let error = cx.cancel.check().err().unwrap_or(error);
            cx.note(error.to_string());
            let report = Report { ok: false, ..cx.finish(describe::run_only(cx, &run)) };
            let _ = export_work(&run);
            let _ = write_report(&report);
            Err(error)
        }
    }
}

fn resume(cx: &Context, run: &Run, options: &RunOptions) -> Result<()> {
    let (lock, run) = StateLock::with_run(cx, run)?;
    // `start` gave these one worktree each, and their attempts get their own.
    let idle = run.names(|it| {
        it.is_open() && it.needs_implementer() && it.job().is_none() && run.is_due_attempts(it)
    });
    if !idle.is_empty() {
        let view = Inspection::of(cx, &run, None, &idle)?;
        let (idle, _) = idle::sort(&view, view.works.values(), Occupants::Unknown)?;
        remove::save_and_remove(&lock, &run, &idle, SliceState::Unchanged, false)?;
    }
    let run = lock.update(&run, |run| {
        run.is_stopped = false;
        // Their slicetree was killed, and they must not work beside their successors.
        run.slices.iter().filter_map(SliceRecord::job).try_for_each(process::end_job)?;
        options
            .slices
            .iter()
            .try_for_each(|slice| request_round(cx, run, slice, &options.feedback))?;
        // What is said to other slices is no news to a blocked one.
        let resumed = run.names(|it| options.slices.is_empty() || !it.is_blocked());
        resumed.iter().try_for_each(|slice| run.apply(slice, Transition::Resume))
    })?;
    drop(lock);
    forget_results_if(options.fresh, cx, &run)?;
    cx.emit(Event::Started { run: run.name().into(), slices: run.names(|it| !it.is_rival()) });
    Ok(())
}

fn complete(
    cx: &Context,
    run: &Run,
    options: &RunOptions,
    invocation: &Invocation,
    on_pause: &dyn Fn(&Run) -> Result<()>,
) -> Result<Report> {
    let jobs = options.jobs.map_or(DEFAULT_JOBS, usize::from);
    let mut merged = Scheduler { cx, run, invocation, jobs }.complete(on_pause)?;
    // A merge looks only at the slices that it may land.
    let now = merged.run.clone();
    let unseen = now.names(|it| it.is_open() && !merged.works.contains_key(&it.name));
    if !unseen.is_empty()
        && let Ok(view) =
            Inspection::with_notes(cx, &now, || Inspection::of_readable(cx, &now, &unseen))
    {
        merged.works.extend(view.works);
    }

    let mut report = merged.finish(cx, invocation);
    let remarks = now
        .slices
        .iter()
        .filter(|it| it.has_failed() && !it.is_rival())
        .flat_map(|it| &it.rounds().remarks);
    let mut findings = Vec::new();
    for finding in remarks.map(|remark| remark.finding.clone()).chain(report.findings) {
        findings.extend((!findings.contains(&finding)).then_some(finding));
    }
    report.findings = findings;
    if options.no_merge && report.findings.is_empty() {
        let program = invocation.program();
        let merge = invocation.merge(&options.merge().dry_run(false));
        report.next_step = Some(format!("`{program} diff` shows the work, and `{merge}` lands it"));
    }
    Ok(report)
}

fn require_runnable(cx: &Context, plan: &Plan, options: &RunOptions) -> Result<()> {
    if let Some(name) = options.slices.iter().find(|name| plan.slice(name).is_none()) {
        let known = plan.slices.iter().map(|slice| slice.name.as_str());
        return Err(Error::unknown("slice", name, known));
    }
    if options.feedback.is_some() && options.slices.is_empty() {
        return Err(refusal::feedback_for_no_slice());
    }
    let stored = cx.store.run(&plan.name)?;
    let needs_implementer = |name: &String| {
        let record = stored.as_ref().and_then(|run| run.slice(name).ok());
        options.slices.contains(name) || record.is_none_or(SliceRecord::needs_implementer)
    };
    let mut without_command = plan.slices.iter().filter(|it| plan.command_of(it, None).is_none());
    let stuck = without_command.find(|slice| needs_implementer(&slice.name));
    stuck.map_or(Ok(()), |slice| Err(refusal::no_command(&slice.name)))
}
