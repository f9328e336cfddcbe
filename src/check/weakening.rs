//! Tests that a slice has weakened, so that a verify command would pass for the wrong reason.

use std::collections::BTreeSet;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};

use crate::contract::{holds_tests, weakened_tests};
use crate::error::{At, Result};
use crate::git::{Oid, TreeSource};
use crate::inspect::{Inspection, Work};
use crate::report::{Cause, Problem, note};
use crate::system::files;

/// How many tests of one slice are named. A skipped suite can have hundreds.
const LISTED: usize = 20;

/// Each path that a slice has changed, with the object that it has there.
type Changes = BTreeSet<(BString, Option<Oid>)>;

pub(super) fn problems(view: &Inspection<'_>, slices: &[String]) -> Result<Vec<Problem>> {
    let plan = &view.run.plan;
    if plan.verify.is_none() && plan.slices.iter().all(|slice| slice.verify.is_none()) {
        return Ok(Vec::new());
    }
    let mut problems = Vec::new();
    for work in view.changed(slices) {
        if view.run.planned(work.name())?.removes_tests {
            continue;
        }
        let [before, after] =
            [work.fork_tree, work.tree].map(|it| TreeSource::new(&view.cx.repo, it));
        let changed = Vec::from_iter(work.changes.iter().map(|it| it.path.to_string()));
        for test in
            weakened_tests(&before, &after, &changed).at(work.name())?.into_iter().take(LISTED)
        {
            let path = test.path.clone();
            problems
                .push(work.problem(Cause::TestWeakened { test, fork: work.fork.short() }, path));
        }
    }
    Ok(problems)
}

fn failure_file(work: &Work) -> Option<PathBuf> {
    Some(work.checkout()?.git_dir.join("slicetree-failed-verify.json"))
}

fn changes(work: &Work) -> Changes {
    work.changes
        .iter()
        .map(|change| (change.path.clone(), change.new.map(|entry| entry.id)))
        .collect()
}

/// Keeps, for each slice that a verify command has failed on, its changes at the first failure.
pub(crate) fn remember_failures(view: &Inspection<'_>, problems: &[Problem]) {
    let failures = problems.iter().filter(|problem| matches!(problem.cause, Cause::Verify { .. }));
    for work in failures.flat_map(|it| &it.slices).filter_map(|slice| view.works.get(slice)) {
        if let Some(file) = failure_file(work).filter(|file| !file.exists()) {
            // A confined command may write only its own slice's.
            let _ = files::write_json(&file, &changes(work));
        }
    }
}

/// Lists for the reviewer the test files that these slices changed after a verify command failed.
pub(crate) fn note_later_changes(view: &Inspection<'_>, slices: &[String]) -> Result<()> {
    for work in view.changed(slices) {
        let then = failure_file(work).and_then(|file| files::read_json::<Changes>(&file).ok()?);
        let Some(then) = then else { continue };
        let now = changes(work);
        let trees = [work.fork_tree, work.tree].map(|it| TreeSource::new(&view.cx.repo, it));
        let mut tests = BTreeSet::new();
        for (path, _) in then.symmetric_difference(&now) {
            for tree in &trees {
                tests.extend(
                    holds_tests(tree, &path.to_str_lossy()).at(work.name())?.then_some(path),
                );
            }
        }
        if !tests.is_empty() {
            view.cx.note(note::tests_changed_after_failure(work.name(), tests));
        }
    }
    Ok(())
}
