//! From a run to a pull request: its patch, its body, its commits and its branch.

use super::{WRITER, plan};
use crate::common::Sandbox;

#[test]
fn the_diff_of_several_slices_applies_and_gives_what_would_land() {
    let slices = [("a", ""), ("b", ""), ("c", "after = 'a'")];
    let sandbox = Sandbox::started(&plan("shared = 'shared.txt'", &slices));
    sandbox.edit("a", "sed -i s/3/three/ shared.txt; printf '\\0' > a/binary");
    sandbox.edit("b", "sed -i s/5/five/ shared.txt");
    sandbox.sh("slicetree open c; cd ../repo.r.c; git mv c/f.txt c/g.txt");
    sandbox.sh("sed -i s/7/seven/ shared.txt; git commit -qam Later; slicetree diff a b | git apply --check");
    let applied =
        sandbox.sh("slicetree diff | git apply --index; git write-tree; git reset -q --hard");
    sandbox.edit("b", "sed -i s/3/drei/ shared.txt");
    sandbox.run("diff").ok().says("These do not apply as one patch").says("+drei").says("+three");
    sandbox.edit("b", "sed -i s/drei/3/ shared.txt");
    assert_eq!(sandbox.sh("slicetree -q merge; git rev-parse HEAD^{tree}"), applied);
}

#[test]
fn the_markdown_has_tasks_and_tests_and_no_path_of_this_machine() {
    let top = "command = 'pwd; echo $SLICETREE_CHECKOUT/x ~/y; touch $SLICETREE_SLICE/new $EXTRA'\nverify = ': all'\nrounds = 1";
    let slices = [("a", "task = 'Add `a | b`.'\nverify = ': own'"), ("b", "task = \"One\\nTwo\"")];
    for (before, status) in [("true", 0), ("export EXTRA=stray", 1)] {
        let sandbox = Sandbox::new(&plan(top, &slices));
        let script = format!("{before}; slicetree -q --format markdown run --no-merge");
        let page =
            sandbox.try_sh(&sandbox.repo, &script).exits(status).says(r"a \| b").says("\nTwo\n");
        assert!(!page.stdout.contains(sandbox.top.to_str().unwrap()), "{page}");
        assert_eq!(page.stdout.contains("- a: `: own`\n- The merged result: `: all`"), status == 0);
    }
}

#[test]
fn subjects_are_plain_sentences_however_long_the_task() {
    let long = format!("task = 'Move {}'", "all the things ".repeat(8));
    let slices =
        [("a", "task = 'Add tags, e.g. Red. Keep them sorted.'"), ("b", &*long), ("c", "")];
    let sandbox = Sandbox::new(&plan(WRITER, &slices));
    assert_eq!(
        sandbox.sh("slicetree -q run; git log -3 --reverse --format='%s %(trailers:separator=)'"),
        "Add tags, e.g. Red Slice: a\nMove all the things all the things all the things all the things all… Slice: b\nAdd the work of slice c"
    );
}

#[test]
fn a_landed_slice_gets_feedback_and_its_branch_gets_what_main_has_gained() {
    let command =
        "command = 'grep -q Sort && echo sorted >> a/new || echo first > $SLICETREE_SLICE/new'";
    let sandbox = Sandbox::new(&plan(command, &[("a", ""), ("b", "")]));
    let gain = |name| format!("touch {name}; git add {name}; git commit -qm {name}");
    sandbox.sh(&format!("slicetree run --into review --no-merge; {}", gain("one")));
    sandbox.sh("slicetree sync a; test -e ../repo.r.a/one; slicetree merge");
    sandbox.sh(&format!(
        "{}; echo Sort | slicetree run --slice a --feedback - --no-merge",
        gain("two")
    ));
    sandbox.sh("slicetree sync a; test -e ../repo.r.a/two; slicetree merge");
    assert_eq!(
        sandbox.sh("git diff --name-only main review; git show review:a/new; git rev-list --count review..main"),
        "a/new\nb/new\nfirst\nsorted\n0"
    );
    sandbox.assert_tidy();
    assert_eq!(
        sandbox.sh("test ! -e a/new; git log -1 --format=%s review"),
        "Revise the work of slice a"
    );
}

#[test]
fn feedback_brings_back_no_discarded_slice_and_a_refusal_no_run() {
    let slices = [("a", ""), ("b", "command = 'touch b/new; test -e ~/later'\nrounds = 1")];
    let sandbox = Sandbox::new(&plan("command = 'echo $SLICETREE_ROUND > a/new'", &slices));
    sandbox.json("run --partial --into review").exits(1);
    sandbox.sh("slicetree discard b; touch ~/later");
    sandbox.json("run --slice a --into other").exits(2);
    assert!(sandbox.json("status").ok().doc()["run"].is_null());
    assert_eq!(
        sandbox.sh(
            "slicetree -q run --slice a; git diff --name-only main review; git show review:a/new"
        ),
        "a/new\n2"
    );
    sandbox.sh("git branch -D review");
    sandbox.json("run --slice a").exits(2).says("renamed or deleted");
}
