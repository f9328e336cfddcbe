//! Follows the steps of a use through one tree, as far as declarations tell where they lead.

use super::steps::Step;
use crate::contract::decl_ref::DeclRef;
use crate::contract::lang::Inheritance;
use crate::contract::model::{Kind, Visibility, mark};
use crate::contract::resolve::{CycleGuard, Shape, applied};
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
pub struct Position {
    pub decls: Vec<DeclRef>,
    /// `decls` is a type, and this is a value of it.
    pub is_instance: bool,
    /// The value is still within a promise or a result.
    is_boxed: bool,
    /// `decls` are members of a value, rather than of a type or a module.
    pub is_bound: bool,
    /// A base type that is not in the tree may have more overloads.
    pub may_be_more: bool,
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
                Step::Base => self.base_of(&at),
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
        for ty in types.filter(|_| scope.language().rules().use_syntax.has_implicit_this) {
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

    fn base_of(&self, at: &Position) -> Option<Position> {
        let ty = at.decls.first()?;
        let mut bases = ty.decl().bases.iter().filter(|it| !it.non_binding);
        let first =
            self.type_named(ty, &bases.next()?.term).filter(|it| it.decl().kind == Kind::Class)?;
        // Python's `super()` may lead to any of them.
        let rules = ty.language().rules();
        let is_only =
            bases.next().is_none() || rules.overloads || rules.inheritance == Inheritance::Classes;
        is_only.then(|| Position { decls: vec![first], ..Position::default() })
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
            // C# tells types of one name apart by their type arguments.
            let is_rival = |it: &DeclRef| {
                it.decl().kind.is_type() && it.decl().generics.len() != ty.decl().generics.len()
            };
            let ty = Some(self.behind_aliases(ty))
                .filter(|it| !it.is_transparent() && !at.decls.iter().any(is_rival))?;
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
        let (syntax, mut ty) = (place.language().rules().use_syntax, ty);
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
}
