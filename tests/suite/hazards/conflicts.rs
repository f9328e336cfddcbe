//! Each kind of conflict is named, and the printed commands get it merged.

use serde_json::{Value, json};

use super::*;

const FILES: &str = "mkdir -p s/d && seq 20 > s/f && seq 30 50 > s/d/one && seq 60 80 > s/d/two
    printf '\\0base' > s/bin && git add -A && git commit -qm Files";

/// Lets `script` run for `first`, be it the target or a slice, and `second` for slice `b`.
fn clash(first: &str, script: &str, second: &str) -> Sandbox {
    let sandbox = Sandbox::new(&PLAN.replace("\"shared.txt\"", "\"s/\""));
    sandbox.sh(FILES);
    sandbox.json("start").ok();
    match first {
        "main" => sandbox.sh(&format!("{script}; git add -A; git commit -qm Theirs")),
        slice => sandbox.edit(slice, script),
    };
    sandbox.edit("b", second);
    sandbox
}

/// Runs the commands of a conflict, with `resolve` in slice `b` as the step by hand.
#[track_caller]
pub fn follow(sandbox: &Sandbox, conflict: &Value, resolve: &str) {
    let commands = conflict["commands"].as_array().unwrap();
    let commands: Vec<_> = commands.iter().map(|line| line.as_str().unwrap()).collect();
    let [sync, by_hand, conclude, merge] = commands[..] else { panic!("{commands:?}") };
    let synced = sandbox.try_sh(&sandbox.repo, &format!("{sync} --json")).exits(1);
    let findings = &synced.doc()["findings"];
    assert_eq!(findings.as_array().unwrap().len(), 1, "{synced}");
    assert_eq!(findings[0]["conflict"]["kind"], conflict["kind"], "{synced}");
    assert!(by_hand.starts_with('#'));
    sandbox.edit("b", resolve);
    sandbox.sh(conclude);
    let resolved = sandbox.edit("b", "git rev-parse HEAD^{tree}");
    sandbox.sh(merge);
    assert_eq!(sandbox.sh("git rev-parse main^{tree}"), resolved);
    sandbox.assert_tidy();
}

/// Tries a clash with the target and with another slice.
#[track_caller]
fn resolves(kind: &str, path: &str, [first, second, resolve]: [&str; 3]) {
    for (other, slices, with) in [("main", "b", json!([])), ("a", "a,b", json!(["a"]))] {
        let sandbox = clash(other, first, second);
        let tip = sandbox.sh("git rev-parse main");
        let found = sandbox.json("merge").finds(&[&format!("conflict {slices} {path}")]);
        assert_eq!(sandbox.sh("git rev-parse main; git status -s"), tip);
        let conflict = &found.doc()["findings"][0]["conflict"];
        assert_eq!((&conflict["kind"], &conflict["with"]), (&json!(kind), &with));
        follow(&sandbox, conflict, resolve);
    }
}

#[test]
fn content() {
    resolves("content", "s/f", ["sed -i 5cone s/f", "sed -i 5ctwo s/f", "echo both > s/f"]);
}

#[test]
fn content_of_a_renamed_file() {
    let first = "mv s/f s/g; sed -i 5cone s/g";
    resolves("content", "s/g", [first, "sed -i 5ctwo s/f", "echo both > s/g"]);
}

#[test]
fn add_add() {
    resolves("add/add", "s/n", ["echo 1 > s/n", "echo 2 > s/n", "echo both > s/n"]);
}

#[test]
fn modify_delete() {
    resolves("modify/delete", "s/f", ["rm s/f", "echo 21 >> s/f", "test -f s/f"]);
    resolves("modify/delete", "s/f", ["echo 21 >> s/f", "rm s/f", "rm s/f"]);
}

#[test]
fn rename() {
    resolves("rename", "s/f", ["mv s/f s/g", "mv s/f s/h", "rm s/g"]);
    resolves("rename", "s/g", ["mv s/f s/g", "rm s/f", "rm s/g"]);
}

#[test]
fn directory_rename() {
    let (rename, add) = ("mv s/d s/e", "echo 1 > s/d/new");
    resolves("directory rename", "s/d/new", [rename, add, "test -f s/e/new"]);
    resolves("directory rename", "s/d/new", [add, rename, "test -f s/e/new"]);
}

#[test]
fn file_directory() {
    let (file, dir) = ("echo 1 > s/p", "mkdir s/p; echo 2 > s/p/q");
    resolves("file/directory", "s/p", [file, dir, "mv s/p~* s/file"]);
    resolves("file/directory", "s/p", [dir, file, "mv s/p~* s/file"]);
    resolves("file/directory", "s/p", ["ln -s f s/p", file, "rm s/p~*"]);
}

#[test]
fn binary() {
    let edits = ["printf '\\0one' > s/bin", "printf '\\0two' > s/bin", "git checkout --ours s/bin"];
    resolves("binary", "s/bin", edits);
}

#[test]
fn hunks_give_the_lines_of_each_version() {
    let sandbox = clash("main", "sed -i -e 1d -e 5cone s/f", "sed -i 5ctwo s/f");
    let doc = sandbox.json("check").exits(1).doc();
    let side = |line, text| json!({"line": line, "lines": [text], "omitted": 0});
    assert_eq!(
        doc["findings"][0]["conflict"]["hunks"],
        json!([{"base": side(5, "5"), "ours": side(4, "one"), "theirs": side(5, "two")}])
    );
}

#[test]
fn only_the_slice_that_changed_those_lines_is_named() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "sed -i 1ca shared.txt");
    sandbox.edit("b", "sed -i 8cb shared.txt");
    sandbox.edit("c", "sed -i 8cc shared.txt");
    sandbox.json("check").finds(&["conflict b,c shared.txt"]);
}

#[test]
fn paths_that_are_disjoint_by_the_plan_can_still_clash() {
    let plan = |a: &str, b: &str| PLAN.replace("\"a/\"", a).replace("\"b/\"", b);
    let sandbox = Sandbox::started(&plan("'p', '!p/q'", "'p/q'"));
    sandbox.edit("a", "echo 1 > p");
    sandbox.edit("b", "mkdir p; echo 2 > p/q");
    sandbox.json("merge").finds(&["conflict a,b p"]);

    let sandbox = Sandbox::started(&plan("'a/f.txt', 'e/'", "'a/new'"));
    sandbox.edit("a", "mv a e");
    sandbox.edit("b", "echo 1 > a/new");
    sandbox.json("merge").finds(&["conflict a,b a/new"]);
}
