//! The names whose declarations one side removed or changed. Most sides have none, and finding
//! that out parses as little as it can.

use std::collections::HashSet;

use rayon::prelude::*;

use crate::contract::changes::differing;
use crate::contract::decl_ref::DeclRef;
use crate::contract::lang;
use crate::contract::model::{DEFAULT_EXPORT, Decl, GLOB, Kind};
use crate::contract::outline::outline;
use crate::contract::paths::{file_name, parent_dir};
use crate::contract::resolve::CycleGuard;
use crate::contract::source_tree::SourceTree;

#[derive(Default)]
pub struct Losses {
    pub names: HashSet<String>,
    /// The names of members that a type gained. One that was lost may only have moved there.
    pub gained: HashSet<String>,
}

impl Losses {
    pub fn between(trees: &[SourceTree; 2], paths: &[&String]) -> Self {
        let mut all = Self::default();
        for of_file in
            paths.par_iter().filter_map(|path| Self::in_file(trees, path)).collect::<Vec<_>>()
        {
            all.names.extend(of_file.names);
            all.gained.extend(of_file.gained);
        }
        all
    }

    fn in_file([before, after]: &[SourceTree; 2], path: &str) -> Option<Self> {
        let language = lang::for_path(path)?;
        let old = Some(before.text(path)).filter(|_| before.exists(path))?;
        let new = after.text(path);
        let outlined = |text| {
            Vec::from_iter(
                outline(language, text)
                    .lines()
                    .map(str::trim_end)
                    .filter(|it| !it.is_empty())
                    .map(str::to_owned),
            )
        };
        // What is added at the end changes nothing before it, unless it goes on with a Python class.
        let is_appended = new
            .strip_prefix(&old)
            .is_some_and(|rest| !rest.trim_start_matches(['\r', '\n']).starts_with([' ', '\t']));
        if after.exists(path) && (is_appended || outlined(&old) == outlined(&new)) {
            return None;
        }
        let (old, new) = rayon::join(|| before.file(path), || after.file(path));
        let (old, mut losses) = (old?, Self::default());
        losses.add(before, &old, new.as_ref().map(DeclRef::decl));
        if new.is_none() || losses.names.contains(DEFAULT_EXPORT) {
            let stem = file_name(path).split('.').next().unwrap_or_default();
            losses
                .names
                .extend([stem, file_name(parent_dir(path)), DEFAULT_EXPORT].map(str::to_owned));
        }
        Some(losses)
    }

    fn add(&mut self, tree: &SourceTree, old: &DeclRef, new: Option<&Decl>) {
        for name in differing(old.decl(), new) {
            let now = new
                .into_iter()
                .flat_map(|it| it.member_indexes(name).iter().map(|&at| &it.members[at]));
            let now: Vec<_> = now.collect();
            if old.decl().member_indexes(name).is_empty() {
                let members = now.iter().flat_map(|it| &it.members).map(|it| it.name.clone());
                self.gained.extend(
                    members.chain((old.decl().kind != Kind::Module).then(|| name.to_owned())),
                );
            }
            for member in old.members_named(name).filter(|it| {
                now.len() > 64
                    || !now.iter().any(|now| now.fingerprint() == it.decl().fingerprint())
            }) {
                self.names.extend([name, member.decl().public_name()].map(str::to_owned));
                self.add(
                    tree,
                    &member,
                    now.iter().find(|it| it.kind == member.decl().kind).copied(),
                );
                if name == GLOB {
                    let modules = tree.origin_modules(&member, &mut CycleGuard::default());
                    self.names.extend(modules.iter().flat_map(|it| tree.exports(it).names));
                }
            }
        }
    }
}
