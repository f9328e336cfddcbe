//! Pairs each wanted declaration with the code that comes closest, and reports what is amiss.

use std::collections::HashSet;
use std::io;

use super::Violation;
use super::compare::{Comparison, Standard, kind_fits};
use super::model::{GLOB, Kind, Status, Visibility};
use super::place::Place;
use super::suggest::Suggester;
use super::tree::{Search, Tree, parent};

pub struct Judge<'a> {
    pub tree: &'a Tree<'a>,
    /// The tree that the wanted declarations are in, unless they are a contract's.
    pub base: Option<&'a Tree<'a>>,
    pub changed: &'a [String],
    /// The path to report when no one file is at fault.
    pub key: &'a str,
    pub suggester: Suggester<'a>,
}

/// A wanted declaration under the name that it must have.
pub struct Demand {
    pub name: String,
    pub place: Place,
    /// The name after those of its owners, for messages.
    pub symbol: String,
}

impl Demand {
    pub fn violation(&self, path: &str, message: String) -> Violation {
        Violation {
            symbol: Some(self.symbol.clone()),
            expected: Some(self.place.signature()),
            ..Violation::new(path, message)
        }
    }

    fn violation_at(&self, found: &Place, what: &str) -> Violation {
        let violation = self.violation(found.path(), format!("`{}`: {what}", self.symbol));
        Violation {
            line: Some(found.decl().line.max(1)),
            found: Some(found.signature()),
            ..violation
        }
    }
}

/// How one candidate fares: the fewer differences in its own signature, the closer it is.
struct Verdict {
    distance: usize,
    violations: Vec<Violation>,
}

