//! Locks between processes, which end when they are dropped or their process dies.

use std::fs::{File, TryLockError};
use std::path::Path;

use crate::error::{At, Result};

pub(crate) struct Lock(File);

impl Lock {
    pub fn exclusive(path: &Path) -> Result<Self> {
        let file = Self::open(path)?;
        file.lock().at(path).map(|()| Self(file))
    }

    pub fn shared(path: &Path) -> Result<Self> {
        let file = Self::open(path)?;
        file.lock_shared().at(path).map(|()| Self(file))
    }

    /// `None` if someone else holds it.
    pub fn try_exclusive(path: &Path) -> Result<Option<Self>> {
        let file = Self::open(path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            other => other.at(path).map(|()| Some(Self(file))),
        }
    }

    /// NFS gives a shared lock only to a reader, and an exclusive one only to a writer.
    fn open(path: &Path) -> Result<File> {
        let file = File::options().read(true).append(true).create(true).open(path).at(path)?;
        super::sharing::apply(path);
        Ok(file)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while another thread is between fork and exec.
        let _ = self.0.unlock();
    }
}
