//! Starting git: in a known repository, with its messages in English.
//!
//! Filters, merge drivers and hooks inherit its environment, so that stays the user's otherwise.

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use bstr::{BString, ByteSlice};

use super::Oid;
use crate::error::{At, Error, Result};
use crate::process::{self, Cancel, environment};
use crate::system::files::{self, as_path};
use crate::system::{both, disk};

/// Settings under which git flushes the objects, refs and indexes that it writes.
pub(super) const FLUSHED: [&str; 2] = ["-c", "core.fsync=all"];

/// How long a call that runs a hook may take, and what else ends it.
pub(crate) type Limit<'a> = (Option<Duration>, &'a Cancel);

/// One call of git.
pub(super) struct Git {
    pub command: Command,
    name: String,
    input: Option<Vec<u8>>,
}

impl Git {
    /// A call that finds its repository from `dir`. `args` may begin with `-c` settings.
    pub fn new(dir: &Path, args: &[&str]) -> Self {
        Self::after(Vec::new(), dir, args)
    }

    /// As [`new`](Self::new), with `options` of git itself first.
    pub fn after(options: Vec<OsString>, dir: &Path, args: &[&str]) -> Self {
        let mut command = Command::new("git");
        environment::forget_repository(&mut command);
        command.current_dir(dir).args(options).args(args).stdin(Stdio::null());
        command.env("LANGUAGE", "en");
        if std::env::var_os("GIT_TERMINAL_PROMPT").is_none() {
            command.env("GIT_TERMINAL_PROMPT", "0");
        }
        let verb = args.iter().find(|arg| !arg.starts_with('-') && !arg.contains('='));
        Self { command, name: format!("git {}", verb.unwrap_or(&"")), input: None }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args<S: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = S>) -> Self {
        self.command.args(args);
        self
    }

    pub fn ids(self, ids: impl IntoIterator<Item = Oid>) -> Self {
        self.args(ids.into_iter().map(String::from))
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    /// Makes its pathspecs mean just what they say.
    pub fn plain_pathspecs(mut self) -> Self {
        for kind in ["LITERAL", "GLOB", "NOGLOB", "ICASE"] {
            self.command.env_remove(format!("GIT_{kind}_PATHSPECS"));
        }
        self
    }

    /// Gives paths on standard input, as `-z --stdin` reads them.
    pub fn paths<P: AsRef<[u8]>>(self, paths: impl IntoIterator<Item = P>) -> Self {
        let mut input = Vec::new();
        for path in paths {
            input.extend(path.as_ref());
            input.push(0);
        }
        self.input(input)
    }

    /// Runs it, and fails unless its exit status is one of `expected`.
    pub fn output(mut self, expected: &[i32]) -> Result<Output> {
        if self.input.is_some() {
            self.command.stdin(Stdio::piped());
        }
        let mut child =
            self.command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().at(&self.name)?;
        let output = match self.input.take().zip(child.stdin.take()) {
            // If git stops reading, its exit status says why.
            Some((input, mut pipe)) => {
                both(|| child.wait_with_output(), move || pipe.write_all(&input)).0
            }
            None => child.wait_with_output(),
        };
        flush_reftables(self.flushed_git_dir())?;
        Self::expect(self.name.clone(), output.at(&self.name)?, expected)
    }

    /// As [`output`](Self::output), for a call with no input. It has a `limit` if it runs a hook.
    pub fn output_within(self, expected: &[i32], limit: Option<Limit<'_>>) -> Result<Output> {
        let Some((timeout, cancel)) = limit else { return self.output(expected) };
        let git_dir = self.flushed_git_dir();
        let output = process::output_within(self.command, timeout, cancel)?;
        flush_reftables(git_dir)?;
        match output {
            Some(output) => Self::expect(self.name, output, expected),
            None => cancel
                .check()
                .and(Err(Error::git(self.name, "a hook was stopped at the plan's `timeout`"))),
        }
    }

    /// Its git directory, if it was told to flush what it writes there.
    fn flushed_git_dir(&self) -> Option<PathBuf> {
        self.command.get_args().find(|arg| arg.as_encoded_bytes().starts_with(b"core.fsync="))?;
        self.command.get_envs().find(|(name, _)| *name == "GIT_DIR")?.1.map(Into::into)
    }

    fn expect(name: String, output: Output, expected: &[i32]) -> Result<Output> {
        if output.status.code().is_some_and(|code| expected.contains(&code)) {
            return Ok(output);
        }
        Err(match output.stderr.trim() {
            [] => Error::git(name, output.status),
            said => Error::git(name, said.as_bstr()),
        })
    }

    pub fn run(self) -> Result<Vec<u8>> {
        Ok(self.output(&[0])?.stdout)
    }

    /// Runs a call that converts files. Unless a filter is `required`, git only complains of its
    /// failure and goes on with the unconverted text, and nobody is here to read the complaint.
    pub fn run_filters(self) -> Result<()> {
        let name = self.name.clone();
        let said = self.output(&[0])?.stderr;
        let is_failure = |line: &[u8]| {
            line.starts_with(b"error: ")
                && (line.contains_str("external filter") || line.contains_str("subprocess"))
        };
        if said.lines().any(is_failure) {
            return Err(Error::git(name, said.trim().as_bstr()));
        }
        Ok(())
    }

    /// The output of a question to which exit status 1 means "no".
    pub fn ask(self) -> Result<Option<Vec<u8>>> {
        let output = self.output(&[0, 1])?;
        Ok(output.status.success().then_some(output.stdout))
    }

    pub fn id(self) -> Result<Oid> {
        Oid::parse(&self.run()?)
    }

    pub fn ask_id(self) -> Result<Option<Oid>> {
        self.ask()?.map(|hex| Oid::parse(&hex)).transpose()
    }

    pub fn id_lines(self) -> Result<Vec<Oid>> {
        self.run()?.lines().map(Oid::parse).collect()
    }
}

/// Git flushes a table before it writes the table's footer, without which no ref can be read.
fn flush_reftables(git_dir: Option<PathBuf>) -> Result<()> {
    let Some(git_dir) = git_dir.filter(|dir| dir.join("reftable").is_dir()) else { return Ok(()) };
    let common =
        git_dir.join(as_path(&files::read_line(&git_dir.join("commondir"))?.unwrap_or_default()));
    let [own, shared] = [git_dir, common].map(|dir| files::children(&dir.join("reftable")));
    disk::flush(&[own?, shared?].concat())
}

/// The fields of `-z` output.
pub(super) fn fields(output: &[u8]) -> Vec<BString> {
    output.split_str("\0").filter(|field| !field.is_empty()).map(BString::from).collect()
}

pub(super) fn require_version(dir: &Path, oldest: (u32, u32)) -> Result<()> {
    let said = Git::new(dir, &["version"]).run()?;
    let said = said.to_str_lossy();
    let version = said.split_whitespace().nth(2).unwrap_or_default();
    let mut numbers = version.split('.').map(|number| number.parse().unwrap_or(0));
    let found = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
    if found < oldest { Err(Error::OldGit(version.into())) } else { Ok(()) }
}
