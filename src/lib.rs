//! Parallel git worktrees for coding agents: disjoint ownership, checked contracts, and a merge
//! that loses nothing.
//!
//! A [`Plan`] lists slices of work and what each owns. A [`Coordinator`] gives each a worktree,
//! checks what was done there, and lands it. Every operation returns a [`Report`]; reasons not
//! to merge are its findings, and an [`Error`] means that the operation could not run.
//!
//! ```
//! use slicetree::{Coordinator, MergeOptions, Plan, StartOptions};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let scratch = tempfile::tempdir()?;
//! # let repository = scratch.path().join("shop");
//! # std::fs::create_dir(&repository)?;
//! # let script = "git init -q && git config user.name Test && git config user.email test@example.com \
//! #     && git config commit.gpgSign false && git config core.hooksPath none && git commit -q --allow-empty -m Start";
//! # assert!(std::process::Command::new("sh").args(["-c", script]).current_dir(&repository).status()?.success());
//! let plan = Plan::from_toml(r#"
//!     name = "prices"
//!
//!     [[slice]]
//!     name = "total"
//!     files = ["total.py"]
//!     contracts = { "total.py" = "def total(prices: list[int]) -> int" }
//! "#)?;
//!
//! let coordinator = Coordinator::discover(&repository)?;
//! coordinator.start(&plan, &StartOptions::default())?;
//!
//! let code = "def total(prices: list[int]) -> int:\n    return sum(prices)\n";
//! std::fs::write(coordinator.path("total")?.join("total.py"), code)?;
//!
//! let report = coordinator.merge(&MergeOptions::default())?;
//! assert!(report.ok, "{:?}", report.findings);
//! assert!(repository.join("total.py").exists());
//! # Ok(())
//! # }
//! ```

mod agent;
mod check;
pub mod claude;
mod context;
pub mod contract;
mod error;
mod facade;
mod git;
mod inspect;
mod jobs;
mod land;
mod merge;
mod ops;
mod options;
pub mod plan;
mod process;
pub mod report;
mod state;
mod store;
mod system;
mod txn;
mod worktree;

pub use error::{Error, Result};
pub use facade::Coordinator;
pub use ops::start::init;
pub use options::{
    CheckOptions, ClaimOptions, DiffOptions, MergeOptions, RunOptions, StartOptions, TryOptions,
};
pub use plan::Plan;
pub use process::Cancel;
pub use report::Report;
