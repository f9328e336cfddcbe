//! `try`, `exec` and `--with-uncommitted`.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::common::{PLAN, Sandbox};

#[test]
fn an_experiment_that_changes_nothing_leaves_nothing_and_passes_on_its_status() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("echo mine > a/untracked");
    sandbox.run("-C a try -- sh -c 'cat untracked; exit 7'").exits(7).says("mine");
    sandbox.run("try -- no-such-program").exits(2).says("no-such-program: No such file");
    sandbox.assert_tidy();
}

#[test]
fn a_kept_experiment_does_not_disturb_a_plan_and_lands_by_the_printed_command() {
    let sandbox = Sandbox::started(PLAN);
    let tried = sandbox.json("try -- sed -i s/1/one/ shared.txt").ok().doc();
    sandbox.edit("a", "echo new > a/new");
    sandbox.json("merge").ok();
    let note = tried["notes"].as_array().unwrap().last().unwrap().as_str().unwrap();
    sandbox.sh(note.split('`').nth(3).unwrap());
    assert_eq!(sandbox.sh("git show HEAD:shared.txt | head -n 1; cat a/new"), "one\nnew");
    sandbox.assert_tidy();
}

#[test]
fn an_experiment_whose_command_failed_lands_only_by_name() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.json("try --name half -- sh -c 'touch a/new; exit 3'").exits(3);
    sandbox.json("merge").finds(&["command half"]);
    sandbox.json("--run half check --verify").finds(&["command half"]);
    assert_eq!(sandbox.json("--run half status").doc()["slices"][0]["finding_count"], 1);
    let hint = sandbox.json("--run half merge").finds(&["command half"]).hinted().remove(1);
    sandbox.sh(&format!("{hint}; git cat-file -e HEAD:a/new"));
    sandbox.assert_tidy();
}

#[test]
fn an_experiment_that_is_running_or_was_cut_short_lands_only_by_name() {
    for signal in [Signal::INT, Signal::KILL] {
        let sandbox = Sandbox::new(PLAN);
        let script = "trap 'exit 0' INT; touch a/new ~/begun; while :; do sleep 0.02; done";
        let mut command = sandbox.command("slicetree", &sandbox.repo);
        command.args(["try", "--name", "half", "--verify", "true", "--", "sh", "-c", script]);
        let mut process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        sandbox.sh("until [ -e ~/begun ]; do sleep 0.02; done");
        let while_running = sandbox.json("merge");
        kill_process(Pid::from_child(&process), signal).unwrap();
        let status = process.wait().unwrap();
        let (afterwards, _) = (sandbox.json("merge"), sandbox.json("check half --verify"));
        let shown = sandbox.run("status").stdout;
        sandbox.json("stop").ok();

        while_running.finds(&["command half"]);
        afterwards.finds(&["command half"]);
        assert!(
            status.code().is_none_or(|code| code == 130) && !shown.contains("passed"),
            "{shown}"
        );
        sandbox.sh("slicetree merge half; git cat-file -e HEAD:a/new");
        sandbox.assert_tidy();
    }
}

#[test]
fn an_experiments_command_may_check_itself_keeps_its_worktree_and_can_be_stopped() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.json("try --name one -- sh -c 'touch a/new; slicetree check'").ok();
    let status = sandbox.sh("slicetree discard >&2
        slicetree try --name two -- sh -c 'cd /; touch ~/begun; sleep 60' >&2 &
        until [ -e ~/begun ]; do sleep 0.02; done
        slicetree clean --all >&2; touch $(slicetree path two)/a/half; slicetree stop >&2
        wait $! || echo $?");
    assert_eq!(status, "2");
    sandbox.json("merge").finds(&["command two"]);
}

/// Runs `other` while the `step` of an experiment is busy. Gives the status of `try`, which must end.
fn interrupt(sandbox: &Sandbox, step: &str, other: &str) -> String {
    let busy = "'touch ~/begun; while :; do sleep 0.02; done'";
    let rest = match step {
        "command" => {
            format!("-- sh -c 'touch a/new; exec env -i HOME=$HOME /bin/sh -c \"$0\"' {busy}")
        }
        step => format!("--{step} {busy} -- touch a/new"),
    };
    sandbox.sh(&format!(
        "slicetree try --name x {rest} >&2 &
        until [ -e ~/begun ]; do sleep 0.02; done
        {{ {other}; }} >&2
        wait $! || echo $?"
    ))
}

