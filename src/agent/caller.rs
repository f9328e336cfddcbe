//! Telling an implementer from the owner. Only the owner may steer a run.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::AgentWorktree;
use crate::error::Error;
use crate::git::{Checkout, Repo};
use crate::process::WORKTREE_VARIABLE;
use crate::report::{Reader, Report, refusal};
use crate::worktree::WorktreeMeta;

/// The commands that steer a run whatever their arguments are.
const STEERING: [&str; 12] = [
    "start", "run", "amend", "merge", "discard", "clean", "undo", "adopt", "open", "sync", "try",
    "exec",
];

/// Who is calling. Records that cannot be read are passed over, so that the owner can mend them.
pub(crate) fn identify(repo: &Repo) -> Reader {
    let meta = started_by_slicetree(repo).or_else(|| subagent_at_work(repo));
    meta.map_or(Reader::Owner, |meta| Reader::Implementer(meta.slice))
}

fn started_by_slicetree(repo: &Repo) -> Option<WorktreeMeta> {
    let own = repo.is_confined().then(|| repo.here.git_dir.clone());
    let record = own.or_else(|| fs::canonicalize(env::var_os(WORKTREE_VARIABLE)?).ok())?;
    WorktreeMeta::read(&record).ok()?.filter(|_| is_record_of(repo, &record))
}

fn subagent_at_work(repo: &Repo) -> Option<WorktreeMeta> {
    // `-C` changes the working directory, but not the shell's.
    let shell = env::var_os("PWD").map(PathBuf::from).filter(|dir| dir.is_absolute());
    let around_shell = shell.iter().flat_map(|dir| Checkout::around(dir)).flatten();
    let mut checkouts = [repo.here.clone()].into_iter().chain(around_shell);
    checkouts.find_map(|checkout| {
        let is_ours = is_record_of(repo, &checkout.git_dir).then_some(&checkout.root);
        let own = AgentWorktree::at(is_ours?).ok()??;
        (own.agent.is_at_work() && own.slice().is_some()).then_some(own.meta)
    })
}

/// A confined command has a common directory of its own, so the paths of records decide.
fn is_record_of(repo: &Repo, record: &Path) -> bool {
    let git_dir = &repo.here.git_dir;
    record.parent().is_some_and(|records| {
        git_dir.parent() == Some(records) || git_dir.join("worktrees") == records
    })
}

/// A call of slicetree that steers a run.
pub(crate) struct Steering<'a> {
    pub command: &'a str,
    /// The values of `-C`.
    pub directories: Vec<&'a str>,
}

impl<'a> Steering<'a> {
    /// What the words of a shell command ask for, if that is to steer a run.
    pub fn of(words: &'a [String]) -> Option<Self> {
        let mut words = words.iter().map(String::as_str).take_while(|word| *word != "--");
        words.next().filter(|program| Path::new(program).ends_with("slicetree"))?;
        let (mut directories, mut operands) = (Vec::new(), Vec::new());
        while let Some(word) = words.next() {
            match word {
                "-h" | "--help" => return None,
                "-C" => directories.extend(words.next()),
                "--run" | "--format" => _ = words.next(),
                // The values that `--color` may have.
                "auto" | "always" | "never" if operands.is_empty() => {}
                _ if word.starts_with('-') => directories.extend(word.strip_prefix("-C")),
                _ => operands.push(word),
            }
        }
        let command = *operands.first()?;
        let steers = STEERING.contains(&command) || command == "restore" && operands.len() > 1;
        steers.then_some(Self { command, directories })
    }
}

fn advises_steering(text: &str) -> bool {
    let mut commands = text.split('`').skip(1).step_by(2).filter_map(shlex::split);
    commands.any(|words| Steering::of(&words).is_some())
}

/// `error`, with a hint that an implementer may follow.
pub(crate) fn error_for_implementer(error: Error) -> Error {
    match error {
        Error::Refused { message, hint } if advises_steering(&hint) => {
            Error::refused(message, refusal::SAY_SO)
        }
        other => other,
    }
}

/// `report` without what only the owner can act on. Its findings were worded for their reader.
pub(crate) fn report_for_implementer(mut report: Report) -> Report {
    report.notes.retain(|note| !advises_steering(note));
    Report { next_step: None, spares: None, ..report }
}
