//! What a command is about to do, written down first so that the next one can finish it.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::error::{Error, Result};
use crate::report::quote_path;
use crate::system::{files, raw_path};

/// A step that takes several writes. At most one of each kind is open, under the state lock.
pub(crate) trait Intent: Serialize + DeserializeOwned {
    const NAME: &str;
}

#[derive(Serialize, Deserialize)]
struct Entry<T> {
    /// Where the store was. From any other place, the paths in `step` are wrong.
    #[serde(with = "raw_path")]
    store: PathBuf,
    step: T,
}

impl Store {
    fn journal_file(&self, name: &str) -> PathBuf {
        self.dir.join("journal").join(format!("{name}.json"))
    }

    pub fn begin<T: Intent>(&self, intent: &T) -> Result<()> {
        let entry = Entry { store: self.dir.clone(), step: intent };
        super::write(&self.journal_file(T::NAME), &entry)
    }

    pub fn pending<T: Intent>(&self) -> Result<Option<T>> {
        match super::read::<Entry<T>>(&self.journal_file(T::NAME))? {
            Some(entry) if entry.store != self.dir => {
                let then = quote_path(entry.store.parent().unwrap_or(&entry.store));
                Err(Error::refused(
                    format!("a command was interrupted while the git directory was at {then}"),
                    "put the repository back there, and let any slicetree command finish it",
                ))
            }
            entry => Ok(entry.map(|entry| entry.step)),
        }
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
