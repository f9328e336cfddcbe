//! Deleting worktrees without losing anything.
//!
//! The order is what makes it safe: save a recovery ref; move the folder aside, so that nothing
//! more is written by its path; confirm that it still holds just what was saved, or move it back;
//! rescue what git does not hold; and only then delete it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::{StateLock, Step, save};
use crate::context::{Context, Recovered, RecoveredStep};
use crate::error::{At, Result};
use crate::git::{Checkout, RefUpdates, Repo};
use crate::inspect::Work;
use crate::report::{SliceState, note};
use crate::state::{Run, SliceRecord, Transition};
use crate::store::Saved;
use crate::system::{each, files, platform};
use crate::worktree::rescue::worth_keeping;
use crate::worktree::salvage::{Salvage, put_beside};
use crate::worktree::{Snapshot, WorktreeMeta};

/// In a record's `locked` file, it keeps `git worktree prune` away while the folder is aside.
const LOCK_REASON: &str = "slicetree is deleting this worktree\n";

#[derive(Serialize, Deserialize)]
pub(super) struct Removal {
    run: String,
    items: Vec<Item>,
    /// Until this is set, recovery moves every worktree back.
    #[serde(rename = "proved")]
    is_confirmed: bool,
    /// Whether the run ends if no slice is left.
    may_end: bool,
}

#[derive(Serialize, Deserialize)]
struct Item {
    saved: Saved,
    #[serde(rename = "home")]
    original: Checkout,
    aside: Checkout,
    rescue: Vec<BString>,
    /// A process may still write in it, so all of it is kept.
    in_use: bool,
    /// Some process is in it, if only the caller, which goes on after a crash.
    visited: bool,
}

/// Saves these slices and deletes their worktrees.
pub(crate) fn save_and_remove(
    lock: &StateLock<'_>,
    run: &Run,
    works: &[&Work],
    reason: SliceState,
    may_end: bool,
) -> Result<()> {
    let saves = each(works, |work| save::draft(&lock.cx.repo, run, work, reason))?;
    save::store(lock, &saves)?;
    remove(lock, run, saves.into_iter().zip(works.iter().copied()).collect(), may_end)
}

/// Deletes the worktrees that still hold just what was saved of them.
pub(crate) fn remove(
    lock: &StateLock<'_>,
    run: &Run,
    saved: Vec<(Saved, &Work)>,
    may_end: bool,
) -> Result<()> {
    let cx = lock.cx;
    let run = lock.reload(run)?;
    let mut removal =
        Removal { run: run.name().into(), items: Vec::new(), is_confirmed: false, may_end };
    let mut works = Vec::new();
    let mut areas = BTreeMap::new();
    for (saved, work) in saved {
        let is_current =
            |_: &_| run.slice(work.name()).is_ok_and(|now| now.has_worktree_of(&work.record));
        let Some(worktree) = work.record.worktree().filter(is_current) else { continue };
        let original = work.checkout().cloned().unwrap_or_else(|| worktree.checkout(&cx.repo));
        let near = work.root().and_then(Path::parent).unwrap_or(&cx.repo.common_dir);
        if lock_file(&original).exists() {
            note_stays(cx, work.name(), "`git worktree lock` was used on it");
        } else if work.root().is_some_and(|root| !files::can_move_dir(root)) {
            note_stays(cx, work.name(), "you may not move its folder");
        } else {
            let area = match areas.entry(near) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(cx.store.temp_area(near)?),
            };
            let aside = area.checkout(&saved.id);
            let rescue = Vec::new();
            let item = Item { saved, original, aside, rescue, in_use: false, visited: false };
            removal.items.push(item);
            works.push(work);
        }
    }

    lock.begin(&removal)?;
    // If moving back fails too, the journal entry stays for the next command.
    let reusable = removal.confirm(lock, &works).inspect_err(|_| drop(removal.roll_back(lock)))?;
    removal.finish(lock)?;
    for (item, snapshot) in removal.items.iter().zip(reusable) {
        // A spare is only a shortcut. What cannot become one is swept away with the area.
        let _ = snapshot
            .zip(item.aside.git_dir.parent())
            .map(|(it, waste)| cx.spares().keep(&item.aside, &it, waste));
    }
    Ok(())
}

