//! Says how one declaration's signature differs from the one wanted. Members are not its concern.

use super::model::{DEFAULT, Decl, Kind, Param, Status, Visibility};
use super::place::Place;
use super::term::{Equality, Spelled, Term};

/// Where the wanted declarations come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standard {
    Contract,
    /// The frozen code at the base: additions and new values are allowed.
    Base,
}

impl Standard {
    pub fn name(self) -> &'static str {
        match self {
            Self::Contract => "the contract",
            Self::Base => "the base",
        }
    }
}

/// Whether a declaration of the found kind can be what is wanted.
pub fn kind_fits(wanted: &Decl, found: &Place) -> bool {
    match (wanted.kind, found.decl().kind) {
        (Kind::Value, Kind::Alias) if !found.language().aliases_are_values() => false,
        (Kind::Reexport, kind) => kind != Kind::Impl,
        (Kind::Value, Kind::Accessor) => true,
        (Kind::Value, Kind::Function | Kind::Class | Kind::Alias)
        | (Kind::Alias, Kind::Interface) => [&wanted.ty, &wanted.value]
            .into_iter()
            .all(|part| stated(part).is_none_or(|part| part.term == Term::Any)),
        (a, b) => a == b,
    }
}

fn stated(part: &Option<Spelled>) -> Option<&Spelled> {
    part.as_ref().filter(|part| !part.incidental)
}

pub struct Comparison<'a> {
    wanted: &'a Place,
    found: &'a Place,
    standard: Standard,
    equality: Equality<'a>,
    differences: Vec<String>,
}

impl<'a> Comparison<'a> {
    pub fn new(wanted: &'a Place, found: &'a Place, standard: Standard) -> Self {
        let equality = Equality {
            wanted: wanted.names(),
            found: found.names(),
            open_names: found.language().open_names(),
        };
        Self { wanted, found, standard, equality, differences: Vec::new() }
    }

    /// One phrase for each difference. `parts` are the other parts of a partial declaration.
    pub fn differences(mut self, parts: &[Place]) -> Vec<String> {
        let (wanted, found) = (self.wanted.decl(), self.found.decl());
        if let (Status::Broken(_), _) | (_, Status::Broken(_)) = (wanted.status, found.status) {
            self.broken(wanted, found);
            return self.differences;
        }
        self.visibility(wanted, found);
        if wanted.kind == Kind::Reexport {
            return self.differences;
        }
        if wanted.kind == found.kind || found.kind == Kind::Accessor {
            self.markers(wanted, found);
            self.generics(wanted, found);
            self.receiver(wanted, found);
            self.params(wanted, found);
            self.result(wanted, found);
        }
        let parts = || parts.iter().map(Place::decl).chain([found]);
        self.lacks(
            &wanted.promises,
            &parts().flat_map(|part| &part.promises).collect::<Vec<_>>(),
            "",
        );
        self.lacks(
            &wanted.bases,
            &parts().flat_map(|part| &part.bases).collect::<Vec<_>>(),
            "the base type ",
        );
        if wanted.kind == Kind::Interface && !wanted.open && self.standard == Standard::Contract {
            self.surplus(&wanted.bases, &found.bases, "the base type ");
        }
        self.differences
    }

    fn differ(&mut self, what: &str, found: &str, wanted: &str) {
        let (found, wanted) = (self.found.show(found), self.wanted.show(wanted));
        self.differences.push(format!("{what} `{found}`, {} has `{wanted}`", self.standard.name()));
    }

    fn absent(&mut self, what: &str, wanted: &str) {
        self.differences.push(format!(
            "{what}, {} has `{}`",
            self.standard.name(),
            self.wanted.show(wanted)
        ));
    }

