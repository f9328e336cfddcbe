//! Whether a branch has the work that a slice landed.

use std::collections::BTreeSet;

use super::{Inspection, TargetState, Work};
use crate::context::Context;
use crate::error::Result;
use crate::git::{Change, Index, Oid};
use crate::merge::{LandMode, Merger};
use crate::state::{Delivery, Place, Run};
use crate::store::{Landing, Saved};

/// What a landing took from one of its slices.
pub(crate) fn of_landing(cx: &Context, landing: &Landing, saved: &Saved) -> Result<Delivery> {
    let (repo, moved) = (&cx.repo, &landing.moved);
    let mut work = Work::of_save(repo, saved)?;
    work.drop_outside(repo, &landing.run)?;
    let place = match moved.mode {
        LandMode::Index => Place::Elsewhere(None),
        _ if moved.branch == landing.run.target.branch => Place::Target,
        _ => Place::Elsewhere(moved.branch.clone()),
    };
    Ok(Delivery {
        place,
        fork: Some(work.fork),
        work: repo.private_commit(work.tree, &[work.head, work.fork], "Landed work")?,
        commit: (moved.mode == LandMode::Commit).then_some(moved.new),
        staged_on: (moved.mode == LandMode::Index).then(|| (moved.branch.clone(), moved.head)),
    })
}

/// The landings of the work that counts as a change in a save, each cut down to what the save holds.
pub(super) fn since(
    cx: &Context,
    run: &Run,
    saved: &Saved,
    merger: &Merger<'_>,
) -> Result<Vec<Delivery>> {
    let repo = &cx.repo;
    let (then, before) = (cx.store.run_of(saved)?, &saved.attempt()?.fork.landed_before);
    let mut found = Vec::from_iter(before.iter().map(|it| run.take_over(&then, it)));
    let is_later = |it: &&Saved| {
        let is_restored = it.attempt().is_ok_and(|it| it.restored_from.is_some());
        it.slice.name == saved.slice.name
            && it.at >= saved.at
            && (it.run_id == saved.run_id || is_restored)
    };
    let work = Work::of_save(repo, saved)?;
    let landings: Vec<_> = cx.store.landings()?.flatten().filter(|it| !it.undone).collect();
    for landing in landings.iter().rev() {
        let Some(landed) = landing.saves.iter().find(is_later) else { continue };
        let mut delivery = of_landing(cx, landing, landed)?;
        let [old, new] = trees(cx, &landing.run, &delivery)?;
        if landed.id != saved.id {
            let [before, after] =
                [old, new].map(|it| merger.presence([work.fork_tree, work.tree], it));
            let (before, after) = (before?, after?);
            let is_in_it =
                |it: &&Change| after.has_all_of(&it.path) && !before.has_all_of(&it.path);
            let tree = repo
                .edit(work.fork_tree, work.changes.iter().filter(is_in_it).map(Change::forwards))?;
            if tree == work.fork_tree {
                continue;
            }
            delivery.fork = Some(work.fork);
            delivery.work = repo.private_commit(tree, &[delivery.work], "Landed work")?;
        }
        // What counted as a change again went into this landing.
        let again = &landed.attempt()?.fork.landed_before;
        found.retain(|it| {
            !again
                .iter()
                .any(|other| (other.commit, &other.staged_on) == (it.commit, &it.staged_on))
        });
        found.push(run.take_over(&landing.run, &delivery));
    }
    Ok(found)
}

/// The trees before and after the work.
pub(crate) fn trees(cx: &Context, run: &Run, delivery: &Delivery) -> Result<[Oid; 2]> {
    let repo = &cx.repo;
    let (old, mut new) =
        (repo.tree_of(delivery.fork.unwrap_or(run.base))?, repo.tree_of(delivery.work)?);
    // Format 1 kept all the slice's files, also those that `--drop-outside` left out.
    if delivery.fork.is_none()
        && let Some(at) = run.slices.iter().position(|it| it.deliveries().contains(delivery))
    {
        let mut outside = repo.diff(old, new)?;
        outside.retain(|change| !run.plan.may_touch(&run.plan.slices[at], &change.path));
        new = repo.edit(new, outside.iter().map(Change::backwards))?;
    }
    Ok([old, new])
}

/// The trees before and after that part of the work by which it is recognised. Others may make the
/// same change to a shared path, so those count only if there is nothing else.
fn telling_trees(cx: &Context, run: &Run, delivery: &Delivery) -> Result<[Oid; 2]> {
    let [old, new] = trees(cx, run, delivery)?;
    let mut shared = cx.repo.diff(old, new)?;
    shared.retain(|change| run.plan.is_shared(&change.path));
    let own = cx.repo.edit(new, shared.iter().map(Change::backwards))?;
    Ok([old, if own == old { new } else { own }])
}

