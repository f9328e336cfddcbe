//! Reasons not to merge, as data. `wording` turns one into a [`Finding`](super::Finding).

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use bstr::BString;

use super::{BrokenContract, ChangeKind, FindingKind, MergeConflict};
use crate::contract::WeakenedTest;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Problem {
    /// The slices it is about. Of two that conflict, the later comes last.
    pub slices: Vec<String>,
    pub path: Option<BString>,
    /// The top of the worktree or checkout in which it is mended.
    pub root: Option<PathBuf>,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cause {
    // Ownership.
    PatternsOverlap {
        patterns: [String; 2],
        advice: String,
    },
    BothChanged,
    DiffersOnlyInCase {
        other: BString,
    },
    Outside {
        change: ChangeKind,
        owners: Vec<String>,
        fork: String,
    },
    HookChangedOutside,
    Contract(Box<BrokenContract>),

    // Merging.
    Conflict(Box<MergeConflict>),
    /// `sync` left these paths unmerged in the worktree.
    LeftInConflict {
        conflict: Option<Box<MergeConflict>>,
        paths: Vec<BString>,
    },
    ConflictWithHook,
    /// A hook took the path's change out of the index, and left it in the file.
    UnstagedByHook,
    UnwantedHistory(Unwanted),
    /// `branch` is `None` for a result that was left uncommitted.
    LandedElsewhere {
        needed: String,
        branch: Option<String>,
    },

    // A slice's worktree.
    UnfinishedInWorktree {
        command: &'static str,
    },
    Unresolved,
    ConflictMarkers {
        line: usize,
    },
    NestedRepository,
    ForbiddenName,
    Unreadable,
    UncommittedInSubmodule,
    UnpushedSubmodule {
        commit: String,
    },
    Ignored {
        was_copied: bool,
    },
    BehindFork {
        fork: String,
    },
    PartlyReset,
    /// The path is a new link that leads to `target`, in a checkout or worktree.
    AbsoluteLink {
        target: PathBuf,
    },

    // The target and its checkouts.
    UnfinishedInCheckout {
        command: &'static str,
    },
    /// `unhide` has the options of `git update-index` that let `git stash` see the file.
    UncommittedInTheWay {
        unhide: Vec<&'static str>,
    },
    UntrackedInTheWay {
        free_name: PathBuf,
    },
    UnresolvedInCheckout,
    ReadOnlyFolder,
    IndexLocked {
        lock: PathBuf,
    },
    SwitchedAway {
        branch: Option<String>,
    },
    TargetGone,
    /// Git in a slice's worktree moved the target from `old` to `new`, past every check.
    TargetMovedBySlice {
        old: String,
        new: String,
    },
    KeptChanging {
        attempts: usize,
    },
    LandingUnfinished {
        error: String,
    },
    UndoOvertaken,
    MovedSinceLanding(Revert),
    BuildsOnLanding(Revert),

    // Implementers and commands.
    /// It has no worktree and no result. Either it never began, or its last round failed.
    NoWork {
        has_failed: bool,
    },
    RoundUnfinished {
        is_claimed: bool,
    },
    /// None of its attempts has been chosen.
    Undecided,
    NoCommand,
    ChangedNothing {
        output: String,
    },
    /// The implementer says that it cannot go on. `report` is its words from there on.
    ReportedBlocked {
        report: String,
    },
    /// An implementer, `setup`, `regenerate` or a commit hook failed.
    Command(Failure),
    /// A step of `run` could not be taken in the slice's worktree.
    StepFailed {
        error: String,
    },
    TestWeakened {
        test: WeakenedTest,
        fork: String,
    },
    /// In the scratch worktree, the path leads to `target`, which is code of the user's checkout.
    VerifySeesCheckout {
        target: PathBuf,
    },
    Verify {
        failure: Failure,
        scope: VerifyScope,
        reproduce: Reproduce,
        /// Under `run`, all the slices that get a round for it.
        sent_to: Vec<String>,
    },
}

/// What a slice's own commits would bring into the target under `history = "merge"`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Unwanted {
    Commit(String),
    DiscardedSlice(String),
    UncommittedBase,
    RefusedByHook(String),
    Path(BString),
}

