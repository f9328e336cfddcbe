//! What happens when a subagent wants to stop.

use serde_json::json;

use super::{Agent, assert_passes, lazy};
use crate::common::{PLAN, read};

const CONTRACT: &str =
    "[slice.contracts]\n\"c/total.py\" = \"def total(prices: list[int]) -> int\"\n";

#[test]
fn one_is_blocked_one_is_sent_back_and_one_changes_nothing() {
    let sandbox = lazy(&format!("{PLAN}{CONTRACT}"));
    let [a, b, c] = ["a", "b", "c"].map(|slice| Agent::claiming(&sandbox, slice));
    a.ask("b/f.txt").exits(2);
    assert_passes(a.ask("a/f.txt"));
    a.sh("echo more >> a/f.txt");
    c.sh("echo 'def total(prices: list[str]) -> int: return 0' > c/total.py");
    c.stop().exits(2).says("def total(prices: list[int]) -> int");
    c.sh("echo 'def total(prices: list[int]) -> int: return sum(prices)' > c/total.py");
    [a, b, c].iter().for_each(|agent| assert_passes(agent.stop()));

    let merged = sandbox.json("merge").ok();
    assert_eq!(merged.doc()["landed"]["slices"], json!(["a", "c"]));
    assert_eq!(merged.slice("b")["state"], "unchanged");
    assert_eq!(merged.slice("a")["last_words"], "Status: done");
    assert_eq!(read(sandbox.repo.join("a/f.txt")), "a\nmore\n");
    sandbox.assert_tidy();
    assert_eq!(sandbox.sh("git for-each-ref refs/slicetree/runs; ls .git/slicetree/runs"), "");
}

#[test]
fn a_write_through_the_shell_gets_as_many_tries_as_rounds_says_and_never_lands() {
    let sandbox = lazy(&format!("rounds = 3\n{PLAN}"));
    let mut a = Agent::claiming(&sandbox, "a");
    a.sh("echo stray > b/f.txt");
    a.cwd = sandbox.top.clone();
    for _resumption in 0..2 {
        a.send("SubagentStart", json!({})).ok();
        for _ in 0..2 {
            a.stop().exits(2).says("a changed b/f.txt, which belongs to b");
        }
        assert_passes(a.stop());
        sandbox.json("merge").finds(&["outside a b/f.txt"]);
    }
    sandbox.run("brief a").says("Mend this first").says("`slicetree claim a`");
    assert!(!a.sh("slicetree brief a").contains("claim"));
}

#[test]
fn nothing_lands_or_goes_from_under_a_subagent_that_is_at_work() {
    let sandbox = lazy(PLAN);
    let [a, b] = ["a", "b"].map(|slice| Agent::claiming(&sandbox, slice));
    a.sh("echo half > a/f.txt");
    sandbox.json("merge").finds(&["command a", "command b"]);
    assert!(b.home.exists());
    a.sh("slicetree check a");

    assert_passes(a.stop());
    assert_passes(b.stop());
    a.send("SubagentStart", json!({})).ok();
    sandbox.json("merge").finds(&["command a"]);
    sandbox.run("merge a").ok().says("c never began");
    a.ask(sandbox.repo.join("a/f.txt")).exits(2).says("no worktree of your own");
    assert_passes(a.stop());
}

#[test]
fn work_with_no_claim_is_sent_back_once_and_a_late_claim_keeps_it() {
    let sandbox = lazy(PLAN);
    let [late, stubborn, idle] = [(); 3].map(|()| Agent::start(&sandbox));
    assert_passes(idle.stop());
    for agent in [&late, &stubborn] {
        agent.sh("echo early > a/early.txt");
        agent.stop().exits(2).says("slicetree claim SLICE");
    }
    assert_passes(stubborn.stop());
    late.claim("a").ok();
    assert_passes(late.stop());
    sandbox.run("merge").ok().says("holds work that is no slice's");
    assert_eq!(read(sandbox.repo.join("a/early.txt")), "early\n");
    assert!(stubborn.home.exists() && !idle.home.exists() && !late.home.exists());
}

#[test]
fn a_slice_that_cannot_be_checked_does_not_count_as_finished() {
    let sandbox = lazy(PLAN);
    let a = Agent::claiming(&sandbox, "a");
    a.sh("echo work > a/f.txt; echo broken > \"$(git rev-parse --git-dir)/index\"");
    a.stop().exits(2).says("could not be checked");
    a.send("SubagentStop", json!({"stop_hook_active": true})).exits(1);
    a.sh("rm \"$(git rev-parse --git-dir)/index\"; git reset -q");
    sandbox.json("merge").finds(&["command a"]);
}

#[test]
fn an_agent_that_did_nothing_goes_on_and_one_that_is_blocked_does_not_land() {
    let sandbox = lazy(&PLAN.replace("[\"a/\"]", "['a/']\ntask = 'Do it.'"));
    let a = Agent::claiming(&sandbox, "a");
    a.stop().exits(2).says("changed nothing");
    a.sh("echo half > a/f.txt");
    let words = serde_json::json!({"last_assistant_message": "- Status: blocked\n- Needs: a key"});
    assert_passes(a.send("SubagentStop", words));
    assert_eq!(sandbox.json("status").slice("a")["phase"], "blocked");
    sandbox.json("merge").finds(&["command a"]);
}
