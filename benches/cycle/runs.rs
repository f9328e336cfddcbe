//! Whole runs with a project's real install and tests, and edits that take no time.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};
use slicetree::{Coordinator, Plan, RunOptions};

use crate::test_repo::Result;
use crate::timing;

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// For `runs`: a slice's verify command, with `{}` for one of `--tests`.
    #[arg(long, default_value = "true")]
    verify_one: String,
    /// For `runs`: what the slices take in turn for `{}`.
    #[arg(long, value_delimiter = ',', default_value = "")]
    tests: Vec<String>,
    /// For `runs`: the plan's verify command, instead of the one that `init` writes.
    #[arg(long)]
    verify: Option<String>,
    /// For `runs`: the numbers of slices.
    #[arg(long, value_delimiter = ',', default_value = "8,32")]
    slices: Vec<usize>,
}

/// A clone at `<top>/repo` with the user's own environment, and so with warm package caches.
struct Project {
    top: tempfile::TempDir,
    names: Vec<String>,
}

impl Project {
    fn new(source: &Path, options: &Options, slices: usize) -> Result<Self> {
        let names = Vec::from_iter((0..slices).map(|number| format!("s{number}")));
        let this = Self { top: tempfile::tempdir()?, names };
        let clone = r#"git clone -q "$0" . && git switch -qC main &&
            git config user.name Bench && git config user.email bench@example.com"#;
        fs::create_dir(this.file("repo"))?;
        this.time("sh", &["-c", clone, &source.to_string_lossy()])?;
        slicetree::init(&this.file("repo/starter.toml"))?;
        let mut plan: Value = toml::from_str(&fs::read_to_string(this.file("repo/starter.toml"))?)?;
        fs::remove_file(this.file("repo/starter.toml"))?;

        let mut planned = Vec::new();
        for (name, test) in this.names.iter().zip(options.tests.iter().cycle()) {
            let verify = options.verify_one.replace("{}", test);
            fs::write(this.file(&format!("verify.{name}")), &verify)?;
            planned.push(json!({"name": name, "files": format!("{name}.txt"), "verify": verify}));
        }
        plan["slice"] = planned.into();
        plan["name"] = "r".into();
        plan["command"] = "echo $SLICETREE_ROUND >> $SLICETREE_SLICE.txt".into();
        options.verify.iter().for_each(|verify| plan["verify"] = verify.as_str().into());
        let setup = plan["setup"]["run"].as_str().ok_or("`init` found no setup with inputs")?;
        fs::write(this.file("setup"), setup)?;
        fs::write(this.file("verify"), plan["verify"].as_str().ok_or("give `--verify`")?)?;
        fs::write(this.file("script"), include_str!("contestants/whole_run.sh"))?;
        fs::write(this.file("plan.json"), plan.to_string())?;
        rustix::fs::sync();
        Ok(this)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.top.path().join(name)
    }

    fn time(&self, program: &str, args: &[&str]) -> Result<f64> {
        let mut command = Command::new(program);
        command.args(args).current_dir(self.file("repo")).env("SLICES", self.names.join(" "));
        command.env("CORES", std::thread::available_parallelism()?.to_string());
        Ok(timing::measure(vec![command])?.wall)
    }

    fn slicetree(&self, args: &[&str]) -> Result<f64> {
        self.time(env!("CARGO_BIN_EXE_slicetree"), args)
    }

    fn require_landed(&self) -> Result<()> {
        let has_all = self.names.iter().all(|name| self.file(&format!("repo/{name}.txt")).exists());
        if has_all { Ok(()) } else { Err("some slice did not land".into()) }
    }
}

pub fn compare(source: &Path, options: &Options) -> Result<()> {
    println!("| Slices | Script, s | Floor | `run` | Library | Another round | `merge` after it |");
    println!("|--:|--:|--:|--:|--:|--:|--:|");
    let warm = Project::new(source, options, 0)?;
    warm.time("sh", &["../setup"])?;
    drop(warm);
    for &slices in &options.slices {
        let timed = |contestant: &dyn Fn(&Project) -> Result<f64>| -> Result<f64> {
            let project = Project::new(source, options, slices)?;
            contestant(&project).and_then(|wall| project.require_landed().map(|()| wall))
        };
        let script = timed(&|it| it.time("sh", &[&it.file("script").to_string_lossy(), "all"]))?;
        let shared = Project::new(source, options, slices)?;
        let floor = shared
            .time("env", &["FLOOR=all", "sh", &shared.file("script").to_string_lossy(), "all"])?;
        drop(shared);
        let library = timed(&|it| {
            let (plan, began) = (Plan::load(&it.file("plan.json"))?, Instant::now());
            Coordinator::discover(it.file("repo"))?.run(Some(&plan), &RunOptions::default())?;
            let wall = began.elapsed().as_secs_f64();
            it.slicetree(&["clean"]).map(|_| wall)
        })?;

        // The round in between changes nothing that the merge has to do.
        let reviewed = Project::new(source, options, slices)?;
        let until_merge = reviewed.slicetree(&["run", "../plan.json", "--no-merge"])?;
        let round = reviewed.slicetree(&["run", "--slice", "s0", "--no-merge"])?;
        let merge = reviewed.slicetree(&["merge"])?;
        reviewed.require_landed()?;
        let run = until_merge + merge;
        println!(
            "| {slices} | {script:.1} | {floor:.1} | {run:.1} ({:.2}x) | {library:.1} | {round:.1} | {merge:.2} |",
            script / run
        );
    }
    Ok(())
}
