//! Taking a run's slices through their rounds.
//!
//! The stored state decides every step, and is read again whenever it changes. So another command
//! can discard a slice, amend the plan or end the run at any moment.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc;

use super::round;
use super::step::SliceRun;
use super::watch::Watch;
use crate::context::Context;
use crate::error::Result;
use crate::report::{Event, FindingKind, Invocation, Problem, refusal};
use crate::state::next::{self, Step};
use crate::state::{Run, SliceRecord};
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
    /// Works until no slice can take a step, and gives the run as it then is. After an error
    /// nothing more is begun, and the implementers that are running may finish.
    pub(super) fn run_rounds(&self) -> Result<Run> {
        let (sender, results) = mpsc::channel();
        let mut watch = Watch::new(self.cx, self.run);
        let mut workers = Workers::new();
        let (mut verified_ahead, mut dismissed) = (None, BTreeSet::new());
        std::thread::scope(|scope| {
            // Begins what can be begun, and gives the run if nothing can.
            let mut advance = |watch: &mut Watch<'_>, workers: &mut Workers| loop {
                let run = watch.read()?;
                self.cancel_obsolete(workers, run.as_ref())?;
                let run = run.map_or_else(|| self.cx.require_active(self.run), Ok)?;
                if run.is_stopped {
                    return Err(refusal::run_was_stopped(self.invocation));
                }
                let busy = workers.keys().map(String::as_str).collect();
                if self.move_contests_on(&run, &busy, &mut dismissed)? {
                    continue;
                }
                let is_verified = |it: &Run| {
                    it.plan == run.plan && next::final_rounds(it) == next::final_rounds(&run)
                };
                if self.jobs > 1
                    && next::has_verify_left(&run)
                    && next::final_rounds(&run).is_some()
                    && !verified_ahead.as_ref().is_some_and(is_verified)
                {
                    let run = verified_ahead.insert(run.clone()).clone();
                    scope.spawn(move || self.verify_ahead(&run));
                }
                let Some(steps) = self.next_steps(&run, &busy)? else { return Ok(run) };
                for (slice, step) in steps {
                    let (cx, run, sender) = (self.cx.for_part(), run.clone(), sender.clone());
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
    pub(super) fn send_back(
        &self,
        run: &Run,
        problems: &[Problem],
        busy: &BTreeSet<&str>,
    ) -> Result<bool> {
        let mut blamed = BTreeMap::<String, Vec<Problem>>::new();
        let mut is_mendable = !problems.is_empty();
        for mut problem in problems.iter().cloned() {
            round::choose_recipients(run, &mut problem)?;
            // A conflict is resolved once, by the later slice. A file in the way is the user's.
            let slices = match problem.kind() {
                FindingKind::Blocked => &[],
                FindingKind::Conflict => &problem.slices[problem.slices.len().saturating_sub(1)..],
                _ => &problem.slices[..],
            };
            is_mendable &= slices.iter().any(|slice| run.can_go_on(slice));
            let slices = slices.iter().chain(problem.also_sent_to());
            slices.for_each(|slice| blamed.entry(slice.clone()).or_default().push(problem.clone()));
        }
        // If all can be mended, those with rounds left go on. Otherwise those with none fail.
        for (slice, problems) in
            blamed.into_iter().filter(|(slice, _)| run.can_go_on(slice) == is_mendable)
        {
            let worker = self.on(run, &slice);
            let record = run.slice(&slice)?;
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
