//! A worktree's own copy of what all checkouts share: refs, the stash, config and hooks.
//!
//! A confined command sees the worktree's `commondir` lead here. The copy borrows the repository's
//! objects as an alternate, so not even `git gc --prune=now` can take one away. Only new objects
//! and the worktree's own branch are ever *published* to the repository.

mod aside;
mod copy;
mod objects;
mod reading;
mod refs;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::command::Git;
use super::refs::of_branch;
use super::{Checkout, Oid, Repo};
use crate::error::{At, Result};
use crate::system::{FileStat, files};

/// Where the copy is in a worktree's record.
const PLACE: &str = "slicetree-private/.git";

pub(crate) struct PrivateGit<'a> {
    repo: &'a Repo,
    checkout: &'a Checkout,
    pub dir: PathBuf,
}

/// What the copy and the repository last agreed on.
#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
struct Agreed {
    own_branch: Option<String>,
    own_tip: Option<Oid>,
    /// Fingerprints of the repository's refs, and of the copy's while it has none of its own.
    shared_refs: u64,
    clean_refs: Option<u64>,
    /// Fingerprints of the repository's config and hooks, and of their copies.
    settings: [u64; 2],
    /// Whether a command has begun, and `HEAD` has not been looked at since.
    is_unsettled: bool,
    /// The private branch that `HEAD` was taken off, since no git outside knows it.
    left_branch: Option<String>,
    /// What the slice has aside, all of which the repository keeps.
    aside: aside::Aside,
}

/// Held while a command uses the copy.
pub(crate) struct InUse(File);

impl Drop for InUse {
    fn drop(&mut self) {
        // Closing is not enough while another thread is between fork and exec.
        let _ = self.0.unlock();
    }
}

/// The copy that this process is confined to. There can be only one, and it never changes.
static ENCLOSING: OnceLock<PathBuf> = OnceLock::new();

fn original_of(common_dir: &Path) -> Option<&Path> {
    let records = common_dir.ancestors().nth(3).filter(|it| it.ends_with("worktrees"))?;
    records.parent().filter(|_| common_dir.ends_with(PLACE))
}

/// The directory that all checkouts share, given the common directory that git reports.
pub(super) fn note_original(common_dir: &Path) -> &Path {
    let original = original_of(common_dir);
    original.inspect(|_| drop(ENCLOSING.set(common_dir.into()))).unwrap_or(common_dir)
}

/// Where git is to write objects for the checkout with this git directory, if this process may
/// not write the repository's.
pub(super) fn objects_for(git_dir: &Path) -> Option<PathBuf> {
    let copy = ENCLOSING.get()?;
    let shared = original_of(copy)?;
    let is_checkout = git_dir == shared || git_dir.parent() == Some(&shared.join("worktrees"));
    is_checkout.then(|| copy.join("objects"))
}

impl<'a> PrivateGit<'a> {
    pub fn new(repo: &'a Repo, checkout: &'a Checkout) -> Self {
        Self { repo, checkout, dir: checkout.git_dir.join(PLACE) }
    }

    /// `None` if no confined command has run in the worktree, or this process is one.
    pub fn find(repo: &'a Repo, checkout: &'a Checkout) -> Option<Self> {
        Some(Self::new(repo, checkout))
            .filter(|this| this.file("agreed.json").exists() && !repo.is_confined())
    }

    /// A file of slicetree's, beside the copy.
    pub fn file(&self, name: &str) -> PathBuf {
        self.dir.with_file_name(name)
    }

    /// A call on the copy, in which none of the slice's hooks runs.
    fn git(&self, args: &[&str]) -> Git {
        Git::new(&self.dir, &[&["-c", "core.hooksPath=/dev/null"], args].concat())
            .env("GIT_DIR", &self.dir)
    }

    fn open(&self, name: &str) -> Result<File> {
        let path = self.file(name);
        std::fs::create_dir(self.file(""))
            .or_else(|error| if self.file("").is_dir() { Ok(()) } else { Err(error) })
            .at(&path)?;
        File::options().create(true).append(true).open(&path).at(&path)
    }

    /// Changes what is agreed, while no other slicetree does.
    fn update<T>(&self, change: impl FnOnce(&mut Option<Agreed>) -> Result<T>) -> Result<T> {
        let lock = InUse(self.open("update")?);
        lock.0.lock().at(&self.dir)?;
        let file = self.file("agreed.json");
        let before: Option<Agreed> = files::read_json(&file).unwrap_or_default().flatten();
        // A copy that the slice has deleted, or that a power cut has damaged, is made anew.
        let mut agreed = before.clone().filter(|_| self.dir.join("HEAD").exists());
        let result = change(&mut agreed);
        if agreed != before {
            files::write_json(&file, &agreed)?;
        }
        result
    }