impl Removal {
    /// Moves the worktrees aside and keeps the items that may go. Gives, for each, its snapshot if
    /// its files may be reused.
    fn confirm(&mut self, lock: &StateLock<'_>, works: &[&Work]) -> Result<Vec<Option<Snapshot>>> {
        let cx = lock.cx;
        for (item, _) in self.items.iter().zip(works).filter(|(_, work)| work.found.is_some()) {
            files::write_atomically(&lock_file(&item.original), LOCK_REASON.as_bytes())?;
            files::rename_dir(&item.original.root, &item.aside.root)?;
        }
        // Processes come first: one that ends before the files are read has written all it will.
        let uses =
            platform::uses(&self.items.iter().map(|item| &*item.aside.root).collect::<Vec<_>>())?;
        let verdicts = each(self.items.iter_mut().zip(works), |(item, work)| {
            let Some((earlier, worktree)) = work.snapshot().zip(work.record.worktree()) else {
                return Ok(Ok(None));
            };
            let Some(now) =
                earlier.confirm(&cx.repo, &item.original.with_root(&item.aside.root))?
            else {
                return Ok(Err("more was written in it meanwhile"));
            };
            item.rescue = worth_keeping(&item.aside.root, worktree, &now)?;
            let mut users =
                uses.iter().filter(|used| used.path.starts_with(&item.aside.root)).peekable();
            item.visited = users.peek().is_some();
            item.in_use = users.any(|used| !used.by_caller);
            // What a process has open does not follow a copy to another file system.
            if item.in_use && !platform::same_mount(&item.aside.root, &cx.repo.common_dir)? {
                return Ok(Err("a process is using it"));
            }
            Ok(Ok((!item.visited).then_some(now)))
        })?;

        for (item, verdict) in self.items.iter().zip(&verdicts) {
            if let Err(why) = verdict {
                note_stays(cx, &item.saved.slice.name, why);
                item.move_back(cx)?;
            }
        }
        let mut may_go = verdicts.iter().map(Result::is_ok);
        self.items.retain(|_| may_go.next() == Some(true));
        self.is_confirmed = true;
        lock.begin(self).map(|()| verdicts.into_iter().flatten().collect())
    }

    fn roll_back(&self, lock: &StateLock<'_>) -> Result<()> {
        self.items.iter().try_for_each(|item| item.move_back(lock.cx))?;
        lock.end(self)
    }

    /// Finishes a confirmed removal. After a crash it can be called again.
    fn finish(&self, lock: &StateLock<'_>) -> Result<()> {
        let cx = lock.cx;
        for item in &self.items {
            item.salvage(cx)?;
            fs::rename(&item.original.git_dir, &item.aside.git_dir)
                .found_at(&item.original.git_dir)?;
        }
        let mut updates = branch_deletions(&cx.repo, &self.items)?;
        let Some(mut run) = cx.store.run(&self.run)? else {
            return lock.end(self);
        };
        for Item { saved, .. } in &self.items {
            if run.slice(&saved.slice.name)?.is_open() {
                let is_discarded = saved.reason == SliceState::Discarded;
                let end = if is_discarded { Transition::Discard } else { Transition::Close };
                run.apply(&saved.slice.name, end)?;
            }
        }
        if self.may_end && run.slices.iter().all(SliceRecord::is_over) {
            scratch_worktrees(lock, |name| name == run.name())?;
            updates.delete(&run.keep_ref());
            updates.delete(&run.trial_ref());
            lock.update_refs(&updates, "end")?;
            cx.store.remove_run(&run)?;
        } else {
            lock.update_refs(&updates, "remove")?;
            cx.store.save_run(&run)?;
        }
        lock.end(self)
    }
}

impl Step for Removal {
    const KIND: &str = "remove";

    fn run(&self) -> Option<&str> {
        Some(&self.run)
    }

