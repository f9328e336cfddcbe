//! States of a worktree, or of the user's checkout, in which nothing should land.

use bstr::BString;

use super::Judge;
use crate::coordinator::work::Work;
use crate::error::Result;
use crate::git::{Change, Checkout, Oid};
use crate::merge::{Obstacle, ObstacleKind, Reach, Survey, lines};
use crate::report::{Finding, FindingKind, quote, quote_path};
use crate::system::{Stamp, files};
use crate::worktree::{Snapshot, rescue};

fn blocked(message: String, hint: String) -> Finding {
    Finding::new(FindingKind::Blocked, message, hint)
}

fn git_in(checkout: &Checkout) -> String {
    format!("git -C {}", quote_path(&checkout.root))
}

/// A finding if a merge, a rebase or the like was begun in the checkout and not finished.
fn unfinished(checkout: &Checkout, who: &str) -> Result<Option<Finding>> {
    let git = git_in(checkout);
    Ok(checkout.unfinished()?.map(|command| {
        let finish = if command == "merge" { format!("{git} commit --no-edit") } else { format!("{git} {command} --continue") };
        let hint = format!("resolve any conflicts, then `{git} add -u && {finish}`; or give it up: `{git} {command} --abort`");
        blocked(format!("{who} is in the middle of a {command}"), hint)
    }))
}

/// What keeps the files of a checkout from being changed.
pub(in crate::coordinator) fn in_the_way(
    checkout: &Checkout,
    survey: &Survey,
) -> Result<Vec<Finding>> {
    if let Some(finding) = unfinished(checkout, &checkout.root.display().to_string())? {
        return Ok(vec![finding]);
    }
    Ok(survey
        .obstacles
        .iter()
        .map(|obstacle| describe(checkout, obstacle))
        .collect())
}

fn describe(checkout: &Checkout, Obstacle { path, kind }: &Obstacle) -> Finding {
    let (git, file, root) = (
        git_in(checkout),
        quote_path(&checkout.file(path)),
        checkout.root.display(),
    );
    let finding = match kind {
        ObstacleKind::Staged | ObstacleKind::Edited => blocked(
            format!("{path} has uncommitted changes in {root}, which would be overwritten"),
            format!(
                "commit them, or set them aside with `{git} --literal-pathspecs stash push -- {}`; then repeat the command",
                quote(path)
            ),
        ),
        ObstacleKind::Untracked => blocked(
            format!("{path} in {root} is not tracked, and would be overwritten"),
            format!("move it away with `mv -n {file} {file}.local`; then repeat the command"),
        ),
        ObstacleKind::ReadOnlyDir => blocked(
            format!("{file} is not writable"),
            format!("`chmod u+w {file}`; then repeat the command"),
        ),
    };
    finding.on(path)
}

