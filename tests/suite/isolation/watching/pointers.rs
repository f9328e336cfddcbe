//! Hooks, config values and editable installs that name a worktree which goes.

use super::{note_with, notes};
use crate::common::{PLAN, Sandbox, read, write, write_script};

#[test]
fn hooks_and_config_values_point_to_the_checkout_afterwards() {
    for command in ["merge a", "discard a"] {
        let sandbox = Sandbox::started(PLAN);
        sandbox.edit(
            "a",
            r#"echo 2 > a/f.txt; hooks=../repo/.git/hooks
            echo "$PWD/lint '$PWD' $PWD-2 /mnt$PWD ${PWD%a}b" > $hooks/pre-push
            chmod 750 $hooks/pre-push
            ln -s "$PWD/a/f.txt" $hooks/update; ln -s ../../../repo.r.a/b/f.txt $hooks/pre-rebase
            git config core.hooksPath "$PWD/.husky"
            git config my.tool "-x $PWD/tool"; git config --add my.tool kept"#,
        );
        let note = note_with(&sandbox.json(command).ok(), "pointed into");
        assert!(note.contains("core.hookspath, my.tool") && note.contains("pre-push"), "{note}");
        let now = sandbox
            .sh("git config core.hooksPath; git config --get-all my.tool; cd .git/hooks
            cat pre-push; readlink update; readlink pre-rebase; find . -perm 750");
        assert_eq!(
            now.replace(sandbox.repo.to_str().unwrap(), "/R"),
            "/R/.husky\n-x /R/tool\nkept\n/R/lint '/R' /R.r.a-2 /mnt/R.r.a /R.r.b\n/R/a/f.txt\n/R/b/f.txt\n./pre-push"
        );
    }
}

#[test]
fn editable_installs_point_to_the_checkout_afterwards() {
    // The virtualenv is active only at the start, or only at the end.
    for active_for in ["start", "merge"] {
        let mut sandbox = Sandbox::new(PLAN);
        sandbox.sh("cd ..; mv repo 'my repo'");
        sandbox.repo = sandbox.top.join("my repo");
        let venv = sandbox.top.join("home/venv");
        write(&venv.join("pyvenv.cfg"), "");
        let run = |command| {
            let active = if command == active_for { "VIRTUAL_ENV=~/venv" } else { "" };
            sandbox.try_sh(&sandbox.repo, &format!("{active} slicetree --json {command}")).ok()
        };
        let files = |root: &str| {
            let (root, packages) = (
                format!("{}/{root}", sandbox.top.display()),
                venv.join("lib/python3/site-packages"),
            );
            let url = format!(r#"{{"url": "file://{}"}}"#, root.replace(' ', "%20"));
            [
                (packages.join("app.pth"), format!("/elsewhere\n{root}/a\n")),
                (packages.join("app.egg-link"), format!("{root}\n.")),
                (packages.join("__editable___app_finder.py"), format!("M = {{'a': '{root}/a'}}")),
                (packages.join("app-1.dist-info/direct_url.json"), url),
                (venv.join("bin/app"), format!("#!{root}/.venv/bin/python\n")),
            ]
        };
        run("start");
        write(&sandbox.top.join("my repo.r.a/a/f.txt"), "2\n");
        files("my repo.r.a").iter().for_each(|(file, text)| write(file, text));
        note_with(&run("merge"), "app.pth");
        files("my repo").iter().for_each(|(file, text)| assert_eq!(read(file), *text));
    }
}

#[test]
fn a_hook_that_setup_installed_in_a_scratch_worktree_goes_on_working() {
    let sandbox =
        Sandbox::new(&format!("confine = false\nsetup = '~/install'\nverify = 'true'\n{PLAN}"));
    let install = r#"echo "cat $PWD/a/f.txt" > "$(git rev-parse --git-path hooks)/pre-push""#;
    write_script(&sandbox.top.join("home/install"), install);
    sandbox.json("start").ok();
    sandbox.edit("a", "echo 2 > a/f.txt");
    note_with(&sandbox.json("merge").ok(), "pointed into");
    sandbox.assert_tidy();
    assert_eq!(sandbox.sh("sh .git/hooks/pre-push"), "2");
}

#[test]
fn what_points_into_a_worktree_that_stays_is_left() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("b", r#"git config my.tool "$PWD""#);
    let discarded = sandbox.json("discard a").ok();
    assert!(!notes(&discarded).concat().contains("pointed"), "{discarded}");
    assert_eq!(sandbox.sh("git config my.tool"), sandbox.slice("b").to_str().unwrap());
}
