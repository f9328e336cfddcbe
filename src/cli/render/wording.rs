//! The sentences and table cells that the terminal and Markdown share. They are not yet escaped.

use std::borrow::Borrow;
use std::time::Duration;

use slicetree::report::{
    ChangeKind, FileChange, Finding, FindingKind, Landed, Recoverable, Report, SlicePhase,
    SliceReport, SliceState, Spares, Standing,
};

use super::Action;
use super::text::{age, count, list, short, size, time};

/// "tag-filter → main, unconfined".
pub fn title(report: &Report) -> Option<String> {
    let run = report.run.as_ref()?;
    let target = report.target.as_ref().map(|target| format!(" → {target}")).unwrap_or_default();
    let guard = if report.confined == Some(false) { ", unconfined" } else { "" };
    Some(format!("{run}{target}{guard}"))
}

pub fn state(state: SliceState) -> &'static str {
    match state {
        SliceState::Waiting => "waiting",
        SliceState::Unchanged => "unchanged",
        SliceState::Changed => "changed",
        SliceState::Landed => "landed",
        SliceState::Discarded => "discarded",
        SliceState::Open => "open",
    }
}

/// "failed, 3 files, 2 rounds, 1 finding", leaving out what there is nothing to say about.
pub fn amounts(action: Action, slice: &SliceReport, report: &Report) -> String {
    let rounds = slice.rounds.filter(|&rounds| rounds > 1).unwrap_or(0) as usize;
    let amounts =
        [(slice.files.len(), "file"), (rounds, "round"), (findings_of(slice, report), "finding")];
    let amounts = amounts.into_iter().filter(|&(number, _)| number > 0);
    let is_idle =
        matches!(slice.phase, SlicePhase::Waiting | SlicePhase::Queued | SlicePhase::Done);
    let elapsed = slice.elapsed_seconds.map(Duration::from_secs).map(humantime::format_duration);
    let phase = (matches!(action, Action::Status | Action::Stop) && !is_idle).then(|| {
        elapsed
            .map_or_else(|| slice.phase.to_string(), |time| format!("{} for {time}", slice.phase))
    });
    let attempt =
        slice.attempt.filter(|_| !slice.attempts.is_empty()).map(|it| format!("attempt {it}"));
    let score = slice.standing.and_then(|it| it.score).map(|score| format!("score {score}"));
    let amounts = amounts.map(|(number, noun)| count(number, noun));
    Vec::from_iter(phase.into_iter().chain(attempt).chain(amounts).chain(score)).join(", ")
}

pub const COMPARED: [&str; 7] = ["", "result", "findings", "tested", "lines", "score", "time"];

/// The cells that set an attempt or an experiment beside others. `winner` is the chosen attempt.
pub fn compared(slice: &SliceReport, winner: Option<u32>) -> [String; 7] {
    let result = match (slice.standing, slice.phase) {
        _ if winner.is_some() && slice.attempt == winner => "chosen".into(),
        _ if slice.outdated => "outdated".into(),
        (Some(it), _) if it.finding_count == 0 && slice.reason.is_some() => "passed alone".into(),
        (Some(standing), _) => if standing.finding_count == 0 { "passed" } else { "failed" }.into(),
        (None, SlicePhase::Done) if slice.reason.is_some() => "failed".into(),
        (None, SlicePhase::Done) => state(slice.state).into(),
        (None, SlicePhase::Queued | SlicePhase::Failed) if slice.attempt.is_none() => {
            "not judged".into()
        }
        (None, phase) => phase.to_string(),
    };
    let figure = |of: fn(&Standing) -> Option<String>| {
        slice.standing.as_ref().and_then(of).unwrap_or("-".into())
    };
    [
        slice.name.clone(),
        result,
        figure(|it| Some(it.finding_count.to_string())),
        figure(|it| Some(if it.tested { "yes" } else { "no" }.into())),
        figure(|it| Some(it.lines_changed.to_string())),
        figure(|it| Some(it.score?.to_string())),
        time(slice.time.values().fold(0.0, |sum, seconds| sum + seconds)),
    ]
}

/// "Took 21.5s. The run's commands, added up: verify 30.1s, setup 3.0s."
pub fn times(report: &Report) -> Option<String> {
    let mut steps = Vec::from_iter(report.time.iter().filter(|(_, seconds)| **seconds >= 0.05));
    steps.sort_by(|one, other| other.1.total_cmp(one.1));
    let steps = Vec::from_iter(steps.into_iter().map(|(step, it)| format!("{step} {}", time(*it))));
    let took = report.elapsed_seconds.map(|it| format!("Took {}. ", time(it))).unwrap_or_default();
    (!steps.is_empty())
        .then(|| format!("{took}The run's commands, added up: {}.", steps.join(", ")))
}

pub fn findings_of(slice: &SliceReport, report: &Report) -> usize {
    report.findings.iter().filter(|finding| finding.slices.contains(&slice.name)).count()
}

/// Git's letter for a change, and the path.
pub fn change(file: &FileChange) -> (char, String) {
    let letter = match file.change {
        ChangeKind::Added => 'A',
        ChangeKind::Modified => 'M',
        ChangeKind::Deleted => 'D',
        ChangeKind::Renamed => 'R',
    };
    (
        letter,
        file.from
            .as_ref()
            .map_or_else(|| file.path.clone(), |from| format!("{from} → {}", file.path)),
    )
}

pub const SAVE_COLUMNS: [&str; 6] = ["id", "run", "slice", "was", "age", "size"];

pub fn save(save: &Recoverable) -> [String; 6] {
    let Recoverable { id, run, slice, .. } = save.clone();
    [id, run, slice, state(save.reason).into(), age(save.age_seconds), size(save.bytes)]
}

