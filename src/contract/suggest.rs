//! Explains a declaration that is missing: where else it is, or what it may have been renamed to.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::Violation;
use super::decl_ref::DeclRef;
use super::lexical::words;
use super::matcher::Requirement;
use super::model::{DeclStatus, GLOB, Kind};
use super::source_tree::SourceTree;

/// Each search reads every name in scope, so only this many missing declarations get one.
const MAX_SEARCHES: usize = 100;
const MIN_SIMILARITY: f64 = 0.6;

pub struct Suggester<'a> {
    tree: &'a SourceTree<'a>,
    /// For `frozen`: the tree from before. What a file already had there has not moved to it.
    base: Option<&'a SourceTree<'a>>,
    /// Selected files that do not count, each with the reason.
    excluded: &'a [(DeclRef, &'static str)],
    /// Why there is no file to look in, if there is none.
    no_files: Option<String>,
    searches: AtomicUsize,
}

impl<'a> Suggester<'a> {
    pub fn new(
        tree: &'a SourceTree<'a>,
        base: Option<&'a SourceTree<'a>>,
        excluded: &'a [(DeclRef, &'static str)],
        no_files: Option<String>,
    ) -> Self {
        Self { tree, base, excluded, no_files, searches: AtomicUsize::new(0) }
    }

    pub fn explain_missing(
        &self,
        requirement: &Requirement,
        scopes: &[DeclRef],
        key: &str,
    ) -> Violation {
        let wanted = requirement.wanted.decl();
        let scope = scopes.first().filter(|first| {
            first.path() == key
                || !first.is_root()
                || (scopes.len() == 1 && self.excluded.is_empty())
        });
        let violation = |message: String| Violation {
            line: scope.filter(|scope| !scope.is_root()).map(|scope| scope.decl().line),
            ..requirement.violation(scope.map_or(key, DeclRef::path), message)
        };
        let violation_at = |found: &DeclRef, message: String| Violation {
            line: Some(found.decl().line),
            ..requirement.violation(found.path(), message)
        };
        if wanted.kind == Kind::Unreadable {
            return violation(format!(
                "the code on line {} of the base changed, and cannot be parsed to see how",
                wanted.line
            ));
        }
        let subject = match requirement.name.as_str() {
            GLOB => requirement.wanted.signature(),
            _ => requirement.symbol.clone(),
        };
        let missing = match &self.no_files {
            Some(why) => format!("`{subject}` is missing ({why})"),
            None => format!("`{subject}` is missing"),
        };
        if requirement.name.is_empty()
            || requirement.name == GLOB
            || self.searches.fetch_add(1, Ordering::Relaxed) >= MAX_SEARCHES
        {
            return violation(missing);
        }
        let mentions = |unreadable: &DeclRef| {
            words(&unreadable.language().rules().lexical_style.mask(&unreadable.decl().head))
                .any(|word| word == requirement.name)
        };
        let unreadable = scopes.iter().flat_map(|scope| scope.members_named("")).find(mentions);
        if let Some(unreadable) = unreadable {
            let line = unreadable.decl().line;
            let message =
                format!("`{subject}` cannot be read: there is a syntax error on line {line}");
            violation_at(&unreadable, message)
        } else if let Some(note) = self.note_on_other_location(requirement, scopes, key) {
            violation(format!("{missing}{note}"))
        } else if let Some(similar) = most_similar(&requirement.name, &requirement.wanted, scopes) {
            let message = format!("{missing}; did you mean `{}`?", similar.decl().name);
            Violation { found: Some(similar.signature()), ..violation_at(&similar, message) }
        } else {
            violation(missing)
        }
    }

    fn note_on_other_location(
        &self,
        requirement: &Requirement,
        scopes: &[DeclRef],
        key: &str,
    ) -> Option<String> {
        let owner = requirement.wanted.parent().filter(|owner| !owner.is_root());
        let find = |file: &DeclRef| -> Option<DeclRef> {
            let real = |found: &DeclRef| {
                found.decl().kind == requirement.wanted.decl().kind
                    && found.decl().status != DeclStatus::TestOnly
            };
            match &owner {
                Some(owner) => file
                    .members_named(&owner.decl().name)
                    .find_map(|part| part.members_named(&requirement.name).find(real)),
                None => file.members_named(&requirement.name).find(real),
            }
        };
        if let Some((file, why)) = self.excluded.iter().find(|(file, _)| find(file).is_some()) {
            return Some(format!(": the one in {} does not count, as {why}", file.path()));
        }
        if owner.is_none() {
            let holds = |owner: &DeclRef| {
                !owner.decl().implied && !owner.decl().member_indexes(&requirement.name).is_empty()
            };
            if let Some(holder) = scopes.iter().find_map(|scope| scope.members().find(holds)) {
                return Some(format!("; did you mean the one in `{}`?", holder.decl().name));
            }
        }
        let language = requirement.wanted.language();
        // Only a file of the same package, under the same top directory, is related.
        let home = |path: &str| {
            let top =
                path.split_once('/').filter(|_| key.contains('/')).map(|(top, _)| top.to_owned());
            (
                self.tree.nearest(path, language.rules().manifests),
                top.filter(|_| self.base.is_none()),
            )
        };
        let is_new = |path: &str| {
            self.base.and_then(|base| base.file(path)).is_none_or(|old| find(&old).is_none())
        };
        let mut related = self.tree.changed.iter().filter(|path| {
            language.handles_path(path)
                && !language.is_test_path(path)
                && scopes.iter().all(|scope| scope.path() != *path)
                && home(path) == home(key)
                && (self.base.is_some() || self.tree.text(path).contains(&requirement.name))
        });
        let found =
            related.find_map(|path| find(&self.tree.file(path)?).filter(|_| is_new(path)))?;
        Some(format!("; did you mean the one at {}:{}?", found.path(), found.decl().line))
    }
}

/// The declaration of the same kind with the most similar name. Those that the contract or
/// the base also asks for are not candidates.
pub fn most_similar(name: &str, wanted: &DeclRef, scopes: &[DeclRef]) -> Option<DeclRef> {
    let fold = |name: &str| name.to_lowercase().replace('_', "");
    let (name, list) = (fold(name), wanted.parent()?);
    let is_unclaimed = |other: &DeclRef| {
        other.decl().kind == wanted.decl().kind
            && other.decl().kind != Kind::Impl
            && list.decl().member_indexes(&other.decl().name).is_empty()
    };
    let similarity = |other: &DeclRef| {
        let other = fold(&other.decl().name);
        let extends =
            name.len().min(other.len()) >= 3 && (other.contains(&name) || name.contains(&other));
        strsim::normalized_damerau_levenshtein(&name, &other).max(if extends {
            MIN_SIMILARITY
        } else {
            0.0
        })
    };
    let scored = scopes
        .iter()
        .flat_map(DeclRef::members)
        .filter(is_unclaimed)
        .map(|other| (similarity(&other), other));
    scored
        .filter(|(score, _)| *score >= MIN_SIMILARITY)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, other)| other)
}
