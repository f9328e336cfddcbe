//! A conflict that git does not see can be seen and resolved in the slice.

use super::*;

const FIRST: &str = "class C:\n    z = 'first'\n    x = 1\n    y = 2\n";
const SECOND: &str = "class C:\n    x = 1\n    y = 2\n    z = 'second'\n";
const BOTH: &str = "class C:\n    z = 'first'\n    x = 1\n    y = 2\n    w = 'second'\n";
const RESOLVE: &str = "sed -i -e '/^[<=>]/d' -e '/second/s/z/w/' s/f.py";

#[test]
fn by_the_commands_of_the_hint() {
    each([("shared", "a"), ("append", "a"), ("shared", "main")], |(key, other)| {
        let sandbox = started(key, CLASS);
        if other == "main" {
            write(&sandbox.repo.join("s/f.py"), FIRST);
            sandbox.sh("git commit -qam First");
        } else {
            put(&sandbox, other, FIRST);
        }
        put(&sandbox, "b", SECOND);
        let expected = if other == "main" { "conflict b s/f.py" } else { "conflict a,b s/f.py" };
        let finding = sandbox.json("merge").finds(&[expected]).doc()["findings"][0].clone();
        assert_eq!(
            (&finding["symbol"], &finding["conflict"]["kind"]),
            (&json!("C.z"), &json!("duplicate"))
        );
        let command = |at: usize| finding["conflict"]["commands"][at].as_str().unwrap();

        sandbox.try_sh(&sandbox.repo, command(0)).exits(1).says("C.z");
        assert_eq!(sandbox.edit("b", "git status -s"), "UU s/f.py");
        let marked = "class C:\n<<<<<<< HEAD\n=======\n    z = 'first'\n>>>>>>> incoming\n    x = 1\n    y = 2\n\
            <<<<<<< HEAD\n    z = 'second'\n=======\n>>>>>>> incoming\n";
        assert_eq!(read(sandbox.slice("b").join("s/f.py")), marked);
        sandbox.sh(command(2));
        sandbox.json("merge").exits(1).says("conflict markers");
        sandbox.edit("b", RESOLVE);
        sandbox.sh(command(3));
        assert_eq!(read(sandbox.repo.join("s/f.py")), BOTH);
        sandbox.assert_tidy();
    });
}

#[test]
fn by_an_implementer_where_git_finds_it() {
    let sandbox = started("shared", CLASS);
    write(&sandbox.repo.join("s/f.py"), CLASS.replace('1', "3"));
    sandbox.sh("git commit -qam First");
    put(&sandbox, "b", &CLASS.replace('1', "4"));
    let check = "SLICETREE_WORKTREE=$(git rev-parse --absolute-git-dir) slicetree check --json";
    let found = sandbox.try_sh(&sandbox.slice("b"), check).finds(&["conflict b s/f.py"]).doc();
    let command = |at: usize| found["findings"][0]["conflict"]["commands"][at].as_str().unwrap();

    sandbox.try_sh(&sandbox.slice("b"), command(0)).exits(1);
    assert_eq!(sandbox.edit("b", "git status -s"), "UU s/f.py");
    put(&sandbox, "b", &CLASS.replace('1', "7"));
    sandbox.edit("b", command(2));
    sandbox.try_sh(&sandbox.slice("b"), check).ok();
    sandbox.json("merge").ok();
    assert_eq!(read(sandbox.repo.join("s/f.py")), CLASS.replace('1', "7"));
}

#[test]
fn in_a_further_round() {
    let plan = "name = 'r'\nshared = 'f.py'\ncommand = 'sh $TOP/implement'\n\
        slice = [{ name = 'a', files = 'a/' }, { name = 'b', files = 'b/' }]";
    let mut sandbox = Sandbox::empty("");
    write(&sandbox.repo.join("f.py"), CLASS);
    write(&sandbox.top.join("a"), FIRST);
    write(&sandbox.top.join("b"), SECOND);
    let resolve =
        format!("{}; git add -A; git commit -q --no-edit", RESOLVE.replace("s/f.py", "f.py"));
    let script =
        format!("if grep -q '^<<<' f.py; then {resolve}; else cp $TOP/${{PWD##*.}} f.py; fi");
    write(&sandbox.top.join("implement"), script);
    sandbox.env.push(("TOP".into(), sandbox.top.clone().into()));
    let sandbox = sandbox.filled(plan);
    let ran = sandbox.json("run").ok();
    assert_eq!([&ran.slice("a")["rounds"], &ran.slice("b")["rounds"]], [1, 2]);
    assert_eq!(read(sandbox.repo.join("f.py")), BOTH);
}

#[test]
fn the_slice_that_has_the_other_half_is_named() {
    let sandbox = started("append", CLASS);
    put(&sandbox, "a", FIRST);
    put(&sandbox, "b", &format!("{CLASS}    b = 1\n"));
    put(&sandbox, "c", SECOND);
    sandbox.json("check").finds(&["conflict a,c s/f.py"]);
}

#[test]
fn sync_merges_as_a_landing_would() {
    let sandbox = started("append", "import os\n\nos.sync()\n");
    put(&sandbox, "a", "import re\nimport os\n\nos.sync()\n");
    put(&sandbox, "b", "import os\nimport re\n\nos.sync()\n");
    sandbox.run("sync b --with a").ok().says("kept the change of b");
    assert_eq!(sandbox.edit("b", "git status -s; grep -c 'import re' s/f.py"), "1");
}

#[test]
fn no_implementer_is_told_to_merge_over_what_git_cannot_see() {
    let sandbox = started("shared", CLASS);
    write(&sandbox.repo.join("s/f.py"), FIRST);
    sandbox.sh("git commit -qam First");
    put(&sandbox, "b", SECOND);
    let said = sandbox.run("exec b -- slicetree check b").exits(1).says("final message");
    assert!(!said.stdout.contains(" merge --no"), "{said}");
}
