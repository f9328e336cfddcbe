//! `discard`, `clean`, `restore` and its listing, and how long what they save is kept.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use serde_json::Value;

use super::{age, picture, worked, world};
use crate::common::{BINARY, Outcome, PLAN, Sandbox, read};

fn listing(sandbox: &Sandbox) -> Vec<Value> {
    let doc = sandbox.json("restore").ok().doc();
    doc["recoverable"].as_array().cloned().unwrap_or_default()
}

/// A process in `dir` that writes `late.txt` there once it is told to.
fn lodger(sandbox: &Sandbox, dir: &std::path::Path) -> Child {
    let mut shell = sandbox.command("sh", dir);
    shell.args(["-c", "read -r line; echo $line > late.txt"]);
    shell.stdin(Stdio::piped()).spawn().unwrap()
}

fn dismiss(mut lodger: Child) {
    writeln!(lodger.stdin.take().unwrap(), "work:late").unwrap();
    assert!(lodger.wait().unwrap().success());
}

#[test]
fn discard_ends_the_run_and_restore_brings_each_slice_back_exactly() {
    let sandbox = worked();
    let look = |slice| picture::of_checkout(&sandbox, &sandbox.slice(slice));
    let before = ["a", "b", "c"].map(|slice| (slice, look(slice)));
    let work = picture::work(&sandbox, &[&sandbox.top]);
    sandbox.run("discard").ok().says("slicetree restore a");
    sandbox.assert_tidy();
    sandbox.run("status").ok().says("No run is active");
    sandbox.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    assert_eq!(picture::work(&sandbox, &[&sandbox.top]), work);

    for (slice, before) in before {
        sandbox.run(&format!("restore {slice}")).ok();
        picture::assert_same(&look(slice), &before);
    }
    sandbox.run("merge").ok();
    assert_eq!(sandbox.sh("cat a/f.txt b/f.txt"), "work:committed\nwork:detached");
}

#[test]
fn discard_takes_only_the_slices_named_and_none_if_a_name_is_wrong() {
    let sandbox = worked();
    sandbox.run("discard a z").exits(2).says("`z`");
    assert!(sandbox.slice("a").exists());
    assert_eq!(sandbox.json("discard a").ok().slice("a")["state"], "discarded");
    sandbox.run("merge").ok();
    assert_eq!(sandbox.sh("cat a/f.txt b/f.txt"), "a\nwork:detached");
}

#[test]
fn an_empty_save_does_not_hide_work_and_a_slice_is_discarded_once() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo first > a/f.txt");
    sandbox.sh("slicetree discard a; slicetree open a; slicetree discard a");
    let rest = sandbox.json("discard").ok().doc();
    assert_eq!(rest["slices"].as_array().unwrap().len(), 2);
    assert_eq!(listing(&sandbox).len(), 1);
    sandbox.sh("slicetree restore a; slicetree restore b");
    assert_eq!(sandbox.edit("a", "cat a/f.txt"), "first");
}

#[test]
fn the_listing_gives_the_reason_age_size_ref_and_rescued_files() {
    let sandbox = Sandbox::started(PLAN);
    assert!(listing(&sandbox).is_empty());
    sandbox.edit("a", "printf 12345 > a/new; printf 123 > notes.log");
    sandbox.edit("b", "printf 1234567 > b/f.txt");
    sandbox.sh("slicetree discard a; slicetree clean; slicetree merge");

    let all = listing(&sandbox);
    let summary = |save: &Value| format!("{} {} {}", save["slice"], save["reason"], save["bytes"]);
    let summaries: Vec<_> = all.iter().map(summary).collect();
    assert_eq!(summaries, [r#""b" "landed" 7"#, r#""a" "discarded" 8"#]);
    let text = |key: &str| all[1][key].as_str().unwrap();
    assert!(all[1]["age_seconds"].as_u64().unwrap() < 600);
    assert_eq!(sandbox.sh(&format!("git show {}:a/new", text("reference"))), "12345");
    assert_eq!(read(format!("{}/notes.log", text("rescued"))), "123");
    sandbox.run("restore").ok().says(text("id"));
}

#[test]
fn restore_overwrites_no_worktree_and_takes_an_older_save_by_its_id() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.run("restore a").exits(2).says("no saved slice");
    sandbox.edit("a", "echo first > a/f.txt");
    sandbox.sh("slicetree discard a; slicetree open a");
    sandbox.edit("a", "echo second > a/f.txt");
    let hinted = sandbox.json("restore a").exits(2).hinted();
    assert_eq!(sandbox.edit("a", "cat a/f.txt"), "second");
    sandbox.sh(&hinted.join("\n"));
    assert_eq!(sandbox.edit("a", "cat a/f.txt; echo third > a/f.txt"), "first");
    sandbox.sh(&hinted[1]);
    assert_eq!(sandbox.edit("a", "cat a/f.txt"), "third");
}

#[test]
fn clean_deletes_only_what_is_unchanged_and_unused() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo new > a/new");
    sandbox.edit("c", "echo notes > notes.log");
    let lodger = lodger(&sandbox, &sandbox.slice("b"));
    sandbox.run("clean").ok().says("using the worktree of b").says("notes.log");
    assert_eq!(sandbox.sh("ls .. | grep '^repo[.]'"), "repo.r.a\nrepo.r.b");
    dismiss(lodger);
    sandbox.run("restore c").ok();
    assert_eq!(sandbox.edit("c", "cat notes.log"), "notes");
}

