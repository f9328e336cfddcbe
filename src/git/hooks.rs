//! The repository's hooks, in its folder of hooks or in its configuration.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;

use super::command::FLUSHED;
use super::config::Config;
use super::{Checkout, Draft, Repo};
use crate::error::{At, Result};
use crate::system::files::{self, as_bytes, as_path};

/// Those that can refuse or change a commit, in git's order.
const COMMIT_HOOKS: [&str; 4] =
    ["pre-merge-commit", "pre-commit", "prepare-commit-msg", "commit-msg"];
/// In a scratch worktree's record: scripts that say which hook is running, and start it.
const RELAYS: &str = "slicetree-hooks";
/// It drops the settings that led git to it, or a commit in another repository would get them.
const RELAY: &str = r#"#!/bin/sh
echo "${0##*/}" >"${0%/*}/last"
GIT_CONFIG_PARAMETERS=${GIT_CONFIG_PARAMETERS%"'maintenance.auto'="*}
[ ! -x "$SLICETREE_HOOKS/${0##*/}" ] || exec "$SLICETREE_HOOKS/${0##*/}" "$@"
"#;

/// The arguments of a call that changes a ref durably, as a matter of bookkeeping.
pub(super) fn without_hooks<'a>(args: &[&'a str]) -> Vec<&'a str> {
    const OFF: [&str; 4] = [
        "core.hooksPath=/dev/null",
        "hook.reference-transaction.enabled=false",
        "hook.prepare-commit-msg.enabled=false",
        "hook.post-commit.enabled=false",
    ];
    OFF.into_iter().flat_map(|it| ["-c", it]).chain(FLUSHED).chain(args.iter().copied()).collect()
}

/// The hooks as one checkout has them, to be run in any. A relative `core.hooksPath` is often an
/// ignored folder that a new worktree lacks, and a slice must not choose the hooks that judge it.
pub(crate) struct Hooks<'a> {
    repo: &'a Repo,
    config: Cow<'a, Config>,
    pub(super) dir: PathBuf,
}

impl Repo {
    pub fn hooks_of(&self, checkout: &Checkout) -> Hooks<'_> {
        let config = self.config_of(checkout).unwrap_or(Cow::Borrowed(&self.config));
        let mut dir =
            config.path("core.hookspath").unwrap_or_else(|| self.common_dir.join("hooks"));
        // Only git knows `~user` and `%(prefix)`.
        if let [b'~' | b'%', ..] = as_bytes(&dir)
            && let Ok(said) = checkout.git(&["rev-parse", "--git-path", "hooks"]).run()
        {
            dir = as_path(said.trim_ascii_end()).into();
        }
        Hooks { repo: self, config, dir: checkout.root.join(dir) }
    }
}

