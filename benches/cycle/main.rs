//! Times whole cycles of slicetree beside git scripts and worktrunk. docs/performance.md has the method.

mod commands;
mod runs;
mod shortcuts;
mod test_repo;
mod timing;

use std::path::PathBuf;

use clap::Parser;

use test_repo::{Result, TestRepo};
use timing::{Cost, median};

#[derive(Parser)]
struct Options {
    /// The repository to clone. Without one, a repository is generated.
    repository: Option<PathBuf>,
    /// How many files a generated repository has.
    #[arg(long, default_value_t = 3000)]
    files: usize,
    /// How many times each contestant is timed.
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Only these: plain, tuned, worktrunk, cold, kept, repeated, status, guard, confine, scale, shortcuts, runs.
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    #[command(flatten)]
    runs: runs::Options,
    /// Passed by `cargo bench`.
    #[arg(long, hide = true)]
    bench: bool,
}

struct Contestant {
    name: &'static str,
    label: &'static str,
    /// The script that creates and finishes, or `None` for slicetree.
    script: Option<&'static str>,
    /// Whether it may keep files from one cycle to the next.
    keeps_worktrees: bool,
}

const CONTESTANTS: [Contestant; 6] = [
    Contestant {
        name: "plain",
        label: "plain git script",
        script: Some(include_str!("contestants/plain.sh")),
        keeps_worktrees: false,
    },
    Contestant {
        name: "tuned",
        label: "tuned git script",
        script: Some(include_str!("contestants/tuned.sh")),
        keeps_worktrees: false,
    },
    Contestant {
        name: "worktrunk",
        label: "worktrunk",
        script: Some(include_str!("contestants/worktrunk.sh")),
        keeps_worktrees: false,
    },
    Contestant { name: "cold", label: "slicetree, cold", script: None, keeps_worktrees: false },
    Contestant {
        name: "kept",
        label: "git script that keeps its worktrees",
        script: Some(include_str!("contestants/tuned.sh")),
        keeps_worktrees: true,
    },
    Contestant {
        name: "repeated",
        label: "slicetree, repeated",
        script: None,
        keeps_worktrees: true,
    },
];

impl Contestant {
    /// The cost of creating and of finishing. Between the two, if `edit`, three slices in four change ten files each.
    fn cycle(&self, repo: &TestRepo, edit: bool) -> Result<[Cost; 2]> {
        let phase = |verb: &str, own: &[&str]| {
            let mut command = match self.script {
                Some(script) => repo.command("sh", &["-c", script, self.name, verb]),
                None => repo.slicetree(own),
            };
            command.env("KEEP", if self.keeps_worktrees { "yes" } else { "" });
            timing::measure(vec![command])
        };
        let create = phase("create", &["start", "../plan.json"])?;
        if edit {
            repo.edit()?;
        }
        Ok([create, phase("finish", &["merge"])?])
    }
}

fn cold_cycle(repo: &TestRepo) -> Result<f64> {
    timing::measure(vec![repo.slicetree(&["clean", "--all"])])?;
    rustix::fs::sync();
    CONTESTANTS[3].cycle(repo, true).map(|[create, finish]| create.wall + finish.wall)
}

