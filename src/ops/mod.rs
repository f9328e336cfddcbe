//! One function for each command.

pub(crate) mod adopt;
pub(crate) mod amend;
mod another_round;
pub(crate) mod choose;
pub(crate) mod clean;
pub(crate) mod diff;
pub(crate) mod discard;
pub(crate) mod experiment;
mod export;
pub(crate) mod merge;
pub(crate) mod open;
pub(crate) mod restore;
pub(crate) mod run;
pub(crate) mod select;
pub(crate) mod start;
pub(crate) mod status;
pub(crate) mod stop;
pub(crate) mod undo;
