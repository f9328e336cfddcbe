//! What an operation found and did, as plain data. `--json` prints these types.

pub(crate) mod brief;
mod conflict;
mod contract;
mod event;
mod finding;
mod invocation;
mod log;
pub(crate) mod note;
pub(crate) mod objection;
mod phase;
mod portable;
mod problem;
pub(crate) mod refusal;
mod remedy;
mod set_aside;
mod shell;
mod standing;
pub(crate) mod watch;
mod wording;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

pub(crate) use conflict::MergeConflict;
pub use conflict::{Conflict, ConflictKind, Hunk, HunkSide, Resolution};
pub(crate) use contract::BrokenContract;
pub use event::Event;
pub(crate) use finding::Remark;
pub use finding::{Finding, FindingKind};
pub(crate) use invocation::{Invocation, Reader, Request};
pub use log::{Log, Logs};
pub(crate) use log::{seconds, time_by_step};
pub use phase::SlicePhase;
pub(crate) use problem::{
    Cause, Ending, Failure, Problem, Reproduce, Revert, Unwanted, UserCommand, VerifyScope,
};
pub(crate) use set_aside::SET_ASIDE;
pub(crate) use shell::quote_path;
pub use shell::{is_unprintable, quote};
pub use standing::{Standing, Verified};

/// The version of the JSON documents. Keys are added without changing it.
pub const SCHEMA: u32 = 1;

/// The outcome of an operation that could run.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Report {
    /// The version of this format.
    pub schema: u32,
    /// True if there is no finding.
    pub ok: bool,
    /// The run's name.
    pub run: Option<String>,
    /// The branch that results land on; `HEAD` for a detached checkout.
    pub target: Option<String>,
    /// The slices that the operation looked at, in plan order.
    pub slices: Vec<SliceReport>,
    /// Every reason not to merge.
    pub findings: Vec<Finding>,
    /// Things worth knowing that stop nothing.
    pub notes: Vec<String>,
    /// What was merged although git would have found a conflict.
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    pub resolutions: Vec<Resolution>,
    /// What landed, if anything did.
    pub landed: Option<Landed>,
    /// The commit that a check or a dry run merged the slices into, for a reviewer to read.
    pub trial: Option<String>,
    /// In a check or a dry run, whether a verify command passed on exactly what was judged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tested: Option<bool>,
    /// The verify commands that passed on what was judged.
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    pub verified: Vec<Verified>,
    /// Whether the run is an experiment of `try`.
    #[serde(skip_serializing_if = "std::ops::Not::not", default)]
    pub experiment: bool,
    /// The seconds that the run's commands have taken, by step. Many ran side by side.
    #[serde(skip_serializing_if = "BTreeMap::is_empty", default)]
    pub time: BTreeMap<String, f64>,
    /// How long this `run` took.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elapsed_seconds: Option<f64>,
    /// Whether all the work was done by confined commands. It is absent while there is no work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confined: Option<bool>,
    /// What `restore` can bring back, newest first.
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    pub recoverable: Vec<Recoverable>,
    /// Deleted worktrees whose files are kept for reuse.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spares: Option<Spares>,
    /// The exit status of the command that `try` or `exec` ran; 128+N after signal N.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_status: Option<i32>,
    /// What usually comes next, for a reader. Commands stand between backticks.
    #[serde(skip)]
    pub next_step: Option<String>,
    /// The user's checkout, and the folder of the worktrees.
    #[serde(skip)]
    pub(crate) places: Option<[PathBuf; 2]>,
}

impl Report {
    /// Moves each attempt into the entry of its slice, if that is listed.
    pub(crate) fn with_attempts_in_slices(mut self) -> Self {
        for entry in std::mem::take(&mut self.slices) {
            let name = crate::plan::split_attempt(&entry.name).0;
            match self.slices.iter_mut().find(|it| it.name == name && it.name != entry.name) {
                Some(slice) => slice.attempts.push(entry),
                None => self.slices.push(entry),
            }
        }
        self
    }
}

