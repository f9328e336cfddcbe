//! Merging two trees from a given base, with the plan's rules for shared files.

use std::collections::BTreeSet;
use std::fs;

use bstr::BString;
use tempfile::TempDir;

use super::file::{FileMerge, Findings, MergeCache, TreeEdit};
use super::lines::{self, Refusal};
use crate::error::{At, Result};
use crate::git::{Change, Checkout, Entry, Oid, Repo, Stages, TreeMerge};
use crate::plan::Plan;
use crate::report::{ConflictKind, Hunk};
use crate::system::files::{self, leading_dirs};

/// Larger files are neither shown nor appended to.
const MOST_BYTES: u64 = 16 << 20;

pub(crate) struct Merger<'a> {
    pub repo: &'a Repo,
    pub plan: &'a Plan,
    /// The user's checkout, in which merge drivers expect to run.
    pub checkout: &'a Checkout,
    /// The target's tree, whose attributes decide how files merge.
    pub target: Oid,
}

/// One conflict.
pub(crate) struct TreeConflict {
    pub kind: ConflictKind,
    /// The path to report, then any other that it involves.
    pub paths: Vec<BString>,
    pub stages: Stages,
    /// What the file's syntax has against the merge.
    pub refusals: Vec<Refusal>,
}

impl TreeConflict {
    pub(super) fn of_content(path: BString, stages: Stages) -> Self {
        Self { kind: ConflictKind::Content, paths: vec![path], stages, refusals: Vec::new() }
    }

    /// Whether it is about `path`, which may be a name that git moved a file aside to.
    pub fn involves(&self, path: &[u8]) -> bool {
        let is_aside =
            |rest: &[u8]| self.kind == ConflictKind::FileDirectory && rest.starts_with(b"~");
        self.paths
            .iter()
            .filter_map(|own| path.strip_prefix(&own[..]))
            .any(|rest| rest.is_empty() || is_aside(rest))
    }
}

