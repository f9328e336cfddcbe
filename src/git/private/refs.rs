//! The refs of the copy: the worktree's own branch, those that follow the repository's, and those
//! that the slice made or moved.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use super::{CopyState, PrivateGit};
use crate::error::Result;
use crate::git::Oid;
use crate::git::command::Git;
use crate::git::hooks::without_hooks;
use crate::git::refs::{of_branch, parse_listing, read_loose, update_ref};
use crate::system::{FileStat, files};

type Refs = BTreeMap<String, Oid>;

const STASH: &str = "refs/stash";
/// Every ref but the symbolic ones.
const LIST: [&str; 2] =
    ["for-each-ref", "--format=%(if)%(symref)%(then)%(else)%(objectname) %(refname)%(end)"];
/// The repository's refs as they were last copied.
const COPIED: &str = "copied-refs";

/// Whether a file of refs, in the git directory `dir`, is none of the copy's business.
pub(super) fn is_left_out(dir: &Path, file: &Path) -> bool {
    [STASH, "refs/slicetree"].iter().any(|name| file == dir.join(name))
        || file.extension().is_some_and(|it| it == "lock")
}

/// Changes whenever a ref in the git directory `dir` does, other than the loose file of `except`.
pub(super) fn fingerprint(dir: &Path, except: Option<&str>) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    FileStat::of(&dir.join("packed-refs"))?.map(|it| (it.inode, it.changed)).hash(&mut hasher);
    let except = except.map(|branch| dir.join(of_branch(branch)));
    let mut queue = vec![dir.join("refs"), dir.join("reftable/tables.list")];
    while let Some(path) = queue.pop() {
        if path.is_dir() && !is_left_out(dir, &path) {
            queue.extend(files::children(&path)?);
        } else if Some(&path) != except.as_ref() {
            fs::read(&path).ok().map(|text| (&path, text)).hash(&mut hasher);
        }
    }
    Ok(hasher.finish())
}

fn list(git: Git) -> Result<Refs> {
    Ok(parse_listing(&git.run()?)?
        .into_iter()
        .filter(|(name, _)| !name.starts_with("refs/slicetree/"))
        .collect())
}

