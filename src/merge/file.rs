//! What becomes of a file that both sides changed: the plan's rules, and the checks of its syntax.

use std::collections::HashMap;

use bstr::{BString, ByteSlice};

use super::combine::{Merger, TreeConflict, are_independent, merged_mode};
use super::lines::{self, Refusal};
use super::syntax::{self, Failure, Sources};
use crate::error::Result;
use crate::git::{Change, Entry, Stages};
use crate::report::ConflictKind;

/// What merges onto one target can use again.
#[derive(Default)]
pub(crate) struct MergeCache {
    sources: Sources,
    has_driver: HashMap<BString, bool>,
}

/// What a checked merge must not keep to itself.
#[derive(Default)]
pub(crate) struct Findings {
    /// Where it did what git would not have: a path, a line of theirs, and a declaration.
    pub resolved: Vec<(BString, Option<usize>, Option<String>)>,
    /// The files whose syntax could not be read, each with the reason.
    pub unread: Vec<(BString, String)>,
}

/// A path, and what is to be there.
pub(super) type TreeEdit = (BString, Option<Entry>);

pub(super) struct FileMerge<'a> {
    pub merger: &'a Merger<'a>,
    /// Ours and theirs.
    pub changes: &'a [Vec<Change>; 2],
    pub cache: &'a mut MergeCache,
    /// `None` if the merge is not checked.
    pub findings: Option<&'a mut Findings>,
}

