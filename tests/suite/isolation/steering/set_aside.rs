//! No hint destroys the only copy of anything.

use crate::common::{PLAN, Sandbox};

/// Asserts that a ref, or a file of a save, has `text` once the worktrees are gone.
#[track_caller]
fn assert_kept(sandbox: &Sandbox, text: &str) {
    sandbox.assert_tidy();
    sandbox.sh(&format!(
        "git log --all -m -p | grep -q {text} || grep -rq {text} .git/slicetree/saved/*/set-aside"
    ));
}

#[test]
fn slices_that_swapped_their_stashes_lose_nothing_by_the_first_hints() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo work-of-a > a/f.txt; git stash -q");
    sandbox.edit("b", "echo work-of-b > b/f.txt; git stash -q");
    for slice in ["a", "b"] {
        sandbox.edit(slice, "git stash pop -q");
    }
    for slice in ["a", "b"] {
        sandbox.sh(&sandbox.json(&format!("check {slice}")).exits(1).hinted()[0]);
    }
    sandbox.json("merge").ok().says("what was set aside in a is in");
    assert_kept(&sandbox, "work-of-a");
    assert_kept(&sandbox, "work-of-b");
}

#[test]
fn whatever_stands_at_a_path_outside_the_slice_is_kept() {
    for script in [
        "echo precious > c/new",
        "echo precious > other.txt; git add other.txt; echo later > other.txt",
        "rm other.txt; mkdir other.txt; echo precious > other.txt/inner",
        "rm -r c; echo precious > c",
        "git rm -q other.txt; echo precious > a/new",
    ] {
        let sandbox = Sandbox::started(PLAN);
        sandbox.edit("a", script);
        // From the last finding, so that a file is brought back while another is in its way.
        for _ in 0..2 {
            let findings = sandbox.json("check").doc()["findings"].clone();
            if let Some(last) = findings.as_array().unwrap().last() {
                sandbox.sh(last["hint"].as_str().unwrap().split('`').nth(1).unwrap());
            }
        }
        sandbox.json("merge").ok();
        assert_eq!(sandbox.sh("cat other.txt c/*"), "other\nc", "{script}");
        assert_kept(&sandbox, "precious");
    }
}

#[test]
fn giving_up_a_merge_or_a_rebase_keeps_what_was_resolved() {
    for command in ["merge", "rebase"] {
        let sandbox = Sandbox::started(PLAN);
        sandbox.sh("echo owner > a/f.txt; git commit -qam Owner");
        let begin = format!("echo slice > a/f.txt; git commit -qam Slice; ! git {command} main");
        sandbox.edit("a", &format!("{begin}; echo precious > a/f.txt"));
        sandbox.sh(&sandbox.json("check a").says("in the middle of").hinted()[1]);
        assert_eq!(sandbox.edit("a", "git status -s; cat a/f.txt"), "slice");
        sandbox.json("discard").ok();
        assert_kept(&sandbox, "precious");
    }
}

#[test]
fn an_ignored_file_and_the_history_of_a_nested_repository_are_kept() {
    let nested = "git init -q a/lib; cd a/lib; echo 1 > f; git add f; git commit -qm precious";
    for (script, finding) in [("echo precious > x.log", "x.log"), (nested, "a/lib")] {
        let sandbox = Sandbox::started(&PLAN.replace("\"a/\"", "\"a/\", \"x.log\""));
        sandbox.edit("a", script);
        let hinted = sandbox.json("check").finds(&[&format!("blocked a {finding}")]).hinted();
        sandbox.sh(hinted.last().unwrap());
        sandbox.json("merge").ok();
        assert_kept(&sandbox, "precious");
    }
}
