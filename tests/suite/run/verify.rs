//! What verify runs on, and whom it blames.

use serde_json::json;

use super::{WRITER, calls, plan};
use crate::common::{PLAN, Sandbox, read};

const EIGHT: [&str; 8] = ["s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8"];

#[test]
fn among_eight_slices_the_culprits_are_named_in_few_runs() {
    let cases = [
        ("! test -e s6/new", "verify s6", 10),
        ("! test -e s2/new -a -e s7/new", "verify s2,s7", 16),
        ("false", "verify", 2),
    ];
    for (test, finding, most) in cases {
        let sandbox = Sandbox::started(&plan(
            &format!("verify = 'echo >> ../runs; {test}'"),
            &EIGHT.map(|slice| (slice, "")),
        ));
        EIGHT.iter().for_each(|slice| {
            drop(sandbox.edit(slice, &format!("mkdir {slice}; echo new > {slice}/new")))
        });
        sandbox.json("merge").finds(&[finding]);
        assert!(read(sandbox.top.join("runs")).len() <= most, "{finding}");
        assert_eq!(sandbox.sh("git rev-list --count HEAD"), "1");
    }
}

#[test]
fn a_slice_is_not_blamed_for_needing_the_one_it_uses() {
    let verify = "verify = '{ ! test -e a/new || test -e b/new; } && ! test -e c/new'\nrounds = 1";
    let sandbox = Sandbox::new(&plan(
        &format!("{WRITER}\n{verify}"),
        &[("a", "uses = 'b'"), ("b", ""), ("c", "")],
    ));
    sandbox.json("run").finds(&["verify c"]);
    assert_eq!(
        sandbox.json("merge --partial").finds(&["verify c"]).doc()["landed"]["slices"],
        json!(["a", "b"])
    );
}

#[test]
fn a_failing_pair_is_sent_back_to_where_it_can_be_reproduced() {
    let top = r#"verify = 'test $(cat */new | grep -c clash) -lt 2'
command = '''
if [ $SLICETREE_ROUND = 1 ]; then echo clash > $SLICETREE_SLICE/new; exit; fi
cat a/new b/new > ../seen-by-$SLICETREE_SLICE
[ $SLICETREE_SLICE = a ] || echo fine > b/new
'''"#;
    let sandbox = Sandbox::new(&plan(top, &[("a", ""), ("b", ""), ("c", WRITER)]));
    sandbox.json("run").ok();
    assert_eq!(
        sandbox.sh("cat ../seen-by-a ../seen-by-b a/new b/new | xargs"),
        "clash clash clash clash clash fine"
    );
    assert_eq!(calls(&sandbox), "c");
}

#[test]
fn a_slices_verify_waits_for_what_it_uses_at_no_cost_of_a_round() {
    let slow = "command = 'sleep 0.5; echo done > b/new'";
    let sandbox = Sandbox::new(&plan(
        WRITER,
        &[("a", "uses = 'b'\nverify = 'test -e b/new -a ! -e c/new'"), ("b", slow), ("c", "")],
    ));
    assert_eq!(sandbox.json("run").ok().slice("a")["rounds"], 1);
}

#[test]
fn verify_sees_the_moved_target_keeps_its_build_output_and_lands_none_of_its_writes() {
    let verify = "verify = 'mkdir -p out; echo run >> out/count; cp out/count ..; echo junk | tee junk >> other.txt; test -e later -a -e ../go'";
    let sandbox = Sandbox::started(&plan(verify, &[("a", "")]));
    sandbox.edit("a", "echo new > a/new");
    sandbox.sh("touch later; git add later; git commit -qm Later");
    sandbox.json("check").ok();
    sandbox.json("check --verify").finds(&["verify"]).says("already fails");
    sandbox.sh("touch ../go; slicetree merge");
    assert_eq!(
        sandbox.sh("git diff --name-only HEAD^; git status --porcelain; wc -l < ../count"),
        "a/new\n3"
    );
    sandbox.assert_tidy();
}

