//! Commits and the history between them.

use bstr::{BString, ByteSlice};
use gix_object::Kind;

use super::{Oid, Repo};
use crate::error::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct Commit {
    pub id: Oid,
    pub tree: Oid,
    pub parents: Vec<Oid>,
    pub author: Author,
    pub message: BString,
    seconds: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Author {
    pub name: BString,
    pub email: BString,
    pub(super) date: String,
}

const PRIVATE_EMAIL: &str = "slicetree@invalid";

/// Marks the commits that `sync` and `open` make, which say nothing worth keeping.
pub(crate) const SYNC_TRAILER: &str = "Slicetree-Sync: true";

impl Commit {
    pub fn is_by_sync(&self) -> bool {
        self.message.lines().any(|line| line == SYNC_TRAILER.as_bytes())
    }

    /// Whether they share all that a rebase leaves alone.
    pub fn is_rebased_copy_of(&self, other: &Self) -> bool {
        self.author == other.author && self.message == other.message
    }

    /// Whether [`Repo::private_commit`] made it.
    pub fn is_private(&self) -> bool {
        self.author.email == PRIVATE_EMAIL
    }
}

impl Repo {
    pub fn commit(&self, id: Oid) -> Result<Commit> {
        let data = self.read(Kind::Commit, id)?;
        let unreadable = |error| Error::git(format!("reading commit {id}"), error);
        let commit = gix_object::CommitRef::from_bytes(&data, self.hash).map_err(unreadable)?;
        let author = commit.author().map_err(unreadable)?;
        Ok(Commit {
            id,
            tree: Oid(commit.tree()),
            parents: commit.parents().map(Oid).collect(),
            author: Author {
                name: author.name.into(),
                email: author.email.into(),
                date: author.time.into(),
            },
            message: commit.message.into(),
            seconds: commit.committer().map_or(0, |committer| committer.seconds()),
        })
    }

    pub fn tree_of(&self, commit: Oid) -> Result<Oid> {
        Ok(self.commit(commit)?.tree)
    }

    /// A commit for slicetree's own use, which never lands. The same input gives the same commit.
    pub fn private_commit(&self, tree: Oid, parents: &[Oid], message: &str) -> Result<Oid> {
        let mut text = format!("tree {tree}\n");
        let mut seconds = 0;
        for parent in distinct(parents) {
            text += &format!("parent {parent}\n");
            seconds = seconds.max(self.commit(parent)?.seconds);
        }
        let who = format!("slicetree <{PRIVATE_EMAIL}> {seconds} +0000");
        text += &format!("author {who}\ncommitter {who}\n\n{message}\n");
        self.write(Kind::Commit, text.as_bytes())
    }

    /// A commit that keeps `commits` from being collected for as long as a ref names it.
    pub fn keep_alive_commit(&self, commits: &[Oid]) -> Result<Oid> {
        match distinct(commits)[..] {
            [only] => Ok(only),
            _ => self.private_commit(
                self.write(Kind::Tree, &[])?,
                commits,
                "Keep what slicetree still needs",
            ),
        }
    }

    /// A message as `git commit` tidies it.
    pub fn tidy_message(&self, message: Vec<u8>) -> Result<BString> {
        Ok(self.git(&["stripspace"]).input(message).run()?.into())
    }

    pub fn is_ancestor(&self, ancestor: Oid, of: Oid) -> Result<bool> {
        Ok(ancestor == of
            || self.git(&["merge-base", "--is-ancestor"]).ids([ancestor, of]).ask()?.is_some())
    }

    pub fn merge_base(&self, one: Oid, other: Oid) -> Result<Option<Oid>> {
        if one == other {
            return Ok(Some(one));
        }
        self.git(&["merge-base"]).ids([one, other]).ask_id()
    }

    /// The commits that `tip` has and none of `without` has, oldest first.
    pub fn commits(&self, tip: Oid, without: &[Oid]) -> Result<Vec<Commit>> {
        if without.contains(&tip) {
            return Ok(Vec::new());
        }
        let ids = self
            .git(&["rev-list", "--reverse", "--topo-order"])
            .ids([tip])
            .arg("--not")
            .ids(without.iter().copied())
            .arg("--");
        ids.id_lines()?.into_iter().map(|id| self.commit(id)).collect()
    }
}

pub(super) fn distinct(commits: &[Oid]) -> Vec<Oid> {
    let mut seen = std::collections::HashSet::new();
    commits.iter().copied().filter(|commit| seen.insert(*commit)).collect()
}
