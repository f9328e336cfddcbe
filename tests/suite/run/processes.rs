//! Children: side by side, within their limits, and never left behind.

use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::{WRITER, calls, plan};
use crate::common::{BINARY, Sandbox, read};

/// Writes half its work and starts a child, a grandchild that ignores SIGTERM and one that leaves the group.
const HANGER: &str = r#"command = '''
echo half > a/new
[ ! -e ../go ] || exit 0
sh -c 'trap "" TERM; sleep 60 & echo $! $$ >> ../pids; wait' &
setsid sh -c 'echo $$ >> ../pids; exec sleep 60' &
echo $$ >> ../pids
until [ $(wc -w < ../pids) = 4 ]; do sleep 0.01; done
touch ../hanging
wait
'''"#;

fn assert_all_ended(sandbox: &Sandbox) {
    let pids = read(sandbox.top.join("pids"));
    assert_eq!(pids.split_whitespace().count(), 4);
    for pid in pids.split_whitespace() {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        assert!(stat.is_empty() || stat.contains(") Z "), "{stat}");
    }
}

#[test]
fn a_timeout_ends_every_descendant_and_keeps_the_work() {
    let sandbox = Sandbox::new(&plan("timeout = '2s'", &[("a", HANGER)]));
    sandbox.json("run").finds(&["command a"]).says("`timeout` of 2s");
    assert_all_ended(&sandbox);
    assert_eq!(sandbox.sh("cat ../repo.r.a/a/new; git rev-list --count HEAD"), "half\n1");
}

#[test]
fn a_signal_ends_every_descendant_and_the_run_resumes() {
    for (signal, status) in
        [(Signal::INT, Some(130)), (Signal::TERM, Some(143)), (Signal::KILL, None)]
    {
        let sandbox =
            Sandbox::new(&plan(WRITER, &[("b", ""), ("a", &format!("after = 'b'\n{HANGER}"))]));
        let mut child = sandbox
            .command(BINARY, &sandbox.repo)
            .arg("run")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let patience = Instant::now() + Duration::from_secs(60);
        while !sandbox.top.join("hanging").exists() {
            assert!(Instant::now() < patience, "the implementer never began");
            std::thread::sleep(Duration::from_millis(10));
        }
        kill_process(Pid::from_child(&child), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), status);
        if status.is_some() {
            assert_all_ended(&sandbox);
        }
        sandbox.json("merge").finds(&["command a"]);

        sandbox.sh("touch ../go; slicetree run");
        assert_all_ended(&sandbox);
        assert_eq!(
            (sandbox.sh("git show HEAD:a/new"), calls(&sandbox)),
            ("half".into(), "b".into())
        );
    }
}

#[test]
fn twenty_slices_run_at_once_each_with_ports_of_its_own() {
    // Each waits until all have begun.
    let command = "timeout = 60\ncommand = 'seq $SLICETREE_PORT $SLICETREE_PORT_LAST >> ../ports; until [ $(wc -l < ../ports) = 200 ]; do sleep 0.1; done'";
    let names: Vec<_> = (0..20).map(|n| format!("s{n}")).collect();
    let sandbox = Sandbox::new(&plan(
        command,
        &names.iter().map(|name| (name.as_str(), "")).collect::<Vec<_>>(),
    ));
    sandbox.json("run").ok();
    assert_eq!(sandbox.sh("sort -u ../ports | wc -l"), "200");
    sandbox.assert_tidy();
}

#[test]
fn jobs_limits_how_many_run_at_once() {
    let sandbox = Sandbox::new(&plan(
        "rounds = 1\ncommand = 'mkdir ../busy && sleep 0.1 && rmdir ../busy'",
        &[("a", ""), ("b", ""), ("c", "")],
    ));
    sandbox.json("run --jobs 1").ok();
}

#[test]
fn output_goes_to_a_log_and_only_its_end_to_the_report() {
    let sandbox =
        Sandbox::new(&plan("command = 'yes | head -c 50000000; echo the end'", &[("a", "")]));
    let slice = sandbox.json("run").ok().slice("a");
    let last_words = slice["last_words"].as_str().unwrap();
    assert!(last_words.len() < 4096 && last_words.ends_with("y\nthe end"));
    assert_eq!(std::fs::metadata(slice["log"].as_str().unwrap()).unwrap().len(), 50_000_008);
}
