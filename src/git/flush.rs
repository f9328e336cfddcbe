//! Putting objects on disk before a ref names them. Git flushes packs, but no loose object.

use std::path::Path;

use super::Repo;
use crate::error::{At, Result};
use crate::system::{FileStat, disk, files, platform};

impl Repo {
    /// Flushes the loose objects, whoever wrote them, that are newer than the file `mark`.
    pub fn flush_objects(&self, mark: &Path) -> Result<()> {
        let flushed = FileStat::of(mark)?.map(|stat| stat.modified).unwrap_or_default();
        // The next mark has the file system's own time from before the search.
        let next = mark.with_extension("next");
        files::remove(&next).and_then(|()| files::write(&next, ""))?;
        let is_new = |path: &Path| {
            FileStat::of(path).ok().flatten().is_some_and(|stat| stat.changed >= flushed)
        };
        let mut new = Vec::new();
        for dir in files::children(&self.common_dir.join("objects"))? {
            if files::name_of(&dir).len() == 2 && is_new(&dir) {
                new.extend(files::children(&dir)?.into_iter().filter(|file| is_new(file)));
            }
        }
        // The content of large files is in a store whose new files cannot be found so cheaply.
        let has_lfs = !new.is_empty() && self.common_dir.join("lfs").exists();
        if !(has_lfs && platform::flush_file_system(&self.common_dir)?) {
            disk::flush(&new)?;
        }
        std::fs::rename(&next, mark).at(mark)
    }
}
