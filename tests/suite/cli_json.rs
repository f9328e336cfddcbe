//! `--json` and `--events`: exactly one document, true to the published schema, whatever happens.

use serde_json::{Value, json};

use crate::cli::{WRITES, with_two_runs};
use crate::cli_schema::{assert_document, assert_event};
use crate::common::{PLAN, Sandbox, write};

/// Runs with `--json`, and holds the one document against the schema.
#[track_caller]
fn document(sandbox: &Sandbox, args: &str, status: i32) -> Value {
    let document = sandbox.json(args).exits(status).doc();
    assert_document(&document);
    document
}

#[test]
fn every_command_prints_a_document_that_meets_the_schema() {
    let sandbox = Sandbox::new(&format!("{WRITES}verify = 'true'\n{PLAN}"));
    write(&sandbox.top.join("lib.rs"), "pub fn f() { g() }");
    let passes = |commands: &[&str]| {
        commands
            .iter()
            .for_each(|args| assert_eq!(document(&sandbox, args, 0)["ok"], true, "{args}"))
    };
    passes(&[
        "status",
        "init ../new.toml",
        "validate",
        "start --lazy",
        "open a",
        "open b",
        "path a",
        "brief a",
    ]);
    passes(&[
        "signatures ../lib.rs",
        "completions bash",
        "man ../man",
        "amend",
        "exec a -- echo hello",
    ]);

    sandbox.edit("a", "mv a/f.txt a/g.txt; echo a > shared.txt");
    sandbox.edit("b", "echo b > shared.txt; echo stray > stray");
    let findings = document(&sandbox, "check", 1)["findings"].clone();
    assert!(findings[1]["conflict"]["hunks"][0].is_object(), "{findings}");

    passes(&[
        "diff",
        "discard b",
        "restore",
        "restore b",
        "exec b -- git checkout shared.txt",
        "exec b -- rm stray",
    ]);
    passes(&[
        "sync a",
        "check --verify",
        "run --no-merge",
        "merge --dry-run",
        "merge",
        "undo",
        "adopt c main",
        "clean",
    ]);
    passes(&["try -- touch tried", "status", "discard"]);
}

#[test]
fn a_failure_is_one_document_with_a_kind_and_a_hint() {
    let sandbox = with_two_runs();
    for (args, kind, hint) in [
        ("merg", "usage", "merge"),
        ("path", "usage", "path <SLICE>"),
        ("run --jobs 0", "usage", "--help"),
        ("run --feedback notes.md", "usage", "--slice"),
        ("run - --slice a --feedback -", "usage", "in a file"),
        ("validate missing.toml", "plan", "slicetree init"),
        ("-C .. status", "not-a-repository", "-C DIR"),
        ("-C nowhere status", "io", "spelling"),
        ("check", "several-runs", "`--run r`"),
        ("--run secnod check", "unknown", "did you mean `second`?"),
        ("--run r path zzz", "unknown", "a, b and c"),
        ("init", "refused", "edit it"),
    ] {
        let error = &document(&sandbox, args, 2)["error"];
        assert_eq!(error["kind"], kind, "{args}: {error}");
        assert!(error["hint"].as_str().unwrap().contains(hint), "{args}: {error}");
        let text = sandbox.run(args).exits(2);
        assert!(text.stdout.is_empty() && text.stderr.starts_with("error: "), "{text}");
    }
}

#[test]
fn a_usage_mistake_is_answered_in_the_format_asked_for() {
    let sandbox = Sandbox::empty("");
    for args in
        ["merge --nope --json", "--nope --format json", "--format=json", "run --nope --events"]
    {
        assert_eq!(sandbox.run(args).exits(2).doc()["error"]["kind"], "usage");
    }
    assert_eq!(sandbox.run("exec --nope -- tool --json").exits(2).stdout, "");
}

#[test]
fn status_answers_with_no_run_and_with_several() {
    let idle = Sandbox::new(PLAN);
    assert_eq!(idle.run("status").ok().stdout, "No run is active.\n");
    assert_eq!(document(&idle, "status", 0)["runs"], json!([]));

    let sandbox = with_two_runs();
    let runs = document(&sandbox, "status", 0)["runs"].clone();
    assert_eq!([&runs[0]["run"], &runs[1]["run"]], ["r", "second"]);
    sandbox.run("status").ok().says("r → main").says("second → main");
    assert_eq!(document(&sandbox, "status --run second", 0)["run"], "second");
}

#[test]
fn exec_and_try_pass_on_the_status_and_keep_output_out_of_json() {
    let sandbox = Sandbox::started(PLAN);
    assert_eq!(
        sandbox.run("exec a -- sh -c 'echo $0; exit 7' --color").exits(7).stdout,
        "--color\n"
    );
    for command in ["exec a", "try"] {
        let outcome = sandbox.json(&format!("{command} -- sh -c 'echo hello; exit 7'")).exits(7);
        assert_eq!(
            (&outcome.doc()["exit_status"], outcome.stderr.as_str()),
            (&json!(7), "hello\n")
        );
    }
}

#[test]
fn events_are_json_lines_that_end_with_the_report() {
    let command = "command = 'rm -f stray; touch $SLICETREE_SLICE/new; [ $SLICETREE_ROUND = 2 ] || touch stray'\n";
    let sandbox = Sandbox::new(&format!("{command}setup = 'true'\nverify = 'true'\n{PLAN}"));
    let outcome = sandbox.run("run --events").ok();
    let mut lines: Vec<Value> =
        outcome.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let report = lines.pop().unwrap();
    assert_document(&report);
    assert_eq!(report["landed"]["slices"], json!(["a", "b", "c"]));
    lines.iter().for_each(assert_event);
    for name in
        ["started", "setup", "round", "checking", "sent-back", "passed", "verifying", "merging"]
    {
        assert!(lines.iter().any(|line| line["event"] == name), "no {name} in {outcome}");
    }
}

#[test]
fn a_signal_gives_its_status_and_still_one_document() {
    let sandbox =
        Sandbox::new(&format!("command = 'kill -TERM $(cat \"$HOME/pid\"); sleep 60'\n{PLAN}"));
    let outcome = sandbox
        .try_sh(&sandbox.repo, "echo $$ > ~/pid; exec slicetree run --json --jobs 1")
        .exits(143);
    assert_eq!(outcome.doc()["error"]["kind"], "interrupted");
}
