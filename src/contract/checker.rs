//! The two checks: a contract against a tree, and a tree against its frozen base.

use std::collections::HashSet;
use std::io;

use bstr::ByteSlice;
use rayon::prelude::*;

use super::judge::Judge;
use super::lang::Depth;
use super::parse::{Contract, Terms};
use super::place::Place;
use super::suggest::Suggester;
use super::tree::{Cache, Tree};
use super::{Source, Violation, lang};

/// Checks trees. It keeps what it parses by content id, so use one for all the trees of a run.
#[derive(Default)]
pub struct Checker {
    cache: Cache,
}

impl Checker {
    /// The ways in which `tree` breaks `contract`.
    ///
    /// `files` are the tree's files that the contract's key selects; there may be none, and they
    /// may be in other languages. `changed` are the files in which to look for a declaration
    /// that has gone astray.
    pub fn check(
        &self,
        tree: &dyn Source,
        contract: &Contract,
        files: &[String],
        changed: &[String],
    ) -> io::Result<Vec<Violation>> {
        let readings = match &contract.terms {
            Terms::Text(text) => return check_text(tree, &contract.key, text, files),
            Terms::Declarations(readings) => readings,
        };
        let tree = Tree::new(tree, &self.cache, Depth::Full);
        let mut present: Vec<_> = readings
            .iter()
            .filter(|reading| files.iter().any(|path| reading.language().owns(path)))
            .collect();
        if present.is_empty() {
            present.extend(readings.first());
        }
        let verdicts = present
            .into_iter()
            .map(|reading| check_reading(&tree, &contract.key, reading, files, changed));
        let verdicts = verdicts.collect::<io::Result<Vec<_>>>()?;
        Ok(verdicts.into_iter().min_by_key(Vec::len).unwrap_or_default())
    }

    /// The public declarations that `paths` have in `base`, and that `result` changed or lost.
    ///
    /// `paths` are the frozen files that differ in, or are gone from, `result`. One in an unknown
    /// language cannot be checked, and is a violation. `changed` is every path that differs.
    pub fn frozen(
        &self,
        base: &dyn Source,
        result: &dyn Source,
        paths: &[String],
        changed: &[String],
    ) -> io::Result<Vec<Violation>> {
        let [base, result] =
            [base, result].map(|source| Tree::new(source, &self.cache, Depth::Outline));
        let verdicts = paths.par_iter().map(|path| check_frozen(&base, &result, path, changed));
        Ok(distinct(verdicts.collect::<io::Result<Vec<_>>>()?.concat()))
    }
}

fn check_reading(
    tree: &Tree,
    key: &str,
    wanted: &Place,
    files: &[String],
    changed: &[String],
) -> io::Result<Vec<Violation>> {
    let language = wanted.language();
    let paths: Vec<_> = files.iter().filter(|path| language.owns(path)).collect();
    let (mut scopes, mut excluded) = (Vec::new(), Vec::new());
    let wants_tests = language.is_test(key) || language.is_test(&format!("{key}/"));
    for file in tree.files(&paths)? {
        let exclusion = match (wants_tests, language.is_test(file.path())) {
            (true, _) => None,
            (false, true) => Some("that is test code"),
            (false, false) => language.exclusion(tree, &file)?,
        };
        match exclusion {
            Some(why) => excluded.push((file, why)),
            None => scopes.push(file),
        }
    }
    let judge = Judge {
        tree,
        base: None,
        changed,
        key,
        wants_tests,
        suggester: Suggester::new(tree, changed, &excluded),
    };
    let mut violations = judge.members(wanted, &scopes, "")?;
    if paths.is_empty() {
        let note = if lang::of(key).is_some() && !key.contains(['*', '?', '{']) {
            "there is no such file".to_owned()
        } else {
            format!("`{key}` has no file in {}", language.name())
        };
        for violation in &mut violations {
            violation.message =
                violation.message.replacen(" is missing", &format!(" is missing ({note})"), 1);
        }
    }
    Ok(distinct(violations))
}

fn check_frozen(
    base: &Tree,
    result: &Tree,
    path: &str,
    changed: &[String],
) -> io::Result<Vec<Violation>> {
    let Some(language) = lang::of(path) else {
        let message =
            format!("this frozen file changed, and only {} can be checked", lang::names());
        return Ok(vec![Violation::new(path, message)]);
    };
    if language.is_test(path) {
        return Ok(Vec::new());
    }
    let successors =
        || result.first([path.to_owned()].into_iter().chain(language.same_module(path)));
    let (wanted, found) = rayon::join(|| base.file(path), successors);
    let Some(wanted) = wanted? else {
        return Ok(Vec::new());
    };
    let (mut scopes, mut excluded) = (Vec::new(), Vec::new());
    if let Some(found) = found? {
        // Whether the file is still built takes other files to tell, so ask only if that is in doubt.
        let loader_changed =
            changed.iter().any(|other| language.may_load(other, found.path()) && other != path);
        let in_doubt = loader_changed || found.status() != wanted.status();
        match if in_doubt { language.exclusion(result, &found)? } else { None } {
            Some(why) if language.exclusion(base, &wanted)?.is_none() => {
                excluded.push((found, why))
            }
            _ => scopes.push(found),
        }
    }
    let judge = Judge {
        tree: result,
        base: Some(base),
        changed,
        key: path,
        wants_tests: false,
        suggester: Suggester::new(result, changed, &excluded),
    };
    judge.members(&wanted, &scopes, "")
}

/// One declaration can be reached in several ways.
fn distinct(mut violations: Vec<Violation>) -> Vec<Violation> {
    let mut seen = HashSet::new();
    violations.retain(|violation| seen.insert(violation.clone()));
    violations
}

fn check_text(
    tree: &dyn Source,
    key: &str,
    text: &str,
    files: &[String],
) -> io::Result<Vec<Violation>> {
    let squeeze = |bytes: &[u8]| bytes.fields().flatten().copied().collect::<Vec<_>>();
    let needle = squeeze(text.as_bytes());
    for path in files {
        if tree.read(path)?.is_some_and(|content| squeeze(&content).contains_str(&needle)) {
            return Ok(Vec::new());
        }
    }
    let (path, message) = match files {
        [] => (key, "the text is missing: there is no such file"),
        [only] => (only.as_str(), "the text is missing"),
        _ => (key, "the text is in none of these files"),
    };
    Ok(vec![Violation {
        expected: Some(text.to_owned()),
        text_match: true,
        ..Violation::new(path, message.to_owned())
    }])
}
