//! Any Unix system, by the crate `sysinfo`. `linux.rs` says what each function is for.

use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

#[cfg(target_os = "macos")]
pub(crate) use super::macos::{clone_file, keeps_change_times};
use super::{OpenPaths, Process};
use crate::error::{At, Result};

fn look<T>(
    which: ProcessesToUpdate<'_>,
    what: ProcessRefreshKind,
    describe: impl Fn(i32, &sysinfo::Process) -> T,
) -> Result<Vec<T>> {
    const PLACE: &str = "the list of processes";
    let mut system =
        System::new().map_err(|error| io::Error::other(error.to_string())).at(PLACE)?;
    system.refresh_processes_specifics(which, true, what.without_tasks());
    let all = system.processes();
    // An empty list would let a worktree that is in use pass for idle.
    if which == ProcessesToUpdate::All && !all.contains_key(&Pid::from_u32(std::process::id())) {
        return Err(io::ErrorKind::PermissionDenied).at(PLACE);
    }
    let alive = all
        .values()
        .filter(|it| !matches!(it.status(), ProcessStatus::Zombie | ProcessStatus::Dead));
    Ok(alive.map(|it| describe(it.pid().as_u32() as i32, it)).collect())
}

fn describe(id: i32, it: &sysinfo::Process) -> Process {
    let parent = it.parent().map_or(0, |parent| parent.as_u32() as i32);
    Process { id, parent, began: it.start_time(), name: it.name().to_string_lossy().into_owned() }
}

pub(crate) fn processes() -> Result<Vec<Process>> {
    look(ProcessesToUpdate::All, ProcessRefreshKind::nothing(), describe)
}

pub(crate) fn process(id: i32) -> Option<Process> {
    let only = [Pid::from_u32(id as u32)];
    look(ProcessesToUpdate::Some(&only), ProcessRefreshKind::nothing(), describe).ok()?.pop()
}

pub(super) fn environments() -> Result<impl Iterator<Item = (i32, Vec<u8>)>> {
    let what = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    let joined = |id, it: &sysinfo::Process| {
        (id, bstr::join("\0", it.environ().iter().map(|it| it.as_bytes())))
    };
    look(ProcessesToUpdate::All, what, joined).map(Vec::into_iter)
}

pub(super) fn open_paths() -> Result<impl Iterator<Item = OpenPaths>> {
    #[cfg(target_os = "macos")]
    use super::macos::open_files;
    #[cfg(not(target_os = "macos"))]
    use super::open_files;

    let what = ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always);
    let paths = |id, it: &sysinfo::Process| (id, it.cwd().map(Into::into), open_files(id));
    look(ProcessesToUpdate::All, what, paths).map(Vec::into_iter)
}

pub(crate) fn mount_namespace(_id: i32) -> Option<PathBuf> {
    None
}

pub(crate) fn mount_points(_id: i32) -> Vec<PathBuf> {
    Vec::new()
}

pub(super) fn boot() -> Option<String> {
    System::boot_time().ok().map(|seconds| seconds.to_string())
}

pub(super) fn mount(path: &Path) -> io::Result<u64> {
    path.metadata().map(|it| it.dev())
}

#[cfg(not(target_os = "macos"))]
pub(crate) fn keeps_change_times(_path: &Path) -> bool {
    false
}

pub(crate) fn spread_children(_dir: &Path) {}

/// On the systems that come from BSD, every folder hands down its group.
pub(crate) fn inheritance(dir: &Path) -> Option<u32> {
    dir.metadata().ok().map(|it| it.gid())
}

#[cfg(not(target_os = "macos"))]
pub(crate) fn clone_file(
    _source: &File,
    (_dir, _name): (&std::os::fd::OwnedFd, &[u8]),
    create: impl FnOnce() -> io::Result<File>,
) -> io::Result<(File, bool)> {
    Ok((create()?, false))
}

/// On macOS `fsync` leaves the data in the drive's cache. Emptying that is slow, and serves all.
pub(crate) fn flush_file(file: &File, last: bool) -> io::Result<()> {
    if last { file.sync_data() } else { Ok(rustix::fs::fsync(file)?) }
}

pub(crate) fn flush_file_system(_dir: &Path) -> Result<bool> {
    Ok(false)
}