#[test]
fn stop_and_discard_end_each_step_of_an_experiment() {
    for step in ["setup", "command", "verify", "score"] {
        let sandbox = Sandbox::new(PLAN);
        assert_eq!(interrupt(&sandbox, step, "slicetree discard x"), "2", "{step}");
        sandbox.assert_tidy();

        let sandbox = Sandbox::started(PLAN);
        assert_eq!(interrupt(&sandbox, step, "slicetree stop x"), "2", "{step}");
        let experiment = sandbox.json("--run x status").slice("x").clone();
        assert_eq!(experiment["state"], if step == "setup" { "unchanged" } else { "changed" });
        assert!(experiment["finding_count"].is_null(), "{experiment}");
    }
}

#[test]
fn a_merge_leaves_a_running_experiment_alone_unless_it_is_named_and_then_ends_it() {
    let sandbox = Sandbox::new(PLAN);
    interrupt(
        &sandbox,
        "setup",
        "! slicetree merge && slicetree path x; echo $? > ~/kept; slicetree stop",
    );
    assert_eq!(sandbox.sh("cat ~/kept"), "0");

    let sandbox = Sandbox::new(PLAN);
    assert_eq!(interrupt(&sandbox, "command", "slicetree merge x"), "2");
    sandbox.sh("git cat-file -e HEAD:a/new; slicetree undo");
    sandbox.json("merge").finds(&["command x"]);
}

const SERVER: &str = "while :; do touch ~/answer; sleep 0.01; done >/dev/null 2>&1 &";
const ASKS_SERVER: &str = "rm -f ~/answer; sleep 0.5; test -e ~/answer";

#[test]
fn what_an_experiments_command_leaves_running_does_not_answer_its_verify() {
    let sandbox = Sandbox::new(PLAN);
    sandbox
        .json(&format!("try --name x --verify '{ASKS_SERVER}' -- sh -c 'touch a/new; {SERVER}'"))
        .finds(&["verify x"])
        .says("left running");

    let merge = "slicetree merge x >&2 || echo $?; wait $! || echo $?";
    assert_eq!(while_serving(&Sandbox::new(PLAN), SERVER, merge), "1\n2");
}

/// Runs `other` while the command of the experiment `x` serves what its verify command asks.
fn while_serving(sandbox: &Sandbox, server: &str, other: &str) -> String {
    sandbox.sh(&format!(
        "slicetree try --name x --verify '{ASKS_SERVER}' -- sh -c 'touch a/new; {server} wait' >&2 &
        until [ -e ~/answer ]; do sleep 0.02; done
        {other}; wait"
    ))
}

