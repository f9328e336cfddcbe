//! The sentences and table cells that the terminal and Markdown share. They are not yet escaped.

use slicetree::report::{
    ChangeKind, FileChange, Finding, Landed, Recoverable, Report, SliceReport, SliceState, Spares,
};

use super::Action;
use super::text::{age, count, list, quote, short, size};

/// "tag-filter → main".
pub fn title(report: &Report) -> Option<String> {
    let run = report.run.as_ref()?;
    Some(
        report
            .target
            .as_ref()
            .map_or_else(|| run.clone(), |target| format!("{run} → {target}")),
    )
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

/// "3 files, 2 rounds, 1 finding", leaving out what there is nothing to say about.
pub fn amounts(slice: &SliceReport, report: &Report) -> String {
    let rounds = slice.rounds.filter(|&rounds| rounds > 1).unwrap_or(0) as usize;
    let amounts = [
        (slice.files.len(), "file"),
        (rounds, "round"),
        (findings_of(slice, report), "finding"),
    ];
    let amounts = amounts.into_iter().filter(|&(number, _)| number > 0);
    amounts
        .map(|(number, noun)| count(number, noun))
        .collect::<Vec<_>>()
        .join(", ")
}

pub fn findings_of(slice: &SliceReport, report: &Report) -> usize {
    report
        .findings
        .iter()
        .filter(|finding| finding.slices.contains(&slice.name))
        .count()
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
        file.from.as_ref().map_or_else(
            || file.path.clone(),
            |from| format!("{from} → {}", file.path),
        ),
    )
}

pub const SAVE_COLUMNS: [&str; 6] = ["id", "run", "slice", "was", "saved", "size"];

pub fn save(save: &Recoverable) -> [String; 6] {
    let Recoverable { id, run, slice, .. } = save.clone();
    [
        id,
        run,
        slice,
        state(save.reason).into(),
        age(save.age_seconds),
        size(save.bytes),
    ]
}

pub fn spares(spares: &Spares) -> String {
    let (number, size) = (count(spares.count, "spare worktree"), size(spares.bytes));
    format!("Keeping {number} for fast starts ({size}); `slicetree clean --all` frees the space.")
}

/// "contract", or "conflict (add/add)".
pub fn kind(finding: &Finding) -> String {
    match &finding.conflict {
        Some(conflict) => format!("{} ({})", finding.kind, conflict.kind),
        None => finding.kind.to_string(),
    }
}

/// "store and ui", or for a conflict "ui against main".
pub fn parties(finding: &Finding, report: &Report) -> String {
    match &finding.conflict {
        Some(conflict) => format!(
            "{} against {}",
            conflict.slice,
            opponent(&conflict.with, report)
        ),
        None => list(&finding.slices),
    }
}

/// The other side of a conflict: slices, or else the target.
pub fn opponent(with: &[String], report: &Report) -> String {
    if with.is_empty() {
        target(report).to_owned()
    } else {
        list(with)
    }
}

fn target(report: &Report) -> &str {
    report.target.as_deref().unwrap_or("the target")
}

/// "src/tasks.ts:12".
pub fn place(finding: &Finding) -> Option<String> {
    let path = finding.path.as_ref()?;
    Some(
        finding
            .line
            .map_or_else(|| path.clone(), |line| format!("{path}:{line}")),
    )
}

/// The line that sums a report up.
pub fn verdict(action: Action, report: &Report) -> Option<String> {
    let findings = (!report.ok).then(|| count(report.findings.len(), "finding") + ".");
    let outcome = match &report.landed {
        Some(landed) if action != Action::Undo => Some(landing(landed)),
        _ if report.ok => success(action, report),
        _ => refusal(action).map(Into::into),
    };
    let sentences: Vec<_> = findings.into_iter().chain(outcome).collect();
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

fn landing(landed: &Landed) -> String {
    let (slices, target) = (list(&landed.slices), &landed.target);
    let tested = if landed.tested {
        "tested"
    } else {
        "not tested"
    };
    match &landed.commit {
        Some(commit) => format!(
            "Landed {slices} on {target} at {}, {tested}.",
            short(commit)
        ),
        None => format!("Landed {slices} on {target} as uncommitted changes, {tested}."),
    }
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
    let changed = named(report, SliceState::Changed);
    let all: Vec<_> = report
        .slices
        .iter()
        .map(|slice| slice.name.as_str())
        .collect();
    Some(match action {
        Action::Validate => format!(
            "The plan is valid, with {} and no overlap.",
            count(all.len(), "slice")
        ),
        Action::Check => "No findings.".into(),
        Action::Run { merge: false } => "No findings. Stopped before landing.".into(),
        Action::DryRun if !changed.is_empty() => format!(
            "No findings. {} would land on {}.",
            list(&changed),
            target(report)
        ),
        Action::Merge | Action::DryRun | Action::Run { .. } => "Nothing to land.".into(),
        Action::Amend => "The run has the new plan.".into(),
        Action::Discard => format!("Discarded {}.", list(&named(report, SliceState::Discarded))),
        Action::ListSaves if report.recoverable.is_empty() => {
            "There is no saved work to restore.".into()
        }
        Action::Clean if all.is_empty() && report.notes.is_empty() => "Nothing to clean.".into(),
        _ => return None,
    })
}

/// The command that usually comes next. `run` is the one that `--run` chose.
pub fn next_step(action: Action, report: &Report, run: Option<&str>) -> Option<String> {
    let slicetree = run.map_or_else(
        || "slicetree".into(),
        |run| format!("slicetree --run {}", quote(run)),
    );
    match action {
        _ if !report.ok => None,
        Action::Start => Some(format!(
            "When the work is done, `{slicetree} merge` checks and lands it."
        )),
        Action::Run { merge: false } => Some(format!(
            "`{slicetree} diff` shows the work, and `{slicetree} merge` lands it."
        )),
        Action::ListSaves => {
            let id = quote(&report.recoverable.first()?.id);
            Some(format!("`slicetree restore {id}` brings the newest back."))
        }
        _ => None,
    }
}

fn named(report: &Report, state: SliceState) -> Vec<&str> {
    report
        .slices
        .iter()
        .filter(|slice| slice.state == state)
        .map(|slice| slice.name.as_str())
        .collect()
}
