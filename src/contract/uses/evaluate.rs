//! Follows the steps of a use through one tree, as far as declarations tell where they lead.

use super::reader::{Arguments, Step};
use crate::contract::decl_ref::DeclRef;
use crate::contract::lang::{Constructor, Inheritance};
use crate::contract::model::{Kind, Param, Visibility, mark};
use crate::contract::resolve::{CONSTRUCTOR, CycleGuard, Shape, applied};
use crate::contract::source_tree::SourceTree;
use crate::contract::term::Term;

/// What the last step of a use comes to.
pub enum Verdict {
    /// It names these, and is a call that they accept if it is a call.
    Works(Vec<DeclRef>),
    /// There is nothing of that name. The owner is the type that was searched, if one was.
    Absent(Option<Box<Shape>>),
    /// It leads to an import whose declaration is not in the tree.
    Dangling(DeclRef),
    /// No overload accepts the call. This one comes closest, and this is why it does not.
    Refused(DeclRef, String),
    Unknown,
}

/// Where the steps so far have led.
#[derive(Default)]
struct Position {
    decls: Vec<DeclRef>,
    /// `decls` is a type, and this is a value of it.
    is_instance: bool,
    /// The value is still within a promise or a result.
    is_boxed: bool,
    /// `decls` are members of a value, rather than of a type or a module.
    is_bound: bool,
    /// A base type that is not in the tree may have more overloads.
    may_be_more: bool,
}