impl Merger<'_> {
    /// The merged tree, which has our version wherever there is a conflict. It is for telling whose
    /// work is where, so it takes all that git or the line rules would. It must not land.
    pub fn merge(&self, base: Oid, ours: Oid, theirs: Oid) -> Result<(Oid, Vec<TreeConflict>)> {
        self.combine([base, ours, theirs], &mut MergeCache::default(), None)
    }

    /// As [`merge`](Self::merge), for what may land: a file that both sides changed is also a
    /// conflict if its syntax says so.
    pub fn merge_checked(
        &self,
        trees: [Oid; 3],
        cache: &mut MergeCache,
    ) -> Result<(Oid, Vec<TreeConflict>, Findings)> {
        let mut findings = Findings::default();
        let (tree, conflicts) = self.combine(trees, cache, Some(&mut findings))?;
        Ok((tree, conflicts, findings))
    }

    fn combine(
        &self,
        trees: [Oid; 3],
        cache: &mut MergeCache,
        findings: Option<&mut Findings>,
    ) -> Result<(Oid, Vec<TreeConflict>)> {
        let [base, ours, theirs] = trees;
        if ours == base || ours == theirs {
            return Ok((theirs, Vec::new()));
        }
        let changes = [self.repo.diff(base, ours)?, self.repo.diff(base, theirs)?];
        let [our_changes, their_changes] = &changes;
        if their_changes.is_empty() || are_independent(our_changes, their_changes) {
            return Ok((
                self.repo.edit(ours, their_changes.iter().map(Change::forwards))?,
                Vec::new(),
            ));
        }
        let mut files = FileMerge { merger: self, changes: &changes, cache, findings };
        if let Some(edits) = files.without_git()? {
            return Ok((self.edit(ours, &edits)?, Vec::new()));
        }
        let (merge_dir, _scratch) =
            self.merge_dir(changes.iter().flatten().map(|it| &it.path[..]))?;
        let merged = self.repo.merge_trees(&merge_dir, base, ours, theirs)?;

        let mut candidates =
            Vec::from_iter(self.conflicts(&merged)?.into_iter().map(|it| (it, None)));
        if files.findings.is_some() {
            let mut clean = self.repo.diff(ours, merged.tree)?;
            clean.retain(|change| !candidates.iter().any(|(it, _)| it.involves(&change.path)));
            candidates.extend(self.merged_by_git(trees, clean)?);
        }
        let (mut edits, mut conflicts) = (Vec::new(), Vec::new());
        for (mut conflict, by_git) in candidates {
            if let Some(entry) = files.settle(&mut conflict, by_git)? {
                edits.push((conflict.paths[0].clone(), Some(entry)));
                continue;
            }
            for path in &conflict.paths {
                let unchanged = conflict.stages[1].filter(|_| by_git.is_some());
                edits.push((path.clone(), self.repo.entry_at(ours, path)?.or(unchanged)));
            }
            conflicts.push(conflict);
        }
        Ok((self.edit(merged.tree, &edits)?, conflicts))
    }

    fn edit(&self, tree: Oid, edits: &[TreeEdit]) -> Result<Oid> {
        self.repo.edit(tree, edits.iter().map(|(path, entry)| (&path[..], *entry)))
    }

    /// Those of `changes` to our tree that git made out of both sides' versions, each as the
    /// conflict that it may turn out to be, and with git's result.
    fn merged_by_git(
        &self,
        trees: [Oid; 3],
        changes: Vec<Change>,
    ) -> Result<Vec<(TreeConflict, Option<Entry>)>> {
        let (mut found, mut renames) = (Vec::new(), [None, None]);
        for Change { path, new, .. } in changes {
            let at = |tree: usize, path: &[u8]| self.repo.entry_at(trees[tree], path);
            let Some(new) = new.filter(Entry::is_file) else { continue };
            let mut stages = [None, None, at(2, &path)?];
            if stages[2].is_some_and(|it| it.id == new.id) {
                continue;
            }
            (stages[0], stages[1]) = (at(0, &path)?, at(1, &path)?);
            if stages[0].is_none() {
                let side = usize::from(stages[1].is_none());
                if renames[side].is_none() {
                    renames[side] = Some(self.repo.renames(trees[0], trees[side + 1])?);
                }
                if let Some((old, _)) = renames[side].iter().flatten().find(|it| it.1 == path) {
                    stages = [at(0, old)?, stages[1].or(at(1, old)?), stages[2].or(at(2, old)?)];
                }
            }
            if stages[1..].iter().all(|side| side.is_some_and(|it| it.id != new.id)) {
                found.push((TreeConflict::of_content(path, stages), Some(new)));
            }
        }
        Ok(found)
    }

    /// Git reads attributes from the folder it runs in, so it gets one that has the target's.
    pub(super) fn merge_dir<'c>(
        &self,
        paths: impl IntoIterator<Item = &'c [u8]>,
    ) -> Result<(Checkout, Option<TempDir>)> {
        let (mut wanted, mut dirs) = (Vec::new(), Vec::new());
        let mut as_checked_out = self.checkout.root.is_dir();
        for (path, entry) in self.repo.attributes_for(self.target, paths)? {
            let content = entry.map(|entry| self.repo.blob(entry.id)).transpose()?;
            as_checked_out &= fs::read(self.checkout.file(&path)).ok() == content;
            dirs.push(BString::from(leading_dirs(&path).last().unwrap_or_default()));
            wanted.extend(content.map(|content| (path, content)));
        }
        if as_checked_out {
            return Ok((self.checkout.clone(), None));
        }
        let scratch = tempfile::tempdir().at(std::env::temp_dir())?;
        let merge_dir = self.checkout.with_root(scratch.path());
        wanted
            .iter()
            .try_for_each(|(path, content)| files::write(&merge_dir.file(path), content))?;
        let is_driver = |key: &BString| key.starts_with(b"merge.") && key.ends_with(b".driver");
        if self.repo.config.all().any(|(key, _)| is_driver(key)) {
            self.link_files(&merge_dir, &dirs)?;
        }
        Ok((merge_dir, Some(scratch)))
    }

    /// Shows the checkout's files in `merge_dir`, since a merge driver may be one of them. Only
    /// `dirs` are real folders there, and their attributes stay the target's.
    fn link_files(&self, merge_dir: &Checkout, dirs: &[BString]) -> Result<()> {
        for dir in dirs {
            fs::create_dir_all(merge_dir.file(dir)).at(&merge_dir.root)?;
        }
        for dir in dirs {
            for child in files::children(&self.checkout.file(dir))? {
                let link = merge_dir.file(dir).join(child.file_name().unwrap_or_default());
                if !link.ends_with(".gitattributes") && !files::exists(&link)? {
                    std::os::unix::fs::symlink(child, &link).at(&link)?;
                }
            }
        }
        Ok(())
    }

    /// Gathers what git says about each path into one conflict.
    fn conflicts(&self, merged: &TreeMerge) -> Result<Vec<TreeConflict>> {
        let mut conflicts: Vec<TreeConflict> = Vec::new();
        let mut seen = BTreeSet::new();
        let mut said: Vec<_> = merged
            .messages
            .iter()
            .map(|message| (kind_of(&message.label), message.paths.clone()))
            .collect();
        // The most telling message about a path comes first, and no unmerged path goes unreported.
        said.sort_by_key(|(kind, _)| {
            matches!(kind, ConflictKind::Content | ConflictKind::ModifyDelete)
        });
        said.extend(merged.unmerged.keys().map(|path| (ConflictKind::Content, vec![path.clone()])));
        for (mut kind, mut paths) in said.into_iter().filter(|(_, paths)| !paths.is_empty()) {
            let is_new = paths.iter().all(|path| !seen.contains(path));
            seen.extend(paths.iter().cloned());
            if !is_new {
                continue;
            }
            // Git moves a file aside under a longer name, which means nothing to the reader.
            if matches!(kind, ConflictKind::FileDirectory) {
                paths.sort_by_key(|path| path.len());
            } else if kind == ConflictKind::DirectoryRename && paths.len() == 2 {
                paths.reverse();
            }
            let stages = paths
                .iter()
                .find_map(|path| merged.unmerged.get(path))
                .copied()
                .unwrap_or_default();
            if kind == ConflictKind::Content && stages.iter().flatten().any(Entry::is_submodule) {
                kind = ConflictKind::Submodule;
            } else if kind == ConflictKind::Content && stages[0].is_none() {
                kind = ConflictKind::AddAdd;
            }
            conflicts.push(TreeConflict { kind, paths, stages, refusals: Vec::new() });
        }
        if conflicts.is_empty() && !merged.clean {
            return Err(crate::Error::git(
                "git merge-tree",
                "it found a conflict and named no path",
            ));
        }
        Ok(conflicts)
    }

    /// The conflicting lines of three versions of a file; none if it is not text.
    pub fn hunks(&self, stages: Stages, refusals: &[Refusal]) -> Result<Vec<Hunk>> {
        let hunks =
            |texts: [Vec<u8>; 3]| lines::hunks(texts.each_ref().map(Vec::as_slice), refusals);
        Ok(self.texts(stages)?.map_or_else(Vec::new, hunks))
    }

    /// Their file with markers of `size` around a conflict, also where git would put none.
    pub fn with_markers(&self, conflict: &TreeConflict, size: usize) -> Result<Option<Entry>> {
        let (Some(texts), Some(theirs)) = (self.texts(conflict.stages)?, conflict.stages[2]) else {
            return Ok(None);
        };
        let text =
            lines::with_markers(texts.each_ref().map(Vec::as_slice), &conflict.refusals, size);
        let mode = merged_mode(conflict.stages).unwrap_or(theirs.mode);
        Ok(Some(Entry { mode, id: self.repo.write_blob(&text)? }))
    }

    pub(super) fn texts(&self, stages: Stages) -> Result<Option<[Vec<u8>; 3]>> {
        let mut texts: [Vec<u8>; 3] = Default::default();
        for (text, entry) in
            texts.iter_mut().zip(stages).filter_map(|(text, entry)| Some((text, entry?)))
        {
            if !entry.is_file() || self.repo.blob_size(entry.id)? > MOST_BYTES {
                return Ok(None);
            }
            *text = self.repo.blob(entry.id)?;
        }
        Ok(Some(texts).filter(|texts| !texts.iter().any(|text| lines::is_binary(text))))
    }
}

