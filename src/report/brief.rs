//! The Markdown of a brief: all that an implementer who has seen nothing else needs.

use std::path::Path;

use super::{Invocation, Remark};
use crate::plan::{ContractSpec, Patterns, Plan, Slice};

const MOST_FINDINGS: usize = 50;
const REPORT: &str = "End with a few lines:\n\n- Status: done, or blocked and by what\n- Changed: each file, and why\n- Needs: anything outside your files that should change";

/// An implementer's `words` from their last status on, if that says that it is blocked. They may
/// be in Markdown, or in a string of JSON.
pub(crate) fn blocked_report(words: &str) -> Option<String> {
    let words = words.replace("\\n", "\n");
    let lower = words.to_ascii_lowercase();
    let is_markup = |it: char| " \t*_`#->".contains(it);
    let mut statuses = lower.rmatch_indices("status").filter_map(|(at, word)| {
        let before = lower[..at].trim_end_matches(is_markup);
        let value = lower[at + word.len()..].trim_start_matches(is_markup).strip_prefix(':')?;
        let begins_string = before.strip_suffix('"').is_some_and(|it| it.trim_end().ends_with(':'));
        let begins_line = before.is_empty() || before.ends_with('\n') || begins_string;
        begins_line.then(|| (at, value.trim_start_matches(is_markup)))
    });
    let (at, value) = statuses.next()?;
    // What it needs comes last, after any number of files.
    let mut lines = words[at..].lines().map(|line| String::from_iter(line.chars().take(400)));
    let (first, rest) = (lines.next()?, Vec::from_iter(lines));
    let kept = [&[first], &rest[rest.len().saturating_sub(20)..]].concat();
    value.starts_with("blocked").then(|| kept.join("\n"))
}

pub(crate) struct Brief<'a> {
    pub plan: &'a Plan,
    pub slice: &'a Slice,
    /// What commands call the slice, or this attempt at it.
    pub name: &'a str,
    pub workplace: Workplace<'a>,
    /// Why the last round was sent back.
    pub remarks: &'a [Remark],
    pub feedback: Option<&'a str>,
    pub invocation: Invocation,
}

/// Where the slice's worktree is.
pub(crate) enum Workplace<'a> {
    /// A reader that is an implementer already may not open it.
    NotOpened {
        may_open: bool,
    },
    /// Another agent has had it, and a claim brings it to the reader.
    OfEarlierClaimant(&'a Path),
    Ready(&'a Path),
}

impl Brief<'_> {
    pub fn markdown(&self) -> String {
        let Self { plan, slice, .. } = self;
        let mut parts = vec![format!("# Slice {} of run {}", code(&slice.name), code(&plan.name))];
        parts.push("You implement one slice of a larger change. Others work on the rest at the same time, each in a worktree of their own.".into());
        let sections = [
            ("Where to work", self.where_to_work() + " You may commit or not; both count."),
            ("Task", slice.task.clone().unwrap_or_default()),
            ("Context", plan.context.clone().unwrap_or_default()),
            ("Mend this first", self.to_mend()),
            ("Feedback from review", self.feedback.unwrap_or_default().into()),
            ("Files", self.files()),
            ("Contracts that you must meet", contracts(&slice.contracts)),
            ("Contracts that the merged result must meet", contracts(&plan.contracts)),
            ("Contracts that you may rely on", self.promises()),
            ("When you are done", self.when_done()),
            ("Report", REPORT.into()),
        ];
        for (title, body) in sections.iter().filter(|(_, body)| !body.is_empty()) {
            parts.push(format!("## {title}\n\n{}", body.trim_end()));
        }
        parts.join("\n\n") + "\n"
    }

    /// A slice with no worktree, or with an earlier claimant's, is claimed by an implementer who
    /// comes with a worktree.
    fn where_to_work(&self) -> String {
        let command = |verb| code(&self.invocation.on(verb, self.name));
        let folder = |path: &Path| code(&path.to_string_lossy());
        let claim = format!(
            "If you were given a worktree of your own, as a subagent is, first run {} in it, and work there and nowhere else.",
            command("claim")
        );
        match self.workplace {
            Workplace::NotOpened { may_open: false } => claim,
            Workplace::NotOpened { may_open: true } => format!(
                "{claim} Otherwise run {}, and work in the folder that it prints.",
                command("open")
            ),
            Workplace::OfEarlierClaimant(path) => format!(
                "{claim} That brings the earlier work to you. Otherwise work in {}.",
                folder(path)
            ),
            Workplace::Ready(path) => format!("Work in {} and nowhere else.", folder(path)),
        }
    }

    fn to_mend(&self) -> String {
        if self.remarks.is_empty() {
            return String::new();
        }
        format!(
            "The earlier work is still in the worktree. It was sent back for these reasons:\n\n{}",
            remarks(self.remarks)
        )
    }

    fn others(&self) -> impl Iterator<Item = &Slice> {
        self.plan.slices.iter().filter(|other| other.name != self.slice.name)
    }

    fn files(&self) -> String {
        let Self { plan, slice, .. } = self;
        let mut scope =
            vec![format!("You own {}. A change to any other file is refused.", list(&slice.files))];
        let regenerated =
            plan.regenerate.iter().map(|rule| (&rule.files, "is rebuilt after the merge"));
        let shared = [
            (&plan.shared, "is shared: keep your change small"),
            (&plan.append, "is shared: add to it, and rewrite or move nothing"),
        ];
        for (patterns, rule) in
            shared.into_iter().chain(regenerated).filter(|(patterns, _)| !patterns.is_empty())
        {
            scope.push(format!("- You may also change {}, which {rule}.", list(patterns)));
        }
        scope.extend((!plan.frozen.is_empty()).then(|| {
            format!(
                "- The public declarations in {} must stay as they are. You may add to them, but nothing that their users would have to supply.",
                list(&plan.frozen)
            )
        }));

        scope
            .extend(self.others().map(|other| {
                format!("- Slice {} owns {}.", code(&other.name), list(&other.files))
            }));
        scope.join("\n")
    }

    fn promises(&self) -> String {
        let (plan, name) = (self.plan, &self.slice.name);
        let promised = |other: &Slice| {
            (!other.contracts.is_empty()).then(|| {
                let state = if plan.is_after(name, &other.name) {
                    "Its work is in your worktree."
                } else {
                    "Its work may not be in your worktree yet; do not write it yourself."
                };
                format!(
                    "From slice {}. {state}\n\n{}",
                    code(&other.name),
                    contracts(&other.contracts)
                )
            })
        };
        let not_later = self.others().filter(|other| !plan.is_after(&other.name, name));
        not_later.filter_map(promised).collect::<Vec<_>>().join("\n\n")
    }

    fn when_done(&self) -> String {
        let check = block(&self.invocation.on("check", self.name));
        let mut done = format!("Run this, and mend what it reports until it passes:\n\n{check}");
        let verifies =
            [("Your work", &self.slice.verify), ("The merged result", &self.plan.verify)];
        for (whose, script) in verifies {
            if let Some(script) = script {
                done += &format!("\n\n{whose} must also pass:\n\n{}", block(script));
            }
        }
        if let Some(score) = &self.slice.score {
            done += &format!("\n\nThis rates your work, and higher is better:\n\n{}", block(score));
        }
        done + "\n\nDo not push or stash, and merge only where the check tells you to. The plan is not yours to change, nor your work yours to land: say in your report what stands in your way."
    }
}

