//! Terms with their names resolved, so that they mean the same wherever they were written.

use crate::contract::decl_ref::DeclRef;
use crate::contract::lexical::is_word_char;
use crate::contract::model::{Decl, Kind, mark};
use crate::contract::source_tree::SourceTree;
use crate::contract::term::{Declared, Term};

/// Each substitution can double a term, so one with more parts than this is not put into another.
const MAX_SIZE: usize = 2_000;
/// A chain of aliases longer than this is not followed to its end.
const MAX_ALIASES: usize = 32;

impl SourceTree<'_> {
    /// `term` as it is written in `place`. A type parameter becomes its argument or else its
    /// position, a name in the tree its declaration, and any other name its full path.
    pub fn meaning(&self, place: &DeclRef, term: &Term) -> Term {
        let all = |parts: &[Term]| parts.iter().map(|part| self.meaning(place, part)).collect();
        match term {
            Term::Name(path) => self.meaning_of_name(place, path, 0),
            Term::Token(text) if !text.starts_with('"') && text.contains(is_word_char) => {
                meaning_of_words(place, text)
            }
            Term::List(parts) => match parts.as_slice() {
                [Term::Token(tick), Term::Name(name)] if tick == "'" => {
                    meaning_of_words(place, &format!("'{name}"))
                }
                [Term::Name(path), rest @ ..] => {
                    Term::with_arguments(self.meaning_of_name(place, path, rest.len()), all(rest))
                }
                _ => Term::List(all(parts)),
            },
            Term::Set(operator, parts) => Term::set(operator, all(parts)),
            Term::Synonyms(parts) => Term::Synonyms(all(parts)),
            _ => term.clone(),
        }
    }

    fn meaning_of_name(&self, place: &DeclRef, path: &str, arity: usize) -> Term {
        let (head, rest) = path.split_once('.').unwrap_or((path, ""));
        if let Some(parameter) = type_parameter(place, head) {
            return if rest.is_empty() {
                parameter
            } else {
                Term::List(vec![parameter, Term::token(rest)])
            };
        }
        let (rules, found) = (place.language().rules(), self.resolve(place, path));
        let is_meant = |it: &&DeclRef| match it.decl().kind {
            Kind::Function | Kind::Value => rules.is_structural && !it.decl().implied,
            kind => kind.is_type(),
        };
        let rank = |it: &&DeclRef| {
            let decl = it.decl();
            (!decl.kind.is_type(), decl.generics.len() != arity, !decl.visibility.is_public())
        };
        if let Some(decl) = found.iter().filter(is_meant).min_by_key(rank) {
            return Term::Declared(Declared(decl.clone()));
        }
        // A constant in a type, such as the length of an array, stands for its value.
        if let [constant] = found.as_slice()
            && let Some(value @ Term::Token(_)) = constant.decl().value.as_ref().map(|it| &it.term)
        {
            return value.clone();
        }
        let import = found.iter().find(|it| it.decl().kind == Kind::Reexport);
        let imported = import.and_then(|it| it.name_resolver().resolve(&it.decl().name));
        match imported.or_else(|| place.name_resolver().resolve(path)) {
            // Python's `typing` and `collections.abc` have the same names for the same things.
            Some(full) if rules.types_are_annotations => {
                Term::Synonyms(vec![Term::Name(path.to_owned()), Term::rooted(&full)])
            }
            Some(full) => Term::rooted(&full),
            None => Term::Name(path.to_owned()),
        }
    }

    /// The meaning of a declaration's type.
    pub fn type_of(&self, item: &DeclRef) -> Option<Term> {
        item.decl().ty.as_ref().map(|ty| self.meaning(item, &ty.term))
    }

    /// `term` with each alias that `chosen` accepts written out, one level deep.
    pub fn write_out(&self, term: &Term, chosen: &dyn Fn(&DeclRef) -> bool) -> Term {
        let all = |parts: &[Term]| parts.iter().map(|part| self.write_out(part, chosen)).collect();
        if let Some(alias) = applied(term).filter(|it| chosen(it) && term.size() < MAX_SIZE) {
            let decl = alias.decl();
            let object = decl.value.as_ref().filter(|_| decl.kind == Kind::Interface);
            if let Some(body) = decl.ty.as_ref().filter(|_| alias.is_transparent()).or(object) {
                return self.meaning(&alias, &body.term);
            }
        }
        match term {
            _ if term.size() > 50 * MAX_SIZE => term.clone(),
            Term::List(parts) => Term::List(all(parts)),
            Term::Set(operator, parts) => Term::set(operator, all(parts)),
            Term::Synonyms(parts) => Term::Synonyms(all(parts)),
            _ => term.clone(),
        }
    }

    /// The declaration at the end of a chain of aliases.
    pub fn behind_aliases(&self, item: &DeclRef) -> DeclRef {
        let next = |it: &DeclRef| applied(&self.type_of(it).filter(|_| it.is_transparent())?);
        let chain = std::iter::successors(Some(item.clone()), next);
        chain.take(MAX_ALIASES).last().unwrap_or_else(|| item.clone())
    }

    /// The declaration of the type that `term` names in `place`, behind any aliases.
    pub fn type_named(&self, place: &DeclRef, term: &Term) -> Option<DeclRef> {
        applied(&self.meaning(place, term)).map(|it| self.behind_aliases(&it))
    }

    /// The ways to call a value, if its type is a function's.
    pub fn call_signatures(&self, value: &DeclRef) -> Vec<DeclRef> {
        let ty = value.decl().ty.as_ref().filter(|_| value.decl().kind == Kind::Value);
        let ty = ty.and_then(|ty| self.type_named(value, &ty.term));
        let calls = ty.iter().flat_map(|ty| ty.members_named(Decl::CALL));
        calls.map(|call| call.with_visibility(value.visibility())).collect()
    }
}

