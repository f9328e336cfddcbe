//! Many commands at once in one repository.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::sync::Barrier;

use slicetree::{Coordinator, Plan, StartOptions};

use super::{is_long, picture};
use crate::common::{BINARY, Outcome, PLAN, Sandbox, read, write};

const COUNT: usize = 32;

fn plan(number: usize) -> String {
    format!("name = 'r{number}'\n[[slice]]\nname = 's'\nfiles = ['d{number}/']\n")
}

/// Runs slicetree once for each number, all at once. Each must succeed.
fn all_at_once(sandbox: &Sandbox, args: impl Fn(usize) -> String) -> Vec<Outcome> {
    let spawn = |number| {
        let mut command = sandbox.command(BINARY, &sandbox.repo);
        command.arg("--json").args(args(number).split(' '));
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command.spawn().unwrap()
    };
    let children: Vec<_> = (0..COUNT).map(spawn).collect();
    let outputs = children.into_iter().map(|child| child.wait_with_output());
    let outcomes: Vec<Outcome> = outputs.map(|output| output.unwrap().into()).collect();
    outcomes.into_iter().map(Outcome::ok).collect()
}

#[test]
fn concurrent_starts_then_concurrent_merges_lose_no_commit() {
    let sandbox = Sandbox::new(PLAN);
    let rounds = if is_long() { 20 } else { 1 };
    for number in 0..COUNT {
        write(&sandbox.top.join(format!("{number}.toml")), plan(number));
    }
    let mut landed = BTreeSet::from([sandbox.sh("git rev-parse main")]);
    for round in 0..rounds {
        // Some rounds leave spares for the next.
        let spares = ["1", "1", "1000"][round % 3];
        sandbox.sh(&format!("git config slicetree.spareMinFiles {spares}"));
        all_at_once(&sandbox, |number| format!("start ../{number}.toml"));
        let file = |number| format!("d{number}/{round}.txt");
        for number in 0..COUNT {
            let worktree = sandbox.top.join(format!("repo.r{number}.s"));
            write(&worktree.join(file(number)), file(number));
        }
        for outcome in all_at_once(&sandbox, |number| format!("--run r{number} merge")) {
            landed.insert(outcome.doc()["landed"]["commit"].as_str().unwrap().into());
        }
        for file in (0..COUNT).map(file) {
            assert_eq!(read(sandbox.repo.join(&file)), file);
        }
        assert_eq!(sandbox.sh("git status --porcelain"), "");
        sandbox.assert_tidy();
    }
    let history = sandbox.sh("git rev-list main");
    assert_eq!(landed, history.lines().map(String::from).collect());
    assert_eq!(landed.len(), 1 + rounds * COUNT);
    assert!(picture::litter(&[&sandbox.top]).is_empty());
    println!("{rounds} rounds of {COUNT} starts and {COUNT} merges");
}

#[test]
fn the_slices_of_one_run_open_and_land_concurrently() {
    let slice = |number| format!("[[slice]]\nname = 's{number}'\nfiles = ['d{number}/']\n");
    let slices: String = (0..COUNT).map(slice).collect();
    let sandbox = Sandbox::new(&format!("name = 'r'\n{slices}"));
    sandbox.run("start --lazy").ok();
    all_at_once(&sandbox, |number| format!("open s{number}"));
    for number in 0..COUNT {
        let worktree = sandbox.slice(&format!("s{number}"));
        write(&worktree.join(format!("d{number}/f")), "work");
    }
    all_at_once(&sandbox, |number| format!("merge s{number}"));
    assert_eq!(sandbox.sh("git ls-files 'd*'").lines().count(), COUNT);
    assert_eq!(sandbox.sh("git status --porcelain"), "");
    sandbox.assert_tidy();
}

#[test]
fn threads_of_one_process_create_worktrees_at_once() {
    let sandbox = Sandbox::new(PLAN);
    // The library's gits inherit this process's environment, not the sandbox's.
    sandbox.sh("git config user.name Test; git config user.email test@example.com
        git config commit.gpgSign false; git config core.hooksPath none; git config slicetree.root ..");
    let (shared, barrier) = (Coordinator::discover(&sandbox.repo).unwrap(), Barrier::new(COUNT));
    let start = |number: usize| {
        let own = Coordinator::discover(&sandbox.repo).unwrap();
        let coordinator = [&shared, &own][number % 2];
        let plan = Plan::from_toml(&plan(number)).unwrap();
        barrier.wait();
        let report = coordinator.start(&plan, &StartOptions::default()).unwrap();
        assert!(report.ok, "{report:?}");
        report.slices[0].path.clone().unwrap()
    };
    let paths: BTreeSet<_> = std::thread::scope(|scope| {
        let spawn = |number| scope.spawn(move || start(number));
        let threads: Vec<_> = (0..COUNT).map(spawn).collect();
        let paths = threads.into_iter().map(|thread| thread.join().unwrap());
        paths.collect()
    });
    assert_eq!(paths.len(), COUNT);
    let expected = picture::of_checkout(&sandbox, &sandbox.repo);
    for path in paths {
        picture::assert_same(&picture::of_checkout(&sandbox, &path), &expected);
    }
    sandbox.sh("git fsck --strict --no-dangling");
}
