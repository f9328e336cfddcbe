//! A scratch repository with a clean environment, and the outcome of a command in it.

pub mod mounts;
mod outcome;

use std::ffi::{OsStr, OsString};
use std::fmt::Debug;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

use tempfile::TempDir;

pub use outcome::Outcome;

pub const BINARY: &str = env!("CARGO_BIN_EXE_slicetree");

/// Three slices that own `a/`, `b/` and `c/`, and share `shared.txt`.
pub const PLAN: &str = r#"
name = "r"
shared = ["shared.txt"]

[[slice]]
name = "a"
files = ["a/"]

[[slice]]
name = "b"
files = ["b/"]

[[slice]]
name = "c"
files = ["c/"]
"#;

/// A repository at `<top>/repo` on branch `main`. `HOME` is `<top>/home`, and `slicetree` is on `PATH`.
pub struct Sandbox {
    pub top: PathBuf,
    pub repo: PathBuf,
    /// Added to the environment of every command.
    pub env: Vec<(String, OsString)>,
    _dir: TempDir,
}

impl Sandbox {
    /// With no commit. `init` holds further arguments of `git init`.
    pub fn empty(init: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let top = dir.path().canonicalize().unwrap();
        let sandbox = Self { repo: top.join("repo"), top, env: Vec::new(), _dir: dir };
        let config = "[user]\nname = Test\nemail = test@example.com\n[maintenance]\nauto = false\n[gc]\nauto = 0\n";
        // No test may depend on how full the machine's disk is.
        let reserve = "[slicetree]\nspareMinFree = 0\n";
        // Repositories this small otherwise keep no spares.
        let spares =
            std::env::var_os("SLICETREE_TEST_SPARES").map_or("", |_| "spareMinFiles = 1\n");
        write(&sandbox.top.join("home/.gitconfig"), [config, reserve, spares].concat());
        fs::create_dir(&sandbox.repo).unwrap();
        sandbox.sh(&format!("git init -q -b main {init}"));
        sandbox
    }

    /// With one commit of `a/f.txt`, `b/f.txt`, `c/f.txt`, `shared.txt` (the lines 1 to 9),
    /// `other.txt`, a `.gitignore` of `*.log`, `.env` and `out/`, and `plan` as `slices.toml`.
    pub fn new(plan: &str) -> Self {
        Self::empty("").filled(plan)
    }

    pub fn filled(self, plan: &str) -> Self {
        for name in ["a", "b", "c"] {
            write(&self.repo.join(name).join("f.txt"), format!("{name}\n"));
        }
        write(&self.repo.join("shared.txt"), "1\n2\n3\n4\n5\n6\n7\n8\n9\n");
        write(&self.repo.join("other.txt"), "other\n");
        write(&self.repo.join(".gitignore"), "*.log\n.env\nout/\n");
        write(&self.repo.join("slices.toml"), plan);
        self.sh("git add -A && git commit -qm Start");
        self
    }

    /// As [`Sandbox::new`], after `slicetree start`.
    pub fn started(plan: &str) -> Self {
        let sandbox = Self::new(plan);
        sandbox.json("start").ok();
        sandbox
    }

    /// With the tag-filter example as its one commit.
    pub fn example() -> Self {
        let mut sandbox = Self::empty("");
        let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/tag-filter");
        sandbox.env.extend([
            ("FIXTURE".into(), fixture.clone().into()),
            ("EDITS".into(), fixture.join("edits").into()),
        ]);
        sandbox.sh(r#"cp -R "$FIXTURE/project/." . && git add -A && git commit -qm Start"#);
        sandbox
    }

    /// The worktree of a slice of the run `r`.
    pub fn slice(&self, name: &str) -> PathBuf {
        self.top.join(format!("repo.r.{name}"))
    }

    pub fn command(&self, program: impl AsRef<OsStr>, dir: &Path) -> Command {
        let inherited = std::env::var_os("PATH").unwrap();
        let dirs = [Path::new(BINARY).parent().unwrap().to_owned()]
            .into_iter()
            .chain(std::env::split_paths(&inherited));
        let mut command = Command::new(program);
        command.current_dir(dir).stdin(Stdio::null()).env_clear();
        command.env("PATH", std::env::join_paths(dirs).unwrap()).env("HOME", self.top.join("home"));
        command.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_EDITOR", "true"), ("LC_ALL", "C.UTF-8")]);
        // The example's `verify` runs cargo, and rustup would look for it under the new `HOME`.
        command.envs(option_env!("RUSTUP_HOME").map(|home| ("RUSTUP_HOME", home)));
        command.envs(option_env!("RUSTUP_TOOLCHAIN").map(|name| ("RUSTUP_TOOLCHAIN", name)));
        command.envs(self.env.iter().map(|(name, value)| (name, value)));
        command
    }

    /// Runs a shell script, which may fail.
    pub fn try_sh(&self, dir: &Path, script: &str) -> Outcome {
        Outcome::of(self.command("sh", dir).args(["-ec", script]))
    }

    /// Runs a shell script, which must succeed, and gives its output without the last newlines.
    #[track_caller]
    pub fn sh_in(&self, dir: &Path, script: &str) -> String {
        self.try_sh(dir, script).ok().stdout.trim_end().to_owned()
    }

    /// [`Sandbox::sh_in`] the repository.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.sh_in(&self.repo, script)
    }

