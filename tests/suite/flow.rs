//! The main job: start, edit, check, merge; and each refusal, with its hint followed as printed.

use crate::common::{Outcome, PLAN, Sandbox, read, write};

/// The example, started, with each slice's edits made.
fn example_at_work() -> Sandbox {
    let sandbox = Sandbox::example();
    sandbox.sh("slicetree start; for slice in store ui docs; do slicetree exec $slice -- ./implement.sh; done");
    sandbox
}

/// Runs a merge that must be refused, and asserts that the target and the changed worktrees are as they were.
#[track_caller]
fn refused(sandbox: &Sandbox, changed: &[&str], findings: &[&str]) -> Outcome {
    let state = || {
        let look = "git rev-parse HEAD; git status --porcelain; git ls-files -s; git diff; git ls-files -oz | xargs -0r cksum";
        let mut all = sandbox.sh(look);
        changed.iter().for_each(|slice| {
            all += &sandbox.sh(&format!("cd \"$(slicetree path {slice})\"; {look}"))
        });
        all
    };
    let before = state();
    let outcome = sandbox.json("merge").finds(findings);
    assert_eq!(state(), before);
    outcome
}

#[test]
fn committed_uncommitted_and_idle_slices_give_exactly_the_expected_tree() {
    let sandbox = Sandbox::started(PLAN);
    let (first, second) = (
        "echo more >> a/f.txt",
        "mv b/f.txt b/g.txt; mkdir b/.new; echo new > b/.new/x; ln -s g.txt b/link",
    );
    sandbox.edit(
        "a",
        &format!(
            "{first}; git commit -qam 'Say more' --author 'Implementer <implementer@example.com>'"
        ),
    );
    sandbox.edit("b", second);
    let expected = sandbox.sh(&format!(
        "git clone -q . ../plain; cd ../plain; {first}; {second}; git add -A; git write-tree"
    ));

    let merged = sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("git rev-parse HEAD^{tree}"), expected);
    assert_eq!(sandbox.sh("git status --porcelain"), "");
    assert_eq!(
        sandbox.sh("git log -2 --format='%an: %s'"),
        "Test: Add the work of slice b\nImplementer: Say more"
    );
    assert_eq!(
        ["a", "b", "c"].map(|slice| merged.slice(slice)["state"].clone()),
        ["landed", "landed", "unchanged"]
    );
    assert_eq!(
        merged.slice("b")["files"][1],
        serde_json::json!({"path": "b/g.txt", "change": "renamed", "from": "b/f.txt"})
    );
    assert_eq!(merged.doc()["landed"]["tested"], false);
    sandbox.assert_tidy();
}

#[test]
fn the_example_meets_its_contracts_and_lands() {
    let sandbox = example_at_work();
    sandbox.json("check store").ok();
    assert_eq!(
        sandbox.json("merge").ok().doc()["landed"]["slices"],
        serde_json::json!(["store", "ui"])
    );
    assert_eq!(
        sandbox.sh(
            r#"cmp src/store/tasks.rs "$EDITS/store/src/store/tasks.rs"; git status --porcelain"#
        ),
        ""
    );
    sandbox.assert_tidy();
}

#[test]
fn the_example_does_not_land_with_a_broken_filter() {
    let sandbox = example_at_work();
    sandbox.sh("sed -i 's/iter().all(/iter().any(/' ../repo.tag-filter.store/src/store/tasks.rs");
    sandbox.json("check").ok();
    let outcome = sandbox.json("merge").exits(1).says("a_filter_can_ask_for_all_of_its_tags");
    assert_eq!(outcome.doc()["findings"][0]["kind"], "verify");
    assert_eq!(sandbox.sh("git rev-list --count main"), "1");
}

