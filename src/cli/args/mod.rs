//! Every command, with its help. `docs/commands.md` and the man pages are made from this text.

mod global;
mod options;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum, ValueHint};

pub use global::{Format, Global, words};
pub use options::{Merge, PlanArg, Run, StartFlags, Try};

use super::completions;

/// The section that ends a command's help, built at compile time.
macro_rules! examples {
    ($($line:literal),+ $(,)?) => {
        concat!("\x1b[1m\x1b[4mExamples:\x1b[0m", $("\n  ", $line),+)
    };
}

// Declared after the macro, which it uses.
mod claude;
pub use claude::Claude;

/// A git worktree for each coding agent, checked ownership and contracts, and a merge that loses nothing
///
/// A plan divides a task into slices. Each slice owns some files, promises some declarations, and
/// is worked on in a worktree of its own. The results are checked, merged, tested and landed together.
///
/// Exit status: 0 done or passed, 1 findings, 2 could not run, 128+N after signal N.
#[derive(Parser)]
#[command(name = "slicetree", bin_name = "slicetree", version, max_term_width = 100)]
#[command(after_help = examples![
    "slicetree init     # write slices.toml, then edit it",
    "slicetree start    # one worktree per slice; implementers edit them",
    "slicetree merge    # check, test and land, or say why not",
    "slicetree run      # or all of it at once, running each slice's command",
])]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

