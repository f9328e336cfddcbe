//! Telling an implementer from the owner. Only the owner may steer a run.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::AgentWorktree;
use crate::git::{Checkout, Repo};
use crate::process::WORKTREE_VARIABLE;
use crate::report::Reader;
use crate::worktree::WorktreeMeta;

/// Who is calling. Records that cannot be read are passed over, so that the owner can mend them.
pub(crate) fn identify(repo: &Repo) -> Reader {
    let meta = started_by_slicetree(repo).or_else(|| subagent_at_work(repo));
    meta.map_or(Reader::Owner, |meta| Reader::Implementer(meta.slice))
}

fn started_by_slicetree(repo: &Repo) -> Option<WorktreeMeta> {
    let own = repo.is_confined().then(|| repo.here.git_dir.clone());
    let record = own.or_else(|| fs::canonicalize(env::var_os(WORKTREE_VARIABLE)?).ok())?;
    WorktreeMeta::read(&record).ok()?.filter(|_| is_record_of(repo, &record))
}

fn subagent_at_work(repo: &Repo) -> Option<WorktreeMeta> {
    // `-C` changes the working directory, but not the shell's.
    let shell = env::var_os("PWD").map(PathBuf::from).filter(|dir| dir.is_absolute());
    let around_shell = shell.iter().flat_map(|dir| Checkout::around(dir)).flatten();
    let mut checkouts = [repo.here.clone()].into_iter().chain(around_shell);
    checkouts.find_map(|checkout| {
        let is_ours = is_record_of(repo, &checkout.git_dir).then_some(&checkout.root);
        let own = AgentWorktree::at(is_ours?).ok()??;
        (own.agent.is_at_work() && own.slice().is_some()).then_some(own.meta)
    })
}

/// A confined command has a common directory of its own, so the paths of records decide.
fn is_record_of(repo: &Repo, record: &Path) -> bool {
    let git_dir = &repo.here.git_dir;
    record.parent().is_some_and(|records| {
        git_dir.parent() == Some(records) || git_dir.join("worktrees") == records
    })
}
