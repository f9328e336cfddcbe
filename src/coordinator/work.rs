//! What a slice has done: the difference between its fork and all that is in its worktree.

use std::collections::{BTreeMap, BTreeSet};

use bstr::{BString, ByteSlice};

use super::Coordinator;
use crate::error::Result;
use crate::git::{Change, Checkout, Index, Oid, Repo};
use crate::report::{ChangeKind, FileChange, some_of};
use crate::store::{Run, SliceRecord};
use crate::system::each;
use crate::system::files::leading_dirs;
use crate::worktree::{Snapshot, Worktree};

#[derive(Clone)]
pub(super) struct Work {
    /// The slice, with its fork brought up to date.
    pub record: SliceRecord,
    /// Its worktree and what is in it, unless it has none.
    pub found: Option<(Checkout, Snapshot)>,
    pub head: Oid,
    pub staged: Oid,
    /// The tree of its files, whether or not they count as its changes.
    pub files: Oid,
    pub fork_tree: Oid,
    /// The fork's tree with `changes` made.
    pub tree: Oid,
    pub changes: Vec<Change>,
    /// Pairs of old and new path among the changes.
    pub renames: Vec<(BString, BString)>,
    /// Changed paths that are left out because the slice does not own them.
    pub dropped: Vec<BString>,
    pub notes: Vec<String>,
}

/// The work of some of a run's slices, by name.
pub(super) type Works = BTreeMap<String, Work>;

impl Work {
    pub fn name(&self) -> &str {
        &self.record.name
    }

    pub fn is_changed(&self) -> bool {
        !self.changes.is_empty() || !self.dropped.is_empty()
    }

    pub fn change(&self, path: &[u8]) -> Option<&Change> {
        self.changes
            .binary_search_by(|change| change.path[..].cmp(path))
            .ok()
            .map(|at| &self.changes[at])
    }

    /// Whether it changed `path`, something below it, or a file where a folder leads to it.
    pub fn touches(&self, path: &[u8]) -> bool {
        let dir = [path, b"/"].concat();
        let next = self.changes.get(self.changes.partition_point(|change| change.path < dir));
        next.is_some_and(|change| change.path.starts_with(&dir))
            || leading_dirs(path).chain([path]).any(|path| self.change(path).is_some())
    }

    /// Leaves out the changes to paths that the slice does not own.
    pub fn drop_outside(&mut self, repo: &Repo, run: &Run) -> Result<()> {
        let slice = run.planned(&self.record.name)?;
        let owns = |path: &BString| run.plan.may_touch(slice, path);
        // Half of a rename would lose the file, or leave it twice.
        let (renames, broken): (Vec<_>, Vec<_>) =
            self.renames.drain(..).partition(|(old, new)| owns(old) && owns(new));
        let broken: BTreeSet<_> = broken.into_iter().flat_map(<[BString; 2]>::from).collect();
        let (kept, dropped): (Vec<_>, Vec<_>) = self
            .changes
            .drain(..)
            .partition(|change| owns(&change.path) && !broken.contains(&change.path));
        self.tree = repo.edit(self.tree, dropped.iter().map(Change::backwards))?;
        (self.changes, self.renames, self.dropped) =
            (kept, renames, dropped.into_iter().map(|change| change.path).collect());
        Ok(())
    }

    pub fn file_changes(&self) -> Vec<FileChange> {
        let sources: BTreeMap<_, _> = self.renames.iter().map(|(old, new)| (new, old)).collect();
        let moved: BTreeSet<_> = sources.values().copied().collect();
        let describe = |change: &Change| {
            let from = sources.get(&change.path).map(|old| old.to_str_lossy().into_owned());
            let kind = match (change.old, change.new) {
                _ if from.is_some() => ChangeKind::Renamed,
                (None, _) => ChangeKind::Added,
                (_, None) => ChangeKind::Deleted,
                _ => ChangeKind::Modified,
            };
            FileChange { path: change.path.to_str_lossy().into_owned(), change: kind, from }
        };
        self.changes.iter().filter(|change| !moved.contains(&change.path)).map(describe).collect()
    }

