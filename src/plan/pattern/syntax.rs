//! Turns a pattern as people type it into one spelling, and refuses what leaves the repository.

use super::unicode::composed;
use crate::plan::error::Problem;

const MAX_BYTES: usize = 1024;
const MAX_ALTERNATIVES: usize = 256;

pub(super) struct ParsedPattern {
    /// The whole pattern, with its `!` and braces. Parsing it again changes nothing.
    pub normalised: String,
    pub negated: bool,
    /// What the braces stand for, without the `!`.
    pub alternatives: Vec<String>,
}

pub(super) fn parse(pattern: &str) -> Result<ParsedPattern, Problem> {
    if pattern.len() > MAX_BYTES {
        return Err(Problem::new(format!("a pattern is longer than {MAX_BYTES} bytes"))
            .hint("split it into several"));
    }
    let pattern = composed(pattern.trim());
    if pattern.contains(char::is_control) {
        return Err(refusal(&pattern, "contains a control character")
            .hint("separate folders with `/`: in double quotes, `\\t` and `\\n` are escapes"));
    }
    let negated = pattern.starts_with('!');
    let body = normalise_separators(pattern[usize::from(negated)..].trim_start())?;
    let alternatives = match body.contains(['{', '}']) {
        true => expand_braces(&body)?,
        false => vec![body.clone()],
    };
    if let Some(part) = alternatives.iter().find_map(|text| partial_globstar(text)) {
        return Err(refusal(&pattern, "has `**` inside a name").hint(format!(
            "`**` stands for whole folders: write `{}`, with `**/` before it to match at any depth",
            part.replace("**", "*"),
        )));
    }
    let normalised = match negated {
        true => format!("!{body}"),
        false if body.starts_with('!') => format!("./{body}"),
        false => body,
    };
    Ok(ParsedPattern { normalised, negated, alternatives })
}

fn refusal(pattern: &str, reason: &str) -> Problem {
    Problem::new(format!("the pattern {pattern:?} {reason}"))
}

/// Uses `/` throughout and drops `./` and doubled separators. A trailing `/` stays.
fn normalise_separators(pattern: &str) -> Result<String, Problem> {
    const SEPARATORS: [char; 2] = ['/', '\\'];
    if pattern.is_empty() {
        return Err(Problem::new("a pattern is empty").hint("\"**\" is the whole repository"));
    }
    if let [b'/' | b'\\', ..] | [b'~', b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..] =
        pattern.as_bytes()
    {
        return Err(refusal(pattern, "is an absolute path")
            .hint("write it from the repository root, as in \"src/main.rs\""));
    }
    let mut tidy = String::with_capacity(pattern.len());
    for part in pattern.split(SEPARATORS) {
        if part == ".." {
            return Err(refusal(pattern, "contains `..`")
                .hint("patterns start at the repository root, wherever the plan is"));
        } else if part.eq_ignore_ascii_case(".git") {
            return Err(refusal(pattern, "reaches into `.git`")
                .hint("remove it: git's own files are never part of a slice"));
        } else if !matches!(part, "" | ".") {
            tidy.extend([part, "/"]);
        }
    }
    if tidy.is_empty() {
        tidy.push_str("**");
    } else if !pattern.ends_with(SEPARATORS) {
        tidy.pop();
    }
    Ok(tidy)
}

fn partial_globstar(pattern: &str) -> Option<&str> {
    let is_partial = |part: &&str| *part != "**" && part.contains("**");
    pattern.split('/').find(is_partial)
}

/// Expands braces as a shell does, so that `src/{api,db}` is two plain paths and not one glob.
fn expand_braces(pattern: &str) -> Result<Vec<String>, Problem> {
    let mut expanded = Vec::new();
    let mut pending = vec![pattern.to_owned()];
    while let Some(text) = pending.pop() {
        let Some(marks) = first_brace_group(&text) else {
            return Err(refusal(pattern, "has a brace without its partner")
                .hint("write alternatives as in \"*.{ts,tsx}\""));
        };
        if let [open, .., close] = marks[..] {
            let (before, after) = (&text[..open], &text[close + 1..]);
            let choices = marks.windows(2).rev().map(|at| &text[at[0] + 1..at[1]]);
            pending.extend(choices.map(|choice| [before, choice.trim(), after].concat()));
        } else {
            expanded.push(normalise_separators(&composed(&text))?);
        }
        if expanded.len() + pending.len() > MAX_ALTERNATIVES {
            let reason = format!("has more than {MAX_ALTERNATIVES} alternatives");
            return Err(refusal(pattern, &reason).hint("use `*`, or several patterns"));
        }
    }
    Ok(expanded)
}

/// The positions of the `{`, commas and `}` of the first outermost group, or `None` if the braces
/// do not pair up. Braces with no comma are literal: `{{template}}/` is a real folder name.
fn first_brace_group(pattern: &str) -> Option<Vec<usize>> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut first = Vec::new();
    for (at, c) in pattern.char_indices() {
        match (c, open.last_mut()) {
            ('{', _) => open.push(vec![at]),
            (',', Some(marks)) => marks.push(at),
            ('}', _) => {
                let mut marks = open.pop()?;
                marks.push(at);
                if marks.len() > 2 && first.first().is_none_or(|&start| marks[0] < start) {
                    first = marks;
                }
            }
            _ => {}
        }
    }
    open.is_empty().then_some(first)
}
