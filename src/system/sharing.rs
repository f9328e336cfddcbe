//! Who may use what is written in a git directory, by its `core.sharedRepository`.
//!
//! The setting is looked up by path, so that no code which writes a file can forget it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock};

use gix_fs::SharedPermissions;

static SHARED: RwLock<BTreeMap<PathBuf, SharedPermissions>> = RwLock::new(BTreeMap::new());

pub(crate) fn set(git_dir: &Path, permissions: SharedPermissions) {
    let mut shared = SHARED.write().unwrap_or_else(PoisonError::into_inner);
    match permissions {
        SharedPermissions::Umask => shared.remove(git_dir),
        _ => shared.insert(git_dir.into(), permissions),
    };
}

pub(super) fn of(path: &Path) -> SharedPermissions {
    let shared = SHARED.read().unwrap_or_else(PoisonError::into_inner);
    path.ancestors().find_map(|dir| shared.get(dir)).copied().unwrap_or_default()
}

/// A file of another user's cannot be changed, and was shared by that user.
pub(crate) fn apply(path: &Path) {
    let _ = gix_fs::set_shared_repository_permissions(path, of(path));
}
