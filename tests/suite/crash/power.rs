//! The power fails, on a real file system. These need root, a loop device and xfsprogs.

use std::path::Path;

use super::case;
use super::interrupted::{Share, sweep};
use super::stepper::Upset;
use super::world::{Variant, World};
use crate::common::mounts::{Mount, has_own_mounts};
use crate::common::{Outcome, PLAN, Sandbox, has_git, write};

const CUTS: Share = Share { one_in: 4, quick: 2 };

/// A new file system in the place of a sandbox.
fn disk(sandbox: &Sandbox, format: &str) -> (Mount, tempfile::TempDir) {
    let dir = tempfile::tempdir_in("/dev/shm").unwrap();
    let image = dir.path().join("image").display().to_string();
    let copy = dir.path().join("copy").display().to_string();
    // The trash may be on its way out.
    sandbox.sh(&format!("cp -a .. {copy} || {{ sleep 2; rm -rf {copy}; cp -a .. {copy}; }}"));
    sandbox.sh(&format!("truncate -s 320M {image}; mkfs.{format} -q {image}"));
    let mount = Mount::over(sandbox, &format!("-o loop {image}"));
    at_top(sandbox, &format!(r#"cp -a {copy}/. "$top"; sync -f "$top""#));
    (mount, dir)
}

fn at_top(sandbox: &Sandbox, script: &str) {
    Outcome::of(
        sandbox.command("sh", Path::new("/")).env("top", &sandbox.top).args(["-ec", script]),
    )
    .ok();
}

/// Drops all content that was not flushed. Unless `keeps_names`, the renames and deletions since the
/// last flush go too.
fn cut_power(sandbox: &Sandbox, keeps_names: bool) {
    let log = if keeps_names { "-f" } else { "" };
    at_top(
        sandbox,
        &format!(
            r#"image=$(losetup -nO BACK-FILE "$(findmnt -no SOURCE "$top")")
        xfs_io -x -c 'shutdown {log}' "$top"
        for _ in $(seq 100); do umount "$top" && break; sleep 0.05; done
        # A confined command of another trial has a copy of every mount, which keeps this one alive.
        for _ in $(seq 1200); do [ -n "$(losetup -j "$image")" ] || break; sleep 0.05; done
        mount -o loop "$image" "$top""#
        ),
    );
}

fn cut_at_each_step(format: &str) {
    if !has_own_mounts() {
        return;
    }
    let trial = |world: &World, step: usize| {
        at_top(&world.sandbox, r#"sync -f "$top""#);
        world.run(Upset::KillAt(step));
        // Steps come in short cycles, with which a simple alternation would keep time.
        cut_power(&world.sandbox, fastrand::Rng::with_seed(step as u64).u8(..4) != 0);
        world.sandbox.sh("git worktree list; git fsck --connectivity-only --no-dangling");
        world.assert_whole();
        world.assert_repeat_completes();
    };
    // A reftable does not outlive a cut in the middle of git's own update of it.
    let variants = [Variant::Plain, Variant::Spares, Variant::Elsewhere];
    for case in case::ALL.into_iter().chain(case::MORE) {
        let what = format!("a power cut on {format}");
        sweep(&what, (case, &variants, CUTS), |world| disk(&world.sandbox, format), trial);
    }
}

#[test]
#[ignore = "needs root, a loop device and xfsprogs"]
fn at_each_step_on_ext4() {
    cut_at_each_step("ext4");
}

#[test]
#[ignore = "needs root, a loop device and xfsprogs"]
fn at_each_step_on_xfs() {
    cut_at_each_step("xfs");
}

#[test]
#[ignore = "needs root, a loop device and xfsprogs"]
fn just_after_each_command_of_a_run() {
    if !has_own_mounts() {
        return;
    }
    let reftable = if has_git(45) { "--ref-format=reftable" } else { "" };
    let ways = |format| [(format, true, ""), (format, false, ""), (format, true, reftable)];
    for (format, keeps_names, refs) in ["ext4", "xfs"].into_iter().flat_map(ways) {
        let sandbox =
            Sandbox::empty(refs).filled(&format!("setup = 'echo made >> other.txt'\n{PLAN}"));
        let _disk = disk(&sandbox, format);
        let then_cut = |script: &str| {
            sandbox.sh(script);
            cut_power(&sandbox, keeps_names);
        };
        then_cut("slicetree start");
        assert_eq!(sandbox.sh("slicetree start >&2; slicetree diff; cat ../repo.r.b/a/f.txt"), "a");
        sandbox.edit("a", "echo precious > a/new; echo secret > .env; sync a/new .env");
        sandbox.edit("b", "echo committed > b/f.txt; git commit -qam Work; sync -f .");
        then_cut("slicetree discard a");
        then_cut("slicetree restore a");
        then_cut("slicetree merge");
        sandbox.sh("slicetree clean");
        assert_eq!(
            sandbox.sh("git status -s; git diff --name-only main~2; cat a/new b/f.txt"),
            "a/new\nb/f.txt\nprecious\ncommitted"
        );
        assert_eq!(
            sandbox.sh("slicetree undo >&2; cat ../repo.r.a/.env; git fsck --no-dangling"),
            "secret"
        );
    }
}

/// What needs a restart of the machine to show is done by hand here.
#[test]
fn after_a_restart_what_is_half_written_is_mended_and_what_was_edited_is_not() {
    let sandbox = Sandbox::new(PLAN);
    write(&sandbox.repo.join("a/long"), "line\n".repeat(10_000));
    sandbox.sh("git add a; git commit -qm Long; slicetree start");
    sandbox.edit("a", "seq 5000 > a/new; slicetree status; echo > a/f.txt
        tear() { cp -p $1 ~/times; truncate -s $2 $1; truncate -s $3 $1; touch -r ~/times $1; }
        tear a/long 4096 50000; tear shared.txt 4 4; tear b/f.txt 0 0
        object=../repo/.git/objects/$(git hash-object a/new | sed 's|..|&/|')
        chmod u+w $object; truncate -s 100 $object
        cp -p ../repo/.git/slicetree/flushed ~/times; echo 'boot earlier' > ../repo/.git/slicetree/flushed
        touch -r ~/times ../repo/.git/slicetree/flushed
        echo 'boot earlier' > $(git rev-parse --git-dir)/slicetree-unflushed; : > $(git rev-parse --git-path index).new
        mv $(git rev-parse --git-path index).new $(git rev-parse --git-path index)");
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("git diff --name-only main~; wc -l < a/new"), "a/f.txt\na/new\n5000");
    sandbox.assert_tidy();
}

#[test]
fn a_staged_file_whose_object_was_emptied_is_saved_from_the_file() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit(
        "a",
        "echo kept > a/new; echo first > a/edited; touch -d '1 min ago' a/new; git add a
        for id in $(git hash-object a/new a/edited); do
            object=../repo/.git/objects/$(echo $id | sed 's|..|&/|'); chmod u+w $object; : > $object
        done; echo second > a/edited",
    );
    sandbox.sh("slicetree discard a; git fsck --no-dangling; git gc -q; slicetree restore a");
    assert_eq!(
        sandbox.edit("a", "cat a/new a/edited; git diff --cached --name-only"),
        "kept\nsecond\na/new"
    );
}

#[test]
fn a_torn_file_is_mended_under_a_new_name_or_mode_and_after_another_machine_has_looked() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "restart() { echo other > $(git rev-parse --git-dir)/slicetree-unflushed; }
        restart; slicetree status; test -e $(git rev-parse --git-dir)/slicetree-unflushed
        mv a/f.txt a/g.txt; chmod +x shared.txt
        for file in a/g.txt shared.txt; do cp -p $file ~/times; : > $file; touch -r ~/times $file; done; restart");
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("cat a/g.txt; wc -l < shared.txt; test -x shared.txt"), "a\n9");
}

#[test]
#[ignore = "needs root, a loop device and xfsprogs"]
fn after_the_clock_was_set_back() {
    if !has_own_mounts() {
        return;
    }
    let sandbox = Sandbox::new(PLAN);
    let _disk = disk(&sandbox, "ext4");
    sandbox.sh("slicetree start; echo precious > ../repo.r.a/a/new; sync -f .
        touch -d '+1 min' .git/slicetree/flushed; slicetree discard a");
    cut_power(&sandbox, true);
    assert_eq!(sandbox.sh("slicetree -q restore a; cat ../repo.r.a/a/new"), "precious");
}

#[test]
fn an_emptied_index_does_not_delete_what_a_sparse_checkout_lacks() {
    let sandbox = Sandbox::new(&PLAN.replace("shared.txt", "c/"));
    sandbox.sh("git sparse-checkout set a; sed -i '/name = .c./,$d' slices.toml; sed -i '$d' slices.toml; slicetree start");
    sandbox.edit(
        "a",
        "echo > a/new; dir=$(git rev-parse --git-dir); rm $dir/index
        : > $dir/index; : > $dir/slicetree-unflushed",
    );
    assert_eq!(sandbox.sh("slicetree -q merge; git diff --name-only main~ main"), "a/new");
}
