//! Dropping slices and attempts, recoverably.

use super::{StateLock, remove, save};
use crate::error::{Error, Result};
use crate::inspect::{self, Inspection, Works};
use crate::process;
use crate::report::SliceState;
use crate::state::{Run, SliceRecord, Transition};
use crate::store::Saved;

/// Ends their implementers, saves their work and deletes their worktrees. Gives the run afterwards,
/// and that work.
pub(crate) fn slices(
    lock: &StateLock<'_>,
    run: &Run,
    slices: &[String],
    may_end: bool,
) -> Result<(Run, Works)> {
    let (cx, mut run) = (lock.cx, lock.reload(run)?);
    let (open, closed): (Vec<_>, Vec<_>) =
        slices.iter().cloned().partition(|it| run.slice(it).is_ok_and(SliceRecord::is_open));
    // An implementer is ended first, so that all it wrote is saved.
    for slice in &open {
        run.slice(slice)?.job().map_or(Ok(()), process::end_job)?;
    }
    let works = Inspection::of(cx, &run, None, &open)?.works;
    inspect::tell_notes(cx, &works)?;

    closed.iter().try_for_each(|slice| run.apply(slice, Transition::Discard))?;
    // A live `run` must leave them alone even if their worktrees turn out to stay.
    let is_live = cx.is_running(&run);
    for slice in &open {
        let record = run.slice(slice)?;
        // An attempt that has merely lost keeps its standing, and one that the owner drops does not.
        let has_lost = !may_end && (record.has_passed() || record.has_failed());
        if !has_lost && (is_live || record.is_rival()) {
            run.apply(slice, Transition::Stop)?;
        }
    }
    cx.store.save_run(&run)?;
    let all = Vec::from_iter(works.values());
    remove::save_and_remove(lock, &run, &all, SliceState::Discarded, may_end)
        .map(|run| (run, works))
}

/// Saves the slice's worktree, if it has one, and deletes it for another to take its place. Until
/// one has, the slice counts as failed. Gives the run, and whether there was work in it.
pub(crate) fn make_room(lock: &StateLock<'_>, run: &Run, slice: &str) -> Result<(Run, bool)> {
    if !run.slice(slice)?.is_open() {
        return Ok((run.clone(), false));
    }
    let work = inspect::examine_one(lock.cx, run, slice)?;
    let reason = if work.is_changed() { SliceState::Discarded } else { SliceState::Unchanged };
    let saved = Saved { reason: SliceState::Changed, ..save::one(lock, run, &work, reason)? };
    remove::remove(lock, run, vec![(saved, &work)], false)?;
    let run = lock.reload(run)?;
    if run.slice(slice)?.is_open() {
        let why = lock.cx.progress().notes.join("; ");
        return Err(Error::refused(why, "repeat the command once nothing is working in it"));
    }
    Ok((run, work.is_changed()))
}
