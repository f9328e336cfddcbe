//! Running slicetree under `stepper.c`, which stops it at a chosen write.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use crate::common::{BINARY, Outcome, Sandbox, compile, read};

pub const KILLED: i32 = 137;

static STEPPER: LazyLock<PathBuf> = LazyLock::new(|| compile("tests/suite/crash/stepper.c", &[]));

/// What happens to a command. Steps count from 1.
#[derive(Clone, Copy, Debug)]
pub enum Upset<'a> {
    None,
    KillAt(usize),
    KillAfter(Duration),
    ScriptAt(usize, &'a str),
}

/// Runs slicetree in the repository. Gives its outcome and the steps that it made.
pub fn run(sandbox: &Sandbox, args: &str, upset: Upset<'_>) -> (Outcome, Vec<String>) {
    let (step, time, script) = match upset {
        Upset::None => (0, 0, ""),
        Upset::KillAt(step) => (step, 0, ""),
        Upset::KillAfter(time) => (0, time.as_micros().max(1), ""),
        Upset::ScriptAt(step, script) => (step, 0, script),
    };
    let scratch = tempfile::tempdir().unwrap();
    let log = scratch.path().join("steps");
    let mut command = sandbox.command(&*STEPPER, &sandbox.repo);
    command.env("TMPDIR", scratch.path()).arg(&log);
    command.args([&step.to_string(), &time.to_string(), script, BINARY]);
    let outcome = Outcome::of(command.args(shlex::split(args).unwrap()));
    (outcome, read(log).lines().map(String::from).collect())
}