#[test]
fn setup_runs_again_on_what_the_slices_changed() {
    let sandbox = Sandbox::started(&plan(
        "setup = 'mkdir -p out; cp a/f.txt out'\nverify = 'grep -q good out/f.txt'",
        &[("a", "")],
    ));
    sandbox.edit("a", "echo good > a/f.txt");
    sandbox.json("check --verify").ok();
    sandbox.edit("a", "echo bad > a/f.txt");
    sandbox.json("merge").exits(1);
}

#[test]
fn regenerate_rebuilds_a_file_that_every_slice_changed() {
    let top = "regenerate = { lock = 'ls */new > lock; touch by-product' }\nverify = 'grep -q b/new lock'\ncommand = 'touch $SLICETREE_SLICE/new; ls */new > lock'";
    let sandbox = Sandbox::new(&plan(top, &[("a", ""), ("b", "")]));
    sandbox.json("run").ok();
    assert_eq!(
        sandbox.sh("git show HEAD:lock; git show --name-only --format=%s | xargs"),
        "a/new\nb/new\nRegenerate lock lock"
    );
}

#[test]
fn an_editable_install_of_the_users_checkout_is_not_what_gets_tested() {
    for install in [
        r#"echo "$PWD/a" > $site/pkg.pth"#,
        r#"echo "MAPPING = {'pkg': '$PWD/a/pkg'}" > $site/__editable___pkg_finder.py"#,
    ] {
        let mut sandbox = Sandbox::new(&plan(
            r#"verify = 'cd / && python -c "import pkg; assert pkg.GOOD"'"#,
            &[("a", "")],
        ));
        sandbox.sh("mkdir a/pkg; echo 'GOOD = 1' > a/pkg/__init__.py; git add -A; git commit -qm Package; slicetree start");
        sandbox.sh(&format!("python3 -m venv --without-pip out/venv; site=$(echo out/venv/lib/*/site-packages); {install}"));
        sandbox.edit("a", "echo 'GOOD = 0' > a/pkg/__init__.py");
        let path = sandbox.sh(". out/venv/bin/activate; echo $PATH");
        sandbox.env.push(("PATH".into(), path.into()));
        sandbox.json("merge").finds(&["verify a"]).says("AssertionError");
    }
}

#[test]
fn inherited_paths_into_the_users_checkout_lead_into_the_worktree() {
    let mut sandbox = Sandbox::new(&plan("verify = 'tool'", &[("a", ""), ("b", "")]));
    sandbox.sh(r"printf '#!/bin/sh\ntrue\n' > a/tool; chmod +x a/tool; git add -A; git commit -qm Tool; slicetree start");
    let path = sandbox.sh("echo $PWD/a:$PATH");
    sandbox.env.extend([
        ("PATH".into(), path.into()),
        ("PYTHONPATH".into(), sandbox.repo.join("b").into()),
        ("CARGO_TARGET_DIR".into(), "/shared".into()),
    ]);
    let seen = ["a", "b"]
        .map(|slice| sandbox.sh(&format!("slicetree exec {slice} -- printenv CARGO_TARGET_DIR")));
    assert!(seen[0] != seen[1] && !seen.contains(&"/shared".into()), "{seen:?}");
    assert_eq!(
        sandbox.sh("slicetree exec a -- printenv PYTHONPATH"),
        sandbox.slice("a").join("b").to_str().unwrap()
    );
    sandbox.edit("a", "echo false >> a/tool");
    sandbox.json("merge").finds(&["verify a"]);
}

#[test]
fn a_check_says_whether_anything_was_tested() {
    let own = PLAN.replace(r#"name = "a""#, "name = 'a'\nverify = 'true'");
    for (plan, command, tested) in [
        (PLAN, "check --verify", false),
        (PLAN, "merge --dry-run", false),
        (&own, "check", false),
        (&own, "check --verify", true),
        (&own, "check a --verify", true),
        (&own, "check a b --verify", false),
        (&own, "merge --dry-run", true),
    ] {
        let sandbox = Sandbox::started(plan);
        sandbox.edit("a", "echo new > a/f.txt");
        assert_eq!(sandbox.json(command).ok().doc()["tested"], tested, "{command}");
        sandbox.run(command).ok().says(if tested { "; tested." } else { "; not tested." });
    }
}
