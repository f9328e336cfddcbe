//! Deleting worktrees without losing anything.
//!
//! The order is what makes it safe: save a recovery ref; move the folder aside, so that nothing
//! more is written by its path; confirm that it still holds just what was saved, or move it back;
//! rescue what git does not hold; and only then delete it. One that has a `teardown` or processes to
//! end is [wound down](super::wind_down) before it is moved.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::put_right::put_right;
use super::wind_down::{self, IN_USE, WRITTEN_IN, WindDown};
use super::{StateLock, Step, remove_scratch, save, teardown};
use crate::context::{Context, Recovered, RecoveredStep};
use crate::error::Result;
use crate::git::{Checkout, RefUpdates, Repo};
use crate::inspect::Work;
use crate::report::{SliceState, note};
use crate::state::{Run, SliceRecord, Transition};
use crate::store::Saved;
use crate::system::{each, files, moving, platform};
use crate::worktree::rescue::worth_keeping;
use crate::worktree::salvage::{self, Salvage};
use crate::worktree::{Snapshot, leftovers, started};

/// In a record's `locked` file, it keeps `git worktree prune` away while the folder is aside.
const LOCK_REASON: &str = "slicetree is deleting this worktree\n";

#[derive(Serialize, Deserialize)]
pub(super) struct Removal {
    run: String,
    items: Vec<Item>,
    /// Until this is set, recovery moves every worktree back that is not being wound down.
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    wind_down: Option<WindDown>,
}

/// Saves these slices and deletes their worktrees. Gives the run afterwards, also if it has ended.
pub(crate) fn save_and_remove(
    lock: &StateLock<'_>,
    run: &Run,
    works: &[&Work],
    reason: SliceState,
    may_end: bool,
) -> Result<Run> {
    let saves = each(works, |work| save::draft(&lock.cx.repo, run, work, reason))?;
    save::store(lock, &saves)?;
    remove(lock, run, saves.into_iter().zip(works.iter().copied()).collect(), may_end)?;
    Ok(lock.cx.reload(run)?.unwrap_or_else(|| run.ended(reason == SliceState::Discarded)))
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
    let mut candidates = Vec::new();
    let mut areas = BTreeMap::new();
    for (saved, work) in saved {
        let is_current =
            |_: &_| run.slice(work.name()).is_ok_and(|now| now.has_worktree_of(&work.record));
        let Some(worktree) = work.record.worktree().filter(is_current) else { continue };
        let original = work.checkout().cloned().unwrap_or_else(|| worktree.checkout(&cx.repo));
        let near = work.root().and_then(Path::parent).unwrap_or(&cx.repo.common_dir);
        if lock_file(&original).exists() {
            note_stays(cx, work.name(), "`git worktree lock` was used on it");
        } else if work.root().is_some_and(|root| !moving::can_move_dir(root)) {
            note_stays(cx, work.name(), "you may not move its folder");
        } else {
            let area = match areas.entry(near) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(cx.store.temp_area(near)?),
            };
            let aside = area.checkout(&saved.id);
            let (rescue, in_use, visited, wind_down) = Default::default();
            candidates
                .push((Item { saved, original, aside, rescue, in_use, visited, wind_down }, work));
        }
    }

    // A record that was pruned no longer tells whether commands ran.
    let records = candidates.iter().map(|(item, _)| item.original.git_dir.clone());
    let records: Vec<_> = records.filter(|it| started::any(it) || !it.exists()).collect();
    let leftovers = leftovers::find(&records.iter().map(|it| &**it).collect::<Vec<_>>())?;
    let mut works = Vec::new();
    for (item, work) in candidates {
        let places = [&item.original, &item.aside];
        match WindDown::prepare(lock, &run, (work, &item.saved), places, &leftovers)? {
            Ok(wind_down) => {
                removal.items.push(Item { wind_down, ..item });
                works.push(work.snapshot());
            }
            Err(why) => note_stays(cx, work.name(), &why),
        }
    }
    let roots: Vec<_> = removal.items.iter().map(|item| &*item.original.root).collect();
    put_right(cx, run.name(), &roots);
    lock.begin(&removal)?;
    removal.carry_out(lock, &run, works)
}

impl Removal {
    /// `earlier` has, for each item, what was saved of its folder.
    fn carry_out(
        &mut self,
        lock: &StateLock<'_>,
        run: &Run,
        earlier: Vec<Option<&Snapshot>>,
    ) -> Result<()> {
        let later = self.wind_down(lock, run)?;
        let expected: Vec<_> = (self.items.iter().zip(earlier).zip(&later))
            .map(|((item, earlier), later)| {
                item.wind_down.as_ref().map_or(earlier, |_| later.as_ref())
            })
            .collect();
        // If moving back fails too, the journal entry stays for the next command.
        let reusable = self.confirm(lock, &expected).inspect_err(|_| drop(self.roll_back(lock)))?;
        self.finish(lock)?;
        for (item, snapshot) in self.items.iter().zip(reusable) {
            // A spare is only a shortcut. What cannot become one is swept away with the area.
            let _ = snapshot
                .zip(item.aside.git_dir.parent())
                .map(|(it, waste)| lock.cx.spares().keep(&item.aside, &it, waste));
        }
        Ok(())
    }

