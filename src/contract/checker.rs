//! The checks: a tree against a contract, against its frozen base, and against its own uses.

use std::collections::HashSet;
use std::io;

use bstr::ByteSlice;

use super::decl_ref::DeclRef;
use super::lang::ParseDepth;
use super::matcher::Matcher;
use super::parse::{Contract, ContractBody};
use super::source_tree::{ParseCache, SourceTree};
use super::suggest::Suggester;
use super::{Frozen, OutdatedUse, Side, Source, Violation, frozen, lang, uses};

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
        let tree = SourceTree::new(tree, &self.cache, ParseDepth::Full, changed);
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
            .map(|parsed| check_declarations(&tree, &contract.key, parsed, files));
        let closest = violations.min_by_key(Vec::len);
        tree.finish()?;
        // A contract needs to hold in only one language. Until it does, the files that could not
        // be parsed may be the ones that it is about.
        Ok(match closest {
            Some(violations) if violations.is_empty() => violations,
            closest => [unchecked, closest.unwrap_or_default()].concat(),
        })
    }

    /// What users of `paths` can reach in `base`, and `result` changed or lost.
    ///
    /// This is [`Self::frozen_api`] with each of `paths` named.
    pub fn frozen(
        &self,
        base: &dyn Source,
        result: &dyn Source,
        paths: &[String],
        changed: &[String],
    ) -> io::Result<Vec<Violation>> {
        self.frozen_api(base, result, Frozen { named: paths, matched: &[] }, changed)
    }

    /// What users of the `frozen` files can reach in `base`, and `result` changed or lost, in
    /// whichever file. `changed` is every path that differs.
    ///
    /// A changed file in a language that is unknown, or whose Cargo feature is off, cannot be
    /// checked and is a violation.
    pub fn frozen_api(
        &self,
        base: &dyn Source,
        result: &dyn Source,
        frozen: Frozen,
        changed: &[String],
    ) -> io::Result<Vec<Violation>> {
        let mut changed = [changed, frozen.named].concat();
        changed.sort();
        changed.dedup();
        let [base, result] = [base, result]
            .map(|source| SourceTree::new(source, &self.cache, ParseDepth::Outline, &changed));
        let violations = frozen::check(&base, &result, frozen);
        base.finish().and(result.finish()).map(|()| violations)
    }

    /// Where one side's new code uses a declaration in a way that another side has made impossible.
    /// `merged` has the changes of all `sides`. Only what can be proved is reported.
    pub fn outdated_uses(
        &self,
        sides: &[Side],
        merged: &dyn Source,
    ) -> io::Result<Vec<OutdatedUse>> {
        uses::check(&self.cache, sides, merged)
    }
}

/// One violation for each language among `files` that this build cannot parse, at its first file.
fn unavailable_languages(files: &[String]) -> Vec<Violation> {
    let mut seen = HashSet::new();
    let violation = |path: &String| {
        let language =
            lang::for_path(path).filter(|language| seen.insert(language.rules().feature))?;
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
) -> Vec<Violation> {
    let language = wanted.language();
    let paths: Vec<_> = files.iter().filter(|path| language.handles_path(path)).collect();
    let (mut scopes, mut excluded) = (Vec::new(), Vec::new());
    let wants_tests = language.is_test_path(key) || language.is_test_path(&format!("{key}/"));
    for file in tree.files(&paths) {
        let exclusion = match (wants_tests, language.is_test_path(file.path())) {
            (true, _) => None,
            (false, true) => Some("that is test code"),
            (false, false) => language.exclusion_reason(tree, &file),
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
            format!("`{key}` has no file in {}", language.rules().name)
        }
    });
    let matcher = Matcher {
        tree,
        key,
        wants_tests,
        suggester: Suggester::new(tree, None, &excluded, no_files),
    };
    without_duplicates(matcher.check_members(wanted, &scopes, ""))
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
