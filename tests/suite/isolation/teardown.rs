//! `teardown` runs before a worktree goes, by whatever road, and no process outlives its worktree.

use std::fs;

use rustix::process::Signal;

use crate::common::{Sandbox, read, write_script};
use crate::crash::stepper::{self, KILLED, Upset};
use crate::life_cycle::live::{Live, await_end, release, with_holds};

/// Detaches, stays in the worktree, and ends with the sandbox at the latest. `$1` is its first line.
const DAEMON: &str = r#"ready=$(mktemp ~/ready.XXXXXX)
setsid sh -c "${1:-:}"'; echo $$ >> ~/daemons; rm "$0"; while [ -e ~/daemon ]; do sleep 0.05; done' \
    "$ready" > /dev/null 2>&1 &
while [ -e "$ready" ]; do sleep 0.01; done"#;
/// Adds a line with `$1`, the folder and the port to `~/calls`.
const LOG: &str = r#"echo "$1 ${PWD##*/} $SLICETREE_PORT" >> ~/calls"#;

const SERVICE: &str = "setup = '~/log up; ~/daemon'\nteardown = '~/log down'";
/// Adds, changes and deletes what is tracked, untracked and ignored.
const WRECKER: &str = "setup = '~/log up; ~/daemon'
teardown = '''git clean -fdxq; echo junk > a/f.txt; echo junk > a/junk; echo junk > notes.log
rm -f other.txt; ~/log down'''";
const WORK: &str = "mkdir out; for f in a/f.txt a/new notes.log out/data; do echo work > $f; done";

fn sandbox(top: &str, slices: &[&str]) -> Sandbox {
    let slice = |name: &&str| format!("[[slice]]\nname = '{name}'\nfiles = '{name}/'\n");
    let slices: String = slices.iter().map(slice).collect();
    let sandbox = with_holds(&format!("name = 'r'\n{top}\n{slices}"));
    write_script(&sandbox.top.join("home/daemon"), DAEMON);
    write_script(&sandbox.top.join("home/log"), LOG);
    sandbox.sh("touch ~/calls ~/daemons");
    sandbox
}

fn started(top: &str) -> Sandbox {
    let sandbox = sandbox(top, &["a"]);
    sandbox.json("start").ok();
    sandbox
}

/// The folder and port of each call of `~/log` with this word, sorted.
fn calls(sandbox: &Sandbox, word: &str) -> Vec<String> {
    let calls = read(sandbox.top.join("home/calls"));
    let mut calls: Vec<_> =
        calls.lines().filter_map(|line| Some(line.strip_prefix(word)?.to_owned())).collect();
    calls.sort();
    calls
}

fn living_daemons(sandbox: &Sandbox) -> usize {
    let is_alive = |pid: &&str| {
        fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
    };
    read(sandbox.top.join("home/daemons")).lines().filter(is_alive).count()
}

/// Asserts that there were this many `setup`s, each with one `teardown`, and that no daemon is left.
#[track_caller]
fn assert_torn_down(sandbox: &Sandbox, count: usize) {
    assert_eq!(calls(sandbox, "up").len(), count);
    assert_eq!(calls(sandbox, "down"), calls(sandbox, "up"));
    assert_eq!(living_daemons(sandbox), 0);
}

/// Asserts that the worktree of `a` holds [`WORK`] and nothing of [`WRECKER`]'s.
#[track_caller]
fn assert_has_work(sandbox: &Sandbox) {
    let files = sandbox.edit("a", "cat a/f.txt a/new notes.log out/data other.txt; ls a");
    assert_eq!(files, "work\nwork\nwork\nwork\nother\nf.txt\nnew");
}

#[test]
fn it_runs_once_on_every_road() {
    let roads = [
        "slicetree start; echo a > ../repo.r.a/a/new; slicetree merge",
        "slicetree start; slicetree merge",
        "slicetree start; slicetree discard",
        "slicetree start; slicetree clean",
        "slicetree run",
    ];
    for road in roads {
        let sandbox = sandbox(&format!("{SERVICE}\ncommand = 'true'"), &["a", "b"]);
        sandbox.sh(road);
        assert_torn_down(&sandbox, 2);
        sandbox.assert_tidy();
        assert_eq!(sandbox.sh("find .git/slicetree/saved -name worktree"), "", "{road}");
    }
}

