//! The commands under `slicetree claude`.

use clap::Subcommand;

#[derive(Subcommand)]
pub enum Claude {
    /// Add the hooks, the implementer agent and the skill to this project
    ///
    /// Writes under `.claude/` at the top of the checkout. Your settings and hooks stay as they
    /// are, and repeating it changes nothing.
    #[command(after_help = examples!["slicetree claude install", "slicetree claude install --local"])]
    Install {
        /// Put the hooks in settings.local.json, which is yours alone
        #[arg(long)]
        local: bool,
    },

    /// Take out what `install` added
    ///
    /// An agent or a skill that you edited stays, and so does every run and worktree.
    #[command(after_help = examples!["slicetree claude uninstall"])]
    Uninstall,

    /// Answer one of Claude Code's hooks, given as JSON on standard input
    ///
    /// Claude Code runs this. Its output and exit status are what that client expects, whatever
    /// the global options say: 2 blocks a write or a stop, and 1 is a failure that blocks neither.
    #[command(after_help = examples!["slicetree claude hook < payload.json"])]
    Hook,
}
