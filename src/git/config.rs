//! Git's configuration, as git itself resolves it.

use std::path::PathBuf;

use bstr::{BString, ByteSlice};

use super::command::{Git, fields};
use crate::error::Result;
use crate::system::files::as_path;

/// Keys are in git's canonical form: section and name in lower case.
#[derive(Clone, Debug, Default)]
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
        self.get(key).map(is_true)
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

    /// Whether a conditional include may give two checkouts of one repository different settings.
    /// Only the main checkout is matched by a path that leads `through_link`.
    pub(super) fn varies_by_checkout(&self, through_link: bool) -> bool {
        self.all().filter_map(|(key, _)| key.strip_prefix(b"includeif.")).any(|condition| {
            let is_whole_folder =
                condition.ends_with(b"/.path") && !condition.contains_str("worktrees");
            !(is_whole_folder && !through_link && condition.starts_with(b"gitdir")
                || condition.starts_with(b"hasconfig:"))
        })
    }

    /// Settings under which the filters that write files run in `$FILTER_DIR`.
    pub(super) fn moved_filters(&self) -> Vec<String> {
        let is_writer = |key: &[u8]| {
            key.starts_with(b"filter.") && (key.ends_with(b".smudge") || key.ends_with(b".process"))
        };
        let moved = |(key, command): &(BString, BString)| {
            let change_dir = if command.is_empty() { "" } else { r#"cd "$FILTER_DIR" && "# };
            ["-c".into(), format!("{key}={change_dir}{command}")]
        };
        self.all().filter(|(key, _)| is_writer(key)).flat_map(moved).collect()
    }

    /// Who may use the objects that are written, by `core.sharedRepository`.
    pub(super) fn sharing(&self) -> gix_fs::SharedPermissions {
        use gix_fs::SharedPermissions::{Everybody, Explicit, Group, Umask};
        match &*self.get("core.sharedrepository").unwrap_or_default().to_str_lossy() {
            "group" | "true" | "yes" | "on" | "1" => Group,
            "all" | "world" | "everybody" | "2" => Everybody,
            other => {
                u32::from_str_radix(other, 8).ok().filter(|mode| *mode != 0).map_or(Umask, Explicit)
            }
        }
    }
}

pub(super) fn is_true(value: &[u8]) -> bool {
    !matches!(&value.to_ascii_lowercase()[..], b"" | b"0" | b"false" | b"no" | b"off")
}
