//! What is asked of the code: a declaration, under a name.

use crate::contract::Violation;
use crate::contract::decl_ref::DeclRef;
use crate::contract::model::{Kind, Visibility};

/// What the members of a contract's declaration ask for.
pub(super) fn requirements(wanted: &DeclRef, owner: &str) -> Vec<Requirement> {
    let is_asked = |member: &DeclRef| {
        let decl = member.decl();
        !decl.implied && (decl.kind != Kind::Reexport || decl.visibility.is_public())
    };
    let members = wanted.members().filter(is_asked);
    members.map(|it| Requirement::new(owner, it.decl().public_name(), &it)).collect()
}

/// A wanted declaration under the name that it must have.
#[derive(Clone)]
pub struct Requirement {
    pub name: String,
    pub wanted: DeclRef,
    /// The qualified name, such as `Store.add`, for messages.
    pub symbol: String,
}

impl Requirement {
    pub fn new(owner: &str, name: &str, wanted: &DeclRef) -> Self {
        let is_default = wanted.decl().visibility == Visibility::DefaultExport && name == "default";
        let symbol = wanted.qualified(owner, if is_default { &wanted.decl().name } else { name });
        Self { name: name.to_owned(), wanted: wanted.clone(), symbol }
    }

    pub fn violation(&self, path: &str, message: String) -> Violation {
        Violation {
            symbol: Some(self.symbol.clone()),
            expected: Some(self.wanted.signature()),
            ..Violation::new(path, message)
        }
    }

    pub fn violation_at(&self, found: &DeclRef, what: &str) -> Violation {
        let violation = self.violation(found.path(), format!("`{}`: {what}", self.symbol));
        Violation {
            line: Some(found.decl().line.max(1)),
            found: Some(found.signature()),
            ..violation
        }
    }
}

/// The wanted declarations that share this one's name and owner, itself included.
pub(super) fn same_name_decls(wanted: &DeclRef) -> Vec<DeclRef> {
    let owners = match wanted.parent() {
        Some(owner) if owner.is_root() => vec![owner],
        Some(owner) => same_name_decls(&owner),
        None => Vec::new(),
    };
    owners
        .iter()
        .flat_map(|owner| owner.members_named(&wanted.decl().name).collect::<Vec<_>>())
        .collect()
}
