//! Merging three versions of an element, by going down into the lists that both sides changed.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use bstr::ByteSlice;

use super::align::is_wrapped;
use super::language::{Role, Shape};
use super::layout::{self, Piece, pick};
use super::list::{Element, List};
use super::order::weave;
use super::sides::Sides;
use super::source::Source;
use super::{MOST_DEPTH, Objection, Outcome};
use crate::merge::diff::Edit;
use crate::merge::lines;
use crate::report::ConflictKind;

#[derive(Clone, Copy, Default)]
struct Scope {
    depth: usize,
    /// Whether it is in a function.
    is_local: bool,
}

pub(super) fn files(sources: [&Source; 3]) -> Outcome<Vec<u8>> {
    let [mut base, ours, theirs] = sources.map(Element::root);
    if base.text().is_empty() && base.shape().is_none() {
        base = Element::absent(base.source);
    }
    Scope::default().core([&base, &ours, &theirs]).map(Cow::into_owned)
}

impl Scope {
    fn core<'t>(self, versions: [&Element<'t>; 3]) -> Outcome<Cow<'t, [u8]>> {
        let texts = versions.map(Element::text);
        if let Some(text) = pick(texts) {
            return Ok(text.into());
        }
        let [base, ours, theirs] = versions;
        let merged = self.by_parts(versions).or_else(|objections| {
            // `use a::b` that both sides made a list of.
            let keys = versions.map(|it| {
                HashSet::<_>::from_iter(it.names(Shape::Lines).into_iter().map(|it| it.key))
            });
            let only_grew =
                base.role == Role::Import && keys[1..].iter().all(|it| it.is_superset(&keys[0]));
            let joined =
                only_grew.then(|| self.by_parts([&Element::absent(base.source), ours, theirs]));
            // Where the syntax has nothing to say, changes that are lines apart merge as in git.
            let by_lines =
                || lines::merge(texts).filter(|_| !objections.iter().any(Objection::overrules_git));
            joined.and_then(Result::ok).or_else(by_lines).ok_or(objections)
        });
        merged.map(Cow::from)
    }

    fn by_parts(self, versions: [&Element<'_>; 3]) -> Outcome<Vec<u8>> {
        let [base, ours, theirs] = versions;
        let refuse = |kind| vec![Objection::at(kind, 0, base.core.clone())];
        if versions.iter().all(|it| it.role == Role::Comment || it.is_docstring()) {
            return lines::prose(versions.map(Element::text))
                .ok_or_else(|| refuse(ConflictKind::Content));
        }
        let is_new = base.node.is_none() && base.core.is_empty();
        let can_be_split =
            |it: &Element<'_>| it.role != Role::Text && it.node.is_some_and(|it| !it.is_error());
        if ours.kind() != theirs.kind()
            || !is_new && base.kind() != ours.kind()
            || !can_be_split(ours)
            || is_new && !ours.shape().is_none_or(|shape| shape == Shape::Keys || shape.is_body())
        {
            return Err(refuse(ConflictKind::Content));
        } else if self.depth >= MOST_DEPTH {
            return Err(refuse(ConflictKind::Unread));
        } else if ours.shape().is_none() && (is_wrapped(base, ours) || is_wrapped(base, theirs)) {
            return Err(refuse(ConflictKind::Moved));
        }

        let lists = versions.map(List::of);
        let inner =
            Self { depth: self.depth + 1, is_local: self.is_local || lists[1].is_function() };
        let sides = Sides::new(&lists, inner.is_local);
        let indentations = HashSet::<_>::from_iter(
            lists.iter().filter_map(|it| Some(it.code().next()?.indentation())),
        );
        let is_relabelled =
            lists[usize::from(is_new)..].iter().any(|it| it.label != lists[1].label);
        if sides.shape == Shape::Indented && indentations.len() > 1 {
            Err(refuse(ConflictKind::Moved))
        } else if is_relabelled
            || lists.iter().any(List::has_hidden_text)
            || lists[1..].iter().any(|it| it.elements.is_empty() && it.shape == Shape::Parts)
            || sides.shape == Shape::Parts
                && !is_new
                && sides.rewrite_apart()
                && !base.is_compound()
        {
            Err(refuse(ConflictKind::Content))
        } else {
            inner.list(&sides)
        }
    }

    fn list(self, sides: &Sides<'_, '_>) -> Outcome<Vec<u8>> {
        let lists = sides.lists;
        sides.check_positions()?;
        let mut twins = sides.check_edits()?;
        sides.check_names(&mut twins)?;
        let twin_of = [0, 1]
            .map(|side| HashMap::<_, _>::from_iter(twins.iter().map(|pair| (pair[side], *pair))));

        let (mut pieces, mut objections, mut done) = (Vec::new(), Vec::new(), HashSet::new());
        let mut edits = sides.aligned.each_ref().map(|it| it.edits.iter().peekable());
        for at in 0..=lists[0].elements.len() {
            let here =
                edits.each_mut().map(|edits| edits.next_if(|[removed, _]| removed.start == at));
            let first_new = pieces.len();
            for (side, new) in added_before(sides, at, here) {
                let mut from = [None; 3];
                from[side + 1] = Some(new);
                match twin_of[side].get(&new) {
                    None => pieces.push(Piece::of(&lists[side + 1].elements[new], from)),
                    // A shared `return` comes after both sides' statements, and all else before them.
                    Some(pair) if done.insert(pair) != lists[1].elements[pair[0]].exits() => {
                        pieces.push(self.twins(sides, *pair)?)
                    }
                    Some(_) => {}
                }
            }
            if falls_astray(lists, &pieces[first_new..]) {
                return sides.refuse(ConflictKind::Content, &(0..0));
            }
            if at < lists[0].elements.len()
                && let [Some(ours), Some(theirs)] = sides.aligned.each_ref().map(|it| it.kept[at])
            {
                let from = [at, ours, theirs];
                let versions = [0, 1, 2].map(|it| &lists[it].elements[from[it]]);
                keep_comment_once(versions, &mut pieces[first_new..]);
                match self.element(versions, from.map(Some)) {
                    Ok(piece) => pieces.push(piece),
                    Err(found) => objections.extend(found),
                }
            }
        }
        if !objections.is_empty() {
            return Err(objections);
        }
        let refusal = || vec![Objection::at(ConflictKind::Content, 0, lists[0].span.clone())];
        let merged = layout::write(lists, &pieces).ok_or_else(refusal)?;
        sides.check_uses(&merged).map(|()| merged)
    }

    /// One element for two that the sides added.
    fn twins<'t>(self, sides: &Sides<'_, 't>, pair: [usize; 2]) -> Outcome<Piece<'t>> {
        let [ours, theirs] = [1, 2].map(|it| &sides.lists[it].elements[pair[it - 1]]);
        let versions = [&Element::absent(sides.lists[0].source), ours, theirs];
        self.element(versions, [None, Some(pair[0]), Some(pair[1])]).map_err(|objections| {
            let our_names = ours.names(sides.shape);
            let shared = theirs
                .names(sides.shape)
                .into_iter()
                .find(|it| our_names.iter().any(|ours| ours.key == it.key));
            match shared.filter(|_| !objections.iter().any(Objection::overrules_git)) {
                Some(name) => vec![sides.two_meanings(pair, name.text)],
                None => objections,
            }
        })
    }

    fn element<'t>(
        self,
        versions: [&Element<'t>; 3],
        from: [Option<usize>; 3],
    ) -> Outcome<Piece<'t>> {
        let refusal =
            || vec![Objection::at(ConflictKind::Content, 0, versions[0].start..versions[0].end)];
        let text = if let Some(whole) = pick(versions.map(Element::whole)) {
            whole.into()
        } else {
            let notes = match pick(versions.map(Element::notes_text)) {
                Some(notes) => notes.to_vec(),
                None => self.list(&Sides::new(&versions.map(List::of_notes), false))?,
            };
            let padding = pick(versions.map(Element::padding)).ok_or_else(refusal)?;
            [&notes[..], &self.core(versions)?, padding].concat().into()
        };
        let remarks = versions.map(Element::remark);
        let remark = pick(remarks).map(Cow::from).or_else(|| lines::words(remarks).map(Cow::from));
        Ok(Piece { from, text, remark: remark.ok_or_else(refusal)?, role: versions[1].role })
    }
}

