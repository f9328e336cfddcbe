//! Finds slices that could own one path, among all paths, whether or not they exist yet.

mod search;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;

use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use super::error::{PlanError, Problem};
use super::pattern::{PathIndex, PathKind, Rule};
use super::{Plan, Slice};
use search::{PathSearch, PathSet, TooMuchWork};

/// Without a cap, 256 slices that all own everything would give 32,640 overlaps.
const MAX_REPORTED: usize = 1000;

/// Two patterns, of two slices, that match one path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Overlap {
    /// The slices, in plan order.
    pub slices: [String; 2],
    /// The pattern of each.
    pub patterns: [String; 2],
    /// A path that both would own.
    pub example: String,
    /// An edit to the plan that removes this overlap.
    pub hint: String,
}

/// One rule by which a slice owns paths.
struct OwnedRule<'a> {
    slice: &'a Slice,
    slice_index: usize,
    rule: &'a Rule,
    /// Decided on first use, since it may mean a look into the repository.
    path_kind: OnceCell<PathKind>,
}

impl Plan {
    /// The pairs of patterns by which two slices could own one path, up to the first thousand.
    ///
    /// Shared paths, and slices that `after` puts in order, are exempt. A plain path counts as a
    /// file unless `is_dir` says otherwise or the plan itself uses it as a directory. Fails if the
    /// patterns are too intricate to compare in a second or two.
    pub fn overlaps(&self, is_dir: &dyn Fn(&str) -> bool) -> Result<Vec<Overlap>, PlanError> {
        let rules = Vec::from_iter(self.slices.iter().zip(0..).flat_map(|(slice, slice_index)| {
            slice.files.includes().iter().map(move |rule| OwnedRule {
                slice,
                slice_index,
                rule,
                path_kind: OnceCell::new(),
            })
        }));
        let by_base_path = rules.iter().map(|owned| (owned.rule.base_path(), owned));
        let finder = OverlapFinder { plan: self, index: by_base_path.collect(), is_dir };
        Ok(finder.find_all(&rules)?)
    }
}

struct OverlapFinder<'a> {
    plan: &'a Plan,
    index: PathIndex<&'a OwnedRule<'a>>,
    is_dir: &'a dyn Fn(&str) -> bool,
}

