//! Index files, read and written in process.

use std::io::{BufWriter, Write};
use std::path::Path;

use bstr::{BString, ByteSlice};
use gix_index::entry::{Flags, Mode, Stat, stat::Time};
use gix_index::extension::Tree as CachedTree;

use super::{Change, Entry, Oid, Repo};
use crate::error::{At, Error, Result};
use crate::system::files;
use crate::system::{FileStat, Timestamp};

#[derive(Clone)]
pub(crate) struct Index(gix_index::State);

/// One entry of an index.
#[derive(Clone, Copy)]
pub(crate) struct Tracked<'a> {
    pub path: &'a [u8],
    raw: &'a gix_index::Entry,
    written: Timestamp,
}

impl Tracked<'_> {
    pub fn entry(&self) -> Entry {
        Entry { mode: self.raw.mode.bits(), id: Oid(self.raw.id) }
    }

    pub fn is_unmerged(&self) -> bool {
        self.raw.stage_raw() != 0
    }

    /// Whether sparse checkout, or the user, told git not to look at the file.
    pub fn is_skipped(&self) -> bool {
        self.raw.flags.contains(Flags::SKIP_WORKTREE)
    }

    pub fn size(&self) -> u64 {
        self.raw.stat.size.into()
    }

    /// Whether the file is the one that was recorded, and nobody has written in it since.
    pub fn has_inode_and_time_of(&self, stat: &FileStat) -> bool {
        let (was, is) = (&self.raw.stat, stat_of(stat));
        (was.ino, was.mtime) == (is.ino, is.mtime)
    }

    /// The lower half of its file's inode number.
    pub fn inode(&self) -> u32 {
        self.raw.stat.ino
    }

    /// Whether `stat` proves that the file still is this entry. No flag of the entry can make
    /// it so. Unless `strict`, the change time counts in whole seconds, as it does for git.
    pub fn is_proved_by(&self, stat: &FileStat, strict: bool) -> bool {
        let (was, is) = (&self.raw.stat, stat_of(stat));
        let executable = stat.mode & 0o100 != 0;
        let same_kind = match stat.kind() {
            rustix::fs::FileType::RegularFile => {
                self.raw.mode == if executable { Mode::FILE_EXECUTABLE } else { Mode::FILE }
            }
            rustix::fs::FileType::Symlink => self.raw.mode == Mode::SYMLINK,
            _ => false,
        };
        same_kind
            && (was.mtime, was.ctime.secs, was.size, was.ino) == (is.mtime, is.ctime.secs, is.size, is.ino)
            && (!strict || was.ctime.nsecs == is.ctime.nsecs)
            // A file no older than the index may have changed again within the same tick.
            && stat.modified < self.written
            // Git records a size of zero for an entry that it does not trust.
            && (was.size != 0 || self.raw.id.is_empty_blob())
            && !self.is_unmerged()
            && !self.raw.flags.contains(Flags::INTENT_TO_ADD)
    }
}

fn stat_of(stat: &FileStat) -> Stat {
    let time = |time: Timestamp| Time { secs: time.0 as u32, nsecs: time.1 };
    Stat {
        mtime: time(stat.modified),
        ctime: time(stat.changed),
        dev: stat.device as u32,
        ino: stat.inode as u32,
        uid: stat.user,
        gid: stat.group,
        size: stat.size as u32,
    }
}

impl Index {
    /// Reads an index and checks its checksum. A sparse index is expanded.
    pub fn read(repo: &Repo, file: &Path) -> Result<Self> {
        let options = gix_index::decode::Options { thread_limit: Some(1), ..Default::default() };
        let read = gix_index::File::at(file, repo.hash, false, options);
        let mut index = Self(
            read.map_err(|error| {
                Error::git(format!("reading the index {}", file.display()), error)
            })?
            .into_parts()
            .0,
        );
        if index.0.is_sparse() {
            let folders = index.iter().filter(|tracked| tracked.entry().is_tree());
            let folders: Vec<_> =
                folders.map(|tracked| (tracked.path.to_vec(), tracked.entry().id)).collect();
            index.0.remove_tree();
            index.0.remove_entries(|_, _, entry| entry.mode == Mode::DIR);
            for (dir, tree) in folders {
                for (path, entry) in repo.walk(tree, &|_| true)? {
                    index.push(
                        &[&dir[..], &path].concat(),
                        entry,
                        Flags::SKIP_WORKTREE | Flags::EXTENDED,
                    );
                }
            }
            index.0.sort_entries();
        }
        Ok(index)
    }

