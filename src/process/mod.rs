//! Children: their logs, their time limits, and making sure that none outlives its job.

mod cancel;
pub(crate) mod environment;
mod watchdog;

use std::fs::File;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Output, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::error::{At, Error, Result};
use crate::report::{Ending, Failure, UserCommand};
use crate::system::{files, platform, unique};
pub use cancel::Cancel;
use watchdog::Watchdog;

/// Marks every descendant of a job, so that one which left the process group is still found.
pub(crate) const JOB_VARIABLE: &str = "SLICETREE_JOB";
/// Marks every command in a worktree, and its descendants, with the path of the worktree's record.
pub(crate) const WORKTREE_VARIABLE: &str = "SLICETREE_WORKTREE";
/// How long a child has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// How often a job shows in its `alive_file` that it is running.
pub(crate) const HEARTBEAT: Duration = Duration::from_millis(50);

/// A command that runs unattended, with its output in a log.
pub(crate) struct Job {
    pub role: UserCommand,
    pub command: Command,
    pub log: PathBuf,
    pub input: Option<PathBuf>,
    pub timeout: Option<Duration>,
    /// The value of [`JOB_VARIABLE`].
    pub id: String,
    /// With this, the job does not outlive slicetree, and the file's time tells when it last ran.
    pub alive_file: Option<PathBuf>,
}

/// A line of the plan, run as the shell reads it.
pub(crate) fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", "--", script]);
    command
}

impl Job {
    /// `while_running` is called when the command has started, and then at every [`HEARTBEAT`].
    pub fn run(
        mut self,
        cancel: &Cancel,
        while_running: &mut dyn FnMut(Pid),
    ) -> Result<Result<(), Failure>> {
        cancel.listen()?;
        let log = files::create(&self.log)?;
        let input = self.input.as_ref().map(|path| File::open(path).at(path)).transpose()?;
        self.command.stdin(input.map_or_else(Stdio::null, Stdio::from));
        self.command.stdout(log.try_clone().at(&self.log)?).stderr(log);
        let is_hook = matches!(self.role, UserCommand::Hook(_));
        separate(&mut self.command, &self.id, is_hook);
        let program = PathBuf::from(self.command.get_program());
        let watch = |file| Watchdog::start(file, &mut self.command);
        let _watchdog = self.alive_file.as_deref().map(watch).transpose()?;

        let status = runtime()?.block_on(async {
            let mut child = tokio::process::Command::from(self.command).spawn().at(&program)?;
            let group = pid_of(&child);
            let beat = at_every_heartbeat(|| {
                let _ = self.alive_file.as_deref().map(files::touch);
                group.into_iter().for_each(&mut *while_running);
            });
            let status = tokio::select! {
                status = child.wait() => Some(status.at(&program)?),
                () = tokio::time::sleep(self.timeout.unwrap_or(Duration::MAX)) => None,
                _ = cancel.wait() => None,
                () = beat => None,
            };
            if status.is_none() {
                signal(group, Signal::TERM);
                let _ = tokio::time::timeout(GRACE, child.wait()).await;
            }
            // As under git, a hook may leave a job in the background.
            if status.is_none() || !is_hook {
                let _ = group.map(|group| kill_process_group(group, Signal::KILL));
                let _ = child.start_kill();
            }
            // A server that an implementer has left would answer the verify command with its code.
            if status.is_none() || self.role == UserCommand::Implementer {
                end_job(&self.id)?;
                child.wait().await.at(&program)?;
            }
            Ok::<_, Error>(status)
        })?;
        cancel.check()?;

        let ending = match status.map(exit_code) {
            Some(0) => return Ok(Ok(())),
            Some(code) => Ending::Exited(code),
            None => Ending::TimedOut(self.timeout.unwrap_or_default()),
        };
        Ok(Err(Failure { command: self.role, ending, output: files::tail(&self.log)? }))
    }
}

/// Marks a command as the job `id`, and gives it a process group of its own. A hook stays in the
/// caller's if that has a terminal, since no other group may read from it.
fn separate(command: &mut Command, id: &str, is_hook: bool) {
    command.env(JOB_VARIABLE, id);
    if !(is_hook && File::open("/dev/tty").is_ok()) {
        command.process_group(0);
    }
}

