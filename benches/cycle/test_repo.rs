//! One contestant's own clone, and the edits that every contestant gets.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A clone at `<top>/repo`, with a plan for the run `r` at `<top>/plan.json`.
pub struct TestRepo {
    top: PathBuf,
    /// Each slice's name and the ten files that it owns.
    pub slices: Vec<(String, Vec<String>)>,
}

impl TestRepo {
    pub fn new(top: &Path, source: &Path, slices: usize) -> Result<Self> {
        let mut repo = Self::empty(top)?;
        // Git trusts a file's times only once its index is a second newer.
        let clone = r#"git clone -q "$0" . && git switch -qC main && git remote remove origin && sleep 1.1 && git status"#;
        repo.output_of("sh", &["-c", clone, &source.to_string_lossy()])?;
        let listing =
            repo.output_of("git", &["ls-files", "-z", "--format=%(objectmode) %(path)"])?;
        let is_plain = |path: &&str| {
            !path.starts_with('.')
                && !path.contains("/.")
                && path.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
        };
        let files: Vec<_> = listing
            .split('\0')
            .filter_map(|line| line.strip_prefix("100644 "))
            .filter(is_plain)
            .collect();
        if files.len() < slices * 10 {
            return Err(
                format!("{slices} slices need a repository of {} files", slices * 10).into()
            );
        }
        for (slice, share) in files.chunks(files.len() / slices).take(slices).enumerate() {
            repo.slices.push((
                format!("s{slice}"),
                share.iter().step_by(share.len() / 10).take(10).map(|&path| path.into()).collect(),
            ));
        }
        let planned: Vec<_> = repo
            .slices
            .iter()
            .map(|(name, files)| serde_json::json!({"name": name, "files": files}))
            .collect();
        fs::write(
            top.join("plan.json"),
            serde_json::json!({"name": "r", "slice": planned}).to_string(),
        )?;
        Ok(repo)
    }

    fn empty(top: &Path) -> Result<Self> {
        fs::create_dir_all(top.join("repo"))?;
        fs::write(
            top.join(".gitconfig"),
            "[user]\nname = Bench\nemail = bench@example.com\n[maintenance]\nauto = false\n[gc]\nauto = 0\n",
        )?;
        Ok(Self { top: top.into(), slices: Vec::new() })
    }

    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let names: Vec<_> = self.slices.iter().map(|(name, _)| name.as_str()).collect();
        let mut command = Command::new(program);
        command.args(args).current_dir(self.checkout()).stdin(Stdio::null()).env_clear();
        command
            .env("PATH", std::env::var_os("PATH").unwrap_or_default())
            .env("HOME", &self.top)
            .env("GIT_CONFIG_NOSYSTEM", "1");
        command
            .env("SLICES", names.join(" "))
            .env("CORES", std::thread::available_parallelism().map_or(1, usize::from).to_string());
        command
    }

    pub fn slicetree(&self, args: &[&str]) -> Command {
        self.command(env!("CARGO_BIN_EXE_slicetree"), args)
    }

    fn output_of(&self, program: &str, args: &[&str]) -> Result<String> {
        let output = self.command(program, args).output()?;
        if !output.status.success() {
            return Err(
                format!("{program} {args:?}: {}", String::from_utf8_lossy(&output.stderr)).into()
            );
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    pub fn checkout(&self) -> PathBuf {
        self.top.join("repo")
    }

    pub fn worktree(&self, slice: &str) -> PathBuf {
        self.top.join(format!("repo.r.{slice}"))
    }

    /// Adds a line to each file of three slices in four.
    pub fn edit(&self) -> Result<()> {
        for (_, (slice, files)) in
            self.slices.iter().enumerate().filter(|(position, _)| position % 4 != 3)
        {
            for file in files {
                fs::File::options()
                    .append(true)
                    .open(self.worktree(slice).join(file))?
                    .write_all(b"edited\n")?;
            }
        }
        Ok(())
    }

    /// The tree of `main`, and whatever the checkout has that differs from it.
    pub fn tree_and_status(&self) -> Result<String> {
        self.output_of("sh", &["-c", "git rev-parse 'main^{tree}' && git status --porcelain"])
    }

    /// The bytes in use at and beside the clone.
    pub fn disk_usage(&self) -> Result<u64> {
        Ok(self
            .output_of("du", &["-sk", ".."])?
            .split_whitespace()
            .next()
            .unwrap_or_default()
            .parse::<u64>()?
            * 1024)
    }
}

/// Makes a packed repository of this many source-like files, twenty to a folder.
pub fn generate(top: &Path, files: usize) -> Result<PathBuf> {
    let (repo, checkout) = (TestRepo::empty(top)?, top.join("repo"));
    let mut random = fastrand::Rng::with_seed(1);
    for file in 0..files {
        let dir = checkout.join(format!("d{}/d{}", file / 400, file / 20));
        fs::create_dir_all(&dir)?;
        let text: String = (0..random.usize(10..400))
            .map(|line| format!("let value_{line} = compute({});\n", random.u32(..)))
            .collect();
        fs::write(dir.join(format!("f{file}.txt")), text)?;
    }
    repo.output_of(
        "sh",
        &["-c", "git init -q && git add -A && git commit -qm Generate && git repack -adq"],
    )?;
    Ok(checkout)
}
