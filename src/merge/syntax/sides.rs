//! What the two sides did to one list, and what of that cannot be put together.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use bstr::ByteSlice;

use super::align::Alignment;
use super::language::{Role, Shape};
use super::list::{Element, List};
use super::names::{Name, mentions, without_space};
use super::{Objection, Outcome};
use crate::merge::diff::Edit;
use crate::report::ConflictKind;

pub(super) struct Sides<'a, 't> {
    /// The base, ours and theirs.
    pub lists: &'a [List<'t>; 3],
    pub aligned: [Alignment; 2],
    pub shape: Shape,
    /// Whether the list is in a function.
    pub is_local: bool,
}

impl<'a, 't> Sides<'a, 't> {
    pub fn new(lists: &'a [List<'t>; 3], is_local: bool) -> Self {
        let aligned = [1, 2].map(|side| Alignment::of(&lists[0], &lists[side]));
        Self { lists, aligned, shape: lists[1].shape, is_local }
    }

    /// A side's version of an element of the base.
    pub fn kept(&self, side: usize, at: usize) -> Option<&'a Element<'t>> {
        Some(&self.lists[side + 1].elements[self.aligned[side].kept[at]?])
    }

    pub fn has_changed(&self, side: usize, at: usize) -> bool {
        self.kept(side, at).is_none_or(|it| it.text() != self.lists[0].elements[at].text())
    }

    fn elements(&self, version: usize, range: &Range<usize>) -> &'a [Element<'t>] {
        &self.lists[version].elements[range.clone()]
    }

    /// The edit in which a side added its element `at`.
    fn edit_with(&self, side: usize, at: usize) -> &Edit {
        let edits = &self.aligned[side].edits;
        &edits[edits.partition_point(|[_, added]| added.end <= at)]
    }

    fn run_with(&self, side: usize, at: usize) -> &'a [Element<'t>] {
        self.elements(side + 1, &self.edit_with(side, at)[1])
    }

    pub fn refuse<T>(&self, kind: ConflictKind, at: &Range<usize>) -> Outcome<T> {
        let bytes = match self.elements(0, at) {
            [first, .., last] => first.start..last.end,
            [only] => only.start..only.end,
            [] => self.lists[0].span.clone(),
        };
        Err(vec![Objection::at(kind, 0, bytes)])
    }

    /// Whether the sides left each other's part of a plain statement or expression alone.
    pub fn rewrite_apart(&self) -> bool {
        let rewrote = |side, at: usize| {
            let old = without_space(self.lists[0].elements[at].text());
            self.has_changed(side, at)
                && self.kept(side, at).is_none_or(|it| without_space(it.text()).ne(old))
        };
        let touched = [0, 1].map(|side| {
            let rewritten = (0..self.lists[0].elements.len()).filter(|at| rewrote(side, *at));
            let is_code = |at: &usize| self.lists[side + 1].elements[*at].role != Role::Comment;
            (Vec::from_iter(rewritten), self.aligned[side].added().filter(is_code).count())
        });
        touched[0] != touched[1] && touched.iter().all(|it| *it != Default::default())
    }

    /// Refuses arguments whose positions both sides changed.
    pub fn check_positions(&self) -> Outcome<()> {
        let mut kinds = self.lists.iter().flat_map(List::code).map(Element::kind);
        let first = kinds.next();
        let is_returned = || {
            let List { source, span, .. } = &self.lists[1];
            let node = source.root().descendant_for_byte_range(span.start, span.end);
            node.and_then(|it| it.parent()).is_some_and(|it| source.language.role(it) == Role::Exit)
        };
        if self.shape != Shape::Arguments
            && (self.shape != Shape::Tuple || kinds.all(|it| Some(it) == first) && !is_returned())
        {
            return Ok(());
        }
        let [ours, theirs] = [0, 1].map(|side| {
            let positional = |version, range| {
                let unnamed =
                    self.elements(version, range).iter().filter(|it| !it.is_keyed(self.shape));
                Vec::from_iter(unnamed.map(Element::text))
            };
            let edits = self.aligned[side].edits.iter();
            let edits = edits.map(|[removed, added]| {
                (removed.start, positional(0, removed), positional(side + 1, added))
            });
            Vec::from_iter(edits.filter(|(_, removed, added)| removed.len() + added.len() > 0))
        });
        if ours.is_empty() || theirs.is_empty() || ours == theirs {
            Ok(())
        } else {
            self.refuse(ConflictKind::Positional, &(0..0))
        }
    }

    /// Refuses edits in one place that do not go together. Gives the elements that both added there.
    pub fn check_edits(&self) -> Outcome<Vec<[usize; 2]>> {
        if self.has_emptied(0) != self.has_emptied(1) {
            return self.refuse(ConflictKind::Moved, &(0..0));
        }
        let mut twins = Vec::new();
        let mut theirs = &self.aligned[1].edits[..];
        for ours in &self.aligned[0].edits {
            theirs = &theirs[theirs.partition_point(|it| it[0].end < ours[0].start)..];
            for theirs in theirs.iter().take_while(|it| it[0].start <= ours[0].end) {
                twins.extend(self.check_pair([ours, theirs])?);
            }
        }
        // What both took from its place must have gone to the same place, or nowhere.
        let places = LazyCell::new(|| {
            [0, 1].map(|side| {
                let placed = |[removed, added]: &Edit| {
                    let (at, shape) = (removed.start, self.shape);
                    self.elements(side + 1, added).iter().map(move |it| (it.identity(shape), at))
                };
                HashMap::<_, _>::from_iter(self.aligned[side].edits.iter().flat_map(placed))
            })
        });
        for (at, element) in self.lists[0].elements.iter().enumerate() {
            let is_fine = match [0, 1].map(|side| self.kept(side, at)) {
                [None, None] => {
                    let identity = element.identity(self.shape);
                    let [ours, theirs] = [0, 1].map(|side| places[side].get(&identity));
                    // By lines, the one that was moved would come back.
                    if ours.is_some() != theirs.is_some()
                        && let Some(name) = element.only_name(self.shape)
                    {
                        let mut objection =
                            Objection::at(ConflictKind::Removed, 0, self.lists[0].span.clone());
                        objection.spots = vec![(0, element.core.clone())];
                        return Err(vec![objection.about(name.text)]);
                    }
                    ours == theirs
                }
                [Some(kept), None] | [None, Some(kept)] => {
                    let says = |it: &Element<'t>| {
                        without_space(&it.source.text[it.start..it.core.end])
                            .chain(without_space(it.remark()))
                    };
                    says(kept).eq(says(element))
                }
                _ => true,
            };
            if !is_fine {
                return self.refuse(ConflictKind::Moved, &(at..at + 1));
            }
        }
        Ok(twins)
    }

    fn check_pair(&self, edits: [&Edit; 2]) -> Outcome<Vec<[usize; 2]>> {
        let [[ours, our_run], [theirs, their_run]] = edits;
        let runs = [self.elements(1, our_run), self.elements(2, their_run)];
        let both = ours.start.min(theirs.start)..ours.end.max(theirs.end);
        let replaced = self.elements(0, &both);
        if ours == theirs {
            let is_new_construct = self.shape == Shape::Parts && self.lists[0].span.is_empty();
            let same = if is_new_construct {
                (runs[0].len() == runs[1].len()).then_some([0, 0])
            } else {
                one_in_other(runs)
            };
            let is_repeatable =
                |it: &Element<'_>| matches!(it.role, Role::Clause | Role::Comment | Role::Rest);
            if let Some(at) = same {
                let count = runs[0].len().min(runs[1].len());
                return Ok((0..count)
                    .map(|it| [our_run.start + at[0] + it, their_run.start + at[1] + it])
                    .collect());
            } else if let Some(twins) = same_ends(runs, !replaced.is_empty()) {
                return Ok(twins
                    .into_iter()
                    .map(|at| [our_run.start + at[0], their_run.start + at[1]])
                    .collect());
            } else if replaced.iter().all(|it| it.role == Role::Filler)
                && (self.shape != Shape::Parts || runs.concat().iter().all(is_repeatable))
            {
                return Ok(Vec::new());
            }
        } else if ours.start >= theirs.end || theirs.start >= ours.end {
            let is_cut_off = (0..2).any(|side| {
                edits[1 - side][0].is_empty()
                    && self.went_past(side, &edits[side][0], edits[1 - side][0].start)
            });
            return if is_cut_off {
                self.refuse(ConflictKind::Moved, &both)
            } else {
                Ok(Vec::new())
            };
        } else if ours.is_empty() || theirs.is_empty() {
            // Statements cannot go between others that are gone, or are now inside something.
            let is_free = replaced.iter().all(|it| it.is_keyed(self.shape))
                && !(self.is_local && self.shape.is_body());
            return if is_free { Ok(Vec::new()) } else { self.refuse(ConflictKind::Moved, &both) };
        }
        match runs.map(|run| run.is_empty()) {
            [true, true] => Ok(Vec::new()),
            [false, false] => self.refuse(ConflictKind::Content, &both),
            _ => self.refuse(ConflictKind::Moved, &both),
        }
    }

    /// Whether a side kept none of a body's statements and has them elsewhere, as when it swaps
    /// the branches of an `if`.
    fn has_emptied(&self, side: usize) -> bool {
        let (old, new) = (&self.lists[0], &self.lists[side + 1]);
        let has_left = |element: &Element<'_>| {
            let line = element.text().lines().next().unwrap_or_default();
            let count = |list: &List<'_>| list.source.text.find_iter(line).count();
            !new.text().contains_str(line) && count(new) >= count(old)
        };
        let mut statements =
            old.code().filter(|it| it.role != Role::Filler && !it.is_keyed(self.shape));
        self.shape.is_body()
            && (0..old.elements.len()).all(|at| self.has_changed(side, at))
            && [statements.next(), statements.next_back()].into_iter().flatten().any(has_left)
    }

    /// Whether a side took the `removed` statement beside `spot` into the one across it.
    fn went_past(&self, side: usize, removed: &Range<usize>, spot: usize) -> bool {
        let (taken, into) =
            if spot == removed.start { (spot, spot.wrapping_sub(1)) } else { (spot - 1, spot) };
        let old = &self.lists[0].elements;
        self.shape.is_body()
            && removed.contains(&taken)
            && into < old.len()
            && self.kept(side, into).is_some_and(|now| {
                let line = old[taken].text().lines().next().unwrap_or_default();
                now.text().contains_str(line) && !old[into].text().contains_str(line)
            })
    }

    /// Adds to `twins` the elements that both sides added under one name.
    pub fn check_names(&self, twins: &mut Vec<[usize; 2]>) -> Outcome<()> {
        let mut paired =
            [0, 1].map(|side| HashSet::<_>::from_iter(twins.iter().map(|it| it[side])));
        let [ours, theirs] = [0, 1].map(|side| {
            let names = |at: usize| {
                self.lists[side + 1].elements[at]
                    .names(self.shape)
                    .into_iter()
                    .map(move |it| (at, it))
            };
            Vec::from_iter(
                self.aligned[side].added().filter(|at| !paired[side].contains(at)).flat_map(names),
            )
        });
        let ours =
            HashMap::<_, _>::from_iter(ours.into_iter().rev().map(|(at, name)| (name.key, at)));
        for (theirs, name) in theirs {
            let Some(pair) = ours.get(&name.key).map(|ours| [*ours, theirs]) else { continue };
            let is_under_condition = (0..2).all(|side| {
                self.run_with(side, pair[side]).iter().any(|it| it.role == Role::Label)
            });
            if paired[0].contains(&pair[0])
                || paired[1].contains(&theirs)
                || is_under_condition
                || self.may_be_assigned_twice(&name, pair)
            {
                continue;
            }
            let element = &self.lists[1].elements[pair[0]];
            // A function's variable has the value of the place at which it is set.
            let is_set_apart = self.is_local
                && self.shape.is_body()
                && !name.text.contains(&b'.')
                && !element.is_compound()
                && self.edit_with(0, pair[0])[0].start != self.edit_with(1, theirs)[0].start;
            if !name.joins
                && (is_set_apart || element.text() != self.lists[2].elements[theirs].text())
            {
                return Err(vec![self.two_meanings(pair, name.text)]);
            }
            twins.push(pair);
            paired.iter_mut().zip(pair).for_each(|(paired, at)| _ = paired.insert(at));
        }
        Ok(())
    }

    pub fn two_meanings(&self, pair: [usize; 2], name: &[u8]) -> Objection {
        let mut objection =
            Objection::at(ConflictKind::Duplicate, 2, self.lists[2].span.clone()).about(name);
        objection.spots = Vec::from_iter(
            [1, 2].map(|it| (it, self.lists[it].elements[pair[it - 1]].core.clone())),
        );
        objection
    }

    /// Whether it is a function's variable that was there before, or that each side uses only in
    /// the statements that it added with it.
    fn may_be_assigned_twice(&self, name: &Name<'_>, pair: [usize; 2]) -> bool {
        let count = |text: &[u8]| mentions(text, name.text).count();
        let is_confined = |side: usize| {
            let run = self.run_with(side, pair[side]).iter();
            run.map(|it| count(it.whole())).sum::<usize>() >= count(self.lists[side + 1].text())
        };
        name.is_variable
            && self.is_local
            && match name.text.contains(&b'.') {
                true => count(&self.lists[0].source.text) > 0,
                false => count(self.lists[0].text()) > 0 || is_confined(0) && is_confined(1),
            }
    }
}

