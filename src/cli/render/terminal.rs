//! Reports and failures as a terminal shows them. A pipe gets the same text, unwrapped.

use anstyle::Style;
use console::{Alignment, measure_text_width, pad_str};
use slicetree::report::{Finding, Report, SliceReport, SliceState};

use super::style::{BAD, CODE, FAINT, GOOD, NOTABLE, PLAIN, STRONG, paint};
use super::text::{self, code, escape, paragraphs, short};
use super::{Action, evidence, wording};
use crate::cli::failure::{Failure, Location};

/// How much to show, and in how many columns.
#[derive(Clone, Copy)]
pub struct Layout {
    pub width: Option<usize>,
    pub quiet: bool,
    pub verbose: bool,
}

/// The verdict comes last, where the eye is when the command ends.
pub fn report(action: Action, report: &Report, layout: Layout) -> String {
    if layout.quiet {
        return saves(report) + &remarks(report, layout);
    }
    let mut closing = String::new();
    if let Some(spares) = &report.spares {
        closing += &layout.prose("", "", &wording::spares(spares), PLAIN);
    }
    if let Some(times) =
        wording::times(report).filter(|_| matches!(action, Action::Run { .. }) || layout.verbose)
    {
        closing += &layout.prose("", "", &times, FAINT);
    }
    if let Some(commit) = report.trial.as_ref().filter(|_| action != Action::Try) {
        closing += &format!("Trial merge: {}\n", paint(CODE, escape(short(commit))));
    }
    if let Some(verdict) = wording::verdict(action, report) {
        closing += &layout.prose(
            "",
            "",
            &verdict,
            if report.ok && report.exit_status.unwrap_or(0) == 0 { GOOD } else { BAD }.bold(),
        );
    }
    let tables = [slices(action, report, layout), saves(report), resolutions(report, layout)];
    paragraphs(tables.into_iter().chain([remarks(report, layout), closing]))
}

fn resolutions(report: &Report, layout: Layout) -> String {
    let heading = wording::resolutions(report).map(|it| layout.prose("", "", it, NOTABLE));
    let each =
        report.resolutions.iter().map(|it| layout.prose("  ", "    ", &it.to_string(), PLAIN));
    heading.into_iter().chain(each).collect()
}

/// Only the findings and notes.
pub fn remarks(report: &Report, layout: Layout) -> String {
    let findings = report.findings.iter().enumerate().map(|(at, each)| {
        // Findings in a row that have one way out share it.
        let with_hint = report.findings.get(at + 1).is_none_or(|next| next.hint != each.hint);
        finding(each, report, with_hint, layout)
    });
    let notes =
        report.notes.iter().filter(|_| !layout.quiet).map(|note| layout.labelled("", "note", note));
    paragraphs(findings.chain([notes.collect()]))
}

pub fn failure(failure: &Failure, layout: Layout) -> String {
    let mut out = layout.prose(&paint(BAD.bold(), "error: "), "       ", &failure.message, PLAIN);
    if let Some(location) = &failure.location {
        out += &excerpt(location);
    }
    out + &layout.labelled("", "hint", &failure.hint)
}

/// The place of a mistake in a plan, as compilers show one.
fn excerpt(Location { file, line, column, source_line }: &Location) -> String {
    let place = column.map_or_else(|| line.to_string(), |column| format!("{line}:{column}"));
    let margin = " ".repeat(line.to_string().len());
    let mut out = format!("{margin} {} {}:{place}\n", paint(FAINT, "┌─"), escape(file));
    if let Some(source) = source_line {
        out += &format!("{} {}\n", paint(FAINT, format!("{line} │")), code(source));
        if let Some(column) = column {
            let before: String = source.chars().take(column.saturating_sub(1)).collect();
            let indent = " ".repeat(measure_text_width(&code(&before)));
            out += &format!("{margin} {} {indent}{}\n", paint(FAINT, "│"), paint(BAD.bold(), "^"));
        }
    }
    out
}

