//! From slices that have passed to a landing, or back to their rounds.

use std::collections::BTreeSet;

use super::schedule::Scheduler;
use super::{round, watch};
use crate::context::Context;
use crate::error::{Error, Result};
use crate::land::{self, Merged, verify};
use crate::options::MergeOptions;
use crate::report::{Cause, Event, Problem};
use crate::state::{Needs, Run, SliceRecord, next};
use crate::txn::StateLock;

impl Scheduler<'_> {
    /// Works until the result has landed or no slice can go on. Before each merge, `on_pause` is called.
    pub fn complete(&self, on_pause: &dyn Fn(&Run) -> Result<()>) -> Result<Merged> {
        let options = self.invocation.merge_options();
        let mut tried = BTreeSet::new();
        loop {
            let run = self.run_rounds()?;
            on_pause(&run)?;
            let has_passed = |slice: &String| run.slice(slice).is_ok_and(SliceRecord::has_passed);
            let mut slices = to_land(&run);
            let count = slices.len();
            slices.retain(|slice| {
                run.closure(&[slice], Needs::ToLand)
                    .is_ok_and(|needed| needed.iter().all(has_passed))
            });
            let unfinished = unfinished(&run);
            if slices.len() < count && (!options.partial || slices.is_empty()) {
                return Ok(Merged::nothing(run, unfinished));
            }

            // With every slice named, none is held back for the sake of an earlier round.
            let strict = MergeOptions { slices, partial: false, ..options.clone() };
            let Some(mut merged) = self.merge(&run, &strict)? else { continue };
            if !merged.has_landed() {
                if self.try_runners_up(&merged, &strict, &mut tried)? {
                    continue;
                } else if self.send_back(&merged.run, &merged.problems, &BTreeSet::new())? {
                    tried.clear();
                    continue;
                }
            }
            if options.partial && !merged.has_landed() && !merged.problems.is_empty() {
                let Some(partial) = self.merge(&run, &MergeOptions { partial: true, ..strict })?
                else {
                    continue;
                };
                merged = partial;
            }
            merged.problems.extend(unfinished);
            return Ok(merged);
        }
    }

    fn merge(&self, run: &Run, options: &MergeOptions) -> Result<Option<Merged>> {
        let merge = |cx: &Context| land::merge(cx, run, options, &|now| is_same(run, now));
        let is_ok =
            |merged: &Option<Merged>| merged.as_ref().is_some_and(|it| it.problems.is_empty());
        self.cx.step(Event::Merging, || self.unless_overtaken(run, merge), is_ok)
    }

    /// Does `job`; `None` if another command changed what is to land before it could.
    pub(super) fn unless_overtaken<T>(
        &self,
        run: &Run,
        job: impl FnOnce(&Context) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        watch::as_long_as(self.cx, run, &|now| is_same(run, now), job).or_else(|error| {
            self.cx.cancel.check()?;
            let now = StateLock::take(self.cx)?.reload(run)?;
            let is_obsolete = !is_same(run, &now) || matches!(error, Error::Interrupted(_));
            if is_obsolete { Ok(None) } else { Err(error) }
        })
    }

    /// Runs the plan's verify command while the slices' own still do, for as long as the result
    /// stays the same. Whatever goes wrong here, the merge meets again.
    pub(super) fn verify_ahead(&self, run: &Run) {
        let (slices, rounds) = (to_land(run), next::final_rounds(run));
        let is_current = |now: &Run| {
            now.plan == run.plan && !now.is_stopped && next::final_rounds(now) == rounds
        };
        let _ = watch::as_long_as(self.cx, run, &is_current, |cx| {
            let slices = land::selection(run, &slices)?;
            let drop_outside = self.invocation.merge_options().drop_outside;
            verify::ahead(&round::inspect(cx, run, &slices, drop_outside)?, &slices)
        });
    }
}

fn to_land(run: &Run) -> Vec<String> {
    run.names(|record| !record.is_discarded() && !record.is_rival())
}

/// Whether the same work is to land `now`.
fn is_same(run: &Run, now: &Run) -> bool {
    let landing = |run: &Run| {
        let slices = run.slices.iter().filter(|it| !it.is_discarded() && it.has_passed());
        Vec::from_iter(slices.filter(|it| !it.is_rival()).map(SliceRecord::log_name))
    };
    now.plan == run.plan && !now.is_stopped && landing(now) == landing(run)
}

/// The slices whose round is another's to finish, or was stopped by another command.
fn unfinished(run: &Run) -> Vec<Problem> {
    let is_unexplained = |it: &SliceRecord| it.has_failed() && it.rounds().remarks.is_empty();
    let slices = run
        .slices
        .iter()
        .filter(|it| !it.is_rival())
        .filter(|it| it.job().is_some() || is_unexplained(it));
    slices
        .map(|it| Cause::RoundUnfinished { is_claimed: it.job().is_some() }.of([&it.name]))
        .collect()
}
