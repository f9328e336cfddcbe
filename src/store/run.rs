//! A started plan and where each of its slices stands.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Store;
use crate::error::{Error, Result};
use crate::git::{Checkout, Oid};
use crate::plan::{Plan, Slice};
use crate::report::Finding;
use crate::system::{files, raw_path};
use crate::worktree::Worktree;
use crate::worktree::uncommitted::Uncommitted;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Run {
    /// Tells this run from earlier ones of the same name.
    pub id: String,
    pub plan: Plan,
    /// The commit that was checked out, or given as the base.
    pub origin: Oid,
    /// What the slices start from: `origin`, or a snapshot of the checkout on top of it.
    pub base: Oid,
    pub target: Target,
    /// The base holds uncommitted changes, so results are merged with the working files.
    pub uncommitted: bool,
    /// It is chosen only by name, or when there is no other.
    pub experiment: bool,
    /// The folder of its worktrees.
    #[serde(with = "raw_path")]
    pub root: PathBuf,
    /// What was uncommitted in the checkout at the start.
    pub dirty: Uncommitted,
    /// In plan order.
    pub slices: Vec<SliceRecord>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Target {
    /// `None` for the detached `HEAD` of `checkout`.
    pub branch: Option<String>,
    /// Whether the branch did not exist at the start, so that the first landing makes it.
    pub is_new: bool,
    /// Where the run was started.
    pub checkout: Checkout,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SliceRecord {
    pub name: String,
    pub stage: Stage,
    /// Present while the stage is `Open`.
    pub worktree: Option<Worktree>,
    /// Its changes are the difference from this commit.
    pub fork: Oid,
    /// What `sync` began to merge. It becomes the fork once the merge is committed.
    pub offered: Option<Oid>,
    /// The slices whose work is in its fork.
    pub builds_on: BTreeSet<String>,
    /// Whether work of it has landed, and if so whether where later slices will.
    pub landed: Option<bool>,
    pub progress: Progress,
    /// The id of the save that its present worktree was made from.
    pub restored: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Stage {
    Waiting,
    Open,
    /// Its worktree was deleted with nothing left to land.
    Closed,
    Discarded,
}

/// What `run` knows of a slice's implementer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Progress {
    /// The rounds that have ended.
    pub rounds: u32,
    /// The mark of the round that has begun and not ended.
    pub job: Option<String>,
    /// Whether its last round ended with exit status 0, and it was not sent back.
    pub implemented: bool,
    /// Whether its last round ended in any other way.
    pub broke_off: bool,
    /// What it has to mend in its next round.
    pub findings: Vec<Finding>,
    pub feedback: Option<String>,
}

impl Target {
    pub fn name(&self) -> &str {
        self.branch.as_deref().unwrap_or("HEAD")
    }
}

impl SliceRecord {
    pub fn waiting(name: &str, fork: Oid) -> Self {
        let (builds_on, progress) = Default::default();
        Self {
            name: name.into(),
            stage: Stage::Waiting,
            worktree: None,
            fork,
            offered: None,
            builds_on,
            landed: None,
            progress,
            restored: None,
        }
    }

    /// Records that it has no worktree any more.
    pub fn close(&mut self, stage: Stage) {
        (self.stage, self.worktree, self.offered, self.restored) = (stage, None, None, None);
    }

    pub fn is_over(&self) -> bool {
        matches!(self.stage, Stage::Closed | Stage::Discarded)
    }
}

impl Run {
    pub fn name(&self) -> &str {
        &self.plan.name
    }

    pub fn position(&self, slice: &str) -> Result<usize> {
        let names = || self.slices.iter().map(|record| record.name.as_str());
        names()
            .position(|name| name == slice)
            .ok_or_else(|| Error::unknown("slice", slice, names()))
    }

    pub fn record(&self, slice: &str) -> Result<&SliceRecord> {
        Ok(&self.slices[self.position(slice)?])
    }

    pub fn record_mut(&mut self, slice: &str) -> Result<&mut SliceRecord> {
        self.position(slice).map(|position| &mut self.slices[position])
    }

    pub fn planned(&self, slice: &str) -> Result<&Slice> {
        self.plan.slice(slice).ok_or_else(|| {
            Error::unknown("slice", slice, self.plan.slices.iter().map(|known| known.name.as_str()))
        })
    }

    pub fn names(&self, wanted: impl Fn(&SliceRecord) -> bool) -> Vec<String> {
        self.slices
            .iter()
            .filter(|record| wanted(record))
            .map(|record| record.name.clone())
            .collect()
    }

    /// `slices` and all that they build on or come after and, if `uses`, use. The order is the
    /// plan's, except that a slice follows those it builds on or comes after.
    pub fn closure(&self, slices: &[String], uses: bool) -> Result<Vec<String>> {
        let (mut wanted, mut queue) = (BTreeSet::new(), slices.iter().collect::<Vec<_>>());
        while let Some(slice) = queue.pop() {
            if wanted.insert(slice) {
                queue.extend(self.predecessors(slice)?);
                queue.extend(self.planned(slice)?.uses.iter().filter(|_| uses));
            }
        }
        let (mut order, mut seen) = (Vec::new(), BTreeSet::new());
        for record in self.slices.iter().filter(|record| wanted.contains(&record.name)) {
            self.visit(&record.name, &mut seen, &mut order)?;
        }
        Ok(order)
    }

    fn predecessors(&self, slice: &str) -> Result<impl Iterator<Item = &String>> {
        Ok(self.planned(slice)?.after.iter().chain(&self.record(slice)?.builds_on))
    }

    fn visit<'a>(
        &'a self,
        slice: &'a str,
        seen: &mut BTreeSet<&'a str>,
        order: &mut Vec<String>,
    ) -> Result<()> {
        if seen.insert(slice) {
            for earlier in self.predecessors(slice)? {
                self.visit(earlier, seen, order)?;
            }
            order.push(slice.into());
        }
        Ok(())
    }

    /// Whether work has landed where later slices will.
    pub fn has_landed(&self) -> bool {
        self.slices.iter().any(|record| record.landed == Some(true))
    }

    /// This run with no worktree left, and its remaining slices at `stage`.
    pub fn ended(&self, stage: Stage) -> Self {
        let mut run = self.clone();
        for record in run.slices.iter_mut().filter(|record| !record.is_over()) {
            record.close(stage);
        }
        run
    }

    /// The commits that this state names, which must not be collected.
    pub fn commits(&self) -> Vec<Oid> {
        let forks =
            self.slices.iter().flat_map(|record| [Some(record.fork), record.offered]).flatten();
        [self.base].into_iter().chain(forks).collect()
    }

    pub fn trial_ref(&self) -> String {
        format!("refs/slicetree/trials/{}", self.name())
    }

    pub fn keep_ref(&self) -> String {
        format!("refs/slicetree/runs/{}", self.name())
    }
}

impl Store {
    pub(super) fn run_file(&self, name: &str) -> PathBuf {
        self.dir.join("runs").join(format!("{name}.json"))
    }

    pub fn run_names(&self) -> Result<Vec<String>> {
        super::json_names(&self.dir.join("runs"))
    }

    pub fn run(&self, name: &str) -> Result<Option<Run>> {
        if name.contains('/') { Ok(None) } else { super::read(&self.run_file(name)) }
    }

    pub fn save_run(&self, run: &Run) -> Result<()> {
        super::write(&self.run_file(run.name()), run)
    }

    pub fn remove_run(&self, name: &str) -> Result<()> {
        files::remove(&self.run_file(name))
    }
}
