//! Commits and the history between them.

use std::ffi::OsString;

use bstr::{BString, ByteSlice};
use gix_object::Kind;

use super::{Checkout, Oid, Repo};
use crate::error::{Error, Result};
use crate::system::files::as_path;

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
    date: String,
}

/// A commit that is yet to be made.
pub(crate) struct Draft {
    pub tree: Oid,
    pub parents: Vec<Oid>,
    pub message: BString,
    /// `None` for the user.
    pub author: Option<Author>,
}

impl Author {
    /// The environment in which git takes it for the author.
    pub(super) fn variables(&self) -> [(&str, OsString); 3] {
        [
            ("GIT_AUTHOR_NAME", as_path(&self.name).into()),
            ("GIT_AUTHOR_EMAIL", as_path(&self.email).into()),
            ("GIT_AUTHOR_DATE", format!("@{}", self.date).into()),
        ]
    }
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

    pub fn is_private_with(&self, message: &str) -> bool {
        self.is_private() && self.message.trim_ascii_end() == message.as_bytes()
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
        let mut seconds = 0;
        for parent in parents {
            seconds = seconds.max(self.commit(*parent)?.seconds);
        }
        let who = format!("slicetree <{PRIVATE_EMAIL}> {seconds} +0000");
        let people = format!("author {who}\ncommitter {who}");
        self.write_commit(tree, parents, people.as_bytes(), format!("{message}\n").as_bytes())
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

    /// A commit as the user would make it in `checkout`: with their identity, signed if they sign.
    pub fn users_commit(&self, checkout: &Checkout, draft: &Draft) -> Result<Oid> {
        let signs = self.config_of(checkout)?.flag("commit.gpgsign") == Some(true);
        let mut git = checkout.git(&["commit-tree"]).args(signs.then_some("-S")).ids([draft.tree]);
        for parent in distinct(&draft.parents) {
            git = git.arg("-p").ids([parent]);
        }
        git.command.envs(draft.author.iter().flat_map(Author::variables));
        let commit = git.input(draft.message.clone()).id();
        commit.map_err(|error| self.require_usable().err().unwrap_or(error))
    }

    /// What [`users_commit`](Self::users_commit) would make of `draft`, given one that it has just
    /// made with no author named. `None` if that takes git.
    pub fn commit_like(&self, model: Oid, draft: &Draft) -> Result<Option<Oid>> {
        let data = self.read(Kind::Commit, model)?;
        let header = data.lines().take_while(|line| !line.is_empty());
        let mut rest = header.skip_while(|line| !line.starts_with(b"author "));
        // A signature or an encoding would be a third line. Git mends text that is not UTF-8.
        let is_plain = draft.message.chars().all(|it| !matches!(it, '\0' | '\u{fdd0}'..));
        let (Some(author), Some(committer), None, None, true) =
            (rest.next(), rest.next(), rest.next(), &draft.author, is_plain)
        else {
            return Ok(None);
        };
        let people = [author, committer].join(&b'\n');
        self.write_commit(draft.tree, &draft.parents, &people, &draft.message).map(Some)
    }

    fn write_commit(&self, tree: Oid, parents: &[Oid], people: &[u8], text: &[u8]) -> Result<Oid> {
        let parents = distinct(parents).into_iter().map(|parent| format!("parent {parent}\n"));
        let head = format!("tree {tree}\n{}", String::from_iter(parents));
        self.write(Kind::Commit, &[head.as_bytes(), people, b"\n\n", text].concat())
    }

    /// A commit that only carries work along, and whose message is left out when that is squashed.
    pub fn sync_commit(
        &self,
        checkout: &Checkout,
        tree: Oid,
        parents: &[Oid],
        subject: &str,
    ) -> Result<Oid> {
        let message = format!("{subject}\n\n{SYNC_TRAILER}\n").into();
        self.users_commit(checkout, &Draft { tree, parents: parents.into(), message, author: None })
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

    /// There are several where each has merged a part of the other's history.
    pub fn merge_bases(&self, one: Oid, other: Oid) -> Result<Vec<Oid>> {
        let found = self.git(&["merge-base", "--all"]).ids([one, other]).ask()?;
        found.unwrap_or_default().lines().map(Oid::parse).collect()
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

fn distinct(commits: &[Oid]) -> Vec<Oid> {
    let mut seen = std::collections::HashSet::new();
    commits.iter().copied().filter(|commit| seen.insert(*commit)).collect()
}
