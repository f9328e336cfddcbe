//! Whether git in a slice's worktree has moved the target, past every check.
//!
//! A reflog does not say where a command ran. But a checkout that moves the branch that it has logs
//! that for its `HEAD` too, and its index follows.

use std::collections::HashSet;

use crate::error::Result;
use crate::git::{Change, Checkout, Index, Oid, ReflogEntry, Repo};
use crate::inspect::Inspection;
use crate::report::{Cause, Problem, watch};
use crate::worktree::WorktreeMeta;

/// The problem, if the last moves of the run's target were made in a slice. It is `within` the
/// user's checkout that has the target, if one does.
pub(crate) fn by_slice(view: &Inspection<'_>) -> Option<Problem> {
    find(view).unwrap_or_else(|error| {
        view.cx.note(watch::not_watched("the target", &error.to_string()));
        None
    })
}

fn find(view: &Inspection<'_>) -> Result<Option<Problem>> {
    let (repo, target) = (&view.cx.repo, &view.target);
    let is_watched = target.branch == view.run.target.branch && !target.is_missing;
    let Some(branch) = target.branch.as_deref().filter(|_| is_watched) else { return Ok(None) };
    // A damaged baseline gets its note with the other changes.
    let Ok(Some(baseline)) = view.cx.store.baseline(view.run) else { return Ok(None) };
    let moves =
        repo.moves(Some(branch), &target.checkout, baseline.last_move.as_ref(), usize::MAX)?;
    // The target may have moved again since it was inspected.
    let moves: Vec<_> = moves.iter().skip_while(|it| it.to != target.tip).collect();
    if moves.first().is_none_or(|last| last.is_by_slicetree()) {
        return Ok(None);
    }

    let evidence = Evidence::gather(view, branch)?;
    let mut trusted = baseline.tip;
    for step in moves.into_iter().rev() {
        if !evidence.blames_slice(trusted, step)? {
            trusted = step.to;
        }
    }
    let cause = Cause::TargetMovedBySlice { old: trusted.short(), new: target.tip.short() };
    let problem = Problem { root: evidence.holder.map(|it| it.root), ..cause.of_no_slice() };
    Ok((trusted != target.tip).then_some(problem))
}

struct Evidence<'a> {
    repo: &'a Repo,
    /// The moves of `HEAD` in the user's checkouts, and in the worktrees that slicetree made.
    users: Vec<ReflogEntry>,
    slices: Vec<ReflogEntry>,
    made_in_slices: HashSet<Oid>,
    /// The user's checkout that has the target.
    holder: Option<Checkout>,
    /// Its index, if its `HEAD` was last logged at another commit than the target's.
    index_left_behind: Option<Index>,
}

impl<'a> Evidence<'a> {
    fn gather(view: &'a Inspection<'_>, branch: &str) -> Result<Self> {
        let (repo, own) = (&*view.cx.repo, &view.target.checkout);
        let (users, slices, made_in_slices, holder, index_left_behind) = Default::default();
        let mut this = Self { repo, users, slices, made_in_slices, holder, index_left_behind };
        let mut checkouts = repo.checkouts()?;
        checkouts.retain(|checkout| checkout.git_dir != own.git_dir);
        for checkout in checkouts.into_iter().chain([own.clone()]) {
            let moves = checkout.reflog(None)?;
            if checkout != *own && WorktreeMeta::read(&checkout.git_dir)?.is_some() {
                let made = moves.iter().filter(|it| !it.is_to_existing());
                // For a `HEAD` with no log git shows its branch's, which begins at the base.
                let is_given =
                    |to: &Oid| moves.iter().any(|it| it.to == *to && it.is_by_slicetree());
                this.made_in_slices.extend(made.map(|entry| entry.to).filter(|to| !is_given(to)));
                this.slices.extend(moves);
                continue;
            }
            if checkout.branch()?.as_deref() == Some(branch) {
                if moves.last().is_some_and(|last| last.to != view.target.tip) {
                    this.index_left_behind = Some(Index::read(repo, &checkout.index_file())?);
                }
                this.holder = Some(checkout);
            }
            this.users.extend(moves);
        }
        Ok(this)
    }

    /// `trusted` is where the last move that no slice made has left the target.
    fn blames_slice(&self, trusted: Oid, step: &ReflogEntry) -> Result<bool> {
        let is_in = |log: &[ReflogEntry]| log.iter().any(|of_head| step.is_same_as(of_head));
        if step.is_by_slicetree() || step.message == watch::ACCEPTED || is_in(&self.users) {
            return Ok(false);
        }
        Ok(is_in(&self.slices)
            || !step.is_fetch()
                && (self.made_in_slices.contains(&step.to)
                    || self.index_stayed(trusted, step.to)?))
    }

    /// Whether the index has some path as it was at `old`, and none as it became at `new`.
    fn index_stayed(&self, old: Oid, new: Oid) -> Result<bool> {
        let Some(index) = &self.index_left_behind else { return Ok(false) };
        let changes = self.repo.diff(self.repo.tree_of(old)?, self.repo.tree_of(new)?)?;
        let staged = |change: &Change| index.find(&change.path).map(|it| it.entry());
        Ok(changes.iter().any(|it| staged(it) == it.old)
            && changes.iter().all(|it| staged(it) != it.new))
    }
}
