//! A command that waits for a lock or a hook says so, and obeys signals and `timeout`. A landing
//! that happened is always reported.

use rustix::process::Signal;

use super::live::{Live, await_end, release, with_holds};
use super::*;
use crate::common::write;

const TIMEOUT: &str = "timeout = '2s'";
const WORK_OF_A: [&str; 1] = ["a/new +a"];

/// A `reference-transaction` hook that is held when the update of `main` is at `stage`.
fn holding_main(stage: &str) -> String {
    format!("if grep -q ' refs/heads/main$' && [ $1 = {stage} ]; then exec ~/hold hook; fi")
}

/// Run r has work, and a `verify` that is held. Run q, with these top-level lines, has work too.
fn two_runs(top: &str) -> Sandbox {
    let sandbox = with_holds(&plan("verify = '~/hold verify'", &[("a", "")]));
    let top = format!("{top}\ncommand = 'true'");
    write(&sandbox.top.join("q.toml"), plan(&top, &[("b", "")]).replace("'r'", "'q'"));
    sandbox.sh("slicetree start; slicetree start ../q.toml");
    sandbox.sh("echo a > ../repo.r.a/a/new; echo b > ../repo.q.b/b/new");
    sandbox
}

/// Lets the first merge land, and asserts that the work of q is still there to follow it.
#[track_caller]
fn assert_both_can_land(sandbox: &Sandbox, first: Live<'_>) {
    release(sandbox, "verify");
    release(sandbox, "hook");
    first.outcome().ok();
    assert_holds(sandbox, "main", &WORK_OF_A);
    sandbox.json("--run q merge").ok();
    assert_holds(sandbox, "main", &["a/new +a", "b/new +b"]);
    sandbox.assert_tidy();
}

#[test]
fn a_merge_says_that_it_waits_for_another_and_then_lands() {
    let sandbox = two_runs("");
    let first = Live::held(&sandbox, "--run r merge", &["verify"]);
    let mut second = Live::start(&sandbox, "--run q merge");
    second.await_stderr("waiting for");
    release(&sandbox, "verify");
    first.outcome().ok();
    second.outcome().ok();
    assert_holds(&sandbox, "main", &["a/new +a", "b/new +b"]);
}

#[test]
fn a_signal_ends_the_wait_for_another_landing() {
    let cases = [("merge", Signal::INT), ("run", Signal::TERM), ("run", Signal::HUP)];
    each(cases, |(command, signal)| {
        let sandbox = two_runs("");
        let first = Live::held(&sandbox, "--run r merge", &["verify"]);
        let mut second = Live::start(&sandbox, &format!("--run q {command}"));
        second.await_stderr("waiting for");
        second.signal(signal);
        second.outcome().exits(128 + signal.as_raw());
        assert_both_can_land(&sandbox, first);
    });
}

#[test]
fn the_timeout_ends_the_wait_for_another_landing() {
    each(["merge", "run"], |command| {
        let sandbox = two_runs(TIMEOUT);
        let first = Live::held(&sandbox, "--run r merge", &["verify"]);
        Live::start(&sandbox, &format!("--run q {command}")).outcome().exits(2);
        assert_both_can_land(&sandbox, first);
    });
}

#[test]
fn a_signal_or_the_timeout_ends_the_wait_for_a_command_that_is_changing_refs() {
    each([("", Some(Signal::TERM), 143), (TIMEOUT, None, 2)], |(top, signal, code)| {
        let sandbox = two_runs(top);
        sandbox.hook("reference-transaction", &holding_main("prepared"));
        release(&sandbox, "verify");
        let first = Live::held(&sandbox, "--run r merge", &["hook"]);
        let mut second = Live::start(&sandbox, "--run q discard");
        second.await_stderr("waiting for");
        signal.into_iter().for_each(|signal| second.signal(signal));
        second.outcome().exits(code);
        assert_both_can_land(&sandbox, first);
    });
}

/// A hook that hangs, and the command that meets it.
#[derive(Clone, Copy, Debug)]
struct Hang {
    hook: &'static str,
    /// For `reference-transaction`.
    stage: Option<&'static str>,
    command: &'static str,
    /// Whether the target has moved by then.
    lands: bool,
    /// The statuses that fit when `timeout` ends the hook.
    timed_out: &'static [i32],
}

