//! Tells code from comments and strings without a parser, for text that may not parse.

use bstr::ByteSlice;

/// The families of comment and string syntax.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LexicalStyle {
    /// `//`, `/* */`, and three kinds of quote.
    CLike,
    /// As `CLike`, but with lifetimes, raw strings and comments that nest.
    Rust,
    /// `#` comments.
    Python,
}

impl LexicalStyle {
    /// The text with comments turned into spaces and the inside of strings into `_`. Every byte
    /// keeps its offset.
    pub fn mask(self, text: &str) -> String {
        let (mut masked, mut at) = (text.as_bytes().to_vec(), 0);
        let is_mark = |byte: &u8| matches!(byte, b'/' | b'#' | b'"' | b'\'' | b'`');
        while let Some(skipped) = text.as_bytes()[at..].iter().position(is_mark) {
            let start = at + skipped;
            let (before, rest) = text.split_at(start);
            at = start + 1;
            if let Some(length) = self.comment_length(rest) {
                at = start + length;
                let blank = |it: &mut u8| *it = if *it == b'\n' { b'\n' } else { b' ' };
                masked[start..at].iter_mut().for_each(blank);
            } else if let Some(length) = self.string_length(before, rest) {
                at = start + length;
                masked[start + 1..at - 1].fill(b'_');
            }
        }
        bstr::ByteVec::into_string_lossy(masked)
    }

    /// The text on one line, without comments, for a message.
    pub fn one_line(self, text: &str) -> String {
        let mut line = String::new();
        let masked = self.mask(text);
        let mut gap = false;
        for (at, letter) in text.char_indices() {
            if masked.as_bytes()[at].is_ascii_whitespace() {
                gap = true;
                continue;
            }
            if std::mem::take(&mut gap) {
                if matches!(letter, ')' | ']') {
                    line.truncate(line.trim_end_matches(',').len());
                } else if !line.is_empty() && !line.ends_with(['(', '[']) {
                    line.push(' ');
                }
            }
            line.push(if letter == '\n' { ' ' } else { letter });
        }
        line
    }

    fn comment_length(self, text: &str) -> Option<usize> {
        if text.starts_with(if self == Self::Python { "#" } else { "//" }) {
            return Some(text.find('\n').unwrap_or(text.len()));
        }
        let inside = text.strip_prefix("/*").filter(|_| self != Self::Python)?;
        let (mut depth, mut at) = (1, 0);
        while depth > 0 {
            let Some(skipped) = inside.as_bytes()[at..].find_byteset("*/") else {
                return Some(text.len());
            };
            at += skipped;
            let step = match inside.get(at..at + 2) {
                Some("*/") => -1,
                Some("/*") if self == Self::Rust => 1,
                _ => 0,
            };
            depth += step;
            at += if step == 0 { 1 } else { 2 };
        }
        Some(at + 2)
    }

    /// The length of the string that `text` starts with, after the code `before`.
    fn string_length(self, before: &str, text: &str) -> Option<usize> {
        let quotes: &[&str] =
            if self == Self::Rust { &["\"", "'"] } else { &["\"\"\"", "'''", "\"", "'", "`"] };
        let quote = *quotes.iter().find(|quote| text.starts_with(**quote))?;
        let inside = &text[quote.len()..];
        if self == Self::Rust {
            let prefix = before.trim_end_matches('#');
            if quote == "'" && !inside.starts_with('\\') && inside.chars().nth(1) != Some('\'') {
                return None;
            } else if quote == "\"" && prefix.ends_with('r') {
                return Some(inside.find(&[quote, &before[prefix.len()..]].concat())? + 2);
            }
        }
        let (stops, mut at) = ([b'\\', b'\n', quote.as_bytes()[0]], 0);
        loop {
            at += inside.as_bytes().get(at..)?.find_byteset(stops)?;
            match inside.as_bytes()[at] {
                b'\\' => at += 2,
                b'\n' if quote == "'" || (quote == "\"" && self == Self::Python) => return None,
                _ if inside[at..].starts_with(quote) => return Some(at + 2 * quote.len()),
                _ => at += 1,
            }
        }
    }
}

pub fn is_word_char(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '$')
}

pub fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|letter| !is_word_char(letter)).filter(|word| !word.is_empty())
}

/// The word that the text starts with; empty if it starts with something else.
pub fn first_word(text: &str) -> &str {
    &text[..text.find(|letter| !is_word_char(letter)).unwrap_or(text.len())]
}
