//! Between working files and objects. Git does it wherever filters or ignore rules may apply.

use std::path::Path;

use bstr::{BString, ByteSlice};
use rayon::prelude::*;

use super::command::{Git, fields};
use super::verbatim::{Verbatim, is_allowed};
use super::{Checkout, Entry, Index, Oid, Repo};
use crate::error::{At, Error, Result};
use crate::system::cores;
use crate::system::files::as_path;

/// Settings under which git writes an index of plain entries that tell the truth.
const PLAIN_INDEX: [&str; 6] =
    ["-c", "core.splitIndex=false", "-c", "index.sparse=false", "-c", "core.ignoreStat=false"];

/// Compressing a larger file takes seconds and seldom shrinks it, so that is left to `git gc`.
const HUGE: u64 = 64 << 20;

impl Checkout {
    fn git_with_plain_index(&self, args: &[&str]) -> Git {
        self.git(&[&PLAIN_INDEX, args].concat())
    }

    /// In a sparse checkout, git 2.39 does not read attributes outside the cone, even from the index.
    fn git_on_any_path(&self, args: &[&str]) -> Git {
        self.git_with_plain_index(&[&["-c", "core.sparseCheckout=false"], args].concat())
    }

    /// Runs git on a scratch index of `entries`, and gives that index as git left it.
    fn with_scratch_index<'a>(
        &self,
        repo: &Repo,
        entries: impl IntoIterator<Item = (&'a [u8], Entry)>,
        git: Git,
    ) -> Result<Index> {
        let scratch = tempfile::tempdir().at(std::env::temp_dir())?;
        let file = scratch.path().join("index");
        Index::of(repo, entries).write(&file)?;
        git.env("GIT_INDEX_FILE", &file).run_filters()?;
        Index::read(repo, &file)
    }

