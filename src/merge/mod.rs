//! Combining trees, explaining conflicts, and bringing a checkout from one commit to another.

mod checkout;
mod combine;
pub(crate) mod lines;
mod presence;

use serde::{Deserialize, Serialize};

use crate::git::{Checkout, Oid};
pub(crate) use checkout::{CheckoutUpdate, Obstacle, ObstacleKind, UpdatePlan};
pub(crate) use combine::{Merger, TreeConflict};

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
