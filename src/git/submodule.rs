//! Submodules, which are repositories of their own.

use std::collections::BTreeMap;
use std::path::Path;

use bstr::{BString, ByteSlice};

use super::command::{FLUSHED, Git, fields};
use super::config::Config;
use super::{Checkout, Oid};
use crate::error::Result;
use crate::system::files;

/// In a submodule's git directory: the commit that slicetree checked out.
const PLACED: &str = "slicetree-placed";

/// What a copy takes over, so that its files and commits are made as the original's are.
const SHARED_SETTINGS: [&str; 7] =
    ["filter.", "merge.", "user.", "commit.", "gpg.", "core.autocrlf", "core.eol"];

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
        ];
        let local = Config::read(self.git(Config::LIST).args(["--local", "--includes"]))?;
        let settings = local
            .all()
            .filter(|(key, _)| SHARED_SETTINGS.iter().any(|start| key.starts_with_str(start)));
        let mut settings: Vec<_> =
            settings.map(|(key, value)| [key, &b"="[..], value].concat()).collect();
        // With one store, large files need no network and outlive the copy.
        let store = self.common_dir()?.join(local.path("lfs.storage").unwrap_or("lfs".into()));
        settings.push([b"lfs.storage=", files::as_bytes(&store)].concat());
        Git::new(&self.root, &clone)
            .args(
                settings.iter().flat_map(|setting| ["--config".as_ref(), files::as_path(setting)]),
            )
            .arg("--")
            .arg(&self.git_dir)
            .arg(dir)
            .run()?;
        let copy = Self { root: dir.into(), git_dir: dir.join(".git") };
        // The clone of a shallow repository has only what its branches reach.
        if !copy.has(commit)? {
            copy.fetch(self, commit, None)?;
        }
        // What a partial clone lacks, its copy must be able to fetch from the same place.
        let is_about_fetching = |key: &[u8]| {
            let ends = [".url", ".promisor", ".partialclonefilter"];
            key.starts_with(b"remote.") && ends.iter().any(|end| key.ends_with_str(end))
        };
        for (key, value) in local.all().filter(|(key, _)| is_about_fetching(key)) {
            copy.git(&["config", "--"]).args([key, value].map(|it| files::as_path(it))).run()?;
        }
        copy.git(&["update-ref", "--no-deref", "HEAD"]).ids([commit]).run()?;
        copy.fill(commit)?;
        copy.mark_placed(commit).map(|()| copy)
    }

    /// Moves a submodule to `commit`, unless a local file is in the way.
    pub fn check_out(&self, commit: Oid) -> Result<()> {
        let checkout =
            ["checkout", "--quiet", "--detach", "--no-overwrite-ignore", "--no-recurse-submodules"];
        self.git(&checkout).ids([commit]).arg("--").run()?;
        self.mark_placed(commit)
    }

    fn mark_placed(&self, commit: Oid) -> Result<()> {
        files::write(&self.git_dir.join(PLACED), commit.to_string())
    }

    /// The commit that this submodule stands for, given the `link` that the outer index has.
    /// A merge out there moves the link and leaves the submodule behind, which is no wish to go back.
    pub fn effective_commit(&self, link: Option<Oid>) -> Result<Option<Oid>> {
        let head = self.head()?.commit;
        let is_left_behind = head != link
            && super::refs::read_loose(&self.git_dir.join(PLACED))? == head
            && !self.reflog(None)?.iter().any(|step| Some(step.to) == link);
        Ok(if is_left_behind { link } else { head })
    }

    pub fn has(&self, commit: Oid) -> Result<bool> {
        Ok(self.git_without_files(&["cat-file", "-e"]).ids([commit]).ask()?.is_some())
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

    /// Copies `commit` from another repository on this machine. Gives the ref that keeps it.
    pub fn fetch_and_keep(&self, from: &Self, commit: Oid) -> Result<String> {
        let name = format!("refs/slicetree/kept/{commit}");
        self.fetch(from, commit, Some(&name)).map(|()| name)
    }

    fn fetch(&self, from: &Self, commit: Oid, name: Option<&str>) -> Result<()> {
        let fetch = [
            FLUSHED[0],
            FLUSHED[1],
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
        self.git_without_files(&fetch).arg(&from.git_dir).arg(spec).run().map(drop)
    }

    /// The submodules that this checkout's index lists, with their commits.
    pub fn submodules(&self) -> Result<BTreeMap<BString, Oid>> {
        links(self.git(&["ls-files", "-z", "--stage"]), 1)
    }

    /// The submodules that `commit` lists, with their commits.
    pub fn links_in(&self, commit: Oid) -> Result<BTreeMap<BString, Oid>> {
        links(self.git(&["ls-tree", "-r", "-z"]).ids([commit]), 2)
    }

    /// Whether anything here, or in a submodule of it, is not committed.
    pub fn has_uncommitted(&self) -> Result<bool> {
        Ok(!self
            .git(&[
                "--no-optional-locks",
                "status",
                "--porcelain",
                "--untracked-files=normal",
                "--ignore-submodules=none",
            ])
            .run()?
            .is_empty())
    }
}

/// The links in a listing that has the object's name in `column`.
fn links(listing: Git, column: usize) -> Result<BTreeMap<BString, Oid>> {
    fields(&listing.run()?)
        .iter()
        .filter(|line| line.starts_with(b"160000 "))
        .filter_map(|line| line.split_once_str("\t"))
        .map(|(info, path)| {
            let id = info.split_str(" ").nth(column).unwrap_or_default();
            Ok((path.into(), Oid::parse(id)?))
        })
        .collect()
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
