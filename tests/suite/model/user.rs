//! What the user does in their own checkout meanwhile.

use super::piece::{self, FOLDERS, Piece, Pieces, UNOWNED};
use super::plan::Name;
use super::state::Model;

impl Model {
    /// A piece anywhere, in a file with no uncommitted change.
    fn users_piece(&mut self) -> Piece {
        let folder = self.rng.choice(FOLDERS).unwrap();
        let piece = self.new_piece(folder);
        let is_taken = piece::paths(&self.uncommitted).contains(piece.path());
        if is_taken { self.new_file(UNOWNED) } else { piece }
    }

    /// Commits one piece, or amends the last commit with it, and leaves the rest uncommitted.
    pub fn commit_piece(&mut self) -> Option<()> {
        let (piece, number) = (self.users_piece(), self.number());
        let (write, path, amend) = (piece.write(), piece.path(), self.maybe(4, "--amend"));
        self.shell.sh(&format!(
            "{write}; git add -A {path}; git commit -q{amend} -m 'Mine, {number}' {path}"
        ));
        self.set_branch(self.current, &self.branches[self.current].has | &[piece].into());
        Some(())
    }

    pub fn edit_uncommitted(&mut self) -> Option<()> {
        let piece = self.users_piece();
        let stage =
            if self.one_in(3) { format!("; git add -A {}", piece.path()) } else { "".into() };
        self.shell.sh(&(piece.write() + &stage));
        self.uncommitted.insert(piece);
        Some(())
    }

    pub fn commit_all(&mut self) -> Option<()> {
        self.uncommitted.first()?;
        let commit = self.commit("the user");
        self.shell.sh(&commit);
        self.set_branch(self.current, self.checkout());
        Some(())
    }

    fn other_branch(&mut self) -> Option<Name> {
        let others = self.branches.keys().copied().filter(|name| *name != self.current);
        self.rng.choice(others.collect::<Vec<_>>())
    }

    /// Mostly goes back to the target, where the user's actions matter most.
    pub fn switch_any(&mut self) -> Option<()> {
        let target = self.run.as_ref().map(|run| run.target);
        let target =
            target.filter(|name| *name != self.current && self.branches.contains_key(name));
        let branch = target.or_else(|| self.other_branch())?;
        self.switch(branch);
        Some(())
    }

    /// Takes uncommitted changes along, if git allows it.
    pub fn switch(&mut self, branch: Name) {
        if self.shell.attempt(&format!("git switch -q {branch}")).code == Some(0) {
            self.current = branch;
            self.uncommitted = &self.uncommitted - &self.branches[branch].has;
        }
    }

    /// Lets git rewrite the current branch. If it doubles a line, the user goes back.
    fn rewrite(&mut self, script: &str) {
        self.commit_all();
        self.shell.sh(script);
        let has = piece::in_folder(&self.shell.sandbox.repo).unwrap_or_else(|_| {
            self.shell.sh("git reset -q --hard ORIG_HEAD");
            self.checkout()
        });
        self.set_branch(self.current, has);
    }

    /// Slips a commit in below the last, as `git pull --rebase` would.
    pub fn rebase(&mut self) -> Option<()> {
        let (write, commit) = (self.new_file(UNOWNED).write(), self.commit("upstream"));
        let branch = self.current;
        self.rewrite(&format!(
            "git switch -q --detach HEAD~; {write}; {commit}; \
             git rebase -q HEAD {branch} || git rebase --abort; git switch -q {branch}"
        ));
        Some(())
    }

    pub fn drop_commit(&mut self) -> Option<()> {
        let before = self.checkout();
        self.rewrite("if git rev-parse -q --verify HEAD~2; then git reset -q --hard HEAD~; fi");
        self.ever_elsewhere.extend(&before - &self.checkout());
        Some(())
    }

    pub fn merge_any_branch(&mut self) -> Option<()> {
        let branch = self.other_branch()?;
        self.merge_branch(branch);
        Some(())
    }

    pub fn merge_branch(&mut self, branch: Name) {
        self.rewrite(&format!("git merge -q {branch} || git merge --abort"));
        // What landed there has now reached the target, even if git's merge has dropped it.
        let script = format!("git merge-base --is-ancestor {branch} HEAD");
        let is_merged =
            self.shell.sandbox.try_sh(&self.shell.sandbox.repo, &script).code == Some(0);
        if let Some(run) = self.run.as_mut().filter(|run| is_merged && run.target == self.current) {
            let there = self.landings.iter().filter(|it| it.branch == branch && it.is_committed);
            let there: Pieces = there.flat_map(|it| it.added.clone()).collect();
            let dropped = &(&there & &self.branches[branch].has) - &self.branches[self.current].has;
            run.elsewhere.values_mut().for_each(|pieces| *pieces = &*pieces - &dropped);
        }
    }

    /// Commits the reverse of a landing. Unlike `git revert`, this cannot conflict.
    pub fn revert(&mut self) -> Option<()> {
        let added = self.rng.choice(&self.landings)?.added.clone();
        (!added.is_empty() && added.is_subset(&self.checkout())).then_some(())?;
        self.commit_each(&added, Piece::take_back);
        Some(())
    }

    /// Makes one commit of `action` on each of the pieces.
    pub fn commit_each(&mut self, pieces: &Pieces, action: fn(&Piece) -> String) {
        let actions: String = pieces.iter().map(|piece| action(piece) + "; ").collect();
        let commit = self.commit("the user");
        self.rewrite(&(actions + &commit));
    }
}