fn slices(action: Action, report: &Report, layout: Layout) -> String {
    if report.slices.is_empty() || (action == Action::Validate && !layout.verbose) {
        return String::new();
    }
    let mut out = wording::title(report)
        .map(|title| paint(STRONG, escape(&title)) + "\n")
        .unwrap_or_default();
    let rows = report.slices.iter().map(|slice| {
        let troubled = wording::findings_of(slice, report) > 0;
        let place = match &slice.path {
            Some(path) => paint(FAINT, escape(&path.to_string_lossy())),
            None if slice.state == SliceState::Unchanged => paint(FAINT, "(worktree deleted)"),
            None => String::new(),
        };
        vec![
            escape(&slice.name),
            paint(state_style(slice.state), wording::state(slice.state)),
            paint(if troubled { BAD } else { PLAIN }, wording::amounts(action, slice, report)),
            place,
        ]
    });
    for (row, slice) in table(rows.collect()).into_iter().zip(&report.slices) {
        out += &format!("  {row}\n");
        let reason = slice.reason.iter().filter(|_| {
            action == Action::Status && slice.attempts.is_empty() && !report.experiment
        });
        out.extend(reason.map(|it| layout.prose("      ", "      ", it, BAD)));
        let alone = [slice].into_iter().filter(|_| report.experiment && action == Action::Status);
        out += &comparison("      ", slice.attempts.iter().chain(alone), slice.attempt, layout);
        out += &indented("      ", details(action, slice, layout));
    }
    out
}

/// The experiments of these reports, side by side.
pub fn experiments(reports: &[&Report], layout: Layout) -> String {
    let slices = reports.iter().filter(|_| !layout.quiet).flat_map(|report| &report.slices);
    let table = comparison("  ", slices, None, layout);
    if table.is_empty() { table } else { format!("{}\n{table}", paint(STRONG, "Experiments")) }
}

fn comparison<'a>(
    indent: &str,
    slices: impl Iterator<Item = &'a SliceReport>,
    winner: Option<u32>,
    layout: Layout,
) -> String {
    let slices = Vec::from_iter(slices);
    if slices.is_empty() {
        return String::new();
    }
    let header = wording::COMPARED.map(|name| paint(FAINT, name));
    let rows = slices.iter().map(|it| wording::compared(it, winner).map(|cell| escape(&cell)));
    let mut lines = table(std::iter::once(header).chain(rows).map(Vec::from).collect()).into_iter();
    let (mut out, inner) = (indented(indent, lines.next()), format!("{indent}    "));
    for (line, slice) in lines.zip(slices) {
        out += &indented(indent, [line]);
        out.extend(slice.reason.iter().map(|it| layout.prose(&inner, &inner, it, BAD)));
        out += &indented(&inner, details(Action::Status, slice, layout));
    }
    out
}

fn state_style(state: SliceState) -> Style {
    match state {
        SliceState::Changed => NOTABLE,
        SliceState::Landed => GOOD,
        SliceState::Open => PLAIN,
        SliceState::Waiting | SliceState::Unchanged | SliceState::Discarded => FAINT,
    }
}

/// What stands under a slice's row.
fn details(action: Action, slice: &SliceReport, layout: Layout) -> Vec<String> {
    let most = match action {
        _ if layout.verbose => usize::MAX,
        Action::Try => 20,
        _ => return Vec::new(),
    };
    let files = slice.files.iter().take(most).map(wording::change);
    let mut lines: Vec<_> = files
        .map(|(letter, path)| format!("{} {}", paint(NOTABLE, letter), escape(&path)))
        .collect();
    if slice.files.len() > most {
        lines.push(paint(FAINT, format!("and {} more", slice.files.len() - most)));
    }
    if layout.verbose {
        lines.extend(slice.last_words.iter().flat_map(|words| quoted(words)));
        lines.extend(slice.log.iter().map(|log| log_line(&log.to_string_lossy())));
    }
    lines
}

fn saves(report: &Report) -> String {
    if report.recoverable.is_empty() {
        return String::new();
    }
    let header = wording::SAVE_COLUMNS.map(|name| paint(FAINT, name));
    let rows = report.recoverable.iter().map(|save| wording::save(save).map(|cell| escape(&cell)));
    let mut lines = table(std::iter::once(header).chain(rows).map(Vec::from).collect());
    for (line, save) in lines.iter_mut().skip(1).zip(&report.recoverable) {
        if let Some(folder) = &save.rescued {
            *line +=
                &paint(FAINT, format!("\n  rescued files: {}", escape(&folder.to_string_lossy())));
        }
    }
    indented("", lines)
}

