//! Getting a new worktree ready for work: the `post-checkout` hook, then the plan's `setup`.

use crate::coordinator::Coordinator;
use crate::error::Result;
use crate::git::Change;
use crate::process::{self, Job};
use crate::report::{Event, Finding, FindingKind, Report};
use crate::store::Run;
use crate::system::{Timestamp, each};
use crate::worktree::Snapshot;

impl Coordinator {
    /// Prepares those of `slices` that are not ready, and adds to `report` what went wrong.
    pub(in crate::coordinator) fn prepare(
        &self,
        run: &Run,
        slices: &[String],
        report: &mut Report,
    ) -> Result<()> {
        let is_due = |slice: &&String| {
            run.record(slice).is_ok_and(|record| {
                record.worktree.as_ref().is_some_and(|worktree| !worktree.ready)
            })
        };
        for outcome in
            each(slices.iter().filter(is_due), |slice| self.prepare_one(run.name(), slice))?
        {
            report.notes.extend(outcome.notes);
            report.findings.extend(outcome.findings);
        }
        Ok(())
    }

    fn prepare_one(&self, name: &str, slice: &str) -> Result<Report> {
        let mut report = Report::default();
        let _turn = self.store.lock(&format!("setup.{name}.{slice}"))?;
        let run = self.load(name)?;
        let record = run.record(slice)?;
        let Some(worktree) = record.worktree.as_ref().filter(|worktree| !worktree.ready) else {
            return Ok(report);
        };
        let Some(checkout) = worktree.locate(&self.repo)? else {
            return Ok(report);
        };
        self.emit(Event::Setup { slice: slice.into() });
        // A setup whose slicetree was killed may still be running.
        process::end_marked(&worktree.record)?;

        let before = Snapshot::take(&self.repo, &checkout)?;
        let began = Timestamp::next_tick(&checkout.root)?;
        let execute = |command, what: &str| {
            let mut job = Job::new(
                self.inside(&run, &checkout, command)?,
                self.store.logs_dir(&run).join(format!("{slice}.{what}.log")),
            );
            (job.timeout, job.mark) = (run.plan.timeout, worktree.record.clone());
            job.run(&self.cancel)
        };
        let head = before.head.commit.unwrap_or(record.fork);
        if let Some(hook) = self
            .repo
            .hooks_of(&self.home(&run))
            .command("post-checkout", [head.null().to_string(), head.to_string(), "1".into()])
            && let Err(failure) = execute(hook, "post-checkout")?
        {
            report.notes.push(format!(
                "the post-checkout hook {} in {slice}: {}",
                failure.how, failure.output
            ));
        }
        // What an interrupted setup wrote is still setup's, so that is recorded first.
        let outcome = run
            .plan
            .setup
            .as_ref()
            .map_or(Ok(Ok(())), |setup| execute(process::shell(setup), "setup"));
        let ended = Timestamp::next_tick(&checkout.root)?;

        // Where the slice had work before, what is there now is still its work.
        let own = self.repo.diff(self.repo.tree_of(record.fork)?, before.tree)?;
        let is_own = |change: &Change| {
            own.binary_search_by(|own| own.path.cmp(&change.path)).is_ok()
                && !worktree.setup_changes.contains(&(change.path.clone(), change.old))
        };
        let changes = self.repo.diff(before.tree, Snapshot::take(&self.repo, &checkout)?.tree)?;
        self.update(name, |run| {
            if let Some(stored) = run
                .record_mut(slice)?
                .worktree
                .as_mut()
                .filter(|stored| stored.record == worktree.record)
            {
                stored.ready = matches!(outcome, Ok(Ok(())));
                stored.furnished.push((began, ended));
                stored.setup_changes.extend(
                    changes
                        .into_iter()
                        .filter(|change| !is_own(change))
                        .map(|change| (change.path, change.new)),
                );
            }
            Ok(())
        })?;
        if let Err(failure) = outcome? {
            let hint = "mend `setup` in the plan, or what it needs, and repeat the command";
            let finding = Finding::new(
                FindingKind::Command,
                format!("`setup` {} in {slice}", failure.how),
                hint,
            );
            report.findings.push(finding.of([slice]).with_output(failure.output));
        }
        Ok(report)
    }
}
