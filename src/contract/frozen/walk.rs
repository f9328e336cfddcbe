//! Goes from the frozen files to each declaration that their users can reach, in both trees.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::Guard;
use crate::contract::Violation;
use crate::contract::compare::{Difference, Effect};
use crate::contract::decl_ref::DeclRef;
use crate::contract::matcher::Requirement;
use crate::contract::model::{GLOB, Kind, mark};

/// How much a walk looks at. Each is tried only if the one before leaves a doubt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The edited declarations that are offered by their own files, or by a module around those.
    Near,
    /// The edited declarations that any frozen file offers.
    ByName,

    /// No walk from the frozen files: it finds what would be a violation if it were reached.
    Supposed,
}

/// The declarations that one name stands for, at the base and in the result.
#[derive(Clone)]
pub struct Item {
    /// The qualified name of the module or type that offers it.
    pub owner: String,
    pub name: String,
    pub wanted: Vec<DeclRef>,
    pub found: Vec<DeclRef>,
    /// Where it should be in the result.
    pub scopes: Vec<DeclRef>,
    /// The path to report if there is no such place.
    pub home: String,
    /// Whether users get it by name, rather than only from a signature.
    pub is_named: bool,
}

pub struct Finding {
    wanted: DeclRef,
    /// What is wrong, without the name by which it was reached.
    what: String,
    pub is_inherited: bool,
    violation: Violation,
}

/// What one step of a walk gives.
#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    pub next: Vec<Item>,
}

impl Outcome {
    pub fn add(&mut self, wanted: &DeclRef, what: &str, violation: Violation) {
        let (wanted, what) = (wanted.clone(), what.to_owned());
        self.findings.push(Finding { wanted, what, is_inherited: false, violation });
    }

    /// A member that the base did not have is one fault, however many types inherit it.
    pub fn add_new(&mut self, member: &DeclRef, is_inherited: bool, violation: Violation) {
        let (wanted, what) = (member.clone(), "it is new".to_owned());
        self.findings.push(Finding { wanted, what, is_inherited, violation });
    }

    pub fn report(
        &mut self,
        requirement: &Requirement,
        found: &DeclRef,
        differences: &[Difference],
    ) {
        let all = |effect| differences.iter().all(|it| it.effect == effect);
        let label = match differences {
            [] => return,
            _ if differences.iter().any(|it| it.effect == Effect::Breaks) => "",
            _ if all(Effect::AcceptsMore) => " (it only accepts more)",
            _ if all(Effect::OnlyAnnotation) => " (only annotations changed)",
            _ => " (it only accepts more, and annotations changed)",
        };
        let what = Vec::from_iter(differences.iter().map(|it| it.text.as_str())).join("; ") + label;
        self.add(&requirement.wanted, &what, requirement.violation_at(found, &what));
    }
}

type Comparison = (Vec<DeclRef>, Vec<(DeclRef, bool)>);

pub struct Walk<'g> {
    pub(super) guard: &'g Guard<'g>,
    pub reach: Reach,
    /// For each declaration that is offered by name, what the result offers in its place.
    pub partners: HashMap<(String, String), Vec<DeclRef>>,
    /// Each name that was asked for, with the module that offers it.
    pub offered: HashSet<(DeclRef, String)>,
    /// The types that inherit from a changed one.
    pub heirs: HashSet<DeclRef>,
    /// Each comparison made: what was wanted, and what was found and whether that is public.
    compared: HashSet<Comparison>,
    faulty: Vec<DeclRef>,
    pub findings: Vec<Finding>,
}

impl<'g> Walk<'g> {
    fn new(guard: &'g Guard<'g>, reach: Reach) -> Self {
        let (partners, offered, heirs, compared, faulty, findings) = Default::default();
        Self { guard, reach, partners, offered, heirs, compared, faulty, findings }
    }

    /// Also gives the items that the frozen files offer.
    pub(super) fn from_entries(guard: &'g Guard<'g>, reach: Reach) -> (Self, Vec<Item>) {
        let mut walk = Self::new(guard, reach);
        let items = walk.offered_items();
        walk.compare_all(items.clone());
        (walk, items)
    }