impl Judge<'_> {
    fn standard(&self) -> Standard {
        if self.base.is_some() {
            Standard::Base
        } else {
            Standard::Contract
        }
    }

    /// Judges the members of `wanted` against those of `scopes` taken together.
    pub fn members(
        &self,
        wanted: &Place,
        scopes: &[Place],
        owner: &str,
    ) -> io::Result<Vec<Violation>> {
        let mut violations = Vec::new();
        for demand in self.demands(wanted, owner)? {
            let mut found = self.meet(&demand, scopes)?;
            if !found.is_empty() && wanted.is_root() {
                let wider = self.widen(&demand, scopes)?;
                if wider.len() > scopes.len() {
                    found = self.meet(&demand, &wider)?;
                }
            }
            violations.extend(found);
        }
        Ok(violations)
    }

    /// What the members of `wanted` ask for. At the base, a re-export asks for what it leads to.
    fn demands(&self, wanted: &Place, owner: &str) -> io::Result<Vec<Demand>> {
        let mut demands = Vec::new();
        let mut demand = |name: &str, place: Place| {
            let shown = if place.decl().visibility == Visibility::Default {
                &place.decl().name
            } else {
                name
            };
            let symbol = if owner.is_empty() {
                shown.to_owned()
            } else {
                format!("{owner}{}{shown}", wanted.language().separator())
            };
            demands.push(Demand {
                name: name.to_owned(),
                place,
                symbol,
            });
        };
        let mut seen = HashSet::from([wanted.identity()]);
        let mut pending = vec![wanted.clone()];
        while let Some(scope) = pending.pop() {
            let globbed = scope.identity() != wanted.identity();
            for member in scope.members() {
                let (decl, name) = (member.decl(), member.decl().public_name());
                let Some(base) = self.base else {
                    if !decl.implied && (decl.kind != Kind::Reexport || decl.visibility.is_public())
                    {
                        demand(name, member.clone());
                    }
                    continue;
                };
                if globbed
                    && (matches!(decl.kind, Kind::Impl | Kind::Unreadable)
                        || name != decl.name
                        || !wanted.decl().named(name).is_empty() && name != GLOB)
                {
                    continue;
                }
                match decl.kind {
                    Kind::Unreadable => demand(name, member.clone()),
                    // Another part of the class may be the one that says `public`.
                    Kind::Class if decl.partial && decl.visibility == Visibility::Unstated => {
                        demand(name, member.clone())
                    }
                    _ if !decl.is_listed() => {}
                    Kind::Reexport if name == GLOB => {
                        let modules = base.origin(&member, &mut Search::default())?;
                        if modules.is_empty() && !globbed {
                            demand(name, member.clone());
                        }
                        pending.extend(
                            modules
                                .into_iter()
                                .filter(|module| seen.insert(module.identity())),
                        );
                    }
                    Kind::Reexport => {
                        let targets = base
                            .lookup(&scope, name)?
                            .into_iter()
                            .filter(|target| target.visibility().is_public());
                        for target in targets.filter(|target| {
                            !target.decl().implied && target.decl().kind != Kind::Impl
                        }) {
                            if decl.auxiliary && target.decl().kind == Kind::Reexport {
                                continue;
                            }
                            // A whole module may export itself again, so its name must do.
                            demand(
                                name,
                                if target.decl().kind == Kind::Module {
                                    member.clone()
                                } else {
                                    target
                                },
                            );
                        }
                    }
                    _ => demand(name, member.clone()),
                }
            }
        }
        Ok(demands)
    }

    /// `scopes`, and the other files where the language lets the declaration be.
    fn widen(&self, demand: &Demand, scopes: &[Place]) -> io::Result<Vec<Place>> {
        let (language, wanted) = (demand.place.language(), demand.place.decl());
        let homes = if self.base.is_some() {
            std::slice::from_ref(&demand.place)
        } else {
            scopes
        };
        let mut wider = scopes.to_vec();
        let own_type = wanted.name.rsplit(' ').next().unwrap_or_default();
        if wanted.kind == Kind::Impl {
            for scope in scopes {
                wider.extend(
                    self.tree
                        .lookup(scope, own_type)?
                        .iter()
                        .filter_map(Place::parent),
                );
            }
        }
        if let Some(spread) = language.spread(wanted) {
            let dirs: HashSet<_> = homes.iter().map(|home| parent(home.path())).collect();
            let mut paths = if spread.leaves_directory {
                self.changed.to_vec()
            } else {
                Vec::new()
            };
            for dir in dirs {
                paths.extend(self.tree.paths_in(dir)?);
            }
            paths.retain(|path| language.owns(path) && !language.is_test(path));
            for file in self.tree.files(&paths)? {
                let has_namesake = spread.types_are_local
                    && file
                        .named(own_type)
                        .any(|place| !matches!(place.decl().kind, Kind::Impl | Kind::Reexport));
                let same_package = homes
                    .iter()
                    .any(|home| home.module().package == file.module().package);
                if same_package
                    && !has_namesake
                    && !file.decl().named(&demand.name).is_empty()
                    && language.exclusion(self.tree, &file)?.is_none()
                {
                    wider.push(file);
                }
            }
        }
        let mut seen = HashSet::new();
        wider.retain(|scope| seen.insert(scope.identity()));
        Ok(wider)
    }

    fn candidates(&self, demand: &Demand, scopes: &[Place]) -> io::Result<Vec<Place>> {
        let wanted = demand.place.decl();
        let mut candidates = Vec::new();
        for scope in scopes {
            if matches!(demand.name.as_str(), GLOB | "") {
                let same = |other: &Place| match wanted.kind {
                    Kind::Unreadable => other
                        .decl()
                        .head
                        .split_whitespace()
                        .eq(wanted.head.split_whitespace()),
                    _ => other.decl().target == wanted.target,
                };
                candidates.extend(scope.named(&demand.name).filter(same));
            } else {
                candidates.extend(self.tree.lookup(scope, &demand.name)?);
            }
        }
        if wanted.bare {
            candidates.extend(
                demand
                    .place
                    .language()
                    .members_for_bare(scopes, &demand.name),
            );
        }
        let mut seen = HashSet::new();
        candidates.retain(|found| {
            (found.decl().kind == Kind::Impl) == (wanted.kind == Kind::Impl)
                && seen.insert((found.identity(), found.visibility().is_public()))
        });
        Ok(candidates)
    }

    fn meet(&self, demand: &Demand, scopes: &[Place]) -> io::Result<Vec<Violation>> {
        let wanted = demand.place.decl();
        let candidates = self.candidates(demand, scopes)?;
        let (fitting, others): (Vec<_>, Vec<_>) = candidates
            .into_iter()
            .partition(|found| kind_fits(wanted, found.decl()));
        let mut best: Option<Verdict> = None;
        for found in &fitting {
            let verdict = self.weigh(demand, found, &fitting)?;
            if verdict.violations.is_empty() {
                return self.other_variants(demand, found, &fitting);
            }
            let rank = |verdict: &Verdict| (verdict.distance, verdict.violations.len());
            if best.as_ref().is_none_or(|best| rank(&verdict) < rank(best)) {
                best = Some(verdict);
            }
        }
        Ok(match (best, others.first()) {
            (Some(best), _) => best.violations,
            (None, Some(other)) => {
                vec![demand.violation_at(other, &self.wrong_kind(demand, other))]
            }
            // Methods are declared one by one in some languages, so each is missed by its name.
            (None, None)
                if wanted.kind == Kind::Impl
                    && wanted.ty.is_none()
                    && !wanted.members.is_empty() =>
            {
                self.members(&demand.place, &[], &demand.symbol)?
            }
            (None, None) => vec![self.suggester.missing(demand, scopes, self.key)?],
        })
    }

    fn wrong_kind(&self, demand: &Demand, found: &Place) -> String {
        match &found.decl().target {
            Some(target) if found.decl().kind == Kind::Reexport => {
                format!(
                    "it is re-exported from `{}`, where its declaration cannot be found",
                    if target.module.is_empty() {
                        &target.name
                    } else {
                        &target.module
                    }
                )
            }
            _ => format!(
                "it is {}, {} has {}",
                found.decl().kind.noun(),
                self.standard().name(),
                demand.place.decl().kind.noun()
            ),
        }
    }

    fn differences(&self, wanted: &Place, found: &Place, parts: &[Place]) -> Vec<String> {
        Comparison::new(wanted, found, self.standard()).differences(parts)
    }

    fn weigh(&self, demand: &Demand, found: &Place, rivals: &[Place]) -> io::Result<Verdict> {
        let (wanted, decl) = (demand.place.decl(), found.decl());
        let is_impl = decl.kind == Kind::Impl;
        let is_part = |other: &&Place| {
            let part = other.decl();
            part.partial
                && part.status != Status::TestOnly
                && part.kind == decl.kind
                && if is_impl {
                    self.differences(&demand.place, other, &[]).is_empty()
                } else {
                    part.generics.len() == decl.generics.len()
                }
        };
        let mut differences = if is_impl {
            self.differences(&demand.place, found, &[])
        } else {
            Vec::new()
        };
        let mut parts: Vec<_> = if decl.partial && differences.is_empty() {
            rivals.iter().filter(is_part).cloned().collect()
        } else {
            Vec::new()
        };
        if !is_impl {
            differences = self.differences(&demand.place, found, &parts);
        }
        if parts.is_empty() {
            parts.push(found.clone());
        }
        let distance = differences.len()
            + usize::from(
                wanted.params.as_ref().map(Vec::len) != decl.params.as_ref().map(Vec::len),
            );
        let excused = found.status() == wanted.status
            && (self.base.is_some() || wanted.status == Status::Bodiless);
        differences.extend(match found.status() {
            _ if excused => None,
            Status::Placeholder if wanted.kind != Kind::Reexport => {
                Some("its body is only a placeholder".to_owned())
            }
            Status::Bodiless => Some("it is declared, but has no implementation".to_owned()),
            Status::TestOnly => Some("it exists only in tests".to_owned()),
            _ => None,
        });
        let mut violations = Vec::new();
        if !differences.is_empty() {
            violations.push(demand.violation_at(found, &differences.join("; ")));
        }
        if wanted.kind == decl.kind && decl.status != Status::TestOnly {
            if !wanted.members.is_empty() {
                let scopes = parts
                    .iter()
                    .filter_map(|part| self.tree.contents(part).transpose())
                    .collect::<io::Result<Vec<_>>>()?;
                violations.extend(self.members(&demand.place, &scopes, &demand.symbol)?);
            }
            if self.base.is_none() && !wanted.open {
                violations.extend(unlisted(demand, &parts));
            }
        }
        Ok(Verdict {
            distance,
            violations,
        })
    }

    /// Callers get whichever variant their platform has, so each must be one that is wanted.
    fn other_variants(
        &self,
        demand: &Demand,
        met: &Place,
        rivals: &[Place],
    ) -> io::Result<Vec<Violation>> {
        let wanted = demand.place.decl();
        let names_condition = wanted.conditional
            && wanted
                .promises
                .iter()
                .any(|promise| promise.text.starts_with("#[cfg"));
        if !met.decl().conditional
            || names_condition
            || matches!(wanted.kind, Kind::Impl | Kind::Module | Kind::Reexport)
        {
            return Ok(Vec::new());
        }
        let is_variant = |other: &&Place| {
            let decl = other.decl();
            decl.conditional
                && decl.status == Status::Sound
                && decl.kind == wanted.kind
                && other.path() == met.path()
                && other.visibility() == met.visibility()
        };
        let namesakes = namesakes(&demand.place);
        for variant in rivals.iter().filter(is_variant) {
            let mut verdicts = Vec::new();
            for place in &namesakes {
                let namesake = Demand {
                    name: demand.name.clone(),
                    place: place.clone(),
                    symbol: demand.symbol.clone(),
                };
                verdicts.push(self.weigh(&namesake, variant, rivals)?.violations);
            }
            if let Some(closest) = verdicts
                .into_iter()
                .min_by_key(Vec::len)
                .filter(|violations| !violations.is_empty())
            {
                return Ok(closest);
            }
        }
        Ok(Vec::new())
    }
}