impl PrivateGit<'_> {
    pub(super) fn branch_tip(&self, branch: &str) -> Result<Option<Oid>> {
        let name = of_branch(branch);
        read_loose(&self.dir.join(&name))?.map_or_else(
            || self.git(&["rev-parse", "-q", "--verify", &name]).ask_id(),
            |id| Ok(Some(id)),
        )
    }

    /// If that is no longer known, every ref counts as the slice's.
    fn copied(&self) -> Refs {
        files::read_json(&self.file(COPIED)).unwrap_or_default().unwrap_or_default()
    }

    fn own_fingerprint(&self, state: &CopyState) -> Result<u64> {
        fingerprint(&self.dir, state.own_branch.as_deref())
    }

    /// Takes the refs whose files were just copied as the start. The owner's stash is not the slice's.
    pub(super) fn adopt_copied_refs(&self, state: &mut CopyState) -> Result<()> {
        let mut refs = list(self.git(&LIST))?;
        if refs.remove(STASH).is_some() {
            self.git(&["update-ref", "-d", STASH]).run()?;
        }
        state.own_tip =
            state.own_branch.as_ref().and_then(|branch| refs.get(&of_branch(branch)).copied());
        state.clean_refs = Some(self.own_fingerprint(state)?);
        files::write_json(&self.file(COPIED), &refs)
    }

    /// Moves each ref that the slice has left alone to where the repository has it.
    pub(super) fn refresh_refs(&self, state: &mut CopyState) -> Result<()> {
        let shared_refs = fingerprint(&self.repo.common_dir, None)?;
        if shared_refs == state.shared_refs {
            return Ok(());
        }
        self.borrow_shallow()?;
        let is_clean = state.clean_refs == Some(self.own_fingerprint(state)?);
        let (shared, mut copied) = (list(self.repo.git(&LIST))?, self.copied());
        let own = if is_clean { copied.clone() } else { list(self.git(&LIST))? };
        let own_branch = state.own_branch.as_deref().map(of_branch);
        let follows = |name: &&String| {
            *name != STASH
                && Some(*name) != own_branch.as_ref()
                && own.get(*name) == copied.get(*name)
        };
        let gone: Vec<_> = copied
            .keys()
            .filter(follows)
            .filter(|name| !shared.contains_key(*name))
            .cloned()
            .collect();
        let moved: Refs = shared
            .iter()
            .filter(|(name, id)| follows(name) && own.get(*name) != Some(id))
            .map(|(name, id)| (name.clone(), *id))
            .collect();

        // Deletions go first, since a new ref may need the name of an old one as its folder. A ref
        // that one of the slice's is in the way of only leaves the copy out of date.
        let apply = |script: String| {
            script.is_empty() || self.git(&["update-ref", "--stdin"]).input(script).run().is_ok()
        };
        if apply(gone.iter().map(|name| format!("delete {name}\n")).collect()) {
            copied.retain(|name, _| !gone.contains(name));
        }
        if apply(moved.iter().map(|(name, id)| format!("update {name} {id}\n")).collect()) {
            copied.extend(moved);
        }
        state.shared_refs = shared_refs;
        state.clean_refs = is_clean.then(|| self.own_fingerprint(state)).transpose()?;
        files::write_json(&self.file(COPIED), &copied)
    }

    /// Moves the worktree's own branch on the side where it has not moved. If it has on both, the
    /// repository's wins, and the reflog of `HEAD` keeps the other commits.
    pub(super) fn exchange_own_branch(
        &self,
        state: &mut CopyState,
        own: Option<Oid>,
    ) -> Result<()> {
        let Some(branch) = &state.own_branch else { return Ok(()) };
        let (name, shared) = (of_branch(branch), self.repo.branch_tip(branch)?);
        state.own_tip = match (own, shared) {
            (Some(own), Some(old)) if own != old && shared == state.own_tip => {
                self.repo.flush_objects()?;
                let publish = without_hooks(&update_ref(&["-m", "slicetree: publish", &name]));
                self.repo.git(&publish).ids([own, old]).run().map(|_| Some(own))?
            }
            // A power cut empties the file of a ref that git has just written.
            (None, Some(new)) if files::holds(&self.dir.join(&name), "")? => {
                files::write(&self.dir.join(&name), format!("{new}\n")).map(|()| shared)?
            }
            (_, Some(new)) if shared != state.own_tip && shared != own => {
                self.git(&["update-ref", &name]).ids([new]).run().map(|_| shared)?
            }
            _ => shared,
        };
        Ok(())
    }

    /// Detaches `HEAD` from any branch but the worktree's own. Outside, that branch is missing or
    /// is someone else's.
    pub(super) fn leave_private_branch(&self, state: &mut CopyState) -> Result<()> {
        if let Some(branch) =
            self.checkout.branch()?.filter(|it| Some(it) != state.own_branch.as_ref())
            && let Some(tip) = self.branch_tip(&branch)?
        {
            let reason = format!("checkout: moving from {branch} to {tip}");
            let detach = without_hooks(&["update-ref", "--no-deref", "-m", &reason, "HEAD"]);
            self.checkout.git_without_files(&detach).ids([tip]).run()?;
            state.left_branch = Some(branch);
        }
        // At its end, a rebase would move the repository's branch of that name.
        if let Some(file) = self.rebased_branch_file()
            && let Some(name) = files::read_line(&file)?
            && let Some(branch) = name.to_string().strip_prefix("refs/heads/")
            && Some(branch) != state.own_branch.as_deref()
        {
            files::write_atomically(&file, b"detached HEAD\n")?;
            state.left_branch = Some(branch.into());
        }
        Ok(())
    }

    fn rebased_branch_file(&self) -> Option<PathBuf> {
        let files = ["rebase-merge", "rebase-apply"]
            .map(|dir| self.checkout.git_dir.join(dir).join("head-name"));
        files.into_iter().find(|file| file.exists())
    }

    /// Puts a detached `HEAD` on the branch that it was taken off, which follows it.
    pub(super) fn return_to_branch(&self, state: &mut CopyState) -> Result<()> {
        let Some(name) = state.left_branch.take().as_deref().map(of_branch) else { return Ok(()) };
        if let Some(file) = self.rebased_branch_file() {
            return files::write_atomically(&file, format!("{name}\n").as_bytes());
        }
        let head = self.checkout.head()?;
        if let Some(commit) = head.commit.filter(|_| head.branch.is_none())
            && self.checkout.unfinished()?.is_none_or(|command| command == "merge")
        {
            self.git(&["update-ref", &name]).ids([commit]).run()?;
            let attach = without_hooks(&["symbolic-ref", "HEAD", &name]);
            self.checkout.git_without_files(&attach).run()?;
        }
        Ok(())
    }

    /// The branches that the slice made or moved in the copy, and the entries of its stash.
    pub(super) fn own_refs(&self, state: &CopyState) -> Result<Vec<(String, Oid)>> {
        if state.clean_refs == Some(self.own_fingerprint(state)?) {
            return Ok(Vec::new());
        }
        let (refs, copied, mut found) = (list(self.git(&LIST))?, self.copied(), Vec::new());
        for (name, id) in refs.iter().filter(|(name, id)| copied.get(*name) != Some(id)) {
            let branch = name
                .strip_prefix("refs/heads/")
                .filter(|it| Some(*it) != state.own_branch.as_deref());
            found.extend(branch.map(|branch| (format!("branch {branch}"), *id)));
        }
        if refs.contains_key(STASH) {
            let log = self
                .git(&["log", "-g", "--no-show-signature", "--format=%H %gd", STASH, "--"])
                .run()?;
            found.extend(parse_listing(&log)?);
        }
        Ok(found)
    }
}
