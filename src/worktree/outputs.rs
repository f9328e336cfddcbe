//! Keeping what `setup` has made, and giving other worktrees a copy that is wholly their own.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::{At, Result};
use crate::plan::Patterns;
use crate::system::files::{self, as_bytes, as_path, join};
use crate::system::{FileStat, Timestamp, moving, unique};

/// Copies are dated back by this many seconds, so that no build tool takes one for newer than a
/// source file, and so for built from it.
const TEN_YEARS: i64 = 3652 * 24 * 3600;
/// No larger file is searched for the worktree's path.
const LONGEST_TEXT: u64 = 4 << 20;

#[derive(Serialize, Deserialize)]
struct Manifest {
    /// The worktree that they were made in.
    made_in: BString,
    outputs: Vec<BString>,
    /// The links and text files that name that worktree, as a virtualenv's scripts do.
    mentions: Vec<BString>,
}

/// The outermost files and folders below `root` that `patterns` match.
pub(crate) fn find(root: &Path, patterns: &Patterns) -> Result<Vec<BString>> {
    let (mut found, mut dirs) =
        (Vec::new(), Vec::from_iter((!patterns.is_empty()).then(BString::default)));
    while let Some(dir) = dirs.pop() {
        let full = root.join(as_path(&dir));
        let entries = fs::read_dir(&full).into_iter().flatten().flatten();
        for entry in entries.filter(|entry| entry.file_name() != ".git") {
            let path = join(&dir, entry.file_name().as_encoded_bytes());
            let is_dir = entry.file_type().at(&full)?.is_dir();
            if patterns.matches(&path) || is_dir && patterns.matches(&join(&path, b"-")) {
                found.push(path);
            } else if is_dir && patterns.may_match_below(&path) {
                dirs.push(path);
            }
        }
    }
    Ok(found)
}

/// Makes the folder `kept`, whole or not at all, of the `outputs` in `root`.
pub(crate) fn keep(root: &Path, outputs: &[BString], kept: &Path) -> Result<()> {
    let draft = kept.with_file_name(unique());
    let fill = || {
        let mut mentions = Vec::new();
        for (position, output) in outputs.iter().enumerate() {
            let (from, to) = (root.join(as_path(output)), draft.join(position.to_string()));
            files::make_parent(&to)?;
            // Python's compiled files have their source's path and time, and are soon made again.
            let copied = files::copy_some(&from, &to, &|path, _| !path.ends_with("__pycache__"))?;
            let examine = |file: &PathBuf| {
                let copy: PathBuf =
                    to.iter().chain(file.strip_prefix(&from).unwrap_or(file)).collect();
                let path = as_bytes(file.strip_prefix(root).unwrap_or(file));
                Ok(date_back_and_search(&copy, root)?.then(|| BString::from(path)))
            };
            mentions.extend(
                copied.par_iter().map(examine).collect::<Result<Vec<_>>>()?.into_iter().flatten(),
            );
        }
        let manifest =
            Manifest { made_in: as_bytes(root).into(), outputs: outputs.into(), mentions };
        files::write_json(&draft.join("manifest.json"), &manifest)?;
        moving::rename_new(&draft, kept)
    };
    fill().inspect_err(|_| drop(files::remove(&draft)))
}

/// Says whether the file is a link or a text that names `root`.
fn date_back_and_search(file: &Path, root: &Path) -> Result<bool> {
    let Some(stat) = FileStat::of(file)? else { return Ok(false) };
    Timestamp((stat.modified.0 - TEN_YEARS).max(0), stat.modified.1).set_on(file)?;
    let text = match stat.kind().is_symlink() {
        true => as_bytes(&fs::read_link(file).at(file)?).into(),
        false if stat.size <= LONGEST_TEXT => fs::read(file).at(file)?,
        false => Vec::new(),
    };
    Ok(text.contains_str(as_bytes(root)) && !text.contains(&0))
}

/// Gives the worktree at `root` the outputs in `kept`. Each appears whole or not at all.
pub(crate) fn copy(kept: &Path, root: &Path) -> Result<()> {
    let manifest = files::read_json::<Manifest>(&kept.join("manifest.json"))?;
    let Manifest { made_in, outputs, mentions } =
        manifest.ok_or(std::io::ErrorKind::NotFound).at(kept)?;
    for (position, output) in outputs.iter().enumerate() {
        if files::leading_dirs(output).any(|dir| root.join(as_path(dir)).is_symlink()) {
            return Err(std::io::ErrorKind::NotADirectory).at(as_path(output));
        }
        let (from, to) = (kept.join(position.to_string()), root.join(as_path(output)));
        let draft = to.with_file_name(".slicetree-output");
        files::make_parent(&draft)?;
        let fill = || {
            files::remove(&draft)?;
            files::copy(&from, &draft)?;
            for inner in
                mentions.iter().filter_map(|it| as_path(it).strip_prefix(as_path(output)).ok())
            {
                replace(&draft.iter().chain(inner).collect::<PathBuf>(), &made_in, as_bytes(root))?;
            }
            // `--fresh` may have taken them away in the middle.
            fs::symlink_metadata(&from).at(&from)?;
            moving::rename_new(&draft, &to)
        };
        fill().inspect_err(|_| drop(files::remove(&draft)))?;
    }
    Ok(())
}

/// Puts `new` for `old` in a link or a text, and keeps its mode and its time.
fn replace(file: &Path, old: &[u8], new: &[u8]) -> Result<()> {
    let metadata = fs::symlink_metadata(file).at(file)?;
    let modified = FileStat::of(file)?.map(|stat| stat.modified).unwrap_or_default();
    if metadata.is_symlink() {
        let target = as_bytes(&fs::read_link(file).at(file)?).replace(old, new);
        files::remove(file)?;
        std::os::unix::fs::symlink(as_path(&target), file).at(file)?;
    } else {
        let text = fs::read(file).at(file)?.replace(old, new);
        files::remove(file)?;
        fs::write(file, text)
            .and_then(|()| fs::set_permissions(file, metadata.permissions()))
            .at(file)?;
    }
    modified.set_on(file)
}
