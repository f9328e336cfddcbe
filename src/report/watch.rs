//! The wording of what changed, during a run, in all that its worktrees share.

use std::path::Path;

use bstr::{BString, ByteSlice};

use super::{Invocation, Problem, quote, quote_path, some_of};

/// The reflog message with which the owner accepts a move of the target.
pub(crate) const ACCEPTED: &str = "accepted";
const SUBJECTS: usize = 3;

/// The commands that take back a slice's move of the target, and that accept it.
///
/// The checkout that has the target may hold either commit, and `read-tree` is right for both. Git
/// logs no move that leads nowhere, so to accept is to go back and forth.
pub(super) fn ways_out(
    problem: &Problem,
    invocation: &Invocation,
    old: &str,
    new: &str,
) -> [String; 2] {
    let dir = problem.root.as_ref().or(invocation.directory.as_ref());
    let git = dir.map_or_else(|| "git".into(), |dir| format!("git -C {}", quote_path(dir)));
    let follow = |from: &str, to: &str| match problem.root {
        Some(_) => format!("{git} read-tree -m -u {from} {to} && "),
        None => String::new(),
    };
    let branch = quote(format!("refs/heads/{}", invocation.target));
    let back = format!("{git} update-ref {branch} {old} {new}");
    let forth = format!("{git} update-ref -m {ACCEPTED} {branch} {new} {old}");
    [follow(new, old) + &back, format!("{}{back} && {forth}", follow(old, new))]
}

pub(crate) fn stash_entry_gone(commit: &str, message: &[u8]) -> String {
    format!(
        "a stash entry from before the run is gone, and is kept for 14 days; `git stash store -m {} {commit}` brings it back",
        quote(message)
    )
}

pub(crate) fn config_changed(keys: impl IntoIterator<Item = BString>) -> String {
    let keys = some_of(keys.into_iter().map(|key| shown_key(&key)));
    format!("changed in the repository's config since the start: {keys}")
}

/// The middle of a key may be a URL with a password in it.
pub(crate) fn shown_key(key: &[u8]) -> String {
    let key = key.to_str_lossy();
    match key.split_once('.').zip(key.rsplit_once('.')) {
        Some(((section, _), (_, name))) if key.contains([':', '@']) => {
            format!("{section}.*.{name}")
        }
        _ => key.into_owned(),
    }
}

pub(crate) fn hooks_changed(paths: impl IntoIterator<Item = BString>) -> String {
    format!("changed among the repository's hooks since the start: {}", some_of(paths))
}

/// `messages` are those of the commits, newest first.
pub(crate) fn target_gained(target: &str, messages: &[BString]) -> String {
    let subject = |it: &BString| format!("\"{}\"", it.lines().next().unwrap_or_default().as_bstr());
    let subjects = Vec::from_iter(messages.iter().take(SUBJECTS).map(subject)).join(", ");
    let count = messages.len();
    let commits = if count == 1 { "commit" } else { "commits" };
    let more = if count > SUBJECTS { ", …" } else { "" };
    format!("{target} has gained {count} {commits} that slicetree did not land: {subjects}{more}")
}

pub(crate) fn not_watched(what: &str, error: &str) -> String {
    format!("{what} could not be compared with the start: {error}")
}

pub(crate) fn repointed(names: &[String], checkout: &Path) -> String {
    format!("pointed into a worktree, and now to {}: {}", checkout.display(), some_of(names))
}

pub(crate) fn not_repointed(error: &str) -> String {
    format!("something may still point into a deleted worktree: {error}")
}
