//! A started plan, with its slices.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Delivery, Life, Place, SliceRecord, Transition};
use crate::error::{Error, Result};
use crate::git::{Checkout, Oid};
use crate::plan::stored::StoredPlan;
use crate::plan::{Plan, Slice, split_attempt};
use crate::system::raw_path;
use crate::worktree::uncommitted::Uncommitted;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Run {
    /// Tells this run from earlier ones of the same name.
    pub id: String,
    #[serde(with = "StoredPlan")]
    pub plan: Plan,
    /// The commit that was checked out, or given as the base.
    pub origin: Oid,
    /// What the slices start from: `origin`, or a snapshot of the checkout on top of it.
    pub base: Oid,
    pub target: Target,
    /// The base holds uncommitted changes, so results are merged with the working files.
    pub uncommitted: bool,
    /// It is chosen only by name, or when there is no other.
    pub experiment: bool,
    /// The folder of its worktrees.
    #[serde(with = "raw_path")]
    pub root: PathBuf,
    /// What was uncommitted in the checkout at the start.
    pub dirty: Uncommitted,
    /// Whether `stop` has told the `run` that is working on it to end.
    #[serde(default)]
    pub is_stopped: bool,
    /// In plan order, and then the attempts that compete for any of them.
    pub slices: Vec<SliceRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Target {
    /// `None` for the detached `HEAD` of `checkout`.
    pub branch: Option<String>,
    /// Whether the branch did not exist at the start, so that the first landing makes it.
    pub is_new: bool,
    /// For such a branch, the ref of the one that it starts from.
    #[serde(default)]
    pub starts_from: Option<String>,
    /// Where the run was started.
    pub checkout: Checkout,
}

/// Which of the slices that one depends on are meant.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Needs {
    /// Those that it comes after, or has the work of.
    ToStart,
    /// Also those that it uses.
    ToLand,
}

/// A worktree that is no slice's is a run of one slice, so every crash-safe step applies to it.
/// Its run has a name that no plan can have.
pub(crate) fn unclaimed_name(id: &str) -> String {
    format!("_{id}")
}

pub(crate) fn is_unclaimed(run: &str) -> bool {
    run.starts_with('_')
}

impl Target {
    pub fn name(&self) -> &str {
        self.branch.as_deref().unwrap_or("HEAD")
    }
}

impl Run {
    /// The slice of an experiment, unless its plan was amended to have several.
    pub fn experiment_slice(&self) -> Option<&SliceRecord> {
        self.slices.first().filter(|_| self.experiment && self.slices.len() == 1)
    }

    pub fn name(&self) -> &str {
        &self.plan.name
    }

    pub fn position(&self, slice: &str) -> Result<usize> {
        let names = || self.slices.iter().map(|record| record.name.as_str());
        let position = names().position(|name| name == slice);
        position.ok_or_else(|| Error::unknown("slice", slice, names()))
    }

    pub fn slice(&self, slice: &str) -> Result<&SliceRecord> {
        Ok(&self.slices[self.position(slice)?])
    }

    pub fn planned(&self, slice: &str) -> Result<&Slice> {
        let record = self.slice(slice)?;
        Ok(&self.plan.slices[self.position(record.slice_name())?])
    }

    /// The implementer of a slice or of an attempt.
    pub fn command_of(&self, slice: &str) -> Option<&str> {
        self.plan.command_of(self.planned(slice).ok()?, self.slice(slice).ok()?.rounds().attempt)
    }

    pub fn names(&self, wanted: impl Fn(&SliceRecord) -> bool) -> Vec<String> {
        let records = self.slices.iter().filter(|record| wanted(record));
        records.map(|record| record.name.clone()).collect()
    }

    pub fn apply(&mut self, slice: &str, transition: Transition) -> Result<()> {
        let position = self.position(slice)?;
        self.slices[position] = self.slices[position].apply(transition).ok_or_else(|| {
            Error::refused(
                format!("slice {slice} is in no state for this; another command has changed it"),
                "`status` shows where it stands",
            )
        })?;
        Ok(())
    }

    /// Takes an edited plan, in which every open slice must be.
    pub fn amend(&mut self, plan: &Plan) {
        let amended = |name: &str| {
            let (Ok(record), Ok(before)) = (self.slice(name), self.planned(name)) else {
                return Some(SliceRecord::waiting(name));
            };
            let slice = plan.slice(name)?;
            let did_nothing = !record.is_open() && !record.is_discarded() && !record.has_landed();
            let now = if did_nothing && slice.task.is_some() && slice.task != before.task {
                record.apply(Transition::RequestRound { feedback: None })
            } else if *plan == self.plan {
                None
            } else if self.experiment && record.is_open() && record.rounds().judged.is_some() {
                // Its verdict was by the old plan.
                record.apply(Transition::SendBack(Vec::new()))
            } else {
                record.apply(Transition::Recheck)
            };
            Some(now.unwrap_or_else(|| record.clone()))
        };
        let rivals = self.slices.iter().filter(|it| it.is_rival()).map(|it| &*it.name);
        self.slices =
            plan.slices.iter().map(|it| &*it.name).chain(rivals).filter_map(amended).collect();
        self.plan = plan.clone();
    }

