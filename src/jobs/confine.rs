//! Confinement: what a command in a worktree may not change, and what it gets a copy of.
//!
//! Only the few places that matter are denied. An allow-list would break package caches.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use bstr::ByteSlice;
use rustix::process::Pid;

use crate::error::{At, Result};
use crate::git::{Checkout, PrivateGit, Repo};
use crate::plan::Plan;
use crate::process::environment;
use crate::report::note;
use crate::system::namespace::{self, Mounts, Namespace};
use crate::system::{FileStat, Lock, files};

/// Ssh refuses a file that it includes from here unless root or the user owns it. In a user
/// namespace, root's files seem to be nobody's.
const SSH_INCLUDES: &str = "/etc/ssh/ssh_config.d";

/// How many bytes at the end of a log are searched for a refused write.
const SEARCHED: u64 = 16 << 20;

/// One confined command, from before its start to after its end.
pub(super) struct Confinement<'a> {
    repo: &'a Repo,
    private: PrivateGit<'a>,
    in_use: Option<Lock>,
    /// The checkouts that were seen, each with the inode of its record, since paths are reused.
    known: BTreeSet<(PathBuf, Option<u64>)>,
    own: &'a Path,
    /// The folder of records when it was last listed.
    records: Option<FileStat>,
    published: Option<Vec<Option<FileStat>>>,
    branch: Option<&'a str>,
    target: Option<&'a str>,
    target_version: Vec<Option<FileStat>>,
    namespace: Option<Namespace>,
}

/// Whether the commands of `slice`, or with `None` those in a scratch worktree, will be confined.
pub(crate) fn is_confined(repo: &Repo, plan: &Plan, slice: Option<&str>) -> bool {
    plan.isolation_of(slice).confine != Some(false)
        && !repo.is_confined()
        && repo.ref_storage().1.is_none()
        && namespace::is_available()
}

impl<'a> Confinement<'a> {
    /// Confines `command` to the worktree `own`, which may move `branch` and write `writable`,
    /// and sees `target` move.
    pub fn begin(
        repo: &'a Repo,
        own: &'a Checkout,
        [branch, target]: [Option<&'a str>; 2],
        user_checkout: &Path,
        writable: &[PathBuf],
        command: &mut Command,
    ) -> Result<Self> {
        let private = PrivateGit::new(repo, own);
        let target_version = private.shared_version(target);
        let (in_use, commondir) = private.begin(branch)?;
        let (known, records, published, namespace) = Default::default();
        let in_use = Some(in_use);
        let mut this = Self {
            repo,
            private,
            in_use,
            known,
            own: &own.root,
            records,
            published,
            branch,
            target,
            target_version,
            namespace,
        };

        let mut mounts = Mounts { read_only: this.new_checkouts()?, ..Mounts::default() };
        let virtualenvs =
            environment::active_virtualenvs().into_iter().filter(|it| !it.starts_with(&own.root));
        mounts.read_only.extend(virtualenvs.chain([user_checkout.into(), repo.common_dir.clone()]));
        mounts.read_only.sort();
        mounts.read_only.dedup();
        mounts.writable = vec![own.root.clone(), own.git_dir.clone()];
        for path in writable {
            // Nothing can be made in a read-only folder, so a missing path is taken for a folder.
            if !files::exists(path)? {
                fs::create_dir_all(path).at(path)?;
            }
            mounts.writable.push(fs::canonicalize(path).at(path)?);
        }
        mounts.replaced = this.ssh_copies();
        mounts.replaced.push((own.git_dir.join("commondir"), commondir));
        // Scripts look for the main checkout around the common git directory.
        let main = repo.main_checkout().filter(|it| it.root.join(".git") == repo.common_dir);
        mounts.surrounded = main.map(|main| (this.private.dir.clone(), main.root));
        Namespace::enter(command, &mounts).map(|()| this)
    }

    fn new_checkouts(&mut self) -> Result<Vec<PathBuf>> {
        let records = FileStat::of(&self.repo.records_dir())?;
        if std::mem::replace(&mut self.records, records) == records {
            return Ok(Vec::new());
        }
        let mut new = Vec::new();
        for Checkout { root, git_dir } in self.repo.checkouts()? {
            let inode = FileStat::of(&git_dir)?.map(|stat| stat.inode);
            if root != self.own
                && !files::is_unreadable(&root)
                && self.known.insert((root.clone(), inode))
            {
                new.push(root);
            }
        }
        Ok(new)
    }

    fn ssh_copies(&self) -> Vec<(PathBuf, PathBuf)> {
        let mut originals = files::children(Path::new(SSH_INCLUDES)).unwrap_or_default();
        originals.retain(|_| !rustix::process::geteuid().is_root());
        let copy = |file: PathBuf| {
            let (text, copy) = (
                fs::read(&file).ok()?,
                self.private.file(&format!("ssh.{}", files::name_of(&file))),
            );
            if fs::read(&copy).ok().as_ref() != Some(&text) {
                files::write(&copy, text).ok()?;
                fs::set_permissions(&copy, std::os::unix::fs::PermissionsExt::from_mode(0o644))
                    .ok()?;
            }
            Some((fs::canonicalize(file).ok()?, copy))
        };
        originals.into_iter().filter_map(copy).collect()
    }

    /// Called when the command has started, and then again and again. It shields the worktrees that
    /// were made since, lets those outside see the command's commits, and lets it see the target's.
    pub fn while_running(&mut self, pid: Pid) -> Result<()> {
        if self.published.is_none() {
            self.namespace = Namespace::of(pid);
        }
        let new = self.new_checkouts()?;
        if let Some(namespace) = self.namespace.as_ref().filter(|_| !new.is_empty()) {
            namespace.add_read_only(new)?;
        }
        let version = self.private.version(self.branch);
        if self.published.replace(version.clone()).is_some_and(|before| before != version) {
            self.private.publish()?;
        }
        let version = self.private.shared_version(self.target);
        if std::mem::replace(&mut self.target_version, version) != self.target_version {
            self.private.follow_shared_refs()?;
        }
        Ok(())
    }

    pub fn end(mut self) -> Result<()> {
        self.in_use = None;
        self.private.publish()
    }
}

/// If a log tells of a write that a read-only mount refused, adds the reason to it and gives that.
pub(super) fn explain_refusal(log: &Path) -> Result<Option<String>> {
    let mut file = File::options().read(true).append(true).open(log).at(log)?;
    let start = file.metadata().at(log)?.len().saturating_sub(SEARCHED);
    let mut end = Vec::new();
    file.seek(SeekFrom::Start(start))
        .and_then(|_| (&file).take(SEARCHED).read_to_end(&mut end))
        .at(log)?;
    if !["ead-only file system", "EROFS", "ross-device link", "EXDEV"]
        .iter()
        .any(|words| end.contains_str(words))
    {
        return Ok(None);
    }
    let explanation = format!("slicetree: {}", note::CONFINED);
    writeln!(file, "\n{explanation}").at(log).map(|()| Some(explanation))
}
