//! Slices in each stage that the commands leave, with their saves and landings.

use super::{LAYERED, assert_ended_with, assert_layered, load, states, tree};
use crate::common::write;

#[test]
fn slices_in_every_stage_go_on() {
    let sandbox = load("stages");
    assert_eq!(
        states(&sandbox),
        "landed:landed open:changed waiting:waiting unchanged:unchanged discarded:discarded restored:changed"
    );
    sandbox.run("restore discarded").ok();
    for slice in ["open", "discarded", "restored"] {
        assert_layered(&sandbox, slice);
    }
    sandbox.run("open waiting").ok();
    sandbox.edit("waiting", "tail -qn1 landed open > waiting");
    sandbox.sh("slicetree discard restored; slicetree merge");
    assert_eq!(sandbox.sh("cat mine; rm mine"), "mine");
    assert_ended_with(
        &sandbox,
        "discarded:committed discarded:staged discarded:unstaged landed:work \
         open:committed open:staged open:unstaged shared:base waiting:work waiting:unstaged",
    );
}

#[test]
fn a_landing_of_part_of_a_run_is_undone() {
    let sandbox = load("stages");
    sandbox.run("undo").ok();
    assert_eq!(tree(&sandbox, "main"), "shared:base");
    assert!(states(&sandbox).starts_with("landed:changed open:changed waiting:waiting"));
    sandbox.run("merge landed").ok();
    assert_eq!(tree(&sandbox, "main"), "landed:work shared:base");
}

#[test]
fn only_an_unfinished_setup_runs_again_and_nothing_that_setup_wrote_lands() {
    let sandbox = load("setup");
    write(&sandbox.top.join("home/setup"), "echo $SLICETREE_SLICE >> ~/calls; echo again > made");
    for slice in ["ready", "failed", "killed"] {
        sandbox.run(&format!("open {slice}")).ok();
    }
    assert_eq!(sandbox.sh("xargs < ~/calls"), "failed killed");
    assert_eq!(states(&sandbox), "ready:changed failed:unchanged killed:unchanged");
    assert_eq!(sandbox.edit("ready", "cat made shared | xargs"), "made base setup");
    sandbox.edit("failed", "echo work > failed");
    sandbox.run("merge").ok();
    assert_ended_with(&sandbox, "failed:work ready:work shared:base");
}

#[test]
fn a_successor_follows_a_landing_on_another_branch_or_with_no_commit() {
    for (dump, accept) in [("into", "git merge -q review"), ("no_commit", "git commit -qm First")] {
        let sandbox = load(dump);
        assert_eq!(states(&sandbox), "first:landed second:waiting");
        assert_eq!(tree(&sandbox, "main"), "shared:base");
        sandbox.sh(&format!("{accept}; slicetree open second"));
        sandbox.edit("second", "sed s/work/more/ first > second");
        sandbox.run("merge").ok();
        assert_ended_with(&sandbox, "first:work second:more shared:base");
        assert_eq!(sandbox.sh("git show --name-only --format= main"), "second");
    }
}

#[test]
fn a_landing_on_another_branch_or_with_no_commit_is_undone() {
    for dump in ["into", "no_commit"] {
        let sandbox = load(dump);
        sandbox.run("undo").ok();
        assert_eq!(states(&sandbox), "first:changed second:waiting");
        assert_eq!(sandbox.sh("git status --porcelain; git log --format=%s --branches"), "Start");
        sandbox.sh("slicetree discard second; slicetree merge");
        assert_ended_with(&sandbox, "first:work shared:base");
    }
}

#[test]
fn a_sync_that_was_left_in_conflict_is_resolved() {
    let sandbox = load("conflict");
    let refused = sandbox.json("merge").exits(1);
    assert_eq!(refused.doc()["findings"][0]["slices"], serde_json::json!(["b"]), "{refused}");
    sandbox.edit("b", "sed -i '/^[<=>]/d' shared; git commit -qa --no-edit");
    // The file of a is in b's worktree now, and is not b's change.
    sandbox.run("merge").ok();
    assert_ended_with(&sandbox, "a:work b:work shared:right shared:left");
}

#[test]
fn an_experiment_lands_uncommitted_beside_the_changes_that_it_began_with() {
    let sandbox = load("experiment");
    sandbox.run("start --lazy").ok();
    assert_eq!(states(&sandbox), "a:waiting");
    assert_eq!(
        sandbox.sh("slicetree --run idea diff | grep '^+' | xargs"),
        "+++ b/copy +base +mine"
    );
    sandbox.sh("slicetree --run idea merge; slicetree discard");
    assert_eq!(tree(&sandbox, "main"), "shared:base");
    assert_eq!(sandbox.sh("cat copy shared | xargs"), "base mine base mine");
    sandbox.assert_tidy();
}

#[test]
fn a_run_that_has_ended_comes_back_by_undo_and_by_restore() {
    let sandbox = load("ended");
    sandbox.sh("git gc -q --prune=now; slicetree undo; slicetree restore b");
    assert_eq!(tree(&sandbox, "main"), "shared:base");
    assert_layered(&sandbox, "a");
    sandbox.run("merge").ok();
    assert_ended_with(&sandbox, &format!("{LAYERED} b:work shared:base"));
}

#[test]
fn a_save_revives_its_run() {
    let sandbox = load("ended");
    sandbox.run("restore b").ok();
    assert_eq!(sandbox.edit("b", "cat b"), "work");
    sandbox.run("merge").ok();
    assert_ended_with(&sandbox, &format!("{LAYERED} b:work shared:base"));
}

#[test]
fn a_landing_that_was_undone_is_not_undone_twice_and_lands_again() {
    let sandbox = load("undone");
    sandbox.run("undo").exits(2).says("undone already");
    assert_eq!(states(&sandbox), "a:changed b:changed");
    assert_layered(&sandbox, "a");
    sandbox.run("merge").ok();
    assert_ended_with(&sandbox, &format!("{LAYERED} b:work shared:base"));
}
