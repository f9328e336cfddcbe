//! `check`, `merge`, `undo` and `try`.

use super::piece::{self, Pieces, UNOWNED, between, exactly, inside};
use super::plan::{NAMES, Name};
use super::shell::{Report, items, text};
use super::state::{BRANCHES, Landing, Model};

/// What a `merge` or a `run` asks for.
#[derive(Default)]
pub struct Request {
    /// All, if there is none.
    pub slices: Vec<Name>,
    pub into: Option<Name>,
    pub partial: bool,
    pub dry_run: bool,
    pub no_commit: bool,
    pub drop_outside: bool,
}

impl Request {
    /// The options that `merge` and `run` share.
    pub fn options(&self) -> String {
        let flags = [
            (self.partial, " --partial"),
            (self.no_commit, " --no-commit"),
            (self.drop_outside, " --drop-outside"),
        ];
        flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag).collect()
    }
}

fn words(slices: &[Name]) -> String {
    slices.iter().map(|slice| format!(" {slice}")).collect()
}

impl Model {
    pub fn any_request(&mut self) -> Request {
        let (partial, no_commit, drop_outside) = (self.one_in(5), self.one_in(7), self.one_in(4));
        Request { partial, no_commit, drop_outside, ..Request::default() }
    }

    pub fn merge_any(&mut self) -> Option<()> {
        let has_work = self.worktrees.values().any(|worktree| !worktree.own.is_empty());
        (has_work || self.run.is_some() && self.one_in(8)).then_some(())?;
        let mut slices = self.active().plan.names();
        slices.retain(|_| self.one_in(3));
        let into = self.one_in(4).then(|| self.rng.choice(BRANCHES).unwrap());
        let request = Request { slices, into, dry_run: self.one_in(8), ..self.any_request() };
        self.merge(&request);
        Some(())
    }

    pub fn merge(&mut self, request: &Request) -> Report {
        let into = request.into.map_or(String::new(), |into| format!(" --into {into}"));
        let dry_run = if request.dry_run { " --dry-run" } else { "" };
        let (slices, options) = (words(&request.slices), request.options());
        let report = self.command(&format!("merge{slices}{options}{into}{dry_run}"));
        if request.slices.is_empty() {
            self.require_all_begun(&report);
        }
        if !request.dry_run {
            self.tries.push(("land".into(), !report.doc["landed"].is_null()));
        }
        self.follow_merge(request, &report);
        report
    }

    pub fn check_any(&mut self) -> Option<()> {
        let slices = Vec::from_iter(self.any_slice().filter(|_| self.one_in(3)));
        self.run.as_ref()?;
        let report = self.command(&format!("check{}", words(&slices)));
        if slices.is_empty() {
            self.require_all_begun(&report);
            self.follow_merge(&Request { dry_run: true, ..Request::default() }, &report);
        }
        Some(())
    }

    /// Half a feature must not pass.
    fn require_all_begun(&self, report: &Report) {
        let run = self.run.as_ref().unwrap();
        let is_over =
            |slice: &Name| !self.worktrees.contains_key(slice) && !run.is(slice, "waiting");
        for slice in run.plan.slices().iter().filter(|slice| slice.has_task && !slice.optional) {
            let name = slice.name;
            let is_due = run.is(name, "waiting") && slice.after.iter().all(is_over);
            if is_due && !run.begun.contains(name) && report.code != 2 {
                require!(report.blocks(name), "{name} has a task and never began, with no finding");
            }
        }
    }

    /// Requires that what the report says fits the request, and moves the pieces that landed.
    pub fn follow_merge(&mut self, request: &Request, report: &Report) {
        let branch = request.into.unwrap_or(self.active().target);
        let before = self.branches.get(branch).map_or_else(|| self.target(), |it| it.has.clone());
        let landed = &report.doc["landed"];
        let mut slices = NAMES.to_vec();
        slices.retain(|&slice| items(&landed["slices"]).contains(&slice.into()));

        let is_asked = |slice| request.slices.is_empty() || request.slices.contains(slice);
        let asked = self.worktrees.iter().filter(|(slice, _)| is_asked(slice));
        let asked: Pieces = asked.flat_map(|(_, worktree)| inside(&worktree.own)).collect();
        if request.dry_run {
            require!(landed.is_null(), "a dry run landed");
            if let Some(trial) = report.doc["trial"].as_str().filter(|_| report.is_ok()) {
                let all = self.worktrees.values().flat_map(|worktree| inside(&worktree.own));
                let most = all.chain(before.clone()).collect();
                between("the trial merge", self.shell.in_commit(trial), &(&before | &asked), &most);
            }
            return;
        }

        // A slice may go as unchanged if that branch has its work already.
        for worktree in self.worktrees.values_mut() {
            worktree.unsure.extend(&worktree.own & &before);
        }
        let mut work = Pieces::new();
        for slice in &slices {
            require!(self.worktrees.contains_key(slice), "{slice} landed with no worktree");
            let own = &self.worktrees[slice].own;
            require!(request.drop_outside || inside(own) == *own, "{slice} landed with {own:?}");
            work.extend(inside(own));
        }
        let mut after = &before | &work;
        if request.no_commit {
            after.extend(self.uncommitted.clone());
        }
        let left = &asked - &after;
        require!(!report.is_ok() || left.is_empty(), "it succeeded, and did not land {left:?}");
        if landed.is_null() {
            return;
        }
        require!(report.is_ok() || request.partial, "it landed in spite of findings");
        require!(landed["target"] == branch, "it landed on {}", landed["target"]);
        require!(landed["commit"].is_null() == request.no_commit, "it landed as {landed}");
        for &slice in &slices {
            let lacking = &self.needed_by(slice) - &after;
            require!(lacking.is_empty(), "{slice} landed on {branch} without {lacking:?}");
        }
        self.land(&slices, branch, !request.no_commit, &before, &work);
    }

