//! Commits as the user would make them: with their identity, signed if they sign.

use std::sync::OnceLock;

use bstr::ByteSlice;
use gix_object::Kind;

use super::commits::distinct;
use super::{Author, Checkout, Oid, Repo, SYNC_TRAILER};
use crate::error::Result;
use crate::system::both;

/// Makes the commits of one operation. Unsigned ones share one date.
pub(crate) struct CommitWriter<'a> {
    repo: &'a Repo,
    checkout: &'a Checkout,
    /// The author and committer lines, unless git refuses to give them.
    lines: OnceLock<Option<[String; 2]>>,
}

impl Repo {
    pub fn commit_writer<'a>(&'a self, checkout: &'a Checkout) -> CommitWriter<'a> {
        CommitWriter { repo: self, checkout, lines: OnceLock::new() }
    }
}

impl CommitWriter<'_> {
    /// A commit that only carries work along, and whose message is left out when that is squashed.
    pub fn sync_commit(&self, tree: Oid, parents: &[Oid], subject: &str) -> Result<Oid> {
        self.commit(tree, parents, format!("{subject}\n\n{SYNC_TRAILER}\n").as_bytes(), None)
    }

    pub fn commit(
        &self,
        tree: Oid,
        parents: &[Oid],
        message: &[u8],
        author: Option<&Author>,
    ) -> Result<Oid> {
        let (repo, parents) = (self.repo, distinct(parents));
        let signs = repo.config.flag("commit.gpgsign") == Some(true);
        if !signs
            && repo.knows_config_of(self.checkout)
            && let Some(text) = self.text(tree, &parents, message, author)
        {
            parents.iter().chain([&tree]).try_for_each(|id| repo.require_object(*id))?;
            return repo.write(Kind::Commit, text.as_bytes());
        }
        let mut git = self
            .checkout
            .git(&["commit-tree"])
            .args(signs.then_some("-S"))
            .ids([tree])
            .input(message);
        for parent in parents {
            git = git.arg("-p").ids([parent]);
        }
        if let Some(author) = author {
            git = git
                .env("GIT_AUTHOR_NAME", author.name.to_os_str_lossy())
                .env("GIT_AUTHOR_EMAIL", author.email.to_os_str_lossy())
                .env("GIT_AUTHOR_DATE", format!("@{}", author.date));
        }
        git.id().map_err(|error| repo.require_usable().err().unwrap_or(error))
    }

    /// What `git commit-tree` would write, if it has nothing to re-encode or refuse.
    fn text(
        &self,
        tree: Oid,
        parents: &[Oid],
        message: &[u8],
        author: Option<&Author>,
    ) -> Option<String> {
        let ask = |role| String::from_utf8(self.checkout.git(&["var", role]).run().ok()?).ok();
        let [user, committer] = self
            .lines
            .get_or_init(|| {
                let (author, committer) =
                    both(|| ask("GIT_AUTHOR_IDENT"), || ask("GIT_COMMITTER_IDENT"));
                Some([author?, committer?])
            })
            .as_ref()?;
        let author = match author {
            Some(Author { name, email, date }) if !name.is_empty() && is_well_formed(date) => {
                format!("{} <{}> {date}\n", name.to_str().ok()?, email.to_str().ok()?)
            }
            Some(_) => return None,
            None => user.clone(),
        };
        let parents: String = parents.iter().map(|parent| format!("parent {parent}\n")).collect();
        let message = message.to_str().ok().filter(|message| !message.contains('\0'))?;
        let is_utf8 = self.repo.config.get("i18n.commitencoding").is_none();
        is_utf8.then(|| {
            format!("tree {tree}\n{parents}author {author}committer {committer}\n{message}")
        })
    }
}

/// Whether a date is seconds and a zone, such as `1700000000 +0100`.
fn is_well_formed(date: &str) -> bool {
    date.split_once(' ').is_some_and(|(seconds, zone)| {
        seconds.parse::<u32>().is_ok()
            && zone.len() == 5
            && zone.starts_with(['+', '-'])
            && zone.parse::<i16>().is_ok()
    })
}
