//! Ordinary commands in an unusual order, or at an awkward moment. Each file is one kind of fault.

mod forks;
mod hints;
pub mod live;
mod live_run;
mod never_began;
mod permissions;
mod predecessors;
mod rounds;
mod setup;
mod waiting;

use serde_json::Value;

use crate::common::{Outcome, Sandbox, each};

const HISTORIES: [&str; 2] = ["history = 'squash'", "history = 'merge'"];
const COMMIT: &str = "git add -A && git commit -qm Work";
/// The ways in which an implementer leaves its work: committed, or as it is.
const ENDINGS: [&str; 2] = [COMMIT, "true"];

/// A plan for the run `r` with these top-level lines, and a slice for each name and its lines.
/// Each slice owns the folder of its name. All share `shared.txt`, and append to `other.txt`.
fn plan(top: &str, slices: &[(&str, &str)]) -> String {
    let slices = slices
        .iter()
        .map(|(name, lines)| format!("[[slice]]\nname = '{name}'\nfiles = '{name}/'\n{lines}\n"));
    let slices: String = slices.collect();
    format!("name = 'r'\nshared = 'shared.txt'\nappend = 'other.txt'\n{top}\n{slices}")
}

fn pairs<A: Copy, B: Copy>(
    ones: impl IntoIterator<Item = A>,
    others: impl IntoIterator<Item = B> + Copy,
) -> Vec<(A, B)> {
    ones.into_iter().flat_map(|one| others.into_iter().map(move |other| (one, other))).collect()
}

/// Every line that `branch` has gained or lost since the first commit, as `path +line` or
/// `path -line`, sorted. What landed twice shows twice.
#[track_caller]
fn changes(sandbox: &Sandbox, branch: &str) -> Vec<String> {
    let first = "$(git rev-list --max-parents=0 main)";
    let patch = sandbox.sh(&format!("git diff --no-renames --no-prefix -U0 {first} {branch} --"));
    let (mut path, mut changes) = ("", Vec::new());
    for line in patch.lines() {
        if let Some(header) = line.strip_prefix("diff --git ") {
            path = header.split(' ').next().unwrap();
        } else if line.starts_with(['+', '-'])
            && !line.starts_with("+++")
            && !line.starts_with("---")
        {
            changes.push(format!("{path} {line}"));
        }
    }
    changes.sort();
    changes
}

/// Asserts that `branch` differs from the first commit by just these lines, in any order.
#[track_caller]
fn assert_holds(sandbox: &Sandbox, branch: &str, expected: &[&str]) {
    let mut expected = expected.to_vec();
    expected.sort_unstable();
    assert_eq!(changes(sandbox, branch), expected, "on {branch}");
}

/// The paths that a report counts as a slice's changes.
#[track_caller]
fn files(outcome: &Outcome, slice: &str) -> Vec<String> {
    let files = outcome.slice(slice)["files"].as_array().cloned().unwrap_or_default();
    files.iter().map(|file| file["path"].as_str().unwrap().into()).collect()
}

#[track_caller]
fn findings(outcome: &Outcome) -> Vec<Value> {
    outcome.doc()["findings"].as_array().cloned().unwrap_or_default()
}

/// Asserts exit status 1, and that every finding is `blocked` and names `slice`. Gives their text.
#[track_caller]
fn assert_blocked(outcome: Outcome, slice: &str) -> String {
    let outcome = outcome.exits(1);
    let findings = findings(&outcome);
    let is_meant = |finding: &Value| {
        finding["kind"] == "blocked"
            && finding["slices"].as_array().unwrap().contains(&slice.into())
    };
    assert!(!findings.is_empty() && findings.iter().all(is_meant), "{outcome}");
    Value::from(findings).to_string()
}

/// The commands between backticks in `text` that begin with `program`.
fn commands(text: &str, program: &str) -> Vec<String> {
    let quoted = text.split('`').skip(1).step_by(2);
    quoted.filter(|command| command.starts_with(program)).map(String::from).collect()
}

/// The slicetree command in the first finding's hint that has `word` among its arguments.
#[track_caller]
fn hinted(outcome: &Outcome, word: &str) -> String {
    let is_meant = |command: &String| {
        command.starts_with("slicetree ") && command.split(' ').any(|argument| argument == word)
    };
    outcome.hinted().into_iter().find(is_meant).unwrap_or_else(|| panic!("no {word} in {outcome}"))
}
