//! The slice's own settings that decide what its files mean. They hold outside the copy too, or a
//! snapshot would differ from what `git add` takes in a confined command.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use bstr::ByteSlice;

use super::{PLACE, PrivateGit};
use crate::error::Result;
use crate::git::Checkout;
use crate::system::files::{self, as_bytes, as_path};

/// Beside the copy: `info/exclude` as it was copied, and the filters that the slice has set up.
pub(super) const COPIED_EXCLUDES: &str = "copied-exclude";
const FILTERS: &str = "filters";

impl Checkout {
    /// The options of `git ls-files` for what a confined command has told git to ignore here.
    pub(in crate::git) fn private_excludes(&self) -> Vec<OsString> {
        let copy = self.git_dir.join(PLACE);
        let [now, copied] = [copy.join("info/exclude"), copy.with_file_name(COPIED_EXCLUDES)]
            .map(|file| fs::read(file).unwrap_or_default());
        let is_added =
            |line: &&[u8]| !line.starts_with(b"#") && copied.lines().all(|it| it != *line);
        let added = now.lines().filter(|line| !line.is_empty()).filter(is_added);
        added.map(|line| as_path(&[b"--exclude=", line].concat()).into()).collect()
    }

    /// The options of git for the filters that a confined command has set up here.
    pub(in crate::git) fn private_filters(&self) -> Vec<OsString> {
        let file = self.git_dir.join(PLACE).with_file_name(FILTERS);
        let include = [b"include.path=", as_bytes(&file)].concat();
        if file.exists() { vec!["-c".into(), as_path(&include).into()] } else { Vec::new() }
    }
}

impl PrivateGit<'_> {
    pub(super) fn publish_filters(&self) -> Result<()> {
        let (own, file) = (filter_sections(&self.dir), self.file(FILTERS));
        if own == filter_sections(&self.repo.common_dir) {
            files::remove(&file)
        } else if fs::read(&file).is_ok_and(|known| known == own) {
            Ok(())
        } else {
            files::write_atomically(&file, &own)
        }
    }
}

fn filter_sections(git_dir: &Path) -> Vec<u8> {
    let mut is_filter = false;
    let is_wanted = |line: &&[u8]| {
        if let Some(header) = line.trim_start().strip_prefix(b"[") {
            is_filter = header.to_ascii_lowercase().starts_with(b"filter");
        }
        is_filter
    };
    let config = fs::read(git_dir.join("config")).unwrap_or_default();
    config.lines_with_terminator().filter(is_wanted).flatten().copied().collect()
}
