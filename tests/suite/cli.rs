//! The command line itself: streams, text, exit statuses and hints.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::common::{BINARY, Outcome, PLAN, Sandbox, read, write};

pub const WRITES: &str = "command = 'echo done; echo new > $SLICETREE_SLICE/new'\n";

pub fn with_two_runs() -> Sandbox {
    let sandbox = Sandbox::started(PLAN);
    write(&sandbox.top.join("second.toml"), "[[slice]]\nname = 'solo'\nfiles = ['a/']\n");
    sandbox.run("start ../second.toml").ok();
    sandbox
}

#[test]
fn a_plan_error_points_into_its_line() {
    let sandbox = Sandbox::new("[[slice]]\nname = 'a'\n\tfile = ['a/']\n");
    assert_eq!(
        sandbox.run("validate").exits(2).stderr,
        "\
error: unknown key `file`
  ┌─ slices.toml:3:2
3 │     file = ['a/']
  │     ^
hint: did you mean `files`?
"
    );
    assert_eq!(sandbox.json("validate").doc()["error"]["location"]["line"], 3);
}

#[test]
fn the_default_plan_is_here_or_else_at_the_top() {
    let sandbox = Sandbox::new(PLAN);
    assert_eq!(sandbox.run("validate -C a --json").doc()["run"], "r");
    write(
        &sandbox.repo.join("a/slices.json"),
        r#"{"name": "near", "slice": [{"name": "x", "files": ["x"]}]}"#,
    );
    assert_eq!(sandbox.json("-C .. -C repo/a validate").doc()["run"], "near");
    assert_eq!(
        sandbox.try_sh(&sandbox.repo, "slicetree --json validate - < a/slices.json").doc()["run"],
        "near"
    );
    sandbox.sh("rm slices.toml");
    sandbox.run("start").exits(2).says("slicetree init");
}

#[test]
fn start_and_open_give_a_pipe_only_names_and_paths() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("echo edited > other.txt");
    let line = |name| format!("{name}\t{}\n", sandbox.slice(name).display());
    assert_eq!(sandbox.run("start --lazy").ok().says("other.txt").stdout, "");
    assert_eq!(sandbox.run("open b").ok().stdout, line("b"));
    assert_eq!(sandbox.run("start").ok().stdout, ["a", "b", "c"].map(line).concat());
}

#[test]
#[cfg(target_os = "linux")]
fn path_and_diff_give_a_pipe_the_exact_bytes() {
    let mut sandbox = Sandbox::new(PLAN);
    let root = sandbox.top.join(OsStr::from_bytes(b"caf\xe9"));
    sandbox.env.push(("SLICETREE_ROOT".into(), root.clone().into()));
    sandbox.json("start").ok();
    let bytes = |args: [&str; 2]| {
        sandbox.command(BINARY, &sandbox.repo).args(args).output().unwrap().stdout
    };
    let path = bytes(["path", "a"]);
    assert!(path.starts_with(root.as_os_str().as_bytes()), "{path:?}");
    write(
        &std::path::Path::new(OsStr::from_bytes(path.trim_ascii_end())).join("a/f.txt"),
        b"\xe9\x1b[2J\n",
    );
    assert!(bytes(["diff", "a"]).ends_with(b"+\xe9\x1b[2J\n"));
}

#[test]
fn status_does_not_let_a_kept_experiment_be_forgotten() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.run("try --name idea -- touch new").ok().says("A new");
    sandbox.run("status").ok().says("r → main").says("`slicetree --run idea status`");
}

#[test]
fn a_landing_says_whether_it_was_tested() {
    for (verify, ending) in [("", ", not tested.\n"), ("verify = 'true'\n", ", tested.\n")] {
        let sandbox = Sandbox::started(&format!("{verify}{PLAN}"));
        sandbox.edit("a", "echo new > a/new");
        let outcome = sandbox.run("merge").ok().says("Landed a on main at ");
        assert!(outcome.stdout.ends_with(ending), "{outcome}");
    }
}

#[test]
fn restore_alone_lists_saves_and_the_command_that_brings_one_back() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.run("restore").ok().says("no saved work");
    write(&sandbox.slice("a").join("a/new"), [b'x'; 2048]);
    sandbox.run("discard a").ok();
    let listing = sandbox.run("restore").ok().says("discarded").says("2.0 KiB");
    sandbox.sh(listing.stderr.split('`').nth(1).unwrap());
    assert_eq!(read(sandbox.slice("a").join("a/new")).len(), 2048);
}

