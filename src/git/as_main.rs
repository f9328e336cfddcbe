//! Showing commit hooks a scratch worktree as a main checkout that is on the target.
//!
//! Hooks read the name of the branch, and look for their parts below `.git`. And in a linked
//! worktree their environment has absolute paths, which lead their git in any other repository back
//! here. So for a while `.git` is a link to a git directory that has a copy of the refs.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::refs::of_branch;
use super::{Checkout, Oid, Repo};
use crate::error::{At, Result};
use crate::system::{files, unique};

/// In the worktree's record.
const GIT_DIR: &str = "slicetree-as-main";

/// It runs confined if the hooks do, where the common directory is the worktree's private copy.
const SCRIPT: &str = r#"set -e
common=$(git --git-dir="$0" rev-parse --path-format=absolute --git-common-dir)
for part in objects hooks info lfs modules shallow; do
    [ ! -e "$common/$part" ] || ln -s "$common/$part" .git/
done
git config --file .git/shared-config include.path "$common/config"
git --git-dir="$0" for-each-ref --format='%(objectname) %(refname)' \
    refs/heads refs/tags refs/remotes refs/notes >.git/packed-refs
"$@"
mv .git/index "$0/index"
git --git-dir="$0" -c core.fsync=all -c core.hooksPath=/dev/null -c hook.reference-transaction.enabled=false \
    update-ref --no-deref HEAD "$(git rev-parse HEAD)""#;

/// The record, if `git_dir` is such a stand-in.
pub(super) fn real_git_dir(git_dir: PathBuf) -> PathBuf {
    git_dir
        .parent()
        .filter(|_| git_dir.ends_with(GIT_DIR))
        .map_or_else(|| git_dir.clone(), Into::into)
}

impl Checkout {
    /// Has `run` run `command` in this scratch worktree, on a `branch` that is at `head`. What it
    /// stages and commits is then the worktree's.
    pub fn as_main_checkout<T>(
        &self,
        repo: &Repo,
        (branch, head): (Option<&str>, Oid),
        command: &Command,
        run: impl FnOnce(Command) -> Result<T>,
    ) -> Result<T> {
        let (dir, name) = (self.git_dir.join(GIT_DIR), branch.map(of_branch));
        files::remove(&dir)?;
        files::make_dirs(&dir.join("refs"))?;
        name.iter().try_for_each(|it| files::write(&dir.join("HEAD"), format!("ref: {it}\n")))?;
        files::write(&dir.join(name.as_deref().unwrap_or("HEAD")), format!("{head}\n"))?;
        // With these refs alone, `git gc` would take what other worktrees need for garbage.
        let format = if repo.hash == gix_hash::Kind::Sha256 { "sha256" } else { "sha1" };
        let config = format!(
            "[include]\npath = shared-config\npath = ../config.worktree\n\
             [core]\nrepositoryformatversion = 1\nbare = false\n[gc]\nauto = 0\n\
             [extensions]\npreciousObjects = true\nobjectFormat = {format}\n"
        );
        files::write(&dir.join("config"), config)?;
        files::copy(&self.index_file(), &dir.join("index"))?;

        let mut outer = Command::new("sh");
        outer
            .args(["-c", SCRIPT])
            .arg(&self.git_dir)
            .arg(command.get_program())
            .args(command.get_args());
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => outer.env(name, value),
                None => outer.env_remove(name),
            };
        }
        let (dot_git, link) = (self.root.join(".git"), self.root.join(unique()));
        std::os::unix::fs::symlink(&dir, &link).at(&link)?;
        fs::rename(&link, &dot_git).at(&dot_git)?;
        let result = run(outer);
        self.end_as_main_checkout().and(result)
    }

    pub fn end_as_main_checkout(&self) -> Result<()> {
        let dot_git = self.root.join(".git");
        if dot_git.is_symlink() {
            files::write_durably(&dot_git, &self.dot_git_file()?)
        } else {
            Ok(())
        }
    }
}
