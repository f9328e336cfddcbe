//! States of a worktree in which nothing should land.

use bstr::BString;

use super::{links, submodules};
use crate::error::Result;
use crate::git::{Change, Checkout, Entry};
use crate::inspect::{Inspection, Work};
use crate::merge::lines;
use crate::report::{Cause, Problem};
use crate::system::{FileStat, files};
use crate::worktree::{Snapshot, rescue};

/// Causes, each with the path that it is about.
type Found = Vec<(Cause, Option<BString>)>;

pub(crate) fn problems(view: &Inspection<'_>, work: &Work) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    if let Some((checkout, snapshot)) = &work.found {
        let mut found = worktree_state(checkout, snapshot)?;
        found.extend(ignored_but_owned(view, work, checkout)?);
        if found.is_empty() {
            found.extend(behind_fork(view, work, checkout)?);
        }
        let problem = |(cause, path): (Cause, _)| Problem {
            path,
            ..cause.of([work.name()]).within(&checkout.root)
        };
        problems.extend(found.into_iter().map(problem));
    }
    if let Some(path) = work.doubtful.as_ref().filter(|_| problems.is_empty()) {
        problems.push(work.problem(Cause::PartlyReset, path));
    }
    for change in &work.changes {
        problems.extend(of_change(view, work, change)?);
    }
    Ok(problems)
}

/// What is wrong with the content of one change.
pub(crate) fn of_change(
    view: &Inspection<'_>,
    work: &Work,
    change: &Change,
) -> Result<Vec<Problem>> {
    let mut problems = submodules::problems(view, work, change)?;
    problems.extend(links::problem(view, work, change)?);
    let line = first_new_marker(view, work, change)?;
    problems.extend(
        line.map(|line| Cause::ConflictMarkers { line }.of([work.name()]).on(&change.path)),
    );
    Ok(problems)
}

fn worktree_state(checkout: &Checkout, snapshot: &Snapshot) -> Result<Found> {
    let each = |cause: Cause, paths: &[BString]| {
        paths.iter().map(|path| (cause.clone(), Some(path.clone()))).collect::<Found>()
    };
    let mut found = match checkout.unfinished()? {
        Some(command) => vec![(Cause::UnfinishedInWorktree { command }, None)],
        None => each(Cause::Unresolved, &snapshot.unmerged),
    };
    found.extend(each(Cause::NestedRepository, &snapshot.nested));
    found.extend(each(Cause::ForbiddenName, &snapshot.refused));
    found.extend(each(Cause::Unreadable, &snapshot.unreadable));
    for (path, _) in &snapshot.submodules {
        if Checkout::at(&checkout.file(path))?
            .map_or(Ok(true), |submodule| submodule.has_uncommitted())?
        {
            found.push((Cause::UncommittedInSubmodule, Some(path.clone())));
        }
    }
    Ok(found)
}

/// The files that the slice was asked for by name, and that would silently not land.
fn ignored_but_owned(view: &Inspection<'_>, work: &Work, checkout: &Checkout) -> Result<Found> {
    let mut found = Vec::new();
    for path in view.run.planned(work.name())?.files.plain_paths().map(BString::from) {
        let file = checkout.file(&path);
        let Some((stat, worktree)) =
            FileStat::of(&file).unwrap_or_default().zip(work.record.worktree())
        else {
            continue;
        };
        let through_link = files::leading_dirs(&path).any(|dir| checkout.file(dir).is_symlink());
        if !(stat.is_dir() || through_link || rescue::is_generated(worktree, &stat))
            && view.cx.repo.entry_at(work.files, &path)?.is_none()
            && !files::is_unreadable(&file)
        {
            found.push((Cause::Ignored { was_copied: work.was_copied(&path) }, Some(path)));
        }
    }
    Ok(found)
}

/// A slice that moved to older history differs from its fork by what it merely lacks, and
/// landing that would take it out of the target.
fn behind_fork(view: &Inspection<'_>, work: &Work, checkout: &Checkout) -> Result<Found> {
    let (repo, fork) = (&view.cx.repo, work.fork);
    if work.changes.is_empty() || work.head == fork {
        return Ok(Vec::new());
    }
    // Committing, even over the fork, leaves the files as they are.
    let reflog = checkout.reflog(None)?;
    let only_committed = !reflog.is_empty() && reflog.iter().all(|entry| entry.is_commit());
    // The snapshot that landed, or a fork that was worked out from others, is in no history.
    let commit = repo.commit(fork)?;
    let is_derived = commit.is_private() && (work.record.has_landed() || commit.parents.len() > 1);
    if only_committed || is_derived {
        return Ok(Vec::new());
    }
    let Some(shared) = repo.merge_base(fork, work.head)?.filter(|shared| *shared != fork) else {
        return Ok(Vec::new());
    };
    let (merged, conflicts) =
        view.merger().merge(repo.tree_of(shared)?, work.tree, work.fork_tree)?;
    let lacking = repo.diff(work.tree, merged)?.into_iter().map(|change| change.path);
    let paths = lacking.chain(conflicts.into_iter().flat_map(|conflict| conflict.paths));
    Ok(paths.take(1).map(|path| (Cause::BehindFork { fork: fork.short() }, Some(path))).collect())
}

/// The line of the first conflict marker, if `change` adds any.
fn first_new_marker(view: &Inspection<'_>, work: &Work, change: &Change) -> Result<Option<usize>> {
    let markers = |entry: Option<Entry>| match entry.filter(Entry::is_file) {
        Some(entry) => view.cx.repo.stream_blob(entry.id, lines::conflict_markers),
        None => Ok(Vec::new()),
    };
    let mut now = markers(change.new)?;
    if now.is_empty() {
        return Ok(None);
    }
    let renamed = work.renames.iter().find(|(_, new)| *new == change.path);
    let before = markers(renamed.and_then(|(old, _)| work.change(old)).unwrap_or(change).old)?;
    let checkout = work.checkout().unwrap_or(&view.target.checkout);
    let size = checkout.marker_size(&change.path)?;
    now.retain(|marker| marker.size == size);
    let has_more = now.len() > before.iter().filter(|marker| marker.size == size).count();
    Ok(now.first().filter(|_| has_more).map(|marker| marker.line))
}
