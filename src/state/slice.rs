//! Where a slice stands in its life.

use std::collections::BTreeSet;

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::git::Oid;
use crate::plan::{attempt_name, split_attempt};
use crate::report::{FindingKind, Remark, Standing};
use crate::worktree::{Setup, Worktree};

/// One slice of a run, or one of the attempts that compete for a slice. Only [`apply`](Self::apply) changes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SliceRecord {
    pub name: String,
    pub(super) life: Life,
    pub(super) deliveries: Vec<Delivery>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Life {
    /// It is due a worktree.
    Waiting(Rounds),
    Open(Box<Attempt>),
    /// Its worktree was deleted unchanged before any implementer finished in it.
    Unused(Rounds),
    /// It could not be opened, or its implementer changed nothing and had to.
    Failed(Rounds),
    /// It landed, or passed with no change.
    Done(Rounds),
    Discarded(Rounds),
}

/// One try at a slice, in a worktree of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub worktree: Worktree,
    pub fork: Fork,
    pub rounds: Rounds,
    pub phase: Phase,
    /// The id of the save that the worktree was made from.
    pub restored_from: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Phase {
    /// It is ready for an implementer. Under `start` and `merge` alone, it stays so.
    Queued {
        /// Whether the last round ended badly, which leaves half-done work.
        broke_off: bool,
    },
    /// `job` is in the environment of the round's processes.
    Implementing {
        job: String,
    },
    /// The implementer has finished, and the checks are next.
    Implemented,
    /// The checks passed, and the slice's verify command is next.
    Checked,
    Passed,
    /// It gets no further round unless one is asked for.
    Failed(Fault),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Fault {
    BrokeOff,
    Findings,
    ChangedNothing,
}

/// What a slice's changes are measured from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fork {
    pub commit: Oid,
    /// What `sync` began to merge. It becomes the fork once the merge is committed.
    pub merging: Option<Oid>,
    /// The slices whose work is in `commit`.
    pub builds_on: BTreeSet<String>,
    /// Work in the worktree that landed before, and that the target lacked when it was restored.
    /// It counts as a change for as long as the target lacks it, whatever history says.
    pub landed_before: Vec<Delivery>,
    /// A path that the slice may have taken back on purpose, or by a reset. `sync` settles it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubtful: Option<BString>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rounds {
    pub ended: u32,
    /// The value of `ended` when the slice was last given the plan's number of rounds.
    pub granted_at: u32,
    /// What the next round has to mend.
    pub remarks: Vec<Remark>,
    pub feedback: Option<String>,
    /// Whether all its implementers were confined; `None` if slicetree knows of none.
    #[serde(default)]
    pub were_confined: Option<bool>,
    /// Whether the next round waits for a while.
    #[serde(default)]
    pub is_paused: bool,
    /// The number of the competing attempt that these are the rounds of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    /// Whether the owner chose that attempt, so that no other takes its place.
    #[serde(default)]
    pub is_owners_choice: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judged: Option<Judged>,
}

/// How the tree `work` did when it was last judged, on the tree `target`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Judged {
    pub work: Oid,
    pub target: Oid,
    pub standing: Standing,
}

/// Work of a slice that has landed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Delivery {
    pub place: Place,
    /// The work is the difference between these two. With no `fork`, it is from the run's base.
    pub fork: Option<Oid>,
    pub work: Oid,
    /// The commit that the landing moved its branch to.
    pub commit: Option<Oid>,
    /// If the result was only staged: on which branch, and where that was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub staged_on: Option<(Option<String>, Oid)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Place {
    Target,
    /// Another branch; `None` if the result was only staged, or the branch is not known.
    Elsewhere(Option<String>),
}

impl Fork {
    pub fn at(commit: Oid) -> Self {
        let (builds_on, landed_before) = Default::default();
        Self { commit, merging: None, builds_on, landed_before, doubtful: None }
    }

    /// This fork once the worktree has all of `commit`.
    pub fn synced(self, commit: Oid) -> Self {
        Self { commit, merging: None, doubtful: None, ..self }
    }
}

impl Rounds {
    /// The number of the round that comes next, or has begun.
    pub fn next(&self) -> u32 {
        self.ended.saturating_add(1)
    }
}

impl SliceRecord {
    pub fn new(name: &str, life: Life, deliveries: Vec<Delivery>) -> Self {
        Self { name: name.into(), life, deliveries }
    }

    pub fn waiting(name: &str) -> Self {
        let rounds = Rounds { attempt: split_attempt(name).1, ..Rounds::default() };
        Self::new(name, Life::Waiting(rounds), Vec::new())
    }

    /// The name of the slice that it is, or is an attempt at.
    pub fn slice_name(&self) -> &str {
        split_attempt(&self.name).0
    }

    /// Whether it is one of several attempts that compete for a slice. It never lands as such.
    pub fn is_rival(&self) -> bool {
        self.slice_name() != self.name
    }

