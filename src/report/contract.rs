//! A declaration that is not as it must be: the problem, its wording and its remedies.

use super::remedy::{Remedy, implementer, owner, planner};
use super::{Finding, Invocation, Problem, SliceState};
use crate::contract::Violation;

/// The problem's first slice is the one to mend it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BrokenContract {
    pub violation: Violation,
    pub is_frozen: bool,
    /// The state of the first slice.
    pub blamed: Option<SliceState>,
    /// For an outdated use: the slice that wrote it, and the one that changed the declaration.
    /// `None` is the target.
    pub parties: Option<[Option<String>; 2]>,
}

impl BrokenContract {
    pub(super) fn message(&self) -> String {
        let Violation { symbol, message, .. } = &self.violation;
        let Some(parties) = &self.parties else { return message.clone() };
        let [user, changer] = parties.each_ref().map(|it| it.as_deref().unwrap_or("the target"));
        format!(
            "{user} uses `{}` here, but {changer} {message}",
            symbol.as_deref().unwrap_or_default()
        )
    }

    pub(super) fn add_details(&self, finding: &mut Finding) {
        let Violation { line, symbol, expected, found, .. } = self.violation.clone();
        (finding.line, finding.symbol) = (line, symbol);
        (finding.expected, finding.found) = (expected, found);
        // The problem names only the slice that mends it, so that no other is sent back for it.
        if let Some(parties) = &self.parties {
            finding.slices = parties.iter().flatten().cloned().collect();
        }
    }

    pub(super) fn remedies(&self, problem: &Problem, invocation: &Invocation) -> Vec<Remedy> {
        let (target, amend) = (&invocation.target, invocation.amend());
        let first = problem.slices.first().map_or("", String::as_str);
        let on = |command| invocation.on(command, first);
        if let (Some([user, changer]), Some(SliceState::Open)) = (&self.parties, self.blamed) {
            let with = Vec::from_iter(changer.clone().filter(|_| user.is_some()));
            let (own, brought) = match user {
                Some(_) => (
                    format!(
                        "make this use fit the declaration as it now is, in the worktree of {first}"
                    ),
                    "that change",
                ),
                None => (
                    format!("let the old form go on working, in the worktree of {first}"),
                    "that use",
                ),
            };
            let sync = invocation.sync(first, &with);
            return vec![
                implementer(own),
                owner(format!("first bring in {brought} with `{sync}`, and mend it there")),
            ];
        }
        let mend = match self.blamed {
            Some(SliceState::Open) => implementer(format!(
                "make the code match in the worktree of {first}, and confirm with `{}`",
                on("check") + if invocation.is_experiment { " --verify" } else { "" }
            )),
            Some(SliceState::Discarded) => {
                owner(format!("bring the work back with `{}`", on("restore")))
            }
            Some(_) => owner(format!("`{}`, and make the code match there", on("open"))),
            None => owner(format!("make the code match on {target}")),
        };
        let rule = if self.is_frozen { "`frozen`" } else { "the contract" };
        let relax = planner(format!("change {rule} in the plan, then `{amend}`"));
        [mend].into_iter().chain(self.parties.is_none().then_some(relax)).collect()
    }
}
