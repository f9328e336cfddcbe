//! Shrinks function bodies before parsing: they are most of a file, and parsing is most of the
//! time.
//!
//! Unless the language has an exact way, bodies are found by indentation, which is only a guess.
//! So a body is kept whenever a reader could learn something from it, and an outline that does not
//! parse cleanly is thrown away.

use super::lang::{Language, has_placeholder_words};
use super::lexical::{LexicalStyle, first_word};

/// Legal in a function body but not in a list of members, so a block that is mistaken for a body
/// gives a syntax error, and the outline is thrown away.
const DUMMY_BODY: &str = "x.y();";
const RETURNING_DUMMY_BODY: &str = "return x.y();";

/// Whether a function's header states its return type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReturnType {
    /// The body has no effect on the signature.
    Written,
    /// The outline must preserve whether the body returns a value.
    Inferred,
}

fn indent_width(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

fn is_code(line: &str) -> bool {
    let code = line.trim_start();
    !(code.is_empty() || ["//", "/*", "* ", "*/", "# "].iter().any(|mark| code.starts_with(mark)))
}

/// Whether the line is only a comment. One that might close a string or a block comment is kept.
fn is_removable_comment(line: &str, in_block_comment: bool) -> bool {
    let code = line.trim_ascii();
    (["// ", "///", "//!"].iter().any(|mark| code.starts_with(mark))
        || (in_block_comment && code.starts_with('*')))
        && !code.contains("*/")
        && !code.trim_end_matches([';', '#', ')', ',']).ends_with(['"', '\'', '`'])
}

/// Python's text with the same lines, but with no comment on a line of its own, and with each
/// docstring emptied.
fn without_prose(text: &str) -> String {
    let (masked, mut kept) = (LexicalStyle::Python.mask(text), String::with_capacity(text.len()));
    let (mut at, mut depth, mut is_continued) = (0, 0_usize, false);
    for line in masked.split_inclusive('\n') {
        let (written, code) = (&text[at..at + line.len()], line.trim_ascii());
        at += line.len();
        let string = code.strip_prefix('r').unwrap_or(code).strip_prefix('"');
        let is_docstring = !is_continued
            && written.contains("\"\"\"")
            && string.is_some_and(|rest| rest.find('"').is_some_and(|end| end + 1 == rest.len()));
        if is_docstring {
            let ends = "\n".repeat(written.lines().count());
            kept.extend([&line[..indent_width(line)], "\"\"", &ends]);
        } else {
            kept.push_str(if code.is_empty() { "\n" } else { written });
        }
        depth += code.matches(['(', '[', '{']).count();
        depth = depth.saturating_sub(code.matches([')', ']', '}']).count());
        is_continued = depth > 0 || code.ends_with('\\');
    }
    kept
}

/// The text with the same lines, but with comments removed and function bodies replaced by dummies.
pub fn outline(language: &dyn Language, text: &str) -> String {
    if let Some(outline) = language.exact_outline(text) {
        return outline;
    }
    let is_python = language.rules().lexical_style == LexicalStyle::Python;
    let code = is_python.then(|| without_prose(text));
    let lines: Vec<_> = code.as_deref().unwrap_or(text).lines().collect();
    let mut outline = String::with_capacity(text.len() / 2);
    let (mut start, mut at, mut in_comment) = (0, 0, false);
    while let Some(line) = lines.get(at) {
        let is_removed = !is_python && is_removable_comment(line, in_comment);
        outline.extend([if is_removed { "" } else { line }, "\n"]);
        in_comment = matches!(line.trim_ascii(), "/*" | "/**") || (in_comment && is_removed);
        if language.rules().declaration_starters.contains(&first_word(line.trim_start())) {
            start = at;
        }
        at += 1;
        let code = line.trim_end();
        if code.ends_with(['{', ':'])
            && let Some((dummy, body)) = replaceable_body(language, &lines[start..at], &lines[at..])
        {
            let margin = body
                .iter()
                .find(|line| is_code(line))
                .map_or("", |line| &line[..indent_width(line)]);
            outline.extend([margin, dummy, &"\n".repeat(body.len())]);
            at += body.len();
        }
        if code.ends_with(['{', ':', '}', ';']) || !is_code(line) {
            start = at;
        }
    }
    outline
}

/// The dummy for the body that follows `header`, and that body's lines. `None` if it must be kept.
fn replaceable_body<'a>(
    language: &dyn Language,
    header: &[&str],
    rest: &'a [&'a str],
) -> Option<(&'static str, &'a [&'a str])> {
    let joined = header.join("\n");
    let kind = language.function_header(joined.trim())?;
    let margin = header.iter().map(|line| indent_width(line)).min()?;
    let end = rest.iter().position(|line| indent_width(line) <= margin && !line.trim().is_empty());
    let (body, after) = rest.split_at(end.unwrap_or(rest.len()));
    let is_whole = if joined.trim_end().ends_with('{') {
        // A function that is an item of a list may be a default value, which is part of a
        // signature.
        let is_item = |closer: &str| {
            closer == "}," || after.get(1).is_some_and(|next| next.trim_start().starts_with(')'))
        };
        let closer = after.first()?.trim();
        closer.starts_with('}') && !is_item(closer) && is_balanced(body)
    } else {
        let count = |mark: &str| -> usize {
            let likely = body.iter().filter(|line| line.contains(mark));
            likely.map(|line| line.matches(mark).count()).sum()
        };
        count("\"\"\"") % 2 == 0 && count("'''") % 2 == 0
    };
    let depth = indent_width(body.iter().find(|line| is_code(line))?);
    let starts_statement = |line: &&str| {
        is_code(line)
            && indent_width(line) == depth
            && !line.trim_start().starts_with([')', ']', '}', '{'])
    };
    if !is_whole || may_be_placeholder(&body[body.iter().rposition(starts_statement)?..]) {
        return None;
    }
    let returns_nothing = |line: &&str| {
        matches!(line.trim(), "return" | "return;")
            || !(line.contains("return") || line.contains("yield"))
    };
    if kind == ReturnType::Written || body.iter().all(returns_nothing) {
        return Some((DUMMY_BODY, body));
    }
    let returns = |line: &&str| {
        let rest = line.trim_start().strip_prefix("return ").filter(|_| starts_statement(line));
        rest.is_some_and(|rest| !rest.trim_start().starts_with(['#', '/', ';']))
    };
    body.iter().any(returns).then_some((RETURNING_DUMMY_BODY, body))
}

/// Whether each brace is closed, and none before it is opened, as in `} void next() {`.
fn is_balanced(lines: &[&str]) -> bool {
    let mut bytes = lines.iter().flat_map(|line| line.bytes());
    let step = |depth: usize, byte| match byte {
        b'{' => Some(depth + 1),
        b'}' => depth.checked_sub(1),
        _ => Some(depth),
    };
    bytes.try_fold(0, step) == Some(0)
}

/// `lines` look like a body's last statement. If they are in fact the end of a docstring or block
/// comment, the real last statement is unknown, so the answer is yes.
fn may_be_placeholder(lines: &[&str]) -> bool {
    let text = lines.join("\n");
    let first = first_word(text.trim_start());
    let is_prose = ["\"\"\"", "'''", "*/"].iter().any(|end| text.contains(end));
    let branches = matches!(first, "if" | "for" | "while" | "match" | "switch" | "try" | "return");
    is_prose || (!branches && (matches!(first, "" | "pass") || has_placeholder_words(&text)))
}
