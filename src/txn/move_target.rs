//! Moving the target and the checkouts that have it, for a landing or for its undoing.
//!
//! Everything that can fail is done before the one step that decides: the update of the target's
//! ref or, for a result that stays uncommitted, of the landing's. After it there are only renames.

use serde::{Deserialize, Serialize};

use super::{StateLock, Step, create, remove, save};
use crate::context::{Context, Recovered, RecoveredStep};
use crate::error::{Error, Result};
use crate::git::{Change, Checkout, IndexLock, RefUpdates, Repo};
use crate::inspect::{self, Works, delivery};
use crate::merge::{CheckoutUpdate, LandMode, Move, UpdatePlan, in_the_way};
use crate::report::{Cause, Problem, SliceState, note};
use crate::state::{Run, Transition};
use crate::store::{Landing, Saved};
use crate::system::{both, each, unique};

/// The checkouts whose index may be locked. They stay locked until they have followed the move,
/// since a commit of the old index on the new target would revert the landing.
#[derive(Serialize, Deserialize)]
pub(super) struct IndexLocks(Vec<Checkout>);

#[derive(Serialize, Deserialize)]
pub(crate) struct TargetMove {
    pub landing: Landing,
    /// The landing's move, or its reverse if the landing is marked undone.
    pub moving: Move,
    /// Unchanged slices, whose worktrees go along with those that land.
    pub idle: Vec<Saved>,
}

pub(crate) enum Outcome {
    Done,
    /// The target has moved, and the rest is left in the journal for the next command.
    Unfinished(Error),
    Blocked(Vec<Problem>),
    /// The target is no longer where the result was computed from.
    Overtaken,
}

impl TargetMove {
    /// Moves the target. Then a landing deletes the worktrees of `works`, and an undo brings its
    /// slices back.
    pub fn apply(&self, lock: &StateLock<'_>, works: Option<&Works>) -> Result<Outcome> {
        lock.require_unstuck(|stuck| stuck.entry.run.is_none())?;
        // From here on a signal must not keep a move from being reported.
        lock.cx.cancel.listen()?;
        let locks = IndexLocks(self.moving.checkouts.clone());
        lock.begin(&locks)?;
        let updates = match self.decide(lock) {
            Ok(Ok(updates)) => updates,
            Ok(Err(outcome)) => return locks.recover(lock).map(|()| outcome),
            Err(error) => return locks.recover(lock).and(Err(error)),
        };
        let rest = follow(lock.cx, updates).and_then(|()| locks.release(lock));
        let rest = rest.and_then(|()| self.finalize(lock, works));
        Ok(rest.map_or_else(Outcome::Unfinished, |()| Outcome::Done))
    }

    /// Gets the checkouts ready and moves the ref. Gives what is left to do in the checkouts.
    fn decide(&self, lock: &StateLock<'_>) -> Result<Result<Vec<CheckoutUpdate>, Outcome>> {
        let (cx, repo, moving) = (lock.cx, &lock.cx.repo, &self.moving);
        let (prepared, refs) = both(
            || prepare_checkouts(cx, moving, false),
            || self.recovery_refs(cx).and_then(|refs| repo.flush_objects().map(|()| refs)),
        );
        let updates = match prepared? {
            Ok(updates) => updates,
            Err(problems) => return Ok(Err(Outcome::Blocked(problems))),
        };
        if !moving.is_unmoved(repo)? {
            return Ok(Err(Outcome::Overtaken));
        }
        let mut refs = refs?;
        if moving.mode == LandMode::Commit {
            let old = (!moving.creates).then_some(moving.old);
            refs.advance(moving.branch.as_deref(), old, moving.new);
            moving.checkouts.iter().take(1).for_each(|checkout| refs.in_checkout(checkout));
        }
        let verb = if self.landing.undone { "undo" } else { "land" };
        lock.begin(self)?;
        let reason = format!("{verb} {}", self.landing.landed.slices.join(", "));
        match lock.update_refs_to_flushed(&refs, &reason) {
            Ok(()) => Ok(Ok(updates)),
            // Git was stopped after the target had moved, perhaps in a hook.
            Err(error) if self.has_happened(repo)? => {
                let is_whole = self.landing.undone
                    || self.refs().all(|(it, _)| repo.refs(&[&it]).is_ok_and(|it| !it.is_empty()));
                cx.note(format!("git did not end well once the target had moved: {error}"));
                Ok(if is_whole { Ok(updates) } else { Err(Outcome::Unfinished(error)) })
            }
            Err(error) => {
                self.roll_back(lock)?;
                if moving.is_unmoved(repo)? { Err(error) } else { Ok(Err(Outcome::Overtaken)) }
            }
        }
    }

    /// The run, if this landing has ended it.
    pub fn run_if_ended(&self, cx: &Context) -> Run {
        let mut run = self.landing.run.clone();
        // Only the report depends on this.
        let _ = save::record_landing(cx, &self.landing, &mut run);
        run.ended(false)
    }

