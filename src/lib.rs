//! Parallel git worktrees for coding agents.

pub mod plan;
pub mod report;
