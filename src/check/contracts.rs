//! Holding trees to the plan's contracts and to `frozen`, and finding whom to tell.

use bstr::ByteSlice;

use crate::contract::Violation;
use crate::error::{At, Error, Result};
use crate::git::{Change, Oid, TreeSource};
use crate::inspect::{Inspection, Work};
use crate::plan::ContractSpec;
use crate::report::{BrokenContract, Cause, Problem, SliceState};
use crate::state::{Life, Place};

/// Checks the result `tree` of landing `slices`. Those that are `conflicted` are not whole in it,
/// and are checked on their own.
pub(crate) fn of_result(
    view: &Inspection<'_>,
    tree: Oid,
    slices: &[String],
    conflicted: &[String],
) -> Result<Vec<Problem>> {
    let run = view.run;
    let source = TreeSource::new(&view.cx.repo, tree);
    let changed = paths(view.changed(slices).flat_map(|work| &work.changes));
    let changers = |spec: &ContractSpec, violation: &Violation| -> Vec<&str> {
        let is_involved =
            |change: &Change| change.path == violation.path || spec.files.matches(&change.path);
        view.changed(slices)
            .filter(|work| work.changes.iter().any(is_involved))
            .map(Work::name)
            .collect()
    };

    let mut problems = Vec::new();
    for (record, slice) in run.slices.iter().zip(&run.plan.slices) {
        let is_landing = slices.contains(&slice.name) && (!record.has_landed() || record.is_open());
        let is_on_target =
            record.deliveries().iter().any(|delivery| delivery.place == Place::Target);
        if conflicted.contains(&slice.name) {
            problems.extend(of_slice(view, view.work(&slice.name))?);
        } else if is_landing || is_on_target {
            for (spec, violation) in violations(view, &source, &slice.contracts, &changed)? {
                // If the slice meets its contract by itself, another one broke it.
                let own = view.works.get(&slice.name).filter(|_| is_landing);
                let is_own_fault =
                    own.map_or(Ok(false), |work| breaks(view, work, spec, &violation))?;
                let mut blamed = changers(spec, &violation);
                blamed.retain(|other| !is_own_fault && *other != slice.name);
                if blamed.is_empty() && is_landing {
                    blamed.push(&slice.name);
                }
                problems.push(problem(view, violation, blamed, false));
            }
        }
    }
    let is_last = run.slices.iter().all(|record| record.is_over() || slices.contains(&record.name));
    if conflicted.is_empty() && is_last {
        for (spec, violation) in violations(view, &source, &run.plan.contracts, &changed)? {
            let mut blamed = changers(spec, &violation);
            if blamed.is_empty() {
                let owners = run.plan.owners(violation.path.as_bytes()).into_iter();
                blamed.extend(
                    owners.filter(|it| slices.contains(&it.name)).map(|it| it.name.as_str()),
                );
            }
            problems.push(problem(view, violation, blamed, false));
        }
    }

    for violation in frozen_violations(view, view.target.tree, tree)? {
        let (mut breakers, mut touchers) = (Vec::new(), Vec::new());
        for work in view.changed(slices) {
            let same =
                |own: &Violation| (&own.path, &own.symbol) == (&violation.path, &violation.symbol);
            let own = frozen_violations(view, work.fork_tree, work.tree)?;
            breakers.extend(own.iter().any(same).then_some(work.name()));
            touchers.extend(work.touches(violation.path.as_bytes()).then_some(work.name()));
        }
        if !breakers.iter().any(|breaker| conflicted.iter().any(|slice| slice == breaker)) {
            let blamed = if breakers.is_empty() { touchers } else { breakers };
            problems.push(problem(view, violation, blamed, true));
        }
    }
    Ok(problems)
}

/// Checks one slice's contracts, and `frozen`, on its own snapshot.
pub(super) fn of_slice(view: &Inspection<'_>, work: &Work) -> Result<Vec<Problem>> {
    if work.record.has_landed() && !work.record.is_open() {
        return Ok(Vec::new());
    }
    let source = TreeSource::new(&view.cx.repo, work.tree);
    let contracts = &view.run.planned(work.name())?.contracts;
    let broken = violations(view, &source, contracts, &paths(&work.changes))?;
    let frozen = frozen_violations(view, work.fork_tree, work.tree)?;
    let blame = |violation, is_frozen| problem(view, violation, vec![work.name()], is_frozen);
    let broken = broken.into_iter().map(|(_, violation)| blame(violation, false));
    Ok(broken.chain(frozen.into_iter().map(|violation| blame(violation, true))).collect())
}

fn breaks(
    view: &Inspection<'_>,
    work: &Work,
    spec: &ContractSpec,
    violation: &Violation,
) -> Result<bool> {
    let source = TreeSource::new(&view.cx.repo, work.tree);
    let own = violations(view, &source, std::slice::from_ref(spec), &[])?;
    Ok(own.iter().any(|(_, own)| own.symbol == violation.symbol))
}

fn violations<'s>(
    view: &Inspection<'_>,
    source: &TreeSource<'_>,
    specs: &'s [ContractSpec],
    changed: &[String],
) -> Result<Vec<(&'s ContractSpec, Violation)>> {
    let mut found = Vec::new();
    for spec in specs {
        let invalid = |error| {
            Error::refused(format!("the contract for {}: {error}", spec.key), "mend it in the plan")
        };
        let contract = spec.compile().map_err(invalid)?;
        let mut files = view.cx.repo.walk(source.tree, &|dir| spec.files.may_match_below(dir))?;
        files.retain(|(path, entry)| entry.is_file() && spec.files.matches(path));
        let files: Vec<_> = files.iter().map(|(path, _)| path.to_string()).collect();
        let violations =
            view.cx.cache.contracts.check(source, &contract, &files, changed).at(&spec.key)?;
        found.extend(violations.into_iter().map(|violation| (spec, violation)));
    }
    Ok(found)
}

/// The frozen declarations of `before` that `after` does not have as they were.
fn frozen_violations(view: &Inspection<'_>, before: Oid, after: Oid) -> Result<Vec<Violation>> {
    let (repo, frozen) = (&view.cx.repo, &view.run.plan.frozen);
    if frozen.is_empty() {
        return Ok(Vec::new());
    }
    let changes = repo.diff(before, after)?;
    let is_frozen = |change: &&Change| {
        change.old.is_some_and(|old| old.is_file()) && frozen.matches(&change.path)
    };
    let touched = paths(changes.iter().filter(is_frozen));
    let changed = paths(&changes);
    let [before, after] = [before, after].map(|tree| TreeSource::new(repo, tree));
    view.cx.cache.contracts.frozen(&before, &after, &touched, &changed).at("frozen files")
}

fn paths<'c>(changes: impl IntoIterator<Item = &'c Change>) -> Vec<String> {
    changes.into_iter().map(|change| change.path.to_str_lossy().into_owned()).collect()
}

fn problem(
    view: &Inspection<'_>,
    violation: Violation,
    slices: Vec<&str>,
    is_frozen: bool,
) -> Problem {
    let blamed =
        slices.first().and_then(|slice| view.run.slice(slice).ok()).map(|it| match it.life() {
            Life::Open(_) => SliceState::Open,
            Life::Discarded(_) => SliceState::Discarded,
            _ => SliceState::Waiting,
        });
    let path = violation.path.clone();
    Cause::Contract(Box::new(BrokenContract { violation, is_frozen, blamed })).of(slices).on(path)
}
