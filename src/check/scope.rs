//! What each slice owns: in the plan, and against the real changes.

use std::cell::{Cell, LazyCell};
use std::collections::HashMap;

use crate::error::Result;
use crate::git::{Change, Oid, Repo};
use crate::inspect::{Inspection, Work};
use crate::plan::{Overlap, Plan, fold_path};
use crate::report::{Cause, Problem};

/// The paths that two slices of `plan` could both own. The commit `base` tells what is a folder.
/// Fails if the plan freezes nothing there.
pub(crate) fn of_plan(repo: &Repo, plan: &Plan, base: Option<Oid>) -> Result<Vec<Problem>> {
    base.map_or(Ok(()), |base| super::frozen_paths::require_sources(repo, plan, base))?;
    let tree = base.map(|base| repo.tree_of(base)).transpose()?;
    let failure = Cell::new(None);
    let is_dir =
        |path: &str| match tree.map(|tree| repo.entry_at(tree, path.as_bytes())).transpose() {
            Ok(entry) => entry.flatten().is_some_and(|entry| entry.is_tree()),
            Err(error) => failure.replace(Some(error)).is_some(),
        };
    let overlaps = plan.overlaps(&is_dir)?;
    let problem = |Overlap { slices, patterns, example, hint, .. }| {
        Cause::PatternsOverlap { patterns, advice: hint }.of(slices).on(example)
    };
    failure.take().map_or_else(|| Ok(overlaps.into_iter().map(problem).collect()), Err)
}

/// Those among `slices` that are about one of the `judged`.
pub(super) fn problems(
    view: &Inspection<'_>,
    slices: &[String],
    judged: &[String],
) -> Result<Vec<Problem>> {
    let plan = &view.run.plan;
    let mut problems = Vec::new();
    let is_judged = |work: &Work| judged.iter().any(|slice| slice == work.name());
    let mut seen = HashMap::<Vec<u8>, Vec<(&Work, &Change)>>::new();
    for work in view.changed(slices) {
        let slice = view.run.planned(work.name())?;
        let after = LazyCell::new(|| plan.predecessors(work.name()));
        let after = |other: &str| after.contains_key(other);
        let forbidden = work.changes.iter().filter(|change| !plan.may_touch(slice, &change.path));
        problems.extend(forbidden.map(|change| outside(plan, work, change)));
        for change in &work.changes {
            let earlier = seen.entry(fold_path(&change.path)).or_default();
            let pairs = earlier.iter().filter(|(first, _)| is_judged(work) || is_judged(first));
            problems
                .extend(pairs.filter_map(|first| overlap(plan, &after, *first, (work, change))));
            earlier.push((work, change));
        }
    }
    Ok(problems)
}

fn outside(plan: &Plan, work: &Work, change: &Change) -> Problem {
    let owners = plan.owners(&change.path).iter().map(|owner| owner.name.clone()).collect();
    let cause = Cause::Outside { change: change.kind(), owners, fork: work.fork.short() };
    work.problem(cause, &change.path)
}

fn overlap(
    plan: &Plan,
    second_is_after: &dyn Fn(&str) -> bool,
    (first, one): (&Work, &Change),
    (second, other): (&Work, &Change),
) -> Option<Problem> {
    let (a, b) = (first.name(), second.name());
    let cause = if one.path == other.path {
        let is_allowed = plan.is_shared(&one.path) || second_is_after(a) || plan.is_after(a, b);
        (!is_allowed).then_some(Cause::BothChanged)
    } else {
        let are_both_new = one.old.is_none() && other.old.is_none();
        let is_renamed = second.change(&one.path).is_some_and(|own| own.new.is_none());
        (are_both_new && !is_renamed).then(|| Cause::DiffersOnlyInCase { other: one.path.clone() })
    };
    Some(cause?.of(if a == b { vec![a] } else { vec![a, b] }).on(&other.path))
}
