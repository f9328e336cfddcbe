//! Writing a merged list with the spaces, commas and brackets that its versions have.

use std::borrow::Cow;

use bstr::ByteSlice;

use super::language::{Role, Shape};
use super::list::{Element, List};
use crate::merge::lines::line_ending;

/// What the three versions make of one value; `None` if the sides changed it differently.
pub(super) fn pick<T: PartialEq>([base, ours, theirs]: [T; 3]) -> Option<T> {
    if ours == base { Some(theirs) } else { (theirs == base || theirs == ours).then_some(ours) }
}

/// As [`pick`], for what is only layout: a version need have no say, and the greater one wins.
fn settle<T: Ord + Copy>([base, ours, theirs]: [Option<T>; 3]) -> Option<T> {
    pick([base, ours.or(base), theirs.or(base)]).unwrap_or(ours.max(theirs))
}

fn settle_space(spaces: [Option<&[u8]>; 3]) -> Option<&[u8]> {
    let [base, ours, theirs] = spaces;
    pick([base, ours.or(base), theirs.or(base)])
        .unwrap_or_else(|| std::cmp::max_by_key(ours, theirs, |it| (it.map(breaks), *it)))
}

fn breaks(space: &[u8]) -> usize {
    space.iter().filter(|byte| **byte == b'\n').count()
}

/// An element of the result.
pub(super) struct Piece<'t> {
    /// Where each version has it.
    pub from: [Option<usize>; 3],
    pub text: Cow<'t, [u8]>,
    pub remark: Cow<'t, [u8]>,
    pub role: Role,
}

impl<'t> Piece<'t> {
    pub fn of(element: &Element<'t>, from: [Option<usize>; 3]) -> Self {
        Self {
            from,
            text: element.whole().into(),
            remark: element.remark().into(),
            role: element.role,
        }
    }

    /// Whether whatever came after it on its line would be part of a comment.
    fn ends_in_comment(&self) -> bool {
        let comment = if self.role == Role::Comment { &self.text } else { &self.remark };
        !comment.is_empty() && !comment.ends_with(b"*/")
    }
}

fn takes_comma(role: Role) -> bool {
    !matches!(role, Role::Comment | Role::Tail)
}

impl<'t> List<'t> {
    fn is_tall(&self) -> Option<bool> {
        self.elements.first().map(|_| self.elements.iter().all(|it| it.space().contains(&b'\n')))
    }

    /// The space between two of its elements, if it shows that.
    fn gap(&self) -> Option<&'t [u8]> {
        match &self.elements[..] {
            [.., _, last] => Some(last.space()),
            [_] if self.shape == Shape::Notes => Some(self.last_space),
            [only] => Some(only.space()).filter(|space| space.contains(&b'\n')),
            [] => None,
        }
    }

    /// The space before an element, unless it is the first.
    fn space_before(&self, at: usize) -> Option<&'t [u8]> {
        self.elements.get(at).filter(|_| at > 0).map(Element::space)
    }

    fn separator(&self, at: usize) -> Option<u8> {
        self.elements[at].separator.map(|at| self.source.text[at])
    }
}

