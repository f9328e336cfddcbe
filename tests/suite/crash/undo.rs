//! `undo`, its refusals, and the alternatives that they give.

use super::{picture, worked};
use crate::common::{PLAN, Sandbox, read};

fn checkouts(sandbox: &Sandbox) -> String {
    let roots = [sandbox.repo.clone(), sandbox.slice("a"), sandbox.slice("b")];
    roots.map(|root| picture::of_checkout(sandbox, &root)).join("\n==\n")
}

/// With a change of `a` landed by `merge` with these arguments.
fn landed(plan: &str, args: &str) -> Sandbox {
    let sandbox = Sandbox::started(plan);
    sandbox.edit("a", "echo new > a/f.txt; git commit -qam New");
    sandbox.run(&format!("merge {args}")).ok();
    sandbox
}

/// Asserts that `undo` has these findings and changes nothing. Gives the commands that it hints at.
#[track_caller]
fn refused(sandbox: &Sandbox, findings: &[&str]) -> Vec<String> {
    let before = picture::of_all(sandbox);
    let hinted = sandbox.json("undo").finds(findings).hinted();
    picture::assert_same(&picture::of_all(sandbox), &before);
    hinted
}

#[test]
fn puts_the_target_the_checkout_and_the_slices_back_as_they_were() {
    for merge in ["merge", "merge --no-commit"] {
        let sandbox = worked();
        sandbox.sh("echo staged > other.txt; git add other.txt; echo edited > other.txt");
        let before = checkouts(&sandbox);
        sandbox.run(merge).ok();
        sandbox.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
        sandbox.run("undo").ok().says("took back the landing of a, b");
        picture::assert_same(&checkouts(&sandbox), &before);

        sandbox.run("undo").exits(2).says("undone already");
        sandbox.run(merge).ok();
        assert_eq!(read(sandbox.repo.join("a/new.txt")), "work:unstaged\n");
        sandbox.assert_tidy();
    }
}

#[test]
fn a_run_that_a_save_revives_counts_no_landing_that_was_undone() {
    for (steps, state) in [
        ("discard b; undo; discard", "discarded"),
        ("discard b; undo; merge", "landed"),
        ("undo; merge a; discard b", "landed"),
    ] {
        let sandbox = landed(PLAN, "a");
        sandbox.edit("b", "touch b/new");
        steps.split("; ").for_each(|step| drop(sandbox.run(step).ok()));
        sandbox.run("restore b").ok();
        assert_eq!(sandbox.json("status").slice("a")["state"], state, "{steps}");
    }
}

#[test]
fn needs_a_landing() {
    let sandbox = Sandbox::started(PLAN);
    let hinted = sandbox.json("undo").exits(2).says("no landing").hinted();
    sandbox.sh(&hinted[0]);
}

#[test]
fn does_not_drop_later_commits_and_offers_a_revert() {
    for plan in [PLAN.to_owned(), format!("history = 'merge'\n{PLAN}")] {
        let sandbox = landed(&plan, "");
        sandbox.sh("echo later > other.txt; git commit -qam Later");
        let hinted = refused(&sandbox, &["blocked"]);
        sandbox.sh(&hinted[0]);
        assert_eq!(sandbox.sh("cat a/f.txt other.txt"), "a\nlater");

        sandbox.sh(&hinted[1].replace("SLICE", "a"));
        assert_eq!(read(sandbox.slice("a").join("a/f.txt")), "new\n");
    }
}

#[test]
fn offers_a_patch_once_an_uncommitted_result_was_committed() {
    let sandbox = landed(PLAN, "--no-commit");
    sandbox.sh("git commit -qm Mine");
    sandbox.sh(&refused(&sandbox, &["blocked"])[0]);
    assert_eq!(read(sandbox.repo.join("a/f.txt")), "a\n");
}

#[test]
fn does_not_overwrite_later_edits_and_offers_to_set_them_aside() {
    let sandbox = landed(PLAN, "");
    sandbox.sh("echo mine >> a/f.txt");
    sandbox.sh(&refused(&sandbox, &["blocked a/f.txt"])[0]);
    sandbox.run("undo").ok();
    assert_eq!(sandbox.sh("cat a/f.txt; git show stash:a/f.txt"), "a\nnew\nmine");
}

#[test]
fn waits_for_a_slice_that_builds_on_the_landing_to_be_discarded() {
    for script in ["slicetree sync b", "git merge -q main", "git rebase -q main"] {
        let sandbox = landed(PLAN, "a");
        sandbox.edit("b", &format!("echo b2 > b/new; {script}"));
        sandbox.sh(&refused(&sandbox, &["blocked b"])[0]);
        sandbox.run("undo").ok();
        assert_eq!(read(sandbox.repo.join("a/f.txt")), "a\n");
        sandbox.run("restore b").ok();
        assert_eq!(read(sandbox.slice("b").join("b/new")), "b2\n");
    }
}

#[test]
fn waits_for_a_later_run_and_for_a_slice_that_was_opened_again() {
    let sandbox = landed(PLAN, "");
    sandbox.run("start").ok();
    refused(&sandbox, &["blocked a", "blocked b", "blocked c"]);
    sandbox.run("discard").ok();
    sandbox.run("undo").ok();
    assert_eq!(read(sandbox.slice("a").join("a/f.txt")), "new\n");
}

#[test]
fn leaves_other_slices_at_work() {
    let sandbox = landed(PLAN, "a");
    sandbox.edit("b", "echo b2 > b/f.txt");
    sandbox.run("undo").ok();
    sandbox.run("merge").ok();
    assert_eq!(sandbox.sh("cat a/f.txt b/f.txt"), "new\nb2");
    sandbox.assert_tidy();
}

#[test]
fn keeps_what_a_slice_wrote_after_it_landed() {
    let plan = format!("confine = false\nverify = 'echo later > ../repo.r.a/a/later'\n{PLAN}");
    let sandbox = landed(&plan, "");
    sandbox.run("undo").ok();
    let status = sandbox.json("status").ok();
    assert_eq!(status.slice("a")["files"].as_array().unwrap().len(), 2);
}

#[test]
fn does_not_take_over_a_folder_or_a_branch() {
    for script in ["mkdir ../repo.r.a", "git branch slices/r/a"] {
        let sandbox = landed(PLAN, "");
        sandbox.sh(script);
        let hinted = sandbox.json("undo").exits(2).says("left alone").hinted();
        assert_eq!(read(sandbox.repo.join("a/f.txt")), "new\n");
        sandbox.sh(&hinted[0]);
        sandbox.run("undo").ok();
    }
}

#[test]
fn moves_a_target_that_is_no_longer_checked_out_and_not_the_new_branch() {
    let sandbox = landed(PLAN, "");
    sandbox.sh("git switch -qc other");
    sandbox.run("undo").ok();
    assert_eq!(sandbox.sh("git show main:a/f.txt other:a/f.txt; cat a/f.txt"), "a\nnew\nnew");
}
