//! An accent can be one code point or two, and editors and file systems do not agree on which.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// The text in the form (NFC) in which names, patterns and paths are compared.
pub(in crate::plan) fn composed(text: &str) -> Cow<'_, str> {
    match text.is_ascii() || is_nfc(text) {
        true => Cow::Borrowed(text),
        false => Cow::Owned(text.nfc().collect()),
    }
}

pub(super) fn composed_path(path: &[u8]) -> Cow<'_, [u8]> {
    match path.is_ascii() {
        true => Cow::Borrowed(path),
        false => Cow::Owned(map_text(path, |text| text.nfc().collect())),
    }
}

/// A key that is equal for paths that differ only in letter case or Unicode form.
pub fn fold_path(path: &[u8]) -> Vec<u8> {
    if path.is_ascii() {
        return path.to_ascii_lowercase();
    }
    // The trip through upper case joins letters with two lower-case forms, such as σ and ς.
    map_text(path, |text| {
        let upper = text.nfd().flat_map(char::to_lowercase).flat_map(char::to_uppercase);
        upper.flat_map(char::to_lowercase).nfc().collect()
    })
}

/// Changes the parts of a path that are text, and keeps any other bytes.
fn map_text(path: &[u8], change: impl Fn(&str) -> String) -> Vec<u8> {
    let mut changed = Vec::with_capacity(path.len());
    for chunk in path.utf8_chunks() {
        changed.extend_from_slice(change(chunk.valid()).as_bytes());
        changed.extend_from_slice(chunk.invalid());
    }
    changed
}
