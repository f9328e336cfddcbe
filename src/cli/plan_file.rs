//! Finds and reads the files that a command is given.

use std::io;
use std::path::{Path, PathBuf};

use slicetree::plan::DEFAULT_FILES;
use slicetree::{Coordinator, Plan};

use super::args::PlanArg;
use super::failure::{Failure, Result};

/// The plan that was named, or else the default one.
pub fn load(plan: &PlanArg, repo: &Coordinator) -> Result<Plan> {
    read(&plan.file.clone().or_else(|| find(repo)).ok_or_else(Failure::no_plan)?)
}

/// The default plan: in the current folder, or else at the top of the checkout.
pub fn find(repo: &Coordinator) -> Option<PathBuf> {
    let folders = [Path::new(""), repo.checkout()];
    folders
        .into_iter()
        .flat_map(|folder| DEFAULT_FILES.map(|name| folder.join(name)))
        .find(|file| file.exists())
}

pub fn read(file: &Path) -> Result<Plan> {
    let plan =
        if is_stdin(file) { Plan::from_reader(io::stdin().lock()) } else { Plan::load(file) };
    Ok(plan.map_err(slicetree::Error::from)?)
}

pub fn read_text(file: &Path) -> Result<String> {
    let text = if is_stdin(file) {
        io::read_to_string(io::stdin())
    } else {
        std::fs::read_to_string(file)
    };
    text.map_err(Failure::at(file))
}

pub fn is_stdin(file: &Path) -> bool {
    file == Path::new("-")
}
