//! Questions that concern where a path or a checkout is, and need no index.

use std::path::Path;

use super::Checkout;
use crate::error::Result;
use crate::system::files::as_path;

impl Checkout {
    /// The checkouts that `path` is in, innermost first. No process is started.
    pub fn around(path: &Path) -> impl Iterator<Item = Result<Self>> {
        path.ancestors().filter_map(|dir| Self::at(dir).transpose())
    }

    /// Whether an ignore rule covers `path` and `HEAD` has no such file.
    pub fn ignores(&self, path: &[u8]) -> Result<bool> {
        // In an absolute path a leading colon is no magic.
        let covered = self
            .git_without_files(&["check-ignore", "-q", "--no-index", "--"])
            .plain_pathspecs()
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

    /// Whether `git submodule` has put repositories in its record, which name its folder.
    pub fn has_absorbed_submodules(&self) -> bool {
        self.git_dir.join("modules").exists()
    }
}
