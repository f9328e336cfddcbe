//! Making the commits that land, as the repository wants them made.

use super::scratch::{ScratchWorktree, Which};
use super::trial::{TrialOptions, keep_from_gc};
use crate::check::blocked;
use crate::check::compose::Composed;
use crate::error::Result;
use crate::git::{Draft, Oid};
use crate::inspect::{Inspection, Work};
use crate::merge::LandMode;
use crate::plan::{History, Slice};
use crate::report::{Cause, Problem, Unwanted, some_of};
use crate::system::each;
use crate::worktree::Snapshot;

/// A commit, or why there is none.
type Made = Result<Result<Oid, Vec<Problem>>>;

struct Committer<'a> {
    view: &'a Inspection<'a>,
    options: TrialOptions,
    runs_hooks: bool,
    regenerates: bool,
    scratch: Option<ScratchWorktree<'a>>,
    /// The trial merge and the commits made so far.
    made: Vec<Oid>,
    /// The last of them, if the next can have its author, committer and time.
    model: Option<Oid>,
}

/// Turns a clean trial merge into the commits that land, and regenerates files on top.
pub(super) fn make(view: &Inspection<'_>, composed: &Composed, options: TrialOptions) -> Made {
    if composed.steps.is_empty() {
        return Ok(Ok(composed.commit));
    }
    let repo = &view.cx.repo;
    let hooks = repo.hooks_of(&view.target.checkout);
    let hooks = hooks.on_commit(view.run.plan.history == History::Merge, options.no_hooks);
    let runs_hooks = options.mode == LandMode::Commit && options.commits && !hooks.is_empty();
    let regenerates = options.verify && !view.run.plan.regenerate.is_empty();
    let made = vec![composed.commit];
    let mut committer =
        Committer { view, options, runs_hooks, regenerates, scratch: None, made, model: None };
    if runs_hooks || regenerates {
        keep_from_gc(view, &committer.made)?;
        committer.scratch = Some(ScratchWorktree::take(view, Which::First, composed.commit)?);
    }
    let made = match committer.slices(composed)? {
        Ok(commit) if regenerates => committer.regenerated(commit)?,
        other => other,
    };
    // `git gc` may have run while a signature was awaited.
    made.iter()
        .try_for_each(|commit| repo.require_objects(view.target.tree, repo.tree_of(*commit)?))?;
    Ok(made)
}

