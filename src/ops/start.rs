//! `init`, `validate` and `start`: from a plan to worktrees.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use crate::agent::setup;
use crate::check::scope;
use crate::context::Context;
use crate::error::{At, Error, Result};
use crate::git::RefUpdates;
use crate::inspect::{Inspection, Works, describe, watch};
use crate::options::StartOptions;
use crate::plan::{Plan, starter_for};
use crate::report::{Invocation, Problem, Report, SliceReport, SliceState, note, refusal, some_of};
use crate::state::{Run, SliceRecord, Target};
use crate::store::Baseline;
use crate::system::{both, unique};
use crate::txn::{StateLock, open, remove};
use crate::worktree::{Snapshot, place, uncommitted};

/// Writes a commented starter plan at `path`, unless a file is there. Its commands are those that
/// the lock files at the top of that checkout call for.
pub fn init(path: &Path) -> Result<()> {
    let full = std::path::absolute(path).at(path)?;
    let mut folders = full.ancestors().skip(1);
    let top = folders.clone().find(|dir| dir.join(".git").exists()).or(folders.next());
    let text = starter_for(top.unwrap_or(&full));
    match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(refusal::plan_exists(path)),
        file => file.and_then(|mut file| file.write_all(text.as_bytes())).at(path),
    }
}

pub(crate) fn validate(cx: &Context, plan: &Plan) -> Result<Report> {
    let problems = scope::of_plan(&cx.repo, plan, cx.repo.here.head()?.commit)?;
    let waiting = plan.slices.iter().map(|it| SliceReport::new(&it.name, SliceState::Waiting));
    Ok(Report {
        run: Some(plan.name.clone()),
        slices: waiting.collect(),
        findings: problems.iter().map(|problem| problem.finding(&Invocation::default())).collect(),
        ..Report::default()
    })
}

pub(crate) fn start(cx: &Context, plan: &Plan, options: &StartOptions) -> Result<Report> {
    set_up(cx, begin(cx, plan, options, Purpose::Start)?, options)
}

