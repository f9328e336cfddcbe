//! Implementers that slicetree drives: a script under `run`, and a subagent through the hooks.

use std::collections::BTreeMap;
use std::path::Path;

use super::implementer::resolution;
use super::landing::Request;
use super::piece::{self, Piece, Pieces, between};
use super::plan::Name;
use super::shell::Report;
use super::state::Model;

/// The default `rounds`, which the stop hook's send-backs never exceed.
const SEND_BACKS: usize = 3;

fn if_conflicted(script: &str) -> String {
    format!("if [ -n \"$(git ls-files --unmerged)\" ]; then {script}; fi")
}

impl Model {
    pub fn run_implementers(&mut self) -> Option<()> {
        let mut args = match self.any_slice() {
            Some(slice) => format!("--run r run{}", self.maybe(2, &format!("--slice {slice}"))),
            None => format!("run {}", self.new_run()),
        };
        let no_merge = Request { dry_run: true, ..Request::default() };
        let request = if self.one_in(2) { no_merge } else { self.any_request() };
        args += if request.dry_run { " --no-merge" } else { "" };
        let pieces = self.script_implementers();
        // With one job at a time, the events give the order in which things happened.
        let report = self.command(&format!("{args}{} --jobs 1 --events", request.options()));
        self.shell.sh(": >../verify.sh");

        let status = self.shell.ask("status");
        self.follow_rounds(&report, pieces);
        self.notice_opened(&status);
        for slice in self.active().plan.names() {
            let Some((worktree, path)) = self.worktrees.get_mut(slice).zip(status.path(slice))
            else {
                continue;
            };
            worktree.path = path.into();
            if was_sent_back(&report, slice) {
                self.shell.sh_in(slice, path, &if_conflicted(&resolution(&worktree.own)));
                let place = format!("the worktree of {slice}, which was sent back,");
                worktree.has =
                    between(&place, piece::in_folder(path), &worktree.own, &worktree.has);
            }
        }
        self.follow_merge(&request, &report);
        Some(())
    }

    /// Writes a script for each slice that makes one piece, and keeps a copy of the files that its
    /// first round found. Some fail once, and `verify` may fail on a pair until one is sent back.
    fn script_implementers(&mut self) -> BTreeMap<Name, Piece> {
        let mut script = String::from("rm -rf ../round; mkdir ../round");
        let mut pieces = BTreeMap::new();
        for slice in self.active().plan.names() {
            let piece = self.new_piece(slice);
            let own = self.worktrees.get(slice).map(|tree| tree.own.clone()).unwrap_or_default();
            let (resolve, write) = (if_conflicted(&resolution(&own)), piece.write());
            let commit = if self.one_in(3) { String::new() } else { self.commit(slice) + "\n" };
            let status = u8::from(self.one_in(8));
            script += &format!(
                "\ncat >../round/{slice}.sh <<'ROUND'\n{resolve}\n\
                 top=$SLICETREE_CHECKOUT/..; status=0\n\
                 if [ -e \"$top/round/{slice}\" ]; then : >\"$top/verify.sh\"; \
                 else cp -R . \"$top/round/{slice}\"; status={status}; fi\n\
                 {write}\n{commit}exit $status\nROUND"
            );
            pieces.insert(slice, piece);
        }
        if self.plan.has_verify {
            let pair = self.rng.choose_multiple(pieces.values(), 2);
            let lacks = |piece: &Piece| match piece {
                Piece::Deletion(path) => format!("test -e {path}"),
                Piece::Line(line) => format!("! grep -qx {line} {}", piece.path()),
                Piece::File(path) | Piece::Edit(path) => format!("! grep -qsv ^old {path}"),
            };
            script += &format!("\necho '{} || {}' >../verify.sh", lacks(pair[0]), lacks(pair[1]));
        }
        self.shell.sh(&script);
        pieces
    }

