//! What a finding shows beside its message, as escaped and styled lines of fixed-width text.

use std::time::Duration;

use anstyle::Style;
use similar::{ChangeTag, TextDiff};
use slicetree::report::{Conflict, Hunk, HunkSide, Report};

use super::style::{BAD, CODE, FAINT, GOOD, OTHER, PLAIN, paint};
use super::text::{code, count, escape, logged};
use super::wording;

/// Each hunk in its three versions, numbered as in each version's own file.
pub fn hunks(conflict: &Conflict, report: &Report) -> Vec<String> {
    let opponent = wording::opponent(&conflict.with, report);
    let sides = conflict.hunks.iter().flat_map(|hunk| [&hunk.base, &hunk.ours, &hunk.theirs]);
    let last_line = sides.map(|side| side.line + side.lines.len().saturating_sub(1)).max();
    let width = last_line.unwrap_or(0).to_string().len();

    let mut lines = Vec::new();
    for (index, Hunk { base, ours, theirs, .. }) in conflict.hunks.iter().enumerate() {
        let base_label = match conflict.hunks.len() {
            1 => "base".to_owned(),
            all => format!("base (hunk {} of {all})", index + 1),
        };
        let versions = [
            ('┌', &base_label, base, PLAIN),
            ('├', &opponent, ours, OTHER),
            ('├', &conflict.slice, theirs, CODE),
        ];
        for (corner, label, side, style) in versions {
            lines.push(format!(
                "{} {}",
                paint(FAINT, format!("{:width$} {corner}─", "")),
                paint(style.bold(), escape(label))
            ));
            lines.extend(numbered(side, width, style));
        }
        lines.push(paint(FAINT, format!("{:width$} └─", "")));
    }
    lines
}

fn numbered(side: &HunkSide, width: usize, style: Style) -> impl Iterator<Item = String> {
    let remark = match side.omitted {
        0 if side.lines.is_empty() => Some("(no lines)".to_owned()),
        0 => None,
        more => Some(format!("({})", count(more, "more line"))),
    };
    let lines = side.lines.iter().zip(side.line..).map(move |(line, number)| {
        format!("{} {}", paint(FAINT, format!("{number:width$} │")), paint(style, code(line)))
    });
    lines.chain(remark.map(|remark| paint(FAINT, format!("{:width$} │ {remark}", ""))))
}

/// Expected against found, as a diff in which the words that differ stand out.
pub fn comparison(expected: Option<&str>, found: Option<&str>) -> Vec<String> {
    let labelled = |label: &str, text: &str| {
        let labels = std::iter::once(label).chain(std::iter::repeat(""));
        let lines = text.lines().zip(labels);
        lines
            .map(|(line, label)| format!("{} {}", paint(FAINT, format!("{label:9}")), code(line)))
            .collect()
    };
    match (expected, found) {
        (Some(expected), Some(found)) => diff(expected, found),
        (Some(expected), None) => labelled("expected:", expected),
        (None, Some(found)) => labelled("found:", found),
        (None, None) => Vec::new(),
    }
}

fn diff(expected: &str, found: &str) -> Vec<String> {
    let [old, new] = [expected, found].map(|text| text.lines().map(code).collect::<Vec<_>>());
    let [old, new] = [&old, &new].map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
    if let ([old], [new]) = (&old[..], &new[..]) {
        let [old, new] = emphasize(old, new);
        return vec![paint(BAD, "- expected: ") + &old, paint(GOOD, "+ found:    ") + &new];
    }

    let mut lines = vec![paint(BAD, "--- expected"), paint(GOOD, "+++ found")];
    let diff = TextDiff::configure().timeout(Duration::from_millis(200)).diff_slices(&old, &new);
    for (index, group) in diff.grouped_ops(3).iter().enumerate() {
        lines.extend((index > 0).then(|| paint(FAINT, "  …")));
        lines.extend(group.iter().flat_map(|op| diff.iter_changes(op)).map(|change| {
            match change.tag() {
                ChangeTag::Equal => format!("  {}", change.value()),
                ChangeTag::Delete => paint(BAD, format!("- {}", change.value())),
                ChangeTag::Insert => paint(GOOD, format!("+ {}", change.value())),
            }
        }));
    }
    lines
}

/// Both lines, with the words that only one has in color.
fn emphasize(old: &str, new: &str) -> [String; 2] {
    let [old, new] = [old, new].map(tokens);
    let mut lines = [String::new(), String::new()];
    for change in TextDiff::configure()
        .timeout(Duration::from_millis(200))
        .diff_slices(&old, &new)
        .iter_all_changes()
    {
        match change.tag() {
            ChangeTag::Equal => lines.iter_mut().for_each(|line| line.push_str(change.value())),
            ChangeTag::Delete => lines[0] += &paint(BAD.bold(), change.value()),
            ChangeTag::Insert => lines[1] += &paint(GOOD.bold(), change.value()),
        }
    }
    lines
}

/// Names, and each character between them.
fn tokens(line: &str) -> Vec<&str> {
    let is_name = |c: char| c.is_alphanumeric() || c == '_';
    let pieces = line.split_inclusive(|c| !is_name(c));
    let tokens = pieces.flat_map(|piece| {
        <[&str; 2]>::from(piece.split_at(piece.trim_end_matches(|c| !is_name(c)).len()))
    });
    tokens.filter(|token| !token.is_empty()).collect()
}

/// The end of what a command printed.
pub fn output(text: &str) -> Vec<String> {
    text.trim_end().lines().map(logged).collect()
}
