//! A worktree goes only when all that is in it has landed or can be brought back.

use super::*;
use crate::common::{read, write};

/// Asserts that `clean` leaves slice `a` alone after `script`, and that `merge` lands `expected`.
#[track_caller]
fn counts_as_work(sandbox: &Sandbox, script: &str, expected: &str) {
    sandbox.edit("a", script);
    assert_eq!(sandbox.json("clean").ok().slice("a")["state"], "changed");
    sandbox.json("merge").ok();
    assert_landed(sandbox, 1, expected);
    sandbox.assert_tidy();
}

#[test]
fn committed_work_counts() {
    let script = "echo new > a/f.txt && git commit -qam Edit";
    counts_as_work(&Sandbox::started(PLAN), script, "M a/f.txt");
}

#[test]
fn new_files_count_whatever_status_shows() {
    let sandbox = started_after("git config status.showUntrackedFiles no");
    let script = "mkdir a/.hidden && echo 1 > a/.hidden/x && echo 2 > a/y && git add -N a/y";
    counts_as_work(&sandbox, script, "A a/.hidden/x\nA a/y");
}

#[test]
fn edits_that_git_was_told_to_overlook_count() {
    for hide in [
        "git update-index --assume-unchanged a/f.txt",
        "git update-index --skip-worktree a/f.txt",
        "git config core.ignoreStat true && git add --renormalize a",
        "git config core.fsmonitor 'printf \"token\\0\" #' && git status && git status",
    ] {
        let script = format!("{hide} && echo z > a/f.txt");
        counts_as_work(&Sandbox::started(PLAN), &script, "M a/f.txt");
    }
}

#[test]
fn an_edit_that_keeps_size_and_time_counts() {
    let sandbox = started_after("git config core.trustCtime false");
    let script = "cp -p a/f.txt ../was && echo z > a/f.txt && touch -r ../was a/f.txt";
    counts_as_work(&sandbox, script, "M a/f.txt");
}

#[test]
fn work_on_another_branch_or_none_lands_and_what_was_left_is_kept() {
    for leave in ["git switch -q --detach main", "git switch -qc other main"] {
        let sandbox = Sandbox::started(PLAN);
        let left = sandbox
            .edit("a", "echo 1 > a/left && git add a && git commit -qm Left && git rev-parse HEAD");
        let script = format!("{leave} && echo new > a/f.txt && git commit -qam Edit");
        sandbox.edit("a", &script);
        sandbox.json("merge").ok().says("left its branch");
        assert_landed(&sandbox, 1, "M a/f.txt");
        sandbox.assert_tidy();
        assert_recoverable(&sandbox, &left);
    }
}

#[test]
fn commits_that_were_reverted_or_reset_away_are_kept() {
    for take_back in ["git revert --no-edit HEAD", "git reset --hard HEAD~"] {
        let sandbox = Sandbox::started(PLAN);
        let commit =
            sandbox.edit("a", "echo new > a/f.txt && git commit -qam Edit && git rev-parse HEAD");
        sandbox.edit("a", take_back);
        let merged = sandbox.json("merge").ok();
        assert_eq!(merged.slice("a")["state"], "unchanged");
        assert!(merged.doc()["landed"].is_null());
        sandbox.assert_tidy();
        assert_recoverable(&sandbox, &commit);
    }
}

#[test]
fn content_that_is_only_staged_is_kept() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo staged > a/f.txt && git add a && echo a > a/f.txt");
    sandbox.json("merge").ok().says("staged changes");
    sandbox.sh("git gc -q --prune=now");
    sandbox.json("restore a").ok();
    assert_eq!(sandbox.edit("a", "git show :a/f.txt; cat a/f.txt"), "staged\na");
}

#[test]
fn a_stash_is_reported_and_untouched() {
    for stash in ["git stash", "git stash -m 'on: hold'", "git switch --detach && git stash"] {
        let sandbox = Sandbox::started(PLAN);
        sandbox.edit("a", &format!("echo new > a/f.txt && {stash}"));
        sandbox.json("merge").ok().says("a stashed work as stash@{0}");
        assert_eq!(sandbox.sh("git show stash:a/f.txt"), "new");
    }
}

#[test]
fn looking_changes_nothing_in_a_worktree() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo 1 > a/f.txt && git add a && echo 2 > a/f.txt && echo 3 > a/new");
    let state = "cksum \"$(git rev-parse --git-path index)\" a/*; git rev-parse HEAD";
    let before = sandbox.edit("a", state);
    for command in ["status", "diff", "check", "merge --dry-run", "clean"] {
        sandbox.run(command).ok();
    }
    sandbox.run("diff --stat").ok().says("a:\n a/f.txt");
    assert_eq!(sandbox.json("clean").ok().doc()["target"], "main");
    assert_eq!(sandbox.edit("a", state), before);
}

