//! Pairs each wanted declaration with the code that comes closest, and reports what is amiss.

mod candidates;
mod demands;

pub use demands::Demand;
use demands::{drop_untouched, namesakes};

use std::io;

use super::Violation;
use super::compare::{Comparison, Standard, kind_fits};

use super::model::{Kind, Status};
use super::place::Place;
use super::suggest::Suggester;
use super::tree::Tree;

pub struct Judge<'a> {
    pub tree: &'a Tree<'a>,
    /// The tree that the wanted declarations are in, unless they are a contract's.
    pub base: Option<&'a Tree<'a>>,
    pub changed: &'a [String],
    /// The path to report when no one file is at fault.
    pub key: &'a str,
    /// The key itself names test code, and so asks for it.
    pub wants_tests: bool,
    pub suggester: Suggester<'a>,
}

/// How one candidate fares: the fewer differences in its own signature, the closer it is.
struct Verdict {
    distance: usize,
    violations: Vec<Violation>,
}

impl Judge<'_> {
    fn standard(&self) -> Standard {
        if self.base.is_some() { Standard::Base } else { Standard::Contract }
    }

    fn counts(&self, status: Status) -> bool {
        status != Status::TestOnly || self.wants_tests
    }

    /// Judges the members of `wanted` against those of `scopes` taken together.
    pub fn members(
        &self,
        wanted: &Place,
        scopes: &[Place],
        owner: &str,
    ) -> io::Result<Vec<Violation>> {
        let mut violations = Vec::new();
        let mut demands = self.demands(wanted, owner)?;
        if self.base.is_some() {
            drop_untouched(&mut demands, scopes);
        }
        for demand in demands {
            let mut found = self.meet(&demand, scopes)?;
            if !found.is_empty() && wanted.is_root() {
                let wider = self.widen(&demand, scopes, &found)?;
                if wider.len() > scopes.len() {
                    found = self.meet(&demand, &wider)?;
                }
            }
            violations.extend(found);
        }
        Ok(violations)
    }

    fn meet(&self, demand: &Demand, scopes: &[Place]) -> io::Result<Vec<Violation>> {
        let wanted = demand.place.decl();
        let candidates = self.candidates(demand, scopes)?;
        let (fitting, others): (Vec<_>, Vec<_>) =
            candidates.into_iter().partition(|found| kind_fits(wanted, found));
        let mut best: Option<Verdict> = None;
        for found in &fitting {
            let verdict = self.weigh(demand, found, &fitting)?;
            if verdict.violations.is_empty() {
                return self.other_variants(demand, found, &fitting);
            }
            // The blocks that fit are weighed together, so each of the others would only repeat this.
            let is_settled = wanted.kind == Kind::Impl
                && verdict.distance == 0
                && found.status() == Status::Sound;
            let rank = |verdict: &Verdict| (verdict.distance, verdict.violations.len());
            let verdict = if is_another_overload(&demand.place, found) {
                let message = format!("`{}`: this overload is missing", demand.symbol);
                let violation = Violation {
                    line: Some(found.decl().line),
                    ..demand.violation(found.path(), message)
                };
                Verdict { distance: usize::MAX, violations: vec![violation] }
            } else {
                verdict
            };
            if best.as_ref().is_none_or(|best| rank(&verdict) < rank(best)) {
                best = Some(verdict);
            }
            if is_settled {
                break;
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
                    if target.module.is_empty() { &target.name } else { &target.module }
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
                && self.counts(part.status)
                && part.kind == decl.kind
                && if is_impl {
                    self.differences(&demand.place, other, &[]).is_empty()
                } else {
                    part.generics.len() == decl.generics.len()
                }
        };
        let mut differences =
            if is_impl { self.differences(&demand.place, found, &[]) } else { Vec::new() };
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
            Status::Placeholder if is_impl => {
                // A contract that lists methods is about those, and they are judged one by one.
                (self.base.is_some() || wanted.members.is_empty())
                    .then(|| "one of its methods is only a placeholder".to_owned())
            }
            Status::Placeholder if wanted.kind != Kind::Reexport => {
                Some("its body is only a placeholder".to_owned())
            }
            Status::Bodiless => Some("it is declared, but has no implementation".to_owned()),
            Status::TestOnly if !self.wants_tests => Some("it exists only in tests".to_owned()),
            _ => None,
        });
        let mut violations = Vec::new();
        if !differences.is_empty() {
            violations.push(demand.violation_at(found, &differences.join("; ")));
        }
        if wanted.kind == decl.kind && self.counts(decl.status) {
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
        Ok(Verdict { distance, violations })
    }

    /// Callers get whichever variant their platform has, so each must be one that is wanted.
    fn other_variants(
        &self,
        demand: &Demand,
        met: &Place,
        rivals: &[Place],
    ) -> io::Result<Vec<Violation>> {
        let wanted = demand.place.decl();

        if !met.decl().conditional
            || wanted.states_condition()
            || matches!(wanted.kind, Kind::Impl | Kind::Module | Kind::Reexport)
        {
            return Ok(Vec::new());
        }
        let is_variant = |other: &&Place| {
            let decl = other.decl();
            decl.conditional
                && decl.status != Status::TestOnly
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

/// Whether `found` is written as another of the wanted overloads is, and so is no near miss.
fn is_another_overload(wanted: &Place, found: &Place) -> bool {
    let (head, other) = (&wanted.decl().head, &found.decl().head);
    let siblings =
        wanted.parent().filter(|_| wanted.decl().kind == Kind::Function && head != other);
    siblings.is_some_and(|owner| {
        owner.named(&wanted.decl().name).any(|sibling| sibling.decl().head == *other)
    })
}

/// The public members that a closed list leaves out.
fn unlisted(demand: &Demand, parts: &[Place]) -> Vec<Violation> {
    let wanted = demand.place.decl();
    let mut violations = Vec::new();
    let mut lists = None;
    for part in parts {
        let exact = if wanted.exact.is_empty() { part.decl().exact } else { wanted.exact };
        if exact.is_empty() {
            continue;
        }
        let lists = lists.get_or_insert_with(|| {
            if wanted.partial { namesakes(&demand.place) } else { vec![demand.place.clone()] }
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
            violations.push(Violation { expected: None, ..demand.violation_at(&member, &what) });
        }
    }
    violations
}
