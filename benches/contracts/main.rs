//! Measures the contract checks on any folder of source, against each language's own parser.
//! docs/contracts.md gives the method. Exits with 1 if there is a false alarm or a miss.

mod facts;
mod folder;
mod measurements;
mod mutations;
mod rust;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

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
    /// Cargo passes this when it runs benchmarks, and not when it only builds them as tests
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<ExitCode> {
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let options = Options::parse();
    let folder = Folder::load(&options.folder, options.language)?;
    let files = options.language.facts(&options.folder, &folder)?;
    let mut measurements = Measurements::new(options.language, &folder, &files, options.seed);
    if options.time {
        measurements.time_frozen()?;
        return Ok(ExitCode::SUCCESS);
    }
    measurements.check_contracts_hold("as written", &folder)?;
    measurements.check_signatures_hold()?;
    for copy in &options.reformatted {
        let copy = Folder::load(copy, options.language)?;
        measurements.check_contracts_hold("reformatted", &copy)?;
        measurements.check_frozen_holds(&copy)?;
    }
    measurements.check_mutations_are_caught(options.mutations)?;
    Ok(if measurements.failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
