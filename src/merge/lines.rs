//! Three versions of a text, line by line: where they conflict, and what `append` makes of them.

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufRead;
use std::ops::Range;

use bstr::ByteSlice;

use super::diff;
use crate::report::{ConflictKind, Hunk, HunkSide};

pub(super) const MOST_HUNKS: usize = 20;
const MOST_LINES: usize = 40;
const MOST_COLUMNS: usize = 400;

/// The number of the version that a merge makes, after the base, ours and theirs.
pub(super) const MERGED: usize = 3;

/// What a file's syntax has against a merge.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub kind: ConflictKind,
    pub declaration: Option<String>,
    /// Each is a version and lines of it, from 0.
    pub spots: Vec<(usize, Range<usize>)>,
}

/// As git decides it.
pub(crate) fn is_binary(content: &[u8]) -> bool {
    content[..content.len().min(8000)].contains(&0)
}

/// The base, ours and theirs, split into lines that keep their endings.
struct Versions<'a>([Vec<&'a [u8]>; 3]);

/// Lines of the base that at least one side changed, and what each version has there.
struct Region {
    lines: [Range<usize>; 3],
    changed: [bool; 2],
}

impl<'a> Versions<'a> {
    fn new(texts: [&'a [u8]; 3]) -> Self {
        Self(texts.map(|text| text.lines_with_terminator().collect()))
    }

    fn text(&self, region: &Region, version: usize) -> &[&'a [u8]] {
        &self.0[version][region.lines[version].clone()]
    }

    fn conflicts(&self, region: &Region) -> bool {
        region.changed == [true, true] && self.text(region, 1) != self.text(region, 2)
    }

    /// For git, edits that merely touch are one region. Unless `touching`, they are so only if
    /// both insert at the same spot.
    fn regions(&self, touching: bool) -> Vec<Region> {
        let mut edits = Vec::new();
        for side in 0..2 {
            let changes = diff::edits(&self.0[0], &self.0[side + 1]).into_iter();
            edits.extend(changes.map(|[removed, added]| (removed, side, added.len())));
        }
        edits.sort_by_key(|(base, ..)| (base.start, base.end));

        let mut regions: Vec<Region> = Vec::new();
        // How many lines each side has gained before the edit at hand.
        let mut gained = [0_isize; 2];
        let span = |base: usize, gained: [isize; 2]| {
            [base, base.saturating_add_signed(gained[0]), base.saturating_add_signed(gained[1])]
        };
        for (base, side, length) in edits {
            let joins = |last: &Range<usize>| {
                base.start < last.end
                    || base.start == last.end && (touching || base.is_empty() && last.is_empty())
            };
            if !regions.last().is_some_and(|last| joins(&last.lines[0])) {
                regions.push(Region {
                    lines: span(base.start, gained).map(|start| start..start),
                    changed: [false; 2],
                });
            }
            gained[side] += length as isize - base.len() as isize;
            if let Some(region) = regions.last_mut() {
                region.changed[side] = true;
                let ends = span(base.end.max(region.lines[0].end), gained);
                region.lines = [0, 1, 2].map(|version| region.lines[version].start..ends[version]);
            }
        }
        regions
    }

    /// The base with both sides' changes. `resolve` is asked first what each region becomes.
    fn join(
        &self,
        regions: &[Region],
        mut resolve: impl FnMut(usize) -> Option<Vec<u8>>,
    ) -> Option<Vec<u8>> {
        let (mut merged, mut done) = (Vec::new(), 0);
        for (at, region) in regions.iter().enumerate() {
            merged.extend(self.0[0][done..region.lines[0].start].concat());
            done = region.lines[0].end;
            let changed = || self.text(region, if region.changed[0] { 1 } else { 2 }).concat();
            merged.extend(resolve(at).or_else(|| (!self.conflicts(region)).then(changed))?);
        }
        merged.extend(self.0[0][done..].concat());
        Some(merged)
    }

    /// Keeps all insertions at one spot, ours first and identical ones once. `rewritten` is asked
    /// about existing text that both sides changed.
    fn append(&self, rewritten: fn([&[u8]; 3]) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
        let contains = |outer: &[&[u8]], inner: &[&[u8]]| {
            outer.windows(inner.len().max(1)).any(|window| window == inner)
        };
        let regions = self.regions(false);
        self.join(&regions, |at| {
            let region = Some(&regions[at]).filter(|region| self.conflicts(region))?;
            let [base, ours, theirs] = [0, 1, 2].map(|version| self.text(region, version));
            if !base.is_empty() {
                rewritten([&base.concat(), &ours.concat(), &theirs.concat()])
            } else if contains(ours, theirs) {
                // Ours may hold the insertions of several slices, of which one was the same.
                Some(ours.concat())
            } else if contains(theirs, ours) {
                Some(theirs.concat())
            } else {
                Some([ours, theirs].concat().concat())
            }
        })
    }

    /// The regions that a refusal is about: the conflicts at its spots, or else each side's changes
    /// that are nearest to them.
    fn regions_of(&self, regions: &[Region], refusal: &Refusal) -> Vec<usize> {
        let distance = |at: &usize| {
            let [base, ours, theirs] = &regions[*at].lines;
            let start = (ours.start + theirs.start).saturating_sub(base.start);
            let merged = start..(ours.end + theirs.end).saturating_sub(base.end).max(start);
            let gaps = refusal.spots.iter().map(|(version, spot)| {
                let lines = regions[*at].lines.get(*version).unwrap_or(&merged);
                lines.start.saturating_sub(spot.end).max(spot.start.saturating_sub(lines.end))
            });
            gaps.min().unwrap_or(0)
        };
        let nearest = [0, 1].map(|side| {
            (0..regions.len()).filter(|at| regions[*at].changed[side]).map(|at| distance(&at)).min()
        });
        let is_near = |at: &usize| {
            (0..2).any(|side| regions[*at].changed[side] && Some(distance(at)) == nearest[side])
        };
        let (conflicts, others): (Vec<_>, _) =
            (0..regions.len()).filter(is_near).partition(|at| self.conflicts(&regions[*at]));
        if conflicts.is_empty() { others } else { conflicts }
    }
}

/// Merges as git does. `None` if the sides changed the same or neighbouring lines differently.
pub(super) fn merge(texts: [&[u8]; 3]) -> Option<Vec<u8>> {
    let versions = Versions::new(texts);
    versions.join(&versions.regions(true), |_| None)
}

/// The lines of theirs, from 0, at which git would find conflicts.
pub(super) fn conflicts(texts: [&[u8]; 3]) -> Vec<Range<usize>> {
    let versions = Versions::new(texts);
    let conflicts = versions.regions(true).into_iter().filter(|it| versions.conflicts(it));
    conflicts.map(|region| region.lines[2].clone()).collect()
}

/// The lines that `refusals` are about. With none, those that ours and theirs changed differently.
pub(crate) fn hunks(texts: [&[u8]; 3], refusals: &[Refusal]) -> Vec<Hunk> {
    let versions = Versions::new(texts);
    let regions = versions.regions(true);
    let side = |region: &Region, version| {
        let lines = versions.text(region, version);
        let shown = |line: &&[u8]| {
            line.trim_end_with(|c| c == '\n' || c == '\r').chars().take(MOST_COLUMNS).collect()
        };
        HunkSide {
            line: region.lines[version].start + 1,
            lines: lines.iter().take(MOST_LINES).map(shown).collect(),
            omitted: lines.len().saturating_sub(MOST_LINES),
        }
    };
    let mut shown = BTreeMap::new();
    for refusal in refusals.iter().rev() {
        shown.extend(
            versions.regions_of(&regions, refusal).into_iter().map(|at| (at, Some(refusal))),
        );
    }
    if refusals.is_empty() {
        shown.extend(
            (0..regions.len()).filter(|at| versions.conflicts(&regions[*at])).map(|at| (at, None)),
        );
    }
    let hunk = |(at, refusal): (usize, Option<&Refusal>)| Hunk {
        kind: refusal.map(|it| it.kind),
        declaration: refusal.and_then(|it| it.declaration.clone()),
        base: side(&regions[at], 0),
        ours: side(&regions[at], 1),
        theirs: side(&regions[at], 2),
    };
    shown.into_iter().take(MOST_HUNKS).map(hunk).collect()
}

pub(super) fn line_ending(text: &[u8]) -> &'static [u8] {
    if text.contains_str("\r\n") { b"\r\n" } else { b"\n" }
}

