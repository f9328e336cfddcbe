//! Nothing is lost: not to a kill, a full disk, a race or a change of mind.
//!
//! Quick samples run by default. `SLICETREE_TEST_LONG=1` runs everything, and with `--nocapture`
//! prints the counts.

mod case;
mod claim;
mod interrupted;
mod picture;
mod power;
mod races;
mod recovery;
mod saved;
pub mod stepper;
mod stored;
mod undo;
mod world;

use crate::common::Sandbox;

pub fn is_long() -> bool {
    std::env::var_os("SLICETREE_TEST_LONG").is_some_and(|value| value == "1")
}

/// [`PLAN`](crate::common::PLAN), started, with [`case::WORK`] done in its slices.
fn worked() -> Sandbox {
    let sandbox = Sandbox::new(crate::common::PLAN);
    sandbox.sh(&[case::BASE, "slicetree start", case::WORK].join("\n"));
    sandbox
}

/// Makes all stored state this many days old.
fn age(sandbox: &Sandbox, days: u32) {
    sandbox.sh(&format!(
        "cd .git/slicetree; find . -path ./trash -prune -o -exec touch -h -d '{days} days ago' {{}} +"
    ));
}
