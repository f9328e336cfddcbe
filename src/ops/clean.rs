//! `clean`: deleting what holds no work.

use crate::context::Context;
use crate::error::Result;
use crate::inspect::{self, Inspection, describe};
use crate::report::{Report, SliceState};
use crate::state::SliceRecord;
use crate::txn::idle::{self, Kept, Occupants};
use crate::txn::{StateLock, remove, remove_scratch};

pub(crate) fn clean(cx: &Context, all: bool) -> Result<Report> {
    super::select::limit_waits(cx);
    let lock = StateLock::take(cx)?;
    let names = cx.chosen.clone().map_or_else(|| cx.store.run_names(), |name| Ok(vec![name]))?;
    let mut report = Report::default();
    for name in &names {
        match clean_run(&lock, name, all) {
            Ok(one) if names.len() == 1 => report = one,
            Ok(one) => report.slices.extend(one.slices),
            Err(error) if names.len() == 1 => return Err(error),
            Err(error) => cx.note(format!("run {name} is left as it is: {}", error.with_hint())),
        }
    }
    let active = cx.store.run_names()?;
    let spares = cx.spares();
    remove_scratch::of_runs(&lock, |run| all || !active.iter().any(|name| name == run))?;
    lock.expire()?;
    lock.sweep(&if all { spares.all()? } else { spares.surplus()? })?;
    cx.store.empty_trash().unwrap_or_else(|error| cx.note(format!("not deleted: {error}")));
    Ok(Report { spares: spares.usage()?, ..report })
}

fn clean_run(lock: &StateLock<'_>, name: &str, all: bool) -> Result<Report> {
    let cx = lock.cx;
    let run = lock.reload(&cx.load(name)?)?;
    let view = Inspection::of_readable(cx, &run, &run.names(SliceRecord::is_open))?;
    let invocation = cx.invocation(&run);
    let mut unchanged = view.works.clone();
    unchanged.retain(|_, work| !work.is_changed());
    inspect::tell_notes(cx, &unchanged)?;
    let occupants = if all { Occupants::OnlyProcesses } else { Occupants::Unknown };
    let (idle, kept) = idle::sort(&view, unchanged.values(), occupants)?;
    for (work, why) in kept {
        let slice = work.name();
        let program = invocation.program();
        cx.note(match why {
            Kept::Blocked(problem) => format!("kept: {}", problem.finding(&invocation).message),
            Kept::InUse => format!("kept: a process is using the worktree of {slice}"),
            _ => format!("kept: the implementer of {slice} has not stopped; if it was killed, `{program} clean --all`"),
        });
    }
    if !idle.is_empty() {
        let may_end = run.experiment || run.has_landed();
        remove::save_and_remove(lock, &run, &idle, SliceState::Unchanged, may_end)?;
    }
    let after = cx.reload(&run)?.unwrap_or_else(|| run.ended(false));
    Ok(describe::report(cx, &after, &view.works, &[], &invocation))
}
