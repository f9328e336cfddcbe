//! The scratch worktree in which hooks, `regenerate` and verify commands run. It keeps its
//! ignored files, and so its build output, until the run ends. It is torn down whenever it is
//! released, so that no service of one tree answers the tests of another.

use std::cell::Cell;
use std::path::PathBuf;
use std::process::Command;

use bstr::ByteSlice;

use crate::context::Lock;
use crate::error::{At, Error, Result, try_both};
use crate::git::{Change, Checkout, Commit, Draft, Oid};
use crate::inspect::Inspection;
use crate::jobs::{Outcome, Runner};
use crate::plan::Regenerate;
use crate::process;
use crate::report::{Failure, UserCommand};
use crate::system::{cores, files};
use crate::txn::{StateLock, create, remove_scratch, teardown};
use crate::worktree::{Snapshot, Worktree, leaks, scratch, started, torn};

pub(super) struct ScratchWorktree<'a> {
    view: &'a Inspection<'a>,
    purpose: Purpose<'a>,
    worktree: Worktree,
    pub checkout: Checkout,
    /// Whether `setup` has run since the last cleaning.
    is_set_up: Cell<bool>,
    _lock: Lock<'a>,
}

/// Which of a run's scratch worktrees will do.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Which {
    /// The merged result always gets the same one, with its build output.
    First,
    /// Slices are verified side by side.
    AnyFree,
}

/// What a scratch worktree is taken for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose<'a> {
    Merged,
    /// This slice's own commands.
    Slice(&'a str),
    /// The commit hooks, on this slice's work.
    Hooks(&'a str),
}

impl<'a> Purpose<'a> {
    /// The slice whose `setup` it needs; `None` for the plan's.
    pub fn setup_slice(self) -> Option<&'a str> {
        if let Self::Slice(slice) = self { Some(slice) } else { None }
    }
}

impl<'a> ScratchWorktree<'a> {
    /// Takes one, making it at `commit` if need be.
    pub fn take(
        view: &'a Inspection<'a>,
        which: Which,
        purpose: Purpose<'a>,
        commit: Oid,
    ) -> Result<Self> {
        let cx = view.cx;
        let run = view.run;
        let prefix = format!("{}.", view.run.name());
        let numbers = 1..=if which == Which::First { 1 } else { cores() };
        let record =
            |n| if n == 1 { format!("{prefix}_verify") } else { format!("{prefix}_verify{n}") };
        let mut records: Vec<_> = numbers.map(record).collect();
        // The plan's verify command may be about to need the first.
        if run.plan.verify.is_some() && purpose != Purpose::Merged {
            records.rotate_left(1);
        }
        let lock = cx.lock(&records, "another command's verify in this run")?;
        let path = create::path(cx, run, &lock.name[prefix.len()..]);
        let worktree = Worktree::new(path, lock.name.clone());
        let checkout = worktree.checkout(&cx.repo);
        let this =
            Self { view, purpose, checkout, worktree, is_set_up: Cell::new(false), _lock: lock };
        this.tear_down()?;
        this.runner().end_leftovers()?;
        if !torn::may_be_torn(&this.checkout.git_dir)
            && !leaks::was_found(&this.checkout)
            && this
                .worktree
                .locate(&cx.repo)
                .is_ok_and(|found| found.as_ref() == Some(&this.checkout))
        {
            this.checkout.forget_locks()?;
            this.checkout.end_as_main_checkout()?;
            teardown::prepare_scratch(run, purpose.setup_slice(), &this.checkout.git_dir)?;
            this.or_replace(commit, || this.checkout.clean_scratch())?;
        } else {
            this.replace(commit)?;
        }
        Ok(this)
    }

    /// Puts a new worktree at `commit` in the place of whatever is left of this one.
    fn replace(&self, commit: Oid) -> Result<()> {
        self.tear_down()?;
        let lock = StateLock::take(self.view.cx)?;
        lock.reload(self.view.run)?;
        if files::exists(&self.checkout.git_dir)? {
            remove_scratch::one(&lock, &self.checkout.git_dir)?;
        }
        create::scratch(&lock, self.view.run, self.worktree.clone(), commit)?;
        drop(lock);
        teardown::prepare_scratch(
            self.view.run,
            self.purpose.setup_slice(),
            &self.checkout.git_dir,
        )?;
        self.runner().post_checkout(commit)?;
        self.checkout.clean_scratch()
    }

    /// A command may leave files that git cannot change, as in a read-only folder. Then `change`
    /// is made in a new worktree.
    fn or_replace(&self, commit: Oid, change: impl Fn() -> Result<()>) -> Result<()> {
        change().or_else(|_| self.replace(commit).and_then(|()| change()))
    }

    fn has_setup(&self) -> bool {
        self.view.run.plan.setup_of(self.purpose.setup_slice()).is_some()
    }

    fn set_up(&self, tree: Oid) -> Outcome {
        started::setup(&self.checkout.git_dir)?;
        self.runner().setup(self.purpose.setup_slice(), tree)
    }

    fn tear_down(&self) -> Result<()> {
        self.is_set_up.set(false);
        teardown::scratch(self.view.cx, &[&self.checkout.git_dir])
    }

    /// Tears down what `setup` began, while the files that it wrote are still there.
    fn undo_setup(&self) -> Result<()> {
        let has_begun = self.has_setup() && started::is_teardown_due(&self.checkout.git_dir);
        if has_begun { self.tear_down() } else { Ok(()) }
    }

