//! The environment of a command in a worktree: nothing in it may lead back to the code or the
//! build output of the user's checkout, or tests would pass on the wrong code.

use std::collections::BTreeSet;
use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::{At, Result};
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

/// Makes `command` run in `worktree` and find there what it would have found in `checkout`.
/// `build_dir` replaces a Cargo build folder that all checkouts would share.
pub(crate) fn redirect(
    command: &mut Command,
    checkout: &Path,
    worktree: &Path,
    build_dir: &Path,
) -> Result<()> {
    forget_repository(command);
    command.current_dir(worktree).env("PWD", worktree);
    for (variable, key) in
        [("CARGO_TARGET_DIR", "target-dir"), ("CARGO_BUILD_BUILD_DIR", "build-dir")]
    {
        if is_cargo_dir_shared(variable, key, worktree) {
            command.env(variable, build_dir);
        }
    }

    let twin = |path: &Path| {
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        path.strip_prefix(checkout)
            .ok()
            .filter(|_| !path.starts_with(worktree))
            .map(|inner| worktree.join(inner))
    };
    for variable in
        ["PATH", "PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH", "CLASSPATH", "RUBYLIB", "PERL5LIB"]
    {
        let mut entries = Vec::new();
        let mut redirected = false;
        for entry in search_path(variable) {
            let own = if entry.is_absolute() { twin(&entry) } else { None };
            redirected |= own.is_some();
            // A virtualenv holds tools. The project's own code in it is redirected below.
            let stays = own.is_none() || entry.parent().is_some_and(is_virtualenv);
            entries.extend(own.into_iter().chain(stays.then_some(entry)));
        }
        if variable == "PYTHONPATH" {
            let editable: Vec<_> =
                editable_installs()?.iter().filter_map(|dir| twin(dir)).collect();
            redirected |= !editable.is_empty();
            entries.extend(editable);
        }
        if redirected {
            command.env(
                variable,
                env::join_paths(entries).map_err(std::io::Error::other).at(worktree)?,
            );
        }
    }
    Ok(())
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

fn search_path(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map_or_else(Vec::new, |value| env::split_paths(&value).collect())
}

fn is_cargo_dir_shared(variable: &str, key: &str, worktree: &Path) -> bool {
    let by_config_name = format!("CARGO_BUILD_{}", key.to_uppercase().replace('-', "_"));
    let home = env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cargo")));
    let sets_it = |dir: PathBuf| {
        let config = fs::read_to_string(dir.join("config.toml"))
            .ok()
            .and_then(|text| text.parse::<toml::Table>().ok());
        config
            .is_some_and(|config| config.get("build").is_some_and(|build| build.get(key).is_some()))
    };
    env::var_os(variable).or_else(|| env::var_os(by_config_name)).is_some()
        || worktree.ancestors().skip(1).map(|dir| dir.join(".cargo")).chain(home).any(sets_it)
}

/// The folders from which the active Python environments import editable installs.
/// `PYTHONPATH` is searched before all of them.
fn editable_installs() -> Result<Vec<PathBuf>> {
    let mut dirs = Vec::new();
    for environment in active_virtualenvs() {
        for python in files::children(&environment.join("lib"))? {
            for file in files::children(&python.join("site-packages"))? {
                let name = files::name_of(&file);
                let text = || fs::read_to_string(&file).unwrap_or_default();
                if name.ends_with(".pth") {
                    dirs.extend(
                        text().lines().filter(|line| line.starts_with('/')).map(PathBuf::from),
                    );
                } else if name.contains("editable") && name.ends_with(".py") {
                    // An import hook, which quotes the path of each package or of its `__init__.py`.
                    let text = text();
                    let packages = text.split(['\'', '"']).filter(|word| word.starts_with('/'));
                    let packages =
                        packages.map(|path| Path::new(path.trim_end_matches("/__init__.py")));
                    dirs.extend(packages.filter_map(|package| Some(package.parent()?.to_owned())));
                }
            }
        }
    }
    Ok(dirs)
}
