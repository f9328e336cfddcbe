//! Stopping what commands started in a worktree: the plan's `teardown`, then the processes that
//! are left. Neither can fail a command.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::git::{Checkout, is_scratch};
use crate::jobs::{Outcome, Runner};
use crate::process::{self, Cancel, WORKTREE_VARIABLE};
use crate::report::UserCommand;
use crate::state::Run;
use crate::system::{both, each, files};
use crate::worktree::{leftovers, started};

/// How long `teardown` may go on once the operation is cancelled.
const PATIENCE: Duration = Duration::from_secs(10);
/// In a scratch worktree's record, the run that used it last. That may end before `teardown`.
const RUN_FILE: &str = "slicetree-run.json";

/// The `teardown` that is due in the worktree with this record, which is `slice`'s or a scratch one.
pub(super) fn due(run: &Run, slice: Option<&str>, record: &Path) -> Option<String> {
    run.plan.isolation_of(slice).teardown.filter(|_| started::is_teardown_due(record))
}

/// Runs `teardown` if it is due. It stays so until it has ended, so after a crash it runs again.
pub(super) fn run(cx: &Context, run: &Run, slice: Option<&str>, worktree: &Checkout) -> Result<()> {
    if let Some(script) = due(run, slice, &worktree.git_dir) {
        let place = slice.map_or("a scratch worktree".into(), |it| format!("the worktree of {it}"));
        let outcome = despite_cancel(cx, |cx| {
            started::teardown(&worktree.git_dir)?;
            let runner = Runner::new(cx, run, worktree, slice);
            // Like `setup`, it ends with slicetree, so that two never run at once.
            Runner { is_setup: true, ..runner }.script(UserCommand::Teardown, &script)
        });
        match outcome {
            Ok(Ok(())) => {}
            Ok(Err(failure)) => cx.note(format!("{failure} in {place}: {}", failure.output)),
            Err(error) => cx.note(format!("`teardown` did not run to its end in {place}: {error}")),
        }
    }
    started::forget_teardown(&worktree.git_dir)
}

/// A signal is one of the reasons for tearing down, so it ends `job` only after [`PATIENCE`].
fn despite_cancel(cx: &Context, job: impl FnOnce(&Context) -> Outcome) -> Outcome {
    let _ = cx.cancel.listen();
    let mut own = cx.clone();
    own.cancel = Cancel::default();
    let (own, (done, is_done)) = (&own, mpsc::channel::<()>());
    let watch = move || {
        let outlasts = |time| is_done.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        while outlasts(process::HEARTBEAT) {
            if let Err(Error::Interrupted(signal)) = cx.cancel.check()
                && outlasts(PATIENCE)
            {
                return own.cancel.cancel(signal);
            }
        }
    };
    both(move || (job(own), drop(done)).0, watch).0
}

/// Fails in a `teardown`, whose slicetree may hold the state lock until it has ended.
pub(super) fn require_outside() -> Result<()> {
    let record = std::env::var(WORKTREE_VARIABLE).ok().filter(|it| process::is_inside_job(it));
    if record.is_some_and(|record| started::is_teardown_running(Path::new(&record))) {
        let hint = "take this command out of `teardown`; those that only read, as `status`, work";
        return Err(Error::refused("`teardown` cannot change a run", hint));
    }
    Ok(())
}

/// Readies a scratch worktree for being torn down by any later command.
pub(crate) fn prepare_scratch(run: &Run, slice: Option<&str>, record: &Path) -> Result<()> {
    let file = record.join(RUN_FILE);
    // A slice's own `teardown` belongs with its own `setup`.
    let has_own_setup = |slice: &&str| run.planned(slice).is_ok_and(|it| it.setup.is_some());
    let teardown = run.plan.isolation_of(slice.filter(has_own_setup)).teardown;
    if teardown.is_none() {
        return files::remove(&file);
    }
    let mut run = run.clone();
    run.plan.isolation.teardown = teardown;
    files::write_json(&file, &run)
}

/// Tears down the scratch worktrees with these records. The caller holds their locks, which keeps
/// another worktree from getting one of the names meanwhile.
pub(crate) fn scratch(cx: &Context, records: &[&Path]) -> Result<()> {
    let records: Vec<_> = records.iter().copied().filter(|record| started::any(record)).collect();
    each(&records, |record| {
        let used_by = files::read_json::<Run>(&record.join(RUN_FILE)).unwrap_or_default();
        match used_by.zip(Checkout::of_record(record).unwrap_or_default()) {
            Some((used_by, worktree)) => run(cx, &used_by, None, &worktree),
            None => started::forget_teardown(record),
        }
    })?;
    leftovers::end(&records)?;
    records.into_iter().try_for_each(started::forget_commands)
}

/// Tears down the scratch worktrees that a killed slicetree was using.
pub(super) fn abandoned_scratch(cx: &Context) {
    // A command in a worktree may be confined, and `teardown` must not be confined along with it.
    let inside = std::env::var_os(WORKTREE_VARIABLE).map(PathBuf::from);
    if inside.is_some_and(|record| record.starts_with(&cx.repo.common_dir)) {
        return;
    }
    let mut records = files::children(&cx.repo.records_dir()).unwrap_or_default();
    records.retain(|record| is_scratch(&files::name_of(record)) && started::any(record));
    let (idle, _locks): (Vec<_>, Vec<_>) = records
        .iter()
        .filter_map(|record| Some((&**record, cx.try_lock(&files::name_of(record)).ok()??)))
        .unzip();
    if let Err(error) = scratch(cx, &idle) {
        cx.note(format!("a scratch worktree was not torn down: {error}"));
    }
}
