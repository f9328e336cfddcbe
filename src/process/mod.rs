//! Children: their logs, their time limits, and making sure that none outlives its job.

mod cancel;
pub(crate) mod environment;

use std::fs::File;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::error::{At, Error, Result};
use crate::system::{files, platform, unique};
pub use cancel::Cancel;

/// Marks every descendant of a job, so that one which left the process group is still found.
const MARK: &str = "SLICETREE_JOB";
/// How long a child has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

/// A command that runs unattended, in a process group of its own, with its output in a log.
pub(crate) struct Job {
    pub command: Command,
    pub log: PathBuf,
    pub input: Option<PathBuf>,
    pub timeout: Option<Duration>,
    pub mark: String,
}

/// Why a job did not succeed.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub timed_out: bool,
    /// Completes "the command …".
    pub how: String,
    /// The end of its log.
    pub output: String,
}

/// A line of the plan, run as the shell reads it.
pub(crate) fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", "--", script]);
    command
}

impl Job {
    pub fn new(command: Command, log: PathBuf) -> Self {
        Self { command, log, input: None, timeout: None, mark: unique() }
    }

    pub fn run(mut self, cancel: &Cancel) -> Result<Result<(), Failure>> {
        cancel.listen()?;
        files::make_parent(&self.log)?;
        let log = File::create(&self.log).at(&self.log)?;
        let input = self.input.as_ref().map(|path| File::open(path).at(path)).transpose()?;
        self.command.stdin(input.map_or_else(Stdio::null, Stdio::from));
        self.command.stdout(log.try_clone().at(&self.log)?).stderr(log);
        self.command.env(MARK, &self.mark).process_group(0);
        let program = PathBuf::from(self.command.get_program());

        let status = runtime()?.block_on(async {
            let mut child = tokio::process::Command::from(self.command).spawn().at(&program)?;
            let group = child.id().and_then(|id| Pid::from_raw(id as i32));
            // The group may be gone already, which is the aim.
            let signal_group = |signal| group.map(|group| kill_process_group(group, signal));
            let status = tokio::select! {
                status = child.wait() => Some(status.at(&program)?),
                () = tokio::time::sleep(self.timeout.unwrap_or(Duration::MAX)) => None,
                _ = cancel.wait() => None,
            };
            if status.is_none() {
                signal_group(Signal::TERM);
                let _ = tokio::time::timeout(GRACE, child.wait()).await;
            }
            signal_group(Signal::KILL);
            if status.is_none() {
                end_marked(&self.mark)?;
                child.wait().await.at(&program)?;
            }
            Ok::<_, Error>(status)
        })?;
        cancel.check()?;

        let how = match status.map(exit_code) {
            Some(0) => return Ok(Ok(())),
            Some(code) => format!("exited with status {code}"),
            None => format!(
                "was stopped at its `timeout` of {}",
                humantime::format_duration(self.timeout.unwrap_or_default())
            ),
        };
        Ok(Err(Failure { timed_out: status.is_none(), how, output: files::tail(&self.log)? }))
    }
}

/// Ends whatever is left of the job with this mark.
pub(crate) fn end_marked(mark: &str) -> Result<()> {
    // A process can fork while the list is read, so read it until it is empty.
    for _ in 0..200 {
        let left = platform::processes_marked(&format!("{MARK}={mark}"))?;
        if left.is_empty() {
            break;
        }
        for pid in left.into_iter().filter_map(Pid::from_raw) {
            let _ = kill_process(pid, Signal::KILL);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(())
}

/// Runs a command on the caller's terminal and gives its status as a shell would.
pub(crate) fn run_attached(command: Command, cancel: &Cancel) -> Result<i32> {
    cancel.listen()?;
    let program = PathBuf::from(command.get_program());
    runtime()?.block_on(async {
        let mut child = tokio::process::Command::from(command).spawn().at(&program)?;
        let signal = tokio::select! {
            status = child.wait() => return status.map(exit_code).at(&program),
            signal = cancel.wait() => signal,
        };
        if let Some((pid, signal)) =
            child.id().and_then(|id| Pid::from_raw(id as i32)).zip(Signal::from_named_raw(signal))
        {
            let _ = kill_process(pid, signal);
        }
        child.wait().await.map(exit_code).at(&program)
    })
}

/// Deletes a folder off the caller's clock. If that fails, the folder stays for `clean`.
pub(crate) fn remove_in_background(dir: &Path) {
    let mut command =
        shell(r#"nice rm -rf -- "$0" || { chmod -R u+rwx -- "$0"; rm -rf -- "$0"; }"#);
    command.arg(dir).current_dir("/").process_group(0);
    if let Ok(mut child) =
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
    {
        std::thread::spawn(move || child.wait());
    }
}

fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

fn runtime() -> Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().at("the process runtime")
}
