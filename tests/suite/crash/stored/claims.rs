//! The worktrees of subagents, claimed and not.

use super::{assert_ended_with, column, home_of, load};
use crate::claude::{Agent, assert_passes};
use crate::common::Sandbox;

fn agent<'a>(sandbox: &'a Sandbox, id: &str) -> Agent<'a> {
    Agent::known(sandbox, id, home_of(sandbox, id))
}

#[test]
fn a_subagent_that_is_at_work_keeps_its_slice_and_finishes_it() {
    let sandbox = load("claims");
    let busy = agent(&sandbox, "one");
    assert_passes(busy.ask("busy"));
    busy.ask("stopped").exits(2);
    assert!(busy.sh("slicetree brief busy").contains("Mend this first"));
    sandbox.run("discard free").ok();
    busy.sh("echo mended >> busy");
    sandbox.json("merge").finds(&["command busy"]);

    let next = Agent::start(&sandbox);
    next.claim("busy").exits(2).says("is taken");
    next.claim("stopped").ok();
    next.sh("echo more >> stopped");
    assert_passes(next.stop());
    assert_passes(busy.stop());
    assert_eq!(column(&sandbox.json("merge").ok(), "rounds"), "busy:2 stopped:2 free:null");
    assert_ended_with(&sandbox, "busy:half busy:mended shared:base stopped:work stopped:more");
}

#[test]
fn a_subagent_that_was_sent_back_once_has_one_try_less_than_a_new_one() {
    let sandbox = load("claims");
    let send_backs = |agent: Agent<'_>| (0..9).take_while(|_| agent.stop().code == Some(2)).count();
    let anew = send_backs(Agent::claiming(&sandbox, "free"));
    assert_eq!(send_backs(agent(&sandbox, "one")) + 1, anew);
}

#[test]
fn an_unclaimed_worktree_is_claimed_kept_or_deleted() {
    let sandbox = load("unclaimed");
    let [early, loose, idle] = ["one", "two", "three"].map(|id| agent(&sandbox, id));
    early.ask("a").exits(2).says("claim");
    early.claim("a").ok();
    assert_passes(early.stop());
    sandbox.run("merge a").ok();
    assert!(loose.home.exists() && !idle.home.exists());

    sandbox.sh(&format!("slicetree adopt b {}; slicetree merge", loose.home.display()));
    let run = loose.home.file_name().unwrap().to_str().unwrap().split('.').nth(1).unwrap();
    sandbox.run(&format!("--run {run} discard")).ok();
    assert_ended_with(&sandbox, "a:early b:loose shared:base");
}
