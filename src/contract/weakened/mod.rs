//! Finds the tests that a change removes, skips or leaves out. docs/tests.md gives the rules.

pub(super) mod frameworks;
mod reader;
mod rust_modules;
mod successors;
mod vocabulary;
mod whole_files;

use std::collections::BTreeSet;
use std::io;

use rayon::prelude::*;

use super::Source;
use super::lexical::words;
use super::paths::{ancestors, join, parent_dir};
use frameworks::stem;
use reader::{Test, TestFile, Words, spaced};
use successors::Placed;

/// A test that ran before a change and does not run after it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct WeakenedTest {
    /// The file that had a removed test, or that now has one that is skipped or left out.
    pub path: String,
    /// From 1: where a removed test was, where a skipped one is, or where the `.only` is.
    pub line: Option<usize>,
    /// The test's name, after those of its suites: `Store > adds`. `None` for the whole file.
    pub name: Option<String>,
    /// What was done to it.
    pub how: Weakening,
}

/// A way to stop a test from running.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Weakening {
    /// It is deleted, commented out, or where the runner does not find it.
    Removed,
    /// It, its suite or its file is skipped, or expected to fail.
    Skipped,
    /// A `.only` or the like leaves it out. Without a name, it leaves out the other files.
    Narrowed,
}

/// The tests of `before` that do not run in `after`, by path and line. `changed` has every path
/// that differs between the two. Tests may be moved, renamed, rewritten, split and merged.
pub fn weakened_tests(
    before: &dyn Source,
    after: &dyn Source,
    changed: &[String],
) -> io::Result<Vec<WeakenedTest>> {
    let mut found = Vec::new();
    let mut paths = BTreeSet::from_iter(changed.iter().cloned());
    for path in changed {
        if whole_files::is_removed(before, after, changed, path)? {
            found.push(whole_file(path, None, Weakening::Removed));
        }
        if path.ends_with(".rs") && cfg!(feature = "rust") {
            paths.extend(rust_modules::dropped(before, after, path)?);
        }
    }
    let paths = Vec::from_iter(paths);
    let read_all = |source| -> io::Result<Vec<_>> {
        paths.par_iter().map(|path| read(source, path)).collect()
    };
    let (old_files, mut new_files) = (read_all(before)?, read_all(after)?);
    for (path, file) in paths.iter().zip(&mut new_files) {
        if !file.tests.is_empty() && before.id(path)?.is_none() && is_stray(after, changed, path)? {
            *file = TestFile::default();
        }
    }
    let (old, new) = (placed(&old_files), placed(&new_files));
    let is_hidden = |file: usize, test: &Test| {
        let newly_broken = |&index: &usize| index == file || old_files[index].unread.is_none();
        (0..paths.len()).filter(newly_broken).any(|index| may_hide(&new_files[index], test))
    };
    let mut weakened = vec![Vec::new(); paths.len()];
    let mut surviving = vec![Vec::new(); paths.len()];
    let code = || Ok([code_of(before, &paths, &old_files)?, code_of(after, &paths, &new_files)?]);
    for (&(file, test), successor) in old.iter().zip(successors::find(&old, &new, code)?) {
        let (at, now, how) = match successor.map(|index| new[index]) {
            _ if test.off.is_some() || test.is_custom => continue,
            Some((at, now)) => (at, now, now.off),
            None if is_hidden(file, test) => (file, test, None),
            None => (file, test, Some(Weakening::Removed)),
        };
        match how {
            Some(how) => weakened[at].push((now, how)),
            None => surviving[file].push(test),
        }
    }
    for (index, path) in paths.iter().enumerate() {
        let (weakened, only) = (&weakened[index], new_files[index].only);
        if !weakened.is_empty() && surviving[index].is_empty() && after.id(path)?.is_none() {
            found.push(whole_file(path, None, Weakening::Removed));
            continue;
        }
        // A test that is gone while a subtest of it lives on was only a container.
        let is_container = |test| surviving[index].iter().any(|inner| is_inside(inner, test));
        let weakened =
            weakened.iter().filter(|(test, how)| *how != Weakening::Removed || !is_container(test));
        let weakened = Vec::from_iter(weakened.copied());
        for &(test, how) in &weakened {
            if !weakened.iter().any(|&(outer, same)| same == how && is_inside(test, outer)) {
                let name =
                    Vec::from_iter(test.suites.iter().chain([&test.name]).map(String::as_str));
                let line = if how == Weakening::Narrowed { only } else { Some(test.line) };
                found.push(WeakenedTest {
                    path: path.clone(),
                    line,
                    name: Some(name.join(" > ")),
                    how,
                });
            }
        }
        if only.is_some()
            && old_files.iter().all(|file| file.only.is_none())
            && weakened.iter().all(|(_, how)| *how != Weakening::Narrowed)
            && only_spans_files(after, path)?
        {
            found.push(whole_file(path, only, Weakening::Narrowed));
        }
    }
    found.sort_by(|one, other| (&one.path, one.line).cmp(&(&other.path, other.line)));
    found.dedup();
    Ok(found)
}

