//! Keeping the user's hooks, config and virtualenvs working when a worktree that they name goes.

use std::path::Path;

use crate::context::Context;
use crate::git::hook_files;
use crate::process::environment::{active_virtualenvs, is_virtualenv};
use crate::report::watch;
use crate::system::files::as_path;
use crate::worktree::pointers::{self, Repointing};

/// Makes whatever points into the worktrees at `roots`, of the run with this name, point to the
/// user's checkout. What cannot be changed is a note, and keeps no worktree.
pub(super) fn put_right(cx: &Context, run: &str, roots: &[&Path]) {
    if roots.is_empty() {
        return;
    }
    let run = cx.store.run(run).ok().flatten();
    let baseline = run.as_ref().and_then(|run| cx.store.baseline(run).ok()?);
    let checkout = run.map(|run| cx.user_checkout(&run)).or_else(|| cx.repo.main_checkout());
    let checkout = checkout.unwrap_or_else(|| cx.repo.here.clone());
    let repointing = Repointing { from: roots, to: &checkout.root };

    let (mut hook_dirs, mut virtualenvs) = (cx.repo.hook_dirs(&checkout), active_virtualenvs());
    // `uv` and its like use this one without its being active.
    virtualenvs.extend(Some(checkout.root.join(".venv")).filter(|dir| is_virtualenv(dir)));
    if let Some(baseline) = &baseline {
        hook_dirs.extend(baseline.settings.hook_dirs());
        virtualenvs.extend(baseline.virtualenvs.iter().map(|dir| as_path(dir).to_owned()));
    }
    let since = baseline.map(|baseline| baseline.at);
    let hooks = hook_dirs.iter().flat_map(|dir| hook_files(dir));
    let installs = virtualenvs.iter().flat_map(|dir| pointers::in_virtualenv(dir, since));

    let mut changed = Vec::new();
    match cx.repo.repoint_config(|value| repointing.text(value)) {
        Ok(keys) => changed.extend(keys.iter().map(|key| watch::shown_key(key))),
        Err(error) => cx.note(watch::not_repointed(&error.to_string())),
    }
    for file in hooks.chain(installs).filter(|file| !repointing.is_inside(file)) {
        match repointing.file(&file) {
            Ok(had_to) => changed.extend(had_to.then(|| file.display().to_string())),
            Err(error) => cx.note(watch::not_repointed(&error.to_string())),
        }
    }
    if !changed.is_empty() {
        cx.note(watch::repointed(&changed, &checkout.root));
    }
}
