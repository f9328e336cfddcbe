//! Starting the user's commands and the repository's hooks, with the environment of a worktree.

mod confine;
mod setup;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::Pid;

use crate::context::Context;
use crate::error::Result;
use crate::git::{Checkout, Oid, is_scratch};
use crate::process::{self, Job, environment};
use crate::report::{Event, Failure, Log, UserCommand, note, seconds};
use crate::state::{Run, SliceRecord};
use crate::system::{files, unique};
use crate::worktree::place::PORTS;
use crate::worktree::{WorktreeMeta, started, variables};
use confine::Confinement;
pub(crate) use confine::is_confined;

/// A value, or the command that failed on the way to it.
pub(crate) type Outcome<T = ()> = Result<Result<T, Failure>>;

/// Runs commands in one worktree of a run, or in one of the user's checkouts.
pub(crate) struct Runner<'a> {
    pub cx: &'a Context,
    pub run: &'a Run,
    pub checkout: &'a Checkout,
    /// The slice that they run for, in its own worktree or in a scratch one.
    pub slice: Option<&'a SliceRecord>,
    /// Whether the worktree is being set up, so that its commands must not outlive slicetree.
    pub is_setup: bool,
}

impl<'a> Runner<'a> {
    pub fn new(cx: &'a Context, run: &'a Run, checkout: &'a Checkout, slice: Option<&str>) -> Self {
        let slice = slice.and_then(|name| run.slice(name).ok());
        Self { cx, run, checkout, slice, is_setup: false }
    }

    fn is_in_scratch(&self) -> bool {
        is_scratch(&files::name_of(&self.checkout.git_dir))
    }

    /// Ends what an earlier, killed slicetree left running here.
    pub fn end_leftovers(&self) -> Result<()> {
        process::end_job(&self.checkout.git_dir.display().to_string())
    }

    /// Gives `command` the worktree's directory and environment.
    pub fn command(&self, mut command: Command) -> Result<Command> {
        let (run, Checkout { root, git_dir }) = (self.run, self.checkout);
        let Some(meta) = WorktreeMeta::read(git_dir)? else {
            environment::forget_repository(&mut command);
            command.current_dir(root);
            return Ok(command);
        };
        started::command(git_dir, run.plan.tears_down_setup(self.slice.map(|it| &*it.name)))?;
        let user_checkout = self.cx.user_checkout(run);
        variables::redirect(&mut command, &self.cx.repo, &user_checkout, self.checkout, &meta)?;
        for inherited in
            ["SLICETREE_SLICE", "SLICETREE_ATTEMPT", "SLICETREE_ROUND", "SLICETREE_BRIEF"]
        {
            command.env_remove(inherited);
        }
        let record = meta.slice.and_then(|slice| run.slice(run.holder(&slice)).ok());
        let attempt = record.and_then(|record| record.rounds().attempt);
        let fork = record.and_then(|record| Some(record.attempt()?.fork.commit));
        command
            .env(process::WORKTREE_VARIABLE, git_dir)
            .env("SLICETREE_RUN", run.name())
            .env("SLICETREE_CHECKOUT", user_checkout.root)
            .env("SLICETREE_BASE", fork.unwrap_or(run.base).to_string())
            .env("SLICETREE_PORT", meta.port.to_string())
            .env("SLICETREE_PORT_LAST", (meta.port + PORTS - 1).to_string())
            .envs(record.map(|record| ("SLICETREE_SLICE", record.slice_name())))
            .envs(attempt.map(|number| ("SLICETREE_ATTEMPT", number.to_string())));
        Ok(command)
    }

    /// The round that a step is, or judges.
    fn round_of(&self, role: &UserCommand) -> Option<u32> {
        let rounds = self.slice?.rounds();
        match role {
            UserCommand::Implementer => Some(rounds.next()),
            _ => Some(rounds.ended).filter(|ended| *ended > 0 && self.is_in_scratch()),
        }
    }

    /// The log for a step, whose name has its slice and its round.
    pub fn new_log(&self, role: &UserCommand) -> Result<PathBuf> {
        let (store, round) = (&self.cx.store, self.round_of(role));
        if let (UserCommand::Implementer, Some(slice), Some(round)) = (role, self.slice, round) {
            return Ok(store.round_file(self.run, slice, round, "log"));
        }
        let name = self.slice.map_or("_merged".into(), SliceRecord::log_name);
        let round = round.map(|round| format!(".{round}")).unwrap_or_default();
        store.new_log(self.run, &format!("{name}{round}.{}", role.step()))
    }

    /// Lists `job` among the run's steps, with the time that it takes.
    pub fn listed<T>(
        &self,
        (role, path): (&UserCommand, PathBuf),
        job: impl FnOnce() -> Result<T>,
        is_ok: impl Fn(&T) -> bool,
    ) -> Result<T> {
        let (slice, round) = (self.slice.map(SliceRecord::log_name), self.round_of(role));
        let step = Log { slice, round, step: role.step().into(), path, seconds: None, ok: None };
        files::make_parent(&step.path)?;
        self.cx.store.list_step(self.run, &step);
        let (since, result) = (Instant::now(), job());
        let (seconds, ok) =
            (Some(seconds(since.elapsed())), Some(result.as_ref().is_ok_and(is_ok)));
        self.cx.store.list_step(self.run, &Log { seconds, ok, ..step });
        result
    }

