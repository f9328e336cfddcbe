//! Making a slice's worktree of an unclaimed one, whose folder must stay where it is: an agent
//! is working in it.
//!
//! If the slice has no worktree, the unclaimed one only changes hands. Otherwise the two folders
//! exchange their contents and their records, which carries everything over, an unfinished merge
//! and ignored files included, and deletes nothing.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use serde::{Deserialize, Serialize};

use super::tenant::Tenant;
use crate::coordinator::step::Session;
use crate::error::{At, Error, Result};
use crate::git::{Checkout, RefUpdates};
use crate::report::quote_path;
use crate::store::{Intent, Run, Stage};
use crate::system::{files, platform, raw_path};
use crate::worktree::WorktreeMeta;

/// Once written down, it is always finished.
#[derive(Serialize, Deserialize)]
struct Transfer {
    /// The state to store afterwards.
    run: Run,
    unclaimed: Run,
    /// The unclaimed worktree, as it was.
    here: Checkout,
    tenant: Tenant,
    way: Way,
}

#[derive(Serialize, Deserialize)]
enum Way {
    Relabel(WorktreeMeta),
    Exchange {
        /// The slice's worktree, as it was.
        there: Checkout,
        #[serde(with = "raw_path")]
        shelf: PathBuf,
        /// How many of the three moves are complete.
        moved: usize,
    },
}

impl Intent for Transfer {
    const NAME: &str = "claim";
}

/// An unclaimed worktree that is about to become a slice's.
pub(super) struct Claimant {
    pub unclaimed: Run,
    pub here: Checkout,
    pub mark: WorktreeMeta,
    pub tenant: Tenant,
}

impl Session<'_> {
    /// Gives the claimant's worktree to a slice that has none and starts from the same commit.
    pub(super) fn relabel(&self, mut run: Run, slice: &str, claimant: Claimant) -> Result<()> {
        let mut worktree = claimant.unclaimed.slices[0].worktree.clone();
        if let Some(worktree) = &mut worktree {
            worktree.ready &= run.plan.setup.is_none();
        }
        let base = run.base;
        let record = run.record_mut(slice)?;
        (record.stage, record.worktree) = (Stage::Open, worktree);
        (record.fork, record.offered) = (base, None);
        record.builds_on.clear();
        let mark = WorktreeMeta {
            run: run.name().into(),
            slice: Some(slice.into()),
            ..claimant.mark.clone()
        };
        self.transfer(run, claimant, Way::Relabel(mark))
    }

    /// Brings the slice's worktree into the claimant's folder, and the unclaimed one into the slice's.
    pub(super) fn exchange(&self, mut run: Run, slice: &str, mut claimant: Claimant) -> Result<()> {
        let (there, here) = (self.worktree_of(&run, slice)?, &claimant.here);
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

        // What `setup` made may name the old folder.
        let stays_ready = run.plan.setup.is_none();
        if let Some(worktree) = &mut run.record_mut(slice)?.worktree {
            worktree.path = here.root.clone();
            worktree.ready &= stays_ready;
        }
        if let Some(worktree) = &mut claimant.unclaimed.slices[0].worktree {
            worktree.path = there.root.clone();
        }
        let near = here.root.parent().unwrap_or(&here.root);
        let shelf = self.store.temp_area(near)?.files.join("shelf");
        fs::create_dir(&shelf).at(&shelf)?;
        let way = Way::Exchange { there, shelf, moved: 0 };
        self.transfer(run, claimant, way)
    }

    fn transfer(&self, run: Run, claimant: Claimant, way: Way) -> Result<()> {
        let transfer = Transfer {
            run,
            unclaimed: claimant.unclaimed,
            here: claimant.here,
            tenant: claimant.tenant,
            way,
        };
        self.store.begin(&transfer)?;
        self.finish_transfer(transfer)
    }

    fn finish_transfer(&self, mut transfer: Transfer) -> Result<()> {
        while let Way::Exchange { there, shelf, moved } = &mut transfer.way
            && let (here, there, shelf) = (&transfer.here.root, &there.root, &*shelf)
            && let Some((from, to)) = [(here, shelf), (there, here), (shelf, there)].get(*moved)
        {
            move_contents(from, to)?;
            *moved += 1;
            self.store.begin(&transfer)?;
        }

        let (here, unclaimed) = (&transfer.here, &transfer.unclaimed);
        match &transfer.way {
            Way::Relabel(mark) => {
                transfer.tenant.write(&here.git_dir)?;
                mark.write(&here.git_dir)?;
                let mut updates = RefUpdates::default();
                updates.delete(&unclaimed.keep_ref());
                updates.delete(&unclaimed.trial_ref());
                self.update_refs(&updates, "claim")?;
                self.store.remove_run(unclaimed.name())?;
            }
            Way::Exchange { there, shelf, .. } => {
                there.swap_folders(here, shelf)?;
                transfer.tenant.write(&there.git_dir)?;
                Tenant::forget(&here.git_dir)?;
                self.store.save_run(unclaimed)?;
            }
        }
        self.store.save_run(&transfer.run)?;
        self.store.end::<Transfer>()
    }

    pub(in crate::coordinator) fn recover_claim(&self) -> Result<Option<String>> {
        let Some(transfer) = self.store.pending::<Transfer>()? else {
            return Ok(None);
        };
        self.finish_transfer(transfer)?;
        Ok(Some("finished the claim that was interrupted".into()))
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
