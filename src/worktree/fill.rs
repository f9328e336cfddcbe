//! Filling several worktrees at once, so that each file is unpacked and filtered only once.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use rustix::io::Errno;
use rustix::process::{Resource, getrlimit};

use super::scan::open_dir;
use crate::error::{At, Error, Result};
use crate::git::{Checkout, Entry, Index, Oid, Repo};
use crate::system::{FileStat, Timestamp, each, files, platform};

/// Worktrees filled in one pass. Each thread holds a folder of each open.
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
    let by_git = |draft: &Checkout| {
        draft.fill_new(repo, &user_checkout.root, tree)?;
        let mut index = Index::read(repo, &draft.index_file())?;
        let all: Vec<_> = (0..index.len()).collect();
        set_times(draft, &mut index, &all, modified)?;
        index.clone().write(&draft.index_file()).map(|()| index)
    };
    let (index, filled) = match drafts[0].verbatim_index(repo, tree)? {
        Some(index) => (index, 0),
        None => (by_git(drafts[0])?, 1),
    };
    let writer = Writer { repo, first: drafts[0], index: &index, modified, clones: true.into() };
    match writer.fill(drafts, filled) {
        // The file system takes two of the tree's names for one, and git decides what then stays.
        Err(Error::Io { source, .. }) if source.kind() == io::ErrorKind::AlreadyExists => {
            for draft in &drafts[filled..] {
                [&draft.root, &draft.index_file()]
                    .into_iter()
                    .try_for_each(|it| files::remove(it))?;
                fs::create_dir(&draft.root).at(&draft.root)?;
                by_git(draft)?;
            }
        }
        other => other?,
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
    let (path_at, times) = (|position| index.get(position).path, modified.as_file_times());
    // Where two names find one file, its stat is final only once all times are set.
    let set = |&position: &usize| {
        rustix::fs::utimensat(&root, path_at(position), &times, AtFlags::SYMLINK_NOFOLLOW)
    };
    let outcomes: Vec<_> = positions.par_iter().with_min_len(512).map(set).collect();
    let stat = |(&position, outcome): (&usize, rustix::io::Result<()>)| {
        let path = path_at(position);
        let stat =
            outcome.and_then(|()| rustix::fs::statat(&root, path, AtFlags::SYMLINK_NOFOLLOW));
        match stat {
            Ok(stat) => Some(Ok((position, FileStat::from(stat)))),
            Err(Errno::NOENT) if index.get(position).is_skipped() => None,
            Err(error) => Some(Err(error).at(checkout.file(path))),
        }
    };
    for (position, stat) in positions
        .par_iter()
        .zip(outcomes)
        .with_min_len(512)
        .filter_map(stat)
        .collect::<Result<Vec<_>>>()?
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
    /// Until it fails, files are made to share their blocks.
    clones: AtomicBool,
}

/// For each entry that has a file, its position and its stat in each worktree.
type Stats = Vec<(usize, Vec<FileStat>)>;

impl Writer<'_> {
    /// Fills all but the first `filled` of `drafts`.
    fn fill(&self, drafts: &[&Checkout], mut filled: usize) -> Result<()> {
        let open = |checkout: &&Checkout| open_dir(CWD, &checkout.root).at(&checkout.root);
        // macOS allows a shell's commands 256 open files.
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).saturating_sub(32);
        let per_thread = limit / rayon::current_num_threads() as u64;
        let at_once = per_thread.saturating_sub(4).clamp(1, AT_ONCE as u64) as usize;
        for batch in drafts[filled..].chunks(at_once) {
            let source = (filled > 0).then(|| open(&self.first)).transpose()?;
            let targets = batch.iter().map(open).collect::<Result<Vec<_>>>()?;
            let stats = self.dir((source.as_ref(), &targets), b".", 0..self.index.len(), 0)?;
            each(batch.iter().enumerate(), |(which, draft)| {
                let mut index = self.index.clone();
                for (position, stats) in &stats {
                    index.set_stat(*position, &stats[which]);
                }
                index.write(&draft.index_file())
            })?;
            filled += batch.len();
        }
        Ok(())
    }

    /// Writes the entries in `range`, which are in the folder `dir`. `tops` has the worktree to copy
    /// them from, unless they are to be unpacked, and those that get them.
    fn dir(
        &self,
        tops: (Option<&OwnedFd>, &[OwnedFd]),
        dir: &[u8],
        range: Range<usize>,
        skip: usize,
    ) -> Result<Stats> {
        let place = self.first.file(dir);
        let from = tops.0.map(|top| open_dir(top, dir)).transpose().at(&place)?;
        let to = tops
            .1
            .iter()
            .map(|top| open_dir(top, dir))
            .collect::<Result<Vec<_>, _>>()
            .at(&place)?;
        let make_dirs = |name: &[u8]| {
            let make = |dir| rustix::fs::mkdirat(dir, name, Mode::from_raw_mode(0o777));
            to.iter().try_for_each(make).at(&place)
        };
        let (mut files, mut folders) = (Vec::new(), Vec::new());
        for (name, is_dir, range) in self.index.children(range, skip) {
            let tracked = self.index.get(range.start);
            let (path, entry) = (&tracked.path[..skip + name.len()], tracked.entry());
            // A sparse checkout lacks some files and folders.
            if range.clone().all(|position| self.index.get(position).is_skipped()) {
                continue;
            } else if is_dir || entry.is_submodule() {
                make_dirs(name)?;
                folders.extend(is_dir.then_some((path, range)));
            } else {
                files.push((range.start, name, entry, self.first.file(path)));
            }
        }
        let write = move |(position, name, entry, file): (_, &[u8], _, PathBuf)| match &from {
            Some(from) => Ok((position, self.copy(from, &to, name, entry).at(file)?)),
            None => Ok((position, self.unpack(&to, name, entry, &file)?)),
        };
        // Threads that create files in one folder would wait for each other, so each takes a folder.
        let inner = folders
            .into_par_iter()
            .map(|(path, range)| self.dir(tops, path, range, path.len() + 1));
        let (own, inner) = rayon::join(
            || files.into_iter().map(write).collect::<Result<Stats>>(),
            || inner.collect::<Result<Vec<_>>>(),
        );
        Ok(inner?.into_iter().flatten().chain(own?).collect())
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
            let create = || create(dir, name, entry);
            let (mut target, is_clone) = if self.clones.load(Ordering::Relaxed) {
                platform::clone_file(source, (dir, name), create)?
            } else {
                (create()?, false)
            };
            if is_clone {
                return self.finish(&target);
            }
            self.clones.store(false, Ordering::Relaxed);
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
