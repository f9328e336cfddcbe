//! Colors a patch, and keeps the files in it from driving the terminal.

use super::style::{BAD, CODE, GOOD, PLAIN, STRONG, paint as styled};
use super::text;

pub fn paint(patch: &str) -> String {
    let mut in_header = false;
    let lines = patch.lines().map(|line| {
        in_header = line.starts_with("diff ") || (in_header && !line.starts_with("@@"));
        let style = match line.bytes().next() {
            _ if in_header => STRONG,
            Some(b'@') => CODE,
            Some(b'+') => GOOD,
            Some(b'-') => BAD,
            _ => PLAIN,
        };
        // Tabs are kept, so that the patch can be copied.
        styled(style, line.split('\t').map(text::escape).collect::<Vec<_>>().join("\t")) + "\n"
    });
    lines.collect()
}
