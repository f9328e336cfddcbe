//! Finds slices that could own one path, among all paths, whether or not they exist yet.

mod search;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;

use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use super::error::{PlanError, Problem};
use super::pattern::{Index, Rule, Shape};
use super::{Plan, Slice};
use search::{Area, Search, TooMuchWork};

/// A plan in which every slice owns everything would otherwise get 32,640.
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
struct Claim<'a> {
    slice: &'a Slice,
    /// The slice's place in the plan.
    place: usize,
    rule: &'a Rule,
    /// Decided on first use, since it may mean a look into the repository.
    shape: OnceCell<Shape>,
}

impl Plan {
    /// The pairs of patterns by which two slices could own one path, up to the first thousand.
    ///
    /// Shared paths, and slices that `after` puts in order, are exempt. A plain path counts as a
    /// file unless `is_dir` says otherwise or the plan itself uses it as a directory. Fails if the
    /// patterns are too intricate to compare in a second or two.
    pub fn overlaps(&self, is_dir: &dyn Fn(&str) -> bool) -> Result<Vec<Overlap>, PlanError> {
        let claims = Vec::from_iter(self.slices.iter().zip(0..).flat_map(|(slice, place)| {
            slice.files.includes().iter().map(move |rule| Claim {
                slice,
                place,
                rule,
                shape: OnceCell::new(),
            })
        }));
        let by_stem = claims.iter().map(|claim| (claim.rule.stem(), claim));
        let comparison = Comparison { plan: self, index: by_stem.collect(), is_dir };
        Ok(comparison.run(&claims)?)
    }
}

struct Comparison<'a> {
    plan: &'a Plan,
    index: Index<&'a Claim<'a>>,
    is_dir: &'a dyn Fn(&str) -> bool,
}

