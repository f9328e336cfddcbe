//! Half a feature does not land with status 0 because a slice never began.

use super::*;
use crate::common::write;

const TASK: &str = "task = 'Do it.'";

/// Only slice a has begun, and it has done its work. `lines` are those of slice b.
fn half_done(lines: &str) -> Sandbox {
    let sandbox = Sandbox::new(&plan("", &[("a", TASK), ("b", lines)]));
    sandbox.sh("slicetree start --lazy; slicetree open a");
    sandbox.edit("a", "echo a > a/new");
    sandbox
}

#[test]
fn a_bare_merge_or_check_names_the_slice_and_its_hint_begins_it() {
    let sandbox = half_done(TASK);
    for command in ["check", "merge --dry-run", "merge --no-commit", "merge --into side"] {
        sandbox.json(command).finds(&["blocked b"]);
    }
    let refused = sandbox.json("merge").finds(&["blocked b"]);
    assert_holds(&sandbox, "main", &[]);
    assert_eq!(sandbox.sh("git status -s; git branch --list side"), "");

    sandbox.sh(&hinted(&refused, "open"));
    sandbox.edit("b", "echo b > b/new");
    sandbox.json("merge").ok();
    assert_holds(&sandbox, "main", &["a/new +a", "b/new +b"]);
    sandbox.assert_tidy();
}

#[test]
fn partial_lands_the_rest_and_still_names_it() {
    let sandbox = half_done(TASK);
    sandbox.json("merge --partial").finds(&["blocked b"]);
    assert_holds(&sandbox, "main", &["a/new +a"]);
    sandbox.json("open b").ok();
}

#[test]
fn nothing_is_missing_if_the_slice_was_not_needed_or_not_asked_for() {
    let optional = format!("{TASK}\noptional = true");
    let cases = [
        ("", "slicetree check; slicetree merge"),
        (&optional, "slicetree check; slicetree merge"),
        (TASK, "slicetree check a; slicetree merge a"),
        (TASK, "slicetree discard b; slicetree merge"),
        (TASK, "slicetree open b; slicetree merge"),
        (TASK, "slicetree open b; slicetree merge b; slicetree merge"),
    ];
    each(cases, |(lines, script)| {
        let sandbox = half_done(lines);
        sandbox.sh(script);
        assert_holds(&sandbox, "main", &["a/new +a"]);
    });
}

#[test]
fn a_slice_is_missed_only_once_those_before_it_are_over() {
    let sandbox = half_done(&format!("{TASK}\nafter = 'a'"));
    sandbox.json("merge").ok();
    assert_holds(&sandbox, "main", &["a/new +a"]);
    sandbox.json("check").finds(&["blocked b"]);
    sandbox.json("merge").finds(&["blocked b"]);
}

#[test]
fn a_slice_that_amend_added_is_missed_too() {
    let sandbox = Sandbox::started(&plan("", &[("a", TASK)]));
    sandbox.edit("a", "echo a > a/new");
    write(&sandbox.top.join("amended.toml"), plan("", &[("a", TASK), ("b", TASK)]));
    sandbox.json("amend ../amended.toml").ok();
    sandbox.json("merge").finds(&["blocked b"]);
    assert_holds(&sandbox, "main", &[]);
}

#[test]
fn a_slice_whose_setup_failed_is_missed() {
    let top = "command = 'echo x > $SLICETREE_SLICE/new'\nsetup = 'test $SLICETREE_SLICE = a'";
    let sandbox = Sandbox::new(&plan(top, &[("a", TASK), ("b", TASK)]));
    sandbox.json("run").exits(1);
    sandbox.json("merge").finds(&["command b"]);
    assert_holds(&sandbox, "main", &[]);
}
