//! Real changes against what each slice owns, and against each other.

use std::collections::HashMap;

use bstr::ByteSlice;

use super::Judge;
use crate::coordinator::work::Work;
use crate::error::Result;
use crate::git::Change;
use crate::plan::fold_path;
use crate::report::{Finding, FindingKind, quote, quote_path};

impl Judge<'_> {
    pub(super) fn scope(&self, slices: &[String]) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        let mut seen = HashMap::<Vec<u8>, Vec<(&Work, &Change)>>::new();
        for work in self.changed(slices) {
            findings.extend(self.outside(work, &work.changes)?);
            for change in &work.changes {
                let earlier = seen.entry(fold_path(&change.path)).or_default();
                findings.extend(
                    earlier.iter().filter_map(|(other, theirs)| {
                        self.overlap((other, theirs), (work, change))
                    }),
                );
                earlier.push((work, change));
            }
        }
        Ok(findings)
    }

    /// A finding for each of `changes` that the slice may not make.
    pub(super) fn outside(&self, work: &Work, changes: &[Change]) -> Result<Vec<Finding>> {
        let (plan, name, program) = (&self.run.plan, work.name(), &self.program);
        let slice = self.run.planned(name)?;
        let finding = |change: &Change| {
            let verb = match (change.old, change.new) {
                (None, _) => "added",
                (_, None) => "deleted",
                _ => "changed",
            };
            let owners: Vec<_> =
                plan.owners(&change.path).iter().map(|owner| owner.name.as_str()).collect();
            let whose = if owners.is_empty() {
                "no slice owns".into()
            } else {
                format!("belongs to {}", owners.join(" and "))
            };
            let hint = format!(
                "{}land without it: `{program} merge --drop-outside`; or let {name} own or share it in the plan, then `{program} amend`",
                undo_command(work, change)
                    .map(|undo| format!("take it back: `{undo}`; or "))
                    .unwrap_or_default()
            );
            Finding::new(
                FindingKind::Outside,
                format!("{name} {verb} {}, which {whose}", change.path),
                hint,
            )
            .of([name])
            .on(&change.path)
        };
        Ok(changes
            .iter()
            .filter(|change| !plan.may_touch(slice, &change.path))
            .map(finding)
            .collect())
    }

    fn overlap(
        &self,
        (first, one): (&Work, &Change),
        (second, other): (&Work, &Change),
    ) -> Option<Finding> {
        let (plan, a, b) = (&self.run.plan, first.name(), second.name());
        let finding = if one.path == other.path {
            if plan.is_shared(&one.path) || plan.is_after(a, b) || plan.is_after(b, a) {
                return None;
            }
            let hint = format!(
                "keep the change in the slice that owns the file, or list it under `shared` in the plan, then `{} amend`",
                self.program
            );
            Finding::new(
                FindingKind::Overlap,
                format!("{a} and {b} both changed {}", one.path),
                hint,
            )
        } else if one.old.is_none()
            && other.old.is_none()
            && second.change(&one.path).is_none_or(|own| own.new.is_some())
        {
            let message = format!(
                "{} and {} differ only in letter case or Unicode form, so some systems take them for one file",
                one.path, other.path
            );
            Finding::new(FindingKind::Overlap, message, "rename one of the two")
        } else {
            return None;
        };
        Some(finding.of(if a == b { vec![a] } else { vec![a, b] }).on(other.path.as_bytes()))
    }
}

fn undo_command(work: &Work, change: &Change) -> Option<String> {
    let (checkout, _) = work.found.as_ref()?;
    Some(match change.old {
        None => format!("rm {}", quote_path(&checkout.file(&change.path))),
        Some(_) => format!(
            "git -C {} --literal-pathspecs checkout {} -- {}",
            quote_path(&checkout.root),
            work.record.fork.short(),
            quote(&change.path)
        ),
    })
}
