//! A landing changes the target and nothing of the user's.

use super::*;
use crate::common::read;

#[test]
fn contracts_and_verify_see_what_the_target_gained() {
    let plan = plan_with("verify = 'test -e gained'")
        + "[contracts]\n'lib.py' = 'def total(prices: list[int]) -> int'\n";
    let sandbox = Sandbox::started(&plan);
    sandbox.edit("a", "echo new > a/f.txt");
    let commit =
        |script: &str| sandbox.sh(&format!("{script} && git add -A && git commit -qm More"));
    commit("printf 'def total(prices: list[int]) -> str:\\n    return 1\\n' > lib.py");
    assert_eq!(sandbox.json("merge").exits(1).doc()["findings"][0]["kind"], "contract");
    commit("sed -i s/str/int/ lib.py");
    assert_eq!(sandbox.json("merge").exits(1).doc()["findings"][0]["kind"], "verify");
    let tip = commit("touch gained") + &sandbox.sh("git rev-parse main");
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("git rev-parse main~"), tip);
}

#[test]
fn a_commit_made_during_the_merge_is_kept_and_verified() {
    let verify = "confine = false\nverify = 'ls >> ../seen; cd ../repo; test -e late || { touch late; git add late; git commit -qm Late; }'";
    let sandbox = Sandbox::started(&plan_with(verify));
    sandbox.edit("a", "echo new > a/f.txt && git commit -qam Edit");
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("git log --format=%s; git status -s"), "Edit\nLate\nStart");
    assert_eq!(sandbox.sh("grep -c late ../seen"), "1");
}

#[test]
fn a_target_that_never_rests_is_refused() {
    let verify =
        "confine = false\nverify = 'cd ../repo; echo 1 >> other.txt; git commit -qam Late'";
    let sandbox = Sandbox::started(&plan_with(verify));
    sandbox.edit("a", "echo new > a/f.txt");
    sandbox.json("merge").finds(&["blocked"]);
    assert_eq!(sandbox.sh("git log --format=%s | uniq; cat a/f.txt"), "Late\nStart\na");
}

#[test]
fn the_result_lands_on_the_target_wherever_the_user_went() {
    for switch in ["git switch -qc other", "git switch -q --detach"] {
        let sandbox = Sandbox::started(PLAN);
        sandbox.edit("a", "echo new > a/f.txt");
        sandbox.sh(switch);
        sandbox.json("merge").ok();
        assert_landed(&sandbox, 1, "M a/f.txt");
        assert_eq!(sandbox.sh("git log --format=%s; git status -s; cat a/f.txt"), "Start\na");
    }
}

#[test]
fn a_target_that_is_checked_out_elsewhere_is_updated_there() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo new > a/f.txt");
    sandbox.sh("git switch -qc other && git worktree add -q ../elsewhere main");
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("cd ../elsewhere; git status -s; cat a/f.txt"), "new");
}

#[test]
fn the_users_unrelated_work_stays_byte_for_byte() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "git rm -q a/f.txt && mkdir -p a && echo new > a/new");
    sandbox.sh(
        "echo staged > other.txt && git add other.txt && echo edited > other.txt && chmod 600 other.txt
        echo 1 > a/untracked; echo 2 > a/ignored.log; echo 3 > intent; git add -N intent; rm c/f.txt
        git update-index --assume-unchanged b/f.txt; echo hidden > b/f.txt
        git update-index --skip-worktree shared.txt; echo hidden > shared.txt",
    );
    let state = "git status -s --ignored; git diff; git diff --cached; git ls-files -v b shared.txt
        stat -c '%a %i %y' other.txt; cat a/untracked a/ignored.log b/f.txt shared.txt";
    let before = sandbox.sh(state);
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh(state), before);
    assert_landed(&sandbox, 1, "D a/f.txt\nA a/new");
}

