//! Worktrees that are no slice's: those of other subagents, and of `claude --worktree`.

use serde_json::json;

use super::{Agent, assert_passes, create, hook, lazy, payload, remove};
use crate::common::{PLAN, Sandbox, read};

#[test]
fn work_in_one_lands_only_when_its_run_is_named_or_it_is_adopted() {
    let sandbox = Sandbox::new(PLAN);
    let folder = create(&sandbox, "fix/login page");
    sandbox.sh_in(&folder, "echo loose > a/f.txt");
    for dir in [&sandbox.repo, &folder] {
        sandbox.try_sh(dir, "slicetree merge").exits(2).says("no run is active");
    }
    sandbox.run("status").ok().says("fix-login-page");
    sandbox.run("clean").ok();
    remove(&sandbox, &folder).ok().says("is kept");

    sandbox.run("start").ok();
    sandbox.edit("b", "echo planned > b/f.txt");
    assert!(!sandbox.run("brief a").ok().stdout.contains("--run"));
    sandbox.sh_in(&folder, "slicetree merge");
    assert_eq!(sandbox.sh("cat a/f.txt b/f.txt"), "a\nplanned");

    sandbox.sh(&format!(
        "slicetree start --lazy; slicetree adopt a {}; slicetree merge a",
        folder.display()
    ));
    assert_eq!(read(sandbox.repo.join("a/f.txt")), "loose\n");
    sandbox.sh_in(&folder, "echo loose > other.txt");
    let run = sandbox.sh("ls .git/slicetree/runs | grep ^_").replace(".json", "");
    for command in ["check --verify", "merge --dry-run", "merge"] {
        sandbox.run(&format!("--run {run} {command}")).ok();
    }
    assert_eq!(read(sandbox.repo.join("other.txt")), "loose\n");
    sandbox.assert_tidy();
}

#[test]
fn a_session_of_its_own_starts_at_head_and_is_left_alone_while_a_run_is_active() {
    let sandbox = lazy(PLAN);
    sandbox.sh("git commit -q --allow-empty -m Later");
    let folder = create(&sandbox, "feature");
    assert_eq!(sandbox.sh_in(&folder, "git log -1 --format=%s"), "Later");
    let file = json!({"tool_input": {"file_path": folder.join("b/f.txt")}});
    assert_passes(hook(&sandbox, payload("PreToolUse", &folder, file)));
    sandbox.sh_in(&folder, "slicetree merge; slicetree clean; test -e \"$PWD/a\"");
    assert_passes(remove(&sandbox, &folder));
    sandbox.assert_tidy();
}

#[test]
fn merge_deletes_the_unchanged_ones_whose_agents_have_stopped_and_clean_all_the_rest() {
    let sandbox = lazy(PLAN);
    let [stopped, running] = [(); 2].map(|()| Agent::of_kind(&sandbox, "Explore"));
    stopped.sh("echo findings > notes.log");
    assert_passes(stopped.stop());
    sandbox.run("merge --dry-run").ok();
    assert!(stopped.home.exists());
    sandbox.run("merge").ok().says("notes.log");
    assert!(!stopped.home.exists() && running.home.exists());
    assert_eq!(sandbox.sh("find .git/slicetree -name notes.log | xargs cat"), "findings");
    sandbox.run("clean").ok().says("has not stopped");
    assert!(running.home.exists());
    sandbox.run("clean --all").ok();
    sandbox.assert_tidy();
}

#[test]
fn the_remove_hook_deletes_no_slice_and_nothing_foreign() {
    let sandbox = lazy(PLAN);
    let a = Agent::claiming(&sandbox, "a");
    a.sh("echo half > a/f.txt");
    remove(&sandbox, &a.home).ok().says("stays");
    sandbox.json("merge").finds(&["command a"]);
    assert_eq!(Agent::claiming(&sandbox, "a").sh("cat a/f.txt"), "half");

    sandbox.sh("git worktree add -q ../foreign");
    for folder in [sandbox.top.join("foreign"), sandbox.repo.clone()] {
        remove(&sandbox, &folder).ok().says("left alone");
        assert!(folder.join("a/f.txt").exists());
    }
}

#[test]
fn a_worktree_that_cannot_be_made_is_one_clear_failure() {
    let sandbox = Sandbox::empty("");
    let outcome = hook(&sandbox, payload("WorktreeCreate", &sandbox.repo, json!({})));
    assert_eq!(outcome.exits(1).says("no commit yet").stdout, "");
}
