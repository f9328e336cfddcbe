//! Reads stored format 1. It differs from format 2 only in a slice's record, which was a set of
//! flags, and which runs, saves, landings and journal entries all hold.

use std::collections::BTreeSet;
use std::path::PathBuf;

use bstr::BString;
use serde::Deserialize;
use serde_json::Value;

use crate::git::{Entry, Oid};
use crate::report::{Finding, Remark};
use crate::state::{Attempt, Delivery, Fault, Fork, Life, Phase, Place, Rounds, SliceRecord};
use crate::system::{Timestamp, raw_path};
use crate::worktree::{Setup, Worktree};

#[derive(Deserialize)]
struct OldSlice {
    name: String,
    stage: Stage,
    worktree: Option<OldWorktree>,
    fork: Oid,
    offered: Option<Oid>,
    builds_on: BTreeSet<String>,
    /// Whether work of it has landed and, if so, whether on the run's target.
    landed: Option<bool>,
    progress: Progress,
    restored: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Stage {
    Waiting,
    Open,
    Closed,
    Discarded,
}

#[derive(Deserialize)]
struct Progress {
    rounds: u32,
    job: Option<String>,
    implemented: bool,
    broke_off: bool,
    findings: Vec<Finding>,
    feedback: Option<String>,
}

#[derive(Deserialize)]
struct OldWorktree {
    #[serde(with = "raw_path")]
    path: PathBuf,
    record: String,
    branch: Option<String>,
    ready: bool,
    furnished: Vec<(Timestamp, Timestamp)>,
    setup_changes: Vec<(BString, Option<Entry>)>,
}

/// Rewrites every slice's record in `value`.
pub(super) fn upgrade(value: &mut Value) -> serde_json::Result<()> {
    match value {
        Value::Object(object) if object.get("progress").is_some_and(Value::is_object) => {
            *value = serde_json::to_value(upgraded(serde_json::from_value(value.take())?))?;
            Ok(())
        }
        Value::Object(object) => object.values_mut().try_for_each(upgrade),
        Value::Array(items) => items.iter_mut().try_for_each(upgrade),
        _ => Ok(()),
    }
}

fn upgraded(old: OldSlice) -> SliceRecord {
    let Progress { rounds, job, implemented, broke_off, findings, feedback } = old.progress;
    let remark = |finding: Finding| Remark { advice: Some(finding.hint.clone()), finding };
    // A round that has begun on findings is at least the second of those that were granted.
    let granted_at = rounds.saturating_sub(u32::from(job.is_some() && !findings.is_empty()));
    let remarks = findings.into_iter().map(remark).collect();
    let rounds = Rounds { ended: rounds, granted_at, remarks, feedback, ..Rounds::default() };
    let life = match (old.stage, old.worktree) {
        (_, Some(worktree)) => {
            let OldWorktree { path, record, branch, ready, furnished, setup_changes } = worktree;
            let setup = if ready { Setup::Done } else { Setup::Due };
            Life::Open(Box::new(Attempt {
                worktree: Worktree {
                    path,
                    record,
                    branch,
                    setup,
                    generated_during: furnished,
                    setup_changes,
                },
                fork: Fork { merging: old.offered, builds_on: old.builds_on, ..Fork::at(old.fork) },
                rounds,
                phase: match job {
                    Some(job) => Phase::Implementing { job },
                    None if broke_off => Phase::Failed(Fault::BrokeOff),
                    None if implemented => Phase::Implemented,
                    None => Phase::Queued { broke_off: false },
                },
                restored_from: old.restored,
            }))
        }
        (Stage::Waiting, _) => Life::Waiting(rounds),
        (Stage::Discarded, _) => Life::Discarded(rounds),
        _ if implemented || old.landed.is_some() => Life::Done(rounds),
        _ => Life::Unused(rounds),
    };
    // After a landing the fork was the slice's snapshot, or something that held it.
    let delivery = old.landed.map(|on_target| Delivery {
        place: if on_target { Place::Target } else { Place::Elsewhere(None) },
        fork: None,
        work: old.fork,
        commit: None,
        staged_on: None,
    });
    SliceRecord::new(&old.name, life, delivery.into_iter().collect())
}
