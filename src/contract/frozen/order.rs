//! The order of fields and variants, where users can tell it.

use std::collections::HashMap;

use crate::contract::decl_ref::DeclRef;
use crate::contract::model::{Kind, mark};
use crate::contract::resolve::Shape;
use crate::contract::term::Term;

/// The first field or variant whose number, position or order changed, where users rely on that.
pub fn first_displaced(old: &Shape, new: &Shape) -> Option<(DeclRef, DeclRef, String)> {
    let is_numbered = old.has_mark(mark::NUMBERED) && new.has_mark(mark::NUMBERED);
    let is_positional = old.has_mark(mark::POSITIONAL) && old.decl.decl().kind != Kind::Enum;
    if !(is_numbered || is_positional || old.has_mark(mark::ORDERED)) {
        return None;
    }
    let (before, after) = (old.fields(), new.fields());
    let (old_numbers, new_numbers) = (numbers(old), numbers(new));
    let places: HashMap<_, _> = after.iter().enumerate().map(|(at, it)| (&it.name, at)).collect();
    let mut previous: Option<(usize, &str)> = None;
    before.iter().enumerate().find_map(|(was, field)| {
        let at = *places.get(&field.name)?;
        let overtaken = previous.replace((at, &field.name)).filter(|(other, _)| *other > at);
        let what = match overtaken {
            _ if is_numbered && old_numbers[was].0 != new_numbers[at].0 => {
                format!(
                    "the value is `{}`, the base has `{}`",
                    new_numbers[at].1, old_numbers[was].1
                )
            }
            _ if is_positional && was != at && field.decl.visibility().is_public() => {
                format!("it is field {}, in the base it is field {}", at + 1, was + 1)
            }
            Some((_, other)) if old.has_mark(mark::ORDERED) => {
                format!("it now comes before `{other}`, which changes their order")
            }
            _ => return None,
        };
        Some((field.decl.clone(), after[at].decl.clone(), what))
    })
}

/// The value of each field, and its text. One that has none is one more than the one before.
fn numbers(shape: &Shape) -> Vec<((Option<Term>, i128), String)> {
    let (mut start, mut text, mut count) = (None, "", -1_i128);
    let mut numbers = Vec::new();
    for field in shape.fields() {
        count = count.saturating_add(1);
        if let Some(value) = &field.decl.decl().value {
            let digits = value
                .term
                .leaves()
                .into_iter()
                .map(|it| if let Term::Token(it) = it { it } else { "?" });
            (start, text, count) = match digits.collect::<String>().parse() {
                Ok(number) => (None, "", number),
                Err(_) => (Some(value.term.clone()), value.text.as_str(), 0),
            };
        }
        let shown = match (text, count) {
            ("", _) => count.to_string(),
            (_, 0) => text.to_owned(),
            _ => format!("{text} + {count}"),
        };
        numbers.push(((start.clone(), count), shown));
    }
    numbers
}
