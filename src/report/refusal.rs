//! What a command says when it will not go on, and what to do instead.

use std::path::Path;
use std::time::Duration;

use super::{Invocation, quote, quote_path};
use crate::error::Error;

/// What an implementer can always do.
pub(super) const SAY_SO: &str = "leave it as it is, and say so in your final message";

pub(crate) fn not_the_owner(command: &str, slice: Option<&str>) -> Error {
    let place = slice.map_or_else(
        || "a command in a scratch worktree".into(),
        |slice| format!("the implementer of {slice}, from whose worktree this comes"),
    );
    Error::refused(format!("`{command}` is for whoever runs the plan, not for {place}"), GO_ON)
}

pub(super) const GO_ON: &str = "go on with your own files, and say in your final message what else is needed; your work is checked and merged after you stop";

pub(crate) fn no_worktree(slice: &str, is_discarded: bool, invocation: &Invocation) -> Error {
    let command = invocation.on(if is_discarded { "restore" } else { "open" }, slice);
    let hint = invocation.for_owner(format!("`{command}` gives it one"));
    Error::refused(format!("slice {slice} has no worktree"), hint)
}

pub(crate) fn removed_by_hand(slice: &str, invocation: &Invocation) -> Error {
    let open = invocation.on("open", slice);
    Error::refused(
        format!("the worktree of {slice} was removed by hand"),
        invocation.for_owner(format!("`{open}` makes it again, with the work that was committed")),
    )
}

pub(crate) fn gave_up_waiting(holder: &str, timeout: Duration) -> Error {
    Error::refused(
        format!(
            "gave up waiting for {holder} at the plan's `timeout` of {}",
            humantime::format_duration(timeout)
        ),
        "repeat the command once that has ended",
    )
}

pub(crate) fn run_is_gone(invocation: &Invocation) -> Error {
    Error::refused(
        format!("another command has ended or replaced run {}", invocation.run),
        format!("`{} restore` lists its saved work", invocation.program()),
    )
}

pub(crate) fn experiment_was_stopped(invocation: &Invocation) -> Error {
    let hint = format!("its work is kept; `{} discard` drops it", invocation.program());
    Error::refused(format!("experiment {} was stopped", invocation.run), hint)
}

pub(crate) fn run_was_stopped(invocation: &Invocation) -> Error {
    Error::refused(
        format!("run {} was stopped, and all work is kept", invocation.run),
        format!("`{}` resumes it", invocation.resume()),
    )
}

pub(crate) fn options_for_live_run(invocation: &Invocation) -> Error {
    Error::refused(
        format!(
            "another `slicetree run` is working on run {}, and keeps its own options",
            invocation.run
        ),
        format!(
            "give only --slice and --feedback, or end it first with `{} stop`",
            invocation.program()
        ),
    )
}

pub(crate) fn still_at_work(slice: &str, invocation: &Invocation) -> Error {
    Error::refused(
        format!("slice {slice} has not finished its round"),
        format!("wait for that, or end it with `{}`", invocation.on("stop", slice)),
    )
}

pub(crate) fn branch_in_the_way(branch: &str, slice: &str) -> Error {
    Error::refused(
        format!("branch {branch} is in the way of slice {slice}, and is left alone"),
        format!(
            "rename it with `git branch -m {} {}`, or give the plan another `name`",
            quote(branch),
            quote(format!("old-{branch}"))
        ),
    )
}

pub(crate) fn no_port_left() -> Error {
    Error::refused("every port range is taken by a worktree", "merge or discard some runs")
}

pub(crate) fn cannot_bring_here(slice: &str, root: &Path, obstacle: &str) -> Error {
    Error::refused(
        format!("the worktree of {slice} cannot be brought here, since {obstacle}"),
        format!("have it finished where it is, in {}", quote_path(root)),
    )
}

pub(crate) fn slice_left_plan(slice: &str, invocation: &Invocation) -> Error {
    Error::refused(
        format!("the plan of run {} no longer has a slice {slice}", invocation.run),
        invocation.for_owner(format!(
            "put it back in the plan and `{}`, or end that run with `{} discard`; then repeat the command",
            invocation.amend(),
            invocation.program()
        )),
    )
}

pub(crate) fn checked_out_nowhere(target: &str) -> Error {
    Error::refused(
        format!("{target} is checked out nowhere, so a result cannot be left uncommitted"),
        format!("`git switch {}` first, or leave out --no-commit", quote(target)),
    )
}

pub(crate) fn worktree_has_slice(own: &str, run: &str, slice: &str) -> Error {
    Error::refused(
        format!("this worktree is that of slice {own} of run {run}"),
        format!("a worktree has one slice, so {slice} needs another implementer"),
    )
}

pub(crate) fn not_claimable(root: &Path, slice: &str, invocation: &Invocation) -> Error {
    Error::refused(
        format!("{} is not a worktree that slicetree made for an agent", root.display()),
        invocation.for_owner(format!(
            "after `slicetree claude install`, a subagent with worktree isolation has one; anyone else gets the slice's with `{}`",
            invocation.on("open", slice)
        )),
    )
}

