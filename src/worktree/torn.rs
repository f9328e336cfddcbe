//! Mending a worktree whose files a power cut has left empty or half written.
//!
//! Flushing a new worktree would take longer than making it, and all its files can be written
//! again. Left torn, they would pass for the slice's changes. So its record is flushed, with the
//! index that it was born with, and gets one file that is not. That holds which start of the machine
//! this is, so after any power cut it is empty or out of date.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rustix::fs::{SeekFrom, seek};

use crate::error::{At, Result};
use crate::git::{Checkout, Index, Repo, is_scratch};
use crate::system::{FileStat, both, disk, files, moving, platform, unique};

const UNFLUSHED: &str = "slicetree-unflushed";

/// In a worktree's record, the index that it was born with.
pub(super) fn birth_index(worktree: &Checkout) -> PathBuf {
    worktree.git_dir.join("slicetree-birth-index")
}

pub(super) fn keep_birth_index(draft: &Checkout) -> Result<()> {
    // Git replaces an index and never writes into one, so a link will do.
    let (index, kept) = (draft.index_file(), birth_index(draft));
    fs::hard_link(&index, &kept).or_else(|_| files::copy(&index, &kept))
}

/// Makes worktrees that are built safe to be put in place.
pub(crate) fn flush_records<'a>(drafts: impl Iterator<Item = &'a Checkout> + Clone) -> Result<()> {
    let mut parts = Vec::new();
    for draft in drafts.clone() {
        parts.extend(disk::files_below(&draft.git_dir)?);
    }
    // These may be on another file system.
    let links = Vec::from_iter(drafts.clone().map(|draft| draft.root.join(".git")));
    let (parts, links) = both(|| disk::flush(&parts), || disk::flush(&links));
    parts.and(links)?;
    drafts
        .into_iter()
        .try_for_each(|it| files::write(&it.git_dir.join(UNFLUSHED), platform::boot()))
}

/// Whether the power may have failed before the files of the worktree with this record were on disk.
pub(crate) fn may_be_torn(record: &Path) -> bool {
    fs::read(record.join(UNFLUSHED)).is_ok_and(|text| text != platform::boot().as_bytes())
}

/// Mends every slice's worktree. A failure shows again when that worktree is used.
pub(crate) fn mend_all(repo: &Repo) {
    let records = files::children(&repo.records_dir()).unwrap_or_default();
    for record in records.iter().filter(|it| may_be_torn(it) && !is_scratch(&files::name_of(it))) {
        let _ = Checkout::of_record(record).unwrap_or_default().map(|it| mend(repo, &it));
    }
}

/// Writes anew each file that nobody has written since its birth, and that has lost content.
pub(super) fn mend(repo: &Repo, worktree: &Checkout) -> Result<()> {
    if repo.is_confined() || !may_be_torn(&worktree.git_dir) {
        return Ok(());
    }
    // Git does not flush the index. What was staged is gone with it.
    if worktree.index_file().metadata().is_ok_and(|it| it.len() == 0) {
        worktree.rebuild_index()?;
    }
    let index = Index::read(repo, &birth_index(worktree))?;
    let born = index.iter().filter(|tracked| tracked.entry().is_file());
    let born: HashMap<_, _> = born.map(|tracked| (tracked.inode(), tracked)).collect();
    // A file may have been renamed since.
    let now = Index::read(repo, &worktree.index_file())?;
    let mut paths = BTreeSet::from_iter(worktree.untracked(&[".".into()])?.0);
    paths.extend(index.iter().chain(now.iter()).map(|tracked| tracked.path.into()));
    let mut torn = Vec::new();
    for file in paths.iter().map(|path| worktree.file(path)) {
        let has_hole = |size| {
            let hole = File::open(&file).ok().and_then(|it| seek(it, SeekFrom::Hole(0)).ok());
            hole.is_some_and(|hole| hole < size)
        };
        if let Some(stat) = FileStat::of(&file).unwrap_or_default()
            && let Some(tracked) = born.get(&(stat.inode as u32))
            && tracked.has_inode_and_time_of(&stat)
            && (stat.size < tracked.size() || has_hole(stat.size))
        {
            torn.push(((tracked.path, tracked.entry()), file, stat));
        }
    }

    let staging = worktree.with_root(&worktree.git_dir.join(unique()));
    files::make_dirs(&staging.root)?;
    let entries = Vec::from_iter(BTreeMap::from_iter(torn.iter().map(|(entry, ..)| *entry)));
    staging.write_files(repo, &worktree.root, &entries, &index.attributes())?;
    for ((path, _), file, stat) in torn {
        let whole = staging.file(path);
        let [left, all] = [&file, &whole]
            .map(|it| if stat.size == 0 { Ok(Vec::new()) } else { fs::read(it).at(it) });
        let (left, all) = (left?, all?);
        let is_part = left.len() <= all.len()
            && left.iter().zip(&all).all(|(left, all)| *left == 0 || left == all);
        if is_part && FileStat::of(&file)? == Some(stat) {
            let copy = staging.root.join(unique());
            files::replace(&copy, &fs::read(&whole).at(&whole)?, &file.metadata().at(&file)?)?;
            moving::install(&copy, &file)?;
        }
    }
    files::remove(&staging.root)?;
    disk::flush_names(&worktree.root)?;
    // It may be another machine, such as a virtual one, that has not flushed them yet.
    files::write(&worktree.git_dir.join(UNFLUSHED), platform::boot())
}
