//! What names stand for within one tree. Contracts, `frozen` and outdated uses all ask here.

mod exports;
mod meaning;
mod packages;
mod shape;

use std::sync::{Arc, OnceLock};

pub use exports::{CycleGuard, Exports};
pub use meaning::{applied, declared_in};
pub use shape::{Ancestor, CONSTRUCTOR, Member, Shape};

use super::decl_ref::DeclRef;
use super::model::Kind;
use super::source_tree::{Memo, SourceTree};

type Slot<T> = Arc<OnceLock<Arc<T>>>;

/// What has been worked out for one tree.
#[derive(Default)]
pub struct Answers {
    decls: Memo<(&'static str, String), Vec<DeclRef>>,
    names: Memo<(DeclRef, String), Vec<DeclRef>>,
    module_files: Memo<DeclRef, Option<DeclRef>>,
    impls: Memo<String, Arc<shape::ImplsByType>>,
    manifests: Memo<String, Arc<serde_json::Value>>,
    paths: Memo<String, Slot<[String]>>,
    indexes: Memo<(&'static str, String, bool), Arc<packages::Index>>,
}

/// What the first `length` segments of a path stand for.
#[derive(Default)]
pub struct Start {
    pub found: Vec<DeclRef>,
    pub length: usize,
}

impl Start {
    pub fn new(found: Vec<DeclRef>, length: usize) -> Option<Self> {
        (!found.is_empty()).then_some(Self { found, length })
    }
}

impl SourceTree<'_> {
    /// Works out the answer to one `question` about `subject` once.
    pub fn remember(
        &self,
        question: &'static str,
        subject: &str,
        work: impl FnOnce() -> Vec<DeclRef>,
    ) -> Vec<DeclRef> {
        self.answers.decls.get_or((question, subject.to_owned()), work)
    }

    /// What the dotted `path` stands for where `place` is written. An import that leads out of the
    /// tree is returned as it is.
    pub fn resolve(&self, place: &DeclRef, path: &str) -> Vec<DeclRef> {
        let Some(scope) = place.scope() else { return Vec::new() };
        self.answers.names.get_or((scope.clone(), path.to_owned()), || {
            let segments: Vec<_> = path.split('.').collect();
            let start = self.resolve_start(&scope, &segments).unwrap_or_default();
            self.descend(start.found, &segments[start.length..])
        })
    }

    /// Goes from modules and types to what they declare, one name at a time.
    pub fn descend(&self, start: Vec<DeclRef>, names: &[&str]) -> Vec<DeclRef> {
        names.iter().fold(start, |owners, name| {
            owners.iter().flat_map(|owner| self.child(owner, name)).collect()
        })
    }

    /// Looks in the scopes around `place`, innermost first, and then beyond the file.
    pub fn resolve_start(&self, place: &DeclRef, segments: &[&str]) -> Option<Start> {
        let language = place.language();
        // Where a module sees nothing of the one around it, no type sees its own members either.
        let is_closed = language.rules().nests_modules;
        for scope in place.and_owners() {
            let is_module = scope.decl().kind == Kind::Module;
            let mut found = self.lookup_inside(&scope, segments[0]);
            found.retain(|it| is_module || (it.decl().kind.is_type() && !is_closed));
            if !found.is_empty() {
                return Start::new(found, 1);
            } else if is_module && (is_closed || scope.is_root()) {
                return language.resolve_global(self, &scope, segments);
            }
        }
        None
    }

    /// What `owner` itself declares or re-exports as `name`.
    pub fn child(&self, owner: &DeclRef, name: &str) -> Vec<DeclRef> {
        let Some(scope) = self.member_scope(owner) else { return Vec::new() };
        let mut found = self.lookup(&scope, name);
        found.retain(|it| it.decl().kind != Kind::Impl);
        if found.is_empty() && scope.decl().kind == Kind::Module {
            found = scope.language().child_module(self, &scope, "", name);
        }
        found
    }

    /// The scope that holds the members of `item`: itself or, for `mod name;`, that module's file.
    pub fn member_scope(&self, item: &DeclRef) -> Option<DeclRef> {
        if item.decl().kind == Kind::Module && item.decl().origin.is_some() {
            let find = || item.language().module_file(self, item);
            return self.answers.module_files.get_or(item.clone(), find);
        }
        Some(item.clone())
    }

    /// The modules around `item`, innermost first, each as it is declared.
    pub fn enclosing_modules(&self, item: &DeclRef) -> Vec<DeclRef> {
        let mut modules = Vec::new();
        let mut next = item.parent().or_else(|| Some(item.clone()));
        while let Some(scope) = next {
            let module = match scope.is_root() {
                true => scope.language().declaring_module(self, scope.path()),
                false => Some(scope),
            };
            let Some(module) = module.filter(|module| !modules.contains(module)) else { break };
            next = module.parent();
            modules.extend((module.decl().kind == Kind::Module).then_some(module));
        }
        modules
    }

    /// The file that is the same module as the one at `path` in another tree.
    pub fn same_file(&self, path: &str) -> Option<DeclRef> {
        let others = super::lang::for_path(path)?.equivalent_paths(path);
        self.first_existing([path.to_owned()].into_iter().chain(others))
    }

    /// What stands here where `scope` stands in another tree: in the same file, by the same names.
    pub fn same_scope(&self, scope: &DeclRef) -> Option<DeclRef> {
        let Some(owner) = scope.parent() else { return self.same_file(scope.path()) };
        let (owner, decl) = (self.same_scope(&owner)?, scope.decl());
        let same = owner.members_named(&decl.name).find(|it| it.decl().kind == decl.kind)?;
        self.member_scope(&same)
    }
}
