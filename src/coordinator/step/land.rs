//! Moving the target and the checkouts that have it, for a landing or for its undoing.
//!
//! Everything that can fail is done before the one step that decides: the update of the target's
//! ref or, for a result that stays uncommitted, of the landing's. After it there are only renames.

use serde::{Deserialize, Serialize};

use super::Session;
use crate::coordinator::judge::in_the_way;
use crate::coordinator::work::{Work, Works};
use crate::error::Result;
use crate::git::{Change, Checkout, IndexLock, RefUpdates};
use crate::merge::{CheckoutUpdate, LandMode, Move, ObstacleKind, UpdatePlan};
use crate::report::{Finding, FindingKind, SliceState, quote_path, some_of};
use crate::store::{Intent, Landing, Saved};
use crate::system::unique;

/// The checkouts whose index may be locked. It is open until they have followed the move, and so
/// long they stay locked: a commit of the old index on the new target would revert the landing.
#[derive(Serialize, Deserialize)]
struct Locks(Vec<Checkout>);

impl Intent for Locks {
    const NAME: &str = "locks";
}

#[derive(Serialize, Deserialize)]
struct Transit {
    landing: Landing,
    /// The landing's move, or its reverse if the landing is marked undone.
    moving: Move,
    /// Unchanged slices, whose worktrees go along with those that land.
    idle: Vec<Saved>,
}

impl Intent for Transit {
    const NAME: &str = "land";
}

pub(in crate::coordinator) enum Outcome {
    /// With notes.
    Done(Vec<String>),
    Blocked(Vec<Finding>),
    /// The target is no longer where the result was computed from.
    Overtaken,
}

