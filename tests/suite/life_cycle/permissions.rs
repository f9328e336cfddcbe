//! A file that may not be read or written is handled or named, and never stops every command.

use std::os::unix::process::CommandExt;

use super::*;
use crate::common::BINARY;

const NOBODY: u32 = 65534;
const BOTH: [&str; 2] = ["a/new +a", "b/new +b"];

/// Someone who is not root, since root may read and write anything.
struct User {
    sandbox: Sandbox,
}

impl User {
    /// With slices a and b, which have done their work.
    fn new(top: &str, lines_of_a: &str) -> Self {
        let mut sandbox = Sandbox::new(&plan(top, &[("a", lines_of_a), ("b", "")]));
        if rustix::process::geteuid().is_root() {
            // Another user may not be able to reach the binary where it is. The link is made last,
            // so that the binary keeps its owner.
            sandbox.env.push(("BINARY".into(), BINARY.into()));
            sandbox.sh(&format!(
                r#"git config --global safe.directory '*'; chown -R {NOBODY}:{NOBODY} ..
                mkdir -m 755 ~/bin; ln "$BINARY" ~/bin || install -m 755 "$BINARY" ~/bin"#
            ));
        }
        let user = Self { sandbox };
        assert_ne!(user.sh("id -u"), "0");
        user.sh("slicetree start; echo a > ../repo.r.a/a/new; echo b > ../repo.r.b/b/new");
        user
    }

    fn try_sh(&self, script: &str) -> Outcome {
        let mut shell = self.sandbox.command("sh", &self.sandbox.repo);
        if rustix::process::geteuid().is_root() {
            shell.uid(NOBODY).gid(NOBODY);
        }
        Outcome::of(shell.args(["-ec", &format!("PATH=$HOME/bin:$PATH\n{script}")]))
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        self.try_sh(script).ok().stdout.trim_end().into()
    }

    /// Runs a script in the worktree of a.
    #[track_caller]
    fn edit(&self, script: &str) -> String {
        self.sh(&format!("cd ../repo.r.a; {script}"))
    }

    fn json(&self, args: &str) -> Outcome {
        self.try_sh(&format!("slicetree --json {args}"))
    }

    /// Asserts that a file with a save has the line `secret`.
    #[track_caller]
    fn assert_secret_is_saved(&self) {
        self.sh("cd .git/slicetree/saved; chmod -R u+rwX .; grep -rx secret .");
    }
}

impl Drop for User {
    /// Without this, the sandbox could not be deleted.
    fn drop(&mut self) {
        self.try_sh("chmod -R u+rwX ..");
    }
}

/// A path in the worktree of a, and a file there or below it.
const UNREADABLE: [(&str, &str); 3] =
    [("a/key", "a/key"), ("a/f.txt", "a/f.txt"), ("a/keys", "a/keys/key")];

fn with_secret(path: &str, file: &str) -> User {
    let user = User::new("", "");
    user.edit(&format!("mkdir -p $(dirname {file}); echo secret >> {file}; chmod 000 {path}"));
    user
}

#[test]
fn what_cannot_be_read_blocks_only_its_slice_and_only_until_it_can_be() {
    each(UNREADABLE, |(path, file)| {
        let user = with_secret(path, file);
        user.json("status").ok();
        for command in ["check", "merge"] {
            let findings = assert_blocked(user.json(command), "a");
            assert!(findings.contains(path), "{findings}");
        }
        user.json("clean").ok();
        assert_blocked(user.json("merge --partial"), "a");
        assert_holds(&user.sandbox, "main", &["b/new +b"]);
        user.edit(&format!("chmod u+rwX {path}"));
        user.json("merge").ok();
        assert_holds(&user.sandbox, "main", &["a/new +a", "b/new +b", &format!("{file} +secret")]);
    });
}

#[test]
fn discard_keeps_what_cannot_be_read_with_the_save() {
    each(UNREADABLE, |(path, file)| {
        let user = with_secret(path, file);
        user.json("discard").ok();
        user.sandbox.assert_tidy();
        user.json("restore").ok();
        user.assert_secret_is_saved();
        user.json("restore a").ok();
        assert_eq!(user.edit("cat a/new"), "a");
    });
}

const IGNORED: [(&str, &str); 2] = [("out/key", "out/key"), ("out/keys", "out/keys/key")];

#[test]
fn an_ignored_file_that_cannot_be_read_is_kept_and_stops_no_landing() {
    each(IGNORED, |(path, file)| {
        let user = with_secret(path, file);
        user.json("merge").ok();
        assert_holds(&user.sandbox, "main", &BOTH);
        user.sandbox.assert_tidy();
        user.assert_secret_is_saved();
    });
}

#[test]
fn restore_names_what_it_cannot_read_and_brings_back_the_rest() {
    each(IGNORED, |(path, file)| {
        let user = with_secret(path, file);
        user.edit("echo notes > notes.log");
        user.json("discard").ok();
        assert_eq!(user.json("restore").ok().doc()["recoverable"].as_array().unwrap().len(), 2);
        user.json("restore a").ok().says(path);
        assert_eq!(user.edit("cat a/new notes.log"), "a\nnotes");
        user.assert_secret_is_saved();
    });
}