#[test]
fn a_local_file_in_the_way_blocks() {
    for (work, local, path) in [
        ("echo new > a/f.txt", "echo mine > a/f.txt", "a/f.txt"),
        ("rm a/f.txt", "echo mine > a/f.txt && git add a", "a/f.txt"),
        ("echo new > a/x", "echo mine > a/x", "a/x"),
        ("echo new > a/x.log && git add -f a", "echo mine > a/x.log", "a/x.log"),
        ("mkdir a/d && echo new > a/d/x", "echo mine > a/d", "a/d"),
        ("echo new > a/d", "mkdir a/d && echo mine > a/d/x.log", "a/d/x.log"),
        ("echo new > a/d", "mkdir a/d && echo mine > a/d/x && git add a", "a/d/x"),
    ] {
        let sandbox = Sandbox::started(PLAN);
        sandbox.edit("a", work);
        sandbox.sh(local);
        sandbox.json("merge").finds(&[&format!("blocked a {path}")]);
        assert_eq!(sandbox.sh(&format!("git log --format=%s; cat {path}")), "Start\nmine");
    }
}

#[test]
fn the_hint_clears_the_way_and_keeps_the_users_version() {
    for (local, path) in [
        ("echo mine > a/f.txt", "a/f.txt"),
        ("echo mine > a/f.txt; git update-index --assume-unchanged a/f.txt", "a/f.txt"),
        ("echo mine > a/f.txt; git update-index --skip-worktree a/f.txt", "a/f.txt"),
        ("echo mine > a/x", "a/x"),
        ("echo mine > a/x; echo older > x.local", "a/x"),
        ("mkdir a/x; echo mine > a/x/y.log", "a/x/y.log"),
    ] {
        let sandbox = Sandbox::started(PLAN);
        sandbox.edit("a", "echo new > a/f.txt; echo new > a/x");
        sandbox.sh(local);
        follow_hint(&sandbox, &sandbox.json("merge").finds(&[&format!("blocked a {path}")]));
        sandbox.json("merge").ok();
        sandbox.sh("grep -rqx --exclude-dir=.git mine . || git grep -q mine stash");
    }
}

#[test]
fn an_unfinished_git_command_blocks_on_either_side() {
    for begin in ["merge side", "rebase side", "rebase --apply side", "cherry-pick side"] {
        let sandbox = started_after(
            "git switch -qc side && echo side > shared.txt && git commit -qam Side
            git switch -q main && echo main > shared.txt && git commit -qam Main",
        );
        let abort = format!("git {} --abort", begin.split(' ').next().unwrap());
        sandbox.edit("a", "echo new > a/f.txt");
        sandbox.sh(&format!("! git {begin}"));
        sandbox.json("merge a").finds(&["blocked"]);
        sandbox.sh(&abort);

        sandbox.edit("b", &format!("! git {begin} && git checkout main -- ."));
        sandbox.json("merge").finds(&["blocked b"]);
        sandbox.json("clean").ok();
        sandbox.edit("b", &abort);
        sandbox.json("merge").ok();
        assert_landed(&sandbox, 1, "M a/f.txt");
    }
}

#[test]
fn conflict_markers_block_whole_or_in_part_and_at_any_size() {
    let sandbox = started_after(
        "printf '<<<<<<< a\\n=======\\n>>>>>>> b\\n' > a/sample
        echo '*.long conflict-marker-size=10' > .gitattributes && git add -A && git commit -qm Sample",
    );
    for (file, text) in [
        ("a/x", r"1\n<<<<<<< HEAD\n2\n=======\n3\n>>>>>>> main\n"),
        ("a/x", r"1\n>>>>>>> main\n"),
        ("a/x.long", r"1\n<<<<<<<<<< HEAD\n2\n==========\n3\n>>>>>>>>>> main\n"),
    ] {
        sandbox.edit("a", &format!("printf '{text}' > {file}"));
        let found = sandbox.json("merge").finds(&[&format!("blocked a {file}")]);
        assert_eq!(found.doc()["findings"][0]["line"], 2);
        sandbox.edit("a", &format!("rm {file}"));
    }
    sandbox.edit(
        "a",
        "cp a/sample a/meant.long; echo more >> a/sample; printf 'Title\\n=======\\n>>>>>>>>>>>> x\\n' > a/x",
    );
    sandbox.json("merge").ok();
}

