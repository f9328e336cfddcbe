//! What each command asks of the library, and how its answer is printed.

use std::path::Path;

use slicetree::report::quote;
use slicetree::{
    Cancel, CheckOptions, ClaimOptions, Coordinator, DiffOptions, Error, Plan, Report,
};

use super::args::{Cli, Command, Format, Global, Run, Subject};
use super::failure::{Failure, Result};
use super::json::{self, Value};
use super::output::Output;
use super::progress::{Detail, Progress};
use super::render::{Action, markdown, patch, text};
use super::{DONE, claude, completions, logs, manual, plan_file, signatures};

/// Runs a command, and returns its exit status.
pub fn dispatch(cli: Cli, output: &Output) -> Result<u8> {
    let Cli { command, global } = cli;
    enter(&global)?;
    let repo = || discover(&global);
    let steps =
        |operation: &dyn Fn(&Coordinator) -> _| watch(repo()?, output, Detail::Steps, operation);
    // A child's output must not get into a document.
    let divert = output.format != Format::Text;

    let (action, report) = match command {
        Command::Validate(plan) => {
            let repo = repo()?;
            (Action::Validate, repo.validate(&plan_file::load(&plan, &repo)?)?)
        }
        Command::Start { plan, flags, lazy } => {
            let repo = repo()?;
            let plan = plan_file::load(&plan, &repo)?;
            let start = |repo: &Coordinator| repo.start(&plan, &flags.options(lazy));
            let mut report = watch(repo, output, Detail::Steps, start)?;
            if lazy && report.ok {
                report.notes.push("the run is started; a slice gets its worktree when it is claimed or opened, as `slicetree brief SLICE` tells its implementer".into());
            }
            (Action::Start, report)
        }
        Command::Run(args) => (Action::Run { merge: !args.no_merge }, run(args, &global, output)?),
        Command::Check { slices, verify, fresh } => {
            let options = CheckOptions::default().slices(slices).verify(verify).fresh(fresh);
            let check = |repo: &Coordinator| repo.check(&options);
            (Action::Check, steps(&check)?)
        }
        Command::Merge(args) => {
            let action = if args.dry_run { Action::DryRun } else { Action::Merge };
            (action, watch(repo()?, output, Detail::Steps, |repo| repo.merge(&args.options()))?)
        }
        Command::Open { slice } => (Action::Open, steps(&|repo| repo.open(&slice))?),
        Command::Claim { slice, take_over } => {
            let claim = |repo: &Coordinator| {
                repo.claim(&slice, &ClaimOptions::default().take_over(take_over))
            };
            (Action::Open, steps(&claim)?)
        }
        Command::Restore { slice: Some(slice) } => {
            (Action::Restore, steps(&|repo| repo.restore(&slice))?)
        }
        Command::Exec { slice, command } => {
            let exec = |repo: &Coordinator| repo.exec(&slice, &command, divert);
            (Action::Exec, watch(repo()?, output, Detail::Nothing, exec)?)
        }
        Command::Try(args) => {
            let plan = args.plan.as_deref().map(plan_file::read).transpose()?;
            let (command, options) = args.split(divert);
            let options = options.plan(plan);
            let experiment = |repo: &Coordinator| repo.experiment(&command, &options);
            (
                Action::Try,
                watch(repo()?, output, Detail::Nothing, experiment).map_err(Failure::of_try)?,
            )
        }
        Command::Amend(plan) => {
            let repo = repo()?;
            let plan = plan_file::load(&plan, &repo)?;
            (Action::Amend, watch(repo, output, Detail::Steps, |repo| repo.amend(&plan))?)
        }
        Command::Sync { slice, with, into } => {
            let sync = |repo: &Coordinator| match &into {
                Some(branch) => repo.sync_into(&slice, &with, branch),
                None => repo.sync(&slice, &with),
            };
            (Action::Sync, steps(&sync)?)
        }
        Command::Adopt { slice, source } => {
            (Action::Adopt, steps(&|repo| repo.adopt(&slice, &source))?)
        }
        Command::Clean { all } => (Action::Clean, steps(&|repo| repo.clean(all))?),
        Command::Discard { slices } => (Action::Discard, steps(&|repo| repo.discard(&slices))?),
        Command::Restore { slice: None } => (Action::ListSaves, repo()?.recoverable()?),
        Command::Stop { slices } => (Action::Stop, steps(&|repo| repo.stop(&slices))?),
        Command::Choose { attempt } => (Action::Restore, steps(&|repo| repo.choose(&attempt))?),
        Command::Undo => (Action::Undo, steps(&Coordinator::undo)?),

        Command::Status => return status(repo()?, &global, output),
        Command::Claude(command) => return claude::dispatch(command, &global, output),
        Command::Init { path } => return init(&path, output),
        Command::Path { slice } => {
            let path = repo()?.path(&slice)?;
            let line = [path.as_os_str().as_encoded_bytes(), b"\n"].concat();
            return output.answer(&line, &Value::Path(path.display().to_string()));
        }
        Command::Brief { slice } => {
            let brief = repo()?.brief(&slice)?;
            return output.answer(brief.as_bytes(), &Value::Brief(brief.clone()));
        }
        Command::Diff { slices, stat } => return diff(&repo()?, &slices, stat, output),
        Command::Logs { slice, follow } => {
            return logs::print(&repo()?, slice.as_deref(), follow, output);
        }
        Command::Signatures { paths } => {
            return signatures::print(
                &paths,
                repo().ok().as_ref().map(Coordinator::checkout),
                output,
            );
        }
        Command::Schema { subject } => return schema(subject, output),
        Command::Completions { shell } => {
            let script = completions::script(&shell)?;
            return output.answer(script.as_bytes(), &Value::Script(script.clone()));
        }
        Command::Man { folder } => return man(&folder, output),
    };
    let status = output.report(action, &report)?;
    if !output.lists_paths(action) {
        output.suggest(|| report.next_step);
    }
    Ok(status)
}

