//! One round of one slice: its implementer's command, then the checks.

use super::resume_command;
use crate::coordinator::Coordinator;
use crate::coordinator::judge::Memory;
use crate::error::Result;
use crate::process::{self, Failure, Job};
use crate::report::{Event, Finding, FindingKind, Report, SliceState, quote};
use crate::store::{Run, Stage};
use crate::system::{files, unique};

/// How a step of a slice ended.
pub(super) enum Verdict {
    /// Its work passed the checks, and its verify command is next.
    Checked,
    /// Whether it changed anything.
    Passed(bool),
    /// Another round may mend this.
    Flawed(Vec<Finding>),
    /// Another round would not help, for this reason.
    Failed(&'static str, Vec<Finding>),
}

pub(super) struct Round<'a> {
    pub coordinator: &'a Coordinator,
    pub memory: &'a Memory,
    pub run: &'a str,
    pub slice: String,
    pub last_round: u32,
    pub drop_outside: bool,
}

impl Round<'_> {
    pub fn implement(&self) -> Result<Verdict> {
        let (coordinator, slices) = (self.coordinator, std::slice::from_ref(&self.slice));
        let mut report = Report::default();
        coordinator.prepare(&coordinator.load(self.run)?, slices, &mut report)?;
        if !report.findings.is_empty() {
            return Ok(Verdict::Failed("setup failed", report.findings));
        }
        let run = coordinator.load(self.run)?;
        if !run.record(&self.slice)?.progress.implemented
            && let Err(Failure { timed_out, how, output }) = self.command(&run)?
        {
            let message = format!("the implementer of {} {how}; its work is kept", self.slice);
            let again = format!("`{}` gives it another round", resume_command(&run));
            let hint = if timed_out {
                format!("finish the task; or raise `timeout` and amend the plan, then {again}")
            } else {
                format!("finish the task; or see the log, then {again}")
            };
            let findings = vec![
                Finding::new(FindingKind::Command, message, hint).of(slices).with_output(output),
            ];
            return Ok(if timed_out {
                Verdict::Failed("timed out", findings)
            } else {
                Verdict::Flawed(findings)
            });
        }

        coordinator.emit(Event::Checking { slice: self.slice.clone() });
        let findings = self.judged(false, |judge| Ok(judge.alone(slices)?.findings))?.0;
        Ok(if findings.is_empty() { Verdict::Checked } else { Verdict::Flawed(findings) })
    }

    fn command(&self, run: &Run) -> Result<Result<(), Failure>> {
        let (coordinator, slice) = (self.coordinator, run.planned(&self.slice)?);
        let round = run.record(&self.slice)?.progress.rounds + 1;
        let [brief, log] = ["md", "log"]
            .map(|extension| coordinator.round_file(run, &self.slice, round, extension));
        files::write(&brief, coordinator.brief_of(run, &self.slice)?)?;

        let script =
            slice.command.as_ref().or(run.plan.command.as_ref()).map_or("", String::as_str);
        let mut command = coordinator.inside(
            run,
            &coordinator.worktree_of(run, &self.slice)?,
            process::shell(script),
        )?;
        command.env("SLICETREE_ROUND", round.to_string()).env("SLICETREE_BRIEF", &brief);
        let job = Job {
            command,
            log,
            input: Some(brief),
            timeout: slice.timeout.or(run.plan.timeout),
            mark: unique(),
        };
        coordinator.update(self.run, |run| {
            run.record_mut(&self.slice).map(|record| record.progress.job = Some(job.mark.clone()))
        })?;
        coordinator.emit(Event::Round {
            slice: self.slice.clone(),
            round,
            rounds: self.last_round,
            log: job.log.display().to_string(),
        });

        let outcome = job.run(&coordinator.cancel)?;
        coordinator.update(self.run, |run| {
            let progress = &mut run.record_mut(&self.slice)?.progress;
            (progress.job, progress.rounds, progress.implemented, progress.broke_off) =
                (None, round, outcome.is_ok(), outcome.is_err());
            if outcome.is_ok() {
                (progress.findings, progress.feedback) = (Vec::new(), None);
            }
            Ok(())
        })?;
        Ok(outcome)
    }

    /// Runs the slice's verify command, unless told to `skip` it, and deletes its worktree if it
    /// changed nothing.
    pub fn conclude(&self, skip: bool) -> Result<Verdict> {
        let (coordinator, slices) = (self.coordinator, std::slice::from_ref(&self.slice));
        let run = coordinator.load(self.run)?;
        let slice = run.planned(&self.slice)?;
        let verifies = slice.verify.is_some() && !skip;
        let (findings, work) = self.judged(verifies, |judge| {
            if verifies { judge.verify_slices(slices) } else { Ok(Vec::new()) }
        })?;
        if !findings.is_empty() {
            return Ok(Verdict::Flawed(findings));
        }
        if work.is_changed() {
            return Ok(Verdict::Passed(true));
        }

        let notes = coordinator.session()?.retire(&run, &[&work], SliceState::Unchanged, false)?;
        coordinator.recovered().notes.extend(work.notes.iter().cloned().chain(notes));
        if coordinator.load(self.run)?.record(&self.slice)?.stage == Stage::Open {
            return Ok(Verdict::Passed(true));
        }
        if slice.task.is_none()
            || slice.optional
            || !slice.contracts.is_empty()
            || slice.verify.is_some()
            || work.record.landed.is_some()
        {
            return Ok(Verdict::Passed(false));
        }
        let program = coordinator.program(&run);
        let message = format!(
            "the implementer of {} changed nothing, and no contract or verify command shows its task done",
            self.slice
        );
        let hint = format!(
            "finish the task; or see whether it was denied permission, then `{}`; or do without it: `{program} discard {}`",
            resume_command(&run),
            quote(&self.slice)
        );
        let output = files::tail(&coordinator.round_file(
            &run,
            &self.slice,
            work.record.progress.rounds,
            "log",
        ))?;
        Ok(Verdict::Failed(
            "changed nothing",
            vec![Finding::new(FindingKind::Command, message, hint).of(slices).with_output(output)],
        ))
    }

    /// Asks a judge who has seen this slice, what it builds on and, if `uses`, what it uses.
    fn judged(
        &self,
        uses: bool,
        ask: impl FnOnce(&crate::coordinator::judge::Judge<'_>) -> Result<Vec<Finding>>,
    ) -> Result<(Vec<Finding>, crate::coordinator::work::Work)> {
        let coordinator = self.coordinator;
        let run = coordinator.load(self.run)?;
        let ground = coordinator.ground(&run, None)?;
        let slices = run.closure(std::slice::from_ref(&self.slice), uses)?;
        let works = if self.drop_outside {
            coordinator.owned_work(&run, &slices, ground.tip)?
        } else {
            coordinator.examine(&run, &slices, ground.tip)?
        };
        Ok((
            ask(&coordinator.judge(&run, &ground, &works, self.memory))?,
            works[&self.slice].clone(),
        ))
    }
}
