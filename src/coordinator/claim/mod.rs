//! `claim`: for agents that are given a worktree first, and say which slice it is for afterwards.

mod attend;
mod guard;
mod tenant;
mod transfer;
mod unclaimed;

use std::path::Path;

use super::Coordinator;
use super::step::Session;
use super::work::Works;
use crate::error::{Error, Result};
use crate::git::Checkout;
use crate::report::{Report, quote, quote_path};
use crate::store::{Run, SliceRecord, Stage};
use crate::system::platform;
use crate::worktree::WorktreeMeta;
pub(crate) use guard::Writer;
pub(crate) use tenant::Seat;
pub(super) use tenant::Tenant;
use transfer::Claimant;
use unclaimed::has_landed;
pub(super) use unclaimed::is_unclaimed;

/// How a slice is claimed.
#[derive(Clone, Debug, Default)]
pub struct ClaimOptions {
    /// Take the slice from a claimant that never said that it stopped, because it was killed.
    pub take_over: bool,
}

impl Coordinator {
    /// Makes the worktree that the coordinator was found from the slice's, and runs `setup` in it.
    ///
    /// That worktree comes from [`reserve`](Self::reserve). A slice has one claimant at a time.
    /// Once that one has stopped, a new claim brings all its work into the new folder. Repeating a
    /// claim only finishes its `setup`. The folder may then have another git directory, so
    /// [`discover`](Self::discover) it anew for what follows.
    ///
    /// ```no_run
    /// use slicetree::{ClaimOptions, Coordinator};
    ///
    /// let folder = Coordinator::discover(".")?.reserve("worker-1", true)?;
    /// // Later, once the worker knows its slice:
    /// let report = Coordinator::discover(&folder)?.claim("store", &ClaimOptions::default())?;
    /// assert_eq!(report.slices[0].path, Some(folder));
    /// # Ok::<(), slicetree::Error>(())
    /// ```
    pub fn claim(&self, slice: &str, options: &ClaimOptions) -> Result<Report> {
        let run = self.current()?;
        if let Some(worktree) = &run.record(slice)?.worktree
            && !worktree.path.exists()
            && worktree.locate(&self.repo)?.is_none()
        {
            // It was removed by hand, and what is left of its work needs a folder to come from.
            self.open(slice)?;
        }
        let mut report = self.report_on(&run);
        self.session()?.claim_here(run.name(), slice, options, &mut report)?;

        let run = self.load(run.name())?;
        if report.findings.is_empty() {
            self.prepare(&run, &[slice.into()], &mut report)?;
        }
        report.slices = self.describe(&run, &Works::new())?;
        report.slices.retain(|described| described.name == slice);
        self.deliver(report)
    }
}