    /// Makes the copy, or brings it up to date, for a command that is about to begin. Gives the
    /// file that is to stand in for the record's `commondir`.
    pub fn begin(&self, own_branch: Option<&str>) -> Result<(InUse, PathBuf)> {
        let in_use = self.update(|agreed| {
            let agreed = match agreed {
                Some(agreed) => self
                    .publish_agreed(agreed)
                    .and_then(|()| self.refresh(agreed))
                    .map(|()| agreed)?,
                None => agreed.insert(self.link_objects().and_then(|()| self.create(own_branch))?),
            };
            self.list_own_worktree()?;
            self.return_to_branch(agreed)?;
            agreed.is_unsettled = true;
            let in_use = InUse(self.open("in-use")?);
            in_use.0.lock_shared().at(&self.dir).map(|()| in_use)
        })?;
        Ok((in_use, self.file("commondir")))
    }

    /// Gives the repository the new objects and the worktree's own branch. It can be called at any
    /// moment, also after slicetree was killed.
    pub fn publish(&self) -> Result<()> {
        self.update(|agreed| match agreed {
            Some(agreed) => self.publish_agreed(agreed),
            None => self.link_objects(),
        })
    }

    fn publish_agreed(&self, agreed: &mut Agreed) -> Result<()> {
        // The refs are read first, so that all their objects are among those that are linked.
        let own_tip = agreed.own_branch.as_ref().map_or(Ok(None), |branch| self.branch_tip(branch));
        let is_idle = InUse(self.open("in-use")?).0.try_lock().is_ok();
        // A scratch worktree holds no work.
        let holds_work = !is_scratch(&files::name_of(&self.checkout.git_dir));
        let aside = if holds_work { self.list_aside(agreed) } else { Ok(Vec::new()) };
        self.link_objects()?;
        self.publish_shallow()?;
        self.publish_filters()?;
        self.exchange_own_branch(agreed, own_tip?)?;
        self.keep(agreed, aside?)?;
        if agreed.is_unsettled && is_idle {
            self.leave_private_branch(agreed)?;
            self.remove_scratch_worktrees()?;
            agreed.is_unsettled = false;
        }
        Ok(())
    }

    /// Brings the refs that the slice has left alone up to date, while a command is running.
    pub fn follow(&self) -> Result<()> {
        self.update(|agreed| agreed.as_mut().map_or(Ok(()), |agreed| self.refresh_refs(agreed)))
    }

    /// Changes when the repository's `branch` may have moved.
    pub fn shared_version(&self, branch: Option<&str>) -> Vec<Option<FileStat>> {
        branch_version(&self.repo.common_dir, branch)
    }

    /// Changes when something was staged or committed.
    pub fn version(&self, own_branch: Option<&str>) -> Vec<Option<FileStat>> {
        let signs =
            ["index", "logs/HEAD", "reftable/tables.list"].map(|it| self.checkout.git_dir.join(it));
        let stats = signs.iter().map(|file| FileStat::of(file).ok().flatten());
        stats.chain(branch_version(&self.dir, own_branch)).collect()
    }
}

fn branch_version(git_dir: &Path, branch: Option<&str>) -> Vec<Option<FileStat>> {
    let signs = branch.into_iter().flat_map(|it| [of_branch(it), "reftable/tables.list".into()]);
    signs.map(|name| FileStat::of(&git_dir.join(name)).ok().flatten()).collect()
}

fn is_scratch(record: &str) -> bool {
    record.rsplit('.').next().is_some_and(|last| last.starts_with("_verify"))
}

impl Repo {
    /// The record with this name. A confined command has scratch worktrees of its own.
    pub fn record(&self, name: &str) -> PathBuf {
        let dir = if is_scratch(name) { &self.common_dir } else { &self.shared_dir };
        dir.join("worktrees").join(name)
    }

    /// Whether a confined command is running in `checkout` on a branch that only it knows.
    pub fn is_on_private_branch(&self, checkout: &Checkout) -> Result<bool> {
        let Some(private) = PrivateGit::find(self, checkout) else { return Ok(false) };
        let agreed = private.update(|agreed| Ok(agreed.clone().unwrap_or_default()))?;
        Ok(agreed.is_unsettled
            && checkout.branch()?.is_some_and(|it| Some(it) != agreed.own_branch))
    }

    /// Gives the repository what confined commands have staged and committed in `checkout`.
    pub fn publish_from(&self, checkout: &Checkout) -> Result<()> {
        PrivateGit::find(self, checkout).map_or(Ok(()), |private| private.publish())
    }
}
