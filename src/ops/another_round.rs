//! `run --slice`: another round for some slices, in a run that is at rest, at work or over.

use super::select::current;
use super::start;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::inspect::{TargetState, Works, describe};
use crate::options::RunOptions;
use crate::plan::{Plan, split_attempt};
use crate::report::{Report, refusal};
use crate::state::{Run, SliceRecord, Transition};
use crate::store::Landing;
use crate::txn::{StateLock, create, save};

/// If slices are to get another round and their run ended with a landing, makes it active again,
/// and gives a context for it.
pub(super) fn revive(
    cx: &Context,
    plan: Option<&Plan>,
    options: &RunOptions,
) -> Result<Option<Context>> {
    let slices = &options.slices;
    let has_them = |run: &Run| slices.iter().all(|slice| run.slice(slice).is_ok());
    if slices.is_empty()
        || plan.is_none() && current(cx).is_ok_and(|run| !run.experiment || has_them(&run))
    {
        return Ok(None);
    }
    let lock = StateLock::take(cx)?;
    let is_meant = |Landing { run, .. }: &Landing| {
        has_them(run)
            && plan.is_none_or(|it| *it == run.plan)
            && cx.chosen.as_ref().is_none_or(|it| it == run.name())
    };
    let active = cx.store.run_names()?;
    let has_those_slices =
        |name: &String| cx.store.run(name).is_ok_and(|it| it.is_some_and(|it| has_them(&it)));
    let landing = cx.store.landings()?.flatten().find(is_meant).filter(|it| !it.undone);
    let Some(Landing { run, saves, .. }) = landing.filter(|it| {
        !active.iter().any(|name| {
            name == it.run.name() || cx.chosen.is_none() && plan.is_none() && has_those_slices(name)
        })
    }) else {
        return Ok(None);
    };
    let mut run =
        start::require_same(cx, save::run_for(&lock, &run, &saves)?, &run.plan, &options.start)?;
    if let Some(problem) = TargetState::of(cx, &run, None)?.problem {
        let message = problem.finding(&cx.invocation(&run)).message;
        return Err(Error::refused(message, "bring it back, or start a new run"));
    }
    // The run could end only once these had been discarded.
    for slice in run.names(|it| !it.has_passed() && !slices.contains(&it.name)) {
        run.apply(&slice, Transition::Discard)?;
    }
    create::worktrees(&lock, &mut run, Vec::new())?;
    Ok(Some(cx.for_run(run.name())))
}

/// Gives the slice another round or, while its attempts compete, each of those.
pub(super) fn request_round(
    cx: &Context,
    run: &mut Run,
    name: &str,
    feedback: &Option<String>,
) -> Result<()> {
    let record = run.slice(run.holder(name))?.clone();
    if record.is_rival() && !run.is_contested(run.slice(record.slice_name())?) {
        return Err(refusal::is_an_attempt(name, record.slice_name(), &cx.invocation(run)));
    }
    let is_undecided = !record.is_open() && record.rounds().attempt.is_none();
    for name in
        run.names(|it| it.name == record.name || is_undecided && it.slice_name() == record.name)
    {
        run.apply(&name, Transition::RequestRound { feedback: feedback.clone() })?;
    }
    Ok(())
}

/// Asks the `run` that is at work to give the chosen slices another round.
pub(super) fn hand_over(cx: &Context, run: &Run, options: &RunOptions) -> Result<Report> {
    if options.steers_whole_run() {
        return Err(refusal::options_for_live_run(&cx.invocation(run)));
    }
    let run = StateLock::take(cx)?.update(run, |run| {
        if run.is_stopped {
            return Err(refusal::run_was_stopped(&cx.invocation(run)));
        }
        for slice in &options.slices {
            let affected = run.with_rivals(std::slice::from_ref(slice))?;
            let is_at_work =
                |it: &SliceRecord| it.is_open() && !it.has_passed() && !it.has_failed();
            if affected.iter().any(|it| run.slice(it).is_ok_and(is_at_work)) {
                return Err(refusal::still_at_work(slice, &cx.invocation(run)));
            }
            request_round(cx, run, slice, &options.feedback)?;
            let of_attempt = split_attempt(slice).0;
            let mut woken = affected.iter().map(String::as_str).chain([of_attempt]);
            woken.try_for_each(|name| run.apply(name, Transition::Resume))?;
            cx.note(format!("the `run` that is at work gives {slice} another round"));
        }
        Ok(())
    })?;
    Ok(describe::report_on(cx, &run, &options.slices, &Works::new(), &[]))
}