    /// What cannot be parsed is the same only if it is written the same.
    fn broken(&mut self, wanted: &Decl, found: &Decl) {
        if wanted.head.split_whitespace().eq(found.head.split_whitespace())
            && wanted.status != Status::Sound
        {
            return;
        }
        self.differences.push(match found.status {
            Status::Broken(line) => format!("it has a syntax error on line {line}"),
            _ => "it changed, and its form at the base cannot be parsed".to_owned(),
        });
    }

    fn visibility(&mut self, wanted: &Decl, found: &Decl) {
        let is_member = self.found.parent().is_some_and(|owner| owner.decl().kind == Kind::Class);
        let public = if is_member { "public" } else { self.found.language().public_word() };
        let word = |visibility: &Visibility| match visibility {
            Visibility::Limited(word) => word.clone(),
            Visibility::Default => "export default".to_owned(),
            Visibility::Unstated | Visibility::Public => public.to_owned(),
        };
        match (self.wanted.visibility(), self.found.visibility()) {
            (Visibility::Unstated, _) => {}
            (Visibility::Default, Visibility::Default | Visibility::Public) => {
                if self.standard == Standard::Contract
                    && wanted.name != DEFAULT
                    && wanted.name != found.name
                {
                    self.differ("the default export is", &found.name, &wanted.name);
                }
            }
            (_, Visibility::Default) if wanted.bare || found.name == DEFAULT => {}
            (_, Visibility::Public) if self.standard == Standard::Base => {}
            (a, b) if a == b => {}
            (a, Visibility::Unstated) => {
                self.differences.push(format!("it is not marked `{}`", word(a)))
            }
            (a, b) => self.differ("it is", &word(b), &word(a)),
        }
    }

    fn markers(&mut self, wanted: &Decl, found: &Decl) {
        // Where the result type says what a caller gets, `async` only says how it is made.
        let typed =
            |decl: &Decl| self.found.language().result_shows_async() && stated(&decl.ty).is_some();
        let promised =
            typed(found) && found.ty.as_ref().is_some_and(|ty| ty.text.starts_with("Promise"));
        let moot = |marker: &str| matches!(marker, "async" | "generator") && typed(wanted);
        let standard = self.standard.name();
        for marker in &wanted.markers {
            if !(found.markers.contains(marker) || moot(marker) || (*marker == "async" && promised))
            {
                self.differences.push(format!("it is not `{marker}`, unlike in {standard}"));
            }
        }
        for marker in &found.markers {
            if !(wanted.markers.contains(marker) || moot(marker)) {
                self.differences.push(format!("it is `{marker}`, unlike in {standard}"));
            }
        }
    }

