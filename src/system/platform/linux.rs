//! Linux, by `/proc` and its own system calls. A process that ends meanwhile is passed over.

use std::fs::{self, File};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use rustix::fs::{AtFlags, CWD, StatxFlags};

use super::{OpenPaths, Process, open_files};
use crate::error::{At, Result};
use crate::system::files::as_path;

fn ids() -> Result<impl Iterator<Item = i32>> {
    let entries = fs::read_dir("/proc").at("/proc")?.flatten();
    Ok(entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()))
}

pub(crate) fn processes() -> Result<Vec<Process>> {
    Ok(ids()?.filter_map(process).collect())
}

pub(crate) fn process(id: i32) -> Option<Process> {
    let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
    let (name, rest) = stat.split_once_str("(")?.1.rsplit_once_str(")")?;
    let fields: Vec<_> = rest.to_str().ok()?.split_whitespace().collect();
    // A zombie with more than one thread has lost only its first.
    if matches!(*fields.first()?, "Z" | "X") && *fields.get(17)? == "1" {
        return None;
    }
    let (parent, began) = (fields.get(1)?.parse().ok()?, fields.get(19)?.parse().ok()?);
    Some(Process { id, parent, began, name: name.to_str_lossy().into_owned() })
}

pub(super) fn environments() -> Result<impl Iterator<Item = (i32, Vec<u8>)>> {
    Ok(ids()?.filter_map(|id| Some((id, fs::read(format!("/proc/{id}/environ")).ok()?))))
}

pub(super) fn open_paths() -> Result<impl Iterator<Item = OpenPaths>> {
    // The kernel's threads, which are most, have no program.
    let ids = ids()?.filter(|id| fs::read_link(format!("/proc/{id}/exe")).is_ok());
    Ok(ids.map(|id| (id, fs::read_link(format!("/proc/{id}/cwd")).ok(), open_files(id))))
}

/// A name that the processes with the same mounts share.
pub(crate) fn mount_namespace(id: i32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{id}/ns/mnt")).ok()
}

pub(crate) fn mount_points(id: i32) -> Vec<PathBuf> {
    let table = fs::read(format!("/proc/{id}/mountinfo")).unwrap_or_default();
    let unescape = |point: &[u8]| {
        let point = point.replace(r"\040", " ").replace(r"\011", "\t").replace(r"\012", "\n");
        as_path(&point.replace(r"\134", r"\")).into()
    };
    table.lines().filter_map(|line| line.split_str(" ").nth(4)).map(unescape).collect()
}

pub(super) fn boot() -> Option<String> {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()
}

pub(super) fn mount(path: &Path) -> rustix::io::Result<(u32, u32, u64)> {
    let stat = rustix::fs::statx(CWD, path, AtFlags::empty(), StatxFlags::MNT_ID)?;
    Ok((stat.stx_dev_major, stat.stx_dev_minor, stat.stx_mnt_id))
}

/// Whether a folder's change time on this file system is known to move with its names.
pub(crate) fn keeps_change_times(path: &Path) -> bool {
    // The types of ext4, XFS, Btrfs, ZFS, tmpfs and overlayfs.
    const KNOWN: [u32; 6] =
        [0xef53, 0x5846_5342, 0x9123_683e, 0x2fc1_2fc1, 0x0102_1994, 0x794c_7630];
    rustix::fs::statfs(path).is_ok_and(|found| KNOWN.contains(&(found.f_type as u32)))
}

/// Tells ext4 that the folders made in `dir` are unrelated. It then puts each where there is room,
/// and need not search past the inodes that were just freed beside `dir`.
pub(crate) fn spread_children(dir: &Path) {
    use rustix::fs::{IFlags, ioctl_getflags, ioctl_setflags};
    if let Ok(dir) = File::open(dir)
        && let Ok(flags) = ioctl_getflags(&dir)
        && !flags.contains(IFlags::TOPDIR)
    {
        let _ = ioctl_setflags(&dir, flags | IFlags::TOPDIR);
    }
}

/// The group and the access list that a folder hands down to what is made in it.
pub(crate) fn inheritance(dir: &Path) -> (Option<u32>, Vec<u8>) {
    let group = dir.metadata().ok().filter(|it| it.mode() & 0o2000 != 0).map(|it| it.gid());
    let mut list = [0; 1024];
    let length = rustix::fs::getxattr(dir, "system.posix_acl_default", &mut list).unwrap_or(0);
    (group, list[..length].into())
}

/// Makes the file `name` in `dir`, and says whether it shares the blocks of `source`. If not, it is
/// as `create` made it.
pub(crate) fn clone_file(
    source: &File,
    (_dir, _name): (&OwnedFd, &[u8]),
    create: impl FnOnce() -> io::Result<File>,
) -> io::Result<(File, bool)> {
    let target = create()?;
    let is_shared = rustix::fs::ioctl_ficlone(&target, source).is_ok();
    Ok((target, is_shared))
}

/// Flushes one of several files. The `last` follows all the others.
pub(crate) fn flush_file(file: &File, _last: bool) -> io::Result<()> {
    file.sync_data()
}

/// Flushes all that was written to the file system of `dir`. Says whether this system can.
pub(crate) fn flush_file_system(dir: &Path) -> Result<bool> {
    rustix::fs::syncfs(File::open(dir).at(dir)?).at(dir).map(|()| true)
}
