//! The files of the active runs.

use std::path::PathBuf;

use super::Store;
use crate::error::Result;
use crate::state::Run;
use crate::system::{FileStat, files};

impl Store {
    pub(super) fn run_file(&self, name: &str) -> PathBuf {
        self.dir.join("runs").join(format!("{name}.json"))
    }

    pub fn run_names(&self) -> Result<Vec<String>> {
        super::json_names(&self.dir.join("runs"))
    }

    pub fn run(&self, name: &str) -> Result<Option<Run>> {
        if name.contains('/') { Ok(None) } else { super::read(&self.run_file(name)) }
    }

    /// Changes whenever the run does, and is quicker to read.
    pub fn run_version(&self, name: &str) -> Result<Option<FileStat>> {
        FileStat::of(&self.run_file(name))
    }

    pub fn save_run(&self, run: &Run) -> Result<()> {
        super::write(&self.run_file(run.name()), run)
    }

    pub fn remove_run(&self, run: &Run) -> Result<()> {
        self.renew_baseline(run);
        let _ = self.forget_results(run);
        files::remove(&self.run_file(run.name()))
    }

    /// The lock that a live `slicetree run` holds.
    pub fn runner_lock(run: &Run) -> String {
        format!("run.{}.{}", run.name(), run.id)
    }
}
