//! What `stat` says of a file, which is enough to prove that nobody has touched it.

use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::{AtFlags, CWD, FileType, Stat, Timespec, Timestamps};
use serde::{Deserialize, Serialize};

use crate::error::{At, Result};

/// A file time: seconds and nanoseconds since 1970.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(crate) struct Timestamp(pub i64, pub u32);

impl Timestamp {
    pub fn now() -> Self {
        let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self(since.as_secs() as i64, since.subsec_nanos())
    }

    /// How long ago this was; zero if it is still to come.
    pub fn age(self) -> Duration {
        let since_1970 = Duration::new(self.0.max(0) as u64, self.1);
        (SystemTime::UNIX_EPOCH + since_1970).elapsed().unwrap_or_default()
    }

    /// A reading of the clock of `dir`'s file system that every earlier change is at or
    /// before, and every later change is after.
    pub fn next_tick(dir: &Path) -> Result<Self> {
        let read = || {
            super::files::touch(dir)?;
            rustix::fs::stat(dir).map(|stat| FileStat::from(stat).changed)
        };
        let fence = read().at(dir)?;
        while read().at(dir)? <= fence {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(fence)
    }

    pub fn as_file_times(self) -> Timestamps {
        let time = Timespec { tv_sec: self.0, tv_nsec: self.1.into() };
        Timestamps { last_access: time, last_modification: time }
    }

    /// Makes this the modification time of `path`, which is not followed if it is a link.
    pub fn set_on(self, path: &Path) -> Result<()> {
        rustix::fs::utimensat(CWD, path, &self.as_file_times(), AtFlags::SYMLINK_NOFOLLOW).at(path)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileStat {
    pub modified: Timestamp,
    pub changed: Timestamp,
    pub size: u64,
    pub inode: u64,
    pub device: u64,
    pub mode: u32,
    pub user: u32,
    pub group: u32,
}

impl FileStat {
    /// `None` if nothing is there. A link is not followed.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        Ok(rustix::fs::lstat(path).found_at(path)?.map(Self::from))
    }

    /// Whether any change after `then` must have given the file another stat. File times advance
    /// in ticks of up to 10 ms, and on some file systems in whole seconds.
    pub fn predates_tick(&self, then: Timestamp) -> bool {
        let nanos = |time: Timestamp| i128::from(time.0) * 1_000_000_000 + i128::from(time.1);
        self.changed.1 != 0 && nanos(then) - nanos(self.changed) > 11_000_000
    }

    pub fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.mode as _)
    }

    pub fn is_dir(&self) -> bool {
        self.kind() == FileType::Directory
    }
}

impl From<Stat> for FileStat {
    // The fields' types differ between platforms.
    #[allow(clippy::unnecessary_cast)]
    fn from(stat: Stat) -> Self {
        Self {
            modified: Timestamp(stat.st_mtime as i64, stat.st_mtime_nsec as u32),
            changed: Timestamp(stat.st_ctime as i64, stat.st_ctime_nsec as u32),
            size: stat.st_size as u64,
            inode: stat.st_ino as u64,
            device: stat.st_dev as u64,
            mode: stat.st_mode as u32,
            user: stat.st_uid,
            group: stat.st_gid,
        }
    }
}
