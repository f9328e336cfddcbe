//! Parallel git worktrees for coding agents.

pub mod contract;
pub mod plan;
pub mod report;
