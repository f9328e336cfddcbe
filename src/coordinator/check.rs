//! `check`: everything that a merge would find, without merging.

use super::Coordinator;
use super::judge::{Depth, Memory};
use crate::error::Result;
use crate::merge::LandMode;
use crate::report::Report;
use crate::store::{Run, Stage};

/// What to check.
#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    /// The slices to judge, each on its own snapshot. If empty, the merge of all is judged.
    pub slices: Vec<String>,
    /// Also run the verify commands.
    pub verify: bool,
}

impl Coordinator {
    /// Checks scope, overlap and contracts, and makes a trial merge. No worktree of a slice and
    /// no branch changes.
    pub fn check(&self, options: &CheckOptions) -> Result<Report> {
        self.deliver(self.check_run(&self.current()?, options, &Memory::default())?)
    }

    pub(super) fn check_run(
        &self,
        run: &Run,
        options: &CheckOptions,
        memory: &Memory,
    ) -> Result<Report> {
        let named = &options.slices;
        let slices = if named.is_empty() {
            self.selection(run, named)?
        } else {
            run.closure(named, options.verify)?
        };
        let ground = self.ground(run, None)?;
        let (works, notes) = self.survey(run, &slices, ground.tip)?;
        let judge = self.judge(run, &ground, &works, memory);
        let trial = if named.is_empty() {
            let reach = if ground.uncommitted { LandMode::Files } else { LandMode::Commit };
            let mut trial = judge.landing(
                &slices,
                Depth { reach, verify: options.verify, hooks: false, for_real: false },
            )?;
            trial.findings.extend(self.unfinished_rounds(run, &works, &[]));
            trial
        } else {
            let mut trial = judge.alone(named)?;
            if options.verify && trial.findings.is_empty() {
                trial.findings = judge.verify_slices(named)?;
                trial.tested =
                    trial.findings.is_empty() && judge.self_verifying(named).count() == named.len();
            }
            trial
        };
        let mut described = self.describe(run, &works)?;
        described.retain(|slice| named.is_empty() || named.contains(&slice.name));
        let notes = [notes, trial.notes].concat();
        Ok(Report {
            slices: described,
            findings: trial.findings,
            notes,
            trial: Some(trial.commit.into()),
            tested: Some(trial.tested),
            ..self.report_on(run)
        })
    }

    /// The `named` slices, or all that have begun, with what they come after or use.
    pub(super) fn selection(&self, run: &Run, named: &[String]) -> Result<Vec<String>> {
        if named.is_empty() {
            return run.closure(
                &run.names(|record| matches!(record.stage, Stage::Open | Stage::Closed)),
                true,
            );
        }
        named.iter().try_for_each(|slice| run.position(slice).map(drop))?;
        run.closure(named, true)
    }
}
