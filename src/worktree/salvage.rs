//! Moving out of a worktree, before it is deleted, what no snapshot holds.

use std::path::{Path, PathBuf};

use bstr::BString;

use crate::error::Result;
use crate::git::Checkout;
use crate::report::{SET_ASIDE, some_of};
use crate::system::files::{self, as_path};
use crate::system::{moving, platform, unique};

/// A worktree whose folder has been moved aside.
pub(crate) struct Salvage<'a> {
    /// What notes call it.
    pub owner: &'a str,
    pub original: &'a Checkout,
    pub aside: &'a Checkout,
    /// What is worth keeping in it.
    pub paths: &'a [BString],
    /// A process may still write in it, so all of it is kept.
    pub in_use: bool,
}

impl Salvage<'_> {
    /// Moves `paths` to the folder `rescued`, and whatever else must stay to `saved`. After a crash it
    /// can be called again.
    pub fn run(&self, saved: &Path, rescued: &Path, note: impl Fn(String)) -> Result<()> {
        let slice = self.owner;
        // A folder of another user's, as containers leave them, can only move with its parent.
        let (mut moved, mut stuck) = (Vec::new(), Vec::new());
        for path in self.paths {
            match move_once(&self.aside.file(path), rescued.join(as_path(path))) {
                Err(error) if error.is_permission_denied() => stuck.push(path),
                other => moved.extend(other?.map(|_| path)),
            }
        }
        if !moved.is_empty() {
            let (paths, place) = (some_of(moved), rescued.display());
            note(format!(
                "{slice} had files that git does not hold ({paths}); they are in {place} for 14 days"
            ));
        }
        if let Some(modules) =
            move_once(&self.original.git_dir.join("modules"), saved.join("modules"))?
        {
            note(format!(
                "the repositories of the submodules of {slice} are in {} for 14 days",
                modules.display()
            ));
        }
        if let Some(place) = move_set_aside(&self.original.git_dir, saved.join("set-aside"))? {
            note(format!("what was set aside in {slice} is in {} for 14 days", place.display()));
        }
        let why = if !stuck.is_empty() {
            format!("{} of {slice} may not be moved", some_of(&stuck))
        } else if self.in_use {
            format!("a process was still using the worktree of {slice}")
        } else {
            return Ok(());
        };
        let root = &self.aside.root;
        if files::exists(root)? && !platform::same_mount(root, saved)? {
            note(format!(
                "{why}, so its folder is kept as {}",
                put_beside(root, &self.original.root)?.display()
            ));
        } else if let Some(folder) = move_once(root, saved.join("worktree"))? {
            note(format!("{why}, so its folder is kept in {} for 14 days", folder.display()));
        }
        Ok(())
    }
}

/// Moves to `to` what the commands of hints kept in a `record`. Gives `to` if it holds anything.
fn move_set_aside(record: &Path, to: PathBuf) -> Result<Option<PathBuf>> {
    for kept in files::children(record)? {
        if let Some(name) = files::name_of(&kept).strip_prefix(SET_ASIDE) {
            move_once(&kept, to.join(name))?;
        }
    }
    Ok(files::exists(&to)?.then_some(to))
}

/// Gives `to` if anything is there afterwards. Across file systems a move is a copy and a
/// deletion, and a crash may have come between them.
fn move_once(from: &Path, to: PathBuf) -> Result<Option<PathBuf>> {
    if files::exists(from)? && !files::exists(&to)? {
        files::make_parent(&to)?;
        moving::rename_dir(from, &to).or_else(|_| moving::relocate(from, &to))?;
    }
    Ok(files::exists(&to)?.then_some(to))
}

/// Moves a worktree's folder from `aside`, if it is there, back to `root`. What was written at `root`
/// meanwhile may be in the way, and then one of the two is put in the place that this gives.
pub(crate) fn move_back(aside: &Path, root: &Path) -> Result<Option<PathBuf>> {
    if !files::exists(aside)? {
        return Ok(None);
    } else if !files::exists(root)? {
        return moving::rename_dir(aside, root).map(|()| None);
    } else if !files::exists(&aside.join(".git"))? {
        // It was on its way piece by piece.
        return moving::move_pieces(aside, root)
            .map(|()| None)
            .or_else(|_| put_beside(aside, root).map(Some));
    }
    let place = put_beside(root, root)?;
    moving::rename_dir(aside, root).map(|()| Some(place))
}

/// Renames `folder` to a new name beside a worktree's `root`, where nothing deletes it.
fn put_beside(folder: &Path, root: &Path) -> Result<PathBuf> {
    let place = root.with_added_extension(format!("kept-{}", &unique()[..6]));
    moving::move_dir(folder, &place).map(|()| place)
}
