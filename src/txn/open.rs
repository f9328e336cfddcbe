//! Giving slices their worktrees, on top of the work that they need.

use std::collections::BTreeSet;

use super::StateLock;
use super::create::{self, WorktreeSpec};
use crate::check::compose::compose;
use crate::check::{readiness, submodules};
use crate::error::Result;
use crate::git::Oid;
use crate::inspect::{Inspection, Work, delivery};
use crate::plan::History;
use crate::report::{Problem, note};
use crate::state::{Fork, Needs, Origin, Run};
use crate::worktree::draft::Content;

/// Creates the worktrees of `slices` and stores `run`, unless their predecessors conflict.
pub(crate) fn slices(
    lock: &StateLock<'_>,
    run: &mut Run,
    slices: &[String],
) -> Result<Vec<Problem>> {
    let cx = lock.cx;
    let has_landed = run.has_landed_on_target();
    let has_work =
        |slice: &String| run.slice(slice).is_ok_and(|it| it.is_open() || it.has_landed());
    let needed = run.closure(slices, Needs::ToStart)?;
    let mut view = None;
    if has_landed || needed.iter().any(has_work) {
        let view = view.insert(Inspection::for_round(cx, run, &needed)?.without_outside()?);
        // With `--base`, the target may not hold what the earlier slices started from.
        if !has_landed && !cx.repo.is_ancestor(run.origin, view.target.tip)? {
            let target = &mut view.target;
            (target.tip, target.onto, target.tree) =
                (run.origin, run.base, cx.repo.tree_of(run.base)?);
        }
    }

    let mut specs = Vec::new();
    for slice in slices {
        let mut earlier = run.closure(&[slice], Needs::ToStart)?;
        let fork = match view.as_ref().filter(|_| has_landed || earlier.iter().any(has_work)) {
            None => Fork::at(run.base),
            Some(view) => {
                earlier.retain(|other| other != slice);
                match base_commit(view, view.work(slice), &earlier)? {
                    Ok((commit, builds_on)) => Fork { builds_on, ..Fork::at(commit) },
                    Err(problems) => return Ok(problems),
                }
            }
        };
        let content = Content::at(&cx.repo, fork.commit)?;
        specs.push(WorktreeSpec { slice: slice.clone(), content, origin: Origin::Fresh(fork) });
    }
    create::worktrees(lock, run, specs).map(|()| Vec::new())
}

/// A commit, with the slices whose work it has beside the target's.
pub(super) type Base = (Oid, BTreeSet<String>);

/// The target with the work of `others`, for the slice of `own` to build on. If that slice has a
/// worktree, its fork is the one merge base of the two, so git merges from there.
pub(super) fn base_commit(
    view: &Inspection<'_>,
    own: &Work,
    others: &[String],
) -> Result<Result<Base, Vec<Problem>>> {
    let (cx, repo, target) = (view.cx, &view.cx.repo, &view.target);
    let mut onto = target.onto;
    let mut sources = BTreeSet::new();
    for (slice, landed) in delivery::unreached(view, &[others, &[own.name().into()]].concat())? {
        let [old, new] = delivery::trees(cx, view.run, landed)?;
        let (tree, conflicts) = view.merger().merge(old, repo.tree_of(onto)?, new)?;
        if !conflicts.is_empty() {
            let cause = readiness::elsewhere(view, slice, &landed.place);
            return Ok(Err(vec![cause.of([own.name()])]));
        }
        onto = repo.private_commit(tree, &[onto], "Work that landed elsewhere")?;
        sources.extend((slice != own.name()).then(|| slice.to_owned()));
    }
    let composed = compose(view, others, onto)?;
    if !composed.problems.is_empty() {
        return Ok(Err(composed.problems));
    }
    // A worktree gets its submodules' commits from the user's checkout.
    keep_submodule_commits(view, others)?;
    sources.extend(view.changed_names(others));

    let fork = own.record.is_open().then_some(own.fork);
    let keeps_history = view.run.plan.history == History::Merge;
    let heads = view.changed(others).filter(|_| keeps_history).map(|work| work.head);
    let own_commits = repo.commits(own.head, &[own.fork])?.len();
    let mut parents = Vec::new();
    // A parent that has the slice's own commits would make git take their absence for a deletion.
    for parent in [target.onto].into_iter().chain(fork).chain(heads) {
        if own_commits == 0 || repo.commits(own.head, &[own.fork, parent])?.len() == own_commits {
            parents.push(parent);
        }
    }
    if composed.commit == parents[0]
        && fork.map_or(Ok(true), |fork| repo.is_ancestor(fork, onto))?
    {
        return Ok(Ok((onto, sources)));
    }
    let names: Vec<_> =
        [target.name()].into_iter().chain(sources.iter().map(String::as_str)).collect();
    let subject = format!("Build on {}", names.join(", "));
    let commit = repo.sync_commit(&target.checkout, composed.tree, &parents, &subject)?;
    Ok(Ok((commit, sources)))
}

/// Copies the commits that slices made in submodules to the user's, where they outlive the
/// worktrees. Gives a note on each.
pub(crate) fn keep_submodule_commits(
    view: &Inspection<'_>,
    slices: &[String],
) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for (work, change) in
        view.changed(slices).flat_map(|work| work.changes.iter().map(move |it| (work, it)))
    {
        for link in submodules::links(view, work, change)? {
            if let (Some(own), Some(users)) = (&link.own, &link.users)
                && !users.is_pushed(link.commit)?
            {
                let name = users.fetch_and_keep(own, link.commit)?;
                notes.push(note::submodule_commit_kept(&link.path, work.name(), &name));
            }
        }
    }
    Ok(notes)
}
