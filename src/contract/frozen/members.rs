//! The members that users of a type can call, and those that they must supply.

use std::collections::HashSet;

use super::pairing::Fate;
use super::types::Access;
use super::walk::{Item, Outcome, Walk};
use crate::contract::Violation;
use crate::contract::compare::{Difference, Effect};
use crate::contract::decl_ref::DeclRef;
use crate::contract::lang::{Ability, Inheritance};
use crate::contract::matcher::Requirement;
use crate::contract::model::{Kind, Visibility, mark};
use crate::contract::resolve::{CONSTRUCTOR, Member, Shape, declared_in};

impl Walk<'_> {
    pub(super) fn compare_members(
        &self,
        symbol: &str,
        old: &Shape,
        new: &Shape,
        access: Access,
        outcome: &mut Outcome,
    ) {
        // These decide what the words of a member mean.
        let generics_and_bases = |shape: &Shape| {
            let generics = shape.decl.decl().generics.iter().map(|it| it.name.clone());
            Vec::from_iter(generics.chain(shape.ancestors.iter().map(|it| it.text.clone())))
        };
        let has_same_context = generics_and_bases(old) == generics_and_bases(new);
        let (mut names, mut matched) = (HashSet::new(), HashSet::new());
        for name in old.members.iter().map(|it| &it.name).filter(|name| names.insert(*name)) {
            let wanted: Vec<_> =
                old.named(name).filter(|it| self.is_api(old, it, access)).collect();
            let Some(first) = wanted.first() else { continue };
            let found = new.named(name).filter(|it| can_stand_in(first, it, access));
            let found = found.flat_map(|it| match it.decl.parent() {
                // Python's `old = new` within a class.
                Some(owner) if it.decl.decl().kind == Kind::Reexport => {
                    self.guard.result.lookup(&owner, name)
                }
                _ => vec![it.decl.clone()],
            });
            let found: Vec<_> = found.collect();
            let mut item = Item {
                owner: symbol.to_owned(),
                name: first.decl.decl().name.clone(),
                wanted: wanted.iter().map(|it| it.decl.clone()).collect(),
                found,
                scopes: Vec::new(),
                home: new.decl.path().to_owned(),
                is_named: access.is_nameable,
            };
            // A nested type can extend its owner, so comparing it here might never end.
            if first.decl.decl().kind.is_type()
                && first.decl.decl().kind != Kind::Alias
                && !item.found.is_empty()
            {
                matched.extend(item.found.iter().cloned());
                outcome.next.push(item);
                continue;
            }
            let fates = self.pair_up(&item.wanted, &item.found, &|a, b| {
                has_same_context && self.is_as_it_was(a, b)
            });
            for (member, mut fate) in wanted.into_iter().zip(fates) {
                let partner = match &fate {
                    Fate::Unchanged(found) => Some(found.clone()),
                    Fate::Compared(pair) => Some(pair.found.clone()),
                    _ if is_still_inherited(member, new) => continue,
                    _ => {
                        item.scopes = self.places_for(member, new);
                        None
                    }
                };
                let before = outcome.findings.len();
                if let Some(found) = &partner {
                    let differences = member_differences(old, member, new, found, access);
                    match &mut fate {
                        Fate::Compared(pair) => {
                            pair.differences.extend(differences);
                            if is_repeated_by_users(member, access) {
                                pair.differences
                                    .iter_mut()
                                    .for_each(|it| it.effect = Effect::Breaks);
                            }
                        }
                        _ => outcome.report(
                            &Requirement::new(symbol, &item.name, &member.decl),
                            found,
                            &differences,
                        ),
                    }
                }
                matched.extend(partner);
                self.report(&item, &member.decl, fate, outcome);
                outcome.findings[before..]
                    .iter_mut()
                    .for_each(|it| it.is_inherited |= member.depth > 0);
            }
        }
        let is_owed = |shape: &Shape, it: &Member| {
            let decl = it.decl.decl();
            let is_model = || {
                shape
                    .ancestors
                    .iter()
                    .flat_map(|it| &it.decl)
                    .any(|it| it.decl().has_mark(mark::MODEL))
            };
            decl.has_mark(mark::INITIALIZED)
                || (decl.has_mark(mark::UNSET) && is_model())
                || (access.stays_open && shape.requires(it))
        };
        let is_new = |it: &&Member| {
            let was_owed = |other: &Member| is_owed(old, other) && !self.is_api(old, other, access);
            is_owed(new, it) && !matched.contains(&it.decl) && !old.named(&it.name).any(was_owed)
        };
        for member in new.members.iter().filter(is_new).filter(|_| access.is_nameable) {
            let what = match (member.decl.decl().kind, old.decl.decl().kind) {
                (Kind::Variant, _) => "it is new, so a `match` on every variant no longer compiles",
                (Kind::Value, Kind::Struct | Kind::Variant | Kind::Class)
                    if !member.decl.decl().has_mark("abstract") =>
                {
                    "it is new, and whoever builds the type must supply it"
                }
                _ => "it is new, and whoever implements the type must supply it",
            };
            let requirement = Requirement::new(symbol, &member.decl.decl().name, &old.decl);
            let violation =
                Violation { expected: None, ..requirement.violation_at(&member.decl, what) };
            outcome.add_new(&member.decl, member.depth > 0, violation);
        }
    }

    fn is_api(&self, shape: &Shape, member: &Member, access: Access) -> bool {
        let (base, decl) = (self.guard.base, member.decl.decl());
        let is_protected = matches!(decl.visibility, Visibility::Limited(_));
        let names_hidden_type = || {
            let terms =
                decl.ty.iter().chain(&decl.receiver).map(|it| base.meaning(&member.decl, &it.term));
            let is_hidden = |it: &DeclRef| {
                *it != shape.decl && !it.is_transparent() && self.is_hidden(base, it)
            };
            terms.into_iter().any(|term| declared_in(&term).into_iter().any(is_hidden))
        };
        let is_a_traits =
            member.depth > 0 && member.decl.language().rules().inheritance == Inheritance::Traits;
        decl.kind == Kind::Unreadable && member.depth == 0
            || (decl.is_public_api()
                && !is_a_traits
                && (access.was_open || !is_protected)
                && (access.is_nameable || member.name != CONSTRUCTOR)
                && !(decl.kind == Kind::Impl
                    && self.guard.edits.include(&member.decl)
                    && names_hidden_type()))
    }

    /// Where a missing member should be, the likeliest first.
    fn places_for(&self, member: &Member, shape: &Shape) -> Vec<DeclRef> {
        let owner = member.decl.parent().filter(|it| it.decl().kind != Kind::Module);
        let mut places = shape.parts.clone();
        places.sort_by_key(|it| {
            owner.as_ref().is_some_and(|owner| {
                (owner.decl().kind, &owner.decl().name) != (it.decl().kind, &it.decl().name)
            })
        });
        let same = owner.and_then(|it| self.guard.result.same_scope(&it));
        places.splice(0..0, same.filter(|it| member.depth > 0 || shape.parts.contains(it)));
        places
    }
}

