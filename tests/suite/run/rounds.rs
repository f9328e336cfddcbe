//! Rounds, order, limits and resuming.

use serde_json::{Value, json};

use super::{WRITER, calls, plan};
use crate::common::{Sandbox, read};

#[test]
fn a_broken_contract_is_mended_from_the_brief_and_a_later_slice_sees_the_results() {
    let mender = r#"
contracts = { 'a/x.py' = 'def f(n: int) -> int' }
command = '''
if grep -q 'Mend this first' "$SLICETREE_BRIEF"; then
    sed -n '/^Expected/,/^Found/s/^\(def .*\) [.]*$/\1 return n/p' > a/x.py; echo "mended in round $SLICETREE_ROUND"
else
    echo 'def f(n: str) -> int: return 1' > a/x.py
fi'''"#;
    let last = "after = ['a', 'b']\ncommand = 'mkdir d; cat a/x.py b/new > d/seen'";
    let idle = "optional = true\ntask = 'Perhaps.'\ncommand = 'true'";
    let sandbox = Sandbox::new(&plan(
        &format!("{WRITER}\nverify = 'test -s d/seen'"),
        &[("a", mender), ("b", ""), ("c", idle), ("d", last)],
    ));
    let outcome = sandbox.json("run").ok();
    assert_eq!(read(sandbox.repo.join("d/seen")), "def f(n: int) -> int: return n\ndone\n");
    assert_eq!(
        (&outcome.slice("a")["rounds"], &outcome.slice("a")["last_words"]),
        (&json!(2), &json!("mended in round 2"))
    );
    assert_eq!(
        (&outcome.doc()["landed"]["slices"], &outcome.doc()["landed"]["tested"]),
        (&json!(["a", "b", "d"]), &json!(true))
    );
    assert_eq!(sandbox.sh("git show --name-only --format= HEAD"), "d/seen");
    sandbox.assert_tidy();
}

#[test]
fn a_failed_slice_holds_back_only_its_waiters_and_the_run_resumes() {
    let flaky =
        "rounds = 2\ncommand = 'echo a >> ../calls; echo half > a/new; echo stuck; test -e ../go'";
    let sandbox = Sandbox::new(&plan(WRITER, &[("a", flaky), ("b", "after = 'a'"), ("c", "")]));
    let outcome = sandbox.json("run").finds(&["command a"]).says("limit of `rounds`");
    assert_eq!(outcome.doc()["findings"][0]["output"], "stuck");
    assert_eq!(
        (calls(&sandbox), read(sandbox.slice("a").join("a/new"))),
        ("a a c".into(), "half\n".into())
    );
    sandbox.json("merge").finds(&["command a"]);
    assert_eq!(sandbox.sh("git rev-list --count HEAD; touch ../go"), "1");

    sandbox.json("run").ok();
    assert_eq!(calls(&sandbox), "a a a b c");
    sandbox.assert_tidy();
}

#[test]
fn partial_lands_what_passed() {
    let sandbox = Sandbox::new(&plan(
        WRITER,
        &[
            ("a", "rounds = 1\ncommand = 'echo half > a/new; false'"),
            ("b", "uses = 'a'"),
            ("c", ""),
        ],
    ));
    assert_eq!(
        sandbox.json("run --partial").finds(&["command a"]).doc()["landed"]["slices"],
        json!(["c"])
    );
}

#[test]
fn an_implementer_that_did_nothing_is_a_finding_whatever_its_verify_says() {
    let idle = "task = 'Do it.'\ncommand = 'echo permission denied'";
    let sandbox = Sandbox::new(&plan(
        WRITER,
        &[("a", idle), ("b", &format!("{idle}\nverify = 'true'")), ("c", "")],
    ));
    let outcome = sandbox.json("run").finds(&["command a", "command b"]).says("permission denied");
    assert_eq!(sandbox.sh("ls -d ../repo.r.[a-c]; git rev-list --count HEAD"), "../repo.r.c\n1");
    sandbox.sh(outcome.hinted().last().unwrap());
    sandbox.sh("slicetree discard a b; slicetree run");
}

#[test]
fn a_reviewer_gives_feedback_before_the_merge() {
    let sandbox = Sandbox::new(&plan(
        WRITER,
        &[("a", "command = 'grep ^Rename > a/new || echo first > a/new'"), ("b", "")],
    ));
    assert!(sandbox.json("run --no-merge").ok().doc()["landed"].is_null());
    sandbox.sh("echo 'Rename it.' > ../review; slicetree run --slice a --feedback ../review");
    assert_eq!(
        (sandbox.sh("git show HEAD:a/new"), calls(&sandbox)),
        ("Rename it.".into(), "b".into())
    );
}

