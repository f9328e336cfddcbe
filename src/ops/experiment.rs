//! `try` and `exec`: running a command of the user's in a worktree.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use super::merge::check_run;
use super::select::{current, runs};
use super::start;
use crate::agent::watch;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::inspect::{self, Inspection, describe};
use crate::jobs::{self, Runner};
use crate::options::{CheckOptions, StartOptions, TryOptions};
use crate::plan::{Patterns, Plan, SetupCommand, Slice};
use crate::process;
use crate::report::{
    Cause, Ending, Failure, Report, SliceState, UserCommand, note, quote, refusal,
};
use crate::state::{Run, Transition};
use crate::store::Store;
use crate::system::unique;
use crate::txn::idle::{self, Occupants};
use crate::txn::{StateLock, remove, remove_scratch};
use crate::worktree::{leftovers, started};

/// The status that `timeout(1)` gives.
const TIMED_OUT: i32 = 124;

pub(crate) fn experiment(
    cx: &Context,
    command: &[OsString],
    options: &TryOptions,
) -> Result<Report> {
    let name = options.name.clone().unwrap_or_else(|| format!("try-{}", &unique()[..6]));
    let plan = plan_of(cx, &name, options)?;
    if runs(cx)?.contains(&plan.name) {
        let hint = format!(
            "choose another name, or drop that one with `slicetree --run {} discard`",
            quote(&name)
        );
        return Err(Error::refused(format!("a run named {name} is active"), hint));
    }
    let start =
        StartOptions::default().base(options.base.clone()).with_uncommitted(options.base.is_none());
    let begun = start::begin(cx, &plan, &start, start::Purpose::Experiment)?;
    if !begun.problems.is_empty() {
        return start::set_up(cx, begun, &start);
    }
    let run = begun.run.clone();
    let _live = cx.lock(&[Store::runner_lock(&run)], "another command in this run")?;
    // To `stop` it, or to take its worktree away, is like a signal to this command.
    let goes_on = |now: &Run| {
        !now.is_stopped && now.slices.iter().any(|it| it.has_worktree_of(&run.slices[0]))
    };
    let result = watch::as_long_as(cx, &run, &goes_on, |cx| {
        let started = start::set_up(cx, begun, &start)?;
        if !started.findings.is_empty() {
            return Ok(Ok(started));
        }
        run_and_judge(cx, &cx.require_active(&run)?, command, options)
    });
    if result.is_err() && cx.cancel.check().is_ok() {
        let lock = StateLock::take(cx)?;
        // Whoever ended the run had to leave the scratch worktree that was in use.
        let is_over = lock.find(run.name())?.is_none();
        remove_scratch::of_runs(&lock, |name| is_over && name == run.name())?;
        if !goes_on(&cx.require_active(&run)?) {
            return Err(refusal::experiment_was_stopped(&cx.invocation(&run)));
        }
    }
    result?
}

/// The inner error is that of a command which could not be started.
fn run_and_judge(
    cx: &Context,
    run: &Run,
    command: &[OsString],
    options: &TryOptions,
) -> Result<Result<Report>> {
    if run.uncommitted && options.message.is_some() {
        cx.note(note::MESSAGE_UNUSED);
    }
    let (run, status) = run_command(cx, run, command, options.stdout_to_stderr)?;
    if run.is_stopped {
        return Err(refusal::experiment_was_stopped(&cx.invocation(&run)));
    }
    let slices = [run.name().to_owned()];
    // Whatever became of the command, an unchanged worktree is not left behind.
    let failure = status.as_ref().ok().filter(|status| **status != Some(0)).map(|status| {
        let timed_out = Ending::TimedOut(run.plan.timeout.unwrap_or_default());
        let (command, ending) =
            (UserCommand::Implementer, status.map_or(timed_out, Ending::Exited));
        Failure { command, ending, output: String::new() }
    });
    if let (Ok(None), Some(failure)) = (&status, &failure) {
        cx.note(failure.to_string());
    }
    let view = Inspection::of(cx, &run, None, &slices)?;
    // An experiment that changed nothing is not worth testing.
    let verify = cx.cancel.check().is_ok() && view.work(run.name()).is_changed();
    let options = CheckOptions::default().slices(slices.to_vec()).verify(verify);
    let failure = failure.map(|it| Cause::Command(it).of(&slices));
    let mut report = check_run(cx, &run, &options, failure)?;
    if report.findings.is_empty() && report.slices[0].state == SliceState::Unchanged {
        let (idle, _) = idle::sort(&view, view.works.values(), Occupants::Finished)?;
        let lock = StateLock::take(cx)?;
        let after = remove::save_and_remove(&lock, &run, &idle, SliceState::Unchanged, true)?;
        (report.slices, report.trial) =
            (describe::report_on(cx, &after, &slices, &view.works, &[]).slices, None);
    }
    if cx.reload(&run)?.is_some() {
        cx.note(note::experiment_kept(&cx.invocation(&run).program()));
    }
    Ok(status.map(|it| Report { exit_status: Some(it.unwrap_or(TIMED_OUT)), ..report }))
}

