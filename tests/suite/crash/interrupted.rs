//! Each changing command meets a kill, a full disk or another writer, at one step after another.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::case::{self, Case};
use super::is_long;
use super::stepper::{KILLED, Upset};
use super::world::{Variant, World};
use crate::common::mounts::{Mount, has_own_mounts};

/// Recovery waits a second before it breaks a lock of git's, so more workers than cores pay.
const WORKERS: usize = 4;

/// Runs `job` on several threads, each of which takes the next number from the function it is given.
fn in_parallel(job: impl Fn(&dyn Fn() -> usize) + Sync) {
    let counter = AtomicUsize::new(0);
    let next = || counter.fetch_add(1, Ordering::Relaxed);
    std::thread::scope(|scope| {
        for _ in 0..if is_long() { WORKERS } else { 1 } {
            scope.spawn(|| job(&next));
        }
    });
}

/// Runs a trial from a fresh start. If it fails, says where.
fn attempt(world: &World, place: impl Fn() -> String, trial: impl FnOnce()) {
    world.reset();
    if catch_unwind(AssertUnwindSafe(trial)).is_err() {
        panic!("`{}` failed {}", world.case.name, place());
    }
}

/// How many of a command's steps are tried.
pub struct Share {
    /// The long run tries one step in so many in a plain repository, and an eighth of that in
    /// each other variant.
    pub one_in: usize,
    /// The quick run tries this many, in a variant that depends on the command.
    pub quick: usize,
}

const KILLS: Share = Share { one_in: 1, quick: 4 };
const WRITERS: Share = Share { one_in: 2, quick: 5 };
const FULL_DISKS: Share = Share { one_in: 4, quick: 2 };

