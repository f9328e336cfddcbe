//! Compares visibility, and modifiers such as `static` and `async`.

use super::{Effect, SignatureComparison, binding_term, params};
use crate::contract::model::{DEFAULT_EXPORT, Decl, Kind, Visibility};

impl SignatureComparison<'_> {
    pub(super) fn compare_visibility(&mut self, wanted: &Decl, found: &Decl) {
        let is_member = self.found.parent().is_some_and(|owner| owner.decl().kind == Kind::Class);
        let public =
            if is_member { "public" } else { self.found.language().rules().public_keyword };
        // Only a subclass can call the constructor of an abstract class.
        let is_for_heirs = self
            .found
            .parent()
            .is_some_and(|it| it.decl().name == found.name && it.decl().has_mark("abstract"));
        let word = |visibility: &Visibility| match visibility {
            Visibility::Limited(word) => word.clone(),
            Visibility::DefaultExport => "export default".to_owned(),
            Visibility::Unstated | Visibility::Public => public.to_owned(),
        };
        match (self.wanted.visibility(), self.found.visibility()) {
            (Visibility::Unstated, _) => {}
            (a, b) if self.is_frozen() && (!a.is_public() || *b == Visibility::Public) => {}
            (a, b)
                if self.is_frozen()
                    && b.is_public()
                    && (matches!(a, Visibility::Limited(_)) || is_for_heirs) => {}
            (Visibility::DefaultExport, Visibility::DefaultExport | Visibility::Public) => {
                if !self.is_frozen() && wanted.name != DEFAULT_EXPORT && wanted.name != found.name {
                    self.report_mismatch(
                        Effect::Breaks,
                        "the default export is",
                        &found.name,
                        &wanted.name,
                    );
                }
            }
            (_, Visibility::DefaultExport) if wanted.ownerless || found.name == DEFAULT_EXPORT => {}
            (a, b) if a == b => {}
            (a, Visibility::Unstated) => {
                self.report(Effect::Breaks, format!("it is not marked `{}`", word(a)))
            }
            (a, b) => self.report_mismatch(Effect::Breaks, "it is", &word(b), &word(a)),
        }
    }

    pub(super) fn compare_modifiers(&mut self, wanted: &Decl, found: &Decl) {
        // With a return type of `Promise<T>`, callers cannot tell whether the function is `async`.
        let shows_async = self.found.language().rules().return_type_shows_async;
        let typed = |decl: &Decl| shows_async && binding_term(&decl.ty).is_some();
        let returns_promise =
            typed(found) && found.ty.as_ref().is_some_and(|ty| ty.text.starts_with("Promise"));
        let is_frozen = self.is_frozen();
        let is_irrelevant = |modifier: &str| match modifier {
            "async" | "generator" => typed(wanted),
            // Either is called in the same ways.
            "staticmethod" | "classmethod" => {
                is_frozen && params::is_unbound(wanted) && params::is_unbound(found)
            }
            _ => false,
        };
        let source = self.source;
        for &modifier in &wanted.strict_modifiers {
            if !(found.strict_modifiers.contains(&modifier)
                || is_irrelevant(modifier)
                || (modifier == "async" && returns_promise))
            {
                let is_wider = modifier == "unsafe" && wanted.kind == Kind::Function;
                let effect = if is_wider { Effect::AcceptsMore } else { Effect::Breaks };
                self.report(effect, format!("it is not `{modifier}`, unlike in {source}"));
            }
        }
        for &modifier in &found.strict_modifiers {
            if !(wanted.strict_modifiers.contains(&modifier) || is_irrelevant(modifier)) {
                self.report(Effect::Breaks, format!("it is `{modifier}`, unlike in {source}"));
            }
        }
    }
}