#[test]
fn color_follows_the_flag_and_then_the_environment() {
    let sandbox = Sandbox::started(PLAN);
    for (script, colored) in [
        ("slicetree status", false),
        ("slicetree --color status", true),
        ("CLICOLOR_FORCE=1 slicetree status", true),
        ("CLICOLOR_FORCE=1 NO_COLOR=1 slicetree status", false),
        ("NO_COLOR=1 slicetree status --color always", true),
        ("CLICOLOR_FORCE=1 slicetree status --color=never", false),
        ("slicetree status --color --format markdown", false),
    ] {
        assert_eq!(sandbox.sh(script).contains('\x1b'), colored, "{script}");
    }
}

#[test]
fn a_file_name_cannot_drive_the_terminal() {
    let sandbox = Sandbox::started(PLAN);
    write(&sandbox.slice("a").join("\x1b[2Jstray"), "");
    let outcome = sandbox.run("check -v --color").exits(1).says(r"a added \u{1b}[2Jstray");
    assert!(!outcome.stdout.contains("\x1b[2J"), "{outcome}");
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_status() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo stray > stray");
    for (args, status) in [("check", 1), ("check --json", 1), ("diff", 0), ("--help", 0)] {
        let (_, writer) = std::io::pipe().unwrap();
        let outcome = Outcome::of(
            sandbox.command(BINARY, &sandbox.repo).args(args.split(' ')).stdout(writer),
        );
        assert_eq!(outcome.exits(status).stderr, "");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_is_a_failure() {
    let sandbox = Sandbox::started(PLAN);
    sandbox
        .try_sh(&sandbox.repo, "slicetree status --json > /dev/full")
        .exits(2)
        .says("standard output");
}

#[test]
fn run_tells_a_pipe_its_progress_on_standard_error() {
    let sandbox = Sandbox::new(&format!("{WRITES}{PLAN}"));
    let outcome = sandbox.run("run --no-merge").ok();
    assert!(
        outcome.stderr.contains("a: round 1 of 3") && outcome.stderr.contains("a: passed\n"),
        "{outcome}"
    );
    assert!(!outcome.stdout.contains("a: passed"), "{outcome}");
    let quiet = sandbox.run("run -q").ok();
    assert_eq!(quiet.stdout + &quiet.stderr, "");
}

#[test]
fn completion_knows_commands_runs_and_slices() {
    let sandbox = with_two_runs();
    sandbox.run("completions fish").ok().says("SLICETREE_COMPLETE=fish slicetree --");
    let complete = |line: &str| {
        let answer = sandbox.sh(&format!("SLICETREE_COMPLETE=fish slicetree -- slicetree {line}"));
        let words = answer.lines().filter_map(|line| line.split('\t').next());
        words.filter(|word| !word.starts_with('-')).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(complete("mer"), "merge");
    assert_eq!(complete("status --run ''"), "r second");
    assert_eq!(complete("path ''"), "a b c solo");
    assert_eq!(complete("--run second path ''"), "solo");
    assert_eq!(complete("-C ../repo.r.a sync a --with ''"), "a b c");
    assert_eq!(complete("-C .. path ''"), "");
}

#[test]
fn signatures_are_contracts_that_hold_when_pasted_into_a_plan() {
    let sandbox = Sandbox::new(PLAN);
    write(
        &sandbox.repo.join("a/api.py"),
        "def greet(name: str = \"\\n\") -> str:\n    return name\n",
    );
    write(&sandbox.repo.join("a/out/built.py"), "def ignored():\n    return 1\n");
    let contracts = sandbox.json("-C a signatures .").ok().doc()["contracts"].clone();
    assert_eq!(contracts.as_object().unwrap().keys().collect::<Vec<_>>(), ["a/api.py"]);

    sandbox.sh("slicetree signatures a >> slices.toml; git add -A; git commit -qm Contracts; slicetree start");
    sandbox.run("check").ok();
    sandbox.edit("a", "echo 'def greet(): return 1' > a/api.py");
    sandbox.run("check").exits(1).says("- expected: def greet(");
    sandbox.run("signatures other.txt").exits(2).says("{ text = ");
}
