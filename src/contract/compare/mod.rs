//! Says how one declaration's signature differs from the one wanted. Members are compared by
//! `matcher` for a contract, and by `frozen` for the base.

mod generics;
mod kinds;
mod modifiers;
mod params;

pub use kinds::{describe_wrong_kind, kind_fits, status_fault};

use super::decl_ref::DeclRef;
use super::model::{Decl, DeclStatus, Kind, mark};
use super::term::{Term, WrittenTerm, is_written_as};

/// What a difference from the base means to a caller.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Breaks,
    AcceptsMore,
    OnlyAnnotation,
}

#[derive(PartialEq)]
pub struct Difference {
    pub text: String,
    pub effect: Effect,
}

impl Difference {
    pub fn breaking(text: impl Into<String>) -> Self {
        Self { text: text.into(), effect: Effect::Breaks }
    }
}

fn binding_term(part: &Option<WrittenTerm>) -> Option<&WrittenTerm> {
    part.as_ref().filter(|part| !part.non_binding)
}

/// Whether a type in the base means the same as one in the result.
pub type SameType<'a> = &'a dyn Fn(&Term, &Term) -> bool;

pub struct SignatureComparison<'a> {
    wanted: &'a DeclRef,
    found: &'a DeclRef,
    /// `None` if a contract is what is wanted.
    same_type: Option<SameType<'a>>,
    /// Where the wanted declaration is from, for messages.
    source: &'static str,
    differences: Vec<Difference>,
}

impl<'a> SignatureComparison<'a> {
    pub fn with_contract(wanted: &'a DeclRef, found: &'a DeclRef) -> Self {
        Self { wanted, found, same_type: None, source: "the contract", differences: Vec::new() }
    }

    /// Here additions and new values are allowed, and so is a name that no caller sees. Base types
    /// and Go's receivers are left to the comparison of members.
    pub fn with_base(wanted: &'a DeclRef, found: &'a DeclRef, same_type: SameType<'a>) -> Self {
        Self {
            same_type: Some(same_type),
            source: "the base",
            ..Self::with_contract(wanted, found)
        }
    }

    fn is_frozen(&self) -> bool {
        self.same_type.is_some()
    }

    /// `parts` are the other parts of a partial declaration.
    pub fn differences(mut self, parts: &[DeclRef]) -> Vec<Difference> {
        let (wanted, found) = (self.wanted.decl(), self.found.decl());
        if let (DeclStatus::SyntaxError(_), _) | (_, DeclStatus::SyntaxError(_)) =
            (wanted.status, found.status)
        {
            self.compare_unparsed(wanted, found);
            return self.differences;
        }
        self.compare_visibility(wanted, found);
        if wanted.kind == Kind::Reexport {
            return self.differences;
        }
        if wanted.kind == found.kind || found.kind == Kind::Accessor {
            self.compare_modifiers(wanted, found);
            self.compare_generics(wanted, found);
            self.compare_receiver(wanted, found);
            self.compare_params(wanted, found);
            self.compare_type_and_value(wanted, found);
        }
        let parts = || parts.iter().map(DeclRef::decl).chain([found]);
        let qualifiers: Vec<_> = parts().flat_map(|part| &part.qualifiers).collect();
        let kept: Vec<_> = wanted.qualifiers.iter().filter(|it| !self.may_drop(it)).collect();
        self.report_lacking(&kept, &qualifiers, "", Effect::Breaks);
        if !self.is_frozen() {
            let (asked, bases) =
                (Vec::from_iter(&wanted.bases), parts().flat_map(|part| &part.bases));
            self.report_lacking(&asked, &Vec::from_iter(bases), "the base type ", Effect::Breaks);
            if wanted.kind == Kind::Interface && !wanted.allows_more_members {
                self.report_extra(&asked, &Vec::from_iter(&found.bases), "the base type ");
            }
        }
        self.differences
    }

    fn may_drop(&self, qualifier: &WrittenTerm) -> bool {
        let rules = self.found.language().rules();
        self.is_frozen()
            && match &qualifier.term {
                Term::Token(word) if word == "init" => self.found.decl().has_mark("set"),
                Term::Token(word) => rules.judges(word),
                _ => qualifier.text.starts_with("#[cfg(") && !self.found.decl().conditional,
            }
    }

    fn is_written_so(&self, wanted: &Term, found: &Term) -> bool {
        is_written_as((self.wanted, wanted), (self.found, found))
    }

    fn is_same_type(&self, wanted: &Term, found: &Term) -> bool {
        self.same_type.map_or_else(|| self.is_written_so(wanted, found), |same| same(wanted, found))
    }

    /// What a change to a type means, unless it only widens a parameter's.
    fn type_effect(&self) -> Effect {
        let is_annotation = self.found.language().rules().types_are_annotations;
        if is_annotation { Effect::OnlyAnnotation } else { Effect::Breaks }
    }

    fn report(&mut self, effect: Effect, text: String) {
        let difference = Difference { text, effect };
        if !self.differences.contains(&difference) {
            self.differences.push(difference);
        }
    }

    fn report_mismatch(&mut self, effect: Effect, what: &str, found: &str, wanted: &str) {
        let (found, wanted) = (self.found.display_text(found), self.wanted.display_text(wanted));
        let contrast = match found == wanted && self.is_frozen() {
            true => "where a name now stands for another type".to_owned(),
            false => format!("{} has `{wanted}`", self.source),
        };
        self.report(effect, format!("{what} `{found}`, {contrast}"));
    }

