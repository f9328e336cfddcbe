//! The figures by which a slice's work is compared with other tries at the same thing.

use serde_json::json;

use super::scratch::{Purpose, ScratchWorktree, Which};
use super::verify;
use crate::check::compose::compose;
use crate::check::readiness;
use crate::error::{Result, try_both};
use crate::git::Oid;
use crate::inspect::{Inspection, Work};
use crate::jobs::Outcome;
use crate::options::MergeOptions;
use crate::report::{Cause, Ending, Failure, FindingKind, Problem, Standing, UserCommand, note};
use crate::state::{Judged, Needs, SliceRecord};
use crate::system::files;

/// How an experiment stands, and all that is held against it.
pub(crate) struct Assessment {
    pub judged: Judged,
    pub problems: Vec<Problem>,
}

/// How the slice stands, given its `problems`. If it has none its `score` runs, which may add one.
/// That is on the commit of its `landing`, if there is one.
pub(crate) fn judge(
    view: &Inspection<'_>,
    slice: &str,
    was_verified: bool,
    landing: Option<Oid>,
    problems: &mut Vec<Problem>,
) -> Result<Judged> {
    let (work, planned) = (view.work(slice), view.run.planned(slice)?);
    let tested = was_verified && planned.verify.is_some() && problems.is_empty();
    let mut score = None;
    if let Some(script) = planned.score.as_ref().filter(|_| problems.is_empty()) {
        match run(view, slice, script, landing)? {
            Ok(number) => score = Some(number),
            Err(failure) => problems.push(Cause::Command(failure).of([slice])),
        }
    }
    let lines_changed = view.cx.repo.changed_lines(work.fork_tree, work.tree)?;
    let standing = Standing { finding_count: problems.len(), tested, lines_changed, score };
    Ok(Judged { work: work.tree, target: view.target.tree, standing })
}

/// [Judges](judge) an experiment. A command that did not succeed counts against it too, as
/// `of_command` if it is known what became of that.
pub(crate) fn assess(
    view: &Inspection<'_>,
    slice: &str,
    landing: Option<Oid>,
    problems: &mut Vec<Problem>,
    of_command: Option<Problem>,
) -> Result<Assessment> {
    let mut judged = judge(view, slice, true, landing, problems)?;
    let of_command = of_command.or_else(|| readiness::unfinished(view, &[]).pop());
    let problems = Vec::from_iter(of_command.into_iter().chain(problems.clone()));
    judged.standing.finding_count = problems.len();
    Ok(Assessment { judged, problems })
}

/// Assesses an experiment in a merge that found these `problems`, if that got to judge its work.
/// A `score` that fails is one more, unless the experiment is named.
pub(super) fn assess_in_merge(
    view: &Inspection<'_>,
    landing: Oid,
    options: &MergeOptions,
    problems: &mut Vec<Problem>,
) -> Result<Option<Assessment>> {
    let (cx, run, found) = (view.cx, view.run, problems.len());
    let is_cut_short = |it: &Problem| {
        it.kind() == FindingKind::Blocked || matches!(it.cause, Cause::RoundUnfinished { .. })
    };
    let is_changed = |it: &&SliceRecord| view.works.get(&it.name).is_some_and(Work::is_changed);
    let slice = run.experiment_slice().filter(is_changed);
    let Some(slice) = slice.filter(|_| !problems.iter().any(is_cut_short)) else { return Ok(None) };
    let assessment = assess(view, &slice.name, Some(landing), problems, None)?;
    if problems.len() > found && options.slices.is_empty() {
        let named = options.clone().slices(run.names(|_| true));
        cx.note(note::lands_by_name(&cx.invocation(run).merge(&named)));
    } else {
        problems.drain(found..).for_each(|it| cx.note(it.finding(&cx.invocation(run)).message));
    }
    Ok(Some(assessment))
}

/// Scores take turns in one worktree, since many measure time.
fn run(view: &Inspection<'_>, slice: &str, script: &str, landing: Option<Oid>) -> Outcome<f64> {
    let (cx, run, purpose) = (view.cx, view.run, Purpose::Slice(slice));
    let commit = match landing {
        Some(commit) => commit,
        None => {
            let own = compose(view, &run.closure(&[slice], Needs::ToLand)?, view.target.onto)?;
            try_both!(verify::regenerated(view, purpose, Which::First, own.commit))
        }
    };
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
