//! Telling what `setup` wrote from what the slice did, also after slicetree was killed meanwhile.

use std::time::Duration;

use bstr::BString;

use crate::error::Result;
use crate::git::{Change, Checkout};

use super::{Setup, Worktree, setup_alive_file};
use crate::process::HEARTBEAT;
use crate::system::{FileStat, Timestamp};

/// For this long after its last sign of life, a killed `setup` may still have been writing.
const DOUBT: Duration = HEARTBEAT.saturating_mul(3);

#[derive(PartialEq)]
pub(crate) enum Writer {
    Setup,
    Slice,
    Either,
}

/// When a `setup` that has begun last ran.
pub(crate) fn last_ran(checkout: &Checkout) -> Result<Timestamp> {
    Ok(FileStat::of(&setup_alive_file(checkout))?.map(|stat| stat.modified).unwrap_or_default())
}

/// When `path` was last written. Its folder tells when a file was deleted at the latest.
pub(crate) fn changed_at(checkout: &Checkout, path: &[u8]) -> Option<Timestamp> {
    checkout.file(path).ancestors().find_map(|path| FileStat::of(path).ok()?).map(|it| it.changed)
}

/// Who made `change`, if `setup` was running from its beginning until `ended`.
pub(crate) fn writer(
    setup: &Setup,
    ended: Timestamp,
    checkout: &Checkout,
    change: &Change,
) -> Writer {
    match (setup, changed_at(checkout, &change.path)) {
        (Setup::Begun { at, own }, Some(changed))
            if changed > *at && !own.contains(&change.path) =>
        {
            if changed < ended {
                Writer::Setup
            } else if change.new.is_none() || changed.age() + DOUBT > ended.age() {
                Writer::Either
            } else {
                Writer::Slice
            }
        }
        _ => Writer::Slice,
    }
}

/// Records in `worktree` which of `changes` its `setup` made by the time it last ran. A file in doubt
/// stays the slice's if it could land, so that no work is left behind. A deletion in doubt holds no
/// work and does not; gives the paths of those that could have landed.
pub(crate) fn attribute(
    worktree: &mut Worktree,
    checkout: &Checkout,
    could_land: impl Fn(&Change) -> bool,
    changes: &[Change],
) -> Result<Vec<BString>> {
    let Setup::Begun { at, .. } = worktree.setup else { return Ok(Vec::new()) };
    let ended = last_ran(checkout)?;
    let mut deleted = Vec::new();
    let is_setups = |change: &&Change| match writer(&worktree.setup, ended, checkout, change) {
        Writer::Either if change.new.is_none() => {
            deleted.extend(could_land(change).then(|| change.path.clone()));
            true
        }
        Writer::Either => !could_land(change),
        writer => writer == Writer::Setup,
    };
    let written: Vec<_> =
        changes.iter().filter(is_setups).map(|it| (it.path.clone(), it.new)).collect();
    worktree.setup_changes.extend(written);
    worktree.generated_during.push((at, ended));
    worktree.setup = Setup::Due;
    Ok(deleted)
}
