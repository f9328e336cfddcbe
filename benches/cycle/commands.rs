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
