//! The last thing that an implementer printed, read at a cost that does not grow with its log.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use crate::cli::render::text::logged;

const WINDOW: u64 = 4096;

/// The last line that is not blank, escaped.
pub fn last_line(log: &Path) -> io::Result<String> {
    let mut file = File::open(log)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(WINDOW)))?;
    let mut tail = Vec::new();
    file.take(WINDOW).read_to_end(&mut tail)?;
    let line = String::from_utf8_lossy(&tail)
        .lines()
        .rev()
        .map(logged)
        .find(|line| !line.trim().is_empty());
    Ok(line.unwrap_or_default().trim().to_owned())
}
