//! Shell completion. The shell calls back into this program, which is how it learns slice and run names.

use clap::CommandFactory;
use clap::builder::PossibleValuesParser;
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate};
use slicetree::{Coordinator, Error};

use super::args::{Cli, Global};
use super::commands;
use super::failure::{Failure, Result};

/// Set by the shell's script when it asks for candidates.
const VARIABLE: &str = "SLICETREE_COMPLETE";
const PROGRAM: &str = "slicetree";
const SHELLS: Shells = Shells::builtins();

/// If a shell is asking for candidates, prints them and exits.
pub fn answer_shell() {
    if std::env::var_os(VARIABLE).is_some() {
        CompleteEnv::with_factory(Cli::command).var(VARIABLE).complete();
    }
}

pub fn shell_names() -> PossibleValuesParser {
    PossibleValuesParser::new(SHELLS.names())
}

pub fn script(shell: &str) -> Result<String> {
    let shell = SHELLS.completer(shell).expect("clap accepts only these shells");
    let mut script = Vec::new();
    shell
        .write_registration(VARIABLE, PROGRAM, PROGRAM, PROGRAM, &mut script)
        .map_err(Failure::at(shell.name()))?;
    Ok(String::from_utf8_lossy(&script).into_owned())
}

pub fn runs() -> ArgValueCandidates {
    candidates(|repo| repo.runs())
}

/// The slices of the chosen run, or of every run while none is chosen.
pub fn slices() -> ArgValueCandidates {
    candidates(|mut repo| match repo.slice_names() {
        Err(Error::SeveralRuns(runs)) => {
            let mut names = Vec::new();
            for run in runs {
                repo = repo.with_run(run);
                names.extend(repo.slice_names()?);
            }
            Ok(names)
        }
        names => names,
    })
}

pub fn saves() -> ArgValueCandidates {
    candidates(|repo| {
        Ok(repo
            .recoverable()?
            .recoverable
            .into_iter()
            .flat_map(|save| [save.slice, save.id])
            .collect())
    })
}

/// Asks the repository that the line being typed is about. An error only means no candidates.
fn candidates(names: fn(Coordinator) -> slicetree::Result<Vec<String>>) -> ArgValueCandidates {
    ArgValueCandidates::new(move || {
        let line = std::env::args_os().skip_while(|word| word != "--").skip(1);
        let (global, _) = Global::salvage(line);
        let repo = commands::enter(&global).and_then(|()| commands::discover(&global));
        let names = repo.ok().and_then(|repo| names(repo).ok()).unwrap_or_default();
        let names: std::collections::BTreeSet<_> = names.into_iter().collect();
        names.into_iter().map(CompletionCandidate::new).collect()
    })
}
