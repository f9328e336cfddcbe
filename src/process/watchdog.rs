//! A shell that outlives a killed slicetree just long enough to end a job and note the time.

use std::io::{Cursor, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use crate::error::{At, Result};
use crate::system::files;

/// It reads the job's process group. The second `read` ends when slicetree does.
const SCRIPT: &str = r#"read -r group && { read -r _; kill -s KILL -- "-$group" || kill -s KILL "$group"; echo >>"$0"; }"#;

pub(super) struct Watchdog(Child);

impl Watchdog {
    /// Watches the process that `job` will start.
    pub fn start(alive_file: &Path, job: &mut Command) -> Result<Self> {
        files::write(alive_file, "")?;
        let mut command = super::shell(SCRIPT);
        command.arg(alive_file).current_dir("/").process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let watchdog = command.spawn().map(Self).at("/bin/sh")?;
        if let Some(input) = &watchdog.0.stdin {
            write_id_before_exec(job, input.as_fd().try_clone_to_owned().at("/bin/sh")?);
        }
        Ok(watchdog)
    }
}

/// Has the job write its own id before it does anything, since slicetree may not live to tell it.
#[allow(unsafe_code)]
fn write_id_before_exec(job: &mut Command, pipe: OwnedFd) {
    let write_id = move || {
        let mut line = Cursor::new([0; 16]);
        writeln!(line, "{}", std::process::id())?;
        rustix::io::write(&pipe, &line.get_ref()[..line.position() as usize])?;
        Ok(())
    };
    // SAFETY: It formats a number on the stack and makes system calls, with no allocation or lock.
    unsafe { job.pre_exec(write_id) };
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;

    use super::*;

    #[test]
    fn a_job_is_ended_though_slicetree_did_nothing_after_starting_it() {
        let alive_file = tempfile::NamedTempFile::new().unwrap();
        let mut job = super::super::shell("exec sleep 30");
        let mut watchdog = Watchdog::start(alive_file.path(), job.process_group(0)).unwrap();
        let mut child = job.spawn().unwrap();
        drop(job);
        // This closes its input, as the end of slicetree would.
        watchdog.0.wait().unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(9));
        assert_eq!(std::fs::read(alive_file.path()).unwrap(), b"\n");
    }
}
