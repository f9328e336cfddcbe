//! The owner's git and a slice's private copy do each other no harm.

use crate::common::{PLAN, Sandbox, write};

/// Runs a script, which must succeed, confined in the worktree of a.
#[track_caller]
fn confined(sandbox: &Sandbox, script: &str) {
    write(&sandbox.top.join("home/script"), script);
    sandbox.sh("slicetree exec a -- sh -e ~/script");
}

const PRUNE: &str = "git reflog expire --expire=now --all; git gc -q --prune=now";
const STASH: &str = "echo idea > a/f.txt; git stash -q; git rev-parse stash > ~/stash";

#[test]
fn a_private_stash_outlives_gc_on_both_sides() {
    let sandbox = Sandbox::started(PLAN);
    confined(&sandbox, STASH);
    sandbox.sh("git gc -q");
    confined(&sandbox, "git gc -q");
    sandbox.sh(PRUNE);
    confined(&sandbox, "git stash pop -q; grep idea a/f.txt");
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("git for-each-ref refs/slicetree/side-work"), "");
}

#[test]
fn a_private_stash_outlives_the_removal_of_its_worktree_by_git() {
    let sandbox = Sandbox::started(PLAN);
    confined(&sandbox, STASH);
    sandbox.sh("git worktree remove ../repo.r.a");
    sandbox.json("discard").ok().says("has side work");
    assert_eq!(sandbox.sh(&format!("{PRUNE}; git show $(cat ~/stash):a/f.txt")), "idea");
}

#[test]
fn a_private_branch_keeps_what_the_owner_deletes() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.sh("git branch wip $(git commit-tree -p HEAD -m Wip HEAD^{tree})");
    confined(&sandbox, "git branch mine wip");
    sandbox.sh(&format!("git branch -qD wip; {PRUNE}"));
    confined(&sandbox, "git log mine");
    sandbox.json("discard").ok().says("branch mine");
}

#[test]
fn a_shallow_fetch_on_either_side_breaks_neither() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.sh("for name in one two; do git init -q -b main ~/$name
        for n in 1 2; do git -C ~/$name commit -q --allow-empty -m $name$n; done; done");
    confined(&sandbox, "git fetch -q --depth 1 file://$HOME/one main:one; echo x > a/new");
    sandbox.sh("git fetch -q --depth 1 file://$HOME/two main:two");
    confined(&sandbox, "git log one two");
    sandbox.json("merge").ok();
    sandbox.sh("git log --all; git gc -q");
}

#[test]
fn a_filter_and_excludes_that_the_slice_sets_up_hold_for_its_work() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("echo '*.old' >> .git/info/exclude; slicetree start");
    confined(
        &sandbox,
        "git config filter.upper.clean 'tr a-z A-Z'; echo 'new filter=upper' > a/.gitattributes
        echo '*.tmp' >> $(git rev-parse --git-path info/exclude)
        echo x > a/new; touch a/own.tmp a/wanted.old",
    );
    sandbox.sh(": > .git/info/exclude; slicetree merge");
    assert_eq!(
        sandbox.sh("git show main:a/new; git ls-files 'a/*.old' 'a/*.tmp'"),
        "X\na/wanted.old"
    );
}

#[test]
fn a_rebase_that_stopped_on_a_private_branch_moves_none_of_the_owners() {
    let sandbox = Sandbox::started(PLAN);
    let tip = sandbox
        .sh("git branch dev; echo owner > a/f.txt; git commit -qam Owner; git rev-parse dev");
    let stop = "git switch -q dev; echo own > a/f.txt; git commit -qam Own; ! git rebase -q main";
    confined(&sandbox, stop);
    confined(
        &sandbox,
        "git rebase --abort; test $(git branch --show-current) = dev; ! git rebase -q main",
    );
    sandbox.edit("a", "git rebase --abort; grep own a/f.txt");
    assert_eq!(sandbox.sh("git rev-parse dev"), tip);
}

#[test]
fn sync_is_refused_while_a_command_is_on_a_private_branch() {
    let sandbox = Sandbox::started(PLAN);
    let said = sandbox.sh("git commit -q --allow-empty -m More
        wait_for() { timeout 20 sh -c \"until [ -e ~/$1 ]; do sleep 0.02; done\"; }
        slicetree exec a -- timeout 20 sh -c 'git switch -qc own; touch ~/began; until [ -e ~/end ]; do sleep 0.02; done' &
        wait_for began; slicetree sync a 2>&1 || true; touch ~/end; wait; git branch --list own");
    assert!(said.ends_with("wait until it has ended"), "{said}");
}

#[test]
fn a_damaged_copy_is_made_anew_and_what_only_it_had_goes_to_the_save() {
    for damage in [": > state.json", ": > .git/config", "rm .git/HEAD"] {
        let sandbox = Sandbox::started(PLAN);
        confined(&sandbox, "git config mine.key precious; git branch mine");
        sandbox.sh(&format!(
            "cd .git/worktrees/a-*/slicetree-private; echo precious > .git/info/mine; {damage}"
        ));
        confined(&sandbox, "echo new > a/f.txt; git commit -qam New");
        sandbox.json("merge").ok().says("set aside");
        let kept = "cd .git/slicetree/saved/*/set-aside/git-*; cat info/mine; ls refs/heads/mine";
        assert_eq!(sandbox.sh(kept), "precious\nrefs/heads/mine", "{damage}");
    }
}
