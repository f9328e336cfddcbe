//! The form in which a run keeps its plan, for `#[serde(with)]`. It is apart from [`Plan`], so
//! neither a caller nor a new field can change it by accident.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{
    ContractSpec, History, Isolation, Patterns, Plan, PlanFile, Regenerate, SetupCommand, Slice,
};

#[derive(Serialize, Deserialize)]
#[serde(remote = "Plan")]
pub(crate) struct StoredPlan {
    name: String,
    context: Option<String>,
    setup: Option<SetupCommand>,
    verify: Option<String>,
    command: Option<String>,
    rounds: Option<u32>,
    timeout: Option<Duration>,
    history: History,
    shared: Patterns,
    append: Patterns,
    regenerate: Vec<Regenerate>,
    frozen: Patterns,
    contracts: Vec<ContractSpec>,
    #[serde(default)]
    isolation: Isolation,
    #[serde(serialize_with = "write_slices", deserialize_with = "read_slices")]
    slices: Vec<Slice>,
    #[serde(default, serialize_with = "write_file", deserialize_with = "read_file")]
    file: PlanFile,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Slice")]
struct StoredSlice {
    name: String,
    files: Patterns,
    task: Option<String>,
    verify: Option<String>,
    command: Option<String>,
    #[serde(default)]
    attempts: Vec<Option<String>>,
    #[serde(default)]
    score: Option<String>,
    #[serde(default)]
    setup: Option<SetupCommand>,
    message: Option<String>,
    optional: bool,
    rounds: Option<u32>,
    timeout: Option<Duration>,
    after: Vec<String>,
    uses: Vec<String>,
    contracts: Vec<ContractSpec>,
    #[serde(default)]
    removes_tests: bool,
    #[serde(default)]
    isolation: Isolation,
}

/// Format 1 has only the line.
#[derive(Deserialize)]
#[serde(untagged)]
pub(super) enum StoredSetup {
    Line(String),
    Table { run: String, inputs: Box<Patterns>, outputs: Box<Patterns> },
}

impl From<StoredSetup> for SetupCommand {
    fn from(stored: StoredSetup) -> Self {
        match stored {
            StoredSetup::Line(run) => Self { run, ..Self::default() },
            StoredSetup::Table { run, inputs, outputs } => {
                Self { run, inputs: *inputs, outputs: *outputs }
            }
        }
    }
}

fn write_slices<S: Serializer>(slices: &[Slice], out: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Item<'a>(#[serde(with = "StoredSlice")] &'a Slice);
    out.collect_seq(slices.iter().map(Item))
}

fn read_slices<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Slice>, D::Error> {
    #[derive(Deserialize)]
    struct Item(#[serde(with = "StoredSlice")] Slice);
    Ok(Vec::deserialize(input)?.into_iter().map(|Item(slice)| slice).collect())
}

/// The file only serves hints, so a name that is not UTF-8 is left out.
fn write_file<S: Serializer>(file: &PlanFile, out: S) -> Result<S::Ok, S::Error> {
    file.0.as_ref().and_then(|path| path.to_str()).serialize(out)
}

fn read_file<'de, D: Deserializer<'de>>(input: D) -> Result<PlanFile, D::Error> {
    Option::<PathBuf>::deserialize(input).map(PlanFile)
}