impl DeclRef {
    /// Whether it is another name for a type, and not a new one.
    pub fn is_transparent(&self) -> bool {
        let decl = self.decl();
        decl.kind == Kind::Alias
            && self.parent().is_some_and(|owner| owner.decl().kind == Kind::Module)
            && !decl.has_mark(mark::NEW_TYPE)
    }
}

/// The declaration that a resolved term names, with the type arguments that the term gives it.
pub fn applied(term: &Term) -> Option<DeclRef> {
    let (head, arguments) = match term {
        Term::Declared(Declared(head)) => (head, &[][..]),
        Term::Synonyms(spellings) => return spellings.iter().find_map(applied),
        Term::List(parts) => (&applied(parts.first()?)?, &parts[1..]),
        _ => return None,
    };
    let generics = &head.decl().generics;
    if arguments.len() > generics.len() {
        // Python's older generics are not declared as such.
        return head.language().rules().types_are_annotations.then(|| head.clone());
    }
    let elides = arguments.len() < generics.len();
    let mut given = arguments.iter().filter(|_| term.size() < MAX_SIZE);
    let bound =
        generics.iter().filter(|it| !(elides && it.name.starts_with('\''))).filter_map(|it| {
            let default = it.default.as_ref().map(|default| &default.term);
            Some((it.name.clone(), given.next().or(default)?.clone()))
        });
    Some(head.clone().with_type_arguments(bound.collect()))
}

/// The declarations in a resolved term.
pub fn declared_in(term: &Term) -> Vec<&DeclRef> {
    let leaves = term.leaves().into_iter();
    leaves
        .filter_map(|it| if let Term::Declared(Declared(it)) = it { Some(it) } else { None })
        .collect()
}

fn type_parameter(place: &DeclRef, name: &str) -> Option<Term> {
    place.and_owners().find_map(|owner| {
        let at = owner.decl().generics.iter().position(|generic| generic.name == name)?;
        if owner.decl().kind == Kind::Function {
            return Some(Term::Token(format!("<{at}>")));
        }
        let depth = owner.and_owners().filter(|it| it.decl().kind != Kind::Module).count();
        let position = || Term::Token(format!("<{depth}.{at}>"));
        Some(place.type_argument(name).cloned().unwrap_or_else(position))
    })
}

/// The subject of a bound is kept as text, such as `T::Item`.
fn meaning_of_words(place: &DeclRef, text: &str) -> Term {
    let is_part = |letter| is_word_char(letter) || letter == '\'';
    let parts = text.split_inclusive(|letter| !is_part(letter)).map(|part| {
        let word = part.trim_end_matches(|letter| !is_part(letter));
        match type_parameter(place, word) {
            Some(Term::Token(position)) => position + &part[word.len()..],
            _ => part.to_owned(),
        }
    });
    Term::Token(parts.collect())
}
