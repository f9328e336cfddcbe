//! Every way in which a slice's state can change.

use std::mem::take;

use super::{Attempt, Delivery, Fault, Fork, Judged, Life, Phase, Rounds, SliceRecord};
use crate::git::Oid;
use crate::plan::split_attempt;
use crate::report::Remark;
use crate::worktree::Worktree;

#[derive(Clone, Debug)]
pub(crate) enum Transition {
    /// It gets a worktree.
    Open(Worktree, Origin),
    /// Its worktree has moved, or `setup` has begun or ended in it.
    UpdateWorktree(Worktree),
    MoveFork(Fork),

    /// A `run` takes it up, with as many rounds as the plan gives. Whatever passed is checked again.
    Resume,
    /// It is to get another round, although it may have finished.
    RequestRound {
        feedback: Option<String>,
    },
    /// The plan has changed, so what failed its checks is checked again.
    Recheck,
    /// An agent takes it up, with as many rounds as the plan gives. With a `job` a round begins.
    Claim {
        job: Option<String>,
    },
    BeginRound {
        job: String,
        is_confined: bool,
    },
    EndRound {
        succeeded: bool,
    },
    /// The command of an experiment has succeeded. That counts as no round.
    EndExperiment,
    /// The next try waits. A round that had begun does not count.
    Pause,
    PassChecks,
    PassVerify,
    /// Its work has been judged.
    Assess(Judged),
    /// An attempt that has lost its place is told why the merged result did not pass with it.
    Displace(Vec<Remark>),
    /// The owner has chosen its attempt.
    Pin,
    /// The attempt with this number has passed with no change, and no other has passed.
    WinUnchanged(u32),
    SendBack(Vec<Remark>),
    Fail(Vec<Remark>),
    FailUnchanged(Remark),
    /// Its implementer is gone or was ended, so its work may be half done.
    Stop,

    /// Its work has landed, and only what it writes after `snapshot` is a change.
    Land {
        delivery: Delivery,
        snapshot: Oid,
    },
    /// A landing is taken back, and its worktree never went.
    Unland {
        before: Box<SliceRecord>,
    },
    /// Its worktree is deleted with nothing left to land.
    Close,
    /// Its worktree is deleted for another to take its place.
    Vacate,
    Discard,
}

/// What a new worktree continues.
#[derive(Clone, Debug)]
pub(crate) enum Origin {
    Fresh(Fork),
    /// The worktree itself is handed on, by the attempt that has won.
    Won(Box<Attempt>),
    /// Finished work from somewhere else.
    Adopted(Fork),
    /// The save with this id, which holds the slice as it was `before`.
    Saved {
        id: String,
        before: Box<SliceRecord>,
        fork: Fork,
        deliveries: Vec<Delivery>,
    },
}

impl SliceRecord {
    /// The state after `transition`; `None` if that makes no sense in the present one.
    pub fn apply(&self, transition: Transition) -> Option<Self> {
        use Transition::*;
        let mut rounds = self.rounds().clone();
        let mut deliveries = self.deliveries.clone();
        if matches!(transition, Resume | Claim { .. }) {
            rounds.granted_at = rounds.ended;
        }
        if !matches!(transition, UpdateWorktree(_) | MoveFork(_) | Assess(..) | Pin) {
            rounds.is_paused = matches!(transition, Pause);
        }
        rounds.were_confined = match transition {
            BeginRound { is_confined, .. } => {
                Some(is_confined && rounds.were_confined != Some(false))
            }
            Claim { .. } | Open(_, Origin::Adopted(_)) => Some(false),
            _ => rounds.were_confined,
        };
        // Feedback, or an edit outside any round, is not in the other attempts.
        rounds.is_owners_choice |= match &transition {
            Pin => true,
            RequestRound { feedback: Some(_) } => !self.is_rival(),
            Assess(now) => rounds.judged.is_some_and(|before| before.work != now.work),
            _ => false,
        };
        if matches!(transition, BeginRound { .. } | SendBack(_) | Fail(_) | Stop) {
            rounds.judged = None;
        }
        let life = match (&self.life, transition) {
            (Life::Open(_), Close) => self.closed(rounds),
            (Life::Open(_), Vacate) => Life::Failed(Rounds { remarks: Vec::new(), ..rounds }),
            (Life::Open(_), Discard) => Life::Discarded(rounds),
            (Life::Open(attempt), transition) => {
                let attempt = Attempt { rounds, ..(**attempt).clone() };
                Life::Open(self.advanced(attempt, transition, &mut deliveries)?.into())
            }

            (life, Open(worktree, origin)) => {
                let mut phase = Phase::Queued { broke_off: false };
                let mut restored_from = None;
                let fork = match origin {
                    Origin::Fresh(fork) => {
                        phase =
                            if matches!(life, Life::Done(_)) { Phase::Implemented } else { phase };
                        fork
                    }
                    Origin::Won(attempt) => {
                        (phase, rounds) = (attempt.phase, attempt.rounds);
                        attempt.fork
                    }
                    Origin::Adopted(fork) => {
                        (rounds.attempt, rounds.judged) = (split_attempt(&self.name).1, None);
                        (phase, rounds.remarks, rounds.feedback) =
                            (Phase::Implemented, Vec::new(), None);
                        fork
                    }
                    Origin::Saved { id, before, fork, deliveries: held } => {
                        phase = match before.phase()?.clone() {
                            Phase::Implementing { .. } => Phase::Failed(Fault::BrokeOff),
                            phase => phase,
                        };
                        // Logs are numbered by round, so the count never goes back.
                        let is_same = rounds.attempt == before.rounds().attempt;
                        let ended =
                            before.rounds().ended.max(if is_same { rounds.ended } else { 0 });
                        rounds = Rounds { ended, ..before.rounds().clone() };
                        (deliveries, restored_from) = (held, Some(id));
                        fork
                    }
                };
                Life::Open(Attempt { worktree, fork, rounds, phase, restored_from }.into())
            }
            (_, RequestRound { feedback }) => Life::Waiting(Rounds { feedback, ..rounds }),
            (Life::Waiting(_) | Life::Failed(_), Resume) => Life::Waiting(rounds),
            (Life::Unused(_), Resume) => Life::Unused(rounds),
            (Life::Done(_), Resume) => Life::Done(rounds),
            (Life::Discarded(_), Resume) => Life::Discarded(rounds),
            (Life::Discarded(_), Discard) => Life::Discarded(Rounds { judged: None, ..rounds }),
            (Life::Discarded(_), Displace(remarks)) => {
                Life::Discarded(Rounds { remarks, ..rounds })
            }
            (Life::Discarded(_), _) => return None,
            (_, WinUnchanged(number)) => Life::Done(Rounds { attempt: Some(number), ..rounds }),
            (_, SendBack(remarks)) => Life::Waiting(Rounds { remarks, ..rounds }),
            (Life::Waiting(_) | Life::Unused(_), Fail(remarks)) => {
                Life::Failed(Rounds { remarks, ..rounds })
            }
            (_, Discard) if self.has_landed() => Life::Done(rounds),
            (_, Discard) => Life::Discarded(rounds),
            _ => return None,
        };
        Some(Self { name: self.name.clone(), life, deliveries })
    }

