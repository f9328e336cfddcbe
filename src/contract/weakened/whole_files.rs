//! The rule for languages whose tests cannot be read: a test file may not just go.

use std::collections::HashSet;
use std::io;

use super::frameworks::{self, is_in_test_dir, is_test_name, stem};
use super::{is_data, text_of};
use crate::contract::Source;
use crate::contract::paths::file_name;

/// A list of the known kinds, because data and snapshots can have any extension.
const CODE: &str = "sh bash zsh fish ps1 bats t rb php pl lua r R jl c cc cpp cxx m mm swift kt \
    kts scala groovy clj cljs ex exs erl hs ml fs vb dart zig nim cr elm sol el vim tcl";

fn is_code(path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    frameworks::for_path(path).is_some() || CODE.split(' ').any(|known| known == extension)
}

/// Whether the file's name says that it is a test, and this build cannot look inside.
pub fn is_test(path: &str) -> bool {
    let is_named = is_test_name(stem(path)) || path.ends_with(".bats") || path.ends_with(".t");
    let is_support = stem(path).to_lowercase().split(['_', '-', '.']).any(|word| {
        matches!(
            word,
            "helper" | "helpers" | "util" | "utils" | "common" | "lib" | "run" | "runner"
        )
    });
    let is_test = match frameworks::for_path(path) {
        Some((language, _)) if language.grammar().is_some() => false,
        Some((_, framework)) if framework.feature == "rust" => is_named || is_in_test_dir(path),
        _ => is_named,
    };
    is_test && is_code(path) && !is_support && !is_data(path)
}

/// Whether the test file at `path` is deleted, and neither its name nor most of its lines are now
/// in other tests.
pub fn is_removed(
    before: &dyn Source,
    after: &dyn Source,
    changed: &[String],
    path: &str,
) -> io::Result<bool> {
    if !is_test(path) || after.id(path)?.is_some() {
        return Ok(false);
    }
    let lines = |source, path| {
        let text = text_of(source, path)?;
        let lines = text.lines().map(str::trim).filter(|line| {
            line.contains(char::is_alphanumeric) && !line.starts_with(['#', '/']) && *line != "end"
        });
        io::Result::Ok(HashSet::<String>::from_iter(lines.map(str::to_owned)))
    };
    let mut missing = lines(before, path)?;
    let count = missing.len();
    // A script needs no extension.
    let may_be_code = |path: &str| is_code(path) || !file_name(path).contains('.');
    for other in changed.iter().filter(|other| may_be_code(other) && !is_data(other)) {
        if is_test(other) || is_test_name(stem(other)) || is_in_test_dir(other) {
            if stem(other) == stem(path) && before.id(other)?.is_none() {
                return Ok(false);
            }
            missing = &missing - &(&lines(after, other)? - &lines(before, other)?);
        }
    }
    Ok(missing.len() * 2 > count)
}
