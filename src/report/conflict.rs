//! Conflicts, and the places where slicetree merged what git would not.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Finding, Invocation, Problem, remedy};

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
    /// One moved, wrapped or removed code that the other changed.
    #[serde(rename = "moved")]
    Moved,
    /// Both changed the positions in one list of arguments.
    #[serde(rename = "positional")]
    Positional,
    /// One added a parameter, so that a call which the other wrote no longer fits.
    #[serde(rename = "call")]
    Call,
    /// One name or key would be there twice.
    #[serde(rename = "duplicate")]
    Duplicate,
    /// One removed a name that the other's new code in the same file uses.
    #[serde(rename = "removed name")]
    Removed,
    /// A statement could no longer be reached.
    #[serde(rename = "unreachable")]
    Unreachable,
    /// The result would not parse.
    #[serde(rename = "syntax")]
    Syntax,
    /// Git finds a conflict in a file that `append` cannot read.
    #[serde(rename = "unread")]
    Unread,
}

impl ConflictKind {
    /// Whether the syntax shows it even where the sides changed different lines.
    pub(crate) fn overrules_git(self) -> bool {
        use ConflictKind::*;
        matches!(self, Positional | Call | Duplicate | Removed | Unreachable | Syntax)
    }

    /// What two sides did to `what`.
    fn deed(self, what: &str) -> String {
        match self {
            Self::Moved => format!(
                "disagree on {what}: one moved, wrapped or removed code that the other changed"
            ),
            Self::Positional => format!("both changed the positions of the arguments in {what}"),
            Self::Call => format!(
                "disagree on {what}: one added a parameter, and a call that the other wrote no longer fits"
            ),
            Self::Duplicate => format!("each have their own {what}"),
            Self::Removed => format!("disagree on {what}: one removed it, and the other uses it"),
            Self::Unreachable => format!("together leave a statement of {what} unreachable"),
            Self::Syntax => format!("together break the syntax of {what}"),
            Self::Unread => {
                format!("changed the same lines of {what}, whose syntax cannot be read")
            }
            _ => format!("changed the same lines of {what}"),
        }
    }
}

/// One run of lines that a conflict is about.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Hunk {
    /// What the file's syntax has against merging these lines.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<ConflictKind>,
    /// The declaration or key that this is about, after those that hold it: `Store.add`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declaration: Option<String>,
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

impl std::fmt::Display for ConflictKind {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(out)
    }
}

/// A conflict for git that the plan's `append` resolved.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Resolution {
    /// The file, from the repository's root.
    pub path: String,
    /// The slice whose change was merged in.
    pub slice: String,
    /// Where, in that slice's version of the file. Null if git would have merged it, but otherwise.
    pub line: Option<usize>,
    /// The declaration or key that holds the slice's change.
    pub declaration: Option<String>,
}

impl std::fmt::Display for Resolution {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        let place =
            self.declaration.as_ref().map(|name| format!(" in `{name}`")).unwrap_or_default();
        write!(
            out,
            "{}{line}: kept the change of {}{place} beside the others",
            self.path, self.slice
        )
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct MergeConflict {
    pub kind: ConflictKind,
    pub hunks: Vec<Hunk>,
    /// The objects of the slice and of the other side, abbreviated; `None` where it is deleted.
    pub sides: [Option<String>; 2],
    /// Whether a plain `git merge` would pass over this conflict, or another of the slice's.
    pub needs_sync: bool,
}

impl MergeConflict {
    pub(super) fn add_details(
        &self,
        finding: &mut Finding,
        problem: &Problem,
        invocation: &Invocation,
    ) {
        finding.line = self.hunks.first().map(|hunk| hunk.theirs.line);
        finding.symbol = self.hunks.iter().find_map(|hunk| hunk.declaration.clone());
        finding.conflict = Some(Conflict {
            kind: self.kind,
            slice: problem.slice().into(),
            with: problem.others().into(),
            hunks: self.hunks.clone(),
            commands: remedy::conflict_steps(problem, invocation),
        });
    }

    pub(super) fn message(&self, problem: &Problem, target: &str) -> String {
        let (name, path) = (problem.slice(), problem.path.clone().unwrap_or_default());
        let other = match problem.others() {
            [] => format!("the target ({target})"),
            others => others.join(" and "),
        };
        let mut deeds = Vec::new();
        for hunk in &self.hunks {
            let what = hunk
                .declaration
                .as_ref()
                .map_or(path.to_string(), |name| format!("`{name}` in {path}"));
            deeds.extend(
                hunk.kind.map(|kind| kind.deed(&what)).filter(|deed| !deeds.contains(deed)),
            );
        }
        let what = match self.kind {
            _ if !deeds.is_empty() => deeds.join("; and "),
            ConflictKind::Content if self.hunks.is_empty() => {
                format!("changed {path} in ways that do not merge")
            }
            ConflictKind::AddAdd => format!("both added {path}, differently"),
            ConflictKind::ModifyDelete => format!(
                "disagree on {path}: {} deleted it, and the other changed it",
                if self.sides[0].is_none() { name } else { &other }
            ),
            ConflictKind::Rename => format!("disagree on where {path} goes, or whether it stays"),
            ConflictKind::DirectoryRename => {
                format!("disagree on {path}: one moved its folder, and the other put it there")
            }
            ConflictKind::FileDirectory => format!("have different kinds of thing at {path}"),
            ConflictKind::Binary => format!("both changed the binary file {path}"),
            ConflictKind::Submodule => {
                let commits: Vec<_> = self.sides.iter().flatten().cloned().collect();
                format!("moved submodule {path} to different commits, {}", commits.join(" and "))
            }
            kind => kind.deed(&path.to_string()),
        };
        format!("{name} and {other} {what}")
    }
}
