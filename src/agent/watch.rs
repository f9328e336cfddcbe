//! Noticing, without a lock, that another command has changed a run.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use crate::context::Context;
use crate::error::Result;
use crate::state::Run;
use crate::system::{FileStat, both};
use crate::txn::StateLock;

const INTERVAL: Duration = Duration::from_millis(50);

pub(super) struct Watch<'a> {
    cx: &'a Context,
    run: &'a Run,
    seen: Option<FileStat>,
}

impl<'a> Watch<'a> {
    pub fn new(cx: &'a Context, run: &'a Run) -> Self {
        Self { cx, run, seen: None }
    }

    /// The run as it is now; `None` if it has ended or was replaced.
    pub fn read(&mut self) -> Result<Option<Run>> {
        self.seen = self.cx.store.run_version(self.run.name())?;
        self.cx.reload(self.run)
    }

    /// Waits for a message, or until the run is no longer as it was last read.
    pub fn wait<T>(&self, messages: &Receiver<T>) -> Result<Option<T>> {
        loop {
            match messages.recv_timeout(INTERVAL) {
                Err(RecvTimeoutError::Timeout)
                    if self.cx.store.run_version(self.run.name())? == self.seen => {}
                other => return Ok(other.ok()),
            }
        }
    }
}

/// Does `job`, and cancels it as soon as the run is gone or is not `acceptable`.
pub(crate) fn as_long_as<T>(
    cx: &Context,
    run: &Run,
    acceptable: &(dyn Fn(&Run) -> bool + Sync),
    job: impl FnOnce(&Context) -> T,
) -> T {
    let (part, (done, is_done)) = (&cx.for_part(), mpsc::channel());
    let watch = move || -> Result<()> {
        let mut watch = Watch::new(cx, run);
        loop {
            // The job itself may be ending the run, under the state lock, and must not be stopped there.
            if !watch.read()?.is_some_and(|now| acceptable(&now)) {
                let _lock = StateLock::take(cx)?;
                part.cancel.cancel_part();
                return Ok(());
            }
            let seen = watch.seen;
            if watch.wait(&is_done)?.is_some() || cx.store.run_version(run.name())? == seen {
                return Ok(());
            }
        }
    };
    // The sender is dropped on a panic too, which ends the wait.
    both(move || (job(part), done.send(())).0, watch).0
}
