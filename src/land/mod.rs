//! Landing slices: the trial with its commits and verify commands, and then the move of the target.

pub(crate) mod commits;
mod culprit;
mod message;
mod regenerate;
pub(crate) mod score;
mod scratch;
pub(crate) mod trial;
pub(crate) mod verify;

use crate::check::{obstacles, readiness, target_moves};
use crate::context::{Context, Lock};
use crate::error::Result;
use crate::git::RefUpdates;
use crate::inspect::{Inspection, Work, Works, describe, watch};
use crate::jobs::Runner;
use crate::merge::{LandMode, Move};
use crate::options::MergeOptions;
use crate::report::{
    Cause, FindingKind, Invocation, Landed, Problem, Report, Resolution, SliceState, Verified,
    note, refusal, some_of,
};
use crate::state::{Needs, Run, SliceRecord};
use crate::store::Landing;
use crate::system::{Timestamp, each};
use crate::txn::idle::{self, Occupants};
use crate::txn::move_target::{Outcome, TargetMove};
use crate::txn::{StateLock, remove, save};
use score::Assessment;
use trial::{Trial, TrialOptions};

/// How often the result is computed anew because the target moved meanwhile.
const ATTEMPTS: usize = 5;

/// What came of a merge.
pub(crate) struct Merged {
    /// The run afterwards, also if it has ended.
    pub run: Run,
    pub works: Works,
    pub problems: Vec<Problem>,
    /// How an experiment did.
    pub assessment: Option<Assessment>,
    resolutions: Vec<Resolution>,
    verified: Vec<Verified>,
    /// In a dry run.
    trial: Option<Trial>,
    landed: Option<(Landed, Move)>,
}

/// Checks, verifies and lands slices. `None` if the run changed in a way that is not `acceptable`.
pub(crate) fn merge(
    cx: &Context,
    run: &Run,
    options: &MergeOptions,
    acceptable: &dyn Fn(&Run) -> bool,
) -> Result<Option<Merged>> {
    // Merges take turns, so that one does not keep overtaking another's verify.
    let _turn = (!options.dry_run).then(|| lock(cx)).transpose()?;
    for _ in 0..ATTEMPTS {
        let run = cx.require_active(run)?;
        if !acceptable(&run) {
            return Ok(None);
        }
        if let Some(merged) = attempt(cx, &run, options)? {
            return Ok(Some(merged));
        }
    }
    let problems = vec![Cause::KeptChanging { attempts: ATTEMPTS }.of_no_slice()];
    Ok(Some(Merged::nothing(cx.require_active(run)?, problems)))
}

pub(crate) fn lock(cx: &Context) -> Result<Lock<'_>> {
    cx.lock(&["landing"], "another merge in this repository")
}

/// The `named` slices, or all that have begun, with what they come after or use.
pub(crate) fn selection(run: &Run, named: &[String]) -> Result<Vec<String>> {
    run.closure(&if named.is_empty() { run.begun() } else { named.into() }, Needs::ToLand)
}

