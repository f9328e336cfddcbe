//! The commands that make, fill and look at worktrees.
//!
//! Like every step, each gives `None` if it makes no sense in the present state.

use std::path::Path;

use super::implementer::resolution;
use super::piece::{self, Pieces, between};
use super::plan::{NAMES, Name};
use super::shell::{Report, text};
use super::state::{BRANCHES, Model, Run, Worktree};

impl Model {
    /// Runs a command, and counts whether it succeeded.
    pub fn command(&mut self, args: &str) -> Report {
        let report = self.shell.slicetree(args);
        let name = args.trim_start_matches("--run r ").split(' ').next().unwrap();
        self.tries.push((name.into(), report.is_ok()));
        report
    }

    /// Expects a new run, and gives the arguments that begin it.
    pub fn new_run(&mut self) -> String {
        let into = self.one_in(5).then(|| self.rng.choice(BRANCHES).unwrap());
        let base = self.branches[self.current].has.clone();
        self.run = Some(Run::new(self.plan.clone(), base, into.unwrap_or(self.current)));
        format!("../plan.toml{}", into.map_or(String::new(), |into| format!(" --into {into}")))
    }

    pub fn start(&mut self) -> Option<()> {
        let args = match self.run {
            None => self.new_run() + &self.maybe(4, "--lazy"),
            // A run with no worktree may begin anew, and no report says whether it did.
            Some(_) if self.worktrees.is_empty() => return None,
            Some(_) => "../plan.toml".into(),
        };
        let report = self.command(&format!("start {args}"));
        self.notice_opened(&report);
        Some(())
    }

    pub fn open_any(&mut self) -> Option<()> {
        let slice = self.any_slice()?;
        (!self.worktrees.contains_key(slice) || self.one_in(8)).then(|| self.open(slice))
    }

    pub fn open(&mut self, slice: Name) {
        let report = self.command(&format!("open {slice}"));
        require!(!report.is_ok() || report.path(slice).is_some(), "open gave {slice} no worktree");
        self.notice_opened(&report);
    }

    pub fn notice_opened(&mut self, report: &Report) {
        for slice in NAMES {
            if let Some(path) = report.path(slice).filter(|_| !self.worktrees.contains_key(slice)) {
                self.opened(slice, path, &Pieces::new());
            }
        }
    }

    /// Takes in a new worktree, which need not have the predecessors' work in `too_late`.
    pub fn opened(&mut self, slice: Name, path: &Path, too_late: &Pieces) {
        let base = self.active().base.clone();
        let earlier = &self.work_of(&self.plan.slice(slice).after) - too_late;
        let (least, most) =
            (&earlier | &(&base & &self.target()), &base | &self.within_reach(slice));
        let place = format!("the new worktree of {slice}");
        let has = between(&place, piece::in_folder(path), &least, &most);
        self.worktrees.insert(slice, Worktree { path: path.into(), has, ..Worktree::default() });
    }

    pub fn sync_any(&mut self) -> Option<()> {
        let slice = self.any_open_slice()?;
        let mut with = self.active().plan.names();
        with.retain(|other| *other != slice && self.one_in(3));
        let gives_up = self.one_in(4);
        self.sync(slice, &with, gives_up);
        Some(())
    }

    /// On a conflict the implementer resolves it, unless it `gives_up` and aborts the merge.
    pub fn sync(&mut self, slice: Name, with: &[Name], gives_up: bool) {
        let options: String = with.iter().map(|other| format!(" --with {other}")).collect();
        let report = self.command(&format!("sync {slice}{options}"));
        self.links.extend(with.iter().map(|&other| (slice, other)));
        // A target that the run makes takes in what its starting branch has gained.
        if report.list("notes").iter().any(|note| text(note).ends_with("has gained")) {
            let target = self.active().target;
            let had = &self.target() - &self.active().base;
            let most =
                self.branches.values().flat_map(|it| it.has.clone()).chain(self.target()).collect();
            let found = self.shell.in_commit(self.shell.git(&format!("rev-parse {target}")).trim());
            let has = between("the target after sync", found, &had, &most);
            self.set_branch(target, has);
        }
        let Worktree { path, own, .. } = self.worktrees[slice].clone();
        if !report.is_ok() {
            if self.shell.sandbox.sh_in(&path, "git ls-files --unmerged").is_empty() {
                return;
            }
            if gives_up {
                return self.shell.sh_in(slice, &path, "git merge --abort");
            }
            self.shell.sh_in(slice, &path, &resolution(&own));
        }
        let borrowed = self.work_of(with);
        let earlier = self.work_of(&self.plan.slice(slice).after);
        let least = &(&own | &self.target()) | &(&borrowed | &earlier);
        let place = format!("the synced worktree of {slice}");
        let has = between(&place, piece::in_folder(&path), &least, &self.within_reach(slice));
        let worktree = self.worktree(slice);
        worktree.borrowed.extend(borrowed);
        (worktree.has, worktree.was_reset) = (has, false);
    }

    pub fn diff(&mut self) -> Option<()> {
        let slice = self.any_open_slice()?;
        self.check_patch(slice);
        let report = self.command("diff");
        if self.worktrees.values().all(|worktree| !worktree.was_reset) {
            let all = self.worktrees.values().flat_map(|tree| tree.own.clone()).collect();
            let found = piece::in_patch(text(&report.doc["diff"]));
            between("the diff of all", found, &(&all - &self.target()), &all);
        }
        Some(())
    }

    pub fn exec(&mut self) -> Option<()> {
        let slice = self.any_open_slice()?;
        let piece = self.new_piece(slice);
        let report = self.command(&format!("exec {slice} -- sh -c '{}'", piece.write()));
        require!(report.is_ok(), "exec refused in the worktree of {slice}");
        self.wrote(slice, piece);
        Some(())
    }

    pub fn clean(&mut self) -> Option<()> {
        let all = self.maybe(2, "--all");
        self.command(&format!("clean{all}"));
        Some(())
    }

    /// Adds a slice, or changes `history`.
    pub fn amend_any(&mut self) -> Option<()> {
        self.run.as_ref()?;
        if self.plan.size < NAMES.len() && !self.one_in(3) {
            self.plan.size += 1;
        } else {
            self.plan.history = if self.plan.history == "merge" { "squash" } else { "merge" };
        }
        self.amend();
        Some(())
    }

    /// Gives the run the model's plan, which never has fewer slices.
    pub fn amend(&mut self) {
        self.shell.sh(&self.plan.write());
        require!(self.command("amend ../plan.toml").is_ok(), "amend refused a sound plan");
        self.active().plan = self.plan.clone();
    }
}