impl Hooks<'_> {
    pub fn has(&self, hook: &str) -> bool {
        is_executable(&self.dir.join(hook)) || self.is_configured(hook)
    }

    fn is_configured(&self, hook: &str) -> bool {
        let is_event = |key: &[u8]| key.starts_with(b"hook.") && key.ends_with(b".event");
        self.config.all().any(|(key, value)| is_event(key) && value == hook)
    }

    /// The command that runs a hook in its working directory, if there is such a hook.
    ///
    /// The file is not left to `git hook run`: a `core.hooksPath` given to that is inherited, so
    /// a hook that commits in another repository would start itself there without end.
    pub fn command(&self, hook: &str, args: &[impl AsRef<OsStr>]) -> Option<Command> {
        const CONFIGURED: &str =
            r#"git -c core.hooksPath=/dev/null hook run --ignore-missing "${0##*/}" -- "$@""#;
        const FILE: &str = r#"GIT_EXEC_PATH=$(git --exec-path) && export GIT_EXEC_PATH && PATH="$GIT_EXEC_PATH:$PATH" "$0" "$@""#;
        let file = self.dir.join(hook);
        let steps =
            [self.is_configured(hook).then_some(CONFIGURED), is_executable(&file).then_some(FILE)];
        let steps: Vec<_> = steps.into_iter().flatten().collect();
        let mut command = Command::new("sh");
        command.args(["-c", &steps.join(" && ")]).arg(file).args(args);
        (!steps.is_empty()).then_some(command)
    }

    /// Those that git would run on a commit.
    pub fn on_commit(&self, is_merge: bool, no_verify: bool) -> Vec<&'static str> {
        let runs = |hook: &&str| match *hook {
            "prepare-commit-msg" => true,
            "pre-merge-commit" => is_merge && !no_verify,
            _ => !no_verify,
        };
        COMMIT_HOOKS.into_iter().filter(runs).filter(|hook| self.has(hook)).collect()
    }

    /// The `git commit` of `draft`, which is staged in `scratch`. It leaves out the signature and
    /// `post-commit`, which are for a commit that lands.
    pub fn commit(&self, scratch: &Checkout, draft: &Draft, no_verify: bool) -> Result<Command> {
        let (record, merged) = (&scratch.git_dir, draft.parents.get(1));
        let (relays, hooks) = (record.join(RELAYS), self.on_commit(merged.is_some(), no_verify));
        files::remove(&relays)?;
        for relay in hooks.iter().map(|hook| relays.join(hook)) {
            files::write(&relay, RELAY)?;
            fs::set_permissions(&relay, fs::Permissions::from_mode(0o755)).at(&relay)?;
            // Git would pass over it in silence.
            rustix::fs::access(&relay, rustix::fs::Access::EXEC_OK).at(&relay)?;
        }
        let message_file = relays.join("message");
        files::write(&message_file, &draft.message)?;

        let mut command = Command::new("sh");
        let mut steps = Vec::new();
        if hooks.contains(&COMMIT_HOOKS[0]) {
            steps.push(r#"git "$@" hook run pre-merge-commit"#.into());
        }
        // As in git, these come after that hook, whose `git stash` would delete them.
        steps.extend(
            merged.map(|it| format!(r#"echo {it} >.git/MERGE_HEAD && cp "$0" .git/MERGE_MSG"#)),
        );
        let message = if merged.is_some() { "--no-edit" } else { r#"-F "$0""# };
        let verify = if no_verify { "--no-verify" } else { "" };
        // The message has been through a commit or comes from the plan, so it holds no comment.
        let has_hash = draft.message.lines().any(|line| line.starts_with(b"#"));
        let cleanup = if has_hash { "--cleanup=whitespace" } else { "" };
        steps.push(format!(
            r#"exec git "$@" commit -q --allow-empty --no-gpg-sign {verify} {cleanup} {message}"#
        ));
        command.args(["-c", &steps.join(" && ")]).arg(message_file);
        for setting in self.settings_for(scratch, &relays)? {
            command.arg("-c").arg(as_path(&setting));
        }
        command.env("SLICETREE_HOOKS", &self.dir);
        command.envs(draft.author.iter().flat_map(|author| author.variables()));
        Ok(command)
    }

    /// First what a condition such as `onbranch` gives only to the checkout that has these hooks.
    fn settings_for(&self, scratch: &Checkout, relays: &Path) -> Result<Vec<Vec<u8>>> {
        let own = self.repo.config_of(scratch)?;
        let is_about_commits = |key: &[u8]| {
            ["user.", "author.", "committer.", "commit.", "hook."]
                .iter()
                .any(|it| key.starts_with(it.as_bytes()))
        };
        let lacking = self
            .config
            .all()
            .filter(|it| is_about_commits(&it.0) && !own.all().any(|own| own == *it));
        let mut settings: Vec<_> =
            lacking.map(|(key, value)| [key, &b"="[..], value].concat()).collect();
        settings.extend(
            ["maintenance.auto=false", "hook.post-commit.enabled=false", FLUSHED[1]].map(Vec::from),
        );
        settings.push([b"core.hooksPath=", as_bytes(relays)].concat());
        Ok(settings)
    }
}

impl Checkout {
    /// The hook that ran last for [`Hooks::commit`] in this scratch worktree.
    pub fn last_commit_hook(&self) -> Result<Option<&'static str>> {
        let last = files::read_line(&self.git_dir.join(RELAYS).join("last"))?.unwrap_or_default();
        Ok(COMMIT_HOOKS.into_iter().find(|hook| last == *hook))
    }
}

fn is_executable(file: &Path) -> bool {
    rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok()
}
