//! Shell commands that take something back and keep it first. What they keep is in the checkout's
//! git directory, which even a confined command may write, and from a worktree it is rescued.

use std::path::Path;

use super::{quote, quote_path};
use crate::system::files::{as_path, leading_dirs};

/// How the name of a file or folder that was set aside begins.
pub(crate) const SET_ASIDE: &str = "slicetree-set-aside.";

fn git(root: &Path) -> String {
    format!("git -C {}", quote_path(root))
}

/// A pattern for `mktemp`, so that a command which is repeated overwrites nothing.
fn template(root: &Path) -> String {
    format!("\"$({} rev-parse --absolute-git-dir)/{SET_ASIDE}XXXXXX\"", git(root))
}

/// Moves `file` out of the checkout at `root`.
pub(super) fn move_away(root: &Path, file: &Path) -> String {
    format!("kept=$(mktemp -d {}) && mv {} \"$kept\"", template(root), quote_path(file))
}

/// Makes the file at `path` what it is in `commit`. The index stays, since it may hold a version
/// that is nowhere else.
pub(super) fn restore(root: &Path, path: &[u8], commit: &str) -> String {
    let git = format!("{} --literal-pathspecs", git(root));
    let file = root.join(as_path(path));
    if file.join(".git").exists() && !file.is_symlink() {
        // Of a submodule, git changes only the entry.
        return format!("{git} checkout {commit} -- {}", quote(path));
    }
    // Git would also replace a file that stands where a folder has to be.
    let mut folders = leading_dirs(path).map(|dir| root.join(as_path(dir)));
    let in_the_way = folders
        .find(|dir| dir.symlink_metadata().is_ok_and(|it| !it.is_dir()))
        .or_else(|| file.symlink_metadata().is_ok().then_some(file));
    let first = in_the_way.map(|it| move_away(root, &it) + " && ").unwrap_or_default();
    format!("{first}{git} restore --source {commit} -- {}", quote(path))
}

/// Aborts a merge or the like, which drops every edit made since it began.
pub(super) fn abort(root: &Path, command: &str) -> String {
    let (git, template) = (git(root), template(root));
    format!(
        "{git} diff-index -p --binary HEAD -- > \"$(mktemp {template})\" && {git} {command} --abort"
    )
}
