//! How what all worktrees share stood when a run started. It outlives the run as a save does.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::{Store, is_expired};
use crate::error::{At, Result};
use crate::git::{Oid, ReflogEntry, Settings};
use crate::state::Run;
use crate::system::{Timestamp, files};

#[derive(Serialize, Deserialize)]
pub(crate) struct Baseline {
    pub at: Timestamp,
    /// The target's commit, or the one that it will be made from.
    pub tip: Oid,
    /// The last entry of the target's reflog.
    pub last_move: Option<ReflogEntry>,
    pub stash: Vec<ReflogEntry>,
    pub settings: Settings,
    pub virtualenvs: Vec<BString>,
}

impl Baseline {
    /// Keeps the stash entries of the run with this id, if there were any.
    pub fn reference(id: &str) -> String {
        format!("refs/slicetree/stashes/{id}")
    }
}

impl Store {
    fn baseline_file(&self, id: &str) -> PathBuf {
        self.dir.join("baselines").join(format!("{id}.json"))
    }

    /// `None` for a run that an earlier release started.
    pub fn baseline(&self, run: &Run) -> Result<Option<Baseline>> {
        super::read(&self.baseline_file(&run.id))
    }

    /// It holds a copy of `config`, so it is for the same readers.
    pub fn save_baseline(&self, run: &Run, baseline: &Baseline, config: &Path) -> Result<()> {
        let file = self.baseline_file(&run.id);
        let data = super::Envelope { format: super::FORMAT, data: baseline };
        files::make_parent(&file)?;
        match fs::metadata(config) {
            Ok(like) => files::replace(&file, &serde_json::to_vec(&data).at(&file)?, &like),
            Err(_) => super::write(&file, baseline),
        }
    }

    /// Lets its 14 days begin.
    pub(super) fn renew_baseline(&self, run: &Run) {
        // There may be none, and another user's cannot be touched.
        let _ = files::touch(&self.baseline_file(&run.id));
    }

    /// Those whose run ended 14 days ago, each with its ref.
    pub(super) fn expired_baselines(&self) -> Result<Vec<(PathBuf, String)>> {
        let mut ids = super::json_names(&self.dir.join("baselines"))?;
        ids.retain(|id| is_expired(&self.baseline_file(id)));
        if !ids.is_empty() {
            for name in self.run_names()? {
                // A run that cannot be read may own any of them.
                let run = self.run(&name).ok().flatten();
                ids.retain(|id| run.as_ref().is_some_and(|run| run.id != *id));
            }
        }
        Ok(ids.iter().map(|id| (self.baseline_file(id), Baseline::reference(id))).collect())
    }
}
