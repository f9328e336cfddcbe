//! The verify commands that have passed in a run.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;

use super::Store;
use crate::git::Oid;
use crate::state::Run;
use crate::system::files;

impl Store {
    /// The file that stands for a pass, and its text. The name only has to be found again.
    fn pass(&self, run: &Run, script: &str, tree: Oid) -> (PathBuf, String) {
        let text = serde_json::json!([tree, script, run.plan.setup]).to_string();
        let name = BuildHasherDefault::<DefaultHasher>::new().hash_one(&text);
        (self.logs_dir(run).join(format!("_passed/{name:016x}")), text)
    }

    pub fn has_passed(&self, run: &Run, script: &str, tree: Oid) -> bool {
        let (file, text) = self.pass(run, script, tree);
        files::holds(&file, &text).unwrap_or(false)
    }

    /// A pass that cannot be stored is only repeated.
    pub fn remember_pass(&self, run: &Run, script: &str, tree: Oid) {
        let (file, text) = self.pass(run, script, tree);
        let _ = files::write(&file, text);
    }

    pub fn forget_passes(&self, run: &Run) -> crate::error::Result<()> {
        files::remove(&self.logs_dir(run).join("_passed"))
    }
}
