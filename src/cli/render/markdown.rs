//! Reports as Markdown, for a pull request or a CI summary.

use slicetree::report::{Finding, Report, SliceReport, Verified};

use super::text::{self, escape, paragraphs};
use super::{Action, evidence, wording};

/// The verdict comes first, where a reader of a page starts.
pub fn report(action: Action, report: &Report) -> String {
    let report = &report.without_local_paths();
    let title = wording::title(report).map(|title| format!("## {}\n", plain(&title)));
    let verdict =
        wording::verdict(action, report).map(|verdict| format!("**{}**\n", plain(&verdict)));
    let trial = report.trial.as_ref().map(|commit| format!("Trial merge: {}\n", code(commit)));
    let findings = report.findings.iter().map(|each| finding(each, report));
    let notes = report.notes.iter().cloned().chain(report.spares.iter().map(wording::spares));
    let notes = notes.map(|note| format!("**Note:** {}\n", prose(&note)));
    let saves = report.recoverable.iter().map(|save| wording::save(save).map(|cell| plain(&cell)));

    let opening = [title, verdict, trial].into_iter().flatten();
    let attempts = report.slices.iter().map(|it| comparison(it.attempts.iter(), it.attempt));
    let tables = [slices(action, report)].into_iter().chain(attempts);
    let tables =
        tables.chain([verified(report), table(wording::SAVE_COLUMNS, saves), resolutions(report)]);
    paragraphs(opening.chain(tables).chain(notes).chain(findings).chain(details(report)))
}

fn slices(action: Action, report: &Report) -> String {
    // These are for a reader who is to work in the worktrees.
    let has_paths = matches!(action, Action::Start | Action::Open | Action::Restore);
    let rows = report.slices.iter().map(|slice| {
        let last = match has_paths {
            true => slice
                .path
                .as_ref()
                .map(|path| code(&path.to_string_lossy()))
                .map(|it| it.replace('|', "\\|")),
            false => slice
                .task
                .as_deref()
                .map(|task| in_cell(task.trim().lines().next().unwrap_or_default())),
        };
        let amounts = wording::amounts(action, slice, report);
        [plain(&slice.name), wording::state(slice.state).into(), amounts, last.unwrap_or_default()]
    });
    table(["slice", "state", "work", if has_paths { "worktree" } else { "task" }], rows)
}

/// In a table, a bar ends the cell even within a code span.
fn in_cell(text: &str) -> String {
    if text.contains('|') { plain(text) } else { prose(text) }
}

pub fn experiments(reports: &[&Report]) -> String {
    comparison(reports.iter().flat_map(|report| &report.slices), None)
}

fn comparison<'a>(slices: impl Iterator<Item = &'a SliceReport>, winner: Option<u32>) -> String {
    table(
        wording::COMPARED,
        slices.map(|it| wording::compared(it, winner).map(|cell| plain(&cell))),
    )
}

fn verified(report: &Report) -> String {
    let one = |it: &Verified| {
        let whose = it.slice.as_deref().map_or("The merged result".into(), plain);
        format!("- {whose}: {}\n", code(it.command.trim()))
    };
    let all = String::from_iter(report.verified.iter().map(one));
    if all.is_empty() { all } else { format!("These tests passed:\n\n{all}") }
}

fn resolutions(report: &Report) -> String {
    let heading = wording::resolutions(report).map(|heading| format!("{heading}\n\n"));
    let each = report.resolutions.iter().map(|it| format!("- {}\n", prose(&it.to_string())));
    heading.into_iter().chain(each).collect()
}

/// Each slice's whole task, files and last words, folded away.
fn details(report: &Report) -> impl Iterator<Item = String> {
    report.slices.iter().filter_map(|slice| {
        let files = slice
            .files
            .iter()
            .map(wording::change)
            .map(|(letter, path)| format!("{letter} {}", escape(&path)));
        let last_words = slice.last_words.iter().flat_map(|words| evidence::output(words));
        let task = slice
            .task
            .iter()
            .filter(|it| it.trim().contains('\n'))
            .flat_map(|it| it.trim().lines());
        let body =
            paragraphs([fence("text", task), fence("text", files), fence("text", last_words)]);
        let name = escape(&slice.name).replace('&', "&amp;").replace('<', "&lt;");
        (!body.is_empty())
            .then(|| format!("<details><summary>{name}</summary>\n\n{body}\n</details>\n"))
    })
}

fn finding(finding: &Finding, report: &Report) -> String {
    let unstyled = |lines: Vec<String>| {
        lines.into_iter().map(|line| anstream::adapter::strip_str(&line).to_string())
    };
    let conflict = finding.conflict.as_ref();
    let commands = fence(
        "sh",
        conflict.iter().flat_map(|conflict| &conflict.commands).map(|command| escape(command)),
    );
    paragraphs([
        format!("### {}\n", wording::heading(finding, report, [plain, code, plain])),
        prose(&finding.message) + "\n",
        fence(
            "diff",
            unstyled(evidence::comparison(finding.expected.as_deref(), finding.found.as_deref())),
        ),
        fence("text", finding.output.iter().flat_map(|output| evidence::output(output))),
        fence(
            "text",
            conflict.iter().flat_map(|conflict| unstyled(evidence::hunks(conflict, report))),
        ),
        match commands.is_empty() {
            true => format!("**Hint:** {}\n", prose(&finding.hint)),
            false => format!("**To resolve it:**\n\n{commands}"),
        },
    ])
}

fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: String = rows.map(|row| format!("| {} |\n", row.join(" | "))).collect();
    if rows.is_empty() {
        rows
    } else {
        format!("| {} |\n|{}\n{rows}", header.join(" | "), "---|".repeat(N))
    }
}

/// A code block that nothing inside can close. No lines give no block.
pub fn fence(language: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let body: String = lines.into_iter().map(|line| text::code(line.as_ref()) + "\n").collect();
    let fence = "`".repeat(longest_backticks(&body).max(2) + 1);
    if body.is_empty() { body } else { format!("{fence}{language}\n{body}{fence}\n") }
}

/// A code span that nothing inside can close.
fn code(text: &str) -> String {
    let ticks = "`".repeat(longest_backticks(text) + 1);
    let pad = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{pad}{}{pad}{ticks}", escape(text))
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// A message on one line: its code spans stay code, and the rest means nothing to Markdown.
fn prose(message: &str) -> String {
    let line = |line| {
        // Two spans that touch would join their backticks into one longer run, and open the second to Markdown.
        if str::contains(line, "``") {
            return plain(line);
        }
        text::spans(line)
            .into_iter()
            .map(|(span, is_code)| if is_code { code(span) } else { plain(span) })
            .collect()
    };
    let mut prose = message.trim().lines().map(line).collect::<Vec<_>>().join("<br>");
    // At the start of a paragraph, these would begin a list.
    let digits = prose.len() - prose.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    if prose[digits..].starts_with(['-', '+', '.', ')']) {
        prose.insert(digits, '\\');
    }
    prose
}

fn plain(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in escape(text).chars() {
        if "\\`*_[]<>|&~#$".contains(c) {
            safe.push('\\');
        }
        safe.push(c);
    }
    safe
}
