//! The command line: reads arguments, calls the library's public API, prints, and picks the exit status.

mod args;
mod claude;
mod commands;
mod completions;
mod failure;
mod json;
mod logs;
mod manual;
mod output;
mod plan_file;
mod progress;
mod render;
mod signatures;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use clap::Parser;
use clap::error::ErrorKind;

use args::{Cli, Command, Global};
use failure::{Failure, Result};
use output::Output;

/// The exit status of a command that is done, or passed.
const DONE: u8 = 0;
/// The exit status of a command that has findings.
const FINDINGS: u8 = 1;
/// The exit status of a command that could not run.
const COULD_NOT_RUN: u8 = 2;

pub fn main() -> ExitCode {
    completions::answer_shell();
    let (output, result) = match Cli::try_parse_from(args::words()) {
        Ok(cli) => {
            let events = matches!(&cli.command, Command::Run(run) if run.events);
            let output = Output::new(&cli.global, events);
            // A script that asked for JSON is owed a document even by a bug.
            let result = catch_unwind(AssertUnwindSafe(|| commands::dispatch(cli, &output)));
            (output, result.unwrap_or_else(|_| Err(Failure::bug())))
        }
        Err(error) => {
            let (global, events) = Global::salvage(args::words());
            let output = Output::new(&global, events);
            let result = explain_usage(&error, &output);
            (output, result)
        }
    };
    ExitCode::from(result.unwrap_or_else(|failure| {
        output.failure(&failure);
        failure.status
    }))
}

/// Prints what clap has to say in place of a command: help, the version, or a mistake.
fn explain_usage(error: &clap::Error, output: &Output) -> Result<u8> {
    let text = error.render().ansi().to_string();
    if !error.use_stderr() {
        output.print(&text)?;
        Ok(DONE)
    } else if error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        output.aside(&text);
        Ok(COULD_NOT_RUN)
    } else {
        Err(error.into())
    }
}
