//! A verify that has passed is not repeated, and stands for nothing else.

use std::collections::HashSet;

use fastrand::Rng;

use super::{WRITER, plan};
use crate::common::{Sandbox, each, write};

#[test]
fn merge_after_a_passing_run_verifies_nothing_unless_fresh() {
    let top = format!("{WRITER}\nverify = 'echo all >> ~/ran; test ! -e ~/broken'");
    let sandbox = Sandbox::new(&plan(&top, &[("a", "verify = 'echo a >> ~/ran'"), ("b", "")]));
    sandbox.json("run --no-merge").ok();
    assert_eq!(sandbox.json("merge --dry-run").ok().doc()["tested"], true);
    assert_eq!(sandbox.sh("sort ~/ran | xargs; touch ~/broken"), "a all");
    sandbox.json("check --verify --fresh").exits(1);
    sandbox.json("merge").exits(1);
    sandbox.sh("rm ~/broken");
    assert_eq!(sandbox.json("merge").ok().doc()["landed"]["tested"], true);
}

#[test]
fn a_pass_that_an_implementer_got_is_not_trusted() {
    let top = "confine = false\nverify = 'test -n \"$SKIP\"'\n\
               command = 'echo > a/new; SKIP=1 slicetree check --verify'\nrounds = 1";
    let sandbox = Sandbox::new(&plan(top, &[("a", "")]));
    sandbox.json("run").finds(&["verify"]);
}

#[test]
fn a_pass_covers_no_other_tree_command_or_setup() {
    each(0..3, |seed| {
        let random = &mut Rng::with_seed(seed);
        let sandbox = Sandbox::started(&plan("", &[("a", "")]));
        let mut passed = HashSet::new();
        for _ in 0..12 {
            let key @ [tree, command, setup] = [(); 3].map(|()| random.u8(..2));
            let fails = random.u8(..4) == 0;
            let top = format!(
                "setup = ': {setup}'\nverify = ': {command}; touch ~/ran; test ! -e a/new || sh ~/end'"
            );
            write(&sandbox.repo.join("slices.toml"), plan(&top, &[("a", "")]));
            sandbox
                .edit("a", &format!("echo {tree} > a/new; echo exit {} > ~/end", u8::from(fails)));
            sandbox.sh("rm -f ~/ran; slicetree amend");
            let is_known = passed.contains(&key);
            sandbox.json("check --verify").exits((fails && !is_known).into());
            assert_eq!(sandbox.top.join("home/ran").exists(), !is_known, "{key:?} {passed:?}");
            passed.extend((!fails).then_some(key));
        }
    });
}

#[test]
fn the_plans_verify_runs_beside_the_slices_own_and_only_once() {
    // Each waits for the other, so neither can pass alone.
    let meet = |own, other| {
        format!(
            "verify = 'echo >> ~/{own}; timeout 30 sh -c \"until [ -e ~/{other} ]; do sleep 0.02; done\"'"
        )
    };
    let plan = plan(&format!("{WRITER}\n{}", meet("all", "own")), &[("a", &meet("own", "all"))]);
    assert!(std::thread::available_parallelism().unwrap().get() > 1, "this needs two cores");
    each(
        ["slicetree run", "slicetree start; touch ../repo.r.a/a/new; slicetree merge"],
        |script| {
            assert_eq!(
                Sandbox::new(&plan).sh(&format!("({script}) >&2; cat ~/all ~/own | wc -l")),
                "2"
            );
        },
    );
}

#[test]
fn a_verify_that_failed_ahead_of_the_merge_is_not_repeated_and_one_overtaken_is_ended() {
    let verify = "verify = 'test -e a/new -a -e b/new && echo >> ~/ran; test ! -e a/new'";
    let slices = [("a", "verify = 'sleep 0.5'"), ("b", "")];
    let sandbox = Sandbox::new(&plan(&format!("{WRITER}\nrounds = 1\n{verify}"), &slices));
    sandbox.json("run").finds(&["verify a"]);
    assert_eq!(sandbox.sh("wc -l < ~/ran"), "1");

    let top = format!("{WRITER}\nrounds = 1\nverify = 'sleep 600'");
    let sandbox = Sandbox::new(&plan(&top, &[("a", "verify = 'sleep 0.5; false'")]));
    sandbox.json("run").finds(&["verify a"]);
    sandbox.json("merge").finds(&["verify a"]);
}

#[test]
fn regenerate_runs_once_on_a_tree_and_only_if_its_inputs_changed() {
    let top = "regenerate.lock = { run = 'echo >> ~/ran; date +%N > lock', inputs = 'b/' }";
    let slices = [("a", "verify = 'echo >> ~/verified'"), ("b", "verify = 'test -e lock'")];
    let sandbox = Sandbox::new(&plan(&format!("{WRITER}\n{top}"), &slices));
    sandbox.sh("slicetree run --no-merge; slicetree merge");
    // On b alone, and on both.
    assert_eq!(
        sandbox.sh("wc -l < ~/ran; wc -l < ~/verified; git log -1 --format=%s"),
        "2\n1\nRegenerate lock"
    );
}

#[test]
fn nobody_is_blamed_if_the_plans_verify_fails_only_the_first_time_beside_another() {
    let top = format!("{WRITER}\nrounds = 1\nverify = '! mkdir ~/disturbed'");
    let sandbox = Sandbox::new(&plan(&top, &[("a", "verify = 'sleep 0.3'"), ("b", "")]));
    assert_eq!(sandbox.json("run").ok().doc()["landed"]["tested"], true);
}
