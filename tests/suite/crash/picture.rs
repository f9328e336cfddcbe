//! What a user would see of a repository and its worktrees, in a form that can be compared.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::common::Sandbox;

pub type Files = BTreeMap<PathBuf, String>;

/// The files and links below `root`, outside the folders that `skips` accepts.
fn walk(root: &Path, skips: impl Fn(&Path) -> bool) -> impl Iterator<Item = DirEntry> {
    let walk = WalkDir::new(root).into_iter();
    // The trash is emptied in the background, so what cannot be read is passed over.
    walk.filter_entry(move |entry| !skips(entry.path()))
        .flatten()
        .filter(|entry| !entry.file_type().is_dir())
}

fn text_of(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// The working files of a checkout, ignored ones included.
pub fn files(root: &Path) -> Files {
    let describe = |entry: DirEntry| {
        let mode = fs::symlink_metadata(entry.path()).unwrap().permissions().mode();
        let content = fs::read_link(entry.path())
            .map_or_else(|_| text_of(entry.path()), |to| to.display().to_string());
        let path = entry.path().strip_prefix(root).unwrap();
        (path.to_owned(), format!("{mode:o} {content:?}"))
    };
    walk(root, |path| path.ends_with(".git")).map(describe).collect()
}

/// The `HEAD`, index and files of one checkout. Its branch is left out.
pub fn of_checkout(sandbox: &Sandbox, root: &Path) -> String {
    let status = "git --no-optional-locks status --porcelain=v2 --branch";
    let status = sandbox.sh_in(root, status);
    let status = status.lines().filter(|line| !line.contains("branch.head"));
    let files = files(root).into_iter();
    let files = files.map(|(path, content)| format!("{} {content}", path.display()));
    let lines: Vec<_> = status.map(String::from).chain(files).collect();
    lines.join("\n")
}

/// The branches, the active runs, and every worktree with all that is in it.
pub fn of_all(sandbox: &Sandbox) -> String {
    let mut picture = sandbox.sh(
        "git for-each-ref refs/heads; git worktree list --porcelain; ls .git/slicetree/runs || :",
    );
    let roots = picture.lines().filter_map(|line| line.strip_prefix("worktree "));
    for root in roots.map(PathBuf::from).collect::<Vec<_>>() {
        // The bench holds no work, and what it holds depends on how far verify got.
        if !root.to_string_lossy().ends_with("_verify") {
            picture += &format!("\n== {}\n{}", root.display(), of_checkout(sandbox, &root));
        }
    }
    picture
}

/// The pieces of work that are in a file below `roots`, or in an object that git will keep. The
/// trash and the spares do not count; a step's work area does only while the step is unfinished.
pub fn work(sandbox: &Sandbox, roots: &[&Path]) -> BTreeSet<String> {
    let mut text = sandbox.sh(
        "git rev-list --all --reflog --indexed-objects --objects --no-object-names | git cat-file --batch",
    );
    let is_settled = !has_journal(sandbox);
    let is_doomed = |path: &Path| {
        let is = |name| path.ends_with(name);
        let is_area = is("slicetree/work") || path.to_string_lossy().contains("/.slicetree-work-");
        is("slicetree/trash") || is("slicetree/spares") || is_area && is_settled
    };
    let is_bulk = |path: &Path| path.ends_with(".git/objects") || path.ends_with("filler");
    for root in roots {
        for entry in walk(root, |path| is_doomed(path) || is_bulk(path)) {
            text += "\n";
            text += &text_of(entry.path());
        }
    }
    let pieces = text.lines().filter(|line| line.starts_with("work:"));
    pieces.map(String::from).collect()
}

pub fn has_journal(sandbox: &Sandbox) -> bool {
    let store = sandbox.repo.join(".git/slicetree");
    let is_entry = |entry: DirEntry| entry.path().extension().is_some_and(|end| end == "json");
    store.join("pending-refs").exists() || walk(&store.join("journal"), |_| false).any(is_entry)
}

/// Locks, and the litter of unfinished steps.
pub fn litter(roots: &[&Path]) -> Vec<PathBuf> {
    let is_litter = |path: &PathBuf| {
        let text = path.to_string_lossy();
        let ends = [".lock", "/locked", "/packed-refs.new", "-next-index"];
        let parts = ["/.slicetree-", "/slicetree/work/", ".kept-"];
        ends.iter().any(|end| text.ends_with(end)) || parts.iter().any(|part| text.contains(part))
    };
    let all = roots.iter().flat_map(|root| walk(root, |path| path.ends_with("slicetree/trash")));
    all.map(DirEntry::into_path).filter(is_litter).collect()
}

/// Asserts that two pictures are the same, and shows the lines that differ.
#[track_caller]
pub fn assert_same(found: &str, expected: &str) {
    let diff = similar::TextDiff::from_lines(expected, found);
    assert!(found == expected, "{}", diff.unified_diff());
}
