//! Files that two sides changed. `fixtures/merging` has the rules of each language.

mod mending;

use serde_json::json;

use crate::common::*;

const CLASS: &str = "class C:\n    x = 1\n    y = 2\n";

/// A started run in which `s/f.py` has `text`, and `s/` is `shared` or `append` as `key` says.
fn started(key: &str, text: &str) -> Sandbox {
    let sandbox = Sandbox::empty("");
    write(&sandbox.repo.join("s/f.py"), text);
    let sandbox =
        sandbox.filled(&PLAN.replace("shared = [\"shared.txt\"]", &format!("{key} = 's/'")));
    sandbox.json("start").ok();
    sandbox
}

fn put(sandbox: &Sandbox, slice: &str, text: &str) {
    write(&sandbox.slice(slice).join("s/f.py"), text);
}

#[test]
fn what_git_would_not_have_merged_is_listed() {
    let sandbox = started("append", "from m import x\n\ndef f(a):\n    pass\n");
    put(&sandbox, "a", "from m import x, y\n\ndef f(a):\n    pass\n");
    put(&sandbox, "b", "from m import x\n\ndef f(a, b=1):\n    pass\n");
    put(&sandbox, "c", "from m import x, z\n\ndef f(a, c=2):\n    pass\n");
    let listed = json!([
        {"path": "s/f.py", "slice": "c", "line": 1, "declaration": null},
        {"path": "s/f.py", "slice": "c", "line": 3, "declaration": "f"},
    ]);
    assert_eq!(sandbox.json("check").ok().doc()["resolutions"], listed);
    sandbox
        .run("merge")
        .ok()
        .says("no verify has covered it")
        .says("s/f.py:3: kept the change of c in `f`");
    assert_eq!(
        read(sandbox.repo.join("s/f.py")),
        "from m import x, y, z\n\ndef f(a, b=1, c=2):\n    pass\n"
    );
}

#[test]
fn a_call_in_a_slices_own_file_counts() {
    let sandbox = started("append", "def f(a):\n    pass\n");
    for slice in ["a", "b"] {
        put(&sandbox, slice, &format!("def f(a, of_{slice}=1):\n    pass\n"));
    }
    sandbox.edit("b", "echo 'f(1, 2)' > b/use.py");
    let trial = sandbox.json("check").ok().doc()["trial"].as_str().unwrap().to_owned();
    assert!(
        sandbox.sh(&format!("git show {trial}:s/f.py")).starts_with("def f(a, of_b=1, of_a=1)")
    );
    sandbox.edit("a", "echo 'f(1, 3)' > a/use.py");
    sandbox.json("merge").finds(&["conflict a,b s/f.py"]).says("no longer fits");
}

#[test]
fn a_merge_driver_comes_first() {
    let sandbox = started("append", CLASS);
    sandbox.sh("echo '*.py merge=mine' > .git/info/attributes; git config merge.mine.driver 'echo by = driver > %A'");
    put(&sandbox, "a", &format!("{CLASS}    a = 1\n"));
    put(&sandbox, "b", &format!("{CLASS}    b = 1\n"));
    assert_eq!(sandbox.json("merge").ok().doc()["resolutions"].as_array().map_or(0, Vec::len), 0);
    assert_eq!(read(sandbox.repo.join("s/f.py")), "by = driver\n");
}

#[test]
fn attributes_come_first() {
    each(["-merge", "binary", "merge=union"], |attribute| {
        let sandbox = started("append", "f(a)\n");
        sandbox.sh(&format!("echo '*.py {attribute}' > .git/info/attributes"));
        put(&sandbox, "a", "f(a, b=1)\n");
        put(&sandbox, "b", "f(a, c=1)\n");
        let merged = sandbox.json("merge");
        if attribute == "merge=union" {
            merged.ok();
            assert_eq!(read(sandbox.repo.join("s/f.py")), "f(a, b=1)\nf(a, c=1)\n");
        } else {
            let found = merged.finds(&["conflict a,b s/f.py"]);
            assert_eq!(found.doc()["findings"][0]["conflict"]["kind"], "binary");
        }
    });
}

#[test]
fn a_renamed_file_is_checked_too() {
    let text = format!("{CLASS}{}", "    # Enough to be known again.\n".repeat(9));
    each(["a", "b"], |mover| {
        let sandbox = started("shared", &text);
        put(&sandbox, "a", &text.replace("C:\n", "C:\n    z = 1\n"));
        put(&sandbox, "b", &format!("{text}    z = 2\n"));
        sandbox.edit(mover, "mv s/f.py s/g.py");
        sandbox.json("merge").finds(&["conflict a,b s/g.py"]).says("C.z");
    });
}

#[test]
fn a_file_that_cannot_be_read_is_not_resolved_by_lines() {
    let text = format!("{CLASS}#{}\n", "-".repeat(4 << 20));
    let sandbox = started("append", &text);
    put(&sandbox, "a", &format!("{text}a = 1\n"));
    put(&sandbox, "b", &format!("b = 1\n{text}"));
    sandbox.json("check").ok().says("whose syntax was not checked: it has more than 4 MiB");
    put(&sandbox, "b", &format!("{text}b = 1\n"));
    let found = sandbox.json("check").finds(&["conflict a,b s/f.py"]);
    assert_eq!(found.doc()["findings"][0]["conflict"]["kind"], "unread");
}

/// An `append` file is merged without git, so this holds the stand-in to the real one.
#[test]
fn a_resolution_is_listed_exactly_where_git_finds_a_conflict() {
    let (sandbox, mut random) = (Sandbox::empty(""), fastrand::Rng::with_seed(3));
    let mut version = |side: &str| {
        let new = |at| format!("f{at}() {{\n{side}{at}\n}}\n\n");
        let parts = (0..6).map(|at| (at, random.usize(..8) == 0 && !side.is_empty()));
        String::from_iter(parts.map(|(at, adds)| {
            format!("{}old{at}() {{\n}}\n\n", if adds { new(at) } else { String::new() })
        }))
    };
    let files = Vec::from_iter((0..60).map(|it| format!("s/{it:02}.txt")));
    files.iter().for_each(|file| write(&sandbox.repo.join(file), version("")));
    let sandbox = sandbox.filled(&PLAN.replace("shared = [\"shared.txt\"]", "append = 's/'"));
    sandbox.json("start").ok();
    let heads = ["a", "b"].map(|slice| {
        files.iter().for_each(|file| write(&sandbox.slice(slice).join(file), version(slice)));
        sandbox.edit(slice, "git commit -qam Work; git rev-parse HEAD")
    });
    let by_git = sandbox.sh(&format!(
        "git merge-tree --write-tree --name-only --no-messages {} || true",
        heads.join(" ")
    ));
    let (tree, conflicts) = by_git.split_once('\n').unwrap();
    let doc = sandbox.json("merge").ok().doc();
    let mut listed = Vec::from_iter(
        doc["resolutions"].as_array().unwrap().iter().map(|it| it["path"].as_str().unwrap()),
    );
    listed.dedup();
    assert_eq!(listed.join("\n"), conflicts);
    assert_eq!(sandbox.sh(&format!("git diff --name-only {tree} main")), conflicts);
}
