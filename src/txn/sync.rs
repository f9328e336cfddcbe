//! Bringing the target, and other slices' work, into a slice's worktree.
//!
//! `git merge` itself writes in the worktree, so that conflicts are left as git leaves them, and git
//! writes in place. But the slice's work is committed first, so the merge can be taken back.

use std::collections::BTreeSet;

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::open::base_commit;
use super::{StateLock, Step, save};
use crate::check::{blocked, compose};
use crate::context::Context;
use crate::error::{Error, Result, try_both};
use crate::git::{Checkout, Oid, SYNC_TRAILER};
use crate::inspect::{self, Inspection, Work};
use crate::jobs::Runner;
use crate::merge::{self, CheckoutUpdate, MergeCache, TreeConflict, UpdatePlan};
use crate::report::{Cause, Problem, SliceState, note};
use crate::state::{Fork, Needs, Run, Transition};
use crate::system::{Timestamp, disk, files, unique};
use crate::worktree::populate;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Syncing {
    run: String,
    slice: String,
    checkout: Checkout,
    branch: Option<String>,
    /// The tree of the slice's work, and the commit that is merged into it.
    work: Oid,
    incoming: Oid,
    /// What the merge changes.
    paths: BTreeSet<BString>,
    began: Timestamp,
}

/// Saves and commits the slice's work, then merges in the branch `into` or else the target, with
/// the work of the slices in `with` and of those it already builds on. Gives its work from before.
pub(crate) fn sync(
    cx: &Context,
    run: &Run,
    slice: &str,
    with: &[String],
    into: Option<&str>,
) -> Result<(Work, Vec<Problem>)> {
    let (lock, run) = StateLock::with_run(cx, run)?;
    let checkout = inspect::worktree_of(cx, &run, slice)?;
    let mut others = run.closure(&[with, &[slice.into()]].concat(), Needs::ToStart)?;
    let view = Inspection::of(cx, &run, into, &others)?;
    if cx.repo.is_on_private_branch(&checkout)? {
        let message =
            format!("a command is running in the worktree of {slice}, on a branch of its own");
        return Err(Error::refused(message, "wait until it has ended"));
    }
    let work = view.work(slice).clone();
    let view = view.without_outside()?;
    others.retain(|other| other != slice);

    let mut problems = blocked::problems(&view, &work)?;
    problems.retain(|problem| problem.cause != Cause::PartlyReset);
    if problems.is_empty() {
        match merge_in(&lock, &view, &work, &checkout, &others)? {
            Ok(Some(merged)) => {
                drop(lock);
                Runner::new(cx, &merged, &checkout, Some(slice)).post_hook("post-merge", &["0"])?;
            }
            Ok(None) => cx.note(format!("{slice} is up to date")),
            Err(found) => problems = found,
        }
    }
    Ok((work, problems))
}

