//! Making the commits that land, as the repository wants them made.

use std::fs;

use bstr::BString;

use super::bench::Bench;
use super::{Composed, Depth, Judge, Trial, message};
use crate::coordinator::work::Work;
use crate::error::{At, Result};
use crate::git::{Author, CommitWriter, Hooks, Oid};
use crate::merge::LandMode;
use crate::plan::History;
use crate::report::{Finding, FindingKind, some_of};
use crate::store::Stage;
use crate::system::{each, files};
use crate::worktree::Snapshot;

struct Draft {
    tree: Oid,
    parents: Vec<Oid>,
    message: BString,
    author: Option<Author>,
}

struct Committer<'a> {
    judge: &'a Judge<'a>,
    /// `None` for stand-ins.
    scribe: Option<CommitWriter<'a>>,
    /// The hooks, if there are any to run, and the worktree to run them in.
    hooks: Option<Hooks<'a>>,
    bench: Option<Bench<'a>>,
    /// The trial merge and the commits made so far.
    made: Vec<Oid>,
}

impl Judge<'_> {
    /// Turns a clean trial merge into the commits that land, and regenerates files on top.
    pub(super) fn finish(
        &self,
        composed: &Composed,
        depth: Depth,
        trial: &mut Trial,
    ) -> Result<()> {
        let (repo, plan) = (&self.coordinator.repo, &self.run.plan);
        let commits = depth.reach == LandMode::Commit;
        let hooks = Some(repo.hooks_of(&self.ground.home)).filter(|hooks| {
            commits && depth.hooks && (hooks.has("pre-commit") || hooks.has("commit-msg"))
        });
        let regenerates = depth.verify && !plan.regenerate.is_empty();
        if composed.steps.is_empty() {
            return Ok(());
        }
        let mut committer = Committer {
            judge: self,
            scribe: (depth.for_real && commits).then(|| repo.commit_writer(&self.ground.home)),
            hooks,
            bench: None,
            made: vec![composed.commit],
        };
        if committer.hooks.is_some() || regenerates {
            self.keep(&[composed.commit])?;
            committer.bench = Some(self.bench(true, composed.commit)?);
        }

        let outcome = committer.slices(composed)?;
        let outcome = match outcome {
            Ok(commit) if regenerates => committer.regenerated(commit)?,
            other => other,
        };
        match outcome {
            Ok(commit) => {
                // `git gc` may have run while a signature was awaited.
                repo.require_objects(self.ground.tree, repo.tree_of(commit)?)?;
                trial.commit = commit;
            }
            Err(findings) => trial.findings.extend(findings),
        }
        Ok(())
    }

    /// With `history = "merge"`, the slices whose commits would bring in what must stay out.
    pub(super) fn history_findings(&self, slices: &[String]) -> Result<Vec<Finding>> {
        let repo = &self.coordinator.repo;
        let mut findings = Vec::new();
        let mut known = vec![self.ground.tip];
        for work in self
            .changed(slices)
            .filter(|_| self.run.plan.history == History::Merge && !self.ground.uncommitted)
        {
            let slice = self.run.planned(work.name())?;
            let foreign = repo.commits(work.record.fork, &known)?;
            let is_left_out = |path: &BString| {
                work.was_copied(path)
                    || !self.run.plan.may_touch(slice, path) && work.change(path).is_none()
            };
            let is_gone = |other: &&String| {
                self.run.record(other).is_ok_and(|other| other.stage == Stage::Discarded)
            };
            let carried = if let Some(commit) =
                foreign.iter().find(|commit| !message::is_by_sync(commit) && !commit.is_private())
            {
                Some(format!(
                    "commit {}, which {} does not have",
                    commit.id.short(),
                    self.ground.name()
                ))
            } else if let Some(other) = work.record.builds_on.iter().find(is_gone) {
                Some(format!("the work of {other}, which was discarded"))
            } else if foreign.iter().any(|commit| commit.id == self.run.base) {
                Some("the uncommitted changes that it started from".into())
            } else {
                let without = [&known[..], &[work.record.fork]].concat();
                work.committed_path(repo, &without, is_left_out)?
                    .map(|path| format!("{path}, which is left out"))
            };
            if let Some(carried) = carried {
                let hint = format!(
                    "take `history` out of the plan, then `{} amend`, so that only the slice's own changes land",
                    self.program
                );
                findings.push(
                    Finding::new(
                        FindingKind::Blocked,
                        format!("the commits of {} would bring in {carried}", work.name()),
                        hint,
                    )
                    .of([work.name()]),
                );
            }
            known.push(work.head);
        }
        Ok(findings)
    }
}

