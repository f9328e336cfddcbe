//! `try`, `exec` and `--with-uncommitted`.

use crate::common::{PLAN, Sandbox};

#[test]
fn an_experiment_that_changes_nothing_leaves_nothing_and_passes_on_its_status() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("echo mine > a/untracked");
    sandbox.run("-C a try -- sh -c 'cat untracked; exit 7'").exits(7).says("mine");
    sandbox.run("try -- no-such-program").exits(2);
    sandbox.assert_tidy();
}

#[test]
fn a_kept_experiment_does_not_disturb_a_plan_and_lands_by_the_printed_command() {
    let sandbox = Sandbox::started(PLAN);
    let tried = sandbox.json("try -- sed -i s/1/one/ shared.txt").ok().doc();
    sandbox.edit("a", "echo new > a/new");
    sandbox.json("merge").ok();
    let note = tried["notes"].as_array().unwrap().last().unwrap().as_str().unwrap();
    sandbox.sh(note.split('`').nth(3).unwrap());
    assert_eq!(sandbox.sh("git show HEAD:shared.txt | head -n 1; cat a/new"), "one\nnew");
    sandbox.assert_tidy();
}

#[test]
fn an_experiment_can_be_held_to_a_frozen_api() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("echo 'pub fn f(n: u8) {}' > a/lib.rs");
    sandbox
        .json("try --name t --frozen a -- sed -i s/u8/u16/ a/lib.rs")
        .finds(&["contract t a/lib.rs"]);
}

#[test]
fn uncommitted_changes_are_seen_and_the_result_is_merged_with_the_files_as_they_are_by_then() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("sed -i s/1/before/ shared.txt; echo draft > a/draft; echo staged > other.txt; git add other.txt; slicetree start --with-uncommitted");
    sandbox.edit("a", "echo more >> a/draft; sed -i s/5/slice/ shared.txt; rm a/f.txt");
    sandbox.sh("sed -i s/9/after/ shared.txt");
    assert!(sandbox.json("merge").ok().doc()["landed"]["commit"].is_null());
    assert_eq!(
        sandbox.sh("cat shared.txt a/draft | xargs"),
        "before 2 3 4 slice 6 7 8 after draft more"
    );
    assert_eq!(
        sandbox.sh("git rev-list --count HEAD; git status --porcelain"),
        "1\n D a/f.txt\nM  other.txt\n M shared.txt\n?? a/draft"
    );
    sandbox.assert_tidy();
}

#[test]
fn exec_runs_in_the_slice_and_passes_on_its_status() {
    let sandbox = Sandbox::started(PLAN);
    let outcome = sandbox.run("exec b -- sh -c 'echo $SLICETREE_SLICE $PWD; exit 3'").exits(3);
    assert_eq!(outcome.stdout, format!("b {}\n", sandbox.slice("b").display()));
}
