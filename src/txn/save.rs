//! Saving a slice's worktree under a ref, and making a worktree from a save.

use super::StateLock;
use super::create::WorktreeSpec;
use super::move_target::ended_run;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::git::{RefUpdates, Repo};
use crate::inspect::Work;
use crate::report::SliceState;
use crate::state::{Delivery, Fork, Origin, Run};
use crate::store::Saved;
use crate::system::{Timestamp, files, unique};
use crate::worktree::draft::Content;

/// A save whose commit holds the slice's files and keeps every commit that its worktree knows.
/// It is not stored yet.
pub(crate) fn draft(repo: &Repo, run: &Run, work: &Work, reason: SliceState) -> Result<Saved> {
    let mut parents = vec![work.head, work.fork, run.base];
    parents.extend(work.record.commits());
    if work.staged != work.files && work.staged != repo.tree_of(work.head)? {
        parents.push(repo.private_commit(work.staged, &[work.head], "Staged changes")?);
    }
    let mut branch_tip = None;
    if let Some(worktree) = work.record.worktree() {
        branch_tip = worktree.branch.as_ref().map_or(Ok(None), |branch| repo.branch_tip(branch))?;
        parents.extend(branch_tip);
        let checkout = worktree.checkout(repo);
        for commit in
            if checkout.git_dir.is_dir() { checkout.private_commits()? } else { Vec::new() }
        {
            parents.extend(repo.has_commit(commit)?.then_some(commit));
        }
    }
    let (at, message) =
        (Timestamp::now(), format!("Snapshot of slice {} of run {}", work.name(), run.name()));
    Ok(Saved {
        id: format!("{}-{}-{}", at.0, work.name(), &unique()[..6]),
        at,
        run: run.name().into(),
        run_id: run.id.clone(),
        slice: work.record.clone(),
        reason,
        commit: repo.private_commit(work.files, &parents, &message)?,
        head: work.head,
        staged: work.staged,
        branch_tip,
    })
}

pub(crate) fn store(lock: &StateLock<'_>, saves: &[Saved]) -> Result<()> {
    let (store, mut updates) = (&lock.cx.store, RefUpdates::default());
    saves.iter().for_each(|saved| updates.set(&Saved::reference(&saved.id), saved.commit));
    let stored = saves.iter().try_for_each(|saved| store.save(saved));
    let stored = stored.and_then(|()| lock.update_refs(&updates, "save"));
    stored.inspect_err(|_| {
        saves.iter().for_each(|saved| drop(files::remove(&store.saved_dir(&saved.id))))
    })
}

/// The worktree of a save, with the slice as it was then.
pub(crate) fn as_it_was(cx: &Context, saved: &Saved) -> Result<WorktreeSpec> {
    spec(cx, saved, saved.attempt()?.fork.clone(), saved.slice.deliveries().into())
}

/// The worktree of a save, for a slice of which `deliveries` have landed.
pub(crate) fn spec(
    cx: &Context,
    saved: &Saved,
    fork: Fork,
    deliveries: Vec<Delivery>,
) -> Result<WorktreeSpec> {
    // A worktree may be saved several times before its ignored files are rescued.
    let record = &saved.attempt()?.worktree.record;
    let mut related = cx.store.saves()?.0;
    related
        .retain(|other| other.slice.worktree().is_some_and(|worktree| worktree.record == *record));
    let rescued = related.iter().map(|other| cx.store.rescue_dir(&other.id)).collect();
    Ok(WorktreeSpec {
        slice: saved.slice.name.clone(),
        content: Content {
            head: saved.head,
            staged: saved.staged,
            files: cx.repo.tree_of(saved.commit)?,
            rescued,
        },
        origin: Origin::Saved {
            id: saved.id.clone(),
            before: saved.slice.clone(),
            fork,
            deliveries,
        },
    })
}

/// The run that saves of the run `then` come back into: the active one of that name, or that one revived.
pub(crate) fn run_for(lock: &StateLock<'_>, then: &Run, saves: &[Saved]) -> Result<Run> {
    let Some(run) = lock.find(then.name())? else {
        return Ok(ended_run(
            lock.cx,
            then,
            saves.iter().any(|saved| saved.reason == SliceState::Discarded),
        ));
    };
    let Some(saved) = saves.iter().find(|saved| run.slice(&saved.slice.name).is_err()) else {
        return Ok(run);
    };
    let invocation = lock.cx.invocation(&run);
    Err(Error::refused(
        format!("the plan of run {} no longer has a slice {}", run.name(), saved.slice.name),
        format!(
            "put it back in the plan and `{}`, or end that run with `{} discard`; then repeat the command",
            invocation.amend(),
            invocation.program()
        ),
    ))
}
