//! Deleting worktrees without losing anything.
//!
//! The order is what makes it safe: save a recovery ref; move the folder aside, so that nothing
//! more is written by its path; prove that it still holds just what was saved, or move it back;
//! rescue what git does not hold; and only then let go.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::Session;
use crate::coordinator::Coordinator;
use crate::coordinator::work::Work;
use crate::error::{At, Error, Result};
use crate::git::{Checkout, Oid, RefUpdates};
use crate::report::{SliceState, some_of};
use crate::store::{Intent, Run, Saved, Stage};
use crate::system::files::{self, as_path};
use crate::system::{Timestamp, each, platform, unique};
use crate::worktree::{WorktreeMeta, rescue};

/// In a record's `locked` file, it keeps `git worktree prune` away while the folder is aside.
const HOLD: &str = "slicetree is deleting this worktree\n";

#[derive(Serialize, Deserialize)]
struct Removal {
    run: String,
    items: Vec<Item>,
    /// Until this is set, recovery moves every worktree back.
    proved: bool,
    /// Whether the run ends if no slice is left.
    may_end: bool,
}

#[derive(Serialize, Deserialize)]
struct Item {
    saved: Saved,
    home: Checkout,
    aside: Checkout,
    rescue: Vec<BString>,
    /// A process may still write in it, so all of it is kept.
    in_use: bool,
    /// Some process is in it, if only the caller, which goes on after a crash.
    visited: bool,
}

impl Item {
    fn lock_file(&self) -> PathBuf {
        self.home.git_dir.join("locked")
    }
}

impl Intent for Removal {
    const NAME: &str = "remove";
}

impl Coordinator {
    /// A commit that holds the slice's files and keeps every commit that its worktree knows.
    pub(in crate::coordinator) fn pack(
        &self,
        run: &Run,
        work: &Work,
        reason: SliceState,
    ) -> Result<Saved> {
        let repo = &self.repo;
        let mut parents = vec![work.head, work.record.fork, run.base];
        parents.extend(work.record.offered);
        if work.staged != work.files && work.staged != repo.tree_of(work.head)? {
            parents.push(repo.private_commit(work.staged, &[work.head], "Staged changes")?);
        }
        let mut branch_tip = None;
        if let Some(worktree) = &work.record.worktree {
            branch_tip =
                worktree.branch.as_ref().map_or(Ok(None), |branch| repo.branch_tip(branch))?;
            parents.extend(branch_tip);
            let home = worktree.checkout(repo);
            for commit in if home.git_dir.is_dir() { home.private_commits()? } else { Vec::new() } {
                parents.extend(repo.has_commit(commit)?.then_some(commit));
            }
        }
        let at = Timestamp::now();
        Ok(Saved {
            id: format!("{}-{}-{}", at.0, work.name(), &unique()[..6]),
            at,
            run: run.name().into(),
            run_id: run.id.clone(),
            slice: work.record.clone(),
            reason,
            commit: repo.private_commit(
                work.files,
                &parents,
                &format!("Snapshot of slice {} of run {}", work.name(), run.name()),
            )?,
            head: work.head,
            staged: work.staged,
            branch_tip,
        })
    }
}

