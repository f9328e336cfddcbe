//! The part of deleting a slice's worktree in which `teardown` runs and its processes end.
//!
//! Both may write and delete in it, and nothing tells their writes from anyone else's. So all that
//! it holds is made safe first. From then on it goes whatever happens, also after a crash, and
//! what was written meanwhile is kept beside the save, where it cannot land.

use std::path::Path;

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::{StateLock, teardown};
use crate::error::Result;
use crate::git::{Checkout, RefUpdates};
use crate::inspect::Work;
use crate::report::{SliceState, some_of};
use crate::state::Run;
use crate::store::Saved;
use crate::system::files::{self, as_bytes, as_path, join};
use crate::system::{FileStat, Timestamp, disk, platform, unique};
use crate::worktree::Snapshot;
use crate::worktree::leftovers::{Leftover, other_uses};
use crate::worktree::rescue::worth_keeping;

pub(super) const WRITTEN_IN: &str = "more was written in it meanwhile";
pub(super) const IN_USE: &str = "a process is using it";
/// In a save's folder, the files that git does not hold and that changed after the [`Backup`].
pub(super) const LATE_FILES: &str = "after-teardown";

#[derive(Serialize, Deserialize)]
pub(super) struct WindDown {
    /// If its folder was removed by hand, whatever stands there now is not slicetree's.
    pub has_folder: bool,
    /// `None` if there are only processes to end.
    pub backup: Option<Backup>,
}

/// A copy, from before `teardown`, of the files that git does not hold.
#[derive(Serialize, Deserialize)]
pub(super) struct Backup {
    pub place: Checkout,
    pub paths: Vec<BString>,
    /// A file that has not changed since is as its copy.
    began: Timestamp,
}

impl WindDown {
    /// What `worktree` needs before it can go to `aside`, if anything; or why it must stay.
    pub fn prepare(
        lock: &StateLock<'_>,
        run: &Run,
        (work, saved): (&Work, &Saved),
        [worktree, aside]: [&Checkout; 2],
        leftovers: &[Leftover<'_>],
    ) -> Result<Result<Option<Self>, String>> {
        let cx = lock.cx;
        let has_leftovers = leftovers.iter().any(|it| it.record == worktree.git_dir);
        let has_teardown = teardown::due(run, Some(work.name()), &worktree.git_dir).is_some();
        if !has_teardown && !has_leftovers {
            return Ok(Ok(None));
        }
        let Some((earlier, stored)) = work.snapshot().zip(work.record.worktree()) else {
            if has_teardown {
                cx.note(format!(
                    "`teardown` did not run for {}, whose folder is gone",
                    work.name()
                ));
            }
            return Ok(Ok(Some(Self { has_folder: false, backup: None })));
        };
        let root = &*worktree.root;
        let others = || other_uses(platform::uses(&[root])?, &[&worktree.git_dir]);
        if !platform::same_mount(root, &cx.repo.common_dir)?
            && others()?.iter().any(|used| !used.by_caller)
        {
            return Ok(Err(IN_USE.into()));
        }
        let now = match earlier.confirm(&cx.repo, worktree)? {
            Some(now) => now,
            // Otherwise a daemon that keeps writing would keep its worktree for ever.
            None if saved.reason == SliceState::Discarded && has_leftovers => {
                let now = Snapshot::take(&cx.repo, worktree)?;
                keep_late_work(lock, saved, worktree, &now)?;
                now
            }
            None => return Ok(Err(WRITTEN_IN.into())),
        };
        if !has_teardown {
            return Ok(Ok(Some(Self { has_folder: true, backup: None })));
        }
        let began = Timestamp::next_tick(root)?;
        let place = aside.with_root(&aside.root.with_added_extension("backup"));
        let backup = Backup { place, paths: worth_keeping(root, stored, &now)?, began };
        Ok(match copy(worktree, &backup.paths, &backup.place.root) {
            Ok(()) => Ok(Some(Self { has_folder: true, backup: Some(backup) })),
            Err(error) => Err(format!("its ignored files cannot be kept from `teardown`: {error}")),
        })
    }
}

fn copy(worktree: &Checkout, paths: &[BString], place: &Path) -> Result<()> {
    for path in paths {
        let (from, to) = (worktree.file(path), place.join(as_path(path)));
        let copy = || {
            files::remove(&to)?;
            files::make_parent(&to)?;
            files::copy_some(&from, &to, &|path, _| !files::is_unreadable(path))
        };
        // A service that is still running may delete a file just as it is copied.
        copy().or_else(|_| copy()).or_else(|_| copy())?;
    }
    disk::flush_all(place)
}

impl Backup {
    /// Before `teardown` runs again after a crash, keeps from it what was written since.
    pub fn keep_since(
        &self,
        lock: &StateLock<'_>,
        saved: &Saved,
        worktree: &Checkout,
    ) -> Result<()> {
        let cx = lock.cx;
        let now = Snapshot::take(&cx.repo, worktree)?;
        keep_late_work(lock, saved, worktree, &now)?;
        let paths = worth_keeping(&worktree.root, &saved.attempt()?.worktree, &now)?;
        let paths = self.lacks(worktree, paths)?;
        if !paths.is_empty() {
            let place =
                cx.store.saved_dir(&saved.id).join(format!("{LATE_FILES}-{}", &unique()[..6]));
            copy(worktree, &paths, &place)?;
            let (slice, paths, place) = (&saved.slice.name, some_of(&paths), place.display());
            cx.note(format!(
                "{slice} had files from after its `teardown` began ({paths}); they are in {place} for 14 days"
            ));
        }
        Ok(())
    }

