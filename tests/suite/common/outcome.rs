//! What a command printed and how it ended. A failed assertion shows all of it.

use std::process::Command;

use serde_json::Value;

pub struct Outcome {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            out,
            "status {:?}\n--- stdout\n{}\n--- stderr\n{}",
            self.code, self.stdout, self.stderr
        )
    }
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap_or_else(|error| panic!("{command:?}: {error}")).into()
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Asserts that either stream holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "no {text:?} in {self}");
        self
    }

    /// The one JSON document on standard output.
    #[track_caller]
    pub fn doc(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self}"))
    }

    /// Asserts exit status 1 and exactly these findings, each as `kind slice,slice path`.
    #[track_caller]
    pub fn finds(self, expected: &[&str]) -> Self {
        let summary = |finding: &Value| {
            let slices: Vec<_> = finding["slices"]
                .as_array()
                .unwrap()
                .iter()
                .map(|slice| slice.as_str().unwrap())
                .collect();
            let words = [
                finding["kind"].as_str().unwrap(),
                &slices.join(","),
                finding["path"].as_str().unwrap_or_default(),
            ];
            words.iter().filter(|word| !word.is_empty()).copied().collect::<Vec<_>>().join(" ")
        };
        let found: Vec<_> =
            self.doc()["findings"].as_array().into_iter().flatten().map(summary).collect();
        assert_eq!(found, expected, "{self}");
        self.exits(1)
    }

    /// The report on one slice.
    #[track_caller]
    pub fn slice(&self, name: &str) -> Value {
        let found = self.doc()["slices"]
            .as_array()
            .into_iter()
            .flatten()
            .find(|slice| slice["name"] == name)
            .cloned();
        found.unwrap_or_else(|| panic!("no slice {name} in {self}"))
    }

    /// The commands between backticks in the hint of the first finding, or of the error.
    #[track_caller]
    pub fn hinted(&self) -> Vec<String> {
        let doc = self.doc();
        let hint = doc["findings"][0]["hint"]
            .as_str()
            .or(doc["error"]["hint"].as_str())
            .unwrap_or_else(|| panic!("no hint in {self}"));
        hint.split('`').skip(1).step_by(2).map(String::from).collect()
    }
}
