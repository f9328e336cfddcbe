//! The commands that are interrupted, and the work that is at stake. Every piece of work is a
//! line that begins with `work:`.

/// Files whose kind the slices will change.
pub const BASE: &str = "
mkdir b/dir; echo x > b/dir/x; echo swap > a/swap; echo gone > a/gone.txt
git add -A; git commit -qm More";

const USER: &str = "
echo work:user-staged > other.txt; git add other.txt; echo work:user-unstaged > other.txt
echo work:user-new > mine.txt; echo work:user-ignored > a/mine.log";

/// `a` and `b` change in every way there is. `c` is unchanged, yet has things to lose.
pub const WORK: &str = r#"
(cd "$(slicetree path a)"
echo work:committed > a/f.txt; git commit -qam 'Change a'
echo work:staged > a/new.txt; git add a/new.txt; echo work:unstaged > a/new.txt
rm a/gone.txt a/swap; mkdir -p a/swap/deep out; echo work:untracked > a/swap/deep/file
echo work:ignored > notes.log; echo work:ignored-folder > out/results.csv)
(cd "$(slicetree path b)"
git switch -q --detach; echo work:detached > b/f.txt; git commit -qam 'Change b'
rm -r b/dir; echo work:executable > b/dir; chmod +x b/dir; ln -s f.txt b/link)
(cd "$(slicetree path c)"
echo work:dropped-commit > c/f.txt; git commit -qam 'Change c'; git reset -q --hard HEAD~
echo work:idle > c/idle.log)"#;

const START: &str = "slicetree start";
const RESTORE_ALL: &str = "for slice in a b c; do slicetree restore $slice; done";

pub struct Case {
    pub name: &'static str,
    /// Scripts that lead up to the command.
    pub before: &'static [&'static str],
    pub command: &'static str,
    /// A script that brings back what the command deleted.
    pub back: &'static str,
}

pub const START_RUN: Case = Case { name: "start", before: &[USER], command: "start", back: "" };

pub const MERGE: Case = Case {
    name: "merge",
    before: &[START, WORK, USER],
    command: "merge",
    back: "slicetree undo; slicetree restore c",
};

pub const MERGE_NO_COMMIT: Case =
    Case { name: "merge --no-commit", command: "merge --no-commit", ..MERGE };

pub const MERGE_UNCOMMITTED: Case = Case {
    name: "merge of a run --with-uncommitted",
    before: &[USER, "slicetree start --with-uncommitted", WORK],
    ..MERGE
};

pub const MERGE_VERIFIED: Case = Case {
    name: "merge of one slice, with verify",
    before: &[
        "sed -i '1a verify = \"test -f a/new.txt\"' slices.toml; git commit -qam Verify",
        START,
        WORK,
        USER,
    ],
    command: "merge a",
    back: "slicetree undo",
};

pub const CLEAN: Case =
    Case { name: "clean", command: "clean", back: "slicetree restore c", ..MERGE };

pub const DISCARD: Case = Case { name: "discard", command: "discard", back: RESTORE_ALL, ..MERGE };

pub const UNDO: Case = Case {
    name: "undo",
    before: &[START, WORK, USER, "slicetree merge"],
    command: "undo",
    back: "",
};

pub const RESTORE: Case = Case {
    name: "restore",
    before: &[START, WORK, USER, "slicetree discard"],
    command: "restore a",
    back: "",
};

pub const SYNC: Case = Case {
    name: "sync",
    before: &[
        START,
        WORK,
        "echo moved > c/f.txt; git rm -qr b/dir; echo file > b/dir; git add b; git commit -qam Moved",
    ],
    command: "sync a",
    back: "slicetree merge a",
};

pub const ALL: [&Case; 10] = [
    &START_RUN,
    &MERGE,
    &MERGE_NO_COMMIT,
    &MERGE_UNCOMMITTED,
    &MERGE_VERIFIED,
    &CLEAN,
    &DISCARD,
    &UNDO,
    &RESTORE,
    &SYNC,
];

/// Commands that are made of the same steps as those of [`ALL`].
pub const MORE: [&Case; 4] = [
    &Case {
        name: "run",
        before: &[
            r#"sed -i '1a command = "echo $SLICETREE_SLICE > $SLICETREE_SLICE/new"' slices.toml
            git commit -qam Command"#,
            USER,
        ],
        command: "run",
        back: "",
    },
    &Case { name: "open", before: &[USER, "slicetree start --lazy"], command: "open a", back: "" },
    &Case {
        name: "adopt",
        before: &[
            "git switch -qc side; echo work:adopted > a/f.txt; git commit -qam Side; git switch -q main",
            START,
        ],
        command: "adopt a side",
        back: "slicetree merge",
    },
    &Case {
        name: "amend",
        before: &[START, WORK, "sed -i '1a rounds = 5' slices.toml"],
        command: "amend",
        back: "slicetree merge",
    },
];
