//! One pass over a worktree that finds every file which its index does not prove unchanged.
//!
//! Nothing in git's configuration or in the index's flags can hide a file from this pass.

use std::collections::BTreeSet;
use std::ops::Range;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use bstr::{BString, ByteSlice};
use rayon::prelude::*;
use rustix::fs::{AtFlags, CWD, Dir, Mode, OFlags};
use rustix::io::Errno;

use super::listings::Listings;
use crate::error::{At, Result};
use crate::git::{Checkout, Index};
use crate::system::FileStat;
use crate::system::files::{self, join};

/// Below this many files a folder is not worth sharing between threads.
const SHARE_FROM: usize = 512;
/// A folder is opened if that spares the kernel this many steps along the paths of its files.
const OPEN_FROM: usize = 16;

#[derive(Default)]
pub(super) struct Scan {
    /// Tracked paths that may differ, with what is there: a file or link, or nothing.
    pub suspects: Vec<(BString, Option<FileStat>)>,
    /// The outermost files and folders that the index does not know.
    pub unknown: Vec<BString>,
    /// The folders of submodules, unless empty.
    pub submodules: Vec<BString>,
    /// Tracked folders that this user may not look into.
    pub unreadable: Vec<BString>,
    /// The modes that tracked folders have.
    pub dir_modes: BTreeSet<u32>,
    /// The fingerprints of [`Listings`] that are true.
    fingerprints: Vec<u64>,
}

struct Scanner<'a> {
    checkout: &'a Checkout,
    index: &'a Index,
    listings: Listings,
    strict: bool,
    sparse: bool,
}

/// A tracked folder, with its entries in the index.
struct Folder<'a> {
    path: &'a [u8],
    stat: FileStat,
    range: Range<usize>,
}

/// An open folder, from which a path below it is reached without its first `skip` bytes.
#[derive(Clone, Copy)]
struct Base<'a> {
    fd: BorrowedFd<'a>,
    skip: usize,
}

impl Base<'_> {
    fn stat(self, path: &[u8]) -> rustix::io::Result<Option<FileStat>> {
        let stat = rustix::fs::statat(self.fd, &path[self.skip..], AtFlags::SYMLINK_NOFOLLOW);
        unless_gone(stat.map(FileStat::from))
    }

    /// Opens a folder below it, or itself again.
    fn open(self, path: &[u8]) -> rustix::io::Result<Option<OwnedFd>> {
        let inner = path.get(self.skip..).filter(|inner| !inner.is_empty());
        unless_gone(open_dir(self.fd, inner.unwrap_or(b".")))
    }
}

fn unless_gone<T>(result: rustix::io::Result<T>) -> rustix::io::Result<Option<T>> {
    match result {
        Err(Errno::NOENT | Errno::NOTDIR) => Ok(None),
        other => other.map(Some),
    }
}

pub(super) fn open_dir(
    parent: impl AsFd,
    name: impl rustix::path::Arg,
) -> rustix::io::Result<OwnedFd> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    rustix::fs::openat(parent, name, flags, Mode::empty())
}

impl Scan {
    pub fn of(checkout: &Checkout, index: &Index, strict: bool) -> Result<Self> {
        let root = open_dir(CWD, &checkout.root).at(&checkout.root)?;
        let stat = FileStat::from(rustix::fs::fstat(&root).at(&checkout.root)?);
        let listings = Listings::of(checkout, &stat);
        let scanner = Scanner { checkout, index, listings, strict, sparse: checkout.is_sparse() };
        let mut scan = Self::default();
        let top = Folder { path: b"", stat, range: 0..index.len() };
        scanner.visit(Base { fd: root.as_fd(), skip: 0 }, top, &mut scan)?;
        scanner.listings.save(std::mem::take(&mut scan.fingerprints));
        scan.suspects.sort_by(|one, other| one.0.cmp(&other.0));
        scan.suspects.dedup();
        scan.unknown.retain(|path| path != ".git");
        scan.unknown.sort();
        Ok(scan)
    }

    fn absorb(&mut self, other: Self) {
        self.suspects.extend(other.suspects);
        self.unknown.extend(other.unknown);
        self.submodules.extend(other.submodules);
        self.unreadable.extend(other.unreadable);
        self.dir_modes.extend(other.dir_modes);
        self.fingerprints.extend(other.fingerprints);
    }
}

