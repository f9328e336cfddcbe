//! What one operation works with: the repository, the store, and its caller.

use std::any::Any;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::contract::Checker;
use crate::error::{Error, Result};
use crate::git::{Checkout, Oid, Repo};
use crate::plan::{DEFAULT_FILES, Plan};
use crate::process::Cancel;
use crate::report::{Event, Failure, Invocation, Landed, Reader, Report, SCHEMA, refusal, seconds};
use crate::state::{Run, is_unclaimed};
use crate::store::Store;
use crate::system;
use crate::worktree::Spares;

/// How long a lock is waited for in silence.
const PATIENCE: Duration = Duration::from_millis(500);

pub(crate) type Observer = Arc<dyn Fn(&Event) + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Context {
    pub repo: Arc<Repo>,
    pub store: Store,
    /// The run that the caller named.
    pub chosen: Option<String>,
    /// The folder that commands in hints are to name with `-C`.
    pub directory: Option<PathBuf>,
    pub caller: Reader,
    pub observer: Option<Observer>,
    pub cancel: Cancel,
    pub cache: Arc<CheckCache>,
    progress: Arc<Mutex<Progress>>,
}

/// What need not be worked out twice within one operation.
#[derive(Default)]
pub(crate) struct CheckCache {
    pub contracts: Checker,
    /// The work of slices that have passed, as `inspect` has it, by their names.
    works: Mutex<HashMap<String, Box<dyn Any + Send>>>,
    /// The verify commands, by the keys of their results.
    verdicts: Mutex<HashMap<Oid, KnownVerdict>>,
}

pub(crate) enum KnownVerdict {
    Awaited,
    /// It passed on this tree.
    Passed(Oid),
    /// It ran ahead of the merge, which is yet to hear of it.
    Failed(Failure),
}

/// What all the threads of one operation add to.
#[derive(Default)]
pub(crate) struct Progress {
    pub notes: Vec<String>,
    held_locks: HashSet<String>,
    /// Each lock that a thread waits for and has no choice of. Those that have, leave it alone.
    wanted_locks: HashSet<String>,
    /// The plan's `timeout`, once a run is known.
    pub timeout: Option<Duration>,
    pub recovered: Option<Recovered>,
}

/// An interrupted step that this operation finished, and that may have ended `run`.
#[derive(Clone)]
pub(crate) struct Recovered {
    pub run: String,
    pub step: RecoveredStep,
}

#[derive(Clone)]
pub(crate) enum RecoveredStep {
    Landing(Landed),
    Undo,
    Discard,
    Removal,
}

pub(crate) struct Lock<'a> {
    cx: &'a Context,
    pub name: String,
    file: Option<system::Lock>,
}

impl Drop for Lock<'_> {
    fn drop(&mut self) {
        let mut progress = self.cx.progress();
        self.file = None;
        progress.held_locks.remove(&self.name);
    }
}

impl CheckCache {
    pub fn works(&self) -> MutexGuard<'_, HashMap<String, Box<dyn Any + Send>>> {
        self.works.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn verdicts(&self) -> MutexGuard<'_, HashMap<Oid, KnownVerdict>> {
        self.verdicts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Context {
    pub fn discover(dir: &Path) -> Result<Self> {
        let repo = Repo::discover(dir)?;
        let store = Store::new(&repo.common_dir);
        // Whatever needs such an object fails on it, and a read-only repository can still be read.
        let _ = repo.retire_torn_objects();
        let (chosen, directory, caller, observer, cancel, cache, progress) = Default::default();
        Ok(Self {
            repo: repo.into(),
            store,
            chosen,
            directory,
            caller,
            observer,
            cancel,
            cache,
            progress,
        })
    }

    /// The same caller and repository, with nothing left from an earlier operation.
    pub fn for_new_operation(&self) -> Self {
        Self { cache: Arc::default(), progress: Arc::default(), ..self.clone() }
    }

    /// The same operation, as if the caller had named this run.
    pub fn for_run(&self, name: &str) -> Self {
        Self { chosen: Some(name.into()), ..self.clone() }
    }

    /// For a part of this operation that can be cancelled alone.
    pub fn for_part(&self) -> Self {
        Self { cancel: self.cancel.for_part(), ..self.clone() }
    }

    /// Asks git, meanwhile, for what a snapshot or a new worktree will need.
    pub fn read_ahead(&self) {
        let repo = self.repo.clone();
        std::thread::spawn(move || repo.system_attributes().len());
    }

    pub fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn emit(&self, event: Event) {
        self.observer.iter().for_each(|observer| observer(&event));
    }

    /// Does `job` as the step that `begun` tells of, and tells of its end, whatever that is.
    pub fn step<T>(
        &self,
        begun: Event,
        job: impl FnOnce() -> Result<T>,
        is_ok: impl Fn(&T) -> bool,
    ) -> Result<T> {
        self.emit(begun.clone());
        let (since, result) = (Instant::now(), job());
        let end = begun.end(result.as_ref().is_ok_and(is_ok), seconds(since.elapsed()));
        end.into_iter().for_each(|end| self.emit(end));
        result
    }

    pub fn is_owner(&self) -> bool {
        self.caller == Reader::Owner
    }

    /// What a command gave earlier in the run. An implementer has an environment of its own making,
    /// so it neither recalls nor remembers. A text that a power cut has left without its end is none.
    pub fn recall(&self, run: &Run, key: Oid) -> Option<String> {
        let text = std::fs::read_to_string(self.store.result(run, key)).ok()?;
        text.strip_suffix('\n').filter(|_| self.is_owner()).map(Into::into)
    }

    /// A result that cannot be stored is only worked out again. None is kept while an experiment's
    /// command runs, since a server of that may have given it.
    pub fn remember(&self, run: &Run, key: Oid, text: impl std::fmt::Display) {
        if self.is_owner() && !(run.experiment && run.slices.iter().any(|it| it.job().is_some())) {
            let _ = system::files::write(&self.store.result(run, key), format!("{text}\n"));
        }
    }

    /// Adds something worth knowing to the report, once.
    pub fn note(&self, note: impl Into<String>) {
        let (note, notes) = (note.into(), &mut self.progress().notes);
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// Completes a report with the notes so far, and the fields that follow from the others.
    pub fn finish(&self, report: Report) -> Report {
        let (notes, report) = (self.progress().notes.clone(), report.with_attempts_in_slices());
        Report { schema: SCHEMA, ok: report.findings.is_empty(), notes, ..report }
    }

    /// Limits the waits for locks and for git's hooks to the plan's `timeout`.
    pub fn limit_waits(&self, plan: &Plan) {
        self.progress().timeout = plan.timeout;
    }

    pub fn try_lock(&self, name: &str) -> Result<Option<Lock<'_>>> {
        let mut progress = self.progress();
        if progress.held_locks.contains(name) {
            return Ok(None);
        }
        let file = self.store.try_lock(name)?;
        progress.held_locks.extend(file.as_ref().map(|_| name.into()));
        Ok(file.map(|file| Lock { cx: self, name: name.into(), file: Some(file) }))
    }

    /// Whether a `slicetree run` or `try` is working on `run`.
    pub fn is_running(&self, run: &Run) -> bool {
        self.try_lock(&Store::runner_lock(run)).is_ok_and(|lock| lock.is_none())
    }

    /// Whether a `run` or `try` other than this operation is working on `run`.
    pub fn is_running_elsewhere(&self, run: &Run) -> bool {
        let is_own = self.progress().held_locks.contains(&Store::runner_lock(run));
        !is_own && self.is_running(run)
    }

    /// Waits for any one of the locks with these `names`. `holder` says who may have them.
    pub fn lock(&self, names: &[impl AsRef<str>], holder: &str) -> Result<Lock<'_>> {
        let lock = self.wait_for(names, holder);
        if let [only] = names {
            self.progress().wanted_locks.remove(only.as_ref());
        }
        lock
    }

