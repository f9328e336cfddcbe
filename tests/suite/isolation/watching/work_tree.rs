//! `core.worktree` and `core.bare` in the shared config.

use std::path::Path;

use super::{note_with, plan_running, repositories};
use crate::claude::Agent;
use crate::common::{PLAN, Sandbox};

const EXTENSION: &str = "git config extensions.worktreeConfig true";
const WORK_TREE: &str = r#"git config core.worktree "$PWD""#;
const BARE: &str = "git config core.bare true";

#[track_caller]
fn assert_acts_on_itself(sandbox: &Sandbox, root: &Path) {
    assert_eq!(Path::new(&sandbox.sh_in(root, "git rev-parse --show-toplevel")), root);
}

#[test]
fn git_in_a_slice_acts_on_that_slice() {
    let bare = format!("git config --worktree core.bare false; {BARE}");
    let spares = "git config slicetree.spareMinFiles 1; slicetree start; slicetree discard";
    for keys in [WORK_TREE, &bare] {
        let keys = format!("{EXTENSION}; {keys}");
        for (before, after) in [(format!("{keys}; {spares}"), ":"), (":".into(), &keys)] {
            for sandbox in repositories(PLAN, &before) {
                sandbox.json("start").ok();
                sandbox.sh(&format!("{after}; echo mine > other.txt"));
                assert_acts_on_itself(&sandbox, &sandbox.slice("a"));
                sandbox.edit("a", "echo 1 > a/f.txt; git reset -q --hard; echo 2 > a/f.txt");
                sandbox.json("merge").ok();
                assert_eq!(sandbox.sh("cat a/f.txt other.txt"), "2\nmine");
            }
        }
    }
}

#[test]
fn a_slice_that_was_moved_is_followed() {
    let sandbox = Sandbox::started(PLAN);
    let moved = sandbox.top.join(r#"a "b" \c"#);
    sandbox.sh(EXTENSION);
    sandbox.edit("a", "git config --worktree core.abbrev 9");
    sandbox.sh(&format!("git worktree move ../repo.r.a '{}'; slicetree status", moved.display()));
    assert_acts_on_itself(&sandbox, &moved);
    assert_eq!(sandbox.sh_in(&moved, "git config core.abbrev"), "9");
}

#[test]
fn a_slice_that_is_claimed_gets_the_claimants_folder() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.sh(&format!("{EXTENSION}; {WORK_TREE}"));
    sandbox.edit("a", "echo earlier > a/f.txt");
    let agent = Agent::claiming(&sandbox, "a");
    assert_eq!(agent.sh("git rev-parse --show-toplevel"), agent.sh("pwd -P"));
    assert_eq!(agent.sh("git status -s"), " M a/f.txt");
}

#[test]
fn the_main_checkout_is_found_from_a_slice() {
    for keys in [EXTENSION, WORK_TREE] {
        let sandbox = Sandbox::started(PLAN);
        sandbox.edit("a", &format!("echo 2 > a/f.txt; {keys}"));
        sandbox.edit("b", "slicetree merge a");
        assert_eq!(sandbox.sh("git status -s; cat a/f.txt"), "2");
    }
}

#[test]
fn a_key_that_hides_the_checkout_is_named() {
    let nowhere = "git config core.worktree /no/such/folder";
    for (script, key) in
        [(BARE, "core.bare"), (WORK_TREE, "core.worktree"), (nowhere, "core.worktree")]
    {
        let sandbox = Sandbox::started(PLAN);
        sandbox.edit("a", &format!("echo 2 > a/f.txt; {script}"));
        sandbox.sh(&sandbox.json("merge").exits(2).says(key).hinted()[0]);
        sandbox.json("merge").ok();
        assert_eq!(sandbox.sh("git status -s; cat a/f.txt"), "2");
    }
}

#[test]
fn a_live_run_lands_in_the_checkout_all_the_same() {
    for (script, key) in [(BARE, "core.bare"), (WORK_TREE, "core.worktree")] {
        let plan = plan_running(&format!("echo 2 > a/f.txt; {EXTENSION}; {script}"));
        let sandbox = Sandbox::new(&format!("verify = 'git diff --quiet'\n{plan}"));
        note_with(&sandbox.json("run").ok(), key);
        assert_eq!(sandbox.sh("cat a/f.txt; git config core.worktree || :"), "2");
    }
}
