//! Whether a declaration can be what is wanted at all, whatever its signature.

use super::binding_term;
use crate::contract::decl_ref::DeclRef;
use crate::contract::model::{Decl, DeclStatus, Kind};
use crate::contract::term::Term;

/// Whether a declaration of the found kind can be what is wanted.
pub fn kind_fits(wanted: &Decl, found: &DeclRef) -> bool {
    match (wanted.kind, found.decl().kind) {
        (Kind::Value, Kind::Alias) if !found.language().rules().aliases_are_values => false,
        (Kind::Reexport, kind) => kind != Kind::Impl,
        (Kind::Value, Kind::Accessor) => true,
        (Kind::Value, Kind::Function | Kind::Class | Kind::Alias)
        | (Kind::Alias, Kind::Interface) => [&wanted.ty, &wanted.value]
            .into_iter()
            .all(|part| binding_term(part).is_none_or(|part| part.term == Term::Any)),
        (a, b) => a == b,
    }
}

/// `source` is where the wanted declaration is from.
pub fn describe_wrong_kind(wanted: &Decl, found: &DeclRef, source: &str) -> String {
    match &found.decl().origin {
        Some(target) if found.decl().kind == Kind::Reexport => format!(
            "it is re-exported from `{}`, where its declaration cannot be found",
            if target.module.is_empty() { &target.name } else { &target.module }
        ),
        _ => format!(
            "it is {}, {source} has {}",
            found.decl().kind.description(),
            wanted.kind.description()
        ),
    }
}

/// Why a declaration cannot be relied on, whatever its signature.
pub fn status_fault(found: &DeclRef) -> Option<&'static str> {
    Some(match found.status() {
        DeclStatus::Placeholder if found.decl().kind == Kind::Impl => {
            "one of its methods is only a placeholder"
        }
        DeclStatus::Placeholder => "its body is only a placeholder",
        DeclStatus::MissingBody => "it is declared, but has no implementation",
        DeclStatus::TestOnly => "it exists only in tests",
        DeclStatus::Valid | DeclStatus::SyntaxError(_) => return None,
    })
}