    fn generics(&mut self, wanted: &Decl, found: &Decl) {
        let may_omit = self.found.language().infers_generics(wanted.kind)
            && self.standard == Standard::Contract;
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
                    self.standard.name()
                );
                return self.differences.push(surplus);
            }
            return match found.generics.as_slice() {
                [] => self.absent("it has no type parameters", &names(wanted)),
                _ => self.differ("the type parameters are", &names(found), &names(wanted)),
            };
        }
        for (a, b) in
            wanted.generics.iter().zip(&found.generics).filter(|(a, _)| a.default.is_some())
        {
            self.part(&format!("the default of `{}`", a.name), &a.default, &b.default);
        }
        self.lacks(&wanted.bounds, &found.bounds.iter().collect::<Vec<_>>(), "");
        self.surplus(&wanted.bounds, &found.bounds, "");
    }

    fn lacks(&mut self, wanted: &[Spelled], found: &[&Spelled], what: &str) {
        for one in wanted.iter().filter(|one| !one.incidental) {
            if !found.iter().any(|other| self.equality.holds(&one.term, &other.term)) {
                self.differences.push(format!("it lacks {what}`{}`", self.wanted.show(&one.text)));
            }
        }
    }

    fn surplus(&mut self, wanted: &[Spelled], found: &[Spelled], what: &str) {
        for one in found.iter().filter(|one| !one.incidental) {
            if !wanted.iter().any(|other| self.equality.holds(&other.term, &one.term)) {
                let text = self.found.show(&one.text);
                self.differences.push(format!(
                    "it has {what}`{text}`, which {} does not",
                    self.standard.name()
                ));
            }
        }
    }

    fn receiver(&mut self, wanted: &Decl, found: &Decl) {
        match (&wanted.receiver, &found.receiver) {
            (None, Some(receiver)) => {
                self.surplus(&[], std::slice::from_ref(receiver), "the receiver ")
            }
            (a, b) => self.part("the receiver", a, b),
        }
    }

    fn meets(&self, wanted: &Option<Spelled>, found: &Option<Spelled>) -> bool {
        stated(wanted).is_none_or(|a| {
            a.term == Term::Any
                || found.as_ref().is_some_and(|b| self.equality.holds(&a.term, &b.term))
        })
    }

    fn part(&mut self, what: &str, wanted: &Option<Spelled>, found: &Option<Spelled>) {
        match (wanted, found) {
            _ if self.meets(wanted, found) => {}
            (Some(a), Some(b)) => self.differ(&format!("{what} is"), &b.text, &a.text),
            (Some(a), None) => self.absent(&format!("{what} is not written"), &a.text),
            (None, _) => {}
        }
    }

    fn result(&mut self, wanted: &Decl, found: &Decl) {
        let what = match wanted.kind {
            Kind::Function => "the return type",
            Kind::Impl => "the trait",
            _ => "the type",
        };
        self.part(what, &wanted.ty, &found.ty);
        if self.standard == Standard::Contract || wanted.kind == Kind::Variant {
            self.part("the value", &wanted.value, &found.value);
        }
    }

    fn params(&mut self, wanted: &Decl, found: &Decl) {
        let Some(wanted) = &wanted.params else { return };
        let found = found.params.as_deref().unwrap_or_default();
        for at in 0..wanted.len().max(found.len()) {
            let what = format!("parameter {}", at + 1);
            match (wanted.get(at), found.get(at)) {
                (Some(a), Some(b)) if self.same_param(a, b) => continue,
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
                        self.standard.name(),
                        mode(a)
                    ));
                }
                (Some(a), Some(b)) => {
                    let shown = match &b.ty {
                        Some(ty) if ty.incidental && !self.meets(&a.ty, &b.ty) => {
                            format!("{what}, of type `{}`, is", ty.text)
                        }
                        None if stated(&a.ty).is_some() => {
                            format!("{what}, whose type is not written, is")
                        }
                        _ => format!("{what} is"),
                    };
                    self.differ(&shown, &b.text, &a.text);
                }
                (Some(a), None) => self.absent(&format!("{what} is missing"), &a.text),
                (None, Some(b)) => {
                    let text = self.found.show(&b.text);
                    self.differences
                        .push(format!("{what}, `{text}`, is not in {}", self.standard.name()));
                }
                (None, None) => {}
            }
            // After one is added or dropped, all that follow it differ too.
            if wanted.len() != found.len() {
                break;
            }
        }
    }

    fn same_param(&self, wanted: &Param, found: &Param) -> bool {
        let named = match (wanted.name.as_deref(), found.name.as_deref()) {
            (Some(a), Some(b)) => {
                // An underscore marks a parameter as unused, which only a caller that names it can see.
                let unused = !self.found.language().has_named_arguments()
                    && (b == "_" || a.trim_start_matches('_') == b.trim_start_matches('_'));
                a == b || a == "_" || unused
            }
            (None, None) if stated(&wanted.ty).is_none() => {
                wanted.keys.iter().all(|key| found.keys.contains(key))
            }
            (None, Some(_)) => {
                stated(&wanted.ty).is_some()
                    || wanted.keys.is_empty()
                    || self.standard == Standard::Base
            }
            _ => true,
        };
        named
            && wanted.mode == found.mode
            && wanted.optional == found.optional
            && self.meets(&wanted.ty, &found.ty)
            && self.meets(&wanted.default, &found.default)
    }
}
