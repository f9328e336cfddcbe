//! `merge`, and `check`, which finds the same without merging.

use super::select::{already_ended, current, experiment, forget_results_if};
use super::stop::stop;
use crate::agent::{round, unclaimed};
use crate::check::{self, readiness, target_moves};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::inspect::{Inspection, describe, watch};
use crate::land::score::{self, Assessment};
use crate::land::trial::{self, Trial, TrialOptions};
use crate::land::{self, verify};
use crate::options::{CheckOptions, MergeOptions};
use crate::plan::split_attempt;
use crate::report::{Problem, Reader, Report, Request};
use crate::state::{Needs, Run, SliceRecord, Transition};
use crate::store::Store;
use crate::txn::StateLock;

pub(crate) fn merge(cx: &Context, options: &MergeOptions) -> Result<Report> {
    cx.read_ahead();
    if let Some(report) = already_ended(cx, true)? {
        return Ok(report);
    }
    let experiment = match &options.slices[..] {
        [name] => experiment(cx, name)?,
        _ => None,
    };
    let cx = experiment.as_ref().unwrap_or(cx);
    let run = end_named_try(cx, current(cx)?, options)?;
    let may_store = options.into.is_none() && awaits_landing(cx, &run);
    forget_results_if(options.fresh, cx, &run)?;
    let invocation = cx.invocation(&run).with_request(Request::Merge(options.clone()));
    let merged = land::merge(cx, &run, options, &|_| true)?.ok_or(Error::NoRun)?;
    // An experiment that stays is shown as this merge found it.
    if let Some(assessment) = &merged.assessment
        && may_store
        && awaits_landing(cx, &merged.run)
        && !merged.run.has_landed()
    {
        store_assessment(cx, &merged.run, assessment)?;
    }
    let report = merged.finish(cx, &invocation);
    if !options.dry_run {
        unclaimed::sweep(cx);
    }
    Ok(report)
}

/// A `try` must neither go on writing during its merge, nor have a server that answers the verify
/// command. Gives the run as it is afterwards.
fn end_named_try(cx: &Context, run: Run, options: &MergeOptions) -> Result<Run> {
    let tried = run.experiment_slice().or(run.slice(run.name()).ok().filter(|_| run.experiment));
    let is_at_work = |it: &SliceRecord| it.job().is_some() || cx.is_running(&run);
    if options.dry_run
        || !tried.is_some_and(|it| options.slices.contains(&it.name) && is_at_work(it))
    {
        return Ok(run);
    }
    // A mistyped merge must not cut the work short.
    land::selection(&run, &options.slices)?;
    options.into.iter().try_for_each(|branch| cx.repo.branch_named(branch).map(drop))?;
    stop(cx, &[])?;
    cx.lock(&[Store::runner_lock(&run)], "the `try` of this experiment")?;
    cx.require_active(&run)
}

pub(crate) fn check(cx: &Context, options: &CheckOptions) -> Result<Report> {
    check_run(cx, &current(cx)?, options, None)
}

/// `earlier` is a problem that counts towards an experiment's standing, and is not reported again.
pub(super) fn check_run(
    cx: &Context,
    run: &Run,
    options: &CheckOptions,
    earlier: Option<Problem>,
) -> Result<Report> {
    let CheckOptions { verify, fresh, .. } = *options;
    // To an attempt's implementer, the slice's name means that attempt.
    let meant = |name: &String| match &cx.caller {
        Reader::Implementer(Some(own)) if split_attempt(own).0 == name => {
            run.holder(own).to_owned()
        }
        _ => run.holder(name).to_owned(),
    };
    let named = &Vec::from_iter(options.slices.iter().map(meant));
    forget_results_if(fresh, cx, run)?;
    let may_store = verify && cx.is_owner() && awaits_landing(cx, run);
    let slices = if named.is_empty() || verify {
        land::selection(run, named)
    } else {
        run.closure(named, Needs::ToStart)
    }?;
    let mut view = Inspection::with_notes(cx, run, || Inspection::of(cx, run, None, &slices))?;
    watch::tell_changes(cx, run);
    let mut trial = if named.is_empty() {
        view.target.problem = target_moves::by_slice(&view).or(view.target.problem);
        let depth = TrialOptions::rehearsal(&view, &MergeOptions::default());
        trial::run(&view, &slices, TrialOptions { verify, commits: false, ..depth })?
    } else {
        each_alone(&view, named, verify)?
    };
    let mut run = run.clone();
    if may_store && view.changed(&slices).next().is_some() {
        let assessment = score::assess(&view, &slices[0], None, &mut trial.problems, earlier)?;
        run = store_assessment(cx, &run, &assessment)?;
    }
    if named.is_empty() {
        trial.problems.extend(readiness::unfinished(&view, &[]));
    }
    let Trial { commit, problems, resolutions, tested, verified } = trial;
    let invocation = cx.invocation(&run).with_request(Request::Check(options.clone()));
    let mut report = describe::report(cx, &run, &view.works, &problems, &invocation);
    report.slices.retain(|slice| named.is_empty() || named.contains(&slice.name));
    Ok(Report { trial: Some(commit.into()), tested: Some(tested), resolutions, verified, ..report })
}

fn each_alone(view: &Inspection<'_>, named: &[String], verify: bool) -> Result<Trial> {
    let (commit, mut problems) = check::alone(view, named)?;
    // The target is no slice's concern, but an experiment has no other check.
    problems.extend(view.run.experiment.then(|| target_moves::by_slice(view)).flatten());
    let mut verified = Vec::new();
    if verify && problems.is_empty() {
        problems = verify::each_slice(view, named)?;
        verified.extend(
            verify::commands(view, named, false).into_iter().filter(|_| problems.is_empty()),
        );
    }
    Ok(Trial {
        commit,
        problems,
        resolutions: Vec::new(),
        tested: verified.len() == named.len(),
        verified,
    })
}

/// Whether it is an experiment with a worktree, whose command is not running, and which no other
/// `try` is about to judge.
fn awaits_landing(cx: &Context, run: &Run) -> bool {
    let is_idle = |it: &SliceRecord| it.job().is_none() || describe::is_abandoned(cx, run);
    run.experiment_slice().is_some_and(|it| it.is_open() && is_idle(it))
        && !cx.is_running_elsewhere(run)
}

fn store_assessment(
    cx: &Context,
    experiment: &Run,
    Assessment { judged, problems }: &Assessment,
) -> Result<Run> {
    let (slice, remarks) =
        (&experiment.slices[0].name, round::remarks(problems, &cx.invocation(experiment)));
    let verdict = if problems.is_empty() { Transition::SendBack } else { Transition::Fail };
    StateLock::take(cx)?.update(experiment, |run| {
        match (experiment.slice(slice)?.job(), run.slice(slice)?.job()) {
            // Its command has begun or ended since it was looked at.
            (then, now) if then != now => return Ok(()),
            (Some(_), _) => run.apply(slice, Transition::Stop)?,
            (None, _) => {}
        }
        run.apply(slice, verdict(remarks))?;
        run.apply(slice, Transition::Assess(*judged))
    })
}
