//! Replays a repository's commits through the search for weakened tests, and prints each finding.
//! docs/tests.md gives the method.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use clap::Parser;
use slicetree::contract::{Source, weakened_tests};

#[derive(Parser)]
struct Options {
    #[arg(default_value = env!("CARGO_MANIFEST_DIR"))]
    repo: PathBuf,
    /// How many commits to replay, newest first
    #[arg(long, default_value_t = 100)]
    commits: usize,
    /// How many commits to pass over first
    #[arg(long, default_value_t = 0)]
    skip: usize,
    /// Take only commits that delete a line from a path with "test" or "spec" in it
    #[arg(long)]
    touching_tests: bool,
    /// Cargo passes this when it runs benchmarks, and not when it only builds them as tests
    #[arg(long, hide = true)]
    bench: bool,
}

fn git(repo: &Path, arguments: &[&str]) -> io::Result<Vec<u8>> {
    let output = Command::new("git").arg("-C").arg(repo).args(arguments).output()?;
    if !output.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr)));
    }
    Ok(output.stdout)
}

fn git_text(repo: &Path, arguments: &[&str]) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&git(repo, arguments)?).into_owned())
}

struct Tree<'a> {
    repo: &'a Path,
    /// The id of each regular file, by path.
    blobs: BTreeMap<String, String>,
}

impl<'a> Tree<'a> {
    fn of(repo: &'a Path, commit: &str) -> io::Result<Self> {
        let listing = git_text(repo, &["ls-tree", "-rz", "--full-tree", commit])?;
        let files = listing.split('\0').filter(|entry| entry.starts_with("100"));
        let blobs = files.filter_map(|entry| {
            let (details, path) = entry.split_once('\t')?;
            Some((path.to_owned(), details.rsplit(' ').next()?.to_owned()))
        });
        Ok(Self { repo, blobs: blobs.collect() })
    }
}

impl Source for Tree<'_> {
    fn id(&self, path: &str) -> io::Result<Option<String>> {
        Ok(self.blobs.get(path).cloned())
    }

    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        self.blobs.get(path).map(|id| git(self.repo, &["cat-file", "blob", id])).transpose()
    }

    fn list(&self, dir: &str) -> io::Result<Vec<String>> {
        let split = self.blobs.keys().map(|path| path.rsplit_once('/').unwrap_or(("", path)));
        Ok(split.filter(|(parent, _)| *parent == dir).map(|(_, name)| name.to_owned()).collect())
    }
}

fn deletes_test_lines(repo: &Path, commit: &str) -> io::Result<bool> {
    let counts = git_text(repo, &["diff-tree", "-r", "--numstat", "--no-commit-id", commit])?;
    Ok(counts.to_lowercase().lines().any(|line| {
        line.split('\t').nth(1) != Some("0") && (line.contains("test") || line.contains("spec"))
    }))
}

fn main() -> io::Result<()> {
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let Options { repo, commits, mut skip, touching_tests, .. } = Options::parse();
    let history = git_text(&repo, &["rev-list", "--no-merges", "--min-parents=1", "HEAD"])?;
    let (mut replayed, mut flagged, mut findings, mut time) = (0, 0, 0, Duration::ZERO);
    for commit in history.lines() {
        if replayed == commits {
            break;
        }
        if touching_tests && !deletes_test_lines(&repo, commit)? {
            continue;
        }
        if skip > 0 {
            skip -= 1;
            continue;
        }
        let (before, after) = (Tree::of(&repo, &format!("{commit}^"))?, Tree::of(&repo, commit)?);
        let added = after.blobs.keys().filter(|path| !before.blobs.contains_key(*path));
        let edited = before.blobs.iter().filter(|(path, id)| after.blobs.get(*path) != Some(id));
        let changed = Vec::from_iter(edited.map(|(path, _)| path).chain(added).cloned());
        let start = Instant::now();
        let found = weakened_tests(&before, &after, &changed)?;
        time += start.elapsed();
        for test in &found {
            let line = test.line.map_or(String::new(), |line| format!(":{line}"));
            let name = test.name.as_deref().unwrap_or("(the whole file)");
            println!("{} {:?} {}{line} {name}", &commit[..10], test.how, test.path);
        }
        replayed += 1;
        flagged += usize::from(!found.is_empty());
        findings += found.len();
    }
    println!("{replayed} commits, {flagged} with findings, {findings} findings, {time:.1?}");
    Ok(())
}
