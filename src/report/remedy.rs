//! The ways out of each problem, and whom each is for.

use std::path::PathBuf;

use super::problem::{Reproduce, Revert};
use super::refusal::SAY_SO;
use super::{
    Cause, ChangeKind, Ending, Invocation, Problem, Reader, UserCommand, quote, quote_path,
    set_aside, some_of,
};
use crate::options::MergeOptions;
use crate::plan::attempt_name;
use crate::system::files::as_path;

pub(super) struct Remedy {
    pub audience: Audience,
    pub advice: String,
}

#[derive(PartialEq)]
pub(super) enum Audience {
    /// It stays within the slice, so its implementer may follow it, and so may the owner.
    Implementer,
    /// It changes the run or the user's checkout.
    Owner,
    /// It changes the plan, and so is for the owner of a run that has a file for that.
    Planner,
}

pub(super) fn implementer(advice: impl Into<String>) -> Remedy {
    Remedy { audience: Audience::Implementer, advice: advice.into() }
}

pub(super) fn owner(advice: impl Into<String>) -> Remedy {
    Remedy { audience: Audience::Owner, advice: advice.into() }
}

pub(super) fn planner(advice: impl Into<String>) -> Remedy {
    Remedy { audience: Audience::Planner, advice: advice.into() }
}

/// `path` in the problem's worktree or checkout.
pub(super) fn file(problem: &Problem, path: &[u8]) -> PathBuf {
    problem.root.clone().unwrap_or_default().join(as_path(path))
}

fn git(problem: &Problem) -> String {
    format!("git -C {}", quote_path(&problem.root.clone().unwrap_or_default()))
}

fn conclude_merge(problem: &Problem) -> String {
    format!("{0} add -A && {0} commit --no-edit", git(problem))
}

/// What an implementer has in place of `sync`.
fn merge_target(problem: &Problem, invocation: &Invocation) -> String {
    format!(
        "{0} add -A && {0} commit -q --allow-empty -m 'Save the work so far' && {0} merge --no-commit --no-ff {1}",
        git(problem),
        quote(&invocation.target)
    )
}

/// Whether merging the target with plain git shows all that is to be resolved.
fn is_for_git_merge(problem: &Problem) -> bool {
    problem.others().is_empty() && matches!(&problem.cause, Cause::Conflict(it) if !it.needs_sync)
}

/// Whether the problem is mended in the reader's worktree.
fn is_own(problem: &Problem, reader: &Reader) -> bool {
    let Reader::Implementer(Some(own)) = reader else { return true };
    match problem.cause {
        Cause::Contract(_) => problem.slices.first() == Some(own),
        Cause::BothChanged | Cause::DiffersOnlyInCase { .. } | Cause::Verify { .. } => {
            problem.names(own)
        }
        _ => problem.slice() == own,
    }
}

/// The shell lines that resolve a conflict.
pub(super) fn conflict_steps(problem: &Problem, invocation: &Invocation) -> Vec<String> {
    let file = quote_path(&file(problem, &problem.path.clone().unwrap_or_default()));
    let is_begun = !matches!(problem.cause, Cause::Conflict(_));
    let sync = match &invocation.reader {
        _ if is_begun => None,
        Reader::Owner => Some(invocation.sync(problem.slice(), problem.others())),
        reader if is_own(problem, reader) && is_for_git_merge(problem) => {
            Some(merge_target(problem, invocation))
        }
        Reader::Implementer(_) => return vec![format!("# {SAY_SO}")],
    };
    let resolve = format!("# resolve the conflict in {}", file.replace('\n', "\\n"));
    sync.into_iter().chain([resolve, conclude_merge(problem)]).chain(invocation.retry()).collect()
}

