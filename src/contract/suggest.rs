//! Explains a declaration that is missing: where else it is, or what it may have been renamed to.

use std::cell::Cell;
use std::io;

use super::Violation;
use super::judge::Demand;
use super::lexis::words;
use super::model::{GLOB, Kind, Status};
use super::place::Place;
use super::tree::Tree;

/// Each search reads every name in scope, so only this many misses get one.
const MAX_SEARCHES: usize = 100;
const MIN_LIKENESS: f64 = 0.6;

pub struct Suggester<'a> {
    tree: &'a Tree<'a>,
    changed: &'a [String],
    /// Selected files that do not count, each with the reason.
    excluded: &'a [(Place, &'static str)],
    searches: Cell<usize>,
}

impl<'a> Suggester<'a> {
    pub fn new(
        tree: &'a Tree<'a>,
        changed: &'a [String],
        excluded: &'a [(Place, &'static str)],
    ) -> Self {
        Self { tree, changed, excluded, searches: Cell::new(0) }
    }

    pub fn missing(&self, demand: &Demand, scopes: &[Place], key: &str) -> io::Result<Violation> {
        let wanted = demand.place.decl();
        let home = scopes.first().filter(|first| {
            first.path() == key
                || !first.is_root()
                || (scopes.len() == 1 && self.excluded.is_empty())
        });
        let message = match wanted.kind {
            Kind::Unreadable => format!(
                "the code on line {} of the base changed, and cannot be parsed to see how",
                wanted.line
            ),
            _ if demand.name == GLOB => format!("`{}` is missing", demand.place.signature()),
            _ => format!("`{}` is missing", demand.symbol),
        };
        let mut violation = demand.violation(home.map_or(key, Place::path), message);
        violation.line = home.filter(|home| !home.is_root()).map(|home| home.decl().line);
        if demand.name.is_empty()
            || demand.name == GLOB
            || self.searches.replace(self.searches.get() + 1) >= MAX_SEARCHES
        {
            return Ok(violation);
        }
        let mentions = |gap: &Place| {
            words(&gap.language().lexis().mask(&gap.decl().head)).any(|word| word == demand.name)
        };
        let unread = scopes.iter().flat_map(|scope| scope.named("")).find(mentions);
        if let Some(gap) = unread {
            let line = gap.decl().line;
            violation.message = format!(
                "`{}` cannot be read: there is a syntax error on line {line}",
                demand.symbol
            );
            (violation.path, violation.line) = (gap.path().to_owned(), Some(line));
        } else if let Some(note) = self.elsewhere(demand, scopes)? {
            violation.message += &note;
        } else if let Some(near) = nearest(demand, scopes) {
            violation.message += &format!("; did you mean `{}`?", near.decl().name);
            (violation.path, violation.line) = (near.path().to_owned(), Some(near.decl().line));
            violation.found = Some(near.signature());
        }
        Ok(violation)
    }

    fn elsewhere(&self, demand: &Demand, scopes: &[Place]) -> io::Result<Option<String>> {
        let owner = demand.place.parent().filter(|owner| !owner.is_root());
        let find = |file: &Place| -> Option<Place> {
            let real = |found: &Place| {
                found.decl().kind == demand.place.decl().kind
                    && found.decl().status != Status::TestOnly
            };
            match &owner {
                Some(owner) => file
                    .named(&owner.decl().name)
                    .find_map(|part| part.named(&demand.name).find(real)),
                None => file.named(&demand.name).find(real),
            }
        };
        if let Some((file, why)) = self.excluded.iter().find(|(file, _)| find(file).is_some()) {
            return Ok(Some(format!(": the one in {} does not count, as {why}", file.path())));
        }
        if owner.is_none() {
            let holds = |place: &Place| {
                !place.decl().implied && !place.decl().named(&demand.name).is_empty()
            };
            if let Some(holder) = scopes.iter().find_map(|scope| scope.members().find(holds)) {
                return Ok(Some(format!("; did you mean the one in `{}`?", holder.decl().name)));
            }
        }
        let language = demand.place.language();
        let others: Vec<_> = self
            .changed
            .iter()
            .filter(|path| {
                language.owns(path)
                    && !language.is_test(path)
                    && scopes.iter().all(|scope| scope.path() != *path)
            })
            .collect();
        let found = self.tree.files_mentioning(&others, &[&demand.name])?.iter().find_map(find);
        Ok(found.map(|found| {
            format!("; did you mean the one at {}:{}?", found.path(), found.decl().line)
        }))
    }
}

/// The declaration of the same kind with the most similar name, of those not wanted themselves.
fn nearest(demand: &Demand, scopes: &[Place]) -> Option<Place> {
    let fold = |name: &str| name.to_lowercase().replace('_', "");
    let (name, list) = (fold(&demand.name), demand.place.parent()?);
    let spare = |other: &Place| {
        other.decl().kind == demand.place.decl().kind
            && other.decl().kind != Kind::Impl
            && list.decl().named(&other.decl().name).is_empty()
    };
    let likeness = |other: &Place| {
        let other = fold(&other.decl().name);
        let extends =
            name.len().min(other.len()) >= 3 && (other.contains(&name) || name.contains(&other));
        strsim::normalized_damerau_levenshtein(&name, &other).max(if extends {
            MIN_LIKENESS
        } else {
            0.0
        })
    };
    let scored =
        scopes.iter().flat_map(Place::members).filter(spare).map(|other| (likeness(&other), other));
    scored
        .filter(|(score, _)| *score >= MIN_LIKENESS)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, other)| other)
}
