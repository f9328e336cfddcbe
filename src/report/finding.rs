//! Reasons not to merge.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    /// A declaration is not as a contract, or `frozen`, has it.
    Contract,
    /// Changes cannot be merged.
    Conflict,
    /// The checkout or a worktree is in no state to go on.
    Blocked,
    /// A verify command or a commit hook refused the work.
    Verify,
    /// An implementer, `setup` or `regenerate` command failed.
    Command,
}

/// How the changes to one path conflict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Conflict {
    /// The kind of clash.
    pub kind: ConflictKind,
    /// The slice that could not be merged.
    pub slice: String,
    /// The slices it conflicts with. Empty if it conflicts with the target.
    pub with: Vec<String>,
    /// The clashing lines, for text files.
    pub hunks: Vec<Hunk>,
    /// The shell commands that resolve it, in order. A line that starts with `#` is a step by hand.
    pub commands: Vec<String>,
}

/// The kinds of conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ConflictKind {
    /// Both changed the same lines, or the mode.
    #[serde(rename = "content")]
    Content,
    /// Both added the file, differently.
    #[serde(rename = "add/add")]
    AddAdd,
    /// One changed the file and the other deleted it.
    #[serde(rename = "modify/delete")]
    ModifyDelete,
    /// One renamed the file, and the other renamed it differently or deleted it.
    #[serde(rename = "rename")]
    Rename,
    /// One renamed a directory in which the other added a file.
    #[serde(rename = "directory rename")]
    DirectoryRename,
    /// One has a file where the other has a directory or another type of file.
    #[serde(rename = "file/directory")]
    FileDirectory,
    /// Both changed a binary file.
    #[serde(rename = "binary")]
    Binary,
    /// Both moved a submodule to different commits.
    #[serde(rename = "submodule")]
    Submodule,
}

/// One run of lines that both sides changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Hunk {
    /// The lines before either change.
    pub base: HunkSide,
    /// The lines in the target, with the slices merged so far.
    pub ours: HunkSide,
    /// The lines in the slice that could not be merged.
    pub theirs: HunkSide,
}

/// One version of a hunk.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct HunkSide {
    /// Where it starts in its own version of the file, from 1.
    pub line: usize,
    /// Its lines, without their endings. Long hunks are cut.
    pub lines: Vec<String>,
    /// How many lines were cut.
    pub omitted: usize,
}

impl std::fmt::Display for FindingKind {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

impl std::fmt::Display for ConflictKind {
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
