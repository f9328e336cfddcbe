//! The checks that need no command to run: trees in, typed problems out.

pub(crate) mod blocked;
pub(crate) mod compose;
pub(crate) mod contracts;
mod frozen_paths;
pub(crate) mod history;
mod links;
pub(crate) mod obstacles;
pub(crate) mod readiness;
pub(crate) mod scope;
pub(crate) mod submodules;
pub(crate) mod target_moves;
pub(crate) mod weakening;

use crate::error::Result;
use crate::git::Oid;
use crate::inspect::Inspection;
use crate::report::Problem;
use crate::state::Needs;
use crate::system::each;
use compose::{Composed, compose};

/// Merges `slices` onto the target. The problems are all but those of contracts and checkouts.
pub(crate) fn together(view: &Inspection<'_>, slices: &[String]) -> Result<Composed> {
    merged(view, slices, slices)
}

/// The same, but only those that are `judged` are checked on their own.
fn merged(view: &Inspection<'_>, slices: &[String], judged: &[String]) -> Result<Composed> {
    let mut composed = compose(view, slices, view.target.onto)?;
    let blocked = each(judged, |slice| blocked::problems(view, view.work(slice)))?.concat();
    let outside = scope::problems(view, slices, judged)?;
    composed.problems.splice(0..0, blocked.into_iter().chain(outside));
    composed.problems.extend(history::problems(view, slices)?);
    composed.problems.extend(weakening::problems(view, judged)?);
    Ok(composed)
}

/// Checks each of `named` on its own snapshot, and their merge with what they build on, which it gives.
pub(crate) fn alone(view: &Inspection<'_>, named: &[String]) -> Result<(Oid, Vec<Problem>)> {
    let Composed { commit, mut problems, .. } =
        merged(view, &view.run.closure(named, Needs::ToStart)?, named)?;
    problems.retain(|problem| named.iter().any(|slice| problem.names(slice)));
    for slice in named {
        problems.extend(contracts::of_slice(view, view.work(slice))?);
    }
    Ok((commit, problems))
}
