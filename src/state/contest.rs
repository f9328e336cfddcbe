//! Attempts that compete for a slice. Each has a record of its own until one wins, and the slice's
//! record then takes over its worktree. So only slices are ever merged.

use std::collections::BTreeSet;

use super::{Life, Run, SliceRecord, Transition, next};
use crate::error::Result;
use crate::plan::{attempt_name, split_attempt};

/// What is next for a slice that has attempts.
pub(crate) enum Step {
    Begin,
    /// This attempt is the best.
    Choose(String),
    /// All attempts have ended, and none has work that passed.
    End(Box<Transition>),
    /// The slice no longer needs these attempts.
    Dismiss(Vec<String>),
}

impl Run {
    pub fn rivals_for<'a>(&'a self, slice: &'a str) -> impl Iterator<Item = &'a SliceRecord> {
        let rivals = self.slices[self.plan.slices.len()..].iter();
        rivals.filter(move |it| it.slice_name() == slice)
    }

    /// Whether it is for attempts to get the slice its work, whether or not they have begun.
    pub fn is_contested(&self, slice: &SliceRecord) -> bool {
        let is_settled = matches!(slice.life(), Life::Open(_) | Life::Done(_) | Life::Discarded(_));
        let has_rivals = self.rivals_for(&slice.name).any(|it| !it.is_discarded());
        !is_settled && (has_rivals || self.is_due_attempts(slice))
    }

    /// Whether the plan asks for attempts, and nothing has been tried yet.
    pub fn is_due_attempts(&self, slice: &SliceRecord) -> bool {
        !slice.is_rival()
            && slice.rounds().ended == 0
            && !slice.has_landed()
            && self.planned(&slice.name).is_ok_and(|it| !it.attempts.is_empty())
            && self.rivals_for(&slice.name).next().is_none()
    }

    pub fn add_attempts(&mut self, slice: &str) -> Result<()> {
        let numbers = 1..=self.planned(slice)?.attempts.len() as u32;
        self.slices.extend(numbers.map(|it| SliceRecord::waiting(&attempt_name(slice, it))));
        Ok(())
    }

    /// The name of the record that has the worktree of this slice or attempt.
    pub fn holder<'a>(&self, name: &'a str) -> &'a str {
        let (slice, number) = split_attempt(name);
        let has_won = self.slice(slice).is_ok_and(|it| it.rounds().attempt == number);
        if has_won { slice } else { name }
    }

    /// `named`, with the attempts that still compete for them.
    pub fn with_rivals(&self, named: &[String]) -> Result<Vec<String>> {
        named.iter().try_for_each(|name| self.position(name).map(drop))?;
        let is_named = |name: &str| named.iter().any(|it| self.holder(it) == name);
        Ok(self.names(|it| is_named(&it.name) || is_named(it.slice_name()) && !it.is_discarded()))
    }

    /// The attempts whose work has passed, best first.
    pub fn ranking<'a>(&'a self, slice: &'a str) -> Vec<&'a SliceRecord> {
        let standing = |it: &SliceRecord| it.rounds().judged.map(|it| it.standing);
        let passed = self.rivals_for(slice).filter(|it| it.has_passed());
        let mut ranked = Vec::from_iter(passed.filter_map(|it| Some((standing(it)?, it))));
        ranked.sort_by(|one, other| one.0.rank(&other.0));
        ranked.into_iter().map(|(_, record)| record).collect()
    }

    /// The attempts that could take the place of the one that the slice has, best first.
    pub fn runners_up(&self, slice: &str) -> Vec<String> {
        let is_free = |it: &SliceRecord| {
            it.is_open()
                && !it.has_landed()
                && it.rounds().attempt.is_some()
                && !it.rounds().is_owners_choice
        };
        let Some(own) = self.slice(slice).ok().filter(|it| is_free(it)) else { return Vec::new() };
        let others = self.ranking(slice).into_iter().filter(|it| it.name != own.log_name());
        others.map(|it| it.name.clone()).collect()
    }
}

/// What is next for each slice that has attempts, while the `busy` records are taking a step.
pub(crate) fn steps(run: &Run, busy: &BTreeSet<&str>) -> Result<Vec<(String, Step)>> {
    let mut steps = Vec::new();
    for slice in run.slices.iter().filter(|it| !it.is_rival()) {
        let left = Vec::from_iter(run.rivals_for(&slice.name).filter(|it| !it.is_discarded()));
        let has_ended =
            |it: &&SliceRecord| (it.has_passed() || it.has_failed()) && !busy.contains(&*it.name);
        let step = if !run.is_contested(slice) {
            (!left.is_empty())
                .then(|| Step::Dismiss(left.iter().map(|it| it.name.clone()).collect()))
        } else if left.is_empty() {
            let is_turn = !slice.has_failed() && next::awaited(run, &slice.name)?.is_empty();
            is_turn.then_some(Step::Begin)
        } else if slice.was_stopped() || !left.iter().all(has_ended) {
            None
        } else if let Some(best) = run.ranking(&slice.name).into_iter().find(|it| it.is_open()) {
            Some(Step::Choose(best.name.clone()))
        } else if let Some(number) =
            left.iter().find(|it| it.has_passed()).and_then(|it| it.rounds().attempt)
        {
            Some(Step::End(Transition::WinUnchanged(number).into()))
        } else {
            let remarks = left.iter().flat_map(|it| it.rounds().remarks.clone()).collect();
            (!slice.has_failed()).then(|| Step::End(Transition::Fail(remarks).into()))
        };
        steps.extend(step.map(|step| (slice.name.clone(), step)));
    }
    Ok(steps)
}