impl FileMerge<'_> {
    /// The edits to our tree, if the sides meet only in files that `append` merges by itself.
    /// Starting git for each slice would take longer than all the rest.
    pub fn without_git(&mut self) -> Result<Option<Vec<TreeEdit>>> {
        if self.findings.is_none() {
            return Ok(None);
        }
        let ([mut ours, mut theirs], plan) = (self.changes.clone(), self.merger.plan);
        let (mut twice, mut edits) = (Vec::new(), Vec::new());
        theirs.retain(|Change { path, old, new }| {
            let our_entry =
                ours.binary_search_by(|it| it.path.cmp(path)).ok().and_then(|at| ours[at].new);
            let stages = [*old, our_entry, *new];
            let is_appended = stages.iter().all(Option::is_some)
                && plan.append.matches(path)
                && !plan.is_regenerated(path);
            twice.extend(is_appended.then(|| TreeConflict::of_content(path.clone(), stages)));
            !is_appended
        });
        ours.retain(|change| twice.binary_search_by(|it| it.paths[0].cmp(&change.path)).is_err());
        if !theirs.is_empty() && !are_independent(&ours, &theirs) {
            return Ok(None);
        }
        for mut conflict in twice {
            let path = conflict.paths[0].clone();
            let entry = match self.merger.texts(conflict.stages)? {
                Some(texts) if !self.has_driver(&path)? => {
                    self.by_lines_first(&mut conflict, &texts)?
                }
                _ => None,
            };
            let Some(text) = entry else {
                self.findings.iter_mut().for_each(|it| **it = Findings::default());
                return Ok(None);
            };
            edits.push((path, self.store(conflict.stages, &text)?));
        }
        edits.extend(theirs.into_iter().map(|change| (change.path, change.new)));
        Ok(Some(edits))
    }

    fn by_lines_first(
        &mut self,
        conflict: &mut TreeConflict,
        texts: &[Vec<u8>; 3],
    ) -> Result<Option<Vec<u8>>> {
        let texts = texts.each_ref().map(Vec::as_slice);
        self.text(conflict, texts, lines::merge(texts).as_deref())
    }

    fn store(&self, stages: Stages, text: &[u8]) -> Result<Option<Entry>> {
        let id = self.merger.repo.write_blob(text)?;
        Ok(merged_mode(stages).map(|mode| Entry { mode, id }))
    }

    /// The file that takes a conflict's place, if any. `by_git` is git's, if it found no conflict.
    pub fn settle(
        &mut self,
        conflict: &mut TreeConflict,
        by_git: Option<Entry>,
    ) -> Result<Option<Entry>> {
        let (merger, path) = (self.merger, &conflict.paths[0]);
        let is_of_content = matches!(
            conflict.kind,
            ConflictKind::Content | ConflictKind::AddAdd | ConflictKind::Binary
        );
        let ([_, Some(ours), Some(_)], true) = (conflict.stages, is_of_content) else {
            return Ok(None);
        };
        if merger.plan.is_regenerated(path) {
            return Ok(by_git.or(Some(ours)));
        }
        let has_syntax = syntax::language_of(&path.to_str_lossy()).is_some();
        // Git also calls a file binary whose attributes forbid merging it.
        let appends = merger.plan.append.matches(path) && conflict.kind != ConflictKind::Binary;
        if !if by_git.is_some() { has_syntax } else { appends } {
            return Ok(by_git);
        }
        let Some(texts) = merger.texts(conflict.stages)? else {
            let unread = has_syntax.then(|| (path.clone(), "it is binary or too large".into()));
            self.findings.iter_mut().for_each(|it| it.unread.extend(unread.clone()));
            return Ok(by_git);
        };
        let gits = by_git.map(|it| merger.repo.blob(it.id)).transpose()?;
        match self.text(conflict, texts.each_ref().map(Vec::as_slice), gits.as_deref())? {
            Some(text) if Some(&text) != gits.as_ref() => self.store(conflict.stages, &text),
            merged => Ok(merged.and(by_git)),
        }
    }

    /// The merged text. If there is none, `conflict` gets the reasons.
    fn text(
        &mut self,
        conflict: &mut TreeConflict,
        texts: [&[u8]; 3],
        by_git: Option<&[u8]>,
    ) -> Result<Option<Vec<u8>>> {
        let (path, merger, changes) = (&conflict.paths[0], self.merger, self.changes);
        let name = path.to_str_lossy();
        let language = syntax::language_of(&name);
        let appends =
            merger.plan.append.matches(path) && (by_git.is_none() || !self.has_driver(path)?);
        let by_lines = || by_git.map(Vec::from).or_else(|| lines::append(texts));
        let callers = |side: usize| {
            let is_other = |it: &&Change| {
                it.path != *path && syntax::language_of(&it.path.to_str_lossy()) == language
            };
            let mut callers = Vec::new();
            for change in changes[side - 1].iter().filter(is_other) {
                let texts = merger.texts([change.old, change.new, None])?;
                callers.extend(texts.map(|[old, new, _]| (change.path.to_string(), [old, new])));
            }
            Ok(callers)
        };
        let mut file = syntax::File { path: &name, texts, sources: &mut self.cache.sources };
        let merged = match (language, by_git) {
            (None, _) => Ok(by_lines()),
            _ if appends => file.append(by_git, &callers).map(Some),
            (_, Some(text)) => file.check(text).map(|()| Some(text.into())),
            _ => Ok(None),
        };
        let (merged, findings) = match (merged, &mut self.findings) {
            (Err(Failure::Error(error)), _) => return Err(error),
            (merged, None) => return Ok(merged.unwrap_or_else(|_| by_lines())),
            (Ok(merged), Some(findings)) => (merged, findings),
            (Err(Failure::Refused(refusals)), _) => {
                conflict.refusals = refusals;
                return Ok(None);
            }
            (Err(Failure::Unread(reason)), Some(findings)) => {
                findings.unread.push((path.clone(), reason));
                conflict.refusals = vec![Refusal {
                    kind: ConflictKind::Unread,
                    declaration: None,
                    spots: Vec::new(),
                }];
                return Ok(by_git.map(Vec::from));
            }
        };
        if merged.is_some() && merged.as_deref() != by_git {
            let runs = if by_git.is_none() { lines::conflicts(texts) } else { Vec::new() };
            let places = runs.iter().zip(file.declarations(&runs));
            findings
                .resolved
                .extend(places.map(|(run, it)| (path.clone(), Some(run.start + 1), it)));
            findings.resolved.extend(runs.is_empty().then(|| (path.clone(), None, None)));
        }
        Ok(merged)
    }

    fn has_driver(&mut self, path: &BString) -> Result<bool> {
        if !self.cache.has_driver.contains_key(path) {
            let (merge_dir, _scratch) = self.merger.merge_dir([&path[..]])?;
            self.cache
                .has_driver
                .insert(path.clone(), merge_dir.has_merge_driver(self.merger.repo, path)?);
        }
        Ok(self.cache.has_driver[path])
    }
}

impl Merger<'_> {
    /// Whether the syntax of these versions of a file keeps them from being merged.
    pub fn refuses(&self, path: &BString, stages: Stages, cache: &mut MergeCache) -> Result<bool> {
        let Some(texts) = self.texts(stages)?.filter(|_| stages[1].is_some()) else {
            return Ok(false);
        };
        let (changes, mut findings) = Default::default();
        let mut conflict = TreeConflict::of_content(path.clone(), stages);
        FileMerge { merger: self, changes: &changes, cache, findings: Some(&mut findings) }
            .by_lines_first(&mut conflict, &texts)?;
        Ok(!conflict.refusals.is_empty())
    }
}