pub(crate) fn slice_is_taken(slice: &str, root: &Path) -> Error {
    Error::refused(
        format!("slice {slice} is taken: its implementer is at work in {}", root.display()),
        "change nothing, and report this; only if you were told that the other one was interrupted, claim with `--take-over`",
    )
}

pub(crate) fn not_its_turn(slice: &str, earlier: &str) -> Error {
    Error::refused(
        format!("slice {slice} comes after {earlier}, which is not finished"),
        format!("change nothing, and report this; {slice} can be claimed once it is"),
    )
}

pub(crate) fn claim_from_subfolder(slice: &str, root: &Path) -> Error {
    Error::refused(
        format!("the files of slice {slice} would replace the folder that you are in"),
        format!("`cd {}`, and claim again", quote_path(root)),
    )
}

pub(crate) fn claimant_has_changes(slice: &str, root: &Path, own: &str) -> Error {
    Error::refused(
        format!("this worktree has changes, and slice {slice} starts from other files"),
        format!(
            "`{own} diff` shows them; leave them, and report this, so that whoever runs the plan can adopt the work in {}",
            quote_path(root)
        ),
    )
}

pub(crate) fn open_slice_left_out(lost: &str, invocation: &Invocation) -> Error {
    Error::refused(
        format!("the edited plan has no slice {lost}, which has a worktree"),
        format!("keep it in the plan, or drop it first with `{}`", invocation.on("discard", lost)),
    )
}

pub(crate) fn sync_with_itself(slice: &str) -> Error {
    Error::refused(format!("{slice} has its own work already"), "name another slice after --with")
}

pub(crate) fn restore_over_worktree(slice: &str, save: &str, invocation: &Invocation) -> Error {
    Error::refused(
        format!("slice {slice} has a worktree, which is not overwritten"),
        format!(
            "`{}` saves and deletes it; then `{}`",
            invocation.on("discard", slice),
            invocation.on("restore", save)
        ),
    )
}

pub(crate) fn feedback_for_no_slice() -> Error {
    Error::refused("the feedback is for no slice", "name the slices that get another round")
}

pub(crate) fn no_command(slice: &str) -> Error {
    Error::refused(
        format!("slice {slice} has no `command` to run"),
        "give it or the whole plan one, or use `slicetree start` and `slicetree merge` around your own implementers",
    )
}

pub(crate) fn discard_was_finished() -> Error {
    Error::refused(
        "the run has ended: a `discard` that was interrupted is now finished",
        "`slicetree restore` lists what can be brought back",
    )
}

pub(crate) fn plan_exists(path: &Path) -> Error {
    Error::refused(format!("{} already exists", path.display()), "edit it, or name another file")
}

pub(crate) fn uncommitted_with_other_base() -> Error {
    Error::refused(
        "--with-uncommitted starts from this checkout and lands in it, so it goes with neither --base nor --into",
        "leave one of them out",
    )
}

pub(crate) fn branch_not_utf8() -> Error {
    Error::refused(
        "the name of the current branch is not UTF-8",
        "rename it with `git branch -m NAME`, or choose another with `--into BRANCH`",
    )
}

pub(crate) fn other_plan(invocation: &Invocation) -> Error {
    Error::refused(
        format!("run {} is active with a different plan", invocation.run),
        format!(
            "give it the edited plan with `{}`, or {}",
            invocation.amend(),
            drop_run(invocation)
        ),
    )
}

pub(crate) fn other_base(invocation: &Invocation) -> Error {
    Error::refused(
        format!("run {} is active with another base or target", invocation.run),
        format!("give this plan another `name`, or {}", drop_run(invocation)),
    )
}

fn drop_run(invocation: &Invocation) -> String {
    format!("drop the run with `{} discard`", invocation.program())
}

pub(crate) fn nothing_to_undo() -> Error {
    Error::refused(
        "there is no landing of the last 14 days to undo",
        "`slicetree restore` lists what can be brought back",
    )
}

pub(crate) fn undone_already() -> Error {
    Error::refused(
        "the last landing has been undone already",
        "`git revert` takes back an earlier one",
    )
}

pub(crate) fn is_an_attempt(attempt: &str, slice: &str, invocation: &Invocation) -> Error {
    Error::refused(
        format!("{attempt} is one of the attempts at {slice}, and not the slice"),
        format!("`{}` makes its work that of {slice}", invocation.on("choose", attempt)),
    )
}

pub(crate) fn no_work_of_attempt(attempt: &str, invocation: &Invocation) -> Error {
    Error::refused(
        format!("{attempt} has no work to choose"),
        format!("`{} status` compares the attempts", invocation.program()),
    )
}

pub(crate) fn frozen_matches_nothing(pattern: &str, nearest: Option<&str>) -> Error {
    Error::refused(
        format!(
            "the `frozen` pattern {pattern} matches no source file at the base, and would guard nothing"
        ),
        nearest.map_or_else(
            || "name a file or folder that git tracks".into(),
            |path| format!("did you mean `{path}`?"),
        ),
    )
}