    /// An index of just these entries, which proves nothing about any file.
    pub fn of<'a>(repo: &Repo, entries: impl IntoIterator<Item = (&'a [u8], Entry)>) -> Self {
        let mut index = Self(gix_index::State::new(repo.hash));
        for (path, entry) in entries.into_iter().collect::<std::collections::BTreeMap<_, _>>() {
            index.push(path, entry, Flags::empty());
        }
        index
    }

    /// The index of a whole tree, which proves nothing about any file.
    pub(super) fn of_tree(repo: &Repo, tree: Oid) -> Result<Self> {
        // An index can be given a cache of trees only by reading one. This is the least of both.
        let empty =
            [b"DIRC\0\0\0\x02\0\0\0\0TREE\0\0\0\x06\0-1 0\n", repo.hash.null().as_bytes()].concat();
        let now = gix_index::State::new(repo.hash).timestamp();
        let (state, _) = gix_index::State::from_bytes(&empty, now, repo.hash, Default::default())
            .map_err(|error| Error::git("making an index", error))?;
        let mut index = Self(state);
        index.advance(repo, &repo.diff(Oid(repo.hash.empty_tree()), tree)?, tree).map(|()| index)
    }

    /// Whether writing it again would lose nothing, and no entry is marked in any way.
    pub(super) fn is_plain(&self) -> bool {
        let state = &self.0;
        state.version() == gix_index::Version::V2
            && state.resolve_undo().is_none()
            && state.untracked().is_none()
            && state.fs_monitor().is_none()
            && state.entries().iter().all(|entry| (entry.flags - Flags::PATH_LEN).is_empty())
    }

    /// Its `.gitattributes` files.
    pub fn attributes(&self) -> Vec<(&[u8], Entry)> {
        let files = self.iter().filter(|tracked| tracked.path.ends_with(b".gitattributes"));
        files
            .map(|tracked| (tracked.path, tracked.entry()))
            .filter(|(_, entry)| entry.is_file())
            .collect()
    }

    fn push(&mut self, path: &[u8], entry: Entry, flags: Flags) {
        self.0.dangerously_push_entry(
            Stat::default(),
            entry.id.0,
            flags,
            Mode::from_bits_retain(entry.mode),
            path.as_bstr(),
        );
    }

    pub fn len(&self) -> usize {
        self.0.entries().len()
    }

    pub fn get(&self, position: usize) -> Tracked<'_> {
        let (raw, written) = (self.0.entry(position), self.0.timestamp());
        Tracked {
            path: raw.path(&self.0),
            raw,
            written: Timestamp(written.unix_seconds(), written.nanoseconds()),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Tracked<'_>> {
        (0..self.len()).map(|position| self.get(position))
    }

    pub fn position(&self, path: &[u8]) -> Option<usize> {
        self.0.entry_index_by_path(path.as_bstr()).ok()
    }

    pub fn find(&self, path: &[u8]) -> Option<Tracked<'_>> {
        self.position(path).map(|position| self.get(position))
    }

    /// Splits the entries in `range`, which share their first `skip` bytes, by their next name.
    /// Gives the name, whether it is a folder, and its entries.
    pub fn children(
        &self,
        range: std::ops::Range<usize>,
        skip: usize,
    ) -> impl Iterator<Item = (&[u8], bool, std::ops::Range<usize>)> {
        let mut next = range.start;
        std::iter::from_fn(move || {
            let (start, rest) = (next, self.0.entries().get(next..range.end)?);
            let path: &[u8] = rest.first()?.path(&self.0);
            let slash = path[skip..].find_byte(b'/').map(|at| skip + at);
            next += match slash {
                Some(slash) => {
                    let is_inside =
                        |entry: &gix_index::Entry| entry.path(&self.0).starts_with(&path[..=slash]);
                    // Most folders are small, so the search starts with the nearest entries.
                    let mut bound = 8;
                    while rest.get(bound).is_some_and(is_inside) {
                        bound *= 8;
                    }
                    rest[..bound.min(rest.len())].partition_point(is_inside)
                }
                None if rest[0].stage_raw() == 0 => 1,
                None => rest.iter().take_while(|entry| entry.path(&self.0) == path).count(),
            };
            Some((&path[skip..slash.unwrap_or(path.len())], slash.is_some(), start..next))
        })
    }

    /// The tree that `git write-tree` would give. Of an unmerged path it has the last stage.
    pub fn tree(&self, repo: &Repo) -> Result<Oid> {
        self.subtree(repo, 0..self.len(), 0, self.0.tree())
    }

    fn subtree(
        &self,
        repo: &Repo,
        range: std::ops::Range<usize>,
        skip: usize,
        cached: Option<&CachedTree>,
    ) -> Result<Oid> {
        if let Some(cached) = cached.filter(|cached| cached.num_entries == Some(range.len() as u32))
        {
            return Ok(Oid(cached.id));
        }
        let mut entries = std::collections::BTreeMap::<BString, _>::new();
        for (name, is_dir, range) in self.children(range, skip) {
            if is_dir {
                let cached = cached.and_then(|cached| {
                    cached.children.iter().find(|child| &child.name[..] == name)
                });
                let id = self.subtree(repo, range, skip + name.len() + 1, cached)?;
                entries.extend(
                    (!id.0.is_empty_tree()).then(|| (name.into(), Entry { mode: Entry::TREE, id })),
                );
            } else if let Some(last) = Some(self.get(range.end - 1))
                .filter(|last| !last.raw.flags.contains(Flags::INTENT_TO_ADD))
            {
                entries.insert(name.into(), last.entry());
            }
        }
        // An index with no cache would otherwise get a loose copy of every tree.
        repo.write_tree(entries, |id| Ok(self.0.tree().is_none() && repo.has_object(id)?))
    }

    /// Makes this the index of `tree`, given the `changes` that lead there.
    pub fn advance(&mut self, repo: &Repo, changes: &[Change], tree: Oid) -> Result<()> {
        let mut reshaped = false;
        let known: Vec<_> = changes.iter().map(|change| self.position(&change.path)).collect();
        for (change, position) in changes.iter().zip(known) {
            match (position, change.new) {
                (Some(position), Some(new)) => {
                    let raw = &mut self.0.entries_mut()[position];
                    (raw.id, raw.mode, raw.stat) =
                        (new.id.0, Mode::from_bits_retain(new.mode), Stat::default());
                }
                (Some(position), None) => self.0.entries_mut()[position].flags |= Flags::REMOVE,
                (None, Some(new)) => self.push(&change.path, new, Flags::empty()),
                (None, None) => {}
            }
            reshaped |= position.is_some() != change.new.is_some();
        }
        if reshaped {
            self.0.remove_entries(|_, _, entry| entry.flags.contains(Flags::REMOVE));
            self.0.sort_entries();
        }
        if let Some(cached) = self.0.tree_mut() {
            recache(repo, cached, tree)?;
        }
        Ok(())
    }

    /// Records what `stat` says of the file of the entry at `position`.
    pub fn set_stat(&mut self, position: usize, stat: &FileStat) {
        self.0.entries_mut()[position].stat = stat_of(stat);
    }

    pub fn write(self, path: &Path) -> Result<()> {
        let extensions = gix_index::write::Extensions::Given {
            tree_cache: true,
            untracked_cache: false,
            end_of_index_entry: true,
        };
        files::remove(path)?;
        let mut out = BufWriter::with_capacity(1 << 16, files::create(path)?);
        let written = gix_index::File::from_state(self.0, path)
            .write_to(&mut out, gix_index::write::Options { extensions, skip_hash: false });
        written
            .map_err(|error| Error::git(format!("writing the index {}", path.display()), error))?;
        out.flush().at(path)
    }
}

/// Brings an index's cache of trees up to `tree`, reading only the trees that differ.
fn recache(repo: &Repo, cached: &mut CachedTree, tree: Oid) -> Result<u32> {
    if let Some(count) = cached.num_entries.filter(|_| cached.id == tree.0) {
        return Ok(count);
    }
    let mut old: std::collections::HashMap<_, _> =
        cached.children.drain(..).map(|child| (child.name.to_vec(), child)).collect();
    let mut count = 0;
    for (name, entry) in repo.list(tree)? {
        if entry.is_tree() {
            let fresh = || CachedTree {
                name: name.as_slice().into(),
                id: entry.id.0,
                num_entries: None,
                children: Vec::new(),
            };
            let mut child = old.remove(name.as_slice()).unwrap_or_else(fresh);
            count += recache(repo, &mut child, entry.id)?;
            cached.children.push(child);
        } else {
            count += 1;
        }
    }
    (cached.id, cached.num_entries) = (tree.0, Some(count));
    Ok(count)
}