/// Runs an experiment's command, and gives the run and the exit status. The work counts as unfinished
/// until the command has succeeded, so no kill can leave it looking finished.
fn run_command(
    cx: &Context,
    run: &Run,
    command: &[OsString],
    stdout_to_stderr: bool,
) -> Result<(Run, Result<Option<i32>>)> {
    let (slice, role) = (run.name(), UserCommand::Implementer);
    let checkout = inspect::worktree_of(cx, run, slice)?;
    let job = unique();
    let is_confined = jobs::is_confined(&cx.repo, &run.plan, Some(slice));
    StateLock::take(cx)?.update(run, |run| {
        run.apply(slice, Transition::BeginRound { job: job.clone(), is_confined })
    })?;

    let runner = Runner::new(cx, run, &checkout, Some(slice));
    let used = Some(&*checkout.git_dir).filter(|record| started::any(record));
    let of_setup = leftovers::find(used.as_slice())?;
    let attached =
        || match (execute(&runner, command, stdout_to_stderr, Some(&job))?, cx.cancel.check()) {
            // A command that ends well on a signal has still been cut short.
            (Some(0), Err(Error::Interrupted(signal))) => Ok(Some(128 + signal)),
            (status, _) => Ok(status),
        };
    let status = runner.listed((&role, runner.new_log(&role)?), attached, |it| *it == Some(0));
    let has_ended_well = matches!(status, Ok(Some(0)));
    // A server that it has left would answer the verify command with its code.
    let ended = leftovers::end_after_command(&checkout.git_dir, &of_setup, has_ended_well)?;
    if let Some(note) = note::ended_leftovers(slice, ended.iter().map(|it| &it.process.name)) {
        cx.note(note);
    }

    let run = StateLock::take(cx)?.update(&cx.require_active(run)?, |run| {
        let has_succeeded = has_ended_well && run.slice(slice)?.job().is_some();
        run.apply(slice, if has_succeeded { Transition::EndExperiment } else { Transition::Stop })
    })?;
    Ok((run, status))
}

/// The plan that `options` stand for.
fn plan_of(cx: &Context, name: &str, options: &TryOptions) -> Result<Plan> {
    let own = Plan::experiment(name)?;
    let given = options.plan.clone().unwrap_or_else(|| own.clone());
    for (option, text) in [
        ("setup", &options.setup),
        ("verify", &options.verify),
        ("score", &options.score),
        ("message", &options.message),
    ] {
        if text.as_ref().is_some_and(|text| text.trim().is_empty()) {
            return Err(Error::refused(
                format!("`--{option}` is empty"),
                "fill it in, or leave it out",
            ));
        }
    }
    // A slice's command counts if no other slice has another.
    let of_slices = |command: fn(&Slice) -> &Option<String>| {
        let mut all = BTreeSet::from_iter(given.slices.iter().filter_map(|it| command(it).clone()));
        all.pop_first().filter(|_| all.is_empty())
    };
    let slice = Slice {
        verify: options.verify.clone().or(given.verify.clone()).or(of_slices(|it| &it.verify)),
        score: options.score.clone().or(of_slices(|it| &it.score)),
        message: options.message.clone(),
        removes_tests: options.removes_tests,
        ..own.slices[0].clone()
    };
    let mut frozen = given.frozen.as_slice().to_vec();
    frozen.extend(options.frozen.iter().map(|pattern| from_top(cx, pattern)));
    let setup = options.setup.clone().map(|run| SetupCommand { run, ..Default::default() });
    let Plan { timeout, regenerate, isolation, file, .. } = given;
    let (setup, frozen, slices) = (setup.or(given.setup), Patterns::new(&frozen)?, vec![slice]);
    Ok(Plan { setup, frozen, slices, timeout, regenerate, isolation, file, ..own })
}

/// A pattern as it was typed in the current folder. One that leaves the checkout stays invalid.
fn from_top(cx: &Context, typed: &str) -> String {
    let (not, path) = typed.strip_prefix('!').map_or(("", typed), |path| ("!", path));
    let real = Path::new(path).is_absolute().then(|| std::fs::canonicalize(path).ok()).flatten();
    let full = real.unwrap_or_else(|| cx.repo.here.root.join(&cx.repo.prefix).join(path));
    let mut clean = PathBuf::new();
    for part in full.components() {
        if part != Component::ParentDir || !clean.pop() {
            clean.push(part);
        }
    }
    match clean.strip_prefix(&cx.repo.here.root).map(Path::to_string_lossy) {
        Ok(inner) if inner.is_empty() => format!("{not}**"),
        Ok(inner) => format!("{not}{inner}{}", if path.ends_with('/') { "/" } else { "" }),
        Err(_) => typed.into(),
    }
}

pub(crate) fn exec(
    cx: &Context,
    slice: &str,
    command: &[OsString],
    stdout_to_stderr: bool,
) -> Result<Report> {
    let run = current(cx)?;
    let worktree = inspect::worktree_of(cx, &run, slice)?;
    let runner = Runner::new(cx, &run, &worktree, Some(slice));
    let exit_status = execute(&runner, command, stdout_to_stderr, None)?;
    Ok(Report { exit_status, ..describe::run_only(cx, &run) })
}

/// Runs a command at the top of a slice's worktree or, as the `job` of an experiment, in the
/// caller's folder if the worktree has that, and within the plan's `timeout`.
fn execute(
    runner: &Runner<'_>,
    words: &[OsString],
    stdout_to_stderr: bool,
    job: Option<&str>,
) -> Result<Option<i32>> {
    let (program, args) = words
        .split_first()
        .ok_or_else(|| Error::refused("no command was given", "put one after `--`"))?;
    let mut command = runner.command(Command::new(program))?;
    command.args(args);
    if let Some(job) = job {
        command.env(process::JOB_VARIABLE, job);
        let folder: PathBuf =
            runner.checkout.root.join(&runner.cx.repo.prefix).components().collect();
        if folder.is_dir() {
            command.current_dir(&folder).env("PWD", &folder);
        }
    }
    if stdout_to_stderr {
        command.stdout(std::io::stderr());
    }
    runner.run_attached(command, job.and(runner.run.plan.timeout))
}
