//! `logs`, the times of events, and where a run's time went.

use serde_json::{Value, json};

use super::plan;
use crate::common::Sandbox;

fn two_rounds() -> Sandbox {
    let top = r#"setup = 'echo installed'
verify = 'echo all fine'
command = 'printf "try $SLICETREE_ROUND\033[2J"; sleep 0.2; echo $SLICETREE_ROUND > $SLICETREE_SLICE/new'"#;
    Sandbox::new(&plan(top, &[("a", "verify = 'grep 2 a/new'"), ("b", "")]))
}

#[test]
fn logs_say_slice_round_and_step_also_after_the_run() {
    let sandbox = two_rounds();
    let report = sandbox.json("run").ok();
    assert!(report.slice("a")["time"]["implementer"].as_f64().unwrap() >= 0.4);
    assert!(report.doc()["time"]["implementer"].as_f64().unwrap() >= 0.6);
    assert!(report.doc()["elapsed_seconds"].as_f64().unwrap() >= 0.4);

    let logs = sandbox.json("logs a").ok().doc()["logs"].as_array().unwrap().clone();
    let names = logs.iter().map(|log| log["path"].as_str().unwrap().rsplit('/').next().unwrap());
    assert_eq!(
        Vec::from_iter(names).join(" "),
        "a.setup.log a.1.log a.1.setup.log a.1.verify.log a.2.log a.2.setup.log a.2.verify.log"
    );
    assert_eq!(
        json!([logs[3]["round"], logs[3]["step"], logs[3]["ok"]]),
        json!([1, "verify", false])
    );
    let text =
        sandbox.run("logs").ok().says("==> a, round 1, verify, failed after").says("try 2\n");
    assert!(!text.says("==> the merged result, verify").stdout.contains('\x1b'));
    sandbox.run("logs nobody").exits(2);
}

#[test]
fn following_prints_each_line_once_and_ends_with_the_run() {
    let command =
        "command = 'echo first; until [ -e ~/go ]; do sleep 0.02; done; echo last; touch a/new'";
    let sandbox = Sandbox::new(&plan(command, &[("a", "")]));
    let script = "slicetree run > /dev/null 2>&1 &
        until slicetree logs 2> /dev/null | grep -q first; do sleep 0.05; done
        slicetree logs a --follow > ~/seen &
        until grep -q first ~/seen; do sleep 0.05; done; touch ~/go; wait; cat ~/seen";
    assert_eq!(sandbox.sh(script), "==> a, round 1, implementer <==\nfirst\nlast");
}

#[test]
fn every_step_that_begins_ends_and_every_event_has_its_time() {
    let sandbox = two_rounds();
    sandbox.hook("post-merge", "true");
    let output = sandbox.run("run --events").ok().stdout;
    let mut events =
        Vec::from_iter(output.lines().map(|it| serde_json::from_str::<Value>(it).unwrap()));
    events.pop();
    let mut open = Vec::new();
    for event in &events {
        humantime::parse_rfc3339(event["time"].as_str().unwrap()).unwrap();
        let step = |key: &str| json!([event[key], event["slice"], event["slices"]]);
        match event["event"].as_str().unwrap() {
            "setup" | "round" | "checking" | "verifying" | "merging" | "hook" => {
                open.push(step("event"))
            }
            "ended" => drop(open.remove(open.iter().position(|it| *it == step("step")).unwrap())),
            _ => {}
        }
    }
    assert!(open.is_empty() && events.iter().any(|it| it["ok"] == false), "{output}");
}
