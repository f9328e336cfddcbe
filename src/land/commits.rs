//! Making the commits that land, as the repository wants them made.

use super::scratch::{Purpose, ScratchWorktree, Which};
use super::trial::{TrialOptions, keep_from_gc};
use super::{message, regenerate};
use crate::check::blocked;
use crate::check::compose::{Composed, compose};
use crate::context::Context;
use crate::error::{Result, try_both};
use crate::git::{Draft, Oid};
use crate::inspect::{Inspection, Work};
use crate::jobs::Outcome;
use crate::merge::LandMode;
use crate::plan::History;
use crate::report::{Cause, Ending, Failure, Problem, Unwanted, UserCommand, some_of};
use crate::state::{Needs, Run};
use crate::system::each;
use crate::worktree::Snapshot;

/// A commit, or why there is none.
type Made = Result<Result<Oid, Vec<Problem>>>;

struct Committer<'a> {
    view: &'a Inspection<'a>,
    options: TrialOptions,
    runs_hooks: bool,
    regenerates: bool,
    /// The one slice whose commit the hooks are to judge, if not all.
    only: Option<&'a str>,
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
    let (repo, mut committer) = (&view.cx.repo, Committer::new(view, options, None, composed));
    let mut commit = try_both!(committer.slices(composed));
    if committer.regenerates {
        commit = try_both!(committer.regenerated(commit));
    }
    // `git gc` may have run while a signature was awaited.
    repo.require_objects(view.target.tree, repo.tree_of(commit)?).map(|()| Ok(commit))
}

/// What the commit hooks have against one slice's work, on top of all that it needs.
pub(crate) fn try_hooks(
    view: &Inspection<'_>,
    slice: &str,
    options: TrialOptions,
) -> Result<Vec<Problem>> {
    if !view.work(slice).is_changed() || !runs_hooks(view, options) {
        return Ok(Vec::new());
    }
    let composed = compose(view, &view.run.closure(&[slice], Needs::ToLand)?, view.target.onto)?;
    if !composed.problems.is_empty() {
        return Ok(Vec::new());
    }
    let mut committer = Committer::new(view, options, Some(slice), &composed);
    Ok(committer.slices(&composed)?.err().unwrap_or_default())
}

/// Whether the hooks would fail on the next slice just as they did on this one.
fn would_repeat(problem: &Problem) -> bool {
    let Cause::Command(Failure { command, ending, .. }) = &problem.cause else { return false };
    *command == UserCommand::Setup || matches!(ending, Ending::TimedOut(_))
}

/// Whether a landing would run commit hooks.
pub(crate) fn has_hooks(cx: &Context, run: &Run, no_hooks: bool) -> bool {
    let hooks = cx.repo.hooks_of(&cx.user_checkout(run));
    !hooks.on_commit(run.plan.history == History::Merge, no_hooks).is_empty()
}

fn runs_hooks(view: &Inspection<'_>, options: TrialOptions) -> bool {
    let is_committing = options.mode == LandMode::Commit && options.commits;
    is_committing && has_hooks(view.cx, view.run, options.no_hooks)
}

impl<'a> Committer<'a> {
    fn new(
        view: &'a Inspection<'a>,
        options: TrialOptions,
        only: Option<&'a str>,
        trial: &Composed,
    ) -> Self {
        let runs_hooks = runs_hooks(view, options);
        let regenerates = options.verify && !view.run.plan.regenerate.is_empty();
        let (scratch, made, model) = (None, vec![trial.commit], None);
        Self { view, options, runs_hooks, regenerates, only, scratch, made, model }
    }

    fn runs_hooks_on(&self, work: Option<&Work>) -> bool {
        self.runs_hooks && self.only.is_none_or(|only| work.is_some_and(|it| it.name() == only))
    }

