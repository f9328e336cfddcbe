//! How `impl` blocks and derives stand in for each other.

use super::attributes;
use crate::contract::lexis::words;
use crate::contract::model::{Decl, Kind, Layout, Status, Visibility};
use crate::contract::node::Node;
use crate::contract::term::{Spelled, Term};
use std::collections::{HashMap, HashSet};

pub(super) fn derived_impl(derived: &str, owner: &str, node: Node) -> Decl {
    Decl {
        head: format!("#[derive({derived})]"),
        visibility: Visibility::Public,
        implied: true,
        ty: Some(Spelled::new(derived, Term::name(derived))),
        receiver: Some(Spelled::new(owner, Term::name(owner))),
        ..Decl::new(Kind::Impl, &format!("{derived} for {owner}"), node)
    }
}

/// Lets a written `impl` meet a listed derive, and unlists those that no outsider can use.
pub(super) fn relate_impls(decls: &mut [Decl]) {
    let is_type = |decl: &Decl| {
        matches!(decl.kind, Kind::Struct | Kind::Enum | Kind::Interface | Kind::Alias)
    };
    let private: HashSet<_> = decls
        .iter()
        .filter(|decl| is_type(decl) && !decl.is_listed())
        .map(|decl| decl.name.clone())
        .collect();
    let mut implemented = HashMap::<String, Vec<Spelled>>::new();
    for decl in
        decls.iter_mut().filter(|decl| decl.kind == Kind::Impl && decl.layout == Layout::Braces)
    {
        let is_empty = decl.ty.is_none() && !decl.members.iter().any(Decl::is_listed);
        let mentioned = decl.ty.iter().chain(&decl.receiver).flat_map(|part| words(&part.text));
        decl.implied = is_empty || mentioned.into_iter().any(|name| private.contains(name));
        if let Some((name, owner)) =
            decl.name.split_once(" for ").filter(|_| decl.status == Status::Sound)
        {
            implemented
                .entry(owner.to_owned())
                .or_default()
                .push(attributes::derive(name).incidental(true));
        }
    }
    for decl in decls.iter_mut().filter(|decl| is_type(decl)) {
        decl.promises.extend(implemented.get(&decl.name).into_iter().flatten().cloned());
    }
}
