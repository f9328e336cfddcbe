//! Three versions of a text, line by line: where they conflict, and what `append` makes of them.

use std::io::BufRead;
use std::ops::Range;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use similar::{Algorithm, DiffTag};

use crate::report::{Hunk, HunkSide};

const MOST_HUNKS: usize = 20;
const MOST_LINES: usize = 40;
const MOST_COLUMNS: usize = 400;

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
        let deadline = Some(Instant::now() + Duration::from_secs(5));
        let mut edits = Vec::new();
        for side in 0..2 {
            let steps = similar::capture_diff_slices_deadline(
                Algorithm::Patience,
                &self.0[0],
                &self.0[side + 1],
                deadline,
            );
            let changes = steps.iter().filter(|step| step.tag() != DiffTag::Equal);
            edits.extend(changes.map(|step| (step.old_range(), side, step.new_range().len())));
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
}

/// Where ours and theirs changed the same lines of the base differently.
pub(crate) fn hunks(texts: [&[u8]; 3]) -> Vec<Hunk> {
    let versions = Versions::new(texts);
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
    let conflicting =
        versions.regions(true).into_iter().filter(|region| versions.conflicts(region));
    conflicting
        .take(MOST_HUNKS)
        .map(|region| Hunk {
            base: side(&region, 0),
            ours: side(&region, 1),
            theirs: side(&region, 2),
        })
        .collect()
}

/// Merges so that insertions at one spot are all kept, ours first and identical ones once.
/// `None` if the sides changed the same existing lines.
pub(crate) fn append(texts: [&[u8]; 3]) -> Option<Vec<u8>> {
    // Adding a line after a last one that has no ending is an insertion, not an edit of that one.
    let ending: &[u8] = if texts[1].contains_str("\r\n") { b"\r\n" } else { b"\n" };
    let ended = texts.map(|text| {
        if text.is_empty() || text.ends_with(b"\n") {
            text.to_vec()
        } else {
            [text, ending].concat()
        }
    });
    let versions = Versions::new([&ended[0], &ended[1], &ended[2]]);
    let contains = |outer: &[&[u8]], inner: &[&[u8]]| {
        outer.windows(inner.len().max(1)).any(|window| window == inner)
    };

    let (mut merged, mut done) = (Vec::<&[u8]>::new(), 0);
    for region in versions.regions(false) {
        merged.extend(&versions.0[0][done..region.lines[0].start]);
        done = region.lines[0].end;
        let (ours, theirs) = (versions.text(&region, 1), versions.text(&region, 2));
        if !versions.conflicts(&region) {
            merged.extend(if region.changed[0] { ours } else { theirs });
        } else if !region.lines[0].is_empty() {
            return None;
        } else if contains(ours, theirs) {
            // Ours may hold the insertions of several slices, of which one was the same.
            merged.extend(ours);
        } else if contains(theirs, ours) {
            merged.extend(theirs);
        } else {
            merged.extend(ours.iter().chain(theirs));
        }
    }
    merged.extend(&versions.0[0][done..]);
    Some(merged.concat())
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
        );
        let [Hunk { base, ours, theirs }] = &found[..] else { panic!("{found:?}") };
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
