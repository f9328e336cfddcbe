//! The commands of a run, each with its log and its time.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

/// The logs of one run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Logs {
    /// The run's name, if it is active.
    pub run: Option<String>,
    /// In the order in which their commands began.
    pub logs: Vec<Log>,
    /// Whether a `run` is at work on it, so that more may come.
    pub is_live: bool,
}

/// One command that slicetree ran.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Log {
    /// The slice or attempt that it ran for; null for the merged result.
    pub slice: Option<String>,
    /// The round that it is, or that it judges.
    pub round: Option<u32>,
    /// `implementer`, `setup`, `verify`, `score`, `regenerate`, `teardown`, or the name of a hook.
    pub step: String,
    /// The file with its output.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// How long it took; null until it has ended.
    pub seconds: Option<f64>,
    /// Whether it succeeded; null until it has ended.
    pub ok: Option<bool>,
}

fn lossy<S: Serializer>(path: &std::path::Path, out: S) -> Result<S::Ok, S::Error> {
    path.to_string_lossy().serialize(out)
}

/// To the millisecond.
pub(crate) fn seconds(time: Duration) -> f64 {
    time.as_millis() as f64 / 1000.0
}

/// The seconds that each kind of step has taken.
pub(crate) fn time_by_step<'a>(logs: impl IntoIterator<Item = &'a Log>) -> BTreeMap<String, f64> {
    let mut time = BTreeMap::<String, f64>::new();
    for log in logs {
        let sum = time.entry(log.step.clone()).or_default();
        *sum = ((*sum + log.seconds.unwrap_or(0.0)) * 1000.0).round() / 1000.0;
    }
    time
}