#[test]
fn a_read_only_worktree_lands_or_is_discarded_and_goes() {
    let ends = [("merge", &BOTH[..]), ("discard", &[])];
    each(pairs(["-R a-w .", "a-w .", "-R a-w a"], ends), |(mode, (command, landed))| {
        let user = User::new("", "");
        user.edit(&format!("echo secret > a/notes.log; chmod {mode}"));
        user.json(command).ok();
        assert_holds(&user.sandbox, "main", landed);
        user.sandbox.assert_tidy();
        user.sh("slicetree status; slicetree clean; slicetree restore a");
        assert_eq!(user.edit("cat a/new"), "a");
        user.assert_secret_is_saved();
    });
}

#[test]
fn worktrees_that_may_not_leave_their_folder_land_and_stop_nothing() {
    let user = User::new("", "");
    user.sh("chmod a-w ..");
    assert_eq!(user.json("merge").ok().doc()["landed"]["slices"], serde_json::json!(["a", "b"]));
    user.sh("slicetree status; slicetree restore; chmod u+w ..; slicetree clean");
    assert_holds(&user.sandbox, "main", &BOTH);
    user.sandbox.assert_tidy();
}

#[test]
fn what_verify_leaves_does_not_stop_the_next_verify_or_stay_behind() {
    each(pairs(["cache", "out"], ["-R a-w", "000"]), |(dir, mode)| {
        let output = format!("mkdir -p {dir}/mod; touch {dir}/mod/f; chmod {mode} {dir}/mod");
        let user =
            User::new("verify = '! ls cache'", &format!("verify = 'ls {dir} || {{ {output}; }}'"));
        user.json("check --verify").ok();
        assert_eq!(user.json("merge").ok().doc()["landed"]["tested"], true);
        assert_holds(&user.sandbox, "main", &BOTH);
        user.sandbox.assert_tidy();
    });
}

#[test]
fn a_damaged_save_is_skipped_with_a_note() {
    let damages = ["echo '{' > $save/saved.json", "chmod 000 $save/saved.json", "chmod 000 $save"];
    each(damages, |damage| {
        let user = User::new("", "");
        user.json("discard").ok();
        let id =
            user.sh(&format!("cd .git/slicetree/saved; save=$(echo *-a-*); {damage}; echo $save"));
        let list = user.json("restore").ok().doc();
        assert!(list["notes"].to_string().contains(&id), "{list}");
        let saves = list["recoverable"].as_array().unwrap();
        assert_eq!(Vec::from_iter(saves.iter().map(|save| &save["slice"])), ["b"]);
        user.sh("slicetree restore b; slicetree merge; slicetree clean; slicetree start");
        assert_holds(&user.sandbox, "main", &["b/new +b"]);
    });
}

/// Asserts that the commands that only read work, and that those that change the run name `what`.
#[track_caller]
fn assert_only_reading_works(user: &User, what: &str) {
    for command in ["status", "restore"] {
        let report = user.json(command).ok().doc();
        assert!(report["notes"].to_string().contains(what), "{report}");
    }
    user.try_sh("slicetree diff b").ok().says("+b");
    assert_eq!(user.sh("cat \"$(slicetree path b)/b/new\""), "b");
    for command in ["merge", "discard b", "sync b"] {
        user.json(command).exits(2).says(what);
    }
}

#[test]
fn a_damaged_journal_entry_stops_only_the_commands_that_change_something() {
    each(
        ["echo '{\"format\":1,\"da' > land.json", "touch land.json; chmod 000 land.json"],
        |damage| {
            let user = User::new("", "");
            user.sh(&format!("cd .git/slicetree; mkdir -p journal; cd journal; {damage}"));
            assert_only_reading_works(&user, "land.json");
            user.sh("rm -f .git/slicetree/journal/land.json; slicetree merge");
            assert_holds(&user.sandbox, "main", &BOTH);
        },
    );
}

#[test]
fn a_landing_that_cannot_be_finished_is_reported_and_finished_once_it_can_be() {
    let user = User::new("", "");
    // The checkout's folder turns read-only between the move of the branch and that of the files.
    let hook =
        "if grep -q ' refs/heads/main$' && [ $1 = committed ]; then chmod a-w ~/../repo/a; fi";
    user.sandbox.hook("reference-transaction", hook);
    let landing = user.json("merge a");
    assert_holds(&user.sandbox, "main", &["a/new +a"]);
    assert_eq!(landing.doc()["landed"]["commit"], user.sh("git rev-parse main"), "{landing}");
    assert_only_reading_works(&user, "land");
    user.sh("rm .git/hooks/reference-transaction; chmod u+w a; slicetree merge");
    assert_holds(&user.sandbox, "main", &BOTH);
    assert_eq!(user.sh("git status -s"), "");
    user.sandbox.assert_tidy();
}
