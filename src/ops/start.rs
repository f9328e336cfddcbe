//! `init`, `validate` and `start`: from a plan to worktrees.

use std::env;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::agent::setup;
use crate::check::scope;
use crate::context::Context;
use crate::error::{At, Error, Result};
use crate::inspect::{Inspection, Works, describe, target};
use crate::options::StartOptions;
use crate::plan::{DEFAULT_FILES, Plan, STARTER};
use crate::report::{Invocation, Problem, Report, SliceReport, SliceState, some_of};
use crate::state::{Run, SliceRecord, Target};
use crate::system::{both, unique};
use crate::txn::{StateLock, create, open, remove};
use crate::worktree::{Snapshot, uncommitted};

/// Writes a commented starter plan at `path`, unless a file is there.
pub fn init(path: &Path) -> Result<()> {
    match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(Error::refused(
            format!("{} already exists", path.display()),
            "edit it, or name another file",
        )),
        file => file.and_then(|mut file| file.write_all(STARTER.as_bytes())).at(path),
    }
}

pub(crate) fn validate(cx: &Context, plan: &Plan) -> Result<Report> {
    let problems = scope::of_plan(&cx.repo, plan, cx.repo.here.head()?.commit)?;
    Ok(Report {
        run: Some(plan.name.clone()),
        slices: plan
            .slices
            .iter()
            .map(|slice| SliceReport::new(&slice.name, SliceState::Waiting))
            .collect(),
        findings: problems.iter().map(|problem| problem.finding(&Invocation::default())).collect(),
        ..Report::default()
    })
}

pub(crate) fn start(cx: &Context, plan: &Plan, options: &StartOptions) -> Result<Report> {
    start_as(cx, plan, options, false)
}

pub(super) fn start_as(
    cx: &Context,
    plan: &Plan,
    options: &StartOptions,
    experiment: bool,
) -> Result<Report> {
    let Begun { run, created, mut problems } =
        begin(cx, plan, options, if experiment { Purpose::Experiment } else { Purpose::Start })?;
    if problems.is_empty() {
        problems = setup::slices(cx, &run, &run.names(|_| true))?;
        if !problems.is_empty() {
            let lock = StateLock::take(cx)?;
            let run = lock.reload(&run)?;
            let works = Inspection::of(cx, &run, None, &created)?.works;
            remove::save_and_remove(
                &lock,
                &run,
                &works.values().collect::<Vec<_>>(),
                SliceState::Unchanged,
                false,
            )?;
            end_if_untouched(&lock, &plan.name)?;
        }
    }
    let invocation = cx.invocation(&run);
    let mut report = describe::report(cx, &run, &Works::new(), &problems, &invocation);
    if !problems.is_empty() {
        return Ok(Report { slices: Vec::new(), ..report });
    }
    for slice in report.slices.iter_mut().filter(|slice| created.contains(&slice.name)) {
        slice.state = SliceState::Unchanged;
    }
    for slice in run.names(|record| record.is_waiting() && !options.lazy) {
        cx.note(format!(
            "{slice} waits for other slices; when they are done, `{}`",
            invocation.on("open", &slice)
        ));
    }
    let next_step =
        format!("when the work is done, `{} merge` checks and lands it", invocation.program());
    Ok(Report { next_step: Some(next_step), ..report })
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Start,
    Experiment,
    /// Slices that were closed stay so.
    Run,
}

pub(super) struct Begun {
    /// It is not stored if there are problems with its plan.
    pub run: Run,
    /// The slices that got a worktree, which is not set up yet.
    created: Vec<String>,
    pub problems: Vec<Problem>,
}

/// Stores the run, or finds it stored, and creates the worktrees that are due.
pub(super) fn begin(
    cx: &Context,
    plan: &Plan,
    options: &StartOptions,
    purpose: Purpose,
) -> Result<Begun> {
    cx.limit_waits(plan);
    let lock = StateLock::take(cx)?;
    lock.expire()?;
    if purpose != Purpose::Run || lock.find(&plan.name)?.is_some_and(|run| run.plan != *plan) {
        end_if_untouched(&lock, &plan.name)?;
    }
    let (mut run, is_new) = match lock.find(&plan.name)? {
        Some(run) => (require_same(cx, run, plan, options)?, false),
        None => (new_run(cx, plan, options, purpose == Purpose::Experiment)?, true),
    };
    let mut problems =
        if is_new { scope::of_plan(&cx.repo, plan, Some(run.base))? } else { Vec::new() };
    let was_closed = |it: &SliceRecord| !it.is_open() && !it.is_discarded() && !it.has_landed();
    let is_due = |it: &SliceRecord| it.is_waiting() || purpose != Purpose::Run && was_closed(it);
    let created = run.names(|it| !options.lazy && is_due(it) && run.is_turn_of(&it.name));
    if problems.is_empty() && (is_new || !created.is_empty()) {
        problems = open::slices(&lock, &mut run, &created)?;
    }
    Ok(Begun { run, created, problems })
}