fn can_stand_in(wanted: &Member, found: &Member, access: Access) -> bool {
    let (a, b) = (wanted.decl.module(), found.decl.module());
    let owner = wanted.decl.parent().map(|it| it.decl().kind);
    // What only asks for a member cannot take the place of one that did the work.
    let is_abstract = |it: &Member| it.decl.decl().has_mark(mark::REQUIRED);
    let only_asks = is_abstract(found) && !is_abstract(wanted);
    let must_be_own = match wanted.decl.language().rules().inheritance {
        // A literal cannot set a promoted field. An embedded interface is a field, and does work.
        Inheritance::Embedding => owner == Some(Kind::Struct),
        // Its implementers would have to move it to another `impl`.
        Inheritance::Traits => only_asks || (owner == Some(Kind::Interface) && access.was_open),
        Inheritance::All | Inheritance::Classes => only_asks,
    };
    !(must_be_own && wanted.depth == 0 && found.depth > 0)
        && (b.build_constraint.is_empty() || b.build_constraint == a.build_constraint)
}

/// Whether the language supplies a member that is gone. A base type that is not in the tree may
/// too, but that cannot be checked.
fn is_still_inherited(member: &Member, shape: &Shape) -> bool {
    let (decl, rules) = (member.decl.decl(), member.decl.language().rules());
    if member.name == CONSTRUCTOR {
        let takes_nothing =
            decl.params.as_ref().is_some_and(|it| it.len() == member.decl.implicit_params());
        return takes_nothing && shape.named(CONSTRUCTOR).next().is_none();
    }
    let Some(params) = &decl.params else { return false };
    let is_accessor = params.is_empty()
        && shape.decl.decl().kind == Kind::Struct
        && shape.has_component(&decl.name);
    let is_object = |text: &str| text.trim_end_matches('?').eq_ignore_ascii_case("object");
    (is_accessor || rules.universal_members.contains(&(&decl.name, params.len())))
        && !decl.has_mark("static")
        && params.iter().flat_map(|it| &it.ty).all(|it| is_object(&it.text))
}

