//! Saving a slice's worktree under a ref, and making a worktree from a save.

use super::StateLock;
use super::create::{self, WorktreeSpec};
use crate::context::Context;
use crate::error::Result;
use crate::git::{RefUpdates, Repo};
use crate::inspect::fork::ForkFinder;
use crate::inspect::{TargetState, Work, delivery};
use crate::report::{SliceState, refusal};
use crate::state::{Delivery, Fork, Origin, Run, Transition};
use crate::store::{Landing, Saved};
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
        parents.extend(repo.commits_kept_by(&checkout)?);
        parents.extend(repo.all_side_work(&checkout)?);
    }
    let at = Timestamp::now();
    let message = format!("Snapshot of slice {} of run {}", work.name(), run.name());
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

/// Saves one slice whose worktree may stay.
pub(crate) fn one(lock: &StateLock<'_>, run: &Run, work: &Work, why: SliceState) -> Result<Saved> {
    let saved = draft(&lock.cx.repo, run, work, why)?;
    store(lock, std::slice::from_ref(&saved)).map(|()| saved)
}

pub(super) fn store(lock: &StateLock<'_>, saves: &[Saved]) -> Result<()> {
    let store = &lock.cx.store;
    let mut updates = RefUpdates::default();
    saves.iter().for_each(|saved| updates.set(&Saved::reference(&saved.id), saved.commit));
    let stored = saves.iter().try_for_each(|saved| store.save(saved));
    let stored = stored.and_then(|()| lock.update_refs(&updates, "save"));
    stored.inspect_err(|_| {
        saves.iter().for_each(|saved| drop(files::remove(&store.saved_dir(&saved.id))))
    })
}

/// The worktree of a save, with the slice as it was then.
pub(crate) fn as_it_was(cx: &Context, run: &Run, saved: &Saved) -> Result<WorktreeSpec> {
    // The run that it comes back into may have another target.
    let then = cx.store.run_of(saved)?;
    let take_over = |all: &[Delivery]| all.iter().map(|it| run.take_over(&then, it)).collect();
    let fork = &saved.attempt()?.fork;
    let fork = Fork { landed_before: take_over(&fork.landed_before), ..fork.clone() };
    spec(cx, saved, fork, take_over(saved.slice.deliveries()))
}

/// Makes the worktree of a save for its slice, on the target as that is now.
pub(crate) fn bring_back(lock: &StateLock<'_>, run: &mut Run, saved: &Saved) -> Result<()> {
    let (cx, slice) = (lock.cx, &saved.slice.name);
    let finder = ForkFinder { cx, run, slice, target: &TargetState::of(cx, run, None)? };
    let (fork, held) = finder.of_restored(saved)?;
    create::worktrees(lock, run, vec![spec(cx, saved, fork, held)?])
}

/// The worktree of a save, for a slice of which `deliveries` have landed.
fn spec(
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
    let files = cx.repo.tree_of(saved.commit)?;
    let content = Content { head: saved.head, staged: saved.staged, files, rescued };
    let origin = Origin::Saved {
        id: saved.id.clone(),
        before: saved.slice.clone().into(),
        fork,
        deliveries,
    };
    Ok(WorktreeSpec { slice: saved.slice.name.clone(), content, origin })
}

/// The run that saves of the run `then` come back into: the active one of that name, or that one revived.
pub(crate) fn run_for(lock: &StateLock<'_>, then: &Run, saves: &[Saved]) -> Result<Run> {
    let Some(run) = lock.find(then.name())? else {
        return Ok(ended_run(lock.cx, then, saves));
    };
    let Some(saved) = saves.iter().find(|saved| run.slice(&saved.slice.name).is_err()) else {
        return Ok(run);
    };

    Err(refusal::slice_left_plan(&saved.slice.name, &lock.cx.invocation(&run)))
}

/// Records in `run` that the landing's slices have landed.
pub(super) fn record_landing(cx: &Context, landing: &Landing, run: &mut Run) -> Result<()> {
    for saved in &landing.saves {
        if run.slice(&saved.slice.name)?.is_open() {
            let delivery = delivery::of_landing(cx, landing, saved)?;
            run.apply(&saved.slice.name, Transition::MoveFork(saved.attempt()?.fork.clone()))?;
            run.apply(&saved.slice.name, Transition::Land { delivery, snapshot: saved.commit })?;
        }
    }
    Ok(())
}

/// The run `then` as it ended, after what was landed and undone since `saves` were made.
fn ended_run(cx: &Context, then: &Run, saves: &[Saved]) -> Run {
    let (mut run, since) = (then.clone(), saves.iter().map(|saved| saved.at).min());
    // This only tells a landed slice from a discarded one, so a record that cannot be read is passed over.
    let landings = cx.store.landings().into_iter().flatten().flatten();
    let mut taken_back = Vec::new();
    for mut landing in Vec::from_iter(landings.filter(|it| it.run.id == then.id)).into_iter().rev()
    {
        let is_later = landing.saves.iter().any(|saved| Some(saved.at) >= since);
        landing.saves.retain(|Saved { slice, .. }| match run.slice(&slice.name) {
            Ok(now) if landing.undone => now.deliveries().len() > slice.deliveries().len(),
            Ok(_) => is_later || taken_back.contains(&slice.name),
            Err(_) => false,
        });
        // A slice that had not begun, or whose attempts still competed, got its worktree later.
        for Saved { slice, .. } in &landing.saves {
            if let Some(it) = slice.attempt() {
                let open = Transition::Open(it.worktree.clone(), Origin::Won(it.clone().into()));
                let _ = run.apply(&slice.name, open);
            }
        }
        if landing.undone {
            for Saved { slice, .. } in landing.saves {
                let _ = run.apply(&slice.name, Transition::Unland { before: slice.clone().into() });
                let _ = run.apply(&slice.name, Transition::Discard);
                taken_back.push(slice.name);
            }
            continue;
        }
        let _ = record_landing(cx, &landing, &mut run);
        for saved in &landing.saves {
            let _ = run.apply(&saved.slice.name, Transition::Close);
        }
    }
    run.ended(saves.iter().any(|saved| saved.reason == SliceState::Discarded))
}
