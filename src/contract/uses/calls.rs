//! Whether a declaration accepts a call, by the number and the names of its arguments.

use super::evaluate::{Position, Verdict};
use super::is_javascript;
use super::steps::Arguments;
use crate::contract::decl_ref::DeclRef;
use crate::contract::lang::{Constructor, Inheritance};
use crate::contract::model::{Kind, Param, mark};
use crate::contract::resolve::{CONSTRUCTOR, Shape};
use crate::contract::source_tree::SourceTree;

impl SourceTree<'_> {
    pub(super) fn call(&self, at: &Position, arguments: &Arguments) -> Verdict {
        let Some(signatures) = self.signatures(at).filter(|it| !it.is_empty()) else {
            return Verdict::Unknown;
        };
        let (works, refusals): (Vec<_>, Vec<_>) = signatures
            .into_iter()
            .partition(|(_, params)| why_refused(params, arguments).is_none());
        let closest = refusals.into_iter().min_by_key(|(_, params)| {
            params.len().abs_diff(arguments.positional + arguments.keywords.len())
        });
        match closest {
            _ if !works.is_empty() => Verdict::Works(works.into_iter().map(|(it, _)| it).collect()),
            // JavaScript passes `undefined` for what is left out, and drops what is left over.
            Some((callee, _)) if is_javascript(callee.path()) => Verdict::Works(vec![callee]),
            // Go's `T(value)` converts, and builds nothing.
            Some((callee, _))
                if callee.decl().kind == Kind::Struct
                    && arguments.positional == 1
                    && callee.language().rules().inheritance == Inheritance::Embedding =>
            {
                Verdict::Unknown
            }
            Some((callee, params)) if !at.may_be_more => {
                Verdict::Refused(callee, why_refused(&params, arguments).unwrap_or_default())
            }
            _ => Verdict::Unknown,
        }
    }

    /// Each way to call what is at `at`, with the parameters that the caller has to pass.
    fn signatures(&self, at: &Position) -> Option<Vec<(DeclRef, Vec<Param>)>> {
        let mut signatures = Vec::new();
        let of = |function: &DeclRef, is_bound: bool| {
            let decl = function.decl();
            let skipped = if is_bound || decl.has_mark("classmethod") {
                function.implicit_params()
            } else {
                0
            };
            let receiver = decl
                .receiver
                .iter()
                .filter(|_| !is_bound)
                .map(|it| Param { text: it.text.clone(), ..Param::default() });
            let params = decl
                .params
                .as_ref()?
                .iter()
                .skip(skipped)
                .filter(|it| it.name.as_deref() != Some("this"));
            (!decl.has_mark(mark::WRAPPED))
                .then(|| (function.clone(), receiver.chain(params.cloned()).collect()))
        };
        let is_function = |it: &DeclRef| it.decl().kind == Kind::Function;
        for callee in at.decls.iter().filter(|it| !it.decl().implied || at.decls.len() == 1) {
            let rules = callee.language().rules();
            match callee.decl().kind {
                _ if at.is_instance => return None,
                Kind::Function => signatures.push(of(callee, at.is_bound)?),
                // A field and a method can share a name.
                Kind::Value if !rules.is_structural && at.decls.iter().any(is_function) => {}
                Kind::Value => {
                    let calls = Some(self.call_signatures(callee)).filter(|it| !it.is_empty())?;
                    signatures.extend(calls.iter().filter_map(|it| of(it, false)));
                }
                Kind::Class | Kind::Struct | Kind::Variant
                    if !callee.decl().has_mark(mark::WRAPPED) =>
                {
                    let shape = self.shape(callee);
                    let constructors = shape.named(CONSTRUCTOR).map(|it| of(&it.decl, true));
                    let constructors: Vec<_> = constructors.collect::<Option<_>>()?;
                    let is_unknown = match constructors.is_empty() {
                        true => {
                            shape.inherits_unknown()
                                && matches!(rules.constructor, Constructor::Named(_))
                        }
                        // A dataclass makes its own, whatever it inherits.
                        false => callee.decl().has_mark(mark::POSITIONAL),
                    };
                    if is_unknown || shape.named("__new__").next().is_some() {
                        return None;
                    } else if constructors.is_empty() || callee.decl().has_mark("struct") {
                        signatures.push((callee.clone(), fields_as_params(&shape)));
                    }
                    signatures.extend(constructors);
                }
                Kind::Interface | Kind::Module if at.decls.len() > 1 => {}
                _ => return None,
            }
        }
        Some(signatures)
    }
}

/// What a literal of the type, or its generated constructor, takes.
fn fields_as_params(shape: &Shape) -> Vec<Param> {
    let rules = shape.decl.language().rules();
    let is_taken = |depth| {
        rules.constructor != Constructor::TypeName
            && (depth == 0 || rules.inheritance == Inheritance::All)
    };
    let fields = shape.fields().into_iter().filter(|it| is_taken(it.depth));
    let param = |field: &DeclRef| {
        let decl = field.decl();
        let optional = decl.conditional
            || !(decl.has_mark(mark::REQUIRED) || decl.has_mark(mark::INITIALIZED));
        Param {
            name: Some(decl.name.clone()),
            optional,
            text: decl.head.clone(),
            ..Param::default()
        }
    };
    fields.map(|it| param(&it.decl)).collect()
}

fn why_refused(params: &[Param], arguments: &Arguments) -> Option<String> {
    let has_mode = |modes: &[&str]| params.iter().any(|it| modes.contains(&it.mode.as_str()));
    let is_placed = |it: &&Param| it.mode != "keyword-only" && !it.is_variadic();
    let takes = |name: &String| {
        params
            .iter()
            .any(|it| it.name.as_ref() == Some(name) && (it.can_be_named() || it.mode == "params"))
    };
    if let Some(name) = arguments.keywords.iter().find(|name| !takes(name) && !has_mode(&["**"])) {
        return Some(format!("has no `{name}`"));
    } else if arguments.is_open {
        return None;
    }
    let most = params.iter().filter(is_placed).count();
    if arguments.positional > most && !has_mode(&["*", "variadic", "params"]) {
        return Some(format!("takes at most {most} by position"));
    }
    let by_position = params.iter().filter(is_placed).skip(arguments.positional);
    let mut left = by_position.chain(params.iter().filter(|it| it.mode == "keyword-only"));
    let missing = left.find(|it| {
        it.is_required()
            && it.ty.as_ref().is_none_or(|ty| ty.text != "void")
            && it.name.as_ref().is_none_or(|name| !arguments.keywords.contains(name))
    })?;
    Some(format!("needs `{}`", missing.text.trim().trim_end_matches([',', ';'])))
}