/// A commit, or why there is none.
type Made = Result<Oid, Vec<Finding>>;

impl Committer<'_> {
    fn slices(&mut self, composed: &Composed) -> Result<Made> {
        let (judge, repo) = (self.judge, &self.judge.coordinator.repo);
        let keeps_history = judge.run.plan.history == History::Merge;
        let messages = each(&composed.steps, |(name, _)| {
            let work = judge.work(name);
            let commits = if keeps_history {
                Vec::new()
            } else {
                repo.commits(work.head, &[work.record.fork, judge.ground.tip])?
            };
            Ok(message::squash(judge.run.planned(name)?, &commits))
        })?;

        let (mut tip, mut tip_tree, mut expected) =
            (judge.ground.onto, judge.ground.tree, judge.ground.tree);
        for ((name, step), (message, author)) in composed.steps.iter().zip(messages) {
            let work = judge.work(name);
            let mut draft = Draft { tree: *step, parents: vec![tip], message, author };
            let mut own_tree = work.tree;
            if keeps_history {
                let mut own = work.head;
                if work.tree != repo.tree_of(own)? {
                    own = match self.commit(
                        Draft {
                            tree: work.tree,
                            parents: vec![own],
                            message: draft.message,
                            author: None,
                        },
                        Some(work),
                    )? {
                        Ok(commit) => commit,
                        refused => return Ok(refused),
                    };
                    own_tree = repo.tree_of(own)?;
                }
                draft.parents.push(own);
                draft.message = format!("Merge slice {name}\n").into();
            }
            // Once a hook has rewritten something, the trial's trees no longer apply.
            if tip_tree != expected || own_tree != work.tree {
                let (tree, clashes) = judge.merger().merge(work.fork_tree, tip_tree, own_tree)?;
                if let Some(clash) = clashes.first() {
                    let hint = format!(
                        "run the pre-commit hook in the slices that change that file, or land without hooks: `{} merge --no-hooks`",
                        judge.program
                    );
                    let message = format!(
                        "{name} conflicts with what the pre-commit hook made of {}",
                        clash.paths[0]
                    );
                    return Ok(Err(vec![
                        Finding::new(FindingKind::Conflict, message, hint)
                            .of([name])
                            .on(&clash.paths[0]),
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
                tip_tree = repo.tree_of(tip)?;
            }
        }
        Ok(Ok(tip))
    }

    fn regenerated(&mut self, commit: Oid) -> Result<Made> {
        let repo = &self.judge.coordinator.repo;
        let Some(bench) = &mut self.bench else {
            return Ok(Ok(commit));
        };
        let tree = match bench.regenerate(commit)? {
            Ok(tree) => tree,
            Err(failed) => {
                let hint = format!(
                    "mend what it reports in the slice that causes it, then `{} merge`",
                    self.judge.program
                );
                let finding = Finding::new(
                    FindingKind::Command,
                    format!("{} {} on the merged result", failed.what, failed.failure.how),
                    hint,
                );
                return Ok(Err(vec![finding.with_output(failed.failure.output)]));
            }
        };
        let changes = repo.diff(repo.tree_of(commit)?, tree)?;
        if changes.is_empty() {
            return Ok(Ok(commit));
        }
        let message =
            format!("Regenerate {}\n", some_of(changes.iter().map(|change| &change.path))).into();
        self.commit(Draft { tree, parents: vec![commit], message, author: None }, None)
    }

    fn commit(&mut self, mut draft: Draft, work: Option<&Work>) -> Result<Made> {
        let (judge, repo) = (self.judge, &self.judge.coordinator.repo);
        let findings = self.run_hooks(&mut draft, work)?;
        if !findings.is_empty() {
            return Ok(Err(findings));
        }
        let Draft { tree, parents, message, author } = draft;
        let commit = match &self.scribe {
            Some(scribe) => scribe.commit(tree, &parents, &message, author.as_ref())?,
            None => repo.private_commit(tree, &parents, message.to_string().trim_end())?,
        };
        self.made.push(commit);
        // The bench's HEAD keeps one line of commits from being collected while hooks run, not two.
        if self.hooks.is_some() && judge.run.plan.history == History::Merge {
            judge.keep(&self.made)?;
        }
        Ok(Ok(commit))
    }

    /// Lets the hooks see the draft as `git commit` would show it, and takes over what they change.
    fn run_hooks(&mut self, draft: &mut Draft, work: Option<&Work>) -> Result<Vec<Finding>> {
        let (judge, repo) = (self.judge, &self.judge.coordinator.repo);
        let (Some(hooks), Some(bench)) = (&self.hooks, &mut self.bench) else {
            return Ok(Vec::new());
        };
        let file = bench.checkout.git_dir.join("COMMIT_EDITMSG");
        files::write(&file, &draft.message)?;
        let mut outcome = bench.stage(draft.parents[0], draft.tree)?;
        for (hook, args) in [("pre-commit", None), ("commit-msg", Some(&file))] {
            if let Some(command) = hooks.command(hook, args).filter(|_| outcome.is_ok()) {
                outcome = bench.execute(command, &format!("the {hook} hook"))?;
            }
        }
        let (whose, program) = (work.map_or("the regenerated files", Work::name), &judge.program);
        let no_hooks = format!("land without hooks: `{program} merge --no-hooks`");
        if let Err(failed) = outcome {
            let mend = if failed.what.contains("commit-msg") {
                format!("give the slice a `message` in the plan, then `{program} amend`")
            } else {
                "mend what it reports".into()
            };
            let finding = Finding::new(
                FindingKind::Verify,
                format!("{} {} on the commit of {whose}", failed.what, failed.failure.how),
                format!("{mend}; or {no_hooks}"),
            );
            return Ok(vec![finding.of(work.map(Work::name)).with_output(failed.failure.output)]);
        }

        let message = fs::read(&file).at(&file)?;
        if message != draft.message {
            draft.message = repo.tidy_message(message)?;
        }
        if draft.message.is_empty() {
            let message = format!("the commit-msg hook left no message for the commit of {whose}");
            let finding =
                Finding::new(FindingKind::Verify, message, format!("mend the hook; or {no_hooks}"));
            return Ok(vec![finding.of(work.map(Work::name))]);
        }
        let staged = Snapshot::take(repo, &bench.checkout)?.staged;
        let mut findings = Vec::new();
        for change in repo.diff(std::mem::replace(&mut draft.tree, staged), staged)? {
            if let Some(work) = work {
                let unfit = judge.unfit(work, &change)?.into_iter();
                findings.extend(unfit.map(|finding| finding.of([work.name()])));
            }
            let slice = work.map(|work| judge.run.planned(work.name())).transpose()?;
            if !slice.map_or_else(
                || judge.run.plan.is_shared(&change.path),
                |slice| judge.run.plan.may_touch(slice, &change.path),
            ) {
                let message = format!(
                    "a commit hook changed {} in the commit of {whose}, which does not own it",
                    change.path
                );
                let hint = format!(
                    "list it under `shared` in the plan, then `{program} amend`; or {no_hooks}"
                );
                findings.push(
                    Finding::new(FindingKind::Outside, message, hint)
                        .of(work.map(Work::name))
                        .on(&change.path),
                );
            }
        }
        Ok(findings)
    }
}
