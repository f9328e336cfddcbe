//! Merging slices onto the target one after another, and saying who conflicts with whom.

use bstr::BString;

use crate::error::Result;
use crate::git::Oid;
use crate::inspect::{Inspection, Work};
use crate::merge::{Findings, MergeCache, TreeConflict};
use crate::report::{Cause, ConflictKind, MergeConflict, Problem, Resolution};
use crate::system::files::leading_dirs;

pub(crate) struct Composed {
    /// A stand-in for the result, with one commit for each step.
    pub commit: Oid,
    pub tree: Oid,
    /// Each changed slice, with the tree once it is merged.
    pub steps: Vec<(String, Oid)>,
    pub problems: Vec<Problem>,
    pub resolutions: Vec<Resolution>,
    /// The slices of which something is missing from the tree, because it conflicts.
    pub conflicted: Vec<String>,
}

/// Merges `slices` onto the commit `onto`, in their order.
pub(crate) fn compose(view: &Inspection<'_>, slices: &[String], onto: Oid) -> Result<Composed> {
    let repo = &view.cx.repo;
    let (steps, problems, resolutions, conflicted) = Default::default();
    let mut composed = Composed {
        commit: onto,
        tree: repo.tree_of(onto)?,
        steps,
        problems,
        resolutions,
        conflicted,
    };
    let mut cache = MergeCache::default();
    for work in view.changed(slices) {
        let trees = [work.fork_tree, composed.tree, work.tree];
        let (tree, conflicts, findings) = view.merger().merge_checked(trees, &mut cache)?;
        composed.resolutions.extend(tell(view, work, findings));
        composed.conflicted.extend(conflicts.first().map(|_| work.name().into()));
        let earlier: Vec<_> = composed.steps.iter().map(|(slice, _)| slice.clone()).collect();
        let needs_sync =
            conflicts.iter().flat_map(|it| &it.refusals).any(|it| it.kind.overrules_git());
        for conflict in conflicts {
            let cause = |it: Box<MergeConflict>| {
                Cause::Conflict(MergeConflict { needs_sync, ..*it }.into())
            };
            composed.problems.push(describe(view, work, &conflict, &earlier, cause)?);
        }
        composed.tree = tree;
        composed.steps.push((work.name().into(), tree));
        let message = format!("Trial merge of slice {}", work.name());
        composed.commit = repo.private_commit(tree, &[composed.commit], &message)?;
    }
    Ok(composed)
}

/// Notes the files that could not be read, and gives what was resolved as the report has it.
pub(crate) fn tell(view: &Inspection<'_>, work: &Work, findings: Findings) -> Vec<Resolution> {
    for (path, reason) in findings.unread {
        view.cx.note(format!("two sides changed {path}, whose syntax was not checked: {reason}"));
    }
    let resolution = |(path, line, declaration): (BString, _, _)| Resolution {
        path: path.to_string(),
        slice: work.name().into(),
        line,
        declaration,
    };
    findings.resolved.into_iter().map(resolution).collect()
}

/// Describes a conflict of `work` with the target and the `earlier` slices.
pub(crate) fn describe(
    view: &Inspection<'_>,
    work: &Work,
    conflict: &TreeConflict,
    earlier: &[String],
    cause: impl FnOnce(Box<MergeConflict>) -> Cause,
) -> Result<Problem> {
    let has_lines = matches!(conflict.kind, ConflictKind::Content | ConflictKind::AddAdd);
    let hunks = if has_lines {
        view.merger().hunks(conflict.stages, &conflict.refusals)?
    } else {
        Vec::new()
    };
    let sides = [2, 1].map(|stage| conflict.stages[stage].map(|entry| entry.id.short()));
    let kind = hunks
        .iter()
        .filter_map(|it| it.kind)
        .find(|it| *it != ConflictKind::Content)
        .unwrap_or(conflict.kind);
    let cause = cause(Box::new(MergeConflict { kind, hunks, sides, needs_sync: false }));
    let slices =
        opponents(view, work, conflict, earlier)?.into_iter().chain([work]).map(Work::name);
    let root = work.record.worktree().map_or(&view.run.root, |worktree| &worktree.path);
    Ok(cause.of(slices).on(&conflict.paths[0]).within(root))
}

/// The earlier slices that a conflict is with: those that changed its lines, or else its paths.
fn opponents<'a>(
    view: &'a Inspection<'_>,
    own: &Work,
    conflict: &TreeConflict,
    earlier: &'a [String],
) -> Result<Vec<&'a Work>> {
    let (path, [base, _, theirs]) = (&conflict.paths[0], conflict.stages);
    let former = own.renames.iter().find(|(_, new)| new == path).map(|(old, _)| old);
    let is_involved =
        |work: &&Work| {
            // A renamed folder shows as deletions in it.
            let moved_folder = |dir| {
                conflict.kind == ConflictKind::DirectoryRename
                    && work.renames.iter().any(|(old, _)| old.starts_with(dir))
            };
            conflict.paths.iter().chain(former).any(|path| {
                work.touches(path) || leading_dirs(path).last().is_some_and(moved_folder)
            })
        };
    let involved: Vec<&Work> = view.changed(earlier).filter(is_involved).collect();
    let mut cache = MergeCache::default();
    let mut conflicts_with = |ours| match conflict.refusals.is_empty() {
        true => view.merger().hunks([base, ours, theirs], &[]).map(|hunks| !hunks.is_empty()),
        false => view.merger().refuses(path, [base, ours, theirs], &mut cache),
    };
    let mut same_lines = Vec::new();
    for work in &involved {
        if work
            .change(path)
            .or_else(|| work.change(former?))
            .map_or(Ok(false), |change| conflicts_with(change.new))?
        {
            same_lines.push(*work);
        }
    }
    let is_target = same_lines.is_empty()
        && conflicts_with(view.cx.repo.entry_at(view.target.tree, former.unwrap_or(path))?)?;
    Ok(if same_lines.is_empty() && !is_target { involved } else { same_lines })
}
