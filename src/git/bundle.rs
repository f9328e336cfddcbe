//! Bundles, which carry commits to another machine as one file.

use std::path::Path;

use super::refs::parse_listing;
use super::{Oid, Repo};
use crate::error::Result;

impl Repo {
    /// Writes the refs with these names, for a repository that has `shared`.
    pub fn write_bundle(&self, file: &Path, names: &[String], shared: Oid) -> Result<()> {
        self.git(&["bundle", "create", "--quiet"])
            .arg(file)
            .args(names)
            .arg(format!("^{shared}"))
            .run()
            .map(drop)
    }

    /// Takes in a bundle's objects and gives its refs, none of which is created here.
    pub fn read_bundle(&self, file: &Path) -> Result<Vec<(String, Oid)>> {
        parse_listing(&self.git(&["bundle", "unbundle"]).arg(file).run()?)
    }
}
