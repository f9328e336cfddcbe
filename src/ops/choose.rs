//! `choose`: the owner's pick among a slice's attempts.

use super::open::set_up_with_work;
use super::select::current;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::report::{Report, note};
use crate::state::{Run, SliceRecord, Transition};
use crate::store::Saved;
use crate::txn::{StateLock, choose, discard};

pub(crate) fn choose(cx: &Context, attempt: &str) -> Result<Report> {
    let (lock, run) = StateLock::with_run(cx, &current(cx)?)?;
    let attempts = run.names(SliceRecord::is_rival);
    if !attempts.iter().any(|known| known == attempt) {
        return Err(Error::unknown("attempt", attempt, attempts.iter().map(String::as_str)));
    }
    put_in_place(lock, &run, attempt, None)
}

/// Makes the attempt, as it is or as it was `saved`, its slice's work for good.
pub(super) fn put_in_place(
    lock: StateLock<'_>,
    run: &Run,
    attempt: &str,
    saved: Option<&Saved>,
) -> Result<Report> {
    let (cx, slice) = (lock.cx, run.slice(attempt)?.slice_name());
    let own = run.slice(slice)?;
    let run = if own.is_open() && own.log_name() == attempt && saved.is_none() {
        lock.update(run, |run| run.apply(slice, Transition::Pin))?
    } else {
        let run = choose::attempt(&lock, run, (attempt, saved), true)?;
        if own.is_open() && own.rounds().attempt.is_some() && own.log_name() != attempt {
            cx.note(format!("`{}` goes back", cx.invocation(&run).on("choose", &own.log_name())));
        }
        run
    };
    let others = run.names(|it| it.is_rival() && it.slice_name() == slice && !it.is_discarded());
    discard::slices(&lock, &run, &others, false)?;
    cx.note(format!("{slice} has the work of {attempt}"));
    let is_of_other_attempt = |it: &Saved| it.slice.name == slice && it.slice.log_name() != attempt;
    let landings = cx.store.landings()?.flatten();
    let mut saves = landings.filter(|it| !it.undone && it.run.id == run.id).flat_map(|it| it.saves);
    if let Some(landed) = saves.find(is_of_other_attempt) {
        cx.note(note::other_attempt_landed(&landed.slice.log_name(), attempt));
    }
    drop(lock);
    set_up_with_work(cx, &run, &[slice.into()])
}
