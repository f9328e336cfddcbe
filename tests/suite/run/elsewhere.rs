//! Work that was done on another machine: `adopt` and `--export`.

use super::{WRITER, plan};
use crate::common::{PLAN, Sandbox};

#[test]
fn a_pushed_branch_is_adopted_checked_and_landed_and_stays_as_it_was() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.sh("git clone -q --bare . ../remote.git; git remote add origin ../remote.git; git clone -q ../remote.git ../second
        cd ../second; echo new > a/new; echo stray > stray; git add -A; git commit -qm Remote; git push -q origin HEAD:work");
    sandbox.sh("git fetch -q origin; slicetree adopt a origin/work");
    sandbox.json("check a").finds(&["outside a stray"]);

    let pushed = sandbox.sh("cd ../second; git rm -q stray; git commit -qm Mend; git push -q origin HEAD:work; git rev-parse HEAD");
    sandbox.sh("git fetch -q origin; slicetree adopt a origin/work; slicetree merge");
    assert_eq!(
        sandbox.sh("git show --name-only --format=%s | xargs; git rev-parse origin/work"),
        format!("Remote a/new\n{pushed}")
    );
    sandbox.assert_tidy();
}

#[test]
fn a_worktree_is_adopted_with_its_uncommitted_work_and_left_alone() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.sh("git worktree add -q ../other; echo new > ../other/b/new; slicetree adopt b ../other; slicetree merge");
    assert_eq!(
        sandbox.sh("git show HEAD:b/new; git -C ../other status --porcelain"),
        "new\n?? b/new"
    );
}

#[test]
fn a_failed_run_exports_all_that_another_clone_needs() {
    let failing = "after = 'a'\nrounds = 1\ncommand = 'echo half > b/new; git add -f .env; git commit -qm Oops; echo gave up; false'";
    let sandbox = Sandbox::new(&plan(WRITER, &[("a", ""), ("b", failing)]));
    sandbox.sh("git clone -q . ../second; echo .env > .worktreeinclude; echo secret > .env");
    sandbox.json("run --export ../export").finds(&["command b"]);
    assert_eq!(
        sandbox.sh("cat ../export/logs/b.1.log; grep -c '\"ok\": false' ../export/report.json"),
        "gave up\n1"
    );

    let second = sandbox.top.join("second");
    sandbox.sh_in(&second, "slicetree start --lazy; for slice in a b; do slicetree adopt $slice ../export/slices.bundle; done; slicetree merge");
    assert_eq!(sandbox.sh_in(&second, "git show HEAD:a/new HEAD:b/new"), "done\nhalf");
    sandbox.try_sh(&second, "git cat-file -e $(echo secret | git hash-object --stdin)").exits(1);
}
