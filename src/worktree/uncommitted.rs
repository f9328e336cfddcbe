//! What the user has not committed in their own checkout, found without writing anything.

use std::collections::{BTreeMap, BTreeSet};

use bstr::{BString, ByteSlice};

use super::scan::Scan;
use crate::error::Result;
use crate::git::{Checkout, Index, Repo};
use crate::system::{FileStat, files};

/// Each path that differs from `HEAD`, with a word that changes whenever its file does.
pub(crate) type Uncommitted = BTreeMap<String, String>;

pub(crate) fn list(repo: &Repo, checkout: &Checkout) -> Result<Uncommitted> {
    let (Some(head), true) = (checkout.head()?.commit, checkout.index_file().exists()) else {
        return Ok(Uncommitted::new());
    };
    let index = Index::read(repo, &checkout.index_file())?;
    let scan = Scan::of(checkout, &index, false)?;
    let staged = repo.diff(repo.tree_of(head)?, index.tree(repo)?)?;
    let mut paths: BTreeSet<BString> = staged
        .into_iter()
        .map(|change| change.path)
        .chain(checkout.untracked(&scan.unknown)?.0)
        .collect();

    // Only a file that still has its old size needs reading.
    let mut unsure = Vec::new();
    for (path, stat) in &scan.suspects {
        match (stat, index.find(path).map(|tracked| tracked.size())) {
            (Some(stat), Some(size))
                if (size == stat.size || size == 0)
                    && !files::is_unreadable(&checkout.file(path)) =>
            {
                unsure.push(&path[..])
            }
            _ => drop(paths.insert(path.clone())),
        }
    }
    let hashed = unsure.iter().zip(checkout.hash_files(repo, &index, &unsure, false)?);
    paths.extend(
        hashed
            .filter(|(path, entry)| index.find(path).map(|tracked| tracked.entry()) != *entry)
            .map(|(path, _)| (*path).into()),
    );

    let version = |path: BString| {
        let stat =
            FileStat::of(&checkout.file(&path)).unwrap_or_default().filter(|stat| !stat.is_dir());
        let version =
            stat.map(|stat| format!("{} {}.{}", stat.size, stat.modified.0, stat.modified.1));
        Ok((path.to_str_lossy().into_owned(), version.unwrap_or_default()))
    };
    paths.into_iter().map(version).collect()
}
