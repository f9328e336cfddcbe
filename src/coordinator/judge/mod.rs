//! Deciding whether some slices may land, from git objects alone where that is enough.

mod bench;
mod blocked;
mod commits;
mod compose;
mod contracts;
mod culprit;
mod links;
mod message;
mod obstacles;
mod scope;
mod verify;

use std::collections::HashSet;
use std::sync::Mutex;

use super::Coordinator;
use super::ground::Ground;
use super::work::{Work, Works};
use crate::contract::Checker;
use crate::error::Result;
use crate::git::Oid;
use crate::merge::{LandMode, Merger};
use crate::report::Finding;
use crate::store::Run;
pub(super) use compose::{Composed, conclusion};
pub(super) use message::SYNC_TRAILER;
pub(super) use obstacles::in_the_way;

/// What need not be worked out twice within one operation.
#[derive(Default)]
pub(super) struct Memory {
    checker: Checker,
    /// The verify commands that passed, each with its tree.
    passed: Mutex<HashSet<(String, Oid)>>,
}

pub(super) struct Judge<'a> {
    pub coordinator: &'a Coordinator,
    pub run: &'a Run,
    pub ground: &'a Ground,
    /// The work of every slice that may be asked about.
    pub works: &'a Works,
    pub memory: &'a Memory,
    /// How the commands in hints begin.
    pub program: String,
}

/// How far a trial goes.
#[derive(Clone, Copy)]
pub(super) struct Depth {
    /// What a landing would change.
    pub reach: LandMode,
    /// Whether to run `regenerate` and the verify commands.
    pub verify: bool,
    pub hooks: bool,
    /// Whether to make the commits that will land, rather than stand-ins.
    pub for_real: bool,
}

/// Some slices merged onto the target, and what is wrong with that.
pub(super) struct Trial {
    pub commit: Oid,
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
    /// Whether a verify command passed on exactly this result.
    pub tested: bool,
}

impl Coordinator {
    pub(super) fn judge<'a>(
        &'a self,
        run: &'a Run,
        ground: &'a Ground,
        works: &'a Works,
        memory: &'a Memory,
    ) -> Judge<'a> {
        Judge { coordinator: self, run, ground, works, memory, program: self.program(run) }
    }
}

impl<'a> Judge<'a> {
    /// Judges the landing of `slices`, which must be closed under what they build on and use.
    pub fn landing(&self, slices: &[String], depth: Depth) -> Result<Trial> {
        let mut composed = self.compose(slices)?;
        let mut findings = self.own_findings(slices)?;
        findings.append(&mut composed.findings);
        let mut trial =
            Trial { commit: composed.commit, findings, notes: Vec::new(), tested: false };
        trial.findings.extend(self.ground.blocked.clone());
        trial.findings.extend(self.history_findings(slices)?);
        if trial.findings.is_empty() && (depth.verify || depth.hooks) {
            trial.notes.extend(self.keep_submodule_commits(slices)?);
            self.finish(&composed, depth, &mut trial)?;
        }

        let tree = self.coordinator.repo.tree_of(trial.commit)?;
        trial.findings.extend(self.contracts_on(tree, slices, &composed.conflicted)?);
        // A landing that runs nothing slow finds what is in the way when it looks under lock.
        let will_verify = depth.verify && self.has_verify(slices);
        if !depth.for_real || will_verify || !trial.findings.is_empty() {
            trial.findings.extend(self.checkout_findings(slices, tree, depth.reach)?);
        }
        if trial.findings.is_empty() && will_verify {
            self.keep(&[trial.commit])?;
            (trial.findings, trial.tested) = self.verify_landing(slices, trial.commit)?;
        }
        Ok(trial)
    }

    /// Judges each of `named` on its own snapshot, and their merge with what they build on.
    pub fn alone(&self, named: &[String]) -> Result<Trial> {
        let slices = self.run.closure(named, false)?;
        let composed = self.compose(&slices)?;
        let mut findings =
            [self.own_findings(&slices)?, composed.findings, self.history_findings(&slices)?]
                .concat();
        findings.retain(|finding| named.iter().any(|slice| finding.names(slice)));
        for slice in named {
            findings.extend(self.own_contracts(self.work(slice))?);
        }
        Ok(Trial { commit: composed.commit, findings, notes: Vec::new(), tested: false })
    }

    fn own_findings(&self, slices: &[String]) -> Result<Vec<Finding>> {
        let blocked = crate::system::each(slices, |slice| self.blocked(self.work(slice)))?;
        Ok([blocked.concat(), self.scope(slices)?].concat())
    }

    pub fn work(&self, slice: &str) -> &'a Work {
        &self.works[slice]
    }

    /// The work of those of `slices` that have something to land.
    pub fn changed<'s>(&'s self, slices: &'s [String]) -> impl Iterator<Item = &'a Work> + 's {
        slices.iter().map(|slice| self.work(slice)).filter(|work| !work.changes.is_empty())
    }

    pub fn merger(&self) -> Merger<'_> {
        Merger {
            repo: &self.coordinator.repo,
            plan: &self.run.plan,
            checkout: &self.ground.home,
            target: self.ground.tree,
        }
    }

    /// Protects the slices' work and `commits` from `git gc` before something slow runs.
    fn keep(&self, commits: &[Oid]) -> Result<()> {
        let mut all = [commits, &[self.ground.onto]].concat();
        for work in self.works.values() {
            for tree in [work.files, work.staged, work.tree] {
                all.push(self.coordinator.repo.private_commit(
                    tree,
                    &[work.head, work.record.fork],
                    "Snapshot",
                )?);
            }
        }
        self.coordinator.session()?.keep_trial(self.run, &all)
    }
}
