//! What of the user's stands in the way of a change to a checkout, as problems.

use std::path::PathBuf;

use super::{Obstacle, ObstacleKind, UpdatePlan};
use crate::error::Result;
use crate::git::Checkout;
use crate::report::{Cause, Problem};
use crate::system::files::as_path;

/// What keeps the files of a checkout from being changed.
pub(crate) fn in_the_way(checkout: &Checkout, plan: &UpdatePlan) -> Result<Vec<Problem>> {
    let problem = |cause: Cause| cause.of_no_slice().within(&checkout.root);
    if let Some(command) = checkout.unfinished()? {
        return Ok(vec![problem(Cause::UnfinishedInCheckout { command })]);
    }
    let hidden =
        if plan.obstacles.is_empty() { Vec::new() } else { checkout.hidden_from_status()? };
    let describe = |Obstacle { path, kind }: &Obstacle| {
        let options = hidden.iter().filter(|(hidden, _)| hidden == path).map(|(_, option)| *option);
        problem(match kind {
            ObstacleKind::Staged | ObstacleKind::Edited => {
                Cause::UncommittedInTheWay { unhide: options.collect() }
            }
            ObstacleKind::Untracked => {
                Cause::UntrackedInTheWay { free_name: free_name(checkout, path) }
            }
            ObstacleKind::Unmerged => Cause::UnresolvedInCheckout,
            ObstacleKind::ReadOnlyDir => Cause::ReadOnlyFolder,
        })
        .on(path)
    };
    Ok(plan.obstacles.iter().map(describe).collect())
}

/// A free name for `path` at the top of the checkout. Its own folder may be what has to go.
fn free_name(checkout: &Checkout, path: &[u8]) -> PathBuf {
    let mut name = as_path(path).file_name().unwrap_or_default().to_owned();
    loop {
        name.push(".local");
        let place = checkout.root.join(&name);
        if place.symlink_metadata().is_err() {
            return place;
        }
    }
}

impl UpdatePlan {
    /// Whether a staged change of the user's is in the way at `path`.
    pub fn is_staged(&self, path: &[u8]) -> bool {
        self.obstacles.iter().any(|it| it.kind == ObstacleKind::Staged && it.path == path)
    }
}
