//! What macOS has beyond the portable code.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use libproc::bsd_info::BSDInfo;
use libproc::file_info::{ListFDs, PIDFDInfo, PIDFDInfoFlavor, ProcFDType, pidfdinfo};
use libproc::proc_pid::{listpidinfo, pidinfo};
use rustix::fs::{CloneFlags, Mode, OFlags};

use crate::system::files::as_path;

/// `struct vnode_fdinfowithpath` of `<sys/proc_info.h>`.
#[repr(C, align(8))]
struct FileWithPath {
    _file_and_vnode: [u8; 24 + 152],
    path: [u8; 1024],
}

impl Default for FileWithPath {
    fn default() -> Self {
        Self { _file_and_vnode: [0; _], path: [0; _] }
    }
}

impl PIDFDInfo for FileWithPath {
    fn flavor() -> PIDFDInfoFlavor {
        PIDFDInfoFlavor::VNodePathInfo
    }
}

pub(super) fn open_files(id: i32) -> Vec<PathBuf> {
    let open =
        pidinfo::<BSDInfo>(id, 0).and_then(|it| listpidinfo::<ListFDs>(id, it.pbi_nfiles as usize));
    let files = open.into_iter().flatten().filter(|it| it.proc_fdtype == ProcFDType::VNode as u32);
    let found = files.filter_map(|it| pidfdinfo::<FileWithPath>(id, it.proc_fd).ok());
    found.filter_map(|it| Some(as_path(it.path.split(|byte| *byte == 0).next()?).into())).collect()
}

pub(crate) fn keeps_change_times(path: &Path) -> bool {
    let is_apfs = |name: &[i8]| name.iter().map(|it| *it as u8).take(5).eq(*b"apfs\0");
    rustix::fs::statfs(path).is_ok_and(|found| is_apfs(&found.f_fstypename))
}

pub(crate) fn clone_file(
    source: &File,
    (dir, name): (&OwnedFd, &[u8]),
    create: impl FnOnce() -> io::Result<File>,
) -> io::Result<(File, bool)> {
    if rustix::fs::fclonefileat(source, dir, name, CloneFlags::NOFOLLOW).is_err() {
        return Ok((create()?, false));
    }
    Ok((rustix::fs::openat(dir, name, OFlags::CLOEXEC, Mode::empty())?.into(), true))
}
