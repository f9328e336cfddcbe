//! A tenant's comings and goings. From a claim to the stop is one round of the slice, so `merge`
//! does not land the half of an implementer's work unless the slice is named.

use super::tenant::{Seat, Tenant};
use crate::coordinator::judge::Memory;
use crate::coordinator::step::Session;
use crate::coordinator::{CheckOptions, Coordinator, brief};
use crate::error::{Error, Result};
use crate::report::{Finding, quote};
use crate::store::SliceRecord;
use crate::system::{files, unique};

/// Only a round whose end will be announced is begun.
pub(super) fn begin_round(record: &mut SliceRecord, tenant: &Tenant) {
    if tenant.watched {
        record.progress.job.get_or_insert_with(unique);
    }
}

impl Coordinator {
    /// Notes that the tenant of this worktree has started or resumed. Gives its slice.
    pub(crate) fn tenant_starts(&self) -> Result<Option<String>> {
        let _session = self.session()?;
        let mut seat = self.seat()?;
        (seat.tenant.watched, seat.tenant.stopped) = (true, false);
        seat.tenant.write(&seat.checkout.git_dir)?;
        if let Some(slice) = seat.slice() {
            let mut run = self.load(&seat.mark.run)?;
            begin_round(run.record_mut(slice)?, &seat.tenant);
            self.store.save_run(&run)?;
        }
        Ok(seat.slice().map(Into::into))
    }

    /// Checks the work of this worktree's tenant, who wants to stop. Gives the reason, in
    /// Markdown, if it is to go on instead. One that `must_claim` is told so if it has not.
    pub(crate) fn tenant_stops(&self, must_claim: bool, said: &str) -> Result<Option<String>> {
        self.recover_if_idle()?;
        let seat = self.seat()?;
        let run = self.load(&seat.mark.run)?;
        let Some(slice) = seat.slice() else {
            let is_astray = must_claim
                && seat.tenant.sent_back == 0
                && !matches!(self.current(), Err(Error::NoRun))
                && (self.examine_one(&run, &run.slices[0], self.tip(&run)?)?).is_changed();
            self.session()?.end_round(is_astray, Vec::new(), said)?;
            return Ok(is_astray.then(|| {
                "You changed files but claimed no slice, so nothing of it will land. Run `slicetree claim SLICE` with the name of your slice.".into()
            }));
        };

        let options = CheckOptions { slices: vec![slice.into()], verify: false };
        let findings = self.check_run(&run, &options, &Memory::default())?.findings;
        let goes_on =
            !findings.is_empty() && seat.tenant.sent_back < run.plan.rounds_of(run.planned(slice)?);
        let reason = format!(
            "Slice {slice} is not done. Mend this, and see that `{} check {}` passes:\n\n{}",
            self.program(&run),
            quote(slice),
            brief::findings(&findings)
        );
        self.session()?.end_round(goes_on, findings, said)?;
        Ok(goes_on.then_some(reason))
    }

    /// Notes that the tenant of this worktree is gone, and deletes the worktree if it is
    /// unclaimed and unchanged. Gives notes.
    pub(crate) fn tenant_leaves(&self) -> Result<Vec<String>> {
        let session = self.session()?;
        let mut seat = self.seat()?;
        seat.tenant.stopped = true;
        seat.tenant.write(&seat.checkout.git_dir)?;
        let mut run = self.load(&seat.mark.run)?;
        let Some(slice) = seat.slice() else {
            return session.drop_if_idle(&run, true);
        };
        let progress = &mut run.record_mut(slice)?.progress;
        progress.broke_off |= progress.job.take().is_some();
        self.store.save_run(&run)?;
        Ok(vec![format!("the worktree of {slice} stays until `{} merge`", self.program(&run))])
    }

    fn seat(&self) -> Result<Seat> {
        let root = &self.repo.here.root;
        Seat::at(root)?.ok_or_else(|| {
            Error::refused(
                format!("{} is no longer yours", root.display()),
                "stop, and report this",
            )
        })
    }
}

impl Session<'_> {
    /// Ends the tenant's round, and begins another if it `goes_on`.
    fn end_round(&self, goes_on: bool, findings: Vec<Finding>, said: &str) -> Result<()> {
        let mut seat = self.seat()?;
        if let Some(slice) = seat.slice() {
            let mut run = self.load(&seat.mark.run)?;
            let progress = &mut run.record_mut(slice)?.progress;
            progress.rounds += 1;
            progress.job = goes_on.then(unique);
            (progress.implemented, progress.broke_off) = (findings.is_empty(), false);
            progress.findings = findings;
            let round = progress.rounds;
            files::write(&self.round_file(&run, slice, round, "log"), said)?;
            self.store.save_run(&run)?;
        }
        let tenant = &mut seat.tenant;
        tenant.stopped = !goes_on;
        tenant.sent_back = if goes_on { tenant.sent_back + 1 } else { 0 };
        tenant.write(&seat.checkout.git_dir)
    }
}