#[test]
fn ignored_files_are_rescued_and_only_caches_dropped() {
    let sandbox = Sandbox::new(&plan_with("setup = 'echo 1 > setup.log; echo 1 > edited.log'"));
    sandbox.sh("printf 'node_modules\\n__pycache__\\ntarget\\n' >> .gitignore
        printf '.env\\ncopy.log\\n' > .worktreeinclude && git add -A && git commit -qm Ignore
        echo key > .env && echo copy > copy.log");
    sandbox.json("start").ok();
    sandbox.edit(
        "a",
        "mkdir -p out/tagged node_modules a/__pycache__ target
        echo notes > notes.log; echo results > out/results.csv; echo more >> .env; echo 2 >> edited.log
        touch node_modules/x a/__pycache__/x target/x out/tagged/x
        echo 'a note on tags' > out/tagged/CACHEDIR.TAG
        echo 'Signature: 8a477f597d28d172789f06886806bc55' > target/CACHEDIR.TAG",
    );
    let folder = rescue_folder(&sandbox.json("merge").ok());
    assert_eq!(
        sandbox.sh_in(&folder, "find . -type f | sort | xargs"),
        "./.env ./edited.log ./notes.log ./out/results.csv ./out/tagged/CACHEDIR.TAG ./out/tagged/x"
    );
    assert_eq!(read(folder.join("out/results.csv")), "results\n");
    let objects = sandbox.sh("git cat-file --batch-all-objects --batch-check");
    for file in ["notes.log", "out/results.csv", ".env"] {
        let id = sandbox.sh_in(&folder, &format!("git hash-object {file}"));
        assert!(!objects.contains(&id), "{file} is among git's objects");
    }
    sandbox.assert_tidy();
}

#[test]
fn an_ignored_file_that_the_slice_was_asked_for_is_a_finding() {
    let sandbox = Sandbox::started(&PLAN.replace("[\"a/\"]", "[\"a/\", \"build.log\"]"));
    sandbox.edit("a", "echo 1 > build.log");
    follow_hint(&sandbox, &sandbox.json("merge").finds(&["blocked a build.log"]));
    sandbox.json("merge").ok();
    assert_landed(&sandbox, 1, "A build.log");
}

#[test]
fn a_file_whose_name_git_refuses_is_a_finding_and_is_rescued() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "mkdir a/git~1 && echo work > a/git~1/x");
    sandbox.json("merge").finds(&["blocked a a/git~1/x"]);
    let folder = rescue_folder(&sandbox.json("discard a").ok());
    assert_eq!(read(folder.join("a/git~1/x")), "work\n");
}

#[test]
fn what_is_written_during_verify_stays_and_lands_next() {
    for (late, expected) in [
        ("echo 2 > a/f.txt", "M a/f.txt"),
        ("echo 2 > a/late", "A a/late"),
        ("echo 2 > a/late && git add a && git commit -qm Late", "A a/late"),
        ("git checkout a/f.txt", "M a/f.txt"),
    ] {
        let verify = format!(
            "confine = false\nverify = 'cd ../repo.r.a; test -e ../once || {{ touch ../once; {late}; }}'"
        );
        let sandbox = Sandbox::started(&plan_with(&verify));
        sandbox.edit("a", "echo 1 > a/f.txt");
        sandbox.json("merge").ok().says("more was written");
        assert_eq!(sandbox.sh("git show main:a/f.txt"), "1");
        sandbox.json("merge").ok();
        assert_landed(&sandbox, 1, expected);
        sandbox.assert_tidy();
    }
}

#[test]
fn a_repository_inside_a_worktree_blocks_and_is_kept() {
    let commit = "git commit -q --allow-empty -m Inner";
    for (dir, script) in [
        ("a/inner", format!("git init -q a/inner && cd a/inner && {commit}")),
        ("a/inner", "git init -q a/inner".into()),
        ("a/x/inner", "git clone -q . a/x/inner".into()),
        ("a/inner", "git clone -q . a/inner && git add a && git commit -qm Link".into()),
        ("a", format!("cd a && git init -q && {commit}")),
        ("a/f.txt", "rm a/f.txt && git clone -q . a/f.txt".into()),
    ] {
        let sandbox = Sandbox::started(PLAN);
        sandbox.edit("a", &script);
        sandbox.json("merge").finds(&[&format!("blocked a {dir}")]);
        sandbox.json("clean").ok();
        assert!(sandbox.slice("a").join(dir).join(".git/HEAD").exists());
        let folder = rescue_folder(&sandbox.json("discard a").ok());
        sandbox.sh_in(&folder.join(dir), "git --git-dir=.git fsck");
    }
}

#[test]
fn a_repository_in_an_ignored_folder_is_rescued() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "git init -q out/x && git -C out/x commit -q --allow-empty -m Inner");
    let folder = rescue_folder(&sandbox.json("merge").ok());
    assert_eq!(sandbox.sh_in(&folder.join("out/x"), "git log --format=%s"), "Inner");
}