impl<'a> OverlapFinder<'a> {
    fn find_all(&self, rules: &'a [OwnedRule<'a>]) -> Result<Vec<Overlap>, Problem> {
        let predecessors = vec![OnceCell::new(); self.plan.slices.len()];
        let is_after = |later: &OwnedRule<'a>, earlier: &OwnedRule<'a>| {
            let find = || self.plan.predecessors(&later.slice.name);
            let found = predecessors[later.slice_index].get_or_init(find);
            found.contains_key(earlier.slice.name.as_str())
        };
        let mut search = PathSearch::default();
        let mut overlaps = Vec::new();
        for inner in rules {
            // Two rules can overlap only if the base path of one is at or above that of the other.
            for outer in self.index.at_or_above(inner.rule.base_path().as_bytes()) {
                let too_much = |TooMuchWork| too_intricate(outer, inner);
                search.spend(1).map_err(too_much)?;
                let is_mirror = outer.slice_index > inner.slice_index
                    && outer.rule.base_path() == inner.rule.base_path();
                if outer.slice_index == inner.slice_index
                    || is_mirror
                    || ends_differ(outer.rule, inner.rule)
                    || is_after(inner, outer)
                    || is_after(outer, inner)
                {
                    continue;
                }
                overlaps.extend(self.overlap_of(&mut search, outer, inner).map_err(too_much)?);
                if overlaps.len() == MAX_REPORTED {
                    return Ok(overlaps);
                }
            }
        }
        Ok(overlaps)
    }

    fn overlap_of(
        &self,
        search: &mut PathSearch<'a>,
        outer: &'a OwnedRule<'a>,
        inner: &'a OwnedRule<'a>,
    ) -> Result<Option<Overlap>, TooMuchWork> {
        let Some(example) = self.common_path(search, [outer, inner])? else {
            return Ok(None);
        };
        let mut pair = [outer, inner];
        pair.sort_by_key(|owned| owned.slice_index);
        Ok(Some(Overlap {
            slices: pair.map(|owned| owned.slice.name.clone()),
            patterns: pair.map(|owned| owned.pattern().to_owned()),
            example,
            hint: self.hint(search, outer, inner)?,
        }))
    }

    /// A path that both rules own and that is not shared.
    fn common_path(
        &self,
        search: &mut PathSearch<'a>,
        pair: [&'a OwnedRule<'a>; 2],
    ) -> Result<Option<String>, TooMuchWork> {
        let is_common = |path: &str| {
            pair.iter().all(|owned| owned.rule.matches(path.as_bytes()))
                && self.exempt_paths(pair, path).is_none()
        };
        let wanted = pair.map(|owned| (owned.rule, self.path_kind(owned)));
        if let Some((file, _)) = wanted.iter().find(|(_, path_kind)| *path_kind == PathKind::File) {
            search.spend(file.text().len())?;
            return Ok(is_common(file.base_path()).then(|| file.base_path().to_owned()));
        }
        // Each `!` and shared pattern multiplies the states to visit, so one is added to the
        // search only after it has exempted a path that was found.
        let mut avoided = Vec::new();
        while let Some(path) = search.shortest_path(&wanted, &avoided)? {
            match self.exempt_paths(pair, &path) {
                Some(set) => avoided.push(set),
                None => {
                    return Ok(Some(
                        readable_example(&path).filter(|p| is_common(p)).unwrap_or(path),
                    ));
                }
            }
        }
        Ok(None)
    }

    /// The `!` or shared pattern that exempts this path from being an overlap, if there is one.
    fn exempt_paths(&self, pair: [&'a OwnedRule<'a>; 2], path: &str) -> Option<PathSet<'a>> {
        let path = path.as_bytes();
        let excluded =
            |owned: &&'a OwnedRule<'a>| owned.slice.files.excluding_rule(owned.rule, path);
        if let Some(rule) = pair.iter().find_map(excluded) {
            return Some(PathSet::whole(rule));
        }
        self.plan.shared_lists().find_map(|list| {
            let rule = list.matching_rule(path)?;
            let exceptions = list.exclusions_for(rule);
            Some(PathSet { rule, exceptions })
        })
    }

    fn path_kind(&self, owned: &OwnedRule<'a>) -> PathKind {
        if !owned.rule.is_plain() {
            return PathKind::Either;
        }
        *owned.path_kind.get_or_init(|| {
            let base = owned.rule.base_path();
            let mut here = self.index.at(base.as_bytes());
            let is_directory = here.any(|other| other.rule.text() != base)
                || self.index.below(base.as_bytes()).next().is_some()
                || (self.is_dir)(base)
                || (!base.is_ascii() && (self.is_dir)(&base.nfd().collect::<String>()));
            match is_directory {
                true => PathKind::Directory,
                false => PathKind::File,
            }
        })
    }

    /// Suggests excluding one rule from the other rule's slice, unless nothing of that other rule
    /// would be left.
    fn hint(
        &self,
        search: &mut PathSearch<'a>,
        outer: &'a OwnedRule<'a>,
        inner: &'a OwnedRule<'a>,
    ) -> Result<String, TooMuchWork> {
        for (giver, taker) in [(inner, outer), (outer, inner)] {
            let whole = [(giver.rule, self.path_kind(giver))];
            if search.shortest_path(&whole, &[PathSet::whole(taker.rule)])?.is_some() {
                return Ok(format!(
                    "add {} to the end of `files` in slice `{}`, to leave that to `{}`",
                    quoted(&format!("!{}", taker.rule.text())),
                    giver.slice.name,
                    taker.slice.name,
                ));
            }
        }
        Ok(match self.path_kind(inner) {
            PathKind::File => format!(
                "add {} to the end of the plan's `shared` list, if both must change it",
                quoted(inner.rule.text()),
            ),
            _ => format!(
                "add {} to `after` in slice `{}`, so that they take turns",
                quoted(&outer.slice.name),
                inner.slice.name,
            ),
        })
    }
}

impl OwnedRule<'_> {
    fn pattern(&self) -> &str {
        &self.slice.files.as_slice()[self.rule.pattern_index]
    }
}

/// A string that can be pasted into TOML or JSON.
fn quoted(text: &str) -> serde_json::Value {
    text.into()
}

/// Whether two globs demand different text at the start of a path, or at its end.
fn ends_differ(a: &Rule, b: &Rule) -> bool {
    a.literal_ends().zip(b.literal_ends()).is_some_and(|(a, b)| {
        !(a.0.starts_with(b.0) || b.0.starts_with(a.0))
            || !(a.1.ends_with(b.1) || b.1.ends_with(a.1))
    })
}

/// The shortest match of `src/*.ts` is `src/.ts`, which reads better as `src/example.ts`.
fn readable_example(path: &str) -> Option<String> {
    let (dir, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    match name.len() {
        1 => Some(format!("{dir}example")),
        _ => name.starts_with('.').then(|| format!("{dir}example{name}")),
    }
}

fn too_intricate(a: &OwnedRule, b: &OwnedRule) -> Problem {
    Problem::new(format!(
        "the patterns are too many or too intricate to compare; stopped at {:?} of slice `{}` and {:?} of slice `{}`",
        a.pattern(),
        a.slice.name,
        b.pattern(),
        b.slice.name,
    ))
    .hint("use fewer wildcards, and start each glob with a folder of its own")
}
