//! A worktree that is made from a spare cannot be told from a fresh one.

use crate::common::Sandbox;
use crate::common::mounts::{Mount, has_own_mounts};

const PLAN: &str = "name = 'r'\n[[slice]]\nname = 'a'\nfiles = '**'\n";

/// All that can be seen of a worktree, but for times and inode numbers.
const LOOK: &str = r"find . -path ./.git -o -printf '%p %y %m %l\n' | sort; find . -type f ! -name .git | sort | xargs cksum
    git ls-files -v --stage; git diff-files --name-only; git write-tree; git status --porcelain --ignored --branch
    git config --list | grep -v slicetree; git reflog | wc -l; ls $(git rev-parse --git-dir) | grep -v slicetree";

const MESS: [&str; 22] = [
    "echo edit >> a/f.txt",
    "cp -p b/f.txt saved; echo x > b/f.txt; touch -r saved b/f.txt",
    "chmod 600 other.txt; git status",
    "chmod +x shared.txt; git commit -qam Mode",
    "chmod 700 c",
    "rm -r deep",
    "rm -r b; ln -s ../home b",
    "rm -r a; echo file > a",
    "rm other.txt; mkdir other.txt; touch other.txt/inner",
    "mkdir -p out/x empty/er; touch out/x/y a/z.log .env",
    "git update-index --assume-unchanged c/f.txt; echo hidden > c/f.txt",
    "git update-index --skip-worktree shared.txt; rm shared.txt",
    "echo new > deep/er/new; git add -A; git commit -qm New",
    "git mv c moved",
    "git init -q deep/nested",
    "ln -sfn elsewhere link",
    "echo '* text eol=crlf' > .gitattributes; rm -f other.txt; git checkout -- other.txt",
    // Git itself would empty the folder that the link leads to.
    "test -L b || git sparse-checkout set a",
    "git config --worktree user.name Other",
    "git commit -q --allow-empty -m One; git rebase -q --exec false HEAD^",
    "git switch -q --detach; git update-index --split-index",
    "ln c/f.txt ../linked-$$",
];

const TARGET_CHANGES: [&str; 7] = [
    "echo $$ >> shared.txt",
    "chmod +x b/f.txt",
    "mkdir -p new/$$; echo new > new/$$/f",
    "rm -rf new",
    "rm -rf swap; echo file > swap",
    "rm -rf swap; mkdir swap; echo inner > swap/f",
    ":",
];

