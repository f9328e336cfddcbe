//! The wording of the longer notes: things worth knowing that stop nothing.

use std::collections::BTreeSet;
use std::path::Path;

use bstr::BString;

use super::{Invocation, quote, quote_path, some_of};

pub(crate) const CONFINED: &str = "this command may write in its own worktree, but neither write in nor hard-link from the checkout, another worktree or the active virtualenv; `writable` in a plan can allow writing to a path";

pub(crate) const MESSAGE_UNUSED: &str = "it starts from your uncommitted changes, so it will land uncommitted and without its message; `--base HEAD` starts from the last commit";

pub(crate) fn left_branch(name: &str, branch: &str, tip: &str) -> String {
    format!(
        "{name} left its branch {branch}; the commits up to {tip} there do not land, and stay recoverable"
    )
}

pub(crate) fn tests_changed_after_failure<'a>(
    name: &str,
    paths: impl IntoIterator<Item = &'a BString>,
) -> String {
    let paths = Vec::from_iter(paths.into_iter().map(ToString::to_string)).join(", ");
    format!("{name} changed these test files after verify had failed, so review them: {paths}")
}

pub(crate) fn private_refs(name: &str, refs: &[String]) -> String {
    format!(
        "{name} has side work that does not land, and stays recoverable for 14 days after its worktree goes: {}; `git stash apply COMMIT` or `git branch NAME COMMIT` brings it back",
        refs.join(", ")
    )
}

pub(crate) fn copied_files(name: &str, copied: &[BString]) -> String {
    format!("{name}: files that .worktreeinclude copied never land: {}", some_of(copied))
}

pub(crate) fn stashed(name: &str, stash: &str) -> String {
    format!("{name} stashed work as {stash}, which does not land and is left in the stash")
}

pub(crate) fn written_while_away(root: &Path, place: &Path) -> String {
    format!("what was written at {} while it was away is in {}", root.display(), place.display())
}

pub(crate) fn checkout_moved_on(root: &Path, what: &str, [old, new]: &[String; 2]) -> String {
    format!(
        "{} has moved on since, so it is left as it is and may lack some of the {what}; `git diff {old} {new}` shows all of it",
        root.display()
    )
}

pub(crate) fn being_edited(paths: &[BString]) -> String {
    format!("these files were being edited, so they keep your version: {}", some_of(paths))
}

pub(crate) fn submodule_commit_kept(path: &BString, slice: &str, name: &str) -> String {
    format!(
        "submodule {path} has the commit of {slice} as {name}; run `git submodule update --recursive`, and push it from there"
    )
}

pub(crate) fn sync_rolled_back(slice: &str, save: &str) -> String {
    format!(
        "rolled back the sync of {slice} that was interrupted; its files as they were found are in the save {}",
        quote(save)
    )
}

pub(crate) fn left_out(slice: &str, paths: &[BString]) -> String {
    format!("left out of {slice}, and recoverable for 14 days: {}", some_of(paths))
}

pub(crate) fn run_goes_on(waiting: &str, invocation: &Invocation) -> String {
    format!(
        "the run goes on, since {waiting} never began; `{}` or `{} discard`",
        invocation.on("open", "SLICE"),
        invocation.program()
    )
}

pub(crate) fn unclaimed_work(root: &Path, own: &Invocation) -> String {
    format!(
        "{} holds work that is no slice's, and is kept; `{} adopt SLICE {}` makes it one's, and `{} diff`, `merge` or `discard` acts on it alone",
        root.display(),
        Invocation { names_run: false, ..own.clone() }.program(),
        quote_path(root),
        own.program()
    )
}

pub(crate) fn earlier_work_saved(slice: &str, invocation: &Invocation) -> String {
    format!("the earlier work of {slice} is saved; `{} restore` lists it", invocation.program())
}

pub(crate) fn new_slice(slice: &str, invocation: &Invocation) -> String {
    format!("{slice} is new; `{}` gives it a worktree", invocation.on("open", slice))
}

pub(crate) fn experiment_kept(program: &str) -> String {
    format!("the experiment is kept: `{program} diff`, `{program} merge` or `{program} discard`")
}

/// `None` if there were no such `programs`.
pub(crate) fn ended_leftovers<'a>(
    slice: &str,
    programs: impl Iterator<Item = &'a String>,
) -> Option<String> {
    let names = Some(some_of(BTreeSet::from_iter(programs))).filter(|it| !it.is_empty())?;
    Some(format!("ended what the commands of {slice} left running: {names}"))
}

pub(crate) fn lands_by_name(merge: &str) -> String {
    format!("only its score failed, so `{merge}` lands it all the same")
}

pub(crate) fn waits_for_others(slice: &str, invocation: &Invocation) -> String {
    format!(
        "{slice} waits for other slices; when they are done, `{}`",
        invocation.on("open", slice)
    )
}

pub(crate) fn target_lacks(target: &str, source: &str, why: &str) -> String {
    format!(
        "{target} lacks what {source} has gained, and is left as it is since {why}; `git merge {source}` on {target}, and sync again"
    )
}

pub(crate) fn other_attempt_landed(landed: &str, now: &str) -> String {
    format!(
        "{landed} has landed, and a merge would add {now} to it; to replace it, `discard` this one, `undo`, and `restore {now}` again"
    )
}

pub(crate) fn runner_up_goes_on(was: &str, now: &str) -> String {
    format!("{now} goes on in the place of {was}, with which the merged result did not pass")
}
