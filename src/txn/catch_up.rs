//! Bringing a branch that a run makes up to date with the one that it starts from.

use super::StateLock;
use crate::error::Result;
use crate::git::{Draft, RefUpdates};
use crate::inspect::TargetState;
use crate::report::{note, quote};
use crate::state::Run;

/// Gives the target what its starting branch has gained, as `git merge` would. One that is checked
/// out, or would conflict, is left to the user.
pub(crate) fn target(lock: &StateLock<'_>, run: &Run) -> Result<()> {
    let (cx, repo) = (lock.cx, &lock.cx.repo);
    let Some(source) = &run.target.starts_from else { return Ok(()) };
    let target = TargetState::of(cx, run, None)?;
    let Some(gained) = repo.resolve(source)?.filter(|_| target.problem.is_none()) else {
        return Ok(());
    };
    if repo.is_ancestor(gained, target.tip)? || !repo.is_ancestor(run.origin, gained)? {
        return Ok(());
    }
    let (name, source) = (target.name(), source.splitn(3, '/').last().unwrap_or(source));
    let leave = |why| {
        cx.note(note::target_lacks(name, &quote(source), why));
        Ok(())
    };
    if !target.checkouts(repo)?.is_empty() {
        return leave("it is checked out");
    }
    let mut new = gained;
    if !repo.is_ancestor(target.tip, gained)? {
        let merged = repo.merge_commits(&target.checkout, target.tip, gained)?;
        if !merged.clean {
            return leave("they conflict");
        }
        let message = format!("Merge branch '{source}' into {name}\n").into();
        let draft =
            Draft { tree: merged.tree, parents: vec![target.tip, gained], message, author: None };
        new = repo.users_commit(&target.checkout, &draft)?;
    }
    let mut updates = RefUpdates::default();
    updates.advance(Some(name), (!target.is_missing).then_some(target.tip), new);
    lock.update_refs(&updates, &format!("take in {source}"))?;
    cx.note(format!("{name} now has what {source} has gained"));
    Ok(())
}
