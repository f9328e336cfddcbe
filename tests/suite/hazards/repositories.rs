//! Repositories as they really are: each kind gives the result that plain git gives.

use super::*;
use crate::common::{read, write_script};

const WORK: [(&str, &str); 2] = [
    ("a", "echo new > a/f.txt; sed -i 1s/1/a/ shared.txt; git commit -qam Edit; echo 1 > a/new"),
    ("b", "mv b/f.txt b/g.txt; chmod +x b/g.txt; sed -i 9s/9/b/ shared.txt"),
];

/// Does `work` in slices, then in plain worktrees, while the target moves, and compares the
/// merges. Slicetree runs in `dir`, whose branch is the target.
#[track_caller]
fn agrees_with_git(sandbox: &Sandbox, dir: &str, work: &[(&str, &str)]) {
    let sh = |script: &str| sandbox.sh_in(&sandbox.top.join(dir), script);
    let config = "cat \"$(git rev-parse --git-common-dir)/config\"";
    let before = sh(config);
    sh("slicetree start \"$(git rev-parse --show-toplevel)/slices.toml\"");
    let files = "git status -s; find . -name .git -prune -o -type f -exec cksum {} + | sort";
    for (slice, script) in work {
        sh(&format!("git worktree add -q -b plain-{slice} ~/plain-{slice}"));
        let (own, plain) =
            (format!("cd \"$(slicetree path {slice})\""), format!("cd ~/plain-{slice}"));
        assert_eq!(sh(&format!("{own}; {files}")), sh(&format!("{plain}; {files}")));
        sh(&format!("{own}; {script}"));
        sh(&format!("{plain}; {script}; git add -A --sparse; git commit -qm Rest"));
    }
    sh("cd ./$(git rev-parse --show-cdup); echo more >> other.txt; git commit -qam More");
    sh("git worktree add -q --detach ~/plain; slicetree sync a; slicetree merge");
    for (slice, _) in work {
        sh(&format!("cd ~/plain; git merge -q plain-{slice}"));
    }
    let result = format!("git rev-parse HEAD^{{tree}}; {files}");
    let landed = sh(&format!("cd ./$(git rev-parse --show-cdup); {result}"));
    assert_eq!(landed, sh(&format!("cd ~/plain; {result}")));
    assert_eq!(sh("git fsck --no-dangling; git for-each-ref refs/heads/slices"), "");
    assert_eq!(sh(config), before);
}

/// [`agrees_with_git`] on the usual work, in the folder that `script` prepares.
#[track_caller]
fn works_after(script: &str, dir: &str) -> Sandbox {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh(script);
    agrees_with_git(&sandbox, dir, &WORK);
    sandbox
}

#[test]
fn from_a_subdirectory() {
    works_after("true", "repo/c");
}

#[test]
fn from_a_linked_worktree() {
    let sandbox = works_after("git worktree add -q ../linked", "linked");
    assert_eq!(sandbox.sh("git log --format=%s; git status -s"), "Start");
}

#[test]
fn from_the_worktree_of_a_bare_repository() {
    works_after(
        "git clone -q --bare . ../bare.git; git -C ../bare.git worktree add -q ../main main",
        "main",
    );
}

#[test]
fn with_a_separate_git_directory_or_borrowed_objects() {
    works_after("git init -q --separate-git-dir ../store", "repo");
    works_after("git clone -q --shared . ../clone", "clone");
}

#[test]
fn in_a_folder_with_an_awkward_name() {
    works_after("git clone -q . \"../it's a -b\n$(printf '\\303\\251')\"", "it's a -b\né");
}

#[test]
fn git_lfs() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("git lfs install --local; git lfs track '*.bin'; seq 999 > a/old.bin; git add -A; git commit -qm Large");
    let work = [("a", "grep -q 999 a/old.bin; seq 5 >> a/old.bin"), ("b", "seq 99 > b/new.bin")];
    agrees_with_git(&sandbox, "repo", &work);
    assert!(sandbox.sh("git show main:b/new.bin").starts_with("version https://git-lfs"));
    assert_eq!(sandbox.sh("git lfs fsck >&2; tail -1 b/new.bin"), "99");
}