    /// The work of others, or its own earlier work, that a slice must not land without.
    fn needed_by(&self, slice: Name) -> Pieces {
        let (run, worktree) = (self.run.as_ref().unwrap(), &self.worktrees[slice]);
        let (planned, mut needed) = (run.plan.slice(slice), Pieces::new());
        for other in run.plan.names().into_iter().filter(|other| !run.is(other, "discarded")) {
            let mut work = run.elsewhere.get(other).cloned().unwrap_or_default();
            work.extend(self.worktrees.get(other).into_iter().flat_map(|tree| inside(&tree.own)));
            if other != slice && !planned.after.contains(&other) && !planned.uses.contains(&other) {
                work = &(&work & &worktree.borrowed) & &worktree.has;
            }
            needed.extend(work);
        }
        needed
    }

    fn land(
        &mut self,
        slices: &[Name],
        branch: Name,
        commit: bool,
        before: &Pieces,
        work: &Pieces,
    ) {
        let (made_branch, added) = (!self.branches.contains_key(branch), work - before);
        let is_elsewhere = !commit || branch != self.active().target;
        if is_elsewhere {
            self.ever_elsewhere.extend(before | work);
        }
        for &slice in slices {
            let own = self.worktrees[slice].own.clone();
            let run = self.active();
            run.landed.entry(slice).or_default().extend(inside(&own));
            if is_elsewhere {
                run.elsewhere.entry(slice).or_default().extend(inside(&own));
            }
            self.ever_landed.entry(slice).or_default().extend(own);
        }
        let saves = self.retire(slices, true);
        self.place(branch, commit, before | work);
        let (is_committed, tip) = (commit, self.branches[branch].has.clone());
        self.landings.push(Landing { branch, is_committed, made_branch, tip, added, saves });
    }

    /// Puts a result on a branch, or among the uncommitted changes.
    fn place(&mut self, branch: Name, commit: bool, result: Pieces) {
        if commit {
            self.set_branch(branch, result);
        } else {
            require!(branch == self.current, "a result is uncommitted on {branch}");
            self.uncommitted.extend(&result - &self.branches[branch].has);
        }
    }

    pub fn undo(&mut self) -> Option<()> {
        let last = self.landings.last()?;
        // Most that are bound to be refused are left out.
        let is_unmoved = self.branches.get(last.branch).is_some_and(|it| it.has == last.tip);
        let is_built_on = self.worktrees.values().any(|tree| !tree.has.is_disjoint(&last.added));
        (is_unmoved && !is_built_on || self.one_in(10)).then_some(())?;
        let report = self.command("--run r undo");
        if !report.is_ok() {
            return Some(());
        }
        let Landing { branch, is_committed, made_branch, added, saves, .. } =
            self.landings.pop()?;
        if !is_committed {
            self.uncommitted = &self.uncommitted - &added;
        } else if made_branch && self.shell.git(&format!("branch --list {branch}")).is_empty() {
            self.branches.remove(branch);
        } else {
            self.set_branch(branch, &self.branches[branch].has - &added);
        }
        for save in saves {
            match self.worktrees.get_mut(save.slice) {
                Some(worktree) => worktree.own.extend(save.worktree.own),
                None => self.bring_back(save, &report),
            }
        }
        Some(())
    }

    /// Runs an experiment, then lands or drops it.
    pub fn experiment(&mut self) -> Option<()> {
        if self.one_in(5) {
            let report = self.command("try --name t -- true");
            require!(report.is_ok() && report.path("t").is_none(), "an idle experiment was kept");
            return Some(());
        }
        let piece = self.new_piece(UNOWNED);
        let report = self.command(&format!("try --name t -- sh -c '{}'", piece.write()));
        let path = text(&report.slice("t")["path"]).as_ref();
        let made = Pieces::from([piece]);
        exactly("the experiment", piece::in_folder(path), &(&self.checkout() | &made));
        let patch = self.shell.ask("--run t diff");
        exactly("the experiment's change", piece::in_patch(text(&patch.doc["diff"])), &made);

        if self.one_in(3) {
            require!(self.shell.slicetree("--run t discard").is_ok(), "the experiment stays");
        } else {
            require!(self.shell.slicetree("--run t merge").is_ok(), "the experiment did not land");
            let result = &self.branches[self.current].has | &made;
            self.place(self.current, self.uncommitted.is_empty(), result);
        }
        Some(())
    }
}
