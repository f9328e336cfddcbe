//! The two checks: a contract against a tree, and a tree against its frozen base.

use std::collections::HashSet;
use std::io;

use bstr::ByteSlice;
use rayon::prelude::*;

use super::decl_ref::DeclRef;
use super::lang::ParseDepth;
use super::matcher::Matcher;
use super::parse::{Contract, ContractBody};
use super::source_tree::{ParseCache, SourceTree};
use super::suggest::Suggester;
use super::{Source, Violation, lang};

/// Checks trees. It keeps what it parses by content id, so use one for all the trees of a run.
#[derive(Default)]
pub struct Checker {
    cache: ParseCache,
}

impl Checker {
    /// The ways in which `tree` breaks `contract`.
    ///
    /// `files` are the tree's files that the contract's key selects; there may be none, and they
    /// may be in other languages. `changed` are the files in which to look for a declaration
    /// that is not where the contract says.
    pub fn check(
        &self,
        tree: &dyn Source,
        contract: &Contract,
        files: &[String],
        changed: &[String],
    ) -> io::Result<Vec<Violation>> {
        let parses = match &contract.body {
            ContractBody::Text(text) => return check_text(tree, &contract.key, text, files),
            ContractBody::Declarations(parses) => parses,
        };
        let tree = SourceTree::new(tree, &self.cache, ParseDepth::Full);
        let mut present: Vec<_> = parses
            .iter()
            .filter(|parsed| files.iter().any(|path| parsed.language().handles_path(path)))
            .collect();
        let unchecked = unavailable_languages(files);
        if present.is_empty() && unchecked.is_empty() {
            present.extend(parses.first());
        }
        let violations = present
            .into_iter()
            .map(|parsed| check_declarations(&tree, &contract.key, parsed, files, changed));
        let closest = violations.collect::<io::Result<Vec<_>>>()?.into_iter().min_by_key(Vec::len);
        // A contract needs to hold in only one language. Until it does, the files that could not
        // be parsed may be the ones that it is about.
        Ok(match closest {
            Some(violations) if violations.is_empty() => violations,
            closest => [unchecked, closest.unwrap_or_default()].concat(),
        })
    }

    /// The public declarations that `paths` have in `base`, and that `result` changed or lost.
    ///
    /// `paths` are the frozen files that differ in, or are gone from, `result`. One in a language
    /// that is unknown, or whose Cargo feature is off, cannot be checked and is a violation.
    /// `changed` is every path that differs.
    pub fn frozen(
        &self,
        base: &dyn Source,
        result: &dyn Source,
        paths: &[String],
        changed: &[String],
    ) -> io::Result<Vec<Violation>> {
        let [base, result] =
            [base, result].map(|source| SourceTree::new(source, &self.cache, ParseDepth::Outline));
        let violations = paths.par_iter().map(|path| check_frozen(&base, &result, path, changed));
        Ok(without_duplicates(violations.collect::<io::Result<Vec<_>>>()?.concat()))
    }
}

/// One violation for each language among `files` that this build cannot parse, at its first file.
fn unavailable_languages(files: &[String]) -> Vec<Violation> {
    let mut seen = HashSet::new();
    let violation = |path: &String| {
        let language = lang::for_path(path).filter(|language| seen.insert(language.feature()))?;
        let why = lang::why_unavailable(language)?;
        Some(Violation::new(path, format!("the contract cannot be checked in this file: {why}")))
    };
    files.iter().filter_map(violation).collect()
}

fn check_declarations(
    tree: &SourceTree,
    key: &str,
    wanted: &DeclRef,
    files: &[String],
    changed: &[String],
) -> io::Result<Vec<Violation>> {
    let language = wanted.language();
    let paths: Vec<_> = files.iter().filter(|path| language.handles_path(path)).collect();
    let (mut scopes, mut excluded) = (Vec::new(), Vec::new());
    let wants_tests = language.is_test_path(key) || language.is_test_path(&format!("{key}/"));
    for file in tree.files(&paths)? {
        let exclusion = match (wants_tests, language.is_test_path(file.path())) {
            (true, _) => None,
            (false, true) => Some("that is test code"),
            (false, false) => language.exclusion_reason(tree, &file)?,
        };
        match exclusion {
            Some(why) => excluded.push((file, why)),
            None => scopes.push(file),
        }
    }
    let no_files = paths.is_empty().then(|| {
        if lang::for_path(key).is_some() && !key.contains(['*', '?', '{']) {
            "there is no such file".to_owned()
        } else {
            format!("`{key}` has no file in {}", language.name())
        }
    });
    let matcher = Matcher {
        tree,
        base: None,
        changed,
        key,
        wants_tests,
        suggester: Suggester::new(tree, changed, &excluded, no_files),
    };
    Ok(without_duplicates(matcher.check_members(wanted, &scopes, "")?))
}

fn check_frozen(
    base: &SourceTree,
    result: &SourceTree,
    path: &str,
    changed: &[String],
) -> io::Result<Vec<Violation>> {
    let Some(language) = lang::for_path(path) else {
        let message =
            format!("this frozen file changed, and only {} can be checked", lang::names());
        return Ok(vec![Violation::new(path, message)]);
    };
    if language.is_test_path(path) {
        return Ok(Vec::new());
    }
    if let Some(why) = lang::why_unavailable(language) {
        let message = format!("this frozen file changed, and cannot be checked: {why}");
        return Ok(vec![Violation::new(path, message)]);
    }
    let successor = || {
        result.first_existing([path.to_owned()].into_iter().chain(language.equivalent_paths(path)))
    };
    let (wanted, found) = rayon::join(|| base.file(path), successor);
    let Some(wanted) = wanted? else {
        return Ok(Vec::new());
    };
    let (mut scopes, mut excluded) = (Vec::new(), Vec::new());
    if let Some(found) = found? {
        // Finding out whether the file is still built means parsing other files, so that is done
        // only if one of them changed, or the file's own status did.
        let loader_changed = changed
            .iter()
            .any(|other| language.may_affect_exclusion(other, found.path()) && other != path);
        let in_doubt = loader_changed || found.status() != wanted.status();
        match if in_doubt { language.exclusion_reason(result, &found)? } else { None } {
            Some(why) if language.exclusion_reason(base, &wanted)?.is_none() => {
                excluded.push((found, why))
            }
            _ => scopes.push(found),
        }
    }
    let matcher = Matcher {
        tree: result,
        base: Some(base),
        changed,
        key: path,
        wants_tests: false,
        suggester: Suggester::new(result, changed, &excluded, None),
    };
    matcher.check_members(&wanted, &scopes, "")
}

/// A declaration that is reached through several re-exports would be reported once for each.
fn without_duplicates(mut violations: Vec<Violation>) -> Vec<Violation> {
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