/// The remedies that the invocation's reader may follow. There is always one.
pub(super) fn remedies(problem: &Problem, invocation: &Invocation) -> Vec<Remedy> {
    let mut remedies = all_remedies(problem, invocation);
    if invocation.is_experiment && remedies.iter().any(|it| it.audience == Audience::Planner) {
        remedies.retain(|remedy| remedy.audience != Audience::Planner);
        let option = match problem.cause {
            Cause::TestWeakened { .. } => "`--removes-tests`",
            _ => "other options",
        };
        // An experiment whose setup fails is not kept.
        let first = match &problem.cause {
            Cause::Command(it) if it.command == UserCommand::Setup => String::new(),
            _ => format!("`{} discard`, and ", invocation.program()),
        };
        remedies.push(owner(format!("{first}`try` again with {option}")));
    }
    if invocation.reader != Reader::Owner {
        let (all, is_own) = (remedies.len(), is_own(problem, &invocation.reader));
        remedies.retain(|remedy| is_own && remedy.audience == Audience::Implementer);
        remedies.extend((remedies.len() < all).then(|| implementer(SAY_SO)));
    }
    remedies
}

/// None of them may destroy the only copy of anything.
fn all_remedies(problem: &Problem, invocation: &Invocation) -> Vec<Remedy> {
    use Cause::*;
    let may_sync = invocation.reader == Reader::Owner;
    let root = problem.root.clone().unwrap_or_default();
    let (name, target, git) = (problem.slice(), &invocation.target, git(problem));
    let path = problem.path.clone().unwrap_or_default();
    let (in_tree, on_disk) = (quote(&path), quote_path(&file(problem, &path)));
    let move_away = || set_aside::move_away(&root, &file(problem, &path));
    let on = |command| invocation.on(command, name);
    let (amend, resume) = (invocation.amend(), invocation.resume());
    let then_retry =
        invocation.retry().map(|retry| format!(", then `{retry}`")).unwrap_or_default();
    let merge_but = |change: &dyn Fn(MergeOptions) -> MergeOptions| {
        let options = change(invocation.merge_options());
        let merge = invocation.merge(&options);
        if options.dry_run { format!(", as `{merge}` shows") } else { format!(": `{merge}`") }
    };
    let no_hooks = || owner(format!("land without hooks{}", merge_but(&|it| it.no_hooks(true))));
    let other_branch = || merge_but(&|it| MergeOptions { into: Some("BRANCH".into()), ..it });
    let finish = |command: &str| {
        let last = if command == "merge" {
            "commit --no-edit".into()
        } else {
            format!("{command} --continue")
        };
        [
            format!("resolve any conflicts, then `{git} add -u && {git} {last}`"),
            format!(
                "give it up, and keep a patch of the edits in the git directory: `{}`",
                set_aside::abort(&root, command)
            ),
        ]
    };
    let revert = |revert: &Revert| {
        let how = match revert {
            Revert::Commits([old, new]) => {
                format!("`git revert {old}..{new}` takes it back with new commits")
            }
            Revert::Merges([old, new]) => format!(
                "`git rev-list --first-parent {old}..{new} | xargs git revert -m 1` takes it back with new commits"
            ),
            Revert::Patch([old, new]) => {
                format!("`git diff --binary {new} {old} | git apply` takes the changes back out")
            }
        };
        owner(format!("{how}, and `{}` brings a slice back", invocation.on("restore", "SLICE")))
    };

    match &problem.cause {
        PatternsOverlap { advice, .. } => vec![owner(advice)],
        BothChanged => vec![
            implementer("keep the change in the slice that owns the file"),
            owner(format!("list it under `shared` in the plan, then `{amend}`")),
        ],
        DiffersOnlyInCase { .. } => vec![implementer("rename one of the two")],
        Outside { change, fork, .. } => {
            let undo = problem.root.as_ref().map(|root| match change {
                ChangeKind::Added => format!("take it back: `{}`", move_away()),
                _ => format!("take it back: `{}`", set_aside::restore(root, &path, fork)),
            });
            let others = [
                format!("land without it{}", merge_but(&|it| it.drop_outside(true))),
                format!("let {name} own or share it in the plan, then `{amend}`"),
            ];
            undo.map(implementer).into_iter().chain(others.map(owner)).collect()
        }
        HookChangedOutside => {
            vec![planner(format!("list it under `shared` in the plan, then `{amend}`")), no_hooks()]
        }
        Contract(broken) => broken.remedies(problem, invocation),

        Conflict(_) => {
            let (sync, conclude) =
                (invocation.sync(name, problem.others()), conclude_merge(problem));
            let retry =
                invocation.retry().map(|retry| format!(" and `{retry}`")).unwrap_or_default();
            let after = |first: &str| {
                format!("`{first}`, resolve the conflict in {on_disk}, then `{conclude}`{retry}")
            };
            let by_git = (!may_sync && is_for_git_merge(problem))
                .then(|| implementer(after(&merge_target(problem, invocation))));
            by_git.into_iter().chain([owner(after(&sync))]).collect()
        }
        LeftInConflict { paths, .. } => {
            let files = some_of(paths.iter().map(|path| quote_path(&file(problem, path))));
            vec![implementer(format!(
                "resolve the conflict in {files}, then `{}`",
                conclude_merge(problem)
            ))]
        }
        UnstagedByHook => {
            vec![owner("mend the hook, so that it leaves the file staged"), no_hooks()]
        }
        ConflictWithHook => vec![
            implementer("run the pre-commit hook in the slices that change that file"),
            no_hooks(),
        ],
        UnwantedHistory(_) => vec![owner(format!(
            "take `history` out of the plan, then `{amend}`, so that only the slice's own changes land"
        ))],
        LandedElsewhere { needed, branch } => {
            let first = match branch {
                Some(branch) if branch == target => Vec::new(),
                Some(branch) => vec![
                    format!(
                        "land there too{}",
                        merge_but(&|it| MergeOptions { into: Some(branch.clone()), ..it })
                    ),
                    format!("merge {branch} into {target}{then_retry}"),
                ],
                None => vec![format!("commit that work on {target}{then_retry}")],
            };
            let again =
                format!("land it here as well: `{}`{then_retry}", invocation.on("restore", needed));
            first.into_iter().chain([again]).map(owner).collect()
        }

        UnfinishedInWorktree { command } => finish(command).map(implementer).into(),
        Unresolved => vec![implementer(format!("resolve it, then `{git} add -u`"))],
        ConflictMarkers { .. } => vec![implementer(
            "resolve the conflict and delete the markers; if they are meant, give the file another conflict-marker-size in .gitattributes",
        )],
        NestedRepository => vec![implementer(format!(
            "move {on_disk} out of the worktree, or make its files part of the slice: set its history aside with `{}`, and stage them",
            set_aside::move_away(&root, &file(problem, &path).join(".git"))
        ))],
        ForbiddenName => {
            vec![implementer(format!("rename it, or take it back: `{}`", move_away()))]
        }
        Unreadable => {
            vec![implementer(format!("`chmod u+rX {on_disk}`, or move it out of the worktree"))]
        }
        UncommittedInSubmodule => vec![implementer(format!(
            "commit them in {on_disk}, with the submodule checked out, or copy them out of the worktree and then take them back"
        ))],
        UnpushedSubmodule { .. } => vec![implementer(format!(
            "push that commit from the submodule in the slice's worktree, or fetch it into {on_disk}"
        ))],
        Ignored { was_copied: true } => vec![planner(format!(
            "a file that .worktreeinclude copied never lands; take it out of `files`, then `{amend}`"
        ))],
        Ignored { was_copied: false } => vec![implementer(format!(
            "if it should land, `{git} --literal-pathspecs add -f -- {in_tree}`; if not, take it back: `{}`",
            move_away()
        ))],
        BehindFork { fork } => {
            vec![implementer(format!("commit its work, then `{git} merge --no-edit {fork}`"))]
        }
        PartlyReset => {
            let by_hand = implementer(format!(
                "bring in what {target} changed in it, which `{git} --literal-pathspecs diff -R {} -- {in_tree}` shows",
                quote(target)
            ));
            let sync = invocation.sync(name, &[]);
            let by_sync =
                owner(format!("`{sync}` brings in the rest; then change what is meant to change"));
            (!may_sync).then_some(by_hand).into_iter().chain([by_sync]).collect()
        }

        UnfinishedInCheckout { command } => finish(command).map(owner).into(),
        UncommittedInTheWay { unhide } => {
            let unhide: String = unhide
                .iter()
                .map(|option| format!("{git} update-index {option} -- {in_tree} && "))
                .collect();
            vec![owner(format!(
                "commit them, or set them aside with `{unhide}{git} --literal-pathspecs stash push -- {in_tree}`; then repeat the command"
            ))]
        }
        UntrackedInTheWay { free_name } => vec![owner(format!(
            "move it away with `mv -n {on_disk} {}`; then repeat the command",
            quote_path(free_name)
        ))],
        UnresolvedInCheckout => vec![owner(format!(
            "resolve it, then `{git} --literal-pathspecs add -- {in_tree}`; then repeat the command"
        ))],
        ReadOnlyFolder => vec![owner(format!("`chmod u+w {on_disk}`; then repeat the command"))],
        IndexLocked { lock } => vec![owner(format!(
            "let it finish; if no git is running there, `rm {}`",
            quote_path(lock)
        ))],
        SwitchedAway { branch } => vec![
            owner(format!(
                "go back with `{git} switch {}`",
                branch.as_ref().map_or_else(|| "--detach".into(), quote)
            )),
            owner(format!("choose a branch{}", other_branch())),
        ],
        TargetGone => vec![owner(format!(
            "name a branch for the result, which is created if missing{}",
            other_branch()
        ))],
        KeptChanging { .. } => {
            vec![owner(format!("nothing was lost; let the other commands finish{then_retry}"))]
        }
        LandingUnfinished { .. } => {
            vec![owner(format!("mend that, and `{} status` finishes it", invocation.program()))]
        }
        UndoOvertaken => vec![owner("go back to it, and repeat the command")],
        MovedSinceLanding(how) => vec![revert(how)],
        BuildsOnLanding(how) => vec![owner(format!("`{}` first", on("discard"))), revert(how)],

        NoWork { .. } => vec![
            owner(format!("give it to an implementer, as `{}` or `{resume}` does", on("open"))),
            owner(format!("do without it: `{}`{then_retry}", on("discard"))),
        ],
        RoundUnfinished { is_claimed } => {
            let again = match is_claimed {
                true => format!(
                    "wait for its subagent or, if that was interrupted, have a new one run `{} --take-over`",
                    invocation.for_implementer().on("claim", name)
                ),
                false if invocation.is_experiment => format!("look at it with `{}`", on("diff")),
                false => format!("`{resume}` gives it another round"),
            };
            let named = merge_but(&|mut it| {
                it.slices.push(name.into());
                it
            });
            vec![owner(format!("{again}; if its work is complete as it is, name it{named}"))]
        }
        Undecided => vec![
            owner(format!("`{resume}` lets them go on")),
            owner(format!(
                "pick one, as with `{}`",
                invocation.on("choose", &attempt_name(name, 1))
            )),
            owner(format!("do without it: `{}`", on("discard"))),
        ],
        NoCommand => {
            vec![owner(format!("give it or the whole plan one, then `{amend}` and `{resume}`"))]
        }
        ChangedNothing { .. } => vec![
            implementer("finish the task"),
            owner(format!("see whether it was denied permission, then `{resume}`")),
            owner(format!("do without it: `{}`", on("discard"))),
        ],
        ReportedBlocked { .. } => vec![
            owner(format!(
                "give it what it needs, then `{resume} --slice {name}`, with any answer as `--feedback FILE`"
            )),
            owner(format!("do without it: `{}`", on("discard"))),
        ],
        Command(failure) => match (&failure.command, failure.ending) {
            (UserCommand::Implementer, ending) => {
                let first = match ending {
                    Ending::TimedOut(_) => "raise `timeout` and amend the plan",
                    Ending::Exited(126 | 127) => "mend its `command` and amend the plan",
                    _ => "see the log",
                };
                vec![
                    implementer("finish the task"),
                    owner(format!("{first}, then `{resume}` gives it another round")),
                ]
            }
            (UserCommand::Setup, _) => {
                vec![planner("mend `setup` in the plan, or what it needs, and repeat the command")]
            }
            (UserCommand::Score(_), _) => {
                vec![planner(format!("mend `score` in the plan, then `{amend}` and `{resume}`"))]
            }
            (UserCommand::Hook("commit-msg"), _) => {
                vec![
                    implementer("commit the work with a message that it accepts"),
                    planner(format!("give the slice a `message` in the plan, then `{amend}`")),
                    no_hooks(),
                ]
            }
            (UserCommand::Hook("prepare-commit-msg"), _) => vec![owner("mend the hook")],
            (UserCommand::Hook(_), _) => vec![
                implementer("mend what it reports"),
                owner(
                    "if it lacks a tool that git ignores, have `setup` install that in its scratch worktree",
                ),
                no_hooks(),
            ],
            _ => vec![implementer(format!(
                "mend what it reports in the slice that causes it{then_retry}"
            ))],
        },
        AbsoluteLink { .. } => vec![implementer(format!(
            "make it a relative link that stays inside the tree, or delete it with `unlink {on_disk}`"
        ))],
        TargetMovedBySlice { old, new } => {
            let [take_back, accept] = super::watch::ways_out(problem, invocation, old, new);
            vec![
                owner(format!("take that back with `{take_back}`{then_retry}")),
                owner(format!("accept it with `{accept}`{then_retry}")),
            ]
        }
        VerifySeesCheckout { .. } => vec![planner(format!(
            "have `setup` install or copy what it now links, then `{amend}`{then_retry}"
        ))],
        StepFailed { .. } => vec![
            owner(format!("mend that, then `{resume}`")),
            owner(format!("land the rest{}", merge_but(&|it| it.partial(true)))),
        ],
        TestWeakened { fork, .. } => vec![
            implementer(format!(
                "let the test run as before, and mend the code; `{git} --literal-pathspecs diff {fork} -- {in_tree}` shows what changed"
            )),
            planner(format!(
                "if it is meant to go, give {name} `removes_tests = true` in the plan, then `{amend}`"
            )),
        ],
        Verify { .. } if problem.slices.is_empty() => {
            vec![owner(format!("mend {target} or the verify command first{then_retry}"))]
        }
        Verify { reproduce, sent_to, .. } => vec![match reproduce {
            Reproduce::Open => owner(format!("`{}`, and mend it there", on("open"))),
            Reproduce::Sync { .. } if !may_sync => implementer(format!(
                "mend your part of what it reports{then_retry}; it ran with work that your worktree lacks, so if the fault is there, say so in your final message"
            )),
            Reproduce::Sync { with } => owner(format!(
                "`{}` lets you reproduce it in that worktree; mend it there{then_retry}",
                invocation.sync(name, with)
            )),
            Reproduce::AsItIs => implementer(format!(
                "reproduce it in the worktree of {name}, and mend it there{then_retry}"
            )),
            Reproduce::Ready if sent_to.len() > 1 => implementer(format!(
                "{} each get this finding, since any may be the cause; your worktree now holds all the work that it failed on, so reproduce it there, and change nothing if your part is right",
                sent_to.join(" and ")
            )),
            Reproduce::Ready => implementer(
                "your worktree now holds all the work that this failed on; reproduce it there and mend your part",
            ),
        }],
    }
}
