//! `run` and all that it is made of.

mod attempts;
mod elsewhere;
mod experiments;
mod hooks;
mod init;
mod passes;
mod processes;
mod readiness;
mod review;
mod rounds;
mod setup;
mod unattended;
mod verify;
mod watching;

use crate::common::Sandbox;

/// A plan for the run `r` with these top-level lines, and a slice for each name and its lines.
/// Each slice owns the folder of its name.
fn plan(top: &str, slices: &[(&str, &str)]) -> String {
    let slices = slices
        .iter()
        .map(|(name, lines)| format!("[[slice]]\nname = '{name}'\nfiles = '{name}/'\n{lines}\n"));
    format!("name = 'r'\n{top}\n{}", slices.collect::<String>())
}

/// An implementer that adds a file to its slice's folder, and notes its call in `../calls`.
const WRITER: &str = r#"command = 'echo $SLICETREE_SLICE >> ../calls; mkdir -p $SLICETREE_SLICE; echo done > $SLICETREE_SLICE/new'"#;

fn calls(sandbox: &Sandbox) -> String {
    sandbox.sh("sort ../calls | xargs")
}