    /// [`Sandbox::sh_in`] a slice's worktree.
    #[track_caller]
    pub fn edit(&self, slice: &str, script: &str) -> String {
        self.sh_in(&self.slice(slice), script)
    }

    /// Runs slicetree in the repository. `args` are split as a shell would.
    pub fn run(&self, args: &str) -> Outcome {
        Outcome::of(self.command(BINARY, &self.repo).args(shlex::split(args).unwrap()))
    }

    /// [`Sandbox::run`] with `--json`.
    pub fn json(&self, args: &str) -> Outcome {
        self.run(&format!("--json {args}"))
    }

    /// Installs a hook of the repository.
    pub fn hook(&self, name: &str, script: &str) {
        write_script(&self.repo.join(".git/hooks").join(name), script);
    }

    /// Asserts that no worktree, slice branch or folder of one is left, and that the repository is sound.
    #[track_caller]
    pub fn assert_tidy(&self) {
        assert_eq!(self.sh("git worktree list --porcelain | grep -c '^worktree '"), "1");
        assert_eq!(self.sh("git for-each-ref refs/heads/slices"), "");
        assert_eq!(self.sh("ls -A .. | grep '^repo[.]' || true"), "");
        self.sh("git fsck --strict --no-dangling");
    }
}

/// Tries the cases side by side, each in a thread of its name, so a failure says which it was.
pub fn each<T: Debug + Send>(cases: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    thread::scope(|scope| {
        for case in cases {
            let thread = thread::Builder::new().name(format!("{case:?}"));
            thread.spawn_scoped(scope, || test(case)).unwrap();
        }
    });
}

/// Compiles a C file of the tests, which must give no warning.
pub fn compile(source: &str, options: &[&str]) -> PathBuf {
    let (dir, source) = (
        Path::new(env!("CARGO_TARGET_TMPDIR")),
        Path::new(env!("CARGO_MANIFEST_DIR")).join(source),
    );
    let (built, name) = (tempfile::tempdir_in(dir).unwrap(), source.file_stem().unwrap());
    let mut cc = Command::new("cc");
    cc.args(["-O1", "-Wall", "-Wextra", "-Werror"]).arg(&source).args(options);
    Outcome::of(cc.arg("-o").arg(built.path().join(name))).ok();
    // Another test process may be using the one that is there.
    fs::rename(built.path().join(name), dir.join(name)).unwrap();
    dir.join(name)
}

/// Whether the git on `PATH` is at least 2.`minor`.
pub fn has_git(minor: u32) -> bool {
    let version = Outcome::of(Command::new("git").arg("version")).ok().stdout;
    !version.starts_with("git version 2.")
        || version.split('.').nth(1).unwrap().parse::<u32>().unwrap() >= minor
}

/// Writes a file and the folders that lead to it.
pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// Writes an executable shell script.
pub fn write_script(path: &Path, script: &str) {
    write(path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[track_caller]
pub fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.as_ref().display()))
}

/// Asserts that a file of the project has this content, or with `UPDATE_DOCS` set, makes it so.
#[track_caller]
pub fn assert_current(file: &str, expected: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(file);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        write(&path, expected);
    }
    let diff = similar::TextDiff::from_lines(read(&path), expected).unified_diff().to_string();
    assert!(diff.is_empty(), "{file} is stale; `UPDATE_DOCS=1 cargo test` rewrites it\n{diff}");
}
