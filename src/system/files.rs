//! Reading, writing, copying and deleting files. Nothing here follows a symbolic link.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use gix_fs::SharedPermissions;
use rayon::prelude::*;
use rustix::fs::{Access, AtFlags, CWD, FileType, Timespec, Timestamps};
use rustix::io::Errno;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{FileStat, sharing};
use crate::error::{At, Error, Result};

/// A path as git gives it.
pub(crate) fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

pub(crate) fn as_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// `dir/name`, where the root is the empty path.
pub(crate) fn join(dir: &[u8], name: &[u8]) -> BString {
    if dir.is_empty() { name.into() } else { [dir, b"/", name].concat().into() }
}

/// The folders that lead to `path`, outermost first.
pub(crate) fn leading_dirs(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.find_iter("/").map(|slash| &path[..slash])
}

pub(crate) fn exists(path: &Path) -> Result<bool> {
    Ok(FileStat::of(path)?.is_some())
}

/// Whether this user may not read the file at `path`, or list and enter the folder.
pub(crate) fn is_unreadable(path: &Path) -> bool {
    let needs = if path.is_dir() { Access::READ_OK | Access::EXEC_OK } else { Access::READ_OK };
    !path.is_symlink() && rustix::fs::access(path, needs) == Err(Errno::ACCESS)
}

/// What is in `dir`, sorted; nothing if it does not exist.
pub(crate) fn children(dir: &Path) -> Result<Vec<PathBuf>> {
    let Some(entries) = fs::read_dir(dir).found_at(dir)? else {
        return Ok(Vec::new());
    };
    let mut paths =
        entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>().at(dir)?;
    paths.sort();
    Ok(paths)
}

pub(crate) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The content of a one-line file without its line ending, if the file exists.
pub(crate) fn read_line(path: &Path) -> Result<Option<BString>> {
    Ok(fs::read(path)
        .found_at(path)?
        .map(|text| text.trim_end_with(|c| c == '\n' || c == '\r').into()))
}

/// Whether there is a file at `path` with just this text.
pub(crate) fn holds(path: &Path, text: &str) -> Result<bool> {
    let found = fs::read(path).found_at(path)?;
    Ok(found.is_some_and(|found| found == text.as_bytes()))
}

/// Sets the times of what is at `path` to the present, by its file system's clock.
pub(crate) fn touch(path: &Path) -> rustix::io::Result<()> {
    let now = Timespec { tv_sec: 0, tv_nsec: rustix::fs::UTIME_NOW };
    let times = Timestamps { last_access: now, last_modification: now };
    rustix::fs::utimensat(CWD, path, &times, AtFlags::empty())
}

pub(crate) fn make_dirs(dir: &Path) -> Result<()> {
    match sharing::of(dir) {
        SharedPermissions::Umask => fs::create_dir_all(dir).at(dir),
        shared => gix_fs::dir::create::all(dir, Default::default(), shared).map(drop).at(dir),
    }
}

pub(crate) fn make_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), make_dirs)
}

/// Creates or empties a file, with the folders that lead to it.
pub(crate) fn create(path: &Path) -> Result<File> {
    make_parent(path)?;
    File::create(path).inspect(|_| sharing::apply(path)).at(path)
}

pub(crate) fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    create(path)?.write_all(content.as_ref()).at(path)
}

/// Replaces a file in one step, so that a reader or a crash sees all of it or none.
pub(crate) fn write_atomically(path: &Path, content: &[u8]) -> Result<()> {
    draft(path, content)?.persist(path).map(drop).at(path)
}

/// As [`write_atomically`], and a power cut too leaves all of it or none.
pub(crate) fn write_durably(path: &Path, content: &[u8]) -> Result<()> {
    let file = draft(path, content)?;
    file.as_file().sync_data().at(path)?;
    file.persist(path).map(drop).at(path)
}

fn draft(path: &Path, content: &[u8]) -> Result<tempfile::NamedTempFile> {
    make_parent(path)?;
    let mut file = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(path.parent().unwrap_or(Path::new(".")))
        .at(path)?;
    sharing::apply(file.path());
    file.write_all(content).at(path).map(|()| file)
}

/// As [`write_durably`], with the permissions that a file `like` it has.
pub(crate) fn replace(path: &Path, content: &[u8], like: &fs::Metadata) -> Result<()> {
    let dir = path.parent().unwrap_or(Path::new("."));
    let mut file = tempfile::NamedTempFile::new_in(dir).at(path)?;
    file.write_all(content).at(path)?;
    file.as_file().set_permissions(like.permissions()).at(path)?;
    file.as_file().sync_data().at(path)?;
    file.persist(path).map(drop).at(path)
}

