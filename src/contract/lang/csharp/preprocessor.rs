//! Conditional compilation. Which symbols are defined is unknown, and two branches together may
//! not parse, so a file is read once with every first branch, once with every second, and so on.

use std::borrow::Cow;

use crate::contract::lexical::first_word;

const MAX_VARIANTS: usize = 4;

pub fn variants(text: &str) -> Vec<Cow<'_, str>> {
    if !text.contains('#') {
        return vec![text.into()];
    }
    let mut variants = Vec::<Cow<str>>::new();
    for choice in 0..MAX_VARIANTS {
        let variant = keep_branch(text, choice);
        if variants.last().is_some_and(|last| *last == variant) {
            break;
        }
        variants.push(variant.into());
    }
    variants
}

/// Keeps branch number `choice` of each `#if`, or its last if it has fewer.
fn keep_branch(text: &str, choice: usize) -> String {
    let mut lines: Vec<_> = text.lines().collect();
    // For each open `#if`, the line of each of its directives and whether that branch can be taken.
    let mut open = Vec::<Vec<(usize, bool)>>::new();
    for at in 0..lines.len() {
        let Some(directive) = lines[at].trim().strip_prefix('#').map(str::trim_start) else {
            continue;
        };
        let word = first_word(directive);
        let branch = (at, directive[word.len()..].trim() != "false");
        match (word, open.last_mut()) {
            ("if", _) => open.push(vec![branch]),
            ("elif" | "else", Some(branches)) => branches.push(branch),
            ("endif", Some(branches)) => {
                let kept = branches
                    .iter()
                    .filter(|(_, possible)| *possible)
                    .take(choice + 1)
                    .last()
                    .copied();
                branches.push(branch);
                for pair in branches.windows(2).filter(|pair| Some(pair[0]) != kept) {
                    lines[pair[0].0..pair[1].0].fill("");
                }
                open.pop();
            }
            ("nullable" | "pragma" | "region" | "endregion", _) => {}
            _ => continue,
        }
        lines[at] = "";
    }
    lines.join("\n") + "\n"
}