#[test]
fn a_conflict_goes_back_to_the_later_slice_with_markers_in_its_worktree() {
    let command = r#"shared = 'shared.txt'
command = '''
if [ $SLICETREE_ROUND = 1 ]; then sed -i s/5/$SLICETREE_SLICE/ shared.txt; exit; fi
sed -i '/^[<=>]/d' shared.txt
eval "$(sed -n 's/^What to do: .*then `\(.*\)`$/\1/p')"
'''"#;
    let sandbox = Sandbox::new(&plan(command, &[("a", ""), ("b", "")]));
    let outcome = sandbox.json("run").ok();
    assert_eq!(["a", "b"].map(|slice| outcome.slice(slice)["rounds"].clone()), [1, 2]);
    assert_eq!(sandbox.sh("xargs < shared.txt"), "1 2 3 4 b a 6 7 8 9");
}

#[test]
fn a_slice_that_uses_its_own_successor_does_not_wait_for_ever() {
    let sandbox = Sandbox::new(&plan(
        WRITER,
        &[("a", "uses = 'b'\nverify = 'test -e b/new'"), ("b", "after = 'a'")],
    ));
    sandbox.json("run").ok();
}

#[test]
fn events_are_json_lines_and_plan_text_never_reaches_a_shell() {
    let task = "task = '$(touch ../hacked) `touch ../hacked`'\ncommand = 'cat > a/brief; echo $SLICETREE_RUN $SLICETREE_BASE > a/env'";
    let sandbox = Sandbox::new(&plan("context = 'Mind the gap.'", &[("a", task)]));
    let base = sandbox.sh("git rev-parse HEAD");
    let lines: Vec<Value> = sandbox
        .run("run --events")
        .ok()
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let events: Vec<_> = lines
        .iter()
        .filter_map(|line| line["event"].as_str())
        .filter(|it| *it != "ended")
        .take(5)
        .collect();
    assert_eq!(events, ["started", "round", "checking", "passed", "merging"]);
    assert_eq!(read(sandbox.repo.join("a/env")), format!("r {base}\n"));
    let brief = read(sandbox.repo.join("a/brief"));
    for part in
        ["$(touch ../hacked)", "Mind the gap.", "repo.r.a", "You own `a/`", "slicetree check a"]
    {
        assert!(brief.contains(part), "no {part} in {brief}");
    }
    assert!(!sandbox.top.join("hacked").exists());
}

#[test]
fn open_and_amend_add_a_slice_that_builds_on_others() {
    let sandbox = Sandbox::started(&plan("", &[("a", "")]));
    sandbox.edit("a", "echo first > a/f.txt");
    sandbox.sh(r#"printf '[[slice]]\nname = "b"\nfiles = "a/f.txt"\nafter = "a"\n' >> slices.toml; slicetree amend; slicetree open b"#);
    sandbox.edit("b", "echo second >> a/f.txt");
    sandbox.edit("a", "echo later > a/later");
    sandbox.json("merge b").ok();
    assert_eq!(sandbox.sh("git show HEAD:a/f.txt HEAD:a/later | xargs"), "first second later");
    sandbox.assert_tidy();
}

#[test]
fn merge_history_keeps_the_implementers_commits_unless_they_carry_what_is_left_out() {
    let sandbox =
        Sandbox::started(&plan("history = 'merge'", &[("a", ""), ("b", ""), ("c", "after = 'a'")]));
    let own = sandbox.edit(
        "a",
        "echo 1 > a/1; git add -A; git commit -qm One; echo 2 > a/2; git rev-parse HEAD",
    );
    sandbox.edit("b", "echo 1 > b/1; echo stray > stray; git add -A; git commit -qm Stray");
    sandbox.sh("slicetree open c; echo 1 > ../repo.r.c/c/1");
    sandbox.json("merge --drop-outside").finds(&["blocked b"]).says("stray");
    sandbox.json("merge c").ok();
    assert_eq!(sandbox.sh(&format!("git merge-base --is-ancestor {own} HEAD; cat a/2 c/1; git log --first-parent --format=%s")), "2\n1\nMerge slice c\nMerge slice a\nStart");
}
