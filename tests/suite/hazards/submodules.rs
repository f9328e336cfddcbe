//! Submodules are there in each slice, and commits made in them outlive it.

use super::*;

/// With `sub`, which has `inner`. Their remotes are gone, so nothing can be fetched.
fn with_submodules() -> Sandbox {
    let sandbox = Sandbox::new(&PLAN.replace("\"shared.txt\"", "'sub', '.gitmodules'"));
    sandbox.sh(
        "git config --global protocol.file.allow always
        for name in inner sub; do
            git init -q ~/$name; echo $name > ~/$name/f; git -C ~/$name add f; git -C ~/$name commit -qm $name
        done
        git -C ~/sub submodule -q add ~/inner inner; git -C ~/sub commit -qm Inner
        git submodule -q add ~/sub sub; git submodule -q update --init --recursive; git commit -qm Sub
        rm -rf ~/inner ~/sub; git config --global --unset protocol.file.allow",
    );
    sandbox.json("start").ok();
    sandbox
}

fn commit_in(dir: &str, file: &str) -> String {
    format!("(cd {dir}; echo work > {file}; git add -A; git commit -qm {file}; git rev-parse HEAD)")
}

#[test]
fn submodules_are_checked_out_and_are_no_change() {
    let sandbox = with_submodules();
    assert_eq!(sandbox.edit("a", "git status -s; cat sub/f sub/inner/f"), "sub\ninner");
    let merged = sandbox.json("merge").ok();
    assert_eq!(merged.doc()["notes"], serde_json::json!([]));
    sandbox.assert_tidy();
}

#[test]
fn commits_in_submodules_outlive_the_worktree() {
    let sandbox = with_submodules();
    sandbox.edit("a", &commit_in("sub/inner", "x"));
    let commit = sandbox.edit("a", &commit_in("sub", "y"));
    sandbox.json("merge").ok();
    sandbox.assert_tidy();
    assert_eq!(sandbox.sh("git rev-parse main:sub"), commit);
    let update = "rm -rf .git/slicetree; git submodule -q foreach --recursive git gc -q --prune=now
        git submodule -q update --recursive --no-fetch; cat sub/y sub/inner/x";
    assert_eq!(sandbox.sh(update), "work\nwork");
}

#[test]
fn commits_that_no_link_names_are_rescued_and_restored() {
    let sandbox = with_submodules();
    let commit = sandbox.edit("a", &commit_in("sub", "y"));
    sandbox.edit("a", "git -C sub checkout -q HEAD~");
    let folder = rescue_folder(&sandbox.json("merge").ok());
    let show = format!("git -C sub show {commit}:y");
    assert_eq!(sandbox.sh_in(&folder, &show), "work");
    sandbox.json("restore a").ok();
    assert_eq!(sandbox.edit("a", &show), "work");
}

#[test]
fn uncommitted_work_in_a_submodule_blocks() {
    let sandbox = with_submodules();
    sandbox.edit("a", "echo work > sub/f");
    sandbox.edit("b", "echo work > sub/inner/new");
    sandbox.json("merge").finds(&["blocked a sub", "blocked b sub"]);
    sandbox.json("clean").ok();
    assert_eq!(sandbox.edit("a", "cat sub/f ../repo.r.b/sub/inner/new"), "work\nwork");
}

#[test]
fn a_link_to_a_commit_that_nobody_has_does_not_land() {
    let link = |path| format!("git update-index --cacheinfo 160000,{},{path}", "1".repeat(40));
    let sandbox = with_submodules();
    sandbox.edit("a", &link("sub"));
    sandbox.json("merge a").finds(&["blocked a sub"]);

    sandbox.edit(
        "b",
        &format!("cd sub; {}; git commit -qm Link; rm -rf inner; mkdir inner", link("inner")),
    );
    sandbox.json("merge b").finds(&["blocked b sub/inner"]);

    sandbox.edit("c", &commit_in("sub", "y"));
    sandbox.sh("git submodule -q deinit -f sub");
    sandbox.json("merge c").finds(&["blocked c sub"]);
}

#[test]
fn a_slice_that_takes_in_the_target_does_not_move_a_submodule_back() {
    for (take, files) in [("slicetree sync a", "f inner y"), ("git merge -q main", "f inner")] {
        let sandbox = with_submodules();
        let commit = sandbox.sh(&commit_in("sub", "y"));
        sandbox.sh("git commit -qam Bump");
        sandbox.edit("a", &format!("echo new > a/f.txt; {take}"));
        assert_eq!(sandbox.edit("a", "ls sub | xargs"), files);
        sandbox.json("merge").ok();
        assert_eq!(sandbox.sh("git rev-parse main:sub"), commit);
        assert_landed(&sandbox, 1, "M a/f.txt");
    }
}

