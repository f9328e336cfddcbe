//! Attempts that compete for a slice.

use fastrand::Rng;
use serde_json::json;

use super::{WRITER, plan};
use crate::common::{Sandbox, each};

/// A slice whose attempts each write one of `texts`, and are scored by its first line.
fn contest(slice: &str, texts: &[&str]) -> String {
    let commands = texts.iter().map(|text| format!("echo {text} | xargs -n1 > {slice}/new"));
    format!(
        "task = 'Do it'\nscore = 'head -1 {slice}/new'\ncommand = {}",
        json!(Vec::from_iter(commands))
    )
}

#[test]
fn the_best_that_passes_lands_and_the_report_compares_them() {
    let a =
        contest("a", &["3", "9 bad", "5 long", "5"]) + "\nverify = '! grep bad a/new'\nrounds = 2";
    let after = "after = 'a'\ncommand = 'cp a/new b/seen'";
    let sandbox = Sandbox::new(&plan("setup = 'echo >> ~/installs'", &[("a", &a), ("b", after)]));
    let slice = sandbox.json("run").ok().slice("a");
    assert_eq!(sandbox.sh("cat a/new b/seen"), "5\n5");
    let of = |key| {
        json!(Vec::from_iter(slice["attempts"].as_array().unwrap().iter().map(|it| &it[key])))
    };
    assert_eq!((&slice["attempt"], of("score")), (&json!(4), json!([3.0, null, 5.0, 5.0])));
    assert_eq!((of("lines_changed"), of("rounds")), (json!([1, null, 2, 1]), json!([1, 2, 1, 1])));
    sandbox.assert_tidy();
    sandbox.sh("slicetree undo; slicetree discard b; slicetree restore a@2; grep bad $(slicetree path a)/a/new");
}

#[test]
fn an_edit_voids_a_score_and_a_restored_loser_is_told_from_what_landed() {
    let sandbox = Sandbox::new(&plan(WRITER, &[("a", &contest("a", &["2", "1"])), ("b", "")]));
    sandbox.sh("slicetree run --no-merge; touch $(slicetree path a)/a/mine");
    let attempts = &sandbox.json("status").slice("a")["attempts"];
    assert_eq!([&attempts[0]["score"], &attempts[1]["score"]], [&json!(null), &json!(1.0)]);
    assert!(sandbox.json("merge").ok().slice("a")["score"].is_null());
    sandbox.run("restore a@2").ok().says("a@1 has landed");
    sandbox.sh("slicetree discard; slicetree undo");
    assert!(!sandbox.run("restore a@2").ok().stderr.contains("has landed"));
}

#[test]
fn a_loser_revives_its_run_with_the_slices_that_landed_after_it_lost() {
    let wait = "until slicetree status | grep -q chosen && [ ! -e ../*.a@2 ]; do sleep 0.02; done";
    let b = format!("attempts = 2\ncommand = \"{wait}; touch b/new\"");
    let c = "after = 'b'\ncommand = 'touch c/new'";
    let sandbox = Sandbox::new(&plan(
        "timeout = 60",
        &[("a", &contest("a", &["2", "1"])), ("b", &b), ("c", c)],
    ));
    sandbox.json("run").ok();
    let saves = sandbox.sh("slicetree restore | awk '/a@/ { print $3, $4 }' | sort");
    assert_eq!(saves, "a@1 landed\na@2 discarded");
    sandbox.json("restore a@2").ok();
    let status = sandbox.json("status");
    assert_eq!([&status.slice("b")["state"], &status.slice("c")["state"]], ["landed", "landed"]);
}

#[test]
fn an_attempt_that_broke_the_merged_result_says_so() {
    let a = contest("a", &["2 bad", "1"]);
    let sandbox = Sandbox::new(&plan("verify = '! grep bad a/new'", &[("a", &a)]));
    sandbox.json("run --no-merge").ok();
    sandbox.run("status").ok().says("a@1  passed alone").says("! grep bad a/new");
    assert!(sandbox.json("choose a@1").ok().slice("a")["reason"].is_null());
}

