//! Making a slice's worktree of an unclaimed one, whose folder must stay where it is: an agent
//! is working in it.
//!
//! If the slice has no worktree, the unclaimed one is only labelled as its. Otherwise the two folders
//! exchange their contents and their records, which carries everything over, an unfinished merge
//! and ignored files included, and deletes nothing.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use serde::{Deserialize, Serialize};

use super::{StateLock, Step};
use crate::error::{At, Error, Result};
use crate::git::{Checkout, RefUpdates};
use crate::inspect;
use crate::report::quote_path;
use crate::state::{Run, Transition};
use crate::system::{files, platform, raw_path};
use crate::worktree::{Agent, Setup, Worktree, WorktreeMeta};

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
        let (there, here) = (inspect::worktree_of(lock.cx, &run, slice)?, &self.here);
        let obstacle = if there.git_dir.join("locked").exists() {
            Some("`git worktree lock` was used on it")
        } else if there.has_absorbed_submodules() {
            Some("git cannot move the submodules that were cloned in it")
        } else if !can_move(&there.root, &here.root)? || !can_move(&here.root, &there.root)? {
            Some("a folder that would move is read-only, or on another file system")
        } else {
            None
        };
        if let Some(obstacle) = obstacle {
            return Err(Error::refused(
                format!("the worktree of {slice} cannot be brought here, since {obstacle}"),
                format!("have it finished where it is, in {}", quote_path(&there.root)),
            ));
        }

        // Moving files changes their times, which alone tell what a killed `setup` wrote.
        if let Some(worktree) =
            inspect::examine_one(lock.cx, &run, slice)?.record.worktree().cloned()
        {
            // What `setup` made may name the old folder.
            let setup = if run.plan.setup.is_some() { Setup::Due } else { worktree.setup };
            run.apply(
                slice,
                Transition::UpdateWorktree(Worktree { path: here.root.clone(), setup, ..worktree }),
            )?;
        }
        let own = self.unclaimed.slices[0].clone();
        if let Some(worktree) = own.worktree().cloned() {
            self.unclaimed.apply(
                &own.name,
                Transition::UpdateWorktree(Worktree { path: there.root.clone(), ..worktree }),
            )?;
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
            move_contents(from, to)?;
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

/// Asked beforehand, since a transfer that has begun cannot be given up.
fn can_move(from: &Path, to: &Path) -> Result<bool> {
    let children = files::children(from)?;
    let dirs = children.iter().filter(|child| !child.is_symlink() && child.is_dir());
    for dir in dirs.map(PathBuf::as_path).chain([from]) {
        if access(dir, Access::WRITE_OK).is_err() || !platform::same_mount(dir, to)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Each folder keeps its `.git`, or `git worktree prune` would take its record for stale.
fn move_contents(from: &Path, to: &Path) -> Result<()> {
    let children = files::children(from)?;
    let names = children.iter().filter_map(|child| child.file_name());
    names
        .filter(|name| *name != ".git")
        .try_for_each(|name| files::rename_new(&from.join(name), &to.join(name)))
}
