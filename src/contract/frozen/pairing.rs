//! Pairs the declarations of one name at the base with those in the result.

use std::collections::{HashMap, HashSet};

use super::pair::Pair;
use super::walk::{Item, Outcome, Reach, Walk};
use crate::contract::compare::{Difference, describe_wrong_kind};
use crate::contract::decl_ref::DeclRef;
use crate::contract::matcher::Requirement;
use crate::contract::model::Kind;
use crate::contract::resolve::CycleGuard;

/// Of thousands of changed declarations of one name, each is tried against only this many.
const MAX_CANDIDATES: usize = 64;

/// What became of a declaration of the base.
pub enum Fate {
    Unchanged(DeclRef),
    Compared(Box<Pair>),
    /// The result has only this other overload.
    OverloadMissing(DeclRef),
    WrongKind(DeclRef),
    Missing,
}

impl Walk<'_> {
    pub(super) fn compare_item(&self, item: &Item) -> Outcome {
        let (mut outcome, mut wanted) = (Outcome::default(), item.wanted.clone());
        let mut parts = HashSet::new();
        wanted.retain(|it| {
            let decl = it.decl();
            !decl.partial || decl.ty.is_some() || parts.insert((decl.kind, decl.generics.len()))
        });
        let fates = self.pair_up(&wanted, &item.found, &|wanted, found| {
            !wanted.decl().kind.is_type()
                && wanted.decl().kind != Kind::Impl
                && self.is_as_it_was(wanted, found)
        });
        for (wanted, fate) in wanted.iter().zip(fates) {
            self.report(item, wanted, fate, &mut outcome);
        }
        outcome
    }

    /// Whether two declarations that are written the same need no closer look.
    pub(super) fn is_as_it_was(&self, wanted: &DeclRef, found: &DeclRef) -> bool {
        let private = &self.guard.edits.private_names;
        wanted.path() == found.path()
            && wanted.visibility() == found.visibility()
            && !wanted.decl().mentions(&|word| private.contains(word))
    }

    /// `may_skip` is asked about a pair that is written the same.
    pub(super) fn pair_up(
        &self,
        wanted: &[DeclRef],
        found: &[DeclRef],
        may_skip: &dyn Fn(&DeclRef, &DeclRef) -> bool,
    ) -> Vec<Fate> {
        // Both trees share the declarations of a file that did not change.
        if let ([one], [other]) = (wanted, found)
            && std::ptr::eq(one.decl(), other.decl())
            && may_skip(one, other)
        {
            return vec![Fate::Unchanged(other.clone())];
        }
        let print = |it: &DeclRef| {
            let block = it.parent().filter(|owner| owner.decl().kind == Kind::Impl);
            let words = it.decl().head.split_whitespace().collect::<String>();
            let own = (it.decl().kind != Kind::Unreadable).then(|| it.decl().fingerprint());
            (
                own,
                words,
                block.map(|it| (it.decl().head.clone(), it.decl().attribute_lines.clone())),
            )
        };
        let by_print: HashMap<_, _> = found.iter().rev().map(|it| (print(it), it)).collect();
        let twins: Vec<_> = wanted.iter().map(|it| by_print.get(&print(it)).copied()).collect();
        let is_taken: HashSet<_> = twins.iter().flatten().copied().collect();
        let (taken, mut free): (Vec<_>, Vec<_>) =
            found.iter().cloned().partition(|it| is_taken.contains(it));
        free.extend(Vec::from_iter(
            free.iter().flat_map(|it| self.guard.result.call_signatures(it)),
        ));
        free.sort_by_key(|it| !it.visibility().is_public());
        let mut turn = 0;
        let fate = |(one, twin): (&DeclRef, Option<&DeclRef>)| {
            let is_settled = |twin: &DeclRef| {
                may_skip(one, twin) && (free.is_empty() || !twin.decl().conditional)
            };
            match twin {
                Some(twin) if is_settled(twin) || one.decl().kind == Kind::Unreadable => {
                    return Fate::Unchanged(twin.clone());
                }
                None if one.decl().kind == Kind::Unreadable => return Fate::Missing,
                Some(_) => {}
                None => turn += 1,
            }
            // Those that changed most likely kept their order.
            let (before, after) = free.split_at((turn.max(1) - 1).min(free.len()));
            let candidates = twin.into_iter().chain(after).chain(before).take(MAX_CANDIDATES);
            let mut best: Option<Pair> = None;
            for pair in candidates.filter_map(|it| self.compare(one, it)) {
                let arity = |it: &DeclRef| it.decl().params.as_ref().map(Vec::len);
                let distance = |it: &Pair| {
                    it.differences.len() + usize::from(arity(&it.wanted) != arity(&it.found))
                };
                if pair.differences.is_empty() {
                    return Fate::Compared(Box::new(self.with_variants(
                        pair,
                        wanted,
                        &free,
                        found.len(),
                    )));
                } else if best.as_ref().is_none_or(|best| distance(&pair) < distance(best)) {
                    best = Some(pair);
                }
            }
            let mut others =
                taken.iter().take(MAX_CANDIDATES).filter_map(|it| self.compare(one, it)).peekable();
            let overload = others
                .peek()
                .map(|it| it.found.clone())
                .filter(|_| one.decl().kind == Kind::Function);
            let other_kind = free
                .iter()
                .find(|it| it.decl().kind != Kind::Impl && one.decl().kind != Kind::Impl);
            match (others.find(|it| it.differences.is_empty()).or(best), overload, other_kind) {
                (Some(pair), ..) => Fate::Compared(Box::new(pair)),
                (None, Some(overload), _) => Fate::OverloadMissing(overload),
                (None, None, Some(other)) => Fate::WrongKind(other.clone()),
                (None, None, None) => Fate::Missing,
            }
        };
        wanted.iter().zip(twins).map(fate).collect()
    }

    /// Callers get whichever variant their platform has, so each must be one that the base had.
    fn with_variants(
        &self,
        mut pair: Pair,
        wanted: &[DeclRef],
        free: &[DeclRef],
        count: usize,
    ) -> Pair {
        let has_cfg = |it: &DeclRef| {
            it.and_owners()
                .take(2)
                .any(|it| it.decl().has_cfg_attribute() && !it.decl().kind.is_type())
        };
        let found = &pair.found;
        if count == 1
            && (has_cfg(found) || found.decl().has_cfg_attribute())
            && !pair.wanted.and_owners().any(|it| it.decl().conditional)
        {
            pair.differences
                .push(Difference::breaking("it is now only in some builds, by `#[cfg]`"));
        }
        let is_unwanted = |it: &&DeclRef| {
            !wanted
                .iter()
                .take(MAX_CANDIDATES)
                .filter_map(|one| self.compare(one, it))
                .any(|it| it.differences.is_empty())
        };
        let odd = pair.wanted.variants(found, free).take(MAX_CANDIDATES).find(is_unwanted);
        odd.and_then(|it| self.compare(&pair.wanted, it)).unwrap_or(pair)
    }

    pub(super) fn report(&self, item: &Item, wanted: &DeclRef, fate: Fate, outcome: &mut Outcome) {
        let requirement = match wanted.decl().kind {
            Kind::Impl => Requirement::new("", &wanted.decl().name, wanted),
            _ => Requirement::new(&item.owner, &item.name, wanted),
        };
        let mut report = |found: &DeclRef, what: String| {
            outcome.report(&requirement, found, &[Difference::breaking(what)])
        };
        match fate {
            Fate::Unchanged(_) => {}
            Fate::Compared(pair) => {
                let Pair { found, mut differences, reached, shapes, .. } = *pair;
                let mut inner = Outcome { next: reached, ..Outcome::default() };
                if let Some([old, new]) = &shapes {
                    differences.extend(self.compare_types(
                        &requirement.symbol,
                        old,
                        new,
                        item.is_named,
                        &mut inner,
                    ));
                }
                outcome.report(&requirement, &found, &differences);
                outcome.findings.extend(inner.findings);
                outcome.next.extend(inner.next);
            }
            Fate::OverloadMissing(other) => report(&other, "this overload is missing".to_owned()),
            Fate::WrongKind(other) => {
                // A re-export that leads nowhere is mended where its declaration was.
                match self.guard.result.origin_modules(&other, &mut CycleGuard::default()).first() {
                    Some(module)
                        if other.decl().kind == Kind::Reexport
                            && module.path() == wanted.path() =>
                    {
                        let requirement =
                            Requirement { name: wanted.decl().name.clone(), ..requirement };
                        self.report_missing(
                            &requirement,
                            std::slice::from_ref(module),
                            wanted.path(),
                            outcome,
                        );
                    }
                    _ => report(&other, describe_wrong_kind(wanted.decl(), &other, "the base")),
                }
            }
            Fate::Missing => self.report_missing(&requirement, &item.scopes, &item.home, outcome),
        }
    }

    pub(super) fn report_missing(
        &self,
        requirement: &Requirement,
        scopes: &[DeclRef],
        home: &str,
        outcome: &mut Outcome,
    ) {
        let violation = match self.reach {
            Reach::Supposed => requirement.violation(home, String::new()),
            _ => self.guard.suggester.explain_missing(requirement, scopes, home),
        };
        outcome.add(&requirement.wanted, "it is missing", violation);
    }
}