impl Committer<'_> {
    fn slices(&mut self, composed: &Composed) -> Made {
        let (view, repo, target) = (self.view, &self.view.cx.repo, &self.view.target);
        let keeps_history = view.run.plan.history == History::Merge;
        let messages = each(&composed.steps, |(name, _)| {
            let Work { head, fork, .. } = *view.work(name);
            let commits =
                if keeps_history { Vec::new() } else { repo.commits(head, &[fork, target.tip])? };
            let slice = view.run.planned(name)?;
            repo.squash(slice.message.as_deref(), default_message(slice), &commits)
        })?;

        let (mut tip, mut expected) = (target.onto, target.tree);
        for ((name, step), (message, author)) in composed.steps.iter().zip(messages) {
            let work = view.work(name);
            let tip_tree = repo.tree_of(tip)?;
            let mut draft = Draft { tree: *step, parents: vec![tip], message, author };
            let mut own_tree = work.tree;
            if keeps_history {
                if let Some(refused) = self.check_sync_commits(work, tip)? {
                    return Ok(Err(vec![refused]));
                }
                let mut own = work.head;
                if work.tree != repo.tree_of(own)? {
                    let message = draft.message;
                    let rest = Draft { tree: work.tree, parents: vec![own], message, author: None };
                    own = match self.commit(rest, Some(work))? {
                        Ok(commit) => commit,
                        refused => return Ok(refused),
                    };
                    own_tree = repo.tree_of(own)?;
                }
                draft.parents.push(own);
                let planned = view.run.planned(name)?.message.as_deref().map(str::trim);
                let subject = planned.map_or_else(|| format!("Merge slice {name}"), Into::into);
                draft.message = (subject + "\n").into();
            }
            // Once a hook has rewritten something, the trial's trees no longer apply.
            if tip_tree != expected || own_tree != work.tree {
                let (tree, conflicts) = view.merger().merge(work.fork_tree, tip_tree, own_tree)?;
                if let Some(conflict) = conflicts.first() {
                    return Ok(Err(vec![
                        Cause::ConflictWithHook.of([name]).on(&conflict.paths[0]),
                    ]));
                }
                draft.tree = tree;
            }
            expected = *step;
            if draft.tree != tip_tree {
                tip = match self.commit(draft, Some(work))? {
                    Ok(commit) => commit,
                    refused => return Ok(refused),
                };
            }
        }
        Ok(Ok(tip))
    }

    /// `sync` and `open` commit work without hooks, and under `history = "merge"` that lands.
    fn check_sync_commits(&mut self, work: &Work, tip: Oid) -> Result<Option<Problem>> {
        let is_due = self.runs_hooks && !self.options.no_hooks;
        let Some(scratch) = self.scratch.as_mut().filter(|_| is_due) else { return Ok(None) };
        let commits = self.view.cx.repo.commits(work.head, &[tip])?;
        for commit in
            commits.iter().filter(|it| it.is_by_sync() && !it.message.starts_with(b"Merge "))
        {
            if scratch.pre_commit(commit)?.is_err() {
                let unwanted = Unwanted::RefusedByHook(commit.id.short());
                return Ok(Some(Cause::UnwantedHistory(unwanted).of([work.name()])));
            }
        }
        Ok(None)
    }

    fn regenerated(&mut self, commit: Oid) -> Made {
        let (repo, Some(scratch)) = (&self.view.cx.repo, &mut self.scratch) else {
            return Ok(Ok(commit));
        };
        let tree = match scratch.regenerate(commit)? {
            Ok(tree) => tree,
            Err(failure) => return Ok(Err(vec![Cause::Command(failure).of_no_slice()])),
        };
        let changes = repo.diff(repo.tree_of(commit)?, tree)?;
        if changes.is_empty() {
            return Ok(Ok(commit));
        }
        let message =
            format!("Regenerate {}\n", some_of(changes.iter().map(|change| &change.path))).into();
        self.commit(Draft { tree, parents: vec![commit], message, author: None }, None)
    }

    fn commit(&mut self, mut draft: Draft, work: Option<&Work>) -> Made {
        let mut problems = self.run_hooks(&mut draft, work)?;
        // A hook may check a lock file, which is otherwise rebuilt only after the last slice.
        let is_refused = matches!(problems[..], [Problem { cause: Cause::Command(_), .. }]);
        if let Some(scratch) = self.scratch.as_mut().filter(|_| is_refused && self.regenerates) {
            let stand_in = self.view.cx.repo.private_commit(draft.tree, &draft.parents, "Draft")?;
            if let Some(tree) = scratch.regenerate(stand_in)?.ok().filter(|it| *it != draft.tree) {
                draft.tree = tree;
                problems = self.run_hooks(&mut draft, work)?;
            }
        }
        if !problems.is_empty() {
            return Ok(Err(problems));
        }
        let (repo, checkout) = (&self.view.cx.repo, &self.view.target.checkout);
        let commit = if self.options.for_real && self.options.mode == LandMode::Commit {
            let like = self.model.map_or(Ok(None), |model| repo.commit_like(model, &draft))?;
            let made = like.map_or_else(|| repo.users_commit(checkout, &draft), Ok)?;
            self.model = Some(made).filter(|_| draft.author.is_none() && self.scratch.is_none());
            made
        } else {
            repo.private_commit(draft.tree, &draft.parents, draft.message.to_string().trim_end())?
        };
        self.made.push(commit);
        // While hooks run, the scratch worktree's HEAD keeps one line of commits from `git gc`, not two.
        if self.runs_hooks && self.view.run.plan.history == History::Merge {
            keep_from_gc(self.view, &self.made)?;
        }
        Ok(Ok(commit))
    }

    /// Takes over what the hooks make of the draft.
    fn run_hooks(&mut self, draft: &mut Draft, work: Option<&Work>) -> Result<Vec<Problem>> {
        let (view, name) = (self.view, work.map(Work::name));
        let Some(scratch) = self.scratch.as_mut().filter(|_| self.runs_hooks) else {
            return Ok(Vec::new());
        };
        let made = match scratch.commit(draft, self.options.no_hooks)? {
            Ok(made) => made,
            Err(failure) => return Ok(vec![Cause::Command(failure).of(name)]),
        };
        draft.message = made.message;
        let plan = &view.run.plan;
        let slice = name.map(|name| view.run.planned(name)).transpose()?;
        let mut problems = Vec::new();
        let repo = &view.cx.repo;
        let changes = repo.diff(std::mem::replace(&mut draft.tree, made.tree), made.tree)?;
        let files = changes.first().map(|_| Snapshot::take(repo, &scratch.checkout)).transpose()?;
        for change in changes {
            let holds = |tree, entry| repo.entry_at(tree, &change.path).is_ok_and(|it| it == entry);
            let is_left =
                |it: &Snapshot| holds(it.tree, change.old) || it.loose.contains(&change.path);
            if holds(repo.tree_of(draft.parents[0])?, change.new)
                && files.as_ref().is_some_and(is_left)
            {
                problems.push(Cause::UnstagedByHook.of(name).on(&change.path));
            }
            if let Some(work) = work {
                problems.extend(blocked::of_change(view, work, &change)?);
            }
            let path = &change.path;
            if !slice.map_or_else(|| plan.is_shared(path), |slice| plan.may_touch(slice, path)) {
                problems.push(Cause::HookChangedOutside.of(name).on(&change.path));
            }
        }
        Ok(problems)
    }
}

/// For a slice that neither the plan nor its implementer gave a message.
fn default_message(slice: &Slice) -> String {
    let task = slice.task.as_deref().unwrap_or_default().trim();
    let subject = |line: &str| format!("{}: {}", slice.name, line.trim().trim_end_matches('.'));
    match task.lines().next().map(subject) {
        Some(subject) if subject.chars().count() <= 72 => subject,
        _ => format!("Add the work of slice {}\n\n{task}", slice.name).trim_end().into(),
    }
}
