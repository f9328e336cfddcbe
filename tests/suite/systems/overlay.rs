//! Worktrees and spares that are part of a container's image. Overlayfs cannot rename their folders.

use tempfile::TempDir;

use crate::claude::{Agent, assert_passes, lazy};
use crate::common::mounts::{Mount, has_own_mounts};
use crate::common::{PLAN, Sandbox};
use crate::crash::stepper::{self, Upset};

const WORK: &str = "mkdir a/deep out; echo new > a/deep/new; echo secret > out/data";

/// Makes all that the sandbox holds a lower layer.
fn as_image(sandbox: &Sandbox) -> (Mount, TempDir) {
    let layers = tempfile::tempdir_in("/dev/shm").unwrap();
    let dir = layers.path().display();
    sandbox.sh(&format!(
        r#"while [ -n "$(ls .git/slicetree/trash)" ]; do sleep 0.01; done; mkdir {dir}/upper {dir}/work; cp -a .. {dir}/lower"#
    ));
    let options = format!("lowerdir={dir}/lower,upperdir={dir}/upper,workdir={dir}/work,userxattr");
    let mount = Mount::over(sandbox, &format!("-t overlay -o {options} image"));
    let rename = "python3 -c 'import os; os.rename(\"a\", \"z\")'";
    sandbox.try_sh(&sandbox.repo, rename).exits(1).says("cross-device");
    (mount, layers)
}

#[test]
fn spares_and_worktrees_of_an_image_are_used_and_deleted() {
    if !has_own_mounts() {
        return;
    }
    let sandbox = Sandbox::new(&format!("verify = 'true'\n{PLAN}"));
    sandbox.sh("git config slicetree.spareMinFiles 1; slicetree start");
    sandbox.edit("a", WORK);
    sandbox.sh(
        "slicetree check --verify; slicetree discard c; test -n \"$(ls .git/slicetree/spares)\"",
    );
    let _image = as_image(&sandbox);
    sandbox.sh("slicetree open c; slicetree merge; slicetree clean --all");
    assert_eq!(sandbox.sh("git status -s; ls .git/slicetree/spares; cat a/deep/new .git/slicetree/saved/*/files/out/data"), "new\nsecret");
    sandbox.assert_tidy();
}

#[test]
fn a_claim_brings_the_work_out_of_an_image() {
    if !has_own_mounts() {
        return;
    }
    let sandbox = lazy(PLAN);
    let earlier = Agent::claiming(&sandbox, "a");
    earlier.sh(WORK);
    assert_passes(earlier.stop());
    let _image = as_image(&sandbox);
    assert_eq!(
        Agent::claiming(&sandbox, "a").sh("cat a/deep/new out/data; git status -s"),
        "new\nsecret\n?? a/deep/"
    );
}

#[test]
fn a_kill_while_a_worktree_moves_piece_by_piece_loses_nothing() {
    if !has_own_mounts() {
        return;
    }
    let trial = |upset| {
        let sandbox = Sandbox::started(PLAN);
        sandbox.edit("a", WORK);
        let _image = as_image(&sandbox);
        let (_, steps) = stepper::run(&sandbox, "discard a", upset);
        sandbox.sh("slicetree discard a; slicetree restore a");
        let now =
            sandbox.edit("a", "cat a/deep/new out/data; git status -s; git fsck --no-dangling");
        assert_eq!(now, "new\nsecret\n?? a/deep/", "after {:?}", steps.last());
        steps
    };
    let steps = trial(Upset::None);
    let moves =
        (1..).zip(&steps).filter(|(_, step)| step.starts_with("renameat2")).map(|(at, _)| at);
    for step in moves.step_by(if crate::crash::is_long() { 1 } else { 4 }) {
        trial(Upset::KillAt(step));
    }
}
