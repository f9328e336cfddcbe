//! The library's entry point, which gives each operation a context of its own.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::agent::caller;
use crate::context::Context;
use crate::error::Result;
use crate::ops::{
    adopt, amend, choose, clean, diff, discard, experiment, merge, open, restore, run, select,
    start, status, stop, undo,
};
use crate::options::{
    CheckOptions, ClaimOptions, DiffOptions, MergeOptions, RunOptions, StartOptions, TryOptions,
};
use crate::plan::Plan;
use crate::process::Cancel;
use crate::report::{Event, Logs, Reader, Report, Spares, refusal};

/// Does slicetree's work in one repository.
///
/// It holds no state of a run: each operation reads that afresh, and first finishes or rolls
/// back whatever a crash interrupted. Any number of coordinators, in any number of processes,
/// may work in one repository. Git's configuration is read once, by [`discover`](Self::discover).
///
/// An operation that steers a run is [refused](crate::Error::Refused) to an implementer: a process
/// that slicetree started in a worktree of this repository, or one in the worktree of a subagent
/// that is at work. It may still read, check and claim.
#[derive(Clone)]
pub struct Coordinator(Context);

impl Coordinator {
    /// Finds the repository that `dir` is in, whatever `GIT_DIR` and its like say.
    pub fn discover(dir: impl AsRef<Path>) -> Result<Self> {
        Context::discover(dir.as_ref()).map(Self)
    }

    /// Chooses the run to work on. Without this it is the run whose worktree the coordinator
    /// was found from, or else the only one.
    pub fn with_run(mut self, name: impl Into<String>) -> Self {
        self.0.chosen = Some(name.into());
        self
    }

    /// Tells `observer` of progress, from any thread.
    pub fn with_events(mut self, observer: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.0.observer = Some(Arc::new(observer));
        self
    }

    /// Makes the commands in hints name `dir` with `-C`, for a reader who is somewhere else.
    pub fn with_hints_from(mut self, dir: impl Into<PathBuf>) -> Self {
        self.0.directory = Some(dir.into());
        self
    }

    /// A coordinator whose operations `cancel` stops. Those of this one are not affected.
    ///
    /// ```no_run
    /// # let (coordinator, options) = (slicetree::Coordinator::discover(".")?, Default::default());
    /// let cancel = slicetree::Cancel::default();
    /// cancel.on_signals();
    /// coordinator.with_cancel(&cancel).merge(&options)?;
    /// # Ok::<(), slicetree::Error>(())
    /// ```
    pub fn with_cancel(&self, cancel: &Cancel) -> Self {
        let mut this = self.clone();
        this.0.cancel = cancel.clone();
        this
    }

    fn ask<T>(&self, operation: impl FnOnce(&Context) -> Result<T>) -> Result<T> {
        self.0.cancel.check()?;
        let mut cx = self.0.for_new_operation();
        cx.caller = caller::identify(&cx.repo);
        operation(&cx)
    }

    fn report(&self, operation: impl FnOnce(&Context) -> Result<Report>) -> Result<Report> {
        self.ask(|cx| {
            let report = cx.finish(operation(cx)?);
            Ok(match cx.caller {
                Reader::Owner => report,
                Reader::Implementer(_) => Report { next_step: None, spares: None, ..report },
            })
        })
    }

    /// As [`report`](Self::report), for a `command` that only the owner may give.
    fn steer(
        &self,
        command: &str,
        operation: impl FnOnce(&Context) -> Result<Report>,
    ) -> Result<Report> {
        self.report(|cx| match &cx.caller {
            Reader::Owner => operation(cx),
            Reader::Implementer(slice) => Err(refusal::not_the_owner(command, slice.as_deref())),
        })
    }

    /// The top of the checkout that the coordinator was found from.
    pub fn checkout(&self) -> &Path {
        &self.0.repo.here.root
    }

    /// The names of the active runs.
    pub fn runs(&self) -> Result<Vec<String>> {
        self.ask(select::runs)
    }

    /// The names of the run's slices, in plan order.
    pub fn slice_names(&self) -> Result<Vec<String>> {
        Ok(self.ask(select::current)?.names(|_| true))
    }

    /// Checks that no two slices of `plan` could own one path. Changes nothing.
    pub fn validate(&self, plan: &Plan) -> Result<Report> {
        self.report(|cx| start::validate(cx, plan))
    }

