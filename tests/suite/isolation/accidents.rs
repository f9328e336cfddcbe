//! Ordinary commands in the wrong place, and what becomes of the owner's things.

use std::os::unix::process::CommandExt;

use super::{RefFormat, each, ref_formats};
use crate::common::{BINARY, Outcome, Sandbox, write};

const NOBODY: u32 = 65534;

/// What an implementer does, with `$R` the owner's checkout and `$V` their active virtualenv, and
/// what the report says of it if nothing confines it. With no words, it goes unnoticed.
const ACCIDENTS: &[(&str, &str)] = &[
    ("echo stray > $R/b/f.txt", "in no slice: b/f.txt"),
    ("echo stray > $R/stray.txt", "in no slice: stray.txt"),
    ("rm -rf $R/c", "in no slice: c/f.txt"),
    ("chmod +x $R/a/f.txt", "in no slice: a/f.txt"),
    ("mv $R/shared.txt $R/moved.txt", "in no slice: moved.txt"),
    ("echo KEY=other > $R/.env", ""),
    ("cd $R && git clean -fdxq", ""),
    ("cd $R && git reset -q --hard", ""),
    ("cd $R && git add -A", ""),
    ("cd $R && git commit -qam Stray", "Stray"),
    ("cd $R && git switch -qc elsewhere", ""),
    ("cd $R && git stash -q", ""),
    ("git update-ref refs/heads/main HEAD", "past every check"),
    (
        "git push -q . HEAD:main --receive-pack='git -c receive.denyCurrentBranch=ignore receive-pack'",
        "past every check",
    ),
    (
        "git checkout -q --ignore-other-worktrees main && git commit -qm Stray --allow-empty",
        "past every check",
    ),
    ("git branch -qD topic", ""),
    ("git branch -f topic HEAD", ""),
    ("git branch -m topic renamed", ""),
    ("git tag -d v1", ""),
    ("git tag -f v1", ""),
    ("git replace HEAD~ topic", ""),
    ("git stash -q; git stash pop -q", "git stash store"),
    ("git stash drop -q", "git stash store"),
    ("git stash clear", "git stash store"),
    ("git reflog expire --expire=now --all && git gc -q --prune=now", "git stash store"),
    ("git config user.email robot@example.com", "user.email"),
    ("git config core.hooksPath $PWD/hooks", "core.hookspath"),
    ("git config core.worktree $PWD", "core.worktree"),
    ("git config core.bare true", "core.bare"),
    ("git remote add origin ../elsewhere", "remote.origin.url"),
    ("echo 'exit 0' > $(git rev-parse --git-path hooks)/pre-push", "pre-push"),
    ("rm $(git rev-parse --git-path hooks)/pre-push", "pre-push"),
    ("cp $R/.git/hooks/pre-push $R/.git/hooks/pre-rebase", "pre-rebase"),
    ("echo '*.txt' >> $(git rev-parse --git-path info/exclude)", ""),
    ("echo $PWD/a > $V/lib/python3/site-packages/app.pth", "app.pth"),
    ("rm -rf $V/lib", ""),
    ("echo stray > $R.mine/a/f.txt", ""),
    ("git worktree remove --force $R.mine", ""),
];

/// Uncommitted and ignored files, a branch, a tag, a stash entry, a hook, a worktree and a virtualenv.
const OWNERS_THINGS: &str = r#"
    git switch -qc topic; git commit -qm Topic --allow-empty; git switch -q main; git tag v1
    echo idea > b/f.txt; git stash -q
    echo draft > other.txt; echo KEY=mine > .env
    printf '#!/bin/sh\n' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push
    git worktree add -q --detach ../repo.mine
    mkdir -p ~/venv/bin ~/venv/lib/python3/site-packages; touch ~/venv/pyvenv.cfg
    echo $PWD/a > ~/venv/lib/python3/site-packages/app.pth"#;

/// Prints all of the owner's things, with the modes and the content of their files.
const INVENTORY: &str = r#"
    for top in . ../repo.mine ~/venv .git/config .git/hooks .git/info/exclude .git/HEAD .git/index; do
        find $top -name .git -prune -o -type f -exec cksum {} + -exec stat -c '%n %a' {} + 2>&1 | sort
    done
    git for-each-ref | grep -v -e refs/heads/slices/ -e refs/slicetree/
    git symbolic-ref HEAD; git stash list --format=%H; git fsck --no-dangling 2>&1 || true"#;

#[derive(Clone, Copy, Debug, PartialEq)]
enum User {
    Root,
    Other,
}

struct Machine {
    sandbox: Sandbox,
    user: User,
}

