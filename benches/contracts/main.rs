//! Measures the contract checks on any folder of source, against each language's own parser.
//! docs/contracts.md gives the method. Exits with 1 if there is a false alarm or a miss.

mod callers;
#[path = "../../src/contract/tests/change_cases.rs"]
#[allow(dead_code)]
mod change_cases;
mod compiler;
mod entry;
mod facts;
mod folder;
mod history;
mod measurements;
mod mutations;
mod rust;
mod uses;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use compiler::Compiler;
use facts::Language;
use folder::Folder;
use measurements::Measurements;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Parser)]
struct Options {
    #[arg(default_value = "rust")]
    language: Language,
    #[arg(default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/src"))]
    folder: PathBuf,
    /// A copy of the folder that a formatter has been run on
    #[arg(long)]
    reformatted: Vec<PathBuf>,
    /// How many mutations to try of each kind
    #[arg(long, default_value_t = 100)]
    mutations: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Only time `frozen`, with 30 of the folder's files changed
    #[arg(long)]
    time: bool,
    /// Freeze only these files, and mutate what they reach
    #[arg(long)]
    entry: Vec<String>,
    /// With `--entry`: a shell command that compiles the folder, to see which mutations break it
    #[arg(long, requires = "entry")]
    confirm: Option<String>,
    /// Only seed renames and new parameters that outdate another side's use
    #[arg(long)]
    uses: bool,
    /// With `--uses`: names to leave out, as the project also calls something else by them
    #[arg(long, value_delimiter = ',')]
    namesakes: Vec<String>,
    /// Only search this many merges of the repository at FOLDER for outdated uses
    #[arg(long)]
    merges: Option<usize>,
    /// Only replay this many commits of the repository at FOLDER, with `--entry` frozen
    #[arg(long)]
    commits: Option<usize>,
    /// Only build the callers of the fixtures, to confirm their verdicts
    #[arg(long)]
    callers: bool,
    /// Cargo passes this when it runs benchmarks, and not when it only builds them as tests
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<ExitCode> {
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let options = Options::parse();
    let status = |failures| if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    if options.callers {
        return callers::confirm(options.language).map(status);
    } else if let Some(count) = options.merges {
        return history::merges(&options.folder, options.language, count).map(status);
    } else if let Some(count) = options.commits {
        return history::commits(&options.folder, &options.entry, count)
            .map(|()| ExitCode::SUCCESS);
    }
    let folder = Folder::load(&options.folder, options.language)?;
    let files = options.language.facts(&options.folder, &folder)?;
    let mut measurements = Measurements::new(options.language, &folder, &files, options.seed);
    if options.time {
        return entry::time(&mut measurements, &options.entry).map(|()| ExitCode::SUCCESS);
    } else if options.uses {
        return uses::seed(&mut measurements, options.mutations, &options.namesakes)
            .map(|()| ExitCode::SUCCESS);
    } else if !options.entry.is_empty() {
        let compiler = options.confirm.map(|it| Compiler::new(&options.folder, &it)).transpose()?;
        entry::mutate(&mut measurements, &options.entry, options.mutations, compiler.as_ref())?;
        return Ok(status(measurements.failures));
    }
    measurements.check_contracts_hold("as written", &folder)?;
    measurements.check_signatures_hold()?;
    for copy in &options.reformatted {
        let copy = Folder::load(copy, options.language)?;
        measurements.check_contracts_hold("reformatted", &copy)?;
        measurements.check_frozen_holds(&copy)?;
    }
    measurements.check_mutations_are_caught(options.mutations)?;
    Ok(status(measurements.failures))
}