#[test]
fn a_process_that_is_still_in_a_discarded_worktree_loses_nothing() {
    for is_elsewhere in [false, true] {
        let mut sandbox = Sandbox::new(PLAN);
        let other = world::elsewhere(&sandbox);
        if is_elsewhere {
            sandbox.env.push(("SLICETREE_ROOT".into(), other.path().into()));
        }
        let path = sandbox.sh("slicetree start > /dev/null; slicetree path a");
        let lodger = lodger(&sandbox, path.as_ref());
        sandbox.run("discard").ok().says("a process");
        dismiss(lodger);
        assert!(picture::work(&sandbox, &[&sandbox.top, other.path()]).contains("work:late"));
    }
}

#[test]
fn what_may_not_be_moved_out_of_its_folder_is_kept_with_its_worktree() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo work:result > a/result.log; chmod a-w a");
    let mut discard = sandbox.command(BINARY, &sandbox.repo);
    if rustix::process::geteuid().is_root() {
        // Root may move anything. Another user may not be able to reach the binary where it is.
        sandbox.sh(r#"cp "$(command -v slicetree)" ..; chown -R 65534:65534 .."#);
        discard = sandbox.command(sandbox.top.join("slicetree"), &sandbox.repo);
        discard.uid(65534).gid(65534);
    }
    Outcome::of(discard.arg("discard")).ok().says("a/result.log of a may not be moved");
    assert!(!picture::has_journal(&sandbox));
    let kept = "cd .git/slicetree/saved/*-a-*/worktree; chmod u+w a; cat a/result.log";
    assert_eq!(sandbox.sh(kept), "work:result");
}

#[test]
fn saves_and_landings_are_kept_for_fourteen_days_and_live_work_for_ever() {
    let sandbox = worked();
    sandbox.sh("slicetree merge b; slicetree discard c");
    let live = picture::of_checkout(&sandbox, &sandbox.slice("a"));
    let pins = "git for-each-ref refs/slicetree/saved refs/slicetree/landed | wc -l";
    age(&sandbox, 13);
    sandbox.run("clean").ok();
    assert_eq!((listing(&sandbox).len(), &*sandbox.sh(pins)), (2, "3"));

    age(&sandbox, 15);
    sandbox.run("clean").ok();
    assert_eq!((listing(&sandbox).len(), &*sandbox.sh(pins)), (0, "0"));
    assert_eq!(sandbox.sh("find .git -name idle.log"), "");
    sandbox.run("undo").exits(2).says("no landing");
    picture::assert_same(&picture::of_checkout(&sandbox, &sandbox.slice("a")), &live);
    sandbox.sh("git gc -q --prune=now; slicetree merge");
    assert_eq!(read(sandbox.repo.join("a/new.txt")), "work:unstaged\n");
}

#[test]
fn a_revived_run_knows_every_later_landing_in_order() {
    for start in ["start", "start --lazy; slicetree open c"] {
        let sandbox = Sandbox::new(PLAN);
        sandbox.sh(&format!(
            "slicetree {start}; touch $(slicetree path c)/c/new; slicetree discard c
            for n in 1 2; do
                slicetree open a; echo $n > $(slicetree path a)/a/f.txt; slicetree merge a --into feat
                slicetree open b
            done
            slicetree discard; slicetree restore c; slicetree open a"
        ));
        assert_eq!(sandbox.sh("cat $(slicetree path a)/a/f.txt"), "2", "{start}");
    }
}
