//! What an implementer does in a worktree, with files and with git.

use super::piece::{self, LIST, Piece, Pieces, UNOWNED};
use super::plan::Name;
use super::state::{Model, Worktree};

/// The script that resolves a conflict from `sync`: the incoming lines, then the slice's own.
pub fn resolution(own: &Pieces) -> String {
    let lines = own.iter().filter(|piece| piece.is_line());
    let lines: String = lines.map(|line| line.write() + "; ").collect();
    format!("git checkout -q --theirs {LIST}; {lines}git add -A; git commit -q --no-edit")
}

impl Model {
    pub fn wrote(&mut self, slice: Name, piece: Piece) {
        let worktree = self.worktree(slice);
        worktree.has.insert(piece.clone());
        worktree.own.insert(piece);
    }

    /// The script that commits everything, if there is anything.
    pub fn commit(&mut self, author: &str) -> String {
        let message = format!("Work of {author}, {}", self.number());
        format!("git add -A; git diff --cached --quiet || git commit -qm '{message}'")
    }

    fn sh_in(&mut self, slice: Name, script: &str) {
        self.shell.sh_in(slice, &self.worktrees[slice].path, script);
    }

    /// Makes a change, and leaves it unstaged, stages it, commits it or amends the last commit.
    fn change(&mut self, slice: Name, change: String) {
        let script = match self.rng.u8(..7) {
            0..2 => change,
            2 => format!("{change}; git add -A"),
            3..6 => format!("{change}; {}", self.commit(slice)),
            _ => format!(
                "{change}; git add -A; if git log -1 --format=%s | grep -q '^Work of {slice}'; \
                 then git commit -q --amend --no-edit --allow-empty; fi"
            ),
        };
        self.sh_in(slice, &script);
    }

    pub fn write_any(&mut self) -> Option<()> {
        let slice = self.any_open_slice()?;
        self.write(slice);
        Some(())
    }

    pub fn write(&mut self, slice: Name) {
        let piece = if self.one_in(25) { self.new_file(UNOWNED) } else { self.new_piece(slice) };
        self.change(slice, piece.write());
        self.wrote(slice, piece);
    }

    /// Takes back a piece that has never landed.
    pub fn withdraw(&mut self) -> Option<()> {
        let slice = self.any_open_slice()?;
        let Worktree { own, unsure, .. } = &self.worktrees[slice];
        let landed = self.ever_landed.get(slice).cloned().unwrap_or_default();
        let piece = self.rng.choice(&(own - unsure) - &landed)?;
        self.change(slice, piece.take_back());
        let worktree = self.worktree(slice);
        worktree.has.remove(&piece);
        worktree.own.remove(&piece);
        Some(())
    }

    /// An open slice and the target, if that exists.
    fn slice_and_target(&mut self) -> Option<(Name, Name)> {
        let (slice, target) = (self.any_open_slice()?, self.active().target);
        self.branches.contains_key(target).then_some((slice, target))
    }

    /// Merges the target, or rebases onto it, without slicetree.
    pub fn catch_up(&mut self) -> Option<()> {
        let (slice, branch) = self.slice_and_target()?;
        let (commit, how) = (self.commit(slice), self.rng.choice(["merge", "rebase"])?);
        self.sh_in(slice, &format!("{commit}; git {how} -q {branch} || git {how} --abort"));

        // Git decides what the files become. If it drops or doubles work, the implementer goes back.
        let (target, worktree) = (self.target(), &self.worktrees[slice]);
        let borrowed = &(&worktree.borrowed & &worktree.has) - &target;
        let is_sound = |has: &Pieces| {
            *has == worktree.has
                || has.is_superset(&worktree.own)
                    && (has.is_superset(&borrowed) || has.is_disjoint(&borrowed))
                    && has.is_subset(&(&worktree.has | &target))
                    && (worktree.was_reset || has.is_superset(&target))
        };
        match piece::in_folder(&worktree.path).ok().filter(is_sound) {
            Some(has) => self.worktree(slice).has = has,
            None => self.sh_in(slice, "git reset -q --hard ORIG_HEAD"),
        }
        // Git replays landed work that the target has lost, as if it were new.
        let lost = &self.ever_landed.get(slice).cloned().unwrap_or_default() - &target;
        self.worktree(slice).unsure.extend(lost);
        Some(())
    }

    /// Puts the slice's history on top of the target's, and leaves its files as they are.
    pub fn reset(&mut self) -> Option<()> {
        let (slice, branch) = self.slice_and_target()?;
        let commit = self.commit(slice);
        let script = match self.rng.u8(..5) {
            0..2 => format!("git reset -q --soft {branch}; {commit}"),
            2 => format!("git reset -q --soft {branch}"),
            3 => format!("git reset -q --mixed {branch}"),
            _ => format!("{commit}; git merge -q -s ours {branch}"),
        };
        self.sh_in(slice, &script);
        let target = self.target();
        let worktree = self.worktree(slice);
        worktree.was_reset |= &worktree.has - &worktree.own != target;
        Some(())
    }
}
