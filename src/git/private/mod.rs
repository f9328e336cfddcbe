//! A worktree's own copy of what all checkouts share: refs, the stash, config and hooks.
//!
//! A confined command sees the worktree's `commondir` lead here. The copy borrows the repository's
//! objects as an alternate, so not even `git gc --prune=now` can take one away. Only new objects
//! and the worktree's own branch are ever *published* to the repository.

mod copy;
mod objects;
mod reading;
mod refs;
mod side_work;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::command::Git;
use super::hooks::without_hooks;
use super::refs::of_branch;
use super::{Checkout, Oid, Repo};
use crate::error::{Error, Result};
use crate::report::SET_ASIDE;
use crate::system::{FileStat, Lock, files, moving, sharing, unique};

/// Where the copy is in a worktree's record.
const PLACE: &str = "slicetree-private/.git";

pub(crate) struct PrivateGit<'a> {
    repo: &'a Repo,
    checkout: &'a Checkout,
    pub dir: PathBuf,
}

/// What the copy and the repository last agreed on.
#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
struct CopyState {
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
    /// The repository keeps all of it.
    side_work: side_work::SideWork,
}

/// The copy that this process is confined to. There can be only one, and it never changes.
static ENCLOSING: OnceLock<PathBuf> = OnceLock::new();

fn original_of(common_dir: &Path) -> Option<&Path> {
    let records = common_dir.ancestors().nth(3).filter(|it| it.ends_with("worktrees"))?;
    records.parent().filter(|_| common_dir.ends_with(PLACE))
}

/// The directory that all checkouts share, given the common directory that git reports. If that is a
/// copy, this process is confined to it from now on.
pub(super) fn shared_dir_of(common_dir: &Path) -> &Path {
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
            .filter(|this| this.file("state.json").exists() && !repo.is_confined())
    }

    /// A file of slicetree's, beside the copy.
    pub fn file(&self, name: &str) -> PathBuf {
        self.dir.with_file_name(name)
    }

    /// A call on the copy, in which none of the slice's hooks runs.
    fn git(&self, args: &[&str]) -> Git {
        // A submodule's config has a relative `core.worktree`, which leads nowhere from here.
        Git::new(&self.dir, &without_hooks(args))
            .env("GIT_DIR", &self.dir)
            .env("GIT_WORK_TREE", ".")
    }

    /// The record is never made for it, since another command may have deleted that just now.
    fn lock_file(&self, name: &str) -> PathBuf {
        let _ = std::fs::create_dir(self.file(""));
        sharing::apply(&self.file(""));
        self.file(name)
    }

    /// Changes the copy's state, while no other slicetree does.
    fn update<T>(&self, change: impl FnOnce(&mut Option<CopyState>) -> Result<T>) -> Result<T> {
        let _lock = Lock::exclusive(&self.lock_file("update"))?;
        let file = self.file("state.json");
        let has = |name| self.dir.join(name).metadata().is_ok_and(|it| it.len() > 0);
        let before = match files::read_json::<CopyState>(&file) {
            Ok(None) => None,
            Ok(state) if has("HEAD") && has("config") => state,
            Ok(_) | Err(Error::State { .. }) => self.retire().map(|()| None)?,
            Err(error) => return Err(error),
        };
        let mut state = before.clone();
        let result = change(&mut state);
        if state != before {
            files::write_json(&file, &state)?;
        }
        result
    }

    /// Makes way for a new copy, once the slice or a power cut has damaged this one. It may have the
    /// only copy of a branch or a stash, so it is set aside, and goes to the worktree's save.
    fn retire(&self) -> Result<()> {
        self.link_objects()?;
        if files::exists(&self.dir)? {
            let place = self.checkout.git_dir.join(format!("{SET_ASIDE}git-{}", &unique()[..6]));
            moving::relocate(&self.dir, &place)?;
        }
        files::remove(&self.file("state.json"))
    }

    /// Makes the copy, or brings it up to date, for a command that is about to begin. Gives the
    /// lock to hold while it runs, and the file that is to stand in for the record's `commondir`.
    pub fn begin(&self, own_branch: Option<&str>) -> Result<(Lock, PathBuf)> {
        let in_use = self.update(|state| {
            let state = match state {
                Some(state) => {
                    self.publish_with(state).and_then(|()| self.refresh(state)).map(|()| state)?
                }
                None => state.insert(self.link_objects().and_then(|()| self.create(own_branch))?),
            };
            self.list_own_worktree()?;
            self.return_to_branch(state)?;
            state.is_unsettled = true;
            Lock::shared(&self.lock_file("in-use"))
        })?;
        Ok((in_use, self.file("commondir")))
    }

    /// Gives the repository the new objects and the worktree's own branch. It can be called at any
    /// moment, also after slicetree was killed.
    pub fn publish(&self) -> Result<()> {
        self.update(|state| match state {
            Some(state) => self.publish_with(state),
            None => self.link_objects(),
        })
    }

    fn publish_with(&self, state: &mut CopyState) -> Result<()> {
        // The refs are read first, so that all their objects are among those that are linked.
        let own_tip = state.own_branch.as_ref().map_or(Ok(None), |branch| self.branch_tip(branch));
        let is_idle = Lock::try_exclusive(&self.lock_file("in-use"))?.is_some();
        // A scratch worktree holds no work.
        let holds_work = !is_scratch(&files::name_of(&self.checkout.git_dir));
        let side_work = if holds_work { self.list_side_work(state) } else { Ok(Vec::new()) };
        self.link_objects()?;
        self.publish_shallow()?;
        self.publish_filters()?;
        self.exchange_own_branch(state, own_tip?)?;
        self.keep_side_work(state, side_work?)?;
        if state.is_unsettled && is_idle {
            self.leave_private_branch(state)?;
            self.remove_scratch_worktrees()?;
            state.is_unsettled = false;
        }
        Ok(())
    }

    /// Brings the refs that the slice has left alone up to date, while a command is running.
    pub fn follow_shared_refs(&self) -> Result<()> {
        self.update(|state| state.as_mut().map_or(Ok(()), |state| self.refresh_refs(state)))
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

/// Whether the record with this name is a scratch worktree's.
pub(crate) fn is_scratch(record: &str) -> bool {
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
        let state = private.update(|state| Ok(state.clone().unwrap_or_default()))?;
        Ok(state.is_unsettled && checkout.branch()?.is_some_and(|it| Some(it) != state.own_branch))
    }

    /// Gives the repository what confined commands have staged and committed in `checkout`.
    pub fn publish_from(&self, checkout: &Checkout) -> Result<()> {
        PrivateGit::find(self, checkout).map_or(Ok(()), |private| private.publish())
    }
}
