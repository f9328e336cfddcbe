//! Why an operation could not run. Reasons not to merge are findings, not errors.

use std::io;
use std::path::{Path, PathBuf};

use crate::plan::PlanError;

/// The result of every fallible operation in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An operation could not run. Nothing was lost.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The plan cannot be read or is not valid.
    #[error(transparent)]
    Plan(Box<PlanError>),
    /// The folder is not in a git repository.
    #[error("{} is not in a git repository", .0.display())]
    NotARepository(PathBuf),
    /// The repository has no commit to start from.
    #[error("this branch has no commit yet, so slices have nothing to start from")]
    NoCommit,
    /// Git does not know who commits.
    #[error("git has no identity to commit with")]
    NoIdentity,
    /// Git is older than 2.39. Holds the version found.
    #[error("git 2.39 or later is needed, and this is git {0}")]
    OldGit(String),
    /// No run is active.
    #[error("no run is active in this repository")]
    NoRun,
    /// Several runs are active and none was chosen. Holds their names.
    #[error("several runs are active: {}", .0.join(", "))]
    SeveralRuns(Vec<String>),
    /// A name that is not among the known ones.
    #[error("there is no {what} named `{name}`")]
    Unknown {
        /// What was looked for, such as "slice" or "run".
        what: &'static str,
        /// The name as given.
        name: String,
        /// The names that exist.
        known: Vec<String>,
    },
    /// The request makes no sense, or is not safe, in the present state.
    #[error("{message}")]
    Refused {
        /// What stands in the way.
        message: String,
        /// What to do instead.
        hint: String,
    },
    /// Git, or the reading of its files, failed.
    #[error("{action} failed: {detail}")]
    Git {
        /// What was being done.
        action: String,
        /// What git said.
        detail: String,
    },
    /// A file or folder could not be read or written.
    #[error("{}: {source}", path.display())]
    Io {
        /// The file, folder or program.
        path: PathBuf,
        /// The system's error.
        source: io::Error,
    },
    /// Stored state is damaged or comes from a later release.
    #[error("cannot read {}: {detail}", path.display())]
    State {
        /// The state file.
        path: PathBuf,
        /// What is wrong with it.
        detail: String,
    },
    /// The operation was cancelled, and all work was kept. Holds the signal's number.
    #[error("interrupted by signal {0}; all work is kept")]
    Interrupted(i32),
}

impl Error {
    pub(crate) fn refused(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::Refused { message: message.into(), hint: hint.into() }
    }

    /// The message, followed by the hint if it has one.
    pub(crate) fn with_hint(&self) -> String {
        match self {
            Self::Refused { message, hint } => format!("{message}; {hint}"),
            other => other.to_string(),
        }
    }

    pub(crate) fn is_permission_denied(&self) -> bool {
        matches!(self, Self::Io { source, .. } if source.kind() == io::ErrorKind::PermissionDenied)
    }

    pub(crate) fn git(action: impl Into<String>, detail: impl std::fmt::Display) -> Self {
        Self::Git { action: action.into(), detail: detail.to_string() }
    }

    pub(crate) fn unknown<'a>(
        what: &'static str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        Self::Unknown {
            what,
            name: name.into(),
            known: known.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<PlanError> for Error {
    fn from(error: PlanError) -> Self {
        Self::Plan(Box::new(error))
    }
}

/// `?` for a `Result<Result<_, _>>`, whose inner failure is a finding and no error.
macro_rules! try_both {
    ($outcome:expr) => {
        match $outcome? {
            Ok(value) => value,
            Err(found) => return Ok(Err(found)),
        }
    };
}
pub(crate) use try_both;

/// Names the path that an I/O error is about.
pub(crate) trait At<T>: Sized {
    fn at(self, path: impl AsRef<Path>) -> Result<T>;

    /// As [`At::at`], but a path that does not exist gives `None`.
    fn found_at(self, path: impl AsRef<Path>) -> Result<Option<T>> {
        use io::ErrorKind::{NotADirectory, NotFound};
        match self.at(path) {
            Err(Error::Io { source, .. }) if matches!(source.kind(), NotFound | NotADirectory) => {
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|source| Error::Io { path: path.as_ref().into(), source: source.into() })
    }
}
