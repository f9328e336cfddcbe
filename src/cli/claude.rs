//! `slicetree claude`: installing the integration, and being its hook.

use std::io::{self, Read};
use std::path::PathBuf;

use slicetree::claude::{self, Changes, Scope};

use super::args::{Claude, Global};
use super::commands::discover;
use super::failure::{Failure, Result};
use super::json::Value;
use super::output::Output;
use super::render::text;

pub fn dispatch(command: Claude, global: &Global, output: &Output) -> Result<u8> {
    match command {
        Claude::Hook => hook(output),
        Claude::Install { local } => {
            let scope = if local { Scope::Local } else { Scope::Shared };
            let mut changes = claude::install(discover(global)?.checkout(), scope)?;
            changes.notes.extend((!is_on_path()).then(|| {
                "`slicetree` is not in PATH, where the hooks and the subagents look for it".into()
            }));
            let status = tell(&changes, "Wrote", "Already installed.", output)?;
            output.suggest(|| {
                Some("start `claude` at the top of the checkout, and ask for `/slicetree` with your task".into())
            });
            Ok(status)
        }
        Claude::Uninstall => {
            let changes = claude::uninstall(discover(global)?.checkout())?;
            tell(&changes, "Took slicetree out of", "Nothing to take out.", output)
        }
    }
}

fn hook(output: &Output) -> Result<u8> {
    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input).map_err(Failure::at("standard input"))?;
    let project = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
    let reply = claude::hook(&input, project.as_deref());
    output.write(&reply.stdout)?;
    let lines = reply.stderr.lines().map(|line| text::code(line) + "\n");
    output.aside(&lines.collect::<String>());
    Ok(reply.status)
}

fn tell(changes: &Changes, verb: &str, otherwise: &str, output: &Output) -> Result<u8> {
    let files = changes.files.iter().map(|file| file.display().to_string());
    let files: Vec<_> = files.collect();
    let lines: String = match &files[..] {
        _ if output.quiet => String::new(),
        [] => format!("{otherwise}\n"),
        files => files.iter().map(|file| format!("{verb} {file}\n")).collect(),
    };
    let status = output.answer(lines.as_bytes(), &Value::Written(files))?;
    for note in &changes.notes {
        output.remark("note", note);
    }
    Ok(status)
}

fn is_on_path() -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).any(|dir| dir.join("slicetree").is_file())
}
