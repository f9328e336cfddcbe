//! Finding the worktree of an agent. This starts no process.

use std::path::Path;

use crate::error::Result;
use crate::git::Checkout;
use crate::state::is_unclaimed;
use crate::system::files;
use crate::worktree::{Agent, WorktreeMeta};

/// A worktree that was reserved or claimed, with who works in it.
pub(crate) struct AgentWorktree {
    pub checkout: Checkout,
    pub meta: WorktreeMeta,
    pub agent: Agent,
}

impl AgentWorktree {
    /// The one that was reserved as `name`, in a repository that `path` is in.
    pub fn around(path: &Path, name: &str) -> Result<Option<Self>> {
        for checkout in Checkout::around(path) {
            if let Some(found) = Self::find(&checkout?.common_dir()?, name)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The one whose top is `root`.
    pub fn at(root: &Path) -> Result<Option<Self>> {
        Checkout::at(root)?.map_or(Ok(None), |checkout| Self::of_record(&checkout.git_dir))
    }

    pub fn find(common_dir: &Path, name: &str) -> Result<Option<Self>> {
        for record in files::children(&common_dir.join("worktrees"))? {
            // Another agent's damaged file is no reason to fail this one.
            if Agent::read(&record).ok().flatten().is_some_and(|agent| agent.name == name)
                && let Some(found) = Self::of_record(&record)?
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn of_record(record: &Path) -> Result<Option<Self>> {
        let parts =
            Checkout::of_record(record)?.zip(WorktreeMeta::read(record)?).zip(Agent::read(record)?);
        Ok(parts.map(|((checkout, meta), agent)| Self { checkout, meta, agent }))
    }

    /// The slice that was claimed in it.
    pub fn slice(&self) -> Option<&str> {
        self.meta.slice.as_deref().filter(|_| !is_unclaimed(&self.meta.run))
    }
}