impl Scanner<'_> {
    fn visit(&self, base: Base<'_>, folder: Folder<'_>, scan: &mut Scan) -> Result<()> {
        let path = folder.path;
        match self.compare(base, folder, scan) {
            Err(error) if error.is_permission_denied() && !path.is_empty() => {
                scan.unreadable.push(path.into())
            }
            other => other?,
        }
        Ok(())
    }

    fn compare(&self, outer: Base<'_>, folder: Folder<'_>, scan: &mut Scan) -> Result<()> {
        let skip = if folder.path.is_empty() { 0 } else { folder.path.len() + 1 };
        let mut own = None;
        let steps = folder.path[outer.skip..].split_str("/").count();
        if folder.range.len() * steps >= OPEN_FROM {
            own = self.at(folder.path, outer.open(folder.path))?;
        }
        let base = own.as_ref().map_or(outer, |fd| Base { fd: fd.as_fd(), skip });
        scan.dir_modes.insert(folder.stat.mode);

        let (mut known, mut folders) = (Vec::new(), Vec::new());
        for (name, is_dir, range) in self.index.children(folder.range.clone(), skip) {
            let tracked = self.index.get(range.start);
            let path = &tracked.path[..skip + name.len()];
            match self.at(path, base.stat(path))? {
                Some(stat) if is_dir && stat.is_dir() => {
                    folders.push(Folder { path, stat, range });
                }
                Some(stat) if !is_dir && !stat.is_dir() => {
                    if !tracked.is_proved_by(&stat, self.strict) {
                        scan.suspects.push((path.into(), Some(stat)));
                    }
                }
                Some(stat) if !is_dir && tracked.entry().is_submodule() => {
                    scan.dir_modes.insert(stat.mode);
                    if !files::children(&self.checkout.file(path))?.is_empty() {
                        scan.submodules.push(path.into());
                    }
                }
                _ => {
                    let gone = range.map(|position| self.index.get(position));
                    let gone = gone.filter(|tracked| !(self.sparse && tracked.is_skipped()));
                    scan.suspects.extend(gone.map(|tracked| (tracked.path.into(), None)));
                    continue;
                }
            }
            known.push(name);
        }
        self.find_unknown(base, &folder, known, scan)?;

        // A thread has at most two folders open, since macOS allows only 256 files in all.
        let is_shared = folder.range.len() >= SHARE_FROM;
        let own = own.filter(|_| !is_shared && outer.skip == 0);
        let base = own.as_ref().map_or(outer, |fd| Base { fd: fd.as_fd(), skip });
        if !is_shared {
            return folders.into_iter().try_for_each(|inner| self.visit(base, inner, scan));
        }
        let parts = folders.into_par_iter().try_fold(Scan::default, |mut part, inner| {
            self.visit(base, inner, &mut part).map(|()| part)
        });
        parts.collect::<Result<Vec<_>>>()?.into_iter().for_each(|part| scan.absorb(part));
        Ok(())
    }

    /// Adds what the folder holds besides the `known` names.
    fn find_unknown(
        &self,
        base: Base<'_>,
        folder: &Folder<'_>,
        mut known: Vec<&[u8]>,
        scan: &mut Scan,
    ) -> Result<()> {
        let fingerprint = self.listings.fingerprint(&folder.stat, &known);
        let before = scan.unknown.len();
        if !fingerprint.is_some_and(|fingerprint| self.listings.knows(fingerprint)) {
            let Some(fd) = self.at(folder.path, base.open(folder.path))? else {
                return Ok(());
            };
            known.extend([&b"."[..], b".."]);
            known.sort_unstable();
            for entry in self.at(folder.path, Dir::new(fd))? {
                let entry = self.at(folder.path, entry)?;
                let name = entry.file_name().to_bytes();
                if known.binary_search(&name).is_err() {
                    scan.unknown.push(join(folder.path, name));
                }
            }
        }
        scan.fingerprints.extend(fingerprint.filter(|_| scan.unknown.len() == before));
        Ok(())
    }

    fn at<T>(&self, path: &[u8], result: rustix::io::Result<T>) -> Result<T> {
        result.or_else(|error| Err(error).at(self.checkout.file(path)))
    }
}
