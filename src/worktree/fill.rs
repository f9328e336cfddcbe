//! Filling several worktrees at once, so that each file is unpacked and filtered only once.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use rustix::io::Errno;

use super::scan::open_dir;
use crate::error::{At, Result};
use crate::git::{Checkout, Entry, Index, Oid, Repo};
use crate::system::{FileStat, Timestamp, each, platform};

/// Worktrees filled in one pass. Each holds a folder open for every level of every thread.
const AT_ONCE: usize = 4;
/// A file up to this size is read once and written from memory.
const SMALL: u64 = 1 << 20;

/// Gives each of the empty `drafts` the files and the index of `tree`, and gives that index.
/// Every file gets `modified` as its time. `user_checkout` is the user's checkout.
pub(super) fn fill(
    repo: &Repo,
    user_checkout: &Checkout,
    tree: Oid,
    drafts: &[&Checkout],
    modified: Timestamp,
) -> Result<Index> {
    let first = drafts[0];
    let (index, mut filled) = match first.verbatim_index(repo, tree)? {
        Some(index) => (index, 0),
        None => {
            first.fill_new(repo, &user_checkout.root, tree)?;
            let mut index = Index::read(repo, &first.index_file())?;
            let all: Vec<_> = (0..index.len()).collect();
            set_times(first, &mut index, &all, modified)?;
            index.clone().write(&first.index_file())?;
            (index, 1)
        }
    };
    let writer = Writer { repo, first, index: &index, modified, reflinks: AtomicBool::new(true) };
    let open = |checkout: &&Checkout| open_dir(CWD, &checkout.root).at(&checkout.root);
    for batch in drafts[filled..].chunks(AT_ONCE) {
        let source = (filled > 0).then(|| open(&first)).transpose()?;
        let targets = batch.iter().map(open).collect::<Result<Vec<_>>>()?;
        let stats = writer.dir(source.as_ref(), &targets, 0..index.len(), 0)?;
        each(batch.iter().enumerate(), |(which, draft)| {
            let mut index = index.clone();
            for (position, stats) in &stats {
                index.set_stat(*position, &stats[which]);
            }
            index.write(&draft.index_file())
        })?;
        filled += batch.len();
    }
    Ok(index)
}

/// Gives the files at these positions of the index `modified` as their time, and records that.
pub(super) fn set_times(
    checkout: &Checkout,
    index: &mut Index,
    positions: &[usize],
    modified: Timestamp,
) -> Result<()> {
    let root = open_dir(CWD, &checkout.root).at(&checkout.root)?;
    let stat = |&position: &usize| {
        let path = index.get(position).path;
        let stat = rustix::fs::utimensat(
            &root,
            path,
            &modified.as_file_times(),
            AtFlags::SYMLINK_NOFOLLOW,
        )
        .and_then(|()| rustix::fs::statat(&root, path, AtFlags::SYMLINK_NOFOLLOW));
        match stat {
            Ok(stat) => Some(Ok((position, FileStat::from(stat)))),
            Err(Errno::NOENT) if index.get(position).is_skipped() => None,
            Err(error) => Some(Err(error).at(checkout.file(path))),
        }
    };
    for (position, stat) in
        positions.par_iter().with_min_len(512).filter_map(stat).collect::<Result<Vec<_>>>()?
    {
        index.set_stat(position, &stat);
    }
    Ok(())
}

struct Writer<'a> {
    repo: &'a Repo,
    /// The first worktree to be filled, which later ones are copied from.
    first: &'a Checkout,
    index: &'a Index,
    modified: Timestamp,
    reflinks: AtomicBool,
}

/// For each entry that has a file, its position and its stat in each worktree.
type Stats = Vec<(usize, Vec<FileStat>)>;

