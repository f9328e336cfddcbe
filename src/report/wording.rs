//! What a finding says of each problem.

use super::problem::{Unwanted, VerifyScope};
use super::remedy::{self, Audience};
use super::{Cause, ChangeKind, Finding, Invocation, Problem, UserCommand, quote_path};
use crate::contract::Weakening;

impl Problem {
    /// The finding for whoever runs the plan, with every remedy.
    pub fn finding(&self, invocation: &Invocation) -> Finding {
        let remedies = remedy::remedies(self, invocation);
        let advice: Vec<_> = remedies.into_iter().map(|remedy| remedy.advice).collect();
        let mut finding = Finding {
            kind: self.kind(),
            slices: self.slices.clone(),
            path: self.path.as_ref().map(ToString::to_string),
            line: None,
            symbol: None,
            message: self.message(invocation),
            hint: advice.join("; or "),
            expected: None,
            found: None,
            output: None,
            conflict: None,
        };
        match &self.cause {
            Cause::Contract(broken) => broken.add_details(&mut finding),
            Cause::Conflict(conflict) | Cause::LeftInConflict { conflict: Some(conflict), .. } => {
                conflict.add_details(&mut finding, self, invocation);
            }
            Cause::TestWeakened { test, .. } => {
                (finding.line, finding.symbol) = (test.line, test.name.clone());
            }
            Cause::ConflictMarkers { line } => finding.line = Some(*line),
            Cause::Command(failure) | Cause::Verify { failure, .. } => {
                finding.output = Some(failure.output.clone());
            }
            Cause::ChangedNothing { output } | Cause::ReportedBlocked { report: output } => {
                finding.output = Some(output.clone());
            }
            _ => {}
        }
        finding.output.take_if(|output| output.is_empty());
        finding
    }

    /// What the slice's implementer can do about it, if anything.
    pub fn advice_for_implementer(&self, invocation: &Invocation) -> Option<String> {
        let mut remedies = remedy::remedies(self, &invocation.for_implementer()).into_iter();
        remedies.find(|remedy| remedy.audience == Audience::Implementer).map(|it| it.advice)
    }

    /// The last slice, which is the one to mend it.
    pub(super) fn slice(&self) -> &str {
        self.slices.last().map_or("", String::as_str)
    }

    pub(super) fn others(&self) -> &[String] {
        self.slices.split_last().map_or(&[], |(_, others)| others)
    }

