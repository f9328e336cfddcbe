//! What each of the shortcuts past git saves.

use crate::test_repo::{Result, TestRepo};
use crate::timing::{measure, median};

/// Settings that change no result here, but leave a job to git.
const SETTINGS: [(&str, &str); 4] = [
    ("nothing", "true"),
    ("files", "echo 'no-such-file ident' > .git/info/attributes"),
    ("your checkout's index", "git update-index --split-index"),
    ("later commits", "git config i18n.commitEncoding ISO-8859-1"),
];

/// How git does the jobs that no setting leaves to it.
const SCRIPTS: [(&str, &str); 4] = [
    (
        "one scan of the worktrees",
        "for s in $SLICES; do (cd ../repo.r.$s; cp $(git rev-parse --git-path index) ../index.$s
            export GIT_INDEX_FILE=$PWD/../index.$s; git add -A; git write-tree
            git ls-files -oi --exclude-standard --directory) & done; wait",
    ),
    (
        "the worktrees' records",
        "for s in $SLICES; do git worktree add -q --no-checkout --detach ../empty.$s; done
        rm -r ../empty.*; git worktree prune",
    ),
    ("one merge of trees", "exec git merge-tree --write-tree HEAD~ HEAD"),
    ("one ref, reflog or object", "exec git cat-file -p HEAD"),
];

pub fn savings(
    clone: &dyn Fn(&str) -> Result<TestRepo>,
    cycle: &dyn Fn(&TestRepo) -> Result<f64>,
    rounds: usize,
) -> Result<()> {
    let mut repos = Vec::new();
    for (number, (_, setting)) in SETTINGS.iter().enumerate() {
        let repo = clone(&format!("shortcut{number}"))?;
        measure(vec![repo.command("sh", &["-ec", setting])])?;
        repos.push((repo, Vec::new()));
    }
    for _ in 0..rounds {
        for (repo, walls) in &mut repos {
            walls.push(cycle(repo)? * 1000.0);
        }
    }
    for ((job, _), (_, walls)) in SETTINGS.iter().zip(&repos) {
        println!("a cold cycle that leaves {job} to git: {:.0} ms", median(walls.clone()));
    }

    let repo = &repos[0].0;
    measure(vec![repo.slicetree(&["start", "../plan.json"])])?;
    repo.edit()?;
    let own = ("slicetree status, which scans your checkout too", r#"exec "$0" status"#);
    for (job, script) in SCRIPTS.into_iter().chain([own]) {
        let command = || repo.command("sh", &["-ec", script, env!("CARGO_BIN_EXE_slicetree")]);
        let walls = (0..rounds).map(|_| Ok(measure(vec![command()])?.wall * 1000.0));
        println!("{job}: {:.1} ms", median(walls.collect::<Result<_>>()?));
    }
    Ok(())
}
