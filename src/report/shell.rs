//! Quoting for commands that a reader pastes into a shell.

use std::path::Path;

/// Whether a terminal would obey this character, or reorder text for it, instead of showing it.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One word of a command. It holds no backtick and nothing unprintable, so it is shown as it is.
pub fn quote(word: impl AsRef<[u8]>) -> String {
    let word = word.as_ref();
    // A command substitution drops a final newline, so only plain quotes can keep one.
    let is_showable =
        |text: &&str| text.ends_with('\n') || !text.contains(|c| c == '`' || is_unprintable(c));
    if let Some(quoted) =
        str::from_utf8(word).ok().filter(is_showable).and_then(|text| shlex::try_quote(text).ok())
    {
        return quoted.into();
    }
    let spell = |&byte: &u8| {
        if byte.is_ascii_alphanumeric() || b"/._ ".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("\\{byte:03o}")
        }
    };
    format!("\"$(printf '{}')\"", word.iter().map(spell).collect::<String>())
}

/// As [`quote`], for a path.
pub(crate) fn quote_path(path: &Path) -> String {
    quote(path.as_os_str().as_encoded_bytes())
}