/// The wanted declarations that share this one's name and owner, itself included.
fn namesakes(wanted: &Place) -> Vec<Place> {
    let owners = match wanted.parent() {
        Some(owner) if owner.is_root() => vec![owner],
        Some(owner) => namesakes(&owner),
        None => Vec::new(),
    };
    owners
        .iter()
        .flat_map(|owner| owner.named(&wanted.decl().name).collect::<Vec<_>>())
        .collect()
}

/// The public members that a closed list leaves out.
fn unlisted(demand: &Demand, parts: &[Place]) -> Vec<Violation> {
    let wanted = demand.place.decl();
    let mut violations = Vec::new();
    let mut lists = None;
    for part in parts {
        let exact = if wanted.exact.is_empty() {
            part.decl().exact
        } else {
            wanted.exact
        };
        if exact.is_empty() {
            continue;
        }
        let lists = lists.get_or_insert_with(|| {
            if wanted.partial {
                namesakes(&demand.place)
            } else {
                vec![demand.place.clone()]
            }
        });
        for member in part.members() {
            let decl = member.decl();
            let listed = || {
                lists
                    .iter()
                    .any(|list| list.decl().open || !list.decl().named(&decl.name).is_empty())
            };
            let what = if decl.kind == Kind::Unreadable {
                format!("it has a syntax error on line {}", decl.line)
            } else if exact.contains(&decl.kind) && decl.is_listed() && !decl.auxiliary && !listed()
            {
                format!(
                    "it has `{}`, which the contract does not list (end the list with `...` to allow more)",
                    decl.name
                )
            } else {
                continue;
            };
            violations.push(Violation {
                expected: None,
                ..demand.violation_at(&member, &what)
            });
        }
    }
    violations
}
