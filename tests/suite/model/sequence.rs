//! One sequence: random steps, then whatever it takes to land the work that is left.

use super::landing::Request;
use super::piece::{self, Piece, Pieces, inside};
use super::plan::{NAMES, Name};
use super::shell::{Report, items};
use super::state::Model;

const LENGTH: usize = 25;
/// How many merges may be refused at the end, each followed by the remedies for its findings.
const LAST_MERGES: usize = 6;

/// It gives `None`, and does nothing, if it makes no sense in the present state.
type Step = fn(&mut Model) -> Option<()>;

/// Each step, with how often it is drawn.
const STEPS: [(u32, Step); 28] = [
    (1, Model::start),
    (10, Model::open_any),
    (2, Model::diff),
    (2, Model::check_any),
    (11, Model::merge_any),
    (9, Model::sync_any),
    (3, Model::adopt),
    (3, Model::discard),
    (12, Model::restore),
    (9, Model::undo),
    (1, Model::clean),
    (2, Model::amend_any),
    (3, Model::run_implementers),
    (1, Model::experiment),
    (2, Model::exec),
    (3, Model::claim),
    (20, Model::write_any),
    (3, Model::withdraw),
    (5, Model::catch_up),
    (2, Model::reset),
    (6, Model::commit_piece),
    (2, Model::edit_uncommitted),
    (4, Model::commit_all),
    (2, Model::switch_any),
    (1, Model::rebase),
    (1, Model::drop_commit),
    (1, Model::merge_any_branch),
    (6, Model::revert),
];

/// With no run, most steps make no sense, and the user's own would fill the sequence.
const STEPS_WITH_NO_RUN: [(u32, Step); 2] = [(25, Model::start), (8, Model::run_implementers)];

impl Model {
    pub fn play(&mut self) {
        self.shell.sh(&format!(
            "{}\ngit add -A; git commit -qm First; git commit -q --allow-empty -m Second\n\
             git branch side; : >../verify.sh\n{}",
            piece::first_files(),
            self.plan.write()
        ));
        for _ in 0..LENGTH {
            while self.draw()(self).is_none() {}
            self.check();
        }
        self.finish();
        self.check_saves();
    }

    fn draw(&mut self) -> Step {
        let more = STEPS_WITH_NO_RUN.into_iter().filter(|_| self.run.is_none());
        let steps = STEPS.into_iter().chain(more);
        let lots: Vec<_> = steps.flat_map(|(count, step)| (0..count).map(move |_| step)).collect();
        self.rng.choice(lots).unwrap()
    }

    /// The slices with work that may land and that the target lacks.
    fn unlanded(&self) -> Vec<Name> {
        let has_work = |slice: &Name| !inside(&self.worktrees[slice].own).is_subset(&self.target());
        self.worktrees.keys().copied().filter(has_work).collect()
    }

    /// Lands every slice's work on the target, by the ways out that the manual gives.
    fn finish(&mut self) {
        if self.unlanded().is_empty() {
            return;
        }
        self.shell.comment("From here on, all that is left must land.");
        self.gather_on_target();
        for _ in 0..LAST_MERGES {
            let slices = self.unlanded();
            if slices.is_empty() {
                break;
            }
            let report = self.merge(&Request { slices, drop_outside: true, ..Request::default() });
            self.check();
            self.remedy(&report);
        }
        // A slice may rightly be blocked for good if the user took back what it builds on.
        let left = self.unlanded();
        let landed: Pieces = self.ever_landed.values().flat_map(inside).collect();
        let is_excused = || !(&landed & &self.all_elsewhere()).is_subset(&self.target());
        require!(left.is_empty() || is_excused(), "the work of {left:?} cannot be landed");
        self.tries.push(("finish".into(), left.is_empty()));
    }

    /// The user commits, and brings to the target what landed elsewhere.
    fn gather_on_target(&mut self) {
        self.commit_all();
        let target = self.active().target;
        if !self.branches.contains_key(target) {
            return self.check();
        }
        self.switch(target);
        let owed: Pieces = self.active().elsewhere.values().flatten().cloned().collect();
        for branch in self.branches.keys().copied().collect::<Vec<_>>() {
            if !self.branches[branch].has.is_disjoint(&(&owed - &self.target())) {
                self.merge_branch(branch);
            }
        }
        if !owed.is_subset(&self.target()) {
            self.commit_each(&(&owed - &self.target()), Piece::write);
        }
        self.check();
    }

    fn remedy(&mut self, report: &Report) {
        for slice in NAMES {
            let mut findings = report.list("findings").iter();
            let conflict = findings.find(|finding| finding["conflict"]["slice"] == slice);
            if (conflict.is_some() || report.blocks(slice)) && self.worktrees.contains_key(slice) {
                let others =
                    conflict.map_or(&[][..], |finding| items(&finding["conflict"]["with"]));
                let mut with = NAMES.to_vec();
                with.retain(|&other| others.contains(&other.into()));
                self.sync(slice, &with, false);
                self.check();
            }
            // Its commits would bring in what the target has dropped, or what is left out.
            if report.blocks(slice) && self.active().plan.history == "merge" {
                self.plan.history = "squash";
                self.amend();
                self.check();
            }
        }
    }
}
