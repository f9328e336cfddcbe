//! Landed commits obey the repository: its identity, its signing and its hooks.

use super::*;
use crate::common::{read, write_script};

fn with_work(plan: &str) -> Sandbox {
    let sandbox = Sandbox::started(plan);
    sandbox.edit("a", "echo one > a/f.txt");
    sandbox.edit("b", "echo two > b/f.txt && git commit -qam Two");
    sandbox
}

#[test]
fn authors_and_messages_are_kept_and_the_user_commits() {
    let sandbox =
        started_after("git config user.name Local; git config user.email local@example.com");
    sandbox.edit(
        "a",
        "echo 1 > a/f.txt; git commit -qam '# First' --author 'Zoë <z@example.com>' --date '@86400 +0130'
        echo 2 > a/f.txt; git commit -qam Second --author 'Other <o@example.com>'",
    );
    sandbox.json("merge").ok();
    assert_eq!(
        sandbox.sh("git log -1 --date=raw --format='%an %ae %ad|%cn %ce|%B'"),
        "Zoë z@example.com 86400 +0130|Local local@example.com|# First\n\nSecond\n\nCo-authored-by: Other <o@example.com>"
    );
}

pub const SIGN: &str =
    "ssh-keygen -q -t ed25519 -N '' -f ~/key && echo \"* $(cat ~/key.pub)\" > ~/signers
    git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign true
    git config gpg.ssh.allowedSignersFile ~/signers";

#[test]
fn every_commit_that_lands_is_signed() {
    for history in ["", "history = 'merge'"] {
        let sandbox = Sandbox::started(&plan_with(history));
        sandbox.sh(SIGN);
        sandbox.edit("a", "echo one > a/f.txt");
        sandbox.edit("b", "echo two > b/f.txt");
        sandbox.sh("echo 1 > other.txt && git commit -qam More");
        sandbox.json("sync b --with a").ok();
        sandbox.json("merge").ok();
        let signatures = "git log --min-parents=1 --format='%G? %ce' | sort -u";
        assert_eq!(sandbox.sh(signatures), "G test@example.com");
    }
}

#[test]
fn nothing_lands_unsigned_when_signing_fails() {
    let sandbox = with_work(PLAN);
    sandbox.sh(&format!("{SIGN}; rm ~/key ~/key.pub"));
    sandbox.json("merge").exits(2);
    assert_eq!(sandbox.sh("git log --format=%s; cat ../repo.r.a/a/f.txt"), "Start\none");
}

#[test]
fn pre_commit_sees_each_commit_staged_as_git_would_show_it() {
    let sandbox = with_work(PLAN);
    sandbox.hook("pre-commit", "git diff --cached --name-only >> ~/seen; git diff --exit-code");
    sandbox.json("merge").ok();
    assert_eq!(read(sandbox.top.join("home/seen")), "a/f.txt\nb/f.txt\n");
    sandbox.assert_tidy();
}

#[test]
fn a_refusal_is_a_finding_and_no_hooks_skips_it() {
    for (hook, script) in [
        ("pre-commit", "git diff --cached --quiet b || { echo Refused here; exit 1; }"),
        ("commit-msg", "! grep -q Two \"$1\" || { echo Refused here; exit 1; }"),
    ] {
        let sandbox = with_work(PLAN);
        sandbox.hook(hook, script);
        sandbox.json("merge").finds(&["verify b"]).says("Refused here");
        assert_eq!(sandbox.sh("git log --format=%s"), "Start");
        sandbox.json("merge --no-hooks").ok();
        assert_landed(&sandbox, 2, "M a/f.txt\nM b/f.txt");
    }
}

#[test]
fn what_hooks_rewrite_lands_and_is_verified() {
    let sandbox = with_work(&plan_with("verify = 'grep ONE a/f.txt && grep TWO b/f.txt'"));
    let format =
        "for f in $(git diff --cached --name-only); do sed -i 's/.*/\\U&/' $f; git add $f; done";
    sandbox.hook("pre-commit", format);
    sandbox.hook("commit-msg", "printf '\\n\\nChange-Id: 1  \\n\\n' >> \"$1\"");
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("git status -s; cat a/f.txt b/f.txt"), "ONE\nTWO");
    assert_eq!(sandbox.sh("git log -1 --format=%B."), "Two\n\nChange-Id: 1\n.");
    sandbox.assert_tidy();
}

