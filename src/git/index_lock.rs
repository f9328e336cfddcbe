//! Holding a checkout's `index.lock` in a way that can be recognised after a crash.

use std::fs::{self, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::command::FLUSHED;
use super::{Checkout, Index, Oid, Repo};
use crate::error::{At, Error, Result};
use crate::system::{FileStat, disk, files, moving};

/// No lock of git's holds this text.
const SIGN: &str =
    "slicetree is landing here; any slicetree command removes this lock once it is stale\n";
const NEXT: &str = "slicetree-next-index";

/// Keeps git from committing or staging in a checkout whose files are about to change. It
/// is only taken under the state lock, and lasts until [`release`](Self::release).
pub(crate) struct IndexLock(Checkout);

impl IndexLock {
    pub fn path(checkout: &Checkout) -> PathBuf {
        checkout.git_dir.join("index.lock")
    }

    /// `None` if another program holds the lock and does not let go.
    pub fn take(checkout: &Checkout) -> Result<Option<Self>> {
        if Self::is_ours(checkout)? {
            return Self::remove_drafts(checkout).map(|()| Some(Self(checkout.clone())));
        }
        let draft = checkout.git_dir.join(NEXT);
        let patience = Instant::now() + Duration::from_secs(3);
        files::write(&draft, SIGN)?;
        // A lock that a power cut has emptied would pass for one of git's.
        disk::flush(std::slice::from_ref(&draft))?;
        loop {
            match moving::rename_new(&draft, &Self::path(checkout)) {
                Ok(()) => return Ok(Some(Self(checkout.clone()))),
                Err(Error::Io { source, .. }) if source.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
            }
            if Instant::now() > patience {
                return files::remove(&draft).map(|()| None);
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Removes what a lock of slicetree's left in `checkout`, and never a lock of git's.
    pub fn release(checkout: &Checkout) -> Result<()> {
        Self::remove_drafts(checkout)?;
        if Self::is_ours(checkout)? {
            files::remove(&Self::path(checkout))?;
        }
        Ok(())
    }

    fn is_ours(checkout: &Checkout) -> Result<bool> {
        files::holds(&Self::path(checkout), SIGN)
    }

    fn remove_drafts(checkout: &Checkout) -> Result<()> {
        files::remove(&checkout.git_dir.join(NEXT))?;
        files::remove(&checkout.git_dir.join(format!("{NEXT}.lock")))
    }

    /// Prepares the successor of `index` for the move from `old` to `new`, keeping whatever else
    /// is staged, and writes the files that differ into the empty folder `staging`.
    pub fn prepare(
        &self,
        repo: &Repo,
        index: Index,
        [old, new]: [Oid; 2],
        staging: &Path,
    ) -> Result<()> {
        let (current, next) = (self.0.index_file(), self.0.git_dir.join(NEXT));
        let (stat, staging) = (FileStat::of(&current)?, self.0.with_root(staging));
        match stat {
            Some(stat) if self.is_plain()? && index.is_plain() && index.tree(repo)? == old => {
                self.follow(repo, index, [old, new], &staging)?.write(&next)?;
                fs::set_permissions(&next, Permissions::from_mode(stat.mode)).at(&next)?;
            }
            _ => {
                fs::copy(&current, &next).found_at(&current)?;
                let read_tree = staging.git_for(
                    repo,
                    &self.0.root,
                    &[&FLUSHED[..], &["read-tree", "--no-recurse-submodules", "-m", "-u"]].concat(),
                );
                read_tree.ids([old, new]).env("GIT_INDEX_FILE", &next).run_filters()?;
            }
        }
        disk::flush(std::slice::from_ref(&next))?;
        // Git looks closer at files that are as new as the index. With a newer index it would
        // miss the user's edit of the same second and the same size.
        stat.map_or(Ok(()), |stat| stat.modified.set_on(&next))
    }

    /// Whether git would write the checkout's index whole, in one file.
    fn is_plain(&self) -> Result<bool> {
        let is_split = files::children(&self.0.git_dir)?
            .iter()
            .any(|file| files::name_of(file).starts_with("sharedindex."));
        Ok(!is_split && !self.0.is_sparse())
    }

    /// What `git read-tree -m -u` does when nothing is staged, reading only the trees that differ.
    fn follow(
        &self,
        repo: &Repo,
        mut index: Index,
        [old, new]: [Oid; 2],
        staging: &Checkout,
    ) -> Result<Index> {
        let changes = repo.diff(old, new)?;
        index.advance(repo, &changes, new)?;
        let entries: Vec<_> =
            changes.iter().filter_map(|change| Some((&change.path[..], change.new?))).collect();
        staging.write_files(repo, &self.0.root, &entries, &index.attributes())?;
        for (path, _) in entries {
            if let Some((position, stat)) =
                index.position(path).zip(FileStat::of(&staging.file(path))?)
            {
                index.set_stat(position, &stat);
            }
        }
        Ok(index)
    }

    /// Makes the prepared index the checkout's.
    pub fn publish(&self) -> Result<()> {
        fs::rename(self.0.git_dir.join(NEXT), self.0.index_file()).at(self.0.index_file())
    }
}