/// The last statements of two runs, if they are the same `return` or the like. Runs that replace
/// something must also begin alike, and then those statements are given too.
fn same_ends(runs: [&[Element<'_>]; 2], replace: bool) -> Option<Vec<[usize; 2]>> {
    let last = [runs[0].len().checked_sub(1)?, runs[1].len().checked_sub(1)?];
    let pairs = Vec::from_iter(replace.then_some([0, 0]).into_iter().chain([last]));
    let are_same =
        pairs.iter().all(|[ours, theirs]| runs[0][*ours].text() == runs[1][*theirs].text());
    (are_same && !last.contains(&0) && runs[0][last[0]].exits()).then_some(pairs)
}

/// If one run of elements is all or part of the other, where the shared ones begin in each.
fn one_in_other(runs: [&[Element<'_>]; 2]) -> Option<[usize; 2]> {
    let [ours, theirs] = runs.map(|run| {
        let mut joined = vec![0];
        for element in run {
            let parts = element.attributes().chain([element.text()]);
            parts.for_each(|part| joined.extend(part.replace("\0", "\\0")));
            joined.push(0);
        }
        joined
    });
    let find = |outer: &[u8], inner: &[u8]| {
        Some(outer[..outer.find(inner).filter(|_| inner.len() > 1)?].find_iter("\0").count())
    };
    find(&ours, &theirs).map(|at| [at, 0]).or_else(|| Some([0, find(&theirs, &ours)?]))
}
