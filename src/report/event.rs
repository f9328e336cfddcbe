//! Progress of the operations that take a while.

use schemars::JsonSchema;
use serde::Serialize;

use super::Finding;

/// Something that just happened. `run --events` prints one a line.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "event", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Event {
    /// A run begins or resumes.
    Started {
        /// The run's name.
        run: String,
        /// Its slices, in plan order.
        slices: Vec<String>,
    },
    /// `setup` begins in a slice's worktree.
    Setup {
        /// The slice.
        slice: String,
    },
    /// An implementer begins a round.
    Round {
        /// The slice.
        slice: String,
        /// The round, from 1.
        round: u32,
        /// The last round it can get.
        rounds: u32,
        /// The file that its output goes to.
        log: String,
    },
    /// An implementer has failed at once, or asked to be tried later, and its next try waits.
    Paused {
        /// The slice.
        slice: String,
        /// For how long.
        seconds: u64,
    },
    /// An implementer has ended, and its work is being checked.
    Checking {
        /// The slice.
        slice: String,
    },
    /// A slice's verify command waits for the slices it uses.
    Waiting {
        /// The slice.
        slice: String,
        /// Those that are still at work.
        on: Vec<String>,
    },
    /// A slice goes back to its implementer for another round.
    SentBack {
        /// The slice.
        slice: String,
        /// What it has to mend.
        findings: Vec<Finding>,
    },
    /// A slice passed its checks.
    Passed {
        /// The slice.
        slice: String,
        /// False if it changed nothing, and its worktree was deleted.
        changed: bool,
    },
    /// A slice gets no further round. Its work is kept.
    Failed {
        /// The slice.
        slice: String,
        /// Why, in a few words.
        reason: String,
    },
    /// A verify command begins.
    Verifying {
        /// The slices whose work it runs on. Empty for the target alone.
        slices: Vec<String>,
    },
    /// The slices are being merged.
    Merging,
    /// A step that began with `setup`, `round`, `checking`, `verifying`, `merging` or `hook` is over.
    #[non_exhaustive]
    Ended {
        /// The event that it began with.
        step: &'static str,
        /// The slice, if that event had one.
        #[serde(skip_serializing_if = "Option::is_none")]
        slice: Option<String>,
        /// The slices, if that event had them.
        #[serde(skip_serializing_if = "Option::is_none")]
        slices: Option<Vec<String>>,
        /// False if it failed, had findings or was cut short.
        ok: bool,
        /// How long it took.
        seconds: f64,
    },
    /// One of a slice's attempts goes on as the slice.
    #[non_exhaustive]
    Chosen {
        /// The slice.
        slice: String,
        /// The attempt's number.
        attempt: u32,
    },
    /// Another command has held a lock for a while, and this one waits for it.
    Locked {
        /// What it waits for, in a few words.
        waits_for: String,
    },
    /// One of the repository's hooks begins.
    Hook {
        /// Its name, such as `post-merge`.
        name: String,
        /// The file that gets its output.
        log: String,
    },
}

impl Event {
    /// The end of the step that this event begins, if it begins one.
    pub(crate) fn end(self, ok: bool, seconds: f64) -> Option<Self> {
        let (step, slice, slices) = match self {
            Self::Setup { slice } => ("setup", Some(slice), None),
            Self::Round { slice, .. } => ("round", Some(slice), None),
            Self::Checking { slice } => ("checking", Some(slice), None),
            Self::Verifying { slices } => ("verifying", None, Some(slices)),
            Self::Merging => ("merging", None, None),
            Self::Hook { .. } => ("hook", None, None),
            _ => return None,
        };
        Some(Self::Ended { step, slice, slices, ok, seconds })
    }
}
