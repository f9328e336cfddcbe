//! Which element of a side is which element of the base, in one list. Order is kept, so an element
//! that was moved counts as removed and added.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use bstr::ByteSlice;

use super::language::{Role, Shape};
use super::list::{Element, List};
use super::names::{Name, words};
use crate::merge::diff::{self, Edit};

/// With more pairs to compare in one place, only names tell.
const MOST_PAIRS: usize = 2500;

pub(super) struct Alignment {
    /// Where the side has each element of the base, changed or not.
    pub kept: Vec<Option<usize>>,
    /// The elements that it removed, and those that it has in their place.
    pub edits: Vec<Edit>,
}

impl Alignment {
    pub fn of(base: &List<'_>, side: &List<'_>) -> Self {
        let lists = [base, side];
        let texts = lists.map(|list| Vec::from_iter(list.elements.iter().map(Element::text)));
        let by_text = diff::edits(&texts[0], &texts[1]).into_iter();
        let by_name = Vec::from_iter(by_text.flat_map(|it| split(&it, same_names(lists, &it))));
        let identity = |version: usize, at: usize| lists[version].elements[at].identity(base.shape);
        let unpaired = LazyCell::new(|| {
            [0, 1].map(|version| {
                let places = by_name.iter().flat_map(|edit| edit[version].clone());
                HashSet::<_>::from_iter(places.map(|at| identity(version, at)))
            })
        });
        let by_likeness = by_name.iter().flat_map(|edit| {
            let mut pairs = alike(lists, edit);
            // What was moved is not the look-alike that took its place.
            pairs.retain(|pair| {
                let [old, new] = [0, 1].map(|it| identity(it, edit[it].start + pair[it]));
                old == new || !unpaired[1].contains(&old) && !unpaired[0].contains(&new)
            });
            split(edit, pairs)
        });
        let edits = Vec::from_iter(by_likeness);

        let mut kept = Vec::with_capacity(base.elements.len());
        let (end, mut next) = (lists.map(|it| it.elements.len()..it.elements.len()), 0);
        for [removed, added] in edits.iter().chain([&end]) {
            kept.extend((next..added.start).map(Some));
            kept.extend(removed.clone().map(|_| None));
            next = added.end;
        }
        Self { kept, edits }
    }

    pub fn added(&self) -> impl Iterator<Item = usize> {
        self.edits.iter().flat_map(|[_, added]| added.clone())
    }
}

/// What is left of an edit around `pairs`, which are in order and counted from its start.
fn split(edit: &Edit, pairs: Vec<[usize; 2]>) -> Vec<Edit> {
    let (mut left, mut from) = (Vec::new(), [0, 0]);
    for pair in pairs.into_iter().chain([[edit[0].len(), edit[1].len()]]) {
        left.push([0, 1].map(|it| edit[it].start + from[it]..edit[it].start + pair[it]));
        from = pair.map(|at| at + 1);
    }
    left.retain(|[removed, added]| removed.len() + added.len() > 0);
    left
}

fn elements<'a, 't>(lists: [&'a List<'t>; 2], edit: &Edit) -> Option<[&'a [Element<'t>]; 2]> {
    let elements = [0, 1].map(|it| &lists[it].elements[edit[it].clone()]);
    elements.iter().all(|it| !it.is_empty()).then_some(elements)
}

/// Pairs those that alone have a name or, among the parts of a construct, a kind.
fn same_names(lists: [&List<'_>; 2], edit: &Edit) -> Vec<[usize; 2]> {
    let shape = lists[0].shape;
    let key = |element: &Element<'_>| match element.names(shape).into_iter().next() {
        Some(name) => Some(name.key).filter(|_| !name.is_variable),
        None => element.kind().filter(|_| shape == Shape::Parts).map(|it| it.to_be_bytes().into()),
    };
    let mut places = HashMap::<_, [Vec<usize>; 2]>::new();
    for (version, elements) in elements(lists, edit).into_iter().flatten().enumerate() {
        for (at, key) in elements.iter().enumerate().filter_map(|(at, it)| Some((at, key(it)?))) {
            places.entry(key).or_default()[version].push(at);
        }
    }
    let unique = places.into_values().filter(|places| places.iter().all(|it| it.len() == 1));
    let mut pairs: Vec<_> = unique.map(|places| places.map(|it| it[0])).collect();
    pairs.sort();
    let mut by_side = pairs.clone();
    by_side.sort_by_key(|pair| pair[1]);
    for [moved, _] in diff::edits(&pairs, &by_side).into_iter().rev() {
        pairs.drain(moved);
    }
    pairs
}

