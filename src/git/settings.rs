//! The config file and the hooks that all checkouts share, so that a command in any may change them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::command::Git;
use super::config::Config;
use super::{Checkout, Repo};
use crate::error::{At, Result};
use crate::system::disk;
use crate::system::files::{self, as_bytes, as_path};

/// A hook that is larger is a program, and is not read.
const LARGEST_SCRIPT: u64 = 1 << 16;

/// How they were at one moment.
#[derive(Serialize, Deserialize)]
pub(crate) struct Settings {
    config: BString,
    hook_dirs: Vec<BString>,
    /// Each hook's path, with a text that changes when the hook does.
    hooks: BTreeSet<(BString, String)>,
}

impl Settings {
    pub fn hook_dirs(&self) -> impl Iterator<Item = PathBuf> {
        self.hook_dirs.iter().map(|dir| as_path(dir).to_owned())
    }
}

/// A call of `git config` on one file. It starts outside the repository, whose settings may be
/// such that git does not start in it.
pub(super) fn config_in(file: &Path) -> Git {
    Git::new(Path::new("/"), &["config", "-z", "--file"]).arg(file)
}

impl Repo {
    pub fn config_file(&self) -> PathBuf {
        self.common_dir.join("config")
    }

    /// The folders that hold the hooks of `checkout`, or would without `core.hooksPath`.
    pub fn hook_dirs(&self, checkout: &Checkout) -> BTreeSet<PathBuf> {
        [self.hooks_of(checkout).dir, self.common_dir.join("hooks")].into()
    }

    pub fn settings(&self, checkout: &Checkout) -> Result<Settings> {
        let dirs = self.hook_dirs(checkout);
        Ok(Settings {
            config: self.config_text()?,
            hook_dirs: dirs.iter().map(|dir| as_bytes(dir).into()).collect(),
            hooks: self.hook_versions(dirs),
        })
    }

    /// The hooks that were added, changed or deleted.
    pub fn changed_hooks(&self, before: &Settings) -> BTreeSet<BString> {
        let now = self.hook_versions(before.hook_dirs());
        now.symmetric_difference(&before.hooks).map(|(path, _)| path.clone()).collect()
    }

    /// The keys that were set, changed or unset, but for those that git keeps for itself.
    pub fn changed_keys(&self, before: &Settings) -> Result<BTreeSet<BString>> {
        let now = self.config_text()?;
        let mut values = BTreeMap::<BString, [Vec<BString>; 2]>::new();
        if now != before.config {
            for (side, text) in [before.config.clone(), now].into_iter().enumerate() {
                let config = Config::read(config_in(Path::new("-")).arg("--list").input(text))?;
                for (key, value) in config.all() {
                    values.entry(key.clone()).or_default()[side].push(value.clone());
                }
            }
        }
        values.retain(|key, [old, new]| old != new && !is_bookkeeping(key, old.is_empty()));
        Ok(values.into_keys().collect())
    }

    /// Gives each value of the config the one that `repoint` has for it. Gives the keys that changed.
    pub fn repoint_config(
        &self,
        repoint: impl Fn(&[u8]) -> Option<Vec<u8>>,
    ) -> Result<Vec<BString>> {
        let mut keys = Vec::new();
        if repoint(&self.config_text()?).is_none() {
            return Ok(keys);
        }
        let git = || config_in(&self.config_file());
        let config = Config::read(git().arg("--list"))?;
        for (key, old) in BTreeSet::from_iter(config.all()) {
            let Some(new) = repoint(old) else { continue };
            // Without this key git finds the main checkout, and any value misleads the others.
            let change = if key == "core.worktree" && self.common_dir.ends_with(".git") {
                git().args(["--fixed-value", "--unset-all"]).arg(as_path(key))
            } else {
                let replace = git().args(["--fixed-value", "--replace-all", "--"]);
                replace.arg(as_path(key)).arg(as_path(&new))
            };
            change.arg(as_path(old)).run()?;
            keys.push(key.clone());
        }
        disk::flush(&[self.config_file()]).map(|()| keys)
    }

    fn config_text(&self) -> Result<BString> {
        let file = self.config_file();
        Ok(fs::read(&file).found_at(&file)?.unwrap_or_default().into())
    }

    fn hook_versions(
        &self,
        dirs: impl IntoIterator<Item = PathBuf>,
    ) -> BTreeSet<(BString, String)> {
        let version = |file: &Path| {
            let found = fs::metadata(file).ok().filter(fs::Metadata::is_file)?;
            let content = if found.len() > LARGEST_SCRIPT {
                format!("{} {:?}", found.len(), found.modified().ok()?)
            } else {
                let text = fs::read(file).ok()?;
                gix_object::compute_hash(self.hash, gix_object::Kind::Blob, &text).ok()?.to_string()
            };
            Some(format!("{:o} {content}", found.permissions().mode() & 0o111))
        };
        let with_version = |it: PathBuf| (as_bytes(&it).into(), version(&it).unwrap_or_default());
        dirs.into_iter().flat_map(|dir| hook_files(&dir)).map(with_version).collect()
    }
}

/// The hooks in a folder, as far as it can be read.
pub(crate) fn hook_files(dir: &Path) -> Vec<PathBuf> {
    let mut found = files::children(dir).unwrap_or_default();
    found.retain(|file| file.extension().is_none_or(|end| end != "sample"));
    found
}

/// Whether ordinary commands write this key, as `git push -u` and `git submodule init` do.
fn is_bookkeeping(key: &[u8], is_new: bool) -> bool {
    let is = |section: &str, name: &str| key.starts_with_str(section) && key.ends_with_str(name);
    is("branch.", "")
        || is("gui.", "")
        || is("lfs.", ".access")
        || is("remote.", ".gh-resolved")
        || is("", ".repositoryformatversion")
        || key == b"extensions.relativeworktrees"
        || is_new && (is("submodule.", ".url") || is("submodule.", ".active"))
}