    /// What `git add` would stage for each of the files at `paths`; `None` for one that is gone.
    /// The checkout's own `index` is not touched. Objects are written only if `store`.
    pub fn hash_files(
        &self,
        repo: &Repo,
        index: &Index,
        paths: &[&[u8]],
        store: bool,
    ) -> Result<Vec<Option<Entry>>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let mut entries = vec![None; paths.len()];
        let which = self.stores_verbatim(repo, index, paths)?;
        if which != Verbatim::None {
            let hash = |path: &&[u8]| self.hash_verbatim(repo, path, which, store);
            entries = paths.par_iter().with_min_len(16).map(hash).collect::<Result<_>>()?;
        }
        let (rest, places): (Vec<&[u8]>, Vec<_>) =
            paths.iter().zip(&mut entries).filter(|(_, entry)| entry.is_none()).unzip();
        for (place, entry) in places.into_iter().zip(self.hash_by_git(repo, index, &rest, store)?) {
            *place = entry;
        }
        Ok(entries)
    }

    fn hash_by_git(
        &self,
        repo: &Repo,
        index: &Index,
        paths: &[&[u8]],
        store: bool,
    ) -> Result<Vec<Option<Entry>>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        // Git reads the attributes that a sparse checkout leaves out from the index.
        let attributes: Vec<_> = index
            .iter()
            .filter(|tracked| tracked.is_skipped() && tracked.path.ends_with(b".gitattributes"))
            .collect();
        let hash = |paths: &[&[u8]]| {
            let known =
                paths.iter().filter_map(|path| index.find(path)).chain(attributes.iter().copied());
            let is_huge = |path: &&[u8]| {
                self.file(path).symlink_metadata().is_ok_and(|file| file.len() > HUGE)
            };
            let packing: &[_] =
                if paths.iter().any(is_huge) { &["-c", "core.looseCompression=0"] } else { &[] };
            let git = self.git_on_any_path(
                &[packing, &["-c", "core.safecrlf=false", "update-index"]].concat(),
            );
            let git = git
                .args(["--add", "--remove", "--replace"])
                .args((!store).then_some("--info-only"))
                .args(["-z", "--stdin"])
                .paths(paths);
            let hashed = self.with_scratch_index(
                repo,
                known.map(|tracked| (tracked.path, tracked.entry())),
                git,
            )?;
            Ok(paths
                .iter()
                .map(|path| hashed.find(path).map(|tracked| tracked.entry()))
                .collect::<Vec<_>>())
        };
        Ok(paths
            .par_chunks(paths.len().div_ceil(cores()).max(256))
            .map(hash)
            .collect::<Result<Vec<_>>>()?
            .concat())
    }

    /// Writes the files of `entries`, converted by the given `attributes` files.
    pub fn write_files(
        &self,
        repo: &Repo,
        entries: &[(&[u8], Entry)],
        attributes: &[(&[u8], Entry)],
    ) -> Result<()> {
        let mut entries = entries.to_vec();
        if !entries.is_empty()
            && self.writes_verbatim(repo, attributes.iter().map(|(_, entry)| *entry))?
        {
            let write = |(path, entry)| {
                Ok((!self.write_verbatim(repo, path, entry)?).then_some((path, entry)))
            };
            let left =
                entries.into_par_iter().with_min_len(16).map(write).filter_map(Result::transpose);
            entries = left.collect::<Result<_>>()?;
        }
        if entries.is_empty() {
            return Ok(());
        }
        let git = self.git_on_any_path(&[
            "-c",
            "checkout.workers=0",
            "checkout-index",
            "--force",
            "-z",
            "--stdin",
        ]);
        self.with_scratch_index(
            repo,
            attributes.iter().chain(&entries).copied(),
            git.paths(entries.iter().map(|(path, _)| path)),
        )
        .map(drop)
    }

    /// The index of `tree`, if git would fill this worktree with every file just as it is stored.
    pub fn verbatim_index(&self, repo: &Repo, tree: Oid) -> Result<Option<Index>> {
        if self.is_sparse() || !self.writes_verbatim(repo, [])? {
            return Ok(None);
        }
        let index = Index::of_tree(repo, tree)?;
        let is_verbatim = index
            .iter()
            .all(|tracked| is_allowed(tracked.path, tracked.entry().mode))
            && self
                .writes_verbatim(repo, index.attributes().into_iter().map(|(_, entry)| entry))?;
        Ok(is_verbatim.then_some(index))
    }

    /// Fills an empty worktree and its index from a commit or tree.
    pub fn fill(&self, id: Oid) -> Result<()> {
        let read_tree =
            ["-c", "checkout.workers=0", "read-tree", "--no-recurse-submodules", "--reset", "-u"];
        self.git_with_plain_index(&read_tree).ids([id]).run_filters()
    }

    /// Stages a commit or tree and leaves the files alone.
    pub fn stage(&self, id: Oid) -> Result<()> {
        self.git(&["read-tree", "--no-recurse-submodules", "--reset", "-i"])
            .ids([id])
            .run()
            .map(drop)
    }

    /// Makes a scratch worktree hold `tree`, staged on top of `head`. Untracked files stay.
    pub fn reset_scratch(&self, head: Oid, tree: Oid) -> Result<()> {
        self.git(&["update-ref", "--no-deref", "HEAD"]).ids([head]).run()?;
        self.fill(tree)
    }

    /// Deletes a scratch worktree's untracked files. Ignored ones stay.
    pub fn clean_scratch(&self) -> Result<()> {
        self.git(&["clean", "-ffdq"]).run().map(drop)
    }

    /// The files at or below `roots` that are neither tracked nor ignored. A repository of its
    /// own is listed once, with a trailing `/`.
    pub fn untracked(&self, roots: &[BString]) -> Result<Vec<BString>> {
        if roots.is_empty() {
            return Ok(Vec::new());
        }
        // Git compares every path with every root, so past a few it is quicker to list all.
        let limit = roots.iter().filter(|_| roots.len() <= 64).map(|root| as_path(root));
        let listed = self
            .git(&["ls-files", "-z", "--others", "--exclude-standard", "--"])
            .args(limit)
            .output(&[0])?;
        if listed.stderr.contains_str("could not open directory") {
            return Err(Error::git("git ls-files", listed.stderr.trim().as_bstr()));
        }
        Ok(fields(&listed.stdout))
    }

    /// The ignored files, with a folder that holds nothing else listed once.
    pub fn ignored(&self) -> Result<Vec<BString>> {
        Ok(fields(
            &self
                .git(&[
                    "ls-files",
                    "-z",
                    "--others",
                    "--ignored",
                    "--exclude-standard",
                    "--directory",
                ])
                .run()?,
        ))
    }

    /// How long the conflict markers are that git writes in `path`.
    pub fn marker_size(&self, path: &[u8]) -> Result<usize> {
        let asked = self.git(&["check-attr", "-z", "conflict-marker-size", "--"]);
        let said = fields(&asked.arg(as_path(path)).run()?);
        let size = said.last().and_then(|size| size.to_str().ok()?.parse().ok());
        Ok(size.unwrap_or(7))
    }

    /// The tracked files that git was told to overlook, each with the option of `update-index` that ends that.
    pub fn overlooked(&self) -> Result<Vec<(BString, &'static str)>> {
        let mut found = Vec::new();
        for line in fields(&self.git(&["ls-files", "-z", "-v"]).run()?) {
            if let [tag, b' ', path @ ..] = &line[..] {
                found.extend(
                    tag.is_ascii_lowercase().then(|| (path.into(), "--no-assume-unchanged")),
                );
                found.extend(
                    tag.eq_ignore_ascii_case(&b'S').then(|| (path.into(), "--no-skip-worktree")),
                );
            }
        }
        Ok(found)
    }

    /// Begins `git merge` of `commit`. Gives the paths that are left in conflict.
    pub fn begin_merge(&self, commit: Oid, message: &str) -> Result<Vec<BString>> {
        let merge = [
            "merge",
            "--no-commit",
            "--no-ff",
            "--no-squash",
            "--no-autostash",
            "--no-verify-signatures",
            "-m",
            message,
        ];
        let said = self.git(&merge).ids([commit]).output(&[0, 1])?;
        if self.unfinished()?.is_none() && !said.status.success() {
            return Err(Error::git("git merge", said.stderr.trim().as_bstr()));
        }
        let mut unmerged: Vec<BString> =
            fields(&self.git(&["ls-files", "-z", "--unmerged"]).run()?)
                .iter()
                .filter_map(|line| Some(line.split_once_str("\t")?.1.into()))
                .collect();
        unmerged.dedup();
        Ok(unmerged)
    }

    /// Resolves `paths` of a merge as `tree` has them.
    pub fn resolve_from(&self, tree: Oid, paths: &[BString]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let restore = self.git(&[
            "restore",
            "--staged",
            "--worktree",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
            "--source",
        ]);
        restore.ids([tree]).paths(paths).run().map(drop)
    }

    /// Commits a merge that has no conflict left.
    pub fn conclude_merge(&self) -> Result<()> {
        let quiet = [
            "-c",
            "core.hooksPath=/dev/null",
            "-c",
            "maintenance.auto=false",
            "commit",
            "--quiet",
            "--no-edit",
        ];
        self.git(&quiet).run().map(drop)
    }

    /// Removes the locks that a killed git left in a scratch worktree, which only its holder uses.
    pub fn forget_locks(&self) -> Result<()> {
        let locks = ["index.lock", "HEAD.lock", "reftable/tables.list.lock"];
        locks
            .iter()
            .try_for_each(|lock| crate::system::files::remove(&self.git_dir.join(Path::new(lock))))
    }
}
