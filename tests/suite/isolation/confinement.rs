//! What still works in a confined command, and what it is told when something does not.

use super::{RefFormat, each, ref_formats};
use crate::common::{Sandbox, read, write};

/// A run `r` with these top-level lines, in which slice a's implementer is `script`.
fn with_implementer(top: &str, script: &str) -> Sandbox {
    with_format(("", "true"), top, script)
}

fn with_format((init, pack): RefFormat, top: &str, script: &str) -> Sandbox {
    let plan = format!(
        "name = 'r'\n{top}\n[[slice]]\nname = 'a'\nfiles = 'a/'\ncommand = 'sh -ex ~/a.sh'\n"
    );
    let sandbox = Sandbox::empty(init).filled(&plan);
    sandbox.sh(pack);
    write(&sandbox.top.join("home/a.sh"), script);
    sandbox
}

#[test]
fn commits_branches_the_stash_config_hooks_and_gc_work() {
    let script = r#"
        git config user.name Robot
        printf '#!/bin/sh\ntouch ~/hook-ran\n' > "$(git rev-parse --git-path hooks)/pre-commit"
        chmod +x "$(git rev-parse --git-path hooks)/pre-commit"
        echo one > a/one; git add a; git commit -qm One
        git switch -qc side; echo two > a/two; git add a; git commit -qm Two
        echo three > a/f.txt; git stash -q; git gc -q --prune=now; git stash pop -q
        git commit -qam Three; git fsck --strict; test "$(git log -1 --format=%an)" = Robot"#;
    each(ref_formats(), |format| {
        let sandbox = with_format(format, "rounds = 1\nhistory = 'merge'", script);
        sandbox.json("run").ok();
        assert_eq!(sandbox.sh("cat a/one a/two a/f.txt; test -e ~/hook-ran"), "one\ntwo\nthree");
        assert_eq!(sandbox.sh("git log --format=%s --author=Robot"), "Three\nTwo\nOne");
        assert_eq!(sandbox.sh("git branch --list side; git config user.name"), "Test");
        sandbox.assert_tidy();
    });
}

#[test]
fn the_next_round_finds_its_branch_stash_and_config_again() {
    let script = r#"
        if [ $SLICETREE_ROUND = 1 ]; then
            git switch -qc side; git config own.key yes; echo idea > a/f.txt; git stash -q; exit 1
        fi
        test "$(git branch --show-current) $(git config own.key)" = 'side yes'; git stash pop"#;
    each(ref_formats(), |format| {
        let sandbox = with_format(format, "rounds = 2", script);
        sandbox.json("run").ok();
        assert_eq!(sandbox.sh("cat a/f.txt"), "idea");
    });
}

#[test]
fn work_on_a_private_branch_or_in_the_private_stash_is_named_and_outlives_gc() {
    let script = r#"
        git branch side $(git commit-tree -p HEAD -m Aside HEAD^{tree}); git rev-parse side > ~/side
        echo idea > a/f.txt; git stash -q; git rev-parse stash > ~/stash
        echo work > a/new"#;
    each(ref_formats(), |format| {
        let sandbox = with_format(format, "", script);
        let notes = sandbox.json("run").ok().doc()["notes"].to_string();
        sandbox.assert_tidy();
        sandbox.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
        for name in ["side", "stash"] {
            let id = sandbox.sh(&format!("git rev-parse --verify $(cat ~/{name})^{{commit}}"));
            assert!(notes.contains(&id[..7]), "{notes}");
        }
        assert_eq!(sandbox.sh("git stash apply -q $(cat ~/stash); cat a/f.txt"), "idea");
    });
}

#[test]
fn commits_outlive_a_slicetree_that_was_killed() {
    let script = "kill -9 $(cat ~/pid); sleep 0.2; echo x > a/new; git add a; git commit -qm Late
        rm a/new; touch ~/done";
    let sandbox = with_implementer("", script);
    sandbox.try_sh(&sandbox.repo, "echo $$ > ~/pid; exec slicetree run");
    sandbox.sh("timeout 20 sh -c 'until [ -e ~/done ]; do sleep 0.05; done'");
    sandbox.sh("slicetree discard; git gc -q --prune=now; slicetree restore a");
    assert_eq!(sandbox.edit("a", "git show HEAD:a/new"), "x");
}

