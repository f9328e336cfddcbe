//! The folder and the ports that a new worktree gets.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::WorktreeMeta;
use crate::error::{At, Error, Result};
use crate::git::{Checkout, Repo};
use crate::report::quote_path;
use crate::system::files;

/// How many ports each worktree gets.
pub(crate) const PORTS: u16 = 10;
/// Above what servers commonly use, and below what Linux hands out by itself.
const PORT_RANGE: std::ops::Range<u16> = 20_000..32_000;

/// The folder that worktrees are named after and, by default, stand beside.
pub(crate) fn main_folder(repo: &Repo, otherwise: &Checkout) -> PathBuf {
    repo.main_checkout().map_or_else(|| otherwise.root.clone(), |main| main.root)
}

pub(crate) fn require_absent(path: &Path, otherwise: &str) -> Result<()> {
    if files::exists(path)? {
        return Err(Error::refused(
            format!("{} already exists, and is left alone", path.display()),
            format!("move it away with `mv -n {0} {0}.old`{otherwise}", quote_path(path)),
        ));
    }
    Ok(())
}

/// The first port of each range that no worktree has and nothing listens in. Repositories start at
/// different ones, so they rarely meet.
pub(crate) fn free_ports(repo: &Repo) -> Result<impl Iterator<Item = u16>> {
    let taken: BTreeSet<u16> =
        WorktreeMeta::all(repo)?.into_iter().map(|(_, meta)| meta.port).collect();
    let all = PORT_RANGE.step_by(PORTS.into());
    let (count, hash) =
        (all.len(), BuildHasherDefault::<DefaultHasher>::new().hash_one(&repo.common_dir));
    Ok(all
        .cycle()
        .skip(hash as usize % count)
        .take(count)
        .filter(move |port| !taken.contains(port))
        .filter(|port| !is_range_busy(*port) && !is_busy(daemon_port(*port))))
}

/// Whether something listens in the range that begins at `first`.
pub(crate) fn is_range_busy(first: u16) -> bool {
    (first..first + PORTS).any(is_busy)
}

/// Where a sandbox allows no binding at all, no command of the plan can listen either.
fn is_busy(port: u16) -> bool {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .is_err_and(|error| error.kind() == ErrorKind::AddrInUse)
}

/// The port of sccache's server for the worktree whose range begins at `first`. These ports are
/// just below the ranges.
pub(super) fn daemon_port(first: u16) -> u16 {
    PORT_RANGE.start - 1 - first.saturating_sub(PORT_RANGE.start) / PORTS
}

/// The folder that a new run's worktrees go in.
pub(crate) fn choose_root(repo: &Repo, note: impl Fn(String)) -> Result<PathBuf> {
    let main = main_folder(repo, &repo.here);
    let from_environment =
        |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let chosen = from_environment("SLICETREE_ROOT").or_else(|| repo.config.path("slicetree.root"));
    let beside = main
        .parent()
        .filter(|parent| rustix::fs::access(*parent, rustix::fs::Access::WRITE_OK).is_ok());
    let root = match (chosen, beside) {
        (Some(root), _) => main.join(root),
        (None, Some(parent)) => return Ok(parent.into()),
        (None, None) => {
            let state = from_environment("XDG_STATE_HOME")
                .or_else(|| Some(env::home_dir()?.join(".local/state")));
            let state = state.ok_or_else(|| {
                Error::refused(
                    "there is no writable place for worktrees",
                    "name one in SLICETREE_ROOT",
                )
            })?;
            // The repository's whole path keeps two of one name apart.
            let root = state.join("slicetree").join(main.strip_prefix("/").unwrap_or(&main));
            note(format!(
                "the repository's parent folder is not writable, so worktrees go in {}",
                root.display()
            ));
            root
        }
    };
    fs::create_dir_all(&root).and_then(|()| fs::canonicalize(&root)).at(&root)
}
