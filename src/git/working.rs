//! What git says of a checkout's files, and what it does in one: staging, cleaning and merging.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use bstr::{BString, ByteSlice};

use super::command::{FLUSHED, Limit, fields};
use super::hooks::without_hooks;
use super::{Checkout, Oid, Repo};
use crate::error::{At, Error, Result};
use crate::system::files::{self, as_path};
use crate::system::unique;

impl Checkout {
    /// Stages a commit or tree and leaves the files alone.
    pub fn stage(&self, id: Oid) -> Result<()> {
        self.git(
            &[&FLUSHED[..], &["read-tree", "--no-recurse-submodules", "--reset", "-i"]].concat(),
        )
        .ids([id])
        .run()
        .map(drop)
    }

    /// Replaces the index by that of `HEAD`. It appears whole, or a sparse checkout's absent files
    /// could pass for deleted.
    pub fn rebuild_index(&self) -> Result<()> {
        let next = self.git_dir.join(unique());
        let git = |args| self.git(&without_hooks(args)).env("GIT_INDEX_FILE", &next);
        git(&["read-tree", "--no-recurse-submodules"])
            .arg(self.head()?.commit.map_or("--empty", |_| "HEAD"))
            .run()?;
        if self.is_sparse() {
            // It is refused if the patterns are only left over.
            git(&["sparse-checkout", "reapply"]).output(&[0, 128])?;
        }
        std::fs::rename(&next, self.index_file()).at(&next)
    }

    /// Makes a scratch worktree hold `tree`, staged on top of `head`. Untracked files stay.
    pub fn reset_scratch(&self, head: Oid, tree: Oid) -> Result<()> {
        self.git(&without_hooks(&["update-ref", "--no-deref", "HEAD"])).ids([head]).run()?;
        self.fill(tree)
    }

    /// Deletes a scratch worktree's untracked files. Ignored ones stay.
    pub fn clean_scratch(&self) -> Result<()> {
        self.git(&["clean", "-ffdq"]).run().map(drop)
    }

    /// The files at or below `roots` that are neither tracked nor ignored. A repository of its
    /// own is listed once, with a trailing `/`. Also gives the folders that cannot be listed.
    pub fn untracked(&self, roots: &[BString]) -> Result<(Vec<BString>, Vec<BString>)> {
        if roots.is_empty() {
            return Ok(Default::default());
        }
        // Git compares every path with every root, so past a few it is quicker to list all. On disk,
        // a folder may have other letter case than in the index.
        let limit = roots.iter().filter(|_| roots.len() <= 64).map(|root| pathspec(root, "icase,"));
        let listed = self
            .git(&["ls-files", "-z", "--others", "--exclude-standard"])
            .args(self.private_excludes())
            .plain_pathspecs()
            .arg("--")
            .args(limit.map(OsString::from_vec))
            .output(&[0])?;
        let warnings = listed.stderr.split_str("could not open directory '").skip(1);
        let unlisted =
            warnings.map(|rest| rest.rsplit_once_str("/': ").map_or(rest, |(dir, _)| dir));
        Ok((fields(&listed.stdout), unlisted.map(BString::from).collect()))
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
                .args(self.private_excludes())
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
    pub fn hidden_from_status(&self) -> Result<Vec<(BString, &'static str)>> {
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
    pub fn begin_merge(
        &self,
        repo: &Repo,
        commit: Oid,
        message: &str,
        limit: Limit<'_>,
    ) -> Result<Vec<BString>> {
        let merge = [
            FLUSHED[0],
            FLUSHED[1],
            "merge",
            "--no-commit",
            "--no-ff",
            "--no-squash",
            "--no-autostash",
            "--no-verify-signatures",
            "-m",
            message,
        ];
        let hooks = repo.hooks_of(self);
        let has_hook = hooks.has("reference-transaction") || hooks.has("post-index-change");
        let said =
            self.git(&merge).ids([commit]).output_within(&[0, 1], has_hook.then_some(limit))?;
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
            FLUSHED[0],
            FLUSHED[1],
            "restore",
            "--staged",
            "--worktree",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
            "--source",
        ]);
        restore
            .ids([tree])
            .plain_pathspecs()
            .paths(paths.iter().map(|it| pathspec(it, "")))
            .run()
            .map(drop)
    }

    /// Commits a merge that has no conflict left.
    pub fn conclude_merge(&self) -> Result<()> {
        let commit =
            ["-c", "maintenance.auto=false", "commit", "--quiet", "--no-edit", "--no-verify"];
        self.git(&without_hooks(&commit)).run().map(drop)
    }

    /// Removes the locks that a killed git left in a scratch worktree, which only its holder uses.
    pub fn forget_locks(&self) -> Result<()> {
        let locks = ["index.lock", "HEAD.lock", "reftable/tables.list.lock"];
        locks.iter().try_for_each(|lock| files::remove(&self.git_dir.join(lock)))
    }
}

fn pathspec(path: &[u8], magic: &str) -> Vec<u8> {
    [format!(":({magic}literal)").as_bytes(), path].concat()
}