/// `None` if the language has no rule for its kind.
fn can_be_overridden(member: &DeclRef) -> Option<bool> {
    let (decl, mut abilities) = (member.decl(), member.language().rules().abilities.iter());
    let rule = abilities.find(|it| it.to == Ability::OVERRIDE && it.kinds.contains(&decl.kind));
    rule.map(|it| it.holds(|mark| decl.has_mark(mark)))
}

/// Whether users may have written its signature again, in an implementation that must agree.
fn is_repeated_by_users(member: &Member, access: Access) -> bool {
    let in_interface = member.decl.parent().is_some_and(|it| it.decl().kind == Kind::Interface);
    access.stays_open
        && member.name != CONSTRUCTOR
        && !member.decl.language().rules().is_structural
        && can_be_overridden(&member.decl).unwrap_or(in_interface)
}

/// The differences that depend on the type around a member.
fn member_differences(
    old: &Shape,
    wanted: &Member,
    new: &Shape,
    found: &DeclRef,
    access: Access,
) -> Vec<Difference> {
    let (a, b) = (wanted.decl.decl(), found.decl());
    let Some(partner) = new.named(&wanted.name).find(|it| it.decl == *found) else {
        return Vec::new();
    };
    let can_be_set = || {
        new.named(&wanted.name).any(|it| {
            ["set", "setter", "cached_property"].iter().any(|mark| it.decl.decl().has_mark(mark))
        })
    };
    let faults = [
        (
            (access.stays_open && new.requires(partner) && !old.requires(wanted))
                || (b.has_mark(mark::INITIALIZED) && !a.has_mark(mark::INITIALIZED)),
            "it has no default any more, so it must be supplied",
        ),
        (
            access.stays_open
                && wanted.name != CONSTRUCTOR
                && can_be_overridden(&wanted.decl) == Some(true)
                && can_be_overridden(found) == Some(false),
            "it can no longer be overridden",
        ),
        (
            matches!((&a.visibility, &b.visibility), (Visibility::Limited(_), Visibility::Public))
                && is_repeated_by_users(wanted, access),
            "it is public, so its overrides must be too",
        ),
        (
            access.stays_open
                && new.requires(partner)
                && b.has_mark("set")
                && !a.has_mark("set")
                && a.kind == Kind::Value
                && b.kind == Kind::Value,
            "its implementers now need a setter",
        ),
        (partner.needs_pointer && !wanted.needs_pointer, "only a pointer to the type has it now"),
        (
            a.kind == Kind::Value
                && !a.has_mark("readonly")
                && b.kind == Kind::Accessor
                && !can_be_set(),
            "it can no longer be assigned",
        ),
    ];
    faults
        .into_iter()
        .filter(|(holds, _)| *holds)
        .map(|(_, text)| Difference::breaking(text))
        .collect()
}
