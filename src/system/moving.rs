//! Moving files and folders, so that at every moment each file is whole in one of the two places.

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::fs::{Access, CWD, RenameFlags};
use rustix::io::Errno;

use super::files::{children, copy, exists, make_parent, remove};
use super::{FileStat, disk, platform};
use crate::error::{At, Error, Result};

/// Renames, but never over something that is there.
pub(crate) fn rename_new(from: &Path, to: &Path) -> Result<()> {
    match rustix::fs::renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // Network file systems lack the flag.
        Err(Errno::INVAL | Errno::NOTSUP) if exists(to)? => Err(Errno::EXIST).at(to),
        Err(Errno::INVAL | Errno::NOTSUP) => fs::rename(from, to).at(to),
        other => other.at(to),
    }
}

/// Whether [`rename_dir`] may take the folder out of its parent.
pub(crate) fn can_move_dir(dir: &Path) -> bool {
    let is_writable = |dir| rustix::fs::access(dir, Access::WRITE_OK).is_ok();
    let is_own = || {
        FileStat::of(dir)
            .ok()
            .flatten()
            .is_some_and(|it| it.user == rustix::process::geteuid().as_raw())
    };
    dir.parent().is_some_and(is_writable) && (is_writable(dir) || is_own())
}

/// As [`rename_new`], also for a read-only folder, which cannot change parents as it is.
pub(crate) fn rename_dir(from: &Path, to: &Path) -> Result<()> {
    let renamed = rename_new(from, to);
    let is_read_only = |stat: &FileStat| stat.is_dir() && stat.mode & 0o200 == 0;
    let Some(stat) =
        renamed.is_err().then(|| FileStat::of(from).ok()?).flatten().filter(is_read_only)
    else {
        return renamed;
    };
    let set_mode =
        |path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).at(path);
    set_mode(from, stat.mode | 0o200)?;
    let renamed = rename_new(from, to);
    set_mode(if renamed.is_ok() { to } else { from }, stat.mode).and(renamed)
}

/// As [`rename_dir`] within one mount. Overlayfs cannot rename a folder of a lower layer, so that
/// moves [piece by piece](move_pieces). After a crash it can be called again.
pub(crate) fn move_dir(from: &Path, to: &Path) -> Result<()> {
    use io::ErrorKind::{AlreadyExists, CrossesDevices};
    match rename_dir(from, to) {
        Err(Error::Io { source, .. })
            if is_dir(from)
                && (source.kind() == CrossesDevices
                    || source.kind() == AlreadyExists && is_dir(to)) =>
        {
            move_pieces(from, to)
        }
        other => other,
    }
}

/// Moves all that is in `from` into `to`, with its `.git` last, and then deletes the empty folder.
/// A file whose name is taken stays, and makes it fail.
pub(crate) fn move_pieces(from: &Path, to: &Path) -> Result<()> {
    let permissions = fs::metadata(from).at(from)?.permissions();
    let is_new = !exists(to)?;
    if is_new {
        fs::create_dir(to).at(to)?;
    }
    if permissions.mode() & 0o700 != 0o700 {
        fs::set_permissions(from, fs::Permissions::from_mode(permissions.mode() | 0o700))
            .at(from)?;
    }
    let mut pieces = children(from)?;
    let dot_git = pieces.extract_if(.., |piece| piece.ends_with(".git")).next();
    let move_one = |piece: &Path| move_dir(piece, &to.join(piece.file_name().unwrap_or_default()));
    let outcomes: Vec<_> = pieces.iter().map(|piece| move_one(piece)).collect();
    outcomes.into_iter().collect::<Result<()>>()?;
    dot_git.as_deref().map_or(Ok(()), move_one)?;
    if is_new {
        fs::set_permissions(to, permissions).at(to)?;
    }
    fs::remove_dir(from).at(from)
}

fn is_dir(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|it| it.is_dir())
}

/// Moves a file or folder, to another file system too. `to` appears whole or not at all.
pub(crate) fn relocate(from: &Path, to: &Path) -> Result<()> {
    make_parent(to)?;
    match fs::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            by_copy(from, to, |partial| copy(from, partial))
        }
        other => other.at(to),
    }
}

/// Moves a new file of a checkout into place, with the group and the access list that it would
/// have if it had been made there.
pub(crate) fn install(from: &Path, to: &Path) -> Result<()> {
    make_parent(to)?;
    let [made, wanted] = [from, to].map(|file| file.parent().map(platform::inheritance));
    let Some(stat) = FileStat::of(from)?.filter(|stat| stat.kind().is_file() && made != wanted)
    else {
        return relocate(from, to);
    };
    by_copy(from, to, |partial| {
        let mode = if stat.mode & 0o100 == 0 { 0o666 } else { 0o777 };
        let mut target = platform::create_file(partial, mode).at(to)?;
        io::copy(&mut File::open(from).at(from)?, &mut target).map(drop).at(to)
    })
}

fn by_copy(from: &Path, to: &Path, copy: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    // The name is the same each time, so a retry clears away what a crash left.
    let name = BuildHasherDefault::<DefaultHasher>::new().hash_one(to);
    let partial = to.with_file_name(format!(".slicetree-{name:016x}"));
    remove(&partial)?;
    let copied = copy(&partial).and_then(|()| disk::flush_all(&partial));
    let copied = copied.and_then(|()| fs::rename(&partial, to).at(to));
    copied.inspect_err(|_| drop(remove(&partial)))?;
    to.parent().map_or(Ok(()), disk::flush_names)?;
    remove(from)
}