/// `None` if a side lacks the file.
pub(super) fn merged_mode([base, ours, theirs]: Stages) -> Option<u32> {
    let (ours, theirs) = (ours?.mode, theirs?.mode);
    Some(if base.is_some_and(|base| base.mode == ours) { theirs } else { ours })
}

/// Whether git would simply take both sets of changes. With no deletion there is no rename to
/// follow, so it is enough that no path of one side is, or leads to, a path of the other.
pub(super) fn are_independent(ours: &[Change], theirs: &[Change]) -> bool {
    let has = |changes: &[Change], path: &[u8]| {
        changes.binary_search_by(|change| change.path[..].cmp(path)).is_ok()
    };
    let avoid = |one: &[Change], other: &[Change]| {
        one.iter().all(|change| {
            change.new.is_some()
                && !has(other, &change.path)
                && !leading_dirs(&change.path).any(|dir| has(other, dir))
        })
    };
    avoid(ours, theirs) && avoid(theirs, ours)
}

fn kind_of(label: &str) -> ConflictKind {
    let kinds = [
        ("submodule", ConflictKind::Submodule),
        ("binary", ConflictKind::Binary),
        ("dir", ConflictKind::DirectoryRename),
        ("rename", ConflictKind::Rename),
        ("modify/delete", ConflictKind::ModifyDelete),
    ];
    if label.contains("file/directory") || label.contains("distinct modes") {
        return ConflictKind::FileDirectory;
    }
    kinds
        .into_iter()
        .find(|(word, _)| label.contains(word))
        .map_or(ConflictKind::Content, |(_, kind)| kind)
}
