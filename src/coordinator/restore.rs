//! `restore`: listing saved work and bringing it back.

use super::Coordinator;
use super::step::{Session, Wish};
use crate::error::{Error, Result};
use crate::git::RefUpdates;
use crate::report::{Recoverable, Report, SliceState, quote};
use crate::store::{Run, Saved, SliceRecord, Stage};
use crate::system::{each, files};

impl Coordinator {
    /// Lists the work that [`restore`](Self::restore) can bring back.
    pub fn recoverable(&self) -> Result<Report> {
        self.recover_if_idle()?;
        let recoverable = each(self.saves()?, |saved| {
            if self.is_empty(&saved)? {
                return Ok(None);
            }
            let mut bytes = 0;
            for change in self
                .repo
                .diff(self.repo.tree_of(saved.slice.fork)?, self.repo.tree_of(saved.commit)?)?
            {
                bytes += change
                    .new
                    .filter(|entry| !entry.is_submodule())
                    .map_or(Ok(0), |entry| self.repo.blob_size(entry.id))?;
            }
            for kept in files::children(&self.store.saved_dir(&saved.id))?
                .iter()
                .filter(|kept| kept.is_dir())
            {
                bytes += files::size(kept)?;
            }
            Ok(Some(Recoverable {
                reference: Saved::reference(&saved.id),
                rescued: Some(self.store.rescue_dir(&saved.id)).filter(|dir| dir.exists()),
                age_seconds: saved.at.age().as_secs(),
                id: saved.id,
                run: saved.run,
                slice: saved.slice.name,
                reason: saved.reason,
                bytes,
            }))
        })?;
        self.deliver(Report {
            recoverable: recoverable.into_iter().flatten().collect(),
            ..Report::default()
        })
    }

    /// Brings back a slice's newest save that holds something, or the save with this id: its
    /// commits, what it had staged, its files and its rescued files. A run that had ended is
    /// active again.
    pub fn restore(&self, slice_or_id: &str) -> Result<Report> {
        let session = self.session()?;
        let saves = self.saves()?;
        let is_meant = |saved: &&Saved| saved.id == slice_or_id || saved.slice.name == slice_or_id;
        let meant = || saves.iter().filter(is_meant);
        let full = meant().find(|saved| !self.is_empty(saved).unwrap_or(false));
        let Some(saved) = full.or_else(|| meant().next()) else {
            let known: std::collections::BTreeSet<_> =
                saves.iter().map(|saved| saved.slice.name.as_str()).collect();
            return Err(Error::unknown("saved slice", slice_or_id, known));
        };
        let (then, slices) = (self.store.run_of(saved)?, [saved.slice.name.clone()]);
        let run = self.host_for(&then, std::slice::from_ref(saved))?;
        let record = run.record(&saved.slice.name)?;
        if record.restored.as_ref() == Some(&saved.id)
            && let Some(worktree) = &record.worktree
            && worktree.locate(&self.repo)?.is_some()
        {
            drop(session);
            let note = format!("{} is back already, and is left as it is", record.name);
            return self.deliver(self.welcome(then.name(), &slices, vec![note])?);
        }
        if record.worktree.is_some() {
            return Err(Error::refused(
                format!("slice {} has a worktree, which is not overwritten", saved.slice.name),
                format!(
                    "`{0} discard {1}` saves and deletes it; then `{0} restore {2}`",
                    self.program(&run),
                    quote(&saved.slice.name),
                    quote(&saved.id)
                ),
            ));
        }
        let notes = session.bring_back(&then, std::slice::from_ref(saved))?;
        drop(session);
        self.deliver(self.welcome(then.name(), &slices, notes)?)
    }

    /// Prepares slices that came back with work, and reports on them.
    pub(super) fn welcome(
        &self,
        name: &str,
        slices: &[String],
        notes: Vec<String>,
    ) -> Result<Report> {
        let run = self.load(name)?;
        let mut report = Report { notes, ..self.report_on(&run) };
        self.prepare(&run, slices, &mut report)?;
        let run = self.load(name)?;
        report.slices = self.describe(&run, &self.examine(&run, slices, self.tip(&run)?)?)?;
        report.slices.retain(|slice| slices.contains(&slice.name));
        Ok(report)
    }

