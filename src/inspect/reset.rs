//! Correcting a fork for commands that move `HEAD` and leave the files, as `git reset --soft` does.
//!
//! History then says that the slice took in commits whose changes its files lack, and landing the
//! difference would undo those commits. The reflog does not tell a soft reset from a hard one, so
//! the files do.

use bstr::BString;

use crate::context::Context;
use crate::error::Result;
use crate::git::{Commit, Oid, ReflogEntry};
use crate::merge::Merger;
use crate::state::{Fork, Run};

const MESSAGE: &str = "Fork without what a reset left out of the files";

pub(super) fn is_correction(commit: &Commit) -> bool {
    commit.is_private() && commit.message.trim_ascii_end() == MESSAGE.as_bytes()
}

/// `fork` without the changes that the tree `files` never got, given the stored fork `start`. If
/// the files have only a part of what one reset brought, also gives a path that they lack.
/// `fork_after` gives the fork as it was after the first entries of the reflog.
pub(super) fn correct(
    cx: &Context,
    run: &Run,
    start: &Fork,
    mut fork: Fork,
    reflog: &[ReflogEntry],
    files: Oid,
    fork_after: impl Fn(&[ReflogEntry]) -> Result<Oid>,
) -> Result<(Fork, Option<BString>)> {
    let repo = &cx.repo;
    // Where git keeps no reflog, any move of the fork may have been a reset.
    let is_unlogged = repo.config.flag("core.logallrefupdates") == Some(false);
    let mut moves = Vec::from_iter(is_unlogged.then_some([start.commit, fork.commit]));
    for (at, entry) in reflog.iter().enumerate().filter(|(_, entry)| entry.may_keep_files()) {
        if at == 0 || reflog[at - 1].to != entry.to {
            moves.push([fork_after(&reflog[..at])?, fork_after(&reflog[..=at])?]);
        }
    }
    moves.retain(|[before, after]| before != after);

    let checkout = cx.user_checkout(run);
    let mut parents = vec![fork.commit];
    let mut doubtful = None;
    let mut tree = repo.tree_of(fork.commit)?;
    let merger = Merger { repo, plan: &run.plan, checkout: &checkout, target: tree };
    for [before, after] in moves.into_iter().rev() {
        let trees = [repo.tree_of(before)?, repo.tree_of(after)?];
        let presence = merger.presence(trees, files)?;
        let mut lacking = repo.diff(trees[0], trees[1])?;
        if presence.absent.is_empty() && !presence.present.is_empty() {
            continue;
        }
        lacking.retain(|change| !presence.present.contains(&change.path));
        let without = repo.edit(trees[1], lacking.iter().map(|change| change.backwards()))?;
        let corrected = merger.merge(trees[1], tree, without)?.0;
        if corrected != tree {
            doubtful = doubtful.or(presence.present.first().and(presence.absent.first()).cloned());
            parents.push(before);
            tree = corrected;
        }
    }
    if parents.len() > 1 {
        fork.commit = repo.private_commit(tree, &parents, MESSAGE)?;
    }
    Ok((fork, doubtful))
}
