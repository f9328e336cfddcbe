//! The changes that take several writes. Each is a [`Step`] that is written to the journal first,
//! so that whichever command comes next can finish it or roll it back.

pub(crate) mod catch_up;
pub(crate) mod choose;
pub(crate) mod create;
pub(crate) mod discard;
pub(crate) mod idle;
pub(crate) mod move_target;
pub(crate) mod open;
mod put_right;
pub(crate) mod remove;
pub(crate) mod remove_scratch;
pub(crate) mod save;
pub(crate) mod sync;
pub(crate) mod teardown;
pub(crate) mod transfer;
mod wind_down;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::context::{Context, Lock};
use crate::error::{Error, Result};
use crate::git::RefUpdates;
use crate::report::quote_path;
use crate::state::Run;
use crate::store::EntryName;
use crate::system::moving;
use crate::worktree::torn;

const STATE: &str = "state";

trait Step: Serialize + DeserializeOwned {
    const KIND: &str;
    /// Whether it holds checkouts that all runs share, so that only one can be open.
    const IS_SHARED: bool = false;

    /// The run that must wait until it is finished; `None` for all.
    fn run(&self) -> Option<&str>;

    /// Finishes it or rolls it back, after the command that began it is gone.
    fn recover(self, lock: &StateLock<'_>) -> Result<()>;

    fn name(&self) -> EntryName {
        let run = self.run().filter(|_| !Self::IS_SHARED);
        EntryName { kind: Self::KIND.into(), run: run.map(Into::into) }
    }
}

/// The right to change a repository's runs, worktrees and refs. Of the plan's commands, only
/// `teardown` runs while it is held.
pub(crate) struct StateLock<'a> {
    pub cx: &'a Context,
    stuck: Vec<Stuck>,
    _lock: Lock<'a>,
}

/// An interrupted step that could be neither finished nor rolled back.
struct Stuck {
    entry: EntryName,
    run: Option<String>,
    error: Error,
}

impl<'a> StateLock<'a> {
    pub fn take(cx: &'a Context) -> Result<Self> {
        teardown::require_outside()?;
        teardown::abandoned_scratch(cx);
        Self::recovering(cx, cx.lock(&[STATE], "another command's change to this repository")?)
    }

    /// The lock, and `run` as it then is.
    pub fn with_run(cx: &'a Context, run: &Run) -> Result<(Self, Run)> {
        let lock = Self::take(cx)?;
        lock.reload(run).map(|run| (lock, run))
    }

    /// Recovers from a crash, unless the journal belongs to a command that is still at work.
    pub fn recover_if_idle(cx: &Context) -> Result<()> {
        teardown::abandoned_scratch(cx);
        if cx.store.has_pending()?
            && let Some(lock) = cx.try_lock(STATE)?
        {
            StateLock::recovering(cx, lock)?;
        }
        torn::mend_all(&cx.repo);
        Ok(())
    }

    fn recovering(cx: &'a Context, lock: Lock<'a>) -> Result<Self> {
        let mut this = Self { cx, stuck: Vec::new(), _lock: lock };
        if cx.store.has_pending()? {
            cx.repo.release_ref_locks(&cx.store.pending_refs_file())?;
            // A landing ends with a creation or a removal, so those come before it.
            this.recover::<create::Creation>()?;
            this.recover::<remove::Removal>()?;
            this.recover::<move_target::TargetMove>()?;
            this.recover::<move_target::IndexLocks>()?;
            this.recover::<sync::Syncing>()?;
            this.recover::<transfer::Transfer>()?;
            this.stuck.iter().for_each(|stuck| cx.note(this.refusal(stuck).with_hint()));
        }
        torn::mend_all(&cx.repo);
        Ok(this)
    }

    fn recover<T: Step>(&mut self) -> Result<()> {
        let store = &self.cx.store;
        for mut entry in store.journal()?.into_iter().filter(|entry| entry.kind == T::KIND) {
            let mut run = entry.run.clone();
            let recovered = store.read_entry::<T>(&entry).and_then(|step| {
                let Some(step) = step else { return Ok(()) };
                run = step.run().map(Into::into);
                // In format 1 the name of an entry had no run.
                if entry != step.name() {
                    let file = store.journal_file(&step.name());
                    moving::rename_new(&store.journal_file(&entry), &file)?;
                    entry = step.name();
                }
                step.recover(self)
            });
            self.cx.cancel.check()?;
            self.stuck.extend(recovered.err().map(|error| Stuck { entry, run, error }));
        }
        Ok(())
    }