#[test]
fn edits_that_strayed_into_the_users_checkout_are_named() {
    let sandbox = started_after("echo before > other.txt; echo before > shared.txt");
    sandbox.sh("echo stray > a/f.txt; echo stray > a/new; echo again >> shared.txt");
    for command in ["status", "check", "merge"] {
        sandbox.json(command).ok().says("in no slice: a/f.txt, a/new, shared.txt\"");
    }
}

#[test]
fn work_that_the_target_already_has_makes_no_empty_commit() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo new > a/f.txt");
    sandbox.sh("echo new > a/f.txt && git commit -qam Same");
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("git log --format=%s"), "Same\nStart");
    sandbox.assert_tidy();
}

#[test]
fn both_ends_of_a_rename_and_twins_in_letter_case_are_checked() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "git mv other.txt a/other.txt");
    // A folder that ignores letter case cannot hold twins.
    let files = sandbox.edit("b", "echo 1 > b/Name; echo 2 > b/name; ls b | grep -ci name");
    let findings = ["outside a other.txt", "overlap b b/name"];
    sandbox.json("merge").finds(&findings[..files.parse().unwrap()]);
    assert_eq!(read(sandbox.repo.join("other.txt")), "other\n");
}

#[test]
fn an_edit_as_old_as_the_users_index_still_shows_after_a_landing() {
    let sandbox = started_after("git config core.trustCtime false");
    sandbox.edit("a", "echo new > a/f.txt");
    sandbox.sh("touch -t 200101010000 other.txt; git add other.txt
        echo OTHER > other.txt; touch -t 200101010000 other.txt .git/index");
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("git status -s"), " M other.txt");
}

#[test]
fn an_unresolved_conflict_in_the_users_index_stops_the_landing() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo new > a/f.txt");
    sandbox.sh(
        "echo 1 > other.txt; git stash; echo 2 > other.txt; git commit -qam Two; ! git stash pop",
    );
    sandbox.json("check").finds(&["blocked other.txt"]);
    let hinted = sandbox.json("merge").finds(&["blocked other.txt"]).hinted();
    assert_eq!(sandbox.sh("git log -1 --format=%s; git status -s"), "Two\nUU other.txt");
    sandbox.sh(&hinted[0]);
    sandbox.json("merge").ok();
}

#[test]
fn a_slice_that_checked_out_the_target_itself_lands() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.sh("git switch -qc other");
    sandbox.edit("a", "git switch -q main; echo new > a/f.txt; echo 1 > a/new");
    sandbox.edit("b", "echo new > b/f.txt");
    sandbox.json("merge").ok();
    sandbox.json("clean").ok();
    assert_landed(&sandbox, 2, "M a/f.txt\nA a/new\nM b/f.txt");
    sandbox.assert_tidy();
}

#[test]
fn a_target_that_was_renamed_is_not_made_anew() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo new > a/f.txt");
    sandbox.sh("git branch -m trunk");
    sandbox.json("merge").finds(&["blocked"]).says("renamed or deleted");
    assert_eq!(sandbox.sh("git branch --list main"), "");
    sandbox.json("merge --into trunk").ok();
    assert_eq!(sandbox.sh("git status -s; cat a/f.txt"), "new");
}

#[test]
fn a_new_target_is_made_only_once() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.json("start --into result").ok();
    sandbox.edit("a", "echo new > a/f.txt");
    sandbox.edit("b", "echo new > b/f.txt");
    sandbox.json("merge a").ok();
    sandbox.sh("git branch -m result kept");
    sandbox.json("merge").finds(&["blocked"]);
    sandbox.json("merge --into result").ok();
    assert_eq!(sandbox.sh("git show result:b/f.txt"), "new");
}

#[test]
fn a_target_whose_name_is_not_utf8_is_refused() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh(r#"git branch -m "$(printf 'caf\351')""#);
    sandbox.json("start").exits(2).says("not UTF-8");
    sandbox.assert_tidy();
}
