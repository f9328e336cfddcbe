//! A hint, when it is followed, does what the command asked for.

use std::path::Path;

use super::*;
use crate::common::write;

const ONE: &[(&str, &str)] = &[("a", "")];
const OWNER: [&str; 1] = ["a/f.txt +owner"];
const RESOLVED: [&str; 2] = ["a/f.txt +owner", "a/f.txt +slice"];

/// Slice a conflicts with `main`.
fn conflicting(slices: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::started(&plan("", slices));
    sandbox.edit("a", "echo slice >> a/f.txt");
    sandbox.sh("echo owner >> a/f.txt; git commit -qam Owner");
    sandbox
}

/// Follows in `dir` the recipe for the conflict of slice a, and gives how its last step ended.
#[track_caller]
fn resolve_in(sandbox: &Sandbox, dir: &Path, outcome: &Outcome) -> Outcome {
    let conflict = findings(outcome).into_iter().find(|finding| finding["kind"] == "conflict");
    let conflict = conflict.unwrap_or_else(|| panic!("no conflict in {outcome}"));
    let mut last = None;
    for step in conflict["conflict"]["commands"].as_array().unwrap() {
        let step = step.as_str().unwrap();
        if step.starts_with('#') {
            let resolve = "grep '^<<<<<<<' a/f.txt; printf 'a\\nowner\\nslice\\n' > a/f.txt";
            sandbox.edit("a", resolve);
        } else {
            let outcome = sandbox.try_sh(dir, step);
            assert_ne!(outcome.code, Some(2), "{step}: {outcome}");
            last = Some(outcome);
        }
    }
    last.unwrap()
}

#[track_caller]
fn resolve(sandbox: &Sandbox, command: &str) -> Outcome {
    resolve_in(sandbox, &sandbox.repo, &sandbox.json(command))
}

#[test]
fn a_conflict_is_resolved_onto_the_branch_that_was_asked_for() {
    let branches = [("true", &OWNER[..]), ("git branch 'pr;1'; git reset -q --hard HEAD~", &[])];
    each(branches, |(script, main)| {
        let sandbox = conflicting(ONE);
        sandbox.sh(script);
        resolve(&sandbox, "merge --into 'pr;1'").ok();
        assert_holds(&sandbox, "main", main);
        assert_holds(&sandbox, "'pr;1'", &RESOLVED);
    });
}

#[test]
fn a_recipe_works_from_where_the_command_was_given() {
    let sandbox = conflicting(ONE);
    let refused = sandbox.try_sh(&sandbox.top, "slicetree -C repo --json merge");
    resolve_in(&sandbox, &sandbox.top, &refused).ok();
    assert_holds(&sandbox, "main", &RESOLVED);
}

#[test]
fn a_recipe_names_the_run_that_the_command_named() {
    let sandbox = conflicting(ONE);
    let refused = sandbox.json("--run r merge");
    write(&sandbox.top.join("q.toml"), plan("", ONE).replace("'r'", "'q'"));
    sandbox.sh("slicetree start ../q.toml; echo q > ../repo.q.a/a/new");
    resolve_in(&sandbox, &sandbox.repo, &refused).ok();
    assert_holds(&sandbox, "main", &RESOLVED);
}

#[test]
fn a_recipe_keeps_no_commit() {
    let sandbox = conflicting(ONE);
    resolve(&sandbox, "merge --no-commit").ok();
    assert_holds(&sandbox, "main", &OWNER);
    assert_holds(&sandbox, "$(git write-tree)", &RESOLVED);
}

#[test]
fn a_recipe_keeps_the_options_that_choose_what_lands() {
    let stray = "echo x > ../repo.r.b/c/stray";
    let refusing_hook = "echo 'case $PWD in *.a) ;; *) exit 1;; esac' > .git/hooks/pre-commit
        chmod +x .git/hooks/pre-commit";
    let cases = [
        ("merge a", "echo b > ../repo.r.b/b/new", 0),
        ("merge --partial", stray, 1),
        ("merge --drop-outside", "echo x > ../repo.r.a/c/stray", 0),
        ("merge --no-hooks", refusing_hook, 0),
    ];
    each(cases, |(command, script, code)| {
        let sandbox = conflicting(&[("a", ""), ("b", "")]);
        sandbox.sh(script);
        resolve(&sandbox, command).exits(code);
        assert_holds(&sandbox, "main", &RESOLVED);
    });
}

