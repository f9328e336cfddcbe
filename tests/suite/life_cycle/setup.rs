//! What an interrupted `setup` wrote is not the slice's work, and what is written afterwards is.

use std::time::Duration;

use rustix::process::Signal;

use super::live::{Live, await_end, release, with_holds};
use super::*;

/// Once armed, it adds, changes and deletes files inside and outside the slice, and is held.
/// Otherwise it writes nothing, so a second try cannot cover for the first.
const SETUP: &str = "setup = '''
rm ~/armed || exit 0
echo half > a/generated; echo half > stray; echo half >> shared.txt; rm c/f.txt
exec ~/hold setup
'''";

/// The clock is all that tells a killed `setup`'s writes from later ones, to within 0.2 s.
const LATER: Duration = Duration::from_millis(400);

fn sandbox(top: &str) -> Sandbox {
    with_holds(&plan(&format!("{SETUP}\n{top}"), &[("a", "")]))
}

/// Sends `signal` to a command in the middle of its `setup`, which writes no more.
#[track_caller]
fn interrupt(sandbox: &Sandbox, command: &str, signal: Signal) {
    sandbox.sh("touch ~/armed");
    let live = Live::held(sandbox, command, &["setup"]);
    // What is written in the same tick of the clock as the kill is in doubt.
    std::thread::sleep(Duration::from_millis(20));
    live.signal(signal);
    let code = (signal != Signal::KILL).then(|| 128 + signal.as_raw());
    assert_eq!(live.outcome().code, code);
    release(sandbox, "setup");
    await_end(sandbox, "setup");
}

#[test]
fn repeating_the_command_gives_a_slice_that_has_changed_nothing() {
    let commands = [("true", "start"), ("slicetree start --lazy", "open a")];
    each(pairs(commands, [Signal::INT, Signal::KILL]), |((before, command), signal)| {
        let sandbox = sandbox("");
        sandbox.sh(before);
        interrupt(&sandbox, command, signal);
        sandbox.json(command).ok();
        assert_eq!(sandbox.json("status").slice("a")["state"], "unchanged");
        sandbox.edit("a", &format!("echo a > a/new; {COMMIT}"));
        sandbox.json("merge").ok();
        assert_holds(&sandbox, "main", &["a/new +a"]);
        sandbox.assert_tidy();
    });
}

#[test]
fn a_run_that_resumes_lands_only_what_the_implementer_wrote() {
    each([Signal::TERM, Signal::KILL], |signal| {
        let sandbox = sandbox("command = 'echo a > a/new'");
        interrupt(&sandbox, "run", signal);
        sandbox.json("run").ok();
        assert_holds(&sandbox, "main", &["a/new +a"]);
    });
}

#[test]
fn what_is_written_afterwards_lands_whether_or_not_setup_runs_again() {
    each(pairs([Signal::TERM, Signal::KILL], ["status", "open a"]), |(signal, next)| {
        let sandbox = sandbox("");
        sandbox.json("start --lazy").ok();
        interrupt(&sandbox, "open a", signal);
        std::thread::sleep(LATER);
        sandbox.edit("a", "echo a > a/new; echo mine > a/generated");
        sandbox.json(next).ok();
        sandbox.json("merge").ok();
        assert_holds(&sandbox, "main", &["a/generated +mine", "a/new +a"]);
    });
}

#[test]
fn a_merge_straight_after_the_kill_lands_nothing() {
    let sandbox = sandbox("");
    interrupt(&sandbox, "start", Signal::KILL);
    assert_eq!(sandbox.run("diff").ok().stdout, "");
    assert_eq!(sandbox.json("merge").ok().doc()["landed"], Value::Null);
    assert_holds(&sandbox, "main", &[]);
}

#[test]
fn a_restored_slice_keeps_its_work_apart_from_that_of_a_killed_setup() {
    each(ENDINGS, |ending| {
        let sandbox = sandbox("");
        sandbox.json("start").ok();
        sandbox.edit("a", &format!("echo a > a/new; {ending}"));
        sandbox.json("discard").ok();
        interrupt(&sandbox, "restore a", Signal::KILL);
        sandbox.sh("slicetree restore a; slicetree merge");
        assert_holds(&sandbox, "main", &["a/new +a"]);
    });
}

#[test]
fn a_setup_ends_with_a_slicetree_that_is_killed() {
    let top = "setup = '[ -e ~/early.go ] || { echo x > a/early; exec ~/hold early; }'";
    let sandbox = with_holds(&plan(top, &[("a", "")]));
    drop(Live::held(&sandbox, "start", &["early"]));
    await_end(&sandbox, "early");
    release(&sandbox, "early");
    sandbox.json("start").ok();
    assert_eq!(sandbox.json("status").slice("a")["state"], "unchanged");
}

#[test]
fn a_deletion_that_a_killed_setup_may_have_made_is_named_and_does_not_land() {
    let top = "setup = 'rm a/f.txt; exec ~/hold setup'";
    let sandbox = with_holds(&plan(top, &[("a", "")]));
    interrupt(&sandbox, "start", Signal::KILL);
    std::thread::sleep(LATER);
    sandbox.edit("a", "echo a > a/new");
    let merged = sandbox.json("merge").ok();
    assert!(merged.doc()["notes"].to_string().contains("a/f.txt"), "{merged}");
    assert_holds(&sandbox, "main", &["a/new +a"]);
}
