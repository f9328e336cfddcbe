//! `merge`: check, verify, land, and delete the worktrees that are no longer needed.

use super::Coordinator;
use super::claim::Tenant;
use super::ground::Ground;
use super::judge::{Depth, Judge, Memory, Trial};
use super::run::resume_command;
use super::step::{Outcome, Session};
use super::work::{Work, Works};
use crate::error::{Error, Result};
use crate::git::RefUpdates;
use crate::merge::{LandMode, Move};
use crate::process::{Job, environment};
use crate::report::{Finding, FindingKind, Landed, Report, SliceState, quote, some_of};
use crate::store::{Landing, Run, Stage};
use crate::system::{Timestamp, each};

/// How often the result is computed anew because the target moved meanwhile.
const ATTEMPTS: usize = 5;

/// What to merge, and how.
#[derive(Clone, Debug, Default)]
pub struct MergeOptions {
    /// The slices to land, with those they come after or use. If empty, all.
    pub slices: Vec<String>,
    /// Do everything up to the landing, hooks and verify included, and stop there.
    pub dry_run: bool,
    /// Land the slices that pass, even if others do not.
    pub partial: bool,
    /// Leave the result as staged changes in the checkout.
    pub no_commit: bool,
    /// Leave out changes to files that a slice does not own. They stay recoverable.
    pub drop_outside: bool,
    /// Skip the `pre-commit` and `commit-msg` hooks.
    pub no_hooks: bool,
    /// The branch to land on, instead of the run's target. It is created if missing.
    pub into: Option<String>,
}

impl Coordinator {
    /// Checks and verifies the slices and lands them, all or nothing, then deletes their worktrees.
    ///
    /// Unchanged slices with no finding are deleted whether or not the rest lands.
    pub fn merge(&self, options: &MergeOptions) -> Result<Report> {
        if let Some(report) = self.already_ended(true)? {
            return Ok(report);
        }
        let mut report = self.merge_run(self.current()?.name(), options, &Memory::default())?;
        if !options.dry_run {
            report.notes.extend(self.sweep_unclaimed());
        }
        self.deliver(report)
    }

    pub(super) fn merge_run(
        &self,
        name: &str,
        options: &MergeOptions,
        memory: &Memory,
    ) -> Result<Report> {
        // Merges take turns, so that one does not keep overtaking another's verify.
        let turn = if options.dry_run { None } else { Some(self.store.lock("landing")?) };
        for _ in 0..ATTEMPTS {
            let run = self.load(name)?;
            let ground = self.ground(&run, options.into.as_deref())?;
            if let Some((mut report, moved)) = self.attempt(&run, &ground, options, memory)? {
                drop(turn);
                moved.iter().try_for_each(|moved| self.post_merge(&run, moved, &mut report))?;
                return Ok(report);
            }
        }
        let run = self.load(name)?;
        let hint = format!("nothing was lost; `{} merge` tries again", self.program(&run));
        let finding = Finding::new(
            FindingKind::Blocked,
            format!("the target or the run changed during each of {ATTEMPTS} attempts to land"),
            hint,
        );
        Ok(Report { findings: vec![finding], ..self.report_on(&run) })
    }

