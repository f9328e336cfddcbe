//! The scratch worktree in which hooks, `regenerate` and verify commands run. It keeps its
//! ignored files, and so its build output, until the run ends.

use std::process::Command;
use std::time::Duration;

use super::Judge;
use crate::error::Result;
use crate::git::{Change, Checkout, Oid};
use crate::process::{self, Failure, Job};
use crate::store::Lock;
use crate::system::{FileStat, Timestamp, cores, files, unique};
use crate::worktree::{Snapshot, Worktree, populate};

pub(super) struct Bench<'a> {
    judge: &'a Judge<'a>,
    pub checkout: Checkout,
    /// Whether `setup` has run since the last cleaning.
    is_set_up: bool,
    _lock: Lock,
}

/// A command that failed on the bench.
#[derive(Clone)]
pub(super) struct Failed {
    /// Which command, as the subject of a sentence.
    pub what: String,
    pub failure: Failure,
}

pub(super) type Outcome<T = ()> = Result<Result<T, Failed>>;

impl<'a> Judge<'a> {
    /// Takes a bench, making it at `commit` if need be. The merged result always gets the `main`
    /// one; slices, which are verified side by side, take any that is free.
    pub(super) fn bench(&'a self, main: bool, commit: Oid) -> Result<Bench<'a>> {
        let (coordinator, run) = (self.coordinator, self.run);
        let names: Vec<_> = (1..=if main { 1 } else { cores() })
            .map(|n| if n == 1 { "_verify".into() } else { format!("_verify{n}") })
            .collect();
        let record = |name: &str| format!("{}.{name}", run.name());
        let (name, lock) = 'wait: loop {
            for name in &names {
                if let Some(lock) = coordinator.store.try_lock(&record(name))? {
                    break 'wait (name, lock);
                }
            }
            coordinator.cancel.check()?;
            std::thread::sleep(Duration::from_millis(20));
        };

        let path = coordinator.worktree_path(run, name);
        let worktree = Worktree {
            path,
            record: record(name),
            branch: None,
            ready: true,
            furnished: Vec::new(),
            setup_changes: Vec::new(),
        };
        let checkout = worktree.checkout(&coordinator.repo);
        let session = coordinator.session()?;
        let is_new = worktree.locate(&coordinator.repo)?.as_ref() != Some(&checkout);
        if is_new {
            files::remove(&checkout.git_dir)?;
            session.create_scratch(run, name, worktree, commit)?;
        }
        drop(session);
        let bench = Bench { judge: self, checkout, is_set_up: false, _lock: lock };
        process::end_marked(&bench.mark())?;
        bench.checkout.forget_locks()?;
        if is_new
            && let Some(hook) = coordinator.repo.hooks_of(&self.ground.home).command(
                "post-checkout",
                [commit.null().to_string(), commit.to_string(), "1".into()],
            )
        {
            // As in git, this hook cannot stop anything.
            let _ = bench.execute(hook, "the post-checkout hook")?;
        }
        bench.checkout.clean_scratch().map(|()| bench)
    }
}

impl Bench<'_> {
    fn mark(&self) -> String {
        self.checkout.git_dir.display().to_string()
    }

    pub fn execute(&self, command: Command, what: &str) -> Outcome {
        let Judge { coordinator, run, .. } = self.judge;
        let log = coordinator.store.logs_dir(run).join(format!(
            "_verify.{}-{}.log",
            Timestamp::now().0,
            &unique()[..6]
        ));
        let mut job = Job::new(coordinator.inside(run, &self.checkout, command)?, log);
        (job.timeout, job.mark) = (run.plan.timeout, self.mark());
        Ok(job.run(&coordinator.cancel)?.map_err(|failure| Failed { what: what.into(), failure }))
    }

    /// Makes the bench hold `tree`, staged on `head`, with `setup` done at least once.
    pub fn stage(&mut self, head: Oid, tree: Oid) -> Outcome {
        self.switch(head, tree)?;
        if let Some(setup) = self.judge.run.plan.setup.as_ref().filter(|_| !self.is_set_up) {
            if let Err(failed) = self.execute(process::shell(setup), "`setup`")? {
                return Ok(Err(failed));
            }
            self.is_set_up = true;
            // What setup did to tracked files is not part of what is judged.
            self.checkout.fill(tree)?;
        }
        Ok(Ok(()))
    }

    fn switch(&self, head: Oid, tree: Oid) -> Result<()> {
        let repo = &self.judge.coordinator.repo;
        // Python trusts its compiled copy of a file that has the same size and the same second.
        let before = self.checkout.head()?.commit.map_or(Ok(tree), |head| repo.tree_of(head))?;
        for change in repo.diff(before, tree)?.iter().filter(|change| change.path.ends_with(b".py"))
        {
            while FileStat::of(&self.checkout.file(&change.path))?
                .is_some_and(|stamp| (0..1050).contains(&millis_since_second(stamp.modified)))
            {
                std::thread::sleep(Duration::from_millis(50));
            }
        }
        self.checkout.reset_scratch(head, tree)?;
        if repo.entry_at(tree, b".gitmodules")?.is_some() {
            populate::submodules(&self.judge.ground.home, &self.checkout, &mut Vec::new())?;
        }
        Ok(())
    }

    /// Makes the bench hold `commit` and nothing else that git does not ignore. Since a slice may
    /// have changed what `setup` installs, that is then due again.
    fn start_over(&mut self, commit: Oid, tree: Oid) -> Result<()> {
        self.switch(commit, tree)?;
        self.is_set_up = false;
        self.checkout.clean_scratch()
    }

    pub fn verify(&mut self, commit: Oid, script: &str) -> Outcome {
        let tree = self.judge.coordinator.repo.tree_of(commit)?;
        self.start_over(commit, tree)?;
        if self.judge.run.plan.setup.is_some()
            && let Err(failed) = self.stage(commit, tree)?
        {
            return Ok(Err(failed));
        }
        self.execute(process::shell(script), &format!("verify (`{script}`)"))
    }

    /// The tree of `commit` with the files that the plan regenerates built anew.
    pub fn regenerate(&mut self, commit: Oid) -> Outcome<Oid> {
        let (repo, plan) = (&self.judge.coordinator.repo, &self.judge.run.plan);
        let tree = repo.tree_of(commit)?;
        self.start_over(commit, tree)?;
        for rule in &plan.regenerate {
            let what = format!("regenerate (`{}`)", rule.command);
            let mut outcome = self.execute(process::shell(&rule.command), &what)?;
            // A lock file must be rebuilt before `setup` can work, but a generator may need `setup`.
            if let Some(setup) = plan.setup.as_ref().filter(|_| outcome.is_err())
                && self.execute(process::shell(setup), "`setup`")?.is_ok()
            {
                outcome = self.execute(process::shell(&rule.command), &what)?;
            }
            if let Err(failed) = outcome {
                return Ok(Err(failed));
            }
        }
        let changes = repo.diff(tree, Snapshot::take(repo, &self.checkout)?.tree)?;
        let is_regenerated =
            |change: &&Change| plan.regenerate.iter().any(|rule| rule.files.matches(&change.path));
        repo.edit(tree, changes.iter().filter(is_regenerated).map(Change::forwards)).map(Ok)
    }
}

/// How long ago the second began in which `moment` falls; negative if it is still to come.
fn millis_since_second(moment: Timestamp) -> i64 {
    let now = Timestamp::now();
    (now.0 - moment.0) * 1000 + i64::from(now.1 / 1_000_000)
}
