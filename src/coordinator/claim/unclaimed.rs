//! Worktrees that are made before anyone knows which slice they are for, or for none.
//!
//! Each is a run of one slice, as an experiment is, so every crash-safe step applies to it. Its
//! run has a name that no plan can have, and is chosen only by that name.

use std::path::PathBuf;

use super::tenant::{Seat, Tenant};
use crate::coordinator::judge::Memory;
use crate::coordinator::step::Session;
use crate::coordinator::{Coordinator, StartOptions};
use crate::error::{Error, Result};
use crate::plan::Plan;
use crate::report::{SliceState, quote, quote_path};
use crate::store::Run;
use crate::system::{platform, unique};

const PREFIX: char = '_';

/// Whether the run of this name stands for a worktree that is no slice's.
pub(in crate::coordinator) fn is_unclaimed(run: &str) -> bool {
    run.starts_with(PREFIX)
}

impl Coordinator {
    /// Creates a worktree that is no slice's yet, and gives its folder. The same `name` gives the
    /// same folder for as long as that exists.
    ///
    /// It is at `HEAD` or, if it is `for_slice` and a run is active, at the base of that run, where
    /// [`claim`](Self::claim) has no file to change. Unless it is claimed, nothing lands from it:
    /// `clean` and `merge` delete it if it is unchanged, and `adopt` can take its work.
    pub fn reserve(&self, name: &str, for_slice: bool) -> Result<PathBuf> {
        let _turn = self.store.lock("reserve")?;
        self.recover_if_idle()?;
        if let Some(seat) = Seat::find(&self.repo.common_dir, name)? {
            return Ok(seat.checkout.root);
        }
        // Whatever is wrong with the run is for a claim to report: this worktree may make none.
        let run = self.current().ok().filter(|_| for_slice);
        let run = run.filter(|run| !run.experiment && !has_landed(run));
        let options =
            StartOptions { base: run.map(|run| run.base.to_string()), ..StartOptions::default() };
        let mut plan = Plan::experiment(&crate::plan::made_valid(name), &[])?;
        plan.name = format!("{PREFIX}{}", &unique()[..8]);
        let report = self.start_as(&plan, &options, true)?;
        if let Some(finding) = report.findings.first() {
            return Err(Error::refused(&finding.message, &finding.hint));
        }

        let _session = self.session()?;
        let checkout = self.worktree_of(&self.load(&plan.name)?, &plan.slices[0].name)?;
        let tenant = Tenant { name: name.into(), ..Tenant::default() };
        tenant.write(&checkout.git_dir).map(|()| checkout.root)
    }

    /// Deletes the unclaimed worktrees that are unchanged and idle. Gives notes, also on those
    /// that hold work. It follows a landing, so a failure is only a note.
    pub(in crate::coordinator) fn sweep_unclaimed(&self) -> Vec<String> {
        let sweep = |name: &String| {
            let session = self.session()?;
            let run = self.store.run(name)?;
            run.map_or(Ok(Vec::new()), |run| session.drop_if_idle(&run, false))
        };
        let kept = |error| vec![format!("an unclaimed worktree is kept: {error}")];
        let names = self.store.run_names().unwrap_or_default();
        let unclaimed = names.iter().filter(|name| is_unclaimed(name));
        unclaimed.flat_map(|name| sweep(name).unwrap_or_else(kept)).collect()
    }
}

pub(super) fn has_landed(run: &Run) -> bool {
    run.slices.iter().any(|record| record.landed.is_some())
}

impl Session<'_> {
    /// Deletes an unclaimed worktree unless it holds work or is in use. If the caller is `leaving`,
    /// its own working directory is no use. Gives notes.
    pub(super) fn drop_if_idle(&self, run: &Run, leaving: bool) -> Result<Vec<String>> {
        let ground = self.ground(run, None)?;
        let works = self.examine(run, &run.names(|_| true), ground.tip)?;
        let memory = Memory::default();
        let judge = self.judge(run, &ground, &works, &memory);
        let mut notes = Vec::new();
        for work in works.values() {
            if let Some((checkout, _)) = &work.found {
                let uses = platform::uses(&[&checkout.root])?;
                if uses.iter().any(|used| !(leaving && used.by_caller))
                    || Tenant::read(&checkout.git_dir)?.is_some_and(|tenant| tenant.is_at_work())
                {
                    continue;
                }
            }
            notes.extend(work.notes.iter().cloned());
            if !work.is_changed() && judge.blocked(work)?.is_empty() {
                notes.extend(self.retire(run, &[work], SliceState::Unchanged, true)?);
            } else if let Some((checkout, _)) = &work.found {
                notes.push(format!(
                    "{} holds work that is no slice's, and is kept; `slicetree adopt SLICE {}` makes it one's, and `slicetree --run {} diff`, `merge` or `discard` acts on it alone",
                    checkout.root.display(),
                    quote_path(&checkout.root),
                    quote(run.name())
                ));
            }
        }
        Ok(notes)
    }
}
