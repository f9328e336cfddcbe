//! The options of the operations. Each type starts from `default()`, and may gain fields.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::plan::Plan;

/// Declares a type of options, with a public field and a setter of the same name for each.
macro_rules! options {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default)]
        #[non_exhaustive]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl $name {
            $($(#[$field_doc])*
            #[must_use]
            pub fn $field(mut self, $field: impl Into<$type>) -> Self {
                self.$field = $field.into();
                self
            })*
        }
    };
}

options! {
    /// How a run begins.
    StartOptions {
        /// The revision that slices start from, instead of `HEAD`.
        base: Option<String>,
        /// The branch that results land on, instead of the current one. It is created if missing.
        into: Option<String>,
        /// Create each worktree only when its slice is opened, claimed or run.
        lazy: bool,
        /// Start from the working files as they are. The result then lands uncommitted.
        with_uncommitted: bool,
    }
}

options! {
    /// What to check.
    CheckOptions {
        /// The slices to check, each on its own snapshot. If empty, the merge of all is checked.
        slices: Vec<String>,
        /// Also run the verify commands.
        verify: bool,
        /// Verify again what has already passed in this run.
        fresh: bool,
    }
}

options! {
    /// What to merge, and how.
    ///
    /// ```
    /// let options = slicetree::MergeOptions::default().dry_run(true).slices(["ui".to_owned()]);
    /// assert!(options.dry_run && !options.partial);
    /// ```
    MergeOptions {
        /// The slices to land, with those they come after or use. If empty, all.
        slices: Vec<String>,
        /// Do everything up to the landing, hooks and verify included, and stop there.
        dry_run: bool,
        /// Land the slices that pass, even if others do not.
        partial: bool,
        /// Leave the result as staged changes in the checkout.
        no_commit: bool,
        /// Leave out changes to files that a slice does not own. They stay recoverable.
        drop_outside: bool,
        /// Skip the commit hooks that `git commit --no-verify` skips.
        no_hooks: bool,
        /// Verify again what has already passed in this run.
        fresh: bool,
        /// The branch to land on, instead of the run's target. It is created if missing.
        into: Option<String>,
    }
}

options! {
    /// How a plan is run.
    RunOptions {
        /// How the run begins. An active run that began in another way is refused.
        start: StartOptions,
        /// How many slices are worked on at once. The default is 20.
        jobs: Option<NonZeroUsize>,
        /// Stop before landing, for review.
        no_merge: bool,
        /// Land the slices that pass, even if others do not.
        partial: bool,
        /// Leave the result as staged changes in the checkout.
        no_commit: bool,
        /// Leave out changes to files that a slice does not own. They stay recoverable.
        drop_outside: bool,
        /// Skip the commit hooks that `git commit --no-verify` skips.
        no_hooks: bool,
        /// Verify again what has already passed in this run.
        fresh: bool,
        /// Slices that get another round although they have finished.
        slices: Vec<String>,
        /// What the briefs of `slices` tell them. With no slice, it is refused.
        feedback: Option<String>,
        /// A folder that gets the report, the logs and a bundle of the work, on failure too.
        export: Option<PathBuf>,
    }
}

options! {
    /// How an experiment is set up.
    TryOptions {
        /// The name of its run and of its one slice. By default a new one is made up.
        name: Option<String>,
        /// Patterns of the paths whose public declarations must survive, from the folder that the
        /// coordinator was found from.
        frozen: Vec<String>,
        /// A shell command that prepares its worktree.
        setup: Option<String>,
        /// A shell command that must pass on its work.
        verify: Option<String>,
        /// A shell command whose last line is a number that rates its work.
        score: Option<String>,
        /// A plan whose commands and `frozen` hold, where these options do not replace them.
        plan: Option<Plan>,
        /// The message of the commit that lands it.
        message: Option<String>,
        /// It may delete or skip existing tests.
        removes_tests: bool,
        /// The revision to start from, instead of the checkout with its uncommitted changes.
        base: Option<String>,
        /// Send the command's standard output to standard error.
        stdout_to_stderr: bool,
    }
}

options! {
    /// How a slice is claimed.
    ClaimOptions {
        /// Take the slice from a claimant that never said that it stopped, because it was killed.
        take_over: bool,
    }
}

options! {
    /// The form of a diff.
    DiffOptions {
        /// Give a summary for each file instead of a patch.
        stat: bool,
        /// Colour it for a terminal.
        color: bool,
    }
}

impl RunOptions {
    /// Whether it says more than which slices get another round, and why.
    pub(crate) fn steers_whole_run(&self) -> bool {
        let Self {
            start: _,
            slices: _,
            feedback: _,
            jobs,
            export,
            no_merge,
            partial,
            no_commit,
            drop_outside,
            no_hooks,
            fresh,
        } = self;
        jobs.is_some()
            || export.is_some()
            || [no_merge, partial, no_commit, drop_outside, no_hooks, fresh].contains(&&true)
    }

    /// The merge that ends the run.
    pub(crate) fn merge(&self) -> MergeOptions {
        let Self { partial, no_commit, drop_outside, no_hooks, no_merge: dry_run, .. } = *self;
        MergeOptions { partial, no_commit, drop_outside, no_hooks, dry_run, ..Default::default() }
    }
}