const CRYPT: &str = "git config filter.crypt.required true
    git config filter.crypt.clean 'tr a-z n-za-m'; git config filter.crypt.smudge 'tr a-z n-za-m'
    echo '*.key filter=crypt' > a/.gitattributes; echo secret > a/old.key; git add -A; git commit -qm Keys";

#[test]
fn plain_text_of_an_encrypted_file_never_reaches_an_object() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh(CRYPT);
    let work = [("a", "grep -q secret a/old.key; echo secret two | tee a/new.key >> a/old.key")];
    agrees_with_git(&sandbox, "repo", &work);
    sandbox.sh("! git cat-file --batch-all-objects --batch | grep -aq secret");
}

#[test]
fn the_filter_applies_outside_a_sparse_checkout_too() {
    let sandbox = started_after(&format!("{CRYPT}; git sparse-checkout set --sparse-index b"));
    sandbox.edit("a", "mkdir a; echo secret > a/new.key");
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("git show main:a/new.key"), "frperg");
}

#[test]
fn a_failing_filter_rolls_start_back() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh(&format!("{CRYPT}; git config filter.crypt.smudge false"));
    sandbox.json("start").exits(2).says("crypt");
    sandbox.assert_tidy();
    sandbox.json("check").exits(2).says("no run");
}

#[test]
fn line_endings() {
    let refresh = "git rm -rq --cached .; git reset -q --hard";
    for setting in [
        "git config core.autocrlf true",
        "echo '*.txt text eol=crlf' > .gitattributes; git add -A; git commit -qm Endings",
        "printf 'c\\r\\n' > a/dos; git add a; git commit -qm Dos; git config core.autocrlf input",
    ] {
        let sandbox = Sandbox::new(PLAN);
        sandbox.sh(&format!("{setting}; {refresh}"));
        let work = [("a", "printf 'x\\r\\n' | tee -a a/dos >> a/f.txt"), WORK[1]];
        // The target's own edit has the ending that a checkout would give it.
        sandbox.sh(
            "echo 'other.txt -text' > .git/info/attributes; rm other.txt; git checkout other.txt",
        );
        agrees_with_git(&sandbox, "repo", &work);
    }
}

#[test]
fn merge_drivers_and_union() {
    for driver in ["union", "own"] {
        let sandbox = Sandbox::new(PLAN);
        write_script(&sandbox.repo.join("driver"), "sort -u -o \"$1\" \"$1\" \"$2\"");
        sandbox.sh(&format!(
            "git config merge.own.driver './driver %A %B'
            echo 'shared.txt merge={driver}' > .gitattributes; git add -A; git commit -qm Driver"
        ));
        let work = [("a", "echo a >> shared.txt"), ("b", "echo b >> shared.txt")];
        agrees_with_git(&sandbox, "repo", &work);
    }
}

#[test]
fn the_targets_attributes_decide_a_merge() {
    let union = "echo 'shared.txt merge=union' > .gitattributes; git add -A; git commit -qm Union";
    let edit = |sandbox: &Sandbox| {
        sandbox.edit("a", "echo a >> shared.txt");
        sandbox.edit("b", "echo b >> shared.txt");
    };
    let sandbox = Sandbox::started(PLAN);
    edit(&sandbox);
    sandbox.sh(&format!("git switch -qc other; {union}"));
    sandbox.json("merge").finds(&["conflict a,b shared.txt"]);

    let sandbox = started_after(union);
    edit(&sandbox);
    sandbox.sh("git switch -qc other HEAD~");
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("git show main:shared.txt | tail -2"), "a\nb");
}

#[test]
fn a_merge_driver_in_the_repository_runs_whatever_attributes_are_checked_out() {
    let sandbox = Sandbox::new(PLAN);
    write_script(&sandbox.repo.join("tools/driver"), "sort -u -o \"$1\" \"$1\" \"$2\"");
    sandbox.sh("git config merge.own.driver 'tools/driver %A %B'
        echo 'shared.txt merge=own' > .gitattributes; git add -A; git commit -qm Driver
        slicetree start; echo '*.png binary' >> .gitattributes");
    sandbox.edit("a", "echo a >> shared.txt");
    sandbox.edit("b", "echo b >> shared.txt");
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("tail -2 shared.txt"), "a\nb");
}

