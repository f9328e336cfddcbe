//! Stopping an operation from outside.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::error::{At, Error, Result};

/// Stops the operations that it is given to, from another thread or on a signal.
///
/// Every child's process group is ended, all work is kept, and the operation returns
/// [`Error::Interrupted`]. See [`with_cancel`](crate::Coordinator::with_cancel).
#[derive(Clone, Debug, Default)]
pub struct Cancel {
    whole: watch::Sender<Option<i32>>,
    /// The parts of an operation that this handle is within, outermost first: whether each is stopped.
    parts: Vec<Arc<AtomicBool>>,
    wants_signals: Arc<AtomicBool>,
}

impl Cancel {
    /// Cancels, as if by the signal with this number.
    pub fn cancel(&self, signal: i32) {
        self.whole.send_replace(Some(signal));
    }

    /// Makes SIGINT, SIGTERM and SIGHUP cancel, from the moment that the first child starts or
    /// a result begins to land.
    ///
    /// Until then a signal ends the process as usual, which is safe at any instant.
    pub fn on_signals(&self) {
        self.wants_signals.store(true, Ordering::SeqCst);
    }

    /// A handle that this one cancels, and that [`cancel_part`](Self::cancel_part) cancels alone.
    pub(crate) fn for_part(&self) -> Self {
        Self { parts: [&self.parts[..], &[Arc::default()]].concat(), ..self.clone() }
    }

    pub(crate) fn cancel_part(&self) {
        self.parts.last().inspect(|part| part.store(true, Ordering::SeqCst));
        self.whole.send_modify(|_| ());
    }

    pub(crate) fn check(&self) -> Result<()> {
        let signal = self.signal(*self.whole.borrow());
        signal.map_or(Ok(()), |signal| Err(Error::Interrupted(signal)))
    }

    fn signal(&self, of_whole: Option<i32>) -> Option<i32> {
        let is_stopped = self.parts.iter().any(|part| part.load(Ordering::SeqCst));
        of_whole.or(is_stopped.then(|| SignalKind::terminate().as_raw_value()))
    }

    pub(crate) fn sleep(&self, time: Duration) -> Result<()> {
        let _ = super::runtime()?.block_on(async { tokio::time::timeout(time, self.wait()).await });
        self.check()
    }

    pub(super) async fn wait(&self) -> i32 {
        let mut whole = self.whole.subscribe();
        let seen = whole.wait_for(|it| self.signal(*it).is_some()).await;
        seen.ok().and_then(|it| self.signal(*it)).unwrap_or_default()
    }

    /// Waits until a part is cancelled. A signal to the whole does not count.
    pub(super) async fn wait_for_part(&self) {
        let _ = self.whole.subscribe().wait_for(|_| self.signal(None).is_some()).await;
    }

    /// Installs the signal handlers if they are wanted, and fails if already cancelled.
    pub(crate) fn listen(&self) -> Result<()> {
        if self.wants_signals.swap(false, Ordering::SeqCst) {
            let runtime = super::runtime()?;
            for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
                let _inside = runtime.enter();
                let mut signals = signal(kind).at("a signal handler")?;
                let cancel = self.clone();
                runtime.spawn(async move {
                    signals.recv().await;
                    cancel.cancel(kind.as_raw_value());
                });
            }
            std::thread::spawn(move || runtime.block_on(std::future::pending::<()>()));
        }
        self.check()
    }
}
