//! The stash, the config, the hooks and the target's new commits.

use super::{note_with, notes, plan_running, repositories};
use crate::common::{PLAN, Sandbox};

const STASH: &str = "echo idea > b/f.txt; git stash push -qm \"it's mine\"";
const COLLECT: &str = "git reflog expire --expire=now --all; git gc -q --prune=now";
const AGE: &str = "touch -d '15 days ago' .git/slicetree/baselines/*";

#[test]
fn stash_entries_that_a_slice_dropped_come_back_after_the_run() {
    for sandbox in repositories(PLAN, &format!("{STASH}; echo 2 > c/f.txt; git stash -q")) {
        let before = sandbox.sh("git stash list --format='%H %gs'");
        sandbox.json("start").ok();
        assert_eq!(notes(&sandbox.json("check").ok()), [""; 0]);
        sandbox.edit("a", "git stash clear; echo 2 > a/f.txt");
        sandbox.sh(COLLECT);
        note_with(&sandbox.json("check").ok(), "stash entry");
        let merged = sandbox.json("merge").ok();
        sandbox.json("clean").ok();
        sandbox.sh(COLLECT);
        for note in notes(&merged) {
            sandbox.sh(note.split('`').nth(1).unwrap());
        }
        assert_eq!(sandbox.sh("git stash list --format='%H %gs'"), before);
    }
}

#[test]
fn the_stash_is_kept_for_14_days_from_the_end_of_the_run() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh(STASH);
    sandbox.json("start").ok();
    sandbox.edit("a", "git stash drop -q; echo 2 > a/f.txt");
    let kept_after = |script: &str| {
        sandbox.sh(&format!("{script}; slicetree clean"));
        let list = "git for-each-ref refs/slicetree/stashes; ls .git/slicetree/baselines";
        sandbox.sh(list).lines().count()
    };
    assert_eq!(kept_after(AGE), 2);
    note_with(&sandbox.json("discard").ok(), "stash entry");
    assert_eq!(kept_after(":"), 2);
    assert_eq!(kept_after(AGE), 0);
}

#[test]
fn changed_keys_and_hooks_are_named_without_their_values() {
    let sandbox = Sandbox::new(PLAN);
    for hook in ["pre-push", "pre-rebase", "post-rewrite", "pre-auto-gc"] {
        sandbox.hook(hook, "true");
    }
    sandbox.sh("git config pull.rebase true; chmod 600 .git/config");
    sandbox.json("start").ok();
    assert_eq!(sandbox.sh("find .git/slicetree/baselines -type f -perm 600 | wc -l"), "1");
    sandbox.edit("a", "git branch -q -u main; touch ../repo/.git/hooks/*");
    assert_eq!(notes(&sandbox.json("check").ok()), [""; 0]);

    sandbox.edit(
        "a",
        "git config user.name hidden; git config --unset pull.rebase
        git config url.https://me:hidden@example.invalid/.insteadOf x
        cd ../repo/.git/hooks; echo false >> pre-push; chmod -x pre-rebase; mv post-rewrite update",
    );
    let hooks = ["post-rewrite", "pre-push", "pre-rebase", "update"];
    let hooks = hooks.map(|hook| format!("{}/.git/hooks/{hook}", sandbox.repo.display()));
    for command in ["check", "check a", "merge --dry-run", "discard"] {
        let outcome = sandbox.json(command).ok();
        let keys = ": pull.rebase, url.*.insteadof, user.name";
        assert!(note_with(&outcome, "config since").ends_with(keys), "{outcome}");
        assert!(note_with(&outcome, "hooks since").ends_with(&format!(": {}", hooks.join(", "))));
        assert!(!outcome.stdout.contains("hidden"), "{outcome}");
    }
}

#[test]
fn run_and_try_tell_what_their_commands_changed() {
    let sandbox = Sandbox::new(&plan_running("echo 2 > a/f.txt; git config user.name Robot"));
    note_with(&sandbox.json("run").ok(), "user.name");

    // The command waits for a change from outside, since it may be confined itself.
    let tried = sandbox.sh(
        r#"slicetree --json try -- sh -c 'touch ~/began; until [ -e ~/done ]; do sleep 0.02; done' &
        until [ -e ~/began ] || ! kill -0 $!; do sleep 0.02; done
        git config core.abbrev 9; touch ~/done; wait $!"#,
    );
    assert!(tried.contains("since the start: core.abbrev"), "{tried}");
}

#[test]
fn commits_that_the_target_gained_are_named_and_landings_are_not() {
    let without_reflogs = Sandbox::new(PLAN);
    without_reflogs.sh("git config core.logAllRefUpdates false; rm -r .git/logs");
    for sandbox in repositories(PLAN, ":").into_iter().chain([without_reflogs]) {
        sandbox.json("start").ok();
        for slice in ["a", "b", "c"] {
            sandbox.edit(slice, &format!("echo 2 > {slice}/f.txt"));
        }
        assert_eq!(notes(&sandbox.json("merge a").ok()), [""; 0]);
        sandbox.sh("for n in 1 2 3 4; do git commit -q --allow-empty -m $n -m Why; done");
        assert_eq!(
            notes(&sandbox.json("merge").ok()),
            [r#"main has gained 4 commits that slicetree did not land: "4", "3", "2", …"#]
        );
    }
}

#[test]
fn a_run_lands_with_no_baseline_or_a_damaged_one() {
    for (script, count) in [("rm $file", 0), ("echo '{' > $file", 1)] {
        let sandbox = Sandbox::started(PLAN);
        sandbox.sh(&format!("file=$(ls .git/slicetree/baselines/*); {script}"));
        sandbox.edit("a", "echo 2 > a/f.txt; git config user.name Robot");
        assert_eq!(notes(&sandbox.json("merge").ok()).len(), count);
        assert_eq!(sandbox.sh("cat a/f.txt"), "2");
    }
}
