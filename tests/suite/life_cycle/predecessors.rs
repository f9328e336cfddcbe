//! A slice whose predecessor landed with `--into` or `--no-commit` has that work, and lands only
//! where that work is.

use super::*;

const BOTH: [&str; 3] = ["a/new +a", "b/new +b", "other.txt +a"];
/// It touches no file of a, so no uncommitted file of the checkout is in its way.
const WORK_OF_B: &str = "echo b > b/new";

/// An option that lands a slice short of `main`, and how its work gets there later.
const DETOURS: [(&str, &str); 2] =
    [("--into topic", "git merge -q topic"), ("--no-commit", "git commit -qm Reviewed")];

/// Slice a has done its work. `lines` are those of slice b.
fn worked(top: &str, lines: &str) -> Sandbox {
    let sandbox = Sandbox::started(&plan(top, &[("a", ""), ("b", lines)]));
    sandbox.edit("a", &format!("echo a > a/new; echo a >> other.txt; {COMMIT}"));
    sandbox
}

/// Asserts that b lands after `arrival` has brought the work of a to `main`, and not before.
#[track_caller]
fn assert_b_waits_for(sandbox: &Sandbox, arrival: &str) {
    let is_on_topic = !sandbox.sh("git branch --list topic").is_empty();
    for command in ["check", "merge", "merge b"] {
        let findings = assert_blocked(sandbox.json(command), "b");
        assert!(!is_on_topic || findings.contains("topic"), "{findings}");
    }
    assert_holds(sandbox, "main", &[]);
    sandbox.sh(arrival);
    sandbox.json("merge").ok();
    assert_holds(sandbox, "main", &BOTH);
    sandbox.assert_tidy();
}

#[test]
fn a_slice_opened_after_the_landing_starts_from_that_work_and_waits_for_it() {
    each(pairs(HISTORIES, DETOURS), |(history, (option, arrival))| {
        let sandbox = worked(history, "after = 'a'");
        sandbox.sh(&format!("slicetree merge a {option}; slicetree open b"));
        assert_eq!(sandbox.edit("b", &format!("{WORK_OF_B}; cat a/new")), "a");
        assert_eq!(files(&sandbox.json("status"), "b"), ["b/new"]);
        assert_b_waits_for(&sandbox, arrival);
    });
}

#[test]
fn a_slice_opened_before_the_landing_gets_the_rest_of_that_work_by_sync() {
    each(DETOURS, |(option, arrival)| {
        let sandbox = Sandbox::started(&plan("", &[("a", ""), ("b", "after = 'a'")]));
        sandbox.edit("a", "echo a >> other.txt; slicetree open b; echo a > a/new");
        sandbox.edit("b", WORK_OF_B);
        sandbox.sh(&format!("slicetree merge a {option}; slicetree sync b"));
        assert_eq!(sandbox.edit("b", "cat a/new other.txt"), "a\nother\na");
        assert_b_waits_for(&sandbox, arrival);
    });
}

#[test]
fn a_slice_that_uses_the_work_or_synced_with_it_waits_for_it_too() {
    let ties = [
        ("uses = 'a'", "true", "true"),
        ("", "slicetree sync b --with a", "test -e a/new"),
        ("", "true", "slicetree sync b --with a; test -e a/new"),
    ];
    each(pairs(ties, DETOURS), |((lines, before, after), (option, arrival))| {
        let sandbox = worked("", lines);
        sandbox.edit("b", &format!("{WORK_OF_B}; {before}"));
        sandbox.json(&format!("merge a {option}")).ok();
        sandbox.edit("b", after);
        assert_b_waits_for(&sandbox, arrival);
    });
}

#[test]
fn the_work_counts_as_there_when_it_arrives_in_another_commit() {
    each(HISTORIES, |history| {
        let sandbox = worked(history, "after = 'a'");
        sandbox.sh("slicetree open b; slicetree merge a --into topic");
        sandbox.edit("b", WORK_OF_B);
        assert_b_waits_for(
            &sandbox,
            "git merge --squash topic; git commit -qm Pull; git branch -D topic",
        );
    });
}

#[test]
fn a_slice_opened_once_the_target_has_the_work_starts_from_the_target() {
    each(DETOURS, |(option, arrival)| {
        let sandbox = worked("", "after = 'a'");
        sandbox.sh(&format!("slicetree merge a {option}; {arrival}; slicetree open b"));
        assert_eq!(sandbox.edit("b", &format!("{WORK_OF_B}; cat a/new")), "a");
        sandbox.json("merge").ok();
        assert_holds(&sandbox, "main", &BOTH);
    });
}

