//! Work that only the copy knows of: the slice's other branches, its stash and its own worktrees.
//!
//! A ref of the repository's keeps all that was ever among it. The copy alone would not do, since
//! its `git gc` drops what the repository has, and `git worktree remove` deletes it.

use std::path::{Path, PathBuf};

use super::{Agreed, PrivateGit};
use crate::error::Result;
use crate::git::{Checkout, Oid, Repo};
use crate::system::files;

/// Beside the copy, it says that the ref is worth looking for.
const HAS_REF: &str = "has-aside-ref";

/// Commits, each with words for what names it.
pub(super) type Aside = Vec<(String, Oid)>;

impl Checkout {
    /// The ref that keeps what confined commands have put aside in this worktree.
    pub fn aside_ref(&self) -> String {
        format!("refs/slicetree/aside/{}", files::name_of(&self.git_dir))
    }
}

impl Repo {
    /// What confined commands have aside in `checkout` now or, if its record is gone, ever had.
    pub fn aside(&self, checkout: &Checkout) -> Result<Aside> {
        match PrivateGit::find(self, checkout) {
            Some(private) => private.update(|agreed| Ok(agreed.clone().unwrap_or_default().aside)),
            None if checkout.git_dir.exists() => Ok(Vec::new()),
            None => {
                Ok(Vec::from_iter(self.ever_aside(checkout)?.map(|all| ("all of it".into(), all))))
            }
        }
    }

    /// A commit that keeps all that was ever aside in `checkout`.
    pub fn ever_aside(&self, checkout: &Checkout) -> Result<Option<Oid>> {
        if checkout.git_dir.exists() && !PrivateGit::new(self, checkout).file(HAS_REF).exists() {
            return Ok(None);
        }
        self.git(&["rev-parse", "-q", "--verify", &checkout.aside_ref()]).ask_id()
    }
}

impl PrivateGit<'_> {
    pub(super) fn list_aside(&self, agreed: &Agreed) -> Result<Aside> {
        let mut found = self.own_refs(agreed)?;
        for record in self.added_records()?.iter().filter(|record| !is_slicetrees(record)) {
            if let Some(added) = Checkout::named_by(record)?
                && let Some(commit) = added.head()?.commit
            {
                found.push((format!("the worktree {}", added.root.display()), commit));
            }
        }
        Ok(found)
    }

    /// The objects of `aside` must have been published.
    pub(super) fn keep(&self, agreed: &mut Agreed, mut aside: Aside) -> Result<()> {
        // The owner's `git gc` may have taken what a ref had only borrowed.
        aside.retain(|(_, commit)| self.repo.has_commit(*commit).unwrap_or(true));
        let mut new = Vec::from_iter(aside.iter().map(|(_, commit)| *commit));
        new.retain(|commit| agreed.aside.iter().all(|(_, kept)| kept != commit));
        if !new.is_empty() {
            new.extend(self.repo.ever_aside(self.checkout)?);
            files::write(&self.file(HAS_REF), "")?;
            let set = ["-c", "core.hooksPath=/dev/null", "update-ref", &self.checkout.aside_ref()];
            self.repo.git(&set).ids([self.repo.keep_alive_commit(&new)?]).run()?;
        }
        agreed.aside = aside;
        Ok(())
    }

    /// Deletes what `slicetree check --verify` made for a confined command.
    pub(super) fn remove_scratch_worktrees(&self) -> Result<()> {
        for record in self.added_records()?.iter().filter(|record| is_slicetrees(record)) {
            Checkout::of_record(record)?.map_or(Ok(()), |it| files::remove(&it.root))?;
            files::remove(record)?;
        }
        Ok(())
    }

    fn added_records(&self) -> Result<Vec<PathBuf>> {
        let mut records = files::children(&self.dir.join("worktrees"))?;
        records.retain(|record| !record.is_symlink());
        Ok(records)
    }
}

fn is_slicetrees(record: &Path) -> bool {
    super::is_scratch(&files::name_of(record)) && record.join("slicetree.json").exists()
}
