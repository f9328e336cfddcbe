//! An implementer cannot change the rules, and is given only hints that it may follow.

mod codex;
mod set_aside;

use crate::claude::{Agent, assert_passes, lazy};
use crate::common::{Outcome, PLAN, Sandbox, read, write};

const STEERING: [&str; 14] = [
    "start",
    "run",
    "amend",
    "merge a",
    "discard b",
    "clean",
    "undo",
    "stop",
    "restore a",
    "adopt a main",
    "open b",
    "sync a",
    "try -- true",
    "exec b -- true",
];

/// Runs a script as a command that slicetree starts in the worktree of slice a.
fn as_implementer(sandbox: &Sandbox, script: &str) -> Outcome {
    sandbox.run(&format!("exec a -- sh -ec {}", shlex::try_quote(script).unwrap()))
}

#[track_caller]
fn assert_refused(outcome: Outcome) {
    assert_eq!(outcome.doc()["error"]["kind"], "refused", "{outcome}");
    assert_followable(&outcome.exits(2).says("is for whoever runs the plan").stdout);
}

#[track_caller]
fn assert_followable(text: &str) {
    for command in STEERING.map(|line| line.split(' ').next().unwrap()) {
        for program in ["slicetree", "slicetree --run r"] {
            assert!(!text.contains(&format!("{program} {command}")), "{command} in {text}");
        }
    }
}

#[test]
fn a_command_in_a_worktree_may_read_and_may_not_steer_from_any_checkout() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo half > a/f.txt");
    let state = || sandbox.sh("git for-each-ref; cat .git/slicetree/runs/*");
    let before = state();
    for command in STEERING {
        assert_refused(as_implementer(&sandbox, &format!("slicetree --json {command}")));
    }
    for place in ["../repo", "../repo.r.b"] {
        assert_refused(as_implementer(&sandbox, &format!("slicetree --json -C {place} merge")));
    }
    assert_eq!(state(), before);
    for command in ["check a", "status", "diff", "brief a", "path a", "validate", "restore"] {
        assert_followable(&as_implementer(&sandbox, &format!("slicetree {command}")).ok().stdout);
    }
    sandbox.edit("a", "slicetree merge a");
    assert_eq!(read(sandbox.repo.join("a/f.txt")), "half\n");
}

#[test]
fn an_implementer_that_amends_the_plan_is_still_held_to_the_owners() {
    let command = r#"echo x > c/new; sed -i 's|"a/"|"a/", "c/"|' slices.toml
        slicetree amend 2> ~/answer; git checkout -q slices.toml"#;
    let slice = "slice = [{ name = 'a', files = [\"a/\"] }]";
    let sandbox = Sandbox::new(&format!("rounds = 1\ncommand = '''{command}'''\n{slice}"));
    sandbox.json("run").finds(&["outside a c/new"]).says("slicetree amend");
    assert!(read(sandbox.top.join("home/answer")).contains("not for the implementer of a"));
}

#[test]
fn verify_may_steer_another_repository_and_not_its_own() {
    let verify = "! slicetree discard && cd ~/other && slicetree start && slicetree discard";
    let sandbox = Sandbox::started(&format!("verify = '{verify}'\n{PLAN}"));
    sandbox.sh("git clone -q . ~/other");
    sandbox.edit("a", "echo new > a/f.txt");
    assert_eq!(sandbox.json("merge").ok().doc()["landed"]["tested"], true);
}

#[test]
fn the_worktree_of_a_subagent_is_no_place_to_steer_from_until_it_stops() {
    let sandbox = lazy(PLAN);
    let a = Agent::claiming(&sandbox, "a");
    a.sh("echo new > a/f.txt");
    for command in ["amend", "merge a", "-C ../repo merge a"] {
        assert_refused(sandbox.try_sh(&a.home, &format!("slicetree --json {command}")));
    }
    for command in ["brief b", "path b", "check"] {
        assert_followable(&sandbox.try_sh(&a.home, &format!("slicetree {command}")).to_string());
    }
    assert_passes(a.stop());
    a.sh("slicetree merge a");
}

#[test]
fn an_implementers_check_has_no_hint_for_the_owner_or_for_another_slice() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo x > c/stray; sed -i s/5/a/ shared.txt");
    sandbox.edit("b", "echo x > other.txt");
    let seen = as_implementer(&sandbox, "slicetree --json check");
    let seen = seen.finds(&["outside a c/stray", "outside b other.txt"]);
    assert_followable(&seen.stdout);
    assert!(!seen.doc()["findings"][1]["hint"].as_str().unwrap().contains('`'), "{seen}");
    as_implementer(&sandbox, &format!("{}; slicetree check a", seen.hinted()[0])).ok();

    sandbox.edit("b", "git checkout other.txt; sed -i s/5/b/ shared.txt");
    let seen = as_implementer(&sandbox, "slicetree check").exits(1).says("final message");
    assert_followable(&seen.stdout);
    assert!(!seen.stdout.contains("git -C"), "{seen}");
}

#[test]
fn an_implementer_resolves_a_conflict_with_the_target_by_git() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo slice >> a/f.txt");
    sandbox.sh("echo owner >> a/f.txt; git commit -qam Owner");
    let seen = as_implementer(&sandbox, "slicetree --json check a").finds(&["conflict a a/f.txt"]);
    assert_followable(&seen.stdout);
    let hinted = seen.hinted();
    assert_eq!(seen.doc()["findings"][0]["conflict"]["commands"][0], hinted[0]);
    as_implementer(&sandbox, &hinted[0]).exits(1).says("CONFLICT");
    write(&sandbox.slice("a").join("a/f.txt"), "both\n");
    as_implementer(&sandbox, &hinted[1..].join("\n")).ok();
    sandbox.json("merge").ok();
    assert_eq!(read(sandbox.repo.join("a/f.txt")), "both\n");
}

#[test]
fn a_subagent_that_was_partly_reset_is_sent_back_with_a_hint_that_works() {
    let sandbox = lazy(PLAN);
    let a = Agent::claiming(&sandbox, "a");
    sandbox.sh("echo 1 > a/one; echo 2 > a/two; git add -A; git commit -qm Owner");
    a.sh("echo own > a/own; git reset -q main; git checkout a/one");
    let reason = a.stop().exits(2).says("was reset").stderr;
    assert_followable(&reason);
    let shows = reason.split('`').find(|part| part.contains(" diff ")).unwrap();
    a.sh(&format!("{shows} | git apply"));
    assert_passes(a.stop());
    sandbox.json("merge a").ok();
    assert_eq!(sandbox.sh("cat a/one a/two a/own"), "1\n2\nown");
}