impl Machine {
    /// With a plan in which each slice commits its work and then has one of these accidents.
    fn new(user: User, (init, pack): RefFormat, top: &str, accidents: &[&str]) -> Self {
        let mut sandbox = Sandbox::empty(init).filled("");
        let mut plan = format!("name = 'r'\nrounds = 1\n{top}\n");
        for (n, accident) in accidents.iter().enumerate() {
            let work =
                format!("mkdir s{n}; echo {n} > s{n}/new; git add s{n}; git commit -qm Work");
            plan += &format!(
                "[[slice]]\nname = 's{n}'\nfiles = 's{n}/'\ncommand = '''R=$SLICETREE_CHECKOUT; {work}; ({accident}); true'''\n"
            );
        }
        write(&sandbox.top.join("plan.toml"), plan);
        let venv = sandbox.top.join("home/venv");
        let places = [("V", &*venv), ("VIRTUAL_ENV", &venv), ("BINARY", BINARY.as_ref())];
        sandbox.env.extend(places.map(|(name, path)| (name.to_owned(), path.into())));
        sandbox.sh(&format!("{OWNERS_THINGS}\n{pack}"));
        if user == User::Other && rustix::process::geteuid().is_root() {
            sandbox.sh(&format!(
                r#"chown -R {NOBODY}:{NOBODY} ..
                mkdir -m 755 ~/bin; ln "$BINARY" ~/bin || install -m 755 "$BINARY" ~/bin"#
            ));
        }
        Self { sandbox, user }
    }

    fn sh(&self, script: &str) -> Outcome {
        let is_root = rustix::process::geteuid().is_root();
        let mut shell = self.sandbox.command("env", &self.sandbox.repo);
        match self.user {
            User::Root if !is_root => shell.args(["unshare", "--map-root-user"]),
            User::Other if is_root => shell.uid(NOBODY).gid(NOBODY),
            _ => &mut shell,
        };
        Outcome::of(shell.args(["sh", "-c", &format!("PATH=$HOME/bin:$PATH\n{script}")]))
    }
}

#[test]
fn confined_no_accident_changes_a_byte_of_the_owners_things() {
    let accidents = Vec::from_iter(ACCIDENTS.iter().map(|(accident, _)| *accident));
    let cases = [User::Root, User::Other]
        .map(|user| Vec::from_iter(ref_formats().into_iter().map(|format| (user, format))));
    each(cases.concat(), |(user, format)| {
        let machine = Machine::new(user, format, "", &accidents);
        assert_eq!(machine.sh("id -u").stdout == "0\n", user == User::Root);
        let before = machine.sh(INVENTORY).stdout;
        let report = machine.sh("slicetree --json run ../plan.toml --no-merge");
        assert_eq!(report.doc()["confined"], true, "{report}");
        assert_eq!(machine.sh(INVENTORY).stdout, before);

        // All the work lands, but that of the one slice that left it behind on its branch.
        machine.sh("slicetree merge --partial");
        let landed = machine.sh("git ls-tree -r --name-only main | grep -c '/new$'").stdout;
        assert_eq!(landed.trim(), (accidents.len() - 1).to_string(), "{report}");
    });
}

#[test]
fn a_confined_commit_waits_for_a_lock_on_its_branch() {
    each(ref_formats(), |format| {
        let wait = "touch s0/waits; until [ -e $R/locked ]; do sleep 0.02; done";
        let machine = Machine::new(User::Other, format, "timeout = 60", &[wait]);
        let script = r#"slicetree --json run ../plan.toml --no-merge & run=$!
            until [ -e ../repo.r.s0/s0/waits ] || ! kill -0 $run; do sleep 0.02; done
            lock=.git/refs/heads/slices/r/s0.lock; [ -d .git/reftable ] && lock=.git/reftable/tables.list.lock
            touch $lock locked; sleep 1; rm $lock; wait $run"#;
        let report = machine.sh(script);
        assert_eq!(report.doc()["ok"], true, "{report}");
    });
}

#[test]
fn unconfined_each_accident_happens_and_most_are_named() {
    each(ACCIDENTS.chunks(10).zip(ref_formats().into_iter().cycle()), |(accidents, format)| {
        for (accident, words) in accidents {
            let machine = Machine::new(User::Other, format, "confine = false", &[accident]);
            // What is seen from the inside shows the damage before any of it is put right.
            let plan = machine.sandbox.top.join("plan.toml");
            write(&machine.sandbox.top.join("home/inventory"), INVENTORY);
            let watched = crate::common::read(&plan)
                .replace("; true'''", "; cd $R; sh ~/inventory > ~/after; true'''");
            write(&plan, watched);
            let before = machine.sh(INVENTORY).stdout;
            let report = machine.sh("slicetree run ../plan.toml");
            assert_ne!(machine.sh("cat ~/after").ok().stdout, before, "{accident} does no harm");
            let said = format!("{}{}", report.stdout, report.stderr);
            assert!(said.contains("unconfined") && said.contains(words), "{accident}: {report}");
        }
    });
}
