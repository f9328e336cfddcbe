//! With `history = "merge"`, the slices whose commits would bring in what must stay out.

use std::collections::HashSet;

use bstr::BString;

use crate::error::Result;
use crate::git::Commit;
use crate::inspect::Inspection;
use crate::plan::History;
use crate::report::{Cause, Problem, Unwanted};
use crate::state::SliceRecord;

pub(super) fn problems(view: &Inspection<'_>, slices: &[String]) -> Result<Vec<Problem>> {
    let (repo, run, mut problems) = (&view.cx.repo, view.run, Vec::new());
    if run.plan.history != History::Merge || view.target.uncommitted {
        return Ok(problems);
    }
    // The slices' own commits are welcome, also those whose work reached the target without them.
    let mut welcome = HashSet::new();
    let landed = run.slices.iter().flat_map(SliceRecord::deliveries);
    let landed = landed.map(|delivery| (delivery.work, delivery.fork.unwrap_or(run.base)));
    for (head, fork) in view.changed(slices).map(|work| (work.head, work.fork)).chain(landed) {
        welcome.extend(repo.commits(head, &[fork])?.into_iter().map(|commit| commit.id));
    }
    let mut known = vec![view.target.tip];
    for work in view.changed(slices) {
        let slice = run.planned(work.name())?;
        let foreign = repo.commits(work.fork, &known)?;
        let is_left_out = |path: &BString| {
            work.was_copied(path) || !run.plan.may_touch(slice, path) && work.change(path).is_none()
        };
        let is_discarded = |other: &&String| run.slice(other).is_ok_and(SliceRecord::is_discarded);
        let is_unwelcome = |commit: &&Commit| {
            !commit.is_by_sync() && !commit.is_private() && !welcome.contains(&commit.id)
        };
        let unwanted = if let Some(commit) = foreign.iter().find(is_unwelcome) {
            Some(Unwanted::Commit(commit.id.short()))
        } else if let Some(other) = work.record.builds_on().find(is_discarded) {
            Some(Unwanted::DiscardedSlice(other.clone()))
        } else if run.base != run.origin && foreign.iter().any(|commit| commit.id == run.base) {
            Some(Unwanted::UncommittedBase)
        } else {
            let without = [&known[..], &[work.fork]].concat();
            work.committed_path(repo, &without, is_left_out)?.map(Unwanted::Path)
        };
        problems
            .extend(unwanted.map(|unwanted| Cause::UnwantedHistory(unwanted).of([work.name()])));
        known.push(work.head);
    }
    Ok(problems)
}