#[test]
fn a_submodule_that_the_slice_moved_and_moved_back_is_unchanged() {
    let sandbox = with_submodules();
    sandbox.edit("a", &commit_in("sub", "y"));
    sandbox.edit("a", "git commit -qam Bump; git -C sub checkout -q HEAD~");
    assert_eq!(sandbox.json("status").ok().slice("a")["state"], "unchanged");
}

#[test]
fn a_conflict_in_a_submodule_is_resolved_by_merging_there() {
    for (other, finding) in [("repo", "conflict b sub"), ("repo.r.a", "conflict a,b sub")] {
        let sandbox = with_submodules();
        let script = format!("{}; git commit -qam Bump", commit_in("sub", "x"));
        let theirs = sandbox.sh_in(&sandbox.top.join(other), &script);
        sandbox.edit("b", &commit_in("sub", "y"));
        let doc = sandbox.json("merge").finds(&[finding]).doc();
        let conflict = &doc["findings"][0]["conflict"];
        assert_eq!(conflict["kind"], "submodule");
        super::conflicts::follow(&sandbox, conflict, &format!("git -C sub merge {theirs}"));
        assert_eq!(sandbox.sh("git submodule -q update --no-fetch; cat sub/x sub/y"), "work\nwork");
    }
}

#[test]
fn a_submodule_can_be_added_and_removed() {
    let sandbox = with_submodules();
    sandbox.edit(
        "a",
        "git init -q ~/lib; git -C ~/lib commit -q --allow-empty -m Lib
        git -c protocol.file.allow=always submodule -q add ~/lib a/lib; git rm -q sub",
    );
    sandbox.json("merge").ok();
    assert_landed(&sandbox, 1, "M .gitmodules\nA a/lib\nD sub");
    assert_eq!(sandbox.sh("cat sub/f"), "sub");
}

#[test]
fn a_commit_made_in_a_submodule_during_the_merge_keeps_the_worktree() {
    let sandbox = with_submodules();
    sandbox.edit("a", "echo new > a/f.txt");
    let late = format!("mkdir ~/once || exit; cd ../repo.r.a; {}", commit_in("sub", "y"));
    sandbox.hook("pre-commit", &late);
    sandbox.sh("sed '1i confine = false' slices.toml > ../open.toml; slicetree amend ../open.toml");
    sandbox.json("merge").ok().says("more was written");
    sandbox.json("merge --no-hooks").ok();
    assert_landed(&sandbox, 1, "M sub");
}

#[test]
fn a_shallow_submodule_with_large_files_and_its_own_settings_needs_no_network() {
    let sandbox = started_after(
        "git init -q ~/lib; cd ~/lib; git commit -q --allow-empty -m Old; cd ~/../repo
        git -c protocol.file.allow=always submodule -q add --depth 1 file://$HOME/lib a/lib; rm -rf ~/lib
        cd a/lib; git config user.name Inner; git lfs install --local; git lfs track '*.bin'
        seq 3 > old.bin; git add -A; git commit -qm Large; cd ../..; git add -A; git commit -qm Lib",
    );
    assert_eq!(sandbox.edit("a", "xargs < a/lib/old.bin"), "1 2 3");
    sandbox.edit("a", &commit_in("a/lib", "new.bin"));
    sandbox.json("merge").ok();
    let update = "mv .git/slicetree ~/away; git submodule -q update --no-fetch; cd a/lib
        git log -1 --format=%an; git lfs ls-files -n; cat new.bin";
    assert_eq!(sandbox.sh(update), "Inner\nnew.bin\nold.bin\nwork");
}

#[test]
fn a_later_slice_gets_the_submodule_as_an_earlier_one_left_it() {
    let sandbox = with_submodules();
    sandbox.edit("a", &commit_in("sub", "y"));
    sandbox.sh(
        "printf '[[slice]]\\nname = \"d\"\\nfiles = [\"d/\"]\\nafter = [\"a\"]\\n' >> slices.toml",
    );
    sandbox.json("amend").ok();
    sandbox.json("open d").ok();
    assert_eq!(sandbox.edit("d", "git status -s; cat sub/y"), "work");
}

#[test]
fn a_restored_submodule_that_is_at_its_commit_gets_no_note() {
    let sandbox = with_submodules();
    let commit = sandbox.edit("a", &commit_in("sub", "y"));
    sandbox.json("discard").ok();
    assert_eq!(sandbox.json("restore a").ok().doc()["notes"], serde_json::json!([]));
    assert_eq!(sandbox.edit("a", "git -C sub rev-parse HEAD"), commit);
}

#[test]
fn a_submodule_can_have_a_run_of_its_own() {
    let sandbox = with_submodules();
    let plan = r#"{"command": "echo new > f; git commit -qam New", "slice": [{"name": "x", "files": ["f"]}]}"#;
    let run = format!("cd sub; git switch -qc work; echo '{plan}' | slicetree -q run -; cat f");
    assert_eq!(sandbox.sh(&run), "new");
}
