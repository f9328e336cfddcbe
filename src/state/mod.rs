//! Runs, slices and attempts, and the transitions between their states. Nothing here reads or
//! writes anything. docs/architecture.md has the diagram.

pub(crate) mod contest;
pub(crate) mod next;
mod run;
mod slice;
#[cfg(test)]
mod tests;
mod transition;

pub(crate) use run::{Needs, Run, Target, is_unclaimed, unclaimed_name};
pub(crate) use slice::{
    Attempt, Delivery, Fault, Fork, Judged, Life, Phase, Place, Rounds, SliceRecord,
};
pub(crate) use transition::{Origin, Transition};
