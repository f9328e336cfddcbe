//! Files go between disk and objects just as git would take them, whether or not git is asked.

use super::*;

/// Settings and attributes, with every kind of conversion and several that convert nothing.
const SETTINGS: [&str; 21] = [
    ":",
    "echo '* text' > ../home/attributes; git config core.attributesFile ../home/attributes",
    r"printf '[core]\nautocrlf = true\n' > ../home/more; git config includeIf.gitdir:**/repo/.path ~/more",
    "git update-index --split-index",
    "git config core.fsync all",
    r"printf 'tr a-z A-Z' > .up; echo 'id filter=up' > .gitattributes; git config filter.up.smudge 'sh .up'; git config filter.up.clean 'tr A-Z a-z'",
    "echo '* text=auto' > .gitattributes",
    "echo '* text eol=lf' > a/.gitattributes",
    "echo '* text eol=crlf' > a/deep/.gitattributes",
    "echo '* crlf' > .git/info/attributes",
    "mkdir -p ../home/.config/git; echo '* ident' > ../home/.config/git/attributes",
    r"printf '[attr]mine ident\n* mine\n' > .gitattributes",
    "echo 'accent working-tree-encoding=ISO-8859-1' > .gitattributes",
    "echo 'id filter=up' > .gitattributes; git config filter.up.clean 'tr a-z A-Z'; git config filter.up.smudge 'tr A-Z a-z'",
    "git config core.autocrlf true",
    "git config core.autocrlf input",
    "git config core.eol crlf; echo '* text' > .gitattributes",
    "git config core.fileMode false",
    "git config core.symlinks false",
    "git config core.untrackedCache true",
    "git config index.version 4; git update-index --index-version 4",
];

const FILES: &str = r#"mkdir -p $d; cd $d; printf "lf\n$d\n" > lf; printf "crlf\r\n$d\r\n" > crlf; printf "\0\r\n$d" > binary
    printf '$Id: old $ '"$d\n" > id; printf "caf\351 $d\n" > accent; : > empty; echo $d > tool; chmod +x tool
    ln -sfn lf link; yes $d | head -c 4200000 > large; cd -"#;

const LOOK: &str = "find a -printf '%p %y %m %l\n' | sort; find a -type f | sort | xargs cksum";

#[test]
fn files_are_stored_and_written_as_git_does_it() {
    for setting in SETTINGS {
        let sandbox = started_after(&format!(
            "d=a/deep/old; {FILES}; {setting}; git add -A; git commit -qm More; rm -r a; git checkout -q a; git status"
        ));
        for slice in ["a", "c"] {
            assert_eq!(sandbox.edit(slice, LOOK), sandbox.sh(LOOK), "{setting}");
        }

        let edits = format!(
            "d=a/deep/new; {FILES}; chmod +x a/f.txt; printf 'more\\r\\n' >> a/deep/old/lf"
        );
        sandbox.edit("a", &edits);
        sandbox.sh(&format!(
            "git worktree add -q ../plain; cd ../plain; {edits}; git add -A; git commit -qm Plain"
        ));
        sandbox.json("merge").ok();
        let both = |script: &str| {
            assert_eq!(
                sandbox.sh(script),
                sandbox.sh(&format!("cd ../plain; {script}")),
                "{setting}"
            );
        };
        both("git ls-tree -r HEAD; git ls-files -sv; git write-tree");
        sandbox.sh("cd ../plain; rm -r a; git checkout -q a");
        both(&format!("{LOOK}; git status -s"));
    }
}

#[test]
fn a_landed_commit_is_the_one_that_git_would_make() {
    for setting in [":", "git config i18n.commitEncoding ISO-8859-1", "git config author.name Zoë"]
    {
        let mut sandbox = started_after(setting);
        let dates = ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"];
        sandbox.env.extend(dates.map(|name| (name.into(), "2027-01-01T00:00:00-0330".into())));
        let own = sandbox.edit("a", "echo new > a/f.txt; git commit -qam Edit --author 'A. N. <a@n>' --date '@99999999 +0545'; git rev-parse HEAD");
        sandbox.edit("b", "echo new > b/f.txt");
        sandbox.json("merge").ok();
        let again =
            sandbox.sh("git log -1 --pretty=format:%B | git commit-tree -p main~ main^{tree}");
        assert_eq!(sandbox.sh("git rev-parse main~ main"), format!("{own}\n{again}"), "{setting}");
    }
}

#[test]
fn a_tree_cannot_write_outside_its_worktree() {
    for name in ["..", ".git", ".GIT", "git~1"] {
        let sandbox = Sandbox::new(PLAN);
        let commit = sandbox.sh(&format!(
            r"inner=$(printf '100644 blob %s\tplanted\n' $(git rev-parse :other.txt) | git mktree)
            git commit-tree -m Odd $(printf '040000 tree %s\t{name}\n' $inner | git mktree)"
        ));
        sandbox.json(&format!("start --base {commit}")).exits(2).says("invalid path");
        assert_eq!(sandbox.sh("find .. -name trash -prune -o -name planted -print"), "");
    }
}

#[test]
fn a_path_that_git_refuses_does_not_land() {
    for landing in ["merge", "merge --no-commit"] {
        let sandbox = Sandbox::started(PLAN);
        sandbox.edit("a", "mkdir a/git~1; touch a/git~1/f; git -c core.protectNTFS=false add -A; git commit -qm Odd");
        sandbox.json(landing).exits(2).says("a/git~1/f");
        assert_eq!(sandbox.sh("git log --format=%s; git status -s; ls a"), "Start\nf.txt");
    }
}

#[test]
fn settings_are_those_of_the_checkout_and_of_the_moment() {
    let include = r"printf '[core]\nautocrlf = input\n' > ~/more; git config includeIf.onbranch:slices/.path ~/more";
    for (before, during) in [(include, ":"), (":", "git config core.autocrlf input")] {
        let command =
            format!(r#"command = '''{during}; printf "new\r\n" > $SLICETREE_SLICE/f.txt'''"#);
        let sandbox = Sandbox::new(&plan_with(&format!("confine = false\n{command}")));
        sandbox.sh(before);
        sandbox.json("run --jobs 1").ok();
        assert_eq!(sandbox.sh("git cat-file -s main:a/f.txt"), "4", "{before} {during}");
    }
}

#[test]
fn a_linked_attributes_file_is_not_read() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "ln -s /dev/zero a/.gitattributes; echo new > a/f.txt");
    sandbox.sh("ulimit -v 2000000; slicetree merge");
    assert_landed(&sandbox, 1, "A a/.gitattributes\nM a/f.txt");
}

#[test]
fn work_does_not_rest_on_a_pack_that_gc_is_about_to_drop() {
    let sandbox = Sandbox::started(PLAN);
    let pack = sandbox.sh("echo again | git hash-object -w --stdin | git pack-objects -q .git/objects/pack/pack; git prune-packed");
    sandbox.edit("a", "echo again > a/f.txt");
    sandbox.json("merge").ok();
    assert_eq!(
        sandbox.sh(&format!("rm .git/objects/pack/pack-{pack}.*; git show main:a/f.txt")),
        "again"
    );
}