/// Gives the run afterwards; `None` if there was nothing to merge.
fn merge_in(
    lock: &StateLock<'_>,
    view: &Inspection<'_>,
    work: &Work,
    checkout: &Checkout,
    others: &[String],
) -> Result<Result<Option<Run>, Vec<Problem>>> {
    let (cx, repo, slice, mut run) = (lock.cx, &lock.cx.repo, work.name(), view.run.clone());
    let (incoming, sources) = try_both!(base_commit(view, work, others));
    let incoming_tree = repo.tree_of(incoming)?;
    let is_due = incoming_tree != work.fork_tree || work.doubtful.is_some();
    let Some(attempt) = work.record.attempt().filter(|_| is_due) else {
        return Ok(Ok(None));
    };
    // The same merge as a landing would make, so that git is overruled where the plan knows better.
    let trees = [work.fork_tree, incoming_tree, work.tree];
    let (merged, conflicts, findings) =
        view.merger().merge_checked(trees, &mut MergeCache::default())?;
    let changes = repo.diff(work.tree, merged)?;
    let mut in_the_way =
        merge::in_the_way(checkout, &UpdatePlan::of(repo, checkout, &changes, false)?)?;
    if !in_the_way.is_empty() {
        in_the_way.iter_mut().for_each(|problem| problem.slices.push(slice.into()));
        return Ok(Err(in_the_way));
    }

    save::one(lock, &run, work, SliceState::Changed)?;
    let builds_on = &attempt.fork.builds_on | &sources;
    let fork = Fork { merging: Some(incoming), builds_on, ..attempt.fork.clone() };
    run.apply(slice, Transition::MoveFork(fork.clone()))?;
    run.apply(slice, Transition::UpdateWorktree(attempt.worktree.clone()))?;
    let step = Syncing {
        run: run.name().into(),
        slice: slice.into(),
        checkout: checkout.clone(),
        branch: checkout.branch()?,
        work: work.tree,
        incoming,
        paths: changes.into_iter().map(|change| change.path).collect(),
        began: Timestamp::next_tick(&checkout.git_dir)?,
    };
    lock.begin(&step)?;
    commit_work(lock, &run, work, checkout)?;
    cx.store.save_run(&run)?;

    let user_checkout = &view.target.checkout;
    let mut links = repo.diff(work.fork_tree, incoming_tree)?;
    links.retain(|change| change.new.is_some_and(|new| new.is_submodule()));
    populate::fetch_links(user_checkout, checkout, &links)?;
    let message = format!("Merge {} into slice {slice}\n\n{SYNC_TRAILER}", view.target.name());
    let timeout = cx.progress().timeout;
    let mut unmerged = checkout.begin_merge(repo, incoming, &message, (timeout, &cx.cancel))?;
    let is_resolved = |path: &mut BString| {
        run.plan.is_shared(path) && !conflicts.iter().any(|it| it.involves(path))
    };
    let mut resolved = BTreeSet::from_iter(unmerged.extract_if(.., is_resolved));
    resolved.extend(findings.resolved.iter().map(|(path, ..)| path.clone()));
    checkout.resolve_from(merged, &Vec::from_iter(resolved))?;
    for resolution in compose::tell(view, work, findings) {
        cx.note(format!("merged where git would have found a conflict: {resolution}"));
    }
    for conflict in &conflicts {
        mark(view, checkout, merged, conflict, &mut unmerged)?;
    }
    // Git leaves submodules behind, and the next `git add -A` would move their links back.
    links.retain(|change| !unmerged.contains(&change.path));
    populate::follow_links(user_checkout, checkout, &links)?.into_iter().for_each(|it| cx.note(it));
    let written = step.paths.iter().chain(&unmerged).map(|path| checkout.file(path));
    disk::flush(&Vec::from_iter(written.chain(files::children(&checkout.git_dir)?)))?;
    if !unmerged.is_empty() {
        lock.end(&step)?;
        return left_in_conflict(view, work, checkout, others, &conflicts, unmerged).map(Err);
    }

    if checkout.unfinished()?.is_some() {
        checkout.conclude_merge()?;
    }
    run.apply(slice, Transition::MoveFork(fork.synced(incoming)))?;
    cx.store.save_run(&run)?;
    let names: Vec<_> = [view.target.name().into()].into_iter().chain(sources).collect();
    cx.note(format!("{slice} now has {}", names.join(" and ")));
    lock.end(&step).map(|()| Ok(Some(run)))
}

/// Leaves a conflict that git has not marked as git leaves its own. Once the merge is committed the
/// file is the slice's alone, so only markers keep it from landing as it is.
fn mark(
    view: &Inspection<'_>,
    checkout: &Checkout,
    merged: Oid,
    conflict: &TreeConflict,
    unmerged: &mut Vec<BString>,
) -> Result<()> {
    let (path, [base, ours, theirs]) = (&conflict.paths[0], conflict.stages);
    let is_unmerged = unmerged.contains(path);
    if conflict.refusals.iter().all(|it| is_unmerged && !it.kind.overrules_git()) {
        return Ok(());
    }
    let size = checkout.marker_size(path)?;
    if let Some(marked) = view.merger().with_markers(conflict, size)? {
        let tree = view.cx.repo.edit(merged, [(&path[..], Some(marked))])?;
        checkout.resolve_from(tree, std::slice::from_ref(path))?;
        checkout.unmerge(path, [base, theirs, ours])?;
        unmerged.extend((!is_unmerged).then(|| path.clone()));
    }
    Ok(())
}