/// Obeys `-C`.
pub fn enter(global: &Global) -> Result<()> {
    global
        .directories
        .iter()
        .try_for_each(|folder| std::env::set_current_dir(folder).map_err(Failure::at(folder)))
}

/// The repository around the current folder, with the run that `--run` chose.
pub fn discover(global: &Global) -> Result<Coordinator> {
    let here = std::env::current_dir().map_err(Failure::at("."))?;
    let mut repo = Coordinator::discover(&here)?;
    if !global.directories.is_empty() {
        repo = repo.with_hints_from(here);
    }
    Ok(match &global.run {
        Some(name) => repo.with_run(name),
        None => repo,
    })
}

/// Runs an operation that may start children or wait, showing its progress and obeying signals.
fn watch(
    repo: Coordinator,
    output: &Output,
    detail: Detail,
    operation: impl FnOnce(&Coordinator) -> slicetree::Result<Report>,
) -> Result<Report> {
    let (_progress, observer) = Progress::start(output, detail);
    let cancel = Cancel::default();
    cancel.on_signals();
    Ok(operation(&repo.with_events(observer).with_cancel(&cancel))?)
}

fn run(args: Run, global: &Global, output: &Output) -> Result<Report> {
    let repo = discover(global)?;
    let resuming = global.run.is_some() || !args.slices.is_empty();
    let file = args.plan.file.clone().or_else(|| plan_file::find(&repo).filter(|_| !resuming));
    if file.as_deref().is_some_and(plan_file::is_stdin)
        && args.feedback.as_deref().is_some_and(plan_file::is_stdin)
    {
        let message = "the plan and the feedback cannot both come from standard input";
        return Err(Failure::usage(message, "put one of them in a file"));
    }
    let plan = file.as_deref().map(plan_file::read).transpose()?;
    let feedback = args.feedback.as_deref().map(plan_file::read_text).transpose()?;
    let options = args.options(feedback);
    watch(repo, output, Detail::Slices, |repo| repo.run(plan.as_ref(), &options))
}