#[test]
fn what_hooks_rewrite_is_checked_like_any_change() {
    let plan = PLAN.replace("[\"a/\"]", "[\"a/\"]\ncontracts = { 'a/m.py' = 'def f() -> int' }");
    let sandbox = Sandbox::started(&plan);
    sandbox.edit("a", "printf 'def f() -> int:\\n    return 1\\n' > a/m.py");
    for (script, finding) in [
        ("echo 1 > other.txt", "outside a other.txt"),
        ("sed -i s/int/str/ a/m.py", "contract a a/m.py"),
        ("echo '<<<<<<< ours' > a/f.txt", "blocked a a/f.txt"),
    ] {
        sandbox.hook("pre-commit", &format!("{script}; git add -A"));
        sandbox.json("merge").finds(&[finding]);
    }
}

#[test]
fn a_message_that_a_hook_emptied_is_refused_as_git_does() {
    let sandbox = with_work(PLAN);
    sandbox.hook("commit-msg", "echo > \"$1\"");
    sandbox.json("merge").finds(&["verify a"]);
}

#[test]
fn hooks_in_an_ignored_folder_run_and_a_slice_cannot_change_them() {
    for (dir, track) in [("out/hooks", "true"), ("a/hooks", "git add a && git commit -qm Hooks")] {
        let sandbox = Sandbox::new(PLAN);
        write_script(&sandbox.repo.join(dir).join("pre-commit"), "exit 1");
        sandbox.sh(&format!("{track}; git config core.hooksPath {dir}"));
        sandbox.json("start").ok();
        sandbox.edit("a", "echo new > a/f.txt; rm -rf a/hooks");
        sandbox.json("merge").finds(&["verify a"]);
        sandbox.try_sh(&sandbox.slice("a"), "slicetree --json merge").finds(&["verify a"]);
    }
}

#[test]
fn post_checkout_runs_in_each_new_worktree() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.hook("post-checkout", "echo \"${PWD##*/} $* $(cat a/f.txt)\" >> ~/seen");
    sandbox.json("start").ok();
    sandbox.json("start").ok();
    let arguments = format!("{} {} 1 a", "0".repeat(40), sandbox.sh("git rev-parse HEAD"));
    let expected = ["a", "b", "c"].map(|slice| format!("repo.r.{slice} {arguments}"));
    assert_eq!(sandbox.sh("sort ~/seen"), expected.join("\n"));
}

#[test]
fn post_merge_runs_after_a_landing_and_a_sync_and_stops_neither() {
    let sandbox = with_work(PLAN);
    let script = "echo \"${PWD##*/} $1 $(git diff --name-only ORIG_HEAD HEAD)\" >> ~/seen; exit 1";
    sandbox.hook("post-merge", script);
    sandbox.json("merge --dry-run").ok();
    sandbox.json("merge a").ok().says("post-merge");
    sandbox.json("sync b").ok().says("post-merge");
    assert_eq!(sandbox.sh("cat ~/seen"), "repo 0 a/f.txt\nrepo.r.b 0 a/f.txt");
}

#[test]
fn a_hook_that_commits_in_another_repository_does_not_start_itself() {
    let sandbox = with_work(PLAN);
    let script = "mkdir ~/inside || exit; git init -q ~/other
        git -C ~/other commit -q --allow-empty -m Inner && rmdir ~/inside";
    sandbox.hook("pre-commit", script);
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("git -C ~/other rev-list --count HEAD"), "2");
}

#[test]
fn a_hook_needs_no_interpreter_line_and_finds_gits_helpers() {
    let sandbox = with_work(PLAN);
    sandbox.sh("echo '. git-sh-setup; die Refused here' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit");
    sandbox.json("merge").finds(&["verify a"]).says("Refused here");
}

#[test]
fn a_hook_in_the_configuration_counts_wherever_git_runs_it() {
    let sandbox = with_work(PLAN);
    sandbox.sh("git config hook.lint.event pre-commit; git config hook.lint.command false");
    let plain = sandbox.try_sh(&sandbox.repo, "git commit --allow-empty -m Plain");
    sandbox.json("merge").exits(plain.code.unwrap());
}
