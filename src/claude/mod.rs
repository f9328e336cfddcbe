//! Claude Code's subagents as the implementers of slices.
//!
//! [`install`] writes the hooks, an agent and a skill into a project, and [`hook`] answers each
//! hook. Nothing here prints.

mod documents;
mod hook;
mod install;
mod script;
mod settings;
mod splice;
mod steering;

pub use hook::{Reply, hook};
pub use install::{Changes, Scope, install, uninstall};

/// The name of the agent that `install` adds.
const IMPLEMENTER: &str = "slicetree-implementer";
