//! Finds the declarations that might meet a requirement.

use std::collections::HashSet;

use super::{Matcher, Requirement};
use crate::contract::decl_ref::DeclRef;
use crate::contract::lexical::words;
use crate::contract::model::{GLOB, Kind};

impl Matcher<'_> {
    pub(super) fn candidates(&self, requirement: &Requirement, scopes: &[DeclRef]) -> Vec<DeclRef> {
        let wanted = requirement.wanted.decl();
        let mut candidates = Vec::new();
        for scope in scopes {
            if requirement.name == GLOB {
                let same = |other: &DeclRef| other.decl().origin == wanted.origin;
                candidates.extend(scope.members_named(&requirement.name).filter(same));
            } else {
                candidates.extend(self.tree.lookup(scope, &requirement.name));
            }
        }
        if wanted.ownerless {
            candidates.extend(
                requirement.wanted.language().members_for_ownerless(scopes, &requirement.name),
            );
        }
        let mut seen = HashSet::new();
        candidates.retain(|found| {
            (found.decl().kind == Kind::Impl) == (wanted.kind == Kind::Impl)
                && seen.insert((found.clone(), found.visibility().is_public()))
        });
        candidates
    }

    /// `scopes`, and the other files where the language lets the declaration be.
    pub(super) fn widened_scopes(
        &self,
        requirement: &Requirement,
        scopes: &[DeclRef],
    ) -> Vec<DeclRef> {
        let (wanted, mut wider) = (requirement.wanted.decl(), scopes.to_vec());
        let own_type = wanted.name.rsplit(' ').next().unwrap_or_default();
        // Only an `impl` can move to another module, where a type of that name is another one.
        let rules = requirement.wanted.language().rules();
        let may_hold = |file: &DeclRef| {
            let has_own_type = || file.members_named(own_type).any(|it| it.decl().kind.is_type());
            !file.decl().member_indexes(&requirement.name).is_empty()
                && (!rules.nests_modules || (wanted.kind == Kind::Impl && !has_own_type()))
        };
        for scope in scopes.iter().filter(|_| rules.moves_within_package) {
            if wanted.kind == Kind::Impl {
                wider.extend(self.tree.lookup(scope, own_type).iter().filter_map(DeclRef::parent));
            }
            let siblings =
                self.tree.siblings(scope, words(own_type).next_back().unwrap_or_default());
            wider.extend(siblings.into_iter().filter(may_hold));
        }
        let mut seen = HashSet::new();
        wider.retain(|scope| seen.insert(scope.clone()));
        wider
    }
}
