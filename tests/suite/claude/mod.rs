//! The Claude Code integration. All but `real_client` replay payloads, and need no client.

mod claims;
mod guard;
mod install;
mod mock;
mod real_client;
mod stops;
mod unclaimed;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::common::{BINARY, Outcome, Sandbox};

const IMPLEMENTER: &str = "slicetree-implementer";

/// A sandbox in which `plan` was started with no worktree.
pub fn lazy(plan: &str) -> Sandbox {
    let sandbox = Sandbox::new(plan);
    sandbox.run("start --lazy").ok();
    sandbox
}

/// A payload as client 2.1.358 sends it, with `fields` changed. That of `WorktreeRemove`, which
/// it never sent, follows the documentation.
fn payload(event: &str, cwd: &Path, fields: Value) -> Value {
    let recorded: Value = serde_json::from_str(include_str!("payloads.json")).unwrap();
    let mut payload = json!({"session_id": "3040b884", "cwd": cwd, "hook_event_name": event});
    for more in [&recorded[event], &fields] {
        payload.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    }
    payload
}

fn hook(sandbox: &Sandbox, input: impl ToString) -> Outcome {
    let mut command = sandbox.command(BINARY, &sandbox.top);
    command.args(["claude", "hook"]).env("CLAUDE_PROJECT_DIR", &sandbox.repo);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.to_string().as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

#[track_caller]
fn create(sandbox: &Sandbox, name: &str) -> PathBuf {
    let outcome = hook(sandbox, payload("WorktreeCreate", &sandbox.repo, json!({"name": name})));
    outcome.ok().stdout.strip_suffix('\n').unwrap().into()
}

fn remove(sandbox: &Sandbox, folder: &Path) -> Outcome {
    hook(sandbox, payload("WorktreeRemove", &sandbox.repo, json!({"worktree_path": folder})))
}

#[track_caller]
pub fn assert_passes(outcome: Outcome) {
    assert!(outcome.stdout.is_empty() && outcome.stderr.is_empty(), "{outcome}");
    outcome.ok();
}

/// A subagent with worktree isolation.
#[derive(Clone)]
pub struct Agent<'a> {
    sandbox: &'a Sandbox,
    id: String,
    kind: &'a str,
    pub home: PathBuf,
    cwd: PathBuf,
}

impl<'a> Agent<'a> {
    fn of_kind(sandbox: &'a Sandbox, kind: &'a str) -> Self {
        let id = format!("a{:016x}", fastrand::u64(..));
        let home = create(sandbox, &format!("agent-{id}"));
        let agent = Self { sandbox, id, kind, cwd: home.clone(), home };
        agent.send("SubagentStart", json!({})).ok();
        agent
    }

    /// An implementer that was started earlier, and has its worktree at `home`.
    pub fn known(sandbox: &'a Sandbox, id: &str, home: PathBuf) -> Self {
        Self { sandbox, id: id.into(), kind: IMPLEMENTER, cwd: home.clone(), home }
    }

    pub fn start(sandbox: &'a Sandbox) -> Self {
        Self::of_kind(sandbox, IMPLEMENTER)
    }

    #[track_caller]
    pub fn claiming(sandbox: &'a Sandbox, slice: &str) -> Self {
        let agent = Self::start(sandbox);
        agent.claim(slice).ok();
        agent
    }

    fn payload(&self, event: &str, mut fields: Value) -> Value {
        (fields["agent_id"], fields["agent_type"]) = (json!(self.id), json!(self.kind));
        payload(event, &self.cwd, fields)
    }

    fn send(&self, event: &str, fields: Value) -> Outcome {
        hook(self.sandbox, self.payload(event, fields))
    }

    pub fn claim(&self, args: &str) -> Outcome {
        self.sandbox.try_sh(&self.home, &format!("slicetree claim {args}"))
    }

    /// Asks to write at a path, which may be relative to its worktree.
    pub fn ask(&self, path: impl AsRef<Path>) -> Outcome {
        self.send(
            "PreToolUse",
            json!({"tool_input": {"file_path": self.home.join(path), "content": ""}}),
        )
    }

    /// Asks to run a script.
    pub fn ask_to_run(&self, script: &str) -> Outcome {
        self.send("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": script}}))
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.sandbox.sh_in(&self.home, script)
    }

    pub fn stop(&self) -> Outcome {
        self.send("SubagentStop", json!({}))
    }
}
