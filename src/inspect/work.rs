//! What a slice has done: the difference between its fork and all that is in its worktree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use bstr::{BString, ByteSlice};

use super::TargetState;
use super::fork::{ForkFinder, Trail};
use crate::context::Context;
use crate::error::Result;
use crate::git::{Change, Checkout, Oid, Repo};
use crate::report::{Cause, ChangeKind, FileChange, Problem, note, some_of};
use crate::state::{Run, SliceRecord, Transition};
use crate::store::Saved;
use crate::system::files::leading_dirs;
use crate::worktree::{Setup, Snapshot, setup};

#[derive(Clone)]
pub(crate) struct Work {
    /// The slice, with its fork and what `setup` wrote brought up to date.
    pub record: SliceRecord,
    /// Its worktree and what is in it, unless it has none.
    pub found: Option<(Checkout, Snapshot)>,
    pub head: Oid,
    pub staged: Oid,
    /// The tree of its files, whether or not they count as its changes.
    pub files: Oid,
    pub fork: Oid,
    pub fork_tree: Oid,
    /// The fork's tree with `changes` made.
    pub tree: Oid,
    pub changes: Vec<Change>,
    /// Pairs of old and new path among the changes.
    pub renames: Vec<(BString, BString)>,
    /// Changed paths that are left out because the slice does not own them.
    pub dropped: Vec<BString>,
    /// A path that it may have taken back on purpose, or by a reset.
    pub doubtful: Option<BString>,
}

/// The work of some of a run's slices, by name.
pub(crate) type Works = BTreeMap<String, Work>;

impl Work {
    pub fn name(&self) -> &str {
        &self.record.name
    }

    /// The top of its worktree, if that is there.
    pub fn root(&self) -> Option<&Path> {
        self.found.as_ref().map(|(checkout, _)| &*checkout.root)
    }

    pub fn checkout(&self) -> Option<&Checkout> {
        self.found.as_ref().map(|(checkout, _)| checkout)
    }

    pub fn snapshot(&self) -> Option<&Snapshot> {
        self.found.as_ref().map(|(_, snapshot)| snapshot)
    }

    /// A problem of this slice, at `path` in its worktree.
    pub fn problem(&self, cause: Cause, path: impl AsRef<[u8]>) -> Problem {
        Problem { root: self.root().map(Into::into), ..cause.of([self.name()]).on(path) }
    }

    pub fn is_changed(&self) -> bool {
        !self.changes.is_empty() || !self.dropped.is_empty()
    }

    pub fn change(&self, path: &[u8]) -> Option<&Change> {
        let found = self.changes.binary_search_by(|change| change.path[..].cmp(path));
        found.ok().map(|at| &self.changes[at])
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
        let is_outside = |it: &mut Change| !owns(&it.path) || broken.contains(&it.path);
        let dropped: Vec<_> = self.changes.extract_if(.., is_outside).collect();
        self.tree = repo.edit(self.tree, dropped.iter().map(Change::backwards))?;
        self.renames = renames;
        self.dropped = dropped.into_iter().map(|change| change.path).collect();
        Ok(())
    }

    pub fn file_changes(&self) -> Vec<FileChange> {
        let sources: BTreeMap<_, _> = self.renames.iter().map(|(old, new)| (new, old)).collect();
        let moved: BTreeSet<_> = sources.values().copied().collect();
        let describe = |change: &Change| {
            let from = sources.get(&change.path).map(|old| old.to_str_lossy().into_owned());
            let kind = if from.is_some() { ChangeKind::Renamed } else { change.kind() };
            FileChange { path: change.path.to_str_lossy().into_owned(), change: kind, from }
        };
        self.changes.iter().filter(|change| !moved.contains(&change.path)).map(describe).collect()
    }

    pub fn was_copied(&self, path: &BString) -> bool {
        self.found.as_ref().is_some_and(|(_, snapshot)| snapshot.copied.contains(path))
    }

    /// Looks into a slice's worktree.
    pub(super) fn of(cx: &Context, run: &Run, slice: &str, target: &TargetState) -> Result<Self> {
        let repo = &*cx.repo;
        let record = run.slice(slice)?;
        let Some(attempt) = record.attempt() else {
            let start = if run.has_landed_on_target() { target.tip } else { run.base };
            let tree = repo.tree_of(start)?;
            return Self::measure(repo, record.clone(), None, start, [start, tree, tree]);
        };
        let mut worktree = attempt.worktree.clone();
        let stored = attempt.fork.commit;
        let take = |checkout| Snapshot::take(repo, &checkout).map(|snapshot| (checkout, snapshot));
        let found = worktree.locate(repo)?.map(take).transpose()?;
        let [head, staged, files] = match &found {
            Some((_, now)) => [now.head.commit.unwrap_or(stored), now.staged, now.tree],
            None => worktree.remains(repo, stored)?,
        };

        let checkout = found.as_ref().map(|(checkout, _)| checkout);
        let finder = ForkFinder { cx, run, slice, target };
        let reflog = match checkout.cloned().unwrap_or_else(|| worktree.checkout(repo)) {
            own if own.git_dir.is_dir() => own.reflog(None)?,
            _ => target.checkout.reflog(worktree.branch.as_deref())?,
        };
        let fork =
            finder.current(&attempt.fork, head, &Trail { checkout, reflog: &reflog, files })?;
        if let (Some(checkout), Setup::Begun { .. }) = (checkout, &worktree.setup) {
            let changes = repo.diff(repo.tree_of(fork.commit)?, files)?;
            let planned = run.planned(slice)?;
            let could_land = |change: &Change| run.plan.may_touch(planned, &change.path);
            let deleted = some_of(setup::attribute(&mut worktree, checkout, could_land, &changes)?);
            if !deleted.is_empty() {
                cx.note(format!("the `setup` of {slice} was killed and may be what deleted these, so their deletion does not land: {deleted}"));
            }
        }
        let (commit, doubtful) = (fork.commit, fork.doubtful.clone());
        let now = record.apply(Transition::MoveFork(fork));
        let now = now.and_then(|now| now.apply(Transition::UpdateWorktree(worktree)));
        let record = now.unwrap_or_else(|| record.clone());
        Ok(Self { doubtful, ..Self::measure(repo, record, found, commit, [head, staged, files])? })
    }

