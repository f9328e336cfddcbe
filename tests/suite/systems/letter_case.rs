//! Folders that ignore letter case and Unicode form, as a Mac's do. `tests/on mac-like` makes one.

use crate::common::{PLAN, Sandbox};

const NFC: &str = "caf\u{e9}";
const NFD: &str = "cafe\u{301}";

fn started_after(script: &str) -> Sandbox {
    let sandbox = Sandbox::new(PLAN);
    assert_eq!(sandbox.sh("git config core.ignoreCase"), "true");
    sandbox.sh(&format!("{script}; git commit -qm More; slicetree start"));
    sandbox
}

#[test]
#[ignore = "needs a folder that ignores letter case"]
fn renames_by_spelling_alone_land_and_are_undone() {
    let sandbox = started_after(&format!(
        "mkdir a/Parts; echo 1 | tee a/Button a/Parts/one a/{NFD}; git add a"
    ));
    sandbox.edit("a", &format!(
        "git mv a/Button a/button; git mv a/Parts a/x; git mv a/x a/parts; git mv a/{NFD} a/x; git mv a/x a/{NFC}"
    ));
    let look = "git status -s; find a -type f | sort";
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh(look), format!("a/button\na/{NFC}\na/f.txt\na/parts/one"));
    sandbox.json("undo").ok();
    assert_eq!(sandbox.sh(look), format!("a/Button\na/Parts/one\na/{NFD}\na/f.txt"));
}

#[test]
#[ignore = "needs a folder that ignores letter case"]
fn a_new_file_gets_the_spelling_that_git_add_gives_its_folders() {
    let sandbox = started_after("mkdir -p a/Parts/Deep; echo 1 > a/Parts/Deep/one; git add a");
    sandbox.edit("a", "mv a/Parts a/x; mv a/x a/parts; mkdir a/parts/New; echo 2 | tee a/parts/deep/two a/parts/New/three a/four");
    let by_git = sandbox.edit("a", "cp $(git rev-parse --git-path index) ~/index; export GIT_INDEX_FILE=~/index; git add -A; git ls-files");
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("git status -s; git ls-files"), by_git);
}

#[test]
#[ignore = "needs a folder that ignores letter case"]
fn a_tree_with_twin_names_gives_unchanged_worktrees() {
    for twins in [["Docs/one", "docs/two"], ["README", "readme"], [NFC, NFD]] {
        let add = |path| {
            format!(
                "git update-index --add --cacheinfo 100644,$(echo {path} | git hash-object -w --stdin),{path}"
            )
        };
        let sandbox = started_after(&twins.map(add).join("; "));
        sandbox.edit("a", "echo new > a/f.txt");
        sandbox.json("merge").ok();
        assert_eq!(sandbox.sh("git diff --name-only main~ main"), "a/f.txt");
    }
}

#[test]
#[ignore = "needs a folder that ignores letter case"]
fn a_file_of_the_users_under_another_spelling_is_in_the_way() {
    for (theirs, ours) in [("NOTES", "notes"), (NFD, NFC)] {
        let sandbox = started_after("echo 1 > a/f.txt; git add a");
        sandbox.sh(&format!("echo mine > a/{theirs}; echo new > ../repo.r.a/a/{ours}"));
        sandbox.json("merge").exits(1);
        assert_eq!(sandbox.sh(&format!("cat a/{theirs}")), "mine");
    }
}

#[test]
#[ignore = "needs a folder that ignores letter case"]
fn a_file_that_is_decomposed_on_disk_is_still_the_tracked_one() {
    let sandbox = started_after(&format!("echo 1 > a/{NFC}; git add a"));
    sandbox.edit("a", &format!("mv a/{NFC} a/x; mv a/x a/{NFD}; echo 2 > a/{NFD}"));
    let look = format!("slicetree -q merge; git ls-files a | wc -l; cat a/{NFC}");
    assert_eq!(sandbox.sh(&look), "2\n2");
}
