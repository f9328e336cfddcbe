//! What of the user's stands in the way of a change to a checkout, and how to set it aside.

use std::path::PathBuf;

use bstr::BString;

use super::Judge;
use super::blocked::{blocked, git_in, unfinished};
use crate::coordinator::work::Work;
use crate::error::Result;
use crate::git::{Checkout, Oid};
use crate::merge::{LandMode, Obstacle, ObstacleKind, UpdatePlan};
use crate::report::{Finding, quote, quote_path};
use crate::system::files::as_path;

/// What keeps the files of a checkout from being changed.
pub(in crate::coordinator) fn in_the_way(
    checkout: &Checkout,
    survey: &UpdatePlan,
) -> Result<Vec<Finding>> {
    if let Some(finding) = unfinished(checkout, &checkout.root.display().to_string())? {
        return Ok(vec![finding]);
    }
    let overlooked =
        if survey.obstacles.is_empty() { Vec::new() } else { checkout.hidden_from_status()? };
    Ok(survey.obstacles.iter().map(|obstacle| describe(checkout, obstacle, &overlooked)).collect())
}

fn describe(
    checkout: &Checkout,
    Obstacle { path, kind }: &Obstacle,
    overlooked: &[(BString, &str)],
) -> Finding {
    let (git, file, root) =
        (git_in(checkout), quote_path(&checkout.file(path)), checkout.root.display());
    // `git stash` passes over a file that git was told to overlook.
    let reveal: String = overlooked
        .iter()
        .filter(|(overlooked, _)| overlooked == path)
        .map(|(_, option)| format!("{git} update-index {option} -- {} && ", quote(path)))
        .collect();
    let finding = match kind {
        ObstacleKind::Staged | ObstacleKind::Edited => blocked(
            format!("{path} has uncommitted changes in {root}, which would be overwritten"),
            format!(
                "commit them, or set them aside with `{reveal}{git} --literal-pathspecs stash push -- {}`; then repeat the command",
                quote(path)
            ),
        ),
        ObstacleKind::Untracked => blocked(
            format!("{path} in {root} is not tracked, and would be overwritten"),
            format!(
                "move it away with `mv -n {file} {}`; then repeat the command",
                quote_path(&refuge(checkout, path))
            ),
        ),
        ObstacleKind::Unmerged => blocked(
            format!("{path} has an unresolved conflict in {root}"),
            format!(
                "resolve it, then `{git} --literal-pathspecs add -- {}`; then repeat the command",
                quote(path)
            ),
        ),
        ObstacleKind::ReadOnlyDir => blocked(
            format!("{file} is not writable"),
            format!("`chmod u+w {file}`; then repeat the command"),
        ),
    };
    finding.on(path)
}

/// A free name for `path` at the top of the checkout. Its own folder may be what has to go.
fn refuge(checkout: &Checkout, path: &[u8]) -> PathBuf {
    let mut name = as_path(path).file_name().unwrap_or_default().to_owned();
    loop {
        name.push(".local");
        let place = checkout.root.join(&name);
        if place.symlink_metadata().is_err() {
            return place;
        }
    }
}

impl Judge<'_> {
    /// What is in the way of `tree` wherever the target is checked out.
    pub(super) fn checkout_findings(
        &self,
        slices: &[String],
        tree: Oid,
        reach: LandMode,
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
            let survey = UpdatePlan::of(repo, checkout, &changes, reach != LandMode::Files)?;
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
}
