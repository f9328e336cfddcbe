//! The last thing that an implementer or a hook printed, read at a cost that does not grow with its log.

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

/// Reads a log as it grows.
pub struct Follower {
    log: String,
    shown: u64,
}

impl Follower {
    pub fn new(log: String) -> Self {
        Self { log, shown: 0 }
    }

    /// What was added since the last call, escaped. A question at its end keeps its last space.
    pub fn news(&mut self) -> String {
        let mut new = Vec::new();
        let _ = File::open(&self.log).and_then(|mut file| {
            file.seek(SeekFrom::Start(self.shown))?;
            file.read_to_end(&mut new)
        });
        self.shown += new.len() as u64;
        let text = String::from_utf8_lossy(&new);
        let lines = Vec::from_iter(text.split('\n').map(logged));
        lines.join("\n") + if text.ends_with(' ') { " " } else { "" }
    }
}
