//! The declarations that are written differently, wherever they are.

use std::collections::{BTreeSet, HashSet};

use rayon::prelude::*;

use crate::contract::changes::edited_names;
use crate::contract::decl_ref::DeclRef;
use crate::contract::model::{DeclStatus, Kind};
use crate::contract::source_tree::SourceTree;

#[derive(Default)]
pub struct Edits {
    /// Each module of the base that has edited names, with those.
    pub modules: Vec<(DeclRef, BTreeSet<String>)>,
    /// The files of the result that are no longer built, each with the reason.
    pub excluded: Vec<(DeclRef, &'static str)>,
    keys: HashSet<(String, String)>,
    pub names: HashSet<String>,
    /// The imports and other private names among them, which signatures may mention.
    pub private_names: HashSet<String>,
}

impl Edits {
    pub fn between(base: &SourceTree, result: &SourceTree, paths: &[&String]) -> Self {
        let of_file = |path: &&String| {
            let (mut edits, (old, new)) =
                (Self::default(), rayon::join(|| base.file(path), || result.file(path)));
            old.iter().for_each(|old| edits.add_file(base, result, old));
            new.iter().for_each(|new| edits.add_new_parts(base, old.as_ref(), new));
            edits
        };
        let mut all = Self::default();
        for edits in paths.par_iter().map(of_file).collect::<Vec<_>>() {
            all.modules.extend(edits.modules);
            all.excluded.extend(edits.excluded);
        }
        for (module, names) in &all.modules {
            for name in names {
                all.keys.insert((module.path().to_owned(), name.clone()));
                all.names.insert(name.clone());
                if !module.members_named(name).any(|it| it.decl().is_public_api()) {
                    all.private_names.insert(name.clone());
                }
            }
        }
        all
    }

    /// Whether it, or the declaration that it is a member of, is edited.
    pub fn include(&self, item: &DeclRef) -> bool {
        let owners = item.and_owners().skip(1).take_while(|it| it.decl().kind != Kind::Module);
        owners.chain([item.clone()]).any(|it| self.keys.contains(&it.key()))
    }

    /// What `module` of the base has become, if that is still built.
    pub fn successor(&self, result: &SourceTree, module: &DeclRef) -> Option<DeclRef> {
        let is_built =
            |it: &DeclRef| self.excluded.iter().all(|(file, _)| file.path() != it.path());
        result.same_scope(module).filter(is_built)
    }

    fn add_file(&mut self, base: &SourceTree, result: &SourceTree, old: &DeclRef) {
        let (language, new) = (old.language(), result.same_file(old.path()));
        if new.as_ref().is_some_and(|new| self.excluded.iter().any(|(file, _)| file == new)) {
            return;
        }
        let why = new.as_ref().and_then(|new| language.exclusion_reason(result, new));
        let why = why.filter(|_| language.exclusion_reason(base, old).is_none());
        self.excluded.extend(new.clone().zip(why));
        self.add_module(base, result, old, new.filter(|_| why.is_none()));
    }

    fn add_module(
        &mut self,
        base: &SourceTree,
        result: &SourceTree,
        old: &DeclRef,
        new: Option<DeclRef>,
    ) {
        let names = edited_names(old, new.as_ref());
        let edited = names.iter().flat_map(|name| old.members_named(name));
        for member in edited.filter(|it| it.status() != DeclStatus::TestOnly) {
            match (member.decl().kind, &member.decl().origin) {
                (Kind::Module, None) if !member.decl().implied => {
                    self.add_module(
                        base,
                        result,
                        &member,
                        new.as_ref().and(result.same_scope(&member)),
                    );
                }
                // A file goes with its `mod`, though it may not have changed.
                (Kind::Module, Some(_)) => {
                    let file = base
                        .member_scope(&member)
                        .filter(|it| base.id(it.path()) == result.id(it.path()));
                    file.iter().for_each(|file| self.add_file(base, result, file));
                }
                (Kind::Impl, _) => base.owners_of(&member).iter().for_each(|it| self.add(it)),
                _ => {}
            }
        }
        self.modules.extend((!names.is_empty()).then(|| (old.clone(), names)));
    }

    /// A new part of a partial type changes that type.
    fn add_new_parts(&mut self, base: &SourceTree, old: Option<&DeclRef>, new: &DeclRef) {
        for part in new.members().filter(|it| it.decl().partial && it.decl().kind.is_type()) {
            let name = &part.decl().name;
            if old.is_none_or(|old| old.decl().member_indexes(name).is_empty()) {
                let files = base.siblings(new, name);
                files.iter().flat_map(|file| file.members_named(name)).for_each(|it| self.add(&it));
            }
        }
    }

    fn add(&mut self, item: &DeclRef) {
        self.modules
            .extend(item.parent().map(|module| (module, [item.decl().name.clone()].into())));
    }
}
