//! The repository's hooks.

use std::ffi::OsStr;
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
        let dir = self
            .config
            .path("core.hookspath")
            .map_or_else(|| self.common_dir.join("hooks"), |dir| checkout.root.join(dir));
        Hooks { repo: self, dir }
    }
}

impl Hooks<'_> {
    pub fn has(&self, hook: &str) -> bool {
        self.has_file(hook) || self.is_configured(hook)
    }

    fn has_file(&self, hook: &str) -> bool {
        rustix::fs::access(self.dir.join(hook), rustix::fs::Access::EXEC_OK).is_ok()
    }

    fn is_configured(&self, hook: &str) -> bool {
        self.repo.config.all().any(|(key, value)| {
            key.starts_with(b"hook.") && key.ends_with(b".event") && value == hook
        })
    }

    /// The command that runs a hook in its working directory, if there is such a hook.
    ///
    /// The file is not left to `git hook run`: a `core.hooksPath` given to that is inherited, so
    /// a hook that commits in another repository would start itself there without end.
    pub fn command<S: AsRef<OsStr>>(
        &self,
        hook: &str,
        args: impl IntoIterator<Item = S>,
    ) -> Option<Command> {
        const CONFIGURED: &str =
            r#"git -c core.hooksPath=/dev/null hook run --ignore-missing "${0##*/}" -- "$@""#;
        const FILE: &str = r#"GIT_EXEC_PATH=$(git --exec-path) && export GIT_EXEC_PATH && PATH="$GIT_EXEC_PATH:$PATH" "$0" "$@""#;
        let steps =
            [self.is_configured(hook).then_some(CONFIGURED), self.has_file(hook).then_some(FILE)];
        let steps: Vec<_> = steps.into_iter().flatten().collect();
        (!steps.is_empty()).then(|| {
            let mut command = Command::new("sh");
            command
                .args(["-c", &steps.join(" && ")])
                .arg(self.dir.join(hook))
                .args(args)
                .env("GIT_EDITOR", ":");
            command
        })
    }
}
