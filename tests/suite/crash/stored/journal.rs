//! A step of each kind that was killed, before and after its point of no return.

use super::{LAYERED, assert_ended_with, assert_layered, home_of, load, picture, states, tree};
use crate::claude::{Agent, assert_passes};
use crate::common::Sandbox;

fn interrupted(dump: &str) -> Sandbox {
    let sandbox = load(dump);
    assert!(picture::has_journal(&sandbox));
    sandbox
}

/// Lands what is left of the run that `begun` in `record.sh` starts.
#[track_caller]
fn assert_both_land(sandbox: &Sandbox) {
    sandbox.run("merge").ok();
    assert_ended_with(sandbox, &format!("{LAYERED} b:work shared:base"));
}

#[test]
fn a_creation_is_rolled_back_until_a_worktree_is_in_place() {
    let sandbox = interrupted("create_begun");
    sandbox.run("start").ok().says("rolled back the creation");
    sandbox.edit("b", "echo work > b");
    sandbox.run("merge").ok();
    assert_ended_with(&sandbox, "b:work shared:base");
}

#[test]
fn a_creation_is_finished_once_a_worktree_is_in_place() {
    let sandbox = interrupted("create_placed");
    sandbox.edit("a", "echo early > a");
    sandbox.run("status").ok().says("finished the creation");
    sandbox.edit("b", "echo work > b");
    sandbox.run("merge").ok();
    assert_ended_with(&sandbox, "a:early b:work shared:base");
}

#[test]
fn a_removal_is_rolled_back_before_its_proof() {
    let sandbox = interrupted("remove_unproved");
    assert_eq!(states(&sandbox), "a:changed b:changed");
    assert_layered(&sandbox, "a");
    assert_both_land(&sandbox);
}

#[test]
fn a_removal_is_finished_after_its_proof() {
    let sandbox = interrupted("remove_proved");
    sandbox.run("status").ok().says("finished the deletion");
    assert_eq!(states(&sandbox), "a:discarded b:changed");
    sandbox.run("restore a").ok();
    assert_layered(&sandbox, "a");
    assert_both_land(&sandbox);
}

#[test]
fn a_landing_is_rolled_back_until_the_target_has_moved() {
    let sandbox = interrupted("land_begun");
    sandbox.run("status").ok().says("rolled back the landing");
    assert_eq!(tree(&sandbox, "main"), "shared:base");
    assert_layered(&sandbox, "a");
    assert_both_land(&sandbox);
}

#[test]
fn a_landing_is_finished_once_the_target_has_moved_and_can_be_undone() {
    let sandbox = interrupted("land_moved");
    sandbox.run("status").ok().says("finished the landing");
    assert_eq!(states(&sandbox), "a:landed b:changed");
    assert_eq!(sandbox.sh("git status --porcelain; xargs < a"), "committed staged unstaged");
    sandbox.run("undo").ok();
    assert_layered(&sandbox, "a");
    assert_both_land(&sandbox);
}

#[test]
fn an_undo_is_finished_once_the_target_has_moved() {
    let sandbox = interrupted("undo_moved");
    sandbox.run("status").ok().says("finished the undo");
    assert_eq!(states(&sandbox), "a:changed b:changed");
    assert_eq!(sandbox.sh("git status --porcelain; git ls-files | xargs"), ".gitignore shared");
    assert_layered(&sandbox, "a");
    assert_both_land(&sandbox);
}

#[test]
fn a_sync_is_rolled_back_and_can_be_repeated() {
    let sandbox = interrupted("sync_begun");
    sandbox.run("status").ok().says("rolled back the sync");
    assert_eq!(sandbox.edit("a", "git status --porcelain; cat shared"), "base");
    sandbox.run("sync a").ok();
    assert_eq!(sandbox.edit("a", "cat shared notes.log"), "moved\nignored");
    sandbox.run("merge").ok();
    assert_ended_with(&sandbox, &format!("{LAYERED} b:work shared:moved"));
}

#[test]
fn a_claim_is_finished() {
    for (dump, work) in [("claim_first", "a:early"), ("claim_second", LAYERED)] {
        let sandbox = interrupted(dump);
        let agent = Agent::known(&sandbox, "one", home_of(&sandbox, "one"));
        sandbox.run("status").ok().says("finished the claim");
        assert_eq!(sandbox.sh("slicetree path a"), agent.home.to_str().unwrap());
        if work == LAYERED {
            assert_layered(&sandbox, "a");
        }
        sandbox.json("merge").finds(&["command a"]);
        assert_passes(agent.stop());
        assert_eq!(sandbox.json("merge").ok().slice("a")["rounds"], 1);
        assert_ended_with(&sandbox, &format!("{work} shared:base"));
    }
}
