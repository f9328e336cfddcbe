use super::*;
use crate::git::Oid;
use crate::worktree::Worktree;

fn commit(digit: char) -> Oid {
    digit.to_string().repeat(40).try_into().unwrap()
}

/// One of each transition, for a slice that is now `record`.
fn transitions(record: &SliceRecord) -> Vec<Transition> {
    use Transition::*;
    let worktree = || Worktree::new("folder".into(), "record".into());
    let (fork, job) = (Fork::at(commit('1')), || "job".to_owned());
    let delivery = Delivery {
        place: Place::Target,
        fork: None,
        work: commit('2'),
        commit: None,
        staged_on: None,
    };
    vec![
        Open(worktree(), Origin::Fresh(fork.clone())),
        Open(worktree(), Origin::Adopted(fork.clone())),
        UpdateWorktree(worktree()),
        MoveFork(fork),
        Resume,
        RequestRound { feedback: None },
        Claim { job: Some(job()) },
        Claim { job: None },
        BeginRound { job: job(), is_confined: true },
        EndRound { succeeded: true },
        EndRound { succeeded: false },
        PassChecks,
        PassVerify,
        SendBack(Vec::new()),
        Fail(Vec::new()),
        Stop,
        Land { delivery, snapshot: commit('3') },
        Unland { before: record.clone().into() },
        Close,
        Discard,
    ]
}

#[test]
fn no_order_of_transitions_breaks_the_rules() {
    use Transition::*;
    let mut passes = 0;
    for seed in 0..300 {
        let (mut random, mut record) = (fastrand::Rng::with_seed(seed), SliceRecord::waiting("a"));
        for _ in 0..200 {
            let transition = random.choice(transitions(&record)).unwrap();
            let Some(next) = record.apply(transition.clone()) else { continue };
            let step = format!("seed {seed}: {transition:?} on {record:?}");

            // A worktree goes only with its removal, and is never replaced.
            assert!(
                next.is_open() || !record.is_open() || matches!(transition, Close | Discard),
                "{step}"
            );
            assert!(!record.is_open() || !matches!(transition, Open(..)), "{step}");
            // Only the owner brings a discarded slice back.
            let is_asked = matches!(transition, Open(..) | RequestRound { .. });
            assert!(next.is_discarded() || !record.is_discarded() || is_asked, "{step}");
            // Half-done work stays marked until an implementer takes it up again.
            let is_taken_up = next.job().is_some() || !next.is_open();
            assert!(next.broke_off() || !record.broke_off() || is_taken_up, "{step}");
            if next.phase() == Some(&Phase::Passed) && record.phase() != next.phase() {
                assert_eq!(record.phase(), Some(&Phase::Checked), "{step}");
                passes += 1;
            }
            let ended = record.rounds().ended + u32::from(matches!(transition, EndRound { .. }));
            assert_eq!(next.rounds().ended, ended, "{step}");
            assert!(next.deliveries().len() >= record.deliveries().len(), "{step}");
            record = next;
        }
    }
    assert!(passes > 10, "only {passes} slices passed");
}
