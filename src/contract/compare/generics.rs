//! Compares type parameters, their bounds, and what a function throws.

use super::{Effect, SignatureComparison};
use crate::contract::model::{Decl, Kind};
use crate::contract::term::WrittenTerm;

impl<'a> SignatureComparison<'a> {
    pub(super) fn compare_generics(&mut self, wanted: &'a Decl, found: &'a Decl) {
        let (language, is_frozen) = (self.found.language(), self.is_frozen());
        let rules = language.rules();
        let may_omit = if is_frozen {
            rules.has_raw_types
        } else {
            rules.may_omit_generics.contains(&wanted.kind)
        };
        let lacks_generics = wanted.generics.is_empty() && may_omit;
        if lacks_generics && wanted.bounds.is_empty() && !is_frozen {
            return;
        }
        let names = |decl: &Decl| {
            format!(
                "<{}>",
                Vec::from_iter(decl.generics.iter().map(|it| it.name.as_str())).join(", ")
            )
        };
        let is_lifetime =
            |decl: &Decl| Vec::from_iter(decl.generics.iter().map(|it| it.name.starts_with('\'')));
        let is_same = match is_frozen {
            true => lacks_generics || is_lifetime(wanted) == is_lifetime(found),
            false => names(wanted) == names(found),
        };
        if !is_same {
            let added = found.generics.get(wanted.generics.len()..);
            let is_wider = added.is_some_and(|added| {
                !added.is_empty() && added.iter().all(|it| it.default.is_some())
            });
            let effect = if is_wider { Effect::AcceptsMore } else { self.type_effect() };
            return match (wanted.generics.as_slice(), found.generics.as_slice()) {
                ([], _) => self.report(
                    effect,
                    format!(
                        "it has the type parameters `{}`, which {} does not",
                        names(found),
                        self.source
                    ),
                ),
                (_, []) => self.report_absent(effect, "it has no type parameters", &names(wanted)),
                _ => self.report_mismatch(
                    effect,
                    "the type parameters are",
                    &names(found),
                    &names(wanted),
                ),
            };
        }
        for (a, b) in
            wanted.generics.iter().zip(&found.generics).filter(|(a, _)| a.default.is_some())
        {
            self.compare_type(&format!("the default of `{}`", a.name), &a.default, &b.default);
        }
        let matters = |bound: &&WrittenTerm| {
            let thrown = bound.text.strip_prefix("throws ");
            !is_frozen
                || match thrown {
                    Some(name) => !language
                        .rules()
                        .unchecked_exceptions
                        .contains(&name.rsplit('.').next().unwrap_or(name)),
                    None => {
                        !(lacks_generics
                            || wanted.kind == Kind::Interface && bound.text.starts_with("Self:"))
                    }
                }
        };
        let [asked, bounds] =
            [wanted, found].map(|decl| Vec::from_iter(decl.bounds.iter().filter(matters)));
        let is_looser =
            !asked.iter().any(|it| it.text.starts_with("throws ") || it.text.contains(": ?"));
        self.report_lacking(
            &asked,
            &bounds,
            "",
            if is_looser { Effect::AcceptsMore } else { Effect::Breaks },
        );
        self.report_extra(&asked, &bounds, "");
    }
}
