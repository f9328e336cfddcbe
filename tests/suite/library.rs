//! The library, as a program of someone else's uses it.

use slicetree::{Cancel, Coordinator, Error, MergeOptions, Plan, RunOptions, StartOptions};

use crate::common::Sandbox;

const PLAN: &str = r#"
name = "r"
command = "echo done > $SLICETREE_SLICE/new; echo stray > $SLICETREE_SLICE.txt"
slice = [{ name = "a", files = "a/" }, { name = "b", files = "b/" }]
"#;

/// The library runs in the test's own environment, so the repository says who commits.
fn setting() -> (Sandbox, Coordinator, Plan) {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("git config user.name Test; git config user.email test@example.com; git config commit.gpgSign false");
    let coordinator = Coordinator::discover(&sandbox.repo).unwrap();
    (sandbox, coordinator, Plan::from_toml(PLAN).unwrap())
}

#[test]
fn a_run_obeys_its_options() {
    let (sandbox, coordinator, plan) = setting();
    let start = StartOptions::default().into("review".to_owned()).lazy(true);
    let options = RunOptions::default().start(start).drop_outside(true);
    let report = coordinator.run(Some(&plan), &options.clone().no_merge(true)).unwrap();
    assert!(report.ok && report.landed.is_none() && report.trial.is_some(), "{report:?}");
    assert_eq!(sandbox.sh("git branch --list review; git rev-list --count main"), "1");

    assert!(coordinator.run(None, &options).unwrap().ok);
    assert_eq!(sandbox.sh("git diff --name-only main review"), "a/new\nb/new");
}

#[test]
fn feedback_for_no_slice_is_refused() {
    let (sandbox, coordinator, plan) = setting();
    let refused =
        coordinator.run(Some(&plan), &RunOptions::default().feedback("Shorter.".to_owned()));
    assert!(matches!(refused, Err(Error::Refused { .. })), "{refused:?}");
    sandbox.assert_tidy();
}

#[test]
fn cancelling_one_operation_leaves_the_others_alone() {
    let (sandbox, coordinator, _) = setting();
    let plan = Plan::from_toml(&format!("verify = 'test -e ../go || sleep 60'\n{PLAN}")).unwrap();
    coordinator.start(&plan, &StartOptions::default()).unwrap();
    sandbox.edit("a", "echo new > a/new");

    let (cancel, options) = (Cancel::default(), MergeOptions::default());
    let cancellable = coordinator.with_cancel(&cancel).with_events(move |_| cancel.cancel(15));
    assert!(matches!(cancellable.merge(&options), Err(Error::Interrupted(15))));
    sandbox.sh("touch ../go");
    assert!(coordinator.merge(&options).unwrap().landed.is_some_and(|landed| landed.tested));
}
