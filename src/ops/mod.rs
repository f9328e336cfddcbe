//! One function for each command.

mod adopt;
mod amend;
mod clean;
mod discard;
mod experiment;
mod export;
mod merge;
mod open;
mod restore;
mod run;
mod select;
mod start;
mod status;
mod undo;

pub(crate) use adopt::adopt;
pub(crate) use amend::amend;
pub(crate) use clean::clean;
pub(crate) use discard::discard;
pub(crate) use experiment::{exec, experiment};
pub(crate) use merge::{check, merge};
pub(crate) use open::{claim, open, reserve, sync};
pub(crate) use restore::{recoverable, restore};
pub(crate) use run::run;
pub(crate) use select::{current, runs};
pub use start::init;
pub(crate) use start::{start, validate};
pub(crate) use status::{brief, diff, path, status};
pub(crate) use undo::undo;