    /// The same record as that of its slice.
    pub fn as_slice(&self) -> Self {
        Self { name: self.slice_name().into(), ..self.clone() }
    }

    /// A slice goes on with the logs of the attempt whose work it has.
    pub fn log_name(&self) -> String {
        let attempt = self.rounds().attempt;
        attempt.map_or_else(|| self.name.clone(), |it| attempt_name(self.slice_name(), it))
    }

    pub fn life(&self) -> &Life {
        &self.life
    }

    pub fn deliveries(&self) -> &[Delivery] {
        &self.deliveries
    }

    pub fn attempt(&self) -> Option<&Attempt> {
        if let Life::Open(attempt) = &self.life { Some(attempt) } else { None }
    }

    pub fn worktree(&self) -> Option<&Worktree> {
        self.attempt().map(|attempt| &attempt.worktree)
    }

    pub fn fork_commit(&self) -> Option<Oid> {
        self.attempt().map(|attempt| attempt.fork.commit)
    }

    pub fn phase(&self) -> Option<&Phase> {
        self.attempt().map(|attempt| &attempt.phase)
    }

    pub fn builds_on(&self) -> impl Iterator<Item = &String> {
        self.attempt().into_iter().flat_map(|attempt| &attempt.fork.builds_on)
    }

    pub fn rounds(&self) -> &Rounds {
        use Life::*;
        match &self.life {
            Open(attempt) => &attempt.rounds,
            Waiting(rounds) | Unused(rounds) | Failed(rounds) | Done(rounds)
            | Discarded(rounds) => rounds,
        }
    }

    /// The id of the round that has begun and not ended.
    pub fn job(&self) -> Option<&str> {
        if let Phase::Implementing { job } = self.phase()? { Some(job) } else { None }
    }

    /// The commits that it names.
    pub fn commits(&self) -> impl Iterator<Item = Oid> {
        let fork = self.attempt().map(|attempt| &attempt.fork);
        let landed =
            self.deliveries.iter().chain(fork.into_iter().flat_map(|it| &it.landed_before));
        let landed = landed.flat_map(|it| {
            [it.fork, Some(it.work), it.commit, it.staged_on.as_ref().map(|on| on.1)]
        });
        landed.chain([fork.map(|it| it.commit), fork.and_then(|it| it.merging)]).flatten()
    }

    /// Whether both have a worktree, and it is the same one in the same folder.
    pub fn has_worktree_of(&self, other: &Self) -> bool {
        let both = self.worktree().zip(other.worktree());
        both.is_some_and(|(one, other)| (&one.record, &one.path) == (&other.record, &other.path))
    }

    pub fn is_open(&self) -> bool {
        self.attempt().is_some()
    }

    pub fn is_waiting(&self) -> bool {
        matches!(self.life, Life::Waiting(_))
    }

    pub fn is_discarded(&self) -> bool {
        matches!(self.life, Life::Discarded(_))
    }

    /// Whether nothing more is expected of it. A run ends when all its slices are over.
    pub fn is_over(&self) -> bool {
        matches!(self.life, Life::Unused(_) | Life::Done(_) | Life::Discarded(_))
    }

    /// Whether it has a worktree whose `setup` has not succeeded yet.
    pub fn needs_setup(&self) -> bool {
        self.worktree().is_some_and(|worktree| worktree.setup != Setup::Done)
    }

    pub fn has_landed(&self) -> bool {
        !self.deliveries.is_empty()
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.life, Life::Failed(_)) || matches!(self.phase(), Some(Phase::Failed(_)))
    }

    /// Whether its implementer has said that it cannot go on.
    pub fn is_blocked(&self) -> bool {
        let is_blockage = |it: &Remark| it.finding.kind == FindingKind::Blocked;
        self.phase() == Some(&Phase::Failed(Fault::BrokeOff))
            && self.rounds().remarks.first().is_some_and(is_blockage)
    }

    /// Whether another command has left it with no worktree and no result.
    pub fn was_stopped(&self) -> bool {
        matches!(&self.life, Life::Failed(rounds) if rounds.remarks.is_empty())
    }

    /// Whether `run` has nothing left to do for it but merge.
    pub fn has_passed(&self) -> bool {
        matches!(self.life, Life::Done(_) | Life::Discarded(_))
            || self.phase() == Some(&Phase::Passed)
    }

    /// Whether its last round ended badly.
    pub fn broke_off(&self) -> bool {
        let phase = self.phase();
        matches!(phase, Some(Phase::Queued { broke_off: true } | Phase::Failed(Fault::BrokeOff)))
    }

    /// Whether `run` would start its implementer before anything else.
    pub fn needs_implementer(&self) -> bool {
        !self.has_passed() && !matches!(self.phase(), Some(Phase::Implemented | Phase::Checked))
    }
}
