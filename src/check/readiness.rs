//! Whether all the work that a landing needs is there: finished, begun, and on the target.

use crate::error::Result;
use crate::inspect::{Inspection, Work, delivery};
use crate::process;
use crate::report::{Cause, Problem};
use crate::state::{Life, Needs, Place};
use crate::worktree::Agent;

/// The work of an implementer that failed or is still running lands only if it is `named`. With
/// none named, every slice that has a task and could have begun must have work.
pub(crate) fn unfinished(view: &Inspection<'_>, named: &[String]) -> Vec<Problem> {
    let run = view.run;
    let mut problems = Vec::new();
    for (record, planned) in run.slices.iter().zip(&run.plan.slices) {
        let name = &record.name;
        let work = view.works.get(&record.name);
        // An implementer may check its own work.
        let is_running = record.job().is_some_and(|job| !process::is_inside_job(job))
            || run.experiment && record.needs_setup() && view.cx.is_running(run);
        let is_required = planned.task.is_some() && !planned.optional && !record.has_landed();
        let is_unfinished = work.is_some() && (is_running || record.broke_off());
        let cause = match record.life() {
            Life::Open(_) if is_unfinished && !named.contains(name) => {
                let checkout = work.and_then(Work::checkout);
                let agent = checkout.and_then(|checkout| Agent::read(&checkout.git_dir).ok()?);
                Cause::RoundUnfinished { is_claimed: agent.is_some() }
            }
            _ if named.is_empty() && run.is_contested(record) && !run.is_due_attempts(record) => {
                Cause::Undecided
            }
            Life::Waiting(_) if named.is_empty() && is_required && run.is_turn_of(name) => {
                Cause::NoWork { has_failed: false }
            }
            Life::Failed(_) if named.is_empty() && (is_required || record.was_stopped()) => {
                Cause::NoWork { has_failed: true }
            }
            Life::Open(_)
                if named.is_empty()
                    && is_required
                    && work.is_some_and(|work| !work.is_changed())
                    && (record.has_failed()
                        || record.needs_setup()
                        || record.needs_implementer() && view.cx.is_running(run)) =>
            {
                Cause::NoWork { has_failed: record.has_failed() }
            }
            _ => continue,
        };
        problems.push(cause.of([name]));
    }
    problems
}

/// The slices that need work which landed somewhere else than on this target.
pub(crate) fn landed_elsewhere(view: &Inspection<'_>, slices: &[String]) -> Result<Vec<Problem>> {
    let missing = delivery::missing(view, slices)?;
    let mut problems = Vec::new();
    for work in view.changed(slices).filter(|_| !missing.is_empty()) {
        let needs = view.run.closure(&[work.name()], Needs::ToLand)?;
        for (needed, delivery) in
            missing.iter().filter(|(slice, _)| needs.iter().any(|it| it == slice))
        {
            problems.push(elsewhere(view, needed, &delivery.place).of([work.name()]));
        }
    }
    problems.dedup();
    Ok(problems)
}

pub(crate) fn elsewhere(view: &Inspection<'_>, needed: &str, place: &Place) -> Cause {
    let branch = match place {
        Place::Target => view.run.target.branch.clone().filter(|_| !view.run.uncommitted),
        Place::Elsewhere(branch) => branch.clone(),
    };
    Cause::LandedElsewhere { needed: needed.into(), branch }
}