/// Adding a line after a last one that has no ending is an insertion, not an edit of that one.
fn ended(texts: [&[u8]; 3]) -> [Vec<u8>; 3] {
    let ending = line_ending(texts[1]);
    texts.map(|text| {
        [text, if text.is_empty() || text.ends_with(b"\n") { b"" } else { ending }].concat()
    })
}

/// Merges so that insertions at one spot are all kept. `None` if the sides changed the same
/// existing lines.
pub(crate) fn append(texts: [&[u8]; 3]) -> Option<Vec<u8>> {
    Versions::new(ended(texts).each_ref().map(Vec::as_slice)).append(|_| None)
}

/// As [`append`] for a comment or a docstring, in which one line can take the words of both sides.
pub(super) fn prose(texts: [&[u8]; 3]) -> Option<Vec<u8>> {
    let merged = Versions::new(ended(texts).each_ref().map(Vec::as_slice)).append(words)?;
    Some(merged.trim_ascii_end().into())
}

/// As [`append`], word by word.
pub(super) fn words(texts: [&[u8]; 3]) -> Option<Vec<u8>> {
    let is_in_word = |byte: &u8| !byte.is_ascii_whitespace() && !byte.is_ascii_punctuation();
    let belong_together = |one: &u8, next: &u8| {
        is_in_word(one) && is_in_word(next)
            || one.is_ascii_whitespace() && next.is_ascii_whitespace()
    };
    let versions = Versions(texts.map(|text| text.chunk_by(belong_together).collect()));
    // Nothing is said by a space, so what takes its place is an insertion.
    let merged = versions.append(|texts| {
        let [_, ours, theirs] = texts;
        match texts.map(|text| text.trim_ascii().is_empty()) {
            [false, ..] => None,
            [_, true, true] => Some(ours.max(theirs).into()),
            [_, is_space, _] if is_space || theirs.contains_str(ours) => Some(theirs.into()),
            [.., is_space] if is_space || ours.contains_str(theirs) => Some(ours.into()),
            _ => Some([ours, theirs].concat()),
        }
    })?;
    // Two words with nothing between them would make a third.
    let known = BTreeSet::from_iter(versions.0.concat());
    let is_known = |word: &[u8]| word[0].is_ascii_whitespace() || known.contains(word);
    merged.chunk_by(belong_together).all(is_known).then_some(merged)
}

