//! Deciding which slice does what next, until all have passed or none can go on.

use std::collections::BTreeMap;
use std::sync::mpsc;

use super::round::{Round, Verdict};
use super::{RunOptions, resume_command};
use crate::coordinator::judge::Memory;
use crate::coordinator::{Coordinator, MergeOptions};
use crate::error::Result;
use crate::report::{Event, Finding, FindingKind, Report, SliceState};
use crate::store::{Run, Stage};

const DEFAULT_JOBS: usize = 20;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Due,
    Busy,
    /// Its checks passed, and it waits for the slices it uses.
    Checked,
    Passed,
    Failed,
}

pub(super) struct Schedule<'a> {
    coordinator: &'a Coordinator,
    options: &'a RunOptions,
    /// As it was when this command began.
    run: &'a Run,
    states: BTreeMap<String, State>,
    /// The findings of the slices that failed.
    findings: Vec<Finding>,
    notes: Vec<String>,
}

impl<'a> Schedule<'a> {
    pub fn new(coordinator: &'a Coordinator, run: &'a Run, options: &'a RunOptions) -> Self {
        let state = |record: &crate::store::SliceRecord| {
            let is_done = record.stage == Stage::Discarded
                || record.is_over() && (record.progress.implemented || record.landed.is_some());
            (
                record.name.clone(),
                if is_done && !options.slices.contains(&record.name) {
                    State::Passed
                } else {
                    State::Due
                },
            )
        };
        Self {
            coordinator,
            options,
            run,
            states: run.slices.iter().map(state).collect(),
            findings: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub fn complete(mut self) -> Result<Report> {
        let (coordinator, name, memory) = (self.coordinator, self.run.name(), Memory::default());
        let mut report = loop {
            self.drive(&memory)?;
            coordinator.export_work(name, self.options)?;
            let passed = self.those(State::Passed);
            let is_whole = passed.len() == self.states.len();
            let run = coordinator.load(name)?;
            // With every slice named, none is held back for the sake of an earlier round.
            let mut slices: Vec<_> = passed
                .into_iter()
                .filter(|slice| {
                    run.record(slice).is_ok_and(|record| record.stage != Stage::Discarded)
                })
                .collect();
            slices.retain(|slice| {
                run.closure(std::slice::from_ref(slice), true).is_ok_and(|needed| {
                    needed.iter().all(|slice| self.states[slice] == State::Passed)
                })
            });
            if !is_whole && (!self.options.merge.partial || slices.is_empty()) {
                let (works, notes) =
                    coordinator.survey(&run, &run.names(|_| true), coordinator.tip(&run)?)?;
                break Report {
                    slices: coordinator.describe(&run, &works)?,
                    notes,
                    ..coordinator.report_on(&run)
                };
            }
            coordinator.emit(Event::Merging);
            let strict = MergeOptions {
                slices,
                partial: false,
                dry_run: self.options.no_merge,
                ..self.options.merge.clone()
            };
            let report = coordinator.merge_run(name, &strict, &memory)?;
            if !self.send_back_blamed(&report.findings)? {
                let is_partial = self.options.merge.partial && !report.findings.is_empty();
                break if is_partial {
                    coordinator.merge_run(
                        name,
                        &MergeOptions { partial: true, ..strict },
                        &memory,
                    )?
                } else {
                    report
                };
            }
            self.notes.extend(report.notes);
        };
        // A merge looks only at the slices that it may land.
        for slice in report.slices.iter_mut().filter(|slice| slice.state == SliceState::Open) {
            let run = coordinator.load(name)?;
            let works = coordinator.examine(
                &run,
                std::slice::from_ref(&slice.name),
                coordinator.tip(&run)?,
            )?;
            *slice = coordinator.describe(&run, &works)?.swap_remove(run.position(&slice.name)?);
        }
        report.findings.splice(0..0, self.findings);
        self.notes.retain(|note| !report.notes.contains(note));
        report.notes.splice(0..0, self.notes);
        Ok(report)
    }

    fn those(&self, state: State) -> Vec<String> {
        self.run.names(|record| self.states[&record.name] == state)
    }

    fn set(&mut self, slice: &str, state: State) {
        self.states.insert(slice.into(), state);
    }

    fn last_round(&self, slice: &str) -> Result<u32> {
        Ok(self.run.record(slice)?.progress.rounds
            + self.run.plan.rounds_of(self.run.planned(slice)?))
    }

    /// Works until every slice has passed or failed. After an error nothing more is begun, and
    /// the implementers that are running may finish.
    fn drive(&mut self, memory: &Memory) -> Result<()> {
        let (coordinator, run, drop_outside) =
            (self.coordinator, self.run, self.options.merge.drop_outside);
        let (sender, verdicts) = mpsc::channel();
        std::thread::scope(|scope| {
            loop {
                coordinator.cancel.check()?;
                let steps = self.next_steps()?;
                for (slice, step) in steps {
                    let round = Round {
                        coordinator,
                        memory,
                        run: run.name(),
                        last_round: self.last_round(&slice)?,
                        slice,
                        drop_outside,
                    };
                    let sender = sender.clone();
                    self.set(&round.slice, State::Busy);
                    scope.spawn(move || {
                        let work = || {
                            if step == Step::Implement {
                                round.implement()
                            } else {
                                round.conclude(step == Step::Release)
                            }
                        };
                        let verdict = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
                        let _ = sender.send((round.slice, verdict));
                    });
                }
                if self.those(State::Busy).is_empty() {
                    if self
                        .states
                        .values()
                        .all(|state| matches!(state, State::Passed | State::Failed))
                    {
                        return Ok(());
                    }
                } else if let Ok((slice, verdict)) = verdicts.recv() {
                    self.take(
                        &slice,
                        verdict.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?,
                    )?;
                }
            }
        })
    }

    fn next_steps(&mut self) -> Result<Vec<(String, Step)>> {
        let room = self
            .options
            .jobs
            .unwrap_or(DEFAULT_JOBS)
            .max(1)
            .saturating_sub(self.those(State::Busy).len());
        let mut steps = Vec::new();
        let mut has_failed_one = false;
        for slice in [self.those(State::Checked), self.those(State::Due)].concat() {
            let awaited = self.awaited(&slice)?;
            if let Some(failed) = awaited.iter().find(|other| self.states[*other] == State::Failed)
            {
                self.notes.push(format!("{slice} is held back, since it waits on {failed}"));
                self.fail(&slice, format!("waits on {failed}"), Vec::new());
                has_failed_one = true;
            } else if awaited.is_empty() && steps.len() < room {
                let step =
                    if self.states[&slice] == State::Due { Step::Implement } else { Step::Verify };
                steps.push((slice, step));
            }
        }
        // A slice that uses one which comes after it cannot be verified before the merge.
        if steps.is_empty() && !has_failed_one && self.those(State::Busy).is_empty() {
            steps.extend(
                self.those(State::Checked).into_iter().take(1).map(|slice| (slice, Step::Release)),
            );
        }

        let mut opened = Vec::new();
        for (slice, step) in steps {
            if step != Step::Implement || self.open(&slice)? {
                opened.push((slice, step));
            }
        }
        Ok(opened)
    }

    /// The slices that keep this one from its next step.
    fn awaited(&self, slice: &String) -> Result<Vec<String>> {
        let planned = self.run.planned(slice)?;
        let mut awaited = match self.states[slice] {
            State::Due => planned.after.clone(),
            _ if planned.verify.is_none() => Vec::new(),
            _ => self.run.closure(&planned.uses, true)?,
        };
        // Slices that use each other are verified as soon as all have passed their checks.
        let is_mutual = |other: &String| {
            self.run
                .closure(std::slice::from_ref(other), true)
                .is_ok_and(|needed| needed.contains(slice))
        };
        let is_checked = |other: &String| {
            self.states[slice] == State::Checked
                && self.states[other] == State::Checked
                && is_mutual(other)
        };
        awaited.retain(|other| {
            other != slice && self.states[other] != State::Passed && !is_checked(other)
        });
        Ok(awaited)
    }

    /// Gives the slice a worktree if it has none. False if that could not be done.
    fn open(&mut self, slice: &String) -> Result<bool> {
        let session = self.coordinator.session()?;
        let (mut run, mut report) = (self.coordinator.load(self.run.name())?, Report::default());
        if run.record(slice)?.worktree.is_none() {
            session.open_slices(&mut run, std::slice::from_ref(slice), &mut report)?;
        }
        drop(session);
        self.notes.append(&mut report.notes);
        if !report.findings.is_empty() && !self.send_back_blamed(&report.findings)? {
            self.fail(slice, "the slices before it conflict".into(), report.findings.clone());
        }
        Ok(report.findings.is_empty())
    }

    fn take(&mut self, slice: &String, verdict: Verdict) -> Result<()> {
        match verdict {
            Verdict::Checked => {
                self.set(slice, State::Checked);
                let on = self.awaited(slice)?;
                if !on.is_empty() {
                    self.coordinator.emit(Event::Waiting { slice: slice.clone(), on });
                }
            }
            Verdict::Passed(changed) => {
                self.set(slice, State::Passed);
                self.coordinator.emit(Event::Passed { slice: slice.clone(), changed });
            }
            Verdict::Flawed(findings) if self.has_round_left(slice)? => {
                self.send_back(slice, findings)?
            }
            Verdict::Flawed(findings) => {
                self.remember(slice, &findings)?;
                let reason = self.out_of_rounds(slice)?;
                self.fail(slice, reason, findings);
            }
            Verdict::Failed(reason, findings) => {
                self.remember(slice, &findings)?;
                self.fail(slice, reason.into(), findings);
            }
        }
        Ok(())
    }

    fn fail(&mut self, slice: &str, reason: String, findings: Vec<Finding>) {
        self.set(slice, State::Failed);
        self.findings.extend(findings);
        self.coordinator.emit(Event::Failed { slice: slice.into(), reason });
    }

    fn has_round_left(&self, slice: &str) -> Result<bool> {
        let has_command =
            self.run.planned(slice)?.command.is_some() || self.run.plan.command.is_some();
        Ok(has_command
            && self.coordinator.load(self.run.name())?.record(slice)?.progress.rounds
                < self.last_round(slice)?)
    }

    fn out_of_rounds(&mut self, slice: &str) -> Result<String> {
        let rounds = self.last_round(slice)? - self.run.record(slice)?.progress.rounds;
        self.notes.push(format!(
            "{slice} reached the limit of `rounds` ({rounds}); `{}` gives it as many again",
            resume_command(self.run)
        ));
        Ok(format!("out of rounds ({rounds})"))
    }

    /// Makes `findings` the subject of the slice's next round, whenever that comes.
    fn remember(&self, slice: &str, findings: &[Finding]) -> Result<()> {
        let remember = |run: &mut Run| {
            let progress = &mut run.record_mut(slice)?.progress;
            (progress.implemented, progress.findings) = (false, findings.to_vec());
            Ok(())
        };
        self.coordinator.update(self.run.name(), remember).map(drop)
    }

    /// Sends the findings of a merge back to the slices that can mend them. False if one of the
    /// findings is nobody's to mend.
    fn send_back_blamed(&mut self, findings: &[Finding]) -> Result<bool> {
        let mut blamed = BTreeMap::<String, Vec<Finding>>::new();
        for finding in findings {
            // A conflict is resolved once, by the later slice. A file in the way is the user's.
            let slices = match finding.kind {
                FindingKind::Blocked => &[],
                FindingKind::Conflict => &finding.slices[finding.slices.len().saturating_sub(1)..],
                _ => &finding.slices[..],
            };
            let mut able = Vec::new();
            for slice in slices {
                able.extend(self.has_round_left(slice)?.then_some(slice));
            }
            if able.is_empty() {
                for slice in slices {
                    self.remember(slice, std::slice::from_ref(finding))?;
                    self.out_of_rounds(slice)?;
                }
                return Ok(false);
            }
            able.into_iter()
                .for_each(|slice| blamed.entry(slice.clone()).or_default().push(finding.clone()));
        }
        let any = !blamed.is_empty();
        for (slice, findings) in blamed {
            if self.states[&slice] != State::Busy {
                self.send_back(&slice, findings)?;
            }
        }
        Ok(any)
    }

    /// Gives the slice another round, in a worktree where it can see what went wrong.
    fn send_back(&mut self, slice: &String, mut findings: Vec<Finding>) -> Result<()> {
        let (coordinator, name) = (self.coordinator, self.run.name());
        let needs_others = |finding: &&Finding| {
            matches!(finding.kind, FindingKind::Verify | FindingKind::Conflict)
        };
        let involved: Vec<String> = findings
            .iter()
            .filter(needs_others)
            .flat_map(|finding| finding.slices.clone())
            .collect();
        if !involved.is_empty() && coordinator.load(name)?.record(slice)?.worktree.is_some() {
            let mut with = self.run.closure(&involved, true)?;
            with.retain(|other| other != slice);
            let synced = coordinator.sync_run(name, slice, &with)?;
            findings.retain(|finding| {
                finding.kind != FindingKind::Conflict || synced.findings.is_empty()
            });
            for finding in findings
                .iter_mut()
                .filter(|finding| finding.kind == FindingKind::Verify && synced.findings.is_empty())
            {
                finding.hint = "your worktree now holds all the work that this failed on; reproduce it there and mend your part".into();
            }
            findings.extend(synced.findings);
        }
        self.remember(slice, &findings)?;
        self.set(slice, State::Due);
        coordinator.emit(Event::SentBack { slice: slice.clone(), findings });
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Implement,
    Verify,
    /// Passes it on without its verify command, which the merge then runs.
    Release,
}
