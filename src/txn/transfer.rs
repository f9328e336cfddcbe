//! Making a slice's worktree of an unclaimed one, whose folder must stay where it is: an agent
//! is working in it.
//!
//! If the slice has no worktree, the unclaimed one is only labelled as its. Otherwise the two folders
//! exchange their contents and their records, which carries everything over, an unfinished merge
//! and ignored files included, and deletes nothing.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{StateLock, Step};
use crate::error::{At, Result};
use crate::git::{Checkout, RefUpdates};
use crate::inspect;
use crate::report::refusal;
use crate::state::{Run, Transition};
use crate::system::raw_path;
use crate::worktree::{Agent, Setup, Worktree, WorktreeMeta, exchange};

/// Once written down, it is always finished.
#[derive(Serialize, Deserialize)]
pub(super) struct Transfer {
    /// The state to store afterwards.
    run: Run,
    unclaimed: Run,
    /// The unclaimed worktree, as it was.
    here: Checkout,
    #[serde(rename = "tenant")]
    agent: Agent,
    way: Way,
}

#[derive(Serialize, Deserialize)]
enum Way {
    Relabel(WorktreeMeta),
    Exchange {
        /// The slice's worktree, as it was.
        there: Checkout,
        /// Holds the files of `here` while the slice's move in.
        #[serde(rename = "shelf", with = "raw_path")]
        temp: PathBuf,
        /// How many of the three moves are complete.
        moved: usize,
    },
}

/// An unclaimed worktree that is about to become a slice's.
pub(crate) struct Claimant {
    pub unclaimed: Run,
    pub here: Checkout,
    pub meta: WorktreeMeta,
    pub agent: Agent,
}

impl Claimant {
    /// Stores `run`, in which `slice` has got the claimant's worktree just as it is.
    pub fn relabel(self, lock: &StateLock<'_>, run: Run, slice: &str) -> Result<()> {
        let meta = WorktreeMeta { run: run.name().into(), slice: Some(slice.into()), ..self.meta };
        self.transfer(lock, run, Way::Relabel(meta))
    }

    /// Brings the slice's worktree into the claimant's folder, and the unclaimed one into the slice's.
    pub fn exchange(mut self, lock: &StateLock<'_>, mut run: Run, slice: &str) -> Result<()> {
        let there = inspect::worktree_of(lock.cx, &run, slice)?;
        let here = &self.here;
        if let Some(obstacle) = exchange::obstacle(&there, here)? {
            return Err(refusal::cannot_bring_here(slice, &there.root, obstacle));
        }

        // Moving files changes their times, which alone tell what a killed `setup` wrote.
        let work = inspect::examine_one(lock.cx, &run, slice)?;
        if let Some(worktree) = work.record.worktree().cloned() {
            // What `setup` made may name the old folder.
            let setup = if run.plan.setup.is_some() { Setup::Due } else { worktree.setup };
            let moved = Worktree { path: here.root.clone(), setup, ..worktree };
            run.apply(slice, Transition::UpdateWorktree(moved))?;
        }
        let own = self.unclaimed.slices[0].clone();
        if let Some(worktree) = own.worktree().cloned() {
            let moved = Worktree { path: there.root.clone(), ..worktree };
            self.unclaimed.apply(&own.name, Transition::UpdateWorktree(moved))?;
        }
        let temp =
            lock.cx.store.temp_area(here.root.parent().unwrap_or(&here.root))?.files.join("files");
        fs::create_dir(&temp).at(&temp)?;
        self.transfer(lock, run, Way::Exchange { there, temp, moved: 0 })
    }

    fn transfer(self, lock: &StateLock<'_>, run: Run, way: Way) -> Result<()> {
        let transfer =
            Transfer { run, unclaimed: self.unclaimed, here: self.here, agent: self.agent, way };
        lock.begin(&transfer)?;
        transfer.finish(lock)
    }
}

impl Transfer {
    fn finish(mut self, lock: &StateLock<'_>) -> Result<()> {
        while let Way::Exchange { there, temp, moved } = &mut self.way
            && let (here, there, temp) = (&self.here.root, &there.root, &*temp)
            && let Some((from, to)) = [(here, temp), (there, here), (temp, there)].get(*moved)
        {
            exchange::move_contents(from, to)?;
            *moved += 1;
            lock.begin(&self)?;
        }

        let (store, here, unclaimed) = (&lock.cx.store, &self.here, &self.unclaimed);
        match &self.way {
            Way::Relabel(meta) => {
                self.agent.write(&here.git_dir)?;
                meta.write(&here.git_dir)?;
                let mut updates = RefUpdates::default();
                updates.delete(&unclaimed.keep_ref());
                updates.delete(&unclaimed.trial_ref());
                lock.update_refs(&updates, "claim")?;
                store.remove_run(unclaimed)?;
            }
            Way::Exchange { there, temp, .. } => {
                there.swap_folders(here, temp)?;
                self.agent.write(&there.git_dir)?;
                Agent::forget(&here.git_dir)?;
                store.save_run(unclaimed)?;
            }
        }
        store.save_run(&self.run)?;
        lock.end(&self)
    }
}

impl Step for Transfer {
    const KIND: &str = "claim";

    /// It bears on two runs.
    fn run(&self) -> Option<&str> {
        None
    }

    fn recover(self, lock: &StateLock<'_>) -> Result<()> {
        self.finish(lock).map(|()| lock.cx.note("finished the claim that was interrupted"))
    }
}