/// `None` if the target or the run changed before the result could land.
fn attempt(cx: &Context, run: &Run, options: &MergeOptions) -> Result<Option<Merged>> {
    if let Some(rival) =
        run.slices.iter().find(|it| it.is_rival() && options.slices.contains(&it.name))
    {
        return Err(refusal::is_an_attempt(&rival.name, rival.slice_name(), &cx.invocation(run)));
    }
    let selected = selection(run, &options.slices)?;
    let mut view = Inspection::with_notes(cx, run, || {
        Inspection::of(cx, run, options.into.as_deref(), &selected)
    })?;
    if options.drop_outside {
        view = view.without_outside()?;
    }
    view.target.problem = target_moves::by_slice(&view).or(view.target.problem);
    let state = &view.target;
    let mode = view.target.land_mode(options.no_commit);
    if mode != LandMode::Commit && state.checkouts(&cx.repo)?.is_empty() {
        return Err(refusal::checked_out_nowhere(state.name()));
    }
    let (mut passing, trial, mut problems) = select_passing(&view, &selected, options)?;
    let assessment = score::assess_in_merge(&view, trial.commit, options, &mut problems)?;
    if assessment.is_some() && !problems.is_empty() {
        passing.clear();
    }
    let landing: Vec<&Work> =
        passing.iter().map(|slice| view.work(slice)).filter(|work| work.is_changed()).collect();
    for work in landing.iter().filter(|work| !work.dropped.is_empty()) {
        cx.note(note::left_out(work.name(), &work.dropped));
    }
    let mut merged = Merged { assessment, ..Merged::nothing(run.clone(), problems) };
    (merged.resolutions, merged.verified) = (trial.resolutions.clone(), trial.verified.clone());
    if options.dry_run {
        return Ok(Some(Merged { trial: Some(trial), works: view.works, ..merged }));
    }

    cx.cancel.check()?;
    let (lock, now) = StateLock::with_run(cx, run)?;
    if now.plan != run.plan
        || selected.iter().any(|slice| now.slice(slice).ok() != run.slice(slice).ok())
    {
        return Ok(None);
    }
    lock.expire()?;
    let is_unnamed =
        |work: &&Work| !merged.problems.iter().any(|problem| problem.names(work.name()));
    let (idle, _) = idle::sort(&view, view.works.values().filter(is_unnamed), Occupants::Finished)?;
    if !landing.is_empty() {
        let only_own = (mode == LandMode::Files).then(|| vec![state.checkout.clone()]);
        let checkouts = only_own.map_or_else(|| state.checkouts(&cx.repo), Ok)?;
        let moved = Move {
            branch: state.branch.clone(),
            creates: state.is_missing,
            checkouts,
            mode,
            head: state.tip,
            old: state.onto,
            new: trial.commit,
        };
        let landed = Landed {
            target: state.name().into(),
            commit: (mode == LandMode::Commit).then(|| trial.commit.into()),
            slices: landing.iter().map(|work| work.name().into()).collect(),
            tested: trial.tested,
        };
        let saves =
            |works, reason| each(works, |work: &&Work| save::draft(&cx.repo, &now, work, reason));
        let at = Timestamp::now();
        let saved = saves(&landing, SliceState::Landed)?;
        let id = format!("{:012}-{:09}", at.0, at.1);
        let step = TargetMove {
            moving: moved.clone(),
            idle: saves(&idle, SliceState::Unchanged)?,
            landing: Landing { id, moved, landed, run: now.clone(), saves: saved, undone: false },
        };
        match step.apply(&lock, Some(&view.works))? {
            Outcome::Overtaken => return Ok(None),
            Outcome::Blocked(problems) => {
                merged.problems.extend(obstacles::with_slices(&view, &passing, problems))
            }
            outcome => {
                if let Outcome::Unfinished(error) = outcome {
                    let cause = Cause::LandingUnfinished { error: error.with_hint() };
                    merged.problems.push(cause.of_no_slice());
                }
                // Nothing that fails from here on may hide the landing.
                merged.run =
                    cx.reload(&now).unwrap_or_default().unwrap_or_else(|| step.run_if_ended(cx));
                let landed = Some((step.landing.landed, step.moving));
                return Ok(Some(Merged { landed, works: view.works, ..merged }));
            }
        }
    }
    let may_end = merged.problems.is_empty();
    let run = remove::save_and_remove(&lock, &now, &idle, SliceState::Unchanged, may_end)?;
    Ok(Some(Merged { run, works: view.works, ..merged }))
}

