//! One pass over a worktree that finds every file which its index does not prove unchanged.
//!
//! Nothing in git's configuration or in the index's flags can hide a file from this pass.

use std::collections::BTreeSet;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use bstr::BString;
use rayon::prelude::*;
use rustix::fs::{AtFlags, CWD, Dir, Mode, OFlags};
use rustix::io::Errno;

use crate::error::{At, Result};
use crate::git::{Checkout, Index};
use crate::system::Stamp;
use crate::system::files::{self, join};

/// Below this many files a folder is not worth sharing between threads.
pub(super) const SHARE_FROM: usize = 512;

#[derive(Default)]
pub(super) struct Scan {
    /// Tracked paths that may differ, with what is there: a file or link, or nothing.
    pub suspects: Vec<(BString, Option<Stamp>)>,
    /// The outermost files and folders that the index does not know.
    pub unknown: Vec<BString>,
    /// The folders of submodules, unless empty.
    pub submodules: Vec<BString>,
    /// The modes that tracked folders have.
    pub dir_modes: BTreeSet<u32>,
}

struct Scanner<'a> {
    checkout: &'a Checkout,
    index: &'a Index,
    strict: bool,
    sparse: bool,
}

pub(super) fn open_dir(
    parent: impl AsFd,
    name: impl rustix::path::Arg,
) -> rustix::io::Result<OwnedFd> {
    rustix::fs::openat(
        parent,
        name,
        OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC,
        Mode::empty(),
    )
}

impl Scan {
    pub fn of(checkout: &Checkout, index: &Index, strict: bool) -> Result<Self> {
        let root = open_dir(CWD, &checkout.root).at(&checkout.root)?;
        let scanner = Scanner { checkout, index, strict, sparse: checkout.is_sparse() };
        let mut scan = scanner.dir(root, b"", 0..index.len())?;
        scan.suspects.sort_by(|one, other| one.0.cmp(&other.0));
        scan.suspects.dedup();
        scan.unknown.retain(|path| path != ".git");
        scan.unknown.sort();
        Ok(scan)
    }

    fn absorb(mut self, other: Self) -> Self {
        self.suspects.extend(other.suspects);
        self.unknown.extend(other.unknown);
        self.submodules.extend(other.submodules);
        self.dir_modes.extend(other.dir_modes);
        self
    }
}

impl Scanner<'_> {
    fn dir(&self, fd: OwnedFd, dir: &[u8], range: Range<usize>) -> Result<Scan> {
        let here = &self.checkout.file(dir);
        let share = range.len() >= SHARE_FROM;
        let mut scan = Scan::default();
        scan.dir_modes.insert(Stamp::from(rustix::fs::fstat(&fd).at(here)?).mode);
        let mut listing = Dir::new(fd).at(here)?;
        let names = listing.by_ref().collect::<Result<Vec<_>, _>>().at(here)?;
        let fd = listing.fd().at(here)?;

        let (mut known, mut folders) = (vec![&b"."[..], b".."], Vec::new());
        for (name, is_dir, range) in
            self.index.children(range, if dir.is_empty() { 0 } else { dir.len() + 1 })
        {
            let stamp = match rustix::fs::statat(fd, name, AtFlags::SYMLINK_NOFOLLOW) {
                Err(Errno::NOENT) => None,
                Err(error) => return Err(error).at(self.checkout.file(&join(dir, name))),
                Ok(stat) => Some(Stamp::from(stat)),
            };
            let tracked = self.index.get(range.start);
            match stamp {
                Some(stamp) if is_dir && stamp.is_dir() => folders.push((name, range)),
                Some(stamp) if !is_dir && !stamp.is_dir() => {
                    if !tracked.is_proved_by(&stamp, self.strict) {
                        scan.suspects.push((tracked.path.into(), Some(stamp)));
                    }
                }
                Some(stamp) if !is_dir && tracked.entry().is_submodule() => {
                    scan.dir_modes.insert(stamp.mode);
                    if !files::children(&self.checkout.file(tracked.path))?.is_empty() {
                        scan.submodules.push(tracked.path.into());
                    }
                }
                _ => {
                    self.missing(range, &mut scan);
                    continue;
                }
            }
            known.push(name);
        }
        known.sort_unstable();
        let names = names.iter().map(|entry| entry.file_name().to_bytes());
        scan.unknown.extend(
            names.filter(|name| known.binary_search(name).is_err()).map(|name| join(dir, name)),
        );

        let below = |(name, range)| self.subdir(fd, dir, name, range);
        let inner: Result<Vec<_>> = if share {
            folders.into_par_iter().map(below).collect()
        } else {
            folders.into_iter().map(below).collect()
        };
        Ok(inner?.into_iter().fold(scan, Scan::absorb))
    }

    fn subdir(
        &self,
        parent: BorrowedFd<'_>,
        dir: &[u8],
        name: &[u8],
        range: Range<usize>,
    ) -> Result<Scan> {
        let path = join(dir, name);
        match open_dir(parent, name) {
            Ok(fd) => self.dir(fd, &path, range),
            Err(Errno::NOENT) => {
                let mut scan = Scan::default();
                self.missing(range, &mut scan);
                Ok(scan)
            }
            Err(error) => Err(error).at(self.checkout.file(&path)),
        }
    }

    fn missing(&self, range: Range<usize>, scan: &mut Scan) {
        let gone = range
            .map(|position| self.index.get(position))
            .filter(|tracked| !(self.sparse && tracked.is_skipped()));
        scan.suspects.extend(gone.map(|tracked| (tracked.path.into(), None)));
    }
}