impl Session<'_> {
    /// Lands, then deletes the worktrees of the landed and the `idle` slices.
    pub fn land(&self, landing: Landing, idle: Vec<Saved>, works: &Works) -> Result<Outcome> {
        self.travel(Transit { moving: landing.moved.clone(), landing, idle }, Some(works))
    }

    /// Makes the move `back` and brings the landing's slices back.
    pub fn unland(&self, landing: Landing, back: Move) -> Result<Outcome> {
        self.travel(
            Transit {
                landing: Landing { undone: true, ..landing },
                moving: back,
                idle: Vec::new(),
            },
            None,
        )
    }

    fn travel(&self, transit: Transit, works: Option<&Works>) -> Result<Outcome> {
        self.store.begin(&Locks(transit.moving.checkouts.clone()))?;
        let moved = self.make_move(&transit);
        if moved.is_ok() || self.store.pending::<Transit>()?.is_none() {
            self.unlock()?;
        }
        match moved? {
            Outcome::Done(notes) => {
                Ok(Outcome::Done([notes, self.arrive(&transit, works)?].concat()))
            }
            other => Ok(other),
        }
    }

    fn make_move(&self, transit: &Transit) -> Result<Outcome> {
        let (landing, moving) = (&transit.landing, &transit.moving);
        let updates = match self.get_ready(moving, false)? {
            Ok(updates) => updates,
            Err(findings) => return Ok(Outcome::Blocked(findings)),
        };
        if !self.is_unmoved(moving)? {
            return Ok(Outcome::Overtaken);
        }
        let mut refs = self.pins(transit)?;
        if moving.reach == LandMode::Commit {
            refs.advance(
                moving.branch.as_deref(),
                (!moving.creates).then_some(moving.old),
                moving.new,
            );
            if let Some(checkout) = moving.checkouts.first() {
                refs.in_checkout(checkout);
            }
        }
        let verb = if landing.undone { "undo" } else { "land" };
        let reason = format!("{verb} {}", landing.landed.slices.join(", "));
        self.store.begin(transit)?;
        match self.update_refs(&refs, &reason) {
            Ok(()) => apply(updates).map(Outcome::Done),
            Err(error) if self.has_happened(transit)? => Err(error),
            Err(error) => {
                self.turn_back(transit)?;
                if self.is_unmoved(moving)? { Err(error) } else { Ok(Outcome::Overtaken) }
            }
        }
    }

    fn unlock(&self) -> Result<()> {
        if let Some(Locks(checkouts)) = self.store.pending()? {
            checkouts.iter().try_for_each(IndexLock::release)?;
        }
        self.store.end::<Locks>()
    }

    /// Gives up a move that has not happened. No worktree has been touched yet.
    fn turn_back(&self, Transit { landing, idle, .. }: &Transit) -> Result<()> {
        if !landing.undone {
            let mut pins = RefUpdates::default();
            pins.delete(&Landing::reference(&landing.id));
            for saved in landing.saves.iter().chain(idle) {
                pins.delete(&Saved::reference(&saved.id));
            }
            // A ref too many does no harm, and must not keep the checkouts locked.
            let _ = self.update_refs(&pins, "roll back");
        }
        self.store.end::<Transit>()
    }

    /// The refs that keep all that recovery and `undo` will need.
    fn pins(&self, Transit { landing, idle, .. }: &Transit) -> Result<RefUpdates> {
        let mut refs = RefUpdates::default();
        if !landing.undone {
            let mut commits =
                [landing.run.commits(), vec![landing.moved.old, landing.moved.new]].concat();
            for saved in landing.saves.iter().chain(idle) {
                refs.set(&Saved::reference(&saved.id), saved.commit);
                commits.push(saved.commit);
            }
            refs.set(&Landing::reference(&landing.id), self.repo.keep_alive_commit(&commits)?);
        }
        Ok(refs)
    }

    /// Locks each checkout and writes its new files aside. If `forced`, the user's work is
    /// stepped around instead of stopping the move.
    fn get_ready(
        &self,
        moving: &Move,
        forced: bool,
    ) -> Result<Result<Vec<CheckoutUpdate>, Vec<Finding>>> {
        let trees = [self.repo.tree_of(moving.old)?, self.repo.tree_of(moving.new)?];
        let changes = self.repo.diff(trees[0], trees[1])?;
        let mut updates = Vec::new();
        for checkout in moving.checkouts.iter().filter(|_| !changes.is_empty()) {
            let staged = moving.reach != LandMode::Files;
            let lock = if staged { IndexLock::take(checkout)? } else { None };
            if staged && lock.is_none() {
                let hint = format!(
                    "let it finish; if no git is running there, `rm {}`",
                    quote_path(&IndexLock::path(checkout))
                );
                return Ok(Err(vec![Finding::new(
                    FindingKind::Blocked,
                    format!("another git is at work in {}", checkout.root.display()),
                    hint,
                )]));
            }
            let survey = UpdatePlan::of(&self.repo, checkout, &changes, staged)?;
            let findings = if forced { Vec::new() } else { in_the_way(checkout, &survey)? };
            if !findings.is_empty() {
                return Ok(Err(findings));
            }
            let is_staged = |change: &&Change| {
                survey.obstacles.iter().any(|obstacle| {
                    obstacle.kind == ObstacleKind::Staged && obstacle.path == change.path
                })
            };
            let trees = [
                trees[0],
                self.repo
                    .edit(trees[1], changes.iter().filter(is_staged).map(Change::backwards))?,
            ];
            let staging = self.store.temp_area(&checkout.root)?.files.join(unique());
            updates
                .push(CheckoutUpdate::prepare(&self.repo, checkout, survey, lock, trees, staging)?);
        }
        Ok(Ok(updates))
    }

    /// Whether the target, and who has it checked out, are as they were when the move was planned.
    fn is_unmoved(&self, moving: &Move) -> Result<bool> {
        for checkout in &moving.checkouts {
            if checkout.branch()? != moving.branch {
                return Ok(false);
            }
        }
        Ok(self.position(moving)? == (!moving.creates).then_some(moving.head))
    }

    fn position(&self, moving: &Move) -> Result<Option<crate::git::Oid>> {
        self.tip_of(moving.branch.as_deref(), moving.checkouts.first().unwrap_or(&self.repo.here))
    }

    fn has_happened(&self, Transit { landing, moving, .. }: &Transit) -> Result<bool> {
        if moving.reach != LandMode::Commit {
            let pin = Landing::reference(&landing.id);
            return Ok(landing.undone || !self.repo.refs(&[&pin])?.is_empty());
        }
        let landed = landing.moved.new;
        let holds_landing = match self.position(moving)? {
            Some(tip) => self.repo.has_commit(landed)? && self.repo.is_ancestor(landed, tip)?,
            None => false,
        };
        Ok(holds_landing != landing.undone || moving.old == moving.new && holds_landing)
    }

    /// Brings the stored state and the worktrees in line with a move that has happened.
    fn arrive(
        &self,
        Transit { landing, idle, .. }: &Transit,
        works: Option<&Works>,
    ) -> Result<Vec<String>> {
        let notes = if landing.undone {
            self.bring_back(&landing.run, &landing.saves)?
        } else {
            self.settle(landing, idle, works)?
        };
        self.store.save_landing(landing)?;
        self.store.end::<Transit>().map(|()| notes)
    }

    fn settle(
        &self,
        landing: &Landing,
        idle: &[Saved],
        works: Option<&Works>,
    ) -> Result<Vec<String>> {
        let Some(mut run) = self.store.run(landing.run.name())? else {
            return Ok(Vec::new());
        };
        let all = || landing.saves.iter().chain(idle);
        all().try_for_each(|saved| self.store.save(saved))?;
        let on_target =
            landing.moved.branch == run.target.branch && landing.moved.reach != LandMode::Index;
        for saved in &landing.saves {
            // From here on, only what the slice writes after its snapshot is a change.
            let record = run.record_mut(&saved.slice.name)?;
            (record.fork, record.offered, record.landed) = (saved.commit, None, Some(on_target));
        }
        self.store.save_run(&run)?;

        let notes = match works {
            Some(works) => self.remove(
                run.name(),
                all()
                    .filter_map(|saved| Some((saved.clone(), works.get(&saved.slice.name)?)))
                    .collect(),
                true,
            )?,
            None => {
                let open = run.names(|record| {
                    record.worktree.is_some() && all().any(|saved| saved.slice.name == record.name)
                });
                // A worktree that cannot be read stays, and must not keep the landing from ending.
                let works = open.iter().filter_map(|slice| {
                    self.examine_one(&run, run.record(slice).ok()?, self.tip(&run).ok()?).ok()
                });
                let works: Vec<Work> = works.filter(|work| !work.is_changed()).collect();
                self.retire(&run, &works.iter().collect::<Vec<_>>(), SliceState::Unchanged, true)?
            }
        };
        if let Some(run) = self.store.run(run.name())? {
            let mut updates = RefUpdates::default();
            self.keep(&run, &mut updates)?;
            self.update_refs(&updates, "land")?;
        }
        Ok(notes)
    }

    pub(super) fn recover_landing(&self) -> Result<Vec<String>> {
        let Some(transit) = self.store.pending::<Transit>()? else {
            return self.unlock().map(|()| Vec::new());
        };
        let what = if transit.landing.undone { "undo" } else { "landing" };
        let mut notes = vec![format!("finished the {what} that was interrupted")];
        // Once the checkouts are unlocked the move is a fact, whatever became of the target since.
        if self.store.pending::<Locks>()?.is_some() {
            if !self.has_happened(&transit)? {
                self.turn_back(&transit)?;
                self.unlock()?;
                return Ok(vec![format!("rolled back the {what} that was interrupted")]);
            }
            self.update_refs(&self.pins(&transit)?, "recover")?;
            notes.extend(self.catch_up(&transit.moving, what)?);
            self.unlock()?;
        }
        notes.extend(self.arrive(&transit, None)?);
        let mut recovered = self.coordinator.recovered();
        recovered.run = Some(transit.landing.run.name().into());
        recovered.undone = transit.landing.undone;
        recovered.landed = (!transit.landing.undone).then_some(transit.landing.landed);
        Ok(notes)
    }

    /// Makes the checkouts follow a move that was decided before a crash. Gives notes.
    fn catch_up(&self, moving: &Move, what: &str) -> Result<Vec<String>> {
        let mut moving = moving.clone();
        // A checkout that the user has taken elsewhere since is theirs again.
        let is_current =
            moving.reach != LandMode::Commit || self.position(&moving)? == Some(moving.new);
        let is_gone = |checkout: &mut Checkout| {
            let branch = checkout.branch();
            !(is_current && checkout.root.is_dir() && branch.is_ok_and(|on| on == moving.branch))
        };
        let note = |checkout: Checkout| {
            format!(
                "{} has moved on since, so it is left as it is and may lack some of the {what}; `git diff {} {}` shows all of it",
                checkout.root.display(),
                moving.old.short(),
                moving.new.short()
            )
        };
        let notes = moving.checkouts.extract_if(.., is_gone).map(note).collect();
        match self.get_ready(&moving, true)? {
            Ok(updates) => Ok([notes, apply(updates)?].concat()),
            Err(mut findings) => {
                let finding = findings.swap_remove(0);
                let why = finding.message;
                Err(crate::Error::refused(
                    format!("an interrupted {what} cannot be finished: {why}"),
                    finding.hint,
                ))
            }
        }
    }
}

fn apply(updates: Vec<CheckoutUpdate>) -> Result<Vec<String>> {
    let left = updates.into_iter().map(CheckoutUpdate::apply).collect::<Result<Vec<_>>>()?.concat();
    Ok(Vec::from_iter((!left.is_empty()).then(|| {
        format!("these files were being edited, so they keep your version: {}", some_of(left))
    })))
}
