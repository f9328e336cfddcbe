//! Where a repository keeps its checkouts and its refs, and what the user's environment tells git.

use super::*;
use crate::common::has_git;

const LANDED: &str = "git status -s; cat a/f.txt";

#[test]
fn a_target_that_is_a_symbolic_ref_moves_with_its_checkout() {
    let link = "git symbolic-ref refs/heads/master refs/heads/main";
    for (before, start, later, merge) in [
        (link, "", "", "--into master"),
        (link, "--into master", "", ""),
        (&format!("{link}; git symbolic-ref HEAD refs/heads/master"), "", "", "--into main"),
        ("git branch -m master", "", &format!("git branch -m main; {link}"), ""),
    ] {
        let sandbox = Sandbox::new(PLAN);
        sandbox.sh(&format!(
            "{before}; slicetree start {start}; echo new > ../repo.r.a/a/f.txt\n{later}"
        ));
        sandbox.json(&format!("merge {merge}")).ok();
        assert_eq!(
            sandbox.sh(&format!("{LANDED}; git symbolic-ref refs/heads/master")),
            "new\nrefs/heads/main"
        );
    }
}

#[test]
fn the_folder_around_a_bare_repository_is_no_checkout() {
    for more in [":", "git -C main sparse-checkout set a b c"] {
        let sandbox = Sandbox::new(PLAN);
        let result = sandbox.sh(&format!(
            "git clone -q --bare . ~/bare/.git; cd ~/bare; git worktree add -q main main; {more}; cd main
            slicetree start >&2; echo new > $(slicetree path a)/a/f.txt; slicetree merge >&2; {LANDED}; ls .."
        ));
        assert_eq!(result, "new\nmain");
    }
}

#[test]
fn a_checkout_that_git_does_not_record_is_not_left_behind_its_branch() {
    let sandbox = Sandbox::empty("--separate-git-dir=../store").filled(PLAN);
    sandbox.sh("git worktree add -q ~/side; cd ~/side; slicetree start --into main; echo new > $(slicetree path a)/a/f.txt");
    sandbox
        .try_sh(&sandbox.top.join("home/side"), "slicetree merge")
        .exits(2)
        .says("--separate-git-dir");
    assert_eq!(sandbox.sh(LANDED), "a");
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh(LANDED), "new");
}

#[test]
fn worktrees_are_linked_by_relative_paths_if_gits_would_be() {
    let sandbox = Sandbox::new(&plan_with("verify = 'grep new a/f.txt'"));
    sandbox.sh("mkdir ~/host; git clone -q . ~/host/repo; cd ~/host/repo
        git config worktree.useRelativePaths true; git config extensions.worktreeConfig true; slicetree start");
    let extension = "git -C ~/host/repo config extensions.relativeWorktrees || :";
    assert_eq!(sandbox.sh(extension), if has_git(48) { "true" } else { "" });
    let is_relative =
        |dir| sandbox.sh(&format!("cat ~/host/{dir}/.git")).contains("gitdir: ../repo/.git/");
    sandbox.sh("git -C ~/host/repo worktree add -q ../plain");
    assert_eq!(is_relative("repo.r.a"), is_relative("plain"));
    if has_git(48) {
        let result = sandbox.sh(&format!(
            "mv ~/host ~/guest; cd ~/guest/repo.r.a; echo new > a/f.txt; git commit -qam New
            cd ../repo; git worktree prune; slicetree merge >&2; {LANDED}; ls ..; test ! -e ~/host"
        ));
        assert_eq!(result, "new\nplain\nrepo");
    }
}

#[test]
fn refs_may_be_kept_in_another_folder() {
    for format in ["files", "reftable"].into_iter().filter(|_| has_git(54)) {
        let sandbox = Sandbox::empty("");
        sandbox.sh(&format!("rm -r .git; mkdir ~/refs; GIT_REFERENCE_BACKEND={format}://$HOME/refs git init -q -b main"));
        let sandbox = sandbox.filled(&plan_with(
            "verify = 'true'\ncommand = 'echo new > $SLICETREE_SLICE/f.txt; git commit -qam New'",
        ));
        assert_eq!(sandbox.json("run").ok().doc()["confined"], false);
        assert_eq!(sandbox.sh(&format!("{LANDED}; ls ~/refs/worktrees")), "new");
        sandbox.assert_tidy();
    }
}

#[test]
fn filters_and_merge_drivers_get_the_users_locale_and_settings() {
    let mut sandbox = Sandbox::new(PLAN);
    let look = "env | grep -E '^(LC_|LANG=|GIT_[A-Z]*_(PATHSPECS|LOCKS))' | sort | xargs >> ~/seen";
    sandbox.sh(&format!(
        r#"git config filter.x.clean "{look}; cat"; git config filter.x.smudge "{look}; cat"
        git config merge.x.driver "{look}; git merge-file %A %O %B"
        echo '*.txt filter=x merge=x' > .gitattributes; git add -A; git commit -qm Filter; rm -f ~/seen"#
    ));
    sandbox
        .env
        .extend([("LANG".into(), "C.UTF-8".into()), ("GIT_ICASE_PATHSPECS".into(), "1".into())]);
    sandbox.sh("slicetree start; sed -i 1s/1/a/ ../repo.r.a/shared.txt; sed -i 9s/9/b/ ../repo.r.b/shared.txt
        echo new > '../repo.r.a/a/:(top)[*].txt'; slicetree merge; test -e 'a/:(top)[*].txt'");
    assert_eq!(sandbox.sh("sort -u ~/seen"), "GIT_ICASE_PATHSPECS=1 LANG=C.UTF-8 LC_ALL=C.UTF-8");
}

#[test]
fn a_partial_submodule_can_fetch_its_history_in_a_worktree() {
    let sandbox = Sandbox::new(PLAN);
    let history = sandbox.sh(
        "git config --global protocol.file.allow always; git config --global uploadpack.allowFilter true
        git init -q ~/sub; for text in old new; do echo $text > ~/sub/s; git -C ~/sub add s; git -C ~/sub commit -qm $text; done
        git submodule -q add file://$HOME/sub a/sub; git commit -qm Sub
        git clone -q --filter=blob:none --also-filter-submodules --recurse-submodules file://$PWD ~/partial
        cd ~/partial; slicetree start >&2; git -C $(slicetree path a)/a/sub show HEAD~:s",
    );
    assert_eq!(history, "old");
}
