//! What a worktree's record says of the commands that slicetree started in it. It is written
//! before they start, so that it holds after a crash.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{At, Result};
use crate::system::{files, platform, sharing};

/// Has an empty file for each slicetree process that started a command.
const STARTERS: &str = "slicetree-starters";
/// Exists while `teardown` is due.
const TEARDOWN: &str = "slicetree-teardown";
const RUNNING: &str = "running\n";

/// Records that this process starts a command. Where there is no `setup`, any command makes
/// `teardown` due.
pub(crate) fn command(record: &Path, has_setup: bool) -> Result<()> {
    let own = platform::process(std::process::id() as i32).unwrap_or_default();
    create(&starter_file(record, &own))?;
    if has_setup { Ok(()) } else { setup(record) }
}

pub(crate) fn setup(record: &Path) -> Result<()> {
    create(&record.join(TEARDOWN))
}

pub(crate) fn teardown(record: &Path) -> Result<()> {
    files::write(&record.join(TEARDOWN), RUNNING)
}

/// Whether anything was started that has not been ended since.
pub(crate) fn any(record: &Path) -> bool {
    record.join(STARTERS).exists() || is_teardown_due(record)
}

pub(crate) fn is_teardown_due(record: &Path) -> bool {
    record.join(TEARDOWN).exists()
}

pub(crate) fn is_teardown_running(record: &Path) -> bool {
    files::holds(&record.join(TEARDOWN), RUNNING).unwrap_or_default()
}

pub(super) fn is_starter(record: &Path, process: &platform::Process) -> bool {
    starter_file(record, process).exists()
}

pub(crate) fn forget_teardown(record: &Path) -> Result<()> {
    files::remove(&record.join(TEARDOWN))
}

pub(crate) fn forget_commands(record: &Path) -> Result<()> {
    files::remove(&record.join(STARTERS))
}

fn starter_file(record: &Path, process: &platform::Process) -> PathBuf {
    record.join(STARTERS).join(format!("{}-{}", process.id, process.began))
}

/// The record itself is never made: another command may have deleted it just now.
fn create(file: &Path) -> Result<()> {
    if let Some(dir) = file.parent().filter(|dir| dir.ends_with(STARTERS)) {
        // If it cannot be made, neither can the file.
        let _ = fs::create_dir(dir);
        sharing::apply(dir);
    }
    fs::File::options().create(true).append(true).open(file).map(|_| sharing::apply(file)).at(file)
}
