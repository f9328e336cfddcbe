//! Build tools that would share output, test results or a daemon between checkouts.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::twins::Twins;
use crate::git::Checkout;
use crate::report::quote_path;
use crate::worktree::WorktreeMeta;
use crate::worktree::place::daemon_port;

/// Gives the worktree its own of each. They are in its record, and so go when it does.
pub(super) fn separate(
    command: &mut Command,
    twins: &Twins<'_>,
    worktree: &Checkout,
    meta: &WorktreeMeta,
) {
    for (variable, key) in
        [("CARGO_TARGET_DIR", "target-dir"), ("CARGO_BUILD_BUILD_DIR", "build-dir")]
    {
        if is_cargo_dir_shared(variable, key, &worktree.root) {
            command.env(variable, worktree.git_dir.join("slicetree-build"));
        }
    }
    let own = |name: &str| worktree.git_dir.join("slicetree-tools").join(name);
    let named = |variable| env::var_os(variable).map(PathBuf::from).filter(|it| it.is_absolute());
    if let Some(file) = named("GOWORK") {
        match twins.of(&file) {
            Some(twin) => drop(command.env("GOWORK", twin.path)),
            None if uses_checkout(twins, &file) => drop(command.env("GOWORK", "off")),
            None => {}
        }
    }
    // `uv sync` installs the project there, so whoever synced last would be tested.
    if let Some(dir) = named("UV_PROJECT_ENVIRONMENT").filter(|it| !it.starts_with(&worktree.root))
    {
        let twin = twins.of(&dir).map(|twin| twin.path);
        command.env("UV_PROJECT_ENVIRONMENT", twin.unwrap_or_else(|| own("venv")));
    }
    command
        .env("TURBO_CACHE_DIR", own("turbo"))
        .env("NX_CACHE_DIRECTORY", own("nx"))
        .env("NX_WORKSPACE_DATA_DIRECTORY", own("nx-data"));

    // Through a hard link to a package cache, an edit here would reach every other install.
    if matches!(value(command, "UV_LINK_MODE").to_str(), Some("hardlink" | "symlink"))
        || cfg!(target_os = "linux")
    {
        command.env("UV_LINK_MODE", "copy");
    }
    if worktree.root.join("pnpm-lock.yaml").exists() {
        for prefix in ["npm", "pnpm"] {
            command.env(format!("{prefix}_config_package_import_method"), "clone-or-copy");
        }
    }

    // A daemon can write only where the command that started it can, and ends with its worktree.
    command
        .env("SCCACHE_SERVER_PORT", daemon_port(meta.port).to_string())
        .env_remove("SCCACHE_SERVER_UDS")
        .env("MSBUILDDISABLENODEREUSE", "1")
        .env("UseSharedCompilation", "false");
    let registry = format!("-Dorg.gradle.daemon.registry.base={}", quote_path(&own("gradle")));
    append(command, "GRADLE_OPTS", &registry);

    // A cache knows only some of what a task reads, so its pass may be that of another tree.
    if meta.slice.is_none() {
        command.env("TURBO_FORCE", "true").env("NX_SKIP_NX_CACHE", "true");
        append(command, "GRADLE_OPTS", "-Dorg.gradle.caching=false");
        // The variable hides what `go env -w` has stored.
        if value(command, "GOFLAGS").is_empty() {
            command.envs(stored_go_flags().map(|flags| ("GOFLAGS", flags)));
        }
        append(command, "GOFLAGS", "-count=1");
    }
}

/// What `command` would find in the variable.
fn value(command: &Command, variable: &str) -> OsString {
    match command.get_envs().find(|(name, _)| *name == variable) {
        Some((_, value)) => value.unwrap_or_default().into(),
        None => env::var_os(variable).unwrap_or_default(),
    }
}

fn append(command: &mut Command, variable: &str, option: &str) {
    let mut options = value(command, variable);
    options.push(if options.is_empty() { "" } else { " " });
    options.push(option);
    command.env(variable, options);
}

fn stored_go_flags() -> Option<String> {
    let set = |variable| env::var_os(variable).filter(|it| !it.is_empty()).map(PathBuf::from);
    let settings = if cfg!(target_os = "macos") {
        env::home_dir().map(|home| home.join("Library/Application Support"))
    } else {
        set("XDG_CONFIG_HOME").or_else(|| Some(env::home_dir()?.join(".config")))
    };
    let text = fs::read_to_string(set("GOENV").or_else(|| Some(settings?.join("go/env")))?).ok()?;
    text.lines().find_map(|line| line.strip_prefix("GOFLAGS=")).map(String::from)
}

/// Whether a `go.work` file outside the checkout names a module in it.
fn uses_checkout(twins: &Twins<'_>, file: &Path) -> bool {
    let text = fs::read_to_string(file).unwrap_or_default();
    let mut words = text.split_whitespace().map(|word| word.trim_matches('"'));
    words.any(|word| twins.of(&file.with_file_name(word)).is_some())
}

fn is_cargo_dir_shared(variable: &str, key: &str, worktree: &Path) -> bool {
    let by_config_name = format!("CARGO_BUILD_{}", key.to_uppercase().replace('-', "_"));
    let home = env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cargo")));
    let sets_it = |dir: PathBuf| {
        let config = fs::read_to_string(dir.join("config.toml"))
            .ok()
            .and_then(|text| text.parse::<toml::Table>().ok());
        config
            .is_some_and(|config| config.get("build").is_some_and(|build| build.get(key).is_some()))
    };
    env::var_os(variable).or_else(|| env::var_os(by_config_name)).is_some()
        || worktree.ancestors().skip(1).map(|dir| dir.join(".cargo")).chain(home).any(sets_it)
}
