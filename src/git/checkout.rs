//! A working tree with its git directory, and what its `HEAD` is doing.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::command::Git;
use super::{Oid, Repo, private, refs};
use crate::error::{At, Result};
use crate::system::files::{self, as_path};
use crate::system::{FileStat, raw_path};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Checkout {
    #[serde(with = "raw_path")]
    pub root: PathBuf,
    #[serde(with = "raw_path")]
    pub git_dir: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Head {
    /// Without `refs/heads/`; `None` if detached.
    pub branch: Option<String>,
    /// `None` on a branch that has no commit.
    pub commit: Option<Oid>,
}

impl Checkout {
    /// The checkout whose top is `root`, if `root/.git` leads to a git directory.
    pub fn at(root: &Path) -> Result<Option<Self>> {
        let dot_git = root.join(".git");
        let git_dir = match FileStat::of(&dot_git)? {
            None => return Ok(None),
            Some(_) if dot_git.is_dir() => dot_git,
            Some(_) => match files::read_line(&dot_git)?
                .as_ref()
                .and_then(|line| line.strip_prefix(b"gitdir: "))
            {
                Some(path) => root.join(as_path(path)),
                None => return Ok(None),
            },
        };
        Ok(fs::canonicalize(&git_dir)
            .found_at(&git_dir)?
            .map(|git_dir| Self { root: root.into(), git_dir }))
    }

    /// The linked worktree that a record describes, if it is there and points back.
    pub fn of_record(record: &Path) -> Result<Option<Self>> {
        let Some(Self { root, .. }) = Self::named_by(record)? else {
            return Ok(None);
        };
        let Some(root) = fs::canonicalize(&root).found_at(&root)? else {
            return Ok(None);
        };
        Ok(Self::at(&root)?.filter(|checkout| checkout.git_dir == record))
    }

    /// The linked worktree that a record describes, whether or not it is there.
    pub(super) fn named_by(record: &Path) -> Result<Option<Self>> {
        let dot_git = files::read_line(&record.join("gitdir"))?;
        let root = dot_git.map(|dot_git| record.join(as_path(&dot_git)).with_file_name(""));
        Ok(root.map(|root| Self { root, git_dir: record.into() }))
    }

    /// The same checkout, with its files somewhere else.
    pub fn with_root(&self, root: &Path) -> Self {
        Self { root: root.into(), git_dir: self.git_dir.clone() }
    }

    pub fn file(&self, path: &[u8]) -> PathBuf {
        self.root.join(as_path(path))
    }

    pub fn index_file(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    pub fn common_dir(&self) -> Result<PathBuf> {
        let common = self
            .git_dir
            .join(as_path(&files::read_line(&self.git_dir.join("commondir"))?.unwrap_or_default()));
        fs::canonicalize(&common).at(&common)
    }

    pub fn is_sparse(&self) -> bool {
        self.git_dir.join("info/sparse-checkout").exists()
    }

    pub(super) fn uses_reftable(&self) -> bool {
        self.git_dir.join("reftable").is_dir()
    }

    /// A call in this checkout. Paths are literal, and no file watcher is trusted or started.
    pub(super) fn git(&self, args: &[&str]) -> Git {
        let args = [&["--literal-pathspecs", "-c", "core.fsmonitor=false"], args].concat();
        self.in_git_dir(Git::after(self.private_filters(), &self.root, &args))
            .env("GIT_WORK_TREE", &self.root)
    }

    /// A call that needs only the git directory.
    pub(super) fn git_without_files(&self, args: &[&str]) -> Git {
        self.in_git_dir(Git::new(&self.git_dir, args))
    }

    fn in_git_dir(&self, git: Git) -> Git {
        let git = git.env("GIT_DIR", &self.git_dir);
        match private::objects_for(&self.git_dir) {
            Some(objects) => git.env("GIT_OBJECT_DIRECTORY", objects),
            None => git,
        }
    }

    pub fn branch(&self) -> Result<Option<String>> {
        let name = if self.uses_reftable() || self.git_dir.join("HEAD").is_symlink() {
            self.git_without_files(&["symbolic-ref", "-q", "HEAD"]).ask()?
        } else {
            files::read_line(&self.git_dir.join("HEAD"))?
                .and_then(|head| Some(head.strip_prefix(b"ref: ")?.to_vec()))
        };
        Ok(name.and_then(|name| {
            Some(name.trim_ascii().strip_prefix(b"refs/heads/")?.to_str_lossy().into_owned())
        }))
    }

    pub fn head(&self) -> Result<Head> {
        let branch = self.branch()?;
        let file = match &branch {
            Some(branch) => self.common_dir()?.join("refs/heads").join(branch),
            None => self.git_dir.join("HEAD"),
        };
        let commit = match refs::read_loose(&file)? {
            None => self.git_without_files(&["rev-parse", "-q", "--verify", "HEAD"]).ask_id()?,
            loose => loose,
        };
        Ok(Head { branch, commit })
    }

    /// The git command that was begun here and not finished.
    pub fn unfinished(&self) -> Result<Option<&'static str>> {
        let has = |name: &str| self.git_dir.join(name).exists();
        let signs = [
            ("MERGE_HEAD", "merge"),
            ("rebase-apply/applying", "am"),
            ("rebase-apply", "rebase"),
            ("rebase-merge", "rebase"),
        ];
        if let Some((_, command)) = signs.into_iter().find(|(sign, _)| has(sign)) {
            return Ok(Some(command));
        }
        for (sign, command) in [("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "revert")] {
            if has(sign)
                || self.uses_reftable()
                    && self
                        .git_without_files(&["rev-parse", "-q", "--verify", sign])
                        .ask()?
                        .is_some()
            {
                return Ok(Some(command));
            }
        }
        Ok(has("sequencer").then_some("cherry-pick"))
    }

    /// Whether a rebase here will move `branch` when it ends.
    pub fn is_rebasing(&self, branch: &str) -> Result<bool> {
        for file in ["rebase-merge/head-name", "rebase-apply/head-name"] {
            if files::read_line(&self.git_dir.join(file))?
                .is_some_and(|name| name == refs::of_branch(branch))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The commits that only this worktree's record keeps alive: wherever `HEAD` has been, its
    /// private refs, and the automatic stash of an unfinished command.
    pub fn private_commits(&self) -> Result<Vec<Oid>> {
        let mut commits: Vec<_> = self.reflog(None)?.iter().map(|step| step.to).collect();
        if self.uses_reftable() || self.git_dir.join("refs/worktree").exists() {
            commits.extend(
                self.git_without_files(&[
                    "for-each-ref",
                    "--format=%(objectname)",
                    "refs/worktree/",
                ])
                .id_lines()?,
            );
        }
        for file in ["rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"] {
            commits.extend(refs::read_loose(&self.git_dir.join(file))?);
        }
        Ok(commits)
    }
}

impl Repo {
    /// The commit of `branch`, or else of the detached `HEAD` of `checkout`.
    pub fn tip_of(&self, branch: Option<&str>, checkout: &Checkout) -> Result<Option<Oid>> {
        branch.map_or_else(|| Ok(checkout.head()?.commit), |branch| self.branch_tip(branch))
    }

    /// Every checkout that has `branch`, or will have it when its rebase ends. With no branch, that
    /// is the user's `own`.
    pub fn checkouts_of(&self, branch: Option<&str>, own: &Checkout) -> Result<Vec<Checkout>> {
        let Some(branch) = branch else {
            return Ok(vec![own.clone()]);
        };
        let mut all = self.checkouts()?;
        if !all.iter().any(|checkout| checkout.git_dir == own.git_dir) {
            all.push(own.clone());
        }
        let mut found = Vec::new();
        for checkout in all {
            if checkout.branch()?.as_deref() == Some(branch) || checkout.is_rebasing(branch)? {
                found.push(checkout);
            }
        }
        Ok(found)
    }
}
