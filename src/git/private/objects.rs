//! Giving the repository the objects that were written in the copy.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use bstr::ByteSlice;

use super::PrivateGit;
use crate::error::{At, Result};
use crate::git::Oid;
use crate::system::{files, moving, unique};

/// The files of a pack. Git looks for the last, so that must be the last to appear.
const PACK_FILES: [&str; 4] = ["pack", "promisor", "rev", "idx"];

impl PrivateGit<'_> {
    /// After a shallow fetch in the copy, the repository has commits that lack their parents. Its
    /// git fails on those unless it is told so.
    pub(super) fn publish_shallow(&self) -> Result<()> {
        let is_cut = |commit: Oid| {
            let parents = self.repo.commit(commit).map(|it| it.parents).unwrap_or_default();
            parents.iter().any(|parent| !self.repo.has_commit(*parent).unwrap_or(true))
        };
        add_shallow(&self.dir, &self.repo.common_dir, is_cut)
    }

    pub(super) fn borrow_shallow(&self) -> Result<()> {
        add_shallow(&self.repo.common_dir, &self.dir, |_| true)
    }

    pub(super) fn link_objects(&self) -> Result<()> {
        let (own, shared) = (self.dir.join("objects"), self.repo.common_dir.join("objects"));
        link_loose(&own, &shared, 1)?;
        let [own_lfs, lfs] = [&self.dir, &self.repo.common_dir].map(|it| self.repo.lfs_objects(it));
        if own_lfs != lfs {
            link_loose(&own_lfs, &lfs, 2)?;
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

/// Adds the `wanted` shallow commits of one git directory to those of another, under git's lock.
fn add_shallow(from: &Path, to: &Path, wanted: impl Fn(Oid) -> bool) -> Result<()> {
    let read = |dir: &Path| fs::read(dir.join("shallow")).unwrap_or_default();
    let (offered, known) = (read(from), read(to));
    let is_new = |line: &&[u8]| !known.contains_str(line) && Oid::parse(line).is_ok_and(&wanted);
    let new = Vec::from_iter(offered.lines().filter(is_new).flat_map(|line| [line, b"\n"]));
    if new.is_empty() {
        return Ok(());
    }
    let path = to.join("shallow.lock");
    let mut lock = File::create_new(&path).at(&path)?;
    let written = lock.write_all(&[read(to), new.concat()].concat());
    written
        .and_then(|()| fs::rename(&path, to.join("shallow")))
        .inspect_err(|_| drop(fs::remove_file(&path)))
        .at(&path)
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
    // A power cut has emptied it, and while it is there git does not write it again.
    if from.metadata().is_ok_and(|it| it.len() == 0) && from.extension().is_none() {
        return files::remove(from);
    }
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
        moving::relocate(&partial, to)?;
    }
    Ok(())
}
