//! What, outside the tree, decides how git converts files.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::config::Config;
use super::{Checkout, Index, Repo};
use crate::error::{At, Result};
use crate::system::FileStat;
use crate::system::files::as_path;

impl Repo {
    /// Everything outside the tree that decides the bytes of a checked-out file, if it is known.
    pub fn conversion_settings(&self) -> Option<Vec<u8>> {
        const KEYS: [&str; 7] = [
            "core.autocrlf",
            "core.eol",
            "core.symlinks",
            "core.filemode",
            "core.ignorecase",
            "core.precomposeunicode",
            "attr.tree",
        ];
        let values = KEYS.map(|key| self.config.get(key).unwrap_or(b"?"));
        let is_for_filters =
            |key: &BString| key.starts_with(b"filter.") || key.starts_with(b"lfs.");
        let filters = self.config.all().filter(|(key, _)| is_for_filters(key));
        let variables =
            std::env::vars_os().filter(|it| it.0.as_encoded_bytes().starts_with(b"GIT_LFS_"));
        let filters = format!("{:?} {:?}", Vec::from_iter(filters), BTreeMap::from_iter(variables));
        Some([values.join(&0), filters.into(), self.outer_attributes()?].join(&0))
    }

    /// The paths of `index` that a filter may write otherwise the next time, although no setting
    /// has changed. git-lfs alone is known to write just what its pointer names.
    pub fn unsteadily_filtered(&self, checkout: &Checkout, index: &Index) -> Result<Vec<BString>> {
        let mut attributes = self.outer_attributes().unwrap_or_default();
        for (_, entry) in index.attributes().into_iter().filter(|(_, entry)| entry.is_file()) {
            attributes.extend(self.blob(entry.id)?.into_iter().chain([b'\n']));
        }
        let is_unsteady = |(key, value): &(BString, BString)| match key.as_slice() {
            b"filter.lfs.smudge" | b"filter.lfs.process" => !value.starts_with(b"git-lfs "),
            key => key == b"lfs.skipdownloaderrors" || key.starts_with(b"lfs.extension."),
        };
        let is_lfs_steady = !self.config.all().any(is_unsteady);
        let mut filters = attributes.fields().filter(|word| word.contains_str("filter="));
        if filters.all(|word| word == b"filter=lfs" && is_lfs_steady) {
            return Ok(Vec::new());
        }
        let scratch = tempfile::tempdir().at(std::env::temp_dir())?;
        Index::of(self, index.attributes()).write(&scratch.path().join("index"))?;
        let git = checkout.git(&["check-attr", "--cached", "-z", "--stdin", "filter"]);
        let git = git.env("GIT_INDEX_FILE", scratch.path().join("index"));
        let listed = git.paths(index.iter().map(|tracked| tracked.path)).run()?;
        let fields = Vec::from_iter(listed.split_str("\0"));
        let filtered = fields.chunks_exact(3).filter(|it| it[2] != b"unspecified");
        Ok(filtered.map(|it| it[0].into()).collect())
    }

    /// Whether the configuration that was read is, as it stands, that of `checkout`.
    pub(super) fn knows_config_of(&self, checkout: &Checkout) -> bool {
        !self.config.varies_by_checkout(self.here.linked_git_dir().is_some())
            && FileStat::of(&self.common_dir.join("config"))
                .is_ok_and(|now| now == self.config_stat)
            && [checkout, &self.here].iter().all(|it| !it.has_own_settings())
    }

    /// The configuration as `checkout` has it.
    pub(super) fn config_of(&self, checkout: &Checkout) -> Result<Cow<'_, Config>> {
        if *checkout == self.here || self.knows_config_of(checkout) {
            return Ok(Cow::Borrowed(&self.config));
        }
        Config::read(checkout.git_without_files(Config::LIST)).map(Cow::Owned)
    }

    /// The text of the attributes files that are outside the tree; `None` if only git can find them.
    pub(super) fn outer_attributes(&self) -> Option<Vec<u8>> {
        let config_home = std::env::var_os("XDG_CONFIG_HOME")
            .filter(|dir| !dir.is_empty())
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(".config")));
        let global = self
            .config
            .path("core.attributesfile")
            .or_else(|| Some(config_home?.join("git/attributes")));
        let files = global.into_iter().chain([self.common_dir.join("info/attributes")]);
        let system = self.system_attributes().to_vec();
        // Git too passes over a file that it cannot read.
        let read = |file: PathBuf| file.is_absolute().then(|| fs::read(file).unwrap_or_default());
        Some(files.chain(system).map(read).collect::<Option<Vec<_>>>()?.join(&0))
    }

    /// Git tells the place from version 2.42 on. Before, it is in `etc` at the root or at git's prefix.
    pub fn system_attributes(&self) -> &[PathBuf] {
        let ask = |args| self.git(args).run().map(|said| as_path(said.trim_ascii_end()).to_owned());
        self.system_attributes.get_or_init(|| {
            ask(&["var", "GIT_ATTR_SYSTEM"]).map(|file| vec![file]).unwrap_or_else(|_| {
                let prefix = ask(&["--exec-path"]).unwrap_or_default().join("../..");
                [Path::new("/"), &prefix].map(|dir| dir.join("etc/gitattributes")).into()
            })
        })
    }
}