/// Runs a command that starts hooks, for its status and its messages. It is ended with its children
/// when it is cancelled or out of time, and then gives `None`.
pub(crate) fn output_within(
    mut command: Command,
    timeout: Option<Duration>,
    cancel: &Cancel,
) -> Result<Option<Output>> {
    // Once cancelled, an operation still has to leave things in order, so a quick command may finish.
    let _ = cancel.listen();
    let (id, program) = (unique(), PathBuf::from(command.get_program()));
    // A job in the background would keep a pipe open.
    let log = tempfile::NamedTempFile::new().at(std::env::temp_dir())?;
    command.stdout(Stdio::null()).stderr(log.reopen().at(log.path())?);
    separate(&mut command, &id, true);
    runtime()?.block_on(async {
        let mut child = tokio::process::Command::from(command).spawn().at(&program)?;
        let group = pid_of(&child);
        tokio::select! {
            status = child.wait() => {
                let stderr = std::fs::read(log.path()).at(log.path())?;
                return Ok(Some(Output { status: status.at(&program)?, stdout: Vec::new(), stderr }));
            }
            () = tokio::time::sleep(timeout.unwrap_or(Duration::MAX)) => {}
            () = async { cancel.wait().await; tokio::time::sleep(GRACE).await } => {}
        }
        signal(group, Signal::TERM);
        let _ = tokio::time::timeout(GRACE, child.wait()).await;
        signal(pid_of(&child), Signal::KILL);
        end_job(&id).map(|()| None)
    })
}

async fn at_every_heartbeat(mut beat: impl FnMut()) {
    loop {
        beat();
        tokio::time::sleep(HEARTBEAT).await;
    }
}

fn pid_of(child: &tokio::process::Child) -> Option<Pid> {
    child.id().and_then(|id| Pid::from_raw(id as i32))
}

/// Signals the group of a child that has not been waited for, or the child if it leads none.
fn signal(child: Option<Pid>, signal: Signal) {
    let _ = child.map(|id| kill_process_group(id, signal).or_else(|_| kill_process(id, signal)));
}

/// Whether this process is part of the job with this id.
pub(crate) fn is_inside_job(id: &str) -> bool {
    std::env::var_os(JOB_VARIABLE).is_some_and(|own| own == id)
}

/// The processes of the job with this id.
pub(crate) fn processes_of(id: &str) -> Result<Vec<i32>> {
    let jobs = platform::variables(JOB_VARIABLE)?.into_iter();
    Ok(jobs.filter(|(_, job)| job.as_os_str() == id).map(|(process, _)| process).collect())
}

/// Ends whatever is left of the job with this id.
pub(crate) fn end_job(id: &str) -> Result<()> {
    // A process can fork while the list is read, so read it until it is empty.
    for _ in 0..200 {
        let left = processes_of(id)?;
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

/// Runs a command on the caller's terminal and gives its status as a shell would; `None` if it ran
/// out of time. A signal is passed on, and what to make of that is left to the command.
pub(crate) fn run_attached(
    command: Command,
    timeout: Option<Duration>,
    cancel: &Cancel,
    while_running: &mut dyn FnMut(Pid),
) -> Result<Option<i32>> {
    cancel.listen()?;
    let program = PathBuf::from(command.get_program());
    runtime()?.block_on(async {
        let mut child = tokio::process::Command::from(command).spawn().at(&program)?;
        let pid = pid_of(&child);
        let send = |signal| pid.zip(signal).map(|(pid, signal)| kill_process(pid, signal));
        let mut is_late = false;
        let pass_on = async { send(Signal::from_named_raw(cancel.wait().await)) };
        let enforce = async {
            let limit = timeout.unwrap_or(Duration::MAX);
            is_late = tokio::time::timeout(limit, cancel.wait_for_part()).await.is_err();
            send(is_late.then_some(Signal::TERM));
            tokio::time::sleep(GRACE).await;
            send(Some(Signal::KILL))
        };
        let beat = at_every_heartbeat(|| pid.into_iter().for_each(&mut *while_running));
        let status = tokio::select! {
            status = child.wait() => status,
            _ = async { tokio::join!(pass_on, enforce, beat) } => child.wait().await,
        };
        Ok(Some(exit_code(status.at(&program)?)).filter(|_| !is_late))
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
