//! Cleaning up after a `sync` that was interrupted.
//!
//! There `git merge` itself writes in the worktree, so that conflicts are left as git leaves them,
//! and git writes in place. But the slice's work is committed first, so the merge can be taken back.

use std::collections::BTreeSet;

use bstr::BString;
use serde::{Deserialize, Serialize};

use super::Session;
use crate::coordinator::work::Work;
use crate::error::Result;
use crate::git::{Change, Checkout, Oid};
use crate::merge::{CheckoutUpdate, UpdatePlan};
use crate::report::{SliceState, quote};
use crate::store::{Intent, Run};
use crate::system::{Timestamp, unique};

#[derive(Clone, Serialize, Deserialize)]
struct Syncing {
    run: String,
    slice: String,
    checkout: Checkout,
    branch: Option<String>,
    /// The tree of the slice's work, and the commit that is merged into it.
    work: Oid,
    incoming: Oid,
    /// What the merge changes.
    paths: BTreeSet<BString>,
    began: Timestamp,
}

impl Intent for Syncing {
    const NAME: &str = "sync";
}

impl Session<'_> {
    /// To be called before `work` is committed and `incoming` merged in, which makes `changes`.
    pub fn begin_sync(
        &self,
        run: &Run,
        work: &Work,
        checkout: &Checkout,
        incoming: Oid,
        changes: &[Change],
    ) -> Result<()> {
        self.store.begin(&Syncing {
            run: run.name().into(),
            slice: work.name().into(),
            checkout: checkout.clone(),
            branch: checkout.branch()?,
            work: work.tree,
            incoming,
            paths: changes.iter().map(|change| change.path.clone()).collect(),
            began: Timestamp::next_tick(&checkout.git_dir)?,
        })
    }

    /// To be called once the merge is committed, or left with its conflicts.
    pub fn end_sync(&self) -> Result<()> {
        self.store.end::<Syncing>()
    }

    pub(super) fn recover_sync(&self) -> Result<Vec<String>> {
        let Some(sync) = self.store.pending::<Syncing>()? else {
            return Ok(Vec::new());
        };
        let (repo, checkout) = (&self.repo, &sync.checkout);
        let mut notes = Vec::new();
        if Checkout::of_record(&checkout.git_dir)?.as_ref() == Some(checkout) {
            repo.release_merge_locks(checkout, sync.branch.as_deref(), sync.began)?;
            // With any other HEAD the merge had not begun, or the implementer has moved on.
            if let Some(head) = checkout.head()?.commit {
                if repo.is_ancestor(sync.incoming, head)? {
                    checkout.forget_merge_of(sync.incoming)?;
                    notes.push("finished the sync that was interrupted".into());
                } else if repo.tree_of(head)? == sync.work {
                    notes.push(self.take_back(&sync)?);
                }
            }
        }
        self.end_sync().map(|()| notes)
    }

    /// A half-written file cannot be told from a later edit, so all is saved first. Gives a note.
    fn take_back(&self, sync: &Syncing) -> Result<String> {
        let (repo, checkout) = (&self.repo, &sync.checkout);
        let run = self.load(&sync.run)?;
        let now = self.examine_one(&run, run.record(&sync.slice)?, self.tip(&run)?)?;
        let saved = self.pack(&run, &now, SliceState::Changed)?;
        self.save(std::slice::from_ref(&saved))?;

        let mut changes = repo.diff(now.files, sync.work)?;
        changes.retain(|change| sync.paths.contains(&change.path));
        let survey = UpdatePlan::of(repo, checkout, &changes, false)?;
        let staging = self.store.temp_area(&checkout.root)?.files.join(unique());
        CheckoutUpdate::prepare(repo, checkout, survey, None, [now.files, sync.work], staging)?
            .apply()?;
        // The locks of the gits that follow must be recognised too, if this is interrupted.
        let began = Timestamp::next_tick(&checkout.git_dir)?;
        self.store.begin(&Syncing { began, ..sync.clone() })?;
        checkout.stage(sync.work)?;
        checkout.forget_merge_of(sync.incoming)?;
        Ok(format!(
            "rolled back the sync of {} that was interrupted; its files as they were found are in the save {}",
            sync.slice,
            quote(&saved.id)
        ))
    }
}
