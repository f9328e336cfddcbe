//! Which slices can take which step, from the stored state alone.

use std::collections::{BTreeMap, BTreeSet};

use super::{Needs, Phase, Run, SliceRecord};
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Step {
    /// Open, set up, implement and check, as far as each is still to do.
    Implement,
    Verify,
    /// Passes it on without its verify command, which the merge then runs.
    SkipVerify,
}

fn is_checked(record: &SliceRecord) -> bool {
    record.phase() == Some(&Phase::Checked)
}

/// The steps that can begin now, beside those of the `busy` slices.
pub(crate) fn steps(run: &Run, busy: &BTreeSet<&str>, jobs: usize) -> Result<Vec<(String, Step)>> {
    let held = held_back(run, busy)?;
    let is_pending = |it: &SliceRecord| {
        !(it.has_passed()
            || it.has_failed()
            || it.job().is_some()
            || busy.contains(&*it.name)
            || held.contains_key(&it.name))
    };
    let (checked, due): (Vec<_>, Vec<_>) =
        run.slices.iter().filter(|it| is_pending(it)).partition(|it| is_checked(it));
    let mut steps = Vec::new();
    for record in checked.iter().chain(&due) {
        if busy.len() + steps.len() < jobs && awaited(run, &record.name)?.is_empty() {
            let step = if is_checked(record) { Step::Verify } else { Step::Implement };
            steps.push((record.name.clone(), step));
        }
    }
    // A slice that uses one which comes after it cannot be verified before the merge.
    if steps.is_empty() && busy.is_empty() {
        steps.extend(checked.first().map(|record| (record.name.clone(), Step::SkipVerify)));
    }
    Ok(steps)
}

/// The slices that keep this one from its next step.
pub(crate) fn awaited(run: &Run, slice: &str) -> Result<Vec<String>> {
    let planned = run.planned(slice)?;
    let verify_is_next = is_checked(run.slice(slice)?);
    let mut awaited = match (verify_is_next, &planned.verify) {
        (false, _) => planned.after.clone(),
        (true, None) => Vec::new(),
        (true, Some(_)) => run.closure(&planned.uses, Needs::ToLand)?,
    };
    // Slices that use each other are verified as soon as all have passed their checks.
    let is_mutual = |other: &str| {
        run.closure(&[other], Needs::ToLand).is_ok_and(|it| it.iter().any(|it| it == slice))
    };
    let is_ready = |it: &SliceRecord| {
        it.has_passed() || verify_is_next && is_checked(it) && is_mutual(&it.name)
    };
    awaited.retain(|other| other != slice && !run.slice(other).is_ok_and(is_ready));
    Ok(awaited)
}

/// The slices that cannot go on, each with the one that it waits on. That has failed, is held
/// back itself, or has an implementer that is not this run's.
pub(crate) fn held_back(run: &Run, busy: &BTreeSet<&str>) -> Result<BTreeMap<String, String>> {
    let is_stopped =
        |it: &SliceRecord| !busy.contains(&*it.name) && (it.has_failed() || it.job().is_some());
    let mut stopped = run.names(is_stopped);
    let mut held = BTreeMap::new();
    let mut waits = Vec::new();
    let may_wait =
        |it: &&SliceRecord| !it.has_passed() && !is_stopped(it) && !busy.contains(&*it.name);
    for record in run.slices.iter().filter(|it| !stopped.is_empty() && may_wait(it)) {
        waits.push((&record.name, awaited(run, &record.name)?));
    }
    while let Some(other) = stopped.pop() {
        for (slice, _) in waits.extract_if(.., |(_, on)| on.contains(&other)) {
            held.insert(slice.clone(), other.clone());
            stopped.push(slice.clone());
        }
    }
    Ok(held)
}
