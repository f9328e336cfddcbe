//! A live `run` obeys `discard`, `amend` and a new `start` at once.

use rustix::process::Signal;

use super::live::{Live, await_end, release, was_held, with_holds};
use super::*;
use crate::common::write;

/// An implementer that writes its work, and then is held under its slice's name.
const HELD: &str = "command = 'echo x > $SLICETREE_SLICE/new; exec ~/hold $SLICETREE_SLICE'";
const TWO: &[(&str, &str)] = &[("a", ""), ("b", "")];

/// Runs a command that must succeed without waiting for the run.
#[track_caller]
fn meanwhile(sandbox: &Sandbox, args: &str) {
    Live::start(sandbox, args).outcome().ok();
}

#[track_caller]
fn amend(sandbox: &Sandbox, plan: &str) {
    write(&sandbox.top.join("amended.toml"), plan);
    meanwhile(sandbox, "amend ../amended.toml");
}

#[test]
fn discarding_a_slice_at_work_ends_its_implementer_and_the_rest_lands() {
    let sandbox = with_holds(&plan(HELD, TWO));
    let run = Live::held(&sandbox, "--json run", &["a", "b"]);
    meanwhile(&sandbox, "discard a");
    await_end(&sandbox, "a");
    release(&sandbox, "b");
    assert_eq!(run.outcome().ok().slice("a")["state"], "discarded");
    assert_holds(&sandbox, "main", &["b/new +x"]);
    sandbox.assert_tidy();
    sandbox.json("restore a").ok();
    assert_eq!(sandbox.edit("a", "cat a/new"), "x");
}

#[test]
fn a_slice_that_is_discarded_before_its_turn_never_begins() {
    each([("after = 'a'", "run"), ("", "run --jobs 1")], |(lines, command)| {
        let sandbox = with_holds(&plan(HELD, &[("a", ""), ("b", lines)]));
        release(&sandbox, "b");
        let run = Live::held(&sandbox, command, &["a"]);
        meanwhile(&sandbox, "discard b");
        release(&sandbox, "a");
        run.outcome().ok();
        assert!(!was_held(&sandbox, "b"));
        assert_holds(&sandbox, "main", &["a/new +x"]);
        sandbox.assert_tidy();
    });
}

