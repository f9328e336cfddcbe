//! `init`, `validate` and `start`: from a plan to worktrees.

use std::env;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::Coordinator;
use super::step::Session;
use crate::error::{At, Error, Result};
use crate::git::Oid;
use crate::plan::{DEFAULT_FILES, Plan, STARTER};
use crate::report::{Finding, FindingKind, Report, SliceState, quote, some_of};
use crate::store::{Run, SliceRecord, Stage};
use crate::system::{both, unique};
use crate::worktree::uncommitted;

/// How a run begins.
#[derive(Clone, Debug, Default)]
pub struct StartOptions {
    /// The revision that slices start from, instead of `HEAD`.
    pub base: Option<String>,
    /// The branch that results land on, instead of the current one. It is created if missing.
    pub into: Option<String>,
    /// Create no worktree yet.
    pub lazy: bool,
    /// Start from the working files as they are. The result then lands uncommitted.
    pub with_uncommitted: bool,
}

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

impl Coordinator {
    /// Checks that no two slices of `plan` could own one path. Changes nothing.
    pub fn validate(&self, plan: &Plan) -> Result<Report> {
        let findings = self.overlaps(plan, self.repo.here.head()?.commit)?;
        let slices = plan
            .slices
            .iter()
            .map(|slice| crate::report::SliceReport::new(&slice.name, SliceState::Waiting))
            .collect();
        self.deliver(Report { run: Some(plan.name.clone()), slices, findings, ..Report::default() })
    }

    /// Validates `plan` and gives every slice that waits on no other a worktree, all or none.
    ///
    /// Repeating it gives the same paths, touches no work, and opens the slices that have become ready.
    pub fn start(&self, plan: &Plan, options: &StartOptions) -> Result<Report> {
        self.start_as(plan, options, false)
    }

    pub(super) fn start_as(
        &self,
        plan: &Plan,
        options: &StartOptions,
        experiment: bool,
    ) -> Result<Report> {
        let (mut report, created) = self.begin(plan, options, experiment, false)?;
        if !report.findings.is_empty() {
            return self.deliver(report);
        }
        let run = self.load(&plan.name)?;
        self.prepare(&run, &run.names(|_| true), &mut report)?;
        if !report.findings.is_empty() {
            let session = self.session()?;
            let run = self.load(&plan.name)?;
            let works = self.examine(&run, &created, self.tip(&run)?)?;
            session.retire(
                &run,
                &works.values().collect::<Vec<_>>(),
                SliceState::Unchanged,
                false,
            )?;
            session.end_if_untouched(&plan.name)?;
            return self.deliver(report);
        }
        report.slices = self.describe(&run, &Default::default())?;
        for slice in report.slices.iter_mut().filter(|slice| created.contains(&slice.name)) {
            slice.state = SliceState::Unchanged;
        }
        self.deliver(report)
    }

    /// Stores the run, or finds it stored, and creates the worktrees that are due, without
    /// preparing them. Gives their slices. If `resuming`, slices that were closed stay so.
    pub(super) fn begin(
        &self,
        plan: &Plan,
        options: &StartOptions,
        experiment: bool,
        resuming: bool,
    ) -> Result<(Report, Vec<String>)> {
        let session = self.session()?;
        session.expire()?;
        let mut report = Report { run: Some(plan.name.clone()), ..Report::default() };
        if !resuming || self.store.run(&plan.name)?.is_some_and(|run| run.plan != *plan) {
            session.end_if_untouched(&plan.name)?;
        }
        let (mut run, is_new) = match self.store.run(&plan.name)? {
            Some(run) => (self.require_same(run, plan, options)?, false),
            None => (self.new_run(plan, options, experiment, &mut report)?, true),
        };
        report.target = Some(run.target.name().into());
        if !report.findings.is_empty() {
            return Ok((report, Vec::new()));
        }

        let is_ready = |record: &SliceRecord| {
            let is_due = record.stage == Stage::Waiting
                || record.stage == Stage::Closed && record.landed.is_none() && !resuming;
            let after = run.plan.slice(&record.name).into_iter().flat_map(|slice| &slice.after);
            is_due
                && after
                    .into_iter()
                    .all(|earlier| run.record(earlier).is_ok_and(SliceRecord::is_over))
        };
        let due = if options.lazy { Vec::new() } else { run.names(is_ready) };
        if is_new || !due.is_empty() {
            session.open_slices(&mut run, &due, &mut report)?;
        }
        if !options.lazy {
            let waiting = run.names(|record| record.stage == Stage::Waiting);
            let program = self.program(&run);
            report.notes.extend(waiting.iter().filter(|_| !resuming).map(|slice| {
                format!(
                    "{slice} waits for other slices; when they are done, `{program} open {}`",
                    quote(slice)
                )
            }));
        }
        Ok((report, due))
    }

