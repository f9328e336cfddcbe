//! Deleting scratch worktrees, which hold no work.

use std::path::Path;

use super::put_right::put_right;
use super::remove::remove_record;
use super::{StateLock, teardown};
use crate::error::Result;
use crate::git::Checkout;
use crate::system::{files, moving};
use crate::worktree::WorktreeMeta;

/// Deletes the idle ones of the runs that `is_over` accepts.
pub(crate) fn of_runs(lock: &StateLock<'_>, is_over: impl Fn(&str) -> bool) -> Result<()> {
    for (record, meta) in WorktreeMeta::all(&lock.cx.repo)? {
        if meta.slice.is_none()
            && is_over(&meta.run)
            && let Some(_idle) = lock.cx.try_lock(&files::name_of(&record))?
        {
            match one(lock, &record) {
                Err(error) if error.is_permission_denied() => {
                    lock.cx.note(format!("a scratch worktree stays: {error}"))
                }
                other => other?,
            }
        }
    }
    Ok(())
}

/// Deletes the one with this record.
pub(crate) fn one(StateLock { cx, .. }: &StateLock<'_>, record: &Path) -> Result<()> {
    teardown::scratch(cx, &[record])?;
    let root = Checkout::of_record(record)?.map(|checkout| checkout.root);
    let run = WorktreeMeta::read(record).ok().flatten().map(|meta| meta.run);
    put_right(cx, &run.unwrap_or_default(), root.as_deref().as_slice());
    let near = root.as_deref().and_then(Path::parent).unwrap_or(&cx.repo.common_dir);
    let aside = cx.store.temp_area(near)?.checkout("scratch");
    root.iter().try_for_each(|root| moving::move_dir(root, &aside.root))?;
    remove_record(&cx.repo, record, &aside)
}
