//! Completes a contract into source that its grammar accepts. A contract may leave out bodies
//! and semicolons, and write `...`. No edit adds a line, so errors keep their line numbers.

use std::ops::Range;

use super::edits::Edits;
use super::lexical::{LexicalStyle, first_word, is_word_char, words};

/// Stands for the `...` that ends a list. As a comment, it is legal in any list.
pub const LIST_ELLIPSIS: &str = "/*…*/";
/// Stands for `...` as a value.
pub const VALUE_ELLIPSIS: &str = "__any__";
/// Marks a declaration that the contract wrote without an owner.
pub const OWNERLESS_MARK: &str = "__bare__";
/// The body of a type whose members the contract leaves out.
pub const ELLIPSIS_BODY: &str = " {/*…*/}";

/// Turns the marks above back into what the contract wrote, for a message.
pub fn remove_marks(text: &str) -> String {
    text.replace(ELLIPSIS_BODY, "")
        .replace(LIST_ELLIPSIS, "...")
        .replace(VALUE_ELLIPSIS, "...")
        .replace(&format!("function {OWNERLESS_MARK}"), "")
}

/// Replaces each `...` that ends a list or stands for a value.
pub fn mark_ellipses(text: &str, lexical_style: LexicalStyle) -> String {
    let masked = lexical_style.mask(text);
    let mut edits = Edits::default();
    for (at, _) in masked.match_indices("...") {
        let (before, after) = (masked[..at].trim_end(), &masked[at + 3..]);
        let closer = after.trim_start_matches(|letter: char| {
            letter.is_whitespace() || matches!(letter, ',' | ';')
        });
        if ["=", "=>", "export default"].iter().any(|lead| before.ends_with(lead)) {
            edits.replace(at..at + 3, VALUE_ELLIPSIS);
        } else if closer.starts_with('}')
            || (lexical_style == LexicalStyle::Rust && closer.starts_with(')'))
        {
            let gap = &after[..after.len() - closer.len()];
            edits.replace(
                at..at + 3 + gap.len(),
                &format!("{LIST_ELLIPSIS}{}", "\n".repeat(gap.matches('\n').count())),
            );
        }
    }
    edits.apply(text)
}

/// One declaration of a language with braces, with comments and strings masked.
pub struct Statement<'a> {
    /// Where it starts, attributes included.
    pub start: usize,
    /// Where `code` starts.
    pub code_start: usize,
    /// What follows the attributes, without the final `;`.
    pub code: &'a str,
    /// The final `;`, or an empty range where it would be.
    pub terminator: Range<usize>,
    /// If it ends with a block in braces, the range between them.
    pub block: Option<Range<usize>>,
    /// The keyword of the declaration that it is in; empty at the top level.
    pub owner: &'static str,
    pub is_first: bool,
}

