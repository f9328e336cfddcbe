//! Deleting the worktrees that were made for an agent and never claimed.

use crate::context::Context;
use crate::error::Result;
use crate::inspect::{self, Inspection};
use crate::report::{SliceState, note};
use crate::state::{Run, is_unclaimed};
use crate::txn::idle::{self, Kept, Occupants};
use crate::txn::{StateLock, remove};

/// Deletes those that are unchanged and idle. It follows a landing, so a failure is only a note.
pub(crate) fn sweep(cx: &Context) {
    let sweep = |name: &String| {
        let lock = StateLock::take(cx)?;
        lock.find(name)?.map_or(Ok(()), |run| remove_if_idle(&lock, &run, Occupants::Unknown))
    };
    for name in cx.store.run_names().unwrap_or_default().iter().filter(|name| is_unclaimed(name)) {
        sweep(name)
            .unwrap_or_else(|error| cx.note(format!("an unclaimed worktree is kept: {error}")));
    }
}

/// Deletes the worktree of the unclaimed `run`, unless it holds work or is in use.
pub(super) fn remove_if_idle(lock: &StateLock<'_>, run: &Run, occupants: Occupants) -> Result<()> {
    let cx = lock.cx;
    let view = Inspection::of(lock.cx, run, None, &run.names(|_| true))?;
    let (idle, kept) = idle::sort(&view, view.works.values(), occupants)?;
    match kept.first() {
        Some((_, Kept::InUse | Kept::ImplementerAtWork)) => return Ok(()),
        Some((work, _)) if let Some(root) = work.root().filter(|_| cx.is_owner()) => {
            cx.note(note::unclaimed_work(root, &cx.invocation(run)));
        }
        Some(_) => {}
        None => drop(remove::save_and_remove(lock, run, &idle, SliceState::Unchanged, true)?),
    }
    inspect::tell_notes(cx, &view.works)
}
