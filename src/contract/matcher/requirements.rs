//! What a contract, or the frozen code at the base, asks for.

use std::collections::HashSet;
use std::hash::RandomState;
use std::io;

use super::Matcher;
use crate::contract::Violation;
use crate::contract::decl_ref::DeclRef;
use crate::contract::model::{GLOB, Kind, Visibility};
use crate::contract::source_tree::CycleGuard;

impl Matcher<'_> {
    /// What the members of `wanted` ask for. At the base, a re-export asks for what it leads to.
    pub(super) fn requirements(
        &self,
        wanted: &DeclRef,
        owner: &str,
    ) -> io::Result<Vec<Requirement>> {
        let mut requirements = Vec::new();
        let mut require = |name: &str, required: DeclRef| {
            let shown = if required.decl().visibility == Visibility::DefaultExport {
                &required.decl().name
            } else {
                name
            };
            let symbol = if owner.is_empty() {
                shown.to_owned()
            } else {
                format!("{owner}{}{shown}", wanted.language().member_separator())
            };
            requirements.push(Requirement { name: name.to_owned(), wanted: required, symbol });
        };
        let mut seen = HashSet::from([wanted.identity()]);
        let mut pending = vec![wanted.clone()];
        while let Some(scope) = pending.pop() {
            let is_via_glob = scope.identity() != wanted.identity();
            for member in scope.members() {
                let (decl, name) = (member.decl(), member.decl().public_name());
                let Some(base) = self.base else {
                    if !decl.implied && (decl.kind != Kind::Reexport || decl.visibility.is_public())
                    {
                        require(name, member.clone());
                    }
                    continue;
                };
                if is_via_glob
                    && (matches!(decl.kind, Kind::Impl | Kind::Unreadable)
                        || name != decl.name
                        || !wanted.decl().member_indexes(name).is_empty() && name != GLOB)
                {
                    continue;
                }
                match decl.kind {
                    Kind::Unreadable => require(name, member.clone()),
                    // Another part of the class may be the one that says `public`.
                    Kind::Class if decl.partial && decl.visibility == Visibility::Unstated => {
                        require(name, member.clone())
                    }
                    _ if !decl.is_public_api() => {}
                    Kind::Reexport if name == GLOB => {
                        let modules = base.origin_modules(&member, &mut CycleGuard::default())?;
                        if modules.is_empty() && !is_via_glob {
                            require(name, member.clone());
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
                            if decl.may_be_external && target.decl().kind == Kind::Reexport {
                                continue;
                            }
                            // A module can re-export itself, so comparing its members might never
                            // end. Only the name is required.
                            require(
                                name,
                                if target.decl().kind == Kind::Module {
                                    member.clone()
                                } else {
                                    target
                                },
                            );
                        }
                    }
                    _ => require(name, member.clone()),
                }
            }
        }
        Ok(requirements)
    }
}

/// A wanted declaration under the name that it must have.
pub struct Requirement {
    pub name: String,
    pub wanted: DeclRef,
    /// The qualified name, such as `Store.add`, for messages.
    pub symbol: String,
}

impl Requirement {
    pub fn violation(&self, path: &str, message: String) -> Violation {
        Violation {
            symbol: Some(self.symbol.clone()),
            expected: Some(self.wanted.signature()),
            ..Violation::new(path, message)
        }
    }

    pub(super) fn violation_at(&self, found: &DeclRef, what: &str) -> Violation {
        let violation = self.violation(found.path(), format!("`{}`: {what}", self.symbol));
        Violation {
            line: Some(found.decl().line.max(1)),
            found: Some(found.signature()),
            ..violation
        }
    }
}

/// Most frozen declarations are written exactly as before. Skipping them keeps a file with
/// thousands of declarations of one name, such as `impl` blocks, from taking quadratic time.
pub(super) fn drop_unchanged(requirements: &mut Vec<Requirement>, scopes: &[DeclRef]) {
    let hasher = RandomState::new();
    let members = scopes.iter().flat_map(|scope| &scope.decl().members);
    let present: HashSet<_> = members.filter_map(|member| member.fingerprint(&hasher)).collect();
    requirements.retain(|requirement| {
        let decl = requirement.wanted.decl();
        // What is reached by another name, or has variants, depends on more than its own text.
        requirement.name != decl.name
            || decl.conditional
            || decl.fingerprint(&hasher).is_none_or(|print| !present.contains(&print))
    });
}

/// The wanted declarations that share this one's name and owner, itself included.
pub(super) fn same_name_decls(wanted: &DeclRef) -> Vec<DeclRef> {
    let owners = match wanted.parent() {
        Some(owner) if owner.is_root() => vec![owner],
        Some(owner) => same_name_decls(&owner),
        None => Vec::new(),
    };
    owners
        .iter()
        .flat_map(|owner| owner.members_named(&wanted.decl().name).collect::<Vec<_>>())
        .collect()
}