    /// What it lacks of `paths` in `worktree`, or has in another version.
    pub fn lacks(&self, worktree: &Checkout, paths: Vec<BString>) -> Result<Vec<BString>> {
        let (mut queue, mut lacking) = (paths, Vec::new());
        while let Some(path) = queue.pop() {
            let file = worktree.file(&path);
            let Some(stat) = FileStat::of(&file)? else { continue };
            let copy = FileStat::of(&self.place.file(&path)).unwrap_or_default();
            match copy.filter(|copy| copy.kind() == stat.kind()) {
                Some(_) if stat.is_dir() && !files::is_unreadable(&file) => {
                    let names = files::children(&file)?;
                    let names = names.iter().filter_map(|child| child.file_name());
                    queue.extend(names.map(|name| join(&path, as_bytes(Path::new(name)))));
                }
                Some(copy)
                    if !stat.is_dir()
                        && stat.changed <= self.began
                        && (copy.size, copy.modified) == (stat.size, stat.modified) => {}
                _ => lacking.push(path),
            }
        }
        lacking.sort();
        Ok(lacking)
    }
}

/// Makes the ref of a save keep what the worktree has gained since, as another parent. The save's
/// own files stay as they are.
pub(super) fn keep_late_work(
    lock: &StateLock<'_>,
    saved: &Saved,
    worktree: &Checkout,
    now: &Snapshot,
) -> Result<()> {
    let repo = &lock.cx.repo;
    let (files, head) = (repo.tree_of(saved.commit)?, now.head.commit.unwrap_or(saved.head));
    let has_gained = repo.diff(files, now.tree)?.iter().any(|change| change.new.is_some());
    if !has_gained && (head, now.staged) == (saved.head, saved.staged) {
        return Ok(());
    }
    let mut parents = vec![head, repo.private_commit(now.staged, &[head], "Staged changes")?];
    parents.extend(repo.commits_kept_by(worktree)?);
    let late = repo.private_commit(now.tree, &parents, "Written after the snapshot")?;
    let (reference, slice) = (Saved::reference(&saved.id), &saved.slice.name);
    let before = repo.resolve(&reference)?.unwrap_or(saved.commit);
    let mut updates = RefUpdates::default();
    let message = format!("Snapshot of slice {slice} of run {}", saved.run);
    updates.set(&reference, repo.private_commit(files, &[before, late], &message)?);
    lock.update_refs(&updates, "save")?;
    lock.cx.note(format!(
        "what was written in the worktree of {slice} as it was torn down does not land; commit {} has it for 14 days",
        late.short()
    ));
    Ok(())
}
