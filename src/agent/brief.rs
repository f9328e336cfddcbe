//! `brief`: what a slice's implementer is told.

use crate::context::Context;
use crate::error::Result;
use crate::report::brief::{Brief, Workplace};
use crate::state::Run;
use crate::worktree::Agent;

/// The instructions for a slice's implementer, in Markdown.
pub(crate) fn brief(cx: &Context, run: &Run, name: &str) -> Result<String> {
    let record = run.slice(name)?;
    let mut workplace = Workplace::NotOpened { may_open: cx.is_owner() };
    if let Some(worktree) = record.worktree() {
        let checkout = worktree.checkout(&cx.repo);
        let was_claimed = checkout != cx.repo.here && Agent::read(&checkout.git_dir)?.is_some();
        workplace = if was_claimed {
            Workplace::OfEarlierClaimant(&worktree.path)
        } else {
            Workplace::Ready(&worktree.path)
        };
    }
    let brief = Brief {
        plan: &run.plan,
        slice: run.planned(name)?,
        name,
        workplace,
        remarks: &record.rounds().remarks,
        feedback: record.rounds().feedback.as_deref(),
        invocation: cx.invocation(run).for_implementer(),
    };
    Ok(brief.markdown())
}
