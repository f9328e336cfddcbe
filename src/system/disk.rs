//! Waiting until what was written is on disk.
//!
//! A journalling file system keeps renames and deletions in order, but not the content of new
//! files. So that content is flushed before the rename or the ref that makes it the only copy.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::{each, files, platform};
use crate::error::{At, Result};

/// For more files than this, it is quicker to flush their whole file system.
const FEW: usize = 256;

/// Flushes the regular files among `paths`, which are all on one file system.
pub(crate) fn flush(paths: &[PathBuf]) -> Result<()> {
    if paths.len() > FEW
        && let Some(dir) = paths[0].parent()
        && platform::flush_file_system(dir)?
    {
        return Ok(());
    }
    let regular = paths.iter().filter(|path| !path.is_symlink() && path.is_file());
    let flush_one = |path: &PathBuf| {
        File::open(path).found_at(path)?.map_or(Ok(()), |file| file.sync_data().at(path))
    };
    each(regular.filter(|path| !files::is_unreadable(path)), flush_one).map(drop)
}

/// Flushes every file at or below `top`.
pub(crate) fn flush_all(top: &Path) -> Result<()> {
    let (mut found, mut queue) = (Vec::new(), vec![top.to_owned()]);
    while let Some(path) = queue.pop() {
        if !path.is_symlink() && path.is_dir() {
            queue.extend(files::children(&path)?);
        } else {
            found.push(path);
        }
    }
    flush(&found)
}
