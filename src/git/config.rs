//! Git's configuration, as git itself resolves it. It is never written.

use std::path::PathBuf;

use bstr::{BString, ByteSlice};

use super::command::{Git, fields};
use crate::error::Result;
use crate::system::files::as_path;

/// Keys are in git's canonical form: section and name in lower case.
#[derive(Debug)]
pub(crate) struct Config(Vec<(BString, BString)>);

impl Config {
    pub(super) const LIST: &[&str] = &["config", "--list", "-z"];

    pub(super) fn read(list: Git) -> Result<Self> {
        let setting = |field: &BString| {
            let (key, value) = field.split_once_str("\n").unwrap_or((field, b"true"));
            (key.into(), value.into())
        };
        Ok(Self(fields(&list.run()?).iter().map(setting).collect()))
    }

    pub fn all(&self) -> impl Iterator<Item = &(BString, BString)> {
        self.0.iter()
    }

    pub fn get(&self, key: &str) -> Option<&[u8]> {
        self.0.iter().rev().find(|(name, _)| name == key).map(|(_, value)| value.as_slice())
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.get(key).map(|value| {
            !matches!(&value.to_ascii_lowercase()[..], b"" | b"0" | b"false" | b"no" | b"off")
        })
    }

    pub fn number(&self, key: &str) -> Option<usize> {
        self.get(key)?.to_str().ok()?.parse().ok()
    }

    pub fn path(&self, key: &str) -> Option<PathBuf> {
        let path = as_path(self.get(key)?);
        Some(match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => path.to_owned(),
        })
    }

    /// Who may use the objects that are written, by `core.sharedRepository`.
    pub(super) fn sharing(&self) -> gix_fs::SharedPermissions {
        use gix_fs::SharedPermissions::{Everybody, Explicit, Group, Umask};
        match &*self.get("core.sharedrepository").unwrap_or_default().to_str_lossy() {
            "group" | "true" | "1" => Group,
            "all" | "world" | "everybody" | "2" => Everybody,
            other => {
                u32::from_str_radix(other, 8).ok().filter(|mode| *mode != 0).map_or(Umask, Explicit)
            }
        }
    }
}