#[test]
fn a_successor_lands_on_the_branch_that_has_the_work_and_on_no_third() {
    each(HISTORIES, |history| {
        let sandbox = worked(history, "after = 'a'");
        sandbox.sh("slicetree merge a --into topic; slicetree open b");
        sandbox.edit("b", WORK_OF_B);
        assert_blocked(sandbox.json("merge --into third"), "b");
        sandbox.json("merge --into topic").ok();
        assert_holds(&sandbox, "topic", &BOTH);
        assert_holds(&sandbox, "main", &[]);
        assert_eq!(sandbox.sh("git branch --list third"), "");
    });
}

#[test]
fn uncommitted_work_that_was_thrown_away_holds_back_only_its_successors() {
    let sandbox = Sandbox::started(&plan("", &[("a", ""), ("b", "after = 'a'"), ("c", "")]));
    sandbox.edit("a", "echo a > a/new; slicetree open b");
    sandbox.edit("b", WORK_OF_B);
    sandbox.edit("c", "echo c > c/new");
    sandbox.sh("slicetree merge a --no-commit; git reset -q --hard");
    assert_blocked(sandbox.json("merge --partial"), "b");
    assert_holds(&sandbox, "main", &["c/new +c"]);
}

#[test]
fn run_gives_an_implementer_the_work_that_went_to_another_branch() {
    let sandbox = worked("", "after = 'a'\ncommand = 'cp a/new b/copy'");
    sandbox.json("merge a --into topic").ok();
    assert_blocked(sandbox.json("run"), "b");
    assert_holds(&sandbox, "main", &[]);
    sandbox.sh("git merge -q topic; slicetree run");
    assert_holds(&sandbox, "main", &["a/new +a", "b/copy +a", "other.txt +a"]);
}

#[test]
fn the_rest_of_a_slice_does_not_land_without_its_own_earlier_landing() {
    each(DETOURS, |(option, arrival)| {
        // A worktree that is written in while it lands stays, with that as its change.
        let verify = "confine = false\nverify = '[ ! -e ~/late ] || mv ~/late ../repo.r.a/a/late'";
        let sandbox = Sandbox::started(&plan(verify, &[("a", "")]));
        sandbox.edit("a", "echo a > a/new; echo late > ~/late");
        sandbox.json(&format!("merge {option}")).ok();
        assert_blocked(sandbox.json("merge"), "a");
        assert_holds(&sandbox, "main", &[]);
        sandbox.sh(&format!("{arrival}; slicetree merge"));
        assert_holds(&sandbox, "main", &["a/late +late", "a/new +a"]);
    });
}

#[test]
fn staged_work_has_arrived_once_the_user_commits_what_they_made_of_it() {
    each(["git rm -qf a/junk", "echo edited | tee a/new > a/junk"], |review| {
        let sandbox = worked("", "after = 'a'");
        sandbox.edit("a", "echo junk > a/junk");
        sandbox.sh("slicetree merge a --no-commit; slicetree open b");
        sandbox.edit("b", WORK_OF_B);
        sandbox.sh(&format!("{review}; {COMMIT}"));
        let reviewed = changes(&sandbox, "main");
        sandbox.json("merge").ok();
        let expected: Vec<_> = reviewed.iter().map(String::as_str).chain(["b/new +b"]).collect();
        assert_holds(&sandbox, "main", &expected);
    });
}

#[test]
fn a_landing_that_was_reset_away_holds_back_its_successor_and_a_reverted_one_does_not() {
    let landed = |then: &str| {
        let sandbox = worked("", "after = 'a'");
        sandbox.sh(&format!("slicetree merge a; slicetree open b; {then}"));
        sandbox.edit("b", WORK_OF_B);
        sandbox
    };
    assert_b_waits_for(&landed("git reset -q --hard HEAD~"), "slicetree restore a");
    let sandbox = landed("git revert --no-edit HEAD");
    sandbox.json("merge").ok();
    assert_holds(&sandbox, "main", &["b/new +b"]);
}

#[test]
fn what_a_landing_of_format_1_left_out_is_not_waited_for() {
    let sandbox = worked("", "after = 'a'");
    let snapshot = sandbox.edit("a", &format!("echo x > junk; {COMMIT}; git rev-parse HEAD"));
    sandbox.sh("slicetree open b; slicetree merge a --into topic --drop-outside");
    sandbox.edit("b", WORK_OF_B);
    let file = sandbox.repo.join(sandbox.sh("grep -rl deliveries .git/slicetree/runs"));
    let mut stored: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    // This is all that format 1 knew of a landing.
    let delivery = serde_json::json!({"place": {"elsewhere": null}, "work": snapshot});
    *stored.pointer_mut("/data/slices/0/deliveries/0").unwrap() = delivery;
    std::fs::write(&file, stored.to_string()).unwrap();
    sandbox.json("merge --into topic").ok();
    assert_holds(&sandbox, "topic", &BOTH);
}
