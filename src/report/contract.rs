//! A declaration that is not as it must be: the problem, its wording and its remedies.

use super::remedy::{Remedy, implementer, owner};
use super::{Finding, Invocation, Problem, SliceState};
use crate::contract::Violation;

/// The problem's first slice is the one to mend it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BrokenContract {
    pub violation: Violation,
    pub is_frozen: bool,
    /// The state of the first slice.
    pub blamed: Option<SliceState>,
}

impl BrokenContract {
    pub(super) fn message(&self) -> String {
        self.violation.message.clone()
    }

    pub(super) fn add_details(&self, finding: &mut Finding) {
        let Violation { line, symbol, expected, found, .. } = self.violation.clone();
        (finding.line, finding.symbol) = (line, symbol);
        (finding.expected, finding.found) = (expected, found);
    }

    pub(super) fn remedies(&self, problem: &Problem, invocation: &Invocation) -> Vec<Remedy> {
        let (target, amend) = (&invocation.target, invocation.amend());
        let first = problem.slices.first().map_or("", String::as_str);
        let on = |command| invocation.on(command, first);
        let mend = match self.blamed {
            Some(SliceState::Open) => implementer(format!(
                "make the code match in the worktree of {first}, and confirm with `{}`",
                on("check")
            )),
            Some(SliceState::Discarded) => {
                owner(format!("bring the work back with `{}`", on("restore")))
            }
            Some(_) => owner(format!("`{}`, and make the code match there", on("open"))),
            None => owner(format!("make the code match on {target}")),
        };
        let rule = if self.is_frozen { "`frozen`" } else { "the contract" };
        vec![mend, owner(format!("change {rule} in the plan, then `{amend}`"))]
    }
}