fn finding(finding: &Finding, report: &Report, with_hint: bool, layout: Layout) -> String {
    let show =
        [|kind: &str| paint(BAD.bold(), kind), |place: &str| paint(STRONG, escape(place)), escape];
    let mut out = wording::heading(finding, report, show) + "\n";
    out += &layout.prose("  ", "  ", &finding.message, PLAIN);
    out += &indented(
        "    ",
        evidence::comparison(finding.expected.as_deref(), finding.found.as_deref()),
    );
    out += &indented("    ", finding.output.iter().flat_map(|output| quoted(output)));
    out += &indented("  ", wording::log(finding, report).map(|log| log_line(&log)));
    if let Some(conflict) = &finding.conflict {
        out += &indented("    ", evidence::hunks(conflict, report));
    }
    match &finding.conflict {
        Some(conflict) if !conflict.commands.is_empty() => {
            let style = |command: &str| {
                if command.starts_with('#') { FAINT } else { CODE }
            };
            out += &format!("  {}\n", paint(NOTABLE.bold(), "to resolve it:"));
            out + &indented(
                "    ",
                conflict.commands.iter().map(|command| paint(style(command), escape(command))),
            )
        }
        _ if with_hint => out + &layout.labelled("  ", "hint", &finding.hint),
        _ => out,
    }
}

fn log_line(log: &str) -> String {
    paint(FAINT, format!("log: {}", escape(log)))
}

fn quoted(output: &str) -> impl Iterator<Item = String> {
    evidence::output(output).into_iter().map(|line| format!("{} {line}", paint(FAINT, "│")))
}

fn indented(indent: &str, lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| format!("{indent}{line}\n")).collect()
}

/// Lines up the columns, leaving out those that are empty in every row.
fn table(rows: Vec<Vec<String>>) -> Vec<String> {
    let columns = 0..rows.first().map_or(0, Vec::len);
    let widest =
        |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max().unwrap_or(0);
    let widths: Vec<_> = columns.map(widest).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).filter(|&(_, &width)| width > 0);
        let cells: Vec<_> =
            cells.map(|(cell, &width)| pad_str(cell, width, Alignment::Left, None)).collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

impl Layout {
    /// "label: text", wrapped under the text's first word.
    pub fn labelled(self, indent: &str, label: &str, text: &str) -> String {
        let first = format!("{indent}{} ", paint(NOTABLE.bold(), format!("{label}:")));
        self.prose(&first, &" ".repeat(measure_text_width(&first)), text, PLAIN)
    }

    /// Wraps a message, but never between backticks, so that a command can still be copied.
    fn prose(self, first: &str, hanging: &str, message: &str, style: Style) -> String {
        let mut out = String::new();
        let mut indent = first;
        for line in message.trim_end().lines() {
            let mut column = 0;
            for (index, word) in words(&code(line), style).iter().enumerate() {
                let length = measure_text_width(word);
                let overflows = self.width.is_some_and(|width| column + 1 + length > width);
                if index == 0 || overflows {
                    out += if index == 0 { "" } else { "\n" };
                    out += indent;
                    column = measure_text_width(indent) + length;
                    indent = hanging;
                } else {
                    out += " ";
                    column += 1 + length;
                }
                out += word;
            }
            out += "\n";
        }
        out
    }
}

/// The styled pieces between which a line may break.
fn words(line: &str, style: Style) -> Vec<String> {
    let mut words = vec![String::new()];
    for (span, is_code) in text::spans(line) {
        let pieces = match is_code {
            true => vec![format!("`{}`", paint(CODE, span))],
            false => span.split(' ').map(|word| paint(style, word)).collect(),
        };
        let mut pieces = pieces.into_iter();
        if let (Some(last), Some(joined)) = (words.last_mut(), pieces.next()) {
            *last += &joined;
        }
        words.extend(pieces);
    }
    words
}
