//! Making worktrees, seeing all that is in them, and taking them apart.

mod agent;
pub(crate) mod draft;
pub(crate) mod exchange;
mod fill;
pub(crate) mod leaks;
pub(crate) mod leftovers;
mod listings;
pub(crate) mod outputs;
pub(crate) mod place;
pub(crate) mod pointers;
pub(crate) mod populate;
pub(crate) mod rescue;
mod role;
pub(crate) mod salvage;
mod scan;
pub(crate) mod scratch;
pub(crate) mod setup;
mod snapshot;
mod spares;
pub(crate) mod started;
pub(crate) mod torn;
pub(crate) mod uncommitted;
pub(crate) mod variables;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::error::{At, Error, Result};
use crate::git::{Checkout, Entry, Index, Oid, Repo};
use crate::report::quote_path;
use crate::system::{Timestamp, files, raw_path};
pub(crate) use agent::Agent;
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
    pub setup: Setup,
    /// The spans of time in which only slicetree and `setup` wrote in it.
    pub generated_during: Vec<(Timestamp, Timestamp)>,
    /// What `setup` did to files that git does not ignore.
    pub setup_changes: Vec<(BString, Option<Entry>)>,
}

/// How far `post-checkout` and `setup` have come in a worktree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Setup {
    Due,
    /// They are running, or were killed. The slice had changed the paths in `own` before.
    Begun {
        at: Timestamp,
        own: BTreeSet<BString>,
    },
    Done,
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
        files::write_durably(&record.join(Self::FILE), &serde_json::to_vec(self).at(record)?)
    }

    /// For a record that is yet to be flushed as a whole.
    fn draft(&self, record: &Path) -> Result<()> {
        files::write(&record.join(Self::FILE), serde_json::to_vec(self).at(record)?)
    }

    /// The records that slicetree made. One that cannot be read is left alone.
    pub fn all(repo: &Repo) -> Result<Vec<(PathBuf, Self)>> {
        let with_meta = |record: PathBuf| Self::read(&record).ok()?.map(|meta| (record, meta));
        Ok(files::children(&repo.records_dir())?.into_iter().filter_map(with_meta).collect())
    }
}

impl Worktree {
    /// One that is on no branch, and needs no `setup`.
    pub fn new(path: PathBuf, record: String) -> Self {
        let (generated_during, setup_changes) = Default::default();
        Self { path, record, branch: None, setup: Setup::Done, generated_during, setup_changes }
    }

    /// Where it belongs, whether or not it is there.
    pub fn checkout(&self, repo: &Repo) -> Checkout {
        Checkout {
            root: self.path.clone(),
            git_dir: repo.record(&files::name_of(Path::new(&self.record))),
        }
    }

    /// Where it is, following `git worktree move`; `None` if someone removed it.
    /// What a power cut did to it is mended. Fails if its path holds anything that slicetree did not make.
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
        if let Some(moved) = found.as_ref().filter(|found| **found != expected) {
            let _ = moved.pin_work_tree();
        }
        found.iter().try_for_each(|found| torn::mend(repo, found))?;
        Ok(found)
    }
}

/// The file whose time tells when `setup` last ran in a worktree.
pub(crate) fn setup_alive_file(checkout: &Checkout) -> PathBuf {
    checkout.git_dir.join("slicetree-setup-alive")
}

impl Worktree {
    /// The commit, the staged tree and the files of a worktree whose folder is gone.
    pub fn remains(&self, repo: &Repo, fork: Oid) -> Result<[Oid; 3]> {
        let checkout = self.checkout(repo);
        repo.publish_from(&checkout)?;
        if checkout.index_file().exists() {
            let staged = Index::read(repo, &checkout.index_file())?.tree(repo)?;
            return Ok([checkout.head()?.commit.unwrap_or(fork), staged, staged]);
        }
        let tip = self.branch.as_ref().map_or(Ok(None), |branch| repo.branch_tip(branch))?;
        let head = tip.unwrap_or(fork);
        repo.tree_of(head).map(|tree| [head, tree, tree])
    }

    /// Its `HEAD` commit, if its record is still there.
    pub fn head(&self, repo: &Repo) -> Result<Option<Oid>> {
        let checkout = self.checkout(repo);
        if checkout.git_dir.is_dir() { Ok(checkout.head()?.commit) } else { Ok(None) }
    }
}
