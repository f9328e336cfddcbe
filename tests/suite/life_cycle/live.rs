//! Commands in the background, and a way to hold their children at a known point.

use std::fs::{self, File};
use std::process::{Child, Output};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::NamedTempFile;

use crate::common::{BINARY, Outcome, Sandbox, read, write, write_script};

/// How long to wait for what a sound program does at once.
const PATIENCE: Duration = Duration::from_secs(30);

/// It also ends with its sandbox, so that a failed test leaves no process.
const HOLD: &str = r#"echo $$ > ~/"$1.new" && mv ~/"$1.new" ~/"$1.pid"
while [ -e "$0" ] && [ ! -e ~/"$1.go" ]; do sleep 0.05; done"#;

/// A sandbox in which `~/hold NAME` waits for [`release`].
pub fn with_holds(plan: &str) -> Sandbox {
    let sandbox = Sandbox::new(plan);
    write_script(&sandbox.top.join("home/hold"), HOLD);
    sandbox
}

pub fn release(sandbox: &Sandbox, name: &str) {
    write(&sandbox.top.join(format!("home/{name}.go")), "");
}

pub fn was_held(sandbox: &Sandbox, name: &str) -> bool {
    sandbox.top.join(format!("home/{name}.pid")).exists()
}

/// Waits until the process that was held under this name is gone.
#[track_caller]
pub fn await_end(sandbox: &Sandbox, name: &str) {
    let pid = read(sandbox.top.join(format!("home/{name}.pid")));
    let has_ended = || {
        fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
            .map_or(true, |stat| stat.contains(") Z "))
    };
    assert!(comes_true(has_ended), "{name} was never ended");
}

fn comes_true(mut condition: impl FnMut() -> bool) -> bool {
    let limit = Instant::now() + PATIENCE;
    while !condition() {
        if Instant::now() > limit {
            return false;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}

/// A slicetree in the background, which is killed if the test ends first.
pub struct Live<'a> {
    sandbox: &'a Sandbox,
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl<'a> Live<'a> {
    pub fn start(sandbox: &'a Sandbox, args: &str) -> Self {
        // Files and not pipes, which an orphan would keep open.
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let stream = |file: &NamedTempFile| -> File { file.reopen().unwrap() };
        let mut command = sandbox.command(BINARY, &sandbox.repo);
        command.args(shlex::split(args).unwrap()).stdout(stream(&stdout)).stderr(stream(&stderr));
        Self { sandbox, child: command.spawn().unwrap(), stdout, stderr }
    }

    /// Starts it, and waits until it is held under each of these names.
    #[track_caller]
    pub fn held(sandbox: &'a Sandbox, args: &str, names: &[&str]) -> Self {
        let mut live = Self::start(sandbox, args);
        for name in names {
            live.await_hold(name);
        }
        live
    }

    #[track_caller]
    pub fn await_hold(&mut self, name: &str) {
        self.await_that(name, |live| was_held(live.sandbox, name));
    }

    #[track_caller]
    pub fn await_stdout(&mut self, text: &str) {
        self.await_that(text, |live| read(&live.stdout).contains(text));
    }

    #[track_caller]
    pub fn await_stderr(&mut self, text: &str) {
        self.await_that(text, |live| read(&live.stderr).contains(text));
    }

    #[track_caller]
    fn await_that(&mut self, what: &str, condition: impl Fn(&Self) -> bool) {
        comes_true(|| condition(self) || self.has_ended());
        assert!(condition(self), "{what:?} never came\n{}", self.printed());
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for its end.
    #[track_caller]
    pub fn outcome(mut self) -> Outcome {
        assert!(comes_true(|| self.has_ended()), "it never ended\n{}", self.printed());
        let [stdout, stderr] = [&self.stdout, &self.stderr].map(|file| fs::read(file).unwrap());
        Output { status: self.child.wait().unwrap(), stdout, stderr }.into()
    }

    fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    fn printed(&self) -> String {
        read(&self.stdout) + &read(&self.stderr)
    }
}

impl Drop for Live<'_> {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
