//! Lists of path patterns, and what they match.

mod index;
mod rule;
mod syntax;
#[cfg(test)]
mod tests;
mod unicode;

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::error::{PlanError, Problem};
pub(super) use index::PathIndex;
pub(super) use rule::{PathKind, Rule};
pub(super) use unicode::composed;
use unicode::composed_path;
pub use unicode::fold_path;

/// The most patterns in a plan, counting each alternative in braces.
pub(super) const MAX_RULES: usize = 250_000;

/// A list of patterns, relative to the repository root.
///
/// A plain path covers what is at or below it; `*`, `?`, `**` and `{a,b}` are globs; `!` takes
/// paths away. Accents match in either Unicode form. A glob is compiled only when a path
/// first has its literal start and end, so a list is cheap to load.
#[derive(Clone, Default)]
pub struct Patterns {
    written: Vec<String>,
    includes: Vec<Rule>,
    excludes: Vec<Rule>,
    /// Positions in `includes` and in `excludes`.
    include_index: PathIndex<usize>,
    exclude_index: PathIndex<usize>,
}

impl Patterns {
    /// Checks and normalises the patterns.
    pub fn new(patterns: &[String]) -> Result<Self, PlanError> {
        let mut list = Builder::default();
        for pattern in patterns {
            list.push(pattern)?;
        }
        Ok(list.finish()?)
    }

    /// Whether the list covers this path, which is relative to the root and separated by `/`.
    pub fn matches(&self, path: &[u8]) -> bool {
        self.matching_rule(&composed_path(path)).is_some()
    }

    /// False only if nothing below this directory can match. The root is the empty path.
    pub fn may_match_below(&self, dir: &[u8]) -> bool {
        let dir = composed_path(dir.strip_suffix(b"/").unwrap_or(dir));
        let mut above = self.include_index.at_or_above(&dir);
        above.any(|at| self.includes[at].may_match_below(&dir))
            || self.include_index.below(&dir).next().is_some()
    }

    /// The paths that are named with no wildcard and no `!`, without a trailing `/`.
    pub fn plain_paths(&self) -> impl Iterator<Item = &str> {
        let plain = self.includes.iter().filter(|rule| rule.is_plain());
        plain.map(Rule::base_path)
    }

    /// The patterns as written, normalised.
    pub fn as_slice(&self) -> &[String] {
        &self.written
    }

    /// Whether there are no patterns.
    pub fn is_empty(&self) -> bool {
        self.written.is_empty()
    }

    pub(super) fn includes(&self) -> &[Rule] {
        &self.includes
    }

    /// A rule by which the list covers a path, which must be in NFC.
    pub(super) fn matching_rule(&self, path: &[u8]) -> Option<&Rule> {
        let near = self.include_index.at_or_above(path);
        near.map(|at| &self.includes[at])
            .find(|rule| rule.matches(path) && self.excluding_rule(rule, path).is_none())
    }

    /// A `!` rule that takes a path, which must be in NFC, away from `include`.
    pub(super) fn excluding_rule(&self, include: &Rule, path: &[u8]) -> Option<&Rule> {
        let near = self.exclude_index.at_or_above(path);
        near.map(|at| &self.excludes[at])
            .find(|rule| rule.matches(path) && rule.applies_to(include))
    }

    /// Every `!` rule that could take a path away from `include`.
    pub(super) fn exclusions_for(&self, include: &Rule) -> Vec<&Rule> {
        let base = include.base_path().as_bytes();
        let index = &self.exclude_index;
        let near = index.at_or_above(base).chain(index.below(base));
        near.map(|at| &self.excludes[at]).filter(|rule| rule.applies_to(include)).collect()
    }
}

/// Takes patterns one at a time, so that the caller knows which one is at fault.
#[derive(Default)]
pub(super) struct Builder(Patterns);

impl Builder {
    /// Adds a pattern, and says how many rules it stands for.
    pub fn push(&mut self, pattern: &str) -> Result<usize, Problem> {
        let parsed = syntax::parse(pattern)?;
        let list = &mut self.0;
        let rules = match parsed.negated {
            true => &mut list.excludes,
            false => &mut list.includes,
        };
        let count = parsed.alternatives.len();
        for text in parsed.alternatives {
            rules.push(Rule::new(text, list.written.len()));
        }
        list.written.push(parsed.normalised);
        Ok(count)
    }

    pub fn finish(self) -> Result<Patterns, Problem> {
        let mut list = self.0;
        if let (true, Some(first)) = (list.includes.is_empty(), list.written.first()) {
            return Err(Problem::new(format!("{first:?} has nothing to take paths away from"))
                .hint("list what is included too; \"**\" is everything"));
        }
        let index = |rules: &[Rule]| rules.iter().map(Rule::base_path).zip(0..).collect();
        list.include_index = index(&list.includes);
        list.exclude_index = index(&list.excludes);
        Ok(list)
    }
}

impl PartialEq for Patterns {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl fmt::Debug for Patterns {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written.fmt(f)
    }
}

impl Serialize for Patterns {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.written.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Patterns {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(&Vec::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
