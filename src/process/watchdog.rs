//! A shell that outlives a killed slicetree just long enough to end a job and note the time.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Stdio};

use rustix::process::Pid;

use crate::error::{At, Result};
use crate::system::files;

/// It reads the job's process group. The second `read` ends when slicetree does.
const SCRIPT: &str = r#"read -r group && { read -r _; kill -s KILL -- "-$group" || kill -s KILL "$group"; echo >>"$0"; }"#;

pub(super) struct Watchdog(Child);

impl Watchdog {
    pub fn start(alive_file: &Path) -> Result<Self> {
        files::write(alive_file, "")?;
        let mut command = super::shell(SCRIPT);
        command.arg(alive_file).current_dir("/").process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        command.spawn().map(Self).at("/bin/sh")
    }

    pub fn watch(&mut self, group: Pid) {
        // Without the watchdog, the heartbeat still tells the time.
        let _ = self.0.stdin.as_mut().map(|input| input.write_all(format!("{group}\n").as_bytes()));
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}
