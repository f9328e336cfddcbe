//! A subagent's comings and goings. From a claim to the stop is one round of the slice, so `merge`
//! does not land half of an implementer's work unless the slice is named.

use super::round::{self, Verdict};
use super::{AgentWorktree, unclaimed};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::inspect;
use crate::jobs::Runner;
use crate::options::MergeOptions;
use crate::report::{UserCommand, brief};
use crate::state::{Run, Transition, is_unclaimed};
use crate::system::{files, unique};
use crate::txn::StateLock;
use crate::txn::idle::Occupants;
use crate::worktree::Agent;

/// Only a round whose end will be announced is begun.
pub(super) fn claim_by(agent: &Agent) -> Transition {
    Transition::Claim { job: agent.watched.then(unique) }
}

/// Notes that the agent of this worktree has started or resumed. Gives its slice.
pub(crate) fn starts(cx: &Context) -> Result<Option<String>> {
    let lock = StateLock::take(cx)?;
    let (mut own, run) = own_worktree(cx)?;
    (own.agent.watched, own.agent.stopped) = (true, false);
    own.agent.write(&own.checkout.git_dir)?;
    if let Some(slice) =
        own.slice().filter(|slice| run.slice(slice).is_ok_and(|it| it.job().is_none()))
    {
        lock.update(&run, |run| run.apply(slice, claim_by(&own.agent)))?;
    }
    Ok(own.slice().map(Into::into))
}

/// Checks the work of this worktree's agent, who wants to stop. Gives the reason, in Markdown, if
/// it is to go on instead. One that `must_claim` and has not is told so, unless it just was.
pub(crate) fn stops(cx: &Context, must_claim: bool, last_words: &str) -> Result<Option<String>> {
    StateLock::recover_if_idle(cx)?;
    let (own, run) = own_worktree(cx)?;
    own.slice().map_or(Ok(()), |slice| round::flush(cx, &run, slice))?;
    let blockage = own.slice().and_then(|slice| round::blockage(slice, last_words));
    let mut problems = Vec::from_iter(blockage.clone());
    if let Some(slice) = own.slice().filter(|_| blockage.is_none()) {
        problems = round::check(cx, &run, slice, false)?;
        problems.extend(round::shortfall(cx, &run, &inspect::examine_one(cx, &run, slice)?)?);
        if problems.is_empty() && run.slice(slice)?.rounds().next() < run.last_round(slice)? {
            problems = round::hooks(cx, &run, slice, &MergeOptions::default())?;
        }
    }
    let needs_reminder = own.slice().is_none()
        && must_claim
        && own.agent.reminders == 0
        && !cx.store.run_names()?.iter().all(|run| is_unclaimed(run))
        && inspect::examine_one(cx, &run, &run.slices[0].name)?.is_changed();
    let mut reason = needs_reminder.then(|| {
        "You changed files but claimed no slice, so nothing of it will land. Run `slicetree claim SLICE` with the name of your slice.".into()
    });

    // The round stays open during the checks, so a slice that cannot be checked is not finished.
    let lock = StateLock::take(cx)?;
    let (mut own, _) = own_worktree(cx)?;
    if let Some(slice) = own.slice() {
        let invocation = cx.invocation(&run);
        let remarks = round::remarks(&problems, &invocation);
        let check = invocation.on("check", slice);
        let listed = brief::remarks(&remarks);
        lock.update(&run, |run| {
            if run.slice(slice)?.job().is_none() {
                run.apply(slice, Transition::Claim { job: Some(unique()) })?;
            }
            let runner = Runner::new(cx, run, &own.checkout, Some(slice));
            let log = runner.new_log(&UserCommand::Implementer)?;
            runner.listed((&UserCommand::Implementer, log.clone()), || files::write(&log, last_words), |()| true)?;
            run.apply(slice, Transition::EndRound { succeeded: blockage.is_none() })?;
            if blockage.is_some() {
                return run.apply(slice, Transition::Fail(remarks));
            } else if remarks.is_empty() {
                return run.apply(slice, Transition::PassChecks);
            } else if round::reject(run, slice, remarks)? == Verdict::SentBack {
                reason = Some(format!("Slice {slice} is not done. Mend this, and see that `{check}` passes:\n\n{listed}"));
                run.apply(slice, Transition::BeginRound { job: unique(), is_confined: false })?;
            }
            Ok(())
        })?;
    }
    (own.agent.stopped, own.agent.reminders) = (reason.is_none(), needs_reminder.into());
    own.agent.write(&own.checkout.git_dir).map(|()| reason)
}

/// Notes that the agent of this worktree is gone, and deletes the worktree if it is unclaimed and
/// unchanged. Gives notes.
pub(crate) fn leaves(cx: &Context) -> Result<Vec<String>> {
    let lock = StateLock::take(cx)?;
    let (mut own, run) = own_worktree(cx)?;
    own.agent.stopped = true;
    own.agent.write(&own.checkout.git_dir)?;
    if let Some(slice) = own.slice() {
        if run.slice(slice)?.job().is_some() {
            lock.update(&run, |run| run.apply(slice, Transition::Stop))?;
        }
        let program = cx.invocation(&run).program();
        cx.note(format!("the worktree of {slice} stays until `{program} merge`"));
    } else {
        unclaimed::remove_if_idle(&lock, &run, Occupants::CallerLeaves)?;
    }
    Ok(cx.progress().notes.clone())
}

fn own_worktree(cx: &Context) -> Result<(AgentWorktree, Run)> {
    let root = &cx.repo.here.root;
    let gone = || {
        Error::refused(format!("{} is no longer yours", root.display()), "stop, and report this")
    };
    let own = AgentWorktree::at(root)?.ok_or_else(gone)?;
    cx.load(&own.meta.run).map(|run| (own, run))
}
