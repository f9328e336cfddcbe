//! `setup` with inputs and outputs, and a slice's own.

use fastrand::Rng;

use super::{WRITER, plan};
use crate::common::{Sandbox, each, write};

/// Installs `shared.txt`, with a script and a link that name the worktree.
const SETUP: &str = r#"setup.inputs = 'shared.txt'
setup.outputs = ['out', '*/out']
setup.run = '''echo >> ~/installs; mkdir -p out/bin b/out; cp shared.txt out/lib; touch b/out/x
echo "cat $PWD/a/f.txt" > out/bin/tool; chmod 555 out/bin/tool; ln -s "$PWD/a" out/a'''"#;

#[test]
fn it_runs_once_and_every_worktree_gets_outputs_of_its_own() {
    let sandbox = Sandbox::started(&plan(SETUP, &[("a", ""), ("b", ""), ("c", "")]));
    for slice in ["a", "b", "c"] {
        let script = format!(
            "echo {slice}! > a/f.txt; out/bin/tool; cat out/a/f.txt; echo {slice} >> out/lib; ls b/out"
        );
        assert_eq!(sandbox.edit(slice, &script), format!("{slice}!\n{slice}!\nx"));
    }
    assert_eq!(sandbox.sh("wc -l < ~/installs; cat ../repo.r.*/out/lib | wc -l"), "1\n30");
    sandbox.json("discard").ok();
    sandbox.sh("slicetree clean; test -z \"$(find .git/slicetree/logs -name lib)\"");
}

#[test]
fn verify_gets_the_outputs_of_the_inputs_that_it_is_about() {
    each(0..2, |seed| {
        let random = &mut Rng::with_seed(seed);
        let top = format!(
            "{SETUP}\nshared = 'shared.txt'\nverify = 'cmp shared.txt out/lib && out/bin/tool | cmp - a/f.txt'"
        );
        let sandbox = Sandbox::started(&plan(&top, &[("a", "")]));
        let mut seen = std::collections::BTreeSet::new();
        for step in 0..8 {
            let version = random.u8(..3);
            seen.insert(version);
            sandbox.edit("a", &format!("echo {version} > shared.txt; echo {step} > a/f.txt"));
            sandbox.json("check --verify").ok();
            assert_eq!(sandbox.sh("wc -l < ~/installs"), (1 + seen.len()).to_string());
        }
        sandbox.json("check --verify --fresh").ok();
        assert_eq!(sandbox.sh("wc -l < ~/installs"), (2 + seen.len()).to_string());
    });
}

#[test]
fn a_copy_is_never_taken_for_built_from_the_files_beside_it() {
    let build = "[ out/app -nt a/f.txt ] || cp a/f.txt out/app";
    let top = format!(
        "setup = {{ run = 'mkdir -p out; sleep 0.05; {build}', inputs = 'shared.txt', outputs = 'out' }}\n\
         verify = '{build}; cmp out/app a/f.txt'"
    );
    let sandbox = Sandbox::started(&plan(&top, &[("a", "")]));
    sandbox.edit("a", "echo changed > a/f.txt");
    sandbox.json("merge").ok();
}

#[test]
fn nothing_is_copied_on_a_failure_or_where_the_plan_is_wrong() {
    let count = "echo >> ~/installs; mkdir -p out";
    each(
        [
            (format!("run = '{count}', inputs = 'no-such-file', outputs = 'out'"), ""),
            (
                format!("run = '{count}', inputs = 'shared.txt', outputs = 'elsewhere'"),
                "makes none of",
            ),
            (format!("run = '{count}', inputs = 'shared.txt', outputs = ['out', 'a']"), ""),
            (
                format!("run = '{count}; false', inputs = 'shared.txt', outputs = 'out'"),
                "`setup` exited",
            ),
        ],
        |(keys, said)| {
            let sandbox =
                Sandbox::new(&plan(&format!("setup = {{ {keys} }}"), &[("a", ""), ("b", "")]));
            sandbox.json("start").says(said);
            assert_eq!(sandbox.sh("wc -l < ~/installs"), "2");
        },
    );
}

