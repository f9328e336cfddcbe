//! What the syntax shows to be wrong with a merged file, and was not wrong with its sides.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use bstr::ByteSlice;

use super::Objection;
use super::language::{Role, Shape};
use super::list::{Element, List};
use super::names::{Name, mentions};
use super::order::Rank;
use super::source::Source;
use crate::merge::lines::MERGED;
use crate::report::ConflictKind;

/// The places at which a file is looked at, in order.
pub(super) struct Touched(Vec<Range<usize>>);

impl Touched {
    /// Lines that were taken out touch the code before them.
    pub fn new(source: &Source, mut places: Vec<Range<usize>>) -> Self {
        places.iter_mut().for_each(|it| it.start = source.text[..it.start].trim_ascii_end().len());
        Self(places)
    }

    fn has(&self, element: &Element<'_>) -> bool {
        let next = self.0.partition_point(|it| it.end < element.start);
        self.0.get(next).is_some_and(|it| it.start <= element.end)
    }

    /// Calls `visit` with each list that is touched, and whether it is in a function.
    pub fn walk<'t>(&self, source: &'t Source, mut visit: impl FnMut(&List<'t>, bool)) {
        let mut open = vec![(Element::root(source), false)];
        while let Some((element, is_local)) = open.pop() {
            let list = List::of(&element);
            visit(&list, is_local);
            let is_function = list.is_function();
            let has_parts = |it: &Element<'_>| {
                it.shape().is_some()
                    || it.role != Role::Text
                        && it.node.is_some_and(|it| it.child_count() > 0 && !it.is_error())
            };
            let inner = list.elements.into_iter().filter(|it| self.has(it) && has_parts(it));
            open.extend(inner.map(|it| (it, is_local || is_function)));
        }
    }
}

/// A flaw, with what it is known by in another version of the file.
pub(super) type Flaw = (Vec<u8>, Objection);

pub(super) fn find(source: &Source, touched: &Touched) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    touched.walk(source, |list, is_local| {
        flaws.extend(duplicates(list, touched, is_local));
        flaws.extend(unreachable(list));
        flaws.extend(
            malformed(list)
                .map(|bytes| (b"list".into(), Objection::at(ConflictKind::Syntax, MERGED, bytes))),
        );
    });
    flaws.extend(
        errors(source)
            .into_iter()
            .map(|bytes| (ERROR.into(), Objection::at(ConflictKind::Syntax, MERGED, bytes))),
    );
    flaws
}

const ERROR: &[u8] = b"error";

/// The flaws of which the result has more than its sides account for. A grammar's errors in a file
/// that it could not read before count only if the result is not git's.
pub(super) fn gained(versions: [&Source; 3], merged: &Source, is_gits: bool) -> Vec<Objection> {
    let all = |source: &Source| find(source, &Touched(vec![0..source.text.len(); 1]));
    let mut counts = HashMap::<Vec<u8>, [usize; 4]>::new();
    let mut flaws = all(merged);
    for (version, flaws) in versions.map(all).iter().chain([&flaws]).enumerate() {
        flaws.iter().for_each(|(key, _)| counts.entry(key.clone()).or_default()[version] += 1);
    }
    let were_read = counts.get(ERROR).is_none_or(|[_, ours, theirs, _]| ours + theirs == 0);
    flaws.retain(|(key, objection)| {
        let [base, ours, theirs, merged] = counts[key];
        merged > ours.max(theirs).max((ours + theirs).saturating_sub(base))
            && (were_read || !is_gits || objection.kind != ConflictKind::Syntax)
    });
    // A name that is there twice may be all that a parser objects to.
    if flaws.iter().any(|(key, _)| key != ERROR) {
        flaws.retain(|(key, _)| key != ERROR);
    }
    flaws.into_iter().map(|(_, objection)| objection).collect()
}

