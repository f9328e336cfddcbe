//! New symbolic links that work only while this machine's checkouts are where they are.

use std::fs;
use std::path::{Component, Path};

use crate::error::Result;
use crate::git::{Change, Entry};
use crate::inspect::{Inspection, Work};
use crate::report::{Cause, Problem};
use crate::system::files::{as_bytes, as_path, name_of};
use crate::worktree::place::main_folder;

/// The problem of a change that makes a link to a checkout or worktree from outside.
pub(super) fn problem(
    view: &Inspection<'_>,
    work: &Work,
    change: &Change,
) -> Result<Option<Problem>> {
    let Some(link) = change.new.filter(|entry| entry.mode == Entry::LINK) else {
        return Ok(None);
    };
    let (repo, run) = (&view.cx.repo, view.run);
    let target = as_path(&repo.blob(link.id)?).to_owned();
    let root = work.root().unwrap_or(&view.target.checkout.root);
    let mut place = root.join(as_path(&change.path));
    place.pop();

    // Only the link's own text counts. One that stays in the tree means the same everywhere.
    let (mut has_left, mut outside) = (false, Vec::new());
    for part in target.components() {
        match part {
            Component::ParentDir => drop(place.pop()),
            other => place.push(other),
        }
        has_left |= !place.starts_with(root);
        if has_left && matches!(part, Component::Normal(_)) {
            place = fs::canonicalize(&place).unwrap_or(place);
            outside.push(place.clone());
        }
    }
    if outside.is_empty() {
        return Ok(None);
    }

    let mut roots = vec![repo.shared_dir.clone()];
    roots.extend(repo.checkouts()?.into_iter().map(|checkout| checkout.root));
    // The run's worktrees come and go, so they are also known by their names.
    let prefix = format!("{}.{}.", name_of(&main_folder(repo, &run.target.checkout)), run.name());
    let is_ours = |place: &Path| {
        roots.iter().any(|root| place.starts_with(root))
            || as_bytes(place).starts_with(as_bytes(&run.root.join(&prefix)))
    };
    let problem = Cause::AbsoluteLink { target }.of([work.name()]).on(&change.path).within(root);
    Ok(outside.iter().any(|place| is_ours(place)).then_some(problem))
}
