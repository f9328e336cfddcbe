//! A whole cycle, twice, gives the files, indexes, commits and hook calls that plain git gives, under
//! random combinations of settings. `SLICETREE_TEST_LONG=1` tries many more.

use std::sync::atomic::{AtomicU64, Ordering};

use fastrand::Rng;

use super::*;
use crate::common::{each, has_git, write};

/// Of each group, a repository gets one or none.
const SETTINGS: [&[&str]; 14] = [
    &[
        "git config core.autocrlf true",
        "git config core.autocrlf input",
        "git config core.eol crlf",
    ],
    &[
        "echo '* text=auto' > .gitattributes",
        "echo 'crlf text eol=lf' > a/.gitattributes",
        "echo 'id ident' > .git/info/attributes",
        "echo 'lf filter=up' > .gitattributes; git config filter.up.clean 'tr A-Z a-z'; git config filter.up.smudge 'tr a-z A-Z'",
    ],
    &["git config core.fileMode false", "git config core.symlinks false"],
    &["git config core.ignoreCase true; git config core.precomposeUnicode true"],
    &[
        "git config index.version 4",
        "git config core.splitIndex true",
        "git config core.untrackedCache true",
    ],
    &["git config core.sharedRepository group", "git config core.logAllRefUpdates false"],
    &["git config slicetree.spareMinFiles 1", "git config slicetree.spareMinFiles 2"],
    &[
        "git config author.name Zoë",
        "git config i18n.commitEncoding ISO-8859-1",
        "git config commit.cleanup verbatim",
    ],
    &["git config extensions.worktreeConfig true", "git config worktree.useRelativePaths true"],
    &["hook post-checkout post-merge"],
    &["hook pre-commit", "hook pre-commit post-commit"],
    &["hook commit-msg", "hook prepare-commit-msg commit-msg"],
    &["mkdir -p .git/hooks; mv .git/hooks ~/hooks; git config core.hooksPath '~/hooks'"],
    &["git config hook.x.event pre-commit; git config hook.x.command 'sh ~/log configured'"],
];

/// It notes a call as far as that does not depend on where the hook runs.
const LOG: &str = r#"name=$1; shift; [ -e ~/logging ] || exit 0
case $name in
post-checkout) case $PWD in *_verify) exit ;; esac; echo "$name $*" ;;
post-merge) echo "$name $* $(git rev-parse HEAD ORIG_HEAD | xargs)" ;;
post-commit) echo $name ;;
*) echo "$name ${1##*/} $2 $GIT_AUTHOR_NAME $GIT_EDITOR $(git diff --cached --name-only | xargs)" ;;
esac >> ~/calls
case $name in *-msg) printf '\n%s: seen\n' $name >> "$1" ;; esac"#;

const HOOK: &str = r#"hook() { for name; do
    printf '#!/bin/sh\nexec sh ~/log %s "$@"\n' $name > .git/hooks/$name; chmod +x .git/hooks/$name; done; }"#;

const FILES: &str = r#"files() { mkdir -p $1; (cd $1; printf "lf\n$1\n" > lf; printf "crlf\r\n" > crlf; printf "\0$1" > binary
    printf '$Id$\n' > id; : > empty; echo $1 > tool; chmod +x tool; ln -sfn lf link); }"#;

const EDITS: [&str; 7] = [
    "files $s/new$n",
    "echo more$n >> $s/old/lf",
    "rm -rf $s/old/binary $s/new1",
    "chmod +x $s/f.txt",
    "rm -rf $s/old/empty; mkdir $s/old/empty; echo $n > $s/old/empty/in",
    "rm -rf $s/old/deep; echo $n > $s/old/deep",
    "echo $n > $s/staged; git add $s/staged; echo again >> $s/staged",
];

/// The files with their kinds and modes, the index, and whether that goes with the files.
const LOOK: &str = "look() { find . -name .git -prune -o ! -type d -printf '%p %y %m %l\\n' | sort
    find . -name .git -prune -o -type f -exec cksum {} + | sort; git ls-files -sv; git status -s; }";

fn cycles(settings: &str, edits: &[[String; 2]; 2], is_plain: bool) -> String {
    let mut sandbox = Sandbox::new(
        &PLAN
            .replace("\"a/\"]", "\"a/\"]\nmessage = 'a'")
            .replace("\"b/\"]", "\"b/\"]\nmessage = 'b'"),
    );
    sandbox.env.extend(
        ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|it| (it.into(), "1700000000 +0100".into())),
    );
    write(&sandbox.top.join("home/log"), LOG);
    let mut script = format!(
        "{HOOK}\n{FILES}\n{LOOK}\nfor dir in a/old b/old a/old/deep b/old/deep; do files $dir; done\n{settings}
        git add -A; git commit -q --amend --reset-author -m Start; rm -r a b; git checkout -q .; touch ~/logging ~/calls"
    );
    for (n, [a, b]) in edits.iter().enumerate() {
        let (create, land) = if is_plain {
            (
                "for s in a b c; do git worktree add -q --detach ../repo.r.$s; done",
                "(cd ../repo.r.a; git add -A; git commit -qm a; cd ../repo.r.b; git add -A
                    rm ~/logging; git merge -q --ff-only $(git -C ../repo.r.a rev-parse HEAD); touch ~/logging; git commit -qm b)
                # A landing is one commit to the checkout that gets it.
                tac ~/calls | awk '!(/^post-commit/ && seen++)' | tac > ~/once; mv ~/once ~/calls
                git merge -q --ff-only $(git -C ../repo.r.b rev-parse HEAD)
                for s in a b c; do git worktree remove --force ../repo.r.$s; done",
            )
        } else {
            ("slicetree start >&2", "slicetree merge >&2")
        };
        script += &format!(
            "\nn={n}; {create}\n(cd ../repo.r.c; look; s=a; cd ../repo.r.a; {a}; s=b; cd ../repo.r.b; {b})
            {land}\nlook; git log --format=raw; cat ~/calls; : > ~/calls"
        );
    }
    sandbox.sh(&script)
}

#[test]
fn cycles_under_random_settings_are_as_with_plain_git() {
    let (next, seeds) = (AtomicU64::new(0), if crate::crash::is_long() { 300 } else { 12 });
    each(0..2, |_| {
        while let seed = next.fetch_add(1, Ordering::Relaxed)
            && seed < seeds
        {
            let random = &mut Rng::with_seed(seed);
            let mut settings: Vec<_> = SETTINGS
                .iter()
                .filter_map(|it| it.get(random.usize(..it.len() * 2)).copied())
                .collect();
            if random.u8(..4) == 0 && has_git(46) {
                settings.insert(0, "git reflog expire --expire=now --all; rm -r .git/logs; git refs migrate --ref-format=reftable");
            }
            let mut edit = || {
                let some = EDITS.into_iter().filter(|_| random.bool());
                Vec::from_iter(some.chain(["echo $n >> $s/f.txt"])).join("; ")
            };
            let edits = [[edit(), edit()], [edit(), edit()]];
            let settings = settings.join("\n");
            let [own, plain] = [false, true].map(|is_plain| cycles(&settings, &edits, is_plain));
            let diff = similar::TextDiff::from_lines(&plain, &own);
            assert!(own == plain, "seed {seed}:\n{settings}\n{}", diff.unified_diff());
        }
    });
}
