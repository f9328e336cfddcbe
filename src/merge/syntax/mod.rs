//! Merging a file by its syntax, and checking what a merge made of it. Nothing here touches git.
//!
//! Every node is a list of elements. Only lists that both sides changed are opened, and elements
//! are matched within one list alone, so nothing can end up in another declaration.

mod align;
mod calls;
mod flaws;
mod language;
mod layout;
mod list;
mod merge;
mod names;
mod order;
mod sides;
mod source;
#[cfg(test)]
mod tests;
mod uses;

use std::ops::Range;
use std::rc::Rc;

use bstr::ByteSlice;

use super::diff;
use super::lines::{MERGED, MOST_HUNKS, Refusal};
use crate::error::Error;
use crate::report::ConflictKind;
use flaws::Touched;
use language::Language;
pub(super) use source::Sources;
use source::{Difference, Source};

const MOST_BYTES: usize = 4 << 20;
/// How many nodes deep the merger goes.
const MOST_DEPTH: usize = 100;

/// A reason not to merge. Its places are bytes of one of the versions.
struct Objection {
    kind: ConflictKind,
    within: (usize, Range<usize>),
    name: Option<String>,
    spots: Vec<(usize, Range<usize>)>,
}

type Outcome<T> = std::result::Result<T, Vec<Objection>>;

impl Objection {
    fn at(kind: ConflictKind, version: usize, bytes: Range<usize>) -> Self {
        Self { kind, within: (version, bytes.clone()), name: None, spots: vec![(version, bytes)] }
    }

    fn about(self, name: &[u8]) -> Self {
        Self { name: Some(name.to_str_lossy().into()), ..self }
    }

    /// Whether it stands even if the sides changed different lines.
    fn overrules_git(&self) -> bool {
        self.kind.overrules_git()
    }
}

/// `sources` are the base, ours, theirs and, if there is one, the result.
fn refusal(objections: Vec<Objection>, sources: &[&Source]) -> Failure {
    let refusal = |Objection { kind, within, name, spots }| {
        let mut names = sources[within.0].declarations_at(&within.1);
        names.extend(name);
        let spots = spots
            .into_iter()
            .take(MOST_HUNKS)
            .map(|(it, bytes): (usize, _)| (it, sources[it].lines(&bytes)));
        Refusal { kind, declaration: dotted(names), spots: spots.collect() }
    };
    Failure::Refused(objections.into_iter().take(MOST_HUNKS).map(refusal).collect())
}

fn dotted(names: Vec<String>) -> Option<String> {
    (!names.is_empty()).then(|| names.join("."))
}

/// The name of a file's language, if it has one that is merged by its syntax.
pub(super) fn language_of(path: &str) -> Option<&'static str> {
    language::grammar_of(path).map(|(name, _)| name)
}

/// Why a file was not merged.
pub(super) enum Failure {
    Refused(Vec<Refusal>),
    /// With the reason.
    Unread(String),
    Error(Error),
}

type Result<T> = std::result::Result<T, Failure>;

/// Gives the other files of the language that a side changed: each path, with its text before and
/// after. Ours is side 1.
pub(super) type Callers<'a> = &'a dyn Fn(usize) -> crate::Result<Vec<(String, [Vec<u8>; 2])>>;

/// The base, ours and theirs of a file that [has a language](language_of).
pub(super) struct File<'a> {
    pub path: &'a str,
    pub texts: [&'a [u8]; 3],
    pub sources: &'a mut Sources,
}

