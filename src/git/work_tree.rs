//! Keeping `core.worktree` and `core.bare` from leading git, in one checkout, to another's files.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::config::{Config, is_true};
use super::settings::config_in;
use super::{Checkout, Repo};
use crate::error::{At, Error, Result};
use crate::report::quote_path;
use crate::system::files::{as_bytes, as_path};

/// Ends the lines that are replaced when a record gets another folder.
const MARK: &[u8] = b" # set by slicetree\n";

impl Checkout {
    /// Its own config, made to tell git that its files are at `root`; `None` if it does already.
    ///
    /// With `extensions.worktreeConfig`, the two keys in the shared config hold for every worktree
    /// that does not overrule them. Without it git ignores this file. It is written either way,
    /// since any command may set any of the three later.
    pub(super) fn config_pinned_to(&self, root: &Path) -> Result<Option<Vec<u8>>> {
        let file = self.git_dir.join("config.worktree");
        let before = fs::read(&file).found_at(&file)?.unwrap_or_default();
        let root = as_bytes(root).replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n");
        let pin = [b"\tbare = false", MARK, b"\tworktree = \"", &root, b"\"", MARK].concat();
        if before.contains_str(&pin) {
            return Ok(None);
        }
        let mut parts: Vec<_> =
            before.lines_with_terminator().filter(|line| !line.ends_with(MARK)).collect();
        parts.extend([&b"\n[core]\n"[..], &pin]);
        Ok(Some(parts.concat().trim_ascii_start().into()))
    }

    /// Whether its own config may hold more than what [pins](Self::config_pinned_to) it.
    pub(super) fn has_own_settings(&self) -> bool {
        let file = self.git_dir.join("config.worktree");
        let is_pin = |line: &[u8]| line.ends_with(MARK) || matches!(line, b"[core]\n" | b"\n");
        let text = fs::read(&file).found_at(&file);
        !text.is_ok_and(|text| text.unwrap_or_default().lines_with_terminator().all(is_pin))
    }
}

impl Repo {
    /// The values of `key` that may hold for the main checkout.
    fn main_values(&self, key: &str) -> impl Iterator<Item = &BString> {
        let own = self.main_config.get_or_init(|| {
            let file = self.shared_dir.join("config.worktree");
            let counts =
                self.config.flag("extensions.worktreeconfig") == Some(true) && file.exists();
            counts
                .then(|| Config::read(config_in(&file).arg("--list")).ok())
                .flatten()
                .unwrap_or_default()
        });
        self.config.all().chain(own.all()).filter(move |it| it.0 == key).map(|it| &it.1)
    }

    pub(super) fn is_bare(&self) -> bool {
        self.main_values("core.bare").any(|value| is_true(value))
    }

    /// The main checkout's folder, as seen from a linked worktree. A value that is meant for a
    /// linked worktree, or that leads to one, says nothing about it.
    pub(super) fn main_root(&self) -> Option<PathBuf> {
        let is_main = |root: &PathBuf| {
            Checkout::at(root).is_ok_and(|it| it.is_none_or(|it| it.git_dir == self.shared_dir))
        };
        let named = self.main_values("core.worktree").map(|it| self.shared_dir.join(as_path(it)));
        named.flat_map(fs::canonicalize).filter(is_main).last().or_else(|| {
            let parent = self.shared_dir.parent().filter(|_| self.shared_dir.ends_with(".git"));
            parent.filter(|_| !self.is_bare()).map(Into::into)
        })
    }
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
