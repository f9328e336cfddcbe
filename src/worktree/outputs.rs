//! Keeping what `setup` has made, and giving other worktrees a copy that is wholly their own.

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use bstr::{BString, ByteSlice};
use rayon::prelude::*;
use rustix::fs::{AtFlags, CWD, Mode, OFlags};
use serde::{Deserialize, Serialize};

use super::scan::open_dir;
use crate::error::{At, Result};
use crate::plan::Patterns;
use crate::process::environment::is_virtualenv;
use crate::system::files::{self, as_bytes, as_path, join};
use crate::system::{FileStat, Timestamp, moving, platform, unique};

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

/// Changes when anything in `outputs` does, but for the caches that tools keep there and check
/// for themselves.
pub(crate) fn fingerprint(root: &Path, outputs: &[BString]) -> u64 {
    outputs.iter().map(|it| fingerprint_of(&root.join(as_path(it)))).fold(0, u64::wrapping_add)
}

fn fingerprint_of(path: &Path) -> u64 {
    let stat = FileStat::of(path).unwrap_or_default();
    let file = stat.filter(|stat| !stat.is_dir()).map(|stat| (stat.changed, stat.size));
    let own = BuildHasherDefault::<DefaultHasher>::new().hash_one((path, file));
    if file.is_some() {
        return own;
    }
    let name = files::name_of(path);
    let is_of_node = path.parent().is_some_and(|dir| dir.ends_with("node_modules"));
    if name == "__pycache__"
        || is_of_node && [".cache", ".tmp", ".vite"].iter().any(|it| name.starts_with(it))
    {
        return 0;
    } else if path.join("CACHEDIR.TAG").exists() && !is_virtualenv(path) && name != "node_modules" {
        return own;
    }
    let children = files::children(path).unwrap_or_default();
    children
        .par_iter()
        .map(|it| fingerprint_of(it))
        .reduce(|| 0, u64::wrapping_add)
        .wrapping_add(own)
}

/// Makes the folder `kept`, whole or not at all, of the `outputs` in `root`.
pub(crate) fn keep(root: &Path, outputs: &[BString], kept: &Path) -> Result<()> {
    let draft = kept.with_file_name(unique());
    let copier = Copier { moved: [as_bytes(root); 2], older_by: TEN_YEARS, clones: true.into() };
    let fill = || {
        let manifest = Manifest { made_in: as_bytes(root).into(), outputs: outputs.into() };
        files::write_json(&draft.join("manifest.json"), &manifest)?;
        for (position, output) in outputs.iter().enumerate() {
            copier.copy(&root.join(as_path(output)), &draft.join(position.to_string()))?;
        }
        moving::rename_new(&draft, kept)
    };
    fill().inspect_err(|_| drop(files::remove(&draft)))
}

/// Gives the worktree at `root` the outputs in `kept`. Each appears whole or not at all.
pub(crate) fn copy(kept: &Path, root: &Path) -> Result<()> {
    let manifest = files::read_json::<Manifest>(&kept.join("manifest.json"))?;
    let Manifest { made_in, outputs } = manifest.ok_or(io::ErrorKind::NotFound).at(kept)?;
    let copier = Copier { moved: [&made_in, as_bytes(root)], older_by: 0, clones: true.into() };
    for (position, output) in outputs.iter().enumerate() {
        if files::leading_dirs(output).any(|dir| root.join(as_path(dir)).is_symlink()) {
            return Err(io::ErrorKind::NotADirectory).at(as_path(output));
        }
        let to = root.join(as_path(output));
        let draft = to.with_file_name(".slicetree-output");
        files::make_parent(&draft)?;
        files::remove(&draft)?;
        let copied = copier.copy(&kept.join(position.to_string()), &draft);
        copied
            .and_then(|()| moving::rename_new(&draft, &to))
            .inspect_err(|_| drop(files::remove(&draft)))?;
    }
    Ok(())
}

struct Copier<'a> {
    /// The path that links and texts have, as a virtualenv's scripts do, and the one they get.
    moved: [&'a [u8]; 2],
    older_by: i64,
    /// Until it fails, files are made to share their blocks.
    clones: AtomicBool,
}

/// An open folder, and a name in it.
type Place<'a> = (&'a OwnedFd, &'a [u8]);

impl Copier<'_> {
    fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        let [source, target] = [from, to].map(|it| open_dir(CWD, it.parent().unwrap_or(it)).at(it));
        let [old, new] = [from, to].map(|it| it.file_name().unwrap_or_default().as_encoded_bytes());
        let is_dir = self.entry((&source?, old), (&target?, new)).at(from)?;
        if is_dir { self.children(from, to) } else { Ok(()) }
    }

    /// Threads that create files in one folder would wait for each other, so each takes a folder.
    fn children(&self, from: &Path, to: &Path) -> Result<()> {
        let (source, target) = (open_dir(CWD, from).at(from)?, open_dir(CWD, to).at(to)?);
        let mut dirs = Vec::new();
        for entry in fs::read_dir(from).at(from)? {
            let name = entry.at(from)?.file_name();
            let bytes = name.as_encoded_bytes();
            // Python's compiled files have their source's path and time, and are soon made again.
            if name != "__pycache__"
                && self.entry((&source, bytes), (&target, bytes)).at(from.join(&name))?
            {
                dirs.push(name);
            }
        }
        drop((source, target));
        dirs.par_iter().try_for_each(|name| self.children(&from.join(name), &to.join(name)))
    }

    /// Copies a file or a link, or makes an empty folder and says so.
    fn entry(&self, from: Place<'_>, to: Place<'_>) -> io::Result<bool> {
        let stat = FileStat::from(rustix::fs::statat(from.0, from.1, AtFlags::SYMLINK_NOFOLLOW)?);
        let (mode, [old, new]) = (Mode::from_raw_mode(stat.mode as _), self.moved);
        if stat.is_dir() {
            rustix::fs::mkdirat(to.0, to.1, mode | Mode::RWXU)?;
        } else if stat.kind().is_symlink() {
            let target = rustix::fs::readlinkat(from.0, from.1, Vec::new())?;
            rustix::fs::symlinkat(target.as_bytes().replace(old, new), to.0, to.1)?;
        } else if stat.kind().is_file() {
            let file = self.file(from, to, stat.size, mode)?;
            let time = Timestamp((stat.modified.0 - self.older_by).max(0), stat.modified.1);
            rustix::fs::futimens(file, &time.as_file_times())?;
        }
        Ok(stat.is_dir())
    }

    fn file(&self, from: Place<'_>, to: Place<'_>, size: u64, mode: Mode) -> io::Result<File> {
        let open = |(dir, name): Place<'_>, flags| {
            Ok(File::from(rustix::fs::openat(dir, name, flags | OFlags::CLOEXEC, mode)?))
        };
        let create = || open(to, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL);
        let (mut source, [old, new]) = (open(from, OFlags::NOFOLLOW)?, self.moved);
        let mut text = vec![0; if size <= LONGEST_TEXT { size as usize } else { 0 }];
        source.read_exact(&mut text)?;
        let mut target = if old != new && text.contains_str(old) && !text.contains(&0) {
            text = text.replace(old, new);
            create()?
        } else if self.clones.load(Ordering::Relaxed) {
            let (target, is_clone) = platform::clone_file(&source, to, create)?;
            if is_clone {
                return Ok(target);
            }
            self.clones.store(false, Ordering::Relaxed);
            target
        } else {
            create()?
        };
        target.write_all(&text)?;
        if size > LONGEST_TEXT {
            io::copy(&mut source, &mut target)?;
        }
        Ok(target)
    }
}
