//! A folder that is not listed again, because it is known to be unchanged, hides nothing.

use super::*;

/// Each way to change what a folder holds, and what then lands.
const CHANGES: [(&str, &str); 6] = [
    ("touch a/7/new", "A a/7/new"),
    ("touch -r a/7 ../when; touch a/7/new; touch -r ../when a/7", "A a/7/new"),
    ("mkdir a/7/inner; touch a/7/inner/new", "A a/7/inner/new"),
    ("mv a/7/f a/7/g", "D a/7/f\nA a/7/g"),
    ("mv a/7 ../old; cp -a ../old a/7; touch a/7/new", "A a/7/new"),
    ("git rm -q --cached a/7/f; echo more >> a/7/f", "M a/7/f"),
];

/// Fails if there are no listings in `file`. FUSE's change times are not trusted, so it has none.
fn has_listings(file: &str) -> String {
    format!("test -s {file} || stat -fc %T . | grep -q fuse")
}

/// A run whose slice `a` has forty folders, all of which have been listed once.
fn listed() -> Sandbox {
    let sandbox = started_after(
        "for n in $(seq 40); do mkdir a/$n; echo $n > a/$n/f; done; git add -A; git commit -qm More
        git config slicetree.spareMinFiles 1",
    );
    sandbox.sh("sleep 0.05; slicetree status");
    sandbox.sh(&has_listings(".git/worktrees/a-*/slicetree/listings"));
    sandbox
}

#[test]
fn a_change_in_a_known_folder_lands() {
    for (change, landed) in CHANGES {
        let sandbox = listed();
        sandbox.edit("a", change);
        sandbox.sh("sleep 0.05; slicetree status");
        sandbox.json("merge").ok();
        assert_landed(&sandbox, 1, landed);
    }
}

#[test]
fn an_ignored_file_in_a_known_folder_is_rescued() {
    let sandbox = listed();
    sandbox.edit("a", "echo notes > a/7/notes.log; sleep 0.05");
    assert!(rescue_folder(&sandbox.json("merge").ok()).join("a/7/notes.log").exists());
}

#[test]
fn a_file_put_in_a_known_folder_of_a_spare_does_not_carry_over() {
    let sandbox = listed();
    sandbox.sh(&format!(
        "slicetree discard; for spare in .git/slicetree/spares/*; do {}; touch $spare/files/a/7/new; done",
        has_listings("$spare/listings")
    ));
    sandbox.json("start").ok();
    assert_eq!(sandbox.edit("a", "ls a/7"), "f");
}

#[test]
fn damaged_listings_do_no_harm() {
    let sandbox = listed();
    sandbox
        .sh("for dir in .git/worktrees/*; do mkdir -p $dir/slicetree; yes | head -c 333 > $dir/slicetree/listings; done");
    sandbox.edit("a", "touch a/7/new");
    sandbox.json("merge").ok();
    assert_landed(&sandbox, 1, "A a/7/new");
}
