//! Who gets a slice, and what they find in their worktree.

use std::collections::BTreeSet;

use slicetree::{ClaimOptions, Coordinator};

use super::{Agent, assert_passes, create, lazy};
use crate::common::{PLAN, Sandbox, read, write};

fn at_once<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    job: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    std::thread::scope(|scope| {
        let jobs: Vec<_> = items.into_iter().map(|item| scope.spawn(|| job(item))).collect();
        jobs.into_iter().map(|job| job.join().unwrap()).collect()
    })
}

#[test]
fn twenty_worktrees_are_created_at_once_at_the_base() {
    let sandbox = lazy(PLAN);
    let base = sandbox.sh("git rev-parse HEAD; git commit -q --allow-empty -m Later");
    let folders = at_once(0..20, |number| create(&sandbox, &format!("agent-{number}")));
    assert_eq!(folders.iter().collect::<BTreeSet<_>>().len(), 20);
    for folder in &folders {
        assert_eq!(sandbox.sh_in(folder, "git status --porcelain; git rev-parse HEAD"), base);
    }
    assert_eq!(create(&sandbox, "agent-7"), folders[7]);
    sandbox.run("merge").ok();
    sandbox.assert_tidy();
}

#[test]
fn of_two_that_race_for_a_slice_one_gets_it() {
    let sandbox = lazy(PLAN);
    // The first race is for a slice with no worktree, and the second for the first winner's.
    for race in 0..2 {
        let rivals = [Agent::start(&sandbox), Agent::start(&sandbox)];
        let mut outcomes = at_once(&rivals, |agent| (agent.claim("a"), agent));
        outcomes.sort_by_key(|(outcome, _)| outcome.code);
        let [(won, winner), (lost, loser)] = outcomes.try_into().ok().unwrap();
        assert_eq!(won.ok().stdout, format!("a\t{}\n", winner.home.display()));
        lost.exits(2).says("slice a is taken").says(winner.home.to_str().unwrap());
        loser.ask("a/f.txt").exits(2);
        assert_passes(loser.stop());
        winner.sh(&format!("echo {race} >> a/f.txt"));
        assert_passes(winner.stop());
    }
    sandbox.run("merge").ok();
    assert_eq!(read(sandbox.repo.join("a/f.txt")), "a\n0\n1\n");
    sandbox.assert_tidy();
}

#[test]
fn a_second_claimant_finds_everything_as_the_first_left_it() {
    let sandbox = lazy(&format!("setup = 'mkdir -p out; pwd > out/place'\n{PLAN}"));
    let first = Agent::claiming(&sandbox, "a");
    first.sh("echo mine > shared.txt; git commit -qam Mine; echo notes > notes.log");
    sandbox.sh("echo theirs > shared.txt; git commit -qam Theirs");
    sandbox.run("sync a").exits(1);
    first.sh("echo staged > a/f.txt; git add a; echo unstaged > a/f.txt; echo new > a/new.txt");
    let look = "git status --porcelain --ignored; git rev-parse HEAD MERGE_HEAD; git diff; git diff --cached; cat notes.log";
    let before = first.sh(look);

    let second = Agent::start(&sandbox);
    second.claim("a").exits(2).says("--take-over");
    assert_eq!(second.sh(&format!("slicetree claim a --take-over > /dev/null; {look}")), before);
    assert_eq!(second.sh("cat out/place"), second.home.to_str().unwrap());
    assert!(!first.home.exists());
    first.ask(second.home.join("a/f.txt")).exits(2);
    assert_passes(first.stop());

    second.stop().exits(2).says("merge");
    second.sh("echo both > shared.txt; git commit -qam Both");
    assert_passes(second.stop());
    sandbox.run("merge").ok();
    assert_eq!(sandbox.sh("cat shared.txt a/f.txt a/new.txt"), "both\nunstaged\nnew");
    sandbox.assert_tidy();
}

#[test]
fn a_slice_that_has_a_worktree_already_is_claimed_with_its_work() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "echo earlier > a/f.txt");
    sandbox.edit("b", "echo committed > b/f.txt; git commit -qam Work; rm -r \"$PWD\"");
    let [a, b] = ["a", "b"].map(|slice| Agent::claiming(&sandbox, slice));
    assert_eq!([a.sh("cat a/f.txt"), b.sh("cat b/f.txt")], ["earlier", "committed"]);
    assert!(!sandbox.slice("a").exists());

    let busy = Agent::start(&sandbox);
    let mut person = sandbox.command("sleep", &sandbox.slice("c")).arg("60").spawn().unwrap();
    let refusal = busy.claim("c");
    person.kill().and_then(|()| person.wait()).unwrap();
    refusal.exits(2).says("slice c is taken");
    busy.claim("c -C c").exits(2).says("the folder that you are in");
    sandbox.sh("git worktree lock ../repo.r.c");
    busy.claim("c").exits(2).says("`git worktree lock` was used");
    busy.sh("echo own > c/own.txt");
    busy.claim("c").exits(2).says("this worktree has changes");
    assert_eq!(busy.sh("cat c/own.txt"), "own");
}

