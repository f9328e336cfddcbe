//! Where a write ends up when its path has symbolic links in it.

use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use rustix::io::Errno;

use crate::error::{At, Result};

/// As many links as Linux follows in one path.
const MOST_LINKS: usize = 40;

/// Every file that a write at the absolute `path` may reach.
pub(crate) fn destinations(path: &Path) -> Result<Vec<PathBuf>> {
    // After a link, `..` means one thing to the system and another to a program that tidies
    // the path first.
    let mut targets = vec![resolve(path)?, resolve(&without_parent_dirs(path))?];
    targets.dedup();
    Ok(targets)
}

/// `path` without `..`, as text.
fn without_parent_dirs(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(tidied.pop()),
            other => tidied.push(other),
        }
    }
    tidied
}

/// Where a write at `path` ends up. Unlike `canonicalize`, this follows a link whose target is
/// yet to be made.
fn resolve(path: &Path) -> Result<PathBuf> {
    let (mut done, mut rest, mut links) = (PathBuf::new(), path.to_owned(), 0);
    loop {
        let mut parts = rest.components();
        let Some(part) = parts.next() else {
            return Ok(done);
        };
        let mut next = parts.as_path().to_owned();
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(done.pop()),
            other => done.push(other),
        }
        match fs::read_link(&done) {
            Ok(_) if links == MOST_LINKS => return Err(Errno::LOOP).at(path),
            Ok(target) => {
                done.pop();
                (next, links) = (target.join(next), links + 1);
            }
            Err(error) if error.kind() == ErrorKind::InvalidInput => {}
            other => drop(other.found_at(&done)?),
        }
        rest = next;
    }
}