    /// Gives, for each item that is wound down, what its folder holds then, if that can be read.
    fn wind_down(&self, lock: &StateLock<'_>, run: &Run) -> Result<Vec<Option<Snapshot>>> {
        let cx = lock.cx;
        let items = || self.items.iter().filter(|item| item.wind_down.is_some());
        each(items().filter(|item| item.backup().is_some()), |item| {
            teardown::run(cx, run, Some(&item.saved.slice.name), &item.original)
        })?;
        let ended = leftovers::end(&items().map(|it| &*it.original.git_dir).collect::<Vec<_>>())?;
        let look = |Item { saved, original, wind_down, .. }: &Item| {
            let own = ended.iter().filter(|it| it.record == original.git_dir);
            if let Some(note) =
                note::ended_leftovers(&saved.slice.name, own.map(|it| &it.process.name))
            {
                cx.note(note);
            }
            let has_folder = wind_down.as_ref().filter(|it| it.has_folder);
            let now = has_folder.and_then(|_| Snapshot::take(&cx.repo, original).ok());
            now.iter().try_for_each(|now| wind_down::keep_late_work(lock, saved, original, now))?;
            Ok(now)
        };
        self.items.iter().map(look).collect()
    }

    /// Moves the worktrees aside and keeps the items that may go. Gives, for each, its snapshot if
    /// its files may be reused.
    fn confirm(
        &mut self,
        lock: &StateLock<'_>,
        expected: &[Option<&Snapshot>],
    ) -> Result<Vec<Option<Snapshot>>> {
        let cx = lock.cx;
        for (item, expected) in self.items.iter().zip(expected) {
            let had_folder = item.wind_down.as_ref().is_some_and(|it| it.has_folder);
            if expected.is_some() || had_folder && files::exists(&item.original.root)? {
                cx.store.write_fixed_text("deleting", LOCK_REASON, &lock_file(&item.original))?;
                moving::move_dir(&item.original.root, &item.aside.root)?;
            }
        }
        // Processes come first: one that ends before the files are read has written all it will.
        let uses =
            platform::uses(&self.items.iter().map(|item| &*item.aside.root).collect::<Vec<_>>())?;
        let verdicts = each(self.items.iter_mut().zip(expected), |(item, expected)| {
            let mut users =
                uses.iter().filter(|used| used.path.starts_with(&item.aside.root)).peekable();
            item.visited = users.peek().is_some();
            item.in_use = users.any(|used| !used.by_caller);
            let now = expected.map_or(Ok(None), |expected| item.confirm(cx, expected));
            if item.wind_down.is_some() {
                // It is too late for it to stay, so in doubt all of it is kept.
                let now = now.unwrap_or_default();
                item.in_use |= now.is_none();
                return Ok(Ok(now.filter(|_| !item.visited)));
            }
            let Some(now) = now? else {
                return Ok(expected.map_or(Ok(None), |_| Err(WRITTEN_IN)));
            };
            // What a process has open does not follow a copy to another file system.
            if item.in_use && !platform::same_mount(&item.aside.root, &cx.repo.common_dir)? {
                return Ok(Err(IN_USE));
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
        // What `teardown` has touched must not pass for a slice's worktree again.
        if self.items.iter().any(|item| item.wind_down.is_some()) { Ok(()) } else { lock.end(self) }
    }

    /// Finishes a confirmed removal. After a crash it can be called again.
    fn finish(&self, lock: &StateLock<'_>) -> Result<()> {
        let cx = lock.cx;
        let mut updates = RefUpdates::default();
        for item in &self.items {
            // Side work from after the save has no other ref.
            if let Some(side_work) = cx.repo.all_side_work(&item.original)?
                && cx.repo.is_ancestor(side_work, item.saved.commit)?
            {
                updates.delete(&item.original.side_work_ref());
            }
            item.salvage(cx)?;
            remove_record(&cx.repo, &item.original.git_dir, &item.aside)?;
        }
        delete_branches(&cx.repo, &self.items, &mut updates)?;
        let Some(mut run) = cx.store.run(&self.run)? else {
            return lock.end(self);
        };
        for Item { saved, .. } in &self.items {
            if run.slice(&saved.slice.name)?.is_open() {
                let end = match saved.reason {
                    SliceState::Discarded => Transition::Discard,
                    SliceState::Changed => Transition::Vacate,
                    _ => Transition::Close,
                };
                run.apply(&saved.slice.name, end)?;
            }
        }
        if self.may_end && run.slices.iter().all(SliceRecord::is_over) {
            remove_scratch::of_runs(lock, |name| name == run.name())?;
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
            self.roll_back(lock)?;
            self.items.retain(|item| item.wind_down.is_some());
            if self.items.is_empty() {
                return Ok(());
            }
        }
        for item in &mut self.items {
            item.in_use |= item.visited;
            // The crash may be weeks old, and what is rescued now must not expire at once.
            lock.cx.store.renew(&item.saved.id)?;
        }
        if self.is_confirmed {
            self.finish(lock)?;
        } else {
            self.items.iter().try_for_each(|item| item.ready_for_another_teardown(lock))?;
            self.carry_out(lock, &lock.cx.load(&self.run)?, vec![None; self.items.len()])?;
        }
        let is_discard = self.items.iter().any(|item| item.saved.reason == SliceState::Discarded);
        let step = if is_discard { RecoveredStep::Discard } else { RecoveredStep::Removal };
        lock.cx.progress().recovered = Some(Recovered { run: self.run, step });
        lock.cx.note("finished the deletion of worktrees that was interrupted");
        Ok(())
    }
}

impl Item {
    fn backup(&self) -> Option<&wind_down::Backup> {
        self.wind_down.as_ref()?.backup.as_ref()
    }

    /// Someone may have worked on since the crash. If that cannot be made safe, `teardown` is left out.
    fn ready_for_another_teardown(&self, lock: &StateLock<'_>) -> Result<()> {
        let Self { saved, original, .. } = self;
        if let Some(backup) = self.backup().filter(|_| started::is_teardown_due(&original.git_dir))
            && let Err(error) = backup.keep_since(lock, saved, original)
        {
            lock.cx.cancel.check()?;
            let slice = &saved.slice.name;
            lock.cx.note(format!("the `teardown` of {slice} did not run again: {error}"));
            started::forget_teardown(&original.git_dir)?;
        }
        Ok(())
    }

    /// Chooses what to rescue from the folder, which is aside, if that holds what is `expected`.
    fn confirm(&mut self, cx: &Context, expected: &Snapshot) -> Result<Option<Snapshot>> {
        let moved = self.original.with_root(&self.aside.root);
        let Some(now) = expected.confirm(&cx.repo, &moved)? else { return Ok(None) };
        let paths = worth_keeping(&moved.root, &self.saved.attempt()?.worktree, &now)?;
        self.rescue = match self.backup() {
            Some(backup) => backup.lacks(&moved, paths)?,
            None => paths,
        };
        Ok(Some(now))
    }

    fn salvage(&self, cx: &Context) -> Result<()> {
        let Self { saved, original, aside, rescue: paths, .. } = self;
        let salvage =
            Salvage { owner: &saved.slice.name, original, aside, paths, in_use: self.in_use };
        let [dir, mut rescued] = [cx.store.saved_dir(&saved.id), cx.store.rescue_dir(&saved.id)];
        // `restore` brings back the files as they were before `teardown`.
        if let Some(backup) = self.backup() {
            let copies =
                Salvage { aside: &backup.place, paths: &backup.paths, in_use: false, ..salvage };
            copies.run(&dir, &rescued, |note| cx.note(note))?;
            rescued = dir.join(wind_down::LATE_FILES);
        }
        salvage.run(&dir, &rescued, |note| cx.note(note))
    }

    fn move_back(&self, cx: &Context) -> Result<()> {
        let root = &self.original.root;
        if let Some(place) = salvage::move_back(&self.aside.root, root)? {
            cx.note(note::written_while_away(root, &place));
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
fn delete_branches(repo: &Repo, items: &[Item], updates: &mut RefUpdates) -> Result<()> {
    let checked_out = each(repo.checkouts()?, |checkout| checkout.branch())?;
    let branch_of =
        |Item { saved, .. }: &'_ Item| saved.slice.worktree()?.branch.clone().zip(saved.branch_tip);
    for (branch, tip) in items.iter().filter_map(branch_of) {
        if repo.branch_tip(&branch)? == Some(tip) && !checked_out.contains(&Some(branch.clone())) {
            updates.delete_branch(&branch, tip);
        }
    }
    Ok(())
}

pub(super) fn remove_record(repo: &Repo, record: &Path, aside: &Checkout) -> Result<()> {
    if files::exists(record)? {
        moving::move_dir(record, &aside.git_dir)?;
    }
    repo.forget_refs_of(record)
}
