//! What lands is what the slice did: nothing twice, nothing dropped, nothing of the target undone.

mod resets;
mod restores;

use super::*;

const TWO: &[(&str, &str)] = &[("a", ""), ("b", "")];
const WORK_OF_A: [&str; 2] = ["a/new +a", "other.txt +a"];
const WORK_OF_B: [&str; 2] = ["b/new +b", "other.txt +b"];

/// A script that adds a file to a slice's folder and a line to the append file.
fn work(slice: &str, ending: &str) -> String {
    format!("echo {slice} > {slice}/new; echo {slice} >> other.txt; {ending}")
}

#[track_caller]
fn assert_merge_gives(sandbox: &Sandbox, expected: &[&[&str]]) {
    sandbox.json("merge").ok();
    assert_holds(sandbox, "main", &expected.concat());
    assert_eq!(sandbox.sh("git status -s"), "");
    sandbox.assert_tidy();
}

#[test]
fn slices_that_sync_with_each_other_keep_their_own_work() {
    each(pairs(HISTORIES, ENDINGS), |(history, ending)| {
        let sandbox = Sandbox::started(&plan(history, TWO));
        sandbox.edit("a", &work("a", ending));
        sandbox.edit("b", &work("b", ending));
        sandbox.sh("slicetree sync b --with a; slicetree sync a --with b");
        let status = sandbox.json("status").ok();
        for slice in ["a", "b"] {
            assert_eq!(sandbox.edit(slice, "cat a/new b/new; sort other.txt"), "a\nb\na\nb\nother");
            assert_eq!(files(&status, slice), [&format!("{slice}/new"), "other.txt"]);
        }
        assert_merge_gives(&sandbox, &[&WORK_OF_A, &WORK_OF_B]);
    });
}

#[test]
fn what_a_slice_withdraws_does_not_come_back_through_a_circle_of_syncs() {
    each(HISTORIES, |history| {
        let sandbox = Sandbox::started(&plan(history, &[("a", ""), ("b", ""), ("c", "")]));
        for slice in ["a", "b", "c"] {
            sandbox.edit(slice, &format!("echo {slice} > {slice}/new; {COMMIT}"));
        }
        sandbox.sh("slicetree sync b --with a; slicetree sync c --with b");
        sandbox.edit("a", &format!("rm a/new; echo a > a/better; {COMMIT}"));
        sandbox.sh("echo owner >> other.txt; git commit -qam Owner");
        sandbox.sh("slicetree sync a --with c; slicetree sync b --with a");
        assert_eq!(sandbox.edit("a", "echo ?/new ?/better"), "b/new c/new a/better");
        let expected = ["a/better +a", "b/new +b", "c/new +c", "other.txt +owner"];
        assert_merge_gives(&sandbox, &[&expected]);
    });
}

#[test]
fn a_run_that_sends_two_slices_back_with_each_others_work_lands_both() {
    each(pairs(HISTORIES, ENDINGS), |(history, ending)| {
        let top = format!(
            "{history}
            command = 'echo x > $SLICETREE_SLICE/$SLICETREE_ROUND; {ending}'
            verify = '! ls a/1 b/1 || ls a/2 b/2'"
        );
        let sandbox = Sandbox::new(&plan(&top, TWO));
        sandbox.json("run").ok();
        assert_holds(&sandbox, "main", &["a/1 +x", "a/2 +x", "b/1 +x", "b/2 +x"]);
        sandbox.assert_tidy();
    });
}

#[test]
fn of_a_landed_slice_that_is_restored_only_new_work_lands() {
    each(pairs(HISTORIES, ENDINGS), |(history, ending)| {
        let sandbox = Sandbox::started(&plan(history, TWO));
        sandbox.edit("a", &work("a", ending));
        sandbox.edit("b", &work("b", ending));
        sandbox.json("merge").ok();
        let restored = sandbox.json("restore a").ok();
        assert_eq!(restored.slice("a")["state"], "landed");
        assert_eq!(files(&restored, "a"), [""; 0]);
        assert_eq!(sandbox.json("merge").ok().doc()["landed"], Value::Null);

        sandbox.json("restore b").ok();
        sandbox.edit("b", &format!("echo again >> other.txt; {ending}"));
        assert_merge_gives(&sandbox, &[&WORK_OF_A, &WORK_OF_B, &["other.txt +again"]]);
    });
}