impl Judge<'_> {
    /// What is in the way of `tree` wherever the target is checked out.
    pub(super) fn checkout_findings(
        &self,
        slices: &[String],
        tree: Oid,
        reach: Reach,
    ) -> Result<Vec<Finding>> {
        let (repo, ground) = (&self.coordinator.repo, self.ground);
        let changes = repo.diff(ground.tree, tree)?;
        let mut findings = Vec::new();
        for checkout in self
            .coordinator
            .checkouts_of(ground.branch.as_deref(), &ground.home)?
            .iter()
            .filter(|_| !changes.is_empty())
        {
            let survey = Survey::of(repo, checkout, &changes, reach != Reach::Files)?;
            findings.extend(self.blame(slices, in_the_way(checkout, &survey)?));
        }
        Ok(findings)
    }

    /// Names, in each finding about a path, the slices whose changes it stands in the way of.
    pub fn blame(&self, slices: &[String], findings: Vec<Finding>) -> Vec<Finding> {
        let blame = |finding: Finding| {
            let Some(path) = finding.path.clone() else {
                return finding;
            };
            finding.of(self
                .changed(slices)
                .filter(|work| work.touches(path.as_bytes()))
                .map(Work::name))
        };
        findings.into_iter().map(blame).collect()
    }

    pub fn blocked(&self, work: &Work) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        if let Some((checkout, snapshot)) = &work.found {
            findings = self.worktree_state(work, checkout, snapshot)?;
            findings.extend(self.ignored_but_owned(work, checkout)?);
        }
        for change in &work.changes {
            findings.extend(self.markers(work, change)?);
            findings.extend(self.submodule(work, change)?);
        }
        Ok(findings
            .into_iter()
            .map(|finding| finding.of([work.name()]))
            .collect())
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
        findings.extend(
            snapshot
                .nested
                .iter()
                .map(|path| nested(name, Some(checkout), path)),
        );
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
        for path in self
            .run
            .planned(work.name())?
            .files
            .plain_paths()
            .map(BString::from)
        {
            let Some((stamp, worktree)) =
                Stamp::of(&checkout.file(&path))?.zip(work.record.worktree.as_ref())
            else {
                continue;
            };
            let through_link =
                files::leading_dirs(&path).any(|dir| checkout.file(dir).is_symlink());
            if stamp.is_dir()
                || through_link
                || rescue::is_furnishing(worktree, &stamp)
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
            Some(entry) => self
                .coordinator
                .repo
                .stream_blob(entry.id, lines::conflict_markers),
            None => Ok(Vec::new()),
        };
        let now = markers(change.new)?;
        if now.is_empty() {
            return Ok(None);
        }
        let source = work
            .renames
            .iter()
            .find(|(_, new)| *new == change.path)
            .and_then(|(old, _)| work.change(old));
        let site = work
            .found
            .as_ref()
            .map_or(&self.ground.home, |(checkout, _)| checkout);
        if now.len() <= markers(source.unwrap_or(change).old)?.len()
            || site.has_attribute(&change.path, "conflict-marker-size")?
        {
            return Ok(None);
        }
        let hint = "resolve the conflict and delete the markers; if they are meant, give the file a `conflict-marker-size` in .gitattributes";
        let finding = blocked(
            format!("{} left conflict markers in {}", work.name(), change.path),
            hint.into(),
        )
        .on(&change.path);
        Ok(Some(Finding {
            line: now.first().copied(),
            ..finding
        }))
    }

    /// A link to a commit lands only for a declared submodule, and only if the commit will last.
    fn submodule(&self, work: &Work, change: &Change) -> Result<Option<Finding>> {
        let Some(link) = change.new.filter(|entry| entry.is_submodule()) else {
            return Ok(None);
        };
        let (name, path) = (work.name(), &change.path);
        if !self
            .coordinator
            .repo
            .declared_submodules(work.tree)?
            .contains(path)
        {
            return Ok(Some(nested(
                name,
                work.found.as_ref().map(|(checkout, _)| checkout),
                path,
            )));
        }
        let safe = match self.submodule_sides(work, path)? {
            (_, Some(users)) if users.has(link.id)? => true,
            (Some(own), Some(_)) => own.has(link.id)?,
            (Some(own), None) => own.is_pushed(link.id)?,
            (None, _) => false,
        };
        let hint = format!(
            "push that commit from the submodule in the slice's worktree, or fetch it into {}",
            quote_path(&self.ground.home.file(path))
        );
        Ok((!safe).then(|| {
            blocked(
                format!(
                    "{name} points submodule {path} at commit {}, which nobody else has",
                    link.id.short()
                ),
                hint,
            )
            .on(path)
        }))
    }

    /// The submodule in the slice's worktree and in the user's checkout.
    fn submodule_sides(
        &self,
        work: &Work,
        path: &[u8],
    ) -> Result<(Option<Checkout>, Option<Checkout>)> {
        let own = work
            .found
            .as_ref()
            .map_or(Ok(None), |(checkout, _)| Checkout::at(&checkout.file(path)))?;
        Ok((own, Checkout::at(&self.ground.home.file(path))?))
    }

    /// Copies the commits that slices made in submodules to the user's, where they outlive the worktrees.
    pub(super) fn keep_submodule_commits(&self, slices: &[String]) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for work in self.changed(slices) {
            for (path, link) in work.changes.iter().filter_map(|change| {
                Some((
                    &change.path,
                    change.new.filter(|entry| entry.is_submodule())?,
                ))
            }) {
                if let (Some(own), Some(users)) = self.submodule_sides(work, path)?
                    && own.has(link.id)?
                    && !users.is_pushed(link.id)?
                {
                    let name = format!("refs/slicetree/kept/{}", link.id);
                    users.fetch(&own, link.id, Some(&name))?;
                    notes.push(format!("submodule {path} has the commit of {} as {name}; run `git submodule update`, and push it from there", work.name()));
                }
            }
        }
        Ok(notes)
    }
}

fn nested(slice: &str, checkout: Option<&Checkout>, path: &BString) -> Finding {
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
