//! The commands that run often while implementers work.

use std::io::Seek;
use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};

use crate::test_repo::{Result, TestRepo};
use crate::timing::{measure, median};

/// `status` and `check` of four slices, against `git status` in each at once.
pub fn status(repo: &TestRepo, rounds: usize) -> Result<()> {
    measure(vec![repo.slicetree(&["start", "../plan.json"])])?;
    repo.edit()?;
    let git = || {
        let status = |slice: &str| {
            repo.command(
                "git",
                &["-C", &repo.worktree(slice).to_string_lossy(), "status", "--porcelain"],
            )
        };
        repo.slices.iter().map(|(slice, _)| status(slice)).collect::<Vec<Command>>()
    };
    let mut walls = [const { Vec::new() }; 3];
    for _ in 0..=rounds * 2 {
        for (walls, commands) in walls.iter_mut().zip([
            git(),
            vec![repo.slicetree(&["status"])],
            vec![repo.slicetree(&["check"])],
        ]) {
            walls.push(measure(commands)?.wall * 1000.0);
        }
    }
    let [git, status, check] = walls.map(median);
    println!(
        "\n4 x git status, in parallel: {git:.1} ms; slicetree status: {status:.1} ms; slicetree check: {check:.1} ms"
    );
    measure(vec![repo.slicetree(&["discard"])]).map(drop)
}

/// The Claude Code hook that runs before every edit, as a whole process.
pub fn guard(repo: &TestRepo) -> Result<()> {
    let hook = |payload: &Value| {
        let mut input = tempfile::tempfile()?;
        serde_json::to_writer(&input, payload)?;
        input.rewind()?;
        let mut command = repo.slicetree(&["claude", "hook"]);
        command.stdin(input);
        Ok::<_, Box<dyn std::error::Error>>(command)
    };
    measure(vec![repo.slicetree(&["start", "--lazy", "../plan.json"])])?;
    let created = hook(
        &json!({"hook_event_name": "WorktreeCreate", "cwd": repo.checkout(), "name": "agent-x"}),
    )?
    .output()?;
    let worktree = String::from_utf8(created.stdout)?.trim().to_owned();
    measure(vec![repo.slicetree(&["-C", &worktree, "claim", &repo.slices[0].0])])?;

    for (what, slice, status) in [("its own file", 0, 0), ("another slice's file", 1, 2)] {
        let payload = json!({
            "hook_event_name": "PreToolUse", "cwd": worktree, "agent_id": "x", "agent_type": "slicetree-implementer",
            "tool_name": "Write", "tool_input": {"file_path": format!("{worktree}/{}", repo.slices[slice].1[0])},
        });
        let mut walls = Vec::new();
        for _ in 0..200 {
            let (mut command, began) = (hook(&payload)?, Instant::now());
            let output = command.output()?;
            walls.push(began.elapsed().as_secs_f64() * 1000.0);
            if output.status.code() != Some(status) {
                return Err(format!("the guard gave {output:?} for {what}").into());
            }
        }
        println!("\nguard on {what}: {:.1} ms", median(walls));
    }
    Ok(())
}

/// What confinement adds to a command: to the first in a worktree, which makes the private copy of
/// the refs, and to a later one.
pub fn confinement(repo: &TestRepo, rounds: usize) -> Result<()> {
    let file = repo.checkout().join("../plan.json");
    let mut plan: Value = serde_json::from_slice(&std::fs::read(&file)?)?;
    let mut walls = [const { [const { Vec::new() }; 2] }; 2];
    for is_confined in [true, false].repeat(rounds) {
        plan["confine"] = is_confined.into();
        std::fs::write(&file, plan.to_string())?;
        measure(vec![repo.slicetree(&["start", "../plan.json"])])?;
        for (slice, _) in &repo.slices {
            let test = if is_confined { "! test" } else { "test" };
            let script = format!(r#"{test} -w "$SLICETREE_CHECKOUT""#);
            for walls in &mut walls[usize::from(is_confined)] {
                let exec = repo.slicetree(&["exec", slice, "--", "sh", "-c", &script]);
                walls.push(measure(vec![exec])?.wall * 1000.0);
            }
        }
        measure(vec![repo.slicetree(&["discard"])])?;
    }
    let [[free_first, free], [first, later]] = walls.map(|walls| walls.map(median));
    println!(
        "\nconfinement adds {:.1} ms to a worktree's first command, and {:.1} ms to a later one",
        first - free_first,
        later - free
    );
    Ok(())
}