    /// This run with no worktree left. What was not over is closed, or else discarded.
    pub fn ended(&self, discarded: bool) -> Self {
        let end = |record: &SliceRecord| {
            let closed = record.apply(Transition::Close).filter(|_| !discarded);
            let ended = closed.or_else(|| record.apply(Transition::Discard));
            ended.filter(|_| !record.is_over()).unwrap_or_else(|| record.clone())
        };
        Self { slices: self.slices.iter().map(end).collect(), ..self.clone() }
    }

    /// Whether the slice may get another round without being asked for one.
    pub fn has_round_left(&self, slice: &str) -> Result<bool> {
        Ok(self.slice(slice)?.rounds().ended < self.last_round(slice)?)
    }

    /// Whether `run` could send the slice back.
    pub fn can_go_on(&self, slice: &str) -> bool {
        self.command_of(slice).is_some()
            && self.has_round_left(slice).is_ok_and(|left| left)
            && !self.slice(slice).is_ok_and(SliceRecord::is_discarded)
    }

    pub fn last_round(&self, slice: &str) -> Result<u32> {
        let granted_at = self.slice(slice)?.rounds().granted_at;
        Ok(granted_at.saturating_add(self.plan.rounds_of(self.planned(slice)?)))
    }

    /// Whether every slice that this one comes after is over.
    pub fn is_turn_of(&self, slice: &str) -> bool {
        let mut after = self.planned(slice).into_iter().flat_map(|slice| &slice.after);
        after.all(|earlier| self.slice(earlier).is_ok_and(SliceRecord::is_over))
    }

    /// Whether it had worktrees, and all were deleted unchanged.
    pub fn is_untouched(&self) -> bool {
        let was_closed = |record: &SliceRecord| !record.is_waiting() && !record.is_discarded();
        self.slices.iter().any(was_closed)
            && self.slices.iter().all(|record| !record.is_open() && !record.has_landed())
    }

    pub fn has_landed(&self) -> bool {
        self.slices.iter().any(SliceRecord::has_landed)
    }

    pub fn has_landed_on_target(&self) -> bool {
        let mut deliveries = self.slices.iter().flat_map(SliceRecord::deliveries);
        deliveries.any(|delivery| delivery.place == Place::Target)
    }

    /// A delivery of the run `other`, whose target may not be this one's.
    pub fn take_over(&self, other: &Self, delivery: &Delivery) -> Delivery {
        let mut delivery = delivery.clone();
        if delivery.place == Place::Target && other.target.branch != self.target.branch {
            delivery.place = Place::Elsewhere(other.target.branch.clone());
        }
        delivery
    }

    /// The slices that a bare `merge` is about: all that had a worktree and are not discarded.
    pub fn begun(&self) -> Vec<String> {
        self.names(|it| {
            !it.is_rival() && !matches!(it.life(), Life::Waiting(_) | Life::Discarded(_))
        })
    }

    /// `slices` and all that they need. The order is the plan's, except that a slice follows those
    /// it comes after or builds on.
    pub fn closure(&self, slices: &[impl AsRef<str>], needs: Needs) -> Result<Vec<String>> {
        let mut wanted = BTreeSet::new();
        let mut queue = Vec::from_iter(slices.iter().map(AsRef::as_ref));
        // An attempt stands for its slice, also where it is used by what it uses.
        let is_stood_for = |slice: &&str| {
            slices
                .iter()
                .any(|it| matches!(split_attempt(it.as_ref()), (own, Some(_)) if own == *slice))
        };
        while let Some(slice) = queue.pop() {
            if wanted.insert(slice) {
                let uses = self.planned(slice)?.uses.iter().filter(|_| needs == Needs::ToLand);
                let needed = self.predecessors(slice)?.chain(uses).map(String::as_str);
                queue.extend(needed.filter(|it| !is_stood_for(it)));
            }
        }
        let mut order = Vec::new();
        let mut seen = BTreeSet::new();
        for record in self.slices.iter().filter(|record| wanted.contains(record.name.as_str())) {
            self.visit(&record.name, &mut seen, &mut order)?;
        }
        Ok(order)
    }

    fn predecessors<'a>(
        &'a self,
        slice: &str,
    ) -> Result<impl Iterator<Item = &'a String> + use<'a>> {
        // A slice that it built on may have left the plan.
        let built_on = self.slice(slice)?.builds_on().filter(|other| self.position(other).is_ok());
        Ok(self.planned(slice)?.after.iter().chain(built_on))
    }

    fn visit<'a>(
        &'a self,
        slice: &'a str,
        seen: &mut BTreeSet<&'a str>,
        order: &mut Vec<String>,
    ) -> Result<()> {
        if seen.insert(slice) {
            let after = &self.planned(slice)?.after;
            // A slice that has taken in its own successor still lands before it.
            let is_earlier =
                |other: &&String| after.contains(other) || !self.plan.is_after(other, slice);
            for earlier in self.predecessors(slice)?.filter(is_earlier) {
                self.visit(earlier, seen, order)?;
            }
            order.push(slice.into());
        }
        Ok(())
    }

    /// The commits that this state names, which must not be collected.
    pub fn commits(&self) -> Vec<Oid> {
        [self.base].into_iter().chain(self.slices.iter().flat_map(SliceRecord::commits)).collect()
    }

    pub fn trial_ref(&self) -> String {
        format!("refs/slicetree/trials/{}", self.name())
    }

    pub fn keep_ref(&self) -> String {
        format!("refs/slicetree/runs/{}", self.name())
    }
}
