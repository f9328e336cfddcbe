//! What of the user's stands in the way of a change to a checkout.

use std::path::PathBuf;

use crate::error::Result;
use crate::git::{Checkout, Oid};
use crate::inspect::{Inspection, Work, target};
use crate::merge::{LandMode, Obstacle, ObstacleKind, UpdatePlan};
use crate::report::{Cause, Problem};
use crate::system::files::as_path;

/// What is in the way of `tree` wherever the target is checked out.
pub(crate) fn on_target(
    view: &Inspection<'_>,
    slices: &[String],
    tree: Oid,
    mode: LandMode,
) -> Result<Vec<Problem>> {
    let (repo, state, mut problems) = (&view.cx.repo, &view.target, Vec::new());
    let changes = repo.diff(state.tree, tree)?;
    if !changes.is_empty() {
        for checkout in target::checkouts_of(repo, state.branch.as_deref(), &state.checkout)? {
            let plan = UpdatePlan::of(repo, &checkout, &changes, mode != LandMode::Files)?;
            problems.extend(in_the_way(&checkout, &plan)?);
        }
    }
    Ok(with_slices(view, slices, problems))
}

/// Names, in each problem about a path, the slices whose changes it stands in the way of.
pub(crate) fn with_slices(
    view: &Inspection<'_>,
    slices: &[String],
    mut problems: Vec<Problem>,
) -> Vec<Problem> {
    for Problem { slices: named, path, .. } in &mut problems {
        let touches = |work: &&Work| path.as_ref().is_some_and(|path| work.touches(path));
        named.extend(view.changed(slices).filter(touches).map(|work| work.name().into()));
    }
    problems
}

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
