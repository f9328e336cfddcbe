//! `run`: from a plan to tested, merged work.

mod export;
mod round;
mod schedule;

use std::path::PathBuf;

use super::{Coordinator, MergeOptions, StartOptions};
use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::process;
use crate::report::{Event, Report, quote};
use crate::store::{Run, Stage};
pub(super) use export::bundle_refs;
use schedule::Schedule;

/// How a plan is run.
#[derive(Clone, Debug, Default)]
pub struct RunOptions {
    /// How the run begins, if it is not active yet.
    pub start: StartOptions,
    /// How the result lands.
    pub merge: MergeOptions,
    /// How many slices are worked on at once. The default is 20.
    pub jobs: Option<usize>,
    /// Stop before landing, for review.
    pub no_merge: bool,
    /// Slices that get another round although they have finished.
    pub slices: Vec<String>,
    /// What their briefs tell them.
    pub feedback: Option<String>,
    /// A folder that gets the report, the logs and a bundle of the work, on failure too.
    pub export: Option<PathBuf>,
}

/// The command that resumes `run`. It names the run, or the default plan would be taken.
pub(super) fn resume_command(run: &Run) -> String {
    format!("slicetree --run {} run", quote(run.name()))
}

impl Coordinator {
    /// Starts `plan`, runs each slice's command, checks each result, sends failures back for
    /// another round, verifies the merged result and lands it.
    ///
    /// If the run is active, or `plan` is `None`, it resumes without repeating finished slices.
    pub fn run(&self, plan: Option<&Plan>, options: &RunOptions) -> Result<Report> {
        let is_ours =
            |report: &Report| plan.is_none_or(|plan| report.run.as_ref() == Some(&plan.name));
        if let Some(report) = self.already_ended(true)?.filter(is_ours) {
            return Ok(report);
        }
        let plan =
            plan.map_or_else(|| self.current().map(|run| run.plan), |plan| Ok(plan.clone()))?;
        let Some(_only) = self.store.try_lock(&format!("run.{}", plan.name))? else {
            return Err(Error::refused(
                format!("another `slicetree run` is working on run {}", plan.name),
                "wait for it, or stop it",
            ));
        };
        self.require_commands(&plan, options)?;
        self.cancel.listen()?;
        let (started, _) = self.begin(&plan, &options.start, false, true)?;
        if !started.findings.is_empty() {
            let report = started.finish();
            return self.export_report(None, &report, options).map(|()| report);
        }

        let run = self.update(&plan.name, |run| {
            for record in &mut run.slices {
                // Its slicetree was killed, and it must not work beside its successor.
                record.progress.job.as_deref().map_or(Ok(()), process::end_marked)?;
                if options.slices.contains(&record.name) {
                    (record.progress.implemented, record.progress.feedback) =
                        (false, options.feedback.clone());
                }
            }
            Ok(())
        })?;
        self.emit(Event::Started { run: plan.name.clone(), slices: run.names(|_| true) });
        let outcome = Schedule::new(self, &run, options)
            .complete()
            .map_err(|error| self.cancel.check().err().unwrap_or(error));
        match outcome {
            Ok(mut report) => {
                report.notes.splice(0..0, started.notes);
                let report = self.deliver(report)?;
                self.export_report(Some(&run), &report, options).map(|()| report)
            }
            Err(error) => {
                // The first error is the one to report, whatever becomes of the export.
                let report = Report {
                    notes: vec![error.to_string()],
                    ok: false,
                    ..self.report_on(&run).finish()
                };
                let _ = (
                    self.export_work(run.name(), options),
                    self.export_report(Some(&run), &report, options),
                );
                Err(error)
            }
        }
    }

    fn require_commands(&self, plan: &Plan, options: &RunOptions) -> Result<()> {
        if let Some(name) = options.slices.iter().find(|name| plan.slice(name).is_none()) {
            return Err(Error::unknown(
                "slice",
                name,
                plan.slices.iter().map(|slice| slice.name.as_str()),
            ));
        }
        let stored = self.store.run(&plan.name)?;
        let is_done = |name: &String| {
            let record = stored
                .as_ref()
                .and_then(|run| run.record(name).ok())
                .filter(|_| !options.slices.contains(name));
            record.is_some_and(|record| {
                record.progress.implemented
                    || record.landed.is_some()
                    || record.stage == Stage::Discarded
            })
        };
        match plan.slices.iter().find(|slice| {
            slice.command.is_none() && plan.command.is_none() && !is_done(&slice.name)
        }) {
            None => Ok(()),
            Some(slice) => Err(Error::refused(
                format!("slice {} has no `command` to run", slice.name),
                "give it or the whole plan one, or use `slicetree start` and `slicetree merge` around your own implementers",
            )),
        }
    }
}