    fn message(&self, invocation: &Invocation) -> String {
        use Cause::*;
        let (name, others, target) =
            (self.slice(), self.others().join(" and "), &invocation.target);
        let (path, top) =
            (self.path.clone().unwrap_or_default(), self.root.clone().unwrap_or_default());
        let root = top.display();
        let commit = format!(
            "the commit of {}",
            self.slices.last().map_or("the regenerated files", String::as_str)
        );
        match &self.cause {
            PatternsOverlap { patterns: [one, other], .. } => {
                format!("{others} (`{one}`) and {name} (`{other}`) would both own {path}")
            }
            BothChanged => format!("{others} and {name} both changed {path}"),
            DiffersOnlyInCase { other } => format!(
                "{other} and {path} differ only in letter case or Unicode form, so some systems take them for one file"
            ),
            Outside { change, owners, .. } => {
                let verb = match change {
                    ChangeKind::Added => "added",
                    ChangeKind::Deleted => "deleted",
                    _ => "changed",
                };
                match &owners[..] {
                    [] => format!("{name} {verb} {path}, which no slice owns"),
                    _ => format!("{name} {verb} {path}, which belongs to {}", owners.join(" and ")),
                }
            }
            HookChangedOutside => {
                format!("a commit hook changed {path} in {commit}, which does not own it")
            }
            Contract(broken) => broken.message(),

            Conflict(conflict) | LeftInConflict { conflict: Some(conflict), .. } => {
                conflict.message(self, target)
            }
            LeftInConflict { .. } => format!("git left a conflict in {path}"),
            ConflictWithHook => {
                format!("{name} conflicts with what the pre-commit hook made of {path}")
            }
            UnwantedHistory(unwanted) => {
                let what = match unwanted {
                    Unwanted::Commit(commit) => {
                        format!("commit {commit}, which {target} does not have")
                    }
                    Unwanted::DiscardedSlice(other) => {
                        format!("the work of {other}, which was discarded")
                    }
                    Unwanted::UncommittedBase => {
                        "the uncommitted changes that it started from".into()
                    }
                    Unwanted::RefusedByHook(commit) => {
                        format!(
                            "commit {commit}, a snapshot of earlier work that the pre-commit hook refuses"
                        )
                    }
                    Unwanted::Path(path) => format!("{path}, which is left out"),
                };
                format!("the commits of {name} would bring in {what}")
            }
            LandedElsewhere { needed, branch: Some(branch) } if branch == target => {
                format!("{name} needs the work of {needed}, which {target} no longer has")
            }
            LandedElsewhere { needed, branch } => {
                let place = branch.as_ref().map_or_else(
                    || format!("without a commit on {target}"),
                    |branch| format!("on {branch}"),
                );
                format!(
                    "{name} needs the work of {needed}, which landed {place}, and {target} does not have it"
                )
            }

            UnfinishedInWorktree { command } => format!("{name} is in the middle of a {command}"),
            Unresolved => format!("{name} has an unresolved conflict in {path}"),
            ConflictMarkers { .. } => format!("{name} left conflict markers in {path}"),
            NestedRepository => format!(
                "{name} has a git repository of its own at {path}, whose files would not land"
            ),
            ForbiddenName => {
                format!("{name} wrote {path}, a name that git does not allow, so it would not land")
            }
            Unreadable => {
                format!("{path} in the worktree of {name} cannot be read, so it cannot be checked")
            }
            UncommittedInSubmodule => {
                format!("{name} has uncommitted changes inside submodule {path}, which cannot land")
            }
            UnpushedSubmodule { commit } => {
                format!("{name} points submodule {path} at commit {commit}, which nobody else has")
            }
            Ignored { .. } => {
                format!("{name} wrote {path}, but git ignores it, so it would not land")
            }
            BehindFork { fork } => format!(
                "{name} left commit {fork}, which it started from, and would take back what that has in {path}"
            ),
            PartlyReset => format!(
                "{name} was reset to another commit, and its files lack some of that commit's changes; {path} may or may not be meant to go back"
            ),

            UnfinishedInCheckout { command } => format!("{root} is in the middle of a {command}"),
            UncommittedInTheWay { .. } => {
                format!("{path} has uncommitted changes in {root}, which would be overwritten")
            }
            UntrackedInTheWay { .. } => {
                format!("{path} in {root} is not tracked, and would be overwritten")
            }
            UnresolvedInCheckout => format!("{path} has an unresolved conflict in {root}"),
            ReadOnlyFolder => format!("{} is not writable", quote_path(&remedy::file(self, &path))),
            IndexLocked { .. } => format!("another git is at work in {root}"),
            SwitchedAway { branch } => format!(
                "the result belongs in {root}, which is no longer on {}",
                branch.as_deref().unwrap_or("a detached HEAD")
            ),
            TargetGone => format!("the target, {target}, has been renamed or deleted"),
            KeptChanging { attempts } => {
                format!("the target or the run changed during each of {attempts} attempts to land")
            }
            LandingUnfinished { error } => format!(
                "the result has landed, but what follows a landing is not finished: {error}"
            ),
            UndoOvertaken => "the target has moved or is no longer checked out".into(),
            MovedSinceLanding(_) => format!(
                "{target} has moved since the landing, and undoing it would drop the later commits"
            ),
            BuildsOnLanding(_) => {
                format!("slice {name} of run {} builds on the landing", invocation.run)
            }

            AbsoluteLink { target } => format!(
                "{name} made {path} a link to {}, which is only on this machine",
                target.display()
            ),
            TargetMovedBySlice { old, new } => format!(
                "{target} was moved from {old} to {new} in a slice's worktree, past every check"
            ),
            VerifySeesCheckout { target } => format!(
                "verify would test your checkout and not the result, since {path} leads to {}",
                target.display()
            ),
            StepFailed { error } => format!("{name} cannot go on: {error}"),
            TestWeakened { test, .. } => match (test.how, &test.name) {
                (Weakening::Removed, Some(test)) => format!("{name} removed the test `{test}`"),
                (Weakening::Removed, None) => format!("{name} removed the tests in {path}"),
                (Weakening::Skipped, Some(test)) => format!("{name} skips the test `{test}`"),
                (Weakening::Skipped, None) => format!("{name} skips the tests in {path}"),
                (Weakening::Narrowed, Some(test)) => {
                    format!("{name} narrows the tests, so that `{test}` does not run")
                }
                (Weakening::Narrowed, None) => {
                    format!("{name} narrows the tests to those in {path}")
                }
            },
            NoWork { has_failed: false } => format!("{name} has a task and never began"),
            NoWork { has_failed: true } => format!("{name} has failed, and has no work to land"),
            RoundUnfinished { .. } => {
                format!("the implementer of {name} has not finished successfully")
            }
            UnstagedByHook => format!("a commit hook unstaged {path}, which would then not land"),
            Undecided => format!("none of the attempts at {name} has been chosen"),
            NoCommand => format!("slice {name} has no `command` to run"),
            ChangedNothing { .. } => {
                format!("the implementer of {name} has a task, and changed nothing")
            }
            ReportedBlocked { .. } => {
                format!("the implementer of {name} reports that it is blocked")
            }
            Command(failure) => match (&failure.command, &self.slices[..]) {
                (UserCommand::Implementer, _) => {
                    format!("the implementer of {name} {}; its work is kept", failure.ending)
                }
                (UserCommand::Hook(_), _) => format!("{failure} on {commit}"),
                (_, []) => format!("{failure} on the merged result"),
                _ => format!("{failure} in {name}"),
            },
            Verify { failure, scope, .. } => match (scope, &self.slices[..]) {
                (VerifyScope::Slice { with }, _) if with.is_empty() => {
                    format!("{failure} on the work of {name}")
                }
                (VerifyScope::Slice { with }, _) => {
                    format!("{failure} on the work of {name}, together with {}", with.join(" and "))
                }
                (_, []) => format!(
                    "{failure} on the merged result, and the target ({target}) already fails without any slice"
                ),
                (_, [_]) => format!("{failure} because of {name}"),
                _ => format!("{failure} on {others} and {name} together, which do not fail apart"),
            },
        }
    }
}