/// What an implementer has to mend, in Markdown.
pub(crate) fn remarks(all: &[Remark]) -> String {
    let mut parts: Vec<_> = all.iter().take(MOST_FINDINGS).map(remark).collect();
    let more = all.len() - parts.len();
    parts.extend((more > 0).then(|| format!("There are {more} more; the check lists them.")));
    parts.join("\n\n")
}

fn remark(Remark { finding, advice }: &Remark) -> String {
    let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
    let place = finding
        .path
        .as_ref()
        .map(|path| format!(" in {}", code(&format!("{path}{line}"))))
        .unwrap_or_default();
    let mut parts = vec![format!("### {}{place}", finding.kind), finding.message.clone()];
    for (label, text) in [
        ("Expected", &finding.expected),
        ("Found", &finding.found),
        ("Its output ended with", &finding.output),
    ] {
        parts.extend(text.as_ref().map(|text| format!("{label}:\n\n{}", block(text))));
    }
    parts.extend(advice.as_ref().map(|advice| format!("What to do: {advice}")));
    parts.join("\n\n")
}

fn contracts(specs: &[ContractSpec]) -> String {
    let one = |spec: &ContractSpec| {
        format!(
            "In {}{}:\n\n{}",
            code(&spec.key),
            if spec.is_text { ", this text" } else { "" },
            block(&spec.body)
        )
    };
    specs.iter().map(one).collect::<Vec<_>>().join("\n\n")
}

fn list(patterns: &Patterns) -> String {
    let one = |pattern: &String| {
        pattern
            .strip_prefix('!')
            .map_or_else(|| code(pattern), |taken| format!("but not {}", code(taken)))
    };
    patterns.as_slice().iter().map(one).collect::<Vec<_>>().join(", ")
}

/// More backticks than `text` has in a row, and at least `least`.
fn ticks(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

fn code(text: &str) -> String {
    let (ticks, pad) = (ticks(text, 1), if text.contains('`') { " " } else { "" });
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

fn block(text: &str) -> String {
    format!("{0}\n{1}\n{0}", ticks(text, 3), text.trim_matches('\n').trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_status_line_says_blocked() {
        for words in [
            "Status: blocked",
            "Status: done\nOn second thoughts:\n- **Status:** Blocked by the schema\n- Needs: it",
            "## Status: **BLOCKED**",
            r#"{"result": "Status: blocked\nNeeds: a key"}"#,
            r#"{"result":"Sorry.\n\n- **Status**: blocked"}"#,
        ] {
            assert!(blocked_report(words).is_some(), "{words}");
        }
        for words in [
            REPORT,
            "Status: blocked\nStatus: done",
            "I added `status: blocked`",
            "Status: unblocked",
        ] {
            assert_eq!(blocked_report(words), None, "{words}");
        }
    }
}
