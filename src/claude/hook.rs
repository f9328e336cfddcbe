//! Answering Claude Code's hooks.

use std::os::unix::ffi::OsStringExt;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde::Deserialize;
use serde_json::json;

use super::{IMPLEMENTER, script};
use crate::agent::guard::{WriteGuard, is_same_repository};
use crate::agent::{AgentWorktree, subagent};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::report::objection;

/// The client names a subagent's worktree this, followed by the subagent's id.
const AGENT: &str = "agent-";
const GREETING: &str = "This worktree is no slice's yet. Before you read or write any file, run `slicetree claim SLICE` in it, with the name of your slice.";
/// The tools that write a file.
pub(super) const WRITING_TOOLS: [&str; 4] = ["Write", "Edit", "MultiEdit", "NotebookEdit"];
/// The tool that runs a script.
pub(super) const SHELL_TOOL: &str = "Bash";

/// What a hook's process is to print, and how it is to end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reply {
    /// 0 lets the client go on, 2 blocks the tool or the stop, and 1 is a failure that blocks neither.
    pub status: u8,
    /// For standard output.
    pub stdout: Vec<u8>,
    /// For standard error. With status 2, the subagent reads it.
    pub stderr: String,
}

impl Reply {
    fn saying(status: u8, text: &str) -> Self {
        Self { status, stdout: Vec::new(), stderr: format!("slicetree: {text}\n") }
    }

    /// A pass is silent, since an answer of "allow" would skip the user's permission prompt.
    fn verdict(objection: Option<String>) -> Self {
        objection.map_or_else(Self::default, |reason| Self::saying(2, &reason))
    }

    fn printing(stdout: impl Into<Vec<u8>>) -> Self {
        let mut reply = Self { stdout: stdout.into(), ..Self::default() };
        reply.stdout.push(b'\n');
        reply
    }
}

#[derive(Deserialize)]
struct Payload {
    hook_event_name: String,
    #[serde(default)]
    cwd: PathBuf,
    agent_id: Option<String>,
    agent_type: Option<String>,
    tool_name: Option<String>,
    #[serde(default)]
    tool_input: serde_json::Value,
    name: Option<String>,
    worktree_path: Option<PathBuf>,
    #[serde(default)]
    stop_hook_active: bool,
    last_assistant_message: Option<String>,
}

/// Answers the hook whose JSON is `input`. `project` is the client's `CLAUDE_PROJECT_DIR`, which
/// leads to the repository when a subagent's working directory has left it.
///
/// It never fails: an implementer's write that cannot be judged is blocked, and nobody else's is.
///
/// ```
/// let input = br#"{"hook_event_name": "PreToolUse", "cwd": "/", "tool_name": "Write",
///                  "tool_input": {"file_path": "/notes.txt"}}"#;
/// assert_eq!(slicetree::claude::hook(input, None).status, 0);
/// ```
pub fn hook(input: &[u8], project: Option<&Path>) -> Reply {
    let payload: Payload = match serde_json::from_slice(&without_surrogates(input)) {
        Ok(payload) => payload,
        Err(error) => {
            let is_write = input.contains_str("\"PreToolUse\"");
            let status = 1 + u8::from(is_write && input.contains_str(format!("\"{IMPLEMENTER}\"")));
            return Reply::saying(status, &format!("cannot read the hook's input: {error}"));
        }
    };
    let failure = match catch_unwind(|| payload.answer(project)) {
        Ok(Ok(reply)) => return reply,
        Ok(Err(error)) => error.with_hint(),
        Err(_) => "it stopped on a bug of its own".into(),
    };
    let is_implementer = payload.must_claim()
        || matches!(payload.worktree(project), Ok(Some(own)) if own.slice().is_some());
    match payload.hook_event_name.as_str() {
        "PreToolUse" if is_implementer => Reply::saying(
            2,
            &format!("cannot tell whether you may do this, so it is blocked: {failure}"),
        ),
        "PreToolUse" => Reply::default(),
        // Once is enough. The round stays open, so `merge` will not take the slice for finished.
        "SubagentStop" if is_implementer && !payload.stop_hook_active => Reply::saying(
            2,
            &format!("your work could not be checked; mend this or report it: {failure}"),
        ),
        _ => Reply::saying(1, &failure),
    }
}

/// JavaScript can write half of a surrogate pair into a file's content, which JSON parsers refuse.
fn without_surrogates(input: &[u8]) -> Vec<u8> {
    let half_at = |at: usize| {
        let hex = input.get(at..at + 6)?.strip_prefix(b"\\u")?.to_str().ok()?;
        let unit = u16::from_str_radix(hex, 16).ok()?;
        (0xd800..0xe000).contains(&unit).then_some(unit < 0xdc00)
    };
    let (mut mended, mut at) = (input.to_vec(), 0);
    while let Some(offset) = input.get(at..).and_then(|rest| rest.find_byte(b'\\')) {
        at += offset;
        match half_at(at) {
            Some(true) if half_at(at + 6) == Some(false) => at += 10,
            Some(_) => mended[at..at + 6].copy_from_slice(b"\\ufffd"),
            None => {}
        }
        at += 2;
    }
    mended
}

