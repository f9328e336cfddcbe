//! Filling worktrees from one that git has filled, so that each file is unpacked and filtered once.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use rustix::io::Errno;

use super::scan::open_dir;
use crate::error::{At, Result};
use crate::git::{Checkout, Index};
use crate::system::{Moment, Stamp, each, platform};

/// Copies made in one pass. Each holds a folder open for every level of every thread.
const AT_ONCE: usize = 4;
/// A file up to this size is read once and written from memory.
const SMALL: u64 = 1 << 20;

/// Copies the tracked files of `source` to each of `copies` and writes their indexes.
/// Every file gets `modified` as its time.
pub(super) fn replicate(
    source: &Checkout,
    index: &Index,
    copies: &[&Checkout],
    modified: Moment,
) -> Result<()> {
    let copier = Copier { source, index, modified, reflinks: AtomicBool::new(true) };
    for copies in copies.chunks(AT_ONCE) {
        let open = |checkout: &Checkout| open_dir(CWD, &checkout.root).at(&checkout.root);
        let targets = copies.iter().map(|copy| open(copy)).collect::<Result<Vec<_>>>()?;
        let stamps = copier.dir(&open(source)?, &targets, 0..index.len(), 0)?;
        each(copies.iter().enumerate(), |(which, copy)| {
            let mut index = index.clone();
            for (position, stamps) in &stamps {
                index.set_stamp(*position, &stamps[which]);
            }
            index.write(&copy.index_file())
        })?;
    }
    Ok(())
}

/// Gives the files at these positions of the index `modified` as their time, and records that.
pub(super) fn restamp(
    checkout: &Checkout,
    index: &mut Index,
    positions: &[usize],
    modified: Moment,
) -> Result<()> {
    let root = open_dir(CWD, &checkout.root).at(&checkout.root)?;
    let stamp = |&position: &usize| {
        let path = index.get(position).path;
        let stat = rustix::fs::utimensat(
            &root,
            path,
            &modified.as_file_times(),
            AtFlags::SYMLINK_NOFOLLOW,
        )
        .and_then(|()| rustix::fs::statat(&root, path, AtFlags::SYMLINK_NOFOLLOW));
        match stat {
            Ok(stat) => Some(Ok((position, Stamp::from(stat)))),
            Err(Errno::NOENT) if index.get(position).is_skipped() => None,
            Err(error) => Some(Err(error).at(checkout.file(path))),
        }
    };
    for (position, stamp) in
        positions.par_iter().with_min_len(512).filter_map(stamp).collect::<Result<Vec<_>>>()?
    {
        index.set_stamp(position, &stamp);
    }
    Ok(())
}

struct Copier<'a> {
    source: &'a Checkout,
    index: &'a Index,
    modified: Moment,
    reflinks: AtomicBool,
}

/// For each entry that has a file, its position and its stamp in each copy.
type Stamps = Vec<(usize, Vec<Stamp>)>;

impl Copier<'_> {
    fn dir(
        &self,
        from: &OwnedFd,
        to: &[OwnedFd],
        range: Range<usize>,
        skip: usize,
    ) -> Result<Stamps> {
        let make_dir = |dir: &OwnedFd, name: &[u8]| {
            rustix::fs::mkdirat(dir, name, Mode::from_raw_mode(0o777))
                .and_then(|()| open_dir(dir, name))
        };
        let (mut stamps, mut folders, mut buffer) = (Vec::new(), Vec::new(), Vec::new());
        for (name, is_dir, range) in self.index.children(range, skip) {
            let tracked = self.index.get(range.start);
            if is_dir {
                folders.push((name, range));
            } else if tracked.is_skipped() {
                continue;
            } else if tracked.entry().is_submodule() {
                to.iter()
                    .try_for_each(|dir| make_dir(dir, name).map(drop))
                    .at(self.source.file(tracked.path))?;
            } else {
                match self.file(from, to, name, &mut buffer) {
                    Ok(copies) => stamps.push((range.start, copies)),
                    Err(error) => return Err(error).at(self.source.file(tracked.path)),
                }
            }
        }
        let below = |(name, range): (&[u8], Range<usize>)| {
            let path = self.source.file(&self.index.get(range.start).path[..skip + name.len()]);
            // A sparse checkout lacks some folders.
            let Some(from) = open_dir(from, name).found_at(&path)? else {
                return Ok(Vec::new());
            };
            let to = to
                .iter()
                .map(|dir| make_dir(dir, name))
                .collect::<Result<Vec<_>, _>>()
                .at(&path)?;
            self.dir(&from, &to, range, skip + name.len() + 1)
        };
        stamps.extend(
            folders.into_par_iter().map(below).collect::<Result<Vec<_>>>()?.into_iter().flatten(),
        );
        Ok(stamps)
    }

    fn file(
        &self,
        from: &OwnedFd,
        to: &[OwnedFd],
        name: &[u8],
        buffer: &mut Vec<u8>,
    ) -> io::Result<Vec<Stamp>> {
        let times = self.modified.as_file_times();
        let mut source =
            match rustix::fs::openat(from, name, OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
            {
                Err(Errno::LOOP) => {
                    let link = rustix::fs::readlinkat(from, name, Vec::new())?;
                    let copy = |dir| {
                        rustix::fs::symlinkat(&link, dir, name)?;
                        rustix::fs::utimensat(dir, name, &times, AtFlags::SYMLINK_NOFOLLOW)?;
                        Ok(rustix::fs::statat(dir, name, AtFlags::SYMLINK_NOFOLLOW)?.into())
                    };
                    return to.iter().map(copy).collect();
                }
                other => File::from(other?),
            };
        let original = Stamp::from(rustix::fs::fstat(&source)?);
        let mode = Mode::from_raw_mode(if original.mode & 0o100 == 0 { 0o666 } else { 0o777 });
        buffer.clear();
        let copy = |dir| {
            let mut target = File::from(rustix::fs::openat(
                dir,
                name,
                OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC,
                mode,
            )?);
            if !(self.reflinks.load(Ordering::Relaxed) && platform::reflink(&source, &target)) {
                self.reflinks.store(false, Ordering::Relaxed);
                if original.size > SMALL {
                    source.rewind()?;
                    io::copy(&mut source, &mut target)?;
                } else {
                    if buffer.is_empty() {
                        buffer.resize(original.size as usize, 0);
                        source.read_exact(buffer)?;
                    }
                    target.write_all(buffer)?;
                }
            }
            rustix::fs::futimens(&target, &times)?;
            Ok(rustix::fs::fstat(&target)?.into())
        };
        to.iter().map(copy).collect()
    }
}