/// What the sides add before the base's element `at`, in order.
fn added_before(
    sides: &Sides<'_, '_>,
    at: usize,
    edits: [Option<&Edit>; 2],
) -> Vec<(usize, usize)> {
    let lists = [&sides.lists[1], &sides.lists[2]];
    let runs = edits.map(|edit| edit.map_or(0..0, |[_, added]| added.clone()));
    // A run stays beside what its side did next to it, and one that leaves the block or falls
    // into the next `case` goes last.
    let lateness = |side: &usize| {
        let Some([removed, added]) = edits[*side].filter(|[_, added]| !added.is_empty()) else {
            return Default::default();
        };
        let is_changed = |at: Option<usize>| {
            sides.is_local
                && sides.shape.is_body()
                && at.is_some_and(|at| {
                    at < sides.lists[0].elements.len()
                        && sides.has_changed(*side, at)
                        && !sides.lists[0].elements[at].is_docstring()
                })
        };
        let last = &lists[*side].elements[added.end - 1];
        (
            !removed.is_empty(),
            if last.shape() == Some(Shape::Case) { last.falls_through() } else { last.exits() },
            is_changed(Some(at)),
            !is_changed(at.checked_sub(1)),
        )
    };
    weave(lists, runs, if edits.contains(&None) { 0 } else { std::cmp::min_by_key(0, 1, lateness) })
}

/// Whether one side's last new `case` would go on into statements that the other added.
fn falls_astray(lists: &[List<'_>; 3], added: &[Piece<'_>]) -> bool {
    let has_statements = |it: &Piece<'_>| it.role != Role::Comment && !it.text.ends_with(b":");
    (1..3).any(|side| {
        let last = added.iter().enumerate().rev().find_map(|(at, it)| Some((at, it.from[side]?)));
        last.is_some_and(|(at, from)| {
            lists[side].elements[from].falls_through() && added[at + 1..].iter().any(has_statements)
        })
    })
}

/// Both sides may have put their new elements between a comment and the element below it.
fn keep_comment_once([base, ours, theirs]: [&Element<'_>; 3], added: &mut [Piece<'_>]) {
    let comment = base.notes_text();
    let first_with_it = |side: usize| {
        added.iter().position(|it| it.from[side].is_some() && it.text.starts_with(comment))
    };
    if !comment.is_empty()
        && base.attributes().next().is_none()
        && [ours, theirs].iter().all(|it| !it.notes_text().contains_str(comment.trim_ascii_end()))
        && let [Some(one), Some(other)] = [1, 2].map(first_with_it)
        && one != other
    {
        added[one.max(other)].text.to_mut().drain(..comment.len());
    }
}
