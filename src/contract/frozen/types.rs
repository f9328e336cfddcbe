//! What users can do with a type as a whole: extend it, build it, and rely on its bases and order.

use super::order::first_displaced;
use super::pair::lost_abilities;
use super::walk::{Outcome, Reach, Walk};
use crate::contract::compare::Difference;
use crate::contract::decl_ref::DeclRef;
use crate::contract::lang::{Constructor, Inheritance};
use crate::contract::matcher::Requirement;
use crate::contract::model::{Kind, Visibility, mark};
use crate::contract::resolve::{Ancestor, CONSTRUCTOR, Shape, declared_in};
use crate::contract::source_tree::SourceTree;
use crate::contract::term::Term;

/// What users of a type can do besides calling it.
#[derive(Clone, Copy)]
pub struct Access {
    /// They have a name for it.
    pub is_nameable: bool,
    /// At the base they can implement, extend, build or match it in full…
    pub was_open: bool,
    /// …and in the result too.
    pub stays_open: bool,
}

impl Walk<'_> {
    /// Gives the differences of the type itself. Those of its members go to `outcome`.
    pub(super) fn compare_types(
        &self,
        symbol: &str,
        old: &Shape,
        new: &Shape,
        is_named: bool,
        outcome: &mut Outcome,
    ) -> Vec<Difference> {
        let (base, result, language) = (self.guard.base, self.guard.result, old.decl.language());
        let (kind, rules) = (old.decl.decl().kind, language.rules());
        let is_supposed = self.reach == Reach::Supposed;
        let is_nameable = is_named || is_supposed || !self.is_hidden(base, &old.decl)
            // An interface is met without being named.
            || (kind == Kind::Interface && rules.inheritance != Inheritance::Traits);
        let was_closed = self.why_closed(base, old).is_some();
        let was_open =
            rules.open_kinds.contains(&kind) && is_nameable && (is_supposed || !was_closed);
        let closed = self.why_closed(result, new).filter(|_| was_open && !was_closed);
        let access = Access { is_nameable, was_open, stays_open: was_open && closed.is_none() };

        let verb = match kind {
            Kind::Interface => "implemented",
            Kind::Enum => "matched without a wildcard",
            _ if rules.inheritance == Inheritance::Traits => "built or matched in full",
            _ => "extended",
        };
        let mut differences = Vec::from_iter(
            closed.map(|why| Difference::breaking(format!("it can no longer be {verb}, as {why}"))),
        );
        if differences.is_empty() && is_nameable {
            let (had, has) =
                (language.derived_marks(base, old), language.derived_marks(result, new));
            let is_buildable = |it: &str| {
                it == "abstract"
                    && old.named(CONSTRUCTOR).next().is_some()
                    && !old.named(CONSTRUCTOR).any(|it| *it.decl.visibility() == Visibility::Public)
            };
            differences = lost_abilities(
                &old.decl,
                |it| old.has_mark(it) || had.contains(&it) || is_buildable(it),
                |it| new.has_mark(it) || has.contains(&it),
            );
            differences.extend(lost_constructor(old, new));
        }
        differences.extend(self.compare_ancestors(old, new, access.stays_open));
        let before = outcome.findings.len();
        self.compare_members(symbol, old, new, access, outcome);
        if outcome.findings.len() == before
            && let Some((wanted, found, what)) = first_displaced(old, new)
        {
            let requirement = Requirement::new(symbol, &wanted.decl().name, &wanted);
            outcome.report(&requirement, &found, &[Difference::breaking(what)]);
        }
        differences
    }

    /// Why outsiders cannot implement, extend, build or match it in full.
    fn why_closed(&self, tree: &SourceTree, shape: &Shape) -> Option<String> {
        let rules = shape.decl.language().rules();
        if let Some(mark) = rules.closing_marks.iter().find(|mark| shape.has_mark(mark)) {
            return Some(format!("it is `{mark}`"));
        } else if !rules.enforces_privacy {
            return None;
        }
        let required = || shape.members.iter().filter(|it| shape.requires(it));
        if let Some(private) = required().find(|it| !it.decl.visibility().is_public()) {
            return Some(format!("its `{}` is private", private.name));
        }
        let mut constructors = shape.named(CONSTRUCTOR).peekable();
        if constructors.peek().is_some() && !constructors.any(|it| it.decl.visibility().is_public())
        {
            return Some("its constructors are private".to_owned());
        } else if rules.inheritance != Inheritance::Traits
            || shape.decl.decl().kind != Kind::Interface
        {
            return None;
        }
        let is_for_all = |it: &DeclRef| {
            let decl = it.decl();
            decl.generics
                .iter()
                .any(|generic| decl.receiver.as_ref().is_some_and(|it| it.text == generic.name))
        };
        let supertraits = shape.ancestors.iter().filter_map(|it| it.decl.clone());
        let supertraits = supertraits.filter(|it| !tree.shape(it).parts.iter().any(is_for_all));
        let types = required().flat_map(|it| {
            let params =
                it.decl.decl().params.iter().flatten().filter_map(|param| param.ty.as_ref());
            params.map(|ty| tree.meaning(&it.decl, &ty.term))
        });
        let types = types.flat_map(|it| Vec::from_iter(declared_in(&it).into_iter().cloned()));
        let hidden =
            supertraits.chain(types).find(|it| !it.is_transparent() && self.is_hidden(tree, it))?;
        Some(format!("it needs `{}`, which is private", hidden.decl().name))
    }

    fn compare_ancestors(&self, old: &Shape, new: &Shape, is_open: bool) -> Vec<Difference> {
        let rules = old.decl.language().rules();
        if rules.inheritance == Inheritance::Embedding {
            return Vec::new();
        }
        let is_same = |a: &Ancestor, b: &Ancestor| {
            let head = |term: &Term| {
                if let Term::List(parts) = term {
                    parts.first().cloned()
                } else {
                    Some(term.clone())
                }
            };
            let is_raw =
                rules.types_are_annotations || (rules.has_raw_types && a.term.parts().is_empty());
            let terms = if is_raw {
                head(&a.term).zip(head(&b.term))
            } else {
                Some((a.term.clone(), b.term.clone()))
            };
            terms.is_some_and(|(a, b)| self.is_same_type(a, b, &mut Vec::new()))
        };
        // Only its members count, if users cannot tell that it is a base.
        let is_unseen = |it: &DeclRef| {
            self.is_hidden(self.guard.base, it)
                || (rules.is_structural
                    && (it.decl().kind != Kind::Class || self.successors(it).is_empty()))
        };
        let is_lost = |a: &&Ancestor| {
            !new.ancestors.iter().any(|b| a.term == b.term)
                && !a.decl.as_ref().is_some_and(is_unseen)
                && !new.ancestors.iter().any(|b| is_same(a, b))
        };
        let lost: Vec<_> = old.ancestors.iter().filter(is_lost).collect();
        let nearest = lost.iter().map(|it| it.depth).min();
        let lost = lost.iter().filter(|it| Some(it.depth) == nearest);
        let mut texts: Vec<_> = lost
            .map(|it| format!("it lacks the base type `{}`", old.decl.display_text(&it.text)))
            .collect();
        let asks_more = |b: &&Ancestor| {
            (rules.inheritance == Inheritance::Traits || b.is_unknown(&new.decl))
                && !old.ancestors.iter().any(|a| is_same(a, b))
        };
        // An abstract class that gains no member leaves its new interface to its heirs.
        let passes_on = old.decl.decl().kind == Kind::Interface
            || (new.has_mark("abstract") && new.members.len() <= old.members.len());
        let added =
            || new.ancestors.iter().filter(asks_more).map(|it| new.decl.display_text(&it.text));
        if is_open && passes_on && texts.is_empty() {
            texts.extend(added().map(|it| format!("its implementers now need `{it}` too")));
        } else if old.has_mark(mark::NUMBERED) && texts.is_empty() {
            texts.extend(
                added()
                    .filter(|it| it != "int")
                    .map(|it| format!("its values are now of type `{it}`")),
            );
        }
        texts.into_iter().map(Difference::breaking).collect()
    }
}

/// A class with no constructor can be built without arguments.
fn lost_constructor(old: &Shape, new: &Shape) -> Option<Difference> {
    let (decl, rules) = (old.decl.decl(), old.decl.language().rules());
    let had_implicit = rules.constructor != Constructor::None
        && decl.kind == Kind::Class
        && decl.closed_member_kinds.is_empty()
        && old.named(CONSTRUCTOR).next().is_none();
    let mut constructors = new.named(CONSTRUCTOR).map(|it| &it.decl).peekable();
    let needs_nothing = |it: &DeclRef| {
        let is_open = *it.visibility() == Visibility::Public
            || (it.visibility().is_public() && old.has_mark("abstract"));
        is_open
            && !it.decl().bounds.iter().any(|it| it.text.starts_with("throws "))
            && !it
                .decl()
                .params
                .iter()
                .flatten()
                .skip(it.implicit_params())
                .any(|it| it.is_required())
    };
    (had_implicit && constructors.peek().is_some() && !constructors.any(needs_nothing))
        .then(|| Difference::breaking("it can no longer be built without arguments"))
}