impl Payload {
    fn answer(&self, project: Option<&Path>) -> Result<Reply> {
        let at = |own: AgentWorktree| Context::discover(&own.checkout.root);
        let in_worktree = || self.worktree(project)?.map(at).transpose();
        Ok(match self.hook_event_name.as_str() {
            "PreToolUse" if self.tool_name.as_deref() == Some(SHELL_TOOL) => {
                Reply::verdict(self.guard_script(project)?)
            }
            "PreToolUse" => Reply::verdict(self.guard()?),
            "WorktreeCreate" => {
                let name = required(&self.name, "name")?;
                let cx = Context::discover(&self.cwd)?;
                let folder = crate::ops::open::reserve(&cx, name, name.starts_with(AGENT))?;
                Reply::printing(folder.into_os_string().into_vec())
            }
            "SubagentStart" => match in_worktree()?.map(|cx| subagent::starts(&cx)).transpose()? {
                Some(None) if self.must_claim() => {
                    let output =
                        json!({"hookEventName": "SubagentStart", "additionalContext": GREETING});
                    Reply::printing(json!({"hookSpecificOutput": output}).to_string())
                }
                _ => Reply::default(),
            },
            "SubagentStop" => {
                let said = self.last_assistant_message.as_deref().unwrap_or_default();
                let stop = |cx: Context| subagent::stops(&cx, self.must_claim(), said);
                Reply::verdict(in_worktree()?.map_or(Ok(None), stop)?)
            }
            "WorktreeRemove" => {
                let folder = required(&self.worktree_path, "worktree_path")?;
                let notes = match AgentWorktree::at(folder)? {
                    Some(own) => subagent::leaves(&at(own)?)?,
                    None => vec![format!("{} is left alone", folder.display())],
                };
                match notes.is_empty() {
                    true => Reply::default(),
                    false => Reply::saying(0, &notes.join("\n")),
                }
            }
            _ => Reply::default(),
        })
    }

    fn guard(&self) -> Result<Option<String>> {
        let tool = self.tool_name.as_deref().unwrap_or_default();
        let Some(name) = self.agent_name().filter(|_| WRITING_TOOLS.contains(&tool)) else {
            return Ok(None);
        };
        let path =
            ["file_path", "notebook_path"].iter().find_map(|key| self.tool_input[key].as_str());
        let path = self.cwd.join(required(&path, "file_path")?);
        required(&path.is_absolute().then_some(()), "cwd")?;
        WriteGuard { name: &name, must_claim: self.must_claim() }.objection(&path)
    }

    /// This runs before every shell command, so it reads no file unless the script steers a run.
    fn guard_script(&self, project: Option<&Path>) -> Result<Option<String>> {
        let text = self.tool_input["command"].as_str().unwrap_or_default();
        if self.agent_id.is_none() || !text.contains("slicetree") {
            return Ok(None);
        }
        for (command, folder) in script::steering_calls(text, Some(self.cwd.clone())) {
            let home = match self.worktree(project)? {
                Some(own) if self.must_claim() || own.slice().is_some() => own.checkout.root,
                None if self.must_claim() => project.unwrap_or(&self.cwd).into(),
                _ => break,
            };
            if folder.map_or(Ok(true), |folder| is_same_repository(&folder, &home))? {
                return Ok(Some(objection::steering(&command)));
            }
        }
        Ok(None)
    }

    /// What a subagent's worktree is reserved as. The orchestrator has no id.
    fn agent_name(&self) -> Option<String> {
        self.agent_id.as_ref().map(|id| format!("{AGENT}{id}"))
    }

    fn must_claim(&self) -> bool {
        self.agent_id.is_some() && self.agent_type.as_deref() == Some(IMPLEMENTER)
    }

    fn worktree(&self, project: Option<&Path>) -> Result<Option<AgentWorktree>> {
        let Some(name) = self.agent_name() else {
            return Ok(None);
        };
        let mut places = [self.cwd.as_path()].into_iter().chain(project);
        places.find_map(|place| AgentWorktree::around(place, &name).transpose()).transpose()
    }
}

fn required<'a, T>(value: &'a Option<T>, key: &str) -> Result<&'a T> {
    value.as_ref().ok_or_else(|| {
        Error::refused(
            format!("the hook's input has no `{key}`"),
            "this slicetree may be too old for this Claude Code",
        )
    })
}