#[test]
fn the_recipe_after_a_check_or_a_dry_run_resolves_the_conflict_and_lands_nothing() {
    each(["check", "merge --dry-run", "merge --dry-run --into side"], |command| {
        let sandbox = conflicting(ONE);
        resolve(&sandbox, command).ok();
        assert_holds(&sandbox, "main", &OWNER);
        assert_eq!(sandbox.sh("git status -s; git branch --list side"), "");
        sandbox.json(command).ok();
    });
}

#[test]
fn no_other_hint_after_a_check_or_a_dry_run_lands_anything() {
    each(["check", "check a", "merge --dry-run"], |command| {
        let sandbox = Sandbox::started(&plan("", ONE));
        sandbox.edit("a", "echo a > a/new; echo x > c/stray");
        let refused = sandbox.json(command).finds(&["outside a c/stray"]);
        let hints = commands(findings(&refused)[0]["hint"].as_str().unwrap(), "slicetree ");
        assert!(!hints.is_empty(), "{refused}");
        for hint in hints {
            sandbox.sh(&hint);
            assert_holds(&sandbox, "main", &[]);
        }
        assert_eq!(sandbox.sh("git status -s"), "");
    });
}

#[test]
fn the_hints_of_other_findings_keep_the_branch_too() {
    let hook = "echo false > ../repo/.git/hooks/pre-commit; chmod +x ../repo/.git/hooks/pre-commit";
    let cases = [
        ("echo x > c/stray", "outside a c/stray", "--drop-outside"),
        (hook, "verify a", "--no-hooks"),
        ("touch ~/broken", "verify a", "merge"),
    ];
    each(cases, |(script, finding, word)| {
        let sandbox = Sandbox::started(&plan("verify = '! ls a/new ~/broken'", ONE));
        sandbox.edit("a", &format!("echo a > a/new; {script}"));
        let refused = sandbox.json("merge --into side").finds(&[finding]);
        sandbox.sh(&format!("rm -f ~/broken; {}", hinted(&refused, word)));
        assert_holds(&sandbox, "main", &[]);
        assert_holds(&sandbox, "side", &["a/new +a"]);
    });
}

#[test]
fn the_hint_that_resumes_a_run_keeps_its_options() {
    let cases = [
        ("--into side", "side"),
        ("--no-commit", "$(git write-tree)"),
        ("--no-merge", "$(git -C ../repo.r.a add -A; git -C ../repo.r.a write-tree)"),
    ];
    each(cases, |(option, place)| {
        let top = "rounds = 1\ncommand = 'echo a > a/new; test $SLICETREE_ROUND = 2'";
        let sandbox = Sandbox::new(&plan(top, ONE));
        let failed = sandbox.json(&format!("run {option}")).finds(&["command a"]);
        sandbox.sh(&hinted(&failed, "run"));
        assert_holds(&sandbox, "main", &[]);
        assert_holds(&sandbox, place, &["a/new +a"]);
    });
}

#[test]
fn the_hint_to_amend_names_the_file_that_the_run_came_from() {
    each([".", "a"], |dir| {
        let sandbox = Sandbox::new(&plan("", ONE));
        let (file, dir) = (sandbox.top.join("my plan.toml"), sandbox.repo.join(dir));
        write(&file, plan("", ONE));
        sandbox.json("start '../my plan.toml'").ok();
        sandbox.edit("a", "echo x > c/new");
        let refused = sandbox.try_sh(&dir, "slicetree --json merge").finds(&["outside a c/new"]);
        write(&file, plan("", ONE).replace("'a/'", "['a/', 'c/']"));
        sandbox.sh_in(&dir, &hinted(&refused, "amend"));
        sandbox.json("merge").ok();
        assert_holds(&sandbox, "main", &["c/new +x"]);
    });
}

#[test]
fn a_printed_hint_can_be_pasted_whatever_the_file_is_called() {
    each(["it's $HOME", "x\u{202e}y", "x\u{1b}[1my", "x\ny", "x\ty\\n"], |name| {
        let sandbox = Sandbox::started(&plan("", ONE));
        write(&sandbox.slice("a").join(name), "x\n");
        let refused = sandbox.run("check").exits(1);
        assert!(!refused.stdout.contains(['\u{202e}', '\u{1b}']), "{refused}");
        let hint = refused.stdout.lines().find(|line| line.contains("`kept=")).unwrap();
        sandbox.sh(&commands(hint, "kept=")[0]);
        sandbox.json("check").ok();
    });
}
