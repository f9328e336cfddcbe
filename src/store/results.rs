//! What commands have given in a run, so that none is repeated. Each result has a key that stands
//! for all that it depends on.

use std::fs;
use std::path::PathBuf;

use super::Store;
use crate::error::Result;
use crate::git::Oid;
use crate::state::Run;
use crate::system::files;

impl Store {
    /// It is among the logs, so that it expires with them if a crash leaves it behind.
    pub(super) fn results_dir(&self, run: &Run) -> PathBuf {
        self.logs_dir(run).join("_results")
    }

    /// Where the result with this key is kept, as a file or a folder.
    pub fn result(&self, run: &Run, key: Oid) -> PathBuf {
        self.results_dir(run).join(key.to_string())
    }

    /// Leaves them to the next sweep.
    pub fn forget_results(&self, run: &Run) -> Result<()> {
        let dir = self.results_dir(run);
        if !files::exists(&dir)? {
            return Ok(());
        }
        let waste = self.temp_area(&self.dir)?.records.join("results");
        fs::rename(&dir, waste).or_else(|_| files::remove(&dir))
    }
}
