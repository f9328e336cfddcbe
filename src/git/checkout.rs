//! A working tree with its git directory, and what its `HEAD` is doing.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::as_main::real_git_dir;
use super::command::Git;
use super::{Oid, Repo, private, refs};
use crate::error::{At, Error, Result};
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
            .map(|git_dir| Self { root: root.into(), git_dir: real_git_dir(git_dir) }))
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

    /// Whether refs are in a reftable or in another folder, so that only git can read them. It then
    /// leaves a file where their folder would be.
    pub fn keeps_refs_elsewhere(&self) -> bool {
        self.git_dir.join("refs/heads").is_file()
    }

    /// A call in this checkout. No file watcher is trusted or started.
    pub(super) fn git(&self, args: &[&str]) -> Git {
        let args = [&["-c", "core.fsmonitor=false"], args].concat();
        self.in_git_dir(Git::after(self.private_filters(), &self.root, &args))
            .env("GIT_WORK_TREE", &self.root)
    }

    /// A call that needs only the git directory.
    pub(super) fn git_without_files(&self, args: &[&str]) -> Git {
        self.in_git_dir(Git::new(&self.git_dir, args))
    }

    /// Its git directory by way of the link that the user's shell came through, if it did. The
    /// conditions of `includeIf` match that path too.
    pub(super) fn linked_git_dir(&self) -> Option<PathBuf> {
        let shell = PathBuf::from(std::env::var_os("PWD")?);
        let is_link_to_root = shell != self.root
            && self.git_dir == self.root.join(".git")
            && shell.is_absolute()
            && fs::canonicalize(&shell).is_ok_and(|real| real == self.root);
        is_link_to_root.then(|| shell.join(".git"))
    }

    fn in_git_dir(&self, git: Git) -> Git {
        let git = git.env("GIT_DIR", self.linked_git_dir().as_ref().unwrap_or(&self.git_dir));
        match private::objects_for(&self.git_dir) {
            Some(objects) => git.env("GIT_OBJECT_DIRECTORY", objects),
            None => git,
        }
    }

    /// The branch that a commit here would move.
    pub fn branch(&self) -> Result<Option<String>> {
        self.branch_behind("HEAD")
    }

    /// The branch that the ref `name` leads to, if that ref is symbolic.
    pub(super) fn branch_behind(&self, name: &str) -> Result<Option<String>> {
        let shared = || self.common_dir();
        let file = if name == "HEAD" { self.git_dir.clone() } else { shared()? }.join(name);
        let target = |file: &Path| {
            let line = if file.is_dir() { None } else { files::read_line(file)? };
            Ok::<_, Error>(line.and_then(|line| Some(line.strip_prefix(b"ref: ")?.to_vec())))
        };
        let mut found = target(&file)?;
        let leads_on = |next: &Vec<u8>| target(&shared()?.join(as_path(next)));
        if self.keeps_refs_elsewhere()
            || file.is_symlink()
            || found.as_ref().map_or(Ok(None), leads_on)?.is_some()
        {
            found = self.git_without_files(&["symbolic-ref", "-q", name]).ask()?;
        }
        Ok(found.and_then(|name| {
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
                || self.keeps_refs_elsewhere()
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
}

impl Repo {
    /// The commits that only the record of `worktree` keeps alive: wherever `HEAD` has been, its
    /// private refs, and the automatic stash of an unfinished command.
    pub fn commits_kept_by(&self, worktree: &Checkout) -> Result<Vec<Oid>> {
        let record = &worktree.git_dir;
        if !record.is_dir() {
            return Ok(Vec::new());
        }
        let mut commits: Vec<_> = worktree.reflog(None)?.iter().map(|step| step.to).collect();
        if worktree.keeps_refs_elsewhere() || record.join("refs/worktree").exists() {
            let list = ["for-each-ref", "--format=%(objectname)", "refs/worktree/"];
            commits.extend(worktree.git_without_files(&list).id_lines()?);
        }
        for file in ["rebase-merge/autostash", "rebase-apply/autostash", "MERGE_AUTOSTASH"] {
            commits.extend(refs::read_loose(&record.join(file))?);
        }
        let stored = |id| self.has_commit(id).map(|has| has.then_some(id)).transpose();
        commits.into_iter().filter_map(stored).collect()
    }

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
        let main = Checkout { root: PathBuf::new(), git_dir: self.shared_dir.clone() };
        if !all.iter().any(|checkout| checkout.git_dir == main.git_dir)
            && !self.is_bare()
            && main.branch()?.as_deref() == Some(branch)
        {
            return Err(Error::refused(
                format!(
                    "{branch} is checked out in a folder that git does not record, as after `--separate-git-dir`"
                ),
                "repeat the command in that folder",
            ));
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
