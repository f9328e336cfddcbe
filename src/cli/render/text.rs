//! Small pieces of text: escaping what came from outside, counts, sizes and times.

use std::borrow::Borrow;

use slicetree::report::is_unprintable;

/// Text that stays on its line and shows what it holds.
pub fn escape(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// A line of a file, in which a tab is only indentation.
pub fn code(line: &str) -> String {
    escape(&line.replace('\t', "    "))
}

/// A line that a program printed, as its terminal would have ended up showing it, without color.
pub fn logged(line: &str) -> String {
    let last_draw = line.trim_end().rsplit('\r').next().unwrap_or_default();
    code(&anstream::adapter::strip_str(last_draw).to_string())
}

/// Splits a message at its backticks. Each piece comes with whether it stood between two.
pub fn spans(message: &str) -> Vec<(&str, bool)> {
    if message.matches('`').count() % 2 == 1 {
        return vec![(message, false)];
    }
    message.split('`').zip([false, true].into_iter().cycle()).collect()
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a", "a and b", "a, b and c"; a long list is cut.
pub fn list<S: Borrow<str>>(names: &[S]) -> String {
    const MOST: usize = 8;
    match names {
        [] => String::new(),
        [only] => only.borrow().to_owned(),
        _ if names.len() > MOST => {
            format!("{} and {} more", names[..MOST - 1].join(", "), names.len() - MOST + 1)
        }
        [rest @ .., last] => format!("{} and {}", rest.join(", "), last.borrow()),
    }
}

/// Puts a blank line between the parts that are not empty. Each ends in a newline.
pub fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

/// "977 B", "2.0 KiB".
pub fn size(bytes: u64) -> String {
    match bytes.max(1).ilog(1024).min(4) {
        0 => format!("{bytes} B"),
        power => {
            let unit = ["KiB", "MiB", "GiB", "TiB"][power as usize - 1];
            format!("{:.1} {unit}", bytes as f64 / 1024_u64.pow(power) as f64)
        }
    }
}

/// In its largest unit: "40s", "3h", "2days".
pub fn age(seconds: u64) -> String {
    let exact = humantime::format_duration(std::time::Duration::from_secs(seconds)).to_string();
    exact.split(' ').next().unwrap_or_default().to_owned()
}

/// As much of a commit's id as git needs.
pub fn short(commit: &str) -> &str {
    commit.get(..12).unwrap_or(commit)
}

/// "0.4s", "21.5s", "3m 12s".
pub fn time(seconds: f64) -> String {
    match seconds < 60.0 {
        true => format!("{seconds:.1}s"),
        false => {
            humantime::format_duration(std::time::Duration::from_secs(seconds as u64)).to_string()
        }
    }
}
