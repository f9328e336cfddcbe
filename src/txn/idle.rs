//! The one rule for when a worktree may be deleted without being asked for.

use std::cell::LazyCell;

use crate::check::{blocked, target_moves};
use crate::error::Result;
use crate::inspect::{Inspection, Work};
use crate::process;
use crate::report::Problem;
use crate::system::platform;
use crate::worktree::{Agent, leftovers, started};

/// What is known of who works in the worktrees.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occupants {
    Unknown,
    /// The caller is leaving, so its own working directory is no use of one.
    CallerLeaves,
    /// An implementer with no process in its worktree is gone, although it never said so.
    OnlyProcesses,
    /// The work is finished. A folder that a process is still in is kept with its save.
    Finished,
}

/// Why a worktree stays.
pub(crate) enum Kept {
    InUse,
    ImplementerAtWork,
    Changed,
    Blocked(Box<Problem>),
}

/// The slices whose worktrees may go, and those that must stay.
type Sorted<'a> = (Vec<&'a Work>, Vec<(&'a Work, Kept)>);

/// Sorts the open slices among `works`.
pub(crate) fn sort<'a>(
    view: &Inspection<'_>,
    works: impl IntoIterator<Item = &'a Work>,
    occupants: Occupants,
) -> Result<Sorted<'a>> {
    let works: Vec<_> = works.into_iter().filter(|work| work.record.is_open()).collect();
    let roots =
        works.iter().filter_map(|work| work.root()).filter(|_| occupants != Occupants::Finished);
    let mut uses = platform::uses(&roots.collect::<Vec<_>>())?;
    uses.retain(|used| !(used.by_caller && occupants == Occupants::CallerLeaves));
    // What commands left behind goes with its worktree, unless an implementer is among it.
    let mut records = Vec::new();
    for (work, checkout) in works.iter().filter_map(|work| Some((work, work.checkout()?))) {
        if uses.iter().any(|used| used.path.starts_with(&checkout.root))
            && started::any(&checkout.git_dir)
            && work.record.job().map_or(Ok(Vec::new()), process::processes_of)?.is_empty()
        {
            records.push(&*checkout.git_dir);
        }
    }
    let uses = leftovers::other_uses(uses, &records)?;

    // A slice that has put its work on the target seems to have none, until that is taken back.
    let target_moved = LazyCell::new(|| target_moves::by_slice(view));
    let (mut idle, mut kept) = (Vec::new(), Vec::new());
    for work in works {
        // A subagent has no process between its tool calls.
        let is_at_work = || -> Result<bool> {
            let agent = work.checkout().map_or(Ok(None), |it| Agent::read(&it.git_dir))?;
            Ok(work.record.job().is_some() || agent.is_some_and(|agent| agent.is_at_work()))
        };
        let is_in_use = |root| uses.iter().any(|used| used.path.starts_with(root));
        // An implementer may have left its folder, and still write there.
        let job = work.record.job().filter(|_| occupants == Occupants::OnlyProcesses);
        let has_processes = !job.map_or(Ok(Vec::new()), process::processes_of)?.is_empty();
        let why = if has_processes || work.root().is_some_and(is_in_use) {
            Some(Kept::InUse)
        } else if matches!(occupants, Occupants::Unknown | Occupants::CallerLeaves) && is_at_work()?
        {
            Some(Kept::ImplementerAtWork)
        } else if work.is_changed() {
            Some(Kept::Changed)
        } else {
            let problem = blocked::problems(view, work)?.into_iter().next();
            problem.or_else(|| target_moved.clone()).map(|it| Kept::Blocked(it.into()))
        };
        match why {
            Some(why) => kept.push((work, why)),
            None => idle.push(work),
        }
    }
    Ok((idle, kept))
}
