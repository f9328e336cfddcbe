//! The environment of a command in a worktree: nothing in it may lead back to the code or the
//! build output of the user's checkout, or tests would pass on the wrong code.

mod tools;
mod twins;

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::process::Command;

use bstr::ByteSlice;

use super::WorktreeMeta;
use super::role::Role;
use crate::error::{At, Result};
use crate::git::{Checkout, Repo};
use crate::process::environment::{
    active_virtualenvs, editable_installs, forget_repository, search_path,
};
use crate::system::files::{self, as_bytes, as_path};
use twins::Twins;

/// Lists of folders in which code is looked for.
const SEARCH_PATHS: [&str; 7] =
    ["PATH", "PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH", "CLASSPATH", "RUBYLIB", "PERL5LIB"];
/// These describe the user and the session, even where they name a place in the checkout.
const KEPT: [&str; 6] = ["HOME", "TMPDIR", "TMP", "TEMP", "SHELL", "_"];
const KEPT_PREFIXES: [&str; 4] = ["SLICETREE_", "GIT_", "XDG_", "DIRENV_"];
/// What stands around a path in a list, a command line or a URL.
const SEPARATORS: &[u8] = b" \t\n:;,=?'\"";

/// Makes `command` run in `worktree` and find there what it would have found in `checkout`.
pub(crate) fn redirect(
    command: &mut Command,
    repo: &Repo,
    checkout: &Checkout,
    worktree: &Checkout,
    meta: &WorktreeMeta,
) -> Result<()> {
    let twins = Twins::new(repo, checkout, worktree);
    for (name, value) in env::vars_os() {
        let text = name.to_string_lossy();
        let is_kept = KEPT.contains(&&*text) || KEPT_PREFIXES.iter().any(|it| text.starts_with(it));
        if !is_kept && !SEARCH_PATHS.contains(&&*text) {
            let redirected = OsString::from_vec(with_twins(&twins, value.as_bytes())?);
            command.envs((redirected != value).then_some((name, redirected)));
        }
    }
    for name in SEARCH_PATHS {
        let entries = search_entries(&twins, name)?;
        if entries != search_path(name) {
            let joined = env::join_paths(entries).map_err(std::io::Error::other);
            command.env(name, joined.at(&worktree.root)?);
        }
    }
    tools::separate(command, &twins, worktree, meta);
    forget_repository(command);
    command.current_dir(&worktree.root).env("PWD", &worktree.root);
    Ok(())
}

/// A search path, with the worktree in the place of the checkout.
fn search_entries(twins: &Twins<'_>, name: &str) -> Result<Vec<PathBuf>> {
    let mut entries = Vec::new();
    for entry in search_path(name) {
        let Some(twin) = twins.of(&entry) else {
            entries.push(entry);
            continue;
        };
        let stays = match twin.role()? {
            // It holds tools. The project's own code in it is redirected below.
            Role::Virtualenv => true,
            Role::Other => twin.is_in_home(),
            _ => false,
        };
        entries.push(twin.path);
        entries.extend(stays.then_some(entry));
    }
    // `PYTHONPATH` is searched before the editable installs.
    if name == "PYTHONPATH" {
        for environment in active_virtualenvs() {
            for python in files::children(&environment.join("lib"))? {
                let installs = editable_installs(&python.join("site-packages"))?;
                entries.extend(installs.iter().filter_map(|(_, dir)| Some(twins.of(dir)?.path)));
            }
        }
    }
    Ok(entries)
}

/// `value` with each path in it that is due replaced by its twin.
fn with_twins(twins: &Twins<'_>, value: &[u8]) -> Result<Vec<u8>> {
    let (mut result, mut at) = (Vec::new(), 0);
    while at < value.len() {
        let (before, rest) = value.split_at(at);
        let is_path = rest[0] == b'/' && rest.get(1) != Some(&b'/') && may_precede_path(before);
        let word = if is_path { leading_path(twins, rest) } else { &rest[..1] };
        match twins.of(as_path(word)).filter(|_| is_path) {
            Some(twin) if twin.is_due()? => {
                result.extend(as_bytes(&twin.path));
                result.extend(word.ends_with(b"/").then_some(b'/'));
            }
            _ => result.extend(word),
        }
        at += word.len();
    }
    Ok(result)
}

/// Whether a slash after this text begins an absolute path, as in `-I/x` and `file:///x`.
fn may_precede_path(text: &[u8]) -> bool {
    let word = &text[text.rfind_byteset(SEPARATORS).map_or(0, |at| at + 1)..];
    matches!(word, [] | [b'-', _] | b"-isystem" | b"@" | b"//" | b"///")
}

/// The path with which `text` begins. It may have separators in it.
fn leading_path<'t>(twins: &Twins<'_>, text: &'t [u8]) -> &'t [u8] {
    let root = twins.root_length(text);
    let up_to =
        |ends: &[u8]| &text[..text[root..].find_byteset(ends).map_or(text.len(), |at| root + at)];
    let (entry, word) = (up_to(b":"), up_to(SEPARATORS));
    if entry != word && as_path(entry).exists() { entry } else { word }
}
