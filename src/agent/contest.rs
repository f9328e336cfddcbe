//! Competing attempts under `run`: beginning them, choosing the best, and trying the others.

use std::collections::BTreeSet;

use super::schedule::Scheduler;
use super::{round, setup};
use crate::context::Context;
use crate::error::Result;
use crate::inspect::Work;
use crate::land::trial::{self, TrialOptions};
use crate::land::{self, Merged};
use crate::options::MergeOptions;
use crate::plan::History;
use crate::report::{Event, FindingKind, note};
use crate::state::contest::{self, Step};
use crate::state::{Run, Transition};
use crate::store::Saved;
use crate::txn::{StateLock, choose, discard};

impl Scheduler<'_> {
    /// Takes a step for a slice that has attempts, and says whether there was one. Attempts are
    /// `dismissed` only once, since a worktree may refuse to go.
    pub(super) fn move_contests_on(
        &self,
        run: &Run,
        busy: &BTreeSet<&str>,
        dismissed: &mut BTreeSet<Vec<String>>,
    ) -> Result<bool> {
        let next = |run: &Run| -> Result<_> {
            let is_new =
                |step: &Step| !matches!(step, Step::Dismiss(all) if dismissed.contains(all));
            Ok(contest::steps(run, busy)?.into_iter().find(|(_, step)| is_new(step)))
        };
        if next(run)?.is_none() {
            return Ok(false);
        }
        let (lock, run) = StateLock::with_run(self.cx, run)?;
        let Some((slice, step)) = next(&run)? else { return Ok(true) };
        match step {
            Step::Begin => drop(lock.update(&run, |run| run.add_attempts(&slice))?),
            Step::Choose(best) => drop(choose::attempt(&lock, &run, (&best, None), false)?),
            Step::End(transition) => {
                let event = match *transition {
                    Transition::Fail(_) => {
                        Event::Failed { slice: slice.clone(), reason: "no attempt passed".into() }
                    }
                    _ => Event::Passed { slice: slice.clone(), changed: false },
                };
                lock.update(&run, |run| run.apply(&slice, *transition))?;
                self.cx.emit(event);
            }
            Step::Dismiss(attempts) => {
                discard::slices(&lock, &run, &attempts, false)?;
                dismissed.insert(attempts);
            }
        }
        Ok(true)
    }

    /// Gives a slice another of its attempts if that mends a merge, and says whether the merge is to
    /// be repeated. No slice gets an attempt that it has `tried` with the same other work.
    pub(super) fn try_runners_up(
        &self,
        merged: &Merged,
        options: &MergeOptions,
        tried: &mut BTreeSet<String>,
    ) -> Result<bool> {
        let Merged { run, problems, .. } = merged;
        let is_mendable =
            !problems.is_empty() && problems.iter().all(|it| it.kind() != FindingKind::Blocked);
        if !is_mendable || options.slices.iter().all(|slice| run.runners_up(slice).is_empty()) {
            return Ok(false);
        }
        let search = |cx: &Context| better_attempt(cx, merged, options, tried).map(Some);
        let better = match self.unless_overtaken(run, search)? {
            None => return Ok(true),
            Some(None) => return Ok(false),
            Some(Some(better)) => better,
        };
        let (lock, now) = StateLock::with_run(self.cx, run)?;
        let slice = run.slice(&better)?.slice_name();
        if now.slice(slice)? == run.slice(slice)? {
            let was = run.slice(slice)?.log_name();
            let now = choose::attempt(&lock, &now, (&better, None), false)?;
            let remarks = round::remarks(problems, &self.cx.invocation(run));
            let now = match now.slice(&was)?.is_discarded() {
                true => lock.update(&now, |run| run.apply(&was, Transition::Displace(remarks)))?,
                false => now,
            };
            self.cx.note(note::runner_up_goes_on(&was, &better));
            tried.extend([was, better]);
            drop(lock);
            // A worktree that is about to land and go needs no `setup`.
            if options.dry_run {
                setup::slices(self.cx, &now, &[slice])?;
            }
        }
        Ok(true)
    }
}

/// The best attempt with which the whole result passes or, failing that, the slices of one problem.
fn better_attempt(
    cx: &Context,
    merged: &Merged,
    options: &MergeOptions,
    tried: &BTreeSet<String>,
) -> Result<Option<String>> {
    let Merged { run, problems, .. } = merged;
    let whole = land::selection(run, &options.slices)?;
    let mut suspects = whole.clone();
    suspects.sort_by_key(|slice| !problems.iter().any(|problem| problem.names(slice)));
    let mut trials = vec![(whole, suspects, true)];
    for problem in problems.iter().filter(|problem| !problem.slices.is_empty()) {
        // Their commits have those of the attempt that they were built on.
        let keeps_history = run.plan.history == History::Merge;
        let later = run.names(|it| {
            keeps_history && !it.is_rival() && it.builds_on().any(|on| problem.names(on))
        });
        let slices = land::selection(run, &[&problem.slices[..], &later].concat())?;
        if trials.iter().all(|(others, ..)| *others != slices) {
            trials.push((slices.clone(), slices, problem.kind() == FindingKind::Verify));
        }
    }
    for (slices, suspects, verify) in trials {
        for attempt in
            suspects.iter().flat_map(|it| run.runners_up(it)).filter(|it| !tried.contains(it))
        {
            // One whose save has expired, or whose worktree could not be deleted, is passed over.
            let Ok(saved) = choose::last_save(cx, run, &attempt) else { continue };
            let saved = Saved { slice: saved.slice.as_slice(), ..saved };
            let mut view = round::inspect(cx, run, &slices, false)?;
            view.works.insert(saved.slice.name.clone(), Work::of_save(&cx.repo, &saved)?);
            let view = if options.drop_outside { view.without_outside()? } else { view };
            let depth = TrialOptions {
                verify,
                commits: verify,
                blame: false,
                ..TrialOptions::rehearsal(&view, options)
            };
            if trial::run(&view, &slices, depth)?.problems.is_empty() {
                return Ok(Some(attempt));
            }
        }
    }
    Ok(None)
}
