//! What slicetree keeps under `slicetree/` in the common git directory. docs/safety.md has the layout.

mod area;
mod baselines;
mod format_1;
mod journal;
mod logs;
mod results;
mod runs;
mod saved;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{At, Error, Result};
use crate::system::{FileStat, Lock, files};
pub(crate) use baselines::Baseline;
pub(crate) use journal::EntryName;
pub(crate) use saved::{Landing, Saved};

/// The version of every stored file.
const FORMAT: u32 = 2;
/// How long recovery refs, rescued files and logs are kept.
const LIFETIME: Duration = Duration::from_secs(14 * 24 * 3600);

#[derive(Clone)]
pub(crate) struct Store {
    dir: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    format: u32,
    data: T,
}

impl Store {
    pub fn new(common_dir: &Path) -> Self {
        Self { dir: common_dir.join("slicetree") }
    }

    /// `None` if someone else holds the lock with this name.
    pub fn try_lock(&self, name: &str) -> Result<Option<Lock>> {
        let path = self.dir.join("locks").join(name);
        files::make_parent(&path)?;
        Lock::try_exclusive(&path)
    }

    /// Makes a new `file` with a text that a power cut cannot empty, and seldom waits for the disk.
    pub fn write_fixed_text(&self, name: &str, text: &str, file: &Path) -> Result<()> {
        let original = self.dir.join("locks").join(format!("{name}.txt"));
        if !files::holds(&original, text)? {
            files::write_durably(&original, text.as_bytes())?;
        }
        fs::hard_link(&original, file).or_else(|_| files::write_durably(file, text.as_bytes()))
    }

    pub fn spares_dir(&self) -> PathBuf {
        self.dir.join("spares")
    }

    /// The folders of logs that nothing was added to for as long as they are kept.
    pub fn expired_logs(&self) -> Result<Vec<PathBuf>> {
        Ok(files::children(&self.dir.join("logs"))?
            .into_iter()
            .filter(|dir| is_expired(dir))
            .collect())
    }
}

fn is_expired(path: &Path) -> bool {
    FileStat::of(path).ok().flatten().is_some_and(|stat| stat.modified.age() > LIFETIME)
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(text) = fs::read(path).found_at(path)? else {
        return Ok(None);
    };
    let current = serde_json::from_slice::<Envelope<T>>(&text);
    if let Ok(Envelope { format: FORMAT, data }) = current {
        return Ok(Some(data));
    }
    let mut value: Value = serde_json::from_slice(&text).unwrap_or_default();
    let data = match value["format"].as_u64() {
        Some(1) => format_1::upgrade(&mut value)
            .and_then(|()| serde_json::from_value(value["data"].take()))
            .map_err(|error| error.to_string()),
        Some(format) if format != u64::from(FORMAT) => Err(format!(
            "it has format {format} and this slicetree reads up to format {FORMAT}; upgrade slicetree"
        )),
        _ => current.map(|envelope| envelope.data).map_err(|error| error.to_string()),
    };
    data.map(Some).map_err(|detail| Error::State { path: path.into(), detail })
}

fn write<T: Serialize>(path: &Path, data: &T) -> Result<()> {
    files::write_durably(path, &serde_json::to_vec(&Envelope { format: FORMAT, data }).at(path)?)
}

/// The names of the `.json` files in a folder.
fn json_names(dir: &Path) -> Result<Vec<String>> {
    Ok(files::children(dir)?
        .iter()
        .filter_map(|file| Some(files::name_of(file).strip_suffix(".json")?.to_owned()))
        .collect())
}
