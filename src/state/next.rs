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

/// The steps that can begin now, beside those of the `busy` slices. Up to `jobs` slices are
/// implemented at once, and as many are verified, except that 1 means one step at a time.
pub(crate) fn steps(run: &Run, busy: &BTreeSet<&str>, jobs: usize) -> Result<Vec<(String, Step)>> {
    let held = held_back(run, busy)?;
    let is_needed = |it: &SliceRecord| match run.slice(it.slice_name()) {
        Ok(slice) => run.is_contested(slice) == it.is_rival(),
        Err(_) => false,
    };
    let is_pending = |it: &SliceRecord| {
        !(it.has_passed()
            || it.has_failed()
            || it.job().is_some()
            || busy.contains(&*it.name)
            || held.contains_key(&it.name))
            && is_needed(it)
    };
    let (checked, due): (Vec<_>, Vec<_>) =
        run.slices.iter().filter(|it| is_pending(it)).partition(|it| is_checked(it));
    let step_of = |it: &SliceRecord| if is_checked(it) { Step::Verify } else { Step::Implement };
    let mut taken =
        Vec::from_iter(run.slices.iter().filter(|it| busy.contains(&*it.name)).map(step_of));
    let mut steps = Vec::new();
    for record in checked.iter().chain(&due) {
        let step = step_of(record);
        let alike = taken.iter().filter(|it| **it == step || jobs == 1).count();
        if alike < jobs && awaited(run, &record.name)?.is_empty() {
            steps.push((record.name.clone(), step));
            taken.push(step);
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
    let mut awaited = match (verify_is_next, planned.verify.as_ref().or(planned.score.as_ref())) {
        (false, _) => planned.after.clone(),
        (true, None) => Vec::new(),
        (true, Some(_)) => run.closure(&planned.uses, Needs::ToLand)?,
    };
    // Slices that use each other are verified as soon as all have passed their checks.
    let is_mutual = |other: &str| {
        run.closure(&[other], Needs::ToLand).is_ok_and(|it| it.contains(&planned.name))
    };
    let is_ready = |it: &SliceRecord| {
        it.has_passed() || verify_is_next && is_checked(it) && is_mutual(&it.name)
    };
    awaited.retain(|other| *other != planned.name && !run.slice(other).is_ok_and(is_ready));
    let is_competing = |it: &&SliceRecord| !it.has_passed() && !it.has_failed();
    let rivals = run.rivals_for(slice).filter(|_| !verify_is_next).filter(is_competing);
    awaited.extend(rivals.map(|it| it.name.clone()));
    Ok(awaited)
}

/// Once no implementer has more to do, what tells the result from any other that the run may
/// come to: for each slice that is to land, its number of rounds.
pub(crate) fn final_rounds(run: &Run) -> Option<Vec<(String, u32)>> {
    let slices = run.slices.iter().filter(|it| !it.is_rival() && !it.is_discarded());
    let rounds = |it: &SliceRecord| (it.log_name(), it.rounds().ended);
    slices.map(|it| (it.has_passed() || is_checked(it)).then(|| rounds(it))).collect()
}

/// Whether some slice has yet to pass a verify command of its own.
pub(crate) fn has_verify_left(run: &Run) -> bool {
    run.slices
        .iter()
        .zip(&run.plan.slices)
        .any(|(it, planned)| is_checked(it) && planned.verify.is_some())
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
