//! What a contract, or the frozen code at the base, asks for.

use super::Judge;
use crate::contract::Violation;
use crate::contract::model::{GLOB, Kind, Visibility};
use crate::contract::place::Place;
use crate::contract::tree::Search;
use std::collections::HashSet;
use std::hash::RandomState;
use std::io;

impl Judge<'_> {
    /// What the members of `wanted` ask for. At the base, a re-export asks for what it leads to.
    pub(super) fn demands(&self, wanted: &Place, owner: &str) -> io::Result<Vec<Demand>> {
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
            demands.push(Demand { name: name.to_owned(), place, symbol });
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
                            modules.into_iter().filter(|module| seen.insert(module.identity())),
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

    pub(super) fn violation_at(&self, found: &Place, what: &str) -> Violation {
        let violation = self.violation(found.path(), format!("`{}`: {what}", self.symbol));
        Violation {
            line: Some(found.decl().line.max(1)),
            found: Some(found.signature()),
            ..violation
        }
    }
}

/// Most frozen declarations are written exactly as before. Sparing them the comparison keeps a
/// file with thousands of namesakes, such as `impl` blocks, from taking quadratic time.
pub(super) fn drop_untouched(demands: &mut Vec<Demand>, scopes: &[Place]) {
    let hasher = RandomState::new();
    let members = scopes.iter().flat_map(|scope| &scope.decl().members);
    let present: HashSet<_> = members.filter_map(|member| member.fingerprint(&hasher)).collect();
    demands.retain(|demand| {
        let decl = demand.place.decl();
        // What is reached by another name, or has variants, depends on more than its own text.
        demand.name != decl.name
            || decl.conditional
            || decl.fingerprint(&hasher).is_none_or(|print| !present.contains(&print))
    });
}

/// The wanted declarations that share this one's name and owner, itself included.
pub(super) fn namesakes(wanted: &Place) -> Vec<Place> {
    let owners = match wanted.parent() {
        Some(owner) if owner.is_root() => vec![owner],
        Some(owner) => namesakes(&owner),
        None => Vec::new(),
    };
    owners.iter().flat_map(|owner| owner.named(&wanted.decl().name).collect::<Vec<_>>()).collect()
}
