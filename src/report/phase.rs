//! How far a slice's implementer has got.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

/// How far `run` or a subagent has got with a slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum SlicePhase {
    /// It waits for a worktree, for other slices, or for a `run` to take it up again.
    Waiting,
    /// `setup` is running in its worktree.
    SettingUp,
    /// It is ready for an implementer.
    Queued,
    /// A round has begun and not ended.
    Implementing,
    /// Its next try waits.
    Paused,
    /// Its round has ended, and its work is being checked.
    Checking,
    /// Its own verify command is running.
    Verifying,
    /// Only the merge is left.
    Passed,
    /// It gets no further round unless one is asked for.
    Failed,
    /// Its implementer said that it cannot go on.
    Blocked,
    /// Its implementer was ended, and its work may be half done.
    Stopped,
    /// It has landed, passed with no change, or was discarded.
    Done,
}

impl fmt::Display for SlicePhase {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}