    fn closed(&self, rounds: Rounds) -> Life {
        match self.phase() {
            Some(Phase::Failed(Fault::ChangedNothing)) => Life::Failed(rounds),
            Some(Phase::Implemented | Phase::Checked | Phase::Passed) => Life::Done(rounds),
            _ if self.has_landed() => Life::Done(rounds),
            _ => Life::Unused(rounds),
        }
    }

    /// The transitions in which an attempt keeps its worktree.
    fn advanced(
        &self,
        mut attempt: Attempt,
        transition: Transition,
        deliveries: &mut Vec<Delivery>,
    ) -> Option<Attempt> {
        use Transition::*;
        let Attempt { worktree, fork, rounds, phase, .. } = &mut attempt;
        let is_at_work = self.job().is_some();
        let queued = Phase::Queued { broke_off: self.broke_off() || is_at_work };
        match (&*phase, transition) {
            (_, UpdateWorktree(now)) if now.record == worktree.record => *worktree = now,
            (_, MoveFork(now)) => {
                // Landed work that the fork has moved past is needed wherever the rest lands.
                let mut held = take(&mut fork.landed_before);
                held.retain(|it| !now.landed_before.contains(it) && !deliveries.contains(it));
                deliveries.extend(held);
                *fork = now;
            }

            (Phase::Implemented | Phase::Checked | Phase::Passed, Resume) => {
                *phase = Phase::Implemented
            }
            (_, Resume) | (Phase::Implementing { .. } | Phase::Queued { .. }, Pause) => {
                *phase = queued
            }
            (Phase::Failed(Fault::Findings), Recheck)
                if rounds.ended > 0 && rounds.feedback.is_none() =>
            {
                (*phase, rounds.remarks) = (Phase::Implemented, Vec::new())
            }
            (_, RequestRound { feedback }) => (*phase, rounds.feedback) = (queued, feedback),
            (_, Claim { job: Some(job) }) | (Phase::Queued { .. }, BeginRound { job, .. }) => {
                *phase = Phase::Implementing { job };
            }
            // Nobody will announce the end of this claimant's round.
            (Phase::Implementing { .. }, Claim { job: None } | EndExperiment) => {
                *phase = Phase::Queued { broke_off: false }
            }
            (_, Claim { job: None }) => {}
            (Phase::Implementing { .. }, EndRound { succeeded }) => {
                rounds.ended = rounds.ended.saturating_add(1);
                *phase = if succeeded { Phase::Implemented } else { queued };
                if succeeded {
                    (rounds.remarks, rounds.feedback) = (Vec::new(), None);
                }
            }
            (Phase::Implemented, PassChecks) => *phase = Phase::Checked,
            (Phase::Checked, PassVerify) => *phase = Phase::Passed,
            (_, Assess(judged)) => rounds.judged = Some(judged),
            (_, Pin) => {}
            (_, SendBack(remarks)) if !is_at_work => (*phase, rounds.remarks) = (queued, remarks),
            (_, Fail(remarks)) if !is_at_work => {
                let fault = if self.broke_off() { Fault::BrokeOff } else { Fault::Findings };
                (*phase, rounds.remarks) = (Phase::Failed(fault), remarks);
            }
            (Phase::Checked, FailUnchanged(remark)) => {
                (*phase, rounds.remarks) = (Phase::Failed(Fault::ChangedNothing), vec![remark]);
            }
            (_, Stop) => (*phase, rounds.remarks) = (Phase::Failed(Fault::BrokeOff), Vec::new()),

            (_, Land { delivery, snapshot }) => {
                *fork = Fork { builds_on: take(&mut fork.builds_on), ..Fork::at(snapshot) };
                // Recovery from a crash may repeat this.
                if !deliveries.contains(&delivery) {
                    deliveries.push(delivery);
                }
            }
            (_, Unland { before }) => {
                (*fork, *deliveries) = (before.attempt()?.fork.clone(), before.deliveries);
            }
            _ => return None,
        }
        Some(attempt)
    }
}
