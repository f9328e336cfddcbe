//! Landed commits obey the repository: its identity, its signing and its hooks.

use super::*;
use crate::common::{has_git, read, write_script};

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
    sandbox.json("merge").finds(&["verify a", "verify b"]);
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
    sandbox.json("merge").finds(&["verify a", "verify b"]).says("Refused here");
}

#[test]
fn a_hook_in_the_configuration_counts_wherever_git_runs_it() {
    let sandbox = with_work(PLAN);
    sandbox.sh("git config hook.lint.event pre-commit; git config hook.lint.command false");
    let plain = sandbox.try_sh(&sandbox.repo, "git commit --allow-empty -m Plain");
    sandbox.json("merge").exits(plain.code.unwrap());
}

#[test]
fn prepare_commit_msg_runs_before_commit_msg_and_also_with_no_hooks() {
    for merge in ["merge a", "merge a --no-hooks"] {
        let sandbox = with_work(PLAN);
        sandbox.hook("prepare-commit-msg", r#"printf '\nFrom: %s\n' "$2" >> "$1""#);
        sandbox.hook("commit-msg", r#"grep -q ^From "$1""#);
        sandbox.json(merge).ok();
        assert_eq!(sandbox.sh("git log -1 --format='%(trailers)'"), "From: message");
    }
}

#[test]
fn the_hook_that_refuses_is_named() {
    for refusing in ["pre-merge-commit", "pre-commit", "prepare-commit-msg", "commit-msg"] {
        let sandbox = with_work(&plan_with("history = 'merge'"));
        for hook in ["pre-merge-commit", "pre-commit", "prepare-commit-msg", "commit-msg"] {
            sandbox.hook(hook, &format!("test {hook} != {refusing}"));
        }
        sandbox.json("merge b").finds(&["verify b"]).says(&format!("the {refusing} hook"));
        // Git writes it after the first hook.
        let not = if refusing == "pre-merge-commit" { "!" } else { "" };
        sandbox.hook(refusing, &format!("{not} git rev-parse -q --verify MERGE_HEAD"));
        sandbox.json("merge b").ok();
    }
}

#[test]
fn post_commit_runs_only_for_what_has_landed() {
    let sandbox = with_work(&plan_with("verify = 'test -e ~/pass'"));
    sandbox.hook("pre-commit", "true");
    sandbox.hook("post-commit", "echo $(git branch --show-current) $(cat a/f.txt) >> ~/seen");
    sandbox.sh("git config hook.tell.event post-commit; git config hook.tell.command 'echo configured >> ~/seen'");
    sandbox.json("merge a").exits(1);
    sandbox.sh("touch ~/pass; slicetree merge a --dry-run; slicetree merge a");
    assert_eq!(
        sandbox.sh("cat ~/seen"),
        if has_git(54) { "configured\nmain one" } else { "main one" }
    );
}

#[test]
fn a_hook_may_leave_a_job_in_the_background() {
    for hook in ["post-merge", "post-commit", "reference-transaction"] {
        let sandbox = with_work(PLAN);
        let job = "for _ in $(seq 200); do [ -e ~/go ] && break; sleep 0.05; done; test -e ~/go && touch ~/done";
        sandbox.hook(hook, &format!("mkdir ~/once || exit 0; ({job}) &"));
        sandbox.json("merge").ok();
        sandbox.sh(
            "touch ~/go; for _ in $(seq 200); do [ -e ~/done ] && exit; sleep 0.05; done; false",
        );
    }
}

#[test]
fn a_hook_can_ask_on_the_terminal() {
    for hook in ["pre-commit", "post-merge", "reference-transaction"] {
        let sandbox = with_work(&plan_with("timeout = 20"));
        sandbox.hook(hook, "test ! -e ~/answer || exit 0; printf 'Go on? '; read -r it < /dev/tty; echo $it > ~/answer");
        let on_terminal = "import pty, sys; sys.exit(pty.spawn(['slicetree', 'merge', 'a']))";
        let shown = sandbox.sh(&format!(r#"echo yes | TERM=xterm python3 -c "{on_terminal}""#));
        assert_eq!(sandbox.sh("cat ~/answer a/f.txt"), "yes\none");
        assert!(shown.contains("Go on? ") || hook == "reference-transaction", "{shown}");
    }
}

#[test]
fn a_reference_transaction_hook_is_found_wherever_git_finds_it() {
    for dir in ["out/hooks", "~/hooks"] {
        let sandbox = with_work(PLAN);
        sandbox.hook("reference-transaction", "! grep -q refs/heads/main");
        sandbox.sh(&format!("mkdir -p {dir}; mv .git/hooks/reference-transaction {dir}; git config core.hooksPath '{dir}'"));
        sandbox.json("merge").exits(2);
        assert_eq!(sandbox.sh("git log --format=%s"), "Start");
    }
}

#[test]
fn sync_runs_no_commit_hook_of_either_kind() {
    let sandbox = with_work(PLAN);
    sandbox.sh("echo 1 > other.txt; git commit -qam More; git config hook.all.command 'touch ~/ran; false'");
    for hook in ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"] {
        sandbox.hook(hook, "touch ~/ran; false");
        sandbox.sh(&format!("git config --add hook.all.event {hook}"));
    }
    sandbox.sh("slicetree sync a; test ! -e ~/ran; grep 1 ../repo.r.a/other.txt");
}

#[test]
fn co_authors_join_the_trailers_that_are_there() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo 1 > a/f.txt; git commit -qam One; echo 2 > a/f.txt; git commit -qsam Two --author 'Other <o@example.com>'");
    sandbox.json("merge").ok();
    assert_eq!(
        sandbox.sh("git log -1 --format='%(trailers:keyonly)'"),
        "Signed-off-by\nCo-authored-by"
    );
}

#[test]
fn an_identity_that_only_the_checkout_has_is_that_of_the_commits_and_their_hooks() {
    for (condition, dir) in [("gitdir:~/work/", "~/work/repo"), ("onbranch:main", ".")] {
        for hook in ["", "commit-msg"] {
            let sandbox = with_work(PLAN);
            sandbox.sh(&format!(
                "ln -s .. ~/work; git config -f ~/more user.email work@example.com
                git config --global 'includeIf.{condition}.path' ~/more"
            ));
            if !hook.is_empty() {
                sandbox.hook(hook, "test $GIT_AUTHOR_EMAIL = work@example.com && git config user.email | grep work");
            }
            let landed = sandbox
                .sh(&format!("cd {dir}; slicetree merge a >&2; git log -1 --format='%ae %ce'"));
            assert_eq!(landed, "work@example.com work@example.com", "{condition}");
        }
    }
}

#[test]
fn hooks_see_the_target_and_its_git_directory() {
    for confine in [true, false] {
        let sandbox = Sandbox::new(&plan_with(&format!("confine = {confine}")));
        sandbox.sh("git switch -qc feature/AB-12; git tag v1; mkdir .git/hooks/d; echo part > .git/hooks/d/x");
        let prefix = r#"sed -i "1s|^|$(git branch --show-current) $(git describe --tags --abbrev=0) $(cat .git/hooks/d/x): |" "$1""#;
        sandbox.hook("prepare-commit-msg", prefix);
        sandbox.sh("slicetree start; echo one > ../repo.r.a/a/f.txt; slicetree merge");
        assert_eq!(
            sandbox.sh("git log -1 --format=%s"),
            "feature/AB-12 v1 part: Add the work of slice a"
        );
        sandbox.assert_tidy();
    }
}

#[test]
fn a_hook_leaves_a_message_that_begins_like_a_comment() {
    let sandbox = started_after("git config commit.cleanup strip");
    sandbox.edit("a", "echo 1 > a/f.txt; git commit -qa --cleanup=verbatim -m '#12 Fix'");
    sandbox.hook("pre-commit", "true");
    assert_eq!(sandbox.sh("slicetree -q merge; git log -1 --format=%s"), "#12 Fix");
}

#[test]
fn what_sync_committed_does_not_land_past_the_hook() {
    let sandbox = Sandbox::started(&plan_with("history = 'merge'"));
    sandbox.hook("pre-commit", "! git diff --cached | grep ^+SECRET");
    sandbox.sh(
        "echo SECRET > ../repo.r.a/a/key; git commit -q --allow-empty -m Empty; echo 2 > other.txt
        git commit -qam More; slicetree sync a; rm ../repo.r.a/a/key; echo 2 > ../repo.r.a/a/f.txt",
    );
    sandbox.json("merge").finds(&["blocked a"]).says("pre-commit hook refuses");
}

#[test]
fn the_plans_message_is_that_of_a_merge_commit() {
    let plan = plan_with("history = 'merge'").replace("[\"a/\"]", "['a/']\nmessage = 'feat: a'");
    let sandbox = Sandbox::started(&plan);
    sandbox.hook("commit-msg", r#"grep -q ^feat "$1""#);
    sandbox.edit("a", "echo 1 > a/f.txt; git commit -qam 'feat: one'");
    assert_eq!(sandbox.sh("slicetree -q merge; git log -1 --format=%s"), "feat: a");
}

#[test]
fn a_squash_has_every_commits_trailers_at_its_end() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit(
        "a",
        "echo 1 > a/f.txt; git commit -qam One --trailer 'Fixes: #1' --trailer 'Change-Id: I1'
        echo 2 > a/f.txt; git commit -qam Two -m 'See: this
is prose.'
        echo 3 > a/f.txt; git commit -qam Three --trailer 'Change-Id: I3'",
    );
    assert_eq!(
        sandbox.sh("slicetree -q merge; git log -1 --format=%B"),
        "One\n\nTwo\n\nSee: this\nis prose.\n\nThree\n\nChange-Id: I3\nFixes: #1"
    );
}

#[test]
fn a_hook_may_stash_and_may_not_unstage() {
    for (history, hook) in [("squash", "pre-commit"), ("merge", "pre-merge-commit")] {
        let sandbox = Sandbox::started(&plan_with(&format!("history = '{history}'")));
        sandbox.edit("a", "echo 1 | tee a/f.txt > a/new; git add -A; git commit -qm One");
        sandbox.hook(hook, "git reset -q");
        sandbox.json("merge").finds(&["verify a a/f.txt", "verify a a/new"]);
        sandbox.hook(hook, "git stash -q; git stash pop -q --index");
        assert_eq!(sandbox.sh("slicetree -q merge; cat a/f.txt a/new"), "1\n1");
    }
}

#[test]
fn a_hook_gets_the_settings_of_a_relative_include() {
    for confine in [true, false] {
        let sandbox = with_work(&plan_with(&format!("confine = {confine}")));
        sandbox.sh(
            "git config -f ../included lint.strict true; git config include.path ../../included",
        );
        sandbox.hook("pre-commit", "! git config lint.strict");
        sandbox.json("merge").finds(&["verify a", "verify b"]);
    }
}