/// Unlike the other commands on a run, this one has an answer when there is none, or several.
fn status(mut repo: Coordinator, global: &Global, output: &Output) -> Result<u8> {
    let current = match repo.status() {
        Err(Error::NoRun | Error::SeveralRuns(_)) => None,
        report => Some(report?),
    };
    // The errors leave out kept experiments and unclaimed worktrees.
    let mut names =
        if global.run.is_none() || current.is_none() { repo.runs()? } else { Vec::new() };
    names.retain(|name| current.as_ref().is_none_or(|it| it.run.as_ref() != Some(name)));
    if let Some(mut report) = current {
        let note = |name| format!("also active: `slicetree --run {} status`", quote(name));
        report.notes.extend(names.iter().map(note));
        let status = output.report(Action::Status, &report)?;
        let others = names.iter().filter(|_| output.format == Format::Text);
        let others = others.flat_map(|name| repo.clone().with_run(name).status());
        return output
            .experiments(&Vec::from_iter(others.filter(|it| it.experiment)))
            .map(|()| status);
    }
    let mut runs = Vec::new();
    let mut spares = if names.is_empty() { repo.spares()? } else { None };
    for name in names {
        repo = repo.with_run(name);
        let mut report = match repo.status() {
            // It ended while the others were being read.
            Err(Error::NoRun | Error::Unknown { what: "run", .. }) => continue,
            report => report?,
        };
        // Spares belong to the repository, so they are told once.
        spares = report.spares.take().or(spares);
        runs.push(report);
    }
    output.overview(&json::Overview::new(runs, spares))
}

fn init(path: &Path, output: &Output) -> Result<u8> {
    if plan_file::is_stdin(path) || path.extension().is_some_and(|extension| extension == "json") {
        return Err(Failure::usage(
            "the starter plan is a TOML file",
            "give it a name that ends in `.toml`",
        ));
    }
    slicetree::init(path)?;
    let start = if path == Path::new(slicetree::plan::DEFAULT_FILES[0]) {
        "slicetree start".to_owned()
    } else {
        format!("slicetree start {}", quote(path.as_os_str().as_encoded_bytes()))
    };
    output.wrote(&[path.into()], &format!("Wrote {}.", path.display()))?;
    output.suggest(|| {
        Some(format!("describe your slices in it, then `{start}` creates their worktrees"))
    });
    Ok(DONE)
}

fn man(folder: &Path, output: &Output) -> Result<u8> {
    let pages = manual::write(folder).map_err(Failure::at(folder))?;
    let message =
        format!("Wrote {} to {}.", text::count(pages.len(), "man page"), folder.display());
    output.wrote(&pages, &message)
}

fn diff(repo: &Coordinator, slices: &[String], stat: bool, output: &Output) -> Result<u8> {
    // In a patch, git's colors could not be told from escape sequences in the files themselves.
    let color = stat && output.format == Format::Text && output.has_color();
    let bytes = repo.diff_of(slices, &DiffOptions::default().stat(stat).color(color))?;
    let text = || String::from_utf8_lossy(&bytes);
    match output.format {
        Format::Json => return output.answer(&bytes, &Value::Diff(text().into_owned())),
        Format::Markdown => {
            output.print(&markdown::fence(if stat { "text" } else { "diff" }, text().lines()))?
        }
        Format::Text if !stat && (output.is_terminal() || output.has_color()) => {
            output.print(&patch::paint(&text()))?
        }
        Format::Text => output.write(&bytes)?,
    }
    Ok(DONE)
}

fn schema(subject: Subject, output: &Output) -> Result<u8> {
    let schema = match subject {
        Subject::Plan => json::encode(&Plan::json_schema(), true),
        Subject::Report => json::encode(&json::schema(), true),
    };
    output.write(schema.as_bytes())?;
    Ok(DONE)
}
