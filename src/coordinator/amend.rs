//! `amend`: giving a run an edited plan.

use super::Coordinator;
use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::report::{Report, quote};
use crate::store::{SliceRecord, Stage};

impl Coordinator {
    /// Replaces the plan of the run that has `plan`'s name, keeping all work.
    ///
    /// A new slice waits until it is opened. A slice that has a worktree cannot be left out.
    pub fn amend(&self, plan: &Plan) -> Result<Report> {
        let _session = self.session()?;
        let mut run = self.load(self.chosen.as_ref().unwrap_or(&plan.name))?;
        let (mut report, program) = (self.report_on(&run), self.program(&run));
        if plan.name != run.name() {
            return Err(Error::refused(
                format!("this plan is for run {}, not {}", plan.name, run.name()),
                "name that run's plan file",
            ));
        }
        if let Some(lost) = run
            .slices
            .iter()
            .find(|record| record.stage == Stage::Open && plan.slice(&record.name).is_none())
        {
            let hint = format!(
                "keep it in the plan, or drop it first with `{program} discard {}`",
                quote(&lost.name)
            );
            return Err(Error::refused(
                format!("the edited plan has no slice {}, which has a worktree", lost.name),
                hint,
            ));
        }
        report.findings = self.overlaps(plan, Some(run.base))?;
        if report.findings.is_empty() {
            let mut records = Vec::new();
            for slice in &plan.slices {
                let mut record = run.record(&slice.name).cloned().unwrap_or_else(|_| {
                    report.notes.push(format!(
                        "{} is new; `{program} open {}` gives it a worktree",
                        slice.name,
                        quote(&slice.name)
                    ));
                    SliceRecord::waiting(&slice.name, run.base)
                });
                record.builds_on.retain(|other| plan.slice(other).is_some());
                records.push(record);
            }
            (run.plan, run.slices) = (plan.clone(), records);
            self.store.save_run(&run)?;
        }
        report.slices = self.describe(&run, &Default::default())?;
        self.deliver(report)
    }
}