    /// Validates `plan` and gives every slice that waits on no other a worktree, all or none.
    ///
    /// Repeating it gives the same paths, touches no work, and opens the slices that have become ready.
    pub fn start(&self, plan: &Plan, options: &StartOptions) -> Result<Report> {
        self.steer("start", |cx| start::start(cx, plan, options))
    }

    /// Starts `plan`, runs each slice's command, checks each result, sends failures back for
    /// another round, verifies the merged result and lands it.
    ///
    /// If the run is active, or `plan` is `None`, it resumes without repeating finished slices.
    /// Meanwhile it obeys [`discard`](Self::discard) and [`amend`](Self::amend).
    pub fn run(&self, plan: Option<&Plan>, options: &RunOptions) -> Result<Report> {
        self.steer("run", |cx| run::run(cx, plan, options))
    }

    /// Replaces the plan of the run that has `plan`'s name, keeping all work.
    ///
    /// A new slice waits until it is opened. A slice that has a worktree cannot be left out.
    pub fn amend(&self, plan: &Plan) -> Result<Report> {
        self.steer("amend", |cx| amend::amend(cx, plan))
    }

    /// Creates the worktree of a slice that is waiting, or whose worktree was deleted.
    ///
    /// It starts from the present work of the slices that it comes `after`.
    pub fn open(&self, slice: &str) -> Result<Report> {
        self.steer("open", |cx| open::open(cx, slice))
    }

    /// Creates a worktree that is no slice's yet, and gives its folder. The same `name` gives the
    /// same folder for as long as that exists.
    ///
    /// It is at `HEAD` or, if it is `for_slice` and a run is active, at the base of that run, where
    /// [`claim`](Self::claim) has no file to change. Unless it is claimed, nothing lands from it:
    /// `clean` and `merge` delete it if it is unchanged, and `adopt` can take its work.
    pub fn reserve(&self, name: &str, for_slice: bool) -> Result<PathBuf> {
        self.ask(|cx| open::reserve(cx, name, for_slice))
    }

    /// Makes the worktree that the coordinator was found from the slice's, and runs `setup` in it.
    ///
    /// That worktree comes from [`reserve`](Self::reserve). A slice has one claimant at a time.
    /// Once that one has stopped, a new claim brings all its work into the new folder. Repeating a
    /// claim only finishes its `setup`. The folder may then have another git directory, so
    /// [`discover`](Self::discover) it anew for what follows.
    ///
    /// ```no_run
    /// use slicetree::{ClaimOptions, Coordinator};
    ///
    /// let folder = Coordinator::discover(".")?.reserve("worker-1", true)?;
    /// // Later, once the worker knows its slice:
    /// let report = Coordinator::discover(&folder)?.claim("store", &ClaimOptions::default())?;
    /// assert_eq!(report.slices[0].path, Some(folder));
    /// # Ok::<(), slicetree::Error>(())
    /// ```
    pub fn claim(&self, slice: &str, options: &ClaimOptions) -> Result<Report> {
        self.report(|cx| open::claim(cx, slice, options))
    }

    /// Makes `source` the slice's work: a branch or any other revision, a worktree's folder with
    /// all that is uncommitted in it, or a bundle that `run` exported.
    ///
    /// The source is never changed. Work that the slice had is saved, and `restore` brings it back.
    pub fn adopt(&self, slice: &str, source: &str) -> Result<Report> {
        self.steer("adopt", |cx| adopt::adopt(cx, slice, source))
    }

    /// The instructions for a slice's implementer, in Markdown. After a round that was sent
    /// back, they include its findings.
    pub fn brief(&self, slice: &str) -> Result<String> {
        self.ask(|cx| status::brief(cx, slice))
    }

    /// The folder of a slice's worktree.
    pub fn path(&self, slice: &str) -> Result<PathBuf> {
        self.ask(|cx| status::path(cx, slice))
    }

    /// Runs `command` at the top of a slice's worktree, with the environment that its implementer gets.
    pub fn exec(
        &self,
        slice: &str,
        command: &[OsString],
        stdout_to_stderr: bool,
    ) -> Result<Report> {
        self.steer("exec", |cx| experiment::exec(cx, slice, command, stdout_to_stderr))
    }

    /// Runs `command` in a throw-away worktree, which is deleted if nothing changed and is
    /// otherwise kept as a run of one slice.
    pub fn experiment(&self, command: &[OsString], options: &TryOptions) -> Result<Report> {
        self.steer("try", |cx| experiment::experiment(cx, command, options))
    }

