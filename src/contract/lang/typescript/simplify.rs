//! Rewrites valid TypeScript that the grammar cannot read. Every byte keeps its offset.

use crate::contract::lexis::{Lexis, first_word, is_word};
use crate::contract::sketch::Edits;

pub fn simplify(text: &str) -> Option<String> {
    let masked = Lexis::Slashes.mask(text);
    let mut edits = Edits::default();
    for word in ["in", "out", "type"] {
        for (at, _) in masked.match_indices(word) {
            let (before, after) = (&masked[..at], &masked[at + word.len()..]);
            if !before.ends_with(is_word) && is_unknown_modifier(before.trim_end(), word, after) {
                edits.blank(text, at..at + word.len());
            }
        }
    }
    let mut start = 0;
    for line in masked.split_inclusive('\n') {
        let code = line.trim_start_matches([' ', '\t']);
        if code.len() < line.len()
            && looks_like_continuation(code)
            && is_complete(masked[..start].trim_end())
        {
            edits.replace(start..start + 1, ";");
        }
        start += line.len();
    }
    edits.apply_any(text)
}

/// The variance in `<in T, out U>`, and `type` in `export type *`.
fn is_unknown_modifier(before: &str, word: &str, after: &str) -> bool {
    let next = after.trim_start();
    if word == "type" {
        return before.ends_with("export") && next.starts_with('*');
    }
    let starts_parameter = before.trim_end_matches("in").trim_end().ends_with(['<', ',']);
    starts_parameter
        && next.len() < after.len()
        && !matches!(first_word(next), "" | "extends" | "as" | "in" | "of")
}

/// A member that, with no semicolon before it, the grammar takes for more of the one before.
fn looks_like_continuation(code: &str) -> bool {
    let word = first_word(code);
    code.starts_with('<')
        || (matches!(word, "in" | "instanceof") && code[word.len()..].starts_with([':', '?', '(']))
}

fn is_complete(before: &str) -> bool {
    before.ends_with(|last| is_word(last) || matches!(last, '>' | ']' | ')' | '}' | '"' | '\''))
        && !before.ends_with("=>")
}
