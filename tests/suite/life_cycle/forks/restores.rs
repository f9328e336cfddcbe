//! Of a save that comes back, just what the target lacks counts as a change.

use super::*;

/// Slice a has done `script`.
fn worked(script: &str) -> Sandbox {
    let sandbox = Sandbox::started(&plan("", &[("a", "")]));
    sandbox.edit("a", script);
    sandbox
}

#[test]
fn an_earlier_landing_that_the_target_has_lost_counts_again() {
    let ways = [
        "slicetree merge; git reset -q --hard HEAD~2",
        "slicetree merge; git revert --no-edit HEAD~",
        "slicetree discard; git revert --no-edit HEAD",
    ];
    each(ways, |way| {
        let sandbox = worked("echo 1 > a/one");
        sandbox.sh("slicetree merge; slicetree restore a");
        sandbox.edit("a", "echo 2 > a/two");
        sandbox.sh(&format!("{way}; slicetree restore a"));
        assert_merge_gives(&sandbox, &[&["a/one +1", "a/two +2"]]);
    });
}

#[test]
fn a_slice_that_landed_again_after_a_revert_comes_back_with_no_changes() {
    let sandbox = worked("echo 1 > a/one");
    sandbox.sh("slicetree merge; git revert --no-edit HEAD; slicetree restore a");
    sandbox.edit("a", "echo mended > a/one");
    sandbox.json("merge").ok();
    assert_eq!(sandbox.json("restore a").ok().slice("a")["state"], "landed");
}

#[test]
fn a_sync_with_the_branch_that_has_a_slices_landing_does_not_forget_that_work() {
    let sandbox = worked("echo 1 > a/one");
    sandbox.sh(&format!(
        "slicetree merge --into review; slicetree restore a
        git switch -q review; echo r > note; {COMMIT}; git switch -q main"
    ));
    sandbox.edit("a", "echo 2 > a/two; slicetree sync a --into review");
    assert!(assert_blocked(sandbox.json("merge"), "a").contains("review"));
    sandbox.sh("git merge -q review");
    assert_merge_gives(&sandbox, &[&["a/one +1", "a/two +2", "note +r"]]);
}

#[test]
fn a_shared_line_that_a_sibling_added_too_does_not_hide_a_revert() {
    let sandbox = Sandbox::started(&plan("", TWO));
    for slice in ["a", "b"] {
        sandbox.edit(slice, &format!("echo {slice} > {slice}/new; echo same >> other.txt"));
    }
    sandbox.sh("slicetree merge; git revert --no-edit HEAD; test ! -e b/new; slicetree restore b");
    assert_merge_gives(&sandbox, &[&["a/new +a", "b/new +b", "other.txt +same"]]);
}

#[test]
fn an_old_save_does_not_land_what_a_later_one_has_landed() {
    each(["true", "slicetree start --lazy"], |new_run| {
        let sandbox = worked("echo line >> other.txt");
        sandbox.json("discard").ok();
        let listed = sandbox.json("restore").ok();
        let restore = format!("slicetree restore {}", listed.doc()["recoverable"][0]["id"]);
        sandbox.sh(&format!("{new_run}; {restore}"));
        sandbox.edit("a", "echo more >> other.txt");
        sandbox
            .sh(&format!("slicetree merge; sed -i s/line/edited/ other.txt; {COMMIT}; {restore}"));
        assert_merge_gives(&sandbox, &[&["other.txt +edited", "other.txt +more"]]);
    });
}

#[test]
fn taking_back_what_is_still_staged_waits_for_its_commit() {
    let sandbox = worked("echo 1 > a/one; echo 2 > a/two");
    sandbox.sh("slicetree merge --no-commit; slicetree restore a");
    sandbox.edit("a", "rm a/two");
    assert_blocked(sandbox.json("merge --no-commit"), "a");
    sandbox.sh("git commit -qm Reviewed");
    assert_merge_gives(&sandbox, &[&["a/one +1"]]);
}

#[test]
fn a_save_from_the_middle_of_a_rebase_names_the_commits_that_were_still_to_come() {
    let sandbox =
        worked(&format!("echo 1 > a/one; {COMMIT}; echo 2 > a/two; git add a; git commit -qm Two"));
    sandbox.sh(&format!("echo owner > c/new; {COMMIT}"));
    sandbox.edit("a", "git rebase -q main --exec false || true");
    sandbox.json("discard").ok();
    let notes = sandbox.json("restore a").ok().doc()["notes"].to_string();
    sandbox.edit("a", &format!("test ! -e a/two; {}", commands(&notes, "git cherry-pick")[0]));
    assert_merge_gives(&sandbox, &[&["a/one +1", "a/two +2", "c/new +owner"]]);
}

#[test]
fn an_open_that_stopped_between_the_old_worktree_and_the_new_can_be_repeated() {
    let sandbox = worked(&work("a", COMMIT));
    // The branch is checked out elsewhere, so it stays, and is in the new worktree's way.
    sandbox.sh("rm -rf \"$(slicetree path a)\"; git worktree prune; git worktree add -q ../other slices/r/a");
    sandbox.json("open a").exits(2);
    sandbox.sh("git worktree remove ../other; git branch -qD slices/r/a; slicetree open a");
    assert_merge_gives(&sandbox, &[&WORK_OF_A]);
}

#[test]
fn a_save_of_an_earlier_run_does_not_count_the_targets_newer_commits() {
    let sandbox = worked(&work("a", COMMIT));
    sandbox.sh(&format!("slicetree discard; echo owner > c/new; {COMMIT}"));
    sandbox.sh("slicetree start --lazy; slicetree restore a");
    sandbox.edit("a", "git merge -q main");
    assert_merge_gives(&sandbox, &[&WORK_OF_A, &["c/new +owner"]]);
}

#[test]
fn a_landing_of_an_earlier_run_does_not_pass_for_one_on_a_target_that_is_yet_to_be_made() {
    let sandbox = worked("echo 1 > a/one");
    sandbox.sh("slicetree merge; slicetree start --lazy --into review; slicetree restore a");
    sandbox.edit("a", "echo 2 > a/two");
    sandbox.json("merge").ok();
    assert_holds(&sandbox, "review", &["a/one +1", "a/two +2"]);
}
