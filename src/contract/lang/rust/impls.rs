//! A derive meets a contract for the `impl`, and an `impl` meets a contract for the derive.

use std::collections::{HashMap, HashSet};

use super::attributes;
use crate::contract::lexical::words;
use crate::contract::model::{Decl, DeclStatus, Kind, MemberLayout, Visibility};
use crate::contract::node::SyntaxNode;
use crate::contract::term::{Term, WrittenTerm};

pub(super) fn derived_impl(derived: &str, owner: &str, node: SyntaxNode) -> Decl {
    Decl {
        head: format!("#[derive({derived})]"),
        visibility: Visibility::Public,
        implied: true,
        ty: Some(WrittenTerm::new(derived, Term::name(derived))),
        receiver: Some(WrittenTerm::new(owner, Term::name(owner))),
        ..Decl::new(Kind::Impl, &format!("{derived} for {owner}"), node)
    }
}

/// Gives each type a derive qualifier for every trait that it implements. Marks an `impl` as
/// implied, and so not frozen, if it names a private type or has nothing public.
pub(super) fn link_impls_to_types(decls: &mut [Decl]) {
    let is_type = |decl: &Decl| {
        matches!(decl.kind, Kind::Struct | Kind::Enum | Kind::Interface | Kind::Alias)
    };
    let private: HashSet<_> = decls
        .iter()
        .filter(|decl| is_type(decl) && !decl.is_public_api())
        .map(|decl| decl.name.clone())
        .collect();
    let mut implemented = HashMap::<String, Vec<WrittenTerm>>::new();
    for decl in decls
        .iter_mut()
        .filter(|decl| decl.kind == Kind::Impl && decl.layout == MemberLayout::Braces)
    {
        let is_empty = decl.ty.is_none() && !decl.members.iter().any(Decl::is_public_api);
        let mentioned = decl.ty.iter().chain(&decl.receiver).flat_map(|part| words(&part.text));
        decl.implied = is_empty || mentioned.into_iter().any(|name| private.contains(name));
        if let Some((name, owner)) =
            decl.name.split_once(" for ").filter(|_| decl.status == DeclStatus::Valid)
        {
            implemented
                .entry(owner.to_owned())
                .or_default()
                .push(attributes::derive_qualifier(name).non_binding(true));
        }
    }
    for decl in decls.iter_mut().filter(|decl| is_type(decl)) {
        decl.qualifiers.extend(implemented.get(&decl.name).into_iter().flatten().cloned());
    }
}
