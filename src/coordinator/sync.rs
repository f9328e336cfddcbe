//! `sync`: bringing the target, and other slices' work, into a slice's worktree.

use bstr::BString;

use super::Coordinator;
use super::judge::{Judge, Memory, SYNC_TRAILER, conclusion, in_the_way};
use super::step::Session;
use super::work::Work;
use crate::error::{Error, Result};
use crate::git::{Checkout, Oid, RefUpdates};
use crate::merge::{TreeConflict, UpdatePlan};
use crate::process::Job;
use crate::report::{Finding, FindingKind, Report, SliceState, quote_path, some_of};
use crate::store::Run;
use crate::worktree::populate;

impl Coordinator {
    /// Saves and commits the slice's work, then merges the target into its worktree, together
    /// with the present work of the slices in `with` and of those it already builds on.
    ///
    /// What is merged in never counts as this slice's change. A conflict is left in the worktree
    /// as a finding, to be resolved with ordinary git.
    pub fn sync(&self, slice: &str, with: &[String]) -> Result<Report> {
        self.deliver(self.sync_run(self.current()?.name(), slice, with)?)
    }

    pub(super) fn sync_run(&self, name: &str, slice: &str, with: &[String]) -> Result<Report> {
        let session = self.session()?;
        let mut run = self.load(name)?;
        let checkout = self.worktree_of(&run, slice)?;
        if with.iter().any(|other| other == slice) {
            return Err(Error::refused(
                format!("{slice} has its own work already"),
                "name another slice after --with",
            ));
        }
        let ground = self.ground(&run, None)?;
        let mut others = run.closure(&[with, &[slice.to_owned()]].concat(), false)?;
        others.retain(|other| other != slice);
        let work = self.examine_one(&run, run.record(slice)?, ground.tip)?;
        let mut works = self.owned_work(&run, &others, ground.tip)?;
        works.insert(slice.into(), work.clone());
        let memory = Memory::default();
        let stored = run.clone();
        let judge = self.judge(&stored, &ground, &works, &memory);

        let mut report = self.report_on(&run);
        report.slices = self.describe(&run, &works)?;
        report.slices.retain(|described| described.name == slice);
        report.findings = judge.blocked(&work)?;
        if !report.findings.is_empty() {
            return Ok(report);
        }
        let incoming = match judge.footing(&others, Some(work.record.fork))? {
            Ok(incoming) => incoming,
            Err(findings) => return Ok(Report { findings, ..report }),
        };
        let incoming_tree = self.repo.tree_of(incoming)?;
        if incoming_tree == work.fork_tree {
            report.notes.push(format!("{slice} is up to date"));
            return Ok(report);
        }
        // The same merge as a landing would make, so that git is overruled where the plan knows better.
        let (merged, clashes) = judge.merger().merge(work.fork_tree, incoming_tree, work.tree)?;
        let changes = self.repo.diff(work.tree, merged)?;
        report.findings =
            in_the_way(&checkout, &UpdatePlan::of(&self.repo, &checkout, &changes, false)?)?;
        if !report.findings.is_empty() {
            report.findings.iter_mut().for_each(|finding| finding.slices.push(slice.into()));
            return Ok(report);
        }

        session.save(&[self.pack(&run, &work, SliceState::Changed)?])?;
        let record = run.record_mut(slice)?;
        (record.fork, record.offered) = (work.record.fork, Some(incoming));
        record.builds_on.extend(judge.changed(&others).map(|other| other.name().to_owned()));
        session.begin_sync(&run, &work, &checkout, incoming, &changes)?;
        session.commit_work(&run, &work, &checkout)?;
        self.store.save_run(&run)?;

        let mut links = self.repo.diff(work.fork_tree, incoming_tree)?;
        links.retain(|change| change.new.is_some_and(|new| new.is_submodule()));
        for (path, link) in links.iter().filter_map(|change| Some((&change.path, change.new?))) {
            populate::fetch_submodule_commit(&ground.home, &checkout, path, link.id)?;
        }
        let message = format!("Merge {} into slice {slice}\n\n{SYNC_TRAILER}", ground.name());
        let mut unmerged = checkout.begin_merge(incoming, &message)?;
        let settled: Vec<_> = unmerged
            .extract_if(.., |path| {
                run.plan.is_shared(path) && !clashes.iter().any(|clash| clash.involves(path))
            })
            .collect();
        checkout.resolve_from(merged, &settled)?;
        // Git leaves submodules behind, and the next `git add -A` would move their links back.
        links.retain(|change| !unmerged.contains(&change.path));
        if !links.is_empty() {
            for (path, commit) in checkout.submodules()? {
                if links.iter().any(|change| change.path == path) {
                    populate::update_submodule(
                        &ground.home,
                        &checkout,
                        &path,
                        commit,
                        &mut report.notes,
                    )?;
                }
            }
        }
        if unmerged.is_empty() {
            if checkout.unfinished()?.is_some() {
                checkout.conclude_merge()?;
            }
            let record = run.record_mut(slice)?;
            (record.fork, record.offered) = (incoming, None);
            self.store.save_run(&run)?;
            report.notes.push(format!(
                "{slice} now has {}",
                [ground.name()]
                    .into_iter()
                    .chain(judge.changed(&others).map(Work::name))
                    .collect::<Vec<_>>()
                    .join(" and ")
            ));
            session.end_sync()?;
            drop(session);
            report.notes.extend(self.post_sync(&run, slice, &checkout)?);
            return Ok(report);
        }
        session.end_sync()?;
        report.findings = judge.left_in(&checkout, &work, &others, &clashes, unmerged)?;
        Ok(report)
    }