    fn saves(&self) -> impl Iterator<Item = &Saved> {
        self.landing.saves.iter().chain(&self.idle)
    }

    /// The refs of a landing, each with its save; none for an undo.
    fn refs(&self) -> impl Iterator<Item = (String, Option<&Saved>)> {
        let saves = self.saves().map(|saved| (Saved::reference(&saved.id), Some(saved)));
        saves.chain([(Landing::reference(&self.landing.id), None)]).filter(|_| !self.landing.undone)
    }

    /// The refs that keep all that recovery and `undo` will need.
    fn recovery_refs(&self, cx: &Context) -> Result<RefUpdates> {
        let (repo, Landing { run, moved, saves, undone, .. }) = (&cx.repo, &self.landing);
        let mut all = run.commits();
        // The run is about to name these, and its own ref follows only at the end.
        for saved in saves.iter().filter(|_| !undone) {
            all.push(delivery::of_landing(cx, &self.landing, saved)?.work);
        }
        all.extend([moved.old, moved.new].into_iter().chain(self.saves().map(|it| it.commit)));
        let mut updates = RefUpdates::default();
        for (name, saved) in self.refs() {
            let commit = saved.map_or_else(|| repo.keep_alive_commit(&all), |it| Ok(it.commit))?;
            updates.set(&name, commit);
        }
        Ok(updates)
    }

    /// Gives up a move that has not happened. No worktree has been touched yet.
    fn roll_back(&self, lock: &StateLock<'_>) -> Result<()> {
        let mut updates = RefUpdates::default();
        self.refs().for_each(|(name, _)| updates.delete(&name));
        // A ref too many does no harm, and must not keep the checkouts locked.
        let _ = lock.update_refs(&updates, "roll back");
        lock.end(self)
    }

    fn has_happened(&self, repo: &Repo) -> Result<bool> {
        let Self { landing, moving, .. } = self;
        if moving.mode != LandMode::Commit {
            return Ok(
                landing.undone || !repo.refs(&[&Landing::reference(&landing.id)])?.is_empty()
            );
        }
        let landed = landing.moved.new;
        let holds_landing = match moving.position(repo)? {
            Some(tip) => repo.has_commit(landed)? && repo.is_ancestor(landed, tip)?,
            None => false,
        };
        Ok(holds_landing != landing.undone || moving.old == moving.new && holds_landing)
    }

    /// Brings the stored state and the worktrees in line with a move that has happened. After a
    /// crash it can be called again, without `works`.
    fn finalize(&self, lock: &StateLock<'_>, works: Option<&Works>) -> Result<()> {
        if self.landing.undone { self.bring_back(lock) } else { self.close_slices(lock, works) }?;
        lock.cx.store.save_landing(&self.landing)?;
        lock.end(self)
    }

    fn close_slices(&self, lock: &StateLock<'_>, works: Option<&Works>) -> Result<()> {
        let cx = lock.cx;
        let Some(mut run) = lock.find(self.landing.run.name())? else { return Ok(()) };
        each(self.saves(), |saved| cx.store.save(saved))?;
        save::record_landing(cx, &self.landing, &mut run)?;
        if works.is_none() {
            cx.repo.flush_objects()?;
        }
        cx.store.save_run(&run)?;

        if let Some(works) = works {
            let saved = self
                .saves()
                .filter_map(|saved| Some((saved.clone(), works.get(&saved.slice.name)?)));
            remove::remove(lock, &run, saved.collect(), true)?;
        } else {
            let open = run
                .names(|it| it.is_open() && self.saves().any(|saved| saved.slice.name == it.name));
            // A worktree that cannot be read stays, and must not keep the landing from ending.
            let works: Vec<_> =
                open.iter().flat_map(|slice| inspect::examine_one(cx, &run, slice)).collect();
            let unchanged: Vec<_> = works.iter().filter(|work| !work.is_changed()).collect();
            remove::save_and_remove(lock, &run, &unchanged, SliceState::Unchanged, true)?;
        }
        cx.reload(&run)?.map_or(Ok(()), |run| lock.update_refs(&lock.keep_commits(&run)?, "land"))
    }

    fn bring_back(&self, lock: &StateLock<'_>) -> Result<()> {
        let Landing { run, saves, .. } = &self.landing;
        let mut run = save::run_for(lock, run, saves)?;
        let mut specs = Vec::new();
        for saved in saves {
            if run.slice(&saved.slice.name)?.is_open() {
                run.apply(
                    &saved.slice.name,
                    Transition::Unland { before: saved.slice.clone().into() },
                )?;
            } else {
                specs.push(save::as_it_was(lock.cx, &run, saved)?);
            }
        }
        create::worktrees(lock, &mut run, specs)
    }

