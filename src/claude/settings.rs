//! slicetree's hooks in the text of a settings file.

use serde_json::{Value, json};

use super::hook::{SHELL_TOOL, WRITING_TOOLS};
use super::splice;

const COMMAND: &str = "slicetree claude hook";
const EVENTS: [&str; 5] =
    ["WorktreeCreate", "SubagentStart", "PreToolUse", "SubagentStop", "WorktreeRemove"];
/// In seconds. A batch's worktrees are made in turn, and a guard that times out lets the write pass.
const TIMEOUT: u32 = 600;

/// The settings of a project that has none.
pub(super) const EMPTY: &str = "{}\n";

/// What is wrong with the settings.
type Flaw = String;

/// Adds the hooks that are missing.
pub(super) fn add_hooks(text: &mut String) -> Result<(), Flaw> {
    for event in EVENTS {
        let settings = parse(text)?;
        let ours: Vec<_> = handlers(&settings, event).filter(|(_, it)| is_ours(it)).collect();
        let sees_shell = |((group, _), _): &((usize, usize), _)| {
            let matcher = settings["hooks"][event][group]["matcher"].as_str().unwrap_or_default();
            matches!(matcher, "" | "*" | ".*") || matcher.contains(SHELL_TOOL)
        };
        let hooks = json!([{"type": "command", "command": COMMAND, "timeout": TIMEOUT}]);
        let group = match (event, ours.first()) {
            ("PreToolUse", None) => {
                let tools = format!("{}|{SHELL_TOOL}", WRITING_TOOLS.join("|"));
                json!({"matcher": tools, "hooks": hooks})
            }
            // Earlier releases guarded only the tools that write.
            ("PreToolUse", Some((_, handler))) if !ours.iter().any(sees_shell) => {
                json!({"matcher": SHELL_TOOL, "hooks": [handler]})
            }
            (_, None) => json!({"hooks": hooks}),
            (_, Some(_)) => continue,
        };
        let added = match settings.get("hooks").map(|hooks| (hooks, hooks.get(event))) {
            None => splice::append(text, &[], Some("hooks"), &json!({event: [group]})),
            Some((Value::Object(_), None)) => {
                splice::append(text, &["hooks"], Some(event), &json!([group]))
            }
            Some((_, Some(Value::Array(_)))) => {
                splice::append(text, &["hooks", event], None, &group)
            }
            Some(_) => None,
        };
        added.ok_or("`hooks` is not an object of lists")?;
    }
    Ok(())
}

/// Takes the hooks out, and with them whatever held nothing else.
pub(super) fn remove_hooks(text: &mut String) -> Result<(), Flaw> {
    for event in EVENTS {
        loop {
            let settings = parse(text)?;
            let Some(((group, position), _)) =
                handlers(&settings, event).find(|(_, handler)| is_ours(handler))
            else {
                break;
            };
            let is_alone = settings["hooks"][event][group]["hooks"].get(1).is_none();
            let (group, position) = (group.to_string(), position.to_string());
            let path = ["hooks", event, &group, "hooks", &position];
            splice::remove(text, if is_alone { &path[..3] } else { &path })
                .ok_or("its hooks cannot be edited")?;
        }
    }
    Ok(())
}

pub(super) fn has_hooks(text: &str) -> bool {
    has_creator(text, true)
}

/// Whether a hook that is not slicetree's creates worktrees.
pub(super) fn has_rival(text: &str) -> bool {
    has_creator(text, false)
}

fn has_creator(text: &str, ours: bool) -> bool {
    parse(text).is_ok_and(|settings| {
        handlers(&settings, "WorktreeCreate").any(|(_, handler)| is_ours(handler) == ours)
    })
}

fn parse(text: &str) -> Result<Value, Flaw> {
    match serde_json::from_str(text) {
        Ok(settings @ Value::Object(_)) => Ok(settings),
        Ok(_) => Err("it is not a JSON object".into()),
        Err(error) => Err(error.to_string()),
    }
}

/// Each handler of an event, with the position of its group and its own in that.
fn handlers<'a>(
    settings: &'a Value,
    event: &str,
) -> impl Iterator<Item = ((usize, usize), &'a Value)> {
    let items = |list: &'a Value| list.as_array().into_iter().flatten().enumerate();
    items(&settings["hooks"][event]).flat_map(move |(group, members)| {
        items(&members["hooks"]).map(move |(position, handler)| ((group, position), handler))
    })
}

/// The user may have given the program its whole path.
fn is_ours(handler: &Value) -> bool {
    let words = handler["command"].as_str().and_then(shlex::split);
    matches!(words.as_deref(), Some([program, rest @ ..])
        if program.rsplit('/').next() == Some("slicetree") && rest == ["claude", "hook"])
}