fn main() -> Result<()> {
    let options = Options::parse();
    let wanted =
        |name: &str| options.only.is_empty() || options.only.iter().any(|only| only == name);
    timing::adopt_orphans()?;
    let scratch = tempfile::tempdir()?;
    let source = match &options.repository {
        Some(repository) => repository.canonicalize()?,
        None => test_repo::generate(&scratch.path().join("generated"), options.files)?,
    };
    let repo = |name: &str, slices| TestRepo::new(&scratch.path().join(name), &source, slices);

    let mut entrants = Vec::new();
    for contestant in CONTESTANTS.iter().filter(|contestant| wanted(contestant.name)) {
        if contestant.name == "worktrunk"
            && std::process::Command::new("wt").arg("--version").output().is_err()
        {
            println!(
                "worktrunk is left out, since `wt` is not on PATH; `cargo install worktrunk` adds it.\n"
            );
            continue;
        }
        let repo = repo(contestant.name, 4)?;
        let disk = repo.disk_usage()?;
        if contestant.keeps_worktrees {
            contestant.cycle(&repo, false)?;
        }
        entrants.push((contestant, repo, disk, Vec::new()));
    }
    for round in 0..options.rounds {
        let mut trees = Vec::new();
        let count = entrants.len();
        // Each round begins with the next contestant, so that none always follows the same one.
        for turn in 0..count {
            let (contestant, repo, _, costs) = &mut entrants[(round + turn) % count];
            if contestant.name == "cold" {
                timing::measure(vec![repo.slicetree(&["clean", "--all"])])?;
            }
            rustix::fs::sync();
            let before = repo.tree_and_status()?;
            costs.push(contestant.cycle(repo, true)?);
            trees.push((before != repo.tree_and_status()?, repo.tree_and_status()?));
        }
        if trees.iter().any(|tree| !tree.0 || *tree != trees[0]) {
            return Err(format!("the contestants did not all reach one new tree: {trees:?}").into());
        }
    }

    if !entrants.is_empty() {
        println!(
            "| Medians of {} | Wall, s | Range | Create | Finish | CPU, s | Left on disk, MB |\n|---|--:|--:|--:|--:|--:|--:|",
            options.rounds
        );
    }
    let mut walls = Vec::new();
    for (contestant, repo, disk, costs) in &entrants {
        let of = |pick: &dyn Fn(&[Cost; 2]) -> f64| costs.iter().map(pick).collect::<Vec<_>>();
        let all = of(&|[create, finish]| create.wall + finish.wall);
        let (least, most) =
            (all.iter().copied().fold(f64::MAX, f64::min), all.iter().copied().fold(0.0, f64::max));
        let [create, finish] = [0, 1].map(|phase| median(of(&|costs| costs[phase].wall)));
        let (wall, cpu) = (median(all), median(of(&|[create, finish]| create.cpu + finish.cpu)));
        let left = repo.disk_usage()?.saturating_sub(*disk) as f64 / 1e6;
        println!(
            "| {} | {wall:.3} | {least:.3} to {most:.3} | {create:.3} | {finish:.3} | {cpu:.2} | {left:.0} |",
            contestant.label
        );
        walls.push((contestant.name, wall));
    }
    let best = |names: &[&str]| {
        walls
            .iter()
            .filter(|(name, _)| names.contains(name))
            .map(|(_, wall)| *wall)
            .reduce(f64::min)
    };
    let rivals = ["tuned", "worktrunk"];
    for (own, others) in [("cold", &rivals[..]), ("repeated", &rivals), ("repeated", &["kept"])] {
        if let Some((wall, rival)) = best(&[own]).zip(best(others)) {
            println!(
                "\n{own}: {:.2}x the speed of the faster of {}",
                rival / wall,
                others.join(" and ")
            );
        }
    }
    drop(entrants);

    if wanted("status") || wanted("guard") {
        let repo = repo("commands", 4)?;
        if wanted("status") {
            commands::status(&repo, options.rounds)?;
        }
        if wanted("guard") {
            commands::guard(&repo)?;
        }
    }
    if wanted("confine") {
        commands::confinement(&repo("confine", 4)?, options.rounds)?;
    }
    if options.only.iter().any(|only| only == "shortcuts") {
        shortcuts::savings(&|name| repo(name, 4), &cold_cycle, options.rounds)?;
    }
    if options.only.iter().any(|only| only == "runs") {
        runs::compare(&source, &options.runs)?;
    }
    // Sixty-four copies of a large repository need more disk than a benchmark should assume.
    if options.only.iter().any(|only| only == "scale") {
        let mut walls = Vec::new();
        for slices in [8, 64] {
            let repo = repo(&format!("scale{slices}"), slices)?;
            walls.push(median(
                (0..options.rounds).map(|_| cold_cycle(&repo)).collect::<Result<_>>()?,
            ));
        }
        println!(
            "\n8 slices: {:.3} s; 64 slices: {:.3} s; {:.1} times as long",
            walls[0],
            walls[1],
            walls[1] / walls[0]
        );
    }
    Ok(())
}
