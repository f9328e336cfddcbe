//! `brief`: all that an implementer who has seen nothing else needs.

use crate::context::Context;
use crate::error::Result;
use crate::plan::{ContractSpec, Patterns, Slice};
use crate::report::Invocation;
use crate::state::{Remark, Run, SliceRecord};
use crate::worktree::Agent;

const MOST_FINDINGS: usize = 50;

/// The instructions for a slice's implementer, in Markdown.
pub(crate) fn brief(cx: &Context, run: &Run, name: &str) -> Result<String> {
    let (plan, slice, record) = (&run.plan, run.planned(name)?, run.slice(name)?);
    let (rounds, invocation) = (record.rounds(), cx.invocation(run).for_implementer());
    let mut parts = vec![format!("# Slice {} of run {}", code(name), code(run.name()))];
    parts.push("You implement one slice of a larger change. Others work on the rest at the same time, each in a worktree of their own.".into());
    let mut section = |title: &str, body: String| {
        parts.extend((!body.is_empty()).then(|| format!("## {title}\n\n{}", body.trim_end())))
    };

    section(
        "Where to work",
        where_to_work(cx, record, &invocation)? + " You may commit or not; both count.",
    );
    section("Task", slice.task.clone().unwrap_or_default());
    section("Context", plan.context.clone().unwrap_or_default());
    if !rounds.remarks.is_empty() {
        let reasons = remarks(&rounds.remarks);
        section(
            "Mend this first",
            format!(
                "The earlier work is still in the worktree. It was sent back for these reasons:\n\n{reasons}"
            ),
        );
    }
    section("Feedback from review", rounds.feedback.clone().unwrap_or_default());

    let mut scope =
        vec![format!("You own {}. A change to any other file is refused.", list(&slice.files))];
    let regenerated =
        plan.regenerate.iter().map(|rule| (&rule.files, "is rebuilt after the merge"));
    let shared = [
        (&plan.shared, "is shared: keep your change small"),
        (&plan.append, "is shared: only add lines"),
    ];
    for (patterns, rule) in
        shared.into_iter().chain(regenerated).filter(|(patterns, _)| !patterns.is_empty())
    {
        scope.push(format!("- You may also change {}, which {rule}.", list(patterns)));
    }
    scope.extend((!plan.frozen.is_empty()).then(|| {
        format!(
            "- The public declarations in {} must stay as they are. You may add to them.",
            list(&plan.frozen)
        )
    }));
    let others = || plan.slices.iter().filter(|other| other.name != name);
    scope.extend(
        others().map(|other| format!("- Slice {} owns {}.", code(&other.name), list(&other.files))),
    );
    section("Files", scope.join("\n"));

    section("Contracts that you must meet", contracts(&slice.contracts));
    section("Contracts that the merged result must meet", contracts(&plan.contracts));
    let promised = |other: &Slice| {
        (!other.contracts.is_empty()).then(|| {
            let state = if plan.is_after(name, &other.name) {
                "Its work is in your worktree."
            } else {
                "Its work may not be in your worktree yet; do not write it yourself."
            };
            format!("From slice {}. {state}\n\n{}", code(&other.name), contracts(&other.contracts))
        })
    };
    section(
        "Contracts that you may rely on",
        others()
            .filter(|other| !plan.is_after(&other.name, name))
            .filter_map(promised)
            .collect::<Vec<_>>()
            .join("\n\n"),
    );

    let mut done = format!(
        "Run this, and mend what it reports until it passes:\n\n{}",
        block(&invocation.on("check", name))
    );
    for (whose, script) in [("Your work", &slice.verify), ("The merged result", &plan.verify)] {
        done.extend(
            script
                .as_ref()
                .map(|script| format!("\n\n{whose} must also pass:\n\n{}", block(script))),
        );
    }
    section("When you are done", done + "\n\nDo not merge, push or stash.");
    section("Report", "End with a few lines:\n\n- Status: done, or blocked and by what\n- Changed: each file, and why\n- Needs: anything outside your files that should change".into());
    Ok(parts.join("\n\n") + "\n")
}

/// Where the reader is to work. A slice with no worktree, or with an earlier claimant's, is
/// claimed by an implementer who comes with a worktree.
fn where_to_work(cx: &Context, record: &SliceRecord, invocation: &Invocation) -> Result<String> {
    let command = |verb| code(&invocation.on(verb, &record.name));
    let claim = format!(
        "If you were given a worktree of your own, as a subagent is, first run {} in it, and work there and nowhere else.",
        command("claim")
    );
    let Some(worktree) = record.worktree() else {
        return Ok(format!(
            "{claim} Otherwise run {}, and work in the folder that it prints.",
            command("open")
        ));
    };
    let (checkout, folder) = (worktree.checkout(&cx.repo), code(&worktree.path.to_string_lossy()));
    Ok(if checkout != cx.repo.here && Agent::read(&checkout.git_dir)?.is_some() {
        format!("{claim} That brings the earlier work to you. Otherwise work in {folder}.")
    } else {
        format!("Work in {folder} and nowhere else.")
    })
}

/// What an implementer has to mend, in Markdown.
pub(super) fn remarks(all: &[Remark]) -> String {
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