/// The slices that may land, the last trial, and every problem. With `partial`, slices are held
/// back until the rest pass.
fn select_passing(
    view: &Inspection<'_>,
    selected: &[String],
    options: &MergeOptions,
) -> Result<(Vec<String>, Trial, Vec<Problem>)> {
    let mut slices = selected.to_vec();
    let mut all = Vec::new();
    let mut unfinished = readiness::unfinished(view, &options.slices);
    loop {
        // Nothing slow runs for a result that is already known not to land.
        let is_hopeful = unfinished.is_empty();
        let (verify, commits, for_real) = (is_hopeful, is_hopeful, is_hopeful && !options.dry_run);
        let depth =
            TrialOptions { verify, commits, for_real, ..TrialOptions::rehearsal(view, options) };
        let mut trial = trial::run(view, &slices, depth)?;
        let found: Vec<_> = unfinished.drain(..).chain(trial.problems.drain(..)).collect();
        if found.is_empty() {
            return Ok((slices, trial, all));
        }

        // Slices with a fault of their own go first. Of two that conflict, the later one does.
        let is_own = |problem: &&Problem| {
            problem.slices.len() == 1 || problem.kind() == FindingKind::Blocked
        };
        let mut held: Vec<String> =
            found.iter().filter(is_own).flat_map(|it| it.slices.clone()).collect();
        if held.is_empty() {
            held.extend(found.iter().filter_map(|problem| problem.slices.last().cloned()));
        }
        let earlier = all.len();
        let count = slices.len();
        for problem in found {
            if !all[..earlier].contains(&problem) {
                all.push(problem);
            }
        }
        let is_free = |needed: Vec<String>| !needed.iter().any(|slice| held.contains(slice));
        slices.retain(|slice| view.run.closure(&[slice], Needs::ToLand).is_ok_and(is_free));
        let is_stuck = is_hopeful && slices.len() == count;
        if !options.partial || is_stuck || view.changed(&slices).next().is_none() {
            return Ok((Vec::new(), trial, all));
        }
    }
}

impl Merged {
    pub fn nothing(run: Run, problems: Vec<Problem>) -> Self {
        let (works, assessment, resolutions, verified, trial, landed) = Default::default();
        Self { run, works, problems, assessment, resolutions, verified, trial, landed }
    }

    pub fn has_landed(&self) -> bool {
        self.landed.is_some()
    }

    /// Runs the hooks that follow a landing, and reports. It cannot fail, since the result may have landed.
    pub fn finish(self, cx: &Context, invocation: &Invocation) -> Report {
        if let Some((_, moved)) = &self.landed
            && let Err(error) = post_hooks(cx, &self.run, moved)
        {
            cx.note(format!("the hooks that follow a landing did not run to their end: {error}"));
        }
        watch::tell_changes(cx, &self.run);
        let waiting = some_of(self.run.names(SliceRecord::is_waiting));
        if !waiting.is_empty() && self.problems.is_empty() && self.trial.is_none() {
            cx.note(note::run_goes_on(&waiting, invocation));
        }
        let mut report = describe::report(cx, &self.run, &self.works, &self.problems, invocation);
        for (slice, assessment) in report.slices.iter_mut().zip(self.assessment) {
            slice.standing = Some(assessment.judged.standing);
        }
        Report {
            landed: self.landed.map(|(landed, _)| landed),
            resolutions: self.resolutions,
            verified: self.verified,
            trial: self.trial.as_ref().map(|trial| trial.commit.into()),
            tested: self.trial.map(|trial| trial.tested),
            ..report
        }
    }
}

fn post_hooks(cx: &Context, run: &Run, moved: &Move) -> Result<()> {
    for checkout in &moved.checkouts {
        let runner = Runner::new(cx, run, checkout, None);
        if moved.mode != LandMode::Files {
            runner.post_hook("post-index-change", &["1", "0"])?;
        }
        if moved.mode == LandMode::Commit {
            runner.post_hook("post-commit", &[""; 0])?;
        }
        if cx.repo.hooks_of(checkout).has("post-merge") {
            let mut updates = RefUpdates::default();
            updates.in_checkout(checkout);
            updates.set("ORIG_HEAD", moved.head);
            StateLock::take(cx)?.update_refs(&updates, "land")?;
            runner.post_hook(
                "post-merge",
                &[if moved.mode == LandMode::Commit { "0" } else { "1" }],
            )?;
        }
    }
    Ok(())
}