// Deferred, so that a process builds the arguments of its own command only.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Write a commented starter plan
    ///
    /// It has the setup, verify and regenerate commands that the project's lock files call for: npm,
    /// pnpm, yarn, uv, poetry, Cargo or Go. An existing file is never overwritten.
    #[command(after_help = examples!["slicetree init", "slicetree init plans/search.toml"])]
    Init {
        /// The TOML file to write
        #[arg(default_value = "slices.toml", value_name = "PLAN")]
        path: PathBuf,
    },

    /// Check a plan, and that its slices are disjoint
    ///
    /// Patterns are compared over all possible paths, including files that do not exist yet.
    /// Nothing is changed.
    #[command(after_help = examples!["slicetree validate", "slicetree validate - < plan.json"])]
    Validate(PlanArg),

    /// Create a worktree for each slice
    ///
    /// Validates the plan, then creates the worktree of every ready slice, all or none. Repeating
    /// it gives the same paths and touches no work. In a pipe it prints a line for each worktree:
    /// the slice's name, a tab, and the path.
    #[command(after_help = examples![
        "slicetree start",
        "slicetree start plans/search.toml --base v2.0 --into search",
        "slicetree start | cut -f2    # only the paths",
    ])]
    Start {
        #[command(flatten)]
        plan: PlanArg,
        #[command(flatten)]
        flags: StartFlags,
        /// Create no worktree until one is opened or claimed
        #[arg(long)]
        lazy: bool,
    },

    /// Start, run the implementers, check, test and land
    ///
    /// Runs each slice's `command` in parallel with the brief on standard input, sends findings
    /// back for another round, tests the merged result and lands it. Ctrl-C keeps all work, and
    /// running it again resumes. With `--run` or `--slice` and no PLAN, it resumes the run with
    /// the plan that the run already has.
    #[command(after_help = examples![
        "slicetree run",
        "slicetree run --jobs 4 --no-merge            # stop for a review",
        "slicetree run --slice ui --feedback review.md",
        "slicetree run --events --export out/         # in CI",
    ])]
    Run(Run),

    /// Show where each slice stands
    ///
    /// With several runs active and none chosen, shows them all.
    #[command(after_help = examples![
        "slicetree status",
        "slicetree status -v    # with every changed file",
    ])]
    Status,

    /// Print the output of a slice's commands, by round and step
    ///
    /// With no run active, it is that of the last one.
    #[command(after_help = examples!["slicetree logs ui", "slicetree logs --follow"])]
    Logs {
        /// The slice or attempt [default: all, and the merged result]
        #[arg(add = completions::slices())]
        slice: Option<String>,
        /// Go on printing for as long as a `run` is at work
        #[arg(short, long)]
        follow: bool,
    },

    /// Make one of a slice's competing attempts its work
    ///
    /// What the slice had is saved, and can be chosen again.
    #[command(after_help = examples!["slicetree diff store@2", "slicetree choose store@2"])]
    Choose {
        /// The attempt, as SLICE@NUMBER
        #[arg(add = completions::slices())]
        attempt: String,
    },

    /// End implementers, or the whole run, and keep the work
    ///
    /// With no slice named, a live `run` ends too, with status 2, and `run` resumes it. Otherwise it
    /// goes on with the other slices, and `run --slice` gives a stopped one another round.
    #[command(after_help = examples!["slicetree stop ui", "slicetree stop"])]
    Stop {
        /// The slices whose implementers to end, or the experiments to end [default: all]
        #[arg(value_name = "SLICE", add = completions::slices())]
        slices: Vec<String>,
    },

    /// Print the path of a slice's worktree
    #[command(after_help = examples!["cd \"$(slicetree path store)\""])]
    Path {
        /// The slice
        #[arg(add = completions::slices())]
        slice: String,
    },

    /// Print what slices changed, as a patch
    ///
    /// Includes commits, staged and unstaged edits, and new files. Several slices make one patch
    /// that applies to the target. Attempts and experiments come each in turn.
    #[command(after_help = examples!["slicetree diff store", "slicetree diff --stat"])]
    Diff {
        /// The slices, attempts or experiments [default: all slices]
        #[arg(value_name = "SLICE", add = completions::slices())]
        slices: Vec<String>,
        /// Print only how many lines changed in each file
        #[arg(long)]
        stat: bool,
    },

    /// Print all that a slice's implementer needs to know, as Markdown
    #[command(after_help = examples!["slicetree brief store > brief.md"])]
    Brief {
        /// The slice
        #[arg(add = completions::slices())]
        slice: String,
    },

    /// Check ownership and contracts, and try the merge
    ///
    /// Reports every finding of every slice, and the commit of the trial merge for a reviewer to
    /// read. No worktree or branch changes.
    #[command(after_help = examples![
        "slicetree check",
        "slicetree check store --verify",
        "slicetree check --format markdown > report.md",
    ])]
    Check {
        /// The slices to check [default: all]
        #[arg(value_name = "SLICE", add = completions::slices())]
        slices: Vec<String>,
        /// Also run the verify commands
        #[arg(long)]
        verify: bool,
        /// Verify again what has already passed in this run
        #[arg(long, requires = "verify")]
        fresh: bool,
    },

    /// Check, test and land the slices, then delete their worktrees
    ///
    /// Lands all or nothing. Unchanged slices with no finding are deleted whether or not the rest
    /// lands. Your own uncommitted work stays as it is.
    #[command(after_help = examples![
        "slicetree merge",
        "slicetree merge store ui --dry-run",
        "slicetree merge --partial    # land what passes",
    ])]
    Merge(Merge),

    /// Merge the target into a slice's worktree
    ///
    /// Saves and commits the slice's work first. A conflict is then resolved in the worktree,
    /// with ordinary git. A target that `--into` makes first gets what its starting branch has gained.
    #[command(after_help = examples!["slicetree sync ui", "slicetree sync ui --with store"])]
    Sync {
        /// The slice to bring up to date
        #[arg(add = completions::slices())]
        slice: String,
        /// Also bring in this slice's current work, which never counts as the other's (repeatable)
        #[arg(long, value_name = "OTHER", add = completions::slices())]
        with: Vec<String>,
        /// The branch that the slice is to land on [default: the run's target]
        #[arg(long, value_name = "BRANCH")]
        into: Option<String>,
    },

    /// Give a run an edited plan, keeping all work
    ///
    /// A run keeps its own copy of the plan, so a wider scope, a new slice or a corrected contract
    /// counts only after this.
    #[command(after_help = examples!["slicetree amend", "slicetree amend plans/search.toml"])]
    Amend(PlanArg),

    /// Create the worktree of a waiting or deleted slice
    ///
    /// In a pipe it prints the slice's name, a tab, and the path.
    #[command(after_help = examples!["slicetree open docs"])]
    Open {
        /// The slice
        #[arg(add = completions::slices())]
        slice: String,
    },

    /// Make the current worktree a slice's, and run `setup` in it
    ///
    /// For an agent in a worktree that `claude hook` made. A slice has one claimant at a time; once
    /// that one has stopped, a new claim brings its work along. In a pipe it prints the slice's
    /// name, a tab, and the path.
    #[command(after_help = examples!["slicetree claim store", "slicetree claim store --take-over"])]
    Claim {
        /// The slice
        #[arg(add = completions::slices())]
        slice: String,
        /// Take the slice from a claimant that was interrupted
        #[arg(long)]
        take_over: bool,
    },

    /// Run a command in a slice's worktree, with its environment
    ///
    /// Exits with the command's status.
    #[command(after_help = examples!["slicetree exec store -- npm test"])]
    Exec {
        /// The slice
        #[arg(add = completions::slices())]
        slice: String,
        /// The program and its arguments, which no shell reads
        #[arg(last = true, required = true, value_name = "CMD")]
        command: Vec<OsString>,
    },

    /// Run one experiment in a throw-away worktree, with no plan
    ///
    /// Starts from the checkout as you see it, uncommitted changes included. The worktree is
    /// deleted if the command changes nothing, and else tested and kept to diff, merge or discard.
    /// `status` sets the kept ones side by side. Exits with the command's status if that is not 0.
    #[command(after_help = examples![
        "slicetree try -- cargo clippy --fix",
        "slicetree try --name tidy --frozen src/api/ --verify 'npm test' -- ./refactor.sh",
        "slicetree try --plan slices.toml --score ./measure.sh -- ./refactor.sh",
    ])]
    Try(Try),

    /// Take a slice's result from a branch, worktree or bundle
    ///
    /// The same checks apply as to any other work. The source is never changed or deleted.
    #[command(after_help = examples![
        "slicetree adopt store origin/store-work",
        "slicetree adopt ui ../other-worktree",
    ])]
    Adopt {
        /// The slice
        #[arg(add = completions::slices())]
        slice: String,
        /// A branch, a ref, a worktree's folder or a bundle file
        #[arg(value_hint = ValueHint::AnyPath)]
        source: String,
    },

    /// Delete unchanged worktrees and the leftovers of crashes
    ///
    /// Never deletes work, nor a worktree that a process is using.
    #[command(after_help = examples!["slicetree clean", "slicetree clean --all"])]
    Clean {
        /// Also delete the spares, and unchanged worktrees of agents that never stopped
        #[arg(long)]
        all: bool,
    },

    /// Drop slices, keeping their work recoverable
    ///
    /// Dropping all of them ends the run. `restore` brings a slice back for 14 days.
    #[command(after_help = examples!["slicetree discard ui", "slicetree discard    # end the run"])]
    Discard {
        /// The slices, attempts or experiments to drop [default: all slices]
        #[arg(value_name = "SLICE", add = completions::slices())]
        slices: Vec<String>,
    },

    /// Bring a deleted slice back, or list what can be
    #[command(after_help = examples![
        "slicetree restore       # list, with age and size",
        "slicetree restore ui",
    ])]
    Restore {
        /// A slice's name for its latest save, or an id from the list
        #[arg(add = completions::saves())]
        slice: Option<String>,
    },

    /// Take back the last landing, and bring its slices back
    ///
    /// Refuses, and names the alternative, if that would drop later commits or edits.
    #[command(after_help = examples!["slicetree undo"])]
    Undo,

    /// Use Claude Code's subagents as implementers
    ///
    /// After one `install`, subagents with worktree isolation start from the run's base, are
    /// stopped when they write outside their slice, and are sent back when a check fails.
    #[command(subcommand, after_help = examples!["slicetree claude install"])]
    Claude(Claude),

    /// Print public declarations as contracts, ready to paste into a plan
    ///
    /// Folders are searched for source files, leaving out what git ignores.
    #[command(after_help = examples![
        "slicetree signatures src/store/tasks.ts",
        "slicetree signatures src/api/ >> slices.toml",
    ])]
    Signatures {
        /// Source files or folders
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
    },

    /// Print the JSON Schema of plans or of reports
    #[command(after_help = examples!["slicetree schema plan > slices.schema.json"])]
    Schema {
        /// What the schema describes
        #[arg(value_name = "OF")]
        subject: Subject,
    },

    /// Print the script that completes commands, slices and runs in a shell
    ///
    /// Load it when the shell starts, so that it always matches the installed version.
    #[command(after_help = examples![
        "source <(slicetree completions bash)    # in ~/.bashrc",
        "source <(slicetree completions zsh)     # in ~/.zshrc",
        "slicetree completions fish | source     # in config.fish",
    ])]
    Completions {
        /// The shell
        #[arg(value_parser = completions::shell_names())]
        shell: String,
    },

    /// Write the man pages into a folder
    #[command(after_help = examples!["slicetree man ~/.local/share/man/man1"])]
    Man {
        /// The folder, created if missing
        #[arg(value_name = "DIR", value_hint = ValueHint::DirPath)]
        folder: PathBuf,
    },
}

/// What a JSON Schema describes.
#[derive(Clone, Copy, ValueEnum)]
pub enum Subject {
    Plan,
    Report,
}
