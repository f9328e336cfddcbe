//! A reflog's entries, exact enough to find one again: later on, or in the log of another ref.

use std::fs;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::command::fields;
use super::{Checkout, Oid, Repo, refs};
use crate::error::{At, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RefMove {
    pub to: Oid,
    pub message: BString,
    seconds: i64,
}

impl RefMove {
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

    fn new(to: &[u8], seconds: &[u8], message: &[u8]) -> Option<Self> {
        let seconds = seconds.to_str().ok()?.parse().ok()?;
        Some(Self { to: Oid::parse(to).ok()?, message: message.into(), seconds })
    }

    fn from_file(line: &[u8]) -> Option<Self> {
        let (head, message) = line.split_once_str("\t").unwrap_or((line, b""));
        Self::new(head.split_str(" ").nth(1)?, head.rsplit_str(" ").nth(1)?, message)
    }

    /// From `ID NAME@{SECONDS} MESSAGE`.
    fn from_git(line: &BString) -> Option<Self> {
        let (to, rest) = line.split_once_str(" ")?;
        let (seconds, message) = rest.split_once_str("@{")?.1.split_once_str("} ")?;
        Self::new(to, seconds, message)
    }
}

impl Repo {
    /// The moves of `branch`, or else of the `HEAD` of `checkout`, that came after the move
    /// `since`. The newest is first.
    pub fn moves(
        &self,
        branch: Option<&str>,
        checkout: &Checkout,
        since: Option<&RefMove>,
    ) -> Result<Vec<RefMove>> {
        self.read_log(branch.map(refs::of_branch), checkout, since, usize::MAX)
    }

    pub fn last_move(&self, branch: Option<&str>, checkout: &Checkout) -> Result<Option<RefMove>> {
        Ok(self.read_log(branch.map(refs::of_branch), checkout, None, 1)?.pop())
    }

    pub fn stash_entries(&self) -> Result<Vec<RefMove>> {
        self.read_log(Some("refs/stash".into()), &self.here, None, usize::MAX)
    }

    fn read_log(
        &self,
        shared: Option<String>,
        checkout: &Checkout,
        since: Option<&RefMove>,
        limit: usize,
    ) -> Result<Vec<RefMove>> {
        let dir = if shared.is_some() { &self.common_dir } else { &checkout.git_dir };
        let name = shared.as_deref().unwrap_or("HEAD");
        let is_later = |entry: &RefMove| Some(entry) != since;
        if self.common_dir.join("reftable").is_dir() {
            let log = self
                .git(&["log", "--walk-reflogs", "--ignore-missing", "--no-show-signature", "-z"])
                .args(["--date=unix", "--format=%H %gd %gs", name])
                .args((limit < usize::MAX).then(|| format!("-{limit}")))
                .arg("--")
                .env("GIT_DIR", dir);
            let lines = fields(&log.run()?);
            return Ok(lines.iter().filter_map(RefMove::from_git).take_while(is_later).collect());
        }
        let file = dir.join("logs").join(name);
        let log = fs::read(&file).found_at(&file)?.unwrap_or_default();
        let entries = log.rsplit_str("\n").filter_map(RefMove::from_file);
        Ok(entries.take_while(is_later).take(limit).collect())
    }
}
