//! Holding trees to the plan's contracts and to `frozen`, and finding whom to tell.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use bstr::ByteSlice;

use super::Judge;
use crate::contract::{Source, Violation};
use crate::coordinator::work::Work;
use crate::error::{At, Error, Result};
use crate::git::{Change, Entry, Oid, Repo};
use crate::plan::ContractSpec;
use crate::report::{Finding, FindingKind, quote};
use crate::store::Stage;

type Listing = Arc<BTreeMap<String, Entry>>;

/// A tree, as the contract checker reads it.
struct TreeSource<'a> {
    repo: &'a Repo,
    tree: Oid,
    dirs: Mutex<HashMap<String, Listing>>,
}

impl<'a> TreeSource<'a> {
    fn new(repo: &'a Repo, tree: Oid) -> Self {
        Self { repo, tree, dirs: Mutex::default() }
    }

    fn dir(&self, dir: &str) -> Result<Listing> {
        let dirs = || self.dirs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = dirs().get(dir) {
            return Ok(known.clone());
        }
        let tree = if dir.is_empty() {
            Some(self.tree)
        } else {
            self.entry(dir)?.filter(Entry::is_tree).map(|entry| entry.id)
        };
        let entries = tree.map(|tree| self.repo.list(tree)).transpose()?.unwrap_or_default();
        let listing: Listing =
            Arc::new(entries.into_iter().map(|(name, entry)| (name.to_string(), entry)).collect());
        dirs().insert(dir.into(), listing.clone());
        Ok(listing)
    }

    fn entry(&self, path: &str) -> Result<Option<Entry>> {
        let (dir, name) = path.rsplit_once('/').unwrap_or(("", path));
        Ok(self.dir(dir)?.get(name).copied())
    }

    fn file(&self, path: &str) -> io::Result<Option<Oid>> {
        Ok(self.entry(path).map_err(io::Error::other)?.filter(Entry::is_file).map(|entry| entry.id))
    }
}

impl Source for TreeSource<'_> {
    fn id(&self, path: &str) -> io::Result<Option<String>> {
        Ok(self.file(path)?.map(String::from))
    }

    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        self.file(path)?.map(|id| self.repo.blob(id).map_err(io::Error::other)).transpose()
    }

    fn list(&self, dir: &str) -> io::Result<Vec<String>> {
        Ok(self
            .dir(dir)
            .map_err(io::Error::other)?
            .iter()
            .filter(|(_, entry)| entry.is_file())
            .map(|(name, _)| name.clone())
            .collect())
    }
}

fn paths<'c>(changes: impl IntoIterator<Item = &'c Change>) -> Vec<String> {
    changes.into_iter().map(|change| change.path.to_str_lossy().into_owned()).collect()
}

