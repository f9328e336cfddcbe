//! The steps that `run` takes for one slice. Each reads the stored state and ends by changing it.

use super::round::{self, Verdict};
use super::setup;
use crate::check::weakening;
use crate::context::Context;
use crate::error::Result;
use crate::inspect;
use crate::land::{score, verify};
use crate::report::{Cause, Event, FindingKind, Invocation, Problem, Reproduce, SliceState};
use crate::state::next::{self, Step};
use crate::state::{Needs, Phase, Run, SliceRecord, Transition};
use crate::txn::idle::{self, Occupants};
use crate::txn::{StateLock, remove, sync};

pub(super) struct SliceRun<'a> {
    pub cx: Context,
    /// The run as it was when the step was chosen.
    pub run: &'a Run,
    pub slice: &'a str,
    pub invocation: &'a Invocation,
}

impl SliceRun<'_> {
    /// Whether the slice in `now` is still the one that this step is about.
    pub fn is_current(record: &SliceRecord, now: &Run) -> bool {
        let is_same =
            |now: &SliceRecord| now.has_worktree_of(record) || now.life() == record.life();
        now.slice(&record.name)
            .is_ok_and(|now| is_same(now) && (record.has_failed() || !now.has_failed()))
    }

    /// The state lock and the run, unless another command has taken the slice from this step.
    fn lock(&self) -> Result<(StateLock<'_>, Run)> {
        let (lock, run) = StateLock::with_run(&self.cx, self.run)?;
        self.cancel_unless(Self::is_current(self.run.slice(self.slice)?, &run))?;
        Ok((lock, run))
    }

    pub fn cancel_unless(&self, is_current: bool) -> Result<()> {
        if is_current {
            return Ok(());
        }
        self.cx.cancel.cancel_part();
        self.cx.cancel.check()
    }

    pub fn update<T>(&self, change: impl FnOnce(&mut Run) -> Result<T>) -> Result<(Run, T)> {
        let (_lock, mut run) = self.lock()?;
        let value = change(&mut run)?;
        self.cx.store.save_run(&run).map(|()| (run, value))
    }

    pub fn apply(&self, transition: Transition) -> Result<Run> {
        Ok(self.update(|run| run.apply(self.slice, transition))?.0)
    }

    fn drops_outside(&self) -> bool {
        self.invocation.merge_options().drop_outside
    }

    pub fn take(&self, step: Step) -> Result<()> {
        let taken = if step == Step::Implement {
            self.implement()
        } else {
            self.verify(step == Step::Verify)
        };
        taken.or_else(
            |error| if self.fail_alone().is_ok_and(|did| did) { Ok(()) } else { Err(error) },
        )
    }

    /// If it is the slice's worktree that cannot be looked into, the other slices go on without it.
    fn fail_alone(&self) -> Result<bool> {
        self.cx.cancel.check()?;
        let run = self.cx.require_active(self.run)?;
        let look = || {
            inspect::worktree_of(&self.cx, &run, self.slice)
                .and(inspect::examine_one(&self.cx, &run, self.slice))
        };
        let Err(own) = look() else { return Ok(false) };
        if run.slice(self.slice)?.job().is_some() {
            self.apply(Transition::EndRound { succeeded: false })?;
        }
        let cause = Cause::StepFailed { error: own.with_hint() };
        self.fail("its worktree is unusable", &[cause.of([self.slice])]).map(|()| true)
    }

    fn implement(&self) -> Result<()> {
        let (cx, slice) = (&self.cx, self.slice);
        let problems = setup::slices(cx, self.run, &[slice])?;
        if !problems.is_empty() {
            return self.fail("setup failed", &problems);
        }
        let mut run = cx.require_active(self.run)?;
        if run.slice(slice)?.phase() != Some(&Phase::Implemented) {
            let Some(implemented) = self.round(run)? else { return Ok(()) };
            run = implemented;
        }

        let check = || round::check(cx, &run, slice, self.drops_outside());
        let problems = cx.step(Event::Checking { slice: slice.into() }, check, Vec::is_empty)?;
        if !problems.is_empty() {
            return self.reject(problems);
        }
        let on = next::awaited(&self.apply(Transition::PassChecks)?, slice)?;
        if !on.is_empty() {
            cx.emit(Event::Waiting { slice: slice.into(), on });
        }
        Ok(())
    }

    /// Runs the commit hooks and, if it `may`, the slice's verify and score commands. Deletes its
    /// worktree if it changed nothing.
    fn verify(&self, may: bool) -> Result<()> {
        let (cx, run, slice) = (&self.cx, self.run, self.slice);
        let (planned, is_rival) = (run.planned(slice)?, run.slice(slice)?.is_rival());
        let verifies = may && planned.verify.is_some();
        let needs =
            if verifies || planned.score.is_some() { Needs::ToLand } else { Needs::ToStart };
        let view = round::inspect(cx, run, &run.closure(&[slice], needs)?, self.drops_outside())?;
        let (work, shortfall) = (view.work(slice), round::shortfall(cx, run, view.work(slice))?);
        let mut problems = Vec::new();
        if verifies && shortfall.is_none() {
            problems = verify::each_slice(&view, &[slice.into()])?;
        }
        if problems.iter().any(|it| matches!(it.cause, Cause::VerifySeesCheckout { .. })) {
            return self.fail("verify sees your checkout", &problems);
        }
        // The merge tries the other attempts of what it uses before anyone is sent back.
        let has_others = |other: &String| other != slice && !run.runners_up(other).is_empty();
        let is_deferred = !problems.is_empty() && !is_rival && view.works.keys().any(has_others);
        problems.retain(|_| !is_deferred);
        problems.extend(round::hooks(cx, run, slice, &self.invocation.merge_options())?);
        if !problems.is_empty() {
            weakening::remember_failures(&view, &problems);
            return self.reject_with_used(problems);
        }
        if (is_rival || planned.score.is_some() || work.record.rounds().attempt.is_some())
            && work.is_changed()
        {
            let judged = score::judge(&view, slice, verifies && !is_deferred, None, &mut problems)?;
            if !problems.is_empty() {
                return self.fail("it has no score", &problems);
            }
            self.apply(Transition::Assess(judged))?;
        }
        let (idle, _) = idle::sort(&view, [view.work(slice)], Occupants::Finished)?;
        let remark = round::remarks(shortfall.as_slice(), self.invocation).pop();
        let (lock, mut now) = self.lock()?;
        now.apply(slice, remark.map_or(Transition::PassVerify, Transition::FailUnchanged))?;
        cx.store.save_run(&now)?;
        if !idle.is_empty() {
            inspect::tell_notes(cx, &view.works)?;
            remove::save_and_remove(&lock, &now, &idle, SliceState::Unchanged, false)?;
        }
        cx.emit(match shortfall {
            Some(_) => Event::Failed { slice: slice.into(), reason: "changed nothing".into() },
            None => Event::Passed { slice: slice.into(), changed: idle.is_empty() },
        });
        Ok(())
    }

    pub fn fail(&self, reason: &str, problems: &[Problem]) -> Result<()> {
        self.apply(Transition::Fail(round::remarks(problems, self.invocation)))?;
        self.cx.emit(Event::Failed { slice: self.slice.into(), reason: reason.into() });
        Ok(())
    }

    /// Gives the slice another round, in a worktree where it can see what went wrong, or fails it.
    pub fn reject(&self, mut problems: Vec<Problem>) -> Result<()> {
        let cx = &self.cx;
        let slice = self.slice;
        let run = self.cx.require_active(self.run)?;
        if run.command_of(slice).is_none() {
            return self.fail("no command", &problems);
        }
        if run.has_round_left(slice)? && run.slice(slice)?.is_open() {
            problems = self.bring_in_others(&run, problems)?;
        }
        let remarks = round::remarks(&problems, self.invocation);
        let findings = remarks.iter().map(|remark| remark.finding.clone()).collect();
        let (run, verdict) = self.update(|run| round::reject(run, slice, remarks))?;
        cx.emit(match verdict {
            Verdict::SentBack => Event::SentBack { slice: slice.into(), findings },
            Verdict::OutOfRounds => {
                let rounds = run.plan.rounds_of(run.planned(slice)?);
                let limit = format!("{slice} reached the limit of `rounds` ({rounds})");
                // An attempt gets no more once another has won.
                cx.note(match run.slice(slice)?.is_rival() {
                    true => limit,
                    false => {
                        format!("{limit}; `{}` gives it as many again", self.invocation.resume())
                    }
                });
                Event::Failed { slice: slice.into(), reason: format!("out of rounds ({rounds})") }
            }
        });
        Ok(())
    }

    /// A verify may fail because of a slice that this one uses, so those get a round too.
    fn reject_with_used(&self, mut problems: Vec<Problem>) -> Result<()> {
        let run = self.cx.require_active(self.run)?;
        problems.iter_mut().try_for_each(|problem| round::choose_recipients(&run, problem))?;
        for slice in problems.iter().flat_map(Problem::also_sent_to) {
            let other = SliceRun { cx: self.cx.for_part(), run: &run, slice, ..*self };
            let failures = problems.iter().filter(|it| matches!(it.cause, Cause::Verify { .. }));
            // Another user of it may have sent it back meanwhile, which does as well.
            let _ = other.reject(failures.cloned().collect());
        }
        self.reject(problems)
    }

    /// Syncs the slice with the work that its conflicts and failed tests involve. Gives the
    /// problems as they then stand.
    fn bring_in_others(&self, run: &Run, mut problems: Vec<Problem>) -> Result<Vec<Problem>> {
        let needs_others = |problem: &&Problem| {
            matches!(problem.kind(), FindingKind::Verify | FindingKind::Conflict)
                && !matches!(problem.cause, Cause::TestWeakened { .. } | Cause::Command(_))
        };
        let mut involved: Vec<_> =
            problems.iter().filter(needs_others).flat_map(|it| it.slices.clone()).collect();
        for problem in &problems {
            if let Cause::Contract(broken) = &problem.cause {
                involved.extend(broken.parties.iter().flatten().flatten().cloned());
            }
        }
        if involved.is_empty() {
            return Ok(problems);
        }
        let mut with = run.closure(&involved, Needs::ToLand)?;
        with.retain(|other| other != self.slice);
        let (_, left) = sync::sync(&self.cx, run, self.slice, &with, None)?;
        problems.retain(|problem| problem.kind() != FindingKind::Conflict || left.is_empty());
        for problem in problems.iter_mut().filter(|_| left.is_empty()) {
            if let Cause::Verify { reproduce, .. } = &mut problem.cause {
                *reproduce = Reproduce::Ready;
            }
        }
        Ok([problems, left].concat())
    }
}
