//! Giving the repository the objects that were written in the copy.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use super::PrivateGit;
use crate::error::Result;
use crate::system::{files, unique};

/// The files of a pack. Git looks for the last, so that must be the last to appear.
const PACK_FILES: [&str; 4] = ["pack", "promisor", "rev", "idx"];

impl PrivateGit<'_> {
    /// They stay in the copy too, where the repository's `git gc` does not reach.
    pub(super) fn link_objects(&self) -> Result<()> {
        let (own, shared) = (self.dir.join("objects"), self.repo.common_dir.join("objects"));
        link_loose(&own, &shared, 1)?;
        let lfs = |dir: &Path| {
            dir.join(self.repo.config.path("lfs.storage").unwrap_or("lfs".into())).join("objects")
        };
        if lfs(&self.dir) != lfs(&self.repo.common_dir) {
            link_loose(&lfs(&self.dir), &lfs(&self.repo.common_dir), 2)?;
        }
        let is_index = |name: &String| name.starts_with("pack-") && name.ends_with(".idx");
        for index in files::children(&own.join("pack"))?
            .iter()
            .map(|file| files::name_of(file))
            .filter(is_index)
        {
            for name in
                PACK_FILES.map(|extension| Path::new("pack").join(&index).with_extension(extension))
            {
                link(&own.join(&name), &shared.join(&name))?;
            }
        }
        Ok(())
    }
}

/// Links the files that are named by their hash, below `depth` folders that are named by its start.
fn link_loose(from: &Path, to: &Path, depth: usize) -> Result<()> {
    for child in files::children(from)? {
        let name = files::name_of(&child);
        if name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            if depth == 0 {
                link(&child, &to.join(name))
            } else {
                link_loose(&child, &to.join(name), depth - 1)
            }?;
        }
    }
    Ok(())
}

fn link(from: &Path, to: &Path) -> Result<()> {
    let linked = fs::hard_link(from, to);
    if linked.is_ok()
        || linked.is_err_and(|error| error.kind() == ErrorKind::AlreadyExists)
        || !from.exists()
    {
        return Ok(());
    }
    files::make_parent(to)?;
    if fs::hard_link(from, to).is_err() && !to.exists() {
        let partial = to.with_file_name(format!("tmp_obj_{}", unique()));
        files::copy(from, &partial)?;
        files::relocate(&partial, to)?;
    }
    Ok(())
}
