//! States of a worktree in which nothing should land.

use bstr::BString;

use super::Judge;
use crate::coordinator::work::Work;
use crate::error::Result;
use crate::git::{Change, Checkout};
use crate::merge::lines;
use crate::report::{Finding, FindingKind, quote, quote_path};
use crate::system::{FileStat, files};
use crate::worktree::{Snapshot, rescue};

pub(super) fn blocked(message: String, hint: String) -> Finding {
    Finding::new(FindingKind::Blocked, message, hint)
}

pub(super) fn git_in(checkout: &Checkout) -> String {
    format!("git -C {}", quote_path(&checkout.root))
}

/// A finding if a merge, a rebase or the like was begun in the checkout and not finished.
pub(super) fn unfinished(checkout: &Checkout, who: &str) -> Result<Option<Finding>> {
    let git = git_in(checkout);
    Ok(checkout.unfinished()?.map(|command| {
        let finish = if command == "merge" { format!("{git} commit --no-edit") } else { format!("{git} {command} --continue") };
        let hint = format!("resolve any conflicts, then `{git} add -u && {finish}`; or give it up: `{git} {command} --abort`");
        blocked(format!("{who} is in the middle of a {command}"), hint)
    }))
}

impl Judge<'_> {
    pub fn blocked(&self, work: &Work) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        if let Some((checkout, snapshot)) = &work.found {
            findings = self.worktree_state(work, checkout, snapshot)?;
            findings.extend(self.ignored_but_owned(work, checkout)?);
            if findings.is_empty() {
                findings.extend(self.behind_fork(work, checkout)?);
            }
        }
        for change in &work.changes {
            findings.extend(self.unfit(work, change)?);
        }
        Ok(findings.into_iter().map(|finding| finding.of([work.name()])).collect())
    }

    /// What is wrong with the content of one change.
    pub(super) fn unfit(&self, work: &Work, change: &Change) -> Result<Vec<Finding>> {
        let mut findings = self.link_findings(work, change)?;
        findings.extend(self.markers(work, change)?);
        Ok(findings)
    }

    /// A slice that moved to older history differs from its fork by what it merely lacks, and
    /// landing that would take it out of the target.
    fn behind_fork(&self, work: &Work, checkout: &Checkout) -> Result<Option<Finding>> {
        let (repo, fork) = (&self.coordinator.repo, work.record.fork);
        if work.changes.is_empty() || work.head == fork {
            return Ok(None);
        }
        // Committing, even over the fork, leaves the files as they are.
        let steps = checkout.reflog(None)?;
        let only_committed = !steps.is_empty() && steps.iter().all(|step| step.is_commit());
        // The snapshot that landed, or the union of two forks, is in no history.
        let commit = repo.commit(fork)?;
        let is_derived =
            commit.is_private() && (work.record.landed.is_some() || commit.parents.len() > 1);
        if only_committed || is_derived {
            return Ok(None);
        }
        let Some(shared) = repo.merge_base(fork, work.head)?.filter(|shared| *shared != fork)
        else {
            return Ok(None);
        };
        let (merged, clashes) =
            self.merger().merge(repo.tree_of(shared)?, work.tree, work.fork_tree)?;
        let lacking = repo.diff(work.tree, merged)?.into_iter().map(|change| change.path);
        let mut paths = lacking.chain(clashes.into_iter().flat_map(|clash| clash.paths));
        Ok(paths.next().map(|path| {
            let (name, fork) = (work.name(), fork.short());
            let message = format!("{name} left commit {fork}, which it started from, and would take back what that has in {path}");
            let hint = format!("commit its work, then `{} merge --no-edit {fork}`", git_in(checkout));
            blocked(message, hint).on(path)
        }))
    }

    fn worktree_state(
        &self,
        work: &Work,
        checkout: &Checkout,
        snapshot: &Snapshot,
    ) -> Result<Vec<Finding>> {
        let (name, git) = (work.name(), git_in(checkout));
        let mut findings = Vec::from_iter(unfinished(checkout, name)?);
        if findings.is_empty() {
            let unresolved = |path| {
                blocked(
                    format!("{name} has an unresolved conflict in {path}"),
                    format!("resolve it, then `{git} add -u`"),
                )
                .on(path)
            };
            findings.extend(snapshot.unmerged.iter().map(unresolved));
        }
        findings.extend(snapshot.nested.iter().map(|path| nested(name, Some(checkout), path)));
        findings.extend(snapshot.refused.iter().map(|path| {
            let message = format!(
                "{name} wrote {path}, a name that git does not allow, so it would not land"
            );
            blocked(message, "rename or delete it".into()).on(path)
        }));
        for (path, _) in &snapshot.submodules {
            if Checkout::at(&checkout.file(path))?
                .map_or(Ok(true), |submodule| submodule.has_uncommitted())?
            {
                let hint = format!(
                    "commit them in {}, with the submodule checked out, or take them back",
                    quote_path(&checkout.file(path))
                );
                findings.push(blocked(format!("{name} has uncommitted changes inside submodule {path}, which cannot land"), hint).on(path));
            }
        }
        Ok(findings)
    }

    /// A file that the slice was asked for by name, and that would silently not land.
    fn ignored_but_owned(&self, work: &Work, checkout: &Checkout) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for path in self.run.planned(work.name())?.files.plain_paths().map(BString::from) {
            let Some((stamp, worktree)) =
                FileStat::of(&checkout.file(&path))?.zip(work.record.worktree.as_ref())
            else {
                continue;
            };
            let through_link =
                files::leading_dirs(&path).any(|dir| checkout.file(dir).is_symlink());
            if stamp.is_dir()
                || through_link
                || rescue::is_generated(worktree, &stamp)
                || self.coordinator.repo.entry_at(work.files, &path)?.is_some()
            {
                continue;
            }
            let hint = if work.was_copied(&path) {
                format!(
                    "a file that .worktreeinclude copied never lands; take it out of `files`, then `{} amend`",
                    self.program
                )
            } else {
                format!(
                    "if it should land, `{} --literal-pathspecs add -f -- {}`; if not, delete it",
                    git_in(checkout),
                    quote(&path)
                )
            };
            findings.push(
                blocked(
                    format!(
                        "{} wrote {path}, but git ignores it, so it would not land",
                        work.name()
                    ),
                    hint,
                )
                .on(&path),
            );
        }
        Ok(findings)
    }

    fn markers(&self, work: &Work, change: &Change) -> Result<Option<Finding>> {
        let markers = |entry: Option<crate::git::Entry>| match entry.filter(|entry| entry.is_file())
        {
            Some(entry) => self.coordinator.repo.stream_blob(entry.id, lines::conflict_markers),
            None => Ok(Vec::new()),
        };
        let mut now = markers(change.new)?;
        if now.is_empty() {
            return Ok(None);
        }
        let source = work
            .renames
            .iter()
            .find(|(_, new)| *new == change.path)
            .and_then(|(old, _)| work.change(old));
        let site = work.found.as_ref().map_or(&self.ground.home, |(checkout, _)| checkout);
        let (size, before) =
            (site.marker_size(&change.path)?, markers(source.unwrap_or(change).old)?);
        now.retain(|marker| marker.size == size);
        if now.len() <= before.iter().filter(|marker| marker.size == size).count() {
            return Ok(None);
        }
        let hint = "resolve the conflict and delete the markers; if they are meant, give the file another conflict-marker-size in .gitattributes";
        let finding = blocked(
            format!("{} left conflict markers in {}", work.name(), change.path),
            hint.into(),
        )
        .on(&change.path);
        Ok(Some(Finding { line: now.first().map(|marker| marker.line), ..finding }))
    }
}

pub(super) fn nested(slice: &str, checkout: Option<&Checkout>, path: &BString) -> Finding {
    let place = checkout.map_or_else(|| quote(path), |checkout| quote_path(&checkout.file(path)));
    let hint = format!(
        "move {place} out of the worktree, or delete its .git and stage its files to make them part of the slice"
    );
    blocked(
        format!("{slice} has a git repository of its own at {path}, whose files would not land"),
        hint,
    )
    .on(path)
}
