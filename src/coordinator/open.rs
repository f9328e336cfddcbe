//! `open`: giving a slice its worktree, on top of the slices that it comes after.

use super::Coordinator;
use super::judge::{Judge, Memory, SYNC_TRAILER};
use super::step::Session;
use super::work::Works;
use crate::error::{Error, Result};
use crate::git::Oid;
use crate::plan::History;
use crate::report::{Finding, Report, quote};
use crate::store::{Run, Stage};

impl Coordinator {
    /// Creates the worktree of a slice that is waiting, or whose worktree was deleted.
    ///
    /// It starts from the present work of the slices that it comes `after`.
    pub fn open(&self, slice: &str) -> Result<Report> {
        let name = self.current()?.plan.name;
        let slices = [slice.to_owned()];
        let session = self.session()?;
        let mut run = self.load(&name)?;
        let mut report = self.report_on(&run);
        match &run.record(slice)?.worktree {
            None => session.open_slices(&mut run, &slices, &mut report)?,
            Some(worktree) if worktree.locate(&self.repo)?.is_none() => {
                run = session.reopen(&run, slice, &mut report)?
            }
            Some(_) => {}
        }
        drop(session);
        self.prepare(&run, &slices, &mut report)?;
        report.slices = self.describe(&run, &Works::new())?;
        report.slices.retain(|described| described.name == slice);
        self.deliver(report)
    }

    /// The work of `slices` as others may build on it: without what they do not own.
    pub(super) fn owned_work(&self, run: &Run, slices: &[String], tip: Oid) -> Result<Works> {
        let mut works = self.examine(run, slices, tip)?;
        works.values_mut().try_for_each(|work| work.drop_outside(&self.repo, run))?;
        Ok(works)
    }

    /// The error for a slice that needs a worktree and has none.
    pub(super) fn not_open(&self, run: &Run, slice: &str) -> Error {
        let verb = if run.record(slice).is_ok_and(|record| record.stage == Stage::Discarded) {
            "restore"
        } else {
            "open"
        };
        Error::refused(
            format!("slice {slice} has no worktree"),
            format!("`{} {verb} {}` gives it one", self.program(run), quote(slice)),
        )
    }
}

impl Judge<'_> {
    /// A commit of the target with the work of `slices`, for another slice to build on. It
    /// descends from `fork`, so that git merges it from there whatever became of the target.
    pub fn footing(
        &self,
        slices: &[String],
        fork: Option<Oid>,
    ) -> Result<Result<Oid, Vec<Finding>>> {
        let (repo, onto) = (&self.coordinator.repo, self.ground.onto);
        let composed = self.compose(slices)?;
        if !composed.findings.is_empty() {
            return Ok(Err(composed.findings));
        }
        // A worktree gets its submodules' commits from the user's checkout.
        self.keep_submodule_commits(slices)?;
        if composed.steps.is_empty()
            && fork.map_or(Ok(true), |fork| repo.is_ancestor(fork, onto))?
        {
            return Ok(Ok(onto));
        }
        let heads = self
            .changed(slices)
            .filter(|_| self.run.plan.history == History::Merge)
            .map(|work| work.head);
        let parents: Vec<_> = [onto].into_iter().chain(fork).chain(heads).collect();
        let sources: Vec<_> = [self.ground.name()]
            .into_iter()
            .chain(composed.steps.iter().map(|(slice, _)| slice.as_str()))
            .collect();
        let message = format!("Build on {}\n\n{SYNC_TRAILER}\n", sources.join(", "));
        repo.commit_writer(&self.ground.home)
            .commit(composed.tree, &parents, message.as_bytes(), None)
            .map(Ok)
    }
}

impl Session<'_> {
    /// Creates the worktrees of `slices` and stores `run`, unless their predecessors conflict.
    pub(super) fn open_slices(
        &self,
        run: &mut Run,
        slices: &[String],
        report: &mut Report,
    ) -> Result<()> {
        let mut earlier = run.closure(slices, false)?;
        earlier.retain(|slice| run.record(slice).is_ok_and(|record| record.stage == Stage::Open));
        let has_landed = run.has_landed();
        let mut ground = None;
        if has_landed || !earlier.is_empty() {
            let mut now = self.ground(run, None)?;
            // With `--base`, the target may not hold what the earlier slices started from.
            if !has_landed && !self.repo.is_ancestor(run.origin, now.tip)? {
                (now.onto, now.tree) = (run.base, self.repo.tree_of(run.base)?);
            }
            ground = Some(now);
        }
        let works = ground.as_ref().map_or_else(
            || Ok(Works::new()),
            |ground| self.owned_work(run, &earlier, ground.tip),
        )?;

        let mut wishes = Vec::new();
        for slice in slices {
            let mut below = run.closure(&run.planned(slice)?.after, false)?;
            below.retain(|other| works.contains_key(other));
            let fork = match ground.as_ref().filter(|_| has_landed || !below.is_empty()) {
                None => run.base,
                Some(ground) => match self
                    .judge(run, ground, &works, &Memory::default())
                    .footing(&below, None)?
                {
                    Ok(fork) => fork,
                    Err(findings) => {
                        report.findings.extend(findings);
                        return Ok(());
                    }
                },
            };
            let record = run.record_mut(slice)?;
            (record.fork, record.offered, record.builds_on) =
                (fork, None, below.into_iter().collect());
            wishes.push(self.wish_at(slice, fork)?);
        }
        report.notes.extend(self.create(run, wishes)?);
        Ok(())
    }

    /// Gives a slice whose worktree was removed by hand a new one, with what is left of its work.
    fn reopen(&self, run: &Run, slice: &str, report: &mut Report) -> Result<Run> {
        let work = self.examine_one(run, run.record(slice)?, self.tip(run)?)?;
        let saved = self.pack(run, &work, crate::report::SliceState::Discarded)?;
        self.save(std::slice::from_ref(&saved))?;
        report.notes.extend(self.remove(run.name(), vec![(saved.clone(), &work)], false)?);
        report.notes.extend(self.bring_back(run, &[saved])?);
        self.load(run.name())
    }
}
