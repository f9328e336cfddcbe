//! `discard`, `restore` and `adopt`: work on its way into a save, or into a worktree.

use serde_json::Value;

use super::piece::{self, Pieces, between, exactly, inside};
use super::plan::Name;
use super::shell::{Report, text};
use super::state::{Model, Run, Save, Worktree};

impl Model {
    /// Requires that the work in these slices' worktrees is now in saves that `restore` lists.
    pub fn retire(&mut self, slices: &[Name], has_landed: bool) -> Vec<Save> {
        let gone = slices.iter().filter_map(|&slice| Some((slice, self.worktrees.remove(slice)?)));
        let gone: Vec<_> = gone.filter(|(_, worktree)| !worktree.own.is_empty()).collect();
        if gone.is_empty() {
            return Vec::new();
        }
        let (listing, mut saves) = (self.shell.ask("restore"), Vec::new());
        for (slice, mut worktree) in gone {
            let Some(newest) = listing.list("recoverable").iter().find(|it| it["slice"] == slice)
            else {
                super::fault(format!("{slice} has no save with {:?}", worktree.own))
            };
            let found = self.shell.in_commit(text(&newest["reference"]));
            worktree.has =
                between(&format!("the save of {slice}"), found, &worktree.own, &worktree.has);
            let (id, run) = (text(&newest["id"]).into(), self.active().clone());
            saves.push(Save { id, slice, worktree, has_landed, run });
        }
        self.saves.extend(saves.clone());
        saves
    }

    /// Requires that `restore` still lists every save, and gives its list.
    pub fn check_saves(&self) -> Vec<Value> {
        let listed = self.shell.ask("restore").list("recoverable").to_vec();
        for Save { id, slice, worktree, .. } in &self.saves {
            let is_listed = listed.iter().any(|save| save["id"] == **id);
            require!(is_listed, "the save of {slice} with {:?} is gone", worktree.own);
        }
        listed
    }

    pub fn discard(&mut self) -> Option<()> {
        let slice = self.any_slice()?;
        let (args, slices) = match self.one_in(5) {
            true => ("discard".into(), self.active().plan.names()),
            false => (format!("discard {slice}"), vec![slice]),
        };
        require!(self.command(&args).is_ok(), "discard refused");
        self.retire(&slices, false);
        Some(())
    }

    pub fn restore(&mut self) -> Option<()> {
        let save = self.rng.choice(&self.saves)?.clone();
        let is_open = self.worktrees.contains_key(save.slice);
        (!is_open || self.one_in(8)).then_some(())?;
        let listed = self.check_saves();
        let at = listed.iter().position(|other| other["id"] == save.id).unwrap();
        let is_newest = listed[..at].iter().all(|newer| newer["slice"] != save.slice);
        let report = if is_newest {
            self.shell.slicetree(&format!("restore {}", save.slice))
        } else {
            let shown =
                format!("restore $(slicetree --json restore | jq -r '.recoverable[{at}].id')");
            self.shell.slicetree_shown_as(&format!("restore {}", save.id), &shown)
        };
        self.tries.push(("restore".into(), report.is_ok()));
        if is_open {
            return Some(());
        }
        let is_planned = self.run.as_ref().is_none_or(|run| run.plan.names().contains(&save.slice));
        require!(report.is_ok() || !is_planned, "restore refused to bring {} back", save.slice);
        if report.is_ok() {
            let (slice, has_landed) = (save.slice, save.has_landed);
            self.bring_back(save, &report);
            if has_landed {
                self.recount_landed(slice, &report);
            }
        }
        Some(())
    }

    /// Expects the slice to be as it was saved, in the active run or in its own.
    pub fn bring_back(&mut self, save: Save, report: &Report) {
        let Save { id, slice, worktree, run, .. } = save;
        self.saves.retain(|other| other.id != id);
        let run = self.run.get_or_insert_with(|| Run {
            begun: run.plan.names().into_iter().collect(),
            ..Run::new(run.plan, run.base, run.target)
        });
        run.elsewhere.remove(slice);
        let Some(path) = report.path(slice) else {
            super::fault(format!("{slice} did not come back"))
        };
        let mut worktree = Worktree { path: path.into(), ..worktree };
        let landed = self.ever_landed.get(slice).cloned().unwrap_or_default();
        worktree.unsure.extend(&(&landed - &worktree.own) - &self.target());
        self.worktrees.insert(slice, worktree);
    }

    /// Restored work that had landed counts again if the target lacks it, and else does not.
    fn recount_landed(&mut self, slice: Name, report: &Report) {
        let target = self.target();
        let worktree = self.worktree(slice);
        let landed = inside(&worktree.own);
        worktree.unsure.extend(&worktree.own - &landed);
        if landed.is_subset(&target) {
            worktree.unsure = &worktree.unsure - &landed;
            worktree.own.clear();
            let state = &report.slice(slice)["state"];
            let is_plain = worktree.unsure.is_empty();
            require!(!is_plain || state == "landed", "{slice} had landed, and is back as {state}");
        } else if !landed.is_disjoint(&target) {
            worktree.unsure.extend(landed);
        }
    }

    /// Someone does a piece in a worktree of their own, made from the target or from the commits
    /// of a slice that this one comes after.
    pub fn adopt(&mut self) -> Option<()> {
        let slice = self.any_slice()?;
        let earlier = self.rng.choice(&self.plan.slice(slice).after).copied();
        let earlier = earlier.filter(|earlier| self.worktrees.contains_key(earlier));
        let target = self.active().target;
        let start = match earlier {
            Some(earlier) => format!("$(git -C \"$(slicetree path {earlier})\" rev-parse HEAD)"),
            None => self.branches.contains_key(target).then_some(target)?.into(),
        };
        let piece = self.new_piece(slice);
        let (commit, source) = match self.one_in(3) {
            true => (String::new(), "../foreign"),
            false => (format!("; {}", self.commit(slice)), "$(git -C ../foreign rev-parse HEAD)"),
        };
        self.shell.sh(&format!("git worktree add -q --detach ../foreign {start}"));
        self.shell.sh(&format!("(cd ../foreign; {}{commit})", piece.write()));
        let foreign = self.shell.sandbox.top.join("foreign");
        let has = piece::in_folder(&foreign).unwrap();

        let report = self.command(&format!("adopt {slice} {source}"));
        exactly("the source of adopt", piece::in_folder(&foreign), &has);
        self.shell.sh("git worktree remove --force ../foreign");
        if report.is_ok() {
            let was_reset = earlier.is_some_and(|earlier| self.worktrees[earlier].was_reset);
            self.retire(&[slice], false);
            self.active().elsewhere.remove(slice);
            let (path, own) = (text(&report.slice(slice)["path"]).into(), Pieces::from([piece]));
            self.worktrees
                .insert(slice, Worktree { path, has, own, was_reset, ..Worktree::default() });
        }
        Some(())
    }
}