/// How git takes back the landing between two commits.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Revert {
    Commits([String; 2]),
    Merges([String; 2]),
    Patch([String; 2]),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum VerifyScope {
    /// A slice's own command, on its work and that of these others.
    Slice { with: Vec<String> },
    /// The plan's command, which fails because of the problem's slices.
    Plan,
}

/// What it takes to see a failure in the worktree of the last slice.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Reproduce {
    Open,
    Sync {
        with: Vec<String>,
    },
    /// Nothing: it failed on just what that has.
    AsItIs,
    Ready,
}

/// A command of the user's that did not succeed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Failure {
    pub command: UserCommand,
    pub ending: Ending,
    /// The end of its log.
    pub output: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum UserCommand {
    Implementer,
    Setup,
    Teardown,
    Verify(String),
    Score(String),
    Regenerate(String),
    Hook(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ending {
    Exited(i32),
    TimedOut(Duration),
    NotStarted,
    /// It succeeded, but its last line is not what a score must be.
    NoNumber,
}

impl Cause {
    pub fn of<S: AsRef<str>>(self, slices: impl IntoIterator<Item = S>) -> Problem {
        let slices = slices.into_iter().map(|slice| slice.as_ref().to_owned()).collect();
        Problem { slices, path: None, root: None, cause: self }
    }

    pub fn of_no_slice(self) -> Problem {
        self.of::<&str>([])
    }
}

impl Problem {
    pub fn on(self, path: impl AsRef<[u8]>) -> Self {
        Self { path: Some(path.as_ref().into()), ..self }
    }

    pub fn within(self, root: impl Into<PathBuf>) -> Self {
        Self { root: Some(root.into()), ..self }
    }

    pub fn names(&self, slice: &str) -> bool {
        self.slices.iter().any(|name| name == slice)
    }

    /// The slices that get a round for it, although it is not about them.
    pub fn also_sent_to(&self) -> impl Iterator<Item = &String> {
        let all = if let Cause::Verify { sent_to, .. } = &self.cause { &sent_to[..] } else { &[] };
        all.iter().filter(|slice| !self.names(slice))
    }

    pub fn kind(&self) -> FindingKind {
        use Cause::*;
        match &self.cause {
            PatternsOverlap { .. } | BothChanged | DiffersOnlyInCase { .. } => FindingKind::Overlap,
            Outside { .. } | HookChangedOutside => FindingKind::Outside,
            Contract(_) => FindingKind::Contract,
            Conflict(_) | LeftInConflict { .. } | ConflictWithHook => FindingKind::Conflict,
            UnstagedByHook => FindingKind::Verify,
            Verify { .. } | VerifySeesCheckout { .. } | TestWeakened { .. } => FindingKind::Verify,
            Command(Failure { command: UserCommand::Hook(_), .. }) => FindingKind::Verify,
            Command(_) | RoundUnfinished { .. } | NoCommand | ChangedNothing { .. } => {
                FindingKind::Command
            }
            NoWork { has_failed: true } | Undecided => FindingKind::Command,
            _ => FindingKind::Blocked,
        }
    }
}

impl UserCommand {
    /// What its log calls it.
    pub fn step(&self) -> &'static str {
        match self {
            Self::Implementer => "implementer",
            Self::Setup => "setup",
            Self::Teardown => "teardown",
            Self::Verify(_) => "verify",
            Self::Score(_) => "score",
            Self::Regenerate(_) => "regenerate",
            Self::Hook(hook) => hook,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.command {
            UserCommand::Implementer => write!(out, "the implementer"),
            UserCommand::Setup => write!(out, "`setup`"),
            UserCommand::Teardown => write!(out, "`teardown`"),
            UserCommand::Verify(script) => write!(out, "verify (`{script}`)"),
            UserCommand::Score(script) => write!(out, "score (`{script}`)"),
            UserCommand::Regenerate(script) => write!(out, "regenerate (`{script}`)"),
            UserCommand::Hook(hook) => write!(out, "the {hook} hook"),
        }?;
        write!(out, " {}", self.ending)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exited(status) => write!(out, "exited with status {status}"),
            Self::TimedOut(limit) => {
                write!(out, "was stopped at its `timeout` of {}", humantime::format_duration(limit))
            }
            Self::NotStarted => write!(out, "could not run"),
            Self::NoNumber => write!(out, "did not end with a line that is a number"),
        }
    }
}