    fn recover(mut self, lock: &StateLock<'_>) -> Result<()> {
        if !self.is_confirmed {
            return self.roll_back(lock);
        }
        for item in &mut self.items {
            item.in_use |= item.visited;
            // The crash may be weeks old, and what is rescued now must not expire at once.
            lock.cx.store.renew(&item.saved.id)?;
        }
        self.finish(lock)?;
        let is_discard = self.items.iter().any(|item| item.saved.reason == SliceState::Discarded);
        let step = if is_discard { RecoveredStep::Discard } else { RecoveredStep::Removal };
        lock.cx.progress().recovered = Some(Recovered { run: self.run, step });
        lock.cx.note("finished the deletion of worktrees that was interrupted");
        Ok(())
    }
}

impl Item {
    fn salvage(&self, cx: &Context) -> Result<()> {
        let Self { saved, original, aside, rescue: paths, .. } = self;
        let salvage =
            Salvage { owner: &saved.slice.name, original, aside, paths, in_use: self.in_use };
        let [dir, rescued] = [cx.store.saved_dir(&saved.id), cx.store.rescue_dir(&saved.id)];
        salvage.run(&dir, &rescued, |note| cx.note(note))
    }

    fn move_back(&self, cx: &Context) -> Result<()> {
        let root = &self.original.root;
        if files::exists(&self.aside.root)? {
            if files::exists(root)? {
                let place = put_beside(root, root)?;
                cx.note(note::written_while_away(root, &place));
            }
            files::rename_dir(&self.aside.root, root)?;
        }
        if files::holds(&lock_file(&self.original), LOCK_REASON)? {
            files::remove(&lock_file(&self.original))?;
        }
        Ok(())
    }
}

fn lock_file(worktree: &Checkout) -> PathBuf {
    worktree.git_dir.join("locked")
}

fn note_stays(cx: &Context, slice: &str, why: &str) {
    cx.note(format!("the worktree of {slice} stays, since {why}"));
}

/// A slice's branch goes only if it is where it was saved, and nobody has it checked out.
fn branch_deletions(repo: &Repo, items: &[Item]) -> Result<RefUpdates> {
    let mut updates = RefUpdates::default();
    let checked_out = each(repo.checkouts()?, |checkout| checkout.branch())?;
    let branch_of =
        |Item { saved, .. }: &'_ Item| saved.slice.worktree()?.branch.clone().zip(saved.branch_tip);
    for (branch, tip) in items.iter().filter_map(branch_of) {
        if repo.branch_tip(&branch)? == Some(tip) && !checked_out.contains(&Some(branch.clone())) {
            updates.delete_branch(&branch, tip);
        }
    }
    Ok(updates)
}

/// Deletes the idle scratch worktrees of the runs that `is_over` accepts.
pub(crate) fn scratch_worktrees(
    lock: &StateLock<'_>,
    is_over: impl Fn(&str) -> bool,
) -> Result<()> {
    for (record, meta) in WorktreeMeta::all(&lock.cx.repo)? {
        if meta.slice.is_none()
            && is_over(&meta.run)
            && let Some(_idle) = lock.cx.try_lock(&files::name_of(&record))?
        {
            match scratch_worktree(lock, &record) {
                Err(error) if error.is_permission_denied() => {
                    lock.cx.note(format!("a scratch worktree stays: {error}"))
                }
                other => other?,
            }
        }
    }
    Ok(())
}

/// Deletes the scratch worktree with this record. It holds no work.
pub(crate) fn scratch_worktree(StateLock { cx, .. }: &StateLock<'_>, record: &Path) -> Result<()> {
    let root = Checkout::of_record(record)?.map(|checkout| checkout.root);
    let near = root.as_deref().and_then(Path::parent).unwrap_or(&cx.repo.common_dir);
    let aside = cx.store.temp_area(near)?.checkout("scratch");
    root.iter().try_for_each(|root| files::rename_dir(root, &aside.root))?;
    files::rename_new(record, &aside.git_dir)
}