    /// `None` if the target or the run changed before the result could land.
    fn attempt(
        &self,
        run: &Run,
        ground: &Ground,
        options: &MergeOptions,
        memory: &Memory,
    ) -> Result<Option<(Report, Option<Move>)>> {
        let selected = self.selection(run, &options.slices)?;
        let (mut works, mut notes) = self.survey(run, &selected, ground.tip)?;
        if options.drop_outside {
            works.values_mut().try_for_each(|work| work.drop_outside(&self.repo, run))?;
        }
        let reach = match (ground.uncommitted, options.no_commit) {
            (true, _) => LandMode::Files,
            (_, true) => LandMode::Index,
            _ => LandMode::Commit,
        };
        let judge = self.judge(run, ground, &works, memory);
        let depth =
            Depth { reach, verify: true, hooks: !options.no_hooks, for_real: !options.dry_run };
        let checkouts = |ground: &Ground| self.checkouts_of(ground.branch.as_deref(), &ground.home);
        if reach != LandMode::Commit && checkouts(ground)?.is_empty() {
            let hint =
                format!("`git switch {}` first, or leave out --no-commit", quote(ground.name()));
            return Err(Error::refused(
                format!(
                    "{} is checked out nowhere, so a result cannot be left uncommitted",
                    ground.name()
                ),
                hint,
            ));
        }
        let (passing, trial, mut findings) = self.sift(&judge, &selected, options, depth)?;
        notes.extend(trial.iter().flat_map(|trial| trial.notes.clone()));

        let mut report = Report { target: Some(ground.name().into()), ..self.report_on(run) };
        let landing: Vec<&Work> =
            passing.iter().map(|slice| &works[slice]).filter(|work| work.is_changed()).collect();
        for work in landing.iter().filter(|work| !work.dropped.is_empty()) {
            notes.push(format!(
                "left out of {}, and recoverable for 14 days: {}",
                work.name(),
                some_of(&work.dropped)
            ));
        }
        if options.dry_run {
            report.tested = Some(trial.as_ref().is_some_and(|trial| trial.tested));
            (report.trial, report.slices) =
                (trial.map(|trial| trial.commit.into()), self.describe(run, &works)?);
            return Ok(Some((Report { findings, notes, ..report }, None)));
        }

        self.cancel.check()?;
        let session = self.session()?;
        let now = self.load(run.name())?;
        if now.plan != run.plan
            || selected.iter().any(|slice| now.record(slice).ok() != run.record(slice).ok())
        {
            return Ok(None);
        }
        session.expire()?;
        let is_idle = |work: &&Work| {
            work.record.stage == Stage::Open
                && !work.is_changed()
                && !findings.iter().any(|finding| finding.names(work.name()))
        };
        let idle: Vec<&Work> = works.values().filter(is_idle).collect();
        let mut moved = None;
        if let Some(trial) = trial.filter(|_| !landing.is_empty()) {
            let checkouts = if reach == LandMode::Files {
                vec![ground.home.clone()]
            } else {
                checkouts(ground)?
            };
            let moving = Move {
                branch: ground.branch.clone(),
                creates: ground.missing,
                checkouts,
                reach,
                head: ground.tip,
                old: ground.onto,
                new: trial.commit,
            };
            let landed = Landed {
                target: ground.name().into(),
                commit: (reach == LandMode::Commit).then(|| trial.commit.into()),
                slices: landing.iter().map(|work| work.name().into()).collect(),
                tested: trial.tested,
            };
            match session.land_works(&now, &moving, &landed, &idle, &works)? {
                Outcome::Overtaken => return Ok(None),
                Outcome::Blocked(blocked) => findings.extend(judge.blame(&passing, blocked)),
                Outcome::Done(more) => {
                    notes.extend(more);
                    (report.landed, moved) = (Some(landed), Some(moving));
                }
            }
        }
        if moved.is_none() {
            notes.extend(session.retire(
                &now,
                &idle,
                SliceState::Unchanged,
                findings.is_empty(),
            )?);
        }

        let mut after = self.reload(&now, Stage::Closed)?;
        for slice in report.landed.iter().flat_map(|landed| &landed.slices) {
            after.record_mut(slice)?.landed.get_or_insert(true);
        }
        let waiting = after.names(|record| record.stage == Stage::Waiting);
        if !waiting.is_empty() && findings.is_empty() {
            notes.push(format!(
                "the run goes on, since {} never began; `{1} open SLICE` or `{1} discard`",
                some_of(&waiting),
                self.program(run)
            ));
        }
        Ok(Some((
            Report { slices: self.describe(&after, &works)?, findings, notes, ..report },
            moved,
        )))
    }

