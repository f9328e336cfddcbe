//! Where a ref has been, which tells what was made in a worktree from what was brought in.

use std::fs;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::command::fields;
use super::{Checkout, Oid, Repo, refs};
use crate::error::{At, Result};

/// One move of a ref, exact enough to find it again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ReflogEntry {
    /// It may be unknown, or no commit, for the first move.
    pub from: Option<Oid>,
    pub to: Oid,
    pub message: BString,
    seconds: i64,
}

impl ReflogEntry {
    /// The entries that making this merge left, wherever it was made.
    pub fn of_merge(first_parent: Oid, merge: Oid) -> [Self; 2] {
        let entry =
            |from, to, message: &str| Self { from, to, message: message.into(), seconds: 0 };
        [entry(None, first_parent, "commit"), entry(Some(first_parent), merge, "merge")]
    }

    fn new(from: &[u8], to: &[u8], seconds: &[u8], message: &[u8]) -> Option<Self> {
        let (to, seconds) = (Oid::parse(to).ok()?, seconds.to_str().ok()?.parse().ok()?);
        Some(Self { from: Oid::parse(from).ok(), to, message: message.into(), seconds })
    }

    fn from_file(line: &[u8]) -> Option<Self> {
        let (head, message) = line.split_once_str("\t").unwrap_or((line, b""));
        let mut ids = head.split_str(" ");
        Self::new(ids.next()?, ids.next()?, head.rsplit_str(" ").nth(1)?, message)
    }

    /// From `ID NAME@{SECONDS} MESSAGE`.
    fn from_git(line: &BString) -> Option<Self> {
        let (to, rest) = line.split_once_str(" ")?;
        let (seconds, message) = rest.split_once_str("@{")?.1.split_once_str("} ")?;
        Self::new(b"", to, seconds, message)
    }

    pub fn is_by_slicetree(&self) -> bool {
        self.message.starts_with(b"slicetree: ")
    }

    /// Whether it followed the branch of another repository.
    pub fn is_fetch(&self) -> bool {
        let mut words = self.message.fields();
        matches!(words.next(), Some(b"fetch" | b"fetch:" | b"pull" | b"pull:"))
            && words.all(|word| word != b".")
    }

    /// Whether this move of a branch is the move `of_head`. Git logs it twice in the checkout that
    /// has the branch, in the same words unless it ends a rebase.
    pub fn is_same_as(&self, of_head: &Self) -> bool {
        let is_finish = |it: &Self| it.message.contains_str("(finish): ");
        self.to == of_head.to
            && (self.message == of_head.message || is_finish(self) && is_finish(of_head))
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
        let mut log = self.read_log(branch.map(refs::of_branch), None, usize::MAX)?;
        log.reverse();
        for at in 1..log.len() {
            log[at].from = log[at].from.or(Some(log[at - 1].to));
        }
        Ok(log)
    }

    /// The moves of the `shared` ref or else of `HEAD`, newest first, back to the move `since`.
    fn read_log(
        &self,
        shared: Option<String>,
        since: Option<&ReflogEntry>,
        limit: usize,
    ) -> Result<Vec<ReflogEntry>> {
        let name = shared.as_deref().unwrap_or("HEAD");
        let is_later = |entry: &ReflogEntry| Some(entry) != since;
        if self.keeps_refs_elsewhere() {
            let log = self
                .git_without_files(&["log", "-g", "--ignore-missing", "--no-show-signature", "-z"])
                .args(["--date=unix", "--format=%H %gd %gs", name])
                .args((limit < usize::MAX).then(|| format!("-{limit}")));
            let lines = fields(&log.arg("--").run()?);
            return Ok(lines
                .iter()
                .filter_map(ReflogEntry::from_git)
                .take_while(is_later)
                .collect());
        }
        let dir = if shared.is_some() { &self.common_dir()? } else { &self.git_dir };
        let file = dir.join("logs").join(name);
        let log = fs::read(&file).found_at(&file)?.unwrap_or_default();
        let entries = log.rsplit_str("\n").filter_map(ReflogEntry::from_file);
        Ok(entries.take_while(is_later).take(limit).collect())
    }
}

impl Repo {
    /// Up to `limit` moves of `branch`, or else of the `HEAD` of `checkout`, that came after the
    /// move `since`. The newest is first.
    pub fn moves(
        &self,
        branch: Option<&str>,
        checkout: &Checkout,
        since: Option<&ReflogEntry>,
        limit: usize,
    ) -> Result<Vec<ReflogEntry>> {
        let holder = if branch.is_some() { &self.without_files() } else { checkout };
        holder.read_log(branch.map(refs::of_branch), since, limit)
    }

    /// The newest is first.
    pub fn stash_entries(&self) -> Result<Vec<ReflogEntry>> {
        self.without_files().read_log(Some("refs/stash".into()), None, usize::MAX)
    }

    /// Each stash's name, such as `stash@{0}`, and the branch it was made on.
    pub fn stashes(&self) -> Result<Vec<(String, String)>> {
        let stash = |(at, entry): (usize, &ReflogEntry)| {
            let message = self.commit(entry.to).ok()?.message;
            let branch = message.split_once_str(": ")?.0.rsplit_str(" ").next()?;
            Some((format!("stash@{{{at}}}"), branch.to_str_lossy().into_owned()))
        };
        Ok(self.stash_entries()?.iter().enumerate().filter_map(stash).collect())
    }
}
