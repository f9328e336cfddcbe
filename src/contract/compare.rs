//! Says how one declaration's signature differs from the one wanted. `matcher` compares members.

use super::decl_ref::DeclRef;
use super::model::{DEFAULT_EXPORT, Decl, DeclStatus, Kind, Param, Visibility};
use super::term::{Term, TermComparer, WrittenTerm};

/// Where the wanted declarations come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WantedFrom {
    Contract,
    /// The frozen code at the base: additions and new values are allowed.
    Base,
}

impl WantedFrom {
    pub fn description(self) -> &'static str {
        match self {
            Self::Contract => "the contract",
            Self::Base => "the base",
        }
    }
}

/// Whether a declaration of the found kind can be what is wanted.
pub fn kind_fits(wanted: &Decl, found: &DeclRef) -> bool {
    match (wanted.kind, found.decl().kind) {
        (Kind::Value, Kind::Alias) if !found.language().aliases_are_values() => false,
        (Kind::Reexport, kind) => kind != Kind::Impl,
        (Kind::Value, Kind::Accessor) => true,
        (Kind::Value, Kind::Function | Kind::Class | Kind::Alias)
        | (Kind::Alias, Kind::Interface) => [&wanted.ty, &wanted.value]
            .into_iter()
            .all(|part| binding_term(part).is_none_or(|part| part.term == Term::Any)),
        (a, b) => a == b,
    }
}

fn binding_term(part: &Option<WrittenTerm>) -> Option<&WrittenTerm> {
    part.as_ref().filter(|part| !part.non_binding)
}

pub struct SignatureComparison<'a> {
    wanted: &'a DeclRef,
    found: &'a DeclRef,
    wanted_from: WantedFrom,
    terms: TermComparer<'a>,
    differences: Vec<String>,
}

impl<'a> SignatureComparison<'a> {
    pub fn new(wanted: &'a DeclRef, found: &'a DeclRef, wanted_from: WantedFrom) -> Self {
        let terms = TermComparer {
            wanted: wanted.name_resolver(),
            found: found.name_resolver(),
            has_unnamed_imports: found.language().has_unnamed_imports(),
        };
        Self { wanted, found, wanted_from, terms, differences: Vec::new() }
    }

    /// One phrase for each difference. `parts` are the other parts of a partial declaration.
    pub fn differences(mut self, parts: &[DeclRef]) -> Vec<String> {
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
        self.report_lacking(
            &wanted.qualifiers,
            &parts().flat_map(|part| &part.qualifiers).collect::<Vec<_>>(),
            "",
        );
        self.report_lacking(
            &wanted.bases,
            &parts().flat_map(|part| &part.bases).collect::<Vec<_>>(),
            "the base type ",
        );
        if wanted.kind == Kind::Interface
            && !wanted.allows_more_members
            && self.wanted_from == WantedFrom::Contract
        {
            self.report_extra(&wanted.bases, &found.bases, "the base type ");
        }
        self.differences
    }

    fn report_mismatch(&mut self, what: &str, found: &str, wanted: &str) {
        let (found, wanted) = (self.found.display_text(found), self.wanted.display_text(wanted));
        self.differences
            .push(format!("{what} `{found}`, {} has `{wanted}`", self.wanted_from.description()));
    }

    fn report_absent(&mut self, what: &str, wanted: &str) {
        self.differences.push(format!(
            "{what}, {} has `{}`",
            self.wanted_from.description(),
            self.wanted.display_text(wanted)
        ));
    }

    /// Declarations with a syntax error can only be compared as text.
    fn compare_unparsed(&mut self, wanted: &Decl, found: &Decl) {
        if wanted.head.split_whitespace().eq(found.head.split_whitespace())
            && wanted.status != DeclStatus::Valid
        {
            return;
        }
        self.differences.push(match found.status {
            DeclStatus::SyntaxError(line) => format!("it has a syntax error on line {line}"),
            _ => "it changed, and its form at the base cannot be parsed".to_owned(),
        });
    }

