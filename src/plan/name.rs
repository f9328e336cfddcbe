//! Names of runs and slices, which become folder names, ref components and arguments.

use unicode_normalization::char::is_combining_mark;

use super::error::Problem;
use super::pattern::composed;

/// The name of a run whose plan has neither a `name` nor a usable file name.
pub(super) const DEFAULT: &str = "slices";

/// Leaves room for `<repo>.<run>.<slice>` in a file name of 255 bytes.
const MAX_BYTES: usize = 64;

/// The name in its stored Unicode form, or why it cannot be one.
pub(super) fn checked(name: &str) -> Result<String, Problem> {
    let name = composed(name);
    match flaw(&name) {
        None => Ok(name.into_owned()),
        Some(flaw) => Err(Problem::new(format!("the name {name:?} {flaw}"))
            .hint(format!("use a name such as {:?}", made_valid(&name)))),
    }
}

/// The text itself if it is a valid name, or else a valid name that resembles it.
pub(crate) fn made_valid(text: &str) -> String {
    let text = composed(text);
    if flaw(&text).is_none() {
        return text.into_owned();
    }
    let words = text.split(|c| !is_word_char(c)).filter(|w| !w.is_empty());
    let joined = words.collect::<Vec<_>>().join("-");
    let name = joined.trim_start_matches(|c: char| !c.is_alphanumeric());
    match &name[..name.floor_char_boundary(MAX_BYTES)] {
        "" => DEFAULT.to_owned(),
        name => name.to_owned(),
    }
}

/// The name of one of a slice's competing attempts, which no slice can have. They count from 1.
pub(crate) fn attempt_name(slice: &str, number: u32) -> String {
    format!("{slice}@{number}")
}

/// The slice and the number in the name of an attempt. Any other name is that of a slice.
pub(crate) fn split_attempt(name: &str) -> (&str, Option<u32>) {
    let split = name.split_once('@').and_then(|(slice, it)| Some((slice, it.parse().ok()?)));
    split.filter(|it| it.1 > 0).map_or((name, None), |(slice, number)| (slice, Some(number)))
}

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || is_combining_mark(c) || c == '_'
}

fn flaw(name: &str) -> Option<String> {
    let is_allowed = |c| is_word_char(c) || c == '-' || c == '.';
    if !name.starts_with(char::is_alphanumeric) {
        Some("must start with a letter or digit".to_owned())
    } else if let Some(c) = name.chars().find(|&c| !is_allowed(c)) {
        Some(format!("contains {c:?}; only letters, digits, `-`, `_` and `.` are allowed"))
    } else if name.contains("..") || name.ends_with('.') || name.ends_with(".lock") {
        Some("cannot be part of a git branch name".to_owned())
    } else if name.len() > MAX_BYTES {
        Some(format!("is longer than {MAX_BYTES} bytes"))
    } else {
        None
    }
}

/// The known word that `word` is most likely a slip for, if any is close.
pub(crate) fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let slips = (word.chars().count() / 3).max(1);
    let close = known.into_iter().filter_map(|candidate| {
        let lower = candidate.to_lowercase();
        let distance = strsim::osa_distance(&word, &lower);
        let extends = |long: &str, short: &str| short.len() >= 3 && long.starts_with(short);
        (distance <= slips || extends(&word, &lower) || extends(&lower, &word))
            .then_some((distance, candidate))
    });
    close.min_by_key(|&(distance, _)| distance).map(|(_, c)| c)
}

/// A hint for a word that is not among the `known` ones, which are called `plural`.
pub(super) fn suggestion(word: &str, plural: &str, known: &[&str]) -> String {
    const MAX_LISTED: usize = 16;
    if let Some(near) = nearest(word, known.iter().copied()) {
        return format!("did you mean `{near}`?");
    }
    let listed = known[..known.len().min(MAX_LISTED)].join("`, `");
    let more = if known.len() > MAX_LISTED { "…" } else { "" };
    format!("the {plural} are `{listed}`{more}")
}