/// `None` if the versions' layouts do not go together.
pub(super) fn write(lists: &[List<'_>; 3], pieces: &[Piece<'_>]) -> Option<Vec<u8>> {
    let (lists, shape) = (lists.each_ref(), lists[1].shape);
    let tall = lists.map(List::is_tall);
    let in_style = tall.map(|is_tall| is_tall == settle(tall));
    let mut text = pick(lists.map(|it| it.open))?.to_vec();
    let spaces =
        Vec::from_iter((0..pieces.len()).map(|at| space_before(lists, pieces, at, in_style)));
    let has_last_comma = settle(lists.map(|list| {
        Some(list.elements.iter().rfind(|it| takes_comma(it.role))?.separator.is_some())
    }));
    let last = pieces.iter().rposition(|it| takes_comma(it.role));
    let usual =
        lists.iter().find_map(|list| (0..list.elements.len()).find_map(|at| list.separator(at)));

    let close = pick(lists.map(|it| it.close))?;
    let last_space = match settle_space(
        lists.map(|it| (it.elements.is_empty() == pieces.is_empty()).then_some(it.last_space)),
    ) {
        None if shape != Shape::Notes => lists[0].last_space,
        space => space.unwrap_or_default(),
    };
    let opens_with_comment = lists.iter().any(|it| it.opens_with_comment && it.open == text);
    // `(a)` is not a tuple.
    let needs_comma = shape == Shape::Tuple
        && pieces.iter().filter(|it| takes_comma(it.role)).count() == 1
        && !lists.iter().any(|it| it.code().count() == 1 && it.separator(0).is_none());
    if opens_with_comment && breaks(spaces.first().unwrap_or(&last_space)) == 0
        || shape == Shape::Indented && !keeps_indentation(lists[1], pieces, &spaces)
    {
        return None;
    }
    for (at, piece) in pieces.iter().enumerate() {
        let next = spaces.get(at + 1).copied();
        let separator = if shape.has_commas() {
            (takes_comma(piece.role)
                && (Some(at) != last || needs_comma || has_last_comma == Some(true)))
            .then_some(b',')
        } else {
            let own = settle([0, 1, 2].map(|it| Some(lists[it].separator(piece.from[it]?))));
            // Where lines end statements, two on one line need something between them.
            let is_crowded =
                next.is_some_and(|space| breaks(space) == 0) && takes_comma(piece.role);
            let was_last =
                (0..3).all(|it| piece.from[it].is_none_or(|at| at + 1 == lists[it].elements.len()));
            own.flatten().or(usual.filter(|_| is_crowded && was_last))
        };
        let following = next.or((shape == Shape::Notes || !close.is_empty()).then_some(last_space));
        if piece.ends_in_comment() && following.is_some_and(|space| breaks(space) == 0) {
            return None;
        }
        for part in [spaces[at], &piece.text, separator.as_slice(), &piece.remark] {
            text.extend(part);
        }
    }
    text.extend([last_space, close].concat());
    Some(text)
}

/// A comment may be indented in any way, and its space must not go to a statement.
fn keeps_indentation(list: &List<'_>, pieces: &[Piece<'_>], spaces: &[&[u8]]) -> bool {
    let wanted = list.code().next().and_then(Element::indentation);
    pieces.iter().zip(spaces).filter(|(it, _)| !it.text.starts_with(b"#")).all(|(_, space)| {
        space.rsplit_once_str("\n").zip(wanted).is_none_or(|((_, found), wanted)| found == wanted)
    })
}

fn space_before<'t>(
    lists: [&List<'t>; 3],
    pieces: &[Piece<'_>],
    at: usize,
    in_style: [bool; 3],
) -> &'t [u8] {
    if at == 0 {
        return settle_space(lists.map(|it| it.elements.first().map(Element::space)))
            .unwrap_or_default();
    }
    let (from, previous, shape) = (pieces[at].from, pieces[at - 1].from, lists[1].shape);
    // A new element of a list that the other side spread over lines gets a line too.
    let is_in_style = |it: usize| from[0].is_some() || !shape.has_commas() || in_style[it];
    let own = settle_space(
        [0, 1, 2].map(|it| lists[it].space_before(from[it].filter(|_| is_in_style(it))?)),
    );
    // The space that a side put after its new elements stays after them.
    let after = (1..3).filter(|it| from[*it].is_none() && !shape.has_commas()).find_map(|it| {
        let next = previous[it].filter(|_| previous[0].is_none())? + 1;
        let piece = pieces[at..].iter().find(|piece| piece.from[it].is_some())?;
        let before = &lists[0].elements[piece.from[0].filter(|_| piece.from[it] == Some(next))?];
        Some(lists[it].elements[next].space()).filter(|space| *space != before.space())
    });
    let models = [2, 1, 0].into_iter().filter(|it| in_style[*it]).chain(0..3);
    let space = [after, own].into_iter().flatten().max_by_key(|it| breaks(it));
    space.or_else(|| models.into_iter().find_map(|it| lists[it].gap())).unwrap_or_else(|| {
        let is_file = shape.is_body() && lists[1].close.is_empty();
        if is_file { line_ending(&lists[1].source.text) } else { b" " }
    })
}
