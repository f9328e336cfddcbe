//! `.worktreeinclude` and `setup`.

use super::plan;
use crate::common::Sandbox;

fn with_includes(top: &str) -> Sandbox {
    let sandbox = Sandbox::new(&plan(top, &[("a", "")]));
    sandbox.sh(r"printf '\357\273\277.env\r\nout/\r\n!out/private\r\nuntracked.txt\r\n' > .worktreeinclude; git add -A; git commit -qm Include
        echo secret | tee .env > a/.env; echo no > untracked.txt; echo no > other.log
        mkdir -p out/venv out/lib; touch out/venv/pyvenv.cfg out/private; echo tool > out/lib/tool; chmod 750 out/lib/tool
        touch -d 2001-01-01 out/lib/tool; ln -s lib/tool out/link");
    sandbox
}

#[test]
fn listed_files_that_are_ignored_are_copied_as_they_are() {
    let sandbox = with_includes("");
    sandbox.json("start").ok().says("out/venv is not copied");
    assert_eq!(sandbox.edit("a", "git ls-files -o | xargs"), ".env a/.env out/lib/tool out/link");
    let look = "stat -c '%a %Y %h' out/lib/tool; readlink out/link";
    assert_eq!(sandbox.edit("a", look), sandbox.sh(look));
    assert!(sandbox.edit("a", look).ends_with(" 1\nlib/tool"));
    // Untouched copies are not worth rescuing.
    assert_eq!(sandbox.json("merge").ok().doc()["notes"], serde_json::json!([]));
}

#[test]
fn a_copied_file_never_reaches_a_commit_or_a_snapshot() {
    for mistake in [
        "echo '!.env' > a/.gitignore",
        "git add -f a/.env",
        "git add -f a/.env; git commit -qm Oops",
    ] {
        let sandbox = with_includes("");
        sandbox.json("start").ok();
        sandbox.edit("a", &format!("echo new > a/new; {mistake}"));
        sandbox.json("merge").ok().says("never land");
        assert_eq!(sandbox.sh("for ref in main $(git for-each-ref --format='%(refname)' refs/slicetree); do git ls-tree -r $ref; done | grep env || :"), "");
        assert_eq!(sandbox.sh("git show HEAD:a/new; cat a/.env"), "new\nsecret");
    }
}

#[test]
fn what_setup_wrote_is_neither_landed_nor_rescued() {
    let sandbox = Sandbox::started(&plan(
        "setup = 'echo made | tee setup.log generated >> other.txt; echo >> ../setups'",
        &[("a", "")],
    ));
    assert_eq!(sandbox.json("status").slice("a")["state"], "unchanged");
    sandbox.sh("slicetree start");
    sandbox.edit("a", "echo new > a/new; git add -A; git commit -qm All; echo mine > notes.log");
    sandbox.json("merge").ok();
    assert_eq!(
        sandbox
            .sh("git diff --name-only HEAD^; ls .git/slicetree/saved/*/files; wc -l < ../setups"),
        "a/new\nnotes.log\n1"
    );
}

#[test]
fn a_failing_setup_leaves_nothing_started() {
    let sandbox = Sandbox::new(&plan(
        "setup = 'echo no network; test $SLICETREE_SLICE = a -o -e ../go'",
        &[("a", ""), ("b", "")],
    ));
    sandbox.json("start").finds(&["command b"]).says("no network");
    sandbox.assert_tidy();
    sandbox.sh("touch ../go; slicetree start");
}
