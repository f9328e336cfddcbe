//! `clean`: deleting what holds no work.

use super::Coordinator;
use super::claim::Tenant;
use super::judge::Memory;
use super::step::Session;
use crate::error::Result;
use crate::report::{Report, SliceState};
use crate::store::{Run, Stage};
use crate::system::platform;

impl Coordinator {
    /// Deletes the unchanged worktrees that no process is using, of the chosen run or of every
    /// run, and what crashes left behind. With `all`, it also empties the spares, and does not wait
    /// for an implementer that has no process in its worktree to say that it has stopped.
    pub fn clean(&self, all: bool) -> Result<Report> {
        let session = self.session()?;
        let names =
            self.chosen.clone().map_or_else(|| self.store.run_names(), |name| Ok(vec![name]))?;
        let mut report = Report {
            run: names.first().filter(|_| names.len() == 1).cloned(),
            ..Report::default()
        };
        for name in &names {
            let run = self.load(name)?;
            report.target = report.run.is_some().then(|| run.target.name().into());
            session.clean_run(&run, all, &mut report)?;
        }
        let active = self.store.run_names()?;
        session.remove_scratch(|run| all || !active.iter().any(|name| name == run))?;
        session.expire()?;
        let pool = self.spare_pool();
        self.store.sweep(&if all { pool.all()? } else { pool.surplus()? })?;
        self.store.empty_trash()?;
        report.spares = pool.usage()?;
        self.deliver(report)
    }
}

impl Session<'_> {
    fn clean_run(&self, run: &Run, all: bool, report: &mut Report) -> Result<()> {
        let ground = self.ground(run, None)?;
        let works =
            self.examine(run, &run.names(|record| record.stage == Stage::Open), ground.tip)?;
        let memory = Memory::default();
        let judge = self.judge(run, &ground, &works, &memory);
        let roots: Vec<_> =
            works.values().filter_map(|work| Some(work.found.as_ref()?.0.root.as_path())).collect();
        let uses = platform::uses(&roots)?;

        let mut idle = Vec::new();
        for work in works.values().filter(|work| !work.is_changed()) {
            report.notes.extend(work.notes.iter().cloned());
            let is_used = work.found.as_ref().is_some_and(|(checkout, _)| {
                uses.iter().any(|used| used.path.starts_with(&checkout.root))
            });
            // A subagent has no process between its tool calls.
            let tenant = work
                .found
                .as_ref()
                .map_or(Ok(None), |(checkout, _)| Tenant::read(&checkout.git_dir))?;
            let is_attended = work.record.progress.job.is_some()
                || tenant.is_some_and(|tenant| tenant.is_at_work());
            match judge.blocked(work)?.first() {
                Some(finding) => report.notes.push(format!("kept: {}", finding.message)),
                None if is_used => report.notes.push(format!(
                    "kept: a process is using the worktree of {}",
                    work.name()
                )),
                None if is_attended && !all => report.notes.push(format!("kept: the implementer of {} has not stopped; if it was killed, `slicetree clean --all`", work.name())),
None => idle.push(work),
            }
        }
        if !idle.is_empty() {
            let may_end = run.experiment || run.slices.iter().any(|record| record.landed.is_some());
            report.notes.extend(self.retire(run, &idle, SliceState::Unchanged, may_end)?);
        }
        report.slices.extend(self.describe(&self.reload(run, Stage::Closed)?, &works)?);
        Ok(())
    }
}