#[test]
fn a_damaged_index_is_an_error_and_the_hint_mends_it() {
    for damage in ["echo junk >", ": >", "truncate -s 100", "rm"] {
        let sandbox = Sandbox::started(PLAN);
        let script = format!("echo new > a/f.txt; {damage} \"$(git rev-parse --git-path index)\"");
        sandbox.edit("a", &script);
        sandbox.json("clean").exits(2);
        follow_hint(&sandbox, &sandbox.json("merge").exits(2));
        sandbox.json("merge").ok();
        assert_landed(&sandbox, 1, "M a/f.txt");
    }
}

#[test]
fn a_failing_git_deletes_nothing() {
    let sandbox = started_after(
        "echo '*.enc filter=broken' > .git/info/attributes
        git config filter.broken.clean false && git config filter.broken.required true",
    );
    sandbox.edit("a", "echo work > a/x.enc");
    for command in ["clean", "merge", "discard"] {
        sandbox.json(command).exits(2);
        assert_eq!(read(sandbox.slice("a").join("a/x.enc")), "work\n");
    }
}

#[test]
fn nothing_is_deleted_if_the_recovery_ref_cannot_be_saved() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo work > a/f.txt");
    sandbox.hook("reference-transaction", "! grep -q refs/slicetree/saved");
    for command in ["clean", "merge", "discard"] {
        sandbox.json(command).exits(2);
        assert_eq!(read(sandbox.slice("a").join("a/f.txt")), "work\n");
        assert!(sandbox.slice("b").exists());
    }
    assert_eq!(sandbox.sh("git log --format=%s"), "Start");
}

#[test]
fn a_folder_behind_a_link_survives() {
    let sandbox = Sandbox::started(PLAN);
    write(&sandbox.top.join("outside/f.txt"), "precious");
    for link in ["a/link", "link.log", "node_modules.log"] {
        sandbox.edit("a", &format!("ln -s {}/outside {link}", sandbox.top.display()));
    }
    sandbox.edit("b", "rm -r b && ln -s ../outside b");
    sandbox.json("discard b").ok();
    sandbox.json("merge").ok();
    sandbox.json("clean --all").ok();
    assert_eq!(read(sandbox.top.join("outside/f.txt")), "precious");
    assert_landed(&sandbox, 1, "A a/link");
}

#[test]
fn a_path_or_branch_that_exists_is_neither_used_nor_removed() {
    for occupy in [
        "mkdir ../repo.r.b",
        "ln -s nowhere ../repo.r.b",
        "git branch slices/r/b",
        "git branch slices",
        "git branch slices/r/b/x",
    ] {
        let sandbox = Sandbox::new(PLAN);
        sandbox.sh(occupy);
        let state = "ls -A ..; git for-each-ref";
        let before = sandbox.sh(state);
        let refused = sandbox.json("start").exits(2);
        assert_eq!(sandbox.sh(state), before);
        follow_hint(&sandbox, &refused);
        sandbox.json("start").ok();
    }
}

#[test]
fn a_folder_that_slicetree_did_not_make_is_refused() {
    for replace in [
        "rm -r ../repo.r.a && mkdir ../repo.r.a && cd ../repo.r.a",
        "git worktree remove ../repo.r.a && git worktree add ../repo.r.a slices/r/a && cd ../repo.r.a",
        "git clone -q . ../theirs && sed -i 's/repo[.]r[.]a/theirs/' .git/slicetree/runs/r.json && cd ../theirs",
    ] {
        let sandbox = Sandbox::started(PLAN);
        let folder = sandbox.sh(&format!("({replace}; echo 1 > keep.log; pwd) | tail -1"));
        for command in ["clean", "merge", "discard"] {
            sandbox.json(command).exits(2).says("left alone");
        }
        assert_eq!(read(format!("{folder}/keep.log")), "1\n");
    }
}

#[test]
fn the_commits_of_a_worktree_that_was_removed_by_hand_still_land() {
    for remove in ["rm -r", "git worktree remove"] {
        let sandbox = started_after("git worktree add -q ../unmounted && rm -r ../unmounted");
        sandbox.edit("a", "echo new > a/f.txt && git commit -qam Edit");
        sandbox.sh(&format!("{remove} ../repo.r.a"));
        sandbox.json("status").ok().says("removed by hand");
        sandbox.json("merge").ok();
        sandbox.json("clean").ok();
        assert_landed(&sandbox, 1, "M a/f.txt");
        assert_eq!(sandbox.sh("ls .git/worktrees"), "unmounted");
    }
}

#[test]
fn a_worktree_that_git_moved_is_followed() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.sh("git worktree move ../repo.r.a ../moved && echo new > ../moved/a/f.txt");
    sandbox.json("merge").ok();
    assert_landed(&sandbox, 1, "M a/f.txt");
    sandbox.assert_tidy();
}
