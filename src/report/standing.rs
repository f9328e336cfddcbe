//! What was tested, and the figures by which attempts and experiments are compared.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How an attempt, an experiment or a slice with a `score` did when its work was last judged.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Standing {
    /// How many findings it had.
    pub finding_count: usize,
    /// Whether its own verify command passed.
    pub tested: bool,
    /// How many lines it added or deleted.
    pub lines_changed: u64,
    /// The number that its `score` command gave.
    pub score: Option<f64>,
}

impl Standing {
    /// `Less` if this one is better: the higher score, and then the smaller diff.
    pub(crate) fn rank(&self, other: &Self) -> std::cmp::Ordering {
        let by_score = other.score.partial_cmp(&self.score).unwrap_or(std::cmp::Ordering::Equal);
        by_score.then(self.lines_changed.cmp(&other.lines_changed))
    }
}

/// A verify command that passed.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Verified {
    /// The slice that it belongs to; null for the plan's, which ran on the merged result.
    pub slice: Option<String>,
    /// The shell command.
    pub command: String,
}
