//! Random sequences of commands, implementers' actions and the user's, against a model of where
//! each piece of work belongs.
//!
//! The model knows only the manual. It believes a report on whether a command refused or landed,
//! and where the manual leaves a choice it accepts a range. Each sequence ends by landing what is
//! left, so refusing everything does not pass.
//!
//! `SLICETREE_TEST_LONG=1` tries 1,000 seeds, and `SLICETREE_TEST_SEEDS=7..9` tries 7 and 8. A
//! failure prints a shell script that repeats it in an empty folder.

/// Ends the sequence with a fault, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            $crate::model::fault(format!($($message)+))
        }
    };
}

mod agents;
mod check;
mod commands;
mod implementer;
mod landing;
mod piece;
mod plan;
mod saves;
mod sequence;
mod shell;
mod state;
mod user;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use rayon::prelude::*;

use state::Model;

/// With fewer seeds, a share of successes says nothing.
const ENOUGH_SEEDS: usize = 20;

/// Each leads to a fork or a landing that few sequences reach.
const RARE_SEEDS: [u64; 11] = [28, 201, 285, 297, 332, 402, 482, 507, 764, 806, 962];

/// What must succeed in a fair share of its tries.
const COUNTED: [&str; 18] = [
    "adopt", "amend", "check", "claim", "clean", "diff", "discard", "exec", "finish", "land",
    "merge", "open", "restore", "run", "start", "sync", "try", "undo",
];

/// Unwinds without the panic hook, which would print the fault apart from its script.
fn fault(message: String) -> ! {
    resume_unwind(Box::new(message))
}

fn seeds() -> Vec<u64> {
    if let Ok(range) = std::env::var("SLICETREE_TEST_SEEDS") {
        let ends = range.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
        return ends
            .filter(|it| !it.is_empty())
            .expect("SLICETREE_TEST_SEEDS is like 7..9")
            .collect();
    }
    let is_long = std::env::var_os("SLICETREE_TEST_LONG").is_some_and(|value| value == "1");
    if is_long { (0..1000).collect() } else { (0..ENOUGH_SEEDS as u64).chain(RARE_SEEDS).collect() }
}

/// Plays one sequence. Gives what it tried and whether that succeeded, or else its fault.
fn play(seed: u64) -> Result<Vec<(String, bool)>, String> {
    let mut model = Model::new(seed);
    let Err(panic) = catch_unwind(AssertUnwindSafe(|| model.play())) else {
        return Ok(model.tries);
    };
    let message = panic.downcast_ref::<String>().map_or("the model panicked", String::as_str);
    let summary = format!("seed {seed}: {message}");
    eprintln!("===== {summary}\n{}\n", model.shell.transcript());
    Err(summary)
}

#[test]
fn every_piece_of_work_is_where_it_should_be() {
    let outcomes: Vec<_> = seeds().into_par_iter().map(play).collect();
    let mut counts = BTreeMap::<&str, (usize, usize)>::new();
    for (name, succeeded) in outcomes.iter().flatten().flatten() {
        let (successes, tries) = counts.entry(name).or_default();
        *successes += usize::from(*succeeded);
        *tries += 1;
    }
    eprintln!("successes and tries: {counts:?}");

    let faults: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.clone().err()).collect();
    let (failed, played) = (faults.len(), outcomes.len());
    assert!(faults.is_empty(), "{failed} of {played} seeds failed:\n{}", faults.join("\n"));
    if played >= ENOUGH_SEEDS {
        for name in COUNTED {
            let (successes, tries) = counts.get(name).copied().unwrap_or_default();
            assert!(successes * 3 > tries, "{name} succeeded {successes} times of {tries}");
        }
    }
}
