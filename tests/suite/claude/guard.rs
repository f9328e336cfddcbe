//! Which writes are blocked, and whose.

use serde_json::json;

use super::{Agent, IMPLEMENTER, assert_passes, hook, lazy, payload};
use crate::common::{PLAN, Sandbox, read, write, write_script};

#[test]
fn an_implementer_writes_only_what_its_slice_may_touch() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh(
        "echo kept > b/tracked.log && git add -f b && git commit -qm Log && slicetree start --lazy",
    );
    let (a, b) = (Agent::claiming(&sandbox, "a"), Agent::claiming(&sandbox, "b"));
    a.sh("ln -s ../b a/to-b; ln -s ../b/unborn a/dangling; ln -s loop a/loop
          ln -s \"$PWD/../repo\" a/main; ln -s \"$PWD\" ../shortcut; mkdir -p a/x/y; ln -s x/y a/deep
          git init -q c/nested");

    for path in [
        "a/f.txt",
        "a/new/deep/file",
        "a/[id]/:x",
        "shared.txt",
        "b/../a/f.txt",
        "b/debug.log",
        "out/x/y",
        "../notes.md",
        "../shortcut/a/f.txt",
    ] {
        assert_passes(a.ask(path));
    }
    for (path, reason) in [
        ("b/f.txt", "b/f.txt belongs to slice b, and you are slice a"),
        ("b/tracked.log", "belongs to slice b"),
        ("other.txt", "No slice owns other.txt"),
        (":(top)x", "No slice owns :(top)x"),
        ("*", "No slice owns *"),
        ("a/../b/f.txt", "belongs to slice b"),
        ("a/missing/../../b/f.txt", "belongs to slice b"),
        ("a/deep/../../b/f.txt", "belongs to slice b"),
        ("a/to-b/f.txt", "belongs to slice b"),
        ("a/to-b/../other.txt", "No slice owns other.txt"),
        ("a/dangling", "b/unborn belongs to slice b"),
        ("../shortcut/b/f.txt", "belongs to slice b"),
        ("c/nested/file", "belongs to slice c"),
        (".git", "git's own"),
        ("a/loop", "cannot tell"),
        ("a/main/a/f.txt", "another checkout"),
        ("../repo/.env", "another checkout"),
        ("../repo/.git/config", "another checkout"),
    ] {
        a.ask(path).exits(2).says(reason);
    }
    let instead = format!("Write {}/a/f.txt instead", a.home.display());
    a.ask(sandbox.repo.join("a/f.txt")).exits(2).says(&instead);
    a.ask(b.home.join("b/f.txt")).exits(2).says("belongs to slice b");

    for (tool, key) in [("Edit", "file_path"), ("NotebookEdit", "notebook_path")] {
        let ask =
            |path| a.send("PreToolUse", json!({"tool_name": tool, "tool_input": {key: path}}));
        assert_passes(ask("a/f.txt"));
        ask("b/f.txt").exits(2).says("belongs to slice b");
    }
}

#[test]
fn changing_directory_does_not_change_who_an_implementer_is() {
    let sandbox = lazy(PLAN);
    let (a, b) = (Agent::claiming(&sandbox, "a"), Agent::claiming(&sandbox, "b"));
    for cwd in [&b.home, &sandbox.repo, &sandbox.top] {
        let a = Agent { cwd: cwd.clone(), ..a.clone() };
        assert_passes(a.ask("a/f.txt"));
        a.ask(b.home.join("b/f.txt")).exits(2);
        a.ask(sandbox.repo.join("a/f.txt")).exits(2);
    }
}

#[test]
fn a_write_before_the_claim_is_blocked_with_the_command_to_run() {
    let sandbox = lazy(PLAN);
    let agent = Agent::start(&sandbox);
    agent.send("SubagentStart", json!({})).ok().says("additionalContext");
    agent
        .ask("a/f.txt")
        .exits(2)
        .says("`slicetree claim SLICE`, where SLICE is yours among a, b, c");
    assert_passes(agent.ask("../notes.md"));
    let homeless = Agent { id: "another".into(), cwd: sandbox.repo.clone(), ..agent };
    homeless.ask(sandbox.repo.join("a/f.txt")).exits(2).says("no worktree of your own");
}

