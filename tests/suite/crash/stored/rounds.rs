//! What `run` had done: no finished round is repeated, and no finding or feedback is forgotten.

use super::{assert_ended_with, column, load, tree};
use crate::common::{Sandbox, read};

/// The implementers that have run since the dump, each with its round.
fn calls(sandbox: &Sandbox) -> String {
    sandbox.sh("touch ~/calls; sort ~/calls | xargs")
}

/// Asserts which of the things that may be in a brief were in the last one that a slice got.
#[track_caller]
fn assert_briefed(sandbox: &Sandbox, slice: &str, expected: &[&str]) {
    let brief = read(sandbox.top.join(format!("home/{slice}.md")));
    let parts = ["Mend this first", "### contract", "status 3", "I gave up", "Rename it."];
    let found: Vec<_> = parts.into_iter().filter(|part| brief.contains(part)).collect();
    assert_eq!(found, expected, "{brief}");
}

#[test]
fn a_run_that_was_killed_repeats_only_the_round_that_had_not_ended() {
    let sandbox = load("mid_round");
    let status = sandbox.json("status").ok();
    assert_eq!(column(&status, "rounds"), "passed:1 idle:1 killed:2 later:null");
    sandbox.json("merge").finds(&["command killed", "contract killed killed"]);

    let outcome = sandbox.json("run").ok();
    assert_eq!(calls(&sandbox), "killed 2 later 1");
    assert_eq!(column(&outcome, "rounds"), "passed:1 idle:1 killed:2 later:1");
    assert_briefed(&sandbox, "killed", &["Mend this first", "### contract"]);
    assert_briefed(&sandbox, "later", &[]);
    assert_ended_with(
        &sandbox,
        "killed:work killed:half killed:mended in 2 later:mended in 1 passed:work shared:base",
    );
}

#[test]
fn failed_slices_get_their_findings_and_feedback_in_the_next_round() {
    let sandbox = load("failed");
    assert_eq!(sandbox.json("status").ok().slice("crashed")["last_words"], "I gave up");
    sandbox.json("merge").finds(&["command crashed", "command reviewed", "contract flawed flawed"]);

    let outcome = sandbox.json("run").ok();
    assert_eq!(calls(&sandbox), "crashed 5 flawed 5 reviewed 4");
    assert_eq!(column(&outcome, "rounds"), "passed:1 flawed:5 crashed:5 reviewed:4");
    assert_briefed(&sandbox, "flawed", &["Mend this first", "### contract"]);
    assert_briefed(&sandbox, "crashed", &["Mend this first", "status 3", "I gave up"]);
    assert_briefed(
        &sandbox,
        "reviewed",
        &["Mend this first", "status 3", "I gave up", "Rename it."],
    );
    assert_ended_with(
        &sandbox,
        "crashed:work crashed:mended in 5 flawed:work flawed:mended in 5 passed:work \
         reviewed:work reviewed:mended in 4 shared:base",
    );
}

#[test]
fn slices_that_passed_under_no_merge_land_with_no_further_round() {
    for command in ["run", "merge"] {
        let sandbox = load("no_merge");
        assert_eq!(tree(&sandbox, "main"), "shared:base");
        let outcome = sandbox.json(command).ok();
        assert_eq!(calls(&sandbox), "");
        assert_eq!(column(&outcome, "rounds"), "first:1 second:1");
        assert_eq!(outcome.doc()["landed"]["tested"], true);
        assert_eq!(
            sandbox.sh("git log --format=%s | grep Write | sort"),
            "Write first\nWrite second"
        );
        assert_ended_with(&sandbox, "first:work second:work shared:base");
    }
}

#[test]
fn a_slice_that_passed_under_no_merge_takes_feedback() {
    let sandbox = load("no_merge");
    sandbox.sh("echo 'Rename it.' > ~/review; slicetree run --slice second --feedback ~/review");
    assert_eq!(calls(&sandbox), "second 2");
    assert_briefed(&sandbox, "second", &["Rename it."]);
    assert_ended_with(&sandbox, "first:work second:work second:mended in 2 shared:base");
}