#[test]
fn a_restored_slice_does_not_undo_what_the_target_made_of_its_work() {
    each(pairs(HISTORIES, ["true", "slicetree sync a"]), |(history, sync)| {
        let sandbox = Sandbox::started(&plan(history, &[("a", "")]));
        sandbox.edit("a", &format!("echo x > a/gone; echo x > a/kept; {}", work("a", COMMIT)));
        sandbox.sh(&format!("slicetree merge; rm a/gone; echo owner > a/new; {COMMIT}"));
        sandbox.json("restore a").ok();
        sandbox.edit("a", &format!("echo fix > a/fix; {sync}"));
        let expected = ["a/fix +fix", "a/kept +x", "a/new +owner", "other.txt +a"];
        assert_merge_gives(&sandbox, &[&expected]);
    });
}

#[test]
fn a_restored_slice_whose_work_the_target_lacks_lands_all_of_it() {
    let ways = [
        "slicetree merge; git revert --no-edit -m 1 HEAD; slicetree restore a",
        "slicetree merge; git reset -q --hard main@{1}; slicetree restore a",
        "slicetree merge; slicetree undo",
        "slicetree merge --into side; slicetree restore a",
        "slicetree merge --no-commit; git reset -q --hard; slicetree restore a",
    ];
    let styles = [(HISTORIES[0], "true"), (HISTORIES[1], COMMIT)];
    each(pairs(ways, styles), |(way, (history, ending))| {
        let sandbox = Sandbox::started(&plan(history, &[("a", "")]));
        sandbox.edit("a", &work("a", ending));
        sandbox.sh(way);
        assert_eq!(files(&sandbox.json("status"), "a"), ["a/new", "other.txt"]);
        sandbox.edit("a", &format!("echo fix > a/fix; {ending}"));
        assert_merge_gives(&sandbox, &[&WORK_OF_A, &["a/fix +fix"]]);
    });
}

const CHAIN: &[(&str, &str)] = &[("a", ""), ("b", "after = 'a'")];

#[test]
fn an_adopted_slice_does_not_bring_the_work_that_it_was_built_on() {
    let sources = [("theirs", COMMIT), ("../theirs", "true")];
    each(pairs(HISTORIES, sources), |(history, (source, ending))| {
        let sandbox = Sandbox::started(&plan(history, CHAIN));
        sandbox.edit("a", &format!("echo x > a/withdrawn; {}", work("a", COMMIT)));
        sandbox.sh("git worktree add -q -b theirs ../theirs slices/r/a");
        sandbox.sh_in(&sandbox.top.join("theirs"), &work("b", ending));
        sandbox.edit("a", "rm a/withdrawn; echo again >> other.txt");
        let adopted = sandbox.json(&format!("adopt b {source}")).ok();
        assert_eq!(files(&adopted, "b"), ["b/new", "other.txt"]);
        sandbox.sh("git worktree remove --force ../theirs");
        assert_merge_gives(&sandbox, &[&WORK_OF_A, &WORK_OF_B, &["other.txt +again"]]);
    });
}

#[test]
fn a_chain_may_be_adopted_in_either_order_whether_or_not_its_branches_are_stacked() {
    let orders = pairs([["a", "b"], ["b", "a"]], ["from-a", "main"]);
    each(pairs(orders, HISTORIES), |((order, base_of_b), history)| {
        let sandbox = Sandbox::new(&plan(history, CHAIN));
        sandbox.sh(&format!(
            "git switch -qc from-a; echo x > a/withdrawn; {}
            git switch -qc from-b {base_of_b}; {}
            git switch -q from-a; rm a/withdrawn; echo again >> other.txt; {COMMIT}
            git switch -q main; slicetree start --lazy",
            work("a", COMMIT),
            work("b", COMMIT),
        ));
        for slice in order {
            sandbox.json(&format!("adopt {slice} from-{slice}")).ok();
        }
        assert_merge_gives(&sandbox, &[&WORK_OF_A, &WORK_OF_B, &["other.txt +again"]]);
    });
}