#[test]
fn they_run_at_once_each_with_its_own_name_and_the_smallest_diff_wins() {
    let command = r#"attempts = 3
command = '''touch ~/$SLICETREE_ATTEMPT; until [ -e ~/1 -a -e ~/2 -a -e ~/3 ]; do sleep 0.02; done
seq $SLICETREE_ATTEMPT 3 > $SLICETREE_SLICE/new; grep -q "check a@$SLICETREE_ATTEMPT"; slicetree check a'''
contracts = { 'a/new' = { text = '3' } }"#;
    let sandbox = Sandbox::new(&plan("timeout = 60", &[("a", command)]));
    assert_eq!(sandbox.sh("slicetree -q start >&2; slicetree -q run; cat a/new"), "3");
    sandbox.assert_tidy();
}

#[test]
fn the_owner_chooses_another_and_is_not_overruled() {
    let sandbox = Sandbox::new(&plan(
        "verify = '! grep bad a/new'\nrounds = 1",
        &[("a", &contest("a", &["2", "1 bad"]))],
    ));
    sandbox.run("run --no-merge").ok().says("a@1  chosen").says("a@2  passed");
    sandbox.run("diff a@1 a@2").ok().says("a@2:\n").says("+bad");
    sandbox.json("merge a@2").exits(2).says("choose a@2");
    sandbox.sh("echo mine > $(slicetree path a)/a/mine; slicetree choose a@2");
    sandbox.json("run").finds(&["verify a"]);
    assert_eq!(
        sandbox.sh("slicetree -q choose a@1; slicetree -q merge; cat a/new a/mine"),
        "2\nmine"
    );
    sandbox.assert_tidy();
}

#[test]
fn if_none_passes_nothing_lands_and_all_get_another_round() {
    let a = contest("a", &["1", "2"]) + "\nverify = 'test -e ~/ok'\nrounds = 1";
    let sandbox = Sandbox::new(&plan(WRITER, &[("a", &a), ("b", "")]));
    sandbox.json("run").finds(&["verify a@1", "verify a@2"]);
    sandbox.json("merge").finds(&["command a"]);
    assert_eq!(sandbox.sh("touch ~/ok; slicetree -q run; cat a/new b/new"), "2\ndone");

    let sandbox = Sandbox::new(&plan("", &[("a", &contest("a", &["x", "y"]))]));
    sandbox.json("run").finds(&["command a@1", "command a@2"]).says("a line that is a number");
    sandbox.sh("slicetree discard a@1 a@2");
    sandbox.assert_tidy();
}

#[test]
fn an_attempt_that_changes_nothing_beats_none_that_works() {
    for (commands, expected) in
        [("['true', 'touch a/new']", "f.txt new"), ("['true', 'false']", "f.txt")]
    {
        let slice = format!("optional = true\nrounds = 1\ncommand = {commands}");
        let sandbox = Sandbox::new(&plan("", &[("a", &slice)]));
        assert_eq!(sandbox.sh("slicetree -q run; ls a | xargs"), expected);
        sandbox.assert_tidy();
    }
}

#[test]
fn the_next_is_tried_before_a_slice_that_uses_or_conflicts_with_the_winner_is_sent_back() {
    let uses = format!("{WRITER}\nuses = 'a'\nverify = 'grep 1 a/new'");
    let conflicts = "command = 'sed -i s/5/b/ shared.txt'";
    let a = contest("a", &["2; sed -i s/5/a/ shared.txt; echo 2", "1"]);
    each([&*uses, conflicts], |b| {
        let sandbox = Sandbox::new(&plan("shared = 'shared.txt'", &[("a", &a), ("b", b)]));
        let report = sandbox.json("run").ok().says("a@2 goes on in the place of a@1");
        assert_eq!(
            json!([report.slice("a")["rounds"], report.slice("b")["rounds"]]),
            json!([1, 1])
        );
    });
}

