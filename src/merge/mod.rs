//! Combining trees, explaining conflicts, and bringing a checkout from one commit to another.

mod checkout;
mod combine;
mod diff;
mod file;
pub(crate) mod lines;
mod obstacles;
mod presence;
mod syntax;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::git::{Checkout, Oid, Repo};
pub(crate) use checkout::{CheckoutUpdate, Obstacle, ObstacleKind, UpdatePlan};
pub(crate) use combine::{Merger, TreeConflict};
pub(crate) use file::{Findings, MergeCache};
pub(crate) use obstacles::in_the_way;

/// A change of the target from one commit to another.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Move {
    /// `None` for the detached `HEAD` of the only checkout.
    pub branch: Option<String>,
    /// Whether the branch is yet to be made.
    pub creates: bool,
    /// Where the target is checked out.
    pub checkouts: Vec<Checkout>,
    #[serde(rename = "reach")]
    pub mode: LandMode,
    /// Where the ref is before the move.
    pub head: Oid,
    /// What the files hold before and after. These are on the target only if the ref moves.
    pub old: Oid,
    pub new: Oid,
}

impl Move {
    /// Where the ref is after the move.
    pub fn head_after(&self) -> Oid {
        if self.mode == LandMode::Commit { self.new } else { self.head }
    }
}

/// How much of a checkout a move changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum LandMode {
    Files,
    /// The files and the index.
    Index,
    /// The files, the index and the ref.
    Commit,
}

impl Move {
    /// Whether the target, and who has it checked out, are as they were when the move was planned.
    pub fn is_unmoved(&self, repo: &Repo) -> Result<bool> {
        for checkout in &self.checkouts {
            if checkout.branch()? != self.branch {
                return Ok(false);
            }
        }
        Ok(self.position(repo)? == (!self.creates).then_some(self.head))
    }

    /// Where the target is now.
    pub fn position(&self, repo: &Repo) -> Result<Option<Oid>> {
        repo.tip_of(self.branch.as_deref(), self.checkouts.first().unwrap_or(&repo.here))
    }

    /// The move that takes this one back, in these `checkouts`.
    pub fn reversed(self, checkouts: Vec<Checkout>) -> Self {
        Self {
            creates: false,
            checkouts,
            head: self.head_after(),
            old: self.new,
            new: self.old,
            ..self
        }
    }
}
