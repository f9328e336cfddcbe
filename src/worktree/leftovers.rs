//! The processes that commands left behind in a worktree, and ending them.
//!
//! A process is a worktree's if it, or one that started it, has the worktree's record in its
//! environment. Some daemons write over that; if they are confined, their mounts still tell.

use std::collections::{HashMap, HashSet};
use std::iter::successors;
use std::path::Path;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use super::started;
use crate::error::Result;
use crate::process::WORKTREE_VARIABLE;
use crate::system::platform::{self, Process, Use};

/// How long they have between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// How often the processes are listed again, since one can fork while they are.
const ROUNDS: usize = 20;

pub(crate) struct Leftover<'a> {
    pub process: Process,
    pub record: &'a Path,
}

/// Those of the worktrees with these records. Never among them are the caller, what started it,
/// and a command that a live slicetree waits for.
pub(crate) fn find<'a>(records: &[&'a Path]) -> Result<Vec<Leftover<'a>>> {
    find_but(records, &[])
}

/// Leaves out the `spared` too, and what they have started.
fn find_but<'a>(records: &[&'a Path], spared: &[Leftover<'_>]) -> Result<Vec<Leftover<'a>>> {
    if records.is_empty() {
        return Ok(Vec::new());
    }
    let all: HashMap<_, _> = platform::processes()?.into_iter().map(|it| (it.id, it)).collect();
    let lineage = |id| successors(all.get(&id), |it| all.get(&it.parent)).take(all.len());
    let own = std::process::id() as i32;
    let callers: HashSet<_> = lineage(own).map(|it| it.id).collect();
    let may_signal = |id: &i32| Pid::from_raw(*id).is_some_and(|it| test_kill_process(it).is_ok());
    let marked = marked(records, all.keys().copied().filter(may_signal), own)?;

    let leftover = |id: i32| {
        let record = *lineage(id).find_map(|it| marked.get(&it.id))?;
        // Orphans become children of process 1, so being its child says nothing.
        let is_attended = |it: &Process| {
            it.id != 1 && started::is_starter(record, it)
                || callers.contains(&it.id) && marked.contains_key(&it.id)
                || spared.iter().any(|old| (old.process.id, old.process.began) == (it.id, it.began))
        };
        (may_signal(&id) && !callers.contains(&id) && !lineage(id).any(is_attended))
            .then(|| Leftover { process: all[&id].clone(), record })
    };
    Ok(all.keys().copied().filter_map(leftover).collect())
}

/// `uses` without those by the leftovers of these worktrees.
pub(crate) fn other_uses(mut uses: Vec<Use>, records: &[&Path]) -> Result<Vec<Use>> {
    let found = find(records)?;
    // One that has ended since may have been a leftover's child.
    let is_other =
        |id| !found.iter().any(|it| it.process.id == id) && platform::process(id).is_some();
    uses.retain(|used| found.is_empty() || is_other(used.process));
    Ok(uses)
}

/// The record that each of these processes bears the mark of, if it does.
fn marked<'a>(
    records: &[&'a Path],
    ids: impl Iterator<Item = i32>,
    own: i32,
) -> Result<HashMap<i32, &'a Path>> {
    let named = platform::variables(WORKTREE_VARIABLE)?;
    let mounted = |id| {
        let points = platform::mount_points(id);
        records.iter().copied().find(|record| points.contains(&record.join("commondir")))
    };
    // A mount that the caller has too sets nothing apart: the whole system may have it.
    let shared = mounted(own);
    let own_namespace = platform::mount_namespace(own);
    let record_of = |id| {
        let by_name =
            records.iter().copied().find(|record| named.get(&id).is_some_and(|it| it == record));
        let is_apart = || platform::mount_namespace(id) != own_namespace;
        by_name.or_else(|| is_apart().then(|| mounted(id))?.filter(|it| Some(*it) != shared))
    };
    Ok(ids.filter_map(|id| Some((id, record_of(id)?))).collect())
}

/// Ends them, and gives those that there were.
pub(crate) fn end<'a>(records: &[&'a Path]) -> Result<Vec<Leftover<'a>>> {
    end_found(|| find(records))
}

/// Ends those of a command that has just exited, and leaves the `spared` alone. If they `may_finish`,
/// as the last part of a pipe must, they and what they start first get a moment for that.
pub(crate) fn end_after_command<'a>(
    record: &'a Path,
    spared: &[Leftover<'_>],
    may_finish: bool,
) -> Result<Vec<Leftover<'a>>> {
    let list = || find_but(&[record], spared);
    // A daemon that forks and exits during a listing shows only in the next.
    let find = || list().and_then(|found| if found.is_empty() { list() } else { Ok(found) });
    let limit = Instant::now() + GRACE;
    while may_finish && Instant::now() < limit {
        if find()?.is_empty() {
            return Ok(Vec::new());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    end_found(find)
}

fn end_found<'a>(find: impl Fn() -> Result<Vec<Leftover<'a>>>) -> Result<Vec<Leftover<'a>>> {
    let found = find()?;
    if found.is_empty() {
        return Ok(found);
    }
    // One that is stopped must go on in order to act on the signal.
    signal_and_wait(&found, &[Signal::TERM, Signal::CONT]);
    let mut left = find()?;
    // A child that was known only by its parent may have outlived that.
    signal_and_wait(&found, &[Signal::KILL]);
    for _ in 0..ROUNDS {
        if left.is_empty() || !signal_and_wait(&left, &[Signal::KILL]) {
            break;
        }
        left = find()?;
    }
    Ok(found)
}

/// Says whether all have ended in time.
fn signal_and_wait(leftovers: &[Leftover<'_>], signals: &[Signal]) -> bool {
    // An id can be given to another process, but not with the same beginning.
    let is_alive =
        |it: &&Process| platform::process(it.id).is_some_and(|now| now.began == it.began);
    let alive = || leftovers.iter().map(|it| &it.process).filter(is_alive);
    for pid in alive().filter_map(|it| Pid::from_raw(it.id)) {
        for signal in signals {
            let _ = kill_process(pid, *signal);
        }
    }
    let limit = Instant::now() + GRACE;
    while alive().next().is_some() {
        if Instant::now() > limit {
            return false;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    true
}
