//! `--export`: leaving the report, the logs and the work in a folder, for a machine that will vanish.

use std::path::Path;

use crate::context::Context;
use crate::error::{At, Result};
use crate::git::RefUpdates;
use crate::inspect::Inspection;
use crate::report::Report;
use crate::state::Run;
use crate::system::files;
use crate::txn::StateLock;

/// The names in a bundle of a slice's work and of its fork.
pub(super) fn bundle_refs(run: &Run, slice: &str) -> [String; 2] {
    ["work", "fork"].map(|part| format!("refs/slicetree/export/{}/{slice}/{part}", run.name()))
}

/// Writes `slices.bundle`, with the work of every slice that has any.
pub(super) fn work(cx: &Context, run: &Run, dir: &Path) -> Result<()> {
    let lock = StateLock::take(cx)?;
    let repo = &cx.repo;
    let run = lock.reload(run)?;
    let view = Inspection::of(cx, &run, None, &run.names(|_| true))?;
    let mut create = RefUpdates::default();
    let mut delete = RefUpdates::default();
    let mut names = Vec::new();
    for work in view.works.values().filter(|work| work.is_changed()) {
        let (mut fork, mut head) = (work.fork, work.head);
        // History in which a copied secret was once committed stays on this machine.
        if repo.committed_path(work.head, &[run.origin], |it| work.was_copied(&it.path))?.is_some()
        {
            fork = repo.private_commit(work.fork_tree, &[run.origin], "Fork")?;
            head = fork;
        }
        let subject = format!("Save the work of slice {}", work.name());
        let commit = repo.sync_commit(&view.target.checkout, work.tree, &[head], &subject)?;
        let refs = bundle_refs(&run, work.name()).into_iter().zip([commit, fork]);
        // A bundle leaves out a ref to a commit that the receiver is known to have.
        for (name, id) in refs.filter(|(_, id)| *id != run.origin) {
            create.set(&name, id);
            delete.delete(&name);
            names.push(name);
        }
    }
    let bundle = std::path::absolute(dir.join("slices.bundle")).at(dir)?;
    if names.is_empty() {
        return files::remove(&bundle);
    }
    files::make_parent(&bundle)?;
    lock.update_refs(&create, "export")?;
    repo.write_bundle(&bundle, &names, run.origin).and(lock.update_refs(&delete, "export"))
}

/// Writes `report.json` and `logs/`.
pub(super) fn report(cx: &Context, run: &Run, report: &Report, dir: &Path) -> Result<()> {
    files::write(&dir.join("report.json"), serde_json::to_vec_pretty(report).at(dir)?)?;
    for log in files::children(&cx.store.logs_dir(run))?.into_iter().filter(|it| it.is_file()) {
        let copy = dir.join("logs").join(files::name_of(&log));
        files::make_parent(&copy)?;
        files::remove(&copy)?;
        files::copy(&log, &copy)?;
    }
    Ok(())
}
