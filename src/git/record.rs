//! The record of a linked worktree, as gitrepository-layout(5) describes it.
//!
//! `git worktree add` writes a record in place, where other gits trip over the half of it. This
//! one is written out of sight and published by a single rename.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::command::require_version;
use super::hooks::without_hooks;
use super::settings::config_in;
use super::{Checkout, Oid, Repo, refs};
use crate::error::{At, Result};
use crate::system::disk;
use crate::system::files::{self, as_bytes, as_path};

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
        if self.here.keeps_refs_elsewhere() {
            files::write(&record.join("HEAD"), "ref: refs/heads/.invalid\n")?;
            files::write(&record.join("refs/heads"), "this repository keeps its refs elsewhere\n")?;
            self.forget_refs_of(record)?;
            let own = self.refs_dir_of(record).unwrap_or_else(|| record.clone());
            match self.ref_storage().0 {
                b"reftable" => files::write(&own.join("reftable/tables.list"), "")?,
                _ => files::make_dirs(&own)?,
            }
            match branch {
                Some(branch) => draft
                    .git_without_files(&without_hooks(&[
                        "symbolic-ref",
                        "HEAD",
                        &refs::of_branch(branch),
                    ]))
                    .run()?,
                None => draft
                    .git_without_files(&without_hooks(&["update-ref", "--no-deref", "HEAD"]))
                    .ids([commit])
                    .run()?,
            };
        } else {
            let head = branch.map_or_else(
                || format!("{commit}\n"),
                |branch| format!("ref: {}\n", refs::of_branch(branch)),
            );
            files::write(&record.join("HEAD"), head)?;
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

    /// The format of the refs, and their folder if that is not the git directory.
    pub fn ref_storage(&self) -> (&[u8], Option<PathBuf>) {
        let named = self.config.get("extensions.refstorage").unwrap_or(b"files");
        let elsewhere = |(format, dir)| (format, Some(self.shared_dir.join(as_path(dir))));
        named.split_once_str("://").map_or((named, None), elsewhere)
    }

    fn refs_dir_of(&self, record: &Path) -> Option<PathBuf> {
        Some(self.ref_storage().1?.join("worktrees").join(record.file_name()?))
    }

    /// Deletes the `HEAD` of a worktree that is gone, if that was not in its record.
    pub fn forget_refs_of(&self, record: &Path) -> Result<()> {
        self.refs_dir_of(record).map_or(Ok(()), |dir| files::remove(&dir))
    }

    /// Whether new worktrees are linked by relative paths. As `git worktree add` does, this first
    /// locks out the older gits that would take such a worktree for lost.
    pub fn begin_relative_links(&self) -> Result<bool> {
        if self.config.flag("worktree.userelativepaths") != Some(true) {
            return Ok(false);
        } else if self.config.flag("extensions.relativeworktrees") == Some(true) {
            return Ok(true);
        } else if require_version(&self.common_dir, (2, 48)).is_err() {
            return Ok(false);
        }
        for setting in
            [["core.repositoryformatversion", "1"], ["extensions.relativeWorktrees", "true"]]
        {
            config_in(&self.config_file()).args(setting).run()?;
        }
        disk::flush(&[self.config_file()]).map(|()| true)
    }
}

impl Checkout {
    /// Makes a draft's files and record point at each other as they will stand at `destination`.
    pub fn link_for(&self, destination: &Checkout, is_relative: bool) -> Result<()> {
        let [dot_git, gitdir] = destination.links(is_relative);
        fs::write(self.root.join(".git"), dot_git).at(&self.root)?;
        let config = self.config_pinned_to(&destination.root_from_record(is_relative))?;
        let parts = [("gitdir", gitdir), ("commondir", b"../..\n".into())];
        for (name, text) in parts.into_iter().chain(config.map(|it| ("config.worktree", it))) {
            // Writing over a file makes ext4 flush it.
            files::remove(&self.git_dir.join(name))?;
            files::write(&self.git_dir.join(name), text)?;
        }
        Ok(())
    }

    /// Gives each of two linked worktrees' records the other's folder. After a crash it can be
    /// called again. This one must not be locked.
    pub fn swap_folders(&self, other: &Self, scratch: &Path) -> Result<()> {
        // Midway both records name one folder, and `git worktree prune` would delete one of them.
        let lock = self.git_dir.join("locked");
        files::write(&lock, "slicetree is moving this worktree\n")?;
        self.with_root(&other.root).link(scratch)?;
        other.with_root(&self.root).link(scratch)?;
        files::remove(&lock)
    }

    /// Makes a linked worktree's folder and record point at each other. Its `.git` is drafted in
    /// `scratch`, so that a crash leaves neither half of one nor a stray file in the worktree.
    fn link(&self, scratch: &Path) -> Result<()> {
        let (draft, [dot_git, gitdir]) =
            (scratch.join(".git"), self.links(self.is_linked_relatively()?));
        files::write_durably(&draft, &dot_git)?;
        fs::rename(&draft, self.root.join(".git")).at(&self.root)?;
        self.pin_work_tree()?;
        files::write_durably(&self.git_dir.join("gitdir"), &gitdir)
    }

    /// Corrects its own config, in which `git worktree move` leaves the old folder.
    pub fn pin_work_tree(&self) -> Result<()> {
        let config = self.config_pinned_to(&self.root_from_record(self.is_linked_relatively()?))?;
        config.map_or(Ok(()), |it| files::write_durably(&self.git_dir.join("config.worktree"), &it))
    }

    pub(super) fn dot_git_file(&self) -> Result<Vec<u8>> {
        let [dot_git, _] = self.links(self.is_linked_relatively()?);
        Ok(dot_git)
    }

    fn is_linked_relatively(&self) -> Result<bool> {
        Ok(files::read_line(&self.git_dir.join("gitdir"))?.is_some_and(|it| !it.starts_with(b"/")))
    }

    fn root_from_record(&self, is_relative: bool) -> PathBuf {
        if is_relative { way_between(&self.git_dir, &self.root) } else { self.root.clone() }
    }

    /// What the `.git` file of its folder and the `gitdir` file of its record hold.
    fn links(&self, is_relative: bool) -> [Vec<u8>; 2] {
        let record =
            if is_relative { &way_between(&self.root, &self.git_dir) } else { &self.git_dir };
        let root = self.root_from_record(is_relative);
        [[b"gitdir: ", as_bytes(record), b"\n"].concat(), [as_bytes(&root), b"/.git\n"].concat()]
    }
}

fn way_between(from: &Path, to: &Path) -> PathBuf {
    let shared = from.iter().zip(to).take_while(|(one, other)| one == other).count();
    from.iter().skip(shared).map(|_| "..".as_ref()).chain(to.iter().skip(shared)).collect()
}
