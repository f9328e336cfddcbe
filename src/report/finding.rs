//! Reasons not to merge.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Conflict;

/// A reason not to merge, and the way out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Finding {
    /// Which check found it.
    pub kind: FindingKind,
    /// The slices it is about. Empty if no slice is at fault.
    pub slices: Vec<String>,
    /// The path it is about, from the repository's root.
    pub path: Option<String>,
    /// The line in that file, from 1.
    pub line: Option<usize>,
    /// The declaration it is about.
    pub symbol: Option<String>,
    /// What is wrong.
    pub message: String,
    /// What to do next. Commands stand between backticks, quoted for the shell.
    pub hint: String,
    /// The declaration as the contract has it.
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub expected: Option<String>,
    /// The declaration as the code has it.
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub found: Option<String>,
    /// The end of what a failed command printed.
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub output: Option<String>,
    /// The details of a conflict.
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub conflict: Option<Conflict>,
}

/// Which check found something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    /// Two slices own, or changed, the same path.
    Overlap,
    /// A slice changed a path that it does not own.
    Outside,
    /// A declaration is not as a contract, `frozen`, or another slice's use of it has it.
    Contract,
    /// Changes cannot be merged.
    Conflict,
    /// The checkout or a worktree is in no state to go on.
    Blocked,
    /// A verify command or a commit hook refused the work.
    Verify,
    /// An implementer, `setup`, `score` or `regenerate` command failed.
    Command,
}

impl std::fmt::Display for FindingKind {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

/// A finding that stands against a slice, with what its implementer can do about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Remark {
    pub finding: Finding,
    pub advice: Option<String>,
}
