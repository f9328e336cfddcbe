//! Rewrites valid TypeScript that the grammar cannot read. Every byte keeps its offset.

use crate::contract::edits::Edits;
use crate::contract::lexical::{LexicalStyle, first_word, is_word_char};

pub fn rewrite(text: &str) -> Option<String> {
    let masked = LexicalStyle::CLike.mask(text);
    let mut edits = Edits::default();
    for word in ["in", "out", "type"] {
        for (at, _) in masked.match_indices(word) {
            let (before, after) = (&masked[..at], &masked[at + word.len()..]);
            if !before.ends_with(is_word_char)
                && is_unknown_modifier(before.trim_end(), word, after)
            {
                edits.blank(text, at..at + word.len());
            }
        }
    }
    // The grammar rejects `import('a').B` inside a larger type, so it becomes the name `_mport.B`.
    for (at, word) in masked.match_indices("import(") {
        let open = at + word.len() - 1;
        let Some(length) = masked[open..].find(')') else { break };
        let (argument, end) = (masked[open + 1..open + length].trim(), open + length + 1);
        if !masked[..at].ends_with(is_word_char)
            && argument.starts_with(['"', '\''])
            && argument.trim_matches(['"', '\'', '_']).is_empty()
            && masked[end..].trim_start().starts_with('.')
        {
            edits.replace(at..at + 1, "_");
            edits.blank(text, open..end);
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
    edits.apply_if_any(text)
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

/// Whether the grammar would read this member as part of the previous one, if no `;` is between.
fn looks_like_continuation(code: &str) -> bool {
    // The grammar sees an operator wherever no letter follows one, as in `in2` and `in_use`.
    let is_name = |operator| {
        code.strip_prefix(operator).is_some_and(|rest: &str| {
            rest.starts_with(|next: char| next.is_ascii_digit() || "_$(<".contains(next))
                || rest.trim_start().starts_with([':', '?', '='])
        })
    };
    code.starts_with('<') || is_name("in") || is_name("instanceof")
}

fn is_complete(before: &str) -> bool {
    before
        .ends_with(|last| is_word_char(last) || matches!(last, '>' | ']' | ')' | '}' | '"' | '\''))
        && !before.ends_with("=>")
}