    /// The work that a save holds.
    pub fn of_save(repo: &Repo, saved: &Saved) -> Result<Self> {
        let fork = saved.attempt()?.fork.commit;
        let files = repo.tree_of(saved.commit)?;
        Self::measure(repo, saved.slice.clone(), None, fork, [saved.head, saved.staged, files])
    }

    fn measure(
        repo: &Repo,
        record: SliceRecord,
        found: Option<(Checkout, Snapshot)>,
        fork: Oid,
        [head, staged, files]: [Oid; 3],
    ) -> Result<Self> {
        let fork_tree = repo.tree_of(fork)?;
        let by_setup = record.worktree().into_iter().flat_map(|worktree| &worktree.setup_changes);
        let by_setup: BTreeMap<_, _> = by_setup.map(|(path, entry)| (path, entry)).collect();
        let copied = found.as_ref().map_or(&[][..], |(_, snapshot)| &snapshot.left_out);
        let is_foreign = |change: &Change| {
            by_setup.get(&change.path) == Some(&&change.new)
                || copied.binary_search(&change.path).is_ok()
        };
        let (foreign, changes): (Vec<_>, Vec<_>) =
            repo.diff(fork_tree, files)?.into_iter().partition(is_foreign);
        let tree = repo.edit(files, foreign.iter().map(Change::backwards))?;
        let may_rename = changes.iter().any(|change| change.old.is_none())
            && changes.iter().any(|change| change.new.is_none());
        let renames = if may_rename { repo.renames(fork_tree, tree)? } else { Vec::new() };

        Ok(Self {
            record,
            found,
            head,
            staged,
            files,
            fork,
            fork_tree,
            tree,
            changes,
            renames,
            dropped: Vec::new(),
            doubtful: None,
        })
    }

    fn tell_notes(&self, cx: &Context, stashes: &[(String, String)]) -> Result<()> {
        let repo = &cx.repo;
        let name = self.name();
        let Some(own_branch) = self.record.worktree().map(|worktree| &worktree.branch) else {
            return Ok(());
        };
        let snapshot = self.snapshot();
        match (snapshot, own_branch) {
            (None, _) => cx.note(format!("the worktree of {name} was removed by hand; only what it committed or staged is left")),
            (Some(snapshot), Some(branch)) if snapshot.head.branch != *own_branch => {
                if let Some(tip) = repo.branch_tip(branch)?
                    && !repo.is_ancestor(tip, self.head)?
                {
                    cx.note(note::left_branch(name, branch, &tip.short()));
                }
            }
            _ => {}
        }
        if let Some(copied) =
            snapshot.map(|snapshot| &snapshot.left_out).filter(|it| !it.is_empty())
        {
            cx.note(note::copied_files(name, copied));
        }
        if self.changes.is_empty() && ![self.files, repo.tree_of(self.head)?].contains(&self.staged)
        {
            cx.note(format!("{name} has staged changes that its files do not have; they do not land, and stay recoverable"));
        }
        let mut side_work = Vec::new();
        let checkout = self.record.worktree().map(|worktree| worktree.checkout(repo));
        for (what, commit) in checkout.map_or(Ok(Vec::new()), |it| repo.side_work(&it))? {
            if !repo.is_ancestor(commit, self.head)? {
                side_work.push(format!("{what} at {}", commit.short()));
            }
        }
        if !side_work.is_empty() {
            cx.note(note::private_refs(name, &side_work));
        }
        // Git says "(no branch)" for a stash made on any detached HEAD.
        let current = snapshot.map(|snapshot| snapshot.head.branch.as_deref().unwrap_or("branch)"));
        for (stash, branch) in stashes {
            if [current, own_branch.as_deref()].contains(&Some(branch)) {
                cx.note(note::stashed(name, stash));
            }
        }
        Ok(())
    }
}

/// Notes whatever of these slices' will not land.
pub(crate) fn tell_notes(cx: &Context, works: &Works) -> Result<()> {
    let stashes = cx.repo.stashes()?;
    works.values().try_for_each(|work| work.tell_notes(cx, &stashes))
}
