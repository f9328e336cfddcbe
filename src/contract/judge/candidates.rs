//! Where the declarations that might meet a demand are looked for.

use super::{Demand, Judge};
use crate::contract::Violation;
use crate::contract::lexis::words;
use crate::contract::model::{GLOB, Kind};
use crate::contract::place::Place;
use crate::contract::tree::parent;
use std::collections::HashSet;
use std::io;

impl Judge<'_> {
    pub(super) fn candidates(&self, demand: &Demand, scopes: &[Place]) -> io::Result<Vec<Place>> {
        let wanted = demand.place.decl();
        let mut candidates = Vec::new();
        for scope in scopes {
            if matches!(demand.name.as_str(), GLOB | "") {
                let same = |other: &Place| match wanted.kind {
                    Kind::Unreadable => {
                        other.decl().head.split_whitespace().eq(wanted.head.split_whitespace())
                    }
                    _ => other.decl().target == wanted.target,
                };
                candidates.extend(scope.named(&demand.name).filter(same));
            } else {
                candidates.extend(self.tree.lookup(scope, &demand.name)?);
            }
        }
        if wanted.bare {
            candidates.extend(demand.place.language().members_for_bare(scopes, &demand.name));
        }
        let mut seen = HashSet::new();
        candidates.retain(|found| {
            (found.decl().kind == Kind::Impl) == (wanted.kind == Kind::Impl)
                && seen.insert((found.identity(), found.visibility().is_public()))
        });
        Ok(candidates)
    }

    /// `scopes`, and the other files where the language lets the declaration be.
    pub(super) fn widen(
        &self,
        demand: &Demand,
        scopes: &[Place],
        unmet: &[Violation],
    ) -> io::Result<Vec<Place>> {
        let (language, wanted) = (demand.place.language(), demand.place.decl());
        let homes = if self.base.is_some() { std::slice::from_ref(&demand.place) } else { scopes };
        let mut wider = scopes.to_vec();
        let own_type = wanted.name.rsplit(' ').next().unwrap_or_default();
        if wanted.kind == Kind::Impl {
            for scope in scopes {
                wider.extend(self.tree.lookup(scope, own_type)?.iter().filter_map(Place::parent));
            }
        }
        if let Some(spread) = language.spread(wanted) {
            let dirs: HashSet<_> = homes.iter().map(|home| parent(home.path())).collect();
            let mut paths =
                if spread.leaves_directory { self.changed.to_vec() } else { Vec::new() };
            for dir in dirs {
                paths.extend(self.tree.paths_in(dir)?);
            }
            paths.retain(|path| language.owns(path) && !language.is_test(path));
            let names: Vec<_> = unmet
                .iter()
                .filter_map(|violation| words(violation.symbol.as_ref()?).next_back())
                .collect();
            for file in self.tree.files_mentioning(&paths, &names)? {
                let has_namesake = spread.types_are_local
                    && file
                        .named(own_type)
                        .any(|place| !matches!(place.decl().kind, Kind::Impl | Kind::Reexport));
                let same_package =
                    homes.iter().any(|home| file.module().is_built_with(home.module()));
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
}