#[test]
fn a_slice_that_is_discarded_after_it_passed_does_not_land() {
    let sandbox = with_holds(&plan(HELD, TWO));
    release(&sandbox, "a");
    let mut run = Live::held(&sandbox, "run --events", &["b"]);
    run.await_stdout(r#""event":"passed""#);
    meanwhile(&sandbox, "discard a");
    release(&sandbox, "b");
    run.outcome().ok();
    assert_holds(&sandbox, "main", &["b/new +x"]);
    sandbox.assert_tidy();
}

#[test]
fn a_slice_that_is_discarded_while_the_result_is_verified_does_not_land() {
    let top = "command = 'echo x > $SLICETREE_SLICE/new'\nverify = '~/hold verify'";
    let sandbox = with_holds(&plan(top, TWO));
    let run = Live::held(&sandbox, "run", &["verify"]);
    meanwhile(&sandbox, "discard a");
    release(&sandbox, "verify");
    run.outcome().ok();
    assert_holds(&sandbox, "main", &["b/new +x"]);
    sandbox.assert_tidy();
}

#[track_caller]
fn assert_gives_up(run: Live<'_>) {
    let outcome = run.outcome().exits(2);
    assert_eq!(outcome.doc()["error"]["kind"], "refused", "{outcome}");
}

#[test]
fn discarding_the_whole_run_ends_it_and_its_implementers() {
    let sandbox = with_holds(&plan(HELD, &[("a", ""), ("b", ""), ("c", "after = 'a'")]));
    let run = Live::held(&sandbox, "--json run", &["a", "b"]);
    meanwhile(&sandbox, "discard");
    assert_gives_up(run);
    await_end(&sandbox, "a");
    await_end(&sandbox, "b");
    assert!(!was_held(&sandbox, "c"));
    assert_holds(&sandbox, "main", &[]);
    sandbox.assert_tidy();
}

#[test]
fn a_run_that_was_replaced_stops_and_leaves_its_successor_alone() {
    let sandbox = with_holds(&plan(HELD, &[("a", "")]));
    let run = Live::held(&sandbox, "--json run", &["a"]);
    // Stopped, it never sees the moment at which there is no run of its name.
    run.signal(Signal::STOP);
    meanwhile(&sandbox, "discard");
    meanwhile(&sandbox, "start");
    sandbox.edit("a", "echo mine > a/mine");
    run.signal(Signal::CONT);
    assert_gives_up(run);
    await_end(&sandbox, "a");
    assert_holds(&sandbox, "main", &[]);
    sandbox.json("merge").ok();
    assert_holds(&sandbox, "main", &["a/mine +mine"]);
}

#[test]
fn a_slice_that_amend_adds_begins_at_once_and_lands() {
    each(["", "uses = 'b'\nverify = 'test -e b/new'", "after = 'b'"], |lines| {
        let sandbox = with_holds(&plan(HELD, &[("a", "")]));
        let mut run = Live::held(&sandbox, "run", &["a"]);
        amend(&sandbox, &plan(HELD, &[("a", lines), ("b", "")]));
        run.await_hold("b");
        release(&sandbox, "a");
        release(&sandbox, "b");
        run.outcome().ok();
        assert_holds(&sandbox, "main", &["a/new +x", "b/new +x"]);
        sandbox.assert_tidy();
    });
}

#[test]
fn amend_adds_changes_and_drops_slices_that_wait() {
    let copier = "after = 'a'\ncommand = 'cp a/new $SLICETREE_SLICE/copy'";
    each(["b", "c"], |successor| {
        let sandbox = with_holds(&plan(HELD, &[("a", ""), ("b", "after = 'a'")]));
        release(&sandbox, "b");
        let run = Live::held(&sandbox, "run", &["a"]);
        amend(&sandbox, &plan(HELD, &[("a", ""), (successor, copier)]));
        release(&sandbox, "a");
        run.outcome().ok();
        assert_holds(&sandbox, "main", &["a/new +x", &format!("{successor}/copy +x")]);
        sandbox.assert_tidy();
    });
}

#[test]
fn work_that_is_under_way_is_judged_by_the_amended_plan() {
    let top = "rounds = 1\ncommand = 'echo x > b/new; ~/hold a'";
    let wider = |lines| plan(top, &[("a", lines)]).replace("'a/'", "['a/', 'b/']");
    each([("", 0, &["b/new +x"][..]), ("verify = '! ls b/new'", 1, &[])], |(lines, code, held)| {
        let sandbox = with_holds(&plan(top, &[("a", "")]));
        let run = Live::held(&sandbox, "run", &["a"]);
        amend(&sandbox, &wider(lines));
        release(&sandbox, "a");
        run.outcome().exits(code);
        assert_holds(&sandbox, "main", held);
    });
}

#[test]
fn a_slice_whose_round_another_command_broke_off_is_a_finding() {
    each([["discard a", "restore a"], ["merge a", "undo"]], |commands| {
        let sandbox = with_holds(&plan(HELD, TWO));
        let run = Live::held(&sandbox, "--json run", &["a", "b"]);
        meanwhile(&sandbox, commands[0]);
        await_end(&sandbox, "a");
        meanwhile(&sandbox, commands[1]);
        release(&sandbox, "b");
        run.outcome().finds(&["command a"]);
        assert_holds(&sandbox, "main", &[]);
    });
}

#[test]
fn a_discarded_slice_does_not_land_although_its_worktree_is_locked() {
    let top = "command = 'echo x > $SLICETREE_SLICE/new'\nverify = '~/hold verify'";
    let sandbox = with_holds(&plan(top, TWO));
    let run = Live::held(&sandbox, "--json run", &["verify"]);
    sandbox.edit("a", "git worktree lock .");
    meanwhile(&sandbox, "discard a");
    release(&sandbox, "verify");
    run.outcome().finds(&["command a"]);
    assert_holds(&sandbox, "main", &[]);
}

#[test]
fn a_slice_that_changed_nothing_takes_up_a_new_task() {
    let sandbox = with_holds(&plan(HELD, &[("a", "command = 'true'"), ("b", "")]));
    let mut run = Live::held(&sandbox, "run --events", &["b"]);
    run.await_stdout(r#""event":"passed""#);
    amend(&sandbox, &plan(HELD, &[("a", "task = 'Do it.'"), ("b", "")]));
    release(&sandbox, "a");
    release(&sandbox, "b");
    run.outcome().ok();
    assert_holds(&sandbox, "main", &["a/new +x", "b/new +x"]);
}

#[test]
fn a_failed_slice_is_checked_against_the_amended_plan() {
    let slices = [("a", "command = 'echo x > common'\nrounds = 1"), ("b", "")];
    let sandbox = with_holds(&plan(HELD, &slices));
    let mut run = Live::held(&sandbox, "run --events", &["b"]);
    run.await_stdout(r#""event":"failed""#);
    amend(&sandbox, &plan(HELD, &slices).replace("shared.txt", "common"));
    release(&sandbox, "b");
    run.outcome().ok();
    assert_holds(&sandbox, "main", &["b/new +x", "common +x"]);
}

#[test]
fn a_bare_merge_misses_a_slice_that_the_run_is_still_setting_up() {
    let top = format!("{HELD}\nsetup = 'test $SLICETREE_SLICE = a || ~/hold setup'");
    let sandbox = with_holds(&plan(&top, &[("a", ""), ("b", "task = 'Do it.'")]));
    release(&sandbox, "a");
    let mut run = Live::held(&sandbox, "run --events", &["setup"]);
    run.await_stdout(r#""event":"passed""#);
    Live::start(&sandbox, "--json merge").outcome().finds(&["blocked b"]);
    release(&sandbox, "setup");
    release(&sandbox, "b");
    run.outcome().ok();
    assert_holds(&sandbox, "main", &["a/new +x", "b/new +x"]);
}
