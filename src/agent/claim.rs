//! Claims: for agents that are given a worktree first, and say which slice it is for afterwards.

use std::path::Path;

use super::{subagent, unclaimed};
use crate::context::Context;
use crate::error::Result;
use crate::git::Checkout;
use crate::inspect;
use crate::report::{Problem, refusal};
use crate::state::{Fork, Needs, Origin, Run, Transition, is_unclaimed};
use crate::system::platform;
use crate::txn::idle::Occupants;
use crate::txn::transfer::Claimant;
use crate::txn::{StateLock, open};
use crate::worktree::{Agent, Setup, WorktreeMeta};

/// Makes the caller's worktree the slice's.
pub(crate) fn claim(cx: &Context, run: &Run, slice: &str, take_over: bool) -> Result<Vec<Problem>> {
    let (lock, mut run) = StateLock::with_run(cx, run)?;
    // Recovery may have given this folder another record since it was discovered.
    let here = Checkout::at(&cx.repo.here.root)?.unwrap_or_else(|| cx.repo.here.clone());
    let meta = require_claimable(cx, &run, slice, &here)?;
    let agent = Agent { stopped: false, ..Agent::read(&here.git_dir)?.unwrap_or_default() };
    if !is_unclaimed(&meta.run) {
        agent.write(&here.git_dir)?;
        if run.slice(slice)?.job().is_none() {
            lock.update(&run, |run| run.apply(slice, subagent::claim_by(&agent)))?;
        }
        return Ok(Vec::new());
    }

    let is_new = !run.slice(slice)?.is_open();
    if is_new {
        require_turn(&run, slice)?;
    } else if !take_over {
        require_vacant(cx, &run, slice)?;
    }
    let claim = subagent::claim_by(&agent);
    let unclaimed = cx.load(&meta.run)?;
    let fits = is_new && run.planned(slice)?.after.is_empty() && !run.has_landed();
    let own =
        unclaimed.slices[0].attempt().filter(|own| fits && own.fork.commit == run.base).cloned();
    let claimant = Claimant { unclaimed: unclaimed.clone(), here, meta, agent };
    if let Some(mut worktree) = own.map(|own| own.worktree) {
        if run.plan.setup_of(Some(slice)).is_some() {
            worktree.setup = Setup::Due;
        }
        run.apply(slice, Transition::Open(worktree, Origin::Fresh(Fork::at(run.base))))?;
        run.apply(slice, claim)?;
        return claimant.relabel(&lock, run, slice).map(|()| Vec::new());
    }

    require_replaceable(cx, &unclaimed, slice)?;
    let problems =
        if is_new { open::slices(&lock, &mut run, &[slice.into()])? } else { Vec::new() };
    if problems.is_empty() {
        run.apply(slice, claim)?;
        claimant.exchange(&lock, run, slice)?;
        // What is left in the slice's old folder is the claimant's unchanged files.
        unclaimed::remove_if_idle(&lock, &lock.reload(&unclaimed)?, Occupants::Unknown)?;
    }
    Ok(problems)
}

/// What `here` was made for, if it is unclaimed or already the slice's.
fn require_claimable(
    cx: &Context,
    run: &Run,
    slice: &str,
    here: &Checkout,
) -> Result<WorktreeMeta> {
    match WorktreeMeta::read(&here.git_dir)?.and_then(|meta| Some((meta.slice.clone()?, meta))) {
        Some((own, meta)) if is_unclaimed(&meta.run) || meta.run == run.name() && own == slice => {
            Ok(meta)
        }
        Some((own, meta)) => Err(refusal::worktree_has_slice(&own, &meta.run, slice)),
        None => Err(refusal::not_claimable(&here.root, slice, &cx.invocation(run))),
    }
}

/// Fails if someone else may still be working on the slice.
fn require_vacant(cx: &Context, run: &Run, slice: &str) -> Result<()> {
    let there = inspect::worktree_of(cx, run, slice)?;
    let is_occupied = match Agent::read(&there.git_dir)? {
        Some(agent) => !agent.stopped,
        None => !platform::uses(&[&there.root])?.is_empty(),
    };
    if is_occupied || run.slice(slice)?.job().is_some() {
        return Err(refusal::slice_is_taken(slice, &there.root));
    }
    Ok(())
}

/// Fails while a slice that this one comes after has no result to start from.
fn require_turn(run: &Run, slice: &str) -> Result<()> {
    let is_pending = |other: &String| {
        run.slice(other).is_ok_and(|it| it.job().is_some() || !it.is_open() && !it.is_over())
    };
    let mut earlier = run.closure(&run.planned(slice)?.after, Needs::ToStart)?.into_iter();
    earlier.find(is_pending).map_or(Ok(()), |earlier| Err(refusal::not_its_turn(slice, &earlier)))
}

/// Fails if the slice's files would displace the claimant's work, or its working directory.
fn require_replaceable(cx: &Context, unclaimed: &Run, slice: &str) -> Result<()> {
    let root = &cx.repo.here.root;
    if cx.repo.prefix != Path::new("") {
        return Err(refusal::claim_from_subfolder(slice, root));
    }
    if inspect::examine_one(cx, unclaimed, &unclaimed.slices[0].name)?.is_changed() {
        let own = cx.invocation(unclaimed).program();
        return Err(refusal::claimant_has_changes(slice, root, &own));
    }
    Ok(())
}