    /// Runs the `post-merge` hook, which as in git cannot stop anything. Gives a note if it fails.
    fn post_sync(&self, run: &Run, slice: &str, checkout: &Checkout) -> Result<Option<String>> {
        let Some(hook) = self.repo.hooks_of(&self.home(run)).command("post-merge", ["0"]) else {
            return Ok(None);
        };
        let log = self.store.logs_dir(run).join(format!("{slice}.post-merge.log"));
        let mut job = Job::new(self.inside(run, checkout, hook)?, log);
        job.timeout = run.plan.timeout;
        Ok(job.run(&self.cancel)?.err().map(|failure| {
            format!("the post-merge hook {} in {slice}: {}", failure.how, failure.output)
        }))
    }
}

impl Judge<'_> {
    /// A finding for each conflict that git left in a worktree, where one may span several paths.
    fn left_in(
        &self,
        checkout: &Checkout,
        work: &Work,
        others: &[String],
        clashes: &[TreeConflict],
        mut unmerged: Vec<BString>,
    ) -> Result<Vec<Finding>> {
        let earlier: Vec<(String, Oid)> =
            self.changed(others).map(|other| (other.name().into(), other.tree)).collect();
        let mut found = Vec::new();
        for clash in clashes {
            let paths: Vec<_> = unmerged.extract_if(.., |path| clash.involves(path)).collect();
            if !paths.is_empty() {
                let mut finding = self.conflict(work, clash, &earlier)?;
                if let Some(conflict) = &mut finding.conflict {
                    conflict.commands.remove(0);
                }
                found.push((finding, paths));
            }
        }
        found.extend(unmerged.into_iter().map(|path| {
            let message = format!("git left a conflict in {path}");
            let finding = Finding::new(FindingKind::Conflict, message, "");
            (finding.of([work.name()]).on(&path), vec![path])
        }));
        let with_hint = |(finding, paths): (Finding, Vec<BString>)| {
            let files = some_of(paths.iter().map(|path| quote_path(&checkout.file(path))));
            let hint =
                format!("resolve the conflict in {files}, then `{}`", conclusion(&checkout.root));
            Finding { hint, ..finding }
        };
        Ok(found.into_iter().map(with_hint).collect())
    }
}

impl Session<'_> {
    /// Makes the worktree's `HEAD` hold all its work and descend from its fork.
    fn commit_work(&self, run: &Run, work: &Work, checkout: &Checkout) -> Result<()> {
        let mut updates = RefUpdates::default();
        self.keep(run, &mut updates)?;
        let mut parents = vec![work.head];
        parents.extend(
            (!self.repo.is_ancestor(work.record.fork, work.head)?).then_some(work.record.fork),
        );
        if parents.len() > 1 || work.tree != self.repo.tree_of(work.head)? {
            let message = format!("Save the work of slice {}\n\n{SYNC_TRAILER}\n", work.name());
            let commit = self.repo.commit_writer(checkout).commit(
                work.tree,
                &parents,
                message.as_bytes(),
                None,
            )?;
            updates.in_checkout(checkout);
            updates.advance(
                None,
                work.found.as_ref().and_then(|(_, snapshot)| snapshot.head.commit),
                commit,
            );
        }
        self.update_refs(&updates, "sync")?;
        checkout.stage(work.tree)
    }
}