    /// A job under the plan's `timeout`.
    pub fn job(&self, role: UserCommand, command: Command) -> Result<Job> {
        let (command, record) = (self.command(command)?, &self.checkout.git_dir);
        Ok(Job {
            log: self.new_log(&role)?,
            role,
            command,
            input: None,
            timeout: self.run.plan.timeout,
            // What an earlier hook left running in a checkout of the user's is theirs.
            id: if started::any(record) { record.display().to_string() } else { unique() },
            alive_file: self.is_setup.then(|| crate::worktree::setup_alive_file(self.checkout)),
        })
    }

    pub fn run(&self, mut job: Job) -> Outcome {
        let confinement = self.confine(&mut job.command)?;
        let (log, is_confined) = (job.log.clone(), confinement.is_some());
        let role = job.role.clone();
        let run = || self.attend(confinement, |tick| job.run(&self.cx.cancel, tick));
        let mut outcome = self.listed((&role, log.clone()), run, Result::is_ok)?;
        if is_confined
            && let Some(explanation) = confine::explain_refusal(&log)?
            && let Err(failure) = &mut outcome
        {
            failure.output = format!("{}\n{explanation}", failure.output);
        }
        Ok(outcome)
    }

    /// Runs a command from [`command`](Self::command) on the caller's terminal, for its exit status;
    /// `None` if it ran out of time.
    pub fn run_attached(
        &self,
        mut command: Command,
        timeout: Option<Duration>,
    ) -> Result<Option<i32>> {
        let confinement = self.confine(&mut command)?;
        let is_confined = confinement.is_some();
        let status = self.attend(confinement, |tick| {
            process::run_attached(command, timeout, &self.cx.cancel, tick)
        })?;
        // A higher status stands for a signal.
        if is_confined && matches!(status, Some(1..128)) {
            self.cx.note(format!("in case it failed to write: {}", note::CONFINED));
        }
        Ok(status)
    }

    /// `None` in a checkout of the user's, and where the plan or the system allows no confinement.
    fn confine(&self, command: &mut Command) -> Result<Option<Confinement<'a>>> {
        let Self { cx, run, checkout, .. } = *self;
        let Some(meta) = WorktreeMeta::read(&checkout.git_dir)? else { return Ok(None) };
        let slice = meta.slice.as_deref().map(|slice| run.holder(slice));
        if !is_confined(&cx.repo, &run.plan, slice) {
            return Ok(None);
        }
        let branch = slice.and_then(|slice| run.slice(slice).ok()?.worktree()?.branch.as_deref());
        let top = cx.user_checkout(run).root;
        let writable: Vec<_> =
            run.plan.isolation_of(slice).writable.iter().map(|path| top.join(path)).collect();
        let branches = [branch, run.target.branch.as_deref()];
        Confinement::begin(&cx.repo, checkout, branches, &top, &writable, command).map(Some)
    }

    fn attend<T>(
        &self,
        mut confinement: Option<Confinement<'_>>,
        run: impl FnOnce(&mut dyn FnMut(Pid)) -> Result<T>,
    ) -> Result<T> {
        // What fails here is tried again, and reported, when the worktree is next looked into.
        let result = run(&mut |pid| drop(confinement.as_mut().map(|it| it.while_running(pid))));
        let _ = confinement.map(Confinement::end);
        result
    }

    pub fn script(&self, role: UserCommand, script: &str) -> Outcome {
        self.run(self.job(role, process::shell(script))?)
    }

    /// Runs a command that starts the hook `name`.
    pub fn hook(&self, name: &'static str, command: Command) -> Outcome {
        let job = self.job(UserCommand::Hook(name), command)?;
        let begun = Event::Hook { name: name.into(), log: job.log.display().to_string() };
        self.cx.step(begun, || self.run(job), Result::is_ok)
    }

    /// Runs a hook that, as in git, cannot stop anything, so its failure is a note. In slicetree's
    /// worktrees it is that of the user's checkout.
    pub fn post_hook(&self, name: &'static str, args: &[impl AsRef<OsStr>]) -> Result<()> {
        let is_ours = WorktreeMeta::read(&self.checkout.git_dir)?.is_some();
        let source = if is_ours { &self.cx.user_checkout(self.run) } else { self.checkout };
        if let Some(command) = self.cx.repo.hooks_of(source).command(name, args)
            && let Err(failure) = self.hook(name, command)?
        {
            let root = self.checkout.root.display();
            self.cx.note(format!("{failure} in {root}: {}", failure.output));
        }
        Ok(())
    }

    pub fn post_checkout(&self, head: Oid) -> Result<()> {
        self.post_hook("post-checkout", &[head.null().to_string(), head.to_string(), "1".into()])
    }
}