#[test]
fn what_an_implementer_installs_serves_nobody_else() {
    let setup =
        "setup = { run = 'mkdir out; echo $WHO > out/by', inputs = 'a/new', outputs = 'out' }";
    let command = "command = 'echo > a/new; WHO=me slicetree check --verify'";
    let top =
        format!("confine = false\n{setup}\n{command}\nverify = '! grep me out/by || test $WHO'");
    Sandbox::new(&plan(&top, &[("a", "")])).json("run").ok();
}

#[test]
fn a_slice_has_its_own_setup_and_teardown_or_none() {
    let log = |word: &str| format!("'echo {word} >> ~/ran'");
    let top = format!("{WRITER}\nsetup = {}\nteardown = {}", log("all"), log("all-down"));
    let own = format!("setup = {}\nteardown = {}\nverify = 'true'", log("own"), log("own-down"));
    let sandbox =
        Sandbox::new(&plan(&top, &[("a", &own), ("b", "setup = ''\nverify = ':'"), ("c", "")]));
    sandbox.json("run").ok();
    assert_eq!(sandbox.sh("sort ~/ran | xargs"), "all all-down own own own-down own-down");
}

#[test]
fn mistakes_in_the_new_keys_are_named() {
    let sandbox = Sandbox::new("");
    for (top, slice, said) in [
        ("setup = { run = 'x' }", "", "`inputs` is missing"),
        ("setup = { run = 'x', inputs = [] }", "", "`inputs` is empty"),
        ("setup = { run = 'x', inputs = 'a', output = 'b' }", "", "did you mean `outputs`"),
        ("setup = ['npm', 'ci']", "", "found a list"),
        ("", "attempts = 0", "from 1 to 16"),
        ("", "command = []", "from 1 to 16"),
        ("", "attempts = 3\ncommand = ['x', 'y']", "lists 2"),
        ("", "score = ' '", "`score` is empty"),
    ] {
        write(&sandbox.repo.join("slices.toml"), plan(top, &[("a", slice)]));
        sandbox.json("validate").exits(2).says(said);
    }
}

#[test]
fn outputs_that_a_verify_has_changed_judge_nothing_else_and_its_caches_are_kept() {
    let setup = "setup = { run = 'mkdir node_modules; cp ~/source node_modules/lib', inputs = 'shared.txt', outputs = 'node_modules' }";
    let verify = "verify = 'cd node_modules; mkdir -p .cache; echo >> .cache/runs; cp -r . ~/seen/; sh ../a/f.txt'";
    let sandbox = Sandbox::new(&plan(&format!("{setup}\n{verify}"), &[("a", "")]));
    sandbox.sh("echo node_modules >> .git/info/exclude; echo good > ~/source; slicetree start");
    for (test, options, seen) in [
        (": 1", "", "good 1 lib"),
        ("echo worse > lib", "", "good 2 lib"),
        ("touch extra", "", "good 1 lib"),
        ("echo new > ~/source", "", "good 1 lib"),
        (": 2", "--fresh", "new 1 lib"),
    ] {
        sandbox.edit("a", &format!("echo '{test}' > a/f.txt; rm -rf ~/seen"));
        sandbox.json(&format!("check --verify {options}")).ok();
        assert_eq!(sandbox.sh("cd ~/seen; echo $(cat lib; wc -l < .cache/runs; ls)"), seen);
    }
}

#[test]
fn package_managers_are_told_to_make_no_hard_link_to_their_caches() {
    let mut sandbox = Sandbox::started(&plan("", &[("a", "")]));
    sandbox.env.push(("UV_LINK_MODE".into(), "hardlink".into()));
    sandbox.edit("a", "touch pnpm-lock.yaml");
    let names = "UV_LINK_MODE npm_config_package_import_method pnpm_config_package_import_method";
    assert_eq!(
        sandbox.sh(&format!("slicetree exec a -- printenv {names} | xargs")),
        "copy clone-or-copy clone-or-copy"
    );
}
