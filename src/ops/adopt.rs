//! `adopt`: taking a slice's result from work that was done somewhere else.

use std::fs;

use super::export::bundle_refs;
use super::open::set_up_with_work;
use super::select::current;
use crate::context::Context;
use crate::error::{At, Error, Result};
use crate::git::{Checkout, Oid};
use crate::inspect::fork::{ForkFinder, Trail};
use crate::inspect::{self, TargetState};
use crate::report::{Report, note};
use crate::state::{Fork, Origin, Run, Transition};
use crate::txn::create::{self, WorktreeSpec};
use crate::txn::{StateLock, discard};
use crate::worktree::draft::Content;

pub(crate) fn adopt(cx: &Context, slice: &str, source: &str) -> Result<Report> {
    let (lock, run) = StateLock::with_run(cx, &current(cx)?)?;
    let target = TargetState::of(cx, &run, None)?;
    let (content, known_fork, checkout) = read_source(cx, &run, slice, source)?;
    let is_branch = || {
        let all = cx.repo.refs(&["refs/heads"]);
        all.map(|all| all.iter().any(|(name, _)| name.strip_prefix("refs/heads/") == Some(source)))
    };
    let reflog = match &checkout {
        Some(checkout) => checkout.reflog(checkout.branch()?.as_deref())?,
        None if is_branch()? => target.checkout.reflog(Some(source))?,
        None => Vec::new(),
    };
    let trail = Trail { checkout: checkout.as_ref(), reflog: &reflog, files: content.files };
    let finder = ForkFinder { cx, run: &run, slice, target: &target };
    let fork = match known_fork {
        Some(commit) => Fork::at(commit),
        None => finder.of_adopted(content.head, &trail)?.ok_or_else(|| {
            let message = format!("{source} shares no history with {}", run.target.name());
            Error::refused(message, "fetch its whole history, or name another source")
        })?,
    };

    let (mut run, had_work) = discard::make_room(&lock, &run, slice)?;
    if had_work {
        cx.note(note::earlier_work_saved(slice, &cx.invocation(&run)));
    }
    // A successor that was adopted first may hold these commits, which are not its work.
    for later in run.names(|it| it.is_open() && run.plan.is_after(&it.name, slice)) {
        let work = inspect::examine_one(cx, &run, &later)?;
        if let Some(attempt) = work.record.attempt() {
            let finder = ForkFinder { cx, run: &run, slice: &later, target: &target };
            let stored = attempt.fork.clone();
            let moved =
                finder.past_slice(stored, work.head, slice, content.head, Some(fork.commit))?;
            run.apply(&later, Transition::MoveFork(moved))?;
        }
    }
    let spec = WorktreeSpec { slice: slice.into(), content, origin: Origin::Adopted(fork) };
    create::worktrees(&lock, &mut run, vec![spec])?;
    drop(lock);
    set_up_with_work(cx, &run, &[slice.into()])
}

/// What the slice's worktree is to hold, its fork if the source says, and the source's checkout.
fn read_source(
    cx: &Context,
    run: &Run,
    slice: &str,
    source: &str,
) -> Result<(Content, Option<Oid>, Option<Checkout>)> {
    let repo = &cx.repo;
    let path = fs::canonicalize(repo.here.root.join(&repo.prefix).join(source)).found_at(source)?;
    if let Some(checkout) = path.as_deref().map(Checkout::at).transpose()?.flatten() {
        return Ok((Content::of_checkout(repo, &checkout, source)?, None, Some(checkout)));
    }
    if let Some(commit) = repo.resolve(source)? {
        return Ok((Content::at(repo, commit)?, None, None));
    }
    let Some(bundle) = path.filter(|path| path.is_file()) else {
        let message = format!("`{source}` is no revision, worktree or bundle");
        return Err(Error::refused(message, "`git fetch` first if it is on a remote"));
    };
    let refs = repo.read_bundle(&bundle)?;
    let [work, fork] = bundle_refs(run, slice)
        .map(|wanted| refs.iter().find(|(name, _)| *name == wanted).map(|(_, id)| *id));
    // A bundle that git made of one branch will do too.
    let branches: Vec<_> =
        refs.iter().filter(|(name, _)| name.starts_with("refs/heads/")).collect();
    let work = work
        .or(branches.first().filter(|_| branches.len() == 1).map(|(_, id)| *id))
        .ok_or_else(|| {
            let message = format!("{source} holds no work of slice {slice} of run {}", run.name());
            Error::refused(message, "`git bundle list-heads` shows what it holds")
        })?;
    Ok((Content::at(repo, work)?, fork, None))
}