impl<'a> Comparison<'a> {
    fn run(&self, claims: &'a [Claim<'a>]) -> Result<Vec<Overlap>, Problem> {
        let predecessors = vec![OnceCell::new(); self.plan.slices.len()];
        let is_after = |later: &Claim<'a>, earlier: &Claim<'a>| {
            let find = || self.plan.predecessors(&later.slice.name);
            let found = predecessors[later.place].get_or_init(find);
            found.contains_key(earlier.slice.name.as_str())
        };
        let mut search = Search::default();
        let mut overlaps = Vec::new();
        for inner in claims {
            // Two rules can meet only if the stem of one is at or above that of the other.
            for outer in self.index.at_or_above(inner.rule.stem().as_bytes()) {
                let too_much = |TooMuchWork| too_intricate(outer, inner);
                search.spend(1).map_err(too_much)?;
                let is_mirror = outer.place > inner.place && outer.rule.stem() == inner.rule.stem();
                if outer.place == inner.place
                    || is_mirror
                    || ends_differ(outer.rule, inner.rule)
                    || is_after(inner, outer)
                    || is_after(outer, inner)
                {
                    continue;
                }
                overlaps.extend(self.compare(&mut search, outer, inner).map_err(too_much)?);
                if overlaps.len() == MAX_REPORTED {
                    return Ok(overlaps);
                }
            }
        }
        Ok(overlaps)
    }

    fn compare(
        &self,
        search: &mut Search<'a>,
        outer: &'a Claim<'a>,
        inner: &'a Claim<'a>,
    ) -> Result<Option<Overlap>, TooMuchWork> {
        let Some(example) = self.common_path(search, [outer, inner])? else {
            return Ok(None);
        };
        let mut pair = [outer, inner];
        pair.sort_by_key(|claim| claim.place);
        Ok(Some(Overlap {
            slices: pair.map(|claim| claim.slice.name.clone()),
            patterns: pair.map(|claim| claim.written().to_owned()),
            example,
            hint: self.hint(search, outer, inner)?,
        }))
    }

    /// A path that both claims own and that is not shared.
    fn common_path(
        &self,
        search: &mut Search<'a>,
        pair: [&'a Claim<'a>; 2],
    ) -> Result<Option<String>, TooMuchWork> {
        let is_common = |path: &str| {
            pair.iter().all(|claim| claim.rule.matches(path.as_bytes()))
                && self.exemption(pair, path).is_none()
        };
        let wanted = pair.map(|claim| (claim.rule, self.shape(claim)));
        if let Some((file, _)) = wanted.iter().find(|(_, shape)| *shape == Shape::File) {
            search.spend(file.text().len())?;
            return Ok(is_common(file.stem()).then(|| file.stem().to_owned()));
        }
        // Each `!` and shared pattern multiplies the states to visit, so only those that turn out
        // to be in the way join the search.
        let mut avoided = Vec::new();
        while let Some(path) = search.shortest_path(&wanted, &avoided)? {
            match self.exemption(pair, &path) {
                Some(area) => avoided.push(area),
                None => {
                    return Ok(Some(lifelike(&path).filter(|p| is_common(p)).unwrap_or(path)));
                }
            }
        }
        Ok(None)
    }

    /// An area around the path in which these claims do not collide.
    fn exemption(&self, pair: [&'a Claim<'a>; 2], path: &str) -> Option<Area<'a>> {
        let path = path.as_bytes();
        let excluded = |claim: &&'a Claim<'a>| claim.slice.files.taking_away(claim.rule, path);
        if let Some(rule) = pair.iter().find_map(excluded) {
            return Some(Area::whole(rule));
        }
        self.plan.shared_lists().find_map(|list| {
            let rule = list.covering(path)?;
            let holes = list.narrowing(rule);
            Some(Area { rule, holes })
        })
    }

    fn shape(&self, claim: &Claim<'a>) -> Shape {
        if !claim.rule.is_plain() {
            return Shape::Either;
        }
        *claim.shape.get_or_init(|| {
            let stem = claim.rule.stem();
            let mut here = self.index.at(stem.as_bytes());
            let is_directory = here.any(|other| other.rule.text() != stem)
                || self.index.below(stem.as_bytes()).next().is_some()
                || (self.is_dir)(stem)
                || (!stem.is_ascii() && (self.is_dir)(&stem.nfd().collect::<String>()));
            match is_directory {
                true => Shape::Directory,
                false => Shape::File,
            }
        })
    }

    /// Takes one rule away from the other's slice, if that leaves it something.
    fn hint(
        &self,
        search: &mut Search<'a>,
        outer: &'a Claim<'a>,
        inner: &'a Claim<'a>,
    ) -> Result<String, TooMuchWork> {
        for (loser, winner) in [(inner, outer), (outer, inner)] {
            let whole = [(loser.rule, self.shape(loser))];
            if search.shortest_path(&whole, &[Area::whole(winner.rule)])?.is_some() {
                return Ok(format!(
                    "add {} to the end of `files` in slice `{}`, to leave that to `{}`",
                    quoted(&format!("!{}", winner.rule.text())),
                    loser.slice.name,
                    winner.slice.name,
                ));
            }
        }
        Ok(match self.shape(inner) {
            Shape::File => format!(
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

impl Claim<'_> {
    fn written(&self) -> &str {
        &self.slice.files.as_slice()[self.rule.position]
    }
}

/// A string that can be pasted into TOML or JSON.
fn quoted(text: &str) -> serde_json::Value {
    text.into()
}

/// Whether two globs demand different text at the start of a path, or at its end.
fn ends_differ(a: &Rule, b: &Rule) -> bool {
    a.ends().zip(b.ends()).is_some_and(|(a, b)| {
        !(a.0.starts_with(b.0) || b.0.starts_with(a.0))
            || !(a.1.ends_with(b.1) || b.1.ends_with(a.1))
    })
}

/// The shortest match of `src/*.ts` is `src/.ts`, which reads better as `src/example.ts`.
fn lifelike(path: &str) -> Option<String> {
    let (dir, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    match name.len() {
        1 => Some(format!("{dir}example")),
        _ => name.starts_with('.').then(|| format!("{dir}example{name}")),
    }
}

fn too_intricate(a: &Claim, b: &Claim) -> Problem {
    Problem::new(format!(
        "the patterns are too many or too intricate to compare; stopped at {:?} of slice `{}` and {:?} of slice `{}`",
        a.written(),
        a.slice.name,
        b.written(),
        b.slice.name,
    ))
    .hint("use fewer wildcards, and start each glob with a folder of its own")
}
