//! `undo`: taking back the last landing.

use super::Coordinator;
use super::step::Outcome;
use crate::error::{Error, Result};
use crate::merge::{LandMode, Move};
use crate::report::{Finding, FindingKind, Report, quote};
use crate::store::{Landing, SliceRecord, Stage};

impl Coordinator {
    /// Takes back the last landing, of the chosen run or of any, and brings its slices back.
    ///
    /// If that would drop later commits or edits, or a slice builds on the landing, nothing
    /// changes and a finding gives the alternative.
    pub fn undo(&self) -> Result<Report> {
        let turn = self.store.lock("landing")?;
        let session = self.session()?;
        let landing = self.store.last_landing(self.chosen.as_deref())?;
        let landing = landing.ok_or_else(|| {
            Error::refused(
                "there is no landing of the last 14 days to undo",
                "`slicetree restore` lists what can be brought back",
            )
        })?;
        let (name, slices) = (landing.run.name().to_owned(), landing.landed.slices.clone());
        let mut notes = vec![format!(
            "took back the landing of {} on {}",
            slices.join(", "),
            landing.landed.target
        )];
        // An undo that was interrupted may still owe its slices their `setup`.
        let is_unready = |record: &SliceRecord| {
            slices.contains(&record.name)
                && record.worktree.as_ref().is_some_and(|tree| !tree.ready)
        };
        let active = self.store.run(&name)?;
        let owes_setup = active.is_some_and(|run| run.slices.iter().any(is_unready));
        if landing.undone && !self.recovered().undone && !owes_setup {
            return Err(Error::refused(
                "the last landing has been undone already",
                "`git revert` takes back an earlier one",
            ));
        }

        if !landing.undone {
            let mut report = self.report_on(&landing.run);
            report.findings = self.undo_findings(&landing)?;
            if report.findings.is_empty() {
                let Move { branch, reach, old, new, checkouts, .. } = landing.moved.clone();
                let checkouts = if reach == LandMode::Commit && branch.is_some() {
                    self.checkouts_of(branch.as_deref(), &self.home(&landing.run))?
                } else {
                    checkouts
                };
                let back = Move {
                    branch,
                    creates: false,
                    checkouts,
                    reach,
                    head: landing.moved.head_after(),
                    old: new,
                    new: old,
                };
                match session.unland(landing, back)? {
                    Outcome::Done(more) => notes.extend(more),
                    Outcome::Blocked(findings) => report.findings = findings,
                    Outcome::Overtaken => report.findings.push(Finding::new(
                        FindingKind::Blocked,
                        "the target has moved or is no longer checked out",
                        "go back to it, and repeat the command",
                    )),
                }
            }
            if !report.findings.is_empty() {
                return self.deliver(report);
            }
        }
        drop((session, turn));
        self.deliver(self.welcome(&name, &slices, notes)?)
    }

    fn undo_findings(&self, landing: &Landing) -> Result<Vec<Finding>> {
        let (moved, target) = (&landing.moved, &landing.landed.target);
        let revert = match moved.reach {
            LandMode::Commit if landing.run.plan.history == crate::plan::History::Merge => {
                format!(
                    "`git rev-list --first-parent {}..{} | xargs git revert -m 1` takes it back with new commits",
                    moved.old.short(),
                    moved.new.short()
                )
            }
            LandMode::Commit => format!(
                "`git revert {}..{}` takes it back with new commits",
                moved.old.short(),
                moved.new.short()
            ),
            _ => format!(
                "`git diff --binary {} {} | git apply` takes the changes back out",
                moved.new.short(),
                moved.old.short()
            ),
        };
        let blocked = |message: String, first: &str| {
            Finding::new(
                FindingKind::Blocked,
                message,
                format!("{first}{revert}, and `slicetree restore SLICE` brings a slice back"),
            )
        };
        if self.tip_of(moved.branch.as_deref(), &self.home(&landing.run))?
            != Some(moved.head_after())
        {
            return Ok(vec![blocked(
                format!(
                    "{target} has moved since the landing, and undoing it would drop the later commits"
                ),
                "",
            )]);
        }

        let host = self.host_for(&landing.run, &landing.saves)?;
        let mut findings = Vec::new();
        for name in self.store.run_names()? {
            let run = self.load(&name)?;
            for record in run
                .slices
                .iter()
                .filter(|record| matches!(record.stage, Stage::Open | Stage::Waiting))
            {
                let own = landing
                    .saves
                    .iter()
                    .find(|saved| name == host.name() && saved.slice.name == record.name);
                let is_same = |saved: &crate::store::Saved| {
                    saved.slice.worktree.as_ref().map(|was| &was.record)
                        == record.worktree.as_ref().map(|is| &is.record)
                };
                let head = record
                    .worktree
                    .as_ref()
                    .map(|worktree| worktree.checkout(&self.repo))
                    .filter(|home| home.git_dir.is_dir());
                let head = head
                    .map_or(Ok(None), |home| home.head().map(|head| head.commit))?
                    .unwrap_or(record.fork);
                let shared = self.repo.merge_base(head, moved.new)?;
                let builds_on_it = match own {
                    Some(saved)
                        if record.stage == Stage::Open
                            && (!is_same(saved) || record.fork != saved.commit) =>
                    {
                        true
                    }
                    Some(_) => false,
                    None => {
                        shared.map_or(Ok(false), |shared| {
                            self.repo.is_ancestor(shared, moved.old).map(|old| !old)
                        })? && landing
                            .run
                            .record(&record.name)
                            .ok()
                            .filter(|_| run.id == landing.run.id)
                            .is_none_or(|then| {
                                then.fork != record.fork || shared == Some(moved.new)
                            })
                    }
                };
                if builds_on_it {
                    let discard = format!(
                        "`{} discard {}` first; or ",
                        self.program(&run),
                        quote(&record.name)
                    );
                    findings.push(
                        blocked(
                            format!("slice {} of run {name} builds on the landing", record.name),
                            &discard,
                        )
                        .of([&record.name]),
                    );
                }
            }
        }
        let homeless = landing
            .saves
            .iter()
            .map(|saved| saved.slice.name.as_str())
            .filter(|slice| host.record(slice).is_ok_and(|record| record.worktree.is_none()));
        self.require_room(&host, homeless).map(|()| findings)
    }
}
