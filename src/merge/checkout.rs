//! Changing some of a checkout's files while the user's own work there stays as it is.
//!
//! New files are written aside and renamed into place, so each is wholly old or wholly new, and
//! a full disk or a failing filter strikes before anything has changed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use bstr::BString;

use crate::error::{At, Result};
use crate::git::{Change, Checkout, Index, IndexLock, Oid, Repo};
use crate::plan::fold_path;
use crate::system::files::{self, as_bytes, as_path, join, leading_dirs};
use crate::system::{FileStat, disk, moving};

/// Something of the user's that a change would destroy, or that would stop it half way.
pub(crate) struct Obstacle {
    pub path: BString,
    pub kind: ObstacleKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ObstacleKind {
    Staged,
    Edited,
    /// Ignored files count.
    Untracked,
    ReadOnlyDir,
    /// A conflict anywhere in the index, since git then refuses to change it.
    Unmerged,
}

pub(crate) struct UpdatePlan {
    pub obstacles: Vec<Obstacle>,
    /// The changes that can be made, each with the stat of the file that it replaces.
    safe: Vec<(Change, Option<FileStat>)>,
    index: Index,
}

impl UpdatePlan {
    /// Looks at what `changes` would replace in `checkout`: in its files and, if `staged`, its index.
    pub fn of(repo: &Repo, checkout: &Checkout, changes: &[Change], staged: bool) -> Result<Self> {
        let index = if checkout.index_file().exists() {
            Index::read(repo, &checkout.index_file())?
        } else {
            Index::of(repo, [])
        };
        let deleted: BTreeSet<&[u8]> = changes
            .iter()
            .filter(|change| change.new.is_none())
            .map(|change| &change.path[..])
            .collect();
        let twins: HashMap<_, _> = deleted.iter().map(|path| (fold_path(path), *path)).collect();
        // Where letter case or Unicode form is ignored, the new name finds the file that is to go.
        let is_twin = |change: &Change, stat: &FileStat| {
            let twin = twins.get(&fold_path(&change.path)).filter(|_| change.old.is_none());
            let found = twin.and_then(|twin| FileStat::of(&checkout.file(twin)).ok()?);
            found.is_some_and(|found| found.inode == stat.inode)
        };
        let mut survey =
            Self { obstacles: Vec::new(), safe: Vec::new(), index: Index::of(repo, []) };
        let mut dirs = HashMap::new();
        let mut unsure = Vec::new();
        let local = |path: &[u8]| {
            if index.find(path).is_some() { ObstacleKind::Edited } else { ObstacleKind::Untracked }
        };

        for tracked in index.iter().filter(|tracked| staged && tracked.is_unmerged()) {
            survey.block(tracked.path, ObstacleKind::Unmerged);
        }
        for change in changes {
            let path = &change.path[..];
            let tracked = index.find(path);
            let indexed = tracked.map(|tracked| tracked.entry());
            let unmerged = tracked.is_some_and(|tracked| tracked.is_unmerged());
            if staged && (unmerged || indexed == change.new) {
                continue;
            }
            if staged && indexed != change.old {
                survey.block(path, ObstacleKind::Staged);
                continue;
            }
            let (deepest, stat) = match descend(checkout, path, &mut dirs)? {
                // A file or link stands where a folder is needed.
                (_, Some(file)) if change.new.is_some() && !deleted.contains(file) => {
                    survey.block(file, local(file));
                    continue;
                }
                (_, Some(_)) if change.new.is_none() => continue,
                (deepest, Some(_)) => (deepest, None),
                (deepest, None) => {
                    let stat = FileStat::of(&checkout.file(path))?;
                    (deepest, stat.filter(|stat| !is_twin(change, stat)))
                }
            };
            if rustix::fs::access(checkout.file(deepest), rustix::fs::Access::WRITE_OK).is_err() {
                survey.block(deepest, ObstacleKind::ReadOnlyDir);
                continue;
            }
            match (stat, tracked) {
                (Some(stat), _) if stat.is_dir() => match change
                    .new
                    .filter(|new| !new.is_submodule())
                {
                    Some(_) if let Some(other) = first_other_file(checkout, path, &deleted)? => {
                        survey.block(&other, local(&other))
                    }
                    _ => survey.safe.push((change.clone(), None)),
                },
                (Some(stat), Some(tracked))
                    if tracked.is_proved_by(&stat, true) && indexed == change.old =>
                {
                    survey.safe.push((change.clone(), Some(stat)));
                }
                (Some(stat), _) => unsure.push((change, stat)),
                (None, _) => survey.safe.push((change.clone(), None)),
            }
        }

        let paths: Vec<&[u8]> = unsure.iter().map(|(change, _)| &change.path[..]).collect();
        for ((change, stat), found) in
            unsure.into_iter().zip(checkout.hash_files(repo, &index, &paths, false)?)
        {
            if found == change.old {
                survey.safe.push((change.clone(), Some(stat)));
            } else if found != change.new {
                survey.block(&change.path, local(&change.path));
            }
        }
        let blocked: BTreeSet<&[u8]> =
            survey.obstacles.iter().map(|obstacle| &obstacle.path[..]).collect();
        survey
            .safe
            .retain(|(change, _)| !leading_dirs(&change.path).any(|dir| blocked.contains(dir)));
        Ok(Self { index, ..survey })
    }

