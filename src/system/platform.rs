//! All that differs between Linux and other Unix systems.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::error::{At, Result};

pub(crate) use imp::{
    keeps_change_times, mount_namespace, mount_points, process, processes, processes_marked,
    reflink, variable,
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
    /// The id of that process, or 0 if the system does not tell.
    pub process: i32,
    /// Whether it is merely the working directory of this process or of one that started it.
    pub by_caller: bool,
}

/// What live processes have open at or below any of `roots`.
pub(crate) fn uses(roots: &[&Path]) -> Result<Vec<Use>> {
    if roots.is_empty() {
        return Ok(Vec::new());
    }
    imp::uses(&|path| roots.iter().any(|root| path.starts_with(root)))
}

/// Whether a rename can move things between two folders.
pub(crate) fn same_mount(one: &Path, other: &Path) -> Result<bool> {
    Ok(imp::mount(one).at(one)? == imp::mount(other).at(other)?)
}

/// Flushes all that was written to the file system of `dir`. Says whether this system can.
pub(crate) fn flush_file_system(dir: &Path) -> Result<bool> {
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(File::open(dir).at(dir)?).at(dir)?;
    Ok(cfg!(target_os = "linux") && dir.is_dir())
}

/// Creates a file that must not exist yet.
pub(crate) fn create_file(path: &Path, mode: u32) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(mode).open(path)
}

#[cfg(target_os = "linux")]
mod imp {
    use std::fs::{self, File};
    use std::path::{Path, PathBuf};

    use bstr::ByteSlice;
    use rustix::fs::{AtFlags, CWD, StatxFlags};

    use super::{Process, Use};
    use crate::error::{At, Result};
    use crate::system::files::as_path;

    fn ids() -> Result<impl Iterator<Item = i32>> {
        Ok(fs::read_dir("/proc")
            .at("/proc")?
            .flatten()
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok()))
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

    /// The path that a variable had when the process started, unless it has written over that.
    pub(crate) fn variable(id: i32, name: &str) -> Option<PathBuf> {
        let all = fs::read(format!("/proc/{id}/environ")).ok()?;
        let mut values = all.split_str("\0").filter_map(|one| one.strip_prefix(name.as_bytes()));
        values.find_map(|value| value.strip_prefix(b"=")).map(|value| as_path(value).into())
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

    fn is_caller(pid: i32) -> bool {
        let parent = |pid: &i32| Some(process(*pid)?.parent);
        std::iter::successors(Some(std::process::id() as i32), parent).any(|caller| caller == pid)
    }

    // A process that ends meanwhile, or belongs to another user, cannot be read and is passed over.
    pub(super) fn uses(wanted: &dyn Fn(&Path) -> bool) -> Result<Vec<Use>> {
        let mut found = Vec::new();
        for pid in ids()? {
            if fs::read_link(format!("/proc/{pid}/exe")).is_err() {
                continue;
            }
            if let Some(path) =
                fs::read_link(format!("/proc/{pid}/cwd")).ok().filter(|path| wanted(path))
            {
                found.push(Use { path, process: pid, by_caller: is_caller(pid) });
            }
            let open = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
            let open =
                open.filter_map(|fd| fs::read_link(fd.path()).ok()).filter(|path| wanted(path));
            found.extend(open.map(|path| Use { path, process: pid, by_caller: false }));
        }
        Ok(found)
    }

    /// The processes whose environment holds `assignment`.
    pub(crate) fn processes_marked(assignment: &str) -> Result<Vec<i32>> {
        let marked = |pid: &i32| {
            fs::read(format!("/proc/{pid}/environ"))
                .is_ok_and(|all| all.split_str("\0").any(|one| one == assignment.as_bytes()))
        };
        Ok(ids()?.filter(marked).collect())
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

    /// Makes `target` share `source`'s blocks, if the file system can.
    pub(crate) fn reflink(source: &File, target: &File) -> bool {
        rustix::fs::ioctl_ficlone(target, source).is_ok()
    }
}

#[cfg(not(target_os = "linux"))]
mod imp {
    use std::fs::File;
    use std::path::{Path, PathBuf};
    use std::process::Command;

    use bstr::ByteSlice;

    use super::{Process, Use};
    use crate::error::{At, Result};
    use crate::system::files::as_path;

    pub(super) fn uses(wanted: &dyn Fn(&Path) -> bool) -> Result<Vec<Use>> {
        let listing =
            Command::new("lsof").args(["-n", "-P", "-Fn"]).current_dir("/").output().at("lsof")?;
        let paths = listing.stdout.lines().filter_map(|line| line.strip_prefix(b"n")).map(as_path);
        Ok(paths
            .filter(|path| wanted(path))
            .map(|path| Use { path: path.into(), process: 0, by_caller: false })
            .collect())
    }

    /// Other processes' environments cannot be read here, so only process groups are ended.
    pub(crate) fn processes_marked(_assignment: &str) -> Result<Vec<i32>> {
        Ok(Vec::new())
    }

    pub(crate) fn processes() -> Result<Vec<Process>> {
        Ok(Vec::new())
    }

    pub(crate) fn process(_id: i32) -> Option<Process> {
        None
    }

    pub(crate) fn variable(_id: i32, _name: &str) -> Option<PathBuf> {
        None
    }

    pub(crate) fn mount_namespace(_id: i32) -> Option<PathBuf> {
        None
    }

    pub(crate) fn mount_points(_id: i32) -> Vec<PathBuf> {
        Vec::new()
    }

    pub(super) fn mount(path: &Path) -> rustix::io::Result<u64> {
        rustix::fs::stat(path).map(|stat| stat.st_dev as u64)
    }

    pub(crate) fn keeps_change_times(_path: &Path) -> bool {
        false
    }

    pub(crate) fn reflink(_source: &File, _target: &File) -> bool {
        false
    }
}
