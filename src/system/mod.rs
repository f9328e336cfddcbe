//! Files and processes as the operating system has them, below everything that knows git.

pub(crate) mod disk;
pub(crate) mod files;
pub(crate) mod links;
mod lock;
pub(crate) mod moving;
pub(crate) mod namespace;
pub(crate) mod platform;
pub(crate) mod raw_path;
pub(crate) mod sharing;
mod stat;

pub(crate) use lock::Lock;
pub(crate) use stat::{FileStat, Timestamp};

use std::hash::{BuildHasher, RandomState};
use std::sync::{LazyLock, Mutex, PoisonError};

use crate::error::Result;

/// A word that no other call, in any process, is likely to return.
pub(crate) fn unique() -> String {
    format!("{:016x}", RandomState::new().hash_one(std::process::id()))
}

/// How many things are worth doing at once.
pub(crate) fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Runs two jobs at once, on threads of their own, for jobs that mostly wait for a child.
pub(crate) fn both<A, B: Send>(
    first: impl FnOnce() -> A,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    std::thread::scope(|scope| {
        let second = scope.spawn(second);
        let first = first();
        (first, joined(second))
    })
}

/// Maps `items` on a few threads and keeps their order. Unlike a work-stealing pool, this bounds
/// how many are in flight, each of which may hold a large index or wait for a child.
pub(crate) fn each<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    job: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    each_on((2 * cores()).min(8), items, job)
}

fn each_on<T: Send, R: Send>(
    threads: usize,
    items: impl IntoIterator<Item = T>,
    job: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let items: Vec<_> = items.into_iter().enumerate().collect();
    let threads = items.len().min(threads);
    let queue = Mutex::new(items.into_iter());
    let work = || {
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
        std::iter::from_fn(next).map(|(position, item)| (position, job(item))).collect::<Vec<_>>()
    };
    let mut results = std::thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads).map(|_| scope.spawn(work)).collect();
        let own = work();
        own.into_iter().chain(helpers.into_iter().flat_map(joined)).collect::<Vec<_>>()
    });
    results.sort_by_key(|(position, _)| *position);
    results.into_iter().map(|(_, result)| result).collect()
}

fn joined<T>(thread: std::thread::ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
