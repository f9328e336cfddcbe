//! `--export`: leaving the report, the logs and the work in a folder, for a machine that will vanish.

use super::RunOptions;
use crate::coordinator::Coordinator;
use crate::error::{At, Result};
use crate::git::RefUpdates;
use crate::report::Report;
use crate::store::Run;
use crate::system::files;

/// The names in a bundle of a slice's work and of its fork.
pub(in crate::coordinator) fn bundle_refs(run: &Run, slice: &str) -> [String; 2] {
    ["work", "fork"].map(|part| format!("refs/slicetree/export/{}/{slice}/{part}", run.name()))
}

impl Coordinator {
    /// Writes `slices.bundle`, with the work of every slice that has any.
    pub(super) fn export_work(&self, name: &str, options: &RunOptions) -> Result<()> {
        let Some(dir) = &options.export else {
            return Ok(());
        };
        let (session, repo) = (self.session()?, &self.repo);
        let run = self.load(name)?;
        let (mut create, mut delete, mut names) =
            (RefUpdates::default(), RefUpdates::default(), Vec::new());
        for work in self
            .examine(&run, &run.names(|_| true), self.tip(&run)?)?
            .values()
            .filter(|work| work.is_changed())
        {
            let (mut fork, mut head) = (work.record.fork, work.head);
            // History in which a copied secret was once committed stays on this machine.
            if work.committed_path(repo, &[run.origin], |path| work.was_copied(path))?.is_some() {
                fork = repo.private_commit(work.fork_tree, &[run.origin], "Fork")?;
                head = fork;
            }
            let message = format!(
                "Save the work of slice {}\n\n{}\n",
                work.name(),
                crate::coordinator::judge::SYNC_TRAILER
            );
            let commit = repo.commit_writer(&self.home(&run)).commit(
                work.tree,
                &[head],
                message.as_bytes(),
                None,
            )?;
            // A bundle leaves out a ref to a commit that the receiver is known to have.
            for (reference, id) in bundle_refs(&run, work.name())
                .into_iter()
                .zip([commit, fork])
                .filter(|(_, id)| *id != run.origin)
            {
                create.set(&reference, id);
                delete.delete(&reference);
                names.push(reference);
            }
        }
        if names.is_empty() {
            return Ok(());
        }
        let bundle = std::path::absolute(dir.join("slices.bundle")).at(dir)?;
        files::make_parent(&bundle)?;
        session.update_refs(&create, "export")?;
        let written = repo.write_bundle(&bundle, &names, run.origin);
        written.and(session.update_refs(&delete, "export"))
    }

    /// Writes `report.json` and `logs/`.
    pub(super) fn export_report(
        &self,
        run: Option<&Run>,
        report: &Report,
        options: &RunOptions,
    ) -> Result<()> {
        let Some(dir) = &options.export else {
            return Ok(());
        };
        files::write(&dir.join("report.json"), serde_json::to_vec_pretty(report).at(dir)?)?;
        for log in run.map_or(Ok(Vec::new()), |run| files::children(&self.store.logs_dir(run)))? {
            let copy = dir.join("logs").join(files::name_of(&log));
            files::make_parent(&copy)?;
            files::remove(&copy)?;
            files::copy(&log, &copy)?;
        }
        Ok(())
    }
}
