//! Changing the files of a worktree that holds no work, and keeps its build output.

use std::time::Duration;

use super::populate;
use crate::error::Result;
use crate::git::{Checkout, Oid, Repo};
use crate::system::{FileStat, Timestamp};

/// Makes `scratch` hold `tree`, staged on `head`.
pub(crate) fn switch(
    repo: &Repo,
    user_checkout: &Checkout,
    scratch: &Checkout,
    head: Oid,
    tree: Oid,
) -> Result<()> {
    // Python trusts its compiled copy of a file that has the same size and the same second.
    let before = scratch.head()?.commit.map_or(Ok(tree), |head| repo.tree_of(head))?;
    let is_this_second = |stat: FileStat| (0..1050).contains(&millis_since_second(stat.modified));
    for change in repo.diff(before, tree)?.iter().filter(|change| change.path.ends_with(b".py")) {
        while FileStat::of(&scratch.file(&change.path))?.is_some_and(is_this_second) {
            std::thread::sleep(Duration::from_millis(50));
        }
    }
    repo.flush_objects()?;
    scratch.reset_scratch(head, tree)?;
    if repo.entry_at(tree, b".gitmodules")?.is_some() {
        populate::submodules(user_checkout, scratch, &mut Vec::new())?;
    }
    Ok(())
}

/// How long ago the second began in which `time` falls; negative if it is still to come.
fn millis_since_second(time: Timestamp) -> i64 {
    let now = Timestamp::now();
    (now.0 - time.0) * 1000 + i64::from(now.1 / 1_000_000)
}
