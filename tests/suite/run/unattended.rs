//! A run that is left alone, watched and steered.

use std::time::{Duration, Instant};

use super::{WRITER, calls, plan};
use crate::common::Sandbox;

/// Begins a run in the background. `phase SLICE PHASE` waits for that, and `ended` for its status.
const WATCHED: &str = r#"
phase() { for _ in $(seq 600); do
    slicetree --json status | grep -q "\"name\":\"$1\",[^{]*\"phase\":\"$2\"" && return; sleep 0.1
done; false; }
ended() { wait $run && echo 0 || echo $?; }
slicetree run > ~/out 2>&1 & run=$!
"#;

#[test]
fn twenty_slices_get_through_an_outage_a_hang_and_a_blockage() {
    let top = "rounds = 1\ncommand = '[ -e ~/up ] || exit 75; mkdir -p $SLICETREE_SLICE; echo > $SLICETREE_SLICE/new'";
    let hung =
        "command = 'mkdir -p hung; echo $SLICETREE_ROUND >> hung/new; [ -e ~/up ] || sleep 600'";
    let blocked = r#"command = 'mkdir -p blocked; echo half > blocked/new; [ -e ~/key ] || { echo Status: blocked; seq 9000; echo Needs: the key; }'"#;
    let names = Vec::from_iter((1..=18).map(|n| format!("s{n}")));
    let mut slices = Vec::from_iter(names.iter().map(|name| (name.as_str(), "")));
    slices.extend([("hung", hung), ("blocked", blocked)]);
    let sandbox = Sandbox::new(&plan(top, &slices));
    let seen = sandbox.sh(&format!(
        "{WATCHED} phase s1 paused; phase hung implementing; phase blocked blocked
        slicetree status | grep -c -e 'implementing for' -e 'reports that it is blocked' | sed 's/[2-9].*/both/'
        slicetree run --slice hung 2> /dev/null && exit 1
        slicetree -q stop hung; phase hung stopped
        slicetree run --slice hung --no-merge 2> /dev/null && exit 1
        slicetree -q run --slice hung; phase hung implementing
        slicetree -q stop hung; touch ~/up; slicetree -q run --slice hung
        ended; grep -c 'Needs: the key' ~/out; git rev-list --count HEAD"
    ));
    assert_eq!(seen, "both\n1\n1\n1");
    sandbox.json("merge").finds(&["command blocked"]);
    sandbox.sh("touch ~/key; slicetree run");
    assert_eq!(sandbox.sh("ls */new | wc -l; xargs < hung/new"), "20\n1 1 1");
}

#[test]
fn stop_ends_the_run_at_any_step_and_run_resumes_it() {
    let wait = "touch ~/there; [ -e ~/go ] || sleep 600";
    for (top, slice) in [
        (String::new(), format!("command = 'echo done > a/new; {wait}'")),
        (WRITER.into(), format!("verify = '{wait}'")),
        (format!("{WRITER}\nverify = '{wait}'"), String::new()),
    ] {
        let sandbox = Sandbox::new(&plan(&top, &[("a", &slice)]));
        let script = "until [ -e ~/there ]; do sleep 0.05; done; slicetree -q stop; ended
            git rev-list --count HEAD; touch ~/go; slicetree -q run; cat a/new";
        assert_eq!(sandbox.sh(&format!("{WATCHED} {script}")), "2\n1\ndone");
    }
}

#[test]
fn retries_pause_and_end_where_they_cannot_help() {
    for (keys, end, tries, least) in
        [("", "exit 1", 3, 3), ("timeout = 2", "exit 75", 2, 1), ("", "no-such-agent", 1, 0)]
    {
        let top = format!("{keys}\ncommand = 'echo a >> ../calls; {end}'");
        let (sandbox, began) = (Sandbox::new(&plan(&top, &[("a", "")])), Instant::now());
        sandbox.json("run").finds(&["command a"]);
        assert!(began.elapsed() >= Duration::from_secs(least));
        // On a busy machine the first try may leave no time for a second.
        let made = calls(&sandbox).split(' ').count();
        assert!(made == tries || !keys.is_empty() && made < tries, "{end}: {made}");
        let slice = sandbox.json("status").ok().slice("a");
        assert_eq!(slice["phase"], "failed");
        assert!(slice["reason"].as_str().unwrap().contains("exited with status"));
    }
}

#[test]
fn a_slice_hears_of_a_failure_in_the_tests_that_use_it() {
    let core =
        "command = 'grep -q \"b and a each get this finding\" && echo 42 > a/n || echo 41 > a/n'";
    let tests = "uses = 'a'\nverify = 'sh b/t'\ncommand = 'echo grep -q 42 a/n > b/t'";
    let sandbox = Sandbox::new(&plan("", &[("a", core), ("b", tests)]));
    assert_eq!(sandbox.json("run").ok().slice("a")["rounds"], 2);
    assert_eq!(sandbox.sh("cat a/n b/t"), "42\ngrep -q 42 a/n");
}

#[test]
fn a_hook_that_checks_a_lock_file_sees_it_regenerated() {
    let top = "shared = 'shared.txt'\nregenerate = { lock = 'cksum < shared.txt > lock' }";
    let edit =
        |line| format!("command = 'sed -i {line}s/$/x/ shared.txt; cksum < shared.txt > lock'");
    let sandbox = Sandbox::new(&plan(top, &[("a", &edit(1)), ("b", &edit(9))]));
    sandbox.hook("pre-commit", "cksum < shared.txt | cmp - lock");
    sandbox.json("run").ok();
    assert_eq!(sandbox.sh(".git/hooks/pre-commit; grep -c x shared.txt"), "2");
}

#[test]
fn a_round_for_one_slice_is_none_for_a_blocked_one() {
    let sandbox = Sandbox::new(&plan(
        WRITER,
        &[("a", ""), ("b", "command = 'echo b >> ../calls; echo Status: blocked'")],
    ));
    sandbox.json("run").finds(&["blocked b"]);
    let hint = sandbox.json("run --slice a").finds(&["blocked b"]).hinted().remove(0);
    assert_eq!(calls(&sandbox), "a a b");
    sandbox.try_sh(&sandbox.repo, &hint).exits(1);
    assert_eq!(calls(&sandbox), "a a b b");
}
