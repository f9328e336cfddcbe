//! Running a slice's `command` for one round, and waiting out what keeps it from working.

use std::time::{Duration, Instant};

use super::step::SliceRun;
use super::{brief, round};
use crate::error::Result;
use crate::inspect;
use crate::jobs::{self, Runner};
use crate::process::{self, Job};
use crate::report::{Cause, Ending, Event, UserCommand};
use crate::state::{Run, Transition};
use crate::system::{files, unique};

/// `EX_TEMPFAIL` of `sysexits.h`.
const TRY_LATER: Ending = Ending::Exited(75);
/// An implementer that fails sooner has probably not got to its task.
const QUICK: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const LONGEST_REPORT: u64 = 256 << 10;

impl SliceRun<'_> {
    /// Gives the run if the implementer has succeeded. Otherwise the slice is sent back or has failed.
    pub fn round(&self, mut run: Run) -> Result<Option<Run>> {
        let (cx, slice) = (&self.cx, self.slice);
        let (began, mut deferrals) = (Instant::now(), 0);
        loop {
            let Some(script) = run.command_of(slice) else {
                return self.fail("no command", &[Cause::NoCommand.of([slice])]).map(|()| None);
            };
            let checkout = inspect::worktree_of(cx, &run, slice)?;
            let runner = Runner::new(cx, &run, &checkout, Some(slice));
            let job = self.job(&runner, script)?;
            let (id, log, timeout) = (job.id.clone(), job.log.clone(), job.timeout);
            let is_confined = jobs::is_confined(&cx.repo, &run.plan, Some(slice));
            let begun = self.apply(Transition::BeginRound { job: id.clone(), is_confined })?;
            let (round, rounds) = (begun.slice(slice)?.rounds().next(), begun.last_round(slice)?);
            let event =
                Event::Round { slice: slice.into(), round, rounds, log: log.display().to_string() };
            let failure = cx.step(event, || runner.run(job), Result::is_ok)?.err();
            round::flush(cx, &begun, slice)?;

            let ending = failure.as_ref().map(|it| it.ending);
            let pause = pause(deferrals);
            if ending == Some(TRY_LATER) && timeout.is_none_or(|it| began.elapsed() + pause < it) {
                self.end(&id, Transition::Pause)?;
                (run, deferrals) = (self.wait(pause)?, deferrals + 1);
                continue;
            }
            let blockage = round::blockage(slice, &files::end_of(&log, LONGEST_REPORT)?);
            let succeeded = failure.is_none() && blockage.is_none();
            run = self.end(&id, Transition::EndRound { succeeded })?;
            let problems = Vec::from_iter(failure.map(|it| Cause::Command(it).of([slice])));
            match (ending, blockage) {
                (_, Some(blockage)) => self.fail("blocked", &[blockage])?,
                (None, _) => return Ok(Some(run)),
                (Some(Ending::TimedOut(_) | TRY_LATER), _) => self.fail("timed out", &problems)?,
                (Some(Ending::Exited(126 | 127)), _) => {
                    self.fail("command not found", &problems)?
                }
                _ => {
                    self.reject(problems)?;
                    if began.elapsed() < QUICK && run.has_round_left(slice)? {
                        self.apply(Transition::Pause)?;
                        self.wait(self::pause(round - run.slice(slice)?.rounds().granted_at - 1))?;
                    }
                }
            }
            return Ok(None);
        }
    }

    fn job(&self, runner: &Runner<'_>, script: &str) -> Result<Job> {
        let (cx, run, slice) = (runner.cx, runner.run, self.slice);
        let round = run.slice(slice)?.rounds().next();
        let brief = cx.store.round_file(run, run.slice(slice)?, round, "md");
        files::write(&brief, brief::brief(cx, run, slice)?)?;
        let mut job = runner.job(UserCommand::Implementer, process::shell(script))?;
        job.command.env("SLICETREE_ROUND", round.to_string()).env("SLICETREE_BRIEF", &brief);
        let timeout = run.planned(slice)?.timeout.or(job.timeout);
        Ok(Job { input: Some(brief), timeout, id: unique(), ..job })
    }

    /// Ends the round `id`, unless another command has ended it and asked for the next.
    fn end(&self, id: &str, transition: Transition) -> Result<Run> {
        let end = |run: &mut Run| {
            self.cancel_unless(run.slice(self.slice)?.job() == Some(id))?;
            run.apply(self.slice, transition)
        };
        Ok(self.update(end)?.0)
    }

    /// Gives the run as it is afterwards.
    fn wait(&self, pause: Duration) -> Result<Run> {
        self.cx.emit(Event::Paused { slice: self.slice.into(), seconds: pause.as_secs() });
        self.cx.cancel.sleep(pause)?;
        self.cx.require_active(self.run)
    }
}

fn pause(earlier: u32) -> Duration {
    Duration::from_secs(2u64.saturating_pow(earlier)).min(LONGEST_PAUSE)
}
