//! Submodules, which are repositories of their own.

use std::path::Path;

use bstr::{BString, ByteSlice};

use super::command::{Git, fields};
use super::{Checkout, Oid};
use crate::error::Result;

impl Checkout {
    /// Makes a repository at `dir` with this one's objects and `origin`, at `commit`, without
    /// the network. It is self-contained, so it can be moved.
    pub fn clone_submodule(&self, dir: &Path, commit: Oid) -> Result<Self> {
        let clone = [
            "-c",
            "protocol.file.allow=always",
            "clone",
            "--quiet",
            "--no-checkout",
            "--origin=origin",
            "--",
        ];
        Git::new(&self.root, &clone)
            .arg(&self.git_dir)
            .arg(dir)
            .run()?;
        let copy = Self {
            root: dir.into(),
            git_dir: dir.join(".git"),
        };
        // The clone of a shallow repository has only what its branches reach.
        if !copy.has(commit)? {
            copy.fetch(self, commit, None)?;
        }
        if let Some(url) = self.git(&["config", "--get", "remote.origin.url"]).ask()? {
            copy.git(&["config", "--", "remote.origin.url"])
                .arg(url.trim().to_os_str_lossy())
                .run()?;
        }
        copy.git(&["update-ref", "--no-deref", "HEAD"])
            .ids([commit])
            .run()?;
        copy.fill(commit)?;
        Ok(copy)
    }

    pub fn has(&self, commit: Oid) -> Result<bool> {
        Ok(self
            .git_without_files(&["cat-file", "-e"])
            .ids([commit])
            .ask()?
            .is_some())
    }

    /// Whether a remote is known to have `commit`.
    pub fn is_pushed(&self, commit: Oid) -> Result<bool> {
        Ok(self.has(commit)?
            && self
                .git_without_files(&["rev-list", "-1"])
                .ids([commit])
                .args(["--not", "--remotes", "--"])
                .run()?
                .is_empty())
    }

    /// Copies `commit` from another repository on this machine, and keeps it under `name`.
    pub fn fetch(&self, from: &Self, commit: Oid, name: Option<&str>) -> Result<()> {
        let fetch = [
            "-c",
            "protocol.file.allow=always",
            "-c",
            "protocol.version=2",
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-recurse-submodules",
            "--no-write-fetch-head",
            "--no-auto-maintenance",
            "--update-shallow",
            "--",
        ];
        let spec = name.map_or_else(|| commit.to_string(), |name| format!("+{commit}:{name}"));
        self.git_without_files(&fetch)
            .arg(&from.git_dir)
            .arg(spec)
            .run()
            .map(drop)
    }

    /// The submodules that this checkout's index lists, with their commits.
    pub fn submodules(&self) -> Result<Vec<(BString, Oid)>> {
        let lines = fields(&self.git(&["ls-files", "-z", "--stage"]).run()?);
        let links = lines
            .iter()
            .filter_map(|line| line.strip_prefix(b"160000 ")?.split_once_str("\t"));
        links
            .map(|(info, path)| {
                Ok((
                    path.into(),
                    Oid::parse(info.split_str(" ").next().unwrap_or_default())?,
                ))
            })
            .collect()
    }

    /// Whether anything here, or in a submodule of it, is not committed.
    pub fn has_uncommitted(&self) -> Result<bool> {
        Ok(!self
            .git(&[
                "status",
                "--porcelain",
                "--untracked-files=normal",
                "--ignore-submodules=none",
            ])
            .run()?
            .is_empty())
    }
}

impl super::Repo {
    /// The paths that the `.gitmodules` of a tree declares.
    pub fn declared_submodules(&self, tree: Oid) -> Result<Vec<BString>> {
        let Some(file) = self.entry_at(tree, b".gitmodules")? else {
            return Ok(Vec::new());
        };
        let paths = self
            .git(&[
                "config",
                "-z",
                "--blob",
                &file.id.to_string(),
                "--get-regexp",
                r"^submodule\..*\.path$",
            ])
            .ask()?;
        Ok(fields(&paths.unwrap_or_default())
            .iter()
            .filter_map(|field| Some(field.split_once_str("\n")?.1.into()))
            .collect())
    }
}