    fn new_run(
        &self,
        plan: &Plan,
        options: &StartOptions,
        experiment: bool,
        report: &mut Report,
    ) -> Result<Run> {
        let (repo, here) = (&self.repo, &self.repo.here);
        if options.with_uncommitted && (options.base.is_some() || options.into.is_some()) {
            return Err(Error::refused(
                "--with-uncommitted starts from this checkout and lands in it, so it goes with neither --base nor --into",
                "leave one of them out",
            ));
        }
        let head = here.head()?;
        let origin = match &options.base {
            Some(base) => repo.resolve(base)?.ok_or_else(|| {
                Error::refused(
                    format!("`{base}` names no commit"),
                    "give a branch, a tag or a commit",
                )
            })?,
            None => head.commit.ok_or(Error::NoCommit)?,
        };
        let target = self.new_target(head, options.into.as_deref())?;
        let (usable, dirty) = both(|| repo.require_usable(), || uncommitted::list(repo, here));
        let dirty = usable.and(dirty)?;
        let base = if options.with_uncommitted && !dirty.is_empty() {
            self.working_files(here)?
        } else {
            origin
        };
        // The run keeps its own copy of the plan.
        let unseen: Vec<_> =
            dirty.keys().filter(|path| !DEFAULT_FILES.contains(&path.as_str())).collect();
        if base == origin && !unseen.is_empty() && options.base.is_none() {
            report.notes.push(format!(
                "the slices do not see your uncommitted changes to {}; `--with-uncommitted` includes them",
                some_of(unseen)
            ));
        }
        report.findings = self.overlaps(plan, Some(base))?;
        Ok(Run {
            id: unique()[..8].into(),
            plan: plan.clone(),
            origin,
            base,
            target,
            uncommitted: options.with_uncommitted && (base != origin || !experiment),
            experiment,
            root: self.choose_root(&mut report.notes)?,
            dirty,
            slices: plan
                .slices
                .iter()
                .map(|slice| SliceRecord::waiting(&slice.name, base))
                .collect(),
        })
    }

    fn require_same(&self, run: Run, plan: &Plan, options: &StartOptions) -> Result<Run> {
        let (name, program) = (run.name(), self.program(&run));
        if run.plan != *plan {
            let hint = format!(
                "give it the edited plan with `{program} amend`, or drop it with `{program} discard`"
            );
            return Err(Error::refused(
                format!("run {name} is active with a different plan"),
                hint,
            ));
        }
        let other_base = options.base.as_ref().map_or(Ok(false), |base| {
            self.repo.resolve(base).map(|base| base != Some(run.origin))
        })?;
        if other_base
            || options.into.is_some() && options.into != run.target.branch
            || options.with_uncommitted && !run.uncommitted
        {
            let hint = format!(
                "repeat the command without that option, or drop the run with `{program} discard`"
            );
            return Err(Error::refused(
                format!("run {name} is active with another base or target"),
                hint,
            ));
        }
        Ok(run)
    }

    pub(super) fn overlaps(&self, plan: &Plan, base: Option<Oid>) -> Result<Vec<Finding>> {
        let tree = base.map(|base| self.repo.tree_of(base)).transpose()?;
        let failure = std::cell::Cell::new(None);
        let is_dir = |path: &str| match tree
            .map(|tree| self.repo.entry_at(tree, path.as_bytes()))
            .transpose()
        {
            Ok(entry) => entry.flatten().is_some_and(|entry| entry.is_tree()),
            Err(error) => failure.replace(Some(error)).is_some(),
        };
        let overlaps = plan.overlaps(&is_dir)?;
        let finding = |overlap: crate::plan::Overlap| {
            let ([a, b], [one, other]) = (&overlap.slices, &overlap.patterns);
            let message =
                format!("{a} (`{one}`) and {b} (`{other}`) would both own {}", overlap.example);
            Finding::new(FindingKind::Overlap, message, &overlap.hint)
                .of(&overlap.slices)
                .on(&overlap.example)
        };
        failure.take().map_or_else(|| Ok(overlaps.into_iter().map(finding).collect()), Err)
    }

    /// The folder that a new run's worktrees go in.
    fn choose_root(&self, notes: &mut Vec<String>) -> Result<PathBuf> {
        let namesake = self.namesake(&self.repo.here);
        let from_environment =
            |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let chosen =
            from_environment("SLICETREE_ROOT").or_else(|| self.repo.config.path("slicetree.root"));
        let beside = namesake
            .parent()
            .filter(|parent| rustix::fs::access(*parent, rustix::fs::Access::WRITE_OK).is_ok());
        let root = match (chosen, beside) {
            (Some(root), _) => namesake.join(root),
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
                let root =
                    state.join("slicetree").join(namesake.strip_prefix("/").unwrap_or(&namesake));
                notes.push(format!(
                    "the repository's parent folder is not writable, so worktrees go in {}",
                    root.display()
                ));
                root
            }
        };
        fs::create_dir_all(&root).and_then(|()| fs::canonicalize(&root)).at(&root)
    }
}

impl Session<'_> {
    /// Ends a run whose worktrees were all deleted unchanged, so that the next starts afresh.
    fn end_if_untouched(&self, name: &str) -> Result<()> {
        let is_untouched = |run: &Run| {
            run.slices.iter().any(|record| record.stage == Stage::Closed)
                && run
                    .slices
                    .iter()
                    .all(|record| record.stage != Stage::Open && record.landed.is_none())
        };
        if let Some(mut run) = self.store.run(name)?.filter(is_untouched) {
            run.slices.iter_mut().for_each(|record| record.stage = Stage::Closed);
            self.store.save_run(&run)?;
            self.remove(name, Vec::new(), true)?;
        }
        Ok(())
    }
}