/// Pairs those that are most alike first.
fn alike(lists: [&List<'_>; 2], edit: &Edit) -> Vec<[usize; 2]> {
    let shape = lists[0].shape;
    let Some([old, new]) = elements(lists, edit) else { return Vec::new() };
    let has_places = matches!(shape, Shape::Arguments | Shape::Tuple | Shape::Parts);
    if has_places && old.len() == new.len() && old.iter().chain(new).all(|it| !it.is_keyed(shape)) {
        return (0..old.len()).map(|at| [at, at]).collect();
    } else if old.len() * new.len() > MOST_PAIRS {
        return Vec::new();
    }
    let [old_words, new_words] = [old, new].map(|elements| {
        let count = |element| {
            let mut counts = HashMap::<_, usize>::new();
            words(Element::text(element)).for_each(|word| *counts.entry(word).or_default() += 1);
            (counts.values().sum::<usize>().max(1), counts)
        };
        Vec::from_iter(elements.iter().map(count))
    });
    let mut candidates = Vec::new();
    for (from, (element, (size, counts))) in old.iter().zip(&old_words).enumerate() {
        let likeness = |to: usize| {
            let (new_size, new_counts) = &new_words[to];
            let shared =
                counts.iter().map(|(word, count)| *count.min(new_counts.get(word).unwrap_or(&0)));
            let shared: usize = shared.sum();
            let heads = [element, &new[to]].map(first_line);
            // Code grows, so what is left of the old words counts for more than what came.
            let percent = (75 * shared * new_size + 25 * shared * size) / (size * new_size);
            let callees =
                [element, &new[to]].map(|it| it.text().split_once_str("(").map(|it| it.0));
            let same = |[old, new]: [Option<&[u8]>; 2]| usize::from(old.is_some() && old == new);
            percent + 50 * same(heads) + 20 * same(callees)
        };
        // If its words went into something of another kind, it was taken apart.
        let best = (0..new.len()).rev().map(|to| (likeness(to), to)).max_by_key(|it| it.0);
        let fits = |(percent, to): &(usize, usize)| {
            let other = &new[*to];
            (element.kind(), element.role) == (other.kind(), other.role)
                && (*percent >= 50
                    || element.role == Role::Comment
                    || element.is_docstring() && other.is_docstring())
                && !is_wrapped(element, other)
        };
        candidates.extend(best.filter(fits).map(|(percent, to)| (percent, [from, to])));
    }
    candidates.sort_by_key(|(percent, _)| std::cmp::Reverse(*percent));
    let mut pairs: Vec<[usize; 2]> = Vec::new();
    for (_, [from, to]) in candidates {
        if pairs.iter().all(|pair| pair[1] != to && (pair[0] < from) == (pair[1] < to)) {
            pairs.push([from, to]);
        }
    }
    pairs.sort();
    pairs
}

/// The first of several lines, unless it is only a bracket.
fn first_line<'t>(element: &Element<'t>) -> Option<&'t [u8]> {
    let (line, _) = element.text().split_once_str("\n")?;
    words(line).next().map(|_| line.trim_ascii_end())
}

/// Whether one of two versions begins somewhere inside the other, which makes them two constructs.
pub(super) fn is_wrapped(one: &Element<'_>, other: &Element<'_>) -> bool {
    let is_inside = |inner: &Element<'_>, outer: &Element<'_>| {
        let only_line =
            Some(inner.text()).filter(|it| !it.contains(&b'\n') && words(it).nth(1).is_some());
        let at = first_line(inner).or(only_line).and_then(|line| outer.text().find(line));
        at.is_some_and(|at| outer.text()[..at].contains(&b'\n'))
    };
    one.role != Role::Comment
        && !one.is_docstring()
        && (is_inside(one, other) || is_inside(other, one))
}

impl<'t> Element<'t> {
    /// What it is known by wherever it stands: its one name, or else its text.
    pub fn identity(&self, shape: Shape) -> Cow<'t, [u8]> {
        self.only_name(shape).map_or(self.text().into(), |name| name.key.into())
    }

    pub fn only_name(&self, shape: Shape) -> Option<Name<'t>> {
        let [name] = self.names(shape).try_into().ok()?;
        Some(name).filter(|it| !it.is_variable)
    }

    /// Whether its place in a list is not what makes it what it is.
    pub fn is_keyed(&self, shape: Shape) -> bool {
        matches!(self.role, Role::Comment | Role::Rest)
            || self.names(shape).iter().any(|it| !it.is_weak && !it.is_variable)
    }
}
