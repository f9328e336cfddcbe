//! A soft reset undoes nothing of the target, a hard one hides nothing that the slice does after
//! it, and one that cannot be told is a finding.

use super::*;

const SQUASH: &str = "git reset -q --soft main; git commit -qm Squashed";
const OURS: &str = "git merge -q -s ours --no-commit main; git commit -qm Merged";
const HARD: &str = "git reset -q --hard main";

/// Slice a has run `own`, and the user has then committed `theirs`.
fn after(own: &str, theirs: &str) -> Sandbox {
    let sandbox = Sandbox::started(&plan("", &[("a", "")]));
    sandbox.edit("a", own);
    sandbox.sh(&format!("{theirs}; {COMMIT}"));
    sandbox
}

#[test]
fn a_squash_keeps_both_sides_of_a_file_that_both_changed() {
    each(pairs([SQUASH, OURS], ["true", "sed -i 1d shared.txt"]), |(way, both)| {
        let sandbox = after(
            &format!("sed -i /^5$/d shared.txt; echo a >> other.txt; {both}; {COMMIT}"),
            &format!("sed -i /^9$/d shared.txt; echo owner >> other.txt; {both}"),
        );
        sandbox.edit("a", way);
        let same = if both == "true" { &[][..] } else { &["shared.txt -1"] };
        let lines = ["shared.txt -5", "shared.txt -9", "other.txt +a", "other.txt +owner"];
        assert_merge_gives(&sandbox, &[&lines, same]);
    });
}

#[test]
fn a_squash_keeps_an_appended_line_beside_those_that_both_appended() {
    let both = "echo x >> other.txt; echo y >> other.txt";
    let own = format!("{both}; echo a >> other.txt; {COMMIT}");
    let sandbox = after(&own, &format!("{both}; echo owner >> other.txt"));
    sandbox.edit("a", SQUASH);
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("grep -x -e a -e owner other.txt"), "owner\na");
}

#[test]
fn a_soft_reset_with_nothing_committed_is_told_by_the_files_that_it_left_alone() {
    let sandbox = after("echo a > a/new", "echo owner >> a/f.txt");
    sandbox.edit("a", "git reset -q --soft main");
    assert_merge_gives(&sandbox, &[&["a/new +a", "a/f.txt +owner"]]);
}

#[test]
fn a_squash_in_a_restored_worktree_is_told_by_the_work_that_it_kept() {
    let sandbox = after(&work("a", COMMIT), "echo owner >> other.txt");
    sandbox.sh("slicetree discard; slicetree restore a");
    sandbox.edit("a", &format!("{SQUASH}; echo more >> other.txt"));
    assert_merge_gives(&sandbox, &[&WORK_OF_A, &["other.txt +owner", "other.txt +more"]]);
}

#[test]
fn a_squash_undoes_nothing_once_the_folder_is_gone() {
    each(["true", "git worktree prune"], |prune| {
        let sandbox = diverged("");
        let folder = sandbox.edit("a", &format!("{SQUASH}; pwd"));
        sandbox.sh(&format!("rm -rf '{folder}'; {prune}"));
        assert_merge_gives(&sandbox, &[&WORK_OF_A, &OWNERS_WORK]);
    });
}

#[test]
fn an_adopted_squash_undoes_nothing() {
    let mut cases = pairs([SQUASH, OURS], ["theirs", "../theirs"]);
    cases.push((OURS, "theirs~0"));
    each(cases, |(way, source)| {
        let sandbox =
            after("true", "git worktree add -q -b theirs ../theirs; echo owner > a/added");
        sandbox.sh_in(&sandbox.top.join("theirs"), &format!("{}; {way}", work("a", COMMIT)));
        sandbox.sh(&format!("slicetree adopt a {source}; git worktree remove ../theirs"));
        assert_merge_gives(&sandbox, &[&WORK_OF_A, &["a/added +owner"]]);
    });
}

#[test]
fn what_a_slice_takes_back_or_rewrites_after_a_hard_reset_lands() {
    let cases: [(_, _, &[_]); 2] = [
        ("echo 1 > a/bad", "git revert --no-edit HEAD", &[]),
        ("echo owner > a/f.txt", "echo mine > a/f.txt", &["a/f.txt +mine", "a/f.txt -a"]),
    ];
    each(cases, |(theirs, then, expected)| {
        let sandbox = after("true", theirs);
        sandbox.edit("a", &format!("{HARD}; {then}"));
        assert_merge_gives(&sandbox, &[expected]);
    });
}

#[test]
fn a_reset_that_cannot_be_told_is_a_finding_until_sync_also_after_a_restore() {
    let sandbox = after("true", "echo 1 > a/bad");
    sandbox.edit("a", &format!("{HARD}; git rm -q a/bad; echo a > a/new"));
    assert!(assert_blocked(sandbox.json("merge"), "a").contains("a/bad"));
    sandbox.sh("slicetree discard; slicetree restore a");
    assert_blocked(sandbox.json("merge"), "a");
    sandbox.edit("a", "slicetree sync a; rm a/bad");
    assert_merge_gives(&sandbox, &[&["a/new +a"]]);
}

#[test]
fn files_with_some_of_the_changes_tell_of_a_hard_reset_only_if_earlier_commits_are_gone() {
    let theirs = "echo 1 > a/bad; echo 1 > a/good";
    let hard = format!("{HARD}; git rm -q a/bad");
    for way in [&*hard, "git reset -q main; git checkout a/good"] {
        let sandbox = after("true", theirs);
        sandbox.edit("a", way);
        assert!(assert_blocked(sandbox.json("merge"), "a").contains("a/bad"));
    }
    let sandbox = after(&format!("echo a > a/new; {COMMIT}"), theirs);
    sandbox.edit("a", &hard);
    assert_merge_gives(&sandbox, &[&["a/good +1"]]);
}