#[test]
fn nobody_else_is_hindered_and_an_implementer_is_blocked_when_in_doubt() {
    let sandbox = lazy(PLAN);
    let (a, other) = (Agent::claiming(&sandbox, "a"), Agent::of_kind(&sandbox, "general-purpose"));
    let volunteer = Agent::of_kind(&sandbox, "general-purpose");
    volunteer.claim("b").ok();
    volunteer.ask("a/f.txt").exits(2).says("belongs to slice a");
    let others_pass = || {
        let file = json!({"tool_input": {"file_path": a.home.join("b/f.txt")}});
        assert_passes(hook(&sandbox, payload("PreToolUse", &a.home, file)));
        assert_passes(other.ask("b/f.txt"));
        assert_passes(other.ask(sandbox.repo.join("b/f.txt")));
        assert_passes(other.send("PreToolUse", json!({"tool_input": {}})));
        assert_passes(other.send("SubagentStart", json!({})));
    };
    others_pass();
    assert_passes(
        a.send("PreToolUse", json!({"tool_name": "Read", "tool_input": {"file_path": "b/f.txt"}})),
    );
    assert_passes(hook(&sandbox, json!({"hook_event_name": "Novel"})));
    a.send("PreToolUse", json!({"tool_input": {}})).exits(2).says("no `file_path`");

    write(&sandbox.repo.join(".git/slicetree/runs/r.json"), "{");
    others_pass();
    a.ask("a/f.txt").exits(2).says("cannot tell");
    volunteer.ask("b/f.txt").exits(2).says("cannot tell");

    let cut = format!(r#"{{"hook_event_name":"PreToolUse","agent_type":"{IMPLEMENTER}","#);
    hook(&sandbox, &cut).exits(2);
    hook(&sandbox, cut.replace(IMPLEMENTER, "Explore")).exits(1);
}

#[test]
fn a_repository_with_no_run_is_left_alone() {
    let sandbox = Sandbox::new(PLAN);
    let agent = Agent::start(&sandbox);
    assert_passes(agent.ask("b/f.txt"));
    assert_passes(agent.ask(sandbox.repo.join("b/f.txt")));
    agent.sh("echo more >> b/f.txt");
    assert_passes(agent.stop());
}

#[test]
fn half_a_surrogate_pair_in_the_content_changes_no_verdict() {
    let sandbox = lazy(&PLAN.replace("\"a/\"", "\"a/\u{1f600}\""));
    let a = Agent::claiming(&sandbox, "a");
    let ask = |path: &str| {
        let fields = json!({"tool_input": {"content": "HALVES", "file_path": "PATH"}});
        let input = a.payload("PreToolUse", fields).to_string();
        hook(
            &sandbox,
            input.replace("HALVES", r"\ud83d \ude00 \\ud83d\ud83d").replace("PATH", path),
        )
    };
    assert_passes(ask(r"a/\ud83d\ude00"));
    ask("b/f.txt").exits(2).says("belongs to slice b");
}

#[test]
fn the_guard_reads_no_index_and_starts_git_only_before_it_blocks() {
    let mut sandbox = lazy(PLAN);
    let Agent { id, home, .. } = Agent::claiming(&sandbox, "a");
    sandbox.sh_in(&home, "echo broken > \"$(git rev-parse --git-dir)/index\"");
    let (git, calls) = (sandbox.sh("command -v git"), sandbox.top.join("calls"));
    write(&calls, "");
    write_script(
        &sandbox.top.join("bin/git"),
        &format!("echo \"$1\" >> {}; exec {git} \"$@\"", calls.display()),
    );
    sandbox.env.push(("PATH".into(), sandbox.top.join("bin").into()));
    let a = Agent { sandbox: &sandbox, id, kind: IMPLEMENTER, cwd: home.clone(), home };

    assert_passes(a.ask("a/f.txt"));
    a.ask(sandbox.repo.join("a/f.txt")).exits(2);
    assert_eq!(read(&calls), "");
    a.ask("b/f.txt").exits(2).says("belongs to slice b");
    assert_eq!(read(&calls), "check-ignore\n");
    assert_passes(a.ask("b/debug.log"));
}

#[test]
fn an_implementers_script_is_blocked_if_it_steers_the_run() {
    let sandbox = lazy(PLAN);
    sandbox.sh("git init -q ../other");
    let a = Agent::claiming(&sandbox, "a");
    for script in [
        "slicetree amend",
        "cd ../repo && slicetree merge a",
        "slicetree -C ../repo --run r --color never --json discard b",
        "cd ../other; slicetree sync a -C../repo",
        "cd \"$SOMEWHERE\"\n/usr/bin/slicetree undo 2>&1 | tail",
        "if ! slicetree check a; then X=1 timeout -s KILL 5 slicetree \\\n open b; fi",
        "out=\"$(slicetree restore a)\"",
        "echo `slicetree clean`",
        "bash -lc 'cd ../repo; slicetree run'",
        "cat > notes <<EOF\ndon't\nEOF\n(slicetree exec b -- true)",
    ] {
        a.ask_to_run(script).exits(2).says("is for whoever runs the plan");
    }
    for script in [
        "cargo test",
        "slicetree check a && slicetree --run merge status; slicetree diff merge",
        "slicetree restore 2>&1 > saves; slicetree merge --help",
        "echo slicetree merge; grep 'x; slicetree merge' f # ; slicetree merge",
        "git commit -m \"$(cat <<'EOF'\nIt's \"done\"\nslicetree merge\nEOF\n)\"",
        "cd ../other && slicetree start; slicetree -C ../other merge",
    ] {
        assert_passes(a.ask_to_run(script));
    }

    Agent::start(&sandbox).ask_to_run("slicetree open b").exits(2);
    let other = Agent::of_kind(&sandbox, "general-purpose");
    assert_passes(other.ask_to_run("slicetree merge"));
    other.claim("b").ok();
    other.ask_to_run("slicetree merge").exits(2);
    let orchestrator = json!({"tool_name": "Bash", "tool_input": {"command": "slicetree merge"}});
    assert_passes(hook(&sandbox, payload("PreToolUse", &sandbox.repo, orchestrator)));
}
