//! What a command is about to do, written down first so that the next one can finish it.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::error::{Error, Result};
use crate::report::quote_path;
use crate::system::{files, raw_path};

/// The name of a journal entry: the kind of step and, unless it bears on all runs, its run.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct EntryName {
    pub kind: String,
    pub run: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Entry<T> {
    /// Where the store was. From any other place, the paths in `step` are wrong.
    #[serde(with = "raw_path")]
    store: PathBuf,
    step: T,
}

impl Store {
    pub fn journal_file(&self, EntryName { kind, run }: &EntryName) -> PathBuf {
        let run = run.as_ref().map(|run| format!(".{run}")).unwrap_or_default();
        self.dir.join("journal").join(format!("{kind}{run}.json"))
    }

    pub fn journal(&self) -> Result<Vec<EntryName>> {
        let parse = |name: String| match name.split_once('.') {
            Some((kind, run)) => EntryName { kind: kind.into(), run: Some(run.into()) },
            None => EntryName { kind: name, run: None },
        };
        Ok(super::json_names(&self.dir.join("journal"))?.into_iter().map(parse).collect())
    }

    pub fn write_entry(&self, name: &EntryName, step: &impl Serialize) -> Result<()> {
        super::write(&self.journal_file(name), &Entry { store: self.dir.clone(), step })?;
        self.flush_across_file_systems()
    }

    pub fn read_entry<T: DeserializeOwned>(&self, name: &EntryName) -> Result<Option<T>> {
        match super::read::<Entry<T>>(&self.journal_file(name))? {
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

    pub fn remove_entry(&self, name: &EntryName) -> Result<()> {
        self.flush_across_file_systems()?;
        files::remove(&self.journal_file(name))
    }

    pub fn has_pending(&self) -> Result<bool> {
        Ok(!self.journal()?.is_empty() || self.pending_refs_file().exists())
    }

    /// Exists while git updates refs.
    pub fn pending_refs_file(&self) -> PathBuf {
        self.dir.join("pending-refs")
    }
}
