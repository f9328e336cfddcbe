//! Man pages, made from the same text as `--help`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::{Command, CommandFactory};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::args::Cli;

/// Writes a page for the program and one for each command, and returns their paths.
pub fn write(folder: &Path) -> io::Result<Vec<PathBuf>> {
    fs::create_dir_all(folder)?;
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    let mut pending = vec![&program];
    let mut pages = Vec::new();
    while let Some(command) = pending.pop() {
        pages.push(write_page(command, folder)?);
        pending.extend(command.get_subcommands().filter(|command| !command.is_hide_set()));
    }
    pages.sort();
    Ok(pages)
}

fn write_page(command: &Command, folder: &Path) -> io::Result<PathBuf> {
    // Left to itself, clap_mangen runs the examples together into one paragraph.
    let man = Man::new(command.clone().after_help(None))
        .source(concat!("slicetree ", env!("CARGO_PKG_VERSION")));
    let mut page = Vec::new();
    man.render(&mut page)?;

    if let Some(examples) = command.get_after_help() {
        let mut roff = Roff::new();
        roff.control("SH", ["EXAMPLES"]).control("nf", []);
        for line in examples.to_string().lines().skip(1) {
            roff.text([roman(line.trim_start())]);
        }
        page.extend(roff.control("fi", []).to_roff().bytes());
    }

    let path = folder.join(man.get_filename());
    fs::write(&path, page)?;
    Ok(path)
}
