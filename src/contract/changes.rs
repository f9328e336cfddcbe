//! Which of a file's declarations are written differently in another version of it.

use std::collections::{BTreeMap, BTreeSet};

use super::decl_ref::DeclRef;
use super::model::{Decl, GLOB, Kind};

/// The names in `old` or `new` whose declarations differ.
pub fn differing<'d>(old: &'d Decl, new: Option<&'d Decl>) -> BTreeSet<&'d str> {
    let prints = |owner: Option<&'d Decl>| {
        let mut prints = BTreeMap::<_, Vec<_>>::new();
        for member in owner.iter().flat_map(|owner| &owner.members) {
            prints.entry(member.name.as_str()).or_default().push(member.fingerprint());
        }
        prints
    };
    let (old, new) = (prints(Some(old)), prints(new));
    old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name)).copied().collect()
}

/// The names in a module, or an inline one, that may mean something else in `new`: those that are
/// written differently, and those whose signatures mention a private one of these.
pub fn edited_names(old: &DeclRef, new: Option<&DeclRef>) -> BTreeSet<String> {
    let (before, after) = (old.module(), new.map(DeclRef::module));
    let is_same_unit = new.zip(after).is_some_and(|(new, after)| {
        (&after.package, &after.build_constraint, new.status())
            == (&before.package, &before.build_constraint, old.status())
    });
    let mut names = differing(old.decl(), new.filter(|_| is_same_unit).map(DeclRef::decl));
    if let Some(after) = after {
        let imported = before.imports.keys().chain(after.imports.keys());
        names.extend(
            imported
                .filter(|it| before.imports.get(*it) != after.imports.get(*it))
                .map(String::as_str),
        );
        let is_narrower = |now| before.glob_names.as_ref().is_none_or(|was| !was.is_subset(now));
        names.extend(after.glob_names.as_ref().is_some_and(is_narrower).then_some(GLOB));
    }
    let is_private = |name: &&str| !old.members_named(name).any(|it| it.decl().is_public_api());
    let mut fresh: BTreeSet<_> = names.iter().copied().filter(is_private).collect();
    // A longer chain of private names is left to the search for what else reaches them.
    for _ in 0..16 {
        let is_affected = |decl: &&Decl| {
            let alias = decl
                .origin
                .as_ref()
                .filter(|it| it.module.is_empty() && decl.kind == Kind::Reexport);
            !fresh.is_empty()
                && (alias.is_some_and(|it| fresh.contains(it.name.as_str()))
                    || decl.mentions(&|word| fresh.contains(word)))
        };
        let affected = old.decl().members.iter().filter(is_affected).map(|decl| decl.name.as_str());
        fresh = Vec::from_iter(affected)
            .into_iter()
            .filter(|name| names.insert(name))
            .filter(is_private)
            .collect();
    }
    names.into_iter().map(str::to_owned).collect()
}
