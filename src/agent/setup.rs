//! Getting a new worktree ready for work: the `post-checkout` hook, then the plan's `setup`.

use crate::context::Context;
use crate::error::Result;
use crate::git::{Change, Checkout};
use crate::inspect::{self, Work};
use crate::jobs::Runner;
use crate::report::{Cause, Event, Problem};
use crate::state::{Run, SliceRecord, Transition};
use crate::system::{Timestamp, disk, each, files};
use crate::txn::StateLock;
use crate::worktree::setup::{self, Writer};
use crate::worktree::{Setup, Worktree, leftovers, setup_alive_file, started};

/// Sets up those of `slices` that need it.
pub(crate) fn slices(cx: &Context, run: &Run, slices: &[impl AsRef<str>]) -> Result<Vec<Problem>> {
    let due = slices
        .iter()
        .map(AsRef::as_ref)
        .filter(|slice| run.slice(slice).is_ok_and(SliceRecord::needs_setup));
    Ok(each(due, |slice| one(cx, run, slice))?.into_iter().flatten().collect())
}

fn one(cx: &Context, run: &Run, slice: &str) -> Result<Option<Problem>> {
    let holder = format!("another command's `setup` of {slice}");
    let _turn = cx.lock(&[format!("setup.{}.{slice}", run.name())], &holder)?;
    let run = cx.require_active(run)?;
    let record = run.slice(slice)?;
    let Some(stored) = record.worktree().filter(|_| record.needs_setup()) else { return Ok(None) };
    let Some(checkout) = stored.locate(&cx.repo)? else { return Ok(None) };
    cx.step(
        Event::Setup { slice: slice.into() },
        || run_in(cx, &run, slice, stored, &checkout),
        Option::is_none,
    )
}

fn run_in(
    cx: &Context,
    run: &Run,
    slice: &str,
    stored: &Worktree,
    checkout: &Checkout,
) -> Result<Option<Problem>> {
    let runner = Runner { is_setup: true, ..Runner::new(cx, run, checkout, Some(slice)) };
    runner.end_leftovers()?;
    let store = |worktree: &Worktree| {
        StateLock::take(cx)?
            .update(run, |run| run.apply(slice, Transition::UpdateWorktree(worktree.clone())))
    };

    // What is the slice's now stays so. A file that a killed `setup` may have written is not,
    // if this one writes it again.
    let before = inspect::examine_one(cx, run, slice)?;
    let last_ran = setup::last_ran(checkout)?;
    let is_own = |it: &&Change| {
        it.new.is_none() || setup::writer(&stored.setup, last_ran, checkout, it) == Writer::Slice
    };
    let own = before.changes.iter().filter(is_own).map(|change| change.path.clone()).collect();
    let mut worktree = before.record.worktree().unwrap_or(stored).clone();
    worktree.setup = Setup::Begun { at: Timestamp::next_tick(&checkout.root)?, own };
    let begun = store(&worktree)?;

    started::setup(&checkout.git_dir)?;
    let outcome =
        runner.post_checkout(before.head).and_then(|()| runner.setup(Some(slice), before.files));
    // Another command has deleted the worktree, and could not end what was started after that.
    if !files::exists(&checkout.git_dir)? {
        leftovers::end(&[&checkout.git_dir])?;
    }
    // The end gets a tick of its own, so that nothing written before or after it is in doubt.
    Timestamp::next_tick(&checkout.root)?;
    files::write(&setup_alive_file(checkout), "ended\n")?;
    Timestamp::next_tick(&checkout.root)?;
    let Work { record, .. } = inspect::examine_one(cx, &begun, slice)?;
    let setup = if matches!(outcome, Ok(Ok(()))) { Setup::Done } else { Setup::Due };
    let worktree = Worktree { setup, ..record.worktree().unwrap_or(&worktree).clone() };
    // Emptied by a power cut, they would be the slice's changes.
    disk::flush(&Vec::from_iter(worktree.setup_changes.iter().map(|(it, _)| checkout.file(it))))?;
    store(&worktree)?;
    Ok(outcome?.err().map(|failure| Cause::Command(failure).of([slice])))
}
