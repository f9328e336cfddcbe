//! What has changed, since a run started, in all that its worktrees share with the user's checkout.
//!
//! Nothing tells the owner's change from an implementer's, so these are notes. While nothing has
//! changed, only files are read, unless the refs are in a reftable.

use std::collections::HashSet;

use crate::context::Context;
use crate::error::Result;
use crate::git::ReflogEntry;
use crate::merge::LandMode;
use crate::process::environment::active_virtualenvs;
use crate::report::watch;
use crate::state::Run;
use crate::store::{Baseline, Landing};
use crate::system::Timestamp;
use crate::system::files::as_bytes;

/// How things stand for a run that is about to start. With `is_at_origin`, its target is known to
/// be at its origin.
pub(crate) fn baseline(cx: &Context, run: &Run, is_at_origin: bool) -> Result<Baseline> {
    let (repo, checkout, branch) = (&cx.repo, &run.target.checkout, run.target.branch.as_deref());
    let tip = if is_at_origin { None } else { repo.tip_of(branch, checkout)? };
    let mut stash = repo.stash_entries()?;
    stash.retain(|entry| repo.has_commit(entry.to).unwrap_or(false));
    Ok(Baseline {
        at: Timestamp::now(),
        tip: tip.unwrap_or(run.origin),
        last_move: repo.moves(branch, checkout, None, 1)?.pop(),
        stash,
        settings: repo.settings(checkout)?,
        virtualenvs: active_virtualenvs().iter().map(|dir| as_bytes(dir).into()).collect(),
    })
}

/// Notes the changes, also for a run that has just ended. It cannot fail, since a result may have
/// landed.
pub(crate) fn tell_changes(cx: &Context, run: &Run) {
    let tell = |what: &str, notes: Result<Vec<String>>| {
        let notes = notes.unwrap_or_else(|it| vec![watch::not_watched(what, &it.to_string())]);
        notes.into_iter().for_each(|note| cx.note(note));
    };
    match cx.store.baseline(run) {
        Ok(None) => {}
        Ok(Some(baseline)) => {
            tell("the stash", lost_stash_entries(cx, &baseline));
            tell("the config", changed_settings(cx, &baseline));
            tell("the target", gained_commits(cx, run, &baseline).map(Vec::from_iter));
        }
        Err(error) => tell("the repository", Err(error)),
    }
}

fn lost_stash_entries(cx: &Context, baseline: &Baseline) -> Result<Vec<String>> {
    if baseline.stash.is_empty() {
        return Ok(Vec::new());
    }
    let now = cx.repo.stash_entries()?;
    // The oldest is first, so that storing them in turn keeps their order.
    let lost = baseline.stash.iter().rev().filter(|entry| now.iter().all(|it| it.to != entry.to));
    Ok(lost.map(|entry| watch::stash_entry_gone(&entry.to.short(), &entry.message)).collect())
}

fn changed_settings(cx: &Context, Baseline { settings, .. }: &Baseline) -> Result<Vec<String>> {
    let (keys, hooks) = (cx.repo.changed_keys(settings)?, cx.repo.changed_hooks(settings));
    let keys = (!keys.is_empty()).then(|| watch::config_changed(keys));
    Ok(keys.into_iter().chain((!hooks.is_empty()).then(|| watch::hooks_changed(hooks))).collect())
}

fn gained_commits(cx: &Context, run: &Run, baseline: &Baseline) -> Result<Option<String>> {
    let (repo, checkout, branch) = (&cx.repo, &run.target.checkout, run.target.branch.as_deref());
    if branch.is_none() && (cx.user_checkout(run) != *checkout || checkout.branch()?.is_some()) {
        return Ok(None);
    }
    if let Some(since) = &baseline.last_move
        && repo
            .moves(branch, checkout, Some(since), usize::MAX)?
            .iter()
            .all(ReflogEntry::is_by_slicetree)
    {
        return Ok(None);
    }
    let Some(tip) = repo.tip_of(branch, checkout)? else { return Ok(None) };
    // `sync` merges in the branch that the target starts from.
    let source = run.target.starts_from.as_ref().map_or(Ok(None), |name| repo.resolve(name))?;
    let mut gained =
        repo.commits(tip, &Vec::from_iter(source.into_iter().chain([baseline.tip])))?;
    gained.retain(|commit| source.is_none() || commit.parents.len() < 2);
    let is_since = |it: &Landing| it.saves.iter().any(|saved| saved.at >= baseline.at);
    let landings = cx.store.landings()?.flatten().take_while(is_since);
    for Landing { moved, .. } in landings.filter(|it| it.moved.mode == LandMode::Commit) {
        let landed = repo.commits(moved.new, &[moved.old])?;
        let landed: HashSet<_> = landed.into_iter().map(|commit| commit.id).collect();
        gained.retain(|commit| !landed.contains(&commit.id));
    }
    let messages: Vec<_> = gained.into_iter().rev().map(|commit| commit.message).collect();
    Ok((!messages.is_empty()).then(|| watch::target_gained(run.target.name(), &messages)))
}
