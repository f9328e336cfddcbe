//! `adopt`: taking a slice's result from work that was done somewhere else.

use std::fs;
use std::path::Path;

use super::Coordinator;
use super::run::bundle_refs;
use super::step::Wish;
use crate::error::{At, Error, Result};
use crate::git::{Checkout, Oid};
use crate::report::{Report, SliceState};
use crate::store::{Progress, Run, Stage};
use crate::worktree::Snapshot;

impl Coordinator {
    /// Makes `source` the slice's work: a branch or any other revision, a worktree's folder with
    /// all that is uncommitted in it, or a bundle that `run` exported.
    ///
    /// The source is never changed. Work that the slice had is saved, and `restore` brings it back.
    pub fn adopt(&self, slice: &str, source: &str) -> Result<Report> {
        let name = self.current()?.plan.name;
        let session = self.session()?;
        let mut run = self.load(&name)?;
        let tip = self.tip(&run)?;
        let (wish, fork) = self.read_source(&run, slice, source)?;
        let recorded = run.record(slice)?.fork;
        let fork = match fork {
            Some(fork) => fork,
            None if self.repo.is_ancestor(recorded, wish.head)? => recorded,
            None => self.repo.merge_base(wish.head, tip)?.ok_or_else(|| {
                Error::refused(
                    format!("{source} shares no history with {}", run.target.name()),
                    "fetch its whole history, or name another source",
                )
            })?,
        };

        let mut notes = Vec::new();
        if run.record(slice)?.stage == Stage::Open {
            let work = self.examine_one(&run, run.record(slice)?, tip)?;
            let reason =
                if work.is_changed() { SliceState::Discarded } else { SliceState::Unchanged };
            notes = session.retire(&run, &[&work], reason, false)?;
            notes.extend(work.is_changed().then(|| {
                format!("the earlier work of {slice} is saved; `slicetree restore` lists it")
            }));
            run = self.load(&name)?;
        }
        let record = run.record_mut(slice)?;
        if record.stage == Stage::Open {
            return Err(Error::refused(
                notes.join("; "),
                "repeat the command once nothing is working in it",
            ));
        }
        (record.fork, record.offered) = (fork, None);
        record.progress =
            Progress { rounds: record.progress.rounds, implemented: true, ..Progress::default() };
        notes.extend(session.create(&mut run, vec![wish])?);
        drop(session);
        self.deliver(self.welcome(&name, &[slice.into()], notes)?)
    }

    /// What the slice's worktree is to hold, and its fork if the source says.
    fn read_source(&self, run: &Run, slice: &str, source: &str) -> Result<(Wish, Option<Oid>)> {
        let path =
            fs::canonicalize(self.repo.here.root.join(&self.repo.prefix).join(Path::new(source)))
                .found_at(source)?;
        if let Some(checkout) = path.as_deref().map(Checkout::at).transpose()?.flatten() {
            if checkout.common_dir()? != self.repo.common_dir {
                return Err(Error::refused(
                    format!("{source} belongs to another repository"),
                    "commit there, `git fetch` it, and adopt the ref",
                ));
            }
            let Snapshot { head, tree, staged, nested, .. } =
                Snapshot::take(&self.repo, &checkout)?;
            if let Some(problem) = checkout
                .unfinished()?
                .map(|command| format!("is in the middle of a {command}"))
                .or(nested.first().map(|path| format!("holds a repository at {path}")))
            {
                return Err(Error::refused(format!("{source} {problem}"), "put that right first"));
            }
            return Ok((
                Wish {
                    slice: slice.into(),
                    head: head.commit.ok_or(Error::NoCommit)?,
                    staged,
                    files: tree,
                    rescued: Vec::new(),
                },
                None,
            ));
        }
        if let Some(commit) = self.repo.resolve(source)? {
            return Ok((self.wish_at(slice, commit)?, None));
        }
        let Some(bundle) = path.filter(|path| path.is_file()) else {
            return Err(Error::refused(
                format!("`{source}` is no revision, worktree or bundle"),
                "`git fetch` first if it is on a remote",
            ));
        };
        let refs = self.repo.read_bundle(&bundle)?;
        let [work, fork] = bundle_refs(run, slice)
            .map(|wanted| refs.iter().find(|(name, _)| *name == wanted).map(|(_, id)| *id));
        // A bundle that git made of one branch will do too.
        let plain: Vec<_> =
            refs.iter().filter(|(name, _)| name.starts_with("refs/heads/")).collect();
        let work = work.or(plain.first().filter(|_| plain.len() == 1).map(|(_, id)| *id));
        let work = work.ok_or_else(|| {
            Error::refused(
                format!("{source} holds no work of slice {slice} of run {}", run.name()),
                "`git bundle list-heads` shows what it holds",
            )
        })?;
        Ok((self.wish_at(slice, work)?, fork))
    }
}