/// Runs `setup` in the new worktrees. If it fails in one, all of them go.
pub(super) fn set_up(cx: &Context, begun: Begun, options: &StartOptions) -> Result<Report> {
    let Begun { run, created, mut problems } = begun;
    if problems.is_empty() {
        problems = setup::slices(cx, &run, &run.names(|_| true))?;
        if !problems.is_empty() {
            let (lock, run) = StateLock::with_run(cx, &run)?;
            let works = Inspection::of(cx, &run, None, &created)?.works;
            let all = Vec::from_iter(works.values());
            remove::save_and_remove(&lock, &run, &all, SliceState::Unchanged, false)?;
            end_if_untouched(&lock, run.name())?;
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
        cx.note(note::waits_for_others(&slice, &invocation));
    }
    let next_step =
        format!("when the work is done, `{} merge` checks and lands it", invocation.program());
    Ok(Report { next_step: Some(next_step), confined: Some(false), ..report })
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
    cx.read_ahead();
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
    // Attempts are for `run` to begin, and until it has, one implementer may do the slice.
    let is_for_attempts = |it: &SliceRecord| {
        it.is_rival()
            || run.is_contested(it) && (purpose == Purpose::Run || !run.is_due_attempts(it))
    };
    let created = run.names(|it| {
        !options.lazy && is_due(it) && !is_for_attempts(it) && run.is_turn_of(&it.name)
    });
    if problems.is_empty() && is_new {
        record_baseline(&lock, &run, options)?;
    }
    if problems.is_empty() && (is_new || !created.is_empty()) {
        problems = open::slices(&lock, &mut run, &created)?;
    }
    Ok(Begun { run, created, problems })
}

/// The file is written first, since its expiry is what deletes the ref.
fn record_baseline(lock: &StateLock<'_>, run: &Run, options: &StartOptions) -> Result<()> {
    let cx = lock.cx;
    let baseline = watch::baseline(cx, run, options.base.is_none() && options.into.is_none())?;
    cx.store.save_baseline(run, &baseline, &cx.repo.config_file())?;
    let stash: Vec<_> = baseline.stash.iter().map(|entry| entry.to).collect();
    let mut updates = RefUpdates::default();
    if !stash.is_empty() {
        updates.set(&Baseline::reference(&run.id), cx.repo.keep_alive_commit(&stash)?);
    }
    lock.update_refs(&updates, "keep the stash")
}

fn new_run(cx: &Context, plan: &Plan, options: &StartOptions, experiment: bool) -> Result<Run> {
    let (repo, here) = (&cx.repo, &cx.repo.here);
    if options.with_uncommitted && (options.base.is_some() || options.into.is_some()) {
        return Err(refusal::uncommitted_with_other_base());
    }
    let head = here.head()?;
    let no_commit = |base| {
        Error::refused(format!("`{base}` names no commit"), "give a branch, a tag or a commit")
    };
    let origin = match &options.base {
        Some(base) => repo.resolve(base)?.ok_or_else(|| no_commit(base))?,
        None => head.commit.ok_or(Error::NoCommit)?,
    };
    let branch = into(cx, options)?.or(head.branch.clone());
    let is_new = repo.tip_of(branch.as_deref(), here)?.is_none();
    if is_new && options.into.is_none() && head.commit.is_some() {
        return Err(refusal::branch_not_utf8());
    }

    let (usable, dirty) = both(|| repo.require_usable(), || uncommitted::list(repo, here));
    let dirty = usable.and(dirty)?;
    let mut base = origin;
    // The run keeps its own copy of the plan, so a plan's file is no change for slices to see.
    let is_plan = |path: &String| {
        let may_be_one = experiment && (path.ends_with(".toml") || path.ends_with(".json"));
        plan.is_plan_file(&here.root, path)
            || may_be_one && Plan::load(&here.root.join(path)).is_ok()
    };
    let unseen = some_of(dirty.keys().filter(|path| !is_plan(path)));
    if options.with_uncommitted && !unseen.is_empty() {
        let snapshot = Snapshot::take(repo, here)?;
        snapshot.unreadable.iter().for_each(|path| {
            cx.note(format!("the slices do not see {path}, which cannot be read"))
        });
        base = snapshot.as_commit(repo)?;
    }
    if base == origin && !unseen.is_empty() && options.base.is_none() {
        cx.note(format!("the slices do not see your uncommitted changes to {unseen}; `--with-uncommitted` includes them"));
    }
    let source = options.base.as_ref().or(head.branch.as_ref()).filter(|_| is_new);
    let sources =
        source.iter().flat_map(|it| ["heads", "remotes"].map(|kind| format!("refs/{kind}/{it}")));
    let starts_from = sources
        .into_iter()
        .find(|name| repo.refs(&[name]).is_ok_and(|all| all.iter().any(|it| it.0 == *name)));
    Ok(Run {
        id: unique()[..8].into(),
        plan: plan.clone(),
        origin,
        base,
        target: Target { branch, is_new, starts_from, checkout: here.clone() },
        uncommitted: options.with_uncommitted && (base != origin || !experiment),
        experiment,
        root: place::choose_root(repo, |note| cx.note(note))?,
        dirty,
        is_stopped: false,
        slices: plan.slices.iter().map(|slice| SliceRecord::waiting(&slice.name)).collect(),
    })
}

fn into(cx: &Context, options: &StartOptions) -> Result<Option<String>> {
    options.into.as_ref().map(|into| cx.repo.branch_named(into)).transpose()
}

pub(super) fn require_same(
    cx: &Context,
    run: Run,
    plan: &Plan,
    options: &StartOptions,
) -> Result<Run> {
    let invocation = cx.invocation(&Run { plan: plan.clone(), ..run.clone() });
    if run.plan != *plan {
        return Err(refusal::other_plan(&invocation));
    }
    let base = options.base.as_ref().map(|base| cx.repo.resolve(base)).transpose()?;
    if base.is_some_and(|base| base != Some(run.origin))
        || into(cx, options)?.is_some_and(|into| Some(into) != run.target.branch)
        || options.with_uncommitted && !run.uncommitted
    {
        return Err(refusal::other_base(&invocation));
    }
    Ok(run)
}

/// Ends a run whose worktrees were all deleted unchanged, so that the next starts afresh.
fn end_if_untouched(lock: &StateLock<'_>, name: &str) -> Result<()> {
    let Some(run) = lock.find(name)?.filter(Run::is_untouched) else { return Ok(()) };
    lock.cx.store.save_run(&run.ended(true))?;
    remove::remove(lock, &run, Vec::new(), true)
}
