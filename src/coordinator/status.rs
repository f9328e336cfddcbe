//! `status`, `path` and `diff`: looking without touching.

use std::path::PathBuf;

use super::Coordinator;
use super::work::Works;
use crate::error::{Error, Result};
use crate::git::Checkout;
use crate::plan::DEFAULT_FILES;
use crate::report::{Report, SliceReport, SliceState, Spares, quote, some_of};
use crate::store::{Run, SliceRecord, Stage};
use crate::system::{both, files};
use crate::worktree::uncommitted;

/// The form of a diff.
#[derive(Clone, Debug, Default)]
pub struct DiffOptions {
    /// Give a summary for each file instead of a patch.
    pub stat: bool,
    /// Colour it for a terminal.
    pub color: bool,
}

impl Coordinator {
    /// Where each slice stands, and what it has changed. It takes no lock in any worktree.
    pub fn status(&self) -> Result<Report> {
        let run = self.current()?;
        let (works, notes) = self.survey(&run, &run.names(|_| true), self.tip(&run)?)?;
        self.deliver(Report {
            slices: self.describe(&run, &works)?,
            notes,
            spares: self.spares()?,
            ..self.report_on(&run)
        })
    }

    /// The files that are kept from deleted worktrees for reuse, if there are any.
    pub fn spares(&self) -> Result<Option<Spares>> {
        self.spare_pool().usage()
    }

    /// The folder of a slice's worktree.
    pub fn path(&self, slice: &str) -> Result<PathBuf> {
        Ok(self.worktree_of(&self.current()?, slice)?.root)
    }

    /// The changes of one slice or of each in turn, committed or not, as a patch.
    pub fn diff(&self, slice: Option<&str>, options: &DiffOptions) -> Result<Vec<u8>> {
        let run = self.current()?;
        let slices = slice.map_or_else(|| run.names(|_| true), |slice| vec![slice.into()]);
        let works = self.examine(&run, &slices, self.tip(&run)?)?;
        let changed = slices.iter().map(|slice| &works[slice]).filter(|work| work.is_changed());
        let mut text = Vec::new();
        for work in changed {
            if options.stat && slice.is_none() {
                text.extend(format!("{}:\n", work.name()).bytes());
            }
            text.extend(self.repo.patch(work.fork_tree, work.tree, options.stat, options.color)?);
        }
        Ok(text)
    }

    pub(super) fn worktree_of(&self, run: &Run, slice: &str) -> Result<Checkout> {
        let worktree =
            run.record(slice)?.worktree.as_ref().ok_or_else(|| self.not_open(run, slice))?;
        worktree.locate(&self.repo)?.ok_or_else(|| {
            let hint = format!(
                "`{} open {}` makes it again, with the work that was committed",
                self.program(run),
                quote(slice)
            );
            Error::refused(format!("the worktree of {slice} was removed by hand"), hint)
        })
    }

    pub(super) fn report_on(&self, run: &Run) -> Report {
        Report {
            run: Some(run.name().into()),
            target: Some(run.target.name().into()),
            ..Report::default()
        }
    }

    /// Looks into these slices' worktrees and into the user's checkout. Gives notes too.
    pub(super) fn survey(
        &self,
        run: &Run,
        slices: &[String],
        tip: crate::git::Oid,
    ) -> Result<(Works, Vec<String>)> {
        let (works, strays) = both(|| self.examine(run, slices, tip), || self.strays(run));
        let works = works?;
        let mut notes: Vec<_> =
            slices.iter().flat_map(|slice| works[slice].notes.clone()).collect();
        notes.extend(strays.unwrap_or_else(|error| {
            Some(format!("your checkout was not searched for stray edits: {error}"))
        }));
        Ok((works, notes))
    }

    /// An implementer that edits the user's checkout, not its worktree, leaves its slice unchanged.
    fn strays(&self, run: &Run) -> Result<Option<String>> {
        let home = self.home(run);
        let now = uncommitted::list(&self.repo, &home)?;
        let mut changed = now
            .iter()
            .filter(|(path, version)| run.dirty.get(*path) != Some(version))
            .map(|(path, _)| path)
            .filter(|path| !DEFAULT_FILES.contains(&path.as_str()))
            .peekable();
        Ok(changed.peek().is_some().then(|| {
            format!(
                "changed in {} since the start, and so in no slice: {}",
                home.root.display(),
                some_of(changed)
            )
        }))
    }

    /// Every slice of the run, with the changes of those in `works`.
    pub(super) fn describe(&self, run: &Run, works: &Works) -> Result<Vec<SliceReport>> {
        let describe = |record: &SliceRecord| {
            let work = works.get(&record.name);
            let state = match (record.stage, work) {
                (Stage::Waiting, _) => SliceState::Waiting,
                (Stage::Discarded, _) => SliceState::Discarded,
                (Stage::Open, None) => SliceState::Open,
                (Stage::Open, Some(work)) if work.is_changed() => SliceState::Changed,
                _ if record.landed.is_some() => SliceState::Landed,
                _ => SliceState::Unchanged,
            };
            let mut slice = SliceReport::new(&record.name, state);
            slice.files = work.map(|work| work.file_changes()).unwrap_or_default();
            if let Some(worktree) = &record.worktree {
                slice.path = work.map_or_else(
                    || Some(worktree.path.clone()),
                    |work| Some(work.found.as_ref()?.0.root.clone()),
                );
                slice.branch = worktree.branch.clone();
            }
            let round = record.progress.rounds + u32::from(record.progress.job.is_some());
            if round > 0 {
                let log = self.round_file(run, &record.name, round, "log");
                (slice.rounds, slice.last_words, slice.log) =
                    (Some(round), Some(files::tail(&log)?), Some(log));
            }
            Ok(slice)
        };
        run.slices.iter().map(describe).collect()
    }

    /// The run as it is after an operation that may have ended it, in which case `ending` is the
    /// stage of the slices that were left.
    pub(super) fn reload(&self, before: &Run, ending: Stage) -> Result<Run> {
        Ok(self
            .store
            .run(before.name())?
            .filter(|now| now.id == before.id)
            .unwrap_or_else(|| before.ended(ending)))
    }

    pub(super) fn round_file(
        &self,
        run: &Run,
        slice: &str,
        round: u32,
        extension: &str,
    ) -> PathBuf {
        self.store.logs_dir(run).join(format!("{slice}.{round}.{extension}"))
    }
}
