//! `try` and `exec`: running a command of the user's in a worktree.

use std::ffi::OsString;
use std::process::Command;

use super::judge::Memory;
use super::{CheckOptions, Coordinator, StartOptions};
use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::process;
use crate::report::{Report, SliceState};
use crate::store::{Run, Stage};
use crate::system::unique;

/// How an experiment is set up.
#[derive(Clone, Debug, Default)]
pub struct TryOptions {
    /// The name of its run and of its one slice. By default a new one is made up.
    pub name: Option<String>,
    /// Patterns of the paths whose public declarations must survive.
    pub frozen: Vec<String>,
    /// The revision to start from, instead of the checkout with its uncommitted changes.
    pub base: Option<String>,
    /// Send the command's standard output to standard error.
    pub stdout_to_stderr: bool,
}

impl Coordinator {
    /// Runs `command` in a throw-away worktree, which is deleted if nothing changed and is
    /// otherwise kept as a run of one slice.
    pub fn experiment(&self, command: &[OsString], options: &TryOptions) -> Result<Report> {
        let name = options.name.clone().unwrap_or_else(|| format!("try-{}", &unique()[..6]));
        if self.runs()?.contains(&name) {
            return Err(Error::refused(
                format!("a run named {name} is active"),
                "choose another name",
            ));
        }
        let plan = Plan::experiment(&name, &options.frozen)?;
        let start = StartOptions {
            base: options.base.clone(),
            with_uncommitted: options.base.is_none(),
            ..StartOptions::default()
        };
        let started = self.start_as(&plan, &start, true)?;
        if !started.ok {
            return Ok(started);
        }
        // Whatever became of the command, an unchanged worktree is not left behind.
        let status =
            self.execute(&self.load(&name)?, &name, command, options.stdout_to_stderr, true);

        let run = self.load(&name)?;
        let mut report = self.check_run(
            &run,
            &CheckOptions { slices: vec![name.clone()], verify: false },
            &Memory::default(),
        )?;
        report.notes.splice(0..0, started.notes);
        if report.findings.is_empty()
            && report.slices.iter().all(|slice| slice.state == SliceState::Unchanged)
        {
            let works = self.examine(&run, std::slice::from_ref(&name), self.tip(&run)?)?;
            let idle: Vec<_> = works.values().filter(|work| !work.is_changed()).collect();
            report.notes.extend(self.session()?.retire(
                &run,
                &idle,
                SliceState::Unchanged,
                true,
            )?);
            (report.slices, report.trial) =
                (self.describe(&self.reload(&run, Stage::Closed)?, &works)?, None);
        }
        if self.store.run(&name)?.is_some() {
            let program = self.program(&run);
            report.notes.push(format!(
                "the experiment is kept: `{program} diff`, `{program} merge` or `{program} discard`"
            ));
        }
        self.deliver(Report { exit_status: Some(status?), ..report })
    }

    /// Runs `command` at the top of a slice's worktree, with the environment that its implementer gets.
    pub fn exec(
        &self,
        slice: &str,
        command: &[OsString],
        stdout_to_stderr: bool,
    ) -> Result<Report> {
        let run = self.current()?;
        let exit_status = Some(self.execute(&run, slice, command, stdout_to_stderr, false)?);
        self.deliver(Report { exit_status, ..self.report_on(&run) })
    }

    /// If `alike`, the command runs in the folder of the worktree that matches the current one.
    fn execute(
        &self,
        run: &Run,
        slice: &str,
        words: &[OsString],
        stdout_to_stderr: bool,
        alike: bool,
    ) -> Result<i32> {
        let (program, args) = words
            .split_first()
            .ok_or_else(|| Error::refused("no command was given", "put one after `--`"))?;
        let worktree = self.worktree_of(run, slice)?;
        let mut command = self.inside(run, &worktree, Command::new(program))?;
        command.args(args);
        let twin = worktree.root.join(&self.repo.prefix);
        if alike && twin.is_dir() {
            command
                .current_dir(&twin)
                .env("PWD", twin.components().collect::<std::path::PathBuf>());
        }
        if stdout_to_stderr {
            command.stdout(std::io::stderr());
        }
        process::run_attached(command, &self.cancel)
    }
}