impl Writer<'_> {
    /// Writes the entries in `range` into each of `to`: copied from a folder, or else unpacked.
    fn dir(
        &self,
        from: Option<&OwnedFd>,
        to: &[OwnedFd],
        range: Range<usize>,
        skip: usize,
    ) -> Result<Stats> {
        let make_dirs = |name: &[u8]| {
            let make = |dir| {
                rustix::fs::mkdirat(dir, name, Mode::from_raw_mode(0o777))
                    .and_then(|()| open_dir(dir, name))
            };
            to.iter().map(make).collect::<Result<Vec<_>, _>>()
        };
        let child = |(name, is_dir, range): (&[u8], bool, Range<usize>)| {
            let tracked = self.index.get(range.start);
            let (path, entry) =
                (self.first.file(&tracked.path[..skip + name.len()]), tracked.entry());
            if is_dir {
                // A sparse checkout lacks some folders.
                let Some(from) =
                    from.map(|from| open_dir(from, name)).transpose().found_at(&path)?
                else {
                    return Ok(Vec::new());
                };
                return self.dir(
                    from.as_ref(),
                    &make_dirs(name).at(&path)?,
                    range,
                    skip + name.len() + 1,
                );
            }
            let stats = match from {
                _ if tracked.is_skipped() => return Ok(Vec::new()),
                _ if entry.is_submodule() => return make_dirs(name).at(&path).map(|_| Vec::new()),
                Some(from) => self.copy(from, to, name, entry).at(&path)?,
                None => self.unpack(to, name, entry, &path)?,
            };
            Ok(vec![(range.start, stats)])
        };
        let (folders, files): (Vec<_>, Vec<_>) =
            self.index.children(range, skip).partition(|(_, is_dir, _)| *is_dir);
        // Threads that create files in one folder would wait for each other.
        let mut stats = files.into_iter().map(child).collect::<Result<Vec<_>>>()?;
        stats.extend(folders.into_par_iter().map(child).collect::<Result<Vec<_>>>()?);
        Ok(stats.into_iter().flatten().collect())
    }

    fn unpack(
        &self,
        to: &[OwnedFd],
        name: &[u8],
        entry: Entry,
        path: &Path,
    ) -> Result<Vec<FileStat>> {
        if entry.mode == Entry::LINK {
            return self.link(to, name, &self.repo.blob(entry.id)?).at(path);
        }
        let (mut first, content) =
            (create(&to[0], name, entry).at(path)?, self.repo.small_blob(entry.id)?);
        match &content {
            Some(content) => first.write_all(content).at(path)?,
            None => drop(self.repo.stream_blob(entry.id, |blob| io::copy(blob, &mut first))?),
        }
        let stat = self.finish(&first).at(path)?;
        let others =
            self.duplicate(&mut first, stat.size, content, &to[1..], name, entry).at(path)?;
        Ok([vec![stat], others].concat())
    }

    fn copy(
        &self,
        from: &OwnedFd,
        to: &[OwnedFd],
        name: &[u8],
        entry: Entry,
    ) -> io::Result<Vec<FileStat>> {
        match rustix::fs::openat(from, name, OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()) {
            Err(Errno::LOOP) => {
                self.link(to, name, rustix::fs::readlinkat(from, name, Vec::new())?.as_bytes())
            }
            opened => {
                let mut source = File::from(opened?);
                let size = FileStat::from(rustix::fs::fstat(&source)?).size;
                self.duplicate(&mut source, size, None, to, name, entry)
            }
        }
    }

    /// Copies `source`, whose `content` may be at hand already, into each of `to`.
    fn duplicate(
        &self,
        source: &mut File,
        size: u64,
        mut content: Option<Vec<u8>>,
        to: &[OwnedFd],
        name: &[u8],
        entry: Entry,
    ) -> io::Result<Vec<FileStat>> {
        let copy = |dir| {
            let mut target = create(dir, name, entry)?;
            if self.reflinks.load(Ordering::Relaxed) && platform::reflink(source, &target) {
                return self.finish(&target);
            }
            self.reflinks.store(false, Ordering::Relaxed);
            if content.is_none() && size <= SMALL {
                source.read_exact_at(content.insert(vec![0; size as usize]), 0)?;
            }
            match &content {
                Some(content) => target.write_all(content)?,
                None => source.rewind().and_then(|()| io::copy(source, &mut target)).map(drop)?,
            }
            self.finish(&target)
        };
        to.iter().map(copy).collect()
    }

    fn link(&self, to: &[OwnedFd], name: &[u8], target: &[u8]) -> io::Result<Vec<FileStat>> {
        let link = |dir| {
            rustix::fs::symlinkat(target, dir, name)?;
            rustix::fs::utimensat(
                dir,
                name,
                &self.modified.as_file_times(),
                AtFlags::SYMLINK_NOFOLLOW,
            )?;
            Ok(rustix::fs::statat(dir, name, AtFlags::SYMLINK_NOFOLLOW)?.into())
        };
        to.iter().map(link).collect()
    }

    fn finish(&self, file: &File) -> io::Result<FileStat> {
        rustix::fs::futimens(file, &self.modified.as_file_times())?;
        Ok(rustix::fs::fstat(file)?.into())
    }
}

fn create(dir: &OwnedFd, name: &[u8], entry: Entry) -> io::Result<File> {
    let flags = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(dir, name, flags, Mode::from_raw_mode(entry.permissions() as _))?.into())
}