/// The merged text with conflict markers, which are also around what `refusals` are about. Theirs
/// comes first, since it is shown in their worktree.
pub(super) fn with_markers(texts: [&[u8]; 3], refusals: &[Refusal], size: usize) -> Vec<u8> {
    let (ended, ending) = (ended(texts), line_ending(texts[2]));
    let versions = Versions::new(ended.each_ref().map(Vec::as_slice));
    let regions = versions.regions(true);
    let refused =
        BTreeSet::from_iter(refusals.iter().flat_map(|it| versions.regions_of(&regions, it)));
    let marker =
        |sign: &str, label: &str| [sign.repeat(size).as_bytes(), label.as_bytes(), ending].concat();
    let marked = versions.join(&regions, |at| {
        (refused.contains(&at) || versions.conflicts(&regions[at])).then(|| {
            let [ours, theirs] = [1, 2].map(|side| versions.text(&regions[at], side).concat());
            [marker("<", " HEAD"), theirs, marker("=", ""), ours, marker(">", " incoming")].concat()
        })
    });
    marked.expect("every conflict is marked")
}

/// A line that would open or close a conflict, if markers in its file are of this size.
#[derive(Debug, PartialEq)]
pub(crate) struct Marker {
    /// Counted from 1.
    pub line: usize,
    pub size: usize,
}