    fn compare_visibility(&mut self, wanted: &Decl, found: &Decl) {
        let is_member = self.found.parent().is_some_and(|owner| owner.decl().kind == Kind::Class);
        let public = if is_member { "public" } else { self.found.language().public_keyword() };
        let word = |visibility: &Visibility| match visibility {
            Visibility::Limited(word) => word.clone(),
            Visibility::DefaultExport => "export default".to_owned(),
            Visibility::Unstated | Visibility::Public => public.to_owned(),
        };
        match (self.wanted.visibility(), self.found.visibility()) {
            (Visibility::Unstated, _) => {}
            (Visibility::DefaultExport, Visibility::DefaultExport | Visibility::Public) => {
                if self.wanted_from == WantedFrom::Contract
                    && wanted.name != DEFAULT_EXPORT
                    && wanted.name != found.name
                {
                    self.report_mismatch("the default export is", &found.name, &wanted.name);
                }
            }
            (_, Visibility::DefaultExport) if wanted.ownerless || found.name == DEFAULT_EXPORT => {}
            (_, Visibility::Public) if self.wanted_from == WantedFrom::Base => {}
            (a, b) if a == b => {}
            (a, Visibility::Unstated) => {
                self.differences.push(format!("it is not marked `{}`", word(a)))
            }
            (a, b) => self.report_mismatch("it is", &word(b), &word(a)),
        }
    }

    fn compare_modifiers(&mut self, wanted: &Decl, found: &Decl) {
        // With a return type of `Promise<T>`, callers cannot tell whether the function is `async`.
        let typed = |decl: &Decl| {
            self.found.language().return_type_shows_async() && binding_term(&decl.ty).is_some()
        };
        let returns_promise =
            typed(found) && found.ty.as_ref().is_some_and(|ty| ty.text.starts_with("Promise"));
        let is_irrelevant =
            |modifier: &str| matches!(modifier, "async" | "generator") && typed(wanted);
        let wanted_from = self.wanted_from.description();
        for modifier in &wanted.strict_modifiers {
            if !(found.strict_modifiers.contains(modifier)
                || is_irrelevant(modifier)
                || (*modifier == "async" && returns_promise))
            {
                self.differences.push(format!("it is not `{modifier}`, unlike in {wanted_from}"));
            }
        }
        for modifier in &found.strict_modifiers {
            if !(wanted.strict_modifiers.contains(modifier) || is_irrelevant(modifier)) {
                self.differences.push(format!("it is `{modifier}`, unlike in {wanted_from}"));
            }
        }
    }

