//! With `history = "merge"`, the slices whose commits would bring in what must stay out.

use std::collections::HashSet;

use crate::error::Result;
use crate::git::{Change, Commit};
use crate::inspect::Inspection;
use crate::plan::History;
use crate::report::{Cause, Problem, Unwanted};
use crate::state::SliceRecord;

pub(super) fn problems(view: &Inspection<'_>, slices: &[String]) -> Result<Vec<Problem>> {
    let repo = &view.cx.repo;
    let run = view.run;
    let mut problems = Vec::new();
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
        let is_left_out = |Change { path, new, .. }: &Change| {
            // A reset may have made a commit of what the target had before, which adds nothing.
            let entry_in = |commit| repo.entry_at(repo.tree_of(commit)?, path);
            let has = |commit| entry_in(commit).is_ok_and(|it| it == *new);
            let is_outside = !run.plan.may_touch(slice, path) && work.change(path).is_none();
            work.was_copied(path) || is_outside && !has(work.fork) && !has(run.base)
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
            repo.committed_path(work.head, &without, is_left_out)?.map(Unwanted::Path)
        };
        problems
            .extend(unwanted.map(|unwanted| Cause::UnwantedHistory(unwanted).of([work.name()])));
        known.push(work.head);
    }
    Ok(problems)
}