/// One is enough: whoever resolves a conflict may delete only some of its markers.
pub(crate) fn conflict_markers(text: &mut dyn BufRead) -> std::io::Result<Vec<Marker>> {
    if is_binary(text.fill_buf()?) {
        return Ok(Vec::new());
    }
    let (mut found, mut start) = (Vec::new(), Vec::new());
    for line in 1.. {
        // Only the start of a line is read, since a line may be as long as the file.
        start.clear();
        if std::io::Read::take(&mut *text, 256).read_until(b'\n', &mut start)? == 0 {
            break;
        }
        if let sign @ (b'<' | b'>') = start[0] {
            let size = start.iter().take_while(|byte| **byte == sign).count();
            found.extend(
                (size >= 7 && start.get(size) == Some(&b' ')).then_some(Marker { line, size }),
            );
        }
        if !start.ends_with(b"\n") {
            text.skip_until(b'\n')?;
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn appended(base: &str, ours: &str, theirs: &str) -> Option<String> {
        append([base, ours, theirs].map(str::as_bytes)).map(|text| text.to_str_lossy().into_owned())
    }

    #[test]
    fn append_keeps_every_insertion_and_identical_ones_once() {
        assert_eq!(appended("a\n", "a\nb\n", "a\nc\n").unwrap(), "a\nb\nc\n");
        assert_eq!(appended("a", "a\nb", "a\nc").unwrap(), "a\nb\nc\n");
        assert_eq!(appended("a\r\n", "a\r\nb", "a\r\nc\r\n").unwrap(), "a\r\nb\r\nc\r\n");
        assert_eq!(appended("a\n", "a\nb\nc\n", "a\nb\n").unwrap(), "a\nb\nc\n");
        assert_eq!(appended("", "#[x]\nb\n", "#[x]\nc\n").unwrap(), "#[x]\nb\n#[x]\nc\n");
        assert_eq!(appended("a\nz\n", "A\nz\n", "a\nb\nz\n").unwrap(), "A\nb\nz\n");
    }

    #[test]
    fn append_does_not_hide_edits_of_one_line() {
        assert_eq!(appended("a\nz\n", "b\nz\n", "c\nz\n"), None);
        assert_eq!(appended("a\nb\nz\n", "z\n", "a\nnew\nb\nz\n"), None);
    }

    #[test]
    fn append_of_random_insertions_loses_and_reorders_nothing() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let (mut base, mut sides, mut both) =
                (String::new(), [String::new(), String::new()], String::new());
            for line in 0..random.usize(1..8) {
                for (side, text) in sides.iter_mut().enumerate() {
                    for extra in 0..random.usize(0..3) {
                        *text += &format!("{side} {line} {extra}\n");
                        both += &format!("{side} {line} {extra}\n");
                    }
                }
                for text in sides.iter_mut().chain([&mut base, &mut both]) {
                    *text += &format!("base {line}\n");
                }
            }
            assert_eq!(appended(&base, &sides[0], &sides[1]), Some(both));
        }
    }

    #[test]
    fn hunks_number_lines_in_each_version() {
        let found = hunks(
            ["a\nb\nc\nd\n", "new\na\nb\nours\nd\n", "a\nb\ntheirs\nmore\nd\n"].map(str::as_bytes),
            &[],
        );
        let [Hunk { base, ours, theirs, .. }] = &found[..] else { panic!("{found:?}") };
        assert_eq!((base.line, ours.line, theirs.line), (3, 4, 3));
        assert_eq!(
            [&base.lines[..], &ours.lines, &theirs.lines].concat(),
            ["c", "ours", "theirs", "more"]
        );
    }

    #[test]
    fn markers_are_found_with_their_size() {
        let text = "title\n=======\n>>> prompt\n<<<<<<< ours\n <<<<<<< indented\n>>>>>>>>\n>>>>>>>>> theirs";
        let expected = [(4, 7), (7, 9)].map(|(line, size)| Marker { line, size });
        assert_eq!(conflict_markers(&mut text.as_bytes()).unwrap(), expected);
    }
}
