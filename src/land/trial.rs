//! A landing worked out to its end, with nothing moved. `check` is the same code, stopped early.

use super::{commits, verify};
use crate::check::{self, contracts, obstacles, readiness, weakening};
use crate::context::KnownVerdict;
use crate::error::Result;
use crate::git::{Oid, RefUpdates};
use crate::inspect::Inspection;
use crate::merge::LandMode;
use crate::options::MergeOptions;
use crate::report::{Problem, Resolution, Verified};
use crate::txn::{StateLock, open};

/// How far a trial goes.
#[derive(Clone, Copy)]
pub(crate) struct TrialOptions {
    pub mode: LandMode,
    /// Whether to run `regenerate` and the verify commands.
    pub verify: bool,
    /// Whether to make commits, with their hooks.
    pub commits: bool,
    /// As `--no-verify` is to `git commit`.
    pub no_hooks: bool,
    /// Whether those are the commits that will land, rather than stand-ins.
    pub for_real: bool,
    /// Whether to find out which slices make the plan's verify command fail.
    pub blame: bool,
}

impl TrialOptions {
    /// All that a merge with these `options` does, short of the commits that land.
    pub fn rehearsal(view: &Inspection<'_>, options: &MergeOptions) -> Self {
        let (mode, no_hooks) = (view.target.land_mode(options.no_commit), options.no_hooks);
        Self { mode, verify: true, commits: true, no_hooks, for_real: false, blame: true }
    }
}

/// Some slices merged onto the target, and what is wrong with that.
pub(crate) struct Trial {
    pub commit: Oid,
    pub problems: Vec<Problem>,
    pub resolutions: Vec<Resolution>,
    /// Whether a verify command passed on exactly this result.
    pub tested: bool,
    pub verified: Vec<Verified>,
}

/// Tries the landing of `slices`, which must include all that they need.
pub(crate) fn run(
    view: &Inspection<'_>,
    slices: &[String],
    options: TrialOptions,
) -> Result<Trial> {
    let mut composed = check::together(view, slices)?;
    let mut commit = composed.commit;
    let mut problems = std::mem::take(&mut composed.problems);
    problems.extend(view.target.problem.clone());
    problems.extend(readiness::landed_elsewhere(view, slices)?);
    if problems.is_empty() && (options.verify || options.commits) {
        open::keep_submodule_commits(view, slices)?.into_iter().for_each(|note| view.cx.note(note));
        match commits::make(view, &composed, options)? {
            Ok(made) => commit = made,
            Err(found) => problems = found,
        }
    }

    let tree = view.cx.repo.tree_of(commit)?;
    problems.extend(contracts::of_result(view, tree, slices, &composed.conflicted)?);
    // A landing that runs nothing slow finds what is in the way when it looks under lock.
    let will_verify = options.verify && verify::is_due(view, slices);
    // A confined command lands nothing, and to it the whole checkout is read-only.
    if (!options.for_real || will_verify || !problems.is_empty()) && !view.cx.repo.is_confined() {
        problems.extend(obstacles::on_target(view, slices, tree, options.mode)?);
    }
    let (mut tested, mut verified) = (false, Vec::new());
    if problems.is_empty() && will_verify {
        keep_from_gc(view, &[commit])?;
        problems = verify::landing(view, slices, commit, options.blame)?;
        weakening::remember_failures(view, &problems);
        let is_on_it =
            |known: &KnownVerdict| matches!(known, KnownVerdict::Passed(on) if *on == tree);
        tested = view.cx.cache.verdicts().values().any(is_on_it);
        verified.extend(
            verify::commands(view, slices, true).into_iter().filter(|_| problems.is_empty()),
        );
    }
    weakening::note_later_changes(view, slices)?;
    Ok(Trial { commit, problems, resolutions: composed.resolutions, tested, verified })
}

/// Protects the slices' work and `commits` from `git gc` before something slow runs.
pub(super) fn keep_from_gc(view: &Inspection<'_>, commits: &[Oid]) -> Result<()> {
    let repo = &view.cx.repo;
    let mut all = [commits, &[view.target.onto]].concat();
    for work in view.works.values() {
        for tree in [work.files, work.staged, work.tree] {
            all.push(repo.private_commit(tree, &[work.head, work.fork], "Snapshot")?);
        }
    }
    let lock = StateLock::take(view.cx)?;
    let mut updates = RefUpdates::default();
    updates.set(&lock.reload(view.run)?.trial_ref(), repo.keep_alive_commit(&all)?);
    lock.update_refs(&updates, "trial")
}
