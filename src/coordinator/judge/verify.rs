//! Running the verify commands, each on exactly the tree that it is about.

use std::collections::HashMap;
use std::sync::PoisonError;

use super::bench::{Failed, Outcome};
use super::{Judge, culprit};
use crate::error::Result;
use crate::git::Oid;
use crate::report::{Event, Finding, FindingKind, quote};
use crate::system::each;

impl Judge<'_> {
    /// The slices among these that have a verify command of their own to pass.
    pub fn self_verifying<'s>(
        &'s self,
        slices: &'s [String],
    ) -> impl Iterator<Item = (&'s String, &'s String)> {
        slices.iter().filter_map(|name| {
            let (slice, work) = (self.run.plan.slice(name)?, self.work(name));
            let is_due =
                !work.changes.is_empty() || work.record.landed.is_none() && !slice.optional;
            Some((name, slice.verify.as_ref().filter(|_| is_due)?))
        })
    }

    pub(super) fn has_verify(&self, slices: &[String]) -> bool {
        self.run.plan.verify.is_some() && self.changed(slices).next().is_some()
            || self.self_verifying(slices).next().is_some()
    }

    /// Verifies the landing of `slices` as `commit`. Also says whether exactly that was tested.
    pub(super) fn verify_landing(
        &self,
        slices: &[String],
        commit: Oid,
    ) -> Result<(Vec<Finding>, bool)> {
        let mut findings = self.verify_slices(slices)?;
        if let Some(script) = self
            .run
            .plan
            .verify
            .as_ref()
            .filter(|_| findings.is_empty() && self.changed(slices).next().is_some())
            && let Err(failed) = self.verify_commit(script, slices, commit, true)?
        {
            findings = self.culprits(script, slices, failed)?;
        }
        let tree = self.coordinator.repo.tree_of(commit)?;
        let tested = self
            .memory
            .passed
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .any(|(_, passed)| *passed == tree);
        Ok((findings, tested))
    }

    /// Runs each slice's own command on its work together with that of the slices it uses.
    pub fn verify_slices(&self, slices: &[String]) -> Result<Vec<Finding>> {
        let findings = each(self.self_verifying(slices), |(name, script)| {
            let together = self.run.closure(std::slice::from_ref(name), true)?;
            let Err(failed) = self.verify_subset(script, &together, false)? else {
                return Ok(None);
            };
            let others: Vec<_> = self
                .changed(&together)
                .map(|work| work.name())
                .filter(|other| other != name)
                .collect();
            let company = if others.is_empty() {
                String::new()
            } else {
                format!(", together with {}", others.join(" and "))
            };
            Ok(Some(self.failure(
                failed,
                &format!("on the work of {name}{company}"),
                std::slice::from_ref(name),
            )?))
        })?;
        Ok(findings.into_iter().flatten().collect())
    }

    fn verify_subset(&self, script: &str, slices: &[String], main: bool) -> Outcome {
        let composed = self.compose(slices)?;
        if let Some(conflict) = composed.findings.into_iter().next() {
            let failure = crate::process::Failure {
                timed_out: false,
                how: "could not run".into(),
                output: conflict.message,
            };
            return Ok(Err(Failed { what: format!("verify (`{script}`)"), failure }));
        }
        let mut commit = composed.commit;
        if !self.run.plan.regenerate.is_empty() && !composed.steps.is_empty() {
            commit = match self.bench(main, commit)?.regenerate(commit)? {
                Ok(tree) => self.coordinator.repo.private_commit(tree, &[commit], "Regenerate")?,
                Err(failed) => return Ok(Err(failed)),
            };
        }
        self.verify_commit(script, slices, commit, main)
    }

    fn verify_commit(&self, script: &str, slices: &[String], commit: Oid, main: bool) -> Outcome {
        let passed = || self.memory.passed.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (script.to_owned(), self.coordinator.repo.tree_of(commit)?);
        if passed().contains(&key) {
            return Ok(Ok(()));
        }
        let mut bench = self.bench(main, commit)?;
        self.coordinator.emit(Event::Verifying {
            slices: self.changed(slices).map(|work| work.name().into()).collect(),
        });
        let outcome = bench.verify(commit, script)?;
        passed().extend(outcome.is_ok().then_some(key));
        Ok(outcome)
    }

    /// Names the smallest sets of slices on which the plan's command fails as it did on them all.
    fn culprits(&self, script: &str, slices: &[String], failed: Failed) -> Result<Vec<Finding>> {
        // Those that others may lean on without saying so come first, and so are always present.
        let mut suspects: Vec<String> =
            self.changed(slices).map(|work| work.name().into()).collect();
        let needs = |slice: &String| {
            self.run.closure(std::slice::from_ref(slice), true).map_or(0, |closure| closure.len())
        };
        suspects.sort_by_cached_key(|slice| {
            (
                needs(slice),
                self.run.plan.slice(slice).is_none_or(|slice| slice.contracts.is_empty()),
            )
        });

        let complete = |some: &[String]| {
            Ok::<_, crate::Error>(
                self.run
                    .closure(some, true)?
                    .into_iter()
                    .filter(|slice| suspects.contains(slice))
                    .collect::<Vec<_>>(),
            )
        };
        let mut results = HashMap::from([(complete(&suspects)?, Some(failed.clone()))]);
        let mut result_of = |some: &[String]| {
            let subset = complete(some)?;
            if !results.contains_key(&subset) {
                results.insert(subset.clone(), self.verify_subset(script, &subset, true)?.err());
            }
            Ok::<_, crate::Error>(results[&subset].clone())
        };
        let groups =
            culprit::search(&suspects, &complete, &mut |some| Ok(result_of(some)?.is_some()))?;

        let mut findings = Vec::new();
        for mut group in groups {
            group.sort_by_key(|slice| self.run.position(slice).ok());
            let failed = result_of(&group)?.unwrap_or_else(|| failed.clone());
            let place = match &group[..] {
                [] => format!(
                    "on the merged result, and the target ({}) already fails without any slice",
                    self.ground.name()
                ),
                [one] => format!("because of {one}"),
                _ => format!("on {} together, which do not fail apart", group.join(" and ")),
            };
            findings.push(self.failure(failed, &place, &group)?);
        }
        Ok(findings)
    }

    fn failure(
        &self,
        Failed { what, failure }: Failed,
        place: &str,
        slices: &[String],
    ) -> Result<Finding> {
        let program = &self.program;
        let hint = match slices.last() {
            None => format!(
                "mend {} or the verify command first, then `{program} merge`",
                self.ground.name()
            ),
            Some(slice) if self.run.record(slice)?.worktree.is_none() => {
                format!("`{program} open {}`, and mend it there", quote(slice))
            }
            Some(slice) => {
                let together = self.run.closure(slices, true)?;
                let with: String = self
                    .changed(&together)
                    .filter(|work| work.name() != slice)
                    .map(|work| format!(" --with {}", quote(work.name())))
                    .collect();
                format!(
                    "`{program} sync {}{with}` lets you reproduce it in that worktree; mend it there, then `{program} merge`",
                    quote(slice)
                )
            }
        };
        Ok(Finding::new(FindingKind::Verify, format!("{what} {} {place}", failure.how), hint)
            .of(slices)
            .with_output(failure.output))
    }
}
