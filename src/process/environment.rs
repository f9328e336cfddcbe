//! What this process inherited: git's variables, search paths and Python environments.

use std::collections::BTreeSet;
use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::Result;
use crate::system::files;

/// What git sets for a hook, and what would send a child to the wrong repository or index.
const REPOSITORY_VARIABLES: [&str; 11] = [
    "GIT_DIR",
    "GIT_CONFIG",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_ATTR_SOURCE",
];

pub(crate) fn forget_repository(command: &mut Command) {
    for name in REPOSITORY_VARIABLES.into_iter().filter(|name| env::var_os(name).is_some()) {
        command.env_remove(name);
    }
}

pub(crate) fn is_virtualenv(dir: &Path) -> bool {
    dir.join("pyvenv.cfg").is_file() || dir.join("conda-meta").is_dir()
}

/// The Python environments that `python` and `pip` would use.
pub(crate) fn active_virtualenvs() -> BTreeSet<PathBuf> {
    let on_path = search_path("PATH").into_iter().filter_map(|bin| Some(bin.parent()?.to_owned()));
    let named = search_path("VIRTUAL_ENV").into_iter().chain(on_path);
    named.filter(|dir| is_virtualenv(dir)).flat_map(fs::canonicalize).collect()
}

pub(crate) fn search_path(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map_or_else(Vec::new, |value| env::split_paths(&value).collect())
}

/// The folders from which the editable installs in a `site-packages` are imported, each after the
/// file that says so.
pub(crate) fn editable_installs(site_packages: &Path) -> Result<Vec<(PathBuf, PathBuf)>> {
    let mut found = Vec::new();
    for file in files::children(site_packages)? {
        let name = files::name_of(&file);
        let text = || fs::read_to_string(&file).unwrap_or_default();
        let with_file = |dir: &Path| (file.clone(), dir.to_owned());
        if name.ends_with(".pth") {
            let text = text();
            let dirs = text.lines().filter(|line| line.starts_with('/')).map(Path::new);
            found.extend(dirs.map(with_file));
        } else if name.contains("editable") && name.ends_with(".py") {
            // An import hook, which quotes the path of each package or of its `__init__.py`.
            let text = text();
            let packages = text.split(['\'', '"']).filter(|word| word.starts_with('/'));
            let packages = packages.map(|path| Path::new(path.trim_end_matches("/__init__.py")));
            found.extend(packages.filter_map(Path::parent).map(with_file));
        }
    }
    Ok(found)
}
