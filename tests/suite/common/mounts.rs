//! File systems that a test mounts, where no other process sees them.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use super::{Outcome, Sandbox};

/// A file system in the place of all that a sandbox holds.
pub struct Mount(Command);

impl Mount {
    /// `what` has the arguments of `mount`, but for the last.
    pub fn over(sandbox: &Sandbox, what: &str) -> Self {
        sandbox.sh_in(&sandbox.top, &format!("mount {what} \"$PWD\""));
        let mut unmount = sandbox.command("umount", Path::new("/"));
        unmount.arg("--lazy").arg(&sandbox.top);
        Self(unmount)
    }
}

impl Drop for Mount {
    fn drop(&mut self) {
        Outcome::of(&mut self.0);
    }
}

/// Whether this process has its own mounts. If not, it runs the current test in one that has.
pub fn has_own_mounts() -> bool {
    const SIGN: &str = "SLICETREE_TEST_UNSHARED";
    if std::env::var_os(SIGN).is_some() {
        return true;
    }
    let mut unshare = Command::new("unshare");
    unshare.args((!rustix::process::geteuid().is_root()).then_some("--map-root-user"));
    unshare.arg("--mount").arg(std::env::current_exe().unwrap());
    unshare.args(["--exact", "--nocapture", "--include-ignored"]);
    unshare.args(std::thread::current().name()).env(SIGN, "1");
    let mut child = unshare.stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let said: Vec<_> = lines.map(Result::unwrap).inspect(|line| println!("{line}")).collect();
    assert!(child.wait().unwrap().success() && said.concat().contains("1 passed"));
    false
}
