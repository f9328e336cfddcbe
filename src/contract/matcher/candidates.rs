//! Finds the declarations that might meet a requirement.

use std::collections::HashSet;
use std::io;

use super::{Matcher, Requirement};
use crate::contract::Violation;
use crate::contract::decl_ref::DeclRef;
use crate::contract::lexical::words;
use crate::contract::model::{GLOB, Kind};
use crate::contract::paths::parent_dir;

impl Matcher<'_> {
    pub(super) fn candidates(
        &self,
        requirement: &Requirement,
        scopes: &[DeclRef],
    ) -> io::Result<Vec<DeclRef>> {
        let wanted = requirement.wanted.decl();
        let mut candidates = Vec::new();
        for scope in scopes {
            if matches!(requirement.name.as_str(), GLOB | "") {
                let same = |other: &DeclRef| match wanted.kind {
                    Kind::Unreadable => {
                        other.decl().head.split_whitespace().eq(wanted.head.split_whitespace())
                    }
                    _ => other.decl().origin == wanted.origin,
                };
                candidates.extend(scope.members_named(&requirement.name).filter(same));
            } else {
                candidates.extend(self.tree.lookup(scope, &requirement.name)?);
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
                && seen.insert((found.identity(), found.visibility().is_public()))
        });
        Ok(candidates)
    }

    /// `scopes`, and the other files where the language lets the declaration be.
    pub(super) fn widened_scopes(
        &self,
        requirement: &Requirement,
        scopes: &[DeclRef],
        unmet: &[Violation],
    ) -> io::Result<Vec<DeclRef>> {
        let (language, wanted) = (requirement.wanted.language(), requirement.wanted.decl());
        let own_files =
            if self.base.is_some() { std::slice::from_ref(&requirement.wanted) } else { scopes };
        let mut wider = scopes.to_vec();
        let own_type = wanted.name.rsplit(' ').next().unwrap_or_default();
        if wanted.kind == Kind::Impl {
            for scope in scopes {
                wider.extend(self.tree.lookup(scope, own_type)?.iter().filter_map(DeclRef::parent));
            }
        }
        if let Some(moves) = language.allowed_moves(wanted) {
            let dirs: HashSet<_> = own_files.iter().map(|own| parent_dir(own.path())).collect();
            let mut paths =
                if moves.to_other_directories { self.changed.to_vec() } else { Vec::new() };
            for dir in dirs {
                paths.extend(self.tree.paths_in(dir)?);
            }
            paths.retain(|path| language.handles_path(path) && !language.is_test_path(path));
            let names: Vec<_> = unmet
                .iter()
                .filter_map(|violation| words(violation.symbol.as_ref()?).next_back())
                .collect();
            for file in self.tree.files_mentioning(&paths, &names)? {
                let declares_own_type = moves.types_are_per_file
                    && file
                        .members_named(own_type)
                        .any(|other| !matches!(other.decl().kind, Kind::Impl | Kind::Reexport));
                let same_package =
                    own_files.iter().any(|own| file.module().is_built_with(own.module()));
                if same_package
                    && !declares_own_type
                    && !file.decl().member_indexes(&requirement.name).is_empty()
                    && language.exclusion_reason(self.tree, &file)?.is_none()
                {
                    wider.push(file);
                }
            }
        }
        let mut seen = HashSet::new();
        wider.retain(|scope| seen.insert(scope.identity()));
        Ok(wider)
    }
}
