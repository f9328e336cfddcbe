//! `undo`: taking back the last landing.

use super::open::set_up_with_work;
use crate::context::{Context, Recovered, RecoveredStep};
use crate::error::Result;
use crate::inspect::describe;
use crate::land;
use crate::merge::LandMode;
use crate::plan::History;
use crate::report::{Cause, Finding, Invocation, Problem, Report, Revert, refusal};
use crate::state::{Run, SliceRecord};
use crate::store::Landing;
use crate::txn::move_target::{Outcome, TargetMove};
use crate::txn::{StateLock, create, save};

pub(crate) fn undo(cx: &Context) -> Result<Report> {
    super::select::limit_waits(cx);
    let turn = land::lock(cx)?;
    let lock = StateLock::take(cx)?;
    let is_meant = |it: &Result<Landing>| {
        !it.as_ref().is_ok_and(|it| cx.chosen.as_ref().is_some_and(|run| run != it.run.name()))
    };
    let landing =
        cx.store.landings()?.find(is_meant).transpose()?.ok_or_else(refusal::nothing_to_undo)?;
    let run = landing.run.clone();
    let landed = landing.landed.clone();
    cx.limit_waits(&run.plan);
    if landing.undone {
        // An undo that was interrupted may still owe its slices their `setup`.
        let needs_setup = |it: &SliceRecord| landed.slices.contains(&it.name) && it.needs_setup();
        let was_interrupted =
            matches!(cx.progress().recovered, Some(Recovered { step: RecoveredStep::Undo, .. }));
        if !was_interrupted
            && !cx.store.run(run.name())?.is_some_and(|now| now.slices.iter().any(needs_setup))
        {
            return Err(refusal::undone_already());
        }
    } else {
        let findings = take_back(&lock, landing)?;
        if !findings.is_empty() {
            return Ok(Report { findings, ..describe::run_only(cx, &run) });
        }
    }
    cx.note(format!("took back the landing of {} on {}", landed.slices.join(", "), landed.target));
    drop(turn);
    drop(lock);
    set_up_with_work(cx, &run, &landed.slices)
}

/// Moves the target back, or says why not.
fn take_back(lock: &StateLock<'_>, landing: Landing) -> Result<Vec<Finding>> {
    let cx = lock.cx;
    let moved = landing.moved.clone();
    let checkout = cx.user_checkout(&landing.run);
    let finding = |problem: Problem, run: &Run| {
        problem.finding(&Invocation { target: landing.landed.target.clone(), ..cx.invocation(run) })
    };
    let range = [moved.old.short(), moved.new.short()];
    let revert = match (moved.mode, landing.run.plan.history) {
        (LandMode::Commit, History::Merge) => Revert::Merges(range),
        (LandMode::Commit, History::Squash) => Revert::Commits(range),
        _ => Revert::Patch(range),
    };
    if cx.repo.tip_of(moved.branch.as_deref(), &checkout)? != Some(moved.head_after()) {
        return Ok(vec![finding(Cause::MovedSinceLanding(revert).of_no_slice(), &landing.run)]);
    }
    let revived = save::run_for(lock, &landing.run, &landing.saves)?;
    let mut findings = Vec::new();
    for name in cx.store.run_names()? {
        let run = cx.load(&name)?;
        for record in &run.slices {
            if builds_on(cx, &landing, &run, record)? {
                findings
                    .push(finding(Cause::BuildsOnLanding(revert.clone()).of([&record.name]), &run));
            }
        }
    }
    let is_open = |slice: &str| revived.slice(slice).is_ok_and(SliceRecord::is_open);
    let closed = landing.landed.slices.iter().filter(|slice| !is_open(slice));
    create::require_room(cx, &revived, closed.map(String::as_str))?;
    if !findings.is_empty() {
        return Ok(findings);
    }

    let checkouts = match (moved.mode, moved.branch.as_deref()) {
        (LandMode::Commit, Some(branch)) => cx.repo.checkouts_of(Some(branch), &checkout)?,
        _ => moved.checkouts.clone(),
    };
    let undone = Landing { undone: true, ..landing.clone() };
    let step = TargetMove { landing: undone, moving: moved.reversed(checkouts), idle: Vec::new() };
    let problems = match step.apply(lock, None)? {
        Outcome::Done => Vec::new(),
        Outcome::Unfinished(error) => return Err(error),
        Outcome::Blocked(problems) => problems,
        Outcome::Overtaken => vec![Cause::UndoOvertaken.of_no_slice()],
    };
    Ok(problems.into_iter().map(|problem| finding(problem, &landing.run)).collect())
}

/// Whether a slice of `run` would lose what it starts from if the landing were undone.
fn builds_on(cx: &Context, landing: &Landing, run: &Run, record: &SliceRecord) -> Result<bool> {
    let (repo, moved) = (&cx.repo, &landing.moved);

    let Some(fork) = record.fork_commit().or(record.is_waiting().then_some(run.base)) else {
        return Ok(false);
    };
    if let Some(saved) =
        landing.saves.iter().find(|it| run.name() == it.run && it.slice.name == record.name)
    {
        // One that landed itself goes back to how it was, if its worktree never went or moved on.
        let is_same =
            saved.slice.worktree().map(|it| &it.record) == record.worktree().map(|it| &it.record);
        return Ok(record.is_open() && (!is_same || fork != saved.commit));
    }
    let head = record.worktree().map_or(Ok(None), |it| it.head(repo))?.unwrap_or(fork);
    let Some(shared) = repo.merge_base(head, moved.new)? else { return Ok(false) };
    // Under `history = "merge"`, it may have had the commits that landed before they did.
    let then = landing.run.slice(&record.name).ok().filter(|_| run.id == landing.run.id);
    let had_them =
        then.is_some_and(|then| then.fork_commit() == record.fork_commit() && shared != moved.new);
    Ok(!had_them && !repo.is_ancestor(shared, moved.old)?)
}
