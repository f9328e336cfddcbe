//! Explains a declaration that is missing: where else it is, or what it may have been renamed to.

use std::cell::Cell;
use std::io;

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
    changed: &'a [String],
    /// Selected files that do not count, each with the reason.
    excluded: &'a [(DeclRef, &'static str)],
    searches: Cell<usize>,
}

impl<'a> Suggester<'a> {
    pub fn new(
        tree: &'a SourceTree<'a>,
        changed: &'a [String],
        excluded: &'a [(DeclRef, &'static str)],
    ) -> Self {
        Self { tree, changed, excluded, searches: Cell::new(0) }
    }

    pub fn explain_missing(
        &self,
        requirement: &Requirement,
        scopes: &[DeclRef],
        key: &str,
    ) -> io::Result<Violation> {
        let wanted = requirement.wanted.decl();
        let scope = scopes.first().filter(|first| {
            first.path() == key
                || !first.is_root()
                || (scopes.len() == 1 && self.excluded.is_empty())
        });
        let message = match wanted.kind {
            Kind::Unreadable => format!(
                "the code on line {} of the base changed, and cannot be parsed to see how",
                wanted.line
            ),
            _ if requirement.name == GLOB => {
                format!("`{}` is missing", requirement.wanted.signature())
            }
            _ => format!("`{}` is missing", requirement.symbol),
        };
        let mut violation = requirement.violation(scope.map_or(key, DeclRef::path), message);
        violation.line = scope.filter(|scope| !scope.is_root()).map(|scope| scope.decl().line);
        if requirement.name.is_empty()
            || requirement.name == GLOB
            || self.searches.replace(self.searches.get() + 1) >= MAX_SEARCHES
        {
            return Ok(violation);
        }
        let mentions = |unreadable: &DeclRef| {
            words(&unreadable.language().lexical_style().mask(&unreadable.decl().head))
                .any(|word| word == requirement.name)
        };
        let unread = scopes.iter().flat_map(|scope| scope.members_named("")).find(mentions);
        if let Some(unreadable) = unread {
            let line = unreadable.decl().line;
            violation.message = format!(
                "`{}` cannot be read: there is a syntax error on line {line}",
                requirement.symbol
            );
            (violation.path, violation.line) = (unreadable.path().to_owned(), Some(line));
        } else if let Some(note) = self.note_on_other_location(requirement, scopes)? {
            violation.message += &note;
        } else if let Some(near) = most_similar(requirement, scopes) {
            violation.message += &format!("; did you mean `{}`?", near.decl().name);
            (violation.path, violation.line) = (near.path().to_owned(), Some(near.decl().line));
            violation.found = Some(near.signature());
        }
        Ok(violation)
    }

    fn note_on_other_location(
        &self,
        requirement: &Requirement,
        scopes: &[DeclRef],
    ) -> io::Result<Option<String>> {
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
            return Ok(Some(format!(": the one in {} does not count, as {why}", file.path())));
        }
        if owner.is_none() {
            let holds = |owner: &DeclRef| {
                !owner.decl().implied && !owner.decl().member_indexes(&requirement.name).is_empty()
            };
            if let Some(holder) = scopes.iter().find_map(|scope| scope.members().find(holds)) {
                return Ok(Some(format!("; did you mean the one in `{}`?", holder.decl().name)));
            }
        }
        let language = requirement.wanted.language();
        let others: Vec<_> = self
            .changed
            .iter()
            .filter(|path| {
                language.handles_path(path)
                    && !language.is_test_path(path)
                    && scopes.iter().all(|scope| scope.path() != *path)
            })
            .collect();
        let found =
            self.tree.files_mentioning(&others, &[&requirement.name])?.iter().find_map(find);
        Ok(found.map(|found| {
            format!("; did you mean the one at {}:{}?", found.path(), found.decl().line)
        }))
    }
}

/// The declaration of the same kind with the most similar name. Those that the contract or
/// the base also asks for are not candidates.
fn most_similar(requirement: &Requirement, scopes: &[DeclRef]) -> Option<DeclRef> {
    let fold = |name: &str| name.to_lowercase().replace('_', "");
    let (name, list) = (fold(&requirement.name), requirement.wanted.parent()?);
    let is_unclaimed = |other: &DeclRef| {
        other.decl().kind == requirement.wanted.decl().kind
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