/// One slice, as the operation left it.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SliceReport {
    /// The slice's name.
    pub name: String,
    /// What its implementer is asked to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    /// Where the slice stands.
    pub state: SliceState,
    /// How far `run` or a subagent has got with it.
    pub phase: SlicePhase,
    /// Its worktree, if it has one now.
    #[serde(serialize_with = "lossy_path")]
    pub path: Option<PathBuf>,
    /// Its branch, if it has one now.
    pub branch: Option<String>,
    /// What it changed since its fork.
    pub files: Vec<FileChange>,
    /// How many rounds `run` has given its implementer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rounds: Option<u32>,
    /// Why it has failed or is blocked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// For how long its implementer has been at this round.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elapsed_seconds: Option<u64>,
    /// The end of what its implementer printed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_words: Option<String>,
    /// All that its implementer printed.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "lossy_path", default)]
    pub log: Option<PathBuf>,
    /// The seconds that its commands have taken, by step.
    #[serde(skip_serializing_if = "BTreeMap::is_empty", default)]
    pub time: BTreeMap<String, f64>,
    /// How its work did when it was last judged, if it competes and has not changed since.
    #[serde(flatten)]
    pub standing: Option<Standing>,
    /// From `status`, for an experiment: the target has changed since it got those figures.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outdated: bool,
    /// The number of the attempt that it is, or whose work it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    /// Its competing attempts, each named `SLICE@NUMBER`.
    #[serde(skip_serializing_if = "Vec::is_empty", default)]
    pub attempts: Vec<SliceReport>,
}

impl SliceReport {
    pub(crate) fn new(name: &str, state: SliceState) -> Self {
        Self {
            name: name.into(),
            state,
            phase: SlicePhase::Waiting,
            reason: None,
            elapsed_seconds: None,
            path: None,
            branch: None,
            files: Vec::new(),
            rounds: None,
            last_words: None,
            log: None,
            task: None,
            time: BTreeMap::new(),
            standing: None,
            outdated: false,
            attempt: None,
            attempts: Vec::new(),
        }
    }
}

/// Where a slice stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SliceState {
    /// It has no worktree yet.
    Waiting,
    /// It is proved to have changed nothing. With no `path`, its worktree was deleted.
    Unchanged,
    /// It has work that has not landed.
    Changed,
    /// Its work is in the target.
    Landed,
    /// It was dropped, and `restore` brings it back.
    Discarded,
    /// It has a worktree that this operation did not look into.
    Open,
}

/// One path that a slice changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct FileChange {
    /// The path, from the repository's root.
    pub path: String,
    /// What happened to it.
    pub change: ChangeKind,
    /// The old path of a renamed file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
}

/// What happened to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    /// It is new.
    Added,
    /// Its content, mode or type differs.
    Modified,
    /// It is gone.
    Deleted,
    /// It moved here, perhaps with edits.
    Renamed,
}

/// A landing.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Landed {
    /// The branch that moved; `HEAD` for a detached checkout.
    pub target: String,
    /// Where the target is now; null if the result was left as uncommitted changes.
    pub commit: Option<String>,
    /// The slices that landed, in order.
    pub slices: Vec<String>,
    /// Whether a verify command passed on exactly this result.
    pub tested: bool,
}

/// Work that was saved when a worktree was deleted.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Recoverable {
    /// A name for this save that `restore` accepts.
    pub id: String,
    /// The run it belonged to.
    pub run: String,
    /// The slice it belonged to, as `SLICE@NUMBER` if it is the work of a competing attempt.
    pub slice: String,
    /// Why it was saved: `changed` before a `sync`, else why its worktree was deleted.
    pub reason: SliceState,
    /// The ref that holds the snapshot.
    pub reference: String,
    /// The folder of rescued files, if there were any.
    #[serde(serialize_with = "lossy_path")]
    pub rescued: Option<PathBuf>,
    /// Seconds since it was saved.
    pub age_seconds: u64,
    /// The size of the files it changed and of those rescued.
    pub bytes: u64,
}

/// The pool of files kept from deleted worktrees.
#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Spares {
    /// How many worktrees' files are kept.
    pub count: usize,
    /// Their total size.
    pub bytes: u64,
}

fn lossy_path<S: Serializer>(path: &Option<PathBuf>, out: S) -> Result<S::Ok, S::Error> {
    path.as_deref().map(Path::to_string_lossy).serialize(out)
}

/// The first few of `items`, and how many more there are.
pub(crate) fn some_of<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(8).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
