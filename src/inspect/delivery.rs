//! Whether a branch has the work that a slice landed.

use super::{Inspection, TargetState, Work};
use crate::context::Context;
use crate::error::Result;
use crate::git::{Change, Oid};
use crate::merge::LandMode;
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
    })
}

/// The landings of a slice since it was saved, each cut down to what the save holds of it.
pub(crate) fn since(cx: &Context, saved: &Saved) -> Result<Vec<Delivery>> {
    let repo = &cx.repo;
    let mut found = Vec::new();
    let is_later = |it: &&Saved| {
        (&it.run_id, &it.slice.name) == (&saved.run_id, &saved.slice.name) && it.at >= saved.at
    };
    let files = repo.tree_of(saved.commit)?;
    for landing in cx.store.landings()?.flatten().filter(|landing| !landing.undone) {
        let Some(landed) = landing.saves.iter().find(is_later) else { continue };
        let mut delivery = of_landing(cx, &landing, landed)?;
        let [old, new] = trees(cx, &landing.run, &delivery)?;
        let mut later = repo.diff(old, new)?;
        later.retain(|change| repo.entry_at(files, &change.path).is_ok_and(|it| it != change.new));
        if !later.is_empty() {
            let tree = repo.edit(new, later.iter().map(Change::backwards))?;
            delivery.work = repo.private_commit(tree, &[delivery.work], "Landed work")?;
        }
        found.extend((repo.tree_of(delivery.work)? != old).then_some(delivery));
    }
    found.reverse();
    Ok(found)
}

/// The trees before and after the work.
pub(crate) fn trees(cx: &Context, run: &Run, delivery: &Delivery) -> Result<[Oid; 2]> {
    Ok([cx.repo.tree_of(delivery.fork.unwrap_or(run.base))?, cx.repo.tree_of(delivery.work)?])
}

/// Whether the work ever reached `target`. What the user made of it there is the user's affair.
pub(crate) fn has_reached(
    cx: &Context,
    run: &Run,
    target: &TargetState,
    delivery: &Delivery,
) -> Result<bool> {
    let is_same_branch = match &delivery.place {
        Place::Target => target.branch == run.target.branch,
        Place::Elsewhere(branch) => {
            branch.is_some() && target.branch == *branch && !target.is_missing
        }
    };
    if is_same_branch
        || delivery.commit.map_or(Ok(false), |it| cx.repo.is_ancestor(it, target.tip))?
    {
        return Ok(true);
    }
    let trees = trees(cx, run, delivery)?;
    let merger = target.merger(cx, run);
    // The user may have committed it and changed it since, so earlier commits count too.
    let earlier = cx.repo.commits(target.tip, &[delivery.work])?.into_iter().map(|it| it.tree);
    let changes = cx.repo.diff(trees[0], trees[1])?;
    for tree in earlier {
        let has =
            |change: &Change| cx.repo.entry_at(tree, &change.path).is_ok_and(|it| it == change.new);
        if changes.iter().all(has) {
            return Ok(true);
        }
    }
    let presence = merger.presence(trees, target.tree)?;
    Ok(presence.absent.is_empty() && !presence.present.is_empty())
}

/// Whether `target` has none of the work now, so that landing it again repeats nothing.
pub(super) fn is_reverted(
    cx: &Context,
    run: &Run,
    target: &TargetState,
    delivery: &Delivery,
) -> Result<bool> {
    if !has_reached(cx, run, target, delivery)? {
        return Ok(true);
    }
    let ([old, new], merger) = (trees(cx, run, delivery)?, target.merger(cx, run));
    let presence = merger.presence([old, new], target.tree)?;
    // Work that was edited beyond recognition does not apply a second time.
    Ok(presence.present.is_empty()
        && (!presence.absent.is_empty() || merger.merge(old, target.tree, new)?.1.is_empty()))
}

/// The landed work of `slices` that never reached the target, in their order.
pub(crate) fn missing<'a>(
    view: &Inspection<'a>,
    slices: &[String],
) -> Result<Vec<(&'a str, &'a Delivery)>> {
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
