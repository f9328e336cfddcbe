//! `run`: from a plan to tested, merged work.

use super::select::{already_ended, current, forget_passes_if};
use super::{export, start};
use crate::agent::schedule::Scheduler;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::inspect::{Inspection, Works, describe};
use crate::options::RunOptions;
use crate::plan::Plan;
use crate::process;
use crate::report::{Event, Invocation, Report, Request, refusal};
use crate::state::{Run, SliceRecord, Transition};
use crate::store::Store;
use crate::txn::StateLock;

const DEFAULT_JOBS: usize = 20;

pub(crate) fn run(cx: &Context, plan: Option<&Plan>, options: &RunOptions) -> Result<Report> {
    let is_ours = |report: &Report| plan.is_none_or(|plan| report.run.as_ref() == Some(&plan.name));
    if let Some(report) = already_ended(cx, true)?.filter(is_ours) {
        return Ok(report);
    }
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
        let report = cx.finish(report);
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

/// Asks the `run` that is at work to give the chosen slices another round.
fn hand_over(cx: &Context, run: &Run, options: &RunOptions) -> Result<Report> {
    let RunOptions { no_merge, partial, no_commit, drop_outside, no_hooks, fresh, .. } = *options;
    let has_own = options.jobs.is_some() || options.export.is_some();
    if has_own || [no_merge, partial, no_commit, drop_outside, no_hooks, fresh].contains(&true) {
        return Err(refusal::options_for_live_run(&cx.invocation(run)));
    }
    let run = StateLock::take(cx)?.update(run, |run| {
        if run.is_stopped {
            return Err(refusal::run_was_stopped(&cx.invocation(run)));
        }
        for slice in &options.slices {
            let record = run.slice(slice)?;
            if record.is_open() && !record.has_passed() && !record.has_failed() {
                return Err(refusal::still_at_work(slice, &cx.invocation(run)));
            }
            run.apply(slice, Transition::RequestRound { feedback: options.feedback.clone() })?;
            run.apply(slice, Transition::Resume)?;
            cx.note(format!("the `run` that is at work gives {slice} another round"));
        }
        Ok(())
    })?;
    Ok(describe::report_on(cx, &run, &options.slices, &Works::new(), &[]))
}

fn resume(cx: &Context, run: &Run, options: &RunOptions) -> Result<()> {
    let run = StateLock::take(cx)?.update(run, |run| {
        run.is_stopped = false;
        for slice in run.names(|_| true) {
            // Its slicetree was killed, and it must not work beside its successor.
            run.slice(&slice)?.job().map_or(Ok(()), process::end_job)?;
            if options.slices.contains(&slice) {
                run.apply(&slice, Transition::RequestRound { feedback: options.feedback.clone() })?;
            }
            run.apply(&slice, Transition::Resume)?;
        }
        Ok(())
    })?;
    forget_passes_if(options.fresh, cx, &run)?;
    cx.emit(Event::Started { run: run.name().into(), slices: run.names(|_| true) });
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
    let remarks =
        now.slices.iter().filter(|it| it.has_failed()).flat_map(|it| &it.rounds().remarks);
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
    let mut without_command = plan.slices.iter().filter(|it| plan.command_of(it).is_none());
    let stuck = without_command.find(|slice| needs_implementer(&slice.name));
    stuck.map_or(Ok(()), |slice| Err(refusal::no_command(&slice.name)))
}
