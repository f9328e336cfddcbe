//! The record of a linked worktree, as gitrepository-layout(5) describes it.
//!
//! `git worktree add` writes a record in place, where other gits trip over the half of it. This
//! one is written out of sight and published by a single rename.

use std::fs;
use std::path::Path;

use super::{Checkout, Oid, Repo, refs};
use crate::error::{At, Result};
use crate::system::files::{self, as_bytes};

impl Repo {
    /// Writes the record of `draft`, with the sparse patterns and own settings of `like`.
    pub fn draft_record(
        &self,
        draft: &Checkout,
        like: &Checkout,
        branch: Option<&str>,
        commit: Oid,
    ) -> Result<()> {
        let record = &draft.git_dir;
        files::write(&record.join("commondir"), [as_bytes(&self.common_dir), b"\n"].concat())?;
        if self.here.uses_reftable() {
            files::write(&record.join("HEAD"), "ref: refs/heads/.invalid\n")?;
            files::write(&record.join("refs/heads"), "this repository uses the reftable format\n")?;
            files::write(&record.join("reftable/tables.list"), "")?;
            match branch {
                Some(branch) => draft
                    .git_without_files(&["symbolic-ref", "HEAD", &refs::of_branch(branch)])
                    .run()?,
                None => draft
                    .git_without_files(&["update-ref", "--no-deref", "HEAD"])
                    .ids([commit])
                    .run()?,
            };
        } else {
            let head = branch.map_or_else(
                || format!("{commit}\n"),
                |branch| format!("ref: {}\n", refs::of_branch(branch)),
            );
            fs::write(record.join("HEAD"), head).at(record)?;
        }

        if like.is_sparse() && self.config.flag("core.sparsecheckout") == Some(true) {
            let patterns = like.git_dir.join("info/sparse-checkout");
            files::write(&record.join("info/sparse-checkout"), fs::read(&patterns).at(&patterns)?)?;
        }
        let (from, settings) =
            (like.git_dir.join("config.worktree"), record.join("config.worktree"));
        if fs::copy(&from, &settings).found_at(&from)?.is_some() {
            for key in ["core.bare", "core.worktree"] {
                // Status 5: the key was not set.
                self.git(&["config", "--file"])
                    .arg(&settings)
                    .args(["--unset-all", key])
                    .output(&[0, 5])?;
            }
        }
        Ok(())
    }
}

impl Checkout {
    /// Makes a draft's files and record point at each other as they will stand at `destination`.
    pub fn link_for(&self, destination: &Checkout) -> Result<()> {
        let write = |path: &Path, parts: &[&[u8]]| fs::write(path, parts.concat()).at(path);
        write(&self.root.join(".git"), &[b"gitdir: ", as_bytes(&destination.git_dir), b"\n"])?;
        write(&self.git_dir.join("gitdir"), &[as_bytes(&destination.root), b"/.git\n"])?;
        // Writing over a file makes ext4 flush it.
        files::remove(&self.git_dir.join("commondir"))?;
        write(&self.git_dir.join("commondir"), &[b"../..\n"])
    }
}
