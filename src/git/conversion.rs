//! What, outside the tree, decides how git converts files.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};

use super::config::Config;
use super::{Checkout, Repo};
use crate::error::Result;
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
        Some([values.join(&0), self.outer_attributes()?].join(&0))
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
        let system = self.system_attributes.get_or_init(|| self.find_system_attributes());
        // Git too passes over a file that it cannot read.
        let read = |file: PathBuf| file.is_absolute().then(|| fs::read(file).unwrap_or_default());
        Some(files.chain(system.clone()).map(read).collect::<Option<Vec<_>>>()?.join(&0))
    }

    /// Git tells the place from version 2.42 on. Before, it is in `etc` at the root or at git's prefix.
    fn find_system_attributes(&self) -> Vec<PathBuf> {
        let ask = |args| self.git(args).run().map(|said| as_path(said.trim_ascii_end()).to_owned());
        ask(&["var", "GIT_ATTR_SYSTEM"]).map(|file| vec![file]).unwrap_or_else(|_| {
            let prefix = ask(&["--exec-path"]).unwrap_or_default().join("../..");
            [Path::new("/"), &prefix].map(|dir| dir.join("etc/gitattributes")).into()
        })
    }
}
