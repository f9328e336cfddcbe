//! The keys of a plan as people write them. The JSON Schema is made from these types, and their
//! comments are its descriptions.

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, schema_for};
use serde::Deserialize;

use super::values::{At, List, LongForm, Text, TextOr};
use crate::plan::History;

/// Which slices there are, what each owns, and the contracts between them.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with the key `slice`")]
#[schemars(title = "slicetree plan")]
pub(super) struct Plan {
    /// The name of the run. The default is the file's stem.
    pub name: Option<Text>,
    /// What every implementer should know.
    pub context: Option<String>,
    /// A shell command that runs in each new worktree.
    pub setup: Option<At<TextOr<Setup>>>,
    /// A shell command that runs in each worktree that was set up, before it goes.
    pub teardown: Option<Text>,
    /// `false` lets commands in worktrees change the checkout, other worktrees and shared refs.
    pub confine: Option<bool>,
    /// Paths in the checkout that confined commands may write all the same.
    pub writable: Option<List<Text>>,
    /// A shell command that must pass on the merged result before it lands.
    pub verify: Option<Text>,
    /// The default implementer: a shell command that gets the brief on standard input.
    pub command: Option<Text>,
    /// How many tries a slice gets.
    pub rounds: Option<At<Rounds>>,
    /// How long a command may take.
    pub timeout: Option<At<Timeout>>,
    /// The shape of the landed commits.
    pub history: Option<History>,
    /// Paths that any slice may touch, merged as git would.
    pub shared: Option<List<Text>>,
    /// Shared paths that are merged element by element, so that what each slice adds is kept.
    pub append: Option<List<Text>>,
    /// Shared paths, each with the shell command that rebuilds it on the merged tree.
    pub regenerate: Option<BTreeMap<Text, At<TextOr<Regenerate>>>>,
    /// Paths whose public declarations at the base must survive unchanged.
    pub frozen: Option<List<Text>>,
    /// Contracts that are judged when the last slice lands, by file, directory or glob.
    pub contracts: Option<BTreeMap<Text, At<TextOr<PlainMatch>>>>,
    /// The slices.
    #[schemars(required)]
    pub slice: Option<List<At<Slice>>>,
    /// Where an editor finds this schema.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
}

/// One implementer's share of the work.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a slice: a table with `name` and `files`")]
pub(super) struct Slice {
    /// Letters, digits, `-`, `_` and `.`, starting with a letter or digit.
    pub name: Text,
    /// The paths and globs that it owns; `!` takes paths away.
    pub files: At<List<Text>>,
    /// What the implementer is asked to do.
    pub task: Option<String>,
    /// A shell command that must pass on its work.
    pub verify: Option<Text>,
    /// Its implementer, instead of the plan's. A list has one for each competing attempt.
    pub command: Option<At<TextOr<Vec<Text>>>>,
    /// How many implementers compete.
    pub attempts: Option<At<Attempts>>,
    /// A shell command whose last line is a number. The passing attempt with the highest wins.
    pub score: Option<Text>,
    /// What prepares its worktree and its verify, instead of the plan's command; "" is nothing.
    pub setup: Option<At<TextOr<Setup>>>,
    /// The message of its landed commit.
    pub message: Option<Text>,
    /// Whether it may end with no change.
    pub optional: Option<bool>,
    /// Whether it may delete or skip existing tests.
    pub removes_tests: Option<bool>,
    /// What runs in its worktree before that goes, instead of the plan's command.
    pub teardown: Option<Text>,
    /// Whether the commands in its worktree are confined, whatever the plan says.
    pub confine: Option<bool>,
    /// Paths in the checkout that its commands may write, beside the plan's.
    pub writable: Option<List<Text>>,
    /// How many tries it gets, instead of the plan's number.
    pub rounds: Option<At<Rounds>>,
    /// How long its command may take, instead of the plan's time.
    pub timeout: Option<At<Timeout>>,
    /// Slices whose results it starts from. It may own files that they own.
    pub after: Option<List<Text>>,
    /// Slices whose contracts it relies on while they are being written.
    pub uses: Option<List<Text>>,
    /// What it must provide, by file, directory or glob.
    pub contracts: Option<BTreeMap<Text, At<TextOr<PlainMatch>>>>,
}

/// A whole number, at least 1.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a whole number of rounds, without quotes")]
pub(super) enum Rounds {
    Count(#[schemars(range(min = 1))] u32),
}

/// A number of seconds, or a text such as "90s", "10m" or "1h 30m".
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number of seconds, or a time such as \"10m\"")]
pub(super) enum Timeout {
    Seconds(f64),
    Words(String),
}

/// A whole number from 1 to 16.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a whole number of attempts, without quotes")]
pub(super) enum Attempts {
    Count(#[schemars(range(min = 1, max = 16))] usize),
}

/// A `setup` that runs once for each version of its inputs.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Setup {
    /// The shell command.
    pub run: Text,
    /// The only files that it depends on.
    pub inputs: At<List<Text>>,
    /// All the files and folders that it makes, which are copied to other worktrees.
    pub outputs: Option<List<Text>>,
}

/// A command that runs only if a slice has changed one of its inputs, or what it rebuilds.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Regenerate {
    /// The shell command.
    pub run: Text,
    /// The only files that it depends on.
    pub inputs: At<List<Text>>,
}

/// A contract that is a plain match, and not declarations in the language of the files.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PlainMatch {
    /// Text that must be there, white space aside.
    pub text: Text,
}

impl LongForm for PlainMatch {
    const EXPECTED: &str = "a contract: a string of declarations, or a table with `text`";
}

impl LongForm for Setup {
    const EXPECTED: &str = "a string, or a table with `run`, `inputs` and `outputs`";
}

impl LongForm for Regenerate {
    const EXPECTED: &str = "a string, or a table with `run` and `inputs`";
}

/// A hint on where a key belongs, if a plan or a slice has such a key. In TOML it is easy to write
/// one under the wrong header.
pub(super) fn home_of(key: &str) -> Option<&'static str> {
    let has_key = |schema: Schema| schema.as_value()["properties"].get(key).is_some();
    if has_key(schema_for!(Slice)) {
        Some("it is a key of a slice: in TOML, put it directly below a `[[slice]]` line")
    } else if has_key(schema_for!(Plan)) {
        Some("it is a key of the whole plan: in TOML, put it above the first `[…]` header")
    } else {
        None
    }
}
