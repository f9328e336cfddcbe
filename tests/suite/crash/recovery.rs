//! What people do between a crash and the next command.

use super::case::{DISCARD, MERGE, MERGE_UNCOMMITTED, START_RUN};
use super::world::{Variant, World};
use super::{age, picture};
use crate::common::{read, write};

const TARGET_MOVED: &[&str] = &["rename", "refs/heads/main"];
const RECORD_DELETED: &[&str] = &["rename", "slicetree/work/", "-a-", "!.files"];

#[test]
fn a_reset_of_the_target_does_not_disown_a_landing_whose_worktrees_are_gone() {
    let world = World::new(&MERGE, Variant::Plain);
    world.kill_after(RECORD_DELETED);
    world.sandbox.sh("git reset -q --soft HEAD~2");
    world.sandbox.run("restore a").ok().says("finished the landing");
    assert_eq!(read(world.sandbox.slice("a").join("a/new.txt")), "work:unstaged\n");
    world.assert_nothing_lost(&[]);
}

#[test]
fn the_old_index_cannot_be_committed_on_the_new_target() {
    let world = World::new(&MERGE, Variant::Plain);
    world.kill_after(TARGET_MOVED);
    let sandbox = &world.sandbox;
    let commit = sandbox.try_sh(&sandbox.repo, "git commit -qm Mine");
    commit.exits(128).says("index.lock");
    world.assert_repeat_completes();
}

#[test]
fn a_file_that_was_edited_since_is_kept_and_named() {
    for (case, step) in
        [(&MERGE, TARGET_MOVED), (&MERGE_UNCOMMITTED, &["rename", "refs/slicetree/landed/"])]
    {
        let world = World::new(case, Variant::Plain);
        world.kill_after(step);
        let file = world.sandbox.repo.join("a/f.txt");
        write(&file, "mine\n");
        world.sandbox.run("merge").ok().says("keep your version: a/f.txt");
        assert_eq!(read(file), "mine\n");
        assert_eq!(read(world.sandbox.repo.join("b/f.txt")), "work:detached\n");
    }
}

#[test]
fn a_landing_that_is_rolled_back_leaves_no_ref() {
    let world = World::new(&MERGE, Variant::Plain);
    world.kill_after(&["rename", "refs/slicetree/landed/"]);
    world.sandbox.run("status").ok().says("rolled back the landing");
    let pins = "git for-each-ref refs/slicetree/saved refs/slicetree/landed";
    assert_eq!(world.sandbox.sh(pins), "");
}

#[test]
fn the_recovery_of_one_run_does_not_pass_for_the_merge_of_another() {
    let world = World::new(&DISCARD, Variant::Plain);
    world.kill_after(RECORD_DELETED);
    world.sandbox.run("merge").exits(2).says("`discard`");

    world.kill_after(RECORD_DELETED);
    let sandbox = &world.sandbox;
    // A second run, made while the first one's journal is out of sight.
    sandbox.sh("printf '[[slice]]\\nname = \"s\"\\nfiles = [\"s\"]\\n' > ../o.toml
        cd .git/slicetree; mkdir ../aside; mv journal work ../aside; cd ../..
        slicetree start ../o.toml; echo s > ../repo.o.s/s
        cd .git/slicetree; rm -r journal work; mv ../aside/* .");
    sandbox.sh_in(&sandbox.top.join("repo.o.s"), "slicetree merge");
    assert_eq!(read(sandbox.repo.join("s")), "s\n");
}

#[test]
fn what_a_late_recovery_rescues_gets_its_fourteen_days() {
    let world = World::new(&DISCARD, Variant::Plain);
    world.kill_after(RECORD_DELETED);
    age(&world.sandbox, 30);
    world.sandbox.run("clean").ok();
    world.assert_nothing_lost(&[]);
}

#[test]
fn a_repository_that_was_moved_in_mid_step_is_left_alone_until_it_is_back() {
    let world = World::new(&DISCARD, Variant::Plain);
    world.kill_after(&["renameat2", "slicetree/work/"]);
    let sandbox = &world.sandbox;
    sandbox.sh_in(&sandbox.top, "mv repo moved");
    let clean = sandbox.try_sh(&sandbox.top.join("moved"), "slicetree clean");
    clean.exits(2).says("put the repository back");
    sandbox.sh_in(&sandbox.top, "mv moved repo");
    world.assert_repeat_completes();
}

#[test]
fn what_is_written_at_the_path_of_a_worktree_that_is_aside_is_kept() {
    let world = World::new(&DISCARD, Variant::Plain);
    world.kill_after(&["renameat2", "slicetree/work/"]);
    write(&world.sandbox.slice("a").join("stray"), "work:stray\n");
    world.sandbox.run("status").ok().says("repo.r.a.kept-");
    assert_eq!(read(world.sandbox.slice("a").join("notes.log")), "work:ignored\n");
    world.assert_nothing_lost(&["work:stray"]);
}

#[test]
fn a_folder_in_the_way_of_a_half_finished_start_is_named_with_the_way_out() {
    let world = World::new(&START_RUN, Variant::Plain);
    world.kill_after(&["rename", "repo.r.a$"]);
    let sandbox = &world.sandbox;
    write(&sandbox.slice("b").join("mine"), "mine");
    sandbox.sh(&sandbox.json("start").exits(2).hinted()[0]);
    assert_eq!(read(sandbox.top.join("repo.r.b.old/mine")), "mine");
    world.assert_repeat_completes();
}

#[test]
fn a_command_that_was_killed_during_setup_runs_it_when_repeated() {
    // The shell's parent is slicetree.
    let setup = "if rm ../armed; then kill -9 $PPID; else mkdir -p out; touch out/ready; fi";
    let plan = format!("name = 'r'\nsetup = '{setup}'\n[[slice]]\nname = 'a'\nfiles = ['a/']");
    let sandbox = crate::common::Sandbox::new(&plan);
    for (command, then) in [("start", "discard"), ("restore a", "merge"), ("undo", "status")] {
        write(&sandbox.top.join("armed"), "");
        assert_eq!(sandbox.run(command).code, None);
        assert!(!sandbox.slice("a").join("out/ready").exists());
        sandbox.run(command).ok();
        sandbox.edit("a", "rm out/ready; echo more >> a/f.txt");
        sandbox.run(then).ok();
    }
    assert!(!picture::has_journal(&sandbox));
}
