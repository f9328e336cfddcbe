//! The one place where an error gets its kind, message, hint and exit status.

use std::io;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use slicetree::Error;
use slicetree::plan::PlanError;
use slicetree::report::quote;

use super::COULD_NOT_RUN;
use super::render::text::list;

pub type Result<T> = std::result::Result<T, Failure>;

/// Why a command could not run.
#[derive(Serialize, JsonSchema)]
pub struct Failure {
    /// What went wrong, for a script to tell.
    pub kind: FailureKind,
    /// What went wrong, for a reader.
    pub message: String,
    /// What to do next. Commands stand between backticks, quoted for the shell.
    pub hint: String,
    /// Where in a plan the mistake is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Box<Location>>,
    #[serde(skip)]
    pub status: u8,
}

/// The kinds of failure.
#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    /// The command line is wrong.
    Usage,
    /// The plan is missing, cannot be read or is not valid.
    Plan,
    /// The folder is not in a git repository.
    NotARepository,
    /// The branch has no commit yet.
    NoCommit,
    /// Git does not know who commits.
    NoIdentity,
    /// Git is older than 2.39.
    OldGit,
    /// No run is active.
    NoRun,
    /// Several runs are active and none was chosen.
    SeveralRuns,
    /// No slice, run or the like has that name.
    Unknown,
    /// The request makes no sense, or is not safe, in the present state.
    Refused,
    /// Git failed.
    Git,
    /// A file could not be read or written, or a program could not be started.
    Io,
    /// Stored state is damaged or comes from a later release.
    State,
    /// A signal ended the command.
    Interrupted,
    /// A bug in slicetree.
    Internal,
}

/// A place in a plan.
#[derive(Serialize, JsonSchema)]
pub struct Location {
    /// The plan's file.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The column, in characters from 1.
    pub column: Option<usize>,
    /// The text of that line.
    pub source_line: Option<String>,
}

impl Failure {
    fn new(kind: FailureKind, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            hint: hint.into(),
            location: None,
            status: COULD_NOT_RUN,
        }
    }

    pub fn usage(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(FailureKind::Usage, message, hint)
    }

    /// Repeating an interrupted `try` would make a second experiment.
    pub fn of_try(self) -> Self {
        let hint = "`slicetree status` lists the experiment if it was kept, and `slicetree --run NAME check --verify` judges it";
        if matches!(self.kind, FailureKind::Interrupted) {
            Self { hint: hint.into(), ..self }
        } else {
            self
        }
    }

    pub fn no_plan() -> Self {
        let message = "there is no slices.toml or slices.json here, or at the top of the checkout";
        Self::new(
            FailureKind::Plan,
            message,
            "name the plan's file, or write one with `slicetree init`",
        )
    }

    pub fn bug() -> Self {
        Self::new(FailureKind::Internal, "slicetree stopped on a bug of its own", REPORT_IT)
    }

    /// For `map_err`: names the path that an I/O error is about.
    pub fn at(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Self {
        move |source| Error::Io { path: PathBuf::from(path.as_ref()), source }.into()
    }
}

const REPORT_IT: &str = "please report it; `slicetree status` shows where the work is";

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        use FailureKind as Kind;
        let message = error.to_string();
        let failure = |kind, hint: &str| Self::new(kind, &message, hint);
        match error {
            Error::Plan(error) => (*error).into(),
            Error::NotARepository(_) => failure(
                Kind::NotARepository,
                "go to your project's folder, or name it with `-C DIR`",
            ),
            Error::NoCommit => failure(Kind::NoCommit, "make the first commit, then try again"),
            Error::NoIdentity => failure(
                Kind::NoIdentity,
                "set one with `git config --global user.name NAME` and `git config --global user.email ADDRESS`",
            ),
            Error::OldGit(_) => {
                failure(Kind::OldGit, "install a later git, and put it first in PATH")
            }
            Error::NoRun => failure(
                Kind::NoRun,
                "`slicetree start` starts a plan, and `slicetree init` writes one; `slicetree restore` lists the saved work of past runs",
            ),
            Error::SeveralRuns(names) => {
                let first = quote(names.first().map_or("NAME", String::as_str));
                failure(
                    Kind::SeveralRuns,
                    &format!("choose one, as in `--run {first}`, or go to one of its worktrees"),
                )
            }
            Error::Unknown { what, name, known } => {
                failure(Kind::Unknown, &suggest(what, &name, &known))
            }
            Error::Refused { hint, .. } => failure(Kind::Refused, &hint),
            Error::Git { .. } => failure(Kind::Git, "mend what git names, then repeat the command"),
            Error::Io { source, .. } => failure(Kind::Io, io_hint(&source)),
            Error::State { .. } => failure(
                Kind::State,
                "if a later slicetree wrote it, use that one; the worktrees and `git for-each-ref refs/slicetree/` still hold the work",
            ),
            Error::Interrupted(signal) => Self {
                status: u8::try_from(128 + signal).unwrap_or(u8::MAX),
                ..failure(Kind::Interrupted, "repeat the command to go on")
            },
            _ => failure(Kind::Internal, REPORT_IT),
        }
    }
}

impl From<PlanError> for Failure {
    fn from(error: PlanError) -> Self {
        let hint = error
            .hint
            .as_deref()
            .unwrap_or("correct the plan; `slicetree validate` checks it and changes nothing");
        let Some(line) = error.line else {
            return Self::new(FailureKind::Plan, error.to_string(), hint);
        };
        let location = Location {
            file: error
                .file
                .map_or_else(|| "standard input".into(), |file| file.display().to_string()),
            line,
            column: error.column,
            source_line: error.source_line.map(Into::into),
        };
        Self {
            location: Some(Box::new(location)),
            ..Self::new(FailureKind::Plan, error.message, hint)
        }
    }
}

impl From<&clap::Error> for Failure {
    /// Clap writes paragraphs: the error, then any tips and the usage, then a pointer to `--help`.
    fn from(error: &clap::Error) -> Self {
        let text = error.render().to_string();
        let mut paragraphs =
            text.split("\n\n").map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
        let message = paragraphs.next().unwrap_or_default();
        let mut advice: Vec<_> = paragraphs
            .map(|text| text.replace("tip: ", "").replace("Usage: ", "usage: "))
            .collect();
        advice.retain(|text| !text.starts_with("For more information"));
        advice.push("`--help` explains every argument".into());
        Self::usage(message.trim_start_matches("error: "), advice.join("\n"))
    }
}

fn io_hint(error: &io::Error) -> &'static str {
    match error.kind() {
        io::ErrorKind::NotFound => "check the spelling, and the folder that you are in",
        io::ErrorKind::PermissionDenied => {
            "check its owner and permissions, then repeat the command"
        }
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            "free some space, as `slicetree clean --all` does, then repeat the command"
        }
        _ => "mend that, then repeat the command",
    }
}

/// The nearest known name if one is near, and else all of them.
fn suggest(what: &str, name: &str, known: &[String]) -> String {
    let name = name.to_lowercase();
    let scored =
        known.iter().map(|known| (strsim::jaro_winkler(&name, &known.to_lowercase()), known));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, near)) if score >= 0.8 => format!("did you mean `{near}`?"),
        Some(_) => format!("choose from {}", list(known)),
        None => format!("there is no {what} at all; `slicetree status` shows what is active"),
    }
}