const OWNERS_WORK: [&str; 4] = ["a/added +owner", "a/f.txt +owner", "shared.txt -5", "b/f.txt -b"];

/// Slice a has made two commits, and the target one that changes, adds and deletes files.
fn diverged(history: &str) -> Sandbox {
    let sandbox = Sandbox::started(&plan(history, &[("a", "")]));
    sandbox.edit("a", &format!("echo draft > a/new; {COMMIT}; {}", work("a", COMMIT)));
    sandbox.sh(&format!(
        "echo owner > a/added; echo owner >> a/f.txt; sed -i 5d shared.txt; rm b/f.txt; {COMMIT}"
    ));
    sandbox
}

#[test]
fn a_slice_that_takes_the_targets_history_without_its_files_undoes_nothing() {
    let ways = [
        "git reset -q --soft main",
        "git reset -q --soft main; git commit -qm Squashed",
        "git reset -q --mixed main; git add -A; git commit -qm Squashed",
        "git reset -q --mixed main; slicetree sync a; test -e a/added",
        "git merge -q -s ours main",
    ];
    each(pairs(HISTORIES, ways), |(history, way)| {
        let sandbox = diverged(history);
        sandbox.edit("a", way);
        assert_eq!(files(&sandbox.json("status"), "a"), ["a/new", "other.txt"]);
        sandbox.sh(&format!("echo later > c/later; {COMMIT}"));
        assert_merge_gives(&sandbox, &[&WORK_OF_A, &OWNERS_WORK, &["c/later +later"]]);
    });
}

#[test]
fn after_a_hard_reset_what_the_slice_does_to_the_targets_work_is_its_own() {
    each(pairs(HISTORIES, ENDINGS), |(history, ending)| {
        let sandbox = diverged(history);
        sandbox.edit("a", &format!("git reset -q --hard main; echo a >> a/added; {ending}"));
        assert_merge_gives(&sandbox, &[&OWNERS_WORK, &["a/added +a"]]);
    });
}

#[test]
fn a_slice_with_only_some_of_the_targets_changes_is_blocked_until_it_syncs() {
    each(pairs(HISTORIES, ENDINGS), |(history, ending)| {
        let sandbox = diverged(history);
        let half = "git reset -q --soft main; git checkout -q main -- a/added";
        sandbox.edit("a", &format!("{half}; {ending}"));
        assert_blocked(sandbox.json("merge"), "a");
        assert_holds(&sandbox, "main", &OWNERS_WORK);
        sandbox.json("sync a").ok();
        assert_merge_gives(&sandbox, &[&WORK_OF_A, &OWNERS_WORK]);
    });
}

#[test]
fn a_slice_with_two_merge_bases_has_taken_in_both() {
    // Git gives the newer base if it is asked for one.
    each(["1999-01-01T00:00:00Z", "2099-01-01T00:00:00Z"], |date| {
        let sandbox = Sandbox::new(&plan("", TWO));
        sandbox.sh(
            "echo 1 > c/base; git add c; git commit -qm Base; git branch side; slicetree start",
        );
        sandbox.sh(&format!(
            "git reset -q --hard HEAD~; echo 1 > c/other; git add c
            GIT_COMMITTER_DATE={date} git commit -qm Other"
        ));
        sandbox.edit("b", &format!("{}; git merge -q main", work("b", COMMIT)));
        sandbox.sh("git merge -q side");
        assert_eq!(files(&sandbox.json("status").ok(), "b"), ["b/new", "other.txt"]);
        assert_merge_gives(&sandbox, &[&WORK_OF_B, &["c/base +1", "c/other +1"]]);
    });
}
