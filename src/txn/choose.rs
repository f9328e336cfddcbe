//! Giving a slice the work of one of its attempts.

use super::{StateLock, discard, save};
use crate::context::Context;
use crate::error::Result;
use crate::report::{Event, refusal};
use crate::state::{Origin, Run, SliceRecord, Transition};
use crate::store::Saved;
use crate::worktree::WorktreeMeta;

/// The last save of an attempt's work, which may have been the slice's by then.
pub(crate) fn last_save(cx: &Context, run: &Run, attempt: &str) -> Result<Saved> {
    let is_meant = |it: &Saved| it.run_id == run.id && it.slice.log_name() == attempt;
    let found = cx.store.saves()?.0.into_iter().find(is_meant);
    found.ok_or_else(|| refusal::no_work_of_attempt(attempt, &cx.invocation(run)))
}

/// Makes the work of `attempt` that of its slice: its worktree if it has one, and else `saved` or
/// its last save. What the slice had is saved.
pub(crate) fn attempt(
    lock: &StateLock<'_>,
    run: &Run,
    (attempt, saved): (&str, Option<&Saved>),
    by_owner: bool,
) -> Result<Run> {
    let cx = lock.cx;
    let record = run.slice(attempt)?;
    let slice = record.slice_name();
    for name in [attempt, slice] {
        if run.slice(name)?.job().is_some() {
            return Err(refusal::still_at_work(name, &cx.invocation(run)));
        }
    }
    let chosen = |record: &SliceRecord| {
        let pinned = record.apply(Transition::Pin).filter(|_| by_owner);
        pinned.as_ref().unwrap_or(record).as_slice()
    };
    let run = if let Some(won) = chosen(record).attempt().filter(|_| saved.is_none()) {
        let (mut run, _) = discard::make_room(lock, run, slice)?;
        run.apply(slice, Transition::Open(won.worktree.clone(), Origin::Won(won.clone().into())))?;
        run.apply(attempt, Transition::Discard)?;
        cx.store.save_run(&run)?;
        // If a crash comes first, `Run::holder` leads from the old name to the new.
        let git_dir = won.worktree.checkout(&cx.repo).git_dir;
        if let Some(meta) = WorktreeMeta::read(&git_dir)? {
            WorktreeMeta { slice: Some(slice.into()), ..meta }.write(&git_dir)?;
        }
        run
    } else {
        let saved = saved.cloned().map_or_else(|| last_save(cx, run, attempt), Ok)?;
        let saved = Saved { slice: chosen(&saved.slice), ..saved };
        let (mut run, _) = discard::make_room(lock, run, slice)?;
        save::bring_back(lock, &mut run, &saved)?;
        run
    };
    cx.emit(Event::Chosen { slice: slice.into(), attempt: record.rounds().attempt.unwrap_or(0) });
    Ok(run)
}
