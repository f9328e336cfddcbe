//! State that another release wrote. `fixtures/state-1/record.sh` shows how each dump came about.
//!
//! If a test fails, mend the reader and not the sample: people have such state on their disks.

mod claims;
mod journal;
mod rounds;
mod stages;

use std::path::PathBuf;

use super::{picture, worked};
use crate::common::{Outcome, Sandbox, read, write};

/// The plans' `command`. It adds a line to its slice's file, and records its call and its brief.
const IMPLEMENT: &str = r#"
echo "mended in $SLICETREE_ROUND" >> "$SLICETREE_SLICE"
echo "$SLICETREE_SLICE $SLICETREE_ROUND" >> ~/calls
cat > ~/"$SLICETREE_SLICE.md"
"#;

/// What `layers` in `record.sh` wrote, as [`tree`] gives it.
const LAYERED: &str = "a:committed a:staged a:unstaged";

fn load(dump: &str) -> Sandbox {
    let sandbox = Sandbox::empty("--template=");
    let mut shell = sandbox.command("sh", &sandbox.repo);
    shell.args([concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/state-1/load.sh"), dump]);
    Outcome::of(&mut shell).ok();
    write(&sandbox.top.join("home/implement"), IMPLEMENT);
    sandbox
}

/// Every line of a commit's files, as `path:line`.
#[track_caller]
fn tree(sandbox: &Sandbox, commit: &str) -> String {
    sandbox.sh(&format!("git grep '' {commit} -- ':!.gitignore' | cut -d: -f2- | xargs"))
}

/// Each slice of a report, as `name:value`.
#[track_caller]
fn column(report: &Outcome, key: &str) -> String {
    let cell = |slice: &serde_json::Value| format!("{}:{}", slice["name"], slice[key]);
    let cells: Vec<_> = report.doc()["slices"].as_array().unwrap().iter().map(cell).collect();
    cells.join(" ").replace('"', "")
}

#[track_caller]
fn states(sandbox: &Sandbox) -> String {
    column(&sandbox.json("status").ok(), "state")
}

/// The worktree that was made for the subagent with this id.
#[track_caller]
fn home_of(sandbox: &Sandbox, agent: &str) -> PathBuf {
    sandbox.sh(&format!("realpath -e ../repo._*.agent-{agent}")).into()
}

/// Asserts that a slice's worktree has each layer that `layers` in `record.sh` left.
#[track_caller]
fn assert_layered(sandbox: &Sandbox, slice: &str) {
    let look = format!(
        r#"cd "$(slicetree path {slice})"
        git show HEAD:{slice} | xargs; git show :{slice} | xargs; xargs < {slice}; cat notes.log"#
    );
    assert_eq!(
        sandbox.sh(&look),
        "committed\ncommitted staged\ncommitted staged unstaged\nignored"
    );
}

/// Asserts that the run is over, and that `main` and its checkout hold just this.
#[track_caller]
fn assert_ended_with(sandbox: &Sandbox, expected: &str) {
    assert_eq!(tree(sandbox, "main"), expected);
    assert_eq!(
        sandbox.sh("git status --porcelain; find .git -name trash -prune -o -name '*.lock' -print"),
        ""
    );
    assert!(!picture::has_journal(sandbox));
    sandbox.assert_tidy();
}

#[test]
fn state_of_format_1_is_read() {
    let sandbox = Sandbox::empty("");
    let mut shell = sandbox.command("sh", &sandbox.repo);
    shell.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/state-1/unpack.sh"));
    Outcome::of(&mut shell).ok();

    let status = sandbox.json("status").ok().says("finished the landing");
    assert_eq!(status.slice("d")["files"][0]["path"], "d/f.txt");
    assert_eq!(sandbox.sh("cat a/f.txt c/f.txt; git status --porcelain"), "landed\nlanding");
    sandbox.run("undo").ok();
    assert_eq!(sandbox.edit("c", "cat c/f.txt"), "landing");
    sandbox.run("restore b").ok();
    assert_eq!(sandbox.edit("b", "cat b/f.txt notes.log"), "discarded\nrescued");
    sandbox.run("merge").ok();
    assert_eq!(sandbox.sh("cat ?/f.txt"), "landed\ndiscarded\nlanding\nopen");
    sandbox.assert_tidy();
}

#[test]
fn state_of_a_later_format_or_damaged_state_is_refused_and_left_alone() {
    let sandbox = worked();
    let before = picture::of_all(&sandbox);
    for (file, text, why) in [
        ("runs/r.json", r#"{"format":99,"data":7}"#, "upgrade slicetree"),
        ("journal/remove.json", r#"{"format":99}"#, "upgrade slicetree"),
        ("runs/r.json", r#"{"format":1,"da"#, "runs/r.json"),
    ] {
        let path = sandbox.repo.join(".git/slicetree").join(file);
        let sound = std::fs::read(&path);
        std::fs::write(&path, text).unwrap();
        for command in ["status", "start", "merge", "discard", "clean"] {
            let outcome = sandbox.json(command).says(why);
            if command == "status" && file.starts_with("journal") {
                outcome.ok();
            } else {
                assert_eq!(outcome.exits(2).doc()["error"]["kind"], "state");
            }
        }
        assert_eq!(read(&path), text);
        match sound {
            Ok(sound) => std::fs::write(&path, sound).unwrap(),
            Err(_) => std::fs::remove_file(&path).unwrap(),
        }
        picture::assert_same(&picture::of_all(&sandbox), &before);
    }
    sandbox.run("merge").ok();
}
