//! A claim that is killed at one write after another.

use super::is_long;
use super::stepper::{self, Upset};
use crate::claude::{Agent, assert_passes, lazy};
use crate::common::PLAN;

const WORK: &str =
    "echo committed > shared.txt; git commit -qam Work; echo staged > a/f.txt; git add a
                    echo new > a/new.txt; echo ignored > notes.log";
const LOOK: &str =
    "git status --porcelain --ignored; git log --format=%s; cat shared.txt a/* notes.log";

/// Gives how many steps the claim made. If it is `second`, the work is an earlier claimant's.
fn trial(second: bool, upset: Upset<'_>) -> usize {
    let sandbox = lazy(PLAN);
    let earlier = second.then(|| Agent::claiming(&sandbox, "a"));
    let agent = Agent::start(&sandbox);
    let before = earlier.as_ref().unwrap_or(&agent).sh(&format!("{WORK}; {LOOK}"));
    earlier.iter().for_each(|earlier| assert_passes(earlier.stop()));

    let claim = format!("-C {} claim a", agent.home.display());
    let (_, steps) = stepper::run(&sandbox, &claim, upset);
    println!("{upset:?} at {:?}", steps.last());
    agent.ask("b/f.txt").exits(2);
    sandbox.sh("git worktree prune");
    agent.claim("a").ok();
    assert_eq!(agent.sh(LOOK), before);
    assert_passes(agent.stop());
    sandbox.run("merge").ok();
    assert_eq!(sandbox.sh("cat shared.txt a/*"), "committed\nstaged\nnew");
    sandbox.assert_tidy();
    steps.len()
}

fn sweep(second: bool) {
    let steps = trial(second, Upset::None);
    let stride = if is_long() { 1 } else { steps / 4 };
    for step in (stride..=steps).step_by(stride) {
        trial(second, Upset::KillAt(step));
    }
}

#[test]
fn a_first_claim_is_finished_by_repeating_it() {
    sweep(false);
}

#[test]
fn a_second_claim_is_finished_by_repeating_it() {
    sweep(true);
}
