//! Keeping `core.worktree` and `core.bare` from leading git, in one checkout, to another's files.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::config::Config;
use super::settings::config_in;
use super::{Checkout, Repo};
use crate::error::{At, Error, Result};
use crate::report::quote_path;
use crate::system::files::{self, as_bytes, as_path};

/// Ends the lines that are replaced when a record gets another folder.
const MARK: &[u8] = b" # set by slicetree\n";

impl Checkout {
    /// Tells git that this record's files are at `root`.
    ///
    /// With `extensions.worktreeConfig`, the two keys in the shared config hold for every worktree
    /// that does not overrule them. Without it git ignores this file. It is written either way,
    /// since any command may set any of the three later.
    pub fn pin_work_tree(&self, root: &Path) -> Result<()> {
        let file = self.git_dir.join("config.worktree");
        let before = fs::read(&file).found_at(&file)?.unwrap_or_default();
        let root = as_bytes(root).replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
        let pin = [b"\tbare = false", MARK, b"\tworktree = \"", &root, b"\"", MARK].concat();
        if before.contains_str(&pin) {
            return Ok(());
        }
        let mut parts: Vec<_> =
            before.lines_with_terminator().filter(|line| !line.ends_with(MARK)).collect();
        parts.extend([&b"\n[core]\n"[..], &pin]);
        files::write_atomically(&file, parts.concat().trim_ascii_start())
    }

    /// Whether its own config may hold more than [`pin_work_tree`](Self::pin_work_tree) wrote.
    pub(super) fn has_own_settings(&self) -> bool {
        let file = self.git_dir.join("config.worktree");
        let is_pin = |line: &[u8]| line.ends_with(MARK) || matches!(line, b"[core]\n" | b"\n");
        let text = fs::read(&file).found_at(&file);
        !text.is_ok_and(|text| text.unwrap_or_default().lines_with_terminator().all(is_pin))
    }
}

impl Repo {
    /// The main checkout's folder, as seen from a linked worktree. A value that is meant for a
    /// linked worktree, or that leads to one, says nothing about it.
    pub(super) fn main_root(&self) -> Option<PathBuf> {
        let values = |key| self.config.all().filter(move |it| it.0 == key).map(|it| &it.1);
        let is_main = |root: &PathBuf| {
            Checkout::at(root).is_ok_and(|it| it.is_none_or(|it| it.git_dir == self.shared_dir))
        };
        let named = values("core.worktree").map(|root| self.shared_dir.join(as_path(root)));
        named.flat_map(fs::canonicalize).filter(is_main).last().or_else(|| {
            let is_bare = values("core.bare").any(|value| is_true(value));
            let parent = self.shared_dir.parent().filter(|_| self.common_dir.ends_with(".git"));
            parent.filter(|_| !is_bare).map(Into::into)
        })
    }
}

fn is_true(value: &[u8]) -> bool {
    matches!(&value.to_ascii_lowercase()[..], b"1" | b"true" | b"yes" | b"on")
}

/// Names the key, if it is one of the two that keeps git from seeing the checkout around `dir`.
pub(super) fn misled(dir: &Path) -> Option<Error> {
    let checkout = Checkout::around(dir).next()?.ok()?;
    if dir.starts_with(&checkout.git_dir) || !checkout.index_file().exists() {
        return None;
    }
    let places =
        [checkout.git_dir.join("config.worktree"), checkout.common_dir().ok()?.join("config")];
    places.iter().find_map(|file| {
        let config = Config::read(config_in(file).arg("--list")).ok()?;
        let leads_away = |root: &[u8]| {
            fs::canonicalize(checkout.git_dir.join(as_path(root))).ok().as_ref()
                != Some(&checkout.root)
        };
        let key = if config.flag("core.bare") == Some(true) {
            "core.bare"
        } else {
            config.get("core.worktree").filter(|root| leads_away(root)).map(|_| "core.worktree")?
        };
        let (root, file) = (checkout.root.display(), quote_path(file));
        Some(Error::refused(
            format!("git does not take {root} for a checkout, since {key} is set in {file}"),
            format!("if that is not meant, `git -C / config --file {file} --unset-all {key}`"),
        ))
    })
}