#[test]
fn it_follows_a_setup_that_failed() {
    let sandbox = sandbox("setup = '~/log up; ~/daemon; false'\nteardown = '~/log down'", &["a"]);
    sandbox.json("start").finds(&["command a"]);
    assert_torn_down(&sandbox, 1);
    sandbox.assert_tidy();
}

#[test]
fn with_no_setup_it_is_due_where_a_command_ran_and_a_slice_may_have_its_own() {
    let sandbox = sandbox("teardown = '~/log plan'", &["a", "b", "c"]);
    sandbox.sh(r#"echo "teardown = '~/log own'" >> slices.toml; slicetree start
        slicetree exec b -- true; slicetree exec c -- true; slicetree discard"#);
    assert_eq!(sandbox.sh("cut -d' ' -f1,2 ~/calls | sort"), "own repo.r.c\nplan repo.r.b");
}

#[test]
fn a_spare_is_not_due() {
    let sandbox = sandbox("teardown = '~/log down'", &["a"]);
    sandbox.sh("git config slicetree.spareMinFiles 1");
    sandbox.sh(
        "slicetree start; slicetree exec a -- true; slicetree discard; ls .git/slicetree/spares/*",
    );
    sandbox.sh("slicetree start; slicetree discard");
    assert_eq!(calls(&sandbox, "down").len(), 1);
}

#[test]
fn teardowns_run_side_by_side() {
    let both = "~/log down; until [ $(grep -c down ~/calls) = 2 ]; do sleep 0.01; done";
    let sandbox =
        sandbox(&format!("timeout = 30\nsetup = 'true'\nteardown = '{both}'"), &["a", "b"]);
    sandbox.json("start").ok();
    assert!(!sandbox.json("discard").ok().stdout.contains("`teardown`"));
    assert_eq!(calls(&sandbox, "down").len(), 2);
}

#[test]
fn one_that_fails_or_hangs_or_wrecks_git_stops_nothing() {
    let cases = [
        ("teardown = 'echo no such container; false'", "no such container"),
        ("timeout = '3s'\nteardown = 'sleep 60'", "`timeout` of 3s"),
        ("teardown = 'slicetree status && slicetree discard'", "is for whoever runs the plan"),
        ("teardown = 'echo > \"$SLICETREE_WORKTREE/index\"'", "its folder is kept"),
    ];
    for (teardown, note) in cases {
        let sandbox = started(&format!("setup = '~/daemon'\n{teardown}"));
        sandbox.edit("a", "echo a > a/new");
        sandbox.json("merge").ok().says(note);
        assert_eq!((sandbox.sh("cat a/new"), living_daemons(&sandbox)), ("a".into(), 0));
        sandbox.assert_tidy();
    }
}

#[test]
fn what_it_writes_neither_lands_nor_harms_the_save() {
    for (command, back, landed) in
        [("merge", "undo", "a/f.txt\na/new"), ("discard", "restore a", "")]
    {
        let sandbox = started(WRECKER);
        sandbox.edit("a", WORK);
        sandbox.json(command).ok();
        assert_torn_down(&sandbox, 1);
        sandbox.assert_tidy();
        assert_eq!(sandbox.sh("git diff --name-only $(git rev-list --max-parents=0 main)"), landed);
        sandbox.json(back).ok();
        assert_has_work(&sandbox);
    }
}

#[test]
fn what_someone_else_writes_while_it_runs_is_kept() {
    let sandbox = started("setup = 'true'\nteardown = '~/hold down'");
    sandbox.edit("a", WORK);
    let live = Live::held(&sandbox, "merge", &["down"]);
    sandbox.sh("mkdir ~/old; echo older > ~/old/file; touch -d 2001-01-01 ~/old/file");
    sandbox.edit("a", "echo late > a/late; echo late > notes.log; mv ~/old out/");
    release(&sandbox, "down");
    let outcome = live.outcome().ok().says("after-teardown");
    sandbox.assert_tidy();

    let text = outcome.to_string();
    let commit = text.split("; commit ").nth(1).unwrap().split(' ').next().unwrap();
    assert_eq!(sandbox.sh(&format!("git gc -q --prune=now; git show {commit}:a/late")), "late");
    let kept = "cd .git/slicetree/saved/*/after-teardown; grep -r . * | sort";
    assert_eq!(sandbox.sh(kept), "notes.log:late\nout/old/file:older");
    assert_eq!(sandbox.sh("ls a"), "f.txt\nnew");
}

#[test]
fn a_worktree_that_stays_keeps_its_service() {
    let sandbox = started(SERVICE);
    sandbox.sh("git worktree lock ../repo.r.a");
    sandbox.json("discard").ok().says("stays");
    sandbox.sh("git worktree unlock ../repo.r.a; echo a > ../repo.r.a/a/new");
    sandbox.hook("pre-commit", "~/hold commit");
    let live = Live::held(&sandbox, "merge", &["commit"]);
    sandbox.edit("a", "echo late > a/late");
    release(&sandbox, "commit");
    live.outcome().ok().says("more was written in it meanwhile");
    assert!(!calls(&sandbox, "down").iter().any(|call| call.contains("repo.r.a")));
    assert_eq!(living_daemons(&sandbox), 1);

    sandbox.json("merge").ok();
    assert_torn_down(&sandbox, 3);
}

#[test]
fn a_worktree_that_was_removed_by_hand_loses_its_processes() {
    for removal in ["rm -rf ../repo.r.a", "git worktree remove --force ../repo.r.a"] {
        let sandbox = started(SERVICE);
        sandbox.sh(removal);
        sandbox.json("discard").ok();
        assert_eq!(living_daemons(&sandbox), 0, "{removal}");
    }
}

#[test]
fn no_service_of_one_verify_meets_the_next() {
    let verify = r#"verify = '[ $(grep -c "^up.*_verify" ~/calls) = $(($(grep -c "^down" ~/calls) + 1)) ] && ~/log lone; [ ! -e b/bad ]'"#;
    let sandbox = sandbox(&format!("{SERVICE}\n{verify}"), &["a", "b"]);
    sandbox.sh("slicetree start; touch ../repo.r.a/a/new ../repo.r.b/b/bad");
    sandbox.json("merge").finds(&["verify b"]);
    let verifies = calls(&sandbox, "lone");
    assert!(verifies.len() > 1);
    assert_eq!((calls(&sandbox, "down"), living_daemons(&sandbox)), (verifies.clone(), 2));
    sandbox.json("discard").ok();
    assert_torn_down(&sandbox, verifies.len() + 2);
}

#[test]
fn a_scratch_worktree_is_torn_down_on_a_signal_or_by_the_next_command() {
    for (signal, discards) in [(Signal::TERM, false), (Signal::KILL, false), (Signal::KILL, true)] {
        let sandbox = started(&format!("{SERVICE}\nverify = 'exec ~/hold verify'"));
        sandbox.edit("a", "echo a > a/new");
        let live = Live::held(&sandbox, "check --verify", &["verify"]);
        sandbox.json(if discards { "discard" } else { "status" }).ok();
        assert_eq!(calls(&sandbox, "down").len(), usize::from(discards));
        live.signal(signal);
        live.outcome();
        if signal == Signal::KILL {
            sandbox.json("status");
        }
        await_end(&sandbox, "verify");
        assert_eq!(calls(&sandbox, "down").len(), 1 + usize::from(discards));
        assert_eq!(living_daemons(&sandbox), usize::from(!discards));
    }
}

#[test]
fn a_signal_lets_it_finish() {
    let sandbox = started("setup = '~/log up'\nteardown = '~/hold down; ~/log down'");
    let live = Live::held(&sandbox, "discard", &["down"]);
    live.signal(Signal::TERM);
    release(&sandbox, "down");
    live.outcome();
    assert_torn_down(&sandbox, 1);
    sandbox.assert_tidy();
}

#[test]
fn a_daemon_gets_sigterm_and_then_sigkill_with_no_teardown_too() {
    let sandbox = sandbox("", &["a", "b"]);
    sandbox.sh(r#"slicetree start
        slicetree exec a -- ~/daemon 'trap "echo last words > a/last; ~/log term; exit" TERM'
        slicetree exec a -- ~/daemon 'trap "" TERM'
        slicetree exec a -- ~/daemon '(while [ -e ~/daemon ]; do echo >> a/busy; done &)'
        slicetree exec b -- ~/daemon"#);
    sandbox.json("discard a").ok().says("ended what the commands of a left running");
    assert_eq!((calls(&sandbox, "term").len(), living_daemons(&sandbox)), (1, 1));
    assert!(!sandbox.slice("a").exists());
    let saved = "git show $(git for-each-ref --format='%(refname)' refs/slicetree/saved)^2:a/last";
    assert_eq!(sandbox.sh(saved), "last words");
}

#[test]
fn a_daemon_of_try_ends_with_it() {
    let sandbox = sandbox("", &["a"]);
    sandbox.sh("slicetree try -- ~/daemon; [ -s ~/daemons ]");
    assert_eq!(living_daemons(&sandbox), 0);
    sandbox.assert_tidy();
}

#[test]
fn a_daemon_with_no_environment_is_known_by_its_mounts() {
    let sandbox = started("setup = 'true'");
    let mount = r#"f=$(git rev-parse --git-dir)/commondir; mount --bind "$f" "$f"; ~/daemon"#;
    sandbox.edit("a", &format!("unshare -rm sh -ec '{mount}'; cd ~; ~/daemon"));
    assert_eq!(living_daemons(&sandbox), 2);
    sandbox.json("discard").ok();
    assert_eq!(living_daemons(&sandbox), 1);
}

#[test]
fn a_command_that_is_attended_and_the_caller_are_left_running() {
    let sandbox = started(&format!("confine = false\n{SERVICE}"));
    let shell = Live::held(&sandbox, "exec a -- sh -c '~/hold shell; exit 7'", &["shell"]);
    sandbox.json("clean").ok().says("a process is using");
    sandbox.json("discard").ok().says("its folder is kept");
    assert_torn_down(&sandbox, 1);
    release(&sandbox, "shell");
    shell.outcome().exits(7);

    sandbox.sh("slicetree start");
    let detached = "cd ../repo; (sleep 0.1; env -u SLICETREE_WORKTREE slicetree discard) | cat; exec ~/hold after";
    sandbox.sh(&format!("slicetree exec a -- ~/daemon 'true'; slicetree exec a -- setsid -f sh -c '{detached}' > /dev/null 2>&1"));
    sandbox.sh("timeout 30 sh -c 'until [ -e ~/after.pid ]; do sleep 0.01; done'");
    assert_torn_down(&sandbox, 2);
}

#[test]
fn after_a_kill_in_it_the_next_command_finishes_and_keeps_later_work() {
    let top = WRECKER.replace("~/log down", "~/hold down; ~/log down");
    let sandbox = started(&top);
    sandbox.edit("a", WORK);
    drop(Live::held(&sandbox, "merge", &["down"]));
    await_end(&sandbox, "down");
    release(&sandbox, "down");
    sandbox.edit("a", "echo late > a/late; echo late > late.log");
    sandbox.json("status");
    assert_torn_down(&sandbox, 1);
    sandbox.assert_tidy();
    sandbox.sh("git log --all --full-history --oneline -- a/late | grep .; grep -r late .git/slicetree/saved/*/after-teardown*");
    sandbox.json("undo").ok();
    assert_has_work(&sandbox);
}

#[test]
fn a_kill_at_any_step_loses_nothing_and_leaves_nothing() {
    let prepared = || {
        let sandbox = started(&format!("{WRECKER}\nverify = 'true'"));
        sandbox.edit("a", WORK);
        sandbox
    };
    for (command, back, samples) in [("merge", "undo", 10), ("discard", "restore a", 6)] {
        let (outcome, steps) = stepper::run(&prepared(), command, Upset::None);
        outcome.ok();
        let stride = if crate::crash::is_long() { 1 } else { steps.len() / samples };
        for step in (1..steps.len()).step_by(stride) {
            let sandbox = prepared();
            let (outcome, _) = stepper::run(&sandbox, command, Upset::KillAt(step));
            println!("{command} killed at {step}: {}", steps[step - 1]);
            if outcome.code == Some(KILLED) {
                sandbox.json(command);
            }
            let downs = calls(&sandbox, "down");
            assert!(downs.len() >= calls(&sandbox, "up").len());
            assert!(calls(&sandbox, "up").iter().all(|call| downs.contains(call)));
            assert_eq!(living_daemons(&sandbox), 0);
            sandbox.assert_tidy();
            assert_eq!(sandbox.sh("git log --oneline main -- a/junk; cat other.txt"), "other");
            sandbox.json(back).ok();
            assert_has_work(&sandbox);
        }
    }
}