    /// The slices that may land with their trial, and every finding. With `partial`, slices are
    /// held back until the rest pass.
    fn sift(
        &self,
        judge: &Judge<'_>,
        selected: &[String],
        options: &MergeOptions,
        depth: Depth,
    ) -> Result<(Vec<String>, Option<Trial>, Vec<Finding>)> {
        let (mut slices, mut all) = (selected.to_vec(), Vec::new());
        loop {
            let mut found = self.unfinished_rounds(judge.run, judge.works, &options.slices);
            found.retain(|finding| slices.iter().any(|slice| finding.names(slice)));
            let depth = if found.is_empty() {
                depth
            } else {
                Depth { verify: false, hooks: false, for_real: false, ..depth }
            };
            let mut trial = judge.landing(&slices, depth)?;
            found.append(&mut trial.findings);
            if found.is_empty() {
                return Ok((slices, Some(trial), all));
            }

            // Slices with a fault of their own go first. Of two that clash, the later one does.
            let is_own = |finding: &&Finding| {
                finding.slices.len() == 1 || finding.kind == FindingKind::Blocked
            };
            let mut held: Vec<String> =
                found.iter().filter(is_own).flat_map(|finding| finding.slices.clone()).collect();
            if held.is_empty() {
                held.extend(found.iter().filter_map(|finding| finding.slices.last().cloned()));
            }
            let earlier = all.len();
            for finding in found {
                if !all[..earlier].contains(&finding) {
                    all.push(finding);
                }
            }
            let count = slices.len();
            slices.retain(|slice| {
                judge
                    .run
                    .closure(std::slice::from_ref(slice), true)
                    .is_ok_and(|needed| !needed.iter().any(|slice| held.contains(slice)))
            });
            if !options.partial || slices.len() == count || judge.changed(&slices).next().is_none()
            {
                return Ok((Vec::new(), options.dry_run.then_some(trial), all));
            }
        }
    }

    /// The work of an implementer that failed, timed out or is still running lands only if it is `named`.
    pub(super) fn unfinished_rounds(
        &self,
        run: &Run,
        works: &Works,
        named: &[String],
    ) -> Vec<Finding> {
        let unfinished = |work: &&Work| {
            let progress = &work.record.progress;
            // An implementer may check its own work.
            let is_running =
                progress.job.is_some() && std::env::var("SLICETREE_JOB").ok() != progress.job;
            work.record.stage == Stage::Open
                && (progress.broke_off || is_running)
                && !named.contains(&work.record.name)
        };
        let finding = |work: &Work| {
            let (name, program) = (work.name(), self.program(run));
            let is_claimed = work.found.as_ref().is_some_and(|(checkout, _)| {
                Tenant::read(&checkout.git_dir).is_ok_and(|tenant| tenant.is_some())
            });
            let again = if is_claimed {
                format!(
                    "wait for its subagent or, if that was interrupted, have a new one run `{program} claim {} --take-over`",
                    quote(name)
                )
            } else {
                format!("`{}` gives it another round", resume_command(run))
            };
            let hint = format!(
                "{again}; if its work is complete as it is, name it: `{program} merge {}`",
                quote(name)
            );
            Finding::new(
                FindingKind::Command,
                format!("the implementer of {name} has not finished successfully"),
                hint,
            )
            .of([name])
        };
        works.values().filter(unfinished).map(finding).collect()
    }

    fn post_merge(&self, run: &Run, moved: &Move, report: &mut Report) -> Result<()> {
        for checkout in &moved.checkouts {
            let squashed = if moved.reach == LandMode::Commit { "0" } else { "1" };
            let Some(mut hook) = self.repo.hooks_of(checkout).command("post-merge", [squashed])
            else {
                continue;
            };
            let mut updates = RefUpdates::default();
            updates.in_checkout(checkout);
            updates.set("ORIG_HEAD", moved.head);
            self.session()?.update_refs(&updates, "land")?;
            environment::forget_repository(&mut hook);
            hook.current_dir(&checkout.root);
            if let Err(failure) = Job::new(hook, self.store.logs_dir(run).join("_post-merge.log"))
                .run(&self.cancel)?
            {
                report
                    .notes
                    .push(format!("the post-merge hook {}: {}", failure.how, failure.output));
            }
        }
        Ok(())
    }
}

impl Session<'_> {
    fn land_works(
        &self,
        run: &Run,
        moving: &Move,
        landed: &Landed,
        idle: &[&Work],
        works: &Works,
    ) -> Result<Outcome> {
        let saves =
            each(&landed.slices, |slice| self.pack(run, &works[slice], SliceState::Landed))?;
        let idle = each(idle, |work| self.pack(run, work, SliceState::Unchanged))?;
        let now = Timestamp::now();
        let id = format!("{:012}-{:09}", now.0, now.1);
        self.land(
            Landing {
                id,
                moved: moving.clone(),
                landed: landed.clone(),
                run: run.clone(),
                saves,
                undone: false,
            },
            idle,
            works,
        )
    }
}