/// Whether the file has tests, skipped or not. A Rust file with inline tests does.
pub fn holds_tests(source: &dyn Source, path: &str) -> io::Result<bool> {
    if whole_files::is_test(path) {
        return Ok(source.id(path)?.is_some());
    }
    let file = read(source, path)?;
    Ok(file.tests.iter().any(|test| !test.is_custom)
        || (file.unread.is_some() && frameworks::is_test_name(stem(path))))
}

fn whole_file(path: &str, line: Option<usize>, how: Weakening) -> WeakenedTest {
    WeakenedTest { path: path.to_owned(), line, name: None, how }
}

/// Empty if there is no such file.
fn text_of(source: &dyn Source, path: &str) -> io::Result<String> {
    let bytes = source.read(path)?.unwrap_or_default();
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

/// Whether the file is an input of tests, or another project's, whatever it looks like.
fn is_data(path: &str) -> bool {
    path.split('/').rev().skip(1).map(|dir| dir.trim_matches('_')).any(|dir| {
        matches!(
            dir,
            "fixtures" | "testdata" | "test_data" | "snapshots" | "node_modules" | "vendor"
        )
    })
}

/// The tests that a runner finds in the file.
fn read(source: &dyn Source, path: &str) -> io::Result<TestFile> {
    if let Some((language, framework)) = frameworks::for_path(path)
        && language.grammar().is_some()
        && (framework.collects)(path)
        && !is_data(path)
        && let text = text_of(source, path)?
        && framework.telltales.iter().any(|telltale| text.contains(telltale))
        && (framework.feature != "rust" || rust_modules::is_compiled(source, path)?)
    {
        return Ok(reader::read(language, framework, &text));
    }
    Ok(TestFile::default())
}

/// The names in those of the files that are code under test, down to their first inline test.
fn code_of(source: &dyn Source, paths: &[String], files: &[TestFile]) -> io::Result<Words> {
    let mut names = Words::new();
    for (path, file) in paths.iter().zip(files) {
        if let Some((language, _)) = frameworks::for_path(path)
            && !(frameworks::is_test_name(stem(path)) || frameworks::is_in_test_dir(path))
        {
            let code = language.rules().lexical_style.mask(&text_of(source, path)?);
            let lines = code.lines().take(file.tests.first().map_or(usize::MAX, |it| it.line - 1));
            let telling = lines.flat_map(words).filter(|word| vocabulary::is_telling(word));
            names.extend(telling.map(str::to_owned));
        }
    }
    Ok(names)
}

/// Whether a new file lacks the kind of name that the tests beside it have, and no other changed
/// file brings it in.
fn is_stray(after: &dyn Source, changed: &[String], path: &str) -> io::Result<bool> {
    let is_usual = |path: &str| {
        frameworks::for_path(path)
            .is_some_and(|(_, framework)| (framework.is_usual_name)(stem(path)))
    };
    if is_usual(path)
        || path.contains("__tests__/")
        || !after.list(parent_dir(path))?.iter().any(|name| is_usual(name))
    {
        return Ok(false);
    }
    for other in changed.iter().filter(|other| *other != path && super::is_source(other)) {
        if text_of(after, other)?.contains(stem(path)) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Mocha and Playwright apply a `.only` to the whole run, and the others to its file.
fn only_spans_files(source: &dyn Source, path: &str) -> io::Result<bool> {
    for dir in ancestors(path) {
        if text_of(source, &join(dir, "package.json"))?.contains("\"mocha\"") {
            return Ok(true);
        }
    }
    Ok(text_of(source, path)?.contains("@playwright/test"))
}

fn placed(files: &[TestFile]) -> Vec<Placed<'_>> {
    let files = files.iter().enumerate();
    files.flat_map(|(index, file)| file.tests.iter().map(move |test| (index, test))).collect()
}

/// Whether the test's name or body is in a part of the file that could not be read.
fn may_hide(file: &TestFile, test: &Test) -> bool {
    file.unread.as_ref().is_some_and(|unread| {
        [&spaced(words(&test.name)), &test.body]
            .iter()
            .any(|text| text.len() > 1 && unread.contains(*text))
    })
}

fn is_inside(inner: &Test, outer: &Test) -> bool {
    inner.suites.starts_with(&outer.suites)
        && inner.suites.get(outer.suites.len()) == Some(&outer.name)
}
