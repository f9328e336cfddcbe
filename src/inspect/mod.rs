//! Finding out how things stand: a slice's work, its fork, and the target. No ref, worktree or
//! stored state changes here.

pub(crate) mod delivery;
pub(crate) mod describe;
pub(crate) mod fork;
mod reset;
pub(crate) mod target;
pub(crate) mod watch;
mod work;

use crate::context::Context;
use crate::error::Result;
use crate::git::{Checkout, Oid};
use crate::merge::Merger;
use crate::report::{refusal, some_of};
use crate::state::{Run, SliceRecord};
use crate::system::{both, each};
use crate::worktree::uncommitted;
pub(crate) use target::TargetState;
pub(crate) use work::{Work, Works, tell_notes};

/// The target and some slices' work at one moment, which is all that the checks look at.
pub(crate) struct Inspection<'a> {
    pub cx: &'a Context,
    pub run: &'a Run,
    pub target: TargetState,
    pub works: Works,
}

impl<'a> Inspection<'a> {
    pub fn of(
        cx: &'a Context,
        run: &'a Run,
        into: Option<&str>,
        slices: &[String],
    ) -> Result<Self> {
        let target = TargetState::of(cx, run, into)?;
        let works = each(slices, |slice| Ok((slice.clone(), Work::of(cx, run, slice, &target)?)))?;
        Ok(Self { cx, run, works: works.into_iter().collect(), target })
    }

    /// As [`of`](Self::of), but a slice that has passed is looked into once in an operation, however
    /// many build on it. No landing may rest on this.
    pub fn for_round(cx: &'a Context, run: &'a Run, slices: &[String]) -> Result<Self> {
        type Known = (SliceRecord, Oid, Work);
        let target = TargetState::of(cx, run, None)?;
        let known = |slice: &String| {
            let works = cx.cache.works();
            let (record, tip, work) = works.get(slice)?.downcast_ref::<Known>()?;
            let is_current = *tip == target.tip && run.slice(slice).is_ok_and(|now| now == record);
            is_current.then(|| (slice.clone(), work.clone()))
        };
        let mut works: Works = slices.iter().filter_map(known).collect();
        let unknown = Vec::from_iter(slices.iter().filter(|slice| !works.contains_key(*slice)));
        for work in each(unknown, |slice| Work::of(cx, run, slice, &target))? {
            let record = run.slice(work.name())?;
            if record.has_passed() {
                let known: Known = (record.clone(), target.tip, work.clone());
                cx.cache.works().insert(record.name.clone(), Box::new(known));
            }
            works.insert(record.name.clone(), work);
        }
        Ok(Self { cx, run, target, works })
    }

    /// As [`of`](Self::of), but a worktree that this user may not look into is only a note.
    pub fn of_readable(cx: &'a Context, run: &'a Run, slices: &[String]) -> Result<Self> {
        let target = TargetState::of(cx, run, None)?;
        let mut works = Works::new();
        let results = each(slices, |slice| Ok(Work::of(cx, run, slice, &target)))?;
        for (slice, work) in slices.iter().zip(results) {
            match work {
                Ok(work) => drop(works.insert(slice.clone(), work)),
                Err(error) if error.is_permission_denied() => {
                    cx.note(format!("{slice} cannot be looked into: {error}"))
                }
                Err(error) => return Err(error),
            }
        }
        Ok(Self { cx, run, target, works })
    }

    /// Inspects, and notes whatever will not land, in the slices and in the user's checkout.
    pub fn with_notes(
        cx: &Context,
        run: &Run,
        inspect: impl FnOnce() -> Result<Self>,
    ) -> Result<Self> {
        let (this, stray_edits) = both(inspect, || stray_edits(cx, run));
        let this = this?;
        tell_notes(cx, &this.works)?;
        stray_edits.into_iter().for_each(|note| cx.note(note));
        Ok(this)
    }

    /// Leaves out of each slice's work what it does not own.
    pub fn without_outside(mut self) -> Result<Self> {
        for work in self.works.values_mut() {
            work.drop_outside(&self.cx.repo, self.run)?;
        }
        Ok(self)
    }

    /// The same, for a part of the operation.
    pub fn within<'b>(&self, cx: &'b Context) -> Inspection<'b>
    where
        'a: 'b,
    {
        Inspection { cx, run: self.run, target: self.target.clone(), works: self.works.clone() }
    }

    pub fn work(&self, slice: &str) -> &Work {
        &self.works[slice]
    }

    /// The work of those of `slices` that have something to land.
    pub fn changed<'s>(&'s self, slices: &'s [String]) -> impl Iterator<Item = &'s Work> {
        slices.iter().map(|slice| self.work(slice)).filter(|work| !work.changes.is_empty())
    }

    pub fn changed_names(&self, slices: &[String]) -> Vec<String> {
        self.changed(slices).map(|work| work.name().into()).collect()
    }

    pub fn merger(&self) -> Merger<'_> {
        self.target.merger(self.cx, self.run)
    }
}

/// The work of one slice, measured against the run's own target.
pub(crate) fn examine_one(cx: &Context, run: &Run, slice: &str) -> Result<Work> {
    Work::of(cx, run, slice, &TargetState::of(cx, run, None)?)
}

/// An implementer that edits the user's checkout, not its worktree, leaves its slice unchanged.
fn stray_edits(cx: &Context, run: &Run) -> Option<String> {
    let checkout = cx.user_checkout(run);
    let now = match uncommitted::list(&cx.repo, &checkout) {
        Ok(now) => now,
        Err(error) => {
            return Some(format!("your checkout was not searched for stray edits: {error}"));
        }
    };
    let changed = now.iter().filter(|(path, version)| run.dirty.get(*path) != Some(version));
    let changed =
        changed.map(|(path, _)| path).filter(|path| !run.plan.is_plan_file(&checkout.root, path));
    let root = checkout.root.display();
    let paths = some_of(changed);
    (!paths.is_empty())
        .then(|| format!("changed in {root} since the start, and so in no slice: {paths}"))
}

/// The worktree of a slice that must have one.
pub(crate) fn worktree_of(cx: &Context, run: &Run, slice: &str) -> Result<Checkout> {
    let record = run.slice(run.holder(slice))?;
    let missing = || refusal::no_worktree(slice, record.is_discarded(), &cx.invocation(run));
    let found = record.worktree().ok_or_else(missing)?.locate(&cx.repo)?;
    found.ok_or_else(|| refusal::removed_by_hand(slice, &cx.invocation(run)))
}