impl Judge<'_> {
    /// Judges the result `tree` of landing `slices`. Those that are `conflicted` are not whole
    /// in it, and are judged on their own.
    pub(super) fn contracts_on(
        &self,
        tree: Oid,
        slices: &[String],
        conflicted: &[String],
    ) -> Result<Vec<Finding>> {
        let (run, source) = (self.run, TreeSource::new(&self.coordinator.repo, tree));
        let changed = paths(self.changed(slices).flat_map(|work| &work.changes));
        let changers = |spec: &ContractSpec, violation: &Violation| -> Vec<&str> {
            let is_involved = |work: &&Work| {
                work.changes
                    .iter()
                    .any(|change| change.path == violation.path || spec.files.matches(&change.path))
            };
            self.changed(slices).filter(is_involved).map(Work::name).collect()
        };

        let mut findings = Vec::new();
        for (record, slice) in run.slices.iter().zip(&run.plan.slices) {
            let is_landing = slices.contains(&slice.name)
                && (record.landed.is_none() || record.stage == Stage::Open);
            if conflicted.contains(&slice.name) {
                findings.extend(self.own_contracts(self.work(&slice.name))?);
            } else if is_landing || record.landed == Some(true) {
                for (spec, violation) in self.violations(&source, &slice.contracts, &changed)? {
                    // If the slice keeps its word by itself, another one broke it.
                    let own = self.works.get(&slice.name).filter(|_| is_landing);
                    let is_own_fault =
                        own.map_or(Ok(false), |work| self.breaks(work, spec, &violation))?;
                    let mut blamed = changers(spec, &violation);
                    blamed.retain(|other| !is_own_fault && *other != slice.name);
                    if blamed.is_empty() && is_landing {
                        blamed.push(&slice.name);
                    }
                    findings.push(self.finding(violation, blamed, "the contract"));
                }
            }
        }
        if conflicted.is_empty()
            && run.slices.iter().all(|record| record.is_over() || slices.contains(&record.name))
        {
            for (spec, violation) in self.violations(&source, &run.plan.contracts, &changed)? {
                let mut blamed = changers(spec, &violation);
                if blamed.is_empty() {
                    let owners = run
                        .plan
                        .owners(violation.path.as_bytes())
                        .into_iter()
                        .map(|owner| owner.name.as_str());
                    blamed.extend(owners.filter(|owner| slices.iter().any(|slice| slice == owner)));
                }
                findings.push(self.finding(violation, blamed, "the contract"));
            }
        }

        for violation in self.thawed(self.ground.tree, tree)? {
            let (mut breakers, mut touchers) = (Vec::new(), Vec::new());
            for work in self.changed(slices) {
                let same = |own: &Violation| {
                    (&own.path, &own.symbol) == (&violation.path, &violation.symbol)
                };
                breakers.extend(
                    self.thawed(work.fork_tree, work.tree)?.iter().any(same).then_some(work.name()),
                );
                touchers.extend(work.touches(violation.path.as_bytes()).then_some(work.name()));
            }
            if !breakers.iter().any(|breaker| conflicted.iter().any(|slice| slice == breaker)) {
                findings.push(self.finding(
                    violation,
                    if breakers.is_empty() { touchers } else { breakers },
                    "`frozen`",
                ));
            }
        }
        Ok(findings)
    }

    /// Judges one slice's contracts, and `frozen`, on its own snapshot.
    pub(super) fn own_contracts(&self, work: &Work) -> Result<Vec<Finding>> {
        if work.record.landed.is_some() && work.record.stage != Stage::Open {
            return Ok(Vec::new());
        }
        let source = TreeSource::new(&self.coordinator.repo, work.tree);
        let broken = self.violations(
            &source,
            &self.run.planned(work.name())?.contracts,
            &paths(&work.changes),
        )?;
        let broken = broken.into_iter().map(|(_, violation)| (violation, "the contract"));
        let thawed = self
            .thawed(work.fork_tree, work.tree)?
            .into_iter()
            .map(|violation| (violation, "`frozen`"));
        Ok(broken
            .chain(thawed)
            .map(|(violation, rule)| self.finding(violation, vec![work.name()], rule))
            .collect())
    }

    fn breaks(&self, work: &Work, spec: &ContractSpec, violation: &Violation) -> Result<bool> {
        let own = self.violations(
            &TreeSource::new(&self.coordinator.repo, work.tree),
            std::slice::from_ref(spec),
            &[],
        )?;
        Ok(own.iter().any(|(_, own)| own.symbol == violation.symbol))
    }

    fn violations<'s>(
        &self,
        source: &TreeSource<'_>,
        specs: &'s [ContractSpec],
        changed: &[String],
    ) -> Result<Vec<(&'s ContractSpec, Violation)>> {
        let mut found = Vec::new();
        for spec in specs {
            let contract = spec.compile().map_err(|error| {
                Error::refused(
                    format!("the contract for {}: {error}", spec.key),
                    "mend it in the plan",
                )
            })?;
            let files = source.repo.walk(source.tree, &|dir| spec.files.may_match_below(dir))?;
            let files: Vec<_> = files
                .iter()
                .filter(|(path, entry)| entry.is_file() && spec.files.matches(path))
                .map(|(path, _)| path.to_string())
                .collect();
            let violations =
                self.memory.checker.check(source, &contract, &files, changed).at(&spec.key)?;
            found.extend(violations.into_iter().map(|violation| (spec, violation)));
        }
        Ok(found)
    }

    /// The frozen declarations of `before` that `after` does not have as they were.
    fn thawed(&self, before: Oid, after: Oid) -> Result<Vec<Violation>> {
        let (repo, frozen) = (&self.coordinator.repo, &self.run.plan.frozen);
        if frozen.is_empty() {
            return Ok(Vec::new());
        }
        let changes = repo.diff(before, after)?;
        let touched = paths(changes.iter().filter(|change| {
            change.old.is_some_and(|old| old.is_file()) && frozen.matches(&change.path)
        }));
        self.memory
            .checker
            .frozen(
                &TreeSource::new(repo, before),
                &TreeSource::new(repo, after),
                &touched,
                &paths(&changes),
            )
            .at("frozen files")
    }

    fn finding(&self, violation: Violation, slices: Vec<&str>, rule: &str) -> Finding {
        let program = &self.program;
        let record = slices.first().and_then(|slice| self.run.record(slice).ok());
        let mend = match record.map(|record| (quote(&record.name), record.stage)) {
            Some((slice, Stage::Open)) => format!(
                "make the code match in the worktree of {slice}, and confirm with `{program} check {slice}`"
            ),
            Some((slice, Stage::Discarded)) => {
                format!("bring the work back with `{program} restore {slice}`")
            }
            Some((slice, _)) => format!("`{program} open {slice}`, and make the code match there"),
            None => format!("make the code match on {}", self.ground.name()),
        };
        let hint = format!("{mend}; or change {rule} in the plan, then `{program} amend`");
        let Violation { path, line, symbol, message, expected, found, text_match } = violation;
        let message = if text_match && !message.contains("text") {
            format!("text contract: {message}")
        } else {
            message
        };
        Finding {
            line,
            symbol,
            expected,
            found,
            ..Finding::new(FindingKind::Contract, message, hint).of(slices).on(path)
        }
    }
}