    fn refusal(&self, Stuck { entry, error, .. }: &Stuck) -> Error {
        let file = quote_path(&self.cx.store.journal_file(entry));
        let (why, hint) = match error {
            Error::State { path, detail } => {
                return Error::State { path: path.clone(), detail: detail.clone() };
            }
            Error::Refused { message, hint } => (message.clone(), hint.as_str()),
            other => (other.to_string(), "mend that, and repeat the command"),
        };
        Error::refused(format!("the interrupted step in {file} cannot be finished: {why}"), hint)
    }

    fn require_unstuck(&self, is_in_the_way: impl Fn(&Stuck) -> bool) -> Result<()> {
        let stuck = self.stuck.iter().find(|stuck| is_in_the_way(stuck));
        stuck.map_or(Ok(()), |stuck| Err(self.refusal(stuck)))
    }

    /// The run of this name, in order to change it or to start it.
    pub fn find(&self, name: &str) -> Result<Option<Run>> {
        self.require_unstuck(|stuck| stuck.run.as_ref().is_none_or(|run| run == name))?;
        self.cx.store.run(name)
    }

    /// The present state of `run`, in order to change it.
    pub fn reload(&self, run: &Run) -> Result<Run> {
        let now = self.find(run.name())?.filter(|now| now.id == run.id);
        now.map_or_else(|| self.cx.require_active(run), Ok)
    }

    /// Changes the stored state of `run`.
    pub fn update(&self, run: &Run, change: impl FnOnce(&mut Run) -> Result<()>) -> Result<Run> {
        let mut run = self.reload(run)?;
        change(&mut run)?;
        self.cx.store.save_run(&run).map(|()| run)
    }

    fn begin(&self, step: &impl Step) -> Result<()> {
        self.cx.store.write_entry(&step.name(), step)
    }

    fn end(&self, step: &impl Step) -> Result<()> {
        self.cx.store.remove_entry(&step.name())
    }

    pub fn update_refs(&self, updates: &RefUpdates, reason: &str) -> Result<()> {
        if updates.sets_any() {
            self.cx.repo.flush_objects()?;
        }
        self.update_refs_to_flushed(updates, reason)
    }

    fn update_refs_to_flushed(&self, updates: &RefUpdates, reason: &str) -> Result<()> {
        let cx = self.cx;
        let reason = format!("slicetree: {reason}");
        let timeout = cx.progress().timeout;
        cx.repo.update_refs(updates, &reason, &cx.store.pending_refs_file(), (timeout, &cx.cancel))
    }

    /// The update that protects the commits which `run` names from `git gc`.
    fn keep_commits(&self, run: &Run) -> Result<RefUpdates> {
        let mut updates = RefUpdates::default();
        updates.set(&run.keep_ref(), self.cx.repo.keep_alive_commit(&run.commits())?);
        Ok(updates)
    }

    /// Forgets the saved work and the logs that have had their time.
    pub fn expire(&self) -> Result<()> {
        let store = &self.cx.store;
        // An unfinished step may still need its saves.
        if !self.stuck.is_empty() {
            return Ok(());
        }
        let (mut waste, references): (Vec<_>, Vec<_>) = store.expired()?.into_iter().unzip();
        let mut updates = RefUpdates::default();
        references.iter().for_each(|reference| updates.delete(reference));
        self.update_refs(&updates, "expire")?;
        waste.extend(store.expired_logs()?);
        if waste.is_empty() { Ok(()) } else { self.sweep(&waste) }
    }

    /// Disposes of `waste` and of the temporary areas, unless an unfinished step may need those.
    pub fn sweep(&self, waste: &[std::path::PathBuf]) -> Result<()> {
        if self.cx.store.has_pending()? { Ok(()) } else { self.cx.store.sweep(waste) }
    }
}

impl Drop for StateLock<'_> {
    fn drop(&mut self) {
        // A failed sweep is retried by the next.
        if !std::thread::panicking() {
            let _ = self.sweep(&self.cx.spares().surplus().unwrap_or_default());
        }
    }
}