fn duplicates(list: &List<'_>, touched: &Touched, is_local: bool) -> Vec<Flaw> {
    let names = |element| {
        let mut names = Element::names(element, list.shape);
        names.retain(|name| !(name.is_weak || name.is_variable && is_local));
        names.into_iter().map(move |name| (name, element))
    };
    let new = Vec::from_iter(list.elements.iter().filter(|it| touched.has(it)).flat_map(names));
    let wanted = HashSet::<_>::from_iter(new.iter().map(|(name, _)| &name.key));
    // Searching for a few names costs less than reading those of a long list.
    let places = (new.len() <= 16 && list.elements.len() > 64).then(|| {
        let mut places =
            Vec::from_iter(new.iter().flat_map(|(name, _)| list.text().find_iter(name.text)));
        places.sort_unstable();
        places
    });
    let may_have_one = |it: &&Element<'_>| {
        places.as_ref().is_none_or(|places| {
            let next = places.partition_point(|at| list.span.start + at < it.core.start);
            places.get(next).is_some_and(|at| list.span.start + at < it.core.end)
        })
    };
    let (mut flaws, mut first) = (Vec::new(), HashMap::new());
    for (name, element) in list.elements.iter().filter(may_have_one).flat_map(names) {
        if wanted.contains(&name.key)
            && let Some(earlier) = first.insert(name.key.clone(), element)
            && !list.source.language.has_condition(&list.source.text[earlier.end..element.start])
            && !is_reused(list, &name, earlier.end..element.start)
        {
            let mut objection =
                Objection::at(ConflictKind::Duplicate, MERGED, list.span.clone()).about(name.text);
            objection.spots = [earlier, element].map(|it| (MERGED, it.core.clone())).into();
            flaws.push((name.key, objection));
        }
    }
    flaws
}

/// Whether it is a script's variable, whose first value a statement `between` has used.
fn is_reused(list: &List<'_>, name: &Name<'_>, between: Range<usize>) -> bool {
    let after = &list.elements[list.elements.partition_point(|it| it.start < between.start)..];
    let mut statements = after.iter().take_while(|it| it.start < between.end);
    name.is_variable
        && name.text.iter().any(u8::is_ascii_lowercase)
        && statements
            .any(|it| mentions(it.text(), name.text).next().is_some() && !it.is_keyed(list.shape))
}

fn unreachable(list: &List<'_>) -> Vec<Flaw> {
    let (mut flaws, mut exit) = (Vec::new(), None::<&Element<'_>>);
    for element in list.code().filter(|it| {
        list.shape.is_body() && it.node.is_some_and(|it| it.is_named() && !it.is_error())
    }) {
        match (element.role, exit) {
            (Role::Hoisted | Role::Import, _) => {}
            (Role::Label, _) => exit = None,
            (Role::Exit | Role::If | Role::Try | Role::Wrapper, None) => {
                exit = Some(element).filter(|it| it.exits())
            }
            (_, None) => {}
            (_, Some(exit)) => {
                let mut objection =
                    Objection::at(ConflictKind::Unreachable, MERGED, list.span.clone());
                objection.spots = [exit, element].map(|it| (MERGED, it.core.clone())).into();
                flaws.push((exit.text().lines().next().unwrap_or_default().into(), objection));
            }
        }
    }
    flaws
}

/// A place that the language refuses, although its grammar is content.
fn malformed(list: &List<'_>) -> Option<Range<usize>> {
    let mut highest = Rank::Plain;
    let is_out_of_order = |element: &&Element<'_>| {
        let (rank, before) = (element.rank(list.shape), highest);
        highest = rank.max(highest);
        match (list.shape, before) {
            (Shape::Parameters, Rank::Last) => true,
            (Shape::Parameters, Rank::Star) => rank == Rank::Star,
            _ => rank == Rank::Plain && before > rank && element.role != Role::Star,
        }
    };
    let misplaced = match list.shape {
        Shape::Parameters | Shape::Arguments => {
            list.code().filter(|it| it.text() != b"/").find(is_out_of_order)
        }
        Shape::Indented => {
            let Some(first) = list.code().next() else {
                return Some(list.span.start.saturating_sub(1)..list.span.start)
                    .filter(|it| it.end > 0);
            };
            let differs = |it: &&Element<'_>| {
                it.indentation().zip(first.indentation()).is_some_and(|(it, first)| it != first)
            };
            list.code().find(differs)
        }
        _ => None,
    };
    misplaced.map(|it| it.core.clone())
}

fn errors(source: &Source) -> Vec<Range<usize>> {
    let (mut errors, mut open) = (Vec::new(), vec![source.root()]);
    while let Some(node) = open.pop() {
        let before = open.len();
        if node.has_error() && !node.is_error() {
            open.extend(node.children(&mut node.walk()).filter(|it| it.has_error()));
        }
        errors.extend((node.has_error() && open.len() == before).then(|| node.byte_range()));
    }
    // TOML's tables and dotted keys can name one thing in several ways.
    if source.language.name == "toml"
        && errors.is_empty()
        && let Ok(text) = source.text.to_str()
    {
        errors
            .extend(toml::de::DeTable::parse(text).err().map(|error| error.span().unwrap_or(0..0)));
    }
    errors
}
