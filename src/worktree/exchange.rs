//! Exchanging the contents of two worktrees whose folders stay where they are.

use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use crate::error::Result;
use crate::git::Checkout;
use crate::system::{files, moving, platform};

/// Why the worktree `there` cannot be brought `here`, if it cannot.
pub(crate) fn obstacle(there: &Checkout, here: &Checkout) -> Result<Option<&'static str>> {
    let obstacle = if there.git_dir.join("locked").exists() {
        Some("`git worktree lock` was used on it")
    } else if there.has_absorbed_submodules() {
        Some("git cannot move the submodules that were cloned in it")
    } else if !can_move(&there.root, &here.root)? || !can_move(&here.root, &there.root)? {
        Some("a folder that would move is read-only, or on another file system")
    } else {
        None
    };
    Ok(obstacle)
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
pub(crate) fn move_contents(from: &Path, to: &Path) -> Result<()> {
    let children = files::children(from)?;
    let names = children.iter().filter_map(|child| child.file_name());
    names
        .filter(|name| *name != ".git")
        .try_for_each(|name| moving::move_dir(&from.join(name), &to.join(name)))
}
