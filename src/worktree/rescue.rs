//! Choosing what must outlive a worktree although no snapshot holds it.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use bstr::BString;

use super::{Snapshot, Worktree};
use crate::error::Result;
use crate::system::files::{self, as_bytes, as_path, join};
use crate::system::{FileStat, disk};

/// The outermost paths in `root` that hold something which exists nowhere else. All is kept but
/// well-known caches and what slicetree or `setup` wrote and nobody touched since.
pub(crate) fn worth_keeping(
    root: &Path,
    worktree: &Worktree,
    snapshot: &Snapshot,
) -> Result<Vec<BString>> {
    let selector = Selector { root, worktree, snapshot };
    let mut kept = Vec::new();
    for path in &snapshot.loose {
        selector.visit(path, &mut kept)?;
    }
    Ok(kept)
}

/// Whether slicetree or `setup` wrote the file that has this stat, and nobody since.
pub(crate) fn is_generated(worktree: &Worktree, stat: &FileStat) -> bool {
    worktree
        .generated_during
        .iter()
        .any(|(began, ended)| *began < stat.changed && stat.changed <= *ended)
}

/// Copies rescued files over a new worktree. Gives those that cannot be read.
pub(crate) fn put_back(from: &Path, to: &Path) -> Result<Vec<PathBuf>> {
    if files::is_unreadable(from) {
        return Ok(vec![from.into()]);
    }
    let unreadable = Mutex::new(Vec::new());
    let collected = || unreadable.lock().unwrap_or_else(PoisonError::into_inner);
    let is_readable = |path: &Path, _| {
        let is_unreadable = files::is_unreadable(path);
        collected().extend(is_unreadable.then(|| path.to_owned()));
        !is_unreadable
    };
    for child in files::children(from)? {
        let place = to.join(child.file_name().unwrap_or_default());
        let is_dir = |path: &Path| path.is_dir() && !path.is_symlink();
        if is_dir(&child) && child.join(".git").is_file() {
            // Its git directory was in the old worktree's record, and is saved beside these files.
            continue;
        } else if is_dir(&child) && is_dir(&place) && !child.join(".git").exists() {
            collected().extend(put_back(&child, &place)?);
        } else if is_readable(&child, false) {
            files::remove(&place)?;
            files::copy_some(&child, &place, &is_readable)?;
            disk::flush_all(&place)?;
        }
    }
    Ok(std::mem::take(&mut collected()))
}

fn is_cache(dir: &Path) -> bool {
    // The Cache Directory Tagging Specification asks for this, so that no namesake passes for a tag.
    const SIGNATURE: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55";
    let tag = dir.join("CACHEDIR.TAG");
    dir.ends_with("node_modules")
        || dir.ends_with("__pycache__")
        || tag.is_file() && std::fs::read(tag).is_ok_and(|text| text.starts_with(SIGNATURE))
}

struct Selector<'a> {
    root: &'a Path,
    worktree: &'a Worktree,
    snapshot: &'a Snapshot,
}

impl Selector<'_> {
    /// Adds what is worth keeping at or below `path`. Says whether that is all there is.
    fn visit(&self, path: &[u8], kept: &mut Vec<BString>) -> Result<bool> {
        let full = self.root.join(as_path(path));
        let Some(stat) = FileStat::of(&full)? else {
            return Ok(true);
        };
        if !stat.is_dir() {
            let keep = !self.snapshot.holds(path) && !is_generated(self.worktree, &stat);
            kept.extend(keep.then(|| path.into()));
            return Ok(keep);
        }
        if is_cache(&full) {
            return Ok(false);
        }
        // Nothing is known of what cannot be listed, so it is kept.
        if files::is_unreadable(&full) {
            kept.push(path.into());
            return Ok(true);
        }
        let children = files::children(&full)?;

        let (before, is_git_dir) = (kept.len(), full.ends_with(".git"));
        let mut whole = true;
        for child in &children {
            let name = as_bytes(Path::new(child.file_name().unwrap_or_default()));
            // Merely looking at a repository touches these two. Work in it touches others too.
            if !(is_git_dir && matches!(name, b"index" | b"objects")) {
                whole &= self.visit(&join(path, name), kept)?;
            }
        }
        // Part of a repository is of no use.
        let is_repository = is_git_dir || children.iter().any(|child| child.ends_with(".git"));
        if kept.len() > before && (whole || is_repository) {
            kept.truncate(before);
            kept.push(path.into());
            return Ok(true);
        }
        Ok(whole)
    }
}