#[test]
fn an_implementer_can_check_and_verify_its_work() {
    let script = r#"
        echo bad > a/new; slicetree check a; slicetree check a --verify && exit 1
        echo stray > b/new; slicetree check a && exit 1
        rm b/new; echo good > a/new; git add a; git commit -qm Work
        slicetree check --verify; slicetree status; slicetree diff | grep +good; slicetree brief a"#;
    each(ref_formats(), |format| {
        let sandbox = with_format(format, "rounds = 1", script);
        let other = "verify = 'grep good a/new'\n[[slice]]\nname = 'b'\nfiles = 'b/'\ncommand = 'echo b > b/own'";
        sandbox.sh(&format!("echo \"{other}\" >> slices.toml; git commit -qam Plan"));
        sandbox.json("run --jobs 1").ok();
        assert_eq!(sandbox.sh("cat a/new b/own"), "good\nb");
        sandbox.assert_tidy();
    });
}

#[test]
fn the_stored_plan_and_worktrees_that_are_made_later_cannot_be_changed() {
    let script = r#"
        touch ~/began; until [ -e ~/made ]; do sleep 0.05; done; sleep 1
        touch "$SLICETREE_CHECKOUT.later/stray" && exit 1
        rm "$SLICETREE_CHECKOUT"/.git/slicetree/runs/r.json && exit 1
        echo x > a/new"#;
    let sandbox = with_implementer("rounds = 1\ntimeout = 30", script);
    sandbox.sh("slicetree run & timeout 20 sh -c 'until [ -e ~/began ]; do sleep 0.05; done'
        test -e .git/slicetree/runs/r.json; git worktree add -q --detach ../repo.later
        touch ~/made; wait $!");
}

#[test]
fn every_command_in_a_worktree_is_confined_and_a_refusal_is_explained() {
    let stray = r#"touch "$SLICETREE_CHECKOUT/stray""#;
    let cases = [
        (format!("setup = '{stray}'"), "echo x > a/new"),
        (format!("verify = '{stray}'"), "echo x > a/new"),
        (String::new(), stray),
    ];
    each(cases, |(top, script)| {
        let sandbox = with_implementer(&format!("rounds = 1\n{top}"), script);
        let report = sandbox.json("run").exits(1);
        assert!(
            report.doc()["findings"][0]["output"].to_string().contains("`writable`"),
            "{report}"
        );
        sandbox.sh("test ! -e stray");
    });
    let sandbox = Sandbox::started(crate::common::PLAN);
    for command in ["exec a", "try"] {
        let report = sandbox.json(&format!("{command} -- sh -c '{stray}'"));
        assert!(report.doc()["notes"].to_string().contains("`writable`"), "{report}");
        sandbox.sh("test ! -e stray");
    }
}

#[test]
fn writable_opens_a_path_and_confine_false_opens_all() {
    let script = r#"echo x > a/new; touch "$SLICETREE_CHECKOUT/out/cache"
        touch "$SLICETREE_CHECKOUT/stray.log" || true"#;
    for (top, is_confined) in [("writable = 'out/'", true), ("confine = false", false)] {
        let sandbox = with_implementer(top, script);
        sandbox.sh("mkdir out");
        assert_eq!(sandbox.json("run").ok().doc()["confined"], is_confined);
        assert_eq!(read(sandbox.repo.join("out/cache")), "");
        assert_eq!(sandbox.repo.join("stray.log").exists(), !is_confined);
    }
}

#[test]
fn work_that_slicetree_did_not_start_is_called_unconfined() {
    let sandbox = Sandbox::new(crate::common::PLAN);
    assert_eq!(sandbox.json("start").ok().doc()["confined"], false);
    sandbox.edit("a", "echo x > a/new");
    sandbox.run("check").ok().says("r → main, unconfined");
    assert_eq!(sandbox.json("merge").ok().doc()["confined"], false);
}

#[test]
fn a_slice_that_wrecks_its_worktree_fails_alone() {
    let wrecks = [
        "rm -rf ./* .git",
        "rm -rf .git; git init -q",
        "echo junk > $(git rev-parse --git-path index)",
    ];
    each(wrecks, |wreck| {
        let sandbox = with_implementer("rounds = 1", wreck);
        let other = "[[slice]]\nname = 'b'\nfiles = 'b/'\ncommand = 'echo b > b/new'";
        sandbox.sh(&format!("echo \"{other}\" >> slices.toml; git commit -qam Plan"));
        let report = sandbox.json("run --partial --jobs 1").exits(1);
        assert_eq!(report.doc()["findings"][0]["slices"][0], "a", "{report}");
        assert_eq!(sandbox.sh("cat b/new"), "b");
    });
}

#[test]
fn a_private_copy_that_was_deleted_is_made_anew() {
    let script = r#"echo $SLICETREE_ROUND > a/new
        if [ $SLICETREE_ROUND = 1 ]; then rm -rf "$(git rev-parse --git-common-dir)"; exit 1; fi
        git add a; git commit -qm Work"#;
    let sandbox = with_implementer("", script);
    sandbox.json("run").ok();
    assert_eq!(sandbox.sh("cat a/new"), "2");
}

#[test]
fn large_files_and_submodules_work() {
    let script = "git submodule update -q --init; test -f lib/file; grep old a/old.bin
        echo new > a/new.bin; git add a; git commit -qm Work
        git rm -q a/old.bin; git checkout HEAD a/old.bin; grep old a/old.bin";
    let sandbox = with_implementer("rounds = 1", script);
    sandbox.sh("git config --global protocol.file.allow always
        git init -q ~/lib; touch ~/lib/file; git -C ~/lib add file; git -C ~/lib commit -qm Lib
        git submodule add -q ~/lib lib; git lfs install --local; git lfs track '*.bin'
        echo old > a/old.bin; git add -A; git commit -qm More");
    sandbox.json("run").ok();
    assert_eq!(sandbox.sh("git lfs fsck >&2; cat a/new.bin"), "new");
}

#[test]
fn its_branch_can_be_renamed_and_not_deleted() {
    let script = "git branch -D slices/r/a && exit 1
        git branch -m feature; echo x > a/new; git add a; git commit -qm Work";
    each(ref_formats(), |format| {
        let sandbox = with_format(format, "rounds = 1\nhistory = 'merge'", script);
        sandbox.json("run").ok();
        assert_eq!(sandbox.sh("git rev-list --max-parents=0 --count main; cat a/new"), "1\nx");
        sandbox.assert_tidy();
    });
}

#[test]
fn the_commits_of_a_worktree_that_it_adds_are_named_and_kept() {
    let script = "git worktree add -q --detach ~/extra; echo x > a/new
        cd ~/extra; git commit -q --allow-empty -m Aside; git rev-parse HEAD > ~/aside";
    let sandbox = with_implementer("", script);
    sandbox.json("run").ok().says("home/extra");
    sandbox.sh("git gc -q --prune=now; git cat-file -e $(cat ~/aside)");
}

#[test]
fn the_checkout_can_be_read_around_the_common_git_directory() {
    let script = r#"main=$(git rev-parse --git-common-dir)/..; cp "$main/.env" a/new
        touch "$main/stray" && exit 1; git add a; git commit -qm Work"#;
    let sandbox = with_implementer("rounds = 1", script);
    sandbox.sh("echo KEY=1 > .env");
    sandbox.json("run").ok();
    assert_eq!(sandbox.sh("cat a/new"), "KEY=1");
}

#[test]
fn it_sees_the_target_move_while_it_runs() {
    let script = "touch ~/began; until git cat-file -e main:late; do sleep 0.05; done
        git rebase main; cp late a/new";
    each(ref_formats(), |format| {
        let sandbox = with_format(format, "rounds = 1\ntimeout = 30", script);
        sandbox.sh("slicetree run & timeout 20 sh -c 'until [ -e ~/began ]; do sleep 0.05; done'
            echo x > late; git add late; git commit -qm Late; wait $!; test -e a/new");
    });
}

#[test]
fn it_cannot_steer_with_a_clean_environment_either() {
    let script = "env -i PATH=$PATH HOME=$HOME slicetree discard 2> a/new || true";
    let sandbox = with_implementer("rounds = 1", script);
    sandbox.json("run").ok();
    assert!(sandbox.sh("cat a/new").contains("is for whoever runs the plan"));
}

#[test]
fn what_an_implementer_left_running_has_ended_before_verify() {
    let script = "setsid -f flock ~/port sh -c 'touch ~/up; sleep 30'
        until [ -e ~/up ]; do sleep 0.01; done; echo x > a/new";
    let sandbox = with_implementer("rounds = 1\nverify = 'flock -w 5 ~/port true'", script);
    sandbox.json("run").ok();
}
