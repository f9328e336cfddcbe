//! Tells code from comments and strings without a parser, for text that may not parse.

/// The families of comment and string syntax.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lexis {
    /// `//`, `/* */`, and three kinds of quote.
    Slashes,
    /// As `Slashes`, but `'` may begin a lifetime.
    Lifetimes,
    /// `#` comments.
    Hash,
}

impl Lexis {
    /// The text with comments turned into spaces and the inside of strings into `_`. Every byte
    /// keeps its offset.
    pub fn mask(self, text: &str) -> String {
        let mut masked = String::with_capacity(text.len());
        let mut rest = text;
        while let Some(next) = rest.chars().next() {
            let length = if let Some(length) = self.comment(rest) {
                masked.extend(
                    rest[..length].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }),
                );
                length
            } else if let Some(length) = self.string(rest) {
                masked.extend(
                    [next].into_iter().chain(std::iter::repeat_n('_', length - 2)).chain([next]),
                );
                length
            } else {
                masked.push(next);
                next.len_utf8()
            };
            rest = &rest[length..];
        }
        masked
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

    fn comment(self, text: &str) -> Option<usize> {
        if text.starts_with(if self == Self::Hash { "#" } else { "//" }) {
            return Some(text.find('\n').unwrap_or(text.len()));
        }
        let inside = text.strip_prefix("/*").filter(|_| self != Self::Hash)?;
        Some(inside.find("*/").map_or(text.len(), |end| end + 4))
    }

    fn string(self, text: &str) -> Option<usize> {
        let quote =
            ["\"\"\"", "'''", "\"", "'", "`"].into_iter().find(|quote| text.starts_with(quote))?;
        let inside = &text[quote.len()..];
        if self == Self::Lifetimes
            && quote == "'"
            && !inside.starts_with('\\')
            && inside.chars().nth(1) != Some('\'')
        {
            return None;
        }
        let mut letters = inside.char_indices();
        while let Some((at, letter)) = letters.next() {
            match letter {
                '\\' => _ = letters.next(),
                '\n' if quote == "'" => return None,
                _ if inside[at..].starts_with(quote) => return Some(at + 2 * quote.len()),
                _ => {}
            }
        }
        None
    }
}

pub fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '$')
}

pub fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|letter| !is_word(letter)).filter(|word| !word.is_empty())
}

/// The word that the text starts with; empty if it starts with something else.
pub fn first_word(text: &str) -> &str {
    &text[..text.find(|letter| !is_word(letter)).unwrap_or(text.len())]
}
