//! Running `setup`. One with `inputs` runs once for each version of them, and other worktrees get
//! a copy of its `outputs`.

use std::path::Path;

use bstr::BString;
use serde_json::json;

use super::{Outcome, Runner};
use crate::error::Result;
use crate::git::Oid;
use crate::plan::SetupCommand;
use crate::report::UserCommand;
use crate::system::{FileStat, files, platform};
use crate::worktree::outputs;

/// In a scratch worktree's record: which outputs it was given, and how they were then.
const INSTALLED: &str = "slicetree-outputs";

impl Runner<'_> {
    /// Sets up the worktree, which holds `tree`, with the `setup` of `slice` or else the plan's.
    pub fn setup(&self, slice: Option<&str>, tree: Oid) -> Outcome {
        let Some(setup) = self.run.plan.setup_of(slice) else { return Ok(Ok(())) };
        let (root, record) = (&self.checkout.root, self.checkout.git_dir.join(INSTALLED));
        let key = self.key(setup, tree)?;
        let present = outputs::find(root, &setup.outputs)?;
        // `--fresh` makes the kept outputs anew, and a verify command may have changed this copy.
        let fingerprint = |key, paths: &[BString]| {
            let kept = FileStat::of(&self.cx.store.result(self.run, key)).ok()??;
            Some(format!("{key} {:?} {}", kept.changed, outputs::fingerprint(root, paths)))
        };
        if let Some(installed) = files::read_line(&record)?
            && key.and_then(|key| fingerprint(key, &present)).is_some_and(|now| now == installed)
        {
            return Ok(Ok(()));
        }
        files::remove(&record)?;

        // What is there may be someone's work, unless git does not track it in a scratch worktree.
        let is_waste = |path: &BString| {
            self.is_in_scratch() && self.cx.repo.entry_at(tree, path).is_ok_and(|it| it.is_none())
        };
        let Some(key) = key.filter(|_| present.iter().all(is_waste)) else {
            return self.script(UserCommand::Setup, &setup.run);
        };
        present.iter().try_for_each(|path| files::remove(&self.checkout.file(path)))?;
        let outcome = self.run_or_copy(setup, key)?;
        if outcome.is_ok()
            && self.is_in_scratch()
            && let Some(installed) = fingerprint(key, &outputs::find(root, &setup.outputs)?)
        {
            files::write(&record, installed)?;
        }
        Ok(outcome)
    }

    /// Stands for all that the outputs depend on; `None` if the plan does not say. They are not
    /// flushed, so a restart of the machine counts too.
    fn key(&self, setup: &SetupCommand, tree: Oid) -> Result<Option<Oid>> {
        let repo = &self.cx.repo;
        let mut inputs = repo.walk(tree, &|dir| setup.inputs.may_match_below(dir))?;
        inputs.retain(|(path, _)| setup.inputs.matches(path));
        let key = || repo.digest(&json!(["setup", setup, inputs, platform::boot()]));
        (!inputs.is_empty()).then(key).transpose()
    }

    fn run_or_copy(&self, setup: &SetupCommand, key: Oid) -> Outcome {
        let (cx, root) = (self.cx, &self.checkout.root);
        let kept = cx.store.result(self.run, key);
        if !kept.exists() {
            // A few locks serve for any number of keys.
            let name = format!("outputs.{}.{}", self.run.name(), &key.short()[..1]);
            let _turn = cx.lock(&[name], "another command's `setup` in this run")?;
            if !kept.exists() {
                let outcome = self.script(UserCommand::Setup, &setup.run)?;
                if outcome.is_ok() && cx.is_owner() {
                    self.keep(setup, &kept);
                }
                return Ok(outcome);
            }
        }
        let log = self.new_log(&UserCommand::Setup)?;
        let copy = || {
            let copied = outputs::copy(&kept, root);
            let said = match &copied {
                Ok(()) => "copied the outputs of an earlier `setup` with the same inputs".into(),
                Err(error) => format!("the outputs of an earlier `setup` were not copied: {error}"),
            };
            files::write(&log, format!("slicetree: {said}\n")).map(|()| copied.is_ok())
        };
        match self.listed((&UserCommand::Setup, log.clone()), copy, |is_copied| *is_copied)? {
            true => Ok(Ok(())),
            false => self.script(UserCommand::Setup, &setup.run),
        }
    }

    /// Outputs that cannot be kept are only made again.
    fn keep(&self, setup: &SetupCommand, kept: &Path) {
        let root = &self.checkout.root;
        let keep = |made: Vec<BString>| match made.is_empty() && !setup.outputs.is_empty() {
            true => Ok(false),
            false => outputs::keep(root, &made, kept).map(|()| true),
        };
        let why = match outputs::find(root, &setup.outputs).and_then(keep) {
            Ok(true) => return,
            Ok(false) => "it makes none of its `outputs`".into(),
            Err(error) => format!("its `outputs` cannot be copied: {error}"),
        };
        self.cx.note(format!("`setup` runs in every worktree, since {why}"));
    }
}
