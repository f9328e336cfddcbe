//! Starting the user's commands and the repository's hooks, with the environment of a worktree.

use std::ffi::OsStr;
use std::process::Command;

use crate::context::Context;
use crate::error::Result;
use crate::git::{Checkout, Oid};
use crate::process::{self, Job, environment};
use crate::report::{Event, Failure, UserCommand};
use crate::state::Run;
use crate::worktree::WorktreeMeta;
use crate::worktree::place::PORTS;

/// A value, or the command that failed on the way to it.
pub(crate) type Outcome<T = ()> = Result<Result<T, Failure>>;

/// Runs commands in one worktree of a run, or in one of the user's checkouts.
pub(crate) struct Runner<'a> {
    pub cx: &'a Context,
    pub run: &'a Run,
    pub checkout: &'a Checkout,
    /// How the names of its logs begin.
    pub log_name: String,
    /// Whether the worktree is being set up, so that its commands must not outlive slicetree.
    pub is_setup: bool,
}

impl<'a> Runner<'a> {
    pub fn new(cx: &'a Context, run: &'a Run, checkout: &'a Checkout, log_name: &str) -> Self {
        Self { cx, run, checkout, log_name: log_name.into(), is_setup: false }
    }

    /// Ends what an earlier, killed slicetree left running here.
    pub fn end_leftovers(&self) -> Result<()> {
        process::end_job(&self.job_id())
    }

    fn job_id(&self) -> String {
        self.checkout.git_dir.display().to_string()
    }

    /// Gives `command` the worktree's directory and environment.
    pub fn command(&self, mut command: Command) -> Result<Command> {
        let (run, Checkout { root, git_dir }) = (self.run, self.checkout);
        let Some(meta) = WorktreeMeta::read(git_dir)? else {
            environment::forget_repository(&mut command);
            command.current_dir(root);
            return Ok(command);
        };
        let user_checkout = self.cx.user_checkout(run).root;
        let build_dir = git_dir.join("slicetree-build");
        environment::redirect(&mut command, &user_checkout, root, &build_dir)?;
        for inherited in ["SLICETREE_SLICE", "SLICETREE_ROUND", "SLICETREE_BRIEF"] {
            command.env_remove(inherited);
        }
        let record = meta.slice.and_then(|slice| run.slice(&slice).ok());
        let fork = record.and_then(|record| Some(record.attempt()?.fork.commit));
        command
            .env(process::WORKTREE_VARIABLE, git_dir)
            .env("SLICETREE_RUN", run.name())
            .env("SLICETREE_CHECKOUT", user_checkout)
            .env("SLICETREE_BASE", fork.unwrap_or(run.base).to_string())
            .env("SLICETREE_PORT", meta.port.to_string())
            .env("SLICETREE_PORT_LAST", (meta.port + PORTS - 1).to_string())
            .envs(record.map(|record| ("SLICETREE_SLICE", &record.name)));
        Ok(command)
    }

    /// A job under the plan's `timeout`.
    pub fn job(&self, role: UserCommand, command: Command) -> Result<Job> {
        let step = match role {
            UserCommand::Implementer => "implementer",
            UserCommand::Setup => "setup",
            UserCommand::Teardown => "teardown",
            UserCommand::Verify(_) => "verify",
            UserCommand::Regenerate(_) => "regenerate",
            UserCommand::Hook(hook) => hook,
        };
        Ok(Job {
            role,
            command: self.command(command)?,
            log: self.cx.store.logs_dir(self.run).join(format!("{}.{step}.log", self.log_name)),
            input: None,
            timeout: self.run.plan.timeout,
            id: self.job_id(),
            alive_file: self.is_setup.then(|| crate::worktree::setup_alive_file(self.checkout)),
        })
    }

    pub fn script(&self, role: UserCommand, script: &str) -> Outcome {
        self.job(role, process::shell(script))?.run(&self.cx.cancel)
    }

    /// Runs the plan's `setup`, if it has one.
    pub fn setup(&self) -> Outcome {
        let setup = self.run.plan.setup.as_ref();
        setup.map_or(Ok(Ok(())), |setup| self.script(UserCommand::Setup, setup))
    }

    /// Runs a hook, if there is one. In slicetree's worktrees it is that of the user's checkout.
    pub fn hook(&self, name: &'static str, args: &[impl AsRef<OsStr>]) -> Outcome {
        let is_ours = WorktreeMeta::read(&self.checkout.git_dir)?.is_some();
        let source = if is_ours { &self.cx.user_checkout(self.run) } else { self.checkout };
        let Some(command) = self.cx.repo.hooks_of(source).command(name, args) else {
            return Ok(Ok(()));
        };
        self.cx.emit(Event::Hook { name: name.into() });
        self.job(UserCommand::Hook(name), command)?.run(&self.cx.cancel)
    }

    /// Runs a hook that, as in git, cannot stop anything. Its failure is a note.
    pub fn post_hook(&self, name: &'static str, args: &[impl AsRef<OsStr>]) -> Result<()> {
        if let Err(failure) = self.hook(name, args)? {
            let root = self.checkout.root.display();
            self.cx.note(format!("{failure} in {root}: {}", failure.output));
        }
        Ok(())
    }

    pub fn post_checkout(&self, head: Oid) -> Result<()> {
        self.post_hook("post-checkout", &[head.null().to_string(), head.to_string(), "1".into()])
    }
}
