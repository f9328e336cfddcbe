//! The first half of a walk: every name that the frozen modules offer, and the modules within them.

use std::collections::HashSet;

use rayon::prelude::*;

use super::walk::{Item, Outcome, Reach, Walk};
use crate::contract::compare::Difference;
use crate::contract::decl_ref::DeclRef;
use crate::contract::lang::Extent;
use crate::contract::lexical::words;
use crate::contract::matcher::Requirement;
use crate::contract::model::{DeclStatus, GLOB, Kind, mark};
use crate::contract::resolve::{CycleGuard, Exports};

/// A module of the base, and those that users get by the same name in the result.
#[derive(Clone)]
struct Namespace {
    name: String,
    module: DeclRef,
    scopes: Vec<DeclRef>,
}

impl Walk<'_> {
    pub(super) fn offered_items(&mut self) -> Vec<Item> {
        let (guard, edits) = (self.guard, self.guard.edits);
        let edited = Vec::from_iter(edits.modules.iter().map(|(module, _)| module.clone()));
        let around: Vec<_> = edited
            .par_iter()
            .flat_map_iter(|it| {
                let own = Some(it.clone()).filter(|it| !it.is_root());
                own.into_iter().chain(guard.base.enclosing_modules(it))
            })
            .collect();
        let near: HashSet<_> = edited.iter().chain(&around).map(DeclRef::path).collect();
        let on_the_way: HashSet<_> = around.iter().map(|it| it.decl().name.as_str()).collect();
        let is_near = self.reach == Reach::Near;
        let paths = guard.frozen.iter().copied().filter(|path| !is_near || near.contains(path));
        let entries = guard.entries(&Vec::from_iter(paths));
        let mut items = self.beside_modules(&entries);
        let start = |module: DeclRef| {
            let scopes = Vec::from_iter(edits.successor(guard.result, &module));
            Namespace { name: String::new(), module, scopes }
        };
        let (mut pending, mut visited) =
            (Vec::from_iter(entries.into_iter().map(start)), HashSet::new());
        let is_asked =
            |name: &str| !is_near || edits.names.contains(name) || on_the_way.contains(name);
        let mut blocks = Vec::new();
        while !pending.is_empty() {
            pending.retain(|it| visited.insert((it.module.clone(), it.scopes.clone())));
            let opened: Vec<_> = pending.par_iter().map(|it| self.open(it, &is_asked)).collect();
            for (namespace, (outcome, inner)) in
                std::mem::take(&mut pending).into_iter().zip(opened)
            {
                self.findings.extend(outcome.findings);
                pending.extend(inner);
                for mut item in outcome.next {
                    self.offered.insert((namespace.module.clone(), item.name.clone()));
                    let has_owner = |it: &mut DeclRef| {
                        it.decl().kind == Kind::Impl && !guard.base.owners_of(it).is_empty()
                    };
                    blocks.extend(item.wanted.extract_if(.., has_owner));
                    self.partners
                        .extend(item.wanted.iter().map(|it| (it.key(), item.found.clone())));
                    items.push(item);
                }
            }
        }
        // The methods in a frozen file are API, wherever their type is declared.
        let owners = blocks.iter().flat_map(|block| guard.base.owners_of(block));
        let owners = owners.filter(|it| !self.is_offered(it) && !self.is_hidden(guard.base, it));
        items.extend(owners.map(|owner| self.reached(&owner, self.successors(&owner))));
        items
    }

    /// What is public although no frozen module offers it: a macro that is exported from a private
    /// module, and the `mod` of a frozen file.
    fn beside_modules(&self, entries: &[DeclRef]) -> Vec<Item> {
        let (guard, mut items) = (self.guard, Vec::new());
        let mut add = |module: &DeclRef, name: &str, keep: &dyn Fn(&DeclRef) -> bool| {
            let scopes = Vec::from_iter(guard.edits.successor(guard.result, module));
            items.push(self.item("", module, &scopes, name, keep));
        };
        for (module, names) in &guard.edits.modules {
            let is_global = |name: &&String| {
                module.members_named(name).any(|it| it.decl().has_mark(mark::GLOBAL))
            };
            for name in names.iter().filter(is_global).filter(|_| guard.has_frozen_gateway(module))
            {
                add(module, name, &|_| true);
            }
        }
        for module in entries.iter().flat_map(|file| guard.base.enclosing_modules(file)) {
            let is_kept = guard.result.same_scope(&module).is_some();
            if let Some(scope) = module.parent().filter(|_| is_kept && guard.edits.include(&module))
            {
                add(&scope, &module.decl().name, &|it| {
                    *it == module && it.visibility().is_public()
                });
            }
        }
        items
    }

    /// The items that a module offers, and the modules among them.
    fn open(
        &self,
        namespace: &Namespace,
        is_asked: &(dyn Fn(&str) -> bool + Sync),
    ) -> (Outcome, Vec<Namespace>) {
        let Namespace { name: owner, module, scopes } = namespace;
        let (base, result) = (self.guard.base, self.guard.result);
        let exports = base.exports(module);
        let item = |name: &String| {
            // An absolute import in `__init__.py` may be only for that file's own use.
            let is_offered = |it: &DeclRef| {
                (it.visibility().is_public()
                    || (it.decl().partial
                        && it.decl().kind.is_type()
                        && it.language().rules().overloads))
                    && !(it.decl().kind == Kind::Reexport && it.decl().may_be_external)
            };
            let mut item = self.item(owner, module, scopes, name, &is_offered);
            item.wanted.retain(|it| it.visibility().is_public());
            item
        };
        let names = Vec::from_iter(exports.names.iter().filter(|name| is_asked(name)));
        let mut outcome =
            Outcome { next: names.into_par_iter().map(item).collect(), ..Outcome::default() };

        let mut inner = Vec::new();
        for item in &outcome.next {
            let is_module =
                |it: &&DeclRef| it.decl().kind == Kind::Module && it.visibility().is_public();
            let scopes: Vec<_> = item
                .found
                .iter()
                .filter(is_module)
                .filter_map(|it| result.member_scope(it))
                .collect();
            let modules =
                item.wanted.iter().filter(is_module).filter_map(|it| base.member_scope(it));
            for module in modules.filter(|_| item.found.iter().any(|it| is_module(&it))) {
                inner.push(Namespace {
                    name: module.qualified(owner, &item.name),
                    module,
                    scopes: scopes.clone(),
                });
            }
        }
        self.check_the_rest(namespace, &exports, &mut outcome);
        (outcome, inner)
    }

    /// What has no declaration to compare: a module of another package that is re-exported whole,
    /// the way in which a name is offered, and code that cannot be parsed.
    fn check_the_rest(&self, namespace: &Namespace, exports: &Exports, outcome: &mut Outcome) {
        let Namespace { name: owner, module, scopes } = namespace;
        let (guard, result) = (self.guard, self.guard.result);
        let kept = scopes.iter().filter(|_| !exports.foreign_globs.is_empty());
        let kept: Vec<_> = kept.flat_map(|it| result.exports(it).scopes).collect();
        for glob in exports.foreign_globs.iter().filter(|it| !it.decl().may_be_external) {
            let is_same =
                |it: DeclRef| it.decl().origin == glob.decl().origin && it.visibility().is_public();
            if !kept.iter().flat_map(|it| it.members_named(GLOB)).any(is_same) {
                self.report_missing(
                    &Requirement::new(owner, GLOB, glob),
                    scopes,
                    module.path(),
                    outcome,
                );
            }
        }
        for item in outcome.next.clone() {
            if let ([wanted, ..], [found, ..]) = (&item.wanted[..], &item.found[..])
                && let Some(what) = narrowed_offer(module, scopes, &item)
            {
                let requirement = Requirement::new(owner, &item.name, wanted);
                outcome.report(&requirement, found, &[Difference::breaking(what)]);
            }
        }
        let wanted = outcome.next.iter().flat_map(|item| &item.wanted);
        let dead_ends =
            wanted.flat_map(|it| guard.base.origin_modules(it, &mut CycleGuard::default()));
        for scope in Vec::from_iter(dead_ends.chain(exports.scopes.iter().cloned())) {
            if !scope.decl().member_indexes("").is_empty() {
                let scopes = Vec::from_iter(guard.edits.successor(result, &scope));
                outcome.next.push(self.item(owner, &scope, &scopes, "", &|_| true));
            }
        }
    }

    /// What `name` stands for in `module` at the base, of those declarations that `keep` accepts,
    /// and in `scopes` in the result.
    pub(super) fn item(
        &self,
        owner: &str,
        module: &DeclRef,
        scopes: &[DeclRef],
        name: &str,
        keep: &dyn Fn(&DeclRef) -> bool,
    ) -> Item {
        let (base, result) = (self.guard.base, self.guard.result);
        let mut wanted = base.lookup(module, name);
        wanted.retain(|it| !it.decl().implied && it.status() != DeclStatus::TestOnly && keep(it));
        // `f = g` offers `g`. The assignment itself matters only if it says something more.
        if wanted
            .iter()
            .any(|it| it.parent().is_some_and(|it| it != *module) || it.decl().name != name)
        {
            let is_typed = |it: &DeclRef| {
                it.decl().kind == Kind::Value
                    && it.decl().ty.as_ref().is_some_and(|ty| !ty.non_binding)
            };
            let is_assignment = |it: &DeclRef| {
                matches!(it.decl().kind, Kind::Value | Kind::Alias)
                    && it.parent().is_some_and(|scope| {
                        scope.members_named(&it.decl().name).any(|it| {
                            it.decl().kind == Kind::Reexport
                                && it.decl().implied
                                && !it.decl().conditional
                        })
                    })
            };
            if !wanted.iter().all(is_assignment) {
                wanted.retain(|it| !is_assignment(it) || is_typed(it));
            }
        }
        let mut found: Vec<_> =
            scopes.iter().flat_map(|scope| result.lookup(scope, name)).collect();
        let rules = module.language().rules();
        let may_move = |it: &DeclRef| {
            rules.moves_within_package
                && (!rules.nests_modules
                    || it.decl().kind == Kind::Impl
                    || it.decl().has_mark(mark::GLOBAL))
        };
        if self.guard.edits.names.contains(name) && wanted.iter().any(may_move) {
            let word = words(name).next_back().unwrap_or_default();
            found.extend(
                result.siblings(module, word).iter().flat_map(|file| file.members_named(name)),
            );
            let is_part = |it: &DeclRef| it.decl().partial && it.decl().kind.is_type();
            if wanted.iter().any(is_part) {
                wanted.extend(
                    base.siblings(module, word)
                        .iter()
                        .flat_map(|file| file.members_named(name))
                        .filter(is_part),
                );
            }
        }
        let (owner, name, home) = (owner.to_owned(), name.to_owned(), module.path().to_owned());
        Item { owner, name, wanted, found, scopes: scopes.to_vec(), home, is_named: true }
    }

    /// A type that a signature leads to.
    pub(super) fn reached(&self, wanted: &DeclRef, found: Vec<DeclRef>) -> Item {
        let scopes =
            Vec::from_iter(wanted.parent().and_then(|it| self.guard.result.same_scope(&it)));
        let (name, home) = (wanted.decl().name.clone(), wanted.path().to_owned());
        Item {
            owner: String::new(),
            name,
            wanted: vec![wanted.clone()],
            found,
            scopes,
            home,
            is_named: false,
        }
    }
}

