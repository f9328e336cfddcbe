//! Other gits and other slicetrees at work in the same repository.

use std::thread;

use super::*;

#[test]
fn polling_never_makes_a_commit_fail() {
    let sandbox = Sandbox::started(PLAN);
    thread::scope(|scope| {
        let script = "for n in $(seq 40); do echo $n > a/$n; git add a; git commit -qm $n; done";
        let implementer = scope.spawn(|| sandbox.edit("a", script));
        while !implementer.is_finished() {
            sandbox.json("status").ok();
        }
    });
    assert_eq!(sandbox.edit("a", "git rev-list --count main.."), "40");
}

#[test]
fn two_merges_at_once_land_in_turn() {
    let sandbox = Sandbox::started(&plan_with("verify = 'sleep 0.1'"));
    sandbox.edit("a", "sed -i 1ca shared.txt");
    sandbox.edit("b", "sed -i 9cb shared.txt");
    sandbox.edit("c", "echo new > c/f.txt");
    thread::scope(|scope| {
        scope.spawn(|| sandbox.json("merge a").ok());
        scope.spawn(|| sandbox.json("merge b").ok());
    });
    assert_eq!(sandbox.sh("git status -s; xargs < shared.txt"), "a 2 3 4 5 6 7 8 b");
    assert_eq!(sandbox.sh("git rev-list --count main"), "3");
}

#[test]
fn the_variables_of_a_git_hook_mislead_neither_slicetree_nor_its_children() {
    let unset = "'test -z \"$GIT_DIR$GIT_INDEX_FILE$GIT_WORK_TREE\"'";
    let sandbox = Sandbox::new(&plan_with(&format!("setup = {unset}\nverify = {unset}")));
    sandbox.sh("git worktree add -q ../linked");
    sandbox.hook(
        "post-commit",
        "test -n \"$GIT_DIR\" && test -n \"$GIT_INDEX_FILE\" && slicetree start &&
        echo new > ../repo.r.a/a/f.txt && slicetree merge && touch ~/done",
    );
    let state =
        "cd ../linked; git commit -q --allow-empty -m Hook; ls ~; git status -s; cat a/f.txt";
    assert_eq!(sandbox.sh(state), "done\nnew");
    assert_eq!(sandbox.sh("git log --format=%s main"), "Start");
}

const COLLECT: &str = "git reflog expire --expire=now --all && git gc -q --prune=now";

#[test]
fn collecting_garbage_at_every_turn_loses_nothing() {
    for history in ["", "history = 'merge'"] {
        let sandbox = Sandbox::started(&plan_with(&format!("{history}\nverify = '{COLLECT}'")));
        sandbox.edit("a", "echo new > a/f.txt; sed -i 1ca shared.txt");
        sandbox.edit("b", "echo 1 > b/new; git add b; echo 2 > b/new; sed -i 9cb shared.txt");
        sandbox.json("check").ok();
        sandbox.sh(COLLECT);
        sandbox.hook("pre-commit", COLLECT);
        sandbox.json("merge").ok();
        assert_landed(&sandbox, 2, "M a/f.txt\nA b/new\nM shared.txt");
        sandbox.sh(COLLECT);
        sandbox.assert_tidy();
        sandbox.json("undo").ok();
        assert_eq!(sandbox.edit("b", "git show :b/new; cat b/new"), "1\n2");
    }
}

#[test]
fn a_base_that_only_slicetree_knows_survives_collection() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("echo mine > other.txt");
    sandbox.json("start --lazy --with-uncommitted").ok();
    sandbox.sh(COLLECT);
    sandbox.json("open a").ok();
    assert_eq!(sandbox.edit("a", "cat other.txt"), "mine");
}

/// Removes the blob of "new", as a collection that overtakes slicetree does.
const PRUNE: &str =
    "rm -f ~/../repo/.git/objects/$(echo new | git hash-object --stdin | sed 's|..|&/|')";

#[test]
fn a_result_that_lost_an_object_does_not_land() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo new > a/f.txt");
    crate::common::write_script(
        &sandbox.top.join("home/sign"),
        &format!("{PRUNE}; exec ssh-keygen \"$@\""),
    );
    sandbox.sh(&format!("{}; git config gpg.ssh.program ~/sign", super::hooks::SIGN));
    sandbox.json("merge --into other").exits(2);
    sandbox.sh("git config commit.gpgSign false");
    sandbox.json("merge --into other").ok();
    assert_eq!(sandbox.sh("git show other:a/f.txt"), "new");
}

#[test]
fn a_save_that_lost_an_object_is_made_whole_before_the_worktree_goes() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo new > a/f.txt; sleep 0.05");
    sandbox.hook("reference-transaction", &format!("if grep -q /saved/; then {PRUNE}; fi"));
    sandbox.json("discard a").ok();
    sandbox.sh("rm .git/hooks/reference-transaction; git fsck");
    sandbox.json("restore a").ok();
    assert_eq!(sandbox.edit("a", "cat a/f.txt"), "new");
}
