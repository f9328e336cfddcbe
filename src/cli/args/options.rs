//! The longer lists of flags, and the library options that they stand for.
//!
//! The structs have no doc comments, because clap would put those in place of a command's help.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, ValueHint};
use slicetree::{MergeOptions, RunOptions, StartOptions, TryOptions};

use crate::cli::completions;

#[derive(Args)]
pub struct PlanArg {
    /// A TOML or JSON file, or `-` for JSON on standard input [default: slices.toml or slices.json,
    /// here or at the top of the checkout]
    #[arg(value_name = "PLAN", value_hint = ValueHint::FilePath)]
    pub file: Option<PathBuf>,
}

#[derive(Args)]
pub struct StartFlags {
    /// The commit that the slices start from [default: HEAD]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// The branch that results land on, created if missing [default: the current one]
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// Let the slices see your uncommitted changes; the result then lands uncommitted
    #[arg(long)]
    with_uncommitted: bool,
}

impl StartFlags {
    pub fn options(self, lazy: bool) -> StartOptions {
        StartOptions::default()
            .base(self.base)
            .into(self.into)
            .with_uncommitted(self.with_uncommitted)
            .lazy(lazy)
    }
}

#[derive(Args)]
struct LandingFlags {
    /// Land the slices that pass; exit 1 if any is held back
    #[arg(long)]
    partial: bool,
    /// Leave the result as uncommitted changes, and end the run
    #[arg(long)]
    no_commit: bool,
    /// Leave out the files that a slice does not own
    #[arg(long)]
    drop_outside: bool,
    /// Skip the commit hooks that `git commit --no-verify` skips
    #[arg(long)]
    no_hooks: bool,
    /// Verify again what has already passed in this run
    #[arg(long)]
    fresh: bool,
}

#[derive(Args)]
pub struct Merge {
    /// The slices to land, with those they use or come after [default: all]
    #[arg(value_name = "SLICE", add = completions::slices())]
    slices: Vec<String>,
    /// Work out the result and report it, but land and delete nothing
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Land on this branch, created if missing [default: the run's target]
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    #[command(flatten)]
    landing: LandingFlags,
}

impl Merge {
    pub fn options(self) -> MergeOptions {
        let LandingFlags { partial, no_commit, drop_outside, no_hooks, fresh } = self.landing;
        let options =
            MergeOptions::default().slices(self.slices).dry_run(self.dry_run).into(self.into);
        options
            .fresh(fresh)
            .partial(partial)
            .no_commit(no_commit)
            .drop_outside(drop_outside)
            .no_hooks(no_hooks)
    }
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub plan: PlanArg,
    /// How many implementers run at once [default: all that are ready, up to 20]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Stop before landing, for a review
    #[arg(long, conflicts_with_all = ["partial", "no_commit"])]
    pub no_merge: bool,
    /// Give this slice another round (repeatable)
    #[arg(long = "slice", value_name = "NAME", add = completions::slices())]
    pub slices: Vec<String>,
    /// Add this file's text to the brief of that round; `-` reads standard input
    #[arg(long, value_name = "FILE", requires = "slices", value_hint = ValueHint::FilePath)]
    pub feedback: Option<PathBuf>,
    /// Stream progress as JSON Lines, and end with the report as one line
    #[arg(long)]
    pub events: bool,
    /// Write the report, the logs and a git bundle into this folder, on failure too
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    export: Option<PathBuf>,
    #[command(flatten)]
    start: StartFlags,
    #[command(flatten)]
    landing: LandingFlags,
}

impl Run {
    /// `feedback` is the text of the file that the flag names.
    pub fn options(self, feedback: Option<String>) -> RunOptions {
        let LandingFlags { partial, no_commit, drop_outside, no_hooks, fresh } = self.landing;
        let options = RunOptions::default()
            .start(self.start.options(false))
            .jobs(self.jobs)
            .export(self.export);
        let options = options.no_merge(self.no_merge).slices(self.slices).feedback(feedback);
        options
            .fresh(fresh)
            .partial(partial)
            .no_commit(no_commit)
            .drop_outside(drop_outside)
            .no_hooks(no_hooks)
    }
}

#[derive(Args)]
pub struct Try {
    /// The name of the run, if the experiment is kept
    #[arg(long)]
    name: Option<String>,
    /// The public declarations at this path, from the current folder, must survive (repeatable)
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath)]
    frozen: Vec<String>,
    /// A shell command that prepares the worktree
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// A shell command that must pass on the result
    #[arg(long, value_name = "CMD")]
    verify: Option<String>,
    /// A shell command whose last line is a number that rates the result
    #[arg(long, value_name = "CMD")]
    score: Option<String>,
    /// Take those commands, and `frozen`, from this plan
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub plan: Option<PathBuf>,
    /// The message of the commit that lands it
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Let it delete or skip existing tests
    #[arg(long)]
    removes_tests: bool,
    /// Start from this commit, without your uncommitted changes
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Start with your uncommitted changes, which is the default
    #[arg(long, conflicts_with = "base")]
    with_uncommitted: bool,
    /// The program and its arguments, which no shell reads
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<OsString>,
}

impl Try {
    pub fn split(self, stdout_to_stderr: bool) -> (Vec<OsString>, TryOptions) {
        let options = TryOptions::default().name(self.name).frozen(self.frozen).base(self.base);
        let options = options.setup(self.setup).verify(self.verify).score(self.score);
        let options = options.message(self.message).removes_tests(self.removes_tests);
        (self.command, options.stdout_to_stderr(stdout_to_stderr))
    }
}