    /// Whether a save holds no change, no commit of its own and no rescued file.
    fn is_empty(&self, saved: &Saved) -> Result<bool> {
        let (commit, fork) = (self.repo.commit(saved.commit)?, saved.slice.fork);
        let kept = files::children(&self.store.saved_dir(&saved.id))?;
        if commit.tree != self.repo.tree_of(fork)? || kept.iter().any(|kept| kept.is_dir()) {
            return Ok(false);
        }
        for parent in commit.parents {
            if parent != fork && !self.repo.is_ancestor(parent, fork)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The saves of the chosen run, or of all, newest first.
    fn saves(&self) -> Result<Vec<Saved>> {
        // A crash can leave a save without its ref, but then its worktree was not deleted.
        let references: std::collections::BTreeSet<_> =
            self.repo.refs(&["refs/slicetree/saved"])?.into_iter().map(|(name, _)| name).collect();
        let mut saves = self.store.saves()?;
        saves.retain(|saved| {
            self.chosen.as_ref().is_none_or(|run| *run == saved.run)
                && references.contains(&Saved::reference(&saved.id))
        });
        Ok(saves)
    }

    /// The run that saves of the run `then` come back into: the active one of that name, or that
    /// one revived.
    pub(super) fn host_for(&self, then: &Run, saves: &[Saved]) -> Result<Run> {
        let discarded = saves.iter().any(|saved| saved.reason == SliceState::Discarded);
        let Some(run) = self.store.run(then.name())? else {
            return Ok(then.ended(if discarded { Stage::Discarded } else { Stage::Closed }));
        };
        match saves.iter().find(|saved| run.record(&saved.slice.name).is_err()) {
            None => Ok(run),
            Some(saved) => Err(Error::refused(
                format!(
                    "the plan of run {} no longer has a slice {}",
                    run.name(),
                    saved.slice.name
                ),
                format!(
                    "put it back in the plan and `{0} amend`, or end that run with `{0} discard`; then repeat the command",
                    self.program(&run)
                ),
            )),
        }
    }
}

impl Session<'_> {
    /// Gives each saved slice its worktree and its fork again. After a crash it can be called again.
    pub(super) fn bring_back(&self, then: &Run, saves: &[Saved]) -> Result<Vec<String>> {
        let mut run = self.host_for(then, saves)?;
        let all = self.store.saves()?;
        let (names, mut wishes) = (run.names(|_| true), Vec::new());
        for saved in saves {
            let record = run.record_mut(&saved.slice.name)?;
            let present = record.worktree.take();
            *record = SliceRecord {
                worktree: present.clone().or_else(|| saved.slice.worktree.clone()),
                restored: if present.is_some() {
                    record.restored.take()
                } else {
                    Some(saved.id.clone())
                },
                ..saved.slice.clone()
            };
            record.builds_on.retain(|other| names.contains(other));
            if present.is_none() {
                let of_worktree = |saved: &Saved| {
                    saved.slice.worktree.as_ref().map(|worktree| worktree.record.clone())
                };
                let rescued = all
                    .iter()
                    .filter(|other| of_worktree(other) == of_worktree(saved))
                    .map(|other| self.store.rescue_dir(&other.id))
                    .collect();
                wishes.push(Wish {
                    slice: record.name.clone(),
                    head: saved.head,
                    staged: saved.staged,
                    files: self.repo.tree_of(saved.commit)?,
                    rescued,
                });
            }
        }
        if wishes.is_empty() {
            let mut updates = RefUpdates::default();
            self.keep(&run, &mut updates)?;
            self.update_refs(&updates, "restore")?;
            return self.store.save_run(&run).map(|()| Vec::new());
        }
        self.create(&mut run, wishes)
    }
}
