//! Shrinks function bodies before parsing: they are most of a file, and parsing is most of the time.
//!
//! Bodies are found by indentation, which is only a guess. So a body is kept whenever a reader
//! could learn something from it, and an outline that does not parse cleanly is thrown away.

use super::lang::{Language, may_give_up};
use super::lexis::{Lexis, first_word};

/// Legal in a function body, and a syntax error in any list of members.
const STAND_IN: &str = "x.y();";
const RETURNING_STAND_IN: &str = "return x.y();";

/// What a function's header says about its body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Header {
    /// The result's type is written.
    Typed,
    /// Whether the body returns a value matters.
    Untyped,
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn is_code(line: &str) -> bool {
    let code = line.trim_start();
    !(code.is_empty() || ["//", "/*", "* ", "*/", "# "].iter().any(|mark| code.starts_with(mark)))
}

/// A line that is only a comment, and can be no part of a string's or another comment's end.
fn is_remark(language: &dyn Language, line: &str) -> bool {
    let code = line.trim_start();
    let marks: &[&str] =
        if language.lexis() == Lexis::Hash { &["# "] } else { &["// ", "///", "//!"] };
    marks.iter().any(|mark| code.starts_with(mark))
        && !code.contains("*/")
        && !code.trim_end().trim_end_matches([';', '#', ')', ',']).ends_with(['"', '\'', '`'])
}

/// The text with the same lines, but without remarks and with stand-ins for its function bodies.
pub fn outline(language: &dyn Language, text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    let mut outline = String::with_capacity(text.len() / 2);
    let (mut start, mut at) = (0, 0);
    while let Some(line) = lines.get(at) {
        outline.extend([if is_remark(language, line) { "" } else { line }, "\n"]);
        if language.openers().contains(&first_word(line.trim_start())) {
            start = at;
        }
        at += 1;
        let code = line.trim_end();
        if code.ends_with(['{', ':'])
            && let Some((stand_in, body)) = elide(language, &lines[start..at], &lines[at..])
        {
            let margin =
                body.iter().find(|line| is_code(line)).map_or("", |line| &line[..indent(line)]);
            outline.extend([margin, stand_in, &"\n".repeat(body.len())]);
            at += body.len();
        }
        if code.ends_with(['{', ':', '}', ';']) || !is_code(line) {
            start = at;
        }
    }
    outline
}

/// The stand-in for the body that follows `header`, and that body's lines.
fn elide<'a>(
    language: &dyn Language,
    header: &[&str],
    rest: &'a [&'a str],
) -> Option<(&'static str, &'a [&'a str])> {
    let joined = header.join("\n");
    let kind = language.function_header(joined.trim())?;
    let margin = header.iter().map(|line| indent(line)).min()?;
    let end = rest.iter().position(|line| !line.trim().is_empty() && indent(line) <= margin);
    let (body, after) = rest.split_at(end.unwrap_or(rest.len()));
    let count = |mark: &str| body.iter().map(|line| line.matches(mark).count()).sum::<usize>();
    let is_whole = if joined.trim_end().ends_with('{') {
        // A function that is an item of a list may be a default value, which is part of a signature.
        let is_item = |closer: &str| {
            closer == "}," || after.get(1).is_some_and(|next| next.trim_start().starts_with(')'))
        };
        let closer = after.first()?.trim();
        closer.starts_with('}') && !is_item(closer) && count("{") == count("}")
    } else {
        count("\"\"\"") % 2 == 0 && count("'''") % 2 == 0
    };
    let depth = indent(body.iter().find(|line| is_code(line))?);
    let starts_statement = |line: &&str| {
        is_code(line)
            && indent(line) == depth
            && !line.trim_start().starts_with([')', ']', '}', '{'])
    };
    if !is_whole || may_be_placeholder(&body[body.iter().rposition(starts_statement)?..]) {
        return None;
    }
    let gives_nothing = |line: &&str| {
        matches!(line.trim(), "return" | "return;")
            || !(line.contains("return") || line.contains("yield"))
    };
    if kind == Header::Typed || body.iter().all(gives_nothing) {
        return Some((STAND_IN, body));
    }
    let returns = |line: &&str| starts_statement(line) && line.trim_start().starts_with("return ");
    body.iter().any(returns).then_some((RETURNING_STAND_IN, body))
}

/// `lines` are those of a body's last statement, which may really be the end of some prose.
fn may_be_placeholder(lines: &[&str]) -> bool {
    let text = lines.join("\n");
    let first = first_word(text.trim_start());
    let is_prose = ["\"\"\"", "'''", "*/"].iter().any(|end| text.contains(end));
    let decides = matches!(first, "if" | "for" | "while" | "match" | "switch" | "try" | "return");
    is_prose || (!decides && (matches!(first, "" | "pass") || may_give_up(&text)))
}