pub fn sweep<Guard>(
    what: &str,
    (case, variants, share): (&'static Case, &[Variant], Share),
    equip: impl Fn(&World) -> Guard + Sync,
    trial: impl Fn(&World, usize) + Sync,
) {
    let seed = case::ALL.iter().chain(&case::MORE).position(|other| other.name == case.name);
    let seed = seed.unwrap() + what.len();
    for (number, &variant) in variants.iter().enumerate() {
        if !is_long() && number != seed % variants.len() {
            continue;
        }
        let count = AtomicUsize::new(0);
        in_parallel(|next| {
            let world = World::new(case, variant);
            let _guard = equip(&world);
            let stride = match variant {
                _ if !is_long() => world.steps.len() / share.quick,
                Variant::Plain => share.one_in,
                _ => share.one_in * 8,
            };
            let random = &mut fastrand::Rng::with_seed((seed + number) as u64);
            let first = 1 + random.usize(..stride.min(world.steps.len()));
            let steps = std::iter::repeat_with(|| first + next() * stride);
            for step in steps.take_while(|step| *step <= world.steps.len()) {
                let near = &world.steps[step.saturating_sub(4)..step];
                let place = || format!("with {what} at step {step} ({variant:?}), near {near:#?}");
                attempt(&world, place, || trial(&world, step));
                count.fetch_add(1, Ordering::Relaxed);
            }
        });
        let count = count.into_inner();
        assert!(count > 0);
        println!("{what}: {count} steps of `{}` ({variant:?})", case.name);
    }
}

fn kill_at_each_step(case: &'static Case) {
    let trial = |world: &World, step: usize| {
        let (outcome, steps) = world.run(Upset::KillAt(step));
        // Threads may race to write one object, so the number of steps varies a little.
        outcome.exits(if steps.len() == step { KILLED } else { 0 });
        world.assert_safe();
        if step.is_multiple_of(2) {
            world.sandbox.sh("git worktree prune; git prune");
        }
        world.assert_repeat_completes();
    };
    sweep("a kill", (case, &Variant::all(), KILLS), |_| (), trial);
}

macro_rules! killed_at_each_step {
    ($($test:ident: $case:ident,)*) => {$(
        #[test]
        fn $test() {
            kill_at_each_step(&case::$case);
        }
    )*};
}

killed_at_each_step! {
    killed_start: START_RUN,
    killed_merge: MERGE,
    killed_merge_no_commit: MERGE_NO_COMMIT,
    killed_merge_uncommitted: MERGE_UNCOMMITTED,
    killed_merge_verified: MERGE_VERIFIED,
    killed_clean: CLEAN,
    killed_discard: DISCARD,
    killed_undo: UNDO,
    killed_restore: RESTORE,
    killed_sync: SYNC,
}

#[test]
fn killed_at_random_instants_and_again_while_recovering() {
    let variants = Variant::all();
    let (worlds, kills) = if is_long() { (20, 25) } else { (2, 3) };
    let again = AtomicUsize::new(0);
    in_parallel(|next| {
        for number in std::iter::repeat_with(next).take_while(|number| *number < worlds) {
            // Each command in a plain repository, then in one other variant.
            let other = variants[1 + number % (variants.len() - 1)];
            let variant = if number < case::ALL.len() { Variant::Plain } else { other };
            let world = World::new(case::ALL[number % case::ALL.len()], variant);
            let mut random = fastrand::Rng::with_seed(number as u64);
            let mut left = kills;
            while left > 0 {
                let times = [(); 2].map(|()| world.time.mul_f64(random.f64()));
                let place = || format!("with kills after {times:?} ({variant:?})");
                attempt(&world, place, || {
                    let is_killed = |time| world.run(Upset::KillAfter(time)).0.code == Some(KILLED);
                    if is_killed(times[0]) {
                        left -= 1;
                        world.assert_safe();
                        again.fetch_add(is_killed(times[1] / 2).into(), Ordering::Relaxed);
                        world.assert_safe();
                        world.assert_repeat_completes();
                    }
                });
            }
            println!("random instants: {kills} of `{}` ({variant:?})", world.case.name);
        }
    });
    let (kills, again) = (worlds * kills, again.into_inner());
    println!("{kills} kills at random instants, and {again} of the repeated command");
}

#[test]
fn what_is_written_meanwhile_is_kept() {
    let script = r#"a="${SLICETREE_ROOT:-..}/repo.r.a"; mkdir -p "$a/a" "$a/../repo.r.c"
        echo work:late >> "$a/a/late.txt"; echo work:late-ignored >> "$a/late.log"
        echo work:late-idle >> "$a/../repo.r.c/late.txt"; echo work:late-user >> b/f.txt"#;
    let late = ["work:late", "work:late-ignored", "work:late-idle", "work:late-user"];
    let trial = |world: &World, step| {
        let (outcome, steps) = world.run(Upset::ScriptAt(step, script));
        assert!(matches!(outcome.code, Some(0..=2)), "{outcome}");
        if steps.len() >= step {
            world.assert_nothing_lost(&late);
        }
    };
    for case in [&case::MERGE, &case::DISCARD] {
        sweep("a writer", (case, &[Variant::Plain], WRITERS), |_| (), trial);
    }
}

#[test]
fn the_disk_fills_up() {
    if !has_own_mounts() {
        return;
    }
    let blocks = "exec 2>/dev/null; mkdir ../filler; ! cat /dev/zero > ../filler/blocks";
    let inodes = format!("{blocks}; n=0; while true > ../filler/$n; do n=$((n + 1)); done");
    let failures = AtomicUsize::new(0);
    let trial = |world: &World, step: usize| {
        // Steps come in short cycles, with which a simple alternation would keep time.
        let out_of_inodes = fastrand::Rng::with_seed(step as u64).bool();
        let fill = if out_of_inodes { &inodes } else { blocks };
        for upset in [Upset::ScriptAt(step, fill), Upset::None] {
            let (outcome, _) = world.run(upset);
            assert!(matches!(outcome.code, Some(0..=2)), "{outcome}");
            world.assert_safe();
            if outcome.code == Some(0) {
                break;
            }
            failures.fetch_add(1, Ordering::Relaxed);
        }
        world.sandbox.sh("rm -rf ../filler");
        world.assert_repeat_completes();
    };
    let variants = Variant::all();
    for case in case::ALL {
        let equip =
            |world: &World| Mount::over(&world.sandbox, "-t tmpfs -o size=4m,nr_inodes=1200 small");
        sweep("a full disk", (case, &variants, FULL_DISKS), equip, trial);
    }
    assert!(failures.into_inner() > 0, "the disk never was full");
}
