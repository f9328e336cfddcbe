//! The operations, one file each. `step` has the crash-safe steps that they share, and `judge`
//! the checks.

mod adopt;
mod amend;
mod brief;
mod check;
mod claim;
mod clean;
mod discard;
mod experiment;
mod fork;
mod ground;
mod judge;
mod merge;
mod open;
mod restore;
mod run;
mod start;
mod status;
mod step;
mod sync;
mod undo;
mod work;

use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::error::{Error, Result};
use crate::git::{Checkout, Repo};
use crate::process::{Cancel, environment};
use crate::report::{Event, Report, quote};
use crate::store::{Run, Store};
use crate::worktree::{Spares, WorktreeMeta};
pub use check::CheckOptions;
pub use claim::ClaimOptions;
pub(crate) use claim::{Seat, Writer};
pub use experiment::TryOptions;
pub use merge::MergeOptions;
pub use run::RunOptions;
pub use start::{StartOptions, init};
pub use status::DiffOptions;
use step::Recovered;

type Observer = Box<dyn Fn(&Event) + Send + Sync>;

/// Does slicetree's work in one repository.
///
/// It holds no state of a run: each operation reads that afresh, and first finishes or rolls
/// back whatever a crash interrupted. Any number of coordinators, in any number of processes,
/// may work in one repository. Git's configuration is read once, by [`discover`](Self::discover).
pub struct Coordinator {
    repo: Repo,
    store: Store,
    chosen: Option<String>,
    observer: Option<Observer>,
    cancel: Cancel,
    recovered: Mutex<Recovered>,
}

impl Coordinator {
    /// Finds the repository that `dir` is in, whatever `GIT_DIR` and its like say.
    pub fn discover(dir: impl AsRef<Path>) -> Result<Self> {
        let repo = Repo::discover(dir.as_ref())?;
        let store = Store::new(&repo.common_dir);
        Ok(Self {
            repo,
            store,
            chosen: None,
            observer: None,
            cancel: Cancel::default(),
            recovered: Mutex::default(),
        })
    }

    /// Chooses the run to work on. Without this it is the run whose worktree the coordinator
    /// was found from, or else the only one.
    pub fn with_run(mut self, name: impl Into<String>) -> Self {
        self.chosen = Some(name.into());
        self
    }

    /// Tells `observer` of progress, from any thread.
    pub fn with_events(mut self, observer: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.observer = Some(Box::new(observer));
        self
    }

    /// A handle that stops this coordinator's operations.
    pub fn cancel_handle(&self) -> Cancel {
        self.cancel.clone()
    }

    /// The top of the checkout that the coordinator was found from.
    pub fn checkout(&self) -> &Path {
        &self.repo.here.root
    }

    /// The names of the active runs.
    pub fn runs(&self) -> Result<Vec<String>> {
        self.recover_if_idle()?;
        self.store.run_names()
    }

    /// The names of the run's slices, in plan order.
    pub fn slice_names(&self) -> Result<Vec<String>> {
        Ok(self.current()?.names(|_| true))
    }

    /// The run that an operation is about.
    fn current(&self) -> Result<Run> {
        let mut names = self.runs()?;
        if let Some(name) = &self.chosen {
            return self.load(name);
        }
        names.retain(|name| !claim::is_unclaimed(name));
        if let Some(mark) =
            WorktreeMeta::read(&self.repo.here.git_dir)?.filter(|mark| names.contains(&mark.run))
        {
            return self.load(&mark.run);
        }
        let mut runs = names
            .iter()
            .filter_map(|name| self.store.run(name).transpose())
            .collect::<Result<Vec<_>>>()?;
        if runs.iter().any(|run| !run.experiment) {
            runs.retain(|run| !run.experiment);
        }
        match runs.len() {
            0 | 1 => runs.pop().ok_or(Error::NoRun),
            _ => Err(Error::SeveralRuns(runs.into_iter().map(|run| run.plan.name).collect())),
        }
    }

    fn load(&self, name: &str) -> Result<Run> {
        match self.store.run(name)? {
            Some(run) => Ok(run),
            None => Err(match &self.store.run_names()?[..] {
                [] => Error::NoRun,
                names => Error::unknown("run", name, names.iter().map(String::as_str)),
            }),
        }
    }

    fn emit(&self, event: Event) {
        self.observer.iter().for_each(|observer| observer(&event));
    }

    fn recovered(&self) -> MutexGuard<'_, Recovered> {
        self.recovered.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Completes a report, with word of any crash that was made good on the way.
    fn deliver(&self, mut report: Report) -> Result<Report> {
        report.notes.splice(0..0, std::mem::take(&mut *self.recovered()).notes);
        Ok(report.finish())
    }

    fn spare_pool(&self) -> Spares<'_> {
        Spares::new(&self.repo, self.store.spares_dir())
    }

    /// The user's checkout: where the run was started or, if that is gone, the nearest thing.
    fn home(&self, run: &Run) -> Checkout {
        let started = Some(run.target.checkout.clone()).filter(|checkout| {
            checkout.root.is_dir() && checkout.git_dir.starts_with(&self.repo.common_dir)
        });
        started.or_else(|| self.repo.main_checkout()).unwrap_or_else(|| self.repo.here.clone())
    }

    /// How a command line that acts on `run` begins.
    fn program(&self, run: &Run) -> String {
        let alone = self.store.run_names().is_ok_and(|names| {
            names.iter().all(|name| name == run.name() || claim::is_unclaimed(name))
        });
        if alone && !run.experiment {
            "slicetree".into()
        } else {
            format!("slicetree --run {}", quote(run.name()))
        }
    }

    /// Gives `command` the directory and the environment of one of the run's worktrees.
    fn inside(&self, run: &Run, worktree: &Checkout, mut command: Command) -> Result<Command> {
        let home = self.home(run);
        environment::redirect(
            &mut command,
            &home.root,
            &worktree.root,
            &worktree.git_dir.join("slicetree-build"),
        )?;
        command
            .env("SLICETREE_RUN", run.name())
            .env("SLICETREE_CHECKOUT", &home.root)
            .env("SLICETREE_BASE", run.base.to_string());
        for inherited in ["SLICETREE_SLICE", "SLICETREE_ROUND", "SLICETREE_BRIEF"] {
            command.env_remove(inherited);
        }
        if let Some(mark) = WorktreeMeta::read(&worktree.git_dir)? {
            command
                .env("SLICETREE_PORT", mark.port.to_string())
                .env("SLICETREE_PORT_LAST", (mark.port + step::PORTS - 1).to_string());
            if let Some(record) = mark.slice.and_then(|slice| run.record(&slice).ok()) {
                command
                    .env("SLICETREE_SLICE", &record.name)
                    .env("SLICETREE_BASE", record.fork.to_string());
            }
        }
        Ok(command)
    }
}
