//! Building worktrees out of sight, so that one is never seen half made.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::fill::fill;
use super::furnish::{self, Includes};
use super::{Mark, Spares, Worktree, rescue};
use crate::error::{At, Result};
use crate::git::{Checkout, Oid, Repo};
use crate::system::{Moment, each, files};

/// A worktree to build.
pub(crate) struct Order {
    pub worktree: Worktree,
    pub mark: Mark,
    /// Where it is built.
    pub draft: Checkout,
    pub head: Oid,
    /// The trees of its index and of its files.
    pub staged: Oid,
    pub files: Oid,
    /// Folders of rescued files to put back.
    pub rescued: Vec<PathBuf>,
}

/// Builds each order like the user's `checkout`, in the folder `area`, ready to be [`place`]d. Gives notes.
pub(crate) fn build(
    repo: &Repo,
    checkout: &Checkout,
    spares: &Spares<'_>,
    area: &Path,
    orders: &mut [Order],
) -> Result<Vec<String>> {
    let includes = Includes::of(checkout)?;
    // Files dated a second back are not "racily clean", so git never hashes them again. But they
    // must be newer than any build output that is copied in, or it would pass for theirs.
    let now = Moment::now();
    let modified = if includes.is_some() { now } else { Moment(now.0 - 1, now.1) };

    let pool = spares.offer(orders.len(), area)?;
    let reused = each(orders.iter().enumerate(), |(position, order)| {
        repo.draft_record(&order.draft, checkout, order.worktree.branch.as_deref(), order.head)?;
        order.mark.write(&order.draft.git_dir)?;
        match pool.get(position) {
            Some(spare) if !order.draft.is_sparse() => {
                spares.reuse(spare, &order.draft, order.files, modified, includes.is_some())
            }
            _ => Ok(false),
        }
    })?;

    let mut by_tree = BTreeMap::<Oid, Vec<&Checkout>>::new();
    for (order, _) in orders.iter().zip(reused).filter(|(_, reused)| !reused) {
        fs::create_dir(&order.draft.root).at(&order.draft.root)?;
        by_tree.entry(order.files).or_default().push(&order.draft);
    }
    for (tree, drafts) in by_tree {
        let index = fill(repo, checkout, tree, &drafts, modified)?;
        if spares.is_worth_keeping(drafts[0], &index)? {
            drafts.iter().try_for_each(|draft| spares.remember_birth(draft))?;
        }
    }

    let notes = each(orders.iter_mut(), |order| {
        let mut notes = Vec::new();
        let has_submodules = repo.entry_at(order.files, b".gitmodules")?.is_some();
        if has_submodules || includes.is_some() {
            let began = Moment::fence(&order.draft.root)?;
            if has_submodules {
                furnish::submodules(checkout, &order.draft, &mut notes)?;
            }
            if let Some(includes) = &includes {
                includes.copy_to(&order.draft, &mut notes)?;
            }
            order.worktree.furnished.push((began, Moment::fence(&order.draft.root)?));
        }
        order
            .rescued
            .iter()
            .try_for_each(|rescued| rescue::put_back(rescued, &order.draft.root))?;
        if order.staged != order.files {
            order.draft.stage(order.staged)?;
        }
        order.draft.address_to(&order.worktree.home(repo))?;
        Ok(notes)
    })?;
    let mut notes = notes.concat();
    notes.sort();
    notes.dedup();
    Ok(notes)
}

/// Moves a built worktree to its home. After a crash it can be called again.
pub(crate) fn place(draft: &Checkout, home: &Checkout) -> Result<()> {
    // Files first: `git worktree prune` removes a record whose folder is missing.
    let parts: [(&Path, &Path); 2] = [(&draft.root, &home.root), (&draft.git_dir, &home.git_dir)];
    for (from, to) in parts {
        if files::exists(from)? {
            files::make_parent(to)?;
            files::rename_new(from, to)?;
        }
    }
    Ok(())
}
