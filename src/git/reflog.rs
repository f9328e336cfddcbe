//! Where a ref has been, which tells what was made in a worktree from what was brought in.

use std::fs;

use bstr::{BString, ByteSlice};

use super::command::fields;
use super::{Checkout, Oid, refs};
use crate::error::{At, Result};

/// One move of a ref.
pub(crate) struct ReflogEntry {
    /// It may be unknown, or no commit, for the first move.
    pub from: Option<Oid>,
    pub to: Oid,
    message: BString,
}

impl ReflogEntry {
    /// The entries that making this merge left, wherever it was made.
    pub fn of_merge(first_parent: Oid, merge: Oid) -> [Self; 2] {
        let entry = |from, to, message: &str| Self { from, to, message: message.into() };
        [entry(None, first_parent, "commit"), entry(Some(first_parent), merge, "merge")]
    }

    /// The command, such as `commit (amend)` or `merge main`.
    fn action(&self) -> &[u8] {
        self.message.split_str(":").next().unwrap_or_default()
    }

    pub fn is_commit(&self) -> bool {
        self.action().starts_with(b"commit")
    }

    pub fn is_rebase(&self) -> bool {
        self.action().ends_with(b"(start)")
    }

    /// Whether a rebase made its commit as a copy of another.
    pub fn is_replay(&self) -> bool {
        self.action().ends_with(b"(pick)") || self.action().ends_with(b"(continue)")
    }

    /// Whether it may have moved `HEAD` to other content and left the files as they were.
    pub fn is_reset(&self) -> bool {
        matches!(self.action(), b"reset" | b"")
    }

    /// Whether git made its commit by editing files that matched `HEAD`.
    pub fn is_pick(&self) -> bool {
        matches!(self.action(), b"revert" | b"cherry-pick")
    }

    fn is_jump(&self) -> bool {
        matches!(self.action(), b"reset" | b"checkout")
    }

    /// Whether it went to a commit that existed, rather than making one.
    pub fn is_to_existing(&self) -> bool {
        let phases = ["(start)", "(finish)", "(abort)"];
        self.is_jump()
            || !self.is_commit() && self.message.ends_with(b": Fast-forward")
            || phases.iter().any(|phase| self.action().ends_with_str(phase))
    }

    /// Whether it may have brought in the commits of `branch`.
    pub fn may_bring_in(&self, branch: &str) -> bool {
        if self.is_jump() {
            return self.message.ends_with_str(format!(" to {branch}"));
        }
        !self.is_commit() || self.action() == b"commit (merge)"
    }
}

impl Checkout {
    /// The moves of `branch` or else of this checkout's `HEAD`, oldest first.
    pub fn reflog(&self, branch: Option<&str>) -> Result<Vec<ReflogEntry>> {
        let name = branch.map_or_else(|| "HEAD".into(), refs::of_branch);
        let entry = |from: Option<Oid>, id: &[u8], message: &[u8]| {
            Some(ReflogEntry { from, to: Oid::parse(id).ok()?, message: message.into() })
        };
        if self.uses_reftable() {
            let log = [
                "log",
                "--walk-reflogs",
                "--ignore-missing",
                "--no-show-signature",
                "-z",
                "--format=%H %gs",
                &name,
                "--",
            ];
            let lines = fields(&self.git_without_files(&log).run()?);
            let lines = lines.iter().rev().filter_map(|line| line.split_once_str(" "));
            let mut last = None;
            let next = |(id, message)| entry(last, id, message).inspect(|it| last = Some(it.to));
            return Ok(lines.filter_map(next).collect());
        }
        let dir = match branch {
            Some(_) => self.common_dir()?,
            None => self.git_dir.clone(),
        };
        let file = dir.join("logs").join(name);
        let parse = |line: &[u8]| {
            let (ids, message) = line.split_once_str("\t").unwrap_or((line, b""));
            let mut ids = ids.split_str(" ");
            entry(Oid::parse(ids.next()?).ok(), ids.next()?, message)
        };
        let log = fs::read(&file).found_at(&file)?.unwrap_or_default();
        Ok(log.lines().filter_map(parse).collect())
    }
}