#[test]
fn no_server_of_an_experiments_command_gets_it_landed() {
    let amend = format!(
        "echo 'name = \"x\"
        slice = [{{ name = \"z\", files = \"b\" }}, {{ name = \"x\", files = \"a\", verify = \"{ASKS_SERVER}\" }}]' > ~/x.toml
        slicetree amend ~/x.toml"
    );
    let unmarked = format!("env -u SLICETREE_JOB sh -c \"{SERVER} wait\" &");
    for (server, before) in [
        (SERVER, "slicetree merge x --dry-run"),
        (SERVER, &amend),
        (&unmarked, "kill -9 $!; wait $! || :"),
        (&unmarked, "kill -9 $!; wait $! || :; slicetree stop x"),
    ] {
        let sandbox = Sandbox::new(PLAN);
        let merge = format!("{{ {before}; }} >&2; slicetree merge x >&2 || echo $?");
        assert_eq!(while_serving(&sandbox, server, &merge), "1", "{before}");
    }
}

#[test]
fn a_mistyped_merge_leaves_a_try_at_work() {
    let merges = "slicetree merge x --into a..b || echo $?; slicetree --run x merge x y || echo $?
        slicetree status; slicetree stop";
    let said = while_serving(&Sandbox::new(PLAN), SERVER, merges);
    assert!(said.starts_with("2\n2\n") && said.contains("implementing"), "{said}");
}

#[test]
fn a_dry_run_during_setup_leaves_the_verdict_to_the_try() {
    let sandbox = Sandbox::new(PLAN);
    let setup = "touch ~/begun; until [ -e ~/go ]; do echo >> a/made; sleep 0.01; done";
    sandbox.sh(&format!(
        "slicetree try --name x --setup '{setup}' -- touch a/new &
        until [ -e ~/begun ]; do sleep 0.02; done
        slicetree merge x --dry-run || :; slicetree --run x check --verify || :; touch ~/go; wait $!"
    ));
    assert_eq!(sandbox.json("status").slice("x")["finding_count"], 0);
}

#[test]
fn a_service_of_setup_outlives_the_command_and_a_last_write_is_awaited() {
    let sandbox = Sandbox::new(PLAN);
    let setup = format!("setsid sh -c \"{SERVER}\"");
    let command = "(sleep 0.1; (sleep 0.1; touch a/late) &) >/dev/null 2>&1 &";
    let tried = sandbox.json(&format!("try --name x --setup '{setup}' -- sh -c '{command}'")).ok();
    assert_eq!(tried.slice("x")["state"], "changed");
    sandbox.sh("rm ~/answer; timeout 20 sh -c 'until [ -e ~/answer ]; do sleep 0.02; done'");
    sandbox.json("discard").ok();
}

#[test]
fn a_dry_run_that_outlasts_the_command_does_not_fail_the_experiment() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("await() { echo \"until [ -e ~/$1 ]; do sleep 0.02; done\"; }
        { echo '#!/bin/sh'; echo 'touch ~/go'; await ended; } > .git/hooks/pre-commit
        chmod +x .git/hooks/pre-commit
        { slicetree try --name x -- sh -c \"touch a/new ~/begun; $(await go)\"; touch ~/ended; } &
        eval \"$(await begun)\"; slicetree merge x --dry-run");
    assert_eq!(sandbox.json("status").slice("x")["finding_count"], 0);
}

#[test]
fn an_amended_plan_voids_an_experiments_verdict_but_not_a_failed_command() {
    for (status, finding) in [(0, "verify x"), (1, "command x")] {
        let sandbox = Sandbox::new(PLAN);
        sandbox.run(&format!("try --name x --verify true -- sh -c 'touch a/new; exit {status}'"));
        sandbox.sh(&format!(
            "echo 'name = \"x\"
            slice = [{{ name = \"x\", files = \"a\", verify = \"test {status} = 1\" }}]' > ~/x.toml
            slicetree amend ~/x.toml"
        ));
        assert!(sandbox.json("status").slice("x")["tested"].is_null());
        sandbox.json("merge").finds(&[finding]);
    }
}

#[test]
fn an_experiment_that_was_amended_to_several_slices_lands() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("slicetree try --name x -- touch a/new
        printf 'name = \"x\"\\nslice = [{ name = \"z\", files = \"b\" }, { name = \"x\", files = \"a\" }]' > ~/x.toml
        slicetree amend ~/x.toml; slicetree check x --verify; slicetree merge x
        git cat-file -e HEAD:a/new");
}

#[test]
fn an_experiments_command_has_the_plans_timeout_and_exec_has_none() {
    let sandbox = Sandbox::new(&format!("timeout = '1s'\n{PLAN}"));
    let command = "sh -c 'trap \"\" TERM; touch a/new; sleep 60'";
    sandbox.json(&format!("try --name x --plan slices.toml -- {command}")).exits(124);
    let status = sandbox.json("status");
    assert!(status.slice("x")["reason"].as_str().unwrap().contains("`timeout` of 1s"));
    sandbox.run("exec x -- sleep 1.2").ok();
}

#[test]
fn an_experiment_whose_try_was_killed_is_stopped_and_can_be_judged() {
    let sandbox = Sandbox::new(PLAN);
    let status = sandbox.sh("slicetree try --name other -- touch b/new >&2
        slicetree try --name x --verify true -- sh -c 'touch a/new ~/begun; until [ -e ~/go ]; do sleep 0.02; done' >&2 &
        until [ -e ~/begun ]; do sleep 0.02; done
        kill -9 $!; wait $! || :; slicetree status; touch ~/go");
    assert!(status.contains("implementing"), "{status}");
    sandbox.sh("until slicetree status | grep -q stopped; do sleep 0.02; done");
    sandbox.json("--run x check --verify").finds(&["command x"]);
    assert_eq!(sandbox.json("--run x status").slice("x")["tested"], true);
}

#[test]
fn a_merge_tests_and_scores_what_the_hooks_make_of_an_experiment() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("printf '#!/bin/sh\\nsed -i s/^/9/ a/n; git add a/n' > .git/hooks/pre-commit
        chmod +x .git/hooks/pre-commit
        judge() { slicetree try --name $1 --verify 'test $(cat a/n) -lt 95' --score 'cat a/n' -- sh -c \"echo $2 > a/n\"; }
        judge low 2; judge high 7");
    sandbox.json("merge high").finds(&["verify high"]);
    let merged = sandbox.json("merge low").ok();
    assert_eq!(merged.doc()["landed"]["tested"], true);
    assert_eq!(merged.slice("low")["score"], 92.0);
}

#[test]
fn a_merge_by_name_tells_and_stores_what_it_finds() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("slicetree try --name one --score 'test ! -e ~/broken && echo 5' -- touch a/new
        ! slicetree try --name two --verify 'test ! -e ~/broken' -- sh -c 'touch b/new; exit 1'
        touch ~/broken");
    sandbox.json("merge one --dry-run --fresh").ok().says("exited with status 1");
    assert_eq!(sandbox.json("--run one status").slice("one")["finding_count"], 1);
    sandbox.json("merge two --fresh").finds(&["verify two"]);
    let status = sandbox.json("--run two status");
    assert_eq!(status.slice("two")["finding_count"], 2);
    assert_eq!(status.slice("two")["tested"], false);
}

#[test]
fn a_merge_judges_an_experiment_again_and_repeats_no_command() {
    let sandbox = Sandbox::new(PLAN);
    let options =
        "--verify 'echo >> ~/ran; test ! -e ~/broken' --score 'echo >> ~/ran; wc -l < shared.txt'";
    sandbox.sh(&format!(
        "slicetree try --name one {options} -- touch a/new; slicetree merge --dry-run"
    ));
    assert_eq!(sandbox.sh("wc -l < ~/ran; touch ~/broken"), "2");
    sandbox.json("merge --fresh").finds(&["verify one"]);
    assert_eq!(sandbox.json("status").slice("one")["finding_count"], 1);
    assert_eq!(
        sandbox.sh("wc -l < ~/ran; rm ~/broken; echo 10 >> shared.txt; git commit -qam More"),
        "3"
    );
    assert_eq!(sandbox.json("merge").ok().slice("one")["score"], 10.0);

    sandbox.json("try --name two --score 'echo 12 ms' -- touch b/new").finds(&["command two"]);
    sandbox.json("merge").finds(&["command two"]);
    let refused = sandbox.json("merge --into other").finds(&["command two"]).doc();
    let by_name = refused["notes"][0].as_str().unwrap().split('`').nth(1).unwrap();
    sandbox.sh(&format!(
        "{by_name}; git cat-file -e other:b/new; test ! -e b/new; git branch -D other"
    ));
    sandbox.assert_tidy();
}

#[test]
fn an_experiment_can_be_held_to_a_frozen_api() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("echo 'pub fn f(n: u8) {}' > a/lib.rs");
    sandbox
        .json("try --name t --frozen a -- sed -i s/u8/u16/ a/lib.rs")
        .finds(&["contract t a/lib.rs"]);
}

#[test]
fn uncommitted_changes_are_seen_and_the_result_is_merged_with_the_files_as_they_are_by_then() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("sed -i s/1/before/ shared.txt; echo draft > a/draft; echo staged > other.txt; git add other.txt; slicetree start --with-uncommitted");
    sandbox.edit("a", "echo more >> a/draft; sed -i s/5/slice/ shared.txt; rm a/f.txt");
    sandbox.sh("sed -i s/9/after/ shared.txt");
    assert!(sandbox.json("merge").ok().doc()["landed"]["commit"].is_null());
    assert_eq!(
        sandbox.sh("cat shared.txt a/draft | xargs"),
        "before 2 3 4 slice 6 7 8 after draft more"
    );
    assert_eq!(
        sandbox.sh("git rev-list --count HEAD; git status --porcelain"),
        "1\n D a/f.txt\nM  other.txt\n M shared.txt\n?? a/draft"
    );
    sandbox.assert_tidy();
}

#[test]
fn exec_runs_in_the_slice_and_passes_on_its_status() {
    let sandbox = Sandbox::started(PLAN);
    let outcome = sandbox.run("exec b -- sh -c 'echo $SLICETREE_SLICE $PWD; exit 3'").exits(3);
    assert_eq!(outcome.stdout, format!("b {}\n", sandbox.slice("b").display()));
}

#[test]
fn experiments_are_tested_scored_and_set_side_by_side() {
    let plan =
        format!("setup = 'mkdir -p out'\nverify = 'test -d out && ! grep bad a/f.txt'\n{PLAN}");
    let sandbox = Sandbox::new(&plan);
    let attempt = |name: &str, text| {
        let options = format!("--name {name} --plan slices.toml --score 'wc -c < a/f.txt'");
        sandbox.json(&format!("try {options} -- sh -c 'echo {text} > a/f.txt'"))
    };
    assert_eq!(attempt("one", "fine").ok().doc()["tested"], true);
    assert!(!attempt("two", "bad").finds(&["verify two"]).stdout.contains("amend"));
    attempt("three", "x; exit 3; :").exits(3);
    sandbox.json("try --name four --verify true -- touch a/new").ok();
    sandbox.sh("touch $(slicetree path four)/a/more");
    assert_eq!(
        sandbox.sh("slicetree status | sed -n 's/ *[0-9.]*s$//p' | tr -s ' ' | grep -v Exp"),
        " four not judged - - - -\n one passed 0 yes 2 5\n two failed 1 no 2 -"
    );
    sandbox.run("diff one two").ok().says("one:\ndiff").says("+bad");
    sandbox.json("discard two nine").exits(2);
    sandbox.json("merge two").finds(&["verify two"]);
    sandbox.json("discard two four").ok();
    assert_eq!(sandbox.json("merge").ok().doc()["landed"]["tested"], true);
    sandbox.assert_tidy();
}

#[test]
fn figures_and_findings_hold_only_for_the_work_and_the_target_that_were_judged() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("slicetree try --name one -m '- Add $x' -- touch a/new
        slicetree try --name two --verify 'test ! -e a/new' -- touch b/new
        ! slicetree try --name red --verify false -- touch c/new");
    let table = || sandbox.sh("slicetree status | sed '1,2d; s/  *[0-9-] .*s$//' | tr -s ' '");
    assert!(table().contains(" red failed\n verify (`false`)"), "{}", table());
    sandbox.sh("echo more > $(slicetree path red)/c/new; slicetree merge one");
    assert_eq!(sandbox.sh("git log -1 --format=%s"), "- Add $x");
    assert_eq!(table(), " red not judged\n two outdated");
    sandbox.json("--run two check --verify").finds(&["verify two"]);
    assert!(table().contains(" two failed\n"), "{}", table());
}

#[test]
fn frozen_paths_start_at_the_current_folder_and_must_match_source() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("mkdir a/pkg; echo 'def f(n): pass' > a/pkg/m.py; git add a; git commit -qm Source");
    let whole = sandbox.repo.join("a/pkg").display().to_string();
    for (number, path) in ["pkg", "./pkg/", ".", "../a/pkg/*.py", &whole].iter().enumerate() {
        let tried = sandbox.json(&format!(
            "-C a try --name t{number} --frozen {path} -- sed -i s/def.f/def\\ g/ pkg/m.py"
        ));
        assert!(
            !tried.finds(&[&format!("contract t{number} a/pkg/m.py")]).stdout.contains("amend")
        );
    }
    for path in ["a/pgk", "pkg", "b"] {
        sandbox
            .json(&format!("try --frozen {path} -- true"))
            .exits(2)
            .says("matches no source")
            .says("did you mean `a");
    }
    sandbox.sh("sed -i '1a frozen = [\"a\", \"a/pgk\"]' slices.toml");
    sandbox.json("validate").exits(2).says("did you mean `a/pkg`");
}
