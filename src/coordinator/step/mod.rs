//! The steps that change a repository. Each is written to the journal first, so that whichever
//! command comes next can finish it or roll it back.

mod create;
mod land;
mod prepare;
mod retire;
mod sync;

use std::ops::Deref;

use super::Coordinator;
use crate::error::{Error, Result};
use crate::git::{Oid, RefUpdates};
use crate::report::{Landed, Report};
use crate::store::{Lock, Run};
use crate::worktree::WorktreeMeta;
pub(super) use create::{PORTS, Wish};
pub(super) use land::Outcome;

const STATE: &str = "state";

/// What recovery from a crash did, until a report says so.
#[derive(Default)]
pub(super) struct Recovered {
    pub notes: Vec<String>,
    /// The run whose landing or deletion it finished.
    run: Option<String>,
    landed: Option<Landed>,
    pub discarded: bool,
    pub undone: bool,
}

/// The right to change a repository's runs, worktrees and refs. It is never held while a
/// command of the plan runs.
pub(super) struct Session<'a> {
    coordinator: &'a Coordinator,
    _lock: Lock,
}

impl Deref for Session<'_> {
    type Target = Coordinator;

    fn deref(&self) -> &Coordinator {
        self.coordinator
    }
}

impl Coordinator {
    pub(super) fn session(&self) -> Result<Session<'_>> {
        Session { coordinator: self, _lock: self.store.lock(STATE)? }.recovered()
    }

    /// Recovers from a crash, unless the journal belongs to a command that is still at work.
    pub(super) fn recover_if_idle(&self) -> Result<()> {
        if self.store.has_pending()?
            && let Some(lock) = self.store.try_lock(STATE)?
        {
            Session { coordinator: self, _lock: lock }.recovered()?;
        }
        Ok(())
    }

    /// The report of a command that had nothing left to do once its earlier, interrupted self
    /// was finished. Without this it would fail, or turn to another run. A command that is for
    /// `landing` has not succeeded if the run was discarded.
    pub(super) fn already_ended(&self, landing: bool) -> Result<Option<Report>> {
        if !self.store.has_pending()? {
            return Ok(None);
        }
        let here = WorktreeMeta::read(&self.repo.here.git_dir)?.map(|mark| mark.run);
        self.session()?;
        let (run, landed) = {
            let recovered = self.recovered();
            (recovered.run.clone(), recovered.landed.clone())
        };
        let is_meant = match self.chosen.clone().or(here) {
            None => match self.current() {
                Err(Error::NoRun) => true,
                other => other.is_ok_and(|other| other.experiment),
            },
            meant => meant == run,
        };
        let active = self.store.run_names()?;
        if !is_meant || run.as_ref().is_none_or(|run| active.contains(run)) {
            return Ok(None);
        }
        if landing && self.recovered().discarded {
            return Err(Error::refused(
                "the run has ended: a `discard` that was interrupted is now finished",
                "`slicetree restore` lists what can be brought back",
            ));
        }
        self.deliver(Report { run, landed, ..Report::default() }).map(Some)
    }

    /// Changes the stored state of a run.
    pub(super) fn update(
        &self,
        name: &str,
        change: impl FnOnce(&mut Run) -> Result<()>,
    ) -> Result<Run> {
        let _session = self.session()?;
        let mut run = self.load(name)?;
        change(&mut run)?;
        self.store.save_run(&run).map(|()| run)
    }
}

impl Session<'_> {
    fn recovered(self) -> Result<Self> {
        if self.store.has_pending()? {
            self.repo.release_ref_locks(&self.store.pending_refs_file())?;
            let mut notes = self.recover_creation()?;
            notes.extend(self.recover_removal()?);
            notes.extend(self.recover_landing()?);
            notes.extend(self.recover_sync()?);
            notes.extend(self.recover_claim()?);
            self.coordinator.recovered().notes.extend(notes);
        }
        Ok(self)
    }

    pub fn update_refs(&self, updates: &RefUpdates, reason: &str) -> Result<()> {
        self.repo.update_refs(
            updates,
            &format!("slicetree: {reason}"),
            &self.store.pending_refs_file(),
        )
    }

    /// Adds the update that protects the commits which `run` names from `git gc`.
    pub fn keep(&self, run: &Run, updates: &mut RefUpdates) -> Result<()> {
        self.repo
            .keep_alive_commit(&run.commits())
            .map(|keeper| updates.set(&run.keep_ref(), keeper))
    }

    /// Protects a trial's commits from `git gc` while slow commands run on them.
    pub fn keep_trial(&self, run: &Run, commits: &[Oid]) -> Result<()> {
        let mut updates = RefUpdates::default();
        updates.set(&run.trial_ref(), self.repo.keep_alive_commit(commits)?);
        self.update_refs(&updates, "trial")
    }

    /// Forgets the saved work and the logs that have had their time.
    pub fn expire(&self) -> Result<()> {
        let (mut waste, references): (Vec<_>, Vec<_>) = self.store.expired()?.into_iter().unzip();
        let mut updates = RefUpdates::default();
        references.iter().for_each(|reference| updates.delete(reference));
        self.update_refs(&updates, "expire")?;
        waste.extend(self.store.expired_logs()?);
        if waste.is_empty() { Ok(()) } else { self.store.sweep(&waste) }
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        // An open journal entry may still need what is in an area. A failed sweep is retried by the next.
        if !std::thread::panicking() && self.store.has_pending().is_ok_and(|pending| !pending) {
            let _ = self.store.sweep(&self.spare_pool().surplus().unwrap_or_default());
        }
    }
}