impl Statement<'_> {
    /// The first of `keywords` among the words before any parameter list, value or body.
    pub fn keyword(&self, keywords: &[&'static str]) -> Option<&'static str> {
        let code = self.code.strip_prefix("pub(").unwrap_or(self.code);
        let lead = code.split(['(', '=', '{', '<']).next().unwrap_or_default();
        words(lead).find_map(|word| keywords.iter().copied().find(|keyword| *keyword == word))
    }

    /// Ends it with `ending`, in place of any `;`.
    pub fn end_with(&self, ending: &str, edits: &mut Edits) {
        edits.replace(self.terminator.clone(), ending);
    }
}

/// Calls `finish` on each top-level statement, and on those inside any for which it returns a
/// keyword. A line that starts with one of `starters` starts a statement even after a comma.
pub fn edit_statements(
    text: &str,
    lexical_style: LexicalStyle,
    starters: &[&str],
    finish: impl Fn(&Statement, &mut Edits) -> Option<&'static str>,
) -> String {
    let masked = lexical_style.mask(text);
    let mut edits = Edits::default();
    let mut lists = vec![(0..masked.len(), "")];
    while let Some((list, owner)) = lists.pop() {
        let source = &masked[..list.end];
        let mut start = skip_space(source, list.start);
        let first = start;
        while start < list.end {
            let at = skip_attributes(source, start);
            let (end, block) = statement_end(source, at, starters);
            let next = skip_space(source, end);
            let terminator =
                if source[next..].starts_with(';') { next..next + 1 } else { end..end };
            let after = terminator.end;
            let statement = Statement {
                start,
                code_start: at,
                code: &source[at..end],
                terminator,
                block,
                owner,
                is_first: start == first,
            };
            if !statement.code.is_empty()
                && let Some(keyword) = finish(&statement, &mut edits)
            {
                lists.extend(statement.block.map(|block| (block, keyword)));
            }
            start = skip_space(source, after);
        }
    }
    edits.apply(text)
}

fn skip_space(source: &str, at: usize) -> usize {
    source.len() - source[at..].trim_start().len()
}

/// The offset after the bracket that closes the one at `open`.
pub fn skip_brackets(source: &str, open: usize) -> usize {
    let mut depth = 0;
    let length = source[open..].bytes().position(|byte| {
        depth += i32::from(b"([{".contains(&byte)) - i32::from(b")]}".contains(&byte));
        depth == 0
    });
    length.map_or(source.len(), |length| open + length + 1)
}

/// Skips `#[…]`, `[…]`, `@Name(…)` and preprocessor lines.
fn skip_attributes(source: &str, mut at: usize) -> usize {
    loop {
        let rest = &source[at..];
        if let Some(opener) = ["#[", "#![", "["].into_iter().find(|opener| rest.starts_with(opener))
        {
            at = skip_brackets(source, at + opener.len() - 1);
        } else if rest.starts_with('#') {
            at += rest.find('\n').unwrap_or(rest.len());
        } else if rest.starts_with('@') && !rest.starts_with("@interface") {
            at = source.len()
                - rest[1..]
                    .trim_start_matches(|letter| is_word_char(letter) || letter == '.')
                    .len();
            if source[at..].starts_with('(') {
                at = skip_brackets(source, at);
            }
        } else {
            return at;
        }
        at = skip_space(source, at);
    }
}

/// Where the code that starts at `start` ends, and the braces that it ends with.
fn statement_end(source: &str, start: usize, starters: &[&str]) -> (usize, Option<Range<usize>>) {
    let (mut at, mut end, mut angles, mut block) = (start, start, 0_usize, None);
    while let Some(letter) = source[at..].chars().next() {
        if letter == ';' {
            break;
        }
        if letter.is_whitespace() {
            let next = skip_space(source, at);
            let may_end = angles == 0 && (block.is_some() || source[at..next].contains('\n'));
            if may_end && !statement_continues(&source[start..end], &source[next..], starters) {
                break;
            }
            at = next;
            continue;
        }
        match letter {
            '<' if source[..at].ends_with(is_word_char) => angles += 1,
            '>' if !source[..at].ends_with(['-', '=']) => angles = angles.saturating_sub(1),
            _ => {}
        }
        end = if matches!(letter, '(' | '[' | '{') {
            skip_brackets(source, at)
        } else {
            at + letter.len_utf8()
        };
        block = (letter == '{' && source[..end].ends_with('}')).then(|| at + 1..end - 1);
        at = end;
    }
    (end, block)
}

fn statement_continues(before: &str, after: &str, starters: &[&str]) -> bool {
    const JOINERS: [&str; 5] = ["where", "extends", "implements", "throws", "permits"];
    let last_word = before.rsplit(|letter| !is_word_char(letter)).next().unwrap_or_default();
    if before.ends_with(',') {
        return !(starters.contains(&first_word(after)) || after.starts_with('#'));
    }
    before.ends_with(['=', '|', '&', ':', '+', '.', '?'])
        || before.ends_with("->")
        || before.ends_with("=>")
        || after.starts_with(['|', '&', '.', '?', ':', '=', '>', '{', '+', ',', '-'])
        || JOINERS.contains(&last_word)
        || JOINERS.contains(&first_word(after))
}