#[test]
fn whenever_one_other_attempt_makes_the_result_pass_it_lands_and_every_loser_comes_back() {
    each(0..6, |seed| {
        let random = &mut Rng::with_seed(seed);
        // The attempts of each slice, best first. The wanted result differs from the best in one slice.
        let orders = ["a", "b"].map(|_| {
            let mut scores = Vec::from_iter(1..=random.u8(2..=3));
            random.shuffle(&mut scores);
            scores
        });
        let mut wanted = orders.each_ref().map(|scores| scores.len() as u8);
        let odd = random.usize(..2);
        wanted[odd] = random.u8(1..wanted[odd]);
        // It fails on the target alone, on the whole only, or on that one slice.
        let exact =
            format!("test \"$(cat a/new b/new | xargs)\" = \"{} {}\"", wanted[0], wanted[1]);
        let own = format!("! grep -sv {} {}/new | grep .", wanted[odd], ["a", "b"][odd]);
        let verify =
            [exact.clone(), format!("test ! -e c/new || {exact}"), own][seed as usize % 3].clone();
        let keys = |at: usize| {
            let texts = Vec::from_iter(orders[at].iter().map(u8::to_string));
            contest(["a", "b"][at], &Vec::from_iter(texts.iter().map(String::as_str)))
        };
        let c =
            format!("{WRITER}\n{}", ["", "after = 'a'", "after = ['a', 'b']"][random.usize(..3)]);
        let top =
            format!("verify = '{verify}'\nhistory = '{}'", ["squash", "merge"][random.usize(..2)]);
        let sandbox = Sandbox::new(&plan(&top, &[("a", &keys(0)), ("b", &keys(1)), ("c", &c)]));
        let events = sandbox.run("run --events").ok().stdout;
        assert!(!events.contains("sent-back"), "{events}");
        sandbox.sh(&exact);
        sandbox.assert_tidy();

        let mut restored = Vec::new();
        for save in sandbox.json("restore").ok().doc()["recoverable"].as_array().unwrap() {
            let (id, slice) = (save["id"].as_str().unwrap(), &save["slice"].as_str().unwrap()[..1]);
            let script = format!(
                "slicetree -q restore {id}; cat $(slicetree path {slice})/{slice}/new; slicetree -q discard"
            );
            restored.push(format!("{slice}{}", sandbox.sh(&script)));
        }
        for (slice, scores) in ["a", "b"].iter().zip(&orders) {
            assert!(
                scores.iter().all(|it| restored.contains(&format!("{slice}{it}"))),
                "{restored:?}"
            );
        }
    });
}

#[test]
fn no_other_attempt_takes_the_place_of_what_the_owner_has_touched_or_dropped() {
    each(
        [
            "echo Go on | slicetree run --slice a --feedback - --no-merge || :",
            "git switch -qc mine; echo 2 > a/new; git add a; git commit -qm Mine; git switch -q main; slicetree adopt a mine",
            "touch $(slicetree path a)/a/mine",
            "slicetree discard a@2",
        ],
        |steer| {
            let top = "verify = 'test ! -e ~/strict || ! grep 2 a/new'\nrounds = 1";
            let sandbox = Sandbox::new(&plan(top, &[("a", &contest("a", &["2", "1"]))]));
            sandbox.sh(&format!("slicetree run --no-merge; {steer}; touch ~/strict"));
            sandbox.json("run --fresh").finds(&["verify a"]);
        },
    );
}

#[test]
fn the_rest_does_not_land_without_a_slice_that_is_undecided_or_half_replaced() {
    let a = "command = ['touch a/new; false', 'touch a/new; false']\nrounds = 1";
    let sandbox = Sandbox::new(&plan(WRITER, &[("a", a), ("b", "")]));
    sandbox.json("run").exits(1);
    let hint = sandbox.json("merge").finds(&["command a"]).hinted().remove(1);
    sandbox.sh(&format!("{hint}; git branch slices/r/a/in-the-way"));
    sandbox.json("choose a@2").exits(2);
    sandbox.json("merge").finds(&["command a"]);
    sandbox.sh("git branch -D slices/r/a/in-the-way; slicetree restore a@1; slicetree merge a b; test -e a/new");
}

#[test]
fn a_stopped_slice_does_not_land_the_attempt_that_had_passed() {
    let a = "command = ['touch a/new', 'sleep 600']";
    let sandbox = Sandbox::new(&plan("", &[("a", a)]));
    let script = r#"slicetree run > /dev/null 2>&1 & run=$!
        until slicetree status 2> /dev/null | grep -q 'a@1  *passed'; do sleep 0.05; done
        slicetree -q stop a; wait $run || echo $?"#;
    assert_eq!(sandbox.sh(script), "1");
}

#[test]
fn attempts_pass_their_own_verify_beside_a_slice_that_uses_theirs() {
    let a = contest("a", &["2", "1"])
        + "\nuses = 'b'\nverify = 'test -e b/new && grep 1 a/new'\nrounds = 1";
    let sandbox =
        Sandbox::new(&plan(WRITER, &[("a", &a), ("b", "uses = 'a'\nverify = 'test -e a/new'")]));
    let slice = sandbox.json("run").ok().slice("a");
    assert_eq!(json!([slice["attempt"], slice["attempts"][0]["score"]]), json!([2, null]));
}
