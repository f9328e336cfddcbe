//! Turns reports into text. Nothing here prints, and all text from outside is escaped on its way in.

mod evidence;
pub mod markdown;
pub mod patch;
pub mod style;
pub mod terminal;
#[cfg(test)]
mod tests;
pub mod text;
pub mod wording;

/// What was asked for, which decides how a report is summed up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Validate,
    Start,
    Run { merge: bool },
    Status,
    Stop,
    Check,
    Merge,
    DryRun,
    Sync,
    Amend,
    Open,
    Exec,
    Try,
    Adopt,
    Clean,
    Discard,
    ListSaves,
    Restore,
    Undo,
}
