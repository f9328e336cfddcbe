//! What a module offers under each name, through its re-exports.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use crate::contract::decl_ref::DeclRef;
use crate::contract::model::{DEFAULT_EXPORT, DeclStatus, GLOB, Kind, Origin, Visibility};
use crate::contract::source_tree::SourceTree;

/// A chain of re-exports longer than this is not followed to its end.
const MAX_HOPS: usize = 32;

/// The state of one look-up, which keeps it from going round a cycle of re-exports.
#[derive(Default)]
pub struct CycleGuard {
    in_progress: Vec<(DeclRef, String)>,
    /// Without this, modules that each re-export a name from several others would take
    /// exponential time.
    answered: HashMap<(DeclRef, String, bool), Vec<DeclRef>>,
    visited_globs: HashSet<(DeclRef, String)>,
}

/// All that a module offers on purpose.
#[derive(Default)]
pub struct Exports {
    pub names: BTreeSet<String>,
    /// The module, and those that it re-exports whole.
    pub scopes: Vec<DeclRef>,
    /// The re-exports of whole modules that are not in the tree.
    pub foreign_globs: Vec<DeclRef>,
}

impl SourceTree<'_> {
    pub fn exports(&self, module: &DeclRef) -> Exports {
        let mut exports = Exports { scopes: vec![module.clone()], ..Exports::default() };
        let mut seen = HashSet::from_iter([module.clone()]);
        let mut next = 0;
        while let Some(scope) = exports.scopes.get(next).cloned() {
            for member in scope.members() {
                let (decl, name) = (member.decl(), member.decl().public_name());
                // Another part of a class may be the one that says `public`.
                let is_part = decl.partial && decl.kind != Kind::Module && decl.kind != Kind::Impl;
                if !(decl.is_public_api() || (is_part && scope.language().rules().overloads)) {
                    continue;
                } else if name == GLOB {
                    let modules = self.origin_modules(&member, &mut CycleGuard::default());
                    exports.foreign_globs.extend(modules.is_empty().then(|| member.clone()));
                    exports.scopes.extend(modules.into_iter().filter(|it| seen.insert(it.clone())));
                } else if next == 0 || (decl.kind != Kind::Impl && name != DEFAULT_EXPORT) {
                    exports.names.insert(name.to_owned());
                }
            }
            next += 1;
        }
        exports
    }

    /// What `name` stands for to a user of `scope`. A re-export that leads out of the tree is
    /// returned as it is.
    pub fn lookup(&self, scope: &DeclRef, name: &str) -> Vec<DeclRef> {
        self.lookup_guarded(scope, name, false, &mut CycleGuard::default())
    }

    /// What `name` stands for within `scope`, where its private imports count too.
    pub fn lookup_inside(&self, scope: &DeclRef, name: &str) -> Vec<DeclRef> {
        let mut found = self.lookup_guarded(scope, name, true, &mut CycleGuard::default());
        found.retain(|it| it.decl().kind != Kind::Impl);
        found
    }

    pub fn lookup_guarded(
        &self,
        scope: &DeclRef,
        name: &str,
        inside: bool,
        guard: &mut CycleGuard,
    ) -> Vec<DeclRef> {
        let usable = |reexport: &DeclRef| {
            reexport.decl().status != DeclStatus::TestOnly
                && (inside || *reexport.visibility() != Visibility::Unstated)
        };
        let (reexports, mut found): (Vec<_>, Vec<_>) =
            scope.members_named(name).partition(|item| item.decl().kind == Kind::Reexport);
        let declared = found.iter().any(|item| item.decl().kind != Kind::Impl);
        if reexports.is_empty() && (declared || scope.decl().member_indexes(GLOB).is_empty()) {
            return found;
        }
        let (step, question) =
            ((scope.clone(), name.to_owned()), (scope.clone(), name.to_owned(), inside));
        if guard.in_progress.len() > MAX_HOPS || guard.in_progress.contains(&step) {
            return found;
        } else if let Some(answer) = guard.answered.get(&question) {
            return answer.clone();
        }
        guard.in_progress.push(step);
        for reexport in reexports.iter().filter(|reexport| usable(reexport)) {
            let Some(origin) = &reexport.decl().origin else { continue };
            let targets = self.follow(scope, origin, reexport.visibility(), guard);
            found.extend(targets.is_empty().then(|| reexport.clone()));
            found.extend(targets);
        }
        if !reexports.iter().any(usable) && !declared && name != DEFAULT_EXPORT {
            for glob in scope.members_named(GLOB).filter(usable) {
                if guard.visited_globs.insert((glob.clone(), name.to_owned())) {
                    found.extend(self.follow_glob(&glob, name, guard));
                }
            }
        }
        guard.in_progress.pop();
        let mut seen = HashSet::default();
        found.retain(|it| seen.insert((it.clone(), it.visibility().clone())));
        guard.answered.insert(question, found.clone());
        found
    }

    /// The modules that a re-export takes from.
    pub fn origin_modules(&self, reexport: &DeclRef, guard: &mut CycleGuard) -> Vec<DeclRef> {
        let both = reexport.parent().zip(reexport.decl().origin.as_ref());
        both.map(|(scope, origin)| self.modules_at(&scope, origin, guard)).unwrap_or_default()
    }

    fn modules_at(&self, scope: &DeclRef, origin: &Origin, guard: &mut CycleGuard) -> Vec<DeclRef> {
        match origin.module.as_str() {
            "" => vec![scope.clone()],
            module => scope.language().resolve_import(self, scope, module, guard),
        }
    }

    fn follow_glob(&self, glob: &DeclRef, name: &str, guard: &mut CycleGuard) -> Vec<DeclRef> {
        let origin = glob.decl().origin.as_ref();
        let inside = origin.is_some_and(|origin| sees_inside(origin, glob.visibility()));
        let mut found = Vec::new();
        for module in self.origin_modules(glob, guard) {
            if module.module().glob_names.as_ref().is_none_or(|names| names.contains(name)) {
                found.extend(self.lookup_guarded(&module, name, inside, guard));
            }
        }
        found.retain(|item| inside || *item.visibility() != Visibility::Unstated);
        if glob.visibility().is_public() {
            return found;
        }
        found.into_iter().map(|item| item.with_visibility(glob.visibility())).collect()
    }

    /// What an import of `origin` brings into `scope`.
    pub fn follow(
        &self,
        scope: &DeclRef,
        origin: &Origin,
        visibility: &Visibility,
        guard: &mut CycleGuard,
    ) -> Vec<DeclRef> {
        if origin.name == GLOB {
            return Vec::new();
        }
        let (language, local) = (scope.language(), origin.module.is_empty());
        let mut found = self.modules_at(scope, origin, guard);
        if !origin.name.is_empty() {
            let inside = local || sees_inside(origin, visibility);
            let lookup = |module| self.lookup_guarded(&module, &origin.name, inside, guard);
            found = found.into_iter().flat_map(lookup).collect();
            found.retain(|item| item.decl().kind != Kind::Impl);
            if found.is_empty() {
                found = language.child_module(self, scope, &origin.module, &origin.name);
            }
        }
        let expose = |item: DeclRef| {
            let is_hidden = !(local || item.is_root() || item.visibility().is_public());
            if is_hidden && language.rules().enforces_privacy {
                item
            } else {
                item.with_visibility(visibility)
            }
        };
        found.into_iter().map(expose).collect()
    }
}

/// A Rust module can import what those around it keep private.
fn sees_inside(origin: &Origin, visibility: &Visibility) -> bool {
    !visibility.is_public() && origin.module.split("::").all(|it| matches!(it, "super" | "crate"))
}
