//! All that differs between Linux and other Unix systems.
//!
//! The feature `portable` builds, on Linux too, the code that the others run.

#[cfg(all(target_os = "linux", not(feature = "portable")))]
#[path = "linux.rs"]
mod imp;
#[cfg(any(not(target_os = "linux"), feature = "portable"))]
#[path = "portable.rs"]
mod imp;
#[cfg(target_os = "macos")]
mod macos;

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::iter::successors;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::error::{At, Result};

pub(crate) use imp::{
    clone_file, flush_file, flush_file_system, inheritance, keeps_change_times, mount_namespace,
    mount_points, process, processes, spread_children,
};

/// A process that has not ended.
#[derive(Clone, Default)]
pub(crate) struct Process {
    pub id: i32,
    pub parent: i32,
    /// When it began, by a clock of the system's.
    pub began: u64,
    pub name: String,
}

/// A folder or file that a live process has open.
pub(crate) struct Use {
    pub path: PathBuf,
    pub process: i32,
    /// Whether it is merely the working directory of this process or of one that started it.
    pub by_caller: bool,
}

/// A process's id, its working directory, and the files that it has open.
type OpenPaths = (i32, Option<PathBuf>, Vec<PathBuf>);

/// What live processes have open at or below any of `roots`. Those of other users are not seen.
pub(crate) fn uses(roots: &[&Path]) -> Result<Vec<Use>> {
    if roots.is_empty() {
        return Ok(Vec::new());
    }
    let is_wanted = |path: &PathBuf| roots.iter().any(|root| path.starts_with(root));
    let parent = |id: &i32| Some(process(*id)?.parent).filter(|parent| parent != id);
    let mut found = Vec::new();
    for (process, folder, files) in imp::open_paths()? {
        let is_caller =
            || successors(Some(std::process::id() as i32), parent).any(|id| id == process);
        found.extend(folder.filter(is_wanted).map(|path| Use {
            path,
            process,
            by_caller: is_caller(),
        }));
        let files = files.into_iter().filter(is_wanted);
        found.extend(files.map(|path| Use { path, process, by_caller: false }));
    }
    Ok(found)
}

/// The value that a variable had when each process started, unless that has written over it.
pub(crate) fn variables(name: &str) -> Result<HashMap<i32, PathBuf>> {
    let value = |(id, environment): (i32, Vec<u8>)| {
        let mut all = environment.split(|byte| *byte == 0);
        let value = all.find_map(|one| one.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?;
        Some((id, super::files::as_path(value).into()))
    };
    Ok(imp::environments()?.filter_map(value).collect())
}

/// Changes whenever the machine starts.
pub(crate) fn boot() -> &'static str {
    static BOOT: LazyLock<String> =
        LazyLock::new(|| format!("boot {}", imp::boot().unwrap_or_default()));
    &BOOT
}

/// Whether a rename can move things between two folders.
pub(crate) fn same_mount(one: &Path, other: &Path) -> Result<bool> {
    Ok(imp::mount(one).at(one)? == imp::mount(other).at(other)?)
}

/// Creates a file that must not exist yet.
pub(crate) fn create_file(path: &Path, mode: u32) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(mode).open(path)
}

#[cfg(not(target_os = "macos"))]
fn open_files(id: i32) -> Vec<PathBuf> {
    let open = std::fs::read_dir(format!("/proc/{id}/fd")).into_iter().flatten().flatten();
    open.filter_map(|fd| std::fs::read_link(fd.path()).ok()).collect()
}