#[test]
fn sparse_checkouts() {
    for set in ["set a b", "set --sparse-index a b", "set --no-cone '/*' '!/c/'"] {
        let sandbox = Sandbox::new(PLAN);
        sandbox.sh(&format!("git sparse-checkout {set}"));
        let outside = ("c", "test ! -e c; mkdir c; echo 1 > c/new");
        agrees_with_git(&sandbox, "repo", &[WORK[0], WORK[1], outside]);
        assert_eq!(sandbox.sh("git ls-tree --name-only main c/; test ! -e c"), "c/f.txt\nc/new");
    }
}

#[test]
fn an_edit_outside_a_sparse_checkout_counts() {
    let sandbox = started_after("git sparse-checkout set --sparse-index a");
    sandbox.edit("c", "mkdir c; echo new > c/f.txt");
    sandbox.json("merge").ok();
    assert_landed(&sandbox, 1, "M c/f.txt");
}

#[test]
fn index_formats() {
    works_after("git config core.splitIndex true; git update-index --split-index", "repo");
    works_after(
        "git config feature.manyFiles true; git update-index --index-version 4; git status",
        "repo",
    );
}

#[test]
fn shallow_and_partial_clones() {
    for how in ["--depth 1", "--filter=blob:none", "--filter=tree:0"] {
        let script = format!(
            "git config uploadpack.allowFilter true; echo 2 > c/f.txt; git commit -qam Two
            git clone -q {how} file://$PWD ../clone"
        );
        works_after(&script, "clone");
    }
}

#[test]
fn a_partial_clone_fetches_the_base_that_it_lacks() {
    let sandbox = Sandbox::new(PLAN);
    let landed = sandbox.sh(
        "git config uploadpack.allowFilter true; sed -i 9cz shared.txt; git commit -qam Two
        git clone -q --filter=tree:0 file://$PWD ../clone; cd ../clone; slicetree start --base HEAD~ >&2
        sed -i 1ca ../clone.r.a/shared.txt; slicetree merge >&2; xargs < shared.txt",
    );
    assert_eq!(landed, "a 2 3 4 5 6 7 8 z");
}

#[test]
fn sha256() {
    agrees_with_git(&Sandbox::empty("--object-format=sha256").filled(PLAN), "repo", &WORK);
}

#[test]
fn reftable() {
    let probe = Sandbox::empty("");
    if probe.try_sh(&probe.top, "git init --ref-format=reftable probe").code != Some(0) {
        let version = probe.sh("git version");
        let minor: u32 = version.split('.').nth(1).unwrap().parse().unwrap();
        return assert!(version.starts_with("git version 2.") && minor < 45, "{version}");
    }
    let new = || Sandbox::empty("--ref-format=reftable").filled(PLAN);
    agrees_with_git(&new(), "repo", &WORK);

    let sandbox = new();
    sandbox.json("start").ok();
    let script = "git switch -q --detach; echo 1 > a/f.txt; git commit -qam Lost; git rev-parse HEAD; git reset -q --hard HEAD~";
    let commit = sandbox.edit("a", script);
    sandbox.edit("b", "echo 1 > b/f.txt; git stash");
    sandbox.sh("echo 1 > c/dropped; git add c; git commit -qm Dropped");
    sandbox.edit("c", "git merge -q main");
    sandbox.sh("git reset -q --hard HEAD~");
    assert!(sandbox.json("merge").ok().says("b stashed").doc()["landed"].is_null());
    sandbox.assert_tidy();
    assert_recoverable(&sandbox, &commit);
}

const ODD_NAMES: &str = r#"'a b' -rf ':(top)x' '*' '"q"' 'back\slash' "$(printf 'new\nline')" "$(printf 'caf\351')" 'b`t'"#;

#[test]
fn odd_paths() {
    let sandbox = Sandbox::new(&PLAN.replace("\"a/\"", "'a/', '-*'"));
    let each = |action: &str| format!("for name in {ODD_NAMES}; do {action}; done");
    sandbox.sh(&(each("echo 1 > \"b/$name\"") + "; git add -A; git commit -qm Odd"));
    let add = each("echo 1 > \"a/$name\"") + "; echo 1 > ./-n";
    agrees_with_git(&sandbox, "repo", &[("a", &add), ("b", &each("echo 2 >> \"b/$name\""))]);
}

