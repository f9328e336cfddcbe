//! Making worktrees, seeing all that is in them, and taking them apart.

pub(crate) mod draft;
mod fill;
mod listings;
pub(crate) mod populate;
pub(crate) mod rescue;
mod scan;
mod snapshot;
mod spares;
pub(crate) mod uncommitted;

use std::path::{Path, PathBuf};

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::git::{Checkout, Entry, Repo};
use crate::report::quote_path;
use crate::system::{Timestamp, files, raw_path};
pub(crate) use snapshot::Snapshot;
pub(crate) use spares::Spares;

/// A worktree that slicetree made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Worktree {
    #[serde(with = "raw_path")]
    pub path: PathBuf,
    /// The name of its record in the git directory. No other worktree ever has the same.
    pub record: String,
    pub branch: Option<String>,
    /// Whether `post-checkout` and `setup` have run to their end.
    pub ready: bool,
    /// The spans of time in which only slicetree and `setup` wrote in it.
    pub furnished: Vec<(Timestamp, Timestamp)>,
    /// What `setup` did to files that git does not ignore.
    pub setup_changes: Vec<(BString, Option<Entry>)>,
}

/// Kept in a worktree's record: the proof that slicetree made it, and what for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct WorktreeMeta {
    pub run: String,
    /// `None` for a scratch worktree, which never holds work.
    pub slice: Option<String>,
    /// The first of the ports that commands in it may use.
    pub port: u16,
}

impl WorktreeMeta {
    const FILE: &str = "slicetree.json";

    pub fn read(record: &Path) -> Result<Option<Self>> {
        files::read_json(&record.join(Self::FILE))
    }

    pub fn write(&self, record: &Path) -> Result<()> {
        files::write_json(&record.join(Self::FILE), self)
    }

    /// The records that slicetree made, with their marks.
    pub fn all(repo: &Repo) -> Result<Vec<(PathBuf, Self)>> {
        let marked = |record: PathBuf| {
            Self::read(&record).map(|mark| mark.map(|mark| (record, mark))).transpose()
        };
        files::children(&repo.records_dir())?.into_iter().filter_map(marked).collect()
    }
}

impl Worktree {
    /// Where it belongs, whether or not it is there.
    pub fn checkout(&self, repo: &Repo) -> Checkout {
        Checkout {
            root: self.path.clone(),
            git_dir: repo.records_dir().join(files::name_of(Path::new(&self.record))),
        }
    }

    /// Where it is, following `git worktree move`; `None` if someone removed it.
    /// Fails if its path holds anything that slicetree did not make.
    pub fn locate(&self, repo: &Repo) -> Result<Option<Checkout>> {
        let expected = self.checkout(repo);
        let found = if WorktreeMeta::read(&expected.git_dir)?.is_some() {
            Checkout::of_record(&expected.git_dir)?
        } else {
            None
        };
        if found.as_ref() != Some(&expected) && files::exists(&self.path)? {
            return Err(Error::refused(
                format!(
                    "{} is not the worktree that slicetree made, so it is left alone",
                    self.path.display()
                ),
                format!(
                    "if the repository was moved, run `git worktree repair {}`; otherwise move that folder away",
                    quote_path(&self.path)
                ),
            ));
        }
        Ok(found)
    }
}
