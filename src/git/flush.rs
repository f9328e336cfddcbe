//! Loose objects and power cuts. Git flushes packs, but no loose object.
//!
//! The time of the file `slicetree/flushed` says up to when they are known to be on disk, whoever
//! wrote them. Its text says since which start of the machine.

use std::fs::{self, File};
use std::io::{
    self,
    ErrorKind::{InvalidInput, UnexpectedEof},
};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{Oid, Repo};
use crate::error::{At, Result};
use crate::system::{FileStat, Timestamp, disk, files, platform, unique};

impl Repo {
    fn flush_mark(&self) -> PathBuf {
        self.common_dir.join("slicetree/flushed")
    }

    /// A mark that is later than `now` says nothing, since the clock has been set back.
    fn flushed_until(&self, now: Timestamp) -> Result<Timestamp> {
        let marked = FileStat::of(&self.flush_mark())?.map(|stat| stat.modified);
        Ok(marked.filter(|it| *it <= now).unwrap_or_default())
    }

    /// Comes before a ref or the stored state names a new object.
    pub fn flush_objects(&self) -> Result<()> {
        let mark = self.flush_mark();
        // The next mark has the file system's own time from before the search.
        let next = mark.with_file_name(format!("work/{}", unique()));
        files::write(&next, platform::boot())?;
        let since =
            self.flushed_until(FileStat::of(&next)?.map(|it| it.modified).unwrap_or_default())?;
        let mut new = changed_since(&self.common_dir.join("objects"), 1, since)?;
        if !new.is_empty() {
            new.extend(changed_since(&self.lfs_objects(&self.common_dir), 2, since)?);
        }
        disk::flush(&new)?;
        // Writing over a file makes ext4 flush it. With no mark, all objects are flushed again.
        files::remove(&mark)?;
        fs::rename(&next, &mark).found_at(&mark).map(drop)
    }

    /// Makes temporary files, which `git gc` deletes, of the objects that a power cut has left empty
    /// or half written. Git fails on one, and does not write it anew for as long as it is there.
    pub fn retire_torn_objects(&self) -> Result<()> {
        let (mark, dir) = (self.flush_mark(), self.common_dir.join("objects"));
        if !mark.with_file_name("").exists() {
            return Ok(());
        }
        let has_restarted = fs::read(&mark).is_ok_and(|text| text != platform::boot().as_bytes());
        for file in changed_since(&dir, 1, self.flushed_until(Timestamp::now())?)? {
            let name = files::name_of(file.parent().unwrap_or(&file)) + &files::name_of(&file);
            let is_empty = file.metadata().is_ok_and(|it| it.len() == 0);
            if Oid::parse(name.as_bytes()).is_ok() && (is_empty || has_restarted && is_torn(&file))
            {
                fs::rename(&file, file.with_file_name(format!("tmp_obj_{}", unique())))
                    .found_at(&file)?;
            }
        }
        if has_restarted { self.flush_objects() } else { Ok(()) }
    }

    /// Where git-lfs keeps the content of large files for this git directory.
    pub(super) fn lfs_objects(&self, git_dir: &Path) -> PathBuf {
        git_dir.join(self.config.path("lfs.storage").unwrap_or("lfs".into())).join("objects")
    }
}

/// Only a fault in the content counts, not a failure to read it.
fn is_torn(object: &Path) -> bool {
    let inflate = |file| io::copy(&mut flate2::read::ZlibDecoder::new(file), &mut io::sink());
    let is_fault = |it: io::Error| {
        matches!(it.kind(), InvalidInput | UnexpectedEof) && it.raw_os_error().is_none()
    };
    File::open(object).and_then(inflate).is_err_and(is_fault)
}

/// The files that have changed, below `depth` folders that are named by the start of a hash.
fn changed_since(dir: &Path, depth: usize, since: Timestamp) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(dir).found_at(dir)?.into_iter().flatten() {
        let entry = entry.at(dir)?;
        let changed = |it: fs::Metadata| Timestamp(it.ctime(), it.ctime_nsec() as u32);
        let is_new = || entry.metadata().is_ok_and(|it| changed(it) >= since);
        if depth == 0 {
            found.extend(is_new().then(|| entry.path()));
        } else if entry.file_name().len() == 2 && (depth > 1 || is_new()) {
            found.extend(changed_since(&entry.path(), depth - 1, since)?);
        }
    }
    Ok(found)
}
