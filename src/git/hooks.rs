//! The repository's hooks.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;

use super::{Checkout, Repo};

/// The hooks as one checkout has them, to be run in any. A relative `core.hooksPath` is often an
/// ignored folder that a new worktree lacks, and a slice must not choose the hooks that judge it.
pub(crate) struct Hooks<'a> {
    repo: &'a Repo,
    dir: PathBuf,
}

impl Repo {
    pub fn hooks_of(&self, checkout: &Checkout) -> Hooks<'_> {
        let dir = self.config.path("core.hookspath").map_or_else(
            || self.common_dir.join("hooks"),
            |dir| checkout.root.join(dir),
        );
        Hooks { repo: self, dir }
    }
}

impl Hooks<'_> {
    pub fn has(&self, hook: &str) -> bool {
        let configured = |(key, value): &(bstr::BString, bstr::BString)| {
            key.starts_with(b"hook.") && key.ends_with(b".event") && value == hook
        };
        rustix::fs::access(self.dir.join(hook), rustix::fs::Access::EXEC_OK).is_ok()
            || self.repo.config.all().any(configured)
    }

    /// The command that runs a hook in its working directory, if there is such a hook.
    pub fn command<S: AsRef<OsStr>>(
        &self,
        hook: &str,
        args: impl IntoIterator<Item = S>,
    ) -> Option<Command> {
        self.has(hook).then(|| {
            let mut setting = OsString::from("core.hooksPath=");
            setting.push(&self.dir);
            let mut command = Command::new("git");
            command
                .arg("-c")
                .arg(setting)
                .args(["hook", "run", "--ignore-missing", hook, "--"])
                .args(args)
                .env("GIT_EDITOR", ":");
            command
        })
    }
}
