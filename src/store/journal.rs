//! What a command is about to do, written down first so that the next one can finish it.

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use crate::error::Result;
use crate::system::files;

/// A step that takes several writes. At most one of each kind is open, under the state lock.
pub(crate) trait Intent: Serialize + DeserializeOwned {
    const NAME: &str;
}

impl Store {
    fn journal_file(&self, name: &str) -> PathBuf {
        self.dir.join("journal").join(format!("{name}.json"))
    }

    pub fn begin<T: Intent>(&self, intent: &T) -> Result<()> {
        super::write(&self.journal_file(T::NAME), intent)
    }

    pub fn pending<T: Intent>(&self) -> Result<Option<T>> {
        super::read(&self.journal_file(T::NAME))
    }

    pub fn end<T: Intent>(&self) -> Result<()> {
        files::remove(&self.journal_file(T::NAME))
    }

    pub fn has_pending(&self) -> Result<bool> {
        Ok(!super::json_names(&self.dir.join("journal"))?.is_empty()
            || self.pending_refs_file().exists())
    }

    /// Exists while git updates refs.
    pub fn pending_refs_file(&self) -> PathBuf {
        self.dir.join("pending-refs")
    }
}
