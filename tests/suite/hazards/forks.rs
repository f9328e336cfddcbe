//! Only a slice's own changes land, whatever happened to its history or to the target's.

use super::*;

const ADD_DROPPED: &str = "echo 1 > a/dropped && git add a && git commit -qm Dropped";
const REWRITES: [&str; 2] = [
    "git reset -q --hard HEAD~",
    "git rm -q a/dropped && echo 1 > kept && git add kept && git commit -q --amend -m Amended",
];

#[track_caller]
fn lands_only_its_edit(sandbox: &Sandbox) {
    sandbox.json("merge").ok();
    assert_landed(sandbox, 1, "M a/f.txt");
    assert_eq!(sandbox.sh("git log -1 --format=%B; ls a"), "Edit\n\nf.txt");
    sandbox.assert_tidy();
}

#[test]
fn what_was_dropped_from_the_target_stays_out_with_or_without_sync() {
    for rewrite in REWRITES {
        for sync in [false, true] {
            let sandbox = started_after(ADD_DROPPED);
            sandbox.edit("a", "echo new > a/f.txt && git commit -qam Edit");
            sandbox.sh(rewrite);
            if sync {
                sandbox.json("sync a").ok();
                assert_eq!(
                    sandbox.edit("a", "git diff --name-only main; git status -s"),
                    "a/f.txt"
                );
            }
            lands_only_its_edit(&sandbox);
        }
    }
}

#[test]
fn what_a_slice_took_from_the_target_stays_out_once_it_is_dropped() {
    for take in ["slicetree sync a", "git merge main", "git rebase main"] {
        for rewrite in REWRITES {
            let sandbox = Sandbox::started(PLAN);
            sandbox.edit("a", "echo new > a/f.txt && git commit -qam Edit");
            sandbox.sh(ADD_DROPPED);
            sandbox.edit("a", take);
            sandbox.sh(rewrite);
            lands_only_its_edit(&sandbox);
        }
    }
}

#[test]
fn a_slices_own_commit_is_still_its_own_after_a_visit_to_the_target() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo new > a/f.txt && git commit -qam Edit");
    sandbox.sh("git merge -q --no-ff slices/r/a");
    sandbox.edit("a", "git merge -q main");
    sandbox.sh("git reset -q --hard HEAD~");
    lands_only_its_edit(&sandbox);
}

#[test]
fn what_a_slice_took_from_the_target_is_not_its_change() {
    for take in ["git merge main", "git rebase main"] {
        let sandbox = Sandbox::started(PLAN);
        sandbox.edit("a", "echo new > a/f.txt && git commit -qam Edit");
        sandbox.sh("echo 1 > other.txt && git commit -qam One");
        sandbox.edit("a", take);
        sandbox.sh("echo 2 > other.txt && git commit -qam Two");
        lands_only_its_edit(&sandbox);
    }
}

#[test]
fn a_slice_that_went_back_before_its_fork_does_not_take_the_target_back() {
    let sandbox = started_after("echo 10 >> shared.txt && git commit -qam Ten");
    sandbox.edit("a", "git switch -qc old HEAD~ && echo new > a/f.txt && git commit -qam Edit");
    follow_hint(&sandbox, &sandbox.json("merge").finds(&["blocked a shared.txt"]));
    lands_only_its_edit(&sandbox);
}

#[test]
fn a_slice_may_amend_the_commit_it_started_from() {
    let sandbox = started_after("echo 1 > a/f.txt && echo 1 > other.txt && git commit -qam One");
    sandbox.edit("a", "echo new > a/f.txt && git commit -qa --amend -m Edit");
    lands_only_its_edit(&sandbox);
}

#[test]
fn a_conflict_with_a_rewritten_target_is_resolved_through_sync() {
    let sandbox = started_after(ADD_DROPPED);
    sandbox.edit("a", "echo new > a/f.txt && git commit -qam Edit");
    sandbox.sh("git rm -q a/dropped && echo theirs > a/f.txt && git commit -qa --amend -m Amended");
    sandbox.json("merge").finds(&["conflict a a/f.txt"]);
    let synced = sandbox.json("sync a").finds(&["conflict a a/f.txt"]);
    sandbox.edit("a", "echo both > a/f.txt");
    follow_hint(&sandbox, &synced);
    lands_only_its_edit(&sandbox);
}

