//! Taking a run's slices through their rounds, and on to the merge.
//!
//! The stored state decides every step, and is read again whenever it changes. So another command
//! can discard a slice, amend the plan or end the run at any moment.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc;

use super::step::SliceRun;
use super::watch::{self, Watch};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::land::{self, Merged};
use crate::options::MergeOptions;
use crate::report::{Cause, Event, FindingKind, Invocation, Problem, refusal};
use crate::state::next::{self, Step};
use crate::state::{Needs, Run, SliceRecord};
use crate::txn::{StateLock, open};

/// The slices that are taking a step, each as it was before, with the context that cancels the step.
type Workers = BTreeMap<String, (SliceRecord, Context)>;

pub(crate) struct Scheduler<'a> {
    pub cx: &'a Context,
    /// Says which run it is. Its state is out of date.
    pub run: &'a Run,
    pub invocation: &'a Invocation,
    pub jobs: usize,
}

impl Scheduler<'_> {
    /// Works until the result has landed or no slice can go on. Before each merge, `on_pause` is called.
    pub fn complete(&self, on_pause: &dyn Fn(&Run) -> Result<()>) -> Result<Merged> {
        let options = self.invocation.merge_options();
        loop {
            let run = self.run_rounds()?;
            on_pause(&run)?;
            let has_passed = |slice: &String| run.slice(slice).is_ok_and(SliceRecord::has_passed);
            let mut slices = run.names(|record| !record.is_discarded());
            let count = slices.len();
            slices.retain(|slice| {
                run.closure(&[slice], Needs::ToLand)
                    .is_ok_and(|needed| needed.iter().all(has_passed))
            });
            let unfinished = unfinished(&run);
            if slices.len() < count && (!options.partial || slices.is_empty()) {
                return Ok(Merged::nothing(run, unfinished));
            }

            self.cx.emit(Event::Merging);
            // With every slice named, none is held back for the sake of an earlier round.
            let strict = MergeOptions { slices, partial: false, ..options.clone() };
            let Some(mut merged) = self.merge(&run, &strict)? else { continue };
            if !merged.has_landed()
                && self.send_back(&merged.run, &merged.problems, &BTreeSet::new())?
            {
                continue;
            }
            if options.partial && !merged.has_landed() && !merged.problems.is_empty() {
                let Some(partial) = self.merge(&run, &MergeOptions { partial: true, ..strict })?
                else {
                    continue;
                };
                merged = partial;
            }
            merged.problems.extend(unfinished);
            return Ok(merged);
        }
    }

    /// `None` if another command changed what is to land before it could.
    fn merge(&self, run: &Run, options: &MergeOptions) -> Result<Option<Merged>> {
        let dropped = |run: &Run| run.names(|it| it.is_discarded() || !it.has_passed());
        let is_same =
            |now: &Run| now.plan == run.plan && !now.is_stopped && dropped(now) == dropped(run);
        let merge = |cx: &Context| land::merge(cx, run, options, &is_same);
        watch::as_long_as(self.cx, run, &is_same, merge).or_else(|error| {
            self.cx.cancel.check()?;
            let now = StateLock::take(self.cx)?.reload(run)?;
            let is_obsolete = !is_same(&now) || matches!(error, Error::Interrupted(_));
            if is_obsolete { Ok(None) } else { Err(error) }
        })
    }

    /// Works until no slice can take a step, and gives the run as it then is. After an error
    /// nothing more is begun, and the implementers that are running may finish.
    fn run_rounds(&self) -> Result<Run> {
        let (sender, results) = mpsc::channel();
        let mut watch = Watch::new(self.cx, self.run);
        let mut workers = Workers::new();
        std::thread::scope(|scope| {
            // Begins what can be begun, and gives the run if nothing can.
            let advance = |watch: &mut Watch<'_>, workers: &mut Workers| loop {
                let run = watch.read()?;
                self.cancel_obsolete(workers, run.as_ref())?;
                let run = run.map_or_else(|| self.cx.require_active(self.run), Ok)?;
                if run.is_stopped {
                    return Err(refusal::run_was_stopped(self.invocation));
                }
                let busy = workers.keys().map(String::as_str).collect();
                let Some(steps) = self.next_steps(&run, &busy)? else { return Ok(run) };
                for (slice, step) in steps {
                    let cx = self.cx.for_part();
                    let run = run.clone();
                    let sender = sender.clone();
                    workers.insert(slice.clone(), (run.slice(&slice)?.clone(), cx.clone()));
                    scope.spawn(move || {
                        let worker =
                            SliceRun { cx, run: &run, slice: &slice, invocation: self.invocation };
                        let result = catch_unwind(AssertUnwindSafe(|| worker.take(step)));
                        let _ = sender.send((slice, result));
                    });
                }
            };
            let mut outcome = advance(&mut watch, &mut workers);
            while !workers.is_empty() {
                if let Some((slice, result)) = watch.wait(&results)?
                    && let Some((record, cx)) = workers.remove(&slice)
                    && let Err(error) = result.unwrap_or_else(|panic| resume_unwind(panic))
                    && !self.is_superseded(&record, &cx)
                {
                    outcome = outcome.and(Err(error));
                }
                if outcome.is_ok() {
                    outcome = advance(&mut watch, &mut workers);
                } else if let Ok(run) = watch.read() {
                    let _ = self.cancel_obsolete(&workers, run.as_ref());
                }
            }
            outcome.and_then(|run| self.tell_held_back(&run).map(|()| run))
        })
    }

    /// Cancels the steps whose slices another command has taken from them.
    fn cancel_obsolete(&self, workers: &Workers, run: Option<&Run>) -> Result<()> {
        for (record, part) in workers.values().filter(|(_, part)| part.cancel.check().is_ok()) {
            let is_current = |now: &Run| !now.is_stopped && SliceRun::is_current(record, now);
            // A step that closes its own slice is at its end, and finishes that under the state lock.
            if !run.is_some_and(is_current) {
                let _lock = StateLock::take(self.cx)?;
                part.cancel.cancel_part();
            }
        }
        Ok(())
    }

    /// Whether a step failed only because another command took its slice away.
    fn is_superseded(&self, record: &SliceRecord, part: &Context) -> bool {
        let is_gone = |lock: StateLock<'_>| {
            lock.reload(self.run).is_ok_and(|now| !SliceRun::is_current(record, &now))
        };
        self.cx.cancel.check().is_ok()
            && (part.cancel.check().is_err() || StateLock::take(self.cx).is_ok_and(is_gone))
    }

    /// The steps to begin now; `None` if there is nothing to do but wait. One slice whose step
    /// needs a worktree gets it, and begins at the next call.
    fn next_steps(&self, run: &Run, busy: &BTreeSet<&str>) -> Result<Option<Vec<(String, Step)>>> {
        self.cx.cancel.check()?;
        let steps = next::steps(run, busy, self.jobs)?;
        let is_open = |slice: &str| run.slice(slice).is_ok_and(SliceRecord::is_open);
        let Some((slice, _)) = steps.iter().find(|(slice, _)| !is_open(slice)) else {
            return Ok((!steps.is_empty()).then_some(steps));
        };
        let (lock, mut now) = StateLock::with_run(self.cx, run)?;
        let is_still_due = now.plan == run.plan && now.slice(slice)? == run.slice(slice)?;
        let problems = if is_still_due {
            open::slices(&lock, &mut now, std::slice::from_ref(slice))?
        } else {
            Vec::new()
        };
        drop(lock);
        if !problems.is_empty() && !self.send_back(&now, &problems, busy)? {
            self.on(&now, slice).fail("the slices before it conflict", &problems)?;
        }
        Ok(Some(steps.into_iter().filter(|(it, _)| problems.is_empty() && is_open(it)).collect()))
    }

    fn on<'a>(&'a self, run: &'a Run, slice: &'a str) -> SliceRun<'a> {
        SliceRun { cx: self.cx.for_part(), run, slice, invocation: self.invocation }
    }

    /// Sends problems that showed only beside other slices back to those that can mend them. Says
    /// whether that was possible for all.
    fn send_back(&self, run: &Run, problems: &[Problem], busy: &BTreeSet<&str>) -> Result<bool> {
        let mut blamed = BTreeMap::<&String, Vec<Problem>>::new();
        let mut is_mendable = !problems.is_empty();
        for problem in problems {
            // A conflict is resolved once, by the later slice. A file in the way is the user's.
            let slices = match problem.kind() {
                FindingKind::Blocked => &[],
                FindingKind::Conflict => &problem.slices[problem.slices.len().saturating_sub(1)..],
                _ => &problem.slices[..],
            };
            is_mendable &= slices.iter().any(|slice| run.can_go_on(slice));
            slices.iter().for_each(|slice| blamed.entry(slice).or_default().push(problem.clone()));
        }
        // If all can be mended, those with rounds left go on. Otherwise those with none fail.
        for (slice, problems) in
            blamed.into_iter().filter(|(slice, _)| run.can_go_on(slice) == is_mendable)
        {
            let worker = self.on(run, slice);
            let record = run.slice(slice)?;
            if busy.contains(slice.as_str()) {
                return Ok(false);
            } else if (is_mendable || record.is_open())
                && let Err(error) = worker.reject(problems)
                && !self.is_superseded(record, &worker.cx)
            {
                return Err(error);
            }
        }
        Ok(is_mendable)
    }

    fn tell_held_back(&self, run: &Run) -> Result<()> {
        for (slice, other) in next::held_back(run, &BTreeSet::new())? {
            self.cx.note(format!("{slice} is held back, since it waits on {other}"));
            self.cx.emit(Event::Failed { slice, reason: format!("waits on {other}") });
        }
        Ok(())
    }
}

/// The slices whose round is another's to finish, or was stopped by another command.
fn unfinished(run: &Run) -> Vec<Problem> {
    let is_unexplained = |it: &SliceRecord| it.has_failed() && it.rounds().remarks.is_empty();
    let slices = run.slices.iter().filter(|it| it.job().is_some() || is_unexplained(it));
    slices
        .map(|it| Cause::RoundUnfinished { is_claimed: it.job().is_some() }.of([&it.name]))
        .collect()
}