impl SourceTree<'_> {
    pub(super) fn evaluate(&self, scope: &DeclRef, steps: &[Step]) -> Verdict {
        let Some((mut at, done)) = self.first_position(scope, steps) else {
            return Verdict::Unknown;
        };
        let mut owner = None;
        for (index, step) in steps.iter().enumerate().skip(done) {
            if at.decls.is_empty() && matches!(steps[index..], [Step::Call(_)]) {
                break;
            } else if at.decls.is_empty()
                || at.decls.iter().any(|it| it.decl().kind == Kind::Reexport)
            {
                return Verdict::Unknown;
            }
            let next = match step {
                Step::Name(name) => self.member(at, name).map(|(next, shape)| {
                    owner = shape;
                    next
                }),
                Step::Instance => self.as_value(at, true),
                Step::Unwrap => self
                    .as_value(at, false)
                    .filter(|it| it.is_boxed)
                    .map(|it| Position { is_boxed: false, ..it }),
                Step::Call(arguments) if index + 1 == steps.len() => {
                    return self.call(&at, arguments);
                }
                Step::Call(_) => self.result_of(&at),
                Step::Import(_) | Step::OwnType => None,
            };
            let Some(next) = next else { return Verdict::Unknown };
            at = next;
        }
        let is_import = |it: &&DeclRef| it.decl().kind == Kind::Reexport;
        match at.decls.iter().find(is_import) {
            _ if at.is_instance => Verdict::Unknown,
            _ if at.decls.is_empty() => Verdict::Absent(owner.map(Box::new)),
            Some(import) if at.decls.len() == 1 => Verdict::Dangling(import.clone()),
            _ => Verdict::Works(at.decls),
        }
    }

    /// Where the first steps lead, and how many those are.
    fn first_position(&self, scope: &DeclRef, steps: &[Step]) -> Option<(Position, usize)> {
        let at = |decls| Position { decls, ..Position::default() };
        match steps.first()? {
            Step::OwnType if scope.decl().kind == Kind::Impl => {
                return Some((
                    at(vec![self.type_named(scope, &scope.decl().receiver.as_ref()?.term)?]),
                    1,
                ));
            }
            Step::OwnType => {
                return scope.decl().kind.is_type().then(|| (at(vec![scope.clone()]), 1));
            }
            Step::Import(origin) => {
                let module = scope.and_owners().find(|it| it.decl().kind == Kind::Module)?;
                return Some((
                    at(self.follow(
                        &module,
                        origin,
                        &Visibility::Unstated,
                        &mut CycleGuard::default(),
                    )),
                    1,
                ));
            }
            _ => {}
        }
        let names = steps
            .iter()
            .map_while(|it| if let Step::Name(name) = it { Some(name.as_str()) } else { None });
        let names: Vec<_> = names.collect();
        let types = scope.and_owners().filter(|it| it.decl().kind.is_type());
        for ty in types.filter(|_| scope.language().use_syntax().has_implicit_this) {
            let (found, _) =
                self.member(Position { is_instance: true, ..at(vec![ty]) }, names.first()?)?;
            if !found.decls.is_empty() {
                return Some((found, 1));
            }
        }
        names.first()?;
        // If nothing is found, each of the names may be part of a package's.
        Some(
            self.resolve_start(scope, &names)
                .map_or((at(Vec::new()), names.len()), |it| (at(it.found), it.length)),
        )
    }

    fn member(&self, at: Position, name: &str) -> Option<(Position, Option<Shape>)> {
        if at.decls.iter().all(|it| it.decl().kind == Kind::Module) {
            return Some((
                Position { decls: self.descend(at.decls, &[name]), ..Position::default() },
                None,
            ));
        }
        let at = self.as_value(at, false).filter(|it| !it.is_boxed)?;
        let shape = self.shape(at.decls.first()?);
        let decls = shape.named(name).map(|it| it.decl.clone()).collect();
        let may_be_more =
            at.is_instance && shape.inherits_unknown() && shape.decl.language().rules().overloads;
        Some((
            Position { decls, is_bound: at.is_instance, may_be_more, ..Position::default() },
            Some(shape),
        ))
    }

    /// A variable as a value of its type. A type stays one, unless a value of it `is_meant`.
    fn as_value(&self, at: Position, is_meant: bool) -> Option<Position> {
        if let Some(ty) = at.decls.iter().find(|it| it.decl().kind.is_type()) {
            let ty = Some(self.behind_aliases(ty)).filter(|it| !it.is_transparent())?;
            return Some(Position {
                decls: vec![ty],
                is_instance: at.is_instance || is_meant,
                ..at
            });
        }
        let value =
            at.decls.iter().find(|it| matches!(it.decl().kind, Kind::Value | Kind::Accessor))?;
        match self.type_of(value) {
            Some(ty) => self.instance_of(value, &ty, false),
            None => (!value.decl().members.is_empty()).then(|| Position {
                decls: vec![value.clone()],
                is_instance: true,
                ..Position::default()
            }),
        }
    }

    fn instance_of(&self, place: &DeclRef, ty: &Term, mut is_boxed: bool) -> Option<Position> {
        let (syntax, mut ty) = (place.language().use_syntax(), ty);
        loop {
            let head = ty.parts().first().and_then(|head| match head.leaves().first()? {
                Term::Name(path) => path.rsplit('.').next(),
                Term::Declared(it) => {
                    Some(it.0.decl().name.as_str()).filter(|_| it.0.is_transparent())
                }
                _ => None,
            });
            let is_nothing = |it: &Term| matches!(it.leaves()[..], [Term::Token(it)] if matches!(it.as_str(), "None" | "null" | "undefined"));
            ty = match (ty, ty.parts()) {
                (Term::List(_), [_, inner, ..])
                    if head.is_some_and(|it| syntax.pointers.contains(&it)) =>
                {
                    inner
                }
                (Term::List(_), [_, inner, ..])
                    if !is_boxed && head.is_some_and(|it| syntax.boxes.contains(&it)) =>
                {
                    is_boxed = true;
                    inner
                }
                (Term::List(_), [Term::Token(mark), .., inner])
                    if matches!(mark.as_str(), "&" | "*" | "" | "dyn") =>
                {
                    inner
                }
                // Go's results, of which the first is meant.
                (Term::List(_), [first @ Term::List(parts), ..])
                    if parts.first() == Some(&Term::token("")) =>
                {
                    first
                }
                (Term::Set("|", _), [nothing, inner] | [inner, nothing]) if is_nothing(nothing) => {
                    inner
                }
                _ => break,
            };
        }
        let ty = Some(self.behind_aliases(&applied(ty)?))
            .filter(|it| it.decl().kind.is_type() && !it.is_transparent())?;
        Some(Position { decls: vec![ty], is_instance: true, is_boxed, ..Position::default() })
    }

    fn result_of(&self, at: &Position) -> Option<Position> {
        let functions: Vec<_> =
            at.decls.iter().filter(|it| it.decl().kind == Kind::Function).collect();
        let Some(&first) = functions.first().filter(|_| !at.is_instance) else {
            let ty = at.decls.iter().find(|it| it.decl().kind.is_type() && !at.is_instance)?;
            return self
                .as_value(Position { decls: vec![ty.clone()], ..Position::default() }, true);
        };
        let text = |it: &DeclRef| it.decl().ty.as_ref().map(|ty| ty.text.clone());
        if first.decl().has_mark(mark::WRAPPED)
            || functions.iter().any(|it| text(it) != text(first))
        {
            return None;
        }
        let is_boxed =
            first.decl().has_mark("async") && !first.language().rules().return_type_shows_async;
        self.instance_of(first, &self.type_of(first)?, is_boxed)
    }

    fn call(&self, at: &Position, arguments: &Arguments) -> Verdict {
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
            Some((callee, _))
                if callee.path().rsplit('.').next().is_some_and(|it| it.contains("js")) =>
            {
                Verdict::Works(vec![callee])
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
                    let constructors: Option<Vec<_>> =
                        shape.named(CONSTRUCTOR).map(|it| of(&it.decl, true)).collect();
                    match constructors? {
                        _ if shape.named("__new__").next().is_some() => return None,
                        own if !own.is_empty()
                            && rules.overloads
                            && callee.decl().kind == Kind::Struct =>
                        {
                            signatures.extend(
                                own.into_iter().chain(
                                    callee
                                        .decl()
                                        .has_mark("struct")
                                        .then(|| (callee.clone(), Vec::new())),
                                ),
                            );
                        }
                        own if !own.is_empty()
                            && shape
                                .fields()
                                .iter()
                                .all(|_| !callee.decl().has_mark(mark::POSITIONAL)) =>
                        {
                            signatures.extend(own)
                        }
                        own if !own.is_empty()
                            || (shape.inherits_unknown()
                                && rules.constructor != Constructor::TypeName
                                && rules.constructor != Constructor::None) =>
                        {
                            return None;
                        }
                        _ => signatures.push((callee.clone(), fields_as_params(&shape))),
                    }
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
        it.is_required() && it.name.as_ref().is_none_or(|name| !arguments.keywords.contains(name))
    })?;
    Some(format!("needs `{}`", missing.text.trim().trim_end_matches([',', ';'])))
}
