//! Waiting until what was written is on disk.
//!
//! A journalling file system keeps renames and deletions in order, but not the content of new
//! files. So that content is flushed before the rename or the ref that makes it the only copy.

use std::fs::File;
use std::io::ErrorKind::{InvalidInput, NotFound, PermissionDenied, Unsupported};
use std::path::{Path, PathBuf};

use super::{each_on, files, platform};
use crate::error::{At, Result};

/// For more files than this, it is quicker to flush their whole file system, although that
/// includes new worktrees.
const FEW: usize = 4096;
/// These threads wait for the disk, not for a core.
const AT_ONCE: usize = 12;

/// Flushes the regular files among `paths`, which are all on one file system.
pub(crate) fn flush(paths: &[PathBuf]) -> Result<()> {
    if paths.len() > FEW
        && let Some(dir) = paths[0].parent()
        && platform::flush_file_system(dir)?
    {
        return Ok(());
    }
    let mut regular = Vec::from_iter(paths);
    regular.retain(|path| path.symlink_metadata().is_ok_and(|it| it.is_file()));
    let flush_one = |path: &PathBuf, is_last| match File::open(path) {
        Err(error) if matches!(error.kind(), NotFound | PermissionDenied) => Ok(false),
        file => file.and_then(|file| platform::flush_file(&file, is_last)).at(path).map(|()| true),
    };
    each_on(AT_ONCE, &regular, |path| flush_one(path, false))?;
    // On macOS one more flush empties the drive's cache.
    let mut last =
        regular.iter().filter(|_| cfg!(target_os = "macos")).map(|it| flush_one(it, true));
    last.find(|it| !matches!(it, Ok(false))).transpose().map(drop)
}

/// Waits for all the renames and deletions so far on the file system of `dir`. Two file systems
/// keep no order between them.
pub(crate) fn flush_names(dir: &Path) -> Result<()> {
    // The journal is flushed only as far as the folder's last change.
    let _ = files::touch(dir);
    match File::open(dir).and_then(|dir| dir.sync_all()) {
        // Some network and shared folders have no way to do it.
        Err(error) if matches!(error.kind(), InvalidInput | Unsupported | PermissionDenied) => {
            Ok(())
        }
        other => other.found_at(dir).map(drop),
    }
}

/// Flushes every file at or below `top`.
pub(crate) fn flush_all(top: &Path) -> Result<()> {
    flush(&files_below(top)?)
}

pub(crate) fn files_below(top: &Path) -> Result<Vec<PathBuf>> {
    let (mut found, mut queue) = (Vec::new(), vec![top.to_owned()]);
    while let Some(path) = queue.pop() {
        if path.symlink_metadata().is_ok_and(|it| it.is_dir()) && !files::is_unreadable(&path) {
            queue.extend(files::children(&path)?);
        } else {
            found.push(path);
        }
    }
    Ok(found)
}
