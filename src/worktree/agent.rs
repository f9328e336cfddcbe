//! Who works in a worktree that was reserved or claimed.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{At, Result};
use crate::system::files;

/// Kept in a worktree's record, and written under the state lock.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Agent {
    /// What the worktree was reserved as.
    pub name: String,
    pub stopped: bool,
    /// Whether its start was announced, so that its stop will be too.
    pub watched: bool,
    /// How often it was told to claim a slice since it last stopped.
    #[serde(rename = "sent_back")]
    pub reminders: u32,
}

impl Agent {
    const FILE: &str = "slicetree-tenant.json";

    pub fn read(record: &Path) -> Result<Option<Self>> {
        files::read_json(&record.join(Self::FILE))
    }

    pub fn write(&self, record: &Path) -> Result<()> {
        files::write_durably(&record.join(Self::FILE), &serde_json::to_vec(self).at(record)?)
    }

    pub fn forget(record: &Path) -> Result<()> {
        files::remove(&record.join(Self::FILE))
    }

    /// Whether it is known to be at work, although no process may be in its worktree.
    pub fn is_at_work(&self) -> bool {
        self.watched && !self.stopped
    }
}
