//! Tests through the public interface, on trees held in memory.

#[cfg(feature = "all-languages")]
mod change_cases;
#[cfg(feature = "all-languages")]
mod changes;
mod features;
#[cfg(feature = "all-languages")]
mod fixtures;
#[cfg(feature = "all-languages")]
mod properties;
#[cfg(feature = "all-languages")]
mod scale;
mod weakened;
#[cfg(feature = "all-languages")]
mod weakened_fixtures;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::paths::{ancestors, file_name, parent_dir};
use super::{Checker, Contract, Source, Violation};

#[derive(Default)]
struct MemoryTree {
    contents: BTreeMap<String, Vec<u8>>,
    reads: AtomicUsize,
}

impl<P: Into<String>, C: Into<Vec<u8>>> FromIterator<(P, C)> for MemoryTree {
    fn from_iter<I: IntoIterator<Item = (P, C)>>(files: I) -> Self {
        let contents =
            files.into_iter().map(|(path, content)| (path.into(), content.into())).collect();
        Self { contents, ..Self::default() }
    }
}

impl Source for MemoryTree {
    fn id(&self, path: &str) -> io::Result<Option<String>> {
        Ok(self.contents.get(path).map(|content| {
            let mut hasher = DefaultHasher::new();
            content.hash(&mut hasher);
            hasher.finish().to_string()
        }))
    }

    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        self.reads.fetch_add(1, Ordering::Relaxed);
        Ok(self.contents.get(path).cloned())
    }

    fn list(&self, dir: &str) -> io::Result<Vec<String>> {
        let inside = self.contents.keys().filter(|path| parent_dir(path) == dir);
        Ok(inside.map(|path| file_name(path).to_owned()).collect())
    }

    fn dirs(&self, dir: &str) -> io::Result<Vec<String>> {
        let all = self.contents.keys().flat_map(|path| ancestors(path));
        let inside: BTreeSet<_> =
            all.filter(|it| !it.is_empty() && parent_dir(it) == dir).collect();
        Ok(inside.into_iter().map(|path| file_name(path).to_owned()).collect())
    }
}

impl MemoryTree {
    /// Checks a contract whose key is a file, or a directory ending in `/`. Every file counts as
    /// changed.
    fn check(&self, contract: &Contract) -> Vec<Violation> {
        let key = &contract.key;
        let all: Vec<_> = self.contents.keys().cloned().collect();
        let selected: Vec<_> = all
            .iter()
            .filter(|path| *path == key || (key.ends_with('/') && path.starts_with(key)))
            .cloned()
            .collect();
        Checker::default().check(self, contract, &selected, &all).unwrap()
    }

    /// Checks `result` against this tree, all of which is frozen.
    fn frozen(&self, result: &Self, checker: &Checker) -> Vec<Violation> {
        let differs = |path: &&String| self.contents.get(*path) != result.contents.get(*path);
        let paths: Vec<_> = self.contents.keys().filter(differs).cloned().collect();
        let added = result.contents.keys().filter(|path| !self.contents.contains_key(*path));
        let changed: Vec<_> = paths.iter().chain(added).cloned().collect();
        checker.frozen(self, result, &paths, &changed).unwrap()
    }
}

#[test]
#[cfg(feature = "typescript")]
fn an_alias_of_an_object_type_is_shown_with_its_members() {
    let tree = MemoryTree::from_iter([("a.ts", "export const limit = 1")]);
    for alias in [
        "type TagFilter = { tags: string[] }",
        "export type Pair<T> = { first: T; swap(): void; ... }",
        "type Empty = {}",
    ] {
        let found = tree.check(&Contract::parse("a.ts", alias).unwrap());
        assert_eq!(found[0].expected.as_deref(), Some(alias));
    }
}

#[test]
fn a_failed_text_match_says_that_it_is_about_text() {
    let tree = MemoryTree::from_iter([("db/a.sql", "a"), ("db/b.sql", "b")]);
    for (key, message) in [
        ("db/a.sql", "the text is missing"),
        ("db/c.sql", "the text is missing: there is no such file"),
        ("db/", "the text is in none of these files"),
    ] {
        let found = tree.check(&Contract::text(key, "c").unwrap());
        let found = Vec::from_iter(found.iter().map(|one| (one.message.as_str(), one.text_match)));
        assert_eq!(found, [(message, true)]);
    }
}
