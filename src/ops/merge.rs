//! `merge`, and `check`, which finds the same without merging.

use super::select::{already_ended, current, forget_passes_if};
use crate::agent::unclaimed;
use crate::check::{self, readiness, target_moves};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::inspect::{Inspection, describe, watch};
use crate::land::trial::{self, Trial, TrialOptions};
use crate::land::{self, verify};
use crate::options::{CheckOptions, MergeOptions};
use crate::report::{Report, Request};
use crate::state::{Needs, Run};

pub(crate) fn merge(cx: &Context, options: &MergeOptions) -> Result<Report> {
    if let Some(report) = already_ended(cx, true)? {
        return Ok(report);
    }
    let run = current(cx)?;
    forget_passes_if(options.fresh, cx, &run)?;
    let invocation = cx.invocation(&run).with_request(Request::Merge(options.clone()));
    let report =
        land::merge(cx, &run, options, &|_| true)?.ok_or(Error::NoRun)?.finish(cx, &invocation);
    if !options.dry_run {
        unclaimed::sweep(cx);
    }
    Ok(report)
}

pub(crate) fn check(cx: &Context, options: &CheckOptions) -> Result<Report> {
    check_run(cx, &current(cx)?, options)
}

pub(super) fn check_run(cx: &Context, run: &Run, options: &CheckOptions) -> Result<Report> {
    let CheckOptions { slices: named, verify, fresh } = options;
    forget_passes_if(*fresh, cx, run)?;
    let slices = if named.is_empty() || *verify {
        land::selection(run, named)
    } else {
        run.closure(named, Needs::ToStart)
    }?;
    let mut view = Inspection::with_notes(cx, run, || Inspection::of(cx, run, None, &slices))?;
    watch::tell_changes(cx, run);
    let Trial { commit, problems, resolutions, tested } = if named.is_empty() {
        view.target.problem = target_moves::by_slice(&view).or(view.target.problem);
        let mode = view.target.land_mode(false);
        let options =
            TrialOptions { mode, verify: *verify, commits: false, no_hooks: true, for_real: false };
        let mut trial = trial::run(&view, &slices, options)?;
        trial.problems.extend(readiness::unfinished(&view, &[]));
        trial
    } else {
        let (commit, mut problems) = check::alone(&view, named)?;
        // The target is no slice's concern, but an experiment has no other check.
        problems.extend(run.experiment.then(|| target_moves::by_slice(&view)).flatten());
        if *verify && problems.is_empty() {
            problems = verify::each_slice(&view, named)?;
        }
        let tested = *verify
            && problems.is_empty()
            && verify::own_commands(&view, named).count() == named.len();
        Trial { commit, problems, resolutions: Vec::new(), tested }
    };
    let invocation = cx.invocation(run).with_request(Request::Check(options.clone()));
    let mut report = describe::report(cx, run, &view.works, &problems, &invocation);
    report.slices.retain(|slice| named.is_empty() || named.contains(&slice.name));
    Ok(Report { trial: Some(commit.into()), tested: Some(tested), resolutions, ..report })
}
