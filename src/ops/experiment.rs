//! `try` and `exec`: running a command of the user's in a worktree.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::merge::check_run;
use super::select::{current, runs};
use super::start::start_as;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::inspect::{self, Inspection, describe};
use crate::jobs::Runner;
use crate::options::{CheckOptions, StartOptions, TryOptions};
use crate::plan::Plan;
use crate::report::{Report, SliceState, note};
use crate::state::Run;
use crate::system::unique;
use crate::txn::idle::{self, Occupants};
use crate::txn::{StateLock, remove};

pub(crate) fn experiment(
    cx: &Context,
    command: &[OsString],
    options: &TryOptions,
) -> Result<Report> {
    let name = options.name.clone().unwrap_or_else(|| format!("try-{}", &unique()[..6]));
    let plan = Plan::experiment(&name, &options.frozen)?;
    if runs(cx)?.contains(&plan.name) {
        return Err(Error::refused(format!("a run named {name} is active"), "choose another name"));
    }
    let start =
        StartOptions::default().base(options.base.clone()).with_uncommitted(options.base.is_none());
    let started = start_as(cx, &plan, &start, true)?;
    if !started.findings.is_empty() {
        return Ok(started);
    }
    let run = cx.load(&plan.name)?;
    let slices = [plan.name];
    // Whatever became of the command, an unchanged worktree is not left behind.
    let status = execute(cx, &run, &slices[0], command, options.stdout_to_stderr, &cx.repo.prefix);

    let run = cx.require_active(&run)?;
    let mut report = check_run(cx, &run, &CheckOptions::default().slices(slices.clone()))?;
    if report.findings.is_empty()
        && report.slices.iter().all(|slice| slice.state == SliceState::Unchanged)
    {
        let view = Inspection::of(cx, &run, None, &slices)?;
        let (idle, _) = idle::sort(&view, view.works.values(), Occupants::Finished)?;
        remove::save_and_remove(&StateLock::take(cx)?, &run, &idle, SliceState::Unchanged, true)?;
        let after = cx.reload(&run)?.unwrap_or_else(|| run.ended(false));
        (report.slices, report.trial) =
            (describe::report_on(cx, &after, &slices, &view.works, &[]).slices, None);
    }
    if cx.reload(&run)?.is_some() {
        cx.note(note::experiment_kept(&cx.invocation(&run).program()));
    }
    Ok(Report { exit_status: Some(status?), ..report })
}

pub(crate) fn exec(
    cx: &Context,
    slice: &str,
    command: &[OsString],
    stdout_to_stderr: bool,
) -> Result<Report> {
    let run = current(cx)?;
    let exit_status = Some(execute(cx, &run, slice, command, stdout_to_stderr, Path::new(""))?);
    Ok(Report { exit_status, ..describe::run_only(cx, &run) })
}

/// Runs a command in the folder `within` of a slice's worktree if that exists, and else at its top.
fn execute(
    cx: &Context,
    run: &Run,
    slice: &str,
    words: &[OsString],
    stdout_to_stderr: bool,
    within: &Path,
) -> Result<i32> {
    let (program, args) = words
        .split_first()
        .ok_or_else(|| Error::refused("no command was given", "put one after `--`"))?;
    let worktree = inspect::worktree_of(cx, run, slice)?;
    let runner = Runner::new(cx, run, &worktree, Some(slice));
    let mut command = runner.command(Command::new(program))?;
    command.args(args);
    let folder: PathBuf = worktree.root.join(within).components().collect();
    if folder.is_dir() {
        command.current_dir(&folder).env("PWD", &folder);
    }
    if stdout_to_stderr {
        command.stdout(std::io::stderr());
    }
    runner.run_attached(command)
}