impl Session<'_> {
    fn claim_here(
        &self,
        name: &str,
        slice: &str,
        options: &ClaimOptions,
        report: &mut Report,
    ) -> Result<()> {
        let mut run = self.load(name)?;
        // Recovery may have given this folder another record since it was discovered.
        let here = Checkout::at(&self.repo.here.root)?.unwrap_or_else(|| self.repo.here.clone());
        let mark = self.claimable(&run, slice, &here)?;
        let tenant = Tenant { stopped: false, ..Tenant::read(&here.git_dir)?.unwrap_or_default() };
        if !is_unclaimed(&mark.run) {
            tenant.write(&here.git_dir)?;
            attend::begin_round(run.record_mut(slice)?, &tenant);
            return self.store.save_run(&run);
        }

        self.require_vacant(&run, slice, options)?;
        self.require_turn(&run, slice)?;
        let unclaimed = self.load(&mark.run)?;
        let is_new = run.record(slice)?.worktree.is_none();
        let fits = is_new
            && run.planned(slice)?.after.is_empty()
            && !has_landed(&run)
            && unclaimed.slices[0].fork == run.base;
        if !fits {
            self.require_replaceable(&unclaimed, &run, slice)?;
        }
        if !fits && is_new {
            self.open_slices(&mut run, &[slice.into()], report)?;
            if !report.findings.is_empty() {
                return Ok(());
            }
        }

        let record = run.record_mut(slice)?;
        record.progress.job = None;
        attend::begin_round(record, &tenant);
        let left = mark.run.clone();
        let claimant = Claimant { unclaimed, here, mark, tenant };
        if fits {
            return self.relabel(run, slice, claimant);
        }
        self.exchange(run, slice, claimant)?;
        // What is left in the slice's old folder is the claimant's unchanged files.
        let notes = self.drop_if_idle(&self.load(&left)?, false)?;
        report.notes.extend(notes);
        Ok(())
    }

    /// The mark of `here`, if that is unclaimed or already the slice's.
    fn claimable(&self, run: &Run, slice: &str, here: &Checkout) -> Result<WorktreeMeta> {
        let mark = WorktreeMeta::read(&here.git_dir)?;
        match mark.as_ref().and_then(|mark| Some((mark, mark.slice.as_ref()?))) {
            Some((mark, own))
                if is_unclaimed(&mark.run) || mark.run == run.name() && own == slice =>
            {
                Ok(mark.clone())
            }
            Some((mark, own)) => Err(Error::refused(
                format!("this worktree is that of slice {own} of run {}", mark.run),
                format!("a worktree has one slice, so {slice} needs another implementer"),
            )),
            None => Err(Error::refused(
                format!(
                    "{} is not a worktree that slicetree made for an agent",
                    here.root.display()
                ),
                format!(
                    "after `slicetree claude install`, a subagent with worktree isolation has one; anyone else gets the slice's with `{} open {}`",
                    self.program(run),
                    quote(slice)
                ),
            )),
        }
    }

    /// Fails if someone else may still be working on the slice.
    fn require_vacant(&self, run: &Run, slice: &str, options: &ClaimOptions) -> Result<()> {
        let record = run.record(slice)?;
        if record.worktree.is_none() || options.take_over {
            return Ok(());
        }
        let there = self.worktree_of(run, slice)?;
        let is_taken = match Tenant::read(&there.git_dir)? {
            Some(tenant) => !tenant.stopped || record.progress.job.is_some(),
            None => record.progress.job.is_some() || !platform::uses(&[&there.root])?.is_empty(),
        };
        if !is_taken {
            return Ok(());
        }
        Err(Error::refused(
            format!(
                "slice {slice} is taken: its implementer is at work in {}",
                there.root.display()
            ),
            "change nothing, and report this; only if you were told that the other one was interrupted, claim with `--take-over`",
        ))
    }

    /// Fails while a slice that this one comes after has no result to start from.
    fn require_turn(&self, run: &Run, slice: &str) -> Result<()> {
        if run.record(slice)?.worktree.is_some() {
            return Ok(());
        }
        let is_pending = |record: &SliceRecord| match record.stage {
            Stage::Waiting => true,
            Stage::Open => record.progress.job.is_some(),
            Stage::Closed | Stage::Discarded => false,
        };
        for earlier in run.closure(&run.planned(slice)?.after, false)? {
            if is_pending(run.record(&earlier)?) {
                return Err(Error::refused(
                    format!("slice {slice} comes after {earlier}, which is not finished"),
                    format!("change nothing, and report this; {slice} can be claimed once it is"),
                ));
            }
        }
        Ok(())
    }

    /// Fails if the slice's files would displace the claimant's work, or its working directory.
    fn require_replaceable(&self, unclaimed: &Run, run: &Run, slice: &str) -> Result<()> {
        let root = quote_path(&self.repo.here.root);
        if self.repo.prefix != Path::new("") {
            return Err(Error::refused(
                format!("the files of slice {slice} would replace the folder that you are in"),
                format!("`cd {root}`, and claim again"),
            ));
        }
        let work = self.examine_one(unclaimed, &unclaimed.slices[0], self.tip(unclaimed)?)?;
        if !work.is_changed() {
            return Ok(());
        }
        Err(Error::refused(
            format!("this worktree has changes, and slice {slice} starts from other files"),
            format!(
                "`slicetree --run {} diff` shows them; take them back and claim again, or make them the slice's work with `{} adopt {} {root}`",
                quote(unclaimed.name()),
                self.program(run),
                quote(slice)
            ),
        ))
    }
}