#[test]
fn a_slice_that_comes_after_another_waits_for_it_and_starts_from_its_work() {
    let sandbox = lazy(&format!("{PLAN}after = ['a']\n"));
    let c = Agent::start(&sandbox);
    c.claim("c").exits(2).says("comes after a");
    let a = Agent::claiming(&sandbox, "a");
    a.sh("echo first > a/f.txt");
    c.claim("c").exits(2).says("comes after a");
    assert_passes(a.stop());
    c.sh("slicetree claim c; cp a/f.txt c/f.txt");
    assert_passes(c.stop());
    sandbox.run("merge").ok().says("b never began");

    let b = Agent::claiming(&sandbox, "b");
    b.sh("cp c/f.txt b/f.txt");
    assert_passes(b.stop());
    sandbox.run("merge").ok();
    assert_eq!(sandbox.sh("cat a/f.txt b/f.txt c/f.txt"), "first\nfirst\nfirst");
    sandbox.assert_tidy();
}

#[test]
fn nothing_is_written_until_setup_has_passed() {
    let sandbox = lazy(&format!(
        "setup = 'test -e ../mended; echo $SLICETREE_SLICE >> made.txt; test -e ../mended'\n{PLAN}"
    ));
    let a = Agent::start(&sandbox);
    a.claim("a --json").finds(&["command a"]);
    a.ask("a/f.txt").exits(2).says("`slicetree claim a` again");
    write(&sandbox.top.join("mended"), "");
    a.claim("a").ok();
    a.claim("a").ok();
    assert_eq!(a.sh("cat made.txt"), "a\na");
    assert_passes(a.ask("a/f.txt"));
    assert_passes(a.stop());
}

#[test]
fn a_claim_in_the_wrong_place_or_of_the_wrong_slice_says_what_to_do() {
    let sandbox = Sandbox::new(PLAN);
    let agent = Agent::start(&sandbox);
    agent.claim("a").exits(2).says("no run is active");
    sandbox.sh("git commit -q --allow-empty -m Later; slicetree start --lazy");
    sandbox.run("claim a").exits(2).says("`slicetree open a`");
    sandbox.run("brief a").says("`slicetree claim a`").says("`slicetree open a`");
    agent.claim("z").exits(2).says("no slice named `z`");

    write(&sandbox.top.join("second.toml"), PLAN.replace("\"r\"", "\"second\""));
    sandbox.run("start ../second.toml --lazy").ok();
    agent.claim("a").exits(2).says("several runs are active: r, second");
    agent.ask("a/f.txt").exits(2).says("`slicetree --run second claim SLICE`");
    agent.claim("a --run second").ok();
    assert_eq!(agent.sh("git log -1 --format=%s"), "Later");
    agent.claim("b").exits(2).says("that of slice a of run second");
}

#[test]
fn slices_that_start_from_uncommitted_changes_are_claimed_with_them() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("echo draft > other.txt; slicetree start --lazy --with-uncommitted");
    let a = Agent::claiming(&sandbox, "a");
    a.sh("cp other.txt a/f.txt");
    assert_passes(a.stop());
    sandbox.run("merge").ok();
    assert_eq!(
        sandbox.sh("cat a/f.txt; git status --porcelain"),
        "draft\n M a/f.txt\n M other.txt"
    );
}

#[test]
fn the_library_reserves_and_claims() {
    let sandbox = lazy(PLAN);
    sandbox.sh("git config user.name Test; git config user.email test@example.com; git config core.hooksPath none");
    let folder = Coordinator::discover(&sandbox.repo).unwrap().reserve("worker/1", true).unwrap();
    let worker = Coordinator::discover(&folder).unwrap();
    let report = worker.claim("a", &ClaimOptions::default()).unwrap();
    assert_eq!(report.slices[0].path.as_ref(), Some(&folder));
    write(&folder.join("a/f.txt"), "worked\n");
    sandbox.run("merge").ok();
    assert_eq!(read(sandbox.repo.join("a/f.txt")), "worked\n");
    sandbox.assert_tidy();
}