    fn scratch(&mut self) -> Result<&mut ScratchWorktree<'a>> {
        let scratch = match (self.scratch.take(), self.only) {
            (Some(taken), _) => taken,
            (None, Some(slice)) => ScratchWorktree::take(
                self.view,
                Which::AnyFree,
                Purpose::Hooks(slice),
                self.made[0],
            )?,
            (None, None) => {
                keep_from_gc(self.view, &self.made)?;
                ScratchWorktree::take(self.view, Which::First, Purpose::Merged, self.made[0])?
            }
        };
        Ok(self.scratch.insert(scratch))
    }

    fn regenerate(&mut self, commit: Oid) -> Outcome<Oid> {
        regenerate::tree(self.view, None, commit, |rules| self.scratch()?.regenerate(commit, rules))
    }

    /// A slice that a hook refuses is left out, with those that need it, so that the hooks judge
    /// all the others too.
    fn slices(&mut self, composed: &Composed) -> Made {
        let (view, repo, target) = (self.view, &self.view.cx.repo, &self.view.target);
        let keeps_history = view.run.plan.history == History::Merge;
        let messages = each(&composed.steps, |(name, _)| {
            let Work { head, fork, .. } = *view.work(name);
            let commits =
                if keeps_history { Vec::new() } else { repo.commits(head, &[fork, target.tip])? };
            let slice = view.run.planned(name)?;
            repo.squash(
                slice.message.as_deref(),
                message::by_default(slice, view.work(name).record.has_landed()),
                &commits,
            )
        })?;

        let (mut tip, mut expected, mut refusals) =
            (target.onto, target.tree, Vec::<Problem>::new());
        for ((name, step), (message, author)) in composed.steps.iter().zip(messages) {
            let is_refused = |slice: &String| refusals.iter().any(|problem| problem.names(slice));
            let before = std::mem::replace(&mut expected, *step);
            if !refusals.is_empty()
                && view.run.closure(&[name], Needs::ToLand)?.iter().any(is_refused)
            {
                continue;
            }
            let draft = Draft { tree: *step, parents: vec![tip], message, author };
            match self.slice(view.work(name), draft, before)? {
                Ok(commit) => tip = commit,
                // It may only lack the slices that are left out.
                Err(found) if !refusals.is_empty() && found[0].cause == Cause::ConflictWithHook => {
                }
                Err(found) => {
                    refusals.extend(found);
                    self.options.for_real = false;
                    if refusals.iter().any(would_repeat) {
                        break;
                    }
                }
            }
        }
        Ok(if refusals.is_empty() { Ok(tip) } else { Err(refusals) })
    }

    /// Commits one slice. The tree of `draft` is right if its parent has the tree `expected`.
    fn slice(&mut self, work: &Work, mut draft: Draft, expected: Oid) -> Made {
        let (view, repo, name, tip) =
            (self.view, &self.view.cx.repo, work.name(), draft.parents[0]);
        let (tip_tree, mut own_tree) = (repo.tree_of(tip)?, work.tree);
        if view.run.plan.history == History::Merge {
            if let Some(refused) = self.check_sync_commits(work, tip)? {
                return Ok(Err(vec![refused]));
            }
            let mut own = work.head;
            if work.tree != repo.tree_of(own)? {
                let message = draft.message;
                let rest = Draft { tree: work.tree, parents: vec![own], message, author: None };
                own = try_both!(self.commit(rest, Some(work)));
                own_tree = repo.tree_of(own)?;
            }
            draft.parents.push(own);
            let planned = view.run.planned(name)?.message.as_deref().map(str::trim);
            let subject = planned.map_or_else(|| format!("Merge slice {name}"), Into::into);
            draft.message = (subject + "\n").into();
        }
        // Once a hook has rewritten something, the trial's trees no longer apply.
        if tip_tree != expected || own_tree != work.tree {
            let trees = [work.fork_tree, tip_tree, own_tree];
            let (tree, conflicts, _) =
                view.merger().merge_checked(trees, &mut Default::default())?;
            if let Some(conflict) = conflicts.first() {
                return Ok(Err(vec![Cause::ConflictWithHook.of([name]).on(&conflict.paths[0])]));
            }
            draft.tree = tree;
        }
        if draft.tree == tip_tree { Ok(Ok(tip)) } else { self.commit(draft, Some(work)) }
    }

    /// `sync` and `open` commit work without hooks, and under `history = "merge"` that lands.
    fn check_sync_commits(&mut self, work: &Work, tip: Oid) -> Result<Option<Problem>> {
        if !self.runs_hooks_on(Some(work)) || self.options.no_hooks {
            return Ok(None);
        }
        let commits = self.view.cx.repo.commits(work.head, &[tip])?;
        for commit in
            commits.iter().filter(|it| it.is_by_sync() && !it.message.starts_with(b"Merge "))
        {
            if self.scratch()?.pre_commit(commit)?.is_err() {
                let unwanted = Unwanted::RefusedByHook(commit.id.short());
                return Ok(Some(Cause::UnwantedHistory(unwanted).of([work.name()])));
            }
        }
        Ok(None)
    }

    fn regenerated(&mut self, commit: Oid) -> Made {
        let repo = &self.view.cx.repo;
        let tree = match self.regenerate(commit)? {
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
        if is_refused && self.regenerates {
            let stand_in = self.view.cx.repo.private_commit(draft.tree, &draft.parents, "Draft")?;
            if let Some(tree) = self.regenerate(stand_in)?.ok().filter(|it| *it != draft.tree) {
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
        if self.runs_hooks && self.only.is_none() && self.view.run.plan.history == History::Merge {
            keep_from_gc(self.view, &self.made)?;
        }
        Ok(Ok(commit))
    }

    /// Takes over what the hooks make of the draft.
    fn run_hooks(&mut self, draft: &mut Draft, work: Option<&Work>) -> Result<Vec<Problem>> {
        let (view, name) = (self.view, work.map(Work::name));
        if !self.runs_hooks_on(work) {
            return Ok(Vec::new());
        }
        let no_hooks = self.options.no_hooks;
        let scratch = self.scratch()?;
        let made = match scratch.commit(draft, no_hooks)? {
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