    /// Where each slice stands, and what it has changed. It takes no lock in any worktree.
    pub fn status(&self) -> Result<Report> {
        self.report(status::status)
    }

    /// The files that are kept from deleted worktrees for reuse, if there are any.
    pub fn spares(&self) -> Result<Option<Spares>> {
        self.0.spares().usage()
    }

    /// [`diff_of`](Self::diff_of) one slice, or all.
    pub fn diff(&self, slice: Option<&str>, options: &DiffOptions) -> Result<Vec<u8>> {
        self.diff_of(&Vec::from_iter(slice.map(Into::into)), options)
    }

    /// The changes of these slices or of all, committed or not. Those of several are one patch that
    /// applies to the target. Attempts, experiments and slices that conflict come each in turn.
    pub fn diff_of(&self, slices: &[String], options: &DiffOptions) -> Result<Vec<u8>> {
        self.ask(|cx| diff::diff(cx, slices, options))
    }

    /// The logs of one slice's commands or of all, also if the run has ended.
    pub fn logs(&self, slice: Option<&str>) -> Result<Logs> {
        self.ask(|cx| status::logs(cx, slice))
    }

    /// Makes the work of an attempt, such as `store@2`, that of its slice. What the slice had is
    /// saved, and no other attempt takes its place unasked.
    pub fn choose(&self, attempt: &str) -> Result<Report> {
        self.steer("choose", |cx| choose::choose(cx, attempt))
    }

    /// Checks scope, overlap and contracts, and makes a trial merge. No worktree of a slice and
    /// no branch changes.
    pub fn check(&self, options: &CheckOptions) -> Result<Report> {
        self.report(|cx| merge::check(cx, options))
    }

    /// Saves and commits the slice's work, then merges the target into its worktree, together
    /// with the present work of the slices in `with` and of those it already builds on.
    ///
    /// What is merged in never counts as this slice's change. A conflict is left in the worktree
    /// as a finding, to be resolved with ordinary git.
    pub fn sync(&self, slice: &str, with: &[String]) -> Result<Report> {
        self.steer("sync", |cx| open::sync(cx, slice, with, None))
    }

    /// As [`sync`](Self::sync), for a slice that is to land on `branch` instead of the run's target.
    pub fn sync_into(&self, slice: &str, with: &[String], branch: &str) -> Result<Report> {
        self.steer("sync", |cx| open::sync(cx, slice, with, Some(branch)))
    }

    /// Checks and verifies the slices and lands them, all or nothing, then deletes their worktrees.
    ///
    /// Unchanged slices with no finding are deleted whether or not the rest lands.
    pub fn merge(&self, options: &MergeOptions) -> Result<Report> {
        self.steer("merge", |cx| merge::merge(cx, options))
    }

    /// Takes back the last landing, of the chosen run or of any, and brings its slices back.
    ///
    /// If that would drop later commits or edits, or a slice builds on the landing, nothing
    /// changes and a finding gives the alternative.
    pub fn undo(&self) -> Result<Report> {
        self.steer("undo", undo::undo)
    }

    /// Ends the implementers of these slices, or of all if none is named, saves their work and
    /// deletes their worktrees. The run ends when no slice is left. Experiments may be named too.
    pub fn discard(&self, slices: &[String]) -> Result<Report> {
        self.steer("discard", |cx| discard::discard(cx, slices))
    }

    /// Ends the implementers of these slices, and keeps their work. With none named, it ends all,
    /// and the [`run`](Self::run) that started them.
    pub fn stop(&self, slices: &[String]) -> Result<Report> {
        self.steer("stop", |cx| stop::stop(cx, slices))
    }

    /// Lists the work that [`restore`](Self::restore) can bring back.
    pub fn recoverable(&self) -> Result<Report> {
        self.report(restore::recoverable)
    }

    /// Brings back a slice's newest save that holds something, or the save with this id: its
    /// commits, what it had staged, its files and its rescued files. A run that had ended is
    /// active again. Work that has landed counts as a change only if the target has lost it.
    pub fn restore(&self, slice_or_id: &str) -> Result<Report> {
        self.steer("restore", |cx| restore::restore(cx, slice_or_id))
    }

    /// Deletes the unchanged worktrees that no process is using, of the chosen run or of every
    /// run, and what crashes left behind. With `all`, it also empties the spares, and does not wait
    /// for an implementer that has no process in its worktree to say that it has stopped.
    pub fn clean(&self, all: bool) -> Result<Report> {
        self.steer("clean", |cx| clean::clean(cx, all))
    }
}