    /// The edited declarations that `near` did not settle, and that would be violations if another
    /// frozen file led to them.
    pub(super) fn suspects(guard: &'g Guard<'g>, near: &Self) -> Vec<DeclRef> {
        let mut walk = Self::new(guard, Reach::Supposed);
        let faulty: HashSet<_> = near.faulty.iter().collect();
        let (mut suspects, mut items) = (Vec::new(), Vec::new());
        for (module, names) in &guard.edits.modules {
            let scopes = Vec::from_iter(guard.edits.successor(guard.result, module));
            let is_rerouted = |name: &String| match name.as_str() {
                GLOB => {
                    !module.language().rules().enforces_privacy
                        || module.members_named(GLOB).any(|it| it.visibility().is_public())
                }
                _ => module
                    .members_named(name)
                    .any(|it| it.decl().kind == Kind::Module && it.decl().origin.is_some()),
            };
            suspects.extend(names.iter().any(is_rerouted).then(|| module.clone()));
            for name in
                names.iter().filter(|it| !near.offered.contains(&(module.clone(), (*it).clone())))
            {
                let mut item = walk.item("", module, &scopes, name, &|it| {
                    it.may_be_reached() && !faulty.contains(it)
                });
                item.wanted.retain(|it| {
                    it.decl().kind != Kind::Impl || guard.base.owners_of(it).is_empty()
                });
                items.push(item);
            }
        }
        walk.compare_all(items);
        [suspects, walk.faulty].concat()
    }

    pub fn is_offered(&self, item: &DeclRef) -> bool {
        self.partners.contains_key(&item.key())
    }

    pub fn compare_all(&mut self, mut items: Vec<Item>) {
        while !items.is_empty() {
            items.retain(|item| {
                let found = item.found.iter().map(|it| (it.clone(), it.visibility().is_public()));
                !item.wanted.is_empty()
                    && self.may_differ(item)
                    && self.compared.insert((item.wanted.clone(), Vec::from_iter(found)))
            });
            let outcomes: Vec<_> = items.par_iter().map(|item| self.compare_item(item)).collect();
            for (item, outcome) in std::mem::take(&mut items).into_iter().zip(outcomes) {
                self.faulty
                    .extend(item.wanted.into_iter().filter(|_| !outcome.findings.is_empty()));
                self.findings.extend(outcome.findings);
                items.extend(outcome.next);
            }
        }
    }

    fn may_differ(&self, item: &Item) -> bool {
        let place = |it: &DeclRef| (it.key(), it.visibility().is_public());
        let found: HashSet<_> = item.found.iter().map(place).collect();
        item.wanted.iter().any(|it| !found.contains(&place(it)) || self.heirs.contains(it))
            || item.wanted.iter().chain(&item.found).any(|it| self.guard.edits.include(it))
    }

    /// Each fault once, however many names lead to it, in the order of the base.
    pub fn violations(mut self) -> Vec<Violation> {
        self.findings.sort_by_cached_key(|it| {
            (it.wanted.path().to_owned(), it.wanted.decl().line, it.is_inherited)
        });
        let (mut faults, mut lines) = (HashSet::new(), HashSet::new());
        let is_first = |it: &Finding| {
            faults.insert((it.wanted.clone(), it.what.clone()))
                && lines.insert(it.violation.clone())
        };
        self.findings.into_iter().filter(is_first).map(|it| it.violation).collect()
    }
}

impl DeclRef {
    /// Whether another file could make it part of an API.
    pub(super) fn may_be_reached(&self) -> bool {
        let (decl, rules) = (self.decl(), self.language().rules());
        self.visibility().is_public()
            || !rules.enforces_privacy
            || decl.kind == Kind::Unreadable
            || decl.has_mark(mark::GLOBAL)
            || (decl.kind.is_type()
                && (rules.shares_private_types || (decl.partial && rules.overloads)))
            || (self.is_transparent() && !rules.is_structural)
    }
}