    pub fn runner(&self) -> Runner<'_> {
        let slice = match self.purpose {
            Purpose::Merged => None,
            Purpose::Slice(slice) | Purpose::Hooks(slice) => Some(slice),
        };
        Runner::new(self.view.cx, self.view.run, &self.checkout, slice)
    }

    /// Makes it hold `tree`, staged on `head`, with `setup` done at least once.
    fn stage(&mut self, head: Oid, tree: Oid) -> Outcome {
        if !self.is_set_up.get() {
            self.undo_setup()?;
        }
        self.or_replace(head, || self.switch(head, tree))?;
        if self.has_setup() && !self.is_set_up.get() {
            try_both!(self.set_up(tree));
            self.is_set_up.set(true);
            // What `setup` did to tracked files is not part of what is tested.
            self.checkout.fill(tree)?;
        }
        Ok(Ok(()))
    }

    fn switch(&self, head: Oid, tree: Oid) -> Result<()> {
        scratch::switch(&self.view.cx.repo, &self.view.target.checkout, &self.checkout, head, tree)
    }

    /// Makes it hold `commit` and nothing else that git does not ignore. Since a slice may have
    /// changed what `setup` installs, that is then due again. Gives the commit's tree.
    fn start_over(&mut self, commit: Oid) -> Result<Oid> {
        let tree = self.view.cx.repo.tree_of(commit)?;
        self.undo_setup()?;
        self.or_replace(commit, || {
            self.switch(commit, tree).and_then(|()| self.checkout.clean_scratch())
        })?;
        Ok(tree)
    }

    /// Lets `git commit` and its hooks make a commit of `draft`.
    pub fn commit(&mut self, draft: &Draft, no_verify: bool) -> Outcome<Commit> {
        try_both!(self.stage(draft.parents[0], draft.tree));
        let repo = &self.view.cx.repo;
        let hooks = repo.hooks_of(&self.view.target.checkout);
        let names = hooks.on_commit(draft.parents.len() > 1, no_verify);
        let commit = hooks.commit(&self.checkout, draft, no_verify)?;
        if let Err(failure) =
            self.hook(names.first().unwrap_or(&"commit"), draft.parents[0], &commit)?
        {
            let hook = self.checkout.last_commit_hook()?.map(UserCommand::Hook);
            let output = failure.output + &self.rewrites(draft.tree).unwrap_or_default();
            return Ok(Err(Failure {
                command: hook.unwrap_or(failure.command),
                output,
                ..failure
            }));
        }
        repo.publish_from(&self.checkout)?;
        repo.commit(self.checkout.head()?.commit.ok_or(Error::NoCommit)?).map(Ok)
    }

    /// The start of what a refusing hook has made of `tree`. Many mend what they refuse.
    fn rewrites(&self, tree: Oid) -> Result<String> {
        let repo = &self.view.cx.repo;
        let patch = repo.patch(tree, Snapshot::take(repo, &self.checkout)?.tree, false, false)?;
        let lines = patch.lines().take(60).map(|line| format!("\n{:.200}", line.to_str_lossy()));
        let heading =
            (!patch.is_empty()).then(|| "\nslicetree: the hook made these changes:".into());
        Ok(heading.into_iter().chain(lines).collect())
    }

    /// Runs the `pre-commit` hook on a commit that has been made without it.
    pub fn pre_commit(&mut self, commit: &Commit) -> Outcome {
        let hooks = self.view.cx.repo.hooks_of(&self.view.target.checkout);
        let Some((hook, parent)) =
            hooks.command("pre-commit", &[""; 0]).zip(commit.parents.first())
        else {
            return Ok(Ok(()));
        };
        try_both!(self.stage(*parent, commit.tree));
        self.hook("pre-commit", *parent, &hook)
    }

    fn hook(&self, name: &'static str, head: Oid, command: &Command) -> Outcome {
        let (repo, branch) = (&self.view.cx.repo, self.view.target.branch.as_deref());
        self.checkout
            .as_main_checkout(repo, (branch, head), command, |it| self.runner().hook(name, it))
    }

    /// Runs a verify or a score command on `commit`. Gives its log.
    pub fn judge(&mut self, commit: Oid, role: UserCommand, script: &str) -> Outcome<PathBuf> {
        let tree = self.start_over(commit)?;
        if self.has_setup() {
            try_both!(self.stage(commit, tree));
        }
        let job = self.runner().job(role, process::shell(script))?;
        let log = job.log.clone();
        Ok(self.runner().run(job)?.map(|()| log))
    }

    /// The tree of `commit` with the files of `rules` built anew.
    pub fn regenerate(&mut self, commit: Oid, rules: &[&Regenerate]) -> Outcome<Oid> {
        let (repo, plan) = (&self.view.cx.repo, &self.view.run.plan);
        let tree = self.start_over(commit)?;
        for rule in rules {
            let regenerate = || {
                self.runner().script(UserCommand::Regenerate(rule.command.clone()), &rule.command)
            };
            // A lock file must be rebuilt before `setup` can work, but a generator may need `setup`.
            match regenerate()? {
                Err(_) if self.has_setup() && self.set_up(tree)?.is_ok() => try_both!(regenerate()),
                Err(failure) => return Ok(Err(failure)),
                Ok(()) => {}
            }
        }
        let snapshot = Snapshot::take(repo, &self.checkout)?;
        if let Some(path) = snapshot.unreadable.iter().find(|path| plan.is_regenerated(path)) {
            return Err(std::io::ErrorKind::PermissionDenied).at(self.checkout.file(path));
        }
        let changes = repo.diff(tree, snapshot.tree)?;
        let generated = changes.iter().filter(|change| plan.is_regenerated(&change.path));
        repo.edit(tree, generated.map(Change::forwards)).map(Ok)
    }
}

impl Drop for ScratchWorktree<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking()
            && let Err(error) = self.tear_down()
        {
            self.view.cx.note(format!("a scratch worktree was not torn down: {error}"));
        }
    }
}