fn pooled() -> Sandbox {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("mkdir -p deep/er; echo deep > deep/er/f; echo still > still; ln -s a/f.txt link; git add -A; git commit -qm More
        git config slicetree.spareMinFiles 1; git config extensions.worktreeConfig true");
    sandbox
}

/// How many spares there are after `script`.
fn spares_after(sandbox: &Sandbox, script: &str) -> String {
    sandbox.sh(&format!("{{ {script}; }} >&2; ls .git/slicetree/spares | wc -l"))
}

fn inode(sandbox: &Sandbox) -> String {
    sandbox.edit("a", "stat -c '%i %z' still")
}

/// Asserts that the slice's worktree is like one that is made without spares, and discards the run.
#[track_caller]
fn assert_fresh(sandbox: &Sandbox, case: &str) {
    let seen = sandbox.edit("a", LOOK);
    sandbox.sh("slicetree discard; mv .git/slicetree/spares ../spares; slicetree start");
    assert_eq!(seen, sandbox.edit("a", LOOK), "{case}");
    sandbox.sh("slicetree discard; slicetree clean --all; rmdir .git/slicetree/spares; mv ../spares .git/slicetree/spares");
}

#[test]
fn after_any_mess_a_reused_worktree_equals_a_fresh_one() {
    let cases = if std::env::var_os("SLICETREE_TEST_LONG").is_some() { 500 } else { MESS.len() };
    let (sandbox, mut random, mut reused) = (pooled(), fastrand::Rng::with_seed(6), 0);
    for case in 0..cases {
        sandbox.json("start").ok();
        let before = inode(&sandbox);
        let mess: Vec<_> = [MESS[case % MESS.len()]]
            .into_iter()
            .chain((0..random.usize(0..4)).map(|_| MESS[random.usize(..MESS.len())]))
            .collect();
        // One mess may make the next impossible.
        mess.iter().for_each(|script| drop(sandbox.try_sh(&sandbox.slice("a"), script)));
        let change = TARGET_CHANGES[random.usize(..TARGET_CHANGES.len())];
        sandbox.sh(&format!("slicetree discard; {change}; git add -A; git commit -q --allow-empty -m Next; slicetree start"));
        reused += usize::from(inode(&sandbox) == before);
        assert_fresh(&sandbox, &format!("{mess:?} then {change}"));
    }
    assert!(reused > cases / 2, "only {reused} of {cases} were reused");
    assert!(sandbox.top.join("home/.gitconfig").exists());
}

#[test]
fn changed_attributes_and_settings_are_honoured() {
    let changes = [
        "git config core.autocrlf true",
        "echo '*.txt text eol=crlf' > .git/info/attributes",
        "echo '*.txt text eol=crlf' > .gitattributes; git add .gitattributes; git commit -qm Crlf",
        "git sparse-checkout set a",
    ];
    for change in changes {
        let sandbox = pooled();
        sandbox.sh(&format!("slicetree start; slicetree discard; {change}; slicetree start"));
        let plain = sandbox.sh("git worktree add -q ../plain; cd ../plain; cat */f.txt | od -c");
        assert_eq!(sandbox.edit("a", "cat */f.txt | od -c"), plain, "{change}");
    }
}

#[test]
fn a_filter_that_changes_unseen_is_obeyed_and_the_other_files_are_reused() {
    for name in ["x", "lfs"] {
        let sandbox = pooled();
        sandbox.sh(&format!(
            "echo 'shared.txt filter={name}' > .gitattributes; git add -A; git commit -qm Filter
            git config filter.{name}.smudge 'sh ~/smudge'; git config filter.{name}.clean 'head -9'
            echo 'cat; echo old' > ~/smudge; slicetree start"
        ));
        let before = inodes(&sandbox, "other.txt");
        sandbox.sh("slicetree discard; echo 'cat; echo new' > ~/smudge; slicetree start");
        assert_eq!(sandbox.edit("a", "tail -1 shared.txt; git status -s"), "new");
        assert_eq!(inodes(&sandbox, "other.txt"), before);
    }
}

#[test]
fn files_of_lfs_are_reused_until_its_settings_change() {
    let sandbox = pooled();
    sandbox.sh("git lfs install --local; git lfs track '*.bin'; echo large > x.bin; git add -A; git commit -qm Large; slicetree start");
    let before = inodes(&sandbox, "x.bin");
    assert_eq!(
        sandbox.sh("slicetree discard >&2; slicetree start >&2; cat ../repo.r.a/x.bin"),
        "large"
    );
    assert_eq!(inodes(&sandbox, "x.bin"), before);
    sandbox.sh(
        "slicetree discard; GIT_LFS_SKIP_SMUDGE=1 slicetree start; grep -q ^oid ../repo.r.a/x.bin",
    );
    assert_eq!(
        sandbox.sh("slicetree discard >&2; slicetree start >&2; cat ../repo.r.a/x.bin"),
        "large"
    );
}

/// What tells each worktree's copy of a file from one that was written anew.
fn inodes(sandbox: &Sandbox, file: &str) -> String {
    sandbox.sh(&format!("stat -c '%i %z' ../repo.r.*/{file} | sort"))
}

#[test]
fn a_worktree_that_a_process_is_in_is_not_reused() {
    let sandbox = pooled();
    sandbox.json("start").ok();
    let before = inode(&sandbox);
    let mut process = sandbox.command("sleep", &sandbox.slice("a")).arg("60").spawn().unwrap();
    sandbox.sh("slicetree discard; slicetree start");
    let after = inode(&sandbox);
    process.kill().and_then(|()| process.wait()).unwrap();
    assert_ne!(after, before);
}

#[test]
fn spares_are_shown_bounded_and_can_be_turned_off() {
    let sandbox = pooled();
    let count = |script| spares_after(&sandbox, script);
    assert_eq!(count("slicetree start; slicetree try -- true"), "1");
    assert_eq!(sandbox.json("status").doc()["spares"]["count"], 1);
    assert_eq!(count("git config slicetree.spares 1; slicetree discard"), "1");
    assert_eq!(count("touch -d '8 days ago' .git/slicetree/spares/*/size; slicetree clean"), "0");
    assert_eq!(count("slicetree try -- true; slicetree clean --all"), "0");
    assert_eq!(count("git config slicetree.spares false; slicetree try -- true"), "0");
}

#[test]
fn spares_leave_the_last_tenth_of_the_disk_free() {
    if !has_own_mounts() {
        return;
    }
    let (sandbox, copy) = (pooled(), tempfile::tempdir().unwrap());
    let copy = copy.path().display();
    sandbox.sh(&format!("git config --global --unset slicetree.spareMinFree; cp -a ../. {copy}"));
    let _small = Mount::over(&sandbox, "-t tmpfs -o size=40m small");
    sandbox.sh_in(&sandbox.top, &format!("cp -a {copy}/. ."));
    let count = |script| spares_after(&sandbox, script);
    assert_eq!(count("fallocate -l 34m ../filler; slicetree try -- true"), "1");
    assert_eq!(count("fallocate -l 37m ../filler; slicetree clean"), "0");
    assert_eq!(count("slicetree try -- true"), "0");
    assert_eq!(count("git config slicetree.spareMinFree 2; slicetree try -- true"), "1");
}
