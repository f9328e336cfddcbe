//! `discard`: dropping slices, recoverably.

use super::Coordinator;
use crate::error::Result;
use crate::report::{Report, SliceState, quote};
use crate::store::Stage;

impl Coordinator {
    /// Saves these slices, or all if none is named, and deletes their worktrees. The run ends
    /// when no slice is left.
    pub fn discard(&self, slices: &[String]) -> Result<Report> {
        if let Some(report) = self.already_ended(false)? {
            return Ok(report);
        }
        let name = self.current()?.plan.name;
        let session = self.session()?;
        let mut run = self.load(&name)?;
        slices.iter().try_for_each(|slice| run.position(slice).map(drop))?;
        let gone = run.names(|record| record.stage == Stage::Discarded);
        let is_chosen =
            |name: &String| slices.contains(name) || slices.is_empty() && !gone.contains(name);
        let works = self.examine(
            &run,
            &run.names(|record| record.stage == Stage::Open && is_chosen(&record.name)),
            self.tip(&run)?,
        )?;

        for record in run.slices.iter_mut().filter(|record| {
            record.stage != Stage::Open && record.landed.is_none() && is_chosen(&record.name)
        }) {
            record.stage = Stage::Discarded;
        }
        self.store.save_run(&run)?;
        let mut report = self.report_on(&run);
        report.notes.extend(works.values().flat_map(|work| work.notes.clone()));
        report.notes.extend(session.retire(
            &run,
            &works.values().collect::<Vec<_>>(),
            SliceState::Discarded,
            true,
        )?);
        let after = self.reload(&run, Stage::Discarded)?;
        for work in works.values().filter(|work| {
            work.is_changed() && after.record(work.name()).is_ok_and(|record| record.is_over())
        }) {
            report.notes.push(format!(
                "`{} restore {}` brings {} back within 14 days",
                self.program(&run),
                quote(work.name()),
                work.name()
            ));
        }
        report.slices = self.describe(&after, &works)?;
        report.slices.retain(|slice| is_chosen(&slice.name));
        self.deliver(report)
    }
}