impl File<'_> {
    /// Merges element by element. `by_git` is git's result, if it found no conflict.
    pub fn append(&mut self, by_git: Option<&[u8]>, callers: Callers<'_>) -> Result<Vec<u8>> {
        let versions = self.versions()?;
        let [base, ours, theirs] = versions.each_ref().map(Rc::as_ref);
        // Where the grammar has lost its way, its elements are not to be trusted over git's lines.
        let is_clear = versions.iter().all(|it| !it.root().has_error());
        let text = match (merge::files([base, ours, theirs]), by_git) {
            (Ok(_), Some(text)) if !is_clear => text.into(),
            (Ok(text), _) => text,
            (Err(found), Some(text)) if !found.iter().any(Objection::overrules_git) => text.into(),
            (Err(found), _) => return Err(refusal(found, &[base, ours, theirs])),
        };
        let mut accept = |text: Vec<u8>| {
            let (merged, from_ours) = self.checked(&text, by_git == Some(&text))?;
            self.check_calls([base, ours, theirs, &merged], from_ours, callers).map(|()| text)
        };
        accept(text).or_else(|failure| match (&failure, || merge::files([base, theirs, ours])) {
            // A new parameter may shift nothing if it comes after the other side's.
            (Failure::Refused(found), swapped) if found[0].kind == ConflictKind::Call => {
                swapped().ok().and_then(|text| accept(text).ok()).ok_or(failure)
            }
            _ => Err(failure),
        })
    }

    /// Refuses what git or a merge driver made, if it has gained a flaw.
    pub fn check(&mut self, by_git: &[u8]) -> Result<()> {
        self.checked(by_git, true).map(drop)
    }

    /// The declaration that holds each of these runs of lines in theirs.
    pub fn declarations(&mut self, runs: &[Range<usize>]) -> Vec<Option<String>> {
        let starts = diff::offsets(&Vec::from_iter(self.texts[2].lines_with_terminator()));
        let theirs = self.parse(self.path, self.texts[2], None).ok();
        let holder = |lines: &Range<usize>| {
            let (theirs, start) = (theirs.as_ref()?, starts[lines.start]);
            let text = &theirs.text[start..starts[lines.end]];
            let start = start + text.len() - text.trim_ascii_start().len();
            dotted(theirs.declarations_at(&(start..start + text.trim_ascii().len())))
        };
        runs.iter().map(holder).collect()
    }

    fn parse(
        &mut self,
        path: &str,
        text: &[u8],
        like: Option<(&[u8], Option<&Difference>)>,
    ) -> Result<Rc<Source>> {
        let feature = language_of(path).unwrap_or_default();
        let unbuilt = || {
            Failure::Unread(format!("slicetree was built without the Cargo feature `{feature}`"))
        };
        let language = Language::of(path).ok_or_else(unbuilt)?;
        if text.len() > MOST_BYTES {
            return Err(Failure::Unread(format!("it has more than {} MiB", MOST_BYTES >> 20)));
        }
        let source = self.sources.parse(language, text, like);
        source.ok_or_else(|| Failure::Unread("it takes too long to parse".into()))
    }

    fn versions(&mut self) -> Result<[Rc<Source>; 3]> {
        let ([base, ours, theirs], path) = (self.texts, self.path);
        let like = Some((base, None));
        Ok([
            self.parse(path, base, None)?,
            self.parse(path, ours, like)?,
            self.parse(path, theirs, like)?,
        ])
    }

    /// The result, and how it differs from ours. Only there can it have a flaw that ours has not.
    fn checked(&mut self, text: &[u8], is_gits: bool) -> Result<(Rc<Source>, Difference)> {
        let difference = Difference::of(self.texts[1], text);
        let merged = self.parse(self.path, text, Some((self.texts[1], Some(&difference))))?;
        if !flaws::find(&merged, &Touched::new(&merged, difference.bytes(1))).is_empty() {
            let [base, ours, theirs] = self.versions()?;
            let gained = flaws::gained([&base, &ours, &theirs], &merged, is_gits);
            if !gained.is_empty() {
                return Err(refusal(gained, &[&base, &ours, &theirs, &merged]));
            }
        }
        Ok((merged, difference))
    }

    /// Refuses a result in which a call that one side wrote no longer fits its function.
    fn check_calls(
        &mut self,
        sources: [&Source; 4],
        from_ours: Difference,
        callers: Callers<'_>,
    ) -> Result<()> {
        let [base, _, theirs, merged] = sources;
        for (side, difference) in [(1, from_ours), (2, Difference::of(&theirs.text, &merged.text))]
        {
            let shifts = calls::shifts(sources[side], merged, &difference);
            let others = if shifts.is_empty() {
                Vec::new()
            } else {
                callers(side).map_err(Failure::Error)?
            };
            for shift in shifts {
                // It may read like an old one that the other side has brought up to date.
                let is_new = |call: &[u8]| {
                    let has = |source: &Source| source.text.contains_str(call);
                    !has(base) || !has(sources[3 - side]) && has(merged)
                };
                // The other side's edit of the same call may have mended it.
                let here = shift.broken_call(sources[side], is_new);
                let here = here.filter(|_| shift.broken_call(merged, is_new).is_some());
                let mut is_broken = here.is_some();
                for (path, [old, new]) in
                    others.iter().filter(|(_, [_, new])| new.contains_str(&shift.callee))
                {
                    let source = self.parse(path, new, None)?;
                    is_broken |=
                        shift.broken_call(&source, |call| !old.contains_str(call)).is_some();
                }
                if is_broken {
                    let mut objection = Objection::at(ConflictKind::Call, MERGED, shift.bytes);
                    objection.spots.extend(here.map(|call| (side, call)));
                    return Err(refusal(vec![objection], &sources));
                }
            }
        }
        Ok(())
    }
}