/// Makes the worktree's `HEAD` hold all its work and descend from its fork.
fn commit_work(lock: &StateLock<'_>, run: &Run, work: &Work, checkout: &Checkout) -> Result<()> {
    let repo = &lock.cx.repo;
    let mut updates = lock.keep_commits(run)?;
    let mut parents = vec![work.head];
    parents.extend((!repo.is_ancestor(work.fork, work.head)?).then_some(work.fork));
    if parents.len() > 1 || work.tree != repo.tree_of(work.head)? {
        let subject = format!("Save the work of slice {}", work.name());
        let commit =
            repo.sync_commit(&lock.cx.user_checkout(run), work.tree, &parents, &subject)?;
        updates.in_checkout(checkout);
        updates.advance(None, work.snapshot().and_then(|it| it.head.commit), commit);
    }
    lock.update_refs(&updates, "sync")?;
    checkout.stage(work.tree)
}

/// A problem for each conflict that git left in a worktree, where one may span several paths.
fn left_in_conflict(
    view: &Inspection<'_>,
    work: &Work,
    checkout: &Checkout,
    others: &[String],
    conflicts: &[TreeConflict],
    mut unmerged: Vec<BString>,
) -> Result<Vec<Problem>> {
    let mut problems = Vec::new();
    for conflict in conflicts {
        let paths: Vec<_> = unmerged.extract_if(.., |path| conflict.involves(path)).collect();
        if !paths.is_empty() {
            let cause = |conflict| Cause::LeftInConflict { conflict: Some(conflict), paths };
            problems.push(compose::describe(view, work, conflict, others, cause)?);
        }
    }
    let unforeseen = |path: BString| {
        Cause::LeftInConflict { conflict: None, paths: vec![path.clone()] }
            .of([work.name()])
            .on(path)
    };
    problems.extend(unmerged.into_iter().map(unforeseen));
    Ok(problems.into_iter().map(|problem| problem.within(&checkout.root)).collect())
}

impl Step for Syncing {
    const KIND: &str = "sync";

    fn run(&self) -> Option<&str> {
        Some(&self.run)
    }

    fn recover(self, lock: &StateLock<'_>) -> Result<()> {
        let (repo, checkout) = (&lock.cx.repo, &self.checkout);
        if Checkout::of_record(&checkout.git_dir)?.as_ref() == Some(checkout) {
            repo.release_merge_locks(checkout, self.branch.as_deref(), self.began)?;
            // With any other HEAD the merge had not begun, or the implementer has moved on.
            if let Some(head) = checkout.head()?.commit {
                if repo.is_ancestor(self.incoming, head)? {
                    checkout.forget_merge_of(self.incoming)?;
                    lock.cx.note("finished the sync that was interrupted");
                } else if repo.tree_of(head)? == self.work {
                    self.roll_back(lock)?;
                }
            }
        }
        lock.end(&self)
    }
}

impl Syncing {
    /// A half-written file cannot be told from a later edit, so all is saved first.
    fn roll_back(&self, lock: &StateLock<'_>) -> Result<()> {
        let (cx, repo, checkout) = (lock.cx, &lock.cx.repo, &self.checkout);
        let run = cx.load(&self.run)?;
        let now = inspect::examine_one(cx, &run, &self.slice)?;
        let saved = save::one(lock, &run, &now, SliceState::Changed)?;

        let mut changes = repo.diff(now.files, self.work)?;
        changes.retain(|change| self.paths.contains(&change.path));
        let plan = UpdatePlan::of(repo, checkout, &changes, false)?;
        let staging = cx.store.temp_area(&checkout.root)?.files.join(unique());
        CheckoutUpdate::prepare(repo, checkout, plan, None, [now.files, self.work], staging)?
            .apply()?;
        // The locks of the gits that follow must be recognised too, if this is interrupted.
        lock.begin(&Self { began: Timestamp::next_tick(&checkout.git_dir)?, ..self.clone() })?;
        checkout.stage(self.work)?;
        checkout.forget_merge_of(self.incoming)?;

        cx.note(note::sync_rolled_back(&self.slice, &saved.id));
        Ok(())
    }
}
