//! *Side work* is what only the copy knows of: the slice's other branches, its stash and its own worktrees.
//!
//! A ref of the repository's keeps all that was ever among it. The copy alone would not do, since
//! its `git gc` drops what the repository has, and `git worktree remove` deletes it.

use std::path::{Path, PathBuf};

use super::{CopyState, PrivateGit};
use crate::error::Result;
use crate::git::hooks::without_hooks;
use crate::git::refs::update_ref;
use crate::git::{Checkout, Oid, Repo};
use crate::system::files;

/// Beside the copy, it says that the ref is worth looking for.
const HAS_REF: &str = "has-side-work";

/// Commits, each with words for what names it.
pub(super) type SideWork = Vec<(String, Oid)>;

impl Checkout {
    /// The ref that keeps the side work of this worktree.
    pub fn side_work_ref(&self) -> String {
        format!("refs/slicetree/side-work/{}", files::name_of(&self.git_dir))
    }
}

impl Repo {
    /// The side work that `checkout` has now or, if its record is gone, ever had.
    pub fn side_work(&self, checkout: &Checkout) -> Result<SideWork> {
        match PrivateGit::find(self, checkout) {
            Some(private) => {
                private.update(|state| Ok(state.clone().unwrap_or_default().side_work))
            }
            None if checkout.git_dir.exists() => Ok(Vec::new()),
            None => Ok(Vec::from_iter(
                self.all_side_work(checkout)?.map(|all| ("all of it".into(), all)),
            )),
        }
    }

    /// A commit that keeps all the side work that `checkout` ever had.
    pub fn all_side_work(&self, checkout: &Checkout) -> Result<Option<Oid>> {
        if checkout.git_dir.exists() && !PrivateGit::new(self, checkout).file(HAS_REF).exists() {
            return Ok(None);
        }
        self.git(&["rev-parse", "-q", "--verify", &checkout.side_work_ref()]).ask_id()
    }
}

impl PrivateGit<'_> {
    pub(super) fn list_side_work(&self, state: &CopyState) -> Result<SideWork> {
        let mut found = self.own_refs(state)?;
        for record in self.added_records()?.iter().filter(|record| !is_slicetrees(record)) {
            if let Some(added) = Checkout::named_by(record)?
                && let Some(commit) = added.head()?.commit
            {
                found.push((format!("the worktree {}", added.root.display()), commit));
            }
        }
        Ok(found)
    }

    /// The objects of `side_work` must have been published.
    pub(super) fn keep_side_work(
        &self,
        state: &mut CopyState,
        mut side_work: SideWork,
    ) -> Result<()> {
        // The owner's `git gc` may have taken what a ref had only borrowed.
        side_work.retain(|(_, commit)| self.repo.has_commit(*commit).unwrap_or(true));
        let mut new = Vec::from_iter(side_work.iter().map(|(_, commit)| *commit));
        new.retain(|commit| state.side_work.iter().all(|(_, kept)| kept != commit));
        if !new.is_empty() {
            new.extend(self.repo.all_side_work(self.checkout)?);
            files::write(&self.file(HAS_REF), "")?;
            let all = self.repo.keep_alive_commit(&new)?;
            self.repo.flush_objects()?;
            let name = self.checkout.side_work_ref();
            let update = without_hooks(&update_ref(&[&name]));
            self.repo.git(&update).ids([all]).run()?;
        }
        state.side_work = side_work;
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
