//! Whether a type in the result is the one that the base had, and whether users can name it.

use std::collections::{HashMap, HashSet};

use super::walk::{Item, Walk};
use crate::contract::decl_ref::DeclRef;
use crate::contract::model::Kind;
use crate::contract::resolve::declared_in;
use crate::contract::source_tree::SourceTree;
use crate::contract::term::{Declared, Term, is_same_path};

/// How many levels of aliases are written out to see whether two types are the same.
const MAX_ROUNDS: usize = 12;

impl Walk<'_> {
    /// Whether two resolved types are the same to a caller. If so, the declarations in them go to
    /// `reached`, to be compared in their turn.
    pub(super) fn is_same_type(
        &self,
        mut wanted: Term,
        mut found: Term,
        reached: &mut Vec<Item>,
    ) -> bool {
        let (base, result) = (self.guard.base, self.guard.result);
        for _ in 0..MAX_ROUNDS {
            if wanted.is_met_by(&found, &|a, b| self.is_same_name(a, b)) {
                reached.extend(self.pair_declarations(&wanted, &found));
                return true;
            }
            // An alias that both have is compared once, by itself, so the others go first.
            let names = |term| {
                HashSet::<_>::from_iter(declared_in(term).into_iter().map(|it| &it.decl().name))
            };
            let (in_wanted, in_found) = (names(&wanted), names(&found));
            let mut next = (
                base.write_out(&wanted, &|it| {
                    !in_found.contains(&it.decl().name) && it.is_transparent()
                }),
                result.write_out(&found, &|it| {
                    !in_wanted.contains(&it.decl().name) && it.is_transparent()
                }),
            );
            if (&next.0, &next.1) == (&wanted, &found) {
                next = (
                    base.write_out(&wanted, &|it| {
                        it.is_transparent() || !in_found.contains(&it.decl().name)
                    }),
                    result.write_out(&found, &|it| {
                        it.is_transparent() || !in_wanted.contains(&it.decl().name)
                    }),
                );
            }
            if (&next.0, &next.1) == (&wanted, &found) {
                return false;
            }
            (wanted, found) = next;
        }
        false
    }

    fn is_same_name(&self, wanted: &Term, found: &Term) -> bool {
        match (wanted, found) {
            (Term::Declared(Declared(a)), Term::Declared(Declared(b))) => self.corresponds(a, b),
            (Term::Name(a), Term::Name(b)) => is_same_path(a, b, true),
            // If its declaration has gone, that is what is reported.
            (Term::Declared(Declared(it)), Term::Name(path))
            | (Term::Name(path), Term::Declared(Declared(it))) => {
                is_same_path(path, &format!("crate.{}", it.decl().name), true)
            }
            _ => false,
        }
    }

    pub(super) fn corresponds(&self, wanted: &DeclRef, found: &DeclRef) -> bool {
        let (successors, rules) = (self.successors(wanted), wanted.language().rules());
        let is_namesake = wanted.decl().name == found.decl().name;
        if successors.is_empty() {
            let is_renamed = rules.is_structural || self.is_hidden(self.guard.base, wanted);
            return is_namesake
                || (is_renamed && wanted.is_transparent() == found.is_transparent());
        }
        successors.iter().any(|it| {
            [it, &self.guard.result.behind_aliases(it)].iter().any(|it| it.key() == found.key())
        }) || (is_namesake && rules.is_structural)
    }

    /// What users now get where they got `wanted`.
    pub(super) fn successors(&self, wanted: &DeclRef) -> Vec<DeclRef> {
        let (result, name) = (self.guard.result, &wanted.decl().name);
        let mut found = self.partners.get(&wanted.key()).cloned().unwrap_or_default();
        if let Some(scope) = wanted.parent() {
            found.extend(
                result.same_scope(&scope).iter().flat_map(|it| result.lookup_inside(it, name)),
            );
            if found.is_empty() && scope.is_root() && !scope.language().rules().nests_modules {
                found.extend(
                    result.siblings(wanted, name).iter().flat_map(|it| it.members_named(name)),
                );
            }
        }
        found.retain(|it| !matches!(it.decl().kind, Kind::Reexport | Kind::Impl));
        found
    }

    fn pair_declarations(&self, wanted: &Term, found: &Term) -> Vec<Item> {
        let [mut wanted, mut found] = [wanted, found].map(declared_in);
        for list in [&mut wanted, &mut found] {
            let mut seen = HashSet::new();
            list.retain(|it| seen.insert(*it));
        }
        let kept: HashSet<_> = wanted.iter().map(|it| it.key()).collect();
        let (same, mut others): (Vec<_>, Vec<_>) =
            found.into_iter().partition(|it| kept.contains(&it.key()));
        let same: HashMap<_, _> = same.into_iter().map(|it| (it.key(), it)).collect();
        let pair = |wanted: &DeclRef| {
            let partner = same.get(&wanted.key()).copied().or_else(|| {
                let namesake = others.iter().position(|it| it.decl().name == wanted.decl().name);
                let at = namesake
                    .or_else(|| others.iter().position(|it| self.corresponds(wanted, it)))?;
                Some(others.remove(at))
            });

            let found = partner.map_or_else(|| self.successors(wanted), |it| vec![it.clone()]);
            self.reached(
                &wanted.clone().without_import(),
                found.into_iter().map(DeclRef::without_import).collect(),
            )
        };
        wanted.into_iter().map(pair).collect()
    }

    /// Whether users of the frozen files have no name for it.
    pub(super) fn is_hidden(&self, tree: &SourceTree, item: &DeclRef) -> bool {
        let decl = item.decl();
        if !decl.visibility.is_public() {
            return true;
        } else if !item.language().rules().nests_modules {
            return self.guard.has_frozen_gateway(item) && !self.is_offered(item);
        }
        let (mut is_hidden, mut is_behind_private) = (false, false);
        for module in tree.enclosing_modules(item) {
            let Some(scope) = module.parent() else { break };
            let offers = |scope: DeclRef| {
                tree.lookup(&scope, &decl.name)
                    .iter()
                    .any(|it| it == item && it.visibility().is_public())
            };
            let beside = scope.members().filter(|it| {
                it.decl().kind == Kind::Module && it.visibility().is_public() && *it != module
            });
            is_behind_private = (is_behind_private || !module.visibility().is_public())
                && !offers(scope.clone())
                && !beside.filter_map(|it| tree.member_scope(&it)).any(offers);
            if self.guard.frozen.contains(scope.path()) {
                is_hidden = is_behind_private;
            }
        }
        is_hidden
    }
}
