//! What users may rely on in a Rust type, beyond its signatures.

use super::rules::{COPY, NOT_DYN, TUPLE, UNIT};
use crate::contract::lexical::{is_word_char, words};
use crate::contract::model::{Decl, DeclStatus, Kind, mark};
use crate::contract::resolve::Shape;

/// Traits of the standard library that keep a subtrait from being used as `dyn`.
const SIZED_TRAITS: [&str; 11] = [
    "Sized", "Clone", "Copy", "Default", "Eq", "Ord", "Hash", "From", "Into", "FromStr", "TryFrom",
];

/// Comes after the attributes have been applied.
pub fn add(decl: &mut Decl) {
    let has_attribute = |decl: &Decl, text: &str| decl.qualifiers.iter().any(|it| it.text == text);
    match decl.kind {
        Kind::Struct | Kind::Variant => {
            let is_open = !decl.has_mark("non_exhaustive")
                && decl.members.iter().all(|it| it.visibility.is_public());
            decl.marks.retain(|it| is_open || !matches!(*it, UNIT | TUPLE));
            decl.mark_if(decl.has_mark(UNIT) || decl.has_mark(TUPLE), mark::VALUE);
        }
        Kind::Enum => {
            let is_cast = |it: &Decl| {
                it.status == DeclStatus::TestOnly
                    || (it.members.is_empty() && !it.has_mark("non_exhaustive"))
            };
            let has_integer = decl
                .qualifiers
                .iter()
                .any(|it| it.text.starts_with("#[repr(u") || it.text.starts_with("#[repr(i"));
            decl.mark_if(has_integer || decl.members.iter().all(is_cast), mark::NUMBERED);
        }
        Kind::Interface => return decl.mark_if(!decl.members.iter().all(allows_dyn), NOT_DYN),
        _ => return,
    }
    let is_union = decl.has_mark("union");
    let orders = [("#[derive(PartialOrd)]", mark::ORDERED), ("#[repr(C)]", mark::POSITIONAL)];
    let orders: Vec<_> = orders
        .into_iter()
        .filter(|(text, _)| has_attribute(decl, text) && !is_union)
        .map(|(_, mark)| mark)
        .collect();
    decl.marks.extend(&orders);
    for member in &mut decl.members {
        member.mark_if(!is_union, mark::REQUIRED);
        member.marks.extend(orders.iter().filter(|_| member.kind == Kind::Variant));
    }
}

fn allows_dyn(member: &Decl) -> bool {
    let names_self = |text: &str| {
        let mut rest =
            text.match_indices("Self").map(|(at, word)| (&text[..at], &text[at + word.len()..]));
        rest.any(|(before, after)| {
            !before.ends_with(is_word_char)
                && !after.starts_with(is_word_char)
                && !after.starts_with("::")
                && !after.starts_with(" as ")
        })
    };
    let params = member.params.iter().flatten().filter_map(|param| param.ty.as_ref());
    let mut types = params.chain(&member.ty).map(|ty| ty.text.as_str());
    let is_generic = member.generics.iter().any(|it| !it.name.starts_with('\''));
    member.bounds.iter().any(|bound| bound.text == "Self: Sized")
        || match member.kind {
            Kind::Function => {
                member.receiver.is_some()
                    && !is_generic
                    && !member.has_mark("async")
                    && !types.any(|text| names_self(text) || words(text).any(|word| word == "impl"))
            }
            Kind::Alias => member.generics.is_empty(),
            kind => kind != Kind::Value,
        }
}

pub fn from_traits(shape: &Shape) -> Vec<&'static str> {
    let is_sized = shape.ancestors.iter().any(|it| match &it.decl {
        Some(supertrait) => supertrait.decl().has_mark(NOT_DYN),
        None => {
            let name = words(it.text.split('<').next().unwrap_or_default()).next_back();
            matches!(it.text.as_str(), "PartialEq" | "PartialOrd")
                || name.is_some_and(|it| SIZED_TRAITS.contains(&it))
        }
    });
    let is_copy = shape.named("impl Copy").next().is_some();
    is_sized.then_some(NOT_DYN).into_iter().chain(is_copy.then_some(COPY)).collect()
}
