//! Loose objects and power cuts. Git flushes packs, but no loose object.
//!
//! The time of the file `slicetree/flushed` says up to when they are known to be on disk, whoever
//! wrote them. Its text says since which start of the machine.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::{Oid, Repo};
use crate::error::{At, Result};
use crate::system::{FileStat, Timestamp, disk, files, platform, unique};

impl Repo {
    fn flush_mark(&self) -> PathBuf {
        self.common_dir.join("slicetree/flushed")
    }

    fn flushed_until(&self) -> Result<Timestamp> {
        Ok(FileStat::of(&self.flush_mark())?.map(|stat| stat.modified).unwrap_or_default())
    }

    /// Comes before a ref or the stored state names a new object.
    pub fn flush_objects(&self) -> Result<()> {
        let (mark, since) = (self.flush_mark(), self.flushed_until()?);
        // The next mark has the file system's own time from before the search.
        let next = mark.with_file_name(format!("work/{}", unique()));
        files::write(&next, platform::boot())?;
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
        let store = gix_odb::loose::Store::at(&dir, self.hash);
        for file in changed_since(&dir, 1, self.flushed_until()?)? {
            let name = files::name_of(file.parent().unwrap_or(&file)) + &files::name_of(&file);
            let Ok(id) = Oid::parse(name.as_bytes()) else { continue };
            let is_damaged =
                || File::open(&file).is_ok() && store.try_find(&id.0, &mut Vec::new()).is_err();
            if file.metadata().is_ok_and(|it| it.len() == 0) || has_restarted && is_damaged() {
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

/// The files that have changed, below `depth` folders that are named by the start of a hash.
fn changed_since(dir: &Path, depth: usize, since: Timestamp) -> Result<Vec<PathBuf>> {
    let is_new =
        |path: &PathBuf| FileStat::of(path).ok().flatten().is_some_and(|it| it.changed >= since);
    let mut children = files::children(dir)?;
    if depth == 0 {
        children.retain(is_new);
        return Ok(children);
    }
    children.retain(|child| files::name_of(child).len() == 2 && (depth > 1 || is_new(child)));
    Ok(children
        .iter()
        .map(|child| changed_since(child, depth - 1, since))
        .collect::<Result<Vec<_>>>()?
        .concat())
}
