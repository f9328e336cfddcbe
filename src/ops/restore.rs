//! `restore`: listing saved work and bringing it back.

use std::collections::BTreeSet;

use super::open::set_up_with_work;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::inspect::Work;
use crate::report::{Invocation, Recoverable, Report, refusal};
use crate::store::Saved;
use crate::system::{each, files};
use crate::txn::{StateLock, create, save};

pub(crate) fn recoverable(cx: &Context) -> Result<Report> {
    StateLock::recover_if_idle(cx)?;
    let described = each(saves(cx)?, |saved| {
        let unreadable = |error| cx.note(format!("the save {} cannot be read: {error}", saved.id));
        Ok(describe(cx, &saved).map_err(unreadable).unwrap_or_default())
    })?;
    let recoverable: Vec<_> = described.into_iter().flatten().collect();
    let invocation = Invocation { directory: cx.directory.clone(), ..Invocation::default() };
    let next_step = recoverable
        .first()
        .map(|it| format!("`{}` brings the newest back", invocation.on("restore", &it.id)));
    Ok(Report { recoverable, next_step, ..Report::default() })
}

/// `None` if the save holds no change, no commit of its own and no rescued file.
fn describe(cx: &Context, saved: &Saved) -> Result<Option<Recoverable>> {
    let repo = &cx.repo;
    let work = Work::of_save(&cx.repo, saved)?;
    let mut kept = files::children(&cx.store.saved_dir(&saved.id))?;
    kept.retain(|kept| kept.is_dir());
    let mut is_empty = work.files == work.fork_tree && kept.is_empty();
    let known: Vec<_> = saved.slice.commits().collect();
    for parent in repo.commit(saved.commit)?.parents.into_iter().filter(|it| !known.contains(it)) {
        is_empty = is_empty && repo.is_ancestor(parent, work.fork)?;
    }
    let changes = repo.diff(work.fork_tree, work.files)?.into_iter();
    let sizes = changes
        .filter_map(|it| it.new.filter(|new| !new.is_submodule()))
        .map(|new| repo.blob_size(new.id));
    let bytes = sizes.sum::<Result<u64>>()? + kept.iter().map(|dir| files::size(dir)).sum::<u64>();
    Ok((!is_empty).then(|| Recoverable {
        id: saved.id.clone(),
        run: saved.run.clone(),
        slice: saved.slice.log_name(),
        reason: saved.reason,
        reference: Saved::reference(&saved.id),
        rescued: Some(cx.store.rescue_dir(&saved.id)).filter(|dir| dir.exists()),
        age_seconds: saved.at.age().as_secs(),
        bytes,
    }))
}

pub(crate) fn restore(cx: &Context, slice_or_id: &str) -> Result<Report> {
    super::select::limit_waits(cx);
    let lock = StateLock::take(cx)?;
    let saves = saves(cx)?;
    let meant = || {
        saves.iter().filter(|saved| {
            [&saved.id, &saved.slice.name, &saved.slice.log_name()]
                .iter()
                .any(|it| *it == slice_or_id)
        })
    };
    let holds_something = |saved: &&Saved| !matches!(describe(cx, saved), Ok(None));
    let Some(saved) = meant().find(holds_something).or_else(|| meant().next()) else {
        let known: BTreeSet<_> = saves.iter().map(|saved| saved.slice.name.as_str()).collect();
        return Err(Error::unknown("saved slice", slice_or_id, known));
    };
    let slice = &saved.slice.name;
    let mut run = save::run_for(&lock, &cx.store.run_of(saved)?, std::slice::from_ref(saved))?;
    cx.limit_waits(&run.plan);
    if saved.slice.is_rival() || ![&saved.id, slice].iter().any(|it| *it == slice_or_id) {
        // A run that had ended is stored again first.
        create::worktrees(&lock, &mut run, Vec::new())?;
        return super::choose::put_in_place(lock, &run, &saved.slice.log_name(), Some(saved));
    }
    match run.slice(slice)?.attempt() {
        None => {
            save::bring_back(&lock, &mut run, saved)?;
            note_commits_left_out(cx, saved)?;
        }
        Some(it)
            if it.restored_from.as_ref() == Some(&saved.id)
                && it.worktree.locate(&cx.repo)?.is_some() =>
        {
            cx.note(format!("{slice} is back already, and is left as it is"));
        }
        Some(_) => {
            return Err(refusal::restore_over_worktree(slice, &saved.id, &cx.invocation(&run)));
        }
    }
    drop(lock);
    set_up_with_work(cx, &run, std::slice::from_ref(slice))
}

/// In the middle of a rebase, the slice's branch has commits that `HEAD` has not got back yet.
fn note_commits_left_out(cx: &Context, saved: &Saved) -> Result<()> {
    let (tip, fork) = (saved.branch_tip.unwrap_or(saved.head), saved.attempt()?.fork.commit);
    let mut left = cx.repo.commits(tip, &[saved.head, fork])?;
    let copies = cx.repo.commits(saved.head, &[tip])?;
    left.retain(|commit| !copies.iter().any(|copy| copy.is_rebased_copy_of(commit)));
    if !left.is_empty() {
        let ids = Vec::from_iter(left.iter().map(|commit| commit.id.short())).join(" ");
        cx.note(format!("the branch of {} had commits that its worktree does not have; `git cherry-pick {ids}` there brings them in", saved.slice.name));
    }
    Ok(())
}

/// The saves of the chosen run, or of all, newest first.
fn saves(cx: &Context) -> Result<Vec<Saved>> {
    // A crash can leave a save without its ref, but then its worktree was not deleted.
    let references: BTreeSet<_> =
        cx.repo.refs(&["refs/slicetree/saved"])?.into_iter().map(|(name, _)| name).collect();
    let (mut saves, damaged) = cx.store.saves()?;
    damaged.iter().for_each(|error| cx.note(format!("a save is passed over: {error}")));
    saves.retain(|saved| {
        cx.chosen.as_ref().is_none_or(|run| *run == saved.run)
            && saved.slice.is_open()
            && references.contains(&Saved::reference(&saved.id))
    });
    Ok(saves)
}
