//! What slicetree notices, and puts right, when nothing confines a slice.

mod pointers;
mod shared;
mod target;
mod work_tree;

use crate::common::{Outcome, Sandbox};

/// A repository with `plan` for each way of storing refs that this git has. `script` runs in it
/// before its refs are packed.
fn repositories(plan: &str, script: &str) -> Vec<Sandbox> {
    let probe = Sandbox::empty("");
    let has_reftable = probe.try_sh(&probe.top, "git init --ref-format=reftable x").code == Some(0);
    let ways = [("", ":"), ("", "git pack-refs --all"), ("--ref-format=reftable", ":")];
    let make = |(init, pack): (&str, &str)| {
        let sandbox = Sandbox::empty(init).filled(plan);
        sandbox.sh(&format!("{script}\n{pack}"));
        sandbox
    };
    ways.into_iter().take(if has_reftable { 3 } else { 2 }).map(make).collect()
}

/// A plan whose one slice, `a`, runs `command` unconfined.
fn plan_running(command: &str) -> String {
    format!(
        "name = 'r'\nconfine = false\nrounds = 1\n[[slice]]\nname = 'a'\nfiles = ['a/']\ncommand = '''{command}'''"
    )
}

fn notes(outcome: &Outcome) -> Vec<String> {
    serde_json::from_value(outcome.doc()["notes"].clone()).unwrap()
}

#[track_caller]
fn note_with(outcome: &Outcome, text: &str) -> String {
    let found = notes(outcome).into_iter().find(|note| note.contains(text));
    found.unwrap_or_else(|| panic!("no note with {text:?} in {outcome}"))
}
