//! Comparing the repository and `status` with the model, after every step.

use std::collections::{BTreeMap, BTreeSet};

use super::piece::{self, Pieces, between, exactly, paths};
use super::plan::{NAMES, Name};
use super::shell::{Report, items, text};
use super::state::Model;

impl Model {
    pub fn check(&mut self) {
        self.check_branches();
        self.check_checkout();
        let status = self.shell.ask("status");
        require!(status.code != 2, "status refused: {}", status.doc["error"]);
        for slice in NAMES {
            self.check_slice(slice, &status);
        }
        self.check_run(&status);
    }

    fn check_branches(&mut self) {
        let listed =
            self.shell.git("for-each-ref --format=%(refname:short):%(objectname) refs/heads");
        let mut found: BTreeMap<_, _> = listed.lines().filter_map(|l| l.split_once(':')).collect();
        found.retain(|name, _| !name.contains('/'));
        require!(found.keys().eq(self.branches.keys()), "the branches are {:?}", found.keys());
        for (name, branch) in &mut self.branches {
            let commit = found[name];
            exactly(&format!("branch {name}"), self.shell.in_commit(commit), &branch.has);
            let expected = branch.commit.get_or_insert_with(|| commit.into());
            require!(expected == commit, "branch {name} moved, though nothing landed on it");
        }
    }

    fn check_checkout(&self) {
        exactly("the checkout", piece::in_folder(&self.shell.sandbox.repo), &self.checkout());
        // An index that lags behind its branch would undo a landing with the next commit.
        let status = self.shell.git("status --porcelain --no-renames --untracked-files=all");
        let changed: BTreeSet<_> = status.lines().map(|line| &line[3..]).collect();
        require!(changed == paths(&self.uncommitted), "uncommitted in the checkout: {changed:?}");
    }

    fn check_slice(&mut self, slice: Name, status: &Report) {
        let (path, state) = (status.path(slice), text(&status.slice(slice)["state"]));
        let Some(worktree) = self.worktrees.get(slice) else {
            require!(path.is_none(), "{slice} has a worktree that nothing asked for");
            require!(state != "changed", "{slice} is changed, with no worktree");
            return;
        };
        let Some(path) = path else {
            let lost = &worktree.own - &worktree.unsure;
            require!(lost.is_empty(), "the worktree of {slice} went with {lost:?}");
            require!(!worktree.path.exists(), "status has lost the worktree of {slice}");
            self.worktrees.remove(slice);
            return;
        };
        require!(path == worktree.path, "the worktree of {slice} moved");
        exactly(&format!("the worktree of {slice}"), piece::in_folder(path), &worktree.has);

        let target = self.target();
        let worktree = self.worktree(slice);
        worktree.unsure = &(&worktree.unsure | &(&worktree.own & &target)) & &worktree.has;
        let files = items(&status.slice(slice)["files"]);
        let files: BTreeSet<_> = files.iter().map(|file| text(&file["path"])).collect();
        // A path does not tell which lines count, but the patch does.
        let needs_patch = files != paths(&worktree.own)
            || worktree.has.iter().any(|piece| piece.is_line() && !worktree.own.contains(piece))
                && files.contains(piece::LIST);
        if needs_patch && !self.check_patch(slice) {
            return;
        }
        let own = &self.worktrees[slice].own;
        require!(files == paths(own), "status gives {slice} {files:?} for {own:?}");
        require!((state == "changed") != own.is_empty(), "{slice} is {state} with {own:?}");
    }

    /// Compares `diff` with the slice's own work. False if the slice is rightly blocked, so that
    /// nobody can say what its change is.
    pub fn check_patch(&mut self, slice: Name) -> bool {
        let report = self.shell.ask(&format!("diff {slice}"));
        require!(report.is_ok(), "diff refused: {}", report.doc["error"]);
        let found = piece::in_patch(text(&report.doc["diff"]));
        let worktree = &self.worktrees[slice];
        if worktree.was_reset
            && found.as_ref() != Ok(&worktree.own)
            && self.shell.ask(&format!("check {slice}")).blocks(slice)
        {
            return false;
        }
        let (least, most) = (&worktree.own - &worktree.unsure, &worktree.own | &worktree.unsure);
        self.worktree(slice).own = between(&format!("the change of {slice}"), found, &least, &most);
        true
    }

    fn check_run(&mut self, status: &Report) {
        if status.doc["run"].is_null() {
            self.run = None;
            return;
        }
        require!(self.run.is_some(), "a run is active that nothing began");
        let target = self.target();
        let on_branches = self.branches.values().flat_map(|branch| &branch.has);
        let existing: Pieces = on_branches.chain(&self.uncommitted).cloned().collect();
        let run = self.run.as_mut().unwrap();
        require!(status.doc["target"] == run.target, "the target is {}", status.doc["target"]);
        let names: Vec<_> =
            status.list("slices").iter().map(|slice| text(&slice["name"])).collect();
        require!(names == run.plan.names(), "the run has the slices {names:?}");

        let state = |slice| (slice, text(&status.slice(slice)["state"]).into());
        run.states = run.plan.names().into_iter().map(state).collect();
        run.begun.extend(self.worktrees.keys());
        // Work that the user has since taken back is no longer owed to anyone.
        run.elsewhere.retain(|_, work| work.is_subset(&existing));
        run.elsewhere.values_mut().for_each(|work| *work = &*work - &target);
    }
}
