//! Parallel git worktrees for coding agents.