/// What a JSON file holds, if it exists.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let parsed = fs::read(path).found_at(path)?.map(|text| serde_json::from_slice(&text));
    parsed
        .transpose()
        .map_err(|error| Error::State { path: path.into(), detail: error.to_string() })
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_atomically(path, &serde_json::to_vec(value).at(path)?)
}

/// Copies a file or folder with its links, modes and times, by reflink where that works.
/// Sockets, pipes and devices hold no data and are passed over.
pub(crate) fn copy(from: &Path, to: &Path) -> Result<()> {
    copy_some(from, to, &|_, _| true).map(drop)
}

/// As [`copy`], for what `wanted(path, is_dir)` accepts. Gives the files that were copied.
pub(crate) fn copy_some(
    from: &Path,
    to: &Path,
    wanted: &(dyn Fn(&Path, bool) -> bool + Sync),
) -> Result<Vec<PathBuf>> {
    let Some(stat) = FileStat::of(from)?.filter(|stat| wanted(from, stat.is_dir())) else {
        return Ok(Vec::new());
    };
    let mut copied = vec![from.to_owned()];
    match stat.kind() {
        FileType::Directory => {
            fs::create_dir_all(to).at(to)?;
            let each = |child: &PathBuf| {
                copy_some(child, &to.join(child.file_name().unwrap_or_default()), wanted)
            };
            copied = children(from)?.par_iter().map(each).collect::<Result<Vec<_>>>()?.concat();
            fs::set_permissions(to, fs::Permissions::from_mode(stat.mode)).at(to)?;
        }
        FileType::Symlink => {
            std::os::unix::fs::symlink(fs::read_link(from).at(from)?, to).at(to)?
        }
        FileType::RegularFile => {
            // A link at `to` would be followed.
            if exists(to)? {
                return Err(Errno::EXIST).at(to);
            }
            fs::copy(from, to).at(from)?;
        }
        _ => return Ok(Vec::new()),
    }
    stat.modified.set_on(to)?;
    Ok(copied)
}

/// Deletes a file or folder, if it is there, read-only folders included.
pub(crate) fn remove(path: &Path) -> Result<()> {
    match FileStat::of(path)? {
        None => Ok(()),
        Some(stat) if stat.is_dir() => match fs::remove_dir_all(path) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                fs::set_permissions(path, fs::Permissions::from_mode(0o700)).at(path)?;
                children(path)?.iter().try_for_each(|child| remove(child))?;
                fs::remove_dir(path).at(path)
            }
            other => other.found_at(path).map(drop),
        },
        Some(_) => fs::remove_file(path).found_at(path).map(drop),
    }
}

/// Deletes the folders that led to `root/path`, as far as they are empty.
pub(crate) fn prune_parents(root: &Path, path: &[u8]) {
    for dir in as_path(path).ancestors().skip(1).filter(|dir| !dir.as_os_str().is_empty()) {
        if fs::remove_dir(root.join(dir)).is_err() {
            break;
        }
    }
}

/// The bytes in all files at or below `path`, as far as they can be seen.
pub(crate) fn size(path: &Path) -> u64 {
    match FileStat::of(path).unwrap_or_default() {
        Some(stat) if stat.is_dir() => {
            children(path).iter().flatten().map(|child| size(child)).sum()
        }
        other => other.map_or(0, |stat| stat.size),
    }
}

/// The last lines of a log, however large it is.
pub(crate) fn tail(path: &Path) -> Result<String> {
    const LINES: usize = 30;
    let text = end_of(path, 4096)?;
    let lines: Vec<_> = text.trim_end().lines().collect();
    Ok(lines[lines.len().saturating_sub(LINES)..].join("\n"))
}

/// The last `bytes` of a log, without escape sequences.
pub(crate) fn end_of(path: &Path, bytes: u64) -> Result<String> {
    let Some(mut file) = File::open(path).found_at(path)? else {
        return Ok(String::new());
    };
    let start = file.metadata().at(path)?.len().saturating_sub(bytes);
    file.seek(io::SeekFrom::Start(start)).at(path)?;
    let mut end = Vec::new();
    file.take(bytes).read_to_end(&mut end).at(path)?;
    Ok(anstream::adapter::strip_str(&end.to_str_lossy()).to_string())
}