#[test]
fn overlapping_patterns_start_nothing() {
    let sandbox = Sandbox::new(&PLAN.replace(r#"["b/"]"#, r#"["b/", "a/*.md"]"#));
    let outcome = sandbox.json("start").exits(1).says("overlap");
    sandbox.assert_tidy();
    let addition = outcome.doc()["findings"][0]["hint"]
        .as_str()
        .unwrap()
        .split('"')
        .nth(1)
        .unwrap()
        .to_owned();
    write(
        &sandbox.repo.join("slices.toml"),
        read(sandbox.repo.join("slices.toml"))
            .replace(r#"["a/"]"#, &format!(r#"["a/", "{addition}"]"#)),
    );
    sandbox.json("start").ok();
}

#[test]
fn an_edit_outside_a_slice_is_taken_back_dropped_or_allowed() {
    for way in 0..3 {
        let sandbox = Sandbox::started(PLAN);
        sandbox.edit("a", "echo own > a/f.txt; echo stray > other.txt");
        let hinted = refused(&sandbox, &["a"], &["outside a other.txt"]).hinted();
        sandbox.sh(if way == 2 {
            r#"sed -i 's|"a/"|"a/", "other.txt"|' slices.toml"#
        } else {
            ":"
        });
        sandbox.sh(&hinted[way]);
        if way != 1 {
            sandbox.json("merge").ok();
        }
        assert_eq!(
            sandbox.sh("git show HEAD:a/f.txt HEAD:other.txt"),
            if way == 2 { "own\nstray" } else { "own\nother" }
        );
        sandbox.assert_tidy();
    }
}

#[test]
fn both_ends_of_a_rename_count_and_are_dropped_together() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit("a", "git mv a/f.txt moved.txt; echo new > a/new");
    refused(&sandbox, &["a"], &["outside a moved.txt"]);
    sandbox.json("merge --drop-outside").ok();
    assert_eq!(sandbox.sh("git diff --name-status HEAD^ HEAD"), "A\ta/new");
}

#[test]
fn new_paths_that_differ_only_in_case_overlap() {
    let sandbox = Sandbox::started(&PLAN.replace(r#"["shared.txt"]"#, r#"["docs/"]"#));
    sandbox.edit("a", "mkdir docs; echo a > docs/Guide.md");
    sandbox.edit("b", "mkdir docs; echo b > docs/guide.md");
    refused(&sandbox, &["a", "b"], &["overlap a,b docs/guide.md"]);
}

#[test]
fn a_wrong_signature_and_one_in_a_comment_are_refused_until_mended() {
    let wrong = "sed -i 's/self, filter: TagFilter/self, filter: String/' src/store/tasks.rs";
    let hidden = r"sed -i 's|pub fn visible_tasks\(.*\)|// &\npub fn other\1|' src/store/tasks.rs";
    for (mistake, symbol) in [(wrong, "set_tag_filter"), (hidden, "visible_tasks")] {
        let sandbox = example_at_work();
        sandbox.sh(&format!("cd \"$(slicetree path store)\"; {mistake}"));
        let outcome = refused(&sandbox, &["store", "ui"], &["contract store src/store/tasks.rs"]);
        assert!(
            outcome.doc()["findings"][0]["symbol"].as_str().unwrap().ends_with(symbol),
            "{outcome}"
        );
        sandbox.try_sh(&sandbox.repo, &outcome.hinted()[0]).exits(1);
        sandbox.sh(&format!(
            "slicetree exec store -- ./implement.sh; {}; slicetree merge",
            outcome.hinted()[0]
        ));
        sandbox.assert_tidy();
    }
}

#[test]
fn conflicts_with_a_slice_or_the_target_are_resolved_by_the_printed_commands() {
    for (rival, finding) in
        [("cd ../repo.r.a", "conflict a,b shared.txt"), ("cd .", "conflict b shared.txt")]
    {
        let sandbox = Sandbox::started(PLAN);
        sandbox.edit("a", "echo more >> a/f.txt");
        sandbox.sh(&format!("{rival}; sed -i s/5/first/ shared.txt; git commit -qam First"));
        sandbox.edit("b", "sed -i s/5/second/ shared.txt");
        let conflict =
            refused(&sandbox, &["a", "b"], &[finding]).doc()["findings"][0]["conflict"].clone();
        let hunk = &conflict["hunks"][0];
        assert_eq!(
            [&hunk["base"], &hunk["ours"], &hunk["theirs"]].map(|side| side["lines"][0].clone()),
            ["5", "first", "second"]
        );
        assert_eq!((&conflict["kind"], &hunk["base"]["line"]), (&"content".into(), &5.into()));

        let commands: Vec<_> = conflict["commands"]
            .as_array()
            .unwrap()
            .iter()
            .map(|command| command.as_str().unwrap())
            .collect();
        sandbox.try_sh(&sandbox.repo, commands[0]).exits(1);
        sandbox.edit("b", "sed -i '/^[<=>]/d' shared.txt");
        sandbox.sh(&commands[1..].join("\n"));
        assert_eq!(
            sandbox.sh("git show HEAD:shared.txt | xargs; cat a/f.txt | xargs"),
            "1 2 3 4 second first 6 7 8 9\na more"
        );
        sandbox.assert_tidy();
    }
}

#[test]
fn a_file_in_the_way_is_set_aside_by_the_printed_command() {
    for (file, kept) in [("a/f.txt", "git show stash:a/f.txt"), ("a/it's new", "cat *.local")] {
        let sandbox = Sandbox::started(PLAN);
        write(&sandbox.slice("a").join(file), "theirs\n");
        write(&sandbox.repo.join(file), "mine\n");
        sandbox.sh(refused(&sandbox, &["a"], &[&format!("blocked a {file}")])
            .hinted()
            .last()
            .unwrap());
        sandbox.json("merge").ok();
        assert_eq!(
            (read(sandbox.repo.join(file)), sandbox.sh(kept)),
            ("theirs\n".into(), "mine".into())
        );
    }
}

#[test]
fn one_pass_reports_every_finding_and_partial_lands_the_rest() {
    let plan = format!(
        "{PLAN}contracts = {{ 'c/x.py' = 'def f(n: int) -> int' }}\n[[slice]]\nname = 'd'\nfiles = 'd/'\n[[slice]]\nname = 'e'\nfiles = 'e/'\nuses = 'c'\n"
    );
    let sandbox = Sandbox::started(&plan);
    sandbox.edit("a", "sed -i s/5/a/ shared.txt");
    sandbox.edit("b", "sed -i s/5/b/ shared.txt");
    sandbox.edit("c", "echo 'def f(n: str) -> int: return 1' > c/x.py");
    sandbox.edit("d", "echo d > other.txt");
    sandbox.edit("e", "mkdir e; echo e > e/f");
    let findings = ["outside d other.txt", "conflict a,b shared.txt", "contract c c/x.py"];
    refused(&sandbox, &["a", "b", "c", "d", "e"], &findings);
    assert_eq!(
        sandbox.json("merge --partial").finds(&findings).doc()["landed"]["slices"],
        serde_json::json!(["a"])
    );
    assert_eq!(sandbox.sh("ls .. | xargs"), "home repo repo.r.b repo.r.c repo.r.d repo.r.e");
}

#[test]
fn append_keeps_every_slices_lines() {
    let sandbox = Sandbox::started(&PLAN.replace("shared =", "append ="));
    for (slice, line) in [("a", "x"), ("b", "y"), ("c", "x")] {
        sandbox.edit(slice, &format!("echo {line} >> shared.txt"));
    }
    sandbox.json("sync b --with a").ok();
    sandbox.json("merge").ok();
    assert_eq!(sandbox.sh("tail -n 3 shared.txt | xargs"), "9 x y");
}

#[test]
fn dry_run_named_slices_into_and_no_commit_each_do_only_their_part() {
    let sandbox = Sandbox::started(PLAN);
    ["a", "b", "c"]
        .iter()
        .for_each(|slice| drop(sandbox.edit(slice, &format!("echo new > {slice}/new"))));
    let trial = sandbox.json("merge --dry-run").ok().doc()["trial"].as_str().unwrap().to_owned();
    assert_eq!(
        sandbox
            .sh(&format!("git diff --name-only HEAD {trial} | xargs; git rev-list --count HEAD")),
        "a/new b/new c/new\n1"
    );
    sandbox.json("merge a --into side").ok();
    assert_eq!(sandbox.sh("git diff --name-only main side; git status --porcelain"), "a/new");
    sandbox.json("merge b").ok();
    sandbox.json("merge --no-commit").ok();
    assert_eq!(
        sandbox.sh("git diff --name-only HEAD^ HEAD; git status --porcelain"),
        "b/new\nA  c/new"
    );
    sandbox.assert_tidy();
}

#[test]
fn start_is_repeatable_and_all_or_none() {
    let sandbox = Sandbox::new(PLAN);
    sandbox.sh("mkdir ../repo.r.c; echo edit >> other.txt");
    sandbox.json("start").exits(2);
    sandbox.sh("rmdir ../repo.r.c");
    sandbox.assert_tidy();

    let first = sandbox.run("start").ok().says("other.txt").stdout;
    assert_eq!(
        first,
        ["a", "b", "c"]
            .map(|slice| format!("{slice}\t{}\n", sandbox.slice(slice).display()))
            .concat()
    );
    sandbox.edit("a", "echo work > a/f.txt");
    assert_eq!(sandbox.run("start").ok().stdout, first);
    assert_eq!(sandbox.sh("slicetree diff a | tail -n 2"), "-a\n+work");
}

#[test]
fn an_implementer_cannot_widen_its_own_scope() {
    let sandbox = Sandbox::started(PLAN);
    sandbox.edit(
        "a",
        r#"sed -i 's|"a/"|"a/", "slices.toml", "other.txt"|' slices.toml; echo stray > other.txt"#,
    );
    Outcome::of(sandbox.command("slicetree", &sandbox.slice("a")).args(["--json", "check", "a"]))
        .finds(&["outside a other.txt", "outside a slices.toml"]);
}

#[test]
fn frozen_names_the_slice_that_broke_a_declaration() {
    let sandbox = Sandbox::new(&format!("frozen = ['a/', 'b/']\n{PLAN}"));
    sandbox.sh("echo 'def f(n: int): return n' | tee a/x.py > b/x.py; git add -A; git commit -qm Api; slicetree start");
    sandbox.edit("a", "echo 'def g(): return 1' >> a/x.py");
    sandbox.edit("b", "echo 'def f(n: int, m: int): return n' > b/x.py");
    refused(&sandbox, &["a", "b"], &["contract b b/x.py"]);
    sandbox.json("merge a").ok();
}

#[test]
fn a_landed_contract_binds_later_slices() {
    let plan = PLAN
        .replace("shared.txt", "api.py")
        .replace("files = [\"a/\"]", "files = ['a/']\ncontracts = { 'api.py' = 'def f(n: int)' }");
    let sandbox = Sandbox::started(&plan);
    sandbox.edit("a", "echo 'def f(n: int): return n' > api.py");
    sandbox.sh("slicetree merge a; slicetree sync b");
    sandbox.edit("b", "echo 'def f(n: str): return n' > api.py");
    refused(&sandbox, &["b"], &["contract b api.py"]);
}

#[test]
fn an_uncommitted_plan_draws_no_note() {
    let sandbox = Sandbox::new(PLAN);
    for command in ["start", "status"] {
        sandbox.sh("echo '# Edited' >> slices.toml");
        assert_eq!(sandbox.json(command).ok().doc()["notes"], serde_json::json!([]), "{command}");
    }
}