impl Session<'_> {
    /// Makes these saves durable.
    pub fn save(&self, saves: &[Saved]) -> Result<()> {
        let mut updates = RefUpdates::default();
        saves.iter().for_each(|saved| updates.set(&Saved::reference(&saved.id), saved.commit));
        let stored = saves
            .iter()
            .try_for_each(|saved| self.store.save(saved))
            .and_then(|()| self.update_refs(&updates, "save"));
        stored.inspect_err(|_| {
            saves.iter().for_each(|saved| drop(files::remove(&self.store.saved_dir(&saved.id))))
        })
    }

    /// Saves these slices and deletes their worktrees. Gives notes.
    pub fn retire(
        &self,
        run: &Run,
        works: &[&Work],
        reason: SliceState,
        may_end: bool,
    ) -> Result<Vec<String>> {
        let saves = each(works, |work| self.pack(run, work, reason))?;
        self.save(&saves)?;
        self.remove(run.name(), saves.into_iter().zip(works.iter().copied()).collect(), may_end)
    }

    /// Deletes the worktrees that still hold just what was saved of them. Gives notes.
    pub fn remove(
        &self,
        name: &str,
        mut saved: Vec<(Saved, &Work)>,
        may_end: bool,
    ) -> Result<Vec<String>> {
        let run = self.load(name)?;
        let mut notes = Vec::new();
        let mut removal = Removal { run: name.into(), items: Vec::new(), proved: false, may_end };
        saved.retain(|(_, work)| {
            run.record(work.name()).is_ok_and(|now| now.worktree == work.record.worktree)
        });
        let mut works = Vec::new();
        let mut areas = std::collections::BTreeMap::new();
        for (saved, work) in saved {
            let Some(worktree) = &work.record.worktree else {
                continue;
            };
            let home = work
                .found
                .as_ref()
                .map_or_else(|| worktree.checkout(&self.repo), |(checkout, _)| checkout.clone());
            if home.git_dir.join("locked").exists() {
                notes.push(format!(
                    "the worktree of {} stays, since `git worktree lock` was used on it",
                    work.name()
                ));
                continue;
            }
            let near = home
                .root
                .parent()
                .filter(|_| work.found.is_some())
                .unwrap_or(&self.repo.common_dir)
                .to_owned();
            if !areas.contains_key(&near) {
                areas.insert(near.clone(), self.store.temp_area(&near)?);
            }
            let area = &areas[&near];
            let aside = Checkout {
                root: area.files.join(&saved.id),
                git_dir: area.records.join(format!("{}.git", saved.id)),
            };
            removal.items.push(Item {
                saved,
                home,
                aside,
                rescue: Vec::new(),
                in_use: false,
                visited: false,
            });
            works.push(work);
        }

        self.store.begin(&removal)?;
        let proved = self.prove(&mut removal, &works, &mut notes).inspect_err(|_| {
            // If this fails too, the journal entry stays for the next command.
            let _ = self.recover_removal();
        })?;
        notes.extend(self.let_go(&removal)?);
        for (item, snapshot) in removal.items.iter().zip(proved) {
            // A spare is only a shortcut. What cannot become one is swept away with the area.
            let _ = snapshot
                .zip(item.aside.git_dir.parent())
                .map(|(snapshot, waste)| self.spare_pool().keep(&item.aside, &snapshot, waste));
        }
        Ok(notes)
    }

    /// Moves the worktrees aside and leaves in `removal` those that may go. Gives, for each,
    /// its snapshot if its files may be reused.
    fn prove(
        &self,
        removal: &mut Removal,
        works: &[&Work],
        notes: &mut Vec<String>,
    ) -> Result<Vec<Option<crate::worktree::Snapshot>>> {
        for (item, _) in removal.items.iter().zip(works).filter(|(_, work)| work.found.is_some()) {
            files::write_atomically(&item.lock_file(), HOLD.as_bytes())?;
            files::rename_new(&item.home.root, &item.aside.root)?;
        }
        // Looked for before the files are: a process that ends in between has written all it will.
        let uses = platform::uses(
            &removal.items.iter().map(|item| item.aside.root.as_path()).collect::<Vec<_>>(),
        )?;
        let verdicts = each(removal.items.iter_mut().zip(works), |(item, work)| {
            let Some(((_, earlier), worktree)) =
                work.found.as_ref().zip(work.record.worktree.as_ref())
            else {
                return Ok(Ok(None));
            };
            let Some(now) = earlier.confirm(&self.repo, &item.home.with_root(&item.aside.root))?
            else {
                return Ok(Err("more was written in it meanwhile"));
            };
            item.rescue = rescue::worth_keeping(&item.aside.root, worktree, &now)?;
            let mut users =
                uses.iter().filter(|used| used.path.starts_with(&item.aside.root)).peekable();
            item.visited = users.peek().is_some();
            item.in_use = users.any(|used| !used.by_caller);
            // What a process has open does not follow a copy to another file system.
            if item.in_use && !platform::same_mount(&item.aside.root, &self.repo.common_dir)? {
                return Ok(Err("a process is using it"));
            }
            Ok(Ok((!item.visited).then_some(now)))
        })?;

        let mut proved = Vec::new();
        for (item, verdict) in std::mem::take(&mut removal.items).into_iter().zip(verdicts) {
            match verdict {
                Ok(snapshot) => {
                    proved.push(snapshot);
                    removal.items.push(item);
                }
                Err(why) => {
                    notes.push(format!(
                        "the worktree of {} stays, since {why}",
                        item.saved.slice.name
                    ));
                    notes.extend(self.move_back(&item)?);
                }
            }
        }
        removal.proved = true;
        self.store.begin(removal).map(|()| proved)
    }

    fn move_back(&self, item: &Item) -> Result<Option<String>> {
        let mut note = None;
        if files::exists(&item.aside.root)? {
            if files::exists(&item.home.root)? {
                note = Some(format!(
                    "what was written at {} while it was away is in {}",
                    item.home.root.display(),
                    put_beside(&item.home.root, &item.home.root)?.display()
                ));
            }
            files::rename_new(&item.aside.root, &item.home.root)?;
        }
        if files::holds(&item.lock_file(), HOLD)? {
            files::remove(&item.lock_file())?;
        }
        Ok(note)
    }

    /// Finishes a proved removal. After a crash it can be called again.
    fn let_go(&self, removal: &Removal) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for item in &removal.items {
            notes.extend(self.rescue(item)?);
            fs::rename(&item.home.git_dir, &item.aside.git_dir).found_at(&item.home.git_dir)?;
        }
        let mut updates = self.branch_deletions(&removal.items)?;
        let Some(mut run) = self.store.run(&removal.run)? else {
            return self.store.end::<Removal>().map(|()| notes);
        };
        for Item { saved, .. } in &removal.items {
            let record = run.record_mut(&saved.slice.name)?;
            record.close(if saved.reason == SliceState::Discarded {
                Stage::Discarded
            } else {
                Stage::Closed
            });
        }
        if removal.may_end && run.slices.iter().all(|record| record.is_over()) {
            self.remove_scratch(|name| name == run.name())?;
            updates.delete(&run.keep_ref());
            updates.delete(&run.trial_ref());
            self.update_refs(&updates, "end")?;
            self.store.remove_run(run.name())?;
        } else {
            self.update_refs(&updates, "remove")?;
            self.store.save_run(&run)?;
        }
        self.store.end::<Removal>().map(|()| notes)
    }

    fn rescue(&self, item: &Item) -> Result<Vec<String>> {
        let (slice, saved) = (&item.saved.slice.name, self.store.saved_dir(&item.saved.id));
        // Across file systems a move is a copy and a deletion, and a crash may come between them.
        let keep = |from: &Path, to: PathBuf| {
            if files::exists(from)? && !files::exists(&to)? {
                files::relocate(from, &to)?;
            }
            Ok::<_, crate::Error>(files::exists(&to)?.then_some(to))
        };
        let mut notes = Vec::new();
        let rescued = self.store.rescue_dir(&item.saved.id);
        let is_denied = |error: &Error| matches!(error, Error::Io { source, .. } if source.kind() == ErrorKind::PermissionDenied);
        // A folder of another user's, as containers leave them, can only move with its parent.
        let (mut moved, mut stuck) = (Vec::new(), Vec::new());
        for path in &item.rescue {
            match keep(&item.aside.file(path), rescued.join(as_path(path))) {
                Err(error) if is_denied(&error) => stuck.push(path),
                other => moved.extend(other?.map(|_| path)),
            }
        }
        if !moved.is_empty() {
            notes.push(format!(
                "{slice} had files that git does not hold ({}); they are in {} for 14 days",
                some_of(moved),
                rescued.display()
            ));
        }
        if let Some(modules) = keep(&item.home.git_dir.join("modules"), saved.join("modules"))? {
            notes.push(format!(
                "the repositories of the submodules of {slice} are in {} for 14 days",
                modules.display()
            ));
        }
        let why = if !stuck.is_empty() {
            format!("{} of {slice} may not be moved", some_of(&stuck))
        } else if item.in_use {
            format!("a process was still using the worktree of {slice}")
        } else {
            return Ok(notes);
        };
        let root = &item.aside.root;
        if files::exists(root)? && !platform::same_mount(root, &saved)? {
            let folder = put_beside(root, &item.home.root)?;
            notes.push(format!("{why}, so its folder is kept as {}", folder.display()));
        } else if let Some(folder) = keep(root, saved.join("worktree"))? {
            notes.push(format!("{why}, so its folder is kept in {} for 14 days", folder.display()));
        }
        Ok(notes)
    }

    /// A slice's branch goes only if it is where it was saved, and nobody has it checked out.
    fn branch_deletions(&self, items: &[Item]) -> Result<RefUpdates> {
        let mut updates = RefUpdates::default();
        let checked_out = each(self.repo.checkouts()?, |checkout| checkout.branch())?;
        let branch_of = |item: &'_ Item| -> Option<(String, Oid)> {
            item.saved.slice.worktree.as_ref()?.branch.clone().zip(item.saved.branch_tip)
        };
        for (branch, tip) in items.iter().filter_map(branch_of) {
            if self.repo.branch_tip(&branch)? == Some(tip)
                && !checked_out.contains(&Some(branch.clone()))
            {
                updates.delete_branch(&branch, tip);
            }
        }
        Ok(updates)
    }

    /// Deletes the idle scratch worktrees of the runs that `is_over` accepts.
    pub fn remove_scratch(&self, is_over: impl Fn(&str) -> bool) -> Result<()> {
        for (record, _) in WorktreeMeta::all(&self.repo)?
            .into_iter()
            .filter(|(_, mark)| mark.slice.is_none() && is_over(&mark.run))
        {
            let Some(_idle) = self.store.try_lock(&files::name_of(&record))? else {
                continue;
            };
            let root = Checkout::of_record(&record)?.map(|checkout| checkout.root);
            let area = self.store.temp_area(
                root.as_deref().and_then(Path::parent).unwrap_or(&self.repo.common_dir),
            )?;
            root.iter().try_for_each(|root| files::rename_new(root, &area.files.join("files")))?;
            files::rename_new(&record, &area.records.join("record"))?;
        }
        Ok(())
    }

    pub(super) fn recover_removal(&self) -> Result<Vec<String>> {
        let Some(mut removal) = self.store.pending::<Removal>()? else {
            return Ok(Vec::new());
        };
        if removal.proved {
            for item in &mut removal.items {
                item.in_use |= item.visited;
                // The crash may be weeks old, and what is rescued now must not expire at once.
                self.store.renew(&item.saved.id)?;
            }
            let is_discarded = |item: &Item| item.saved.reason == SliceState::Discarded;
            {
                let mut recovered = self.coordinator.recovered();
                recovered.run = Some(removal.run.clone());
                recovered.discarded = removal.items.iter().any(is_discarded);
            }
            return Ok([
                vec!["finished the deletion of worktrees that was interrupted".into()],
                self.let_go(&removal)?,
            ]
            .concat());
        }
        let notes = removal
            .items
            .iter()
            .filter_map(|item| self.move_back(item).transpose())
            .collect::<Result<_>>()?;
        self.store.end::<Removal>().map(|()| notes)
    }
}

/// Renames `folder` to a new name beside a worktree's `home`, where nothing deletes it.
fn put_beside(folder: &Path, home: &Path) -> Result<PathBuf> {
    let place = home.with_added_extension(format!("kept-{}", &unique()[..6]));
    files::rename_new(folder, &place).map(|()| place)
}