#[test]
fn a_sync_that_was_given_up_loses_nothing() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo new > a/f.txt; echo 1 > a/new");
    sandbox.sh("echo theirs > a/f.txt && echo 1 > other.txt && git commit -qam Theirs");
    sandbox.json("sync a").exits(1);
    assert_eq!(sandbox.edit("a", "git merge --abort; cat a/f.txt a/new"), "new\n1");
    sandbox.json("merge").finds(&["conflict a a/f.txt"]);
}

#[test]
fn a_file_deleted_after_a_squashed_landing_stays_deleted() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("b", "echo 1 > b/new && git add b && git commit -qm New");
    sandbox.edit("a", "echo new > a/f.txt && git commit -qam Edit");
    sandbox.json("sync a --with b").ok();
    sandbox.json("merge b").ok();
    sandbox.sh("git rm -q b/new && git commit -qm Gone");
    lands_only_its_edit(&sandbox);
}

#[test]
fn kept_history_is_refused_where_it_would_bring_back_what_was_dropped() {
    let sandbox = Sandbox::new(&plan_with("history = 'merge'"));
    sandbox.sh(ADD_DROPPED);
    sandbox.json("start").ok();
    sandbox.edit("a", "echo new > a/f.txt && git commit -qam Edit");
    sandbox.sh(REWRITES[1]);
    sandbox.json("merge").finds(&["blocked a"]);
    sandbox.json("sync a").ok();
    sandbox.json("merge").finds(&["blocked a"]);
}

#[test]
fn what_a_rebase_replays_from_before_the_fork_is_not_the_slices() {
    let edit = "echo new > a/f.txt && git commit -qam Edit";
    let sandbox = started_after(ADD_DROPPED);
    sandbox.edit("a", edit);
    sandbox.sh(REWRITES[1]);
    sandbox.edit("a", "git rebase -q main && test -e a/dropped");
    lands_only_its_edit(&sandbox);

    let sandbox = Sandbox::started(PLAN);
    sandbox.sh(ADD_DROPPED);
    sandbox.edit("a", &format!("git rebase -q main && {edit}"));
    sandbox.sh(REWRITES[1]);
    sandbox.edit("a", "git rebase -q main && test -e a/dropped");
    lands_only_its_edit(&sandbox);

    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("echo mine > other.txt; slicetree start --with-uncommitted; echo 1 > c/f.txt; git commit -qm More c");
    sandbox.edit("a", &format!("{edit} && git rebase -q main"));
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("cat a/f.txt c/f.txt other.txt"), "new\n1\nmine");
}

#[test]
fn work_amended_into_a_replayed_commit_still_lands() {
    let sandbox = started_after(ADD_DROPPED);
    sandbox.edit("a", "echo new > a/f.txt && git commit -qa --amend --no-edit");
    sandbox.sh(REWRITES[1]);
    sandbox.edit("a", "git rebase -q main");
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("git show main:a/f.txt"), "new");
}

#[test]
fn a_slice_that_left_the_uncommitted_base_does_not_undo_the_users_edits() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("echo mine > a/f.txt; slicetree start --with-uncommitted");
    sandbox.edit("a", "git switch -qc other main; echo 1 > a/new");
    follow_hint(&sandbox, &sandbox.json("merge").finds(&["blocked a a/f.txt"]));
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("cat a/f.txt a/new"), "mine\n1");
}

#[test]
fn sync_works_wherever_head_is_and_whatever_merge_is_set_to() {
    for script in [
        "git switch -q --detach",
        "git checkout -q --orphan fresh",
        "git config merge.ff only; git config merge.verifySignatures true",
        "git update-index --assume-unchanged a/f.txt",
        "git sparse-checkout set a",
    ] {
        let sandbox = Sandbox::started(&PLAN.replace("shared =", "append ="));
        sandbox.edit("a", &format!("{script}; echo new > a/f.txt; echo a >> shared.txt"));
        sandbox.sh("echo main >> shared.txt; echo 1 > b/f.txt; git commit -qam More");
        sandbox.json("sync a").ok();
        assert_eq!(sandbox.edit("a", "git status -s; tail -2 shared.txt"), "main\na");
        sandbox.json("merge").ok();
        assert_landed(&sandbox, 1, "M a/f.txt\nM shared.txt");
    }
}

#[test]
fn sync_does_not_write_over_an_ignored_file() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo mine > notes.log");
    sandbox.sh("echo theirs > notes.log; git add -f notes.log; git commit -qm Notes");
    sandbox.json("sync a").finds(&["blocked a notes.log"]);
    assert_eq!(sandbox.edit("a", "cat notes.log"), "mine");
}
