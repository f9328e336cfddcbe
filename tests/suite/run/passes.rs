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
    assert_eq!(sandbox.sh("xargs < ~/ran; touch ~/broken"), "a all");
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
