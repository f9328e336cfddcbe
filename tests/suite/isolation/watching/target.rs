//! A target that was moved in a slice's worktree, and one that the owner moved.

use super::{plan_running, repositories};
use crate::common::{Outcome, Sandbox};

const PLAN: &str =
    "name = 'r'\nslice = [{ name = 'a', files = ['a/'] }, { name = 'b', files = ['b/'] }]";
const COMMIT: &str = "echo 2 > a/f.txt; git commit -qam Work";
const AWAY: &str = "git switch -qc other";
const UPDATE_REF: &str = "git update-ref refs/heads/main HEAD";

#[track_caller]
fn assert_found(outcome: Outcome) -> Outcome {
    outcome.finds(&["blocked"]).says("in a slice's worktree")
}

/// Slice `a` moves the target with `moving`, between two scripts of the user's. Then either hint
/// leads to a target with the work of both slices, in a clean checkout.
fn both_hints_clear(before: &str, moving: &str, after: &str) {
    for (hint, is_accepted) in [(0, false), (2, true)] {
        for sandbox in repositories(PLAN, ":") {
            sandbox.json("start").ok();
            let old = sandbox.sh(&format!("{before}; git rev-parse main"));
            sandbox.edit("b", "echo 2 > b/f.txt");
            sandbox.edit("a", moving);
            let new = sandbox.sh(&format!("{after}; git rev-parse main"));
            assert_found(sandbox.json("check"));
            sandbox.json("clean").ok();
            let refused = assert_found(sandbox.json("merge --partial"));
            assert_eq!(sandbox.sh("git rev-parse main"), new);

            sandbox.sh(&refused.hinted()[hint]);
            assert_eq!(sandbox.sh("git rev-parse main"), if is_accepted { new } else { old });
            assert_eq!(sandbox.sh("git status --porcelain"), "");
            sandbox.json("merge").ok();
            assert_eq!(sandbox.sh("git show main:a/f.txt main:b/f.txt; git status -s"), "2\n2");
        }
    }
}

#[test]
fn update_ref() {
    both_hints_clear(":", &format!("{COMMIT}; {UPDATE_REF}"), ":");
}

#[test]
fn branch_force_before_the_user_comes_back() {
    both_hints_clear(AWAY, &format!("{COMMIT}; git branch -f main"), "git switch -q main");
}

#[test]
fn push() {
    both_hints_clear(AWAY, &format!("{COMMIT}; git push -q . HEAD:main"), ":");
}

#[test]
fn commits_on_a_target_that_the_user_has_too() {
    let switch = "git checkout -q --ignore-other-worktrees main; git commit -qm One --allow-empty";
    both_hints_clear(":", &format!("{switch}; {COMMIT}"), ":");
}

#[test]
fn commits_on_a_target_that_the_user_has_left() {
    both_hints_clear(AWAY, &format!("git switch -q main; {COMMIT}"), ":");
}

#[test]
fn a_move_back_to_the_start_would_drop_the_users_commit() {
    for sandbox in repositories(PLAN, ":") {
        sandbox.json("start").ok();
        sandbox.sh("echo mine > other.txt; git commit -qam Mine");
        sandbox.edit("a", UPDATE_REF);
        sandbox.sh(&assert_found(sandbox.json("merge")).hinted()[0]);
        sandbox.json("check").ok();
        assert_eq!(sandbox.sh("git log -1 --format=%s; git status -s"), "Mine");
    }
}

#[test]
fn under_run_the_work_lands_once_the_move_is_taken_back() {
    let sandbox = Sandbox::new(&plan_running(&format!("{COMMIT}; {UPDATE_REF}")));
    sandbox.sh(&assert_found(sandbox.json("run")).hinted()[0]);
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("git status -s; cat a/f.txt"), "2");
}

#[test]
fn the_owners_moves_are_no_finding() {
    let upstream = "git clone -q . ../up; git remote add origin ../up";
    let theirs = "git -C ../up commit -q --allow-empty -m Theirs";
    let moves = [
        "echo 1 >> other.txt; git commit -qam Mine".into(),
        "git commit -q --amend -m Amended".into(),
        format!("{theirs}; git pull -q --rebase origin main"),
        "git reset -q --soft HEAD~".into(),
        "git reset -q --hard HEAD~".into(),
        "git merge -q --ff-only slices/r/a".into(),
        "git reset -q --hard HEAD~; git merge -q --no-ff --no-edit slices/r/a".into(),
        "git reset -q --hard HEAD~; git rebase -q slices/r/a".into(),
        "git reset -q --hard HEAD~; git update-ref refs/heads/main slices/r/a".into(),
        format!("git reset -q --hard HEAD~; {AWAY}; git fetch -q origin main:main"),
        // The slice's commit comes back by way of the remote.
        "git -C ../up fetch -q; git -C ../up reset -q --hard origin/slices/r/a
        git fetch -q origin +main:main"
            .into(),
        "git branch -f main other; git switch -q main".into(),
        "git switch -q other; git worktree add -q ../mine main
        git -C ../mine merge -q slices/r/a"
            .to_owned(),
    ];
    for sandbox in repositories(PLAN, upstream) {
        sandbox.json("start").ok();
        sandbox.edit("a", COMMIT);
        for script in &moves {
            sandbox.sh(script);
            let checked = sandbox.json("check");
            assert_eq!(checked.code, Some(0), "{script}\n{checked}");
            assert!(!checked.stdout.contains("could not be compared"), "{script}\n{checked}");
        }
    }
}
