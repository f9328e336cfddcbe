//! The command that led to a report. Every slicetree command in a hint is written from it, so
//! following a hint does what was asked for.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::refusal::SAY_SO;
use super::{quote, quote_path};
use crate::options::{CheckOptions, MergeOptions};

#[derive(Clone, Debug, Default)]
pub(crate) struct Invocation {
    /// The value of `-C`.
    pub directory: Option<PathBuf>,
    pub run: String,
    /// Whether commands need `--run`.
    pub names_run: bool,
    /// The branch that the result is for.
    pub target: String,
    /// The plan's file, unless `amend` finds it by itself.
    pub plan_file: Option<PathBuf>,
    /// Whether the run is an experiment, whose plan nobody wrote.
    pub is_experiment: bool,
    pub request: Request,
    pub reader: Reader,
}

/// Whom hints are for.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Reader {
    #[default]
    Owner,
    /// One who may not steer the run. With no slice named, every problem is taken for its own.
    Implementer(Option<String>),
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Request {
    Check(CheckOptions),
    Merge(MergeOptions),
    Run {
        merge: MergeOptions,
        jobs: Option<NonZeroUsize>,
        export: Option<PathBuf>,
    },
    Sync {
        into: Option<String>,
    },
    /// One that neither checks nor lands.
    #[default]
    Other,
}

impl Invocation {
    pub fn with_request(self, request: Request) -> Self {
        let mut this = Self { request, ..self };
        this.target = this.merge_options().into.unwrap_or(this.target);
        this
    }

    /// The same run as an implementer addresses it, from its worktree.
    pub fn for_implementer(&self) -> Self {
        let reader = Reader::Implementer(None);
        Self { directory: None, request: Request::Other, reader, ..self.clone() }
    }

    /// A `hint` that steers the run, or what an implementer is told in its place.
    pub fn for_owner(&self, hint: String) -> String {
        if self.reader == Reader::Owner { hint } else { SAY_SO.into() }
    }

    /// `slicetree`, with the options that come before any command.
    pub fn program(&self) -> String {
        let directory = self.directory.iter().map(|dir| format!(" -C {}", quote_path(dir)));
        let run = self.names_run.then(|| format!(" --run {}", quote(&self.run)));
        format!("slicetree{}", directory.chain(run).collect::<String>())
    }

    /// A command such as `open` or `discard`, with its one argument.
    pub fn on(&self, command: &str, argument: &str) -> String {
        format!("{} {command} {}", self.program(), quote(argument))
    }

    pub fn amend(&self) -> String {
        let file = self.plan_file.as_ref().map(|file| format!(" {}", quote_path(file)));
        format!("{} amend{}", self.program(), file.unwrap_or_default())
    }

    pub fn sync(&self, slice: &str, with: &[String]) -> String {
        let into = self.merge_options().into;
        self.on("sync", slice) + &values("--with ", with) + &values("--into ", into)
    }

    /// The merge that was asked for. A command that lands nothing asks for a dry run.
    pub fn merge_options(&self) -> MergeOptions {
        match &self.request {
            Request::Merge(merge) | Request::Run { merge, .. } => merge.clone(),
            Request::Check(check) => {
                MergeOptions::default().slices(check.slices.clone()).dry_run(true)
            }
            Request::Sync { into } => MergeOptions::default().into(into.clone()).dry_run(true),
            Request::Other => MergeOptions::default().dry_run(true),
        }
    }

    pub fn merge(&self, options: &MergeOptions) -> String {
        let dry_run = if options.dry_run { " --dry-run" } else { "" };
        let (slices, into) = (values("", &options.slices), values("--into ", &options.into));
        format!("{} merge{slices}{dry_run}{into}{}", self.program(), landing_flags(options))
    }

    /// The command to repeat once a problem is mended by hand.
    pub fn retry(&self) -> Option<String> {
        match &self.request {
            Request::Check(CheckOptions { slices, verify, .. }) => {
                let verify = if *verify { " --verify" } else { "" };
                Some(format!("{} check{}{verify}", self.program(), values("", slices)))
            }
            Request::Merge(merge) | Request::Run { merge, .. } => Some(self.merge(merge)),
            Request::Sync { .. } | Request::Other => None,
        }
    }

    /// The command that resumes the run. It names the run, or the default plan would be taken.
    pub fn resume(&self) -> String {
        let mut merge = self.merge_options();
        let mut line = Self { names_run: true, ..self.clone() }.program() + " run";
        // `run` lands every slice on the run's target, so anything else stops short of that.
        if merge.dry_run || merge.into.is_some() || !merge.slices.is_empty() {
            (merge.partial, merge.no_commit) = (false, false);
            line += " --no-merge";
        }
        line += &landing_flags(&merge);
        if let Request::Run { jobs, export, .. } = &self.request {
            line += &values("--jobs ", jobs.map(|jobs| jobs.to_string()));
            line.extend(export.iter().map(|dir| format!(" --export {}", quote_path(dir))));
        }
        line
    }
}

fn landing_flags(options: &MergeOptions) -> String {
    let flags = [
        (options.partial, " --partial"),
        (options.no_commit, " --no-commit"),
        (options.drop_outside, " --drop-outside"),
        (options.no_hooks, " --no-hooks"),
    ];
    flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).collect()
}

fn values<T: AsRef<[u8]>>(option: &str, values: impl IntoIterator<Item = T>) -> String {
    values.into_iter().map(|value| format!(" {option}{}", quote(value))).collect()
}