    /// The first path that `unwanted` accepts in a commit that the slice has and `without` lack.
    pub fn committed_path(
        &self,
        repo: &Repo,
        without: &[Oid],
        unwanted: impl Fn(&BString) -> bool,
    ) -> Result<Option<BString>> {
        for commit in repo.commits(self.head, without)? {
            // A merge is to blame only for what none of its parents had.
            let mut paths: Option<BTreeSet<BString>> = None;
            for parent in &commit.parents {
                let changed = repo
                    .diff(repo.tree_of(*parent)?, commit.tree)?
                    .into_iter()
                    .map(|change| change.path);
                paths = Some(
                    changed
                        .filter(|path| {
                            unwanted(path)
                                && paths.as_ref().is_none_or(|paths| paths.contains(path))
                        })
                        .collect(),
                );
            }
            if let Some(path) = paths.and_then(|mut paths| paths.pop_first()) {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    pub fn was_copied(&self, path: &BString) -> bool {
        self.found.as_ref().is_some_and(|(_, snapshot)| snapshot.copied.contains(path))
    }
}

impl Coordinator {
    /// Looks into these slices' worktrees. `tip` is the target's commit.
    pub(super) fn examine(&self, run: &Run, slices: &[String], tip: Oid) -> Result<Works> {
        let stashes = self.repo.stashes()?;
        let works = each(slices, |slice| {
            let mut work = self.examine_one(run, run.record(slice)?, tip)?;
            let current =
                work.found.as_ref().and_then(|(_, snapshot)| snapshot.head.branch.as_ref());
            let branches = [
                current,
                work.record.worktree.as_ref().and_then(|worktree| worktree.branch.as_ref()),
            ];
            // Git says "(no branch)" for a stash made on any detached HEAD.
            let detached = work.found.is_some() && current.is_none();
            for (stash, _) in stashes.iter().filter(|(_, branch)| {
                branches.contains(&Some(branch)) || detached && branch == "branch)"
            }) {
                work.notes.push(format!(
                    "{slice} stashed work as {stash}, which does not land and is left in the stash"
                ));
            }
            Ok((slice.clone(), work))
        })?;
        Ok(works.into_iter().collect())
    }

    pub(super) fn examine_one(&self, run: &Run, record: &SliceRecord, tip: Oid) -> Result<Work> {
        let (repo, name) = (&self.repo, &record.name);
        let mut notes = Vec::new();
        let (mut found, mut head) = (None, record.fork);
        let (staged, files);
        match record
            .worktree
            .as_ref()
            .map(|worktree| Ok::<_, crate::Error>((worktree, worktree.locate(repo)?)))
            .transpose()?
        {
            Some((worktree, Some(checkout))) => {
                let snapshot = Snapshot::take(repo, &checkout)?;
                (head, staged, files) =
                    (snapshot.head.commit.unwrap_or(head), snapshot.staged, snapshot.tree);
                if snapshot.head.branch != worktree.branch {
                    notes.extend(self.left_behind(name, worktree, head)?);
                }
                if !snapshot.left_out.is_empty() {
                    notes.push(format!(
                        "{name}: files that .worktreeinclude copied never land: {}",
                        some_of(&snapshot.left_out)
                    ));
                }
                found = Some((checkout, snapshot));
            }
            Some((worktree, None)) => {
                notes.push(format!("the worktree of {name} was removed by hand; only what it committed or staged is left"));
                (head, staged) = self.remains(worktree, head)?;
                files = staged;
            }
            None => {
                staged = repo.tree_of(head)?;
                files = staged;
            }
        }

        let mut record = record.clone();
        let checkout = found.as_ref().map(|(checkout, _)| checkout);
        self.advance_fork(run, &mut record, checkout, head, tip)?;
        let fork_tree = repo.tree_of(record.fork)?;
        let by_setup: BTreeMap<_, _> = record
            .worktree
            .iter()
            .flat_map(|worktree| &worktree.setup_changes)
            .map(|(path, entry)| (path, entry))
            .collect();
        let is_copy = |path| {
            found.as_ref().is_some_and(|(_, snapshot): &(_, Snapshot)| {
                snapshot.left_out.binary_search(path).is_ok()
            })
        };
        let all = repo.diff(fork_tree, files)?;
        let (foreign, own): (Vec<_>, Vec<_>) = all.iter().partition(|change| {
            by_setup.get(&change.path) == Some(&&change.new) || is_copy(&change.path)
        });
        let tree = repo.edit(files, foreign.into_iter().map(Change::backwards))?;
        let changes: Vec<Change> = own.into_iter().cloned().collect();
        let may_rename = changes.iter().any(|change| change.old.is_none())
            && changes.iter().any(|change| change.new.is_none());
        let renames = if may_rename { repo.renames(fork_tree, tree)? } else { Vec::new() };
        if changes.is_empty() && staged != files && staged != repo.tree_of(head)? {
            notes.push(format!("{name} has staged changes that its files do not have; they do not land, and stay recoverable"));
        }
        Ok(Work {
            record,
            found,
            head,
            staged,
            files,
            fork_tree,
            tree,
            changes,
            renames,
            dropped: Vec::new(),
            notes,
        })
    }

    fn left_behind(&self, slice: &str, worktree: &Worktree, head: Oid) -> Result<Option<String>> {
        let Some(branch) = &worktree.branch else {
            return Ok(None);
        };
        Ok(match self.repo.branch_tip(branch)? {
            Some(tip) if !self.repo.is_ancestor(tip, head)? => Some(format!(
                "{slice} left its branch {branch}; the commits up to {} there do not land, and stay recoverable",
                tip.short()
            )),
            _ => None,
        })
    }

    /// The commit and the staged tree of a worktree whose folder is gone.
    fn remains(&self, worktree: &Worktree, fork: Oid) -> Result<(Oid, Oid)> {
        let home = worktree.checkout(&self.repo);
        if home.index_file().exists() {
            return Ok((
                home.head()?.commit.unwrap_or(fork),
                Index::read(&self.repo, &home.index_file())?.tree(&self.repo)?,
            ));
        }
        let head = worktree
            .branch
            .as_ref()
            .map_or(Ok(None), |branch| self.repo.branch_tip(branch))?
            .unwrap_or(fork);
        Ok((head, self.repo.tree_of(head)?))
    }
}
