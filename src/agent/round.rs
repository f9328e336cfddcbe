//! The round engine: what is checked when an implementer has finished, and what follows from it.
//! `run` and the subagent hooks differ only in who starts the implementer.

use crate::check;
use crate::context::Context;
use crate::error::Result;
use crate::inspect::{self, Inspection, Work};
use crate::land::commits;
use crate::land::trial::TrialOptions;
use crate::options::MergeOptions;
use crate::report::{Cause, Invocation, Problem, Remark, VerifyScope, brief};
use crate::state::{Needs, Phase, Run, Transition};
use crate::system::{disk, files};

/// What becomes of a slice that has problems.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    SentBack,
    OutOfRounds,
}

/// The `slices`, as a round sees them.
pub(super) fn inspect<'a>(
    cx: &'a Context,
    run: &'a Run,
    slices: &[String],
    drop_outside: bool,
) -> Result<Inspection<'a>> {
    let view = Inspection::for_round(cx, run, slices)?;
    if drop_outside { view.without_outside() } else { Ok(view) }
}

/// Comes before a round is stored as ended, or a power cut could empty work that then lands.
pub(super) fn flush(cx: &Context, run: &Run, slice: &str) -> Result<()> {
    let work = inspect::examine_one(cx, run, slice)?;
    let Some(checkout) = work.checkout() else { return Ok(()) };
    let written = work.changes.iter().map(|change| checkout.file(&change.path));
    disk::flush(&Vec::from_iter(written.chain([checkout.index_file()])))
}

/// The checks at the end of a round.
pub(super) fn check(
    cx: &Context,
    run: &Run,
    slice: &str,
    drop_outside: bool,
) -> Result<Vec<Problem>> {
    let view = inspect(cx, run, &run.closure(&[slice], Needs::ToStart)?, drop_outside)?;
    Ok(check::alone(&view, &[slice.into()])?.1)
}

/// What the commit hooks have against the slice. They are left to the merge, which has the last
/// word, in a last round and while a slice that it uses is unfinished.
pub(super) fn hooks(
    cx: &Context,
    run: &Run,
    slice: &str,
    options: &MergeOptions,
) -> Result<Vec<Problem>> {
    let needed = run.closure(&[slice], Needs::ToLand)?;
    let is_ready =
        |other: &String| other == slice || run.slice(other).is_ok_and(|it| !it.needs_implementer());
    if !commits::has_hooks(cx, run, options.no_hooks)
        || !run.has_round_left(slice)?
        || !needed.iter().all(is_ready)
    {
        return Ok(Vec::new());
    }
    let view = inspect(cx, run, &needed, options.drop_outside)?;
    commits::try_hooks(&view, slice, TrialOptions::rehearsal(&view, options))
}

/// Gives a failed verify the slices that get a round for it: its own, and those that they use.
pub(super) fn choose_recipients(run: &Run, problem: &mut Problem) -> Result<()> {
    let Problem { cause: Cause::Verify { scope, sent_to, .. }, slices, .. } = problem else {
        return Ok(());
    };
    *sent_to = Vec::from_iter(slices.iter().filter(|it| run.can_go_on(it)).cloned());
    // One attempt's failure says little of what all attempts use.
    if let (VerifyScope::Slice { with }, [slice]) = (scope, &sent_to.clone()[..])
        && !run.slice(slice)?.is_rival()
    {
        let used = run.closure(&run.planned(slice)?.uses, Needs::ToLand)?;
        let has_passed =
            |it: &str| run.slice(it).is_ok_and(|it| it.phase() == Some(&Phase::Passed));
        sent_to.extend(
            with.iter()
                .filter(|it| used.contains(it) && has_passed(it) && run.can_go_on(it))
                .cloned(),
        );
    }
    Ok(())
}

/// The problem of a slice that has a task and changed nothing. Its verify may have passed before.
pub(super) fn shortfall(cx: &Context, run: &Run, work: &Work) -> Result<Option<Problem>> {
    let planned = run.planned(work.name())?;
    if planned.task.is_none() || planned.optional || work.is_changed() || work.record.has_landed() {
        return Ok(None);
    }
    let log = cx.store.round_file(run, &work.record, work.record.rounds().ended, "log");
    Ok(Some(Cause::ChangedNothing { output: files::tail(&log)? }.of([work.name()])))
}

/// The problem of an implementer whose `last_words` say that it is blocked.
pub(super) fn blockage(slice: &str, last_words: &str) -> Option<Problem> {
    brief::blocked_report(last_words).map(|report| Cause::ReportedBlocked { report }.of([slice]))
}

pub(crate) fn remarks(problems: &[Problem], invocation: &Invocation) -> Vec<Remark> {
    let remark = |it: &Problem| Remark {
        finding: it.finding(invocation),
        advice: it.advice_for_implementer(invocation),
    };
    problems.iter().map(remark).collect()
}

/// Gives the slice another round to mend `remarks` if it has one left, and fails it otherwise.
pub(super) fn reject(run: &mut Run, slice: &str, remarks: Vec<Remark>) -> Result<Verdict> {
    if run.has_round_left(slice)? {
        run.apply(slice, Transition::SendBack(remarks)).map(|()| Verdict::SentBack)
    } else {
        run.apply(slice, Transition::Fail(remarks)).map(|()| Verdict::OutOfRounds)
    }
}