const MERGE: Hang = Hang { hook: "", stage: None, command: "merge", lands: false, timed_out: &[0] };
const REFS: Hang = Hang { hook: "reference-transaction", ..MERGE };
const HANGS: [Hang; 8] = [
    Hang { hook: "post-checkout", command: "open b", ..MERGE },
    Hang { hook: "pre-commit", timed_out: &[1], ..MERGE },
    Hang { hook: "commit-msg", timed_out: &[1], ..MERGE },
    Hang { hook: "post-merge", lands: true, ..MERGE },
    Hang { hook: "post-merge", command: "run", lands: true, ..MERGE },
    Hang { hook: "post-merge", command: "sync a", ..MERGE },
    Hang { stage: Some("prepared"), timed_out: &[1, 2], ..REFS },
    Hang { stage: Some("committed"), lands: true, ..REFS },
];

impl Hang {
    /// Slice a has work and is behind the target, and b has not begun.
    fn sandbox(self, top: &str) -> Sandbox {
        let sandbox =
            with_holds(&plan(&format!("{top}\ncommand = 'true'"), &[("a", ""), ("b", "")]));
        sandbox.sh(&format!("slicetree start --lazy; slicetree open a; touch c/empty; {COMMIT}"));
        sandbox.edit("a", "echo a > a/new");
        sandbox.hook(self.hook, &self.stage.map_or("exec ~/hold hook".into(), holding_main));
        sandbox
    }

    /// Asserts that the hook is gone, that the report is true, and that nothing is stuck or lost.
    #[track_caller]
    fn assert_is_over(self, sandbox: &Sandbox, outcome: &Outcome) {
        await_end(sandbox, "hook");
        assert_holds(sandbox, "main", if self.lands { &WORK_OF_A } else { &[] });
        let tip = self.lands.then(|| sandbox.sh("git rev-parse main"));
        assert_eq!(outcome.doc()["landed"]["commit"].as_str(), tip.as_deref(), "{outcome}");
        release(sandbox, "hook");
        sandbox.json(if self.lands { "status" } else { "merge" }).ok();
        assert_holds(sandbox, "main", &WORK_OF_A);
        assert_eq!(
            sandbox.sh("git status -s; find .git -name trash -prune -o -name '*.lock' -print"),
            ""
        );
    }
}

#[test]
fn a_signal_ends_a_hook() {
    each(HANGS, |hang| {
        let sandbox = hang.sandbox("");
        let live = Live::held(&sandbox, &format!("--json {}", hang.command), &["hook"]);
        live.signal(Signal::TERM);
        let outcome = live.outcome();
        // Once the work has landed, success is as true an answer.
        assert!(outcome.code == Some(143) || hang.lands && outcome.code == Some(0), "{outcome}");
        hang.assert_is_over(&sandbox, &outcome);
    });
}

#[test]
fn the_timeout_ends_a_hook() {
    each(HANGS, |hang| {
        let sandbox = hang.sandbox(TIMEOUT);
        let outcome = Live::start(&sandbox, &format!("--json {}", hang.command)).outcome();
        assert!(outcome.code.is_some_and(|code| hang.timed_out.contains(&code)), "{outcome}");
        hang.assert_is_over(&sandbox, &outcome);
    });
}

#[test]
fn a_command_names_the_hook_that_it_waits_for() {
    each([HANGS[1], HANGS[3]], |hang| {
        let sandbox = hang.sandbox("");
        let mut live = Live::held(&sandbox, hang.command, &["hook"]);
        live.await_stderr(hang.hook);
        release(&sandbox, "hook");
        live.outcome().ok();
        assert_holds(&sandbox, "main", &WORK_OF_A);
    });
}

#[test]
fn the_text_of_an_interrupted_merge_names_the_commit_that_landed() {
    let sandbox = Hang { hook: "post-merge", ..MERGE }.sandbox("");
    let live = Live::held(&sandbox, "merge", &["hook"]);
    live.signal(Signal::INT);
    live.outcome().says(&sandbox.sh("git rev-parse --short main"));
    await_end(&sandbox, "hook");
    assert_holds(&sandbox, "main", &WORK_OF_A);
}
