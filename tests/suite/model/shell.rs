//! The repository of one sequence. Whatever changes it is a shell line, kept for the transcript.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

use super::piece::{self, Pieces};
use crate::common::{BINARY, Outcome, Sandbox};

/// What slicetree answered.
pub struct Report {
    /// 0, 1 for findings, or 2 for a refusal.
    pub code: i32,
    pub doc: Value,
    /// The lines before the report, from `run --events`.
    pub events: Vec<Value>,
}

impl Report {
    /// Requires an answer that is no crash and no failure of git or of the state.
    fn of(args: &str, outcome: &Outcome) -> Self {
        let lines: Result<Vec<Value>, _> = outcome.stdout.lines().map(str::parse).collect();
        let mut events = lines.unwrap_or_default();
        let doc = events.pop().unwrap_or_default();
        let is_orderly = match outcome.code {
            Some(code @ (0 | 1)) => doc["ok"] == (code == 0),
            Some(2) => ["refused", "unknown", "no-run"].contains(&text(&doc["error"]["kind"])),
            _ => false,
        };
        require!(is_orderly && !outcome.stderr.contains("panicked"), "`{args}` broke: {outcome}");
        Self { code: outcome.code.unwrap(), doc, events }
    }

    pub fn is_ok(&self) -> bool {
        self.code == 0
    }

    pub fn list(&self, key: &str) -> &[Value] {
        items(&self.doc[key])
    }

    /// Null if the report does not have that slice.
    pub fn slice(&self, name: &str) -> &Value {
        self.list("slices").iter().find(|slice| slice["name"] == name).unwrap_or(&Value::Null)
    }

    pub fn path(&self, slice: &str) -> Option<&Path> {
        self.slice(slice)["path"].as_str().map(Path::new)
    }

    pub fn blocks(&self, slice: &str) -> bool {
        let names_it = |finding: &Value| items(&finding["slices"]).contains(&slice.into());
        self.list("findings").iter().any(|found| found["kind"] == "blocked" && names_it(found))
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub struct Shell {
    pub sandbox: Sandbox,
    lines: Vec<String>,
    /// What each commit or save that has been read holds.
    commits: HashMap<String, Result<Pieces, String>>,
}

impl Shell {
    pub fn new() -> Self {
        let lines = vec!["git init -q -b main repo && cd repo".into()];
        Self { sandbox: Sandbox::empty(""), lines, commits: HashMap::new() }
    }

    pub fn transcript(&self) -> String {
        self.lines.join("\n")
    }

    pub fn comment(&mut self, comment: &str) {
        self.lines.extend(comment.lines().map(|line| format!("    # {line}")));
    }

    /// Runs a script in the user's checkout. It may fail.
    pub fn attempt(&mut self, script: &str) -> Outcome {
        self.lines.push(script.into());
        self.sandbox.try_sh(&self.sandbox.repo, script)
    }

    /// Runs a script in the user's checkout.
    pub fn sh(&mut self, script: &str) {
        let outcome = self.attempt(script);
        require!(outcome.code == Some(0), "`{script}` failed: {outcome}");
    }

    /// Runs a script in a slice's worktree, which is at `path`.
    pub fn sh_in(&mut self, slice: &str, path: &Path, script: &str) {
        self.lines.push(format!("(cd \"$(slicetree path {slice})\"; {script})"));
        let outcome = self.sandbox.try_sh(path, script);
        require!(outcome.code == Some(0), "`{script}` failed in {slice}: {outcome}");
    }

    /// Runs slicetree in the user's checkout.
    pub fn slicetree(&mut self, args: &str) -> Report {
        self.slicetree_shown_as(args, args)
    }

    /// The transcript gets `shown`, for arguments that would differ in another repository.
    pub fn slicetree_shown_as(&mut self, args: &str, shown: &str) -> Report {
        self.lines.push(format!("slicetree {shown}"));
        let format = if args.contains("--events") { "" } else { "--json" };
        let script = format!("exec slicetree {format} {args}");
        let report = Report::of(args, &self.sandbox.try_sh(&self.sandbox.repo, &script));
        self.comment(text(&report.doc["error"]["message"]));
        for finding in report.list("findings") {
            self.comment(&format!("{}: {}", text(&finding["kind"]), text(&finding["message"])));
        }
        if let landed @ Value::Object(_) = &report.doc["landed"] {
            self.comment(&format!("landed {} on {}", landed["slices"], landed["target"]));
        }
        report
    }

    /// Runs a command that only reads, and leaves it out of the transcript.
    pub fn ask(&self, args: &str) -> Report {
        let mut command = self.sandbox.command(BINARY, &self.sandbox.repo);
        Report::of(args, &Outcome::of(command.arg("--json").args(args.split(' '))))
    }

    /// The output of a git command that only reads.
    pub fn git(&self, args: &str) -> String {
        let mut command = self.sandbox.command("git", &self.sandbox.repo);
        Outcome::of(command.arg("--no-optional-locks").args(args.split(' '))).ok().stdout
    }

    /// The pieces in a commit, named by its id or by a ref that never moves.
    pub fn in_commit(&mut self, commit: &str) -> Result<Pieces, String> {
        if !self.commits.contains_key(commit) {
            let found = self.git(&format!("grep --threads=1 ^ {commit}"));
            let lines = found.lines().filter_map(|line| line[commit.len() + 1..].split_once(':'));
            self.commits.insert(commit.into(), piece::in_lines(lines));
        }
        self.commits[commit].clone()
    }
}