    fn compare_generics(&mut self, wanted: &Decl, found: &Decl) {
        let may_omit = self.found.language().may_omit_generics(wanted.kind)
            && self.wanted_from == WantedFrom::Contract;
        if wanted.generics.is_empty() && wanted.bounds.is_empty() && may_omit {
            return;
        }
        let names = |decl: &Decl| {
            format!(
                "<{}>",
                decl.generics
                    .iter()
                    .map(|generic| generic.name.as_str())
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        };
        if names(wanted) != names(found) {
            if wanted.generics.is_empty() {
                let surplus = format!(
                    "it has the type parameters `{}`, which {} does not",
                    names(found),
                    self.wanted_from.description()
                );
                return self.differences.push(surplus);
            }
            return match found.generics.as_slice() {
                [] => self.report_absent("it has no type parameters", &names(wanted)),
                _ => self.report_mismatch("the type parameters are", &names(found), &names(wanted)),
            };
        }
        for (a, b) in
            wanted.generics.iter().zip(&found.generics).filter(|(a, _)| a.default.is_some())
        {
            self.compare_part(&format!("the default of `{}`", a.name), &a.default, &b.default);
        }
        self.report_lacking(&wanted.bounds, &found.bounds.iter().collect::<Vec<_>>(), "");
        self.report_extra(&wanted.bounds, &found.bounds, "");
    }

    fn report_lacking(&mut self, wanted: &[WrittenTerm], found: &[&WrittenTerm], what: &str) {
        for one in wanted.iter().filter(|one| !one.non_binding) {
            if !found.iter().any(|other| self.terms.matches(&one.term, &other.term)) {
                self.differences
                    .push(format!("it lacks {what}`{}`", self.wanted.display_text(&one.text)));
            }
        }
    }

    fn report_extra(&mut self, wanted: &[WrittenTerm], found: &[WrittenTerm], what: &str) {
        for one in found.iter().filter(|one| !one.non_binding) {
            if !wanted.iter().any(|other| self.terms.matches(&other.term, &one.term)) {
                let text = self.found.display_text(&one.text);
                self.differences.push(format!(
                    "it has {what}`{text}`, which {} does not",
                    self.wanted_from.description()
                ));
            }
        }
    }

    fn compare_receiver(&mut self, wanted: &Decl, found: &Decl) {
        match (&wanted.receiver, &found.receiver) {
            (None, Some(receiver)) => {
                self.report_extra(&[], std::slice::from_ref(receiver), "the receiver ")
            }
            (a, b) => self.compare_part("the receiver", a, b),
        }
    }

    fn part_matches(&self, wanted: &Option<WrittenTerm>, found: &Option<WrittenTerm>) -> bool {
        binding_term(wanted).is_none_or(|a| {
            a.term == Term::Any
                || found.as_ref().is_some_and(|b| self.terms.matches(&a.term, &b.term))
        })
    }

    fn compare_part(
        &mut self,
        what: &str,
        wanted: &Option<WrittenTerm>,
        found: &Option<WrittenTerm>,
    ) {
        match (wanted, found) {
            _ if self.part_matches(wanted, found) => {}
            (Some(a), Some(b)) => self.report_mismatch(&format!("{what} is"), &b.text, &a.text),
            (Some(a), None) => self.report_absent(&format!("{what} is not written"), &a.text),
            (None, _) => {}
        }
    }

    fn compare_type_and_value(&mut self, wanted: &Decl, found: &Decl) {
        let what = match wanted.kind {
            Kind::Function => "the return type",
            Kind::Impl => "the trait",
            _ => "the type",
        };
        self.compare_part(what, &wanted.ty, &found.ty);
        if self.wanted_from == WantedFrom::Contract || wanted.kind == Kind::Variant {
            self.compare_part("the value", &wanted.value, &found.value);
        }
    }

    fn compare_params(&mut self, wanted: &Decl, found: &Decl) {
        let Some(wanted) = &wanted.params else { return };
        let found = found.params.as_deref().unwrap_or_default();
        for at in 0..wanted.len().max(found.len()) {
            let what = format!("parameter {}", at + 1);
            match (wanted.get(at), found.get(at)) {
                (Some(a), Some(b)) if self.param_matches(a, b) => continue,
                (Some(a), Some(b))
                    if a.mode != b.mode
                        && (a.mode.ends_with("-only") || b.mode.ends_with("-only")) =>
                {
                    let mode = |param: &Param| {
                        if param.mode.is_empty() { "plain".to_owned() } else { param.mode.clone() }
                    };
                    self.differences.push(format!(
                        "{what} is {}, in {} it is {}",
                        mode(b),
                        self.wanted_from.description(),
                        mode(a)
                    ));
                }
                (Some(a), Some(b)) => {
                    let shown = match &b.ty {
                        Some(ty) if ty.non_binding && !self.part_matches(&a.ty, &b.ty) => {
                            format!("{what}, of type `{}`, is", ty.text)
                        }
                        None if binding_term(&a.ty).is_some() => {
                            format!("{what}, whose type is not written, is")
                        }
                        _ => format!("{what} is"),
                    };
                    self.report_mismatch(&shown, &b.text, &a.text);
                }
                (Some(a), None) => self.report_absent(&format!("{what} is missing"), &a.text),
                (None, Some(b)) => {
                    let text = self.found.display_text(&b.text);
                    self.differences.push(format!(
                        "{what}, `{text}`, is not in {}",
                        self.wanted_from.description()
                    ));
                }
                (None, None) => {}
            }
            // After one is added or dropped, all that follow it differ too.
            if wanted.len() != found.len() {
                break;
            }
        }
    }

    fn param_matches(&self, wanted: &Param, found: &Param) -> bool {
        let named = match (wanted.name.as_deref(), found.name.as_deref()) {
            (Some(a), Some(b)) => {
                // A leading underscore only marks a parameter as unused. It changes the interface
                // only in languages where callers can pass arguments by name.
                let unused = !self.found.language().has_named_arguments()
                    && (b == "_" || a.trim_start_matches('_') == b.trim_start_matches('_'));
                a == b || a == "_" || unused
            }
            (None, None) if binding_term(&wanted.ty).is_none() => {
                wanted.destructured_keys.iter().all(|key| found.destructured_keys.contains(key))
            }
            (None, Some(_)) => {
                binding_term(&wanted.ty).is_some()
                    || wanted.destructured_keys.is_empty()
                    || self.wanted_from == WantedFrom::Base
            }
            _ => true,
        };
        named
            && wanted.mode == found.mode
            && wanted.optional == found.optional
            && self.part_matches(&wanted.ty, &found.ty)
            && self.part_matches(&wanted.default, &found.default)
    }
}
