//! What a worktree gets from the user's checkout besides tracked files: submodules, and the
//! ignored files that `.worktreeinclude` lists.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use bstr::{BString, ByteSlice};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::error::{At, Error, Result};
use crate::git::{Change, Checkout, Oid};
use crate::process::environment::is_virtualenv;
use crate::system::disk;
use crate::system::files::{self, as_bytes};

/// In a worktree's record: the paths that were copied, each ended by a NUL.
const COPIED: &str = "slicetree-copied";

/// Whether each submodule that `checkout` has is at its commit in `worktree`, and theirs in turn.
pub(super) fn has_its_submodules(checkout: &Checkout, worktree: &Checkout) -> Result<bool> {
    for (path, commit) in worktree.submodules()? {
        let Some(users) = Checkout::at(&checkout.file(&path))? else { continue };
        let Some(own) = Checkout::at(&worktree.file(&path))? else { return Ok(false) };
        if own.head()?.commit != Some(commit) || !has_its_submodules(&users, &own)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Checks out in `worktree` each submodule that `checkout` has, and theirs in turn.
/// One that is at another commit is replaced, so `worktree` must hold no work.
pub(crate) fn submodules(
    checkout: &Checkout,
    worktree: &Checkout,
    notes: &mut Vec<String>,
) -> Result<()> {
    for (path, commit) in worktree.submodules()? {
        if Checkout::at(&checkout.file(&path))?.is_none() || !worktree.file(&path).is_dir() {
            continue;
        }
        if let Some(present) = Checkout::at(&worktree.file(&path))? {
            if present.head()?.commit == Some(commit) && !present.has_uncommitted()? {
                continue;
            }
            files::remove(&present.root)?;
        }
        update_submodule(checkout, worktree, &path, commit, notes)?;
    }
    Ok(())
}

/// Gives the submodule at `path` in `worktree` a commit from the one in `checkout`. Says whether it has it.
fn fetch_submodule_commit(
    checkout: &Checkout,
    worktree: &Checkout,
    path: &[u8],
    commit: Oid,
) -> Result<bool> {
    match (Checkout::at(&worktree.file(path))?, Checkout::at(&checkout.file(path))?) {
        (Some(own), _) if own.has(commit)? => Ok(true),
        (Some(own), Some(original)) if original.has(commit)? => {
            own.fetch_and_keep(&original, commit).map(|_| true)
        }
        _ => Ok(false),
    }
}

/// Brings the submodule at `path` in `worktree` to `commit`, and its own in turn, without the network.
fn update_submodule(
    checkout: &Checkout,
    worktree: &Checkout,
    path: &BString,
    commit: Oid,
    notes: &mut Vec<String>,
) -> Result<()> {
    let dir = worktree.file(path);
    let original = Checkout::at(&checkout.file(path))?;
    let moved = match (Checkout::at(&dir)?, &original) {
        (Some(own), _) if own.head()?.commit == Some(commit) => return Ok(()),
        (Some(own), _) if fetch_submodule_commit(checkout, worktree, path, commit)? => {
            own.check_out(commit).map(|()| own)?
        }
        (None, None) => return Ok(()),
        (None, Some(original)) if original.has(commit)? => {
            original.clone_submodule(&dir, commit)?
        }
        _ => {
            notes.push(format!(
                "submodule {path} is not at commit {}, since your checkout of it lacks that; `git submodule update` fetches it",
                commit.short()
            ));
            return Ok(());
        }
    };
    for (inner, commit) in moved.submodules()? {
        update_submodule(original.as_ref().unwrap_or(&moved), &moved, &inner, commit, notes)?;
    }
    Ok(())
}

/// The files that were copied into a worktree, which no snapshot may hold.
pub(super) fn copied_files(worktree: &Checkout) -> Result<HashSet<BString>> {
    let file = worktree.git_dir.join(COPIED);
    let list = fs::read(&file).found_at(&file)?.unwrap_or_default();
    Ok(list.split_str("\0").filter(|path| !path.is_empty()).map(BString::from).collect())
}

pub(super) struct Includes<'a> {
    checkout: &'a Checkout,
    patterns: Gitignore,
    /// The ignored files and folders in which a pattern may match.
    candidates: Vec<BString>,
}

impl<'a> Includes<'a> {
    pub fn of(checkout: &'a Checkout) -> Result<Option<Self>> {
        let file = checkout.root.join(".worktreeinclude");
        let Some(text) = fs::read(&file).found_at(&file)? else {
            return Ok(None);
        };
        let invalid = |error: ignore::Error| {
            Error::refused(
                format!("{}: {error}", file.display()),
                "write it as a .gitignore file is written",
            )
        };
        let mut patterns = GitignoreBuilder::new(&checkout.root);
        for line in text.to_str_lossy().trim_start_matches('\u{feff}').lines() {
            patterns.add_line(None, line).map_err(invalid)?;
        }
        let mut candidates = checkout.ignored()?;
        // Git lists a folder that holds only ignored files, and then those files too.
        candidates.dedup_by(|inner, outer| outer.ends_with(b"/") && inner.starts_with(outer));
        Ok(Some(Self { checkout, patterns: patterns.build().map_err(invalid)?, candidates }))
    }

    fn lists(&self, path: &Path, is_dir: bool) -> bool {
        self.patterns.matched_path_or_any_parents(path, is_dir).is_ignore()
    }

    pub fn copy_to(&self, worktree: &Checkout, notes: &mut Vec<String>) -> Result<()> {
        let mut listed = Vec::new();
        for path in &self.candidates {
            self.find(self.checkout.file(path.strip_suffix(b"/").unwrap_or(path)), &mut listed)?;
        }
        let inner = |path: &Path| {
            BString::from(as_bytes(path.strip_prefix(&self.checkout.root).unwrap_or(path)))
        };
        let notes = Mutex::new(notes);
        let wanted = |path: &Path, is_dir: bool| {
            if is_dir && is_virtualenv(path) {
                notes.lock().unwrap_or_else(PoisonError::into_inner).push(format!(
                    "{} is not copied: the scripts of a copied virtualenv still change the original; make one in `setup`",
                    inner(path)
                ));
                return false;
            }
            self.patterns.num_whitelists() == 0 || self.lists(path, is_dir)
        };

        let mut copied = Vec::new();
        for from in listed {
            let path = inner(&from);
            let through_link =
                files::leading_dirs(&path).any(|dir| worktree.file(dir).is_symlink());
            if !through_link && !files::exists(&worktree.file(&path))? {
                files::make_parent(&worktree.file(&path))?;
                for file in files::copy_some(&from, &worktree.file(&path), &wanted)? {
                    copied.extend([&inner(&file)[..], b"\0"].concat());
                }
                // A folder is most often a cache, and too large to wait for.
                disk::flush(&[worktree.file(&path)])?;
            }
        }
        files::write(&worktree.git_dir.join(COPIED), copied)
    }

    /// Collects the outermost paths at or below `path` that are listed.
    fn find(&self, path: PathBuf, listed: &mut Vec<PathBuf>) -> Result<()> {
        let is_dir = !path.is_symlink() && path.is_dir();
        if self.lists(&path, is_dir) {
            listed.push(path);
        } else if is_dir && !path.join(".git").exists() {
            files::children(&path)?.into_iter().try_for_each(|child| self.find(child, listed))?;
        }
        Ok(())
    }
}

/// Gives the submodules of `worktree` the commits that `links` lead to, from those of `checkout`.
pub(crate) fn fetch_links(
    checkout: &Checkout,
    worktree: &Checkout,
    links: &[Change],
) -> Result<()> {
    for (path, link) in links.iter().filter_map(|change| Some((&change.path, change.new?))) {
        fetch_submodule_commit(checkout, worktree, path, link.id)?;
    }
    Ok(())
}

/// Checks out in `worktree` the submodules whose `links` have changed. Gives notes.
pub(crate) fn follow_links(
    checkout: &Checkout,
    worktree: &Checkout,
    links: &[Change],
) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    if links.is_empty() {
        return Ok(notes);
    }
    for (path, commit) in worktree.submodules()? {
        if links.iter().any(|change| change.path == path) {
            update_submodule(checkout, worktree, &path, commit, &mut notes)?;
        }
    }
    Ok(notes)
}
