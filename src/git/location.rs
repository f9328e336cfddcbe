//! Questions and changes that concern where a path or a checkout is, and need no index.

use std::fs;
use std::path::Path;

use super::Checkout;
use crate::error::{At, Result};
use crate::system::files::{self, as_bytes, as_path};

impl Checkout {
    /// The checkouts that `path` is in, innermost first. No process is started.
    pub fn around(path: &Path) -> impl Iterator<Item = Result<Self>> {
        path.ancestors().filter_map(|dir| Self::at(dir).transpose())
    }

    /// Whether an ignore rule covers `path` and `HEAD` has no such file.
    pub fn ignores(&self, path: &[u8]) -> Result<bool> {
        // `check-ignore` refuses literal pathspecs. In an absolute path a leading colon is no magic.
        let covered = self
            .git_without_files(&["check-ignore", "-q", "--no-index", "--"])
            .env("GIT_WORK_TREE", &self.root)
            .arg(self.root.join(as_path(path)))
            .ask()?;
        let in_head = || {
            self.git_without_files(&["rev-parse", "-q", "--verify"])
                .arg(as_path(&[b"HEAD:", path].concat()))
                .ask()
        };
        Ok(covered.is_some() && in_head()?.is_none())
    }

    /// Gives each of two linked worktrees' records the other's folder. After a crash it can be
    /// called again. This one must not be locked.
    pub fn swap_folders(&self, other: &Self, scratch: &Path) -> Result<()> {
        // Midway both records name one folder, and `git worktree prune` would delete one of them.
        let lock = self.git_dir.join("locked");
        files::write(&lock, "slicetree is moving this worktree\n")?;
        self.with_root(&other.root).link(scratch)?;
        other.with_root(&self.root).link(scratch)?;
        files::remove(&lock)
    }

    /// Makes a linked worktree's folder and record point at each other. Its `.git` is drafted in
    /// `scratch`, so that a crash leaves neither half of one nor a stray file in the worktree.
    fn link(&self, scratch: &Path) -> Result<()> {
        let (draft, dot_git) = (scratch.join(".git"), self.root.join(".git"));
        files::write(&draft, [b"gitdir: ", as_bytes(&self.git_dir), b"\n"].concat())?;
        fs::rename(&draft, &dot_git).at(&dot_git)?;
        self.pin_work_tree(&self.root)?;
        files::write_atomically(&self.git_dir.join("gitdir"), &[as_bytes(&dot_git), b"\n"].concat())
    }

    /// Whether `git submodule` has put repositories in its record, which name its folder.
    pub fn has_absorbed_submodules(&self) -> bool {
        self.git_dir.join("modules").exists()
    }
}
