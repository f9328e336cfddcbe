//! Random edits in slices and on the target give the verdict and the tree of plain `git merge`.
//!
//! `SLICETREE_TEST_LONG=1` tries many more seeds.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use fastrand::Rng;

use crate::common::{Sandbox, write};

const SLICES: [&str; 3] = ["a", "b", "c"];

/// Few names, so that edits meet.
fn some_path(random: &mut Rng, area: &Path) -> PathBuf {
    let names = ["f", "g", "h", "i", "j", "d", "e", "d/f", "d/g", "d/n", "e/f", "e/n", "f/n"];
    area.join(random.choice(names).unwrap())
}

fn text(random: &mut Rng) -> String {
    (0..12).map(|_| format!("line {}\n", random.u32(..))).collect()
}

/// Deletes whatever is at `path` or stands where its folder must be.
fn clear(path: &Path) {
    let dir = path.parent().unwrap();
    if dir.is_symlink() || dir.is_file() {
        fs::remove_file(dir).unwrap();
    }
    fs::create_dir_all(dir).unwrap();
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).unwrap(),
        Ok(_) => fs::remove_file(path).unwrap(),
        Err(_) => {}
    }
}

fn edit(random: &mut Rng, area: &Path) {
    let walk = walkdir::WalkDir::new(area).min_depth(1).sort_by_file_name();
    let old = random.choice(walk.into_iter().map(Result::unwrap).collect::<Vec<_>>());
    let new = some_path(random, area);
    match (random.u8(..12), old) {
        (0..5, Some(old)) if old.file_type().is_file() => {
            let content = fs::read(old.path()).unwrap();
            let mut lines: Vec<_> = content.split_inclusive(|byte| *byte == b'\n').collect();
            let (at, line) = (random.usize(..lines.len()), format!("edit {}\n", random.u8(..3)));
            lines.splice(at..at + random.usize(..2), [line.as_bytes()]);
            write(old.path(), lines.concat());
        }
        (5, Some(old)) if old.file_type().is_file() => {
            let mode = fs::metadata(old.path()).unwrap().permissions().mode() ^ 0o111;
            fs::set_permissions(old.path(), fs::Permissions::from_mode(mode)).unwrap();
        }
        (6, Some(old)) => clear(old.path()),
        (0..9, Some(old)) if !new.starts_with(old.path()) && !old.path().starts_with(&new) => {
            clear(&new);
            fs::rename(old.path(), new).unwrap();
        }
        (kind, _) => {
            clear(&new);
            match kind {
                9 => symlink(format!("nowhere{}", random.u8(..2)), new).unwrap(),
                10 => write(&new, [0, random.u8(..2), 0xff]),
                _ => write(&new, text(random)),
            }
        }
    }
}

/// Edits in one of `areas` of a checkout, some of them staged or committed.
fn work(sandbox: &Sandbox, random: &mut Rng, root: &Path, areas: &[&str]) {
    for _ in 0..random.usize(..4) {
        let area = root.join(random.choice(areas).unwrap());
        fs::create_dir_all(&area).unwrap();
        edit(random, &area);
        match random.u8(..5) {
            0 => sandbox.sh_in(root, "git add -A"),
            1 => sandbox.sh_in(root, "git add -A; git commit -qm Edit --allow-empty"),
            _ => continue,
        };
    }
}

/// Says whether the slices merged.
fn agrees(seed: u64) -> bool {
    let random = &mut Rng::with_seed(seed);
    let sandbox = Sandbox::empty("--template=");
    for area in ["a", "b", "c", "s"] {
        for name in ["f", "g", "h", "d/f", "d/g"] {
            write(&sandbox.repo.join(area).join(name), text(random));
        }
        write(&sandbox.repo.join(area).join("i"), b"\0binary\n");
    }
    let sandbox = sandbox.filled(&crate::common::PLAN.replace("shared.txt", "s/"));
    sandbox.json("start").ok();
    for slice in SLICES {
        work(&sandbox, random, &sandbox.slice(slice), &[slice, "s"]);
    }
    work(&sandbox, random, &sandbox.repo, &["a", "b", "s"]);

    // Plain git works on copies of the files, in a repository of its own.
    let plain = sandbox.sh(
        "git add -A; git commit -qm Target --allow-empty; git init -q --template= ~/plain
        cd ~/plain; git fetch -q ../../repo main; git reset -q --hard FETCH_HEAD
        base=$(git rev-list --max-parents=0 HEAD)
        for slice in a b c; do
            tree=$(export GIT_INDEX_FILE=~/$slice; git --work-tree=../../repo.r.$slice add -A; git write-tree)
            git merge -q --no-edit $(git commit-tree -p $base -m $slice $tree) >&2 ||
                { git rev-parse -q --verify MERGE_HEAD >&2; echo $slice; exit; }
        done
        git rev-parse HEAD^{tree}",
    );
    let before = sandbox.sh("git rev-parse main^{tree}");
    let merged = sandbox.json("merge");
    let after = sandbox.sh("git rev-parse main^{tree}; git status -s");
    let doc = merged.doc();
    let findings = doc["findings"].as_array().into_iter().flatten();
    let kinds: BTreeSet<_> = findings.map(|finding| finding["kind"].as_str().unwrap()).collect();
    let conflicts = SLICES.contains(&&plain[..]);
    if conflicts {
        assert_eq!((kinds, after), (["conflict"].into(), before), "seed {seed}: {merged}");
        assert_eq!(doc["findings"][0]["conflict"]["slice"], plain, "seed {seed}: {merged}");
    } else {
        assert_eq!((merged.code, after), (Some(0), plain), "seed {seed}: {merged}");
    }
    !conflicts
}

#[test]
fn random_edits_merge_as_git_merges_them() {
    let is_long = std::env::var_os("SLICETREE_TEST_LONG").is_some_and(|value| value == "1");
    let seeds = if is_long { 500 } else { 24 };
    let (next, clean) = (AtomicU64::new(0), AtomicU64::new(0));
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                while let seed = next.fetch_add(1, Ordering::Relaxed)
                    && seed < seeds
                {
                    clean.fetch_add(agrees(seed).into(), Ordering::Relaxed);
                }
            });
        }
    });
    let clean = clean.into_inner();
    println!("{seeds} cases: {clean} merged, {} conflicted", seeds - clean);
    assert!((seeds / 8..seeds * 7 / 8).contains(&clean), "{clean} of {seeds} merged");
}