    /// Makes the checkouts follow a move that was decided before a crash.
    fn catch_up(&self, cx: &Context, what: &str) -> Result<()> {
        let mut moving = self.moving.clone();
        // A checkout that the user has taken elsewhere since is theirs again.
        let is_current =
            moving.mode != LandMode::Commit || moving.position(&cx.repo)? == Some(moving.new);
        let is_gone = |it: &mut Checkout| {
            !(is_current && it.root.is_dir() && it.branch().is_ok_and(|on| on == moving.branch))
        };
        for checkout in moving.checkouts.extract_if(.., is_gone) {
            let range = [moving.old.short(), moving.new.short()];
            cx.note(note::checkout_moved_on(&checkout.root, what, &range));
        }
        let updates = prepare_checkouts(cx, &moving, true)?.map_err(|problems| {
            let finding = problems[0].finding(&cx.invocation(&self.landing.run));
            Error::refused(finding.message, finding.hint)
        });
        follow(cx, updates?)
    }
}

impl Step for TargetMove {
    const KIND: &str = "land";
    const IS_SHARED: bool = true;

    fn run(&self) -> Option<&str> {
        Some(self.landing.run.name())
    }

    fn recover(self, lock: &StateLock<'_>) -> Result<()> {
        let cx = lock.cx;
        let what = if self.landing.undone { "undo" } else { "landing" };
        // Once the checkouts are unlocked the move is a fact, whatever became of the target since.
        if let Some(locks) = cx.store.read_entry::<IndexLocks>(&IndexLocks(Vec::new()).name())? {
            if !self.has_happened(&cx.repo)? {
                self.roll_back(lock)?;
                cx.note(format!("rolled back the {what} that was interrupted"));
                return Ok(());
            }
            lock.update_refs(&self.recovery_refs(cx)?, "recover")?;
            self.catch_up(cx, what)?;
            locks.release(lock)?;
        }
        self.finalize(lock, None)?;
        cx.note(format!("finished the {what} that was interrupted"));
        let Landing { run, landed, undone, .. } = self.landing;
        let step = if undone { RecoveredStep::Undo } else { RecoveredStep::Landing(landed) };
        cx.progress().recovered = Some(Recovered { run: run.plan.name, step });
        Ok(())
    }
}

impl IndexLocks {
    fn release(&self, lock: &StateLock<'_>) -> Result<()> {
        self.0.iter().try_for_each(IndexLock::release)?;
        lock.end(self)
    }
}

impl Step for IndexLocks {
    const KIND: &str = "locks";

    fn run(&self) -> Option<&str> {
        None
    }

    /// Releases them, unless their move is still open.
    fn recover(self, lock: &StateLock<'_>) -> Result<()> {
        let is_needed = lock.cx.store.journal()?.iter().any(|entry| entry.kind == TargetMove::KIND);
        if is_needed { Ok(()) } else { self.release(lock) }
    }
}

/// Locks each checkout and writes its new files aside. If `forced`, the user's work is stepped
/// around instead of stopping the move.
fn prepare_checkouts(
    cx: &Context,
    moving: &Move,
    forced: bool,
) -> Result<Result<Vec<CheckoutUpdate>, Vec<Problem>>> {
    let repo = &cx.repo;
    let staged = moving.mode != LandMode::Files;
    let mut updates = Vec::new();
    let old = repo.tree_of(moving.old)?;
    let new = repo.tree_of(moving.new)?;
    let changes = repo.diff(old, new)?;
    for checkout in moving.checkouts.iter().filter(|_| !changes.is_empty()) {
        let lock = if staged { IndexLock::take(checkout)? } else { None };
        if staged && lock.is_none() {
            let cause = Cause::IndexLocked { lock: IndexLock::path(checkout) };
            return Ok(Err(vec![cause.of_no_slice().within(&checkout.root)]));
        }
        let plan = UpdatePlan::of(repo, checkout, &changes, staged)?;
        let mut problems = in_the_way(checkout, &plan)?;
        problems.retain(|problem| !forced || problem.cause == Cause::ReadOnlyFolder);
        if !problems.is_empty() {
            return Ok(Err(problems));
        }
        let is_staged = |change: &&Change| plan.is_staged(&change.path);
        let trees = [old, repo.edit(new, changes.iter().filter(is_staged).map(Change::backwards))?];
        let staging = cx.store.temp_area(&checkout.root)?.files.join(unique());
        updates.push(CheckoutUpdate::prepare(repo, checkout, plan, lock, trees, staging)?);
    }
    Ok(Ok(updates))
}

fn follow(cx: &Context, updates: Vec<CheckoutUpdate>) -> Result<()> {
    let left = updates.into_iter().map(CheckoutUpdate::apply).collect::<Result<Vec<_>>>()?.concat();
    if !left.is_empty() {
        cx.note(note::being_edited(&left));
    }
    Ok(())
}
