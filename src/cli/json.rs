//! Every document that `--json` can print. The published schema is derived from these types.

use std::collections::BTreeMap;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde::Serialize;
use slicetree::report::{Event, Log, Report, SCHEMA, Spares, is_unprintable};

use super::failure::Failure;

/// What `slicetree --json` prints. The lines before it in `run --events` are each an `Event`.
#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(title = "slicetree report")]
pub enum Document<'a> {
    Report(&'a Report),
    Overview(&'a Overview),
    /// The answer of a command that makes no report.
    Answer {
        /// The version of this format.
        schema: u32,
        /// Always true.
        ok: bool,
        #[serde(flatten)]
        value: &'a Value,
    },
    /// The command could not run.
    Failure {
        /// The version of this format.
        schema: u32,
        /// Always false.
        ok: bool,
        error: &'a Failure,
    },
}

impl<'a> From<&'a Value> for Document<'a> {
    fn from(value: &'a Value) -> Self {
        Self::Answer { schema: SCHEMA, ok: true, value }
    }
}

impl<'a> From<&'a Failure> for Document<'a> {
    fn from(error: &'a Failure) -> Self {
        Self::Failure { schema: SCHEMA, ok: false, error }
    }
}

/// `status` with no run or several: a report about no run that has the findings of all, and `runs`.
#[derive(Serialize, JsonSchema)]
pub struct Overview {
    #[serde(flatten)]
    pub whole: Report,
    /// The report of each active run.
    pub runs: Vec<Report>,
}

impl Overview {
    pub fn new(runs: Vec<Report>, spares: Option<Spares>) -> Self {
        let mut whole = Report::default();
        whole.schema = SCHEMA;
        whole.findings = runs.iter().flat_map(|run| run.findings.clone()).collect();
        whole.ok = whole.findings.is_empty();
        whole.spares = spares;
        Self { whole, runs }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Value {
    /// From `path`: the slice's worktree.
    Path(String),
    /// From `diff`: the patch.
    Diff(String),
    /// From `logs`: the commands that have run.
    Logs(Vec<Log>),
    /// From `brief`: Markdown.
    Brief(String),
    /// From `signatures`: the declarations of each file.
    Contracts(BTreeMap<String, String>),
    /// From `completions`: the shell script.
    Script(String),
    /// From `init`, `man`, `claude install` and `claude uninstall`: the files that were changed.
    Written(Vec<String>),
}

/// A line of `run --events`.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Event")]
pub struct TimedEvent<'a> {
    #[serde(flatten)]
    event: &'a Event,
    /// When it happened, in UTC by RFC 3339.
    time: String,
}

impl<'a> TimedEvent<'a> {
    pub fn now(event: &'a Event) -> Self {
        Self {
            event,
            time: humantime::format_rfc3339_millis(std::time::SystemTime::now()).to_string(),
        }
    }
}

pub fn schema() -> Schema {
    let mut generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    generator.subschema_for::<TimedEvent>();
    generator.into_root_schema_for::<Document>()
}

/// JSON and a newline. It also escapes what JSON allows raw but a terminal would obey.
pub fn encode(value: &impl Serialize, pretty: bool) -> String {
    let json =
        if pretty { serde_json::to_string_pretty(value) } else { serde_json::to_string(value) };
    let json = json.expect("documents have only string keys, and paths are made text first");
    let mut safe = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        if c != '\n' && is_unprintable(c) {
            safe += &format!("\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
    safe + "\n"
}
