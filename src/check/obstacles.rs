//! What of the user's stands in the way of a landing.

use crate::error::Result;
use crate::git::Oid;
use crate::inspect::{Inspection, Work};
use crate::merge::{LandMode, UpdatePlan, in_the_way};
use crate::report::Problem;

/// What is in the way of `tree` wherever the target is checked out.
pub(crate) fn on_target(
    view: &Inspection<'_>,
    slices: &[String],
    tree: Oid,
    mode: LandMode,
) -> Result<Vec<Problem>> {
    let repo = &view.cx.repo;
    let state = &view.target;
    let mut problems = Vec::new();
    let changes = repo.diff(state.tree, tree)?;
    if !changes.is_empty() {
        for checkout in state.checkouts(repo)? {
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
