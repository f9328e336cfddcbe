//! Who works in a worktree that was reserved or claimed. Reading this starts no process.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::is_unclaimed;
use crate::error::Result;
use crate::git::Checkout;
use crate::system::files;
use crate::worktree::WorktreeMeta;

/// Kept in a worktree's record, and written under the state lock.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tenant {
    /// What the worktree was reserved as.
    pub name: String,
    pub stopped: bool,
    /// Whether its start was announced, so that its stop will be too.
    pub watched: bool,
    /// How often it was sent back since it last stopped.
    pub sent_back: u32,
}

impl Tenant {
    const FILE: &str = "slicetree-tenant.json";

    pub fn read(record: &Path) -> Result<Option<Self>> {
        files::read_json(&record.join(Self::FILE))
    }

    pub fn write(&self, record: &Path) -> Result<()> {
        files::write_json(&record.join(Self::FILE), self)
    }

    pub fn forget(record: &Path) -> Result<()> {
        files::remove(&record.join(Self::FILE))
    }

    /// Whether it is known to be at work, although no process may be in its worktree.
    pub fn is_at_work(&self) -> bool {
        self.watched && !self.stopped
    }
}

/// A worktree with its tenant.
pub(crate) struct Seat {
    pub checkout: Checkout,
    pub mark: WorktreeMeta,
    pub tenant: Tenant,
}

impl Seat {
    /// The worktree that was reserved as `name`, in a repository that `path` is in.
    pub fn around(path: &Path, name: &str) -> Result<Option<Self>> {
        for checkout in Checkout::around(path) {
            if let Some(seat) = Self::find(&checkout?.common_dir()?, name)? {
                return Ok(Some(seat));
            }
        }
        Ok(None)
    }

    /// The worktree whose top is `root`, if it has a tenant.
    pub fn at(root: &Path) -> Result<Option<Self>> {
        Checkout::at(root)?.map_or(Ok(None), |checkout| Self::of_record(&checkout.git_dir))
    }

    pub(super) fn find(common_dir: &Path, name: &str) -> Result<Option<Self>> {
        for record in files::children(&common_dir.join("worktrees"))? {
            // Another tenant's damaged file is no reason to fail this one.
            let tenant = Tenant::read(&record).ok().flatten();
            if tenant.is_some_and(|tenant| tenant.name == name)
                && let Some(seat) = Self::of_record(&record)?
            {
                return Ok(Some(seat));
            }
        }
        Ok(None)
    }

    fn of_record(record: &Path) -> Result<Option<Self>> {
        let parts = Checkout::of_record(record)?.zip(WorktreeMeta::read(record)?);
        let seat = |((checkout, mark), tenant)| Self { checkout, mark, tenant };
        Ok(parts.zip(Tenant::read(record)?).map(seat))
    }

    /// The slice that was claimed in it.
    pub fn slice(&self) -> Option<&str> {
        let slice = self.mark.slice.as_deref();
        slice.filter(|_| !is_unclaimed(&self.mark.run))
    }
}