/// Whether the work ever reached `target`. What the user made of it there is the user's affair.
fn has_reached(cx: &Context, run: &Run, target: &TargetState, delivery: &Delivery) -> Result<bool> {
    let is_same_branch = match &delivery.place {
        Place::Target => target.branch == run.target.branch,
        Place::Elsewhere(branch) => {
            branch.is_some() && target.branch == *branch && !target.is_missing
        }
    };
    let repo = &cx.repo;
    if delivery.commit.map_or(Ok(is_same_branch), |it| repo.is_ancestor(it, target.tip))?
        || is_same_branch && !is_gone(cx, run, target, delivery)?
    {
        return Ok(true);
    }
    let (trees, merger) = (trees(cx, run, delivery)?, target.merger(cx, run));
    let has = |tree, path: &[u8], entry| repo.entry_at(tree, path).is_ok_and(|it| it == entry);
    let has_all = |tree| {
        merger.presence(trees, tree).map(|it| it.absent.is_empty() && !it.present.is_empty())
    };
    // The user may have committed it and changed it since, so earlier commits count too.
    let changes = repo.diff(trees[0], trees[1])?;
    for commit in repo.commits(target.tip, &[delivery.work])? {
        let is_changed = |it: &Change| !has(commit.tree, &it.path, it.old);
        if changes.iter().all(|it| has(commit.tree, &it.path, it.new))
            || changes.iter().all(is_changed) && has_all(commit.tree)?
        {
            return Ok(true);
        }
    }
    // What is staged for review may be edited before it is committed.
    if let Some((_, head)) = delivery.staged_on.as_ref().filter(|on| on.0 == target.branch) {
        let [old, new] = telling_trees(cx, run, delivery)?;
        let paths: BTreeSet<_> = repo.diff(old, new)?.into_iter().map(|it| it.path).collect();
        for commit in repo.commits(target.tip, &[*head])? {
            if repo
                .diff(repo.tree_of(*head)?, commit.tree)?
                .iter()
                .any(|it| paths.contains(&it.path))
                && merger.presence([old, new], commit.tree)?.absent != paths
            {
                return Ok(true);
            }
        }
    }
    has_all(target.tree)
}

/// Whether `target` has none of the work now, so that landing it again repeats nothing.
pub(super) fn is_reverted(
    cx: &Context,
    run: &Run,
    target: &TargetState,
    delivery: &Delivery,
) -> Result<bool> {
    Ok(!has_reached(cx, run, target, delivery)? || is_gone(cx, run, target, delivery)?)
}

/// Whether the target's files show no trace of the work.
fn is_gone(cx: &Context, run: &Run, target: &TargetState, delivery: &Delivery) -> Result<bool> {
    let (repo, merger) = (&cx.repo, target.merger(cx, run));
    let [old, new] = telling_trees(cx, run, delivery)?;
    let presence = merger.presence([old, new], target.tree)?;
    if !presence.present.is_empty() || !presence.absent.is_empty() {
        return Ok(presence.present.is_empty());
    }
    // Work that was edited beyond recognition does not apply a second time.
    if !merger.merge(old, target.tree, new)?.1.is_empty() {
        return Ok(false);
    }
    // Appended lines always do, so the commit that took them out tells: an edit puts others in.
    let mut later = target.tree;
    for commit in repo.commits(target.tip, &[delivery.fork.unwrap_or(run.base)])?.iter().rev() {
        if let Some(path) = merger.presence([old, new], commit.tree)?.present.first() {
            let versions = [repo.entry_at(commit.tree, path)?, repo.entry_at(later, path)?, None];
            return Ok(merger.count_lines(versions)?.added == 0);
        }
        later = commit.tree;
    }
    Ok(true)
}

type Missing<'a> = Vec<(&'a str, &'a Delivery)>;

/// The landed work of `slices` that never reached the target, in their order.
pub(crate) fn unreached<'a>(view: &Inspection<'a>, slices: &[String]) -> Result<Missing<'a>> {
    let mut missing = Vec::new();
    for slice in slices {
        let record = view.run.slice(slice)?;
        for delivery in record.deliveries() {
            if !has_reached(view.cx, view.run, &view.target, delivery)? {
                missing.push((record.name.as_str(), delivery));
            }
        }
    }
    Ok(missing)
}

/// That, and work that is still staged although its slice has taken some of it back: no landing
/// can take that out before it is committed.
pub(crate) fn missing<'a>(view: &'a Inspection<'_>, slices: &[String]) -> Result<Missing<'a>> {
    let (repo, merger) = (&view.cx.repo, view.merger());
    let mut missing = unreached(view, slices)?;
    for work in slices.iter().filter_map(|slice| view.works.get(slice)) {
        let landed = work.record.attempt().into_iter().flat_map(|it| &it.fork.landed_before);
        for delivery in landed.filter(|it| it.staged_on.is_some()) {
            let trees = trees(view.cx, view.run, delivery)?;
            let staged = Index::read(repo, &view.target.checkout.index_file())?.tree(repo)?;
            if merger.presence(trees, staged)?.exceeds(&merger.presence(trees, work.tree)?) {
                missing.push((work.name(), delivery));
            }
        }
    }
    Ok(missing)
}
