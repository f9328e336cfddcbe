//! Tells code from comments and strings without a parser, for text that may not parse.

use bstr::ByteSlice;

/// The families of comment and string syntax.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LexicalStyle {
    /// `//`, `/* */`, and three kinds of quote.
    CLike,
    /// As `CLike`, but `'` may begin a lifetime.
    Rust,
    /// `#` comments.
    Python,
}

impl LexicalStyle {
    /// The text with comments turned into spaces and the inside of strings into `_`. Every byte
    /// keeps its offset.
    pub fn mask(self, text: &str) -> String {
        let mut masked = String::with_capacity(text.len());
        let mut rest = text;
        while let Some(at) = rest.as_bytes().find_byteset("/#\"'`") {
            masked.push_str(&rest[..at]);
            rest = &rest[at..];
            let length = if let Some(length) = self.comment_length(rest) {
                masked.extend(
                    rest[..length].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }),
                );
                length
            } else if let Some(length) = self.string_length(rest) {
                masked.extend([&rest[..1], &"_".repeat(length - 2), &rest[..1]]);
                length
            } else {
                masked.push_str(&rest[..1]);
                1
            };
            rest = &rest[length..];
        }
        masked + rest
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
        Some(inside.find("*/").map_or(text.len(), |end| end + 4))
    }

    fn string_length(self, text: &str) -> Option<usize> {
        let quote =
            ["\"\"\"", "'''", "\"", "'", "`"].into_iter().find(|quote| text.starts_with(quote))?;
        let inside = &text[quote.len()..];
        if self == Self::Rust
            && quote == "'"
            && !inside.starts_with('\\')
            && inside.chars().nth(1) != Some('\'')
        {
            return None;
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
