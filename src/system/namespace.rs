//! Mount namespaces, in which a command sees the machine as it is, but for a few places.

use std::path::PathBuf;

pub(crate) use imp::{Namespace, is_available};

/// How a command's view differs. Of two paths that nest, the inner one decides.
#[derive(Default)]
#[cfg_attr(any(not(target_os = "linux"), feature = "portable"), allow(dead_code))]
pub(crate) struct Mounts {
    pub read_only: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Files, each with the one that it sees in its place.
    pub replaced: Vec<(PathBuf, PathBuf)>,
    /// A folder that stays as it is, and the one that it sees in place of that folder's parent.
    pub surrounded: Option<(PathBuf, PathBuf)>,
}

#[cfg(all(target_os = "linux", not(feature = "portable")))]
mod imp {
    use std::ffi::{CStr, CString};
    use std::fs::File;
    use std::io;
    use std::os::fd::AsFd;
    use std::os::unix::process::CommandExt;
    use std::path::{Path, PathBuf};
    use std::process::{Command, Stdio};
    use std::sync::LazyLock;

    use rustix::fs::{Mode, OFlags};
    use rustix::io::Errno;
    use rustix::mount::{self, MountFlags, MountPropagationFlags};
    use rustix::process::{Pid, getegid, geteuid};
    use rustix::thread::{self, UnshareFlags};

    use super::Mounts;
    use crate::error::{At, Result};
    use crate::system::files::as_bytes;
    use crate::system::platform;

    /// The namespaces of a command that is running.
    pub(crate) struct Namespace([File; 2]);

    struct Bind {
        source: CString,
        target: CString,
        is_read_only: bool,
    }

    /// Whether this user may make a mount namespace here.
    pub(crate) fn is_available() -> bool {
        static AVAILABLE: LazyLock<bool> = LazyLock::new(|| {
            let mounts = Mounts { read_only: vec![std::env::temp_dir()], ..Mounts::default() };
            let mut command = do_nothing();
            Namespace::enter(&mut command, &mounts).is_ok()
                && command.status().is_ok_and(|it| it.success())
        });
        *AVAILABLE
    }

    impl Namespace {
        /// Makes `command`, whose folder must be set, start in a namespace of its own.
        pub fn enter(command: &mut Command, mounts: &Mounts) -> Result<()> {
            let binds = binds(mounts)?;
            let surrounding = mounts.surrounded.as_ref().map(|(inner, around)| -> Result<_> {
                let bind = |source: &Path, target: &Path| -> Result<Bind> {
                    Ok(Bind {
                        source: c_path(source)?,
                        target: c_path(target)?,
                        is_read_only: false,
                    })
                };
                Ok([bind(around, inner.parent().unwrap_or(inner))?, bind(Path::new("."), inner)?])
            });
            let surrounding = surrounding.transpose()?;
            let folder = c_path(command.get_current_dir().unwrap_or(Path::new("/")))?;
            let [user, group] =
                [geteuid().as_raw(), getegid().as_raw()].map(|id| format!("{id} {id} 1"));
            before_exec(command, move || {
                // Root needs no user namespace, and in one would lose its rights over others' files.
                if unshare(UnshareFlags::NEWNS).is_err() {
                    unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
                    write(c"/proc/self/setgroups", "deny")?;
                    write(c"/proc/self/uid_map", &user)?;
                    write(c"/proc/self/gid_map", &group)?;
                }
                mount::mount_change(
                    c"/",
                    MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC,
                )?;
                binds.iter().try_for_each(Bind::make)?;
                if let Some([around, inner]) = &surrounding {
                    // Once it is covered, only the working directory still leads to the inner one.
                    rustix::process::chdir(&*inner.target)?;
                    around.make().and_then(|()| inner.make())?;
                }
                // The folder that it was given may now be below a mount.
                rustix::process::chdir(&*folder)
            });
            Ok(())
        }

        /// `None` if the process has ended.
        pub fn of(pid: Pid) -> Option<Self> {
            let open = |kind| File::open(format!("/proc/{pid}/ns/{kind}")).ok();
            Some(Self([open("user")?, open("mnt")?]))
        }

