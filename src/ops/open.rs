//! `open`, `claim` and `sync`: giving a slice its worktree, and bringing others' work into it.

use std::path::PathBuf;

use super::select::current;
use super::start;
use crate::agent::{self, AgentWorktree, setup};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::inspect::{self, Inspection, Works, describe};
use crate::options::{ClaimOptions, StartOptions};
use crate::plan::{Plan, made_valid};
use crate::report::{Problem, Report, Request, SliceState, refusal};
use crate::state::{Run, unclaimed_name};
use crate::store::Saved;
use crate::system::unique;
use crate::txn::{self, StateLock, create, remove, save};
use crate::worktree::Agent;

pub(crate) fn open(cx: &Context, slice: &str) -> Result<Report> {
    let (lock, mut run) = StateLock::with_run(cx, &current(cx)?)?;
    let mut problems = Vec::new();
    match run.slice(slice)?.worktree() {
        None => match interrupted(cx, &run, slice)? {
            Some(saved) => {
                let spec = save::as_it_was(cx, &run, &saved)?;
                create::worktrees(&lock, &mut run, vec![spec])?
            }
            None => problems = txn::open::slices(&lock, &mut run, &[slice.into()])?,
        },
        Some(worktree) if worktree.locate(&cx.repo)?.is_none() => recreate(&lock, &run, slice)?,
        Some(_) => {}
    }
    drop(lock);
    set_up(cx, &run, slice, problems)
}

/// Gives a slice whose worktree was removed by hand a new one, with what is left of its work.
fn recreate(lock: &StateLock<'_>, run: &Run, slice: &str) -> Result<()> {
    let work = inspect::examine_one(lock.cx, run, slice)?;
    let saved = save::one(lock, run, &work, SliceState::Changed)?;
    let removed = Saved { reason: SliceState::Discarded, ..saved.clone() };
    remove::remove(lock, run, vec![(removed, &work)], false)?;
    let mut run = lock.reload(run)?;
    if run.slice(slice)?.is_open() {
        return Ok(());
    }
    let spec = save::as_it_was(lock.cx, &run, &saved)?;
    create::worktrees(lock, &mut run, vec![spec])
}

/// The save that [`recreate`] did not get to bring back. Every other way to lose a worktree leaves
/// a last save with another reason.
fn interrupted(cx: &Context, run: &Run, slice: &str) -> Result<Option<Saved>> {
    if !run.slice(slice)?.is_discarded() {
        return Ok(None);
    }
    let mut saves = cx.store.saves()?.0.into_iter();
    let last = saves.find(|saved| saved.run_id == run.id && saved.slice.name == slice);
    Ok(last.filter(|saved| saved.reason == SliceState::Changed))
}

fn set_up(cx: &Context, run: &Run, slice: &str, mut problems: Vec<Problem>) -> Result<Report> {
    let run = cx.require_active(run)?;
    if problems.is_empty() {
        problems = setup::slices(cx, &run, &[slice])?;
    }
    Ok(describe::report_on(cx, &run, &[slice], &Works::new(), &problems))
}

/// Sets up slices that have come with work, and reports on them.
pub(super) fn set_up_with_work(cx: &Context, run: &Run, slices: &[String]) -> Result<Report> {
    let problems = setup::slices(cx, &cx.load(run.name())?, slices)?;
    let run = cx.load(run.name())?;
    let works = Inspection::of(cx, &run, None, slices)?.works;
    Ok(describe::report_on(cx, &run, slices, &works, &problems))
}

pub(crate) fn claim(cx: &Context, slice: &str, options: &ClaimOptions) -> Result<Report> {
    let run = current(cx)?;
    if let Some(worktree) = run.slice(slice)?.worktree()
        && !worktree.path.exists()
        && worktree.locate(&cx.repo)?.is_none()
    {
        // It was removed by hand, and what is left of its work needs a folder to come from.
        open(cx, slice)?;
    }
    set_up(cx, &run, slice, agent::claim::claim(cx, &run, slice, options.take_over)?)
}

pub(crate) fn reserve(cx: &Context, name: &str, for_slice: bool) -> Result<PathBuf> {
    let _turn = cx.lock(&["reserve"], "another agent's new worktree")?;
    StateLock::recover_if_idle(cx)?;
    if let Some(found) = AgentWorktree::find(&cx.repo.common_dir, name)? {
        return Ok(found.checkout.root);
    }
    // Whatever is wrong with the run is for a claim to report: this worktree may make none.
    let run = current(cx).ok().filter(|run| for_slice && !run.experiment && !run.has_landed());
    let plan =
        Plan { name: unclaimed_name(&unique()[..8]), ..Plan::experiment(&made_valid(name))? };
    let options = StartOptions::default().base(run.map(|run| run.base.to_string()));
    let begun = start::begin(cx, &plan, &options, start::Purpose::Experiment)?;
    let report = start::set_up(cx, begun, &options)?;
    if let Some(finding) = report.findings.first() {
        return Err(Error::refused(&finding.message, &finding.hint));
    }

    let _lock = StateLock::take(cx)?;
    let checkout = inspect::worktree_of(cx, &cx.load(&plan.name)?, &plan.slices[0].name)?;
    Agent { name: name.into(), ..Agent::default() }.write(&checkout.git_dir).map(|()| checkout.root)
}

pub(crate) fn sync(
    cx: &Context,
    slice: &str,
    with: &[String],
    into: Option<&str>,
) -> Result<Report> {
    if with.iter().any(|other| other == slice) {
        return Err(refusal::sync_with_itself(slice));
    }
    let run = current(cx)?;
    if into.is_none() && run.target.starts_from.is_some() {
        inspect::worktree_of(cx, &run, slice)?;
        txn::catch_up::target(&StateLock::take(cx)?, &run)?;
    }
    let (work, problems) = txn::sync::sync(cx, &run, slice, with, into)?;
    let invocation = cx.invocation(&run).with_request(Request::Sync { into: into.map(Into::into) });
    let mut report =
        describe::report(cx, &run, &[(slice.into(), work)].into(), &problems, &invocation);
    report.slices.retain(|described| described.name == slice);
    Ok(report)
}