/// How `scopes` offer a name to fewer users than `module` did, whatever its declaration.
fn narrowed_offer(module: &DeclRef, scopes: &[DeclRef], item: &Item) -> Option<&'static str> {
    let name = item.name.as_str();
    let is_listed = |it: &DeclRef| it.module().glob_names.as_ref().map(|all| all.contains(name));
    let is_now = |holds: &dyn Fn(&DeclRef) -> bool| {
        let mut offers = scopes.iter().flat_map(|it| it.members_named(name)).peekable();
        offers.peek().is_some()
            && offers.all(|it| holds(&it))
            && !module.members_named(name).any(|it| holds(&it))
    };
    let is_gated = |it: &DeclRef| it.decl().kind == Kind::Reexport && it.decl().has_cfg_attribute();
    let is_value = |it: &DeclRef| {
        !matches!(it.decl().kind, Kind::Interface | Kind::Alias | Kind::Reexport | Kind::Module)
    };
    let stays_in = |scope: &&DeclRef| item.found.iter().all(|it| it.path() == scope.path());
    let (before, after) = (module.module(), scopes.iter().find(stays_in).map(DeclRef::module));
    let is_package = module.language().rules().extent == Extent::Directory;
    if is_listed(module) != Some(false) && scopes.first().and_then(is_listed) == Some(false) {
        Some("it is left out of `__all__`, so `import *` no longer gives it")
    } else if is_package && after.is_some_and(|it| it.package != before.package) {
        Some("its package has another name")
    } else if before.build_constraint.is_empty()
        && after.is_some_and(|it| !it.build_constraint.is_empty())
    {
        Some("its file is now only in some builds")
    } else if is_now(&is_gated)
        && item.found.len() == 1
        && !item.wanted.iter().any(|it| it.decl().conditional)
    {
        Some("it is now only in some builds, by `#[cfg]`")
    } else {
        (item.wanted.iter().any(is_value) && is_now(&|it| it.decl().has_mark(mark::TYPE_ONLY)))
            .then_some("it is now exported only as a type")
    }
}
