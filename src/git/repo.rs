//! Finding a repository and its checkouts.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bstr::ByteSlice;

use super::as_main::real_git_dir;
use super::command::{Git, require_version};
use super::config::Config;
use super::objects::Objects;
use super::work_tree::misled;
use super::{Checkout, private};
use crate::error::{At, Error, Result};
use crate::system::files::{self, as_path};
use crate::system::{FileStat, both, sharing};

pub(crate) struct Repo {
    /// The git directory with the refs, objects and config. In a confined command it is the
    /// worktree's private copy of `shared_dir`.
    pub common_dir: PathBuf,
    /// The git directory that all checkouts share.
    pub shared_dir: PathBuf,
    /// The checkout that the repository was found from.
    pub here: Checkout,
    /// The folder in it that the repository was found from.
    pub prefix: PathBuf,
    pub config: Config,
    pub(super) hash: gix_hash::Kind,
    pub(super) objects: Objects,
    /// The repository's own config file, as it was when `config` was read.
    pub(super) config_stat: Option<FileStat>,
    /// The main checkout's `config.worktree`.
    pub(super) main_config: OnceLock<Config>,
    pub(super) system_attributes: OnceLock<Vec<PathBuf>>,
}

impl Repo {
    pub fn discover(dir: &Path) -> Result<Self> {
        let dir = &fs::canonicalize(dir).at(dir)?;
        let questions = [
            "rev-parse",
            "--is-inside-work-tree",
            "--show-object-format",
            "--show-cdup",
            "--absolute-git-dir",
        ];
        let (answers, config) =
            both(|| Git::new(dir, &questions).run(), || Config::read(Git::new(dir, Config::LIST)));
        let answers = answers.map_err(|error| match error {
            Error::Git { detail, .. } if detail.contains("not a git repository") => {
                Error::NotARepository(dir.clone())
            }
            other => misled(dir).unwrap_or(other),
        })?;
        // The git directory comes last, since it alone may hold a newline.
        let answers: Vec<_> =
            answers.strip_suffix(b"\n").unwrap_or(&answers).splitn_str(4, "\n").collect();
        let [b"true", format, up, git_dir] = answers[..] else {
            misled(dir).map_or(Ok(()), Err)?;
            return Err(Error::refused(
                format!("{} is in a git directory, not in a checkout", dir.display()),
                "run slicetree in a checkout; `git worktree add` makes one for a bare repository",
            ));
        };
        let hash = if format == b"sha256" { gix_hash::Kind::Sha256 } else { gix_hash::Kind::Sha1 };
        let root = fs::canonicalize(dir.join(as_path(up))).at(dir)?;
        let here = Checkout { root, git_dir: real_git_dir(as_path(git_dir).into()) };
        let common_dir = here.common_dir()?;
        let config = config?;
        sharing::set(&common_dir, config.sharing());
        let objects = Objects::new(common_dir.join("objects"), hash, config.sharing());
        let prefix = dir.strip_prefix(&here.root).unwrap_or(Path::new("")).into();
        let config_stat = FileStat::of(&common_dir.join("config"))?;
        Ok(Self {
            shared_dir: private::shared_dir_of(&common_dir).into(),
            common_dir,
            here,
            prefix,
            config,
            hash,
            objects,
            config_stat,
            main_config: OnceLock::new(),
            system_attributes: OnceLock::new(),
        })
    }

    /// A call that needs no checkout, and so works after the current one was deleted.
    pub(super) fn git(&self, args: &[&str]) -> Git {
        Git::new(&self.common_dir, args).env("GIT_DIR", &self.common_dir)
    }

    /// The common directory, for what is asked of a checkout and needs none of its files.
    pub(super) fn without_files(&self) -> Checkout {
        Checkout { root: self.common_dir.clone(), git_dir: self.common_dir.clone() }
    }

    /// Fails unless git is recent enough and can make commits.
    pub fn require_usable(&self) -> Result<()> {
        require_version(&self.here.root, (2, 39))?;
        let configured = |key| self.config.get(key).is_some_and(|value| !value.is_empty());
        if !(configured("user.name") && configured("user.email")) {
            for role in ["GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"] {
                self.here.git(&["var", role]).run().map_err(|_| Error::NoIdentity)?;
            }
        }
        Ok(())
    }

    /// The checkout that is not a linked worktree, unless the repository is bare.
    pub fn main_checkout(&self) -> Option<Checkout> {
        if self.here.git_dir == self.shared_dir {
            return Some(self.here.clone());
        }
        Some(Checkout { root: self.main_root()?, git_dir: self.shared_dir.clone() })
    }

    /// The folder of the linked worktrees' records.
    pub fn records_dir(&self) -> PathBuf {
        self.shared_dir.join("worktrees")
    }

    /// Whether this process is a confined command of this repository's.
    pub fn is_confined(&self) -> bool {
        self.common_dir != self.shared_dir
    }

    /// Every checkout whose folder exists.
    pub fn checkouts(&self) -> Result<Vec<Checkout>> {
        let mut checkouts = Vec::from_iter(self.main_checkout());
        for record in files::children(&self.records_dir())? {
            checkouts.extend(match Checkout::of_record(&record) {
                // Its record still says which branch it has.
                Err(error) if error.is_permission_denied() => Checkout::named_by(&record)?,
                other => other?,
            });
        }
        Ok(checkouts)
    }
}