    /// Takes in the worktrees and the pieces of the slices that had a round.
    fn follow_rounds(&mut self, report: &Report, mut pieces: BTreeMap<Name, Piece>) {
        let names = self.active().plan.names();
        let is_over = |slice: &Name| {
            let run = self.run.as_ref().unwrap();
            !self.worktrees.contains_key(slice)
                && run.states.contains_key(slice)
                && !run.is(slice, "waiting")
        };
        let over: Vec<_> = names.iter().copied().filter(is_over).collect();
        let all = pieces.clone();
        for event in &report.events {
            let Some(&slice) = names.iter().find(|&&slice| event["slice"] == slice) else {
                continue;
            };
            if event["event"] == "sent-back" {
                // It may get anyone's work. What it then has is read when the run is over.
                self.links.extend(names.iter().map(|&other| (slice, other)));
                let reach = self.within_reach(slice);
                self.worktrees.entry(slice).and_modify(|worktree| worktree.has.extend(reach));
            } else if event["event"] == "round"
                && let Some(piece) = pieces.remove(slice)
            {
                if !self.worktrees.contains_key(slice) {
                    // It waited only for the unfinished slices that it comes directly after.
                    let after = &self.plan.slice(slice).after;
                    let mut too_late = all.clone();
                    too_late.retain(|other, _| !after.contains(other) || over.contains(other));
                    let found = self.shell.sandbox.top.join("round").join(slice);
                    self.opened(slice, &found, &too_late.into_values().collect());
                }
                self.active().states.insert(slice, "changed".into());
                self.wrote(slice, piece);
            }
        }
    }

    /// Sends a hook's payload for the subagent `id`. Gives the hook's exit status.
    fn hook(&mut self, event: &str, id: &str, fields: &str, redirect: &str) -> Option<i32> {
        let agent = format!(r#""agent_id": "{id}", "agent_type": "slicetree-implementer""#);
        let cwd = if event == "WorktreeCreate" { "$PWD" } else { "$(cat ../agent)" };
        let outcome = self.shell.attempt(&format!(
            "slicetree claude hook {redirect}<<HOOK\n\
             {{\"hook_event_name\": \"{event}\", \"cwd\": \"{cwd}\", {agent}{fields}}}\nHOOK"
        ));
        let is_sent_back = event == "SubagentStop" && outcome.code == Some(2);
        require!(outcome.code == Some(0) || is_sent_back, "the {event} hook broke: {outcome}");
        outcome.code
    }

    /// A subagent claims a slice and makes a piece. Most then stop; the rest are interrupted.
    pub fn claim(&mut self) -> Option<()> {
        let (slice, id) = (self.any_slice()?, format!("a{:016}", self.number()));
        self.hook("WorktreeCreate", &id, &format!(r#", "name": "agent-{id}""#), ">../agent ");
        self.hook("SubagentStart", &id, "", "");
        let take_over = self.maybe(2, "--take-over");
        let report =
            self.shell.slicetree(&format!("-C \"$(cat ../agent)\" claim {slice}{take_over}"));
        self.tries.push(("claim".into(), report.is_ok()));

        if report.is_ok() {
            let home = crate::common::read(self.shell.sandbox.top.join("agent"));
            let home = Path::new(home.trim_end());
            match self.worktrees.get_mut(slice) {
                Some(worktree) => worktree.path = home.into(),
                None => self.opened(slice, home, &Pieces::new()),
            }
            self.write(slice);
            if self.one_in(6) {
                return Some(());
            }
        }
        let stops = (0..=SEND_BACKS).any(|_| self.hook("SubagentStop", &id, "", "") == Some(0));
        require!(stops, "the subagent of {slice} is sent back without end");
        if !report.is_ok() {
            self.hook("WorktreeRemove", &id, r#", "worktree_path": "$(cat ../agent)""#, "");
        }
        Some(())
    }
}

fn was_sent_back(report: &Report, slice: Name) -> bool {
    report.events.iter().any(|event| event["event"] == "sent-back" && event["slice"] == slice)
}
