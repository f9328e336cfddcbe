//! Parallel git worktrees for coding agents.

pub mod report;