    fn block(&mut self, path: &[u8], kind: ObstacleKind) {
        if self.obstacles.last().is_none_or(|last| last.path != path) {
            self.obstacles.push(Obstacle { path: path.into(), kind });
        }
    }
}

/// The deepest real folder on the way to `path`, and the file or link that ends the way, if any.
fn descend<'a>(
    checkout: &Checkout,
    path: &'a [u8],
    seen: &mut HashMap<&'a [u8], Option<bool>>,
) -> Result<(&'a [u8], Option<&'a [u8]>)> {
    let mut deepest = &path[..0];
    for dir in leading_dirs(path) {
        if !seen.contains_key(dir) {
            seen.insert(dir, FileStat::of(&checkout.file(dir))?.map(|stat| stat.is_dir()));
        }
        match seen[dir] {
            Some(true) => deepest = dir,
            Some(false) => return Ok((deepest, Some(dir))),
            None => break,
        }
    }
    Ok((deepest, None))
}

fn first_other_file(
    checkout: &Checkout,
    dir: &[u8],
    deleted: &BTreeSet<&[u8]>,
) -> Result<Option<BString>> {
    for child in files::children(&checkout.file(dir))? {
        let path = join(dir, as_bytes(Path::new(child.file_name().unwrap_or_default())));
        let other = if child.is_dir() && !child.is_symlink() {
            first_other_file(checkout, &path, deleted)?
        } else {
            Some(path).filter(|path| !deleted.contains(&path[..]))
        };
        if other.is_some() {
            return Ok(other);
        }
    }
    Ok(None)
}

/// A change of a checkout that is ready to be made by renames alone.
pub(crate) struct CheckoutUpdate {
    checkout: Checkout,
    lock: Option<IndexLock>,
    staging: PathBuf,
    obstacles: Vec<Obstacle>,
    safe: Vec<(Change, Option<FileStat>)>,
}

impl CheckoutUpdate {
    /// Writes the files that differ between two trees into the new folder `staging`. With a
    /// `lock`, the index follows too.
    pub fn prepare(
        repo: &Repo,
        checkout: &Checkout,
        UpdatePlan { obstacles, safe, index }: UpdatePlan,
        lock: Option<IndexLock>,
        [old, new]: [Oid; 2],
        staging: PathBuf,
    ) -> Result<Self> {
        fs::create_dir(&staging).at(&staging)?;
        match &lock {
            Some(lock) => lock.prepare(repo, index, [old, new], &staging)?,
            None => {
                let entries: Vec<_> = safe
                    .iter()
                    .filter_map(|(change, _)| Some((&change.path[..], change.new?)))
                    .collect();
                let attributes = repo.attributes_for(new, entries.iter().map(|(path, _)| *path))?;
                let attributes: Vec<_> = attributes
                    .iter()
                    .filter_map(|(path, entry)| Some((&path[..], (*entry)?)))
                    .collect();
                checkout.with_root(&staging).write_files(
                    repo,
                    &checkout.root,
                    &entries,
                    &attributes,
                )?;
            }
        }
        disk::flush_all(&staging)?;
        Ok(Self { checkout: checkout.clone(), lock, staging, obstacles, safe })
    }

    /// Makes the change. Gives the files that were in the way or written to since, and so were left.
    pub fn apply(self) -> Result<Vec<BString>> {
        let (deletions, writes): (Vec<_>, Vec<_>) =
            self.safe.iter().partition(|(change, _)| change.new.is_none());
        let written: HashSet<_> = writes.iter().map(|(it, _)| fold_path(&it.path)).collect();
        let make = |(change, surveyed): &(Change, Option<FileStat>)| {
            let (file, staged) =
                (self.checkout.file(&change.path), self.staging.join(as_path(&change.path)));
            let present = FileStat::of(&file)?;
            if present.filter(|stat| !stat.is_dir()).is_some_and(|stat| Some(stat) != *surveyed) {
                return Ok(Some(change.path.clone()));
            }
            // Git writes nothing outside a sparse checkout.
            let replacement = if change.new.is_some() { FileStat::of(&staged)? } else { None };
            match (present.map(|stat| stat.is_dir()), replacement.map(|stat| stat.is_dir())) {
                (Some(true), Some(true)) | (None, None) => return Ok(None),
                (Some(true), _) if change.new.is_none_or(|new| !new.is_submodule()) => {
                    remove_empty_dirs(&file)?
                }
                (Some(false), Some(true) | None) => files::remove(&file)?,
                _ => {}
            }
            if replacement.is_some() {
                moving::install(&staged, &file)?;
            } else if change.new.is_none() && written.contains(&fold_path(&change.path)) {
                // Its folders too may be about to get another spelling.
                files::prune_parents(&self.checkout.root, &change.path);
            }
            Ok(None)
        };
        // On several threads, a rename could wait long after its file was last looked at.
        let left =
            deletions.iter().chain(&writes).copied().map(make).collect::<Result<Vec<_>>>()?;
        for (change, _) in deletions {
            files::prune_parents(&self.checkout.root, &change.path);
        }
        self.lock.as_ref().map_or(Ok(()), IndexLock::publish)?;
        Ok(self.obstacles.into_iter().map(|it| it.path).chain(left.into_iter().flatten()).collect())
    }
}

/// Removes `dir` as far as it holds no file.
fn remove_empty_dirs(dir: &Path) -> Result<()> {
    if !files::exists(&dir.join(".git"))? {
        files::children(dir)?
            .iter()
            .filter(|child| child.is_dir() && !child.is_symlink())
            .try_for_each(|child| remove_empty_dirs(child))?;
        let _ = fs::remove_dir(dir);
    }
    Ok(())
}