pub fn spares(spares: &Spares) -> String {
    let (number, size) = (count(spares.count, "spare worktree"), size(spares.bytes));
    format!("Keeping {number} for fast starts ({size}); `slicetree clean --all` frees the space.")
}

/// "content conflict: shared.txt:3 (ui against main)", with the kind, the place and the parties as the caller shows them.
pub fn heading(finding: &Finding, report: &Report, show: [fn(&str) -> String; 3]) -> String {
    let [show_kind, show_place, show_parties] = show;
    let (kind, parties) = match &finding.conflict {
        Some(conflict) => (
            format!("{} conflict", conflict.kind),
            format!("{} against {}", conflict.slice, opponent(&conflict.with, report)),
        ),
        None => (finding.kind.to_string(), list(&finding.slices)),
    };
    let kind = show_kind(&kind);
    match (place(finding).as_deref().map(show_place), parties.is_empty()) {
        (Some(place), false) => format!("{kind}: {place} ({})", show_parties(&parties)),
        (Some(place), true) => format!("{kind}: {place}"),
        (None, false) => format!("{kind}: {}", show_parties(&parties)),
        (None, true) => kind,
    }
}

/// The log of the implementer that a finding is about.
pub fn log(finding: &Finding, report: &Report) -> Option<String> {
    let slice = report.slices.iter().find(|slice| finding.slices.contains(&slice.name));
    let log = slice.filter(|_| finding.kind == FindingKind::Command)?.log.as_ref()?;
    Some(log.display().to_string())
}

/// The other side of a conflict: slices, or else the target.
pub fn opponent(with: &[String], report: &Report) -> String {
    if with.is_empty() { target(report).to_owned() } else { list(with) }
}

fn target(report: &Report) -> &str {
    report.target.as_deref().unwrap_or("the target")
}

/// "src/tasks.ts:12".
fn place(finding: &Finding) -> Option<String> {
    let path = finding.path.as_ref()?;
    Some(finding.line.map_or_else(|| path.clone(), |line| format!("{path}:{line}")))
}

/// The line that sums a report up.
pub fn verdict(action: Action, report: &Report) -> Option<String> {
    let findings = (!report.ok).then(|| count(report.findings.len(), "finding") + ".");
    let outcome = match &report.landed {
        Some(landed) if action != Action::Undo => Some(landing(landed)),
        _ if report.ok => success(action, report),
        _ => refusal(action).map(Into::into),
    };
    let failed = report.exit_status.filter(|&status| status != 0);
    let failed = failed.map(|status| format!("The command exited with status {status}."));
    let sentences: Vec<_> = [failed, findings, outcome].into_iter().flatten().collect();
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

fn tested(tested: bool) -> &'static str {
    if tested { "tested" } else { "not tested" }
}

fn landing(landed: &Landed) -> String {
    let (slices, target) = (few(&landed.slices), &landed.target);
    let tested = tested(landed.tested);
    match &landed.commit {
        Some(commit) => format!("Landed {slices} on {target} at {}, {tested}.", short(commit)),
        None => format!("Landed {slices} on {target} as uncommitted changes, {tested}."),
    }
}

/// The names of a few slices, or the number of many.
pub fn few<S: Borrow<str>>(slices: &[S]) -> String {
    if slices.len() > 4 { count(slices.len(), "slice") } else { list(slices) }
}

fn refusal(action: Action) -> Option<&'static str> {
    match action {
        Action::Merge | Action::Run { .. } => Some("Nothing landed, and all work is kept."),
        Action::DryRun => Some("This was a dry run."),
        Action::Amend => Some("The run keeps its old plan."),
        _ => None,
    }
}

fn success(action: Action, report: &Report) -> Option<String> {
    let changed = report.slices.iter().filter(|slice| slice.state == SliceState::Changed);
    let changed: Vec<_> = changed.map(|slice| slice.name.as_str()).collect();
    // Another `run` has taken them on.
    let is_due = |it: &SliceReport| matches!(it.phase, SlicePhase::Waiting | SlicePhase::Queued);
    let passed = || format!("No findings; {}.", tested(report.tested == Some(true)));
    Some(match action {
        Action::Validate => format!(
            "The plan is valid, with {} and no overlap.",
            count(report.slices.len(), "slice")
        ),
        Action::Run { .. } if report.slices.iter().any(is_due) => return None,
        Action::Check => passed(),
        Action::Run { merge: false } => format!("{} Stopped before landing.", passed()),
        Action::DryRun if !changed.is_empty() => {
            format!("{} {} would land on {}.", passed(), few(&changed), target(report))
        }
        Action::Merge | Action::DryRun | Action::Run { .. } => "Nothing to land.".into(),
        Action::Amend => "The run has the new plan.".into(),
        Action::Try if changed.is_empty() => "Nothing changed.".into(),
        Action::Try => passed(),
        Action::ListSaves if report.recoverable.is_empty() => {
            "There is no saved work to restore.".into()
        }
        Action::Clean if report.slices.is_empty() && report.notes.is_empty() => {
            "Nothing to clean.".into()
        }
        _ => return None,
    })
}

/// What stands above the report's resolutions, if it has any.
pub fn resolutions(report: &Report) -> Option<&'static str> {
    let is_tested = report.landed.as_ref().map(|it| it.tested).or(report.tested) == Some(true);
    (!report.resolutions.is_empty()).then_some(match is_tested {
        true => "Merged where git would have found a conflict:",
        false => "Merged where git would have found a conflict, and no verify has covered it:",
    })
}
