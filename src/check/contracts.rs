//! Holding trees to the plan's contracts, to `frozen` and to each other's uses, and finding whom to tell.

use std::collections::{HashMap, HashSet};

use bstr::ByteSlice;

use crate::contract::{Frozen, Side, Violation, is_source};
use crate::error::{At, Error, Result};
use crate::git::{Change, Oid, TreeSource};
use crate::inspect::{Inspection, Work};
use crate::plan::ContractSpec;
use crate::report::{BrokenContract, Cause, Problem, SliceState};
use crate::state::{Life, Needs, Place};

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
    let is_last = run
        .slices
        .iter()
        .all(|record| record.is_over() || record.is_rival() || slices.contains(&record.name));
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

    problems.extend(frozen_problems(view, tree, slices, conflicted)?);
    problems.extend(outdated_uses(view, &source, slices, conflicted)?);
    Ok(each_once(problems))
}

fn frozen_problems(
    view: &Inspection<'_>,
    tree: Oid,
    slices: &[String],
    conflicted: &[String],
) -> Result<Vec<Problem>> {
    let violations = frozen_violations(view, view.target.tree, tree)?;
    let mut own = Vec::new();
    for work in view.changed(slices).filter(|_| !violations.is_empty()) {
        let is_all = (work.fork_tree, work.tree) == (view.target.tree, tree);
        own.push((
            work,
            if is_all {
                violations.clone()
            } else {
                frozen_violations(view, work.fork_tree, work.tree)?
            },
        ));
    }
    let mut problems = Vec::new();
    for violation in violations {
        let those = |is_to_blame: &dyn Fn(&Work, &[Violation]) -> bool| {
            let blamed = own.iter().filter(|(work, own)| is_to_blame(work, own));
            Some(Vec::from_iter(blamed.map(|(work, _)| work.name()))).filter(|it| !it.is_empty())
        };
        // Other slices may change the name by which a declaration is first reached.
        let is_same = |own: &Violation| {
            own.path == violation.path
                && (own.symbol == violation.symbol
                    || (own.expected.is_some() && own.expected == violation.expected))
        };
        let breakers = those(&|_, own| own.iter().any(is_same));
        if !breakers.iter().flatten().any(|breaker| conflicted.iter().any(|slice| slice == breaker))
        {
            // If no slice breaks it alone, several do together.
            let blamed = breakers
                .or_else(|| those(&|work, _| work.touches(violation.path.as_bytes())))
                .or_else(|| {
                    those(&|work, _| paths(&work.changes).iter().any(|path| is_source(path)))
                });
            problems.push(problem(view, violation, blamed.unwrap_or_default(), true));
        }
    }
    Ok(problems)
}

/// Where new code uses a declaration as it was before another slice, or the target, changed it.
fn outdated_uses(
    view: &Inspection<'_>,
    merged: &TreeSource<'_>,
    slices: &[String],
    conflicted: &[String],
) -> Result<Vec<Problem>> {
    let (repo, target) = (&view.cx.repo, &view.target);
    let is_whole = |work: &&Work| !conflicted.iter().any(|slice| slice == work.name());
    let works = view.changed(slices).filter(is_whole).map(|work| (work, paths(&work.changes)));
    let works: Vec<_> =
        works.filter(|(_, paths)| paths.iter().any(|path| is_source(path))).collect();
    // The target counts from the base too, or a `sync` would hide a use that is still outdated.
    let mut starts = Vec::from_iter(works.iter().flat_map(|(work, _)| [view.run.base, work.fork]));
    starts.sort();
    starts.dedup();
    let mut changes: Vec<_> = works
        .iter()
        .map(|(work, paths)| (Some(work.name()), [work.fork_tree, work.tree], paths.clone()))
        .collect();
    for start in starts {
        let tree = repo.tree_of(start)?;
        if tree != target.tree
            && (start == view.run.base || repo.is_ancestor(start, target.onto)?)
        {
            changes.push((None, [tree, target.tree], paths(&repo.diff(tree, target.tree)?)));
        }
    }
    let sources: Vec<_> =
        changes.iter().map(|(_, trees, _)| trees.map(|it| TreeSource::new(repo, it))).collect();
    let sides = changes.iter().zip(&sources).map(|((slice, _, changed), [before, after])| Side {
        before,
        after,
        changed,
        has_landed: slice.is_none(),
    });
    let found = view
        .cx
        .cache
        .contracts
        .outdated_uses(&Vec::from_iter(sides), merged)
        .at("changed files")?;
    let problems = found.into_iter().map(|it| {
        let [user, changer] = [it.user, it.changer].map(|side| changes[side].0);
        // A slice that comes after the user had the use before it, as if that were on the target.
        let earlier = view.run.closure(changer.as_slice(), Needs::ToStart)?;
        let blamed = user.filter(|user| earlier.iter().all(|it| it != user)).or(changer);
        let mut problem = problem(view, it.violation, Vec::from_iter(blamed), false);
        if let Cause::Contract(broken) = &mut problem.cause {
            broken.parties = Some([user, changer].map(|slice| slice.map(str::to_owned)));
        }
        Ok(problem)
    });
    problems.collect()
}

/// Two contracts, or a contract and `frozen`, can find the same thing.
fn each_once(all: Vec<Problem>) -> Vec<Problem> {
    let (mut problems, mut places) = (Vec::<Problem>::new(), HashMap::new());
    for problem in all {
        let Cause::Contract(broken) = &problem.cause else { continue };
        let Violation { path, line, symbol, message, text_match, expected, .. } =
            broken.violation.clone();
        let what = if broken.parties.is_some() { String::new() } else { message };
        let at = *places
            .entry((path, line, symbol, what, expected.filter(|_| text_match)))
            .or_insert(problems.len());
        match problems.get_mut(at) {
            Some(first) => {
                let more: Vec<_> =
                    problem.slices.into_iter().filter(|it| !first.names(it)).collect();
                first.slices.extend(more);
            }
            None => problems.push(problem),
        }
    }
    problems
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
    Ok(each_once(
        broken.chain(frozen.into_iter().map(|violation| blame(violation, true))).collect(),
    ))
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
    if frozen.is_empty() || before == after {
        return Ok(Vec::new());
    }
    let changed = paths(&repo.diff(before, after)?);
    let mut files = repo.walk(before, &|dir| frozen.may_match_below(dir))?;
    files.retain(|(path, entry)| entry.is_file() && frozen.matches(path));
    let exact: HashSet<_> = frozen.plain_paths().collect();
    let files = files.iter().map(|(path, _)| path.to_str_lossy().into_owned());
    let (named, matched): (Vec<_>, Vec<_>) = files.partition(|path| exact.contains(path.as_str()));
    let [before, after] = [before, after].map(|tree| TreeSource::new(repo, tree));
    let frozen = Frozen { named: &named, matched: &matched };
    view.cx.cache.contracts.frozen_api(&before, &after, frozen, &changed).at("frozen files")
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
    Cause::Contract(Box::new(BrokenContract { violation, is_frozen, blamed, parties: None }))
        .of(slices)
        .on(path)
}
