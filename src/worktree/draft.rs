//! Building worktrees out of sight, so that one is never seen half made.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::fill::fill;
use super::populate::{self, Includes};
use super::spares::Wanted;
use super::{Snapshot, Spares, Worktree, WorktreeMeta, rescue, torn};
use crate::error::{At, Error, Result};
use crate::git::{Checkout, Oid, Repo};
use crate::system::{Timestamp, disk, each, files, moving};

/// A worktree to build.
pub(crate) struct BuildRequest {
    pub worktree: Worktree,
    pub meta: WorktreeMeta,
    /// Where it is built.
    pub draft: Checkout,
    pub content: Content,
}

/// What a new worktree holds.
pub(crate) struct Content {
    pub head: Oid,
    /// The trees of its index and of its files.
    pub staged: Oid,
    pub files: Oid,
    /// Folders of rescued files to put back.
    pub rescued: Vec<PathBuf>,
}

impl Content {
    /// All that is in another checkout of this repository, which refusals call `source`.
    pub fn of_checkout(repo: &Repo, checkout: &Checkout, source: &str) -> Result<Self> {
        if checkout.common_dir()? != repo.common_dir {
            let message = format!("{source} belongs to another repository");
            return Err(Error::refused(message, "commit there, `git fetch` it, and adopt the ref"));
        }
        let Snapshot { head, tree, staged, nested, unreadable, .. } =
            Snapshot::take(repo, checkout)?;
        let unfit =
            checkout.unfinished()?.map(|command| format!("is in the middle of a {command}"));
        let unfit = unfit.or(nested.first().map(|path| format!("holds a repository at {path}")));
        if let Some(unfit) =
            unfit.or(unreadable.first().map(|path| format!("has {path}, which cannot be read")))
        {
            return Err(Error::refused(format!("{source} {unfit}"), "put that right first"));
        }
        Ok(Self {
            head: head.commit.ok_or(Error::NoCommit)?,
            staged,
            files: tree,
            rescued: Vec::new(),
        })
    }

    /// The commit `head`, with nothing uncommitted.
    pub fn at(repo: &Repo, head: Oid) -> Result<Self> {
        repo.tree_of(head).map(|tree| Self { head, staged: tree, files: tree, rescued: Vec::new() })
    }
}

/// Builds each request like the user's `checkout`, in the folder `area`, ready to be [`place`]d. Gives notes.
pub(crate) fn build(
    repo: &Repo,
    checkout: &Checkout,
    spares: &Spares<'_>,
    area: &Path,
    requests: &mut [BuildRequest],
) -> Result<Vec<String>> {
    let includes = Includes::of(checkout)?;
    // Files dated a second back are not "racily clean", so git never hashes them again. But they
    // must be newer than any build output that is copied in, or it would pass for theirs.
    let now = Timestamp::now();
    let modified = if includes.is_some() { now } else { Timestamp(now.0 - 1, now.1) };

    let pool = spares.available(requests.len(), area)?;
    let reused = each(requests.iter().enumerate(), |(position, request)| {
        repo.draft_record(
            &request.draft,
            checkout,
            request.worktree.branch.as_deref(),
            request.content.head,
        )?;
        request.meta.draft(&request.draft.git_dir)?;
        match pool.get(position) {
            Some(spare) if !request.draft.is_sparse() => {
                let (tree, all) = (request.content.files, includes.is_some());
                spares.reuse(
                    spare,
                    &request.draft,
                    Wanted { user_checkout: checkout, tree, modified, all },
                )
            }
            _ => Ok(false),
        }
    })?;

    let mut by_tree = BTreeMap::<Oid, Vec<&Checkout>>::new();
    for (request, _) in requests.iter().zip(reused).filter(|(_, reused)| !reused) {
        fs::create_dir(&request.draft.root).at(&request.draft.root)?;
        by_tree.entry(request.content.files).or_default().push(&request.draft);
    }
    for (tree, drafts) in by_tree {
        let index = fill(repo, checkout, tree, &drafts, modified)?;
        if spares.is_worth_keeping(drafts[0], &index) {
            drafts.iter().try_for_each(|draft| spares.record_settings(draft))?;
        }
    }

    let is_relative = repo.begin_relative_links()?;
    let notes = each(requests.iter_mut(), |request| {
        let (mut notes, mut on_submodules) = (Vec::new(), Vec::new());
        let has_submodules = repo.entry_at(request.content.files, b".gitmodules")?.is_some();
        if has_submodules || includes.is_some() {
            let began = Timestamp::next_tick(&request.draft.root)?;
            if has_submodules {
                populate::submodules(checkout, &request.draft, &mut on_submodules)?;
                for path in request.draft.submodules()?.keys() {
                    disk::flush_all(&request.draft.file(path))?;
                }
            }
            if let Some(includes) = &includes {
                includes.copy_to(&request.draft, &mut notes)?;
            }
            request
                .worktree
                .generated_during
                .push((began, Timestamp::next_tick(&request.draft.root)?));
        }
        for rescued in &request.content.rescued {
            let unreadable = rescue::put_back(rescued, &request.draft.root)?;
            notes.extend(unreadable.iter().map(|path| {
                format!(
                    "{} cannot be read, so it is not brought back and stays there",
                    path.display()
                )
            }));
        }
        // A submodule may have come back with the rescued files.
        if !on_submodules.is_empty() && !populate::has_its_submodules(checkout, &request.draft)? {
            notes.extend(on_submodules);
        }
        torn::keep_birth_index(&request.draft)?;
        if request.content.staged != request.content.files {
            request.draft.stage(request.content.staged)?;
        }
        request.draft.link_for(&request.worktree.checkout(repo), is_relative)?;
        Ok(notes)
    })?;
    let mut notes = notes.concat();
    notes.sort();
    notes.dedup();
    Ok(notes)
}

/// Moves a built worktree to its destination. After a crash it can be called again.
pub(crate) fn place(draft: &Checkout, destination: &Checkout) -> Result<()> {
    // Files first: `git worktree prune` removes a record whose folder is missing.
    let parts: [(&Path, &Path); 2] =
        [(&draft.root, &destination.root), (&draft.git_dir, &destination.git_dir)];
    for (from, to) in parts {
        if files::exists(from)? {
            files::make_parent(to)?;
            moving::rename_new(from, to)?;
        }
    }
    Ok(())
}
