//! The figures by which a slice's work is compared with other tries at the same thing.

use serde_json::json;

use super::scratch::{Purpose, ScratchWorktree, Which};
use super::verify;
use crate::check::compose::compose;
use crate::error::{Result, try_both};
use crate::inspect::Inspection;
use crate::jobs::Outcome;
use crate::report::{Cause, Ending, Failure, FindingKind, Problem, Standing, UserCommand, note};
use crate::state::{Judged, Needs};
use crate::system::files;

/// How the slice stands, given its `problems`. If it has none its `score` runs, which may add one.
pub(crate) fn judge(
    view: &Inspection<'_>,
    slice: &str,
    was_verified: bool,
    problems: &mut Vec<Problem>,
) -> Result<Judged> {
    let (work, planned) = (view.work(slice), view.run.planned(slice)?);
    let tested = was_verified && planned.verify.is_some() && problems.is_empty();
    let mut score = None;
    if let Some(script) = planned.score.as_ref().filter(|_| problems.is_empty()) {
        match run(view, slice, script)? {
            Ok(number) => score = Some(number),
            Err(failure) => problems.push(Cause::Command(failure).of([slice])),
        }
    }
    let lines_changed = view.cx.repo.changed_lines(work.fork_tree, work.tree)?;
    let standing = Standing { finding_count: problems.len(), tested, lines_changed, score };
    Ok(Judged { work: work.tree, target: view.target.tree, standing })
}

/// How an experiment stands in a merge that found these `problems`, if that got to judge its work.
/// A `score` that fails is one more, unless the experiment `is_named`.
pub(super) fn judge_experiment(
    view: &Inspection<'_>,
    is_named: bool,
    problems: &mut Vec<Problem>,
) -> Result<Option<Judged>> {
    let is_cut_short = |it: &Problem| {
        it.kind() == FindingKind::Blocked || matches!(it.cause, Cause::RoundUnfinished { .. })
    };
    let work = view.works.values().find(|work| view.run.experiment && work.is_changed());
    let Some(work) = work.filter(|_| !problems.iter().any(is_cut_short)) else { return Ok(None) };
    let mut all = problems.clone();
    let judged = judge(view, work.name(), true, &mut all)?;
    if all.len() > problems.len() && !is_named {
        view.cx.note(note::lands_by_name(&view.cx.invocation(view.run).on("merge", work.name())));
        *problems = all;
    }
    Ok(Some(judged))
}

/// Scores take turns in one worktree, since many measure time.
fn run(view: &Inspection<'_>, slice: &str, script: &str) -> Outcome<f64> {
    let (cx, run, purpose) = (view.cx, view.run, Purpose::Slice(slice));
    let composed = compose(view, &run.closure(&[slice], Needs::ToLand)?, view.target.onto)?;
    let commit = try_both!(verify::regenerated(view, purpose, Which::First, composed.commit));
    let key = json!(["score", script, run.plan.setup_of(Some(slice)), cx.repo.tree_of(commit)?]);
    let key = cx.repo.digest(&key)?;
    if let Some(known) = cx.recall(run, key).and_then(|text| text.parse().ok()) {
        return Ok(Ok(known));
    }
    let command = UserCommand::Score(script.into());
    let mut scratch = ScratchWorktree::take(view, Which::First, purpose, commit)?;
    let output = files::tail(&try_both!(scratch.judge(commit, command.clone(), script)))?;
    let number = output.lines().last().and_then(|line| line.trim().parse::<f64>().ok());
    let number = number.filter(|number| number.is_finite());
    number.iter().for_each(|number| cx.remember(run, key, number));
    Ok(number.ok_or(Failure { command, ending: Ending::NoNumber, output }))
}