    fn report_absent(&mut self, effect: Effect, what: &str, wanted: &str) {
        self.report(
            effect,
            format!("{what}, {} has `{}`", self.source, self.wanted.display_text(wanted)),
        );
    }

    /// Declarations with a syntax error can only be compared as text.
    fn compare_unparsed(&mut self, wanted: &Decl, found: &Decl) {
        if wanted.head.split_whitespace().eq(found.head.split_whitespace())
            && wanted.status != DeclStatus::Valid
        {
            return;
        }
        self.differences.push(Difference::breaking(match found.status {
            DeclStatus::SyntaxError(line) => format!("it has a syntax error on line {line}"),
            _ => "it changed, and its form at the base cannot be parsed".to_owned(),
        }));
    }

    fn report_lacking(
        &mut self,
        wanted: &[&WrittenTerm],
        found: &[&WrittenTerm],
        what: &str,
        effect: Effect,
    ) {
        for one in wanted.iter().filter(|one| !one.non_binding) {
            if !found.iter().any(|other| self.is_same_constraint(one, other)) {
                self.report(
                    effect,
                    format!("it lacks {what}`{}`", self.wanted.display_text(&one.text)),
                );
            }
        }
    }

    fn report_extra(&mut self, wanted: &[&WrittenTerm], found: &[&WrittenTerm], what: &str) {
        for one in found.iter().filter(|one| !one.non_binding) {
            if !wanted.iter().any(|other| self.is_same_constraint(other, one)) {
                let effect = if one.text.ends_with("?Sized") {
                    Effect::AcceptsMore
                } else {
                    self.type_effect()
                };
                let text = self.found.display_text(&one.text);
                self.report(
                    effect,
                    format!("it has {what}`{text}`, which {} does not", self.source),
                );
            }
        }
    }

    /// The words in an attribute are not types.
    fn is_same_constraint(&self, wanted: &WrittenTerm, found: &WrittenTerm) -> bool {
        match wanted.text.starts_with(['#', '@']) {
            true => self.is_written_so(&wanted.term, &found.term),
            false => self.is_same_type(&wanted.term, &found.term),
        }
    }

    fn compare_receiver(&mut self, wanted: &Decl, found: &Decl) {
        match (&wanted.receiver, &found.receiver) {
            _ if self.is_frozen() && self.found.language().rules().has_method_sets => {}
            (None, Some(receiver)) => self.report_extra(&[], &[receiver], "the receiver "),
            (a, b) => self.compare_type("the receiver", a, b),
        }
    }

    fn type_matches(&self, wanted: &Option<WrittenTerm>, found: &Option<WrittenTerm>) -> bool {
        part_matches(wanted, found, |a, b| self.is_same_type(a, b))
    }

    fn value_matches(&self, wanted: &Option<WrittenTerm>, found: &Option<WrittenTerm>) -> bool {
        part_matches(wanted, found, |a, b| self.is_written_so(a, b))
    }

    fn compare_type(
        &mut self,
        what: &str,
        wanted: &Option<WrittenTerm>,
        found: &Option<WrittenTerm>,
    ) {
        if !self.type_matches(wanted, found) {
            self.report_part(self.type_effect(), what, wanted, found);
        }
    }

    fn report_part(
        &mut self,
        effect: Effect,
        what: &str,
        wanted: &Option<WrittenTerm>,
        found: &Option<WrittenTerm>,
    ) {
        match (wanted, found) {
            (Some(a), Some(b)) => {
                self.report_mismatch(effect, &format!("{what} is"), &b.text, &a.text)
            }
            (Some(a), None) => {
                self.report_absent(effect, &format!("{what} is not written"), &a.text)
            }
            (None, _) => {}
        }
    }

    fn compare_type_and_value(&mut self, wanted: &Decl, found: &Decl) {
        let what = match wanted.kind {
            Kind::Function => "the return type",
            Kind::Impl => "the trait",
            _ => "the type",
        };
        self.compare_type(what, &wanted.ty, &found.ty);
        if self.is_frozen()
            && let (Kind::Value, Some(a), Some(b)) = (wanted.kind, &wanted.ty, &found.ty)
            && a.non_binding
            && !wanted.outside_closed_list
        {
            // A type that follows from the value is as much a promise as one that is written.
            let is_only_annotated = self.found.language().rules().is_structural
                && !b.non_binding
                && self.value_matches(&wanted.value, &found.value);
            if !self.is_same_type(&a.term, &b.term) && !is_only_annotated {
                self.report_part(Effect::Breaks, what, &wanted.ty, &found.ty);
            }
        }
        let is_nothing = |decl: &Decl| {
            decl.value
                .as_ref()
                .is_some_and(|it| matches!(it.text.as_str(), "None" | "null" | "undefined"))
        };
        let is_emptied = wanted.ty.is_some()
            && found.ty.is_none()
            && is_nothing(found)
            && !wanted.outside_closed_list;
        let is_fixed = [wanted, found].iter().all(|decl| decl.has_mark(mark::FIXED));
        if (!self.is_frozen() || is_fixed || is_emptied)
            && !self.value_matches(&wanted.value, &found.value)
        {
            self.report_part(Effect::Breaks, "the value", &wanted.value, &found.value);
        }
    }
}

fn part_matches(
    wanted: &Option<WrittenTerm>,
    found: &Option<WrittenTerm>,
    same: impl Fn(&Term, &Term) -> bool,
) -> bool {
    binding_term(wanted).is_none_or(|a| {
        a.term == Term::Any || found.as_ref().is_some_and(|b| same(&a.term, &b.term))
    })
}