    fn wait_for(&self, names: &[impl AsRef<str>], holder: &str) -> Result<Lock<'_>> {
        let mut since = Instant::now();
        let mut pause = Duration::from_micros(200);
        let mut has_told = false;
        loop {
            for name in names.iter().map(AsRef::as_ref) {
                let is_free = names.len() == 1 || !self.progress().wanted_locks.contains(name);
                if is_free && let Some(lock) = self.try_lock(name)? {
                    return Ok(lock);
                }
            }
            self.cancel.listen()?;
            let mut progress = self.progress();
            if let [only] = names {
                progress.wanted_locks.insert(only.as_ref().into());
            }
            // Threads of this operation have limits of their own.
            if names.iter().any(|name| progress.held_locks.contains(name.as_ref())) {
                since = Instant::now();
            }
            let timeout = progress.timeout.filter(|timeout| since.elapsed() > *timeout);
            drop(progress);
            if !has_told && since.elapsed() > PATIENCE {
                self.emit(Event::Locked { waits_for: holder.into() });
                has_told = true;
            }
            if let Some(timeout) = timeout {
                return Err(refusal::gave_up_waiting(holder, timeout));
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(10));
        }
    }

    pub fn load(&self, name: &str) -> Result<Run> {
        if let Some(run) = self.store.run(name)? {
            return Ok(run);
        }
        match &self.store.run_names()?[..] {
            [] => Err(Error::NoRun),
            names => Err(Error::unknown("run", name, names.iter().map(String::as_str))),
        }
    }

    /// The present state of `run`, unless it has ended or another has taken its name.
    pub fn reload(&self, run: &Run) -> Result<Option<Run>> {
        Ok(self.store.run(run.name())?.filter(|now| now.id == run.id))
    }

    /// As [`reload`](Self::reload), for an operation that cannot go on without the run.
    pub fn require_active(&self, run: &Run) -> Result<Run> {
        self.reload(run)?.ok_or_else(|| refusal::run_is_gone(&self.invocation(run)))
    }

    pub fn spares(&self) -> Spares<'_> {
        Spares::new(&self.repo, self.store.spares_dir())
    }

    /// Where the run was started or, if that is gone, the nearest thing.
    pub fn user_checkout(&self, run: &Run) -> Checkout {
        let started = Some(run.target.checkout.clone()).filter(|checkout| {
            checkout.root.is_dir() && checkout.git_dir.starts_with(&self.repo.shared_dir)
        });
        started.or_else(|| self.repo.main_checkout()).unwrap_or_else(|| self.repo.here.clone())
    }

    /// How the caller would address `run` again.
    pub fn invocation(&self, run: &Run) -> Invocation {
        let is_no_rival = |name: &String| name == run.name() || is_unclaimed(name);
        let is_alone = self.store.run_names().is_ok_and(|names| names.iter().all(is_no_rival));
        let root = &self.repo.here.root;
        let default = DEFAULT_FILES.iter().map(|name| root.join(name)).find(|file| file.exists());
        Invocation {
            directory: self.directory.clone(),
            run: run.name().into(),
            names_run: self.chosen.is_some() || run.experiment || !is_alone,
            target: run.target.name().into(),
            plan_file: run.plan.file.0.clone().filter(|file| Some(file) != default.as_ref()),
            is_experiment: run.experiment,
            reader: self.caller.clone(),
            request: Default::default(),
        }
    }
}
