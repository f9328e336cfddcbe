//! Ways in which worktree tools lose work or land the wrong thing, each tried against real git.

mod against_git;
mod conflicts;
mod conversions;
mod deleting;
mod forks;
mod hooks;
mod landing;
mod layouts;
mod listings;
mod repositories;
mod shortcuts;
mod side_by_side;
mod submodules;

use std::path::PathBuf;

use crate::common::{Outcome, PLAN, Sandbox};

/// [`PLAN`] with further top-level keys.
fn plan_with(keys: &str) -> String {
    format!("{keys}\n{PLAN}")
}

/// Starts [`PLAN`] after `script` has run in the repository.
#[track_caller]
fn started_after(script: &str) -> Sandbox {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh(script);
    sandbox.json("start").ok();
    sandbox
}

/// Asserts that the last commits of `main` changed just this, given as `git diff --name-status` does.
#[track_caller]
fn assert_landed(sandbox: &Sandbox, commits: usize, expected: &str) {
    let diff = format!("git diff --no-renames --name-status main~{commits} main | tr '\\t' ' '");
    assert_eq!(sandbox.sh(&diff), expected);
}

/// Asserts that a recovery ref keeps `commit` through a full collection.
#[track_caller]
fn assert_recoverable(sandbox: &Sandbox, commit: &str) {
    sandbox.sh("git reflog expire --expire=now --all && git gc -q --prune=now");
    let keepers = format!("git for-each-ref --contains {commit} refs/slicetree/");
    assert_ne!(sandbox.sh(&keepers), "");
}

/// The rescue folder that the report names.
#[track_caller]
fn rescue_folder(outcome: &Outcome) -> PathBuf {
    let doc = outcome.doc();
    let mut notes = doc["notes"].as_array().unwrap().iter();
    let folder = notes.find_map(|note| {
        let (_, rest) = note.as_str()?.split_once("they are in ")?;
        rest.strip_suffix(" for 14 days")
    });
    folder.unwrap_or_else(|| panic!("{outcome}")).into()
}

/// Runs the first command of the first finding's hint.
#[track_caller]
fn follow_hint(sandbox: &Sandbox, outcome: &Outcome) {
    sandbox.sh(&outcome.hinted()[0]);
}
