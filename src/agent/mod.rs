//! Implementers: their rounds, whether `run` starts them or hooks tell of them, and their claims.

pub(crate) mod brief;
pub(crate) mod caller;
pub(crate) mod claim;
mod contest;
pub(crate) mod guard;
mod implementer;
mod merging;
pub(crate) mod round;
pub(crate) mod schedule;
pub(crate) mod setup;
mod step;
pub(crate) mod subagent;
pub(crate) mod unclaimed;
pub(crate) mod watch;
mod worktree;

pub(crate) use worktree::AgentWorktree;