fn new_run(cx: &Context, plan: &Plan, options: &StartOptions, experiment: bool) -> Result<Run> {
    let (repo, here) = (&cx.repo, &cx.repo.here);
    if options.with_uncommitted && (options.base.is_some() || options.into.is_some()) {
        return Err(Error::refused(
            "--with-uncommitted starts from this checkout and lands in it, so it goes with neither --base nor --into",
            "leave one of them out",
        ));
    }
    let head = here.head()?;
    let no_commit = |base| {
        Error::refused(format!("`{base}` names no commit"), "give a branch, a tag or a commit")
    };
    let origin = match &options.base {
        Some(base) => repo.resolve(base)?.ok_or_else(|| no_commit(base))?,
        None => head.commit.ok_or(Error::NoCommit)?,
    };
    options.into.iter().try_for_each(|into| repo.require_branch_name(into))?;
    let branch = options.into.clone().or(head.branch);
    let is_new = target::tip_of(repo, branch.as_deref(), here)?.is_none();
    if is_new && options.into.is_none() && head.commit.is_some() {
        return Err(Error::refused(
            "the name of the current branch is not UTF-8",
            "rename it with `git branch -m NAME`, or choose another with `--into BRANCH`",
        ));
    }

    let (usable, dirty) = both(|| repo.require_usable(), || uncommitted::list(repo, here));
    let (dirty, mut base) = (usable.and(dirty)?, origin);
    if options.with_uncommitted && !dirty.is_empty() {
        let snapshot = Snapshot::take(repo, here)?;
        snapshot.unreadable.iter().for_each(|path| {
            cx.note(format!("the slices do not see {path}, which cannot be read"))
        });
        base = target::working_files(repo, &snapshot)?;
    }
    // The run keeps its own copy of the plan.
    let unseen = some_of(dirty.keys().filter(|path| !DEFAULT_FILES.contains(&path.as_str())));
    if base == origin && !unseen.is_empty() && options.base.is_none() {
        cx.note(format!("the slices do not see your uncommitted changes to {unseen}; `--with-uncommitted` includes them"));
    }
    Ok(Run {
        id: unique()[..8].into(),
        plan: plan.clone(),
        origin,
        base,
        target: Target { branch, is_new, checkout: here.clone() },
        uncommitted: options.with_uncommitted && (base != origin || !experiment),
        experiment,
        root: choose_root(cx)?,
        dirty,
        slices: plan.slices.iter().map(|slice| SliceRecord::waiting(&slice.name)).collect(),
    })
}

fn require_same(cx: &Context, run: Run, plan: &Plan, options: &StartOptions) -> Result<Run> {
    let (name, invocation) =
        (run.name(), cx.invocation(&Run { plan: plan.clone(), ..run.clone() }));
    let drop_it = format!("drop the run with `{} discard`", invocation.program());
    if run.plan != *plan {
        let hint = format!("give it the edited plan with `{}`, or {drop_it}", invocation.amend());
        return Err(Error::refused(format!("run {name} is active with a different plan"), hint));
    }
    let is_other_base = options
        .base
        .as_ref()
        .map_or(Ok(false), |base| cx.repo.resolve(base).map(|it| it != Some(run.origin)))?;
    if is_other_base
        || options.into.is_some() && options.into != run.target.branch
        || options.with_uncommitted && !run.uncommitted
    {
        let hint = format!("repeat the command without that option, or {drop_it}");
        return Err(Error::refused(
            format!("run {name} is active with another base or target"),
            hint,
        ));
    }
    Ok(run)
}

/// The folder that a new run's worktrees go in.
fn choose_root(cx: &Context) -> Result<PathBuf> {
    let main = create::main_folder(&cx.repo, &cx.repo.here);
    let from_environment =
        |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let chosen =
        from_environment("SLICETREE_ROOT").or_else(|| cx.repo.config.path("slicetree.root"));
    let beside = main
        .parent()
        .filter(|parent| rustix::fs::access(*parent, rustix::fs::Access::WRITE_OK).is_ok());
    let root = match (chosen, beside) {
        (Some(root), _) => main.join(root),
        (None, Some(parent)) => return Ok(parent.into()),
        (None, None) => {
            let state = from_environment("XDG_STATE_HOME")
                .or_else(|| Some(env::home_dir()?.join(".local/state")));
            let state = state.ok_or_else(|| {
                Error::refused(
                    "there is no writable place for worktrees",
                    "name one in SLICETREE_ROOT",
                )
            })?;
            // The repository's whole path keeps two of one name apart.
            let root = state.join("slicetree").join(main.strip_prefix("/").unwrap_or(&main));
            cx.note(format!(
                "the repository's parent folder is not writable, so worktrees go in {}",
                root.display()
            ));
            root
        }
    };
    fs::create_dir_all(&root).and_then(|()| fs::canonicalize(&root)).at(&root)
}

/// Ends a run whose worktrees were all deleted unchanged, so that the next starts afresh.
fn end_if_untouched(lock: &StateLock<'_>, name: &str) -> Result<()> {
    let Some(run) = lock.find(name)?.filter(Run::is_untouched) else { return Ok(()) };
    lock.cx.store.save_run(&run.ended(true))?;
    remove::remove(lock, &run, Vec::new(), true)
}
