//! Merging slices onto the target one after another, and saying who conflicts with whom.

use std::path::Path;

use super::Judge;
use crate::coordinator::work::Work;
use crate::error::Result;
use crate::git::Oid;
use crate::merge::TreeConflict;
use crate::report::{Conflict, ConflictKind, Finding, FindingKind, quote, quote_path};

pub(in crate::coordinator) struct Composed {
    /// A stand-in for the result, with one commit for each step.
    pub commit: Oid,
    pub tree: Oid,
    /// Each changed slice, with the tree once it is merged.
    pub steps: Vec<(String, Oid)>,
    pub findings: Vec<Finding>,
    /// The slices of which something is missing from the tree, because it conflicts.
    pub conflicted: Vec<String>,
}

/// The command that concludes a merge in the worktree at `root`.
pub(in crate::coordinator) fn conclusion(root: &Path) -> String {
    format!("git -C {0} add -A && git -C {0} commit --no-edit", quote_path(root))
}

impl Judge<'_> {
    pub fn compose(&self, slices: &[String]) -> Result<Composed> {
        let (commit, tree) = (self.ground.onto, self.ground.tree);
        let mut composed = Composed {
            commit,
            tree,
            steps: Vec::new(),
            findings: Vec::new(),
            conflicted: Vec::new(),
        };
        for work in self.changed(slices) {
            let (tree, clashes) = self.merger().merge(work.fork_tree, composed.tree, work.tree)?;
            if !clashes.is_empty() {
                composed.conflicted.push(work.name().into());
            }
            for clash in clashes {
                composed.findings.push(self.conflict(work, &clash, &composed.steps)?);
            }
            composed.tree = tree;
            composed.steps.push((work.name().into(), tree));
            composed.commit = self.coordinator.repo.private_commit(
                tree,
                &[composed.commit],
                &format!("Trial merge of slice {}", work.name()),
            )?;
        }
        Ok(composed)
    }

    /// Describes a clash of `work` with the target and the `earlier` slices.
    pub fn conflict(
        &self,
        work: &Work,
        clash: &TreeConflict,
        earlier: &[(String, Oid)],
    ) -> Result<Finding> {
        let (name, path, program) = (work.name(), &clash.paths[0], &self.program);
        let with = self.opponents(clash, earlier)?;
        let hunks = if matches!(clash.kind, ConflictKind::Content | ConflictKind::AddAdd) {
            self.merger().hunks(clash.stages)?
        } else {
            Vec::new()
        };
        let other = if with.is_empty() {
            format!("the target ({})", self.ground.name())
        } else {
            with.join(" and ")
        };
        let what = match clash.kind {
            ConflictKind::Content if hunks.is_empty() => {
                format!("changed {path} in ways that do not merge")
            }
            ConflictKind::Content => format!("changed the same lines of {path}"),
            ConflictKind::AddAdd => format!("both added {path}, differently"),
            ConflictKind::ModifyDelete => format!(
                "disagree on {path}: {} deleted it, and the other changed it",
                if clash.stages[2].is_none() { name } else { &other }
            ),
            ConflictKind::Rename => format!("disagree on where {path} goes, or whether it stays"),
            ConflictKind::DirectoryRename => {
                format!("disagree on {path}: one moved its folder, and the other put it there")
            }
            ConflictKind::FileDirectory => format!("have different kinds of thing at {path}"),
            ConflictKind::Binary => format!("both changed the binary file {path}"),
            ConflictKind::Submodule => {
                let commits = [clash.stages[2], clash.stages[1]].into_iter().flatten();
                let commits: Vec<_> = commits.map(|link| link.id.short()).collect();
                format!("moved submodule {path} to different commits, {}", commits.join(" and "))
            }
        };

        let sync = format!(
            "{program} sync {}{}",
            quote(name),
            with.iter().map(|other| format!(" --with {}", quote(other))).collect::<String>()
        );
        let root = work
            .record
            .worktree
            .as_ref()
            .map(|worktree| worktree.path.as_path())
            .unwrap_or(&self.run.root);
        let file = quote_path(&root.join(crate::system::files::as_path(path)));
        let conclude = conclusion(root);
        let hint = format!(
            "`{sync}`, resolve the conflict in {file}, then `{conclude}` and `{program} merge`"
        );
        let commands = vec![
            sync,
            format!("# resolve the conflict in {}", file.replace('\n', "\\n")),
            conclude,
            format!("{program} merge"),
        ];

        let finding =
            Finding::new(FindingKind::Conflict, format!("{name} and {other} {what}"), hint);
        let finding = finding.of(with.iter().map(String::as_str).chain([name])).on(path);
        let line = hunks.first().map(|hunk| hunk.theirs.line);
        Ok(Finding {
            line,
            conflict: Some(Conflict {
                kind: clash.kind,
                slice: name.into(),
                with,
                hunks,
                commands,
            }),
            ..finding
        })
    }

    /// The earlier slices that a clash is with: those that changed its lines, or else its paths.
    fn opponents(&self, clash: &TreeConflict, earlier: &[(String, Oid)]) -> Result<Vec<String>> {
        let (path, merger) = (&clash.paths[0], self.merger());
        let is_in_dispute = |work: &&Work| {
            // A renamed folder shows as deletions in it.
            let moved_folder = |dir| {
                clash.kind == ConflictKind::DirectoryRename
                    && work.renames.iter().any(|(old, _)| old.starts_with(dir))
            };
            clash.paths.iter().any(|path| {
                work.touches(path)
                    || crate::system::files::leading_dirs(path).last().is_some_and(moved_folder)
            })
        };
        let suspects: Vec<&Work> =
            earlier.iter().map(|(slice, _)| self.work(slice)).filter(is_in_dispute).collect();
        let clashes_with = |ours| {
            Ok::<_, crate::Error>(
                !merger.hunks([clash.stages[0], ours, clash.stages[2]])?.is_empty(),
            )
        };
        let mut guilty = Vec::new();
        for work in &suspects {
            if let Some(change) = work.change(path)
                && clashes_with(change.new)?
            {
                guilty.push(*work);
            }
        }
        if guilty.is_empty()
            && !clashes_with(self.coordinator.repo.entry_at(self.ground.tree, path)?)?
        {
            guilty = suspects;
        }
        Ok(guilty.into_iter().map(|work| work.name().into()).collect())
    }
}