#[test]
fn hints_about_odd_paths_can_be_pasted() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", &format!("for name in {ODD_NAMES}; do echo 1 > \"./$name\"; done"));
    for _ in 0..9 {
        follow_hint(&sandbox, &sandbox.json("check").exits(1));
    }
    assert_eq!(sandbox.json("check").ok().slice("a")["state"], "unchanged");
    assert_eq!(read(sandbox.slice("a").join("other.txt")), "other\n");
}

#[test]
fn a_repository_that_cannot_be_used_gets_one_sentence_and_no_worktree() {
    let refuses = |sandbox: &Sandbox, script: &str, sentence: &str| {
        let start = format!("{script}; slicetree --json start");
        let refused = sandbox.try_sh(&sandbox.repo, &start).exits(2);
        assert_eq!(refused.doc()["error"]["message"], sentence);
        assert_eq!(
            sandbox.sh("ls .. | xargs; git for-each-ref refs/slicetree refs/heads/slices"),
            "home repo"
        );
    };
    let empty = Sandbox::empty("");
    crate::common::write(&empty.repo.join("slices.toml"), PLAN);
    refuses(&empty, "true", "this branch has no commit yet, so slices have nothing to start from");

    let anonymous = "git config --global --remove-section user; git config user.useConfigOnly true";
    refuses(&Sandbox::new(PLAN), anonymous, "git has no identity to commit with");

    // The real git, but for the version that it gives.
    let old = Sandbox::new(PLAN);
    let wrapper = format!(
        "test \"$1\" = version && echo git version 2.38.1 || exec {} \"$@\"",
        old.sh("command -v git")
    );
    write_script(&old.top.join("home/bin/git"), &wrapper);
    refuses(&old, "PATH=~/bin:$PATH", "git 2.39 or later is needed, and this is git 2.38.1");
}

#[test]
fn a_failing_filter_is_an_error_even_if_git_would_go_on() {
    for broken in ["clean false", "process false"] {
        let sandbox = started_after(&format!("{CRYPT}; git config filter.crypt.required false"));
        sandbox.edit("a", &format!("echo secret > a/new.key; git config filter.crypt.{broken}"));
        sandbox.json("merge").exits(2);
        assert_eq!(sandbox.sh("git log --all --format=%s -- a/new.key"), "");
    }
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh(&format!(
        "{CRYPT}; git config filter.crypt.required false; git config filter.crypt.smudge false"
    ));
    sandbox.json("start").exits(2);
    sandbox.assert_tidy();
}

#[test]
fn a_slices_attributes_do_not_decide_its_merge() {
    let sandbox = Sandbox::started(&PLAN.replace("\"a/\"", "'a/', '.gitattributes'"));
    sandbox.edit("a", "echo 'shared.txt merge=union' > .gitattributes; echo a >> shared.txt");
    sandbox.edit("b", "echo b >> shared.txt");
    let merged = sandbox.try_sh(&sandbox.slice("a"), "slicetree --json merge");
    merged.finds(&["conflict a,b shared.txt"]);
}

#[test]
fn file_systems_without_modes_or_links() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh(
        "ln -s f.txt a/link; chmod +x a/f.txt; git add a; git commit -qm Link
        git config core.fileMode false; git config core.symlinks false; rm a/link; git checkout -q a",
    );
    let work = [("a", "printf other > a/link; chmod -x a/f.txt; echo 1 >> a/f.txt"), WORK[1]];
    agrees_with_git(&sandbox, "repo", &work);
}

#[test]
fn encodings_and_keywords() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("printf '*.wide working-tree-encoding=UTF-16LE\\n*.id ident\\n' > .gitattributes
        printf 'a\\0' > a/x.wide; echo '$Id$' > a/x.id; git add -A; git commit -qm Convert");
    agrees_with_git(&sandbox, "repo", &[("a", "printf 'b\\0' >> a/x.wide; echo 1 >> a/x.id")]);
}

#[test]
fn from_a_repository_that_is_a_submodule() {
    let script = "git init -q ../outer; git -C ../outer -c protocol.file.allow=always submodule -q add \"$PWD\" inner";
    works_after(script, "outer/inner");
}