        /// Makes folders read-only that did not exist when the command began.
        pub fn add_read_only(&self, read_only: Vec<PathBuf>) -> Result<()> {
            let binds = binds(&Mounts { read_only, ..Mounts::default() })?;
            let [user, mounts] =
                [&self.0[0], &self.0[1]].map(|file| file.try_clone().at("a namespace"));
            let (user, mounts, mut command) = (user?, mounts?, do_nothing());
            before_exec(&mut command, move || {
                // This fails if the command has no user namespace of its own.
                let _ = thread::move_into_link_name_space(user.as_fd(), None);
                thread::move_into_link_name_space(mounts.as_fd(), None)?;
                binds.iter().try_for_each(Bind::make)
            });
            command.status().map(drop).at("a namespace")
        }
    }

    impl Bind {
        fn make(&self) -> rustix::io::Result<()> {
            match mount::mount_bind_recursive(&*self.source, &*self.target) {
                // Another command has just deleted that worktree.
                Err(Errno::NOENT) if self.is_read_only => return Ok(()),
                other => other?,
            }
            if self.is_read_only {
                // A user namespace may not drop these flags.
                let locked = MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
                let flags = MountFlags::from_bits_retain(
                    rustix::fs::statvfs(&*self.target)?.f_flag.bits() as u32,
                );
                mount::mount_remount(
                    &*self.target,
                    MountFlags::BIND | MountFlags::RDONLY | flags & locked,
                    c"",
                )?;
            }
            Ok(())
        }
    }

    /// Innermost first. An outer mount takes the inner ones along, and leaves their flags alone.
    fn binds(Mounts { read_only, writable, replaced, .. }: &Mounts) -> Result<Vec<Bind>> {
        let depth_in = |paths: &[PathBuf], path: &Path| {
            paths
                .iter()
                .filter(|outer| path.starts_with(outer))
                .map(|outer| outer.components().count())
                .max()
        };
        let mut inner_mounts = platform::mount_points(std::process::id() as i32);
        inner_mounts.retain(|point| {
            depth_in(read_only, point) > depth_in(writable, point) && !read_only.contains(point)
        });
        let mut all: Vec<_> =
            replaced.iter().map(|(file, stand_in)| (stand_in, file, false)).collect();
        let needs_mount = |path: &&PathBuf| depth_in(read_only, path).is_some();
        all.extend(writable.iter().filter(needs_mount).map(|path| (path, path, false)));
        let is_denied = |path: &&PathBuf| !writable.contains(path);
        all.extend(
            read_only.iter().chain(&inner_mounts).filter(is_denied).map(|path| (path, path, true)),
        );
        all.sort_by_key(|(_, target, _)| std::cmp::Reverse(target.components().count()));
        let bind = |(source, target, is_read_only): (&PathBuf, &PathBuf, bool)| {
            Ok(Bind { source: c_path(source)?, target: c_path(target)?, is_read_only })
        };
        all.into_iter().map(bind).collect()
    }

    fn c_path(path: &Path) -> Result<CString> {
        CString::new(as_bytes(path)).at(path)
    }

    fn write(file: &CStr, text: &str) -> rustix::io::Result<()> {
        rustix::io::write(
            rustix::fs::open(file, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?,
            text.as_bytes(),
        )
        .map(drop)
    }

    fn do_nothing() -> Command {
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", ":"])
            .current_dir("/")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command
    }

    #[allow(unsafe_code)]
    fn before_exec(
        command: &mut Command,
        calls: impl Fn() -> rustix::io::Result<()> + Send + Sync + 'static,
    ) {
        // SAFETY: Both callers only make system calls on strings and files that were prepared
        // beforehand. They allocate nothing and take no lock.
        unsafe { command.pre_exec(move || calls().map_err(io::Error::from)) };
    }

    #[allow(unsafe_code)]
    fn unshare(flags: UnshareFlags) -> rustix::io::Result<()> {
        // SAFETY: Only `FILES` is unsafe to give up, and it is never among the flags.
        unsafe { thread::unshare_unsafe(flags) }
    }
}

#[cfg(any(not(target_os = "linux"), feature = "portable"))]
mod imp {
    use std::path::PathBuf;
    use std::process::Command;

    use rustix::process::Pid;

    use super::Mounts;
    use crate::error::{At, Result};

    pub(crate) enum Namespace {}

    pub(crate) fn is_available() -> bool {
        false
    }

    impl Namespace {
        pub fn enter(_command: &mut Command, _mounts: &Mounts) -> Result<()> {
            Err(std::io::ErrorKind::Unsupported).at("a mount namespace")
        }

        pub fn of(_pid: Pid) -> Option<Self> {
            None
        }

        pub fn add_read_only(&self, _read_only: Vec<PathBuf>) -> Result<()> {
            match *self {}
        }
    }
}
