//! Follows signatures through the base, to find which changed types users get without a name.
//!
//! It only reads names, and each type once. Comparing is left for the few that changed.

use std::collections::{BTreeSet, HashMap, HashSet};

use rayon::prelude::*;

use super::walk::{Item, Walk};
use crate::contract::decl_ref::DeclRef;
use crate::contract::model::{Decl, Kind, mark};
use crate::contract::term::Term;

/// What a declaration leads to.
enum Lead {
    /// Only its members are API, as those of its heir.
    Base(DeclRef),
    Type(DeclRef),
    /// A type whose name is edited, beside what that name now stands for.
    Edited(Box<Item>),
}

impl Walk<'_> {
    /// The changed types that `offered` lead to, and those that inherit from a changed one.
    pub(super) fn follow_signatures(&mut self, offered: Vec<Item>) -> Vec<Item> {
        let mut visited = HashSet::new();
        let mut pending = Vec::from_iter(offered.iter().flat_map(|it| it.wanted.clone()));
        let (mut items, mut types) = (offered, Vec::new());
        let mut heirs = HashMap::<_, Vec<_>>::new();
        while !pending.is_empty() {
            pending.retain(|it| it.decl().kind != Kind::Module && visited.insert(it.clone()));
            let leads: Vec<_> = pending.par_iter().map(|it| self.leads(it)).collect();
            for (from, leads) in std::mem::take(&mut pending).into_iter().zip(leads) {
                for lead in leads {
                    match lead {
                        Lead::Base(base) => {
                            pending.push(base.clone());
                            heirs.entry(base).or_default().push(from.clone());
                        }
                        Lead::Type(ty) => {
                            pending.push(ty.clone());
                            types.push(ty);
                        }
                        Lead::Edited(item) => items.push(*item),
                    }
                }
            }
        }
        // The faults of a base that is offered by name have been reported there.
        let is_unjudged = |it: &&DeclRef| {
            self.guard.edits.names.contains(&it.decl().name) && !self.is_offered(it)
        };
        let mut changed = Vec::from_iter(heirs.keys().filter(is_unjudged).cloned());
        while let Some(base) = changed.pop() {
            let direct = heirs.remove(&base).unwrap_or_default();
            self.heirs.extend(direct.iter().cloned());
            changed.extend(direct);
        }
        types.retain(|it| self.heirs.contains(it) && visited.remove(it) && !self.is_offered(it));
        items.extend(types.iter().map(|it| self.reached(it, self.successors(it))));
        items
    }

    fn leads(&self, item: &DeclRef) -> Vec<Lead> {
        let (base, mut leads) = (self.guard.base, Vec::new());
        for part in base.parts(item) {
            let (decl, mut paths) = (part.decl(), BTreeSet::new());
            for written in decl.bases.iter().chain(&decl.inherits) {
                let mut names = names_in(&written.term);
                for ancestor in names.next().iter().flat_map(|it| self.types_at(&part, it)) {
                    leads.extend([base.behind_aliases(&ancestor), ancestor].map(Lead::Base));
                }
                paths.extend(names);
            }
            add_paths(decl, &mut paths);
            leads.extend(part.members().filter(|it| is_nested_type(it.decl())).map(Lead::Type));
            for path in paths {
                for ty in self.types_at(&part, path) {
                    leads.extend(self.if_edited(&part, path, &ty).map(Box::new).map(Lead::Edited));
                    leads.push(Lead::Type(ty));
                }
            }
        }
        leads
    }

    fn types_at(&self, place: &DeclRef, path: &str) -> Vec<DeclRef> {
        let found = self.guard.base.resolve(place, path).into_iter();
        let mut found = Vec::from_iter(found.map(DeclRef::without_import));
        let is_structural = place.language().rules().is_structural;
        // TypeScript's `typeof` makes a type of a value.
        let takes_values = is_structural && !found.iter().any(|it| it.decl().kind.is_type());
        found.retain(|it| match it.decl().kind {
            Kind::Function | Kind::Value => takes_values && !it.decl().implied,
            kind => kind.is_type() && (is_structural || it.may_be_reached()),
        });
        found
    }

    /// `None` also if the result no longer has the path there, for then `place` is what changed.
    fn if_edited(&self, place: &DeclRef, path: &str, ty: &DeclRef) -> Option<Item> {
        let (edits, result) = (self.guard.edits, self.guard.result);
        let name = path.rsplit('.').next()?;
        let is_edited = [name, &ty.decl().name].iter().any(|it| edits.names.contains(*it));
        if !(is_edited || ty.decl().kind.is_type() && edits.include(ty))
            || (self.is_offered(ty) && edits.include(ty))
        {
            return None;
        }
        let scope = result.same_scope(&place.scope()?)?;
        let mut found = result.resolve(&scope, path);
        found.retain(|it| it.decl().kind != Kind::Reexport);
        (!found.is_empty() || scope.decl().mentions(&|word| word == name))
            .then(|| self.reached(ty, found.into_iter().map(DeclRef::without_import).collect()))
    }
}

fn is_nested_type(member: &Decl) -> bool {
    member.is_public_api() && member.kind.is_type() && member.kind != Kind::Alias
}

fn names_in(term: &Term) -> impl Iterator<Item = &str> {
    let leaves = term.leaves().into_iter();
    leaves.filter_map(|it| if let Term::Name(path) = it { Some(path.as_str()) } else { None })
}

/// Adds the names in the signatures of a declaration and of its public members.
fn add_paths<'d>(decl: &'d Decl, paths: &mut BTreeSet<&'d str>) {
    let params = decl.params.iter().flatten().filter_map(|it| it.ty.as_ref());
    let defaults = decl.generics.iter().filter_map(|it| it.default.as_ref());
    let ty = decl.ty.iter().filter(|it| !(it.non_binding && decl.outside_closed_list));
    let bounds = decl.bounds.iter().filter(|it| !it.text.starts_with("Self:"));
    paths.extend(params.chain(defaults).chain(ty).chain(bounds).flat_map(|it| names_in(&it.term)));
    for member in &decl.members {
        if member.is_public_api() && !is_nested_type(member) && !member.has_mark(mark::ELEMENT) {
            add_paths(member, paths);
        }
    }
}
