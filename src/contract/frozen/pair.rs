//! Compares one declaration of the base with one of the result, members aside.

use std::cell::RefCell;

use super::walk::{Item, Walk};
use crate::contract::compare::{Difference, SignatureComparison, kind_fits, status_fault};
use crate::contract::decl_ref::DeclRef;
use crate::contract::lang::{Ability, Inheritance};
use crate::contract::model::{Decl, Kind, mark};
use crate::contract::resolve::Shape;
use crate::contract::term::{Term, WrittenTerm};

/// One declaration of the base beside one of the result.
pub struct Pair {
    pub wanted: DeclRef,
    pub found: DeclRef,
    pub differences: Vec<Difference>,
    /// The types that its signature leads to.
    pub reached: Vec<Item>,
    pub shapes: Option<[Shape; 2]>,
}

impl Walk<'_> {
    /// `None` if they are different kinds of thing.
    pub(super) fn compare(&self, named: &DeclRef, given: &DeclRef) -> Option<Pair> {
        let (base, result) = (self.guard.base, self.guard.result);
        let (wanted, found) = self.as_same_kind(named, given)?;
        let (a, b) = (wanted.decl(), found.decl());
        let has_members = a.kind != Kind::Module
            && a.kind == b.kind
            && (a.kind.is_type() || a.kind == Kind::Variant || !a.members.is_empty());
        let shapes = (has_members && !wanted.is_transparent())
            .then(|| [base.shape(&wanted), result.shape(&found)]);
        let reached = RefCell::default();
        let differences_of = |wanted: &DeclRef, found: &DeclRef, parts: &[DeclRef]| {
            let same = |a: &Term, b: &Term| {
                self.is_same_type(
                    base.meaning(wanted, a),
                    result.meaning(found, b),
                    &mut reached.borrow_mut(),
                )
            };
            SignatureComparison::with_base(wanted, found, &same).differences(parts)
        };
        let is_plain = |it: &Option<WrittenTerm>, mark: char| {
            it.as_ref().is_none_or(|it| !it.text.contains(mark))
        };
        let mut differences = match (a.kind, b.kind) {
            (Kind::Impl, _)
                if b.implied
                    && b.members.is_empty()
                    && is_plain(&a.ty, '<')
                    && is_plain(&a.receiver, '&') =>
            {
                let is_unbounded =
                    a.bounds.is_empty() && a.generics.iter().any(|it| !it.name.starts_with('\''));
                let narrowed =
                    Difference::breaking("it is derived, which bounds the type parameters");
                let differences = Vec::from_iter(is_unbounded.then_some(narrowed));
                return Some(Pair {
                    wanted,
                    found,
                    differences,
                    reached: Vec::new(),
                    shapes: None,
                });
            }
            // A property that becomes a plain attribute keeps all but its decorators.
            (Kind::Accessor, Kind::Value)
                if a.has_mark("set") || a.has_mark("setter") || a.has_mark("deleter") =>
            {
                Vec::new()
            }
            (Kind::Accessor, Kind::Value) => {
                let types = base.type_of(&wanted).zip(result.type_of(&found));
                let is_same =
                    types.is_none_or(|(a, b)| self.is_same_type(a, b, &mut reached.borrow_mut()));
                if !is_same || !found.visibility().is_public() {
                    return None;
                }
                Vec::new()
            }
            _ => differences_of(&wanted, &found, shapes.as_ref().map_or(&[], |[_, it]| &it.parts)),
        };
        if let Some((x, y)) = wanted.parent().zip(found.parent())
            && [&x, &y].iter().all(|it| it.decl().kind == Kind::Impl && it.decl().ty.is_none())
            && x.decl().head != y.decl().head
            && x.language().rules().inheritance == Inheritance::Traits
        {
            let of_block = differences_of(&x, &y, &[]).into_iter();
            differences.extend(
                of_block.map(|it| Difference { text: format!("in its `impl`, {}", it.text), ..it }),
            );
        }
        if a.kind.is_type() {
            differences.extend(self.lost_identity([named, &wanted], [given, &found]));
        }
        if found.status() != wanted.status() && a.kind != Kind::Reexport {
            differences.extend(status_fault(&found).map(Difference::breaking));
        }
        if shapes.is_none() {
            differences.extend(lost_abilities(&wanted, |it| a.has_mark(it), |it| b.has_mark(it)));
        }
        Some(Pair { wanted, found, differences, reached: reached.into_inner(), shapes })
    }

    /// How two names of one type have come to be two types. Each tree gives the declaration under
    /// the name, and the one that it stands for.
    fn lost_identity(
        &self,
        [named, wanted]: [&DeclRef; 2],
        [given, found]: [&DeclRef; 2],
    ) -> Vec<Difference> {
        let (result, rules) = (self.guard.result, named.language().rules());
        let has_alias = named != wanted || given != found;
        let is_other =
            |it: DeclRef| it != *found && !it.decl().conditional && !self.is_hidden(result, &it);
        // Either the alias became a type of its own, or the name now leads to a copy.
        let is_split = (has_alias
            && named.is_transparent()
            && !rules.is_structural
            && !self.corresponds(wanted, found))
            || (rules.nests_modules
                && !wanted.is_transparent()
                && result.same_scope(wanted).is_some_and(is_other));
        let Decl { name, line, .. } = wanted.decl();
        let split = is_split.then(|| {
            format!("it is no longer the same type as the `{name}` at {}:{line}", wanted.path())
        });
        let reshaped = (has_alias && named.decl().generics.len() != given.decl().generics.len())
            .then(|| "its type parameters are not those of the base".to_owned());
        split.into_iter().chain(reshaped).map(Difference::breaking).collect()
    }

    /// The two, or what they stand for if only that can be compared.
    fn as_same_kind(&self, wanted: &DeclRef, found: &DeclRef) -> Option<(DeclRef, DeclRef)> {
        let (base, result) = (self.guard.base, self.guard.result);
        let (a, b) = (wanted.decl(), found.decl());
        if a.kind.is_type() && b.kind.is_type() && wanted.is_transparent() != found.is_transparent()
        {
            let x = base.behind_aliases(wanted).with_visibility(wanted.visibility());
            let y = result.behind_aliases(found).with_visibility(found.visibility());
            let loses_value =
                a.has_mark(mark::VALUE) && !found.language().rules().aliases_are_values;
            if x.decl().kind == y.decl().kind && !loses_value {
                return Some((x, y));
            }
        } else if let (Kind::Function, [call]) = (b.kind, base.call_signatures(wanted).as_slice()) {
            return Some((call.clone(), found.clone()));
        }
        let fits = kind_fits(a, found) || (a.kind, b.kind) == (Kind::Accessor, Kind::Value);
        fits.then(|| (wanted.clone(), found.clone()))
    }
}

/// `had` and `has` tell the marks at the base and in the result. Overriding is left to the owner.
pub fn lost_abilities(
    wanted: &DeclRef,
    had: impl Fn(&str) -> bool,
    has: impl Fn(&str) -> bool,
) -> Vec<Difference> {
    let is_lost =
        |it: &&Ability| it.kinds.contains(&wanted.decl().kind) && it.holds(&had) && !it.holds(&has);
    let abilities =
        wanted.language().rules().abilities.iter().filter(|it| it.to != Ability::OVERRIDE);
    abilities
        .filter(is_lost)
        .map(|it| Difference::breaking(format!("it can no longer {}", it.to)))
        .collect()
}
