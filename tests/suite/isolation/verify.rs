//! Verify tests the tree that lands, and nothing else.

use std::net::TcpListener;

use crate::common::{Sandbox, read, write};

/// A plan for the run `r` with these top-level lines, and the slices `a` and `b`, which both have
/// the lines `each`.
fn plan(top: &str, each: &str) -> String {
    let slice = |name| format!("[[slice]]\nname = '{name}'\nfiles = '{name}/'\n{each}\n");
    format!("name = 'r'\n{top}\n{}{}", slice("a"), slice("b"))
}

/// With the ignored folders `node_modules`, `.venv` and `local`.
fn sandbox(top: &str, each: &str) -> Sandbox {
    let sandbox = Sandbox::new(&plan(top, each));
    write(&sandbox.repo.join(".git/info/exclude"), "node_modules\n.venv\nlocal\n");
    sandbox
}

#[test]
fn a_variable_leads_to_the_worktree_where_it_names_code_or_build_output() {
    let mut sandbox = sandbox("", "");
    sandbox.sh("mkdir -p local/jdk/bin out .venv/bin node_modules/.bin; touch .venv/pyvenv.cfg out/app .env 'local/a key'
        ln -s repo ../alias; echo 'use ./repo/a' > ../go.work; echo 'use ./lib' > ../other.work; slicetree start");
    sandbox.edit("a", "rm other.txt");
    // {c} is the checkout, {w} the worktree, {g} its record, and {t} the folder that holds the two.
    let cases = [
        ("PROJECT", "{c}", "{w}"),
        ("PROJECT", "{t}/alias/a/", "{w}/a/"),
        ("DELETED", "{c}/other.txt", "{w}/other.txt"),
        ("APP", "{c}/out/app", "{w}/out/app"),
        ("REPORT", "{c}/report.xml", "{w}/report.xml"),
        ("LINTER", "{c}/node_modules/.bin", "{w}/node_modules/.bin"),
        ("LIST", "/usr/lib:{c}/a::b:{c}/b", "/usr/lib:{w}/a::b:{w}/b"),
        ("CFLAGS", "-I{c}/a -L{c}/out --config={c}/b", "-I{w}/a -L{w}/out --config={w}/b"),
        ("URL", "file://{c}/a/f.txt?x", "file://{w}/a/f.txt?x"),
        ("GOWORK", "{c}/.env", "{w}/.env"),
        ("GOWORK", "{t}/go.work", "off"),
        ("UV_PROJECT_ENVIRONMENT", "{c}/.venv", "{w}/.venv"),
        ("UV_PROJECT_ENVIRONMENT", "{t}/shared", "{g}/slicetree-tools/venv"),
        ("PYTHONPATH", "{c}/.venv/bin:{c}/local", "{w}/.venv/bin:{c}/.venv/bin:{w}/local"),
    ];
    let kept = [
        ("GOWORK", "{t}/other.work"),
        ("UV_PROJECT_ENVIRONMENT", ".venv"),
        ("VIRTUAL_ENV", "{c}/.venv"),
        ("JAVA_HOME", "{c}/local/jdk"),
        ("SETTINGS", "{c}/.env"),
        ("KEY_FILE", "{c}/local/a key"),
        ("HOOKS", "{c}/.git/hooks"),
        ("TMPDIR", "{c}/out"),
        ("NEIGHBOUR", "{c}2/a /mnt{c}/a https://example.com{c}/a"),
    ];
    let places = [
        ("{c}", sandbox.sh("pwd")),
        ("{w}", sandbox.edit("a", "pwd")),
        ("{g}", sandbox.edit("a", "git rev-parse --absolute-git-dir")),
        ("{t}", sandbox.top.display().to_string()),
    ];
    let filled =
        |text: &str| places.iter().fold(text.to_owned(), |it, (key, to)| it.replace(key, to));
    for (name, value, expected) in cases.into_iter().chain(kept.map(|(name, it)| (name, it, it))) {
        sandbox.env = vec![(name.into(), filled(value).into())];
        let seen = sandbox.sh(&format!("slicetree exec a -- printenv {name}"));
        assert_eq!(seen, filled(expected), "{name}={value}");
    }
}

#[test]
fn verify_reads_the_result_through_a_variable_from_the_checkout_and_from_a_slice() {
    let mut sandbox = sandbox(
        "",
        r#"verify = 'test "$(cat "$PROJECT"/?/f.txt | xargs)" = "new b c" -a ! -e "$PROJECT/local"'"#,
    );
    sandbox.env.push(("PROJECT".into(), sandbox.repo.clone().into()));
    sandbox.json("start").ok();
    sandbox.edit("a", "echo new > a/f.txt; touch local");
    sandbox.json("check a --verify").ok();
    sandbox.edit("a", "PROJECT=$PWD slicetree check a --verify");
}

#[test]
fn worktrees_share_no_task_cache_or_daemon_and_verify_replays_nothing() {
    let mut sandbox = sandbox(
        "verify = 'env > ~/verify'",
        "command = 'env > ~/$SLICETREE_SLICE; touch $SLICETREE_SLICE/new'",
    );
    write(&sandbox.top.join("home/.config/go/env"), "GOFLAGS=-tags=slow\n");
    sandbox.env.extend(
        [
            ("TURBO_CACHE_DIR", "/shared"),
            ("SCCACHE_SERVER_UDS", "/shared"),
            ("GRADLE_OPTS", "-Xmx1g"),
        ]
        .map(|(name, value)| (name.into(), value.into())),
    );
    sandbox.json("run").ok();
    let seen = |name: &str| {
        ["a", "b", "verify"].map(|file| sandbox.sh(&format!("sed -n 's/^{name}=//p' ~/{file}")))
    };
    for name in [
        "TURBO_CACHE_DIR",
        "NX_CACHE_DIRECTORY",
        "NX_WORKSPACE_DATA_DIRECTORY",
        "SCCACHE_SERVER_PORT",
        "GRADLE_OPTS",
    ] {
        let [a, b, verify] = seen(name);
        assert!(a != b && b != verify && a != verify, "{name}: {a}, {b}, {verify}");
    }
    assert!(seen("SCCACHE_SERVER_PORT").iter().all(|port| port.parse::<u16>().unwrap() < 20_000));
    assert!(seen("GRADLE_OPTS")[0].starts_with("-Xmx1g -Dorg.gradle.daemon.registry.base="));
    assert!(seen("GRADLE_OPTS")[2].ends_with(" -Dorg.gradle.caching=false"));
    assert_eq!(seen("SCCACHE_SERVER_UDS"), ["", "", ""]);
    assert_eq!(seen("TURBO_FORCE"), ["", "", "true"]);
    assert_eq!(seen("NX_SKIP_NX_CACHE"), ["", "", "true"]);
    assert_eq!(seen("GOFLAGS"), ["", "", "-tags=slow -count=1"]);
}

/// What package managers leave in the checkout and in the home folder.
const INSTALLED: &str = r#"site=.venv/lib/python3/site-packages
mkdir -p node_modules/@app node_modules/dep/.bin local/data out $site ~/store/node_modules
touch .env .venv/pyvenv.cfg node_modules/dep/index.js; echo "$PWD/a" > $site/app.pth
ln -s ../../a node_modules/@app/core; ln -s ../index.js node_modules/dep/.bin/dep; ln -s . local/data/self
ln -s "$PWD/a" ~/store/node_modules/core"#;

#[test]
fn a_way_from_the_scratch_worktree_to_other_code_voids_the_verify() {
    for (link, finding) in [
        ("ln -s $c/node_modules .", "verify node_modules/@app/core"),
        (
            "mkdir node_modules; ln -s $c/node_modules/* node_modules",
            "verify node_modules/@app/core",
        ),
        ("ln -s ~/store/node_modules .", "verify node_modules/core"),
        ("ln -s $c/.venv .", "verify .venv/lib/python3/site-packages/app.pth"),
        ("cp -R $c/.venv .", "verify .venv/lib/python3/site-packages/app.pth"),
        ("ln -s $c/other.txt local", "verify local"),
        ("ln -s $c/out local", "verify local"),
        ("ln -s ../repo.r.a/a/new local", "verify local"),
    ] {
        let sandbox =
            sandbox(&format!("verify = 'echo >> ~/runs; c=$SLICETREE_CHECKOUT; {link}'"), "");
        sandbox.sh(&format!("{INSTALLED}; slicetree start"));
        sandbox.edit("a", "touch a/new");
        sandbox.json("merge").finds(&[finding]).says("would test your checkout");
        assert_eq!(read(sandbox.top.join("home/runs")), "\n", "{link}");
    }
}

#[test]
fn a_scratch_worktree_inside_the_checkout_does_not_borrow_its_workspace_packages() {
    let sandbox = sandbox("verify = 'true'", "");
    sandbox.sh(&format!(
        "{INSTALLED}; SLICETREE_ROOT=local/trees slicetree start; touch local/trees/repo.r.a/a/new"
    ));
    sandbox.json("merge").finds(&["verify ../../../node_modules/@app/core"]);
}

#[test]
fn links_to_what_is_not_the_projects_code_are_fine() {
    let setup = "setup = '''c=$SLICETREE_CHECKOUT; mkdir -p node_modules; ln -sfn $c/.env .; ln -sfn $c/local .
ln -sf $c/node_modules/dep ../a $PWD/b /usr /nowhere node_modules'''";
    let sandbox =
        sandbox(&format!("{setup}\nverify = 'test -e .env -a -e node_modules/dep/index.js'"), "");
    sandbox.sh(&format!("{INSTALLED}; slicetree start"));
    sandbox.edit("a", "touch a/new");
    assert_eq!(sandbox.json("merge").ok().doc()["landed"]["tested"], true);
}

#[test]
fn a_linking_setup_costs_no_round_and_the_run_goes_on_once_it_is_mended() {
    let command = "command = 'echo $SLICETREE_SLICE >> ~/calls; touch $SLICETREE_SLICE/new'";
    for (top, each) in [("verify = 'true'", ""), ("", "verify = 'true'")] {
        let with = |setup: &str| format!("setup = '{setup}'\n{command}\n{top}");
        let sandbox = sandbox(&with("ln -sfn $SLICETREE_CHECKOUT/node_modules ."), each);
        sandbox.sh(INSTALLED);
        sandbox.json("run").finds(&["verify node_modules/@app/core"]);
        write(&sandbox.repo.join("slices.toml"), plan(&with("mkdir -p node_modules"), each));
        sandbox.sh("slicetree amend; slicetree run; test -e a/new -a -e b/new");
        assert_eq!(sandbox.sh("sort ~/calls | xargs"), "a b");
    }
}

#[test]
fn ports_that_something_listens_on_are_not_handed_out() {
    let sandbox = sandbox("verify = 'echo $SLICETREE_PORT > ~/port'", "");
    let listen = |first: &str| {
        // If another test has the port, it is just as busy.
        TcpListener::bind(("127.0.0.1", first.trim().parse::<u16>().unwrap() + 9))
    };
    let of_slice = || sandbox.sh("slicetree exec a -- printenv SLICETREE_PORT");
    sandbox.json("start").ok();
    let first = of_slice();
    let _left_by_slice = listen(&first);
    sandbox.sh("slicetree discard a b; slicetree start");
    assert_ne!(of_slice(), first);

    sandbox.edit("a", "touch a/new");
    let of_verify = || sandbox.sh("slicetree check --verify --fresh > /dev/null; cat ~/port");
    let second = of_verify();
    assert_ne!(second, first);
    let _left_by_verify = listen(&second);
    assert!(![first, second, of_slice()].contains(&of_verify()));
}

#[test]
fn a_new_link_to_a_checkout_or_worktree_never_lands() {
    let sandbox = sandbox("", "");
    sandbox.sh("ln -s repo ../alias; ln -s ~ local; ln -s f.txt a/link; ln -s $PWD/b a/old; git add a; git commit -qm Links; slicetree start");
    sandbox.edit("a", "ln -s $PWD/../repo/b local");
    let link_to =
        |target: &str| sandbox.edit("a", &format!("t=$(dirname $PWD); ln -sfn {target} a/link"));
    for target in [
        "$t/repo",
        "$t/repo/local/x",
        "$t/alias/unborn",
        "$PWD/a/f.txt",
        "$t/repo.r.b/b",
        "$t/repo.r._verify/a",
        "../../repo/a",
        "../../repo.r.a/a",
    ] {
        link_to(target);
        sandbox.json("merge").finds(&["blocked a a/link"]).says("only on this machine");
    }
    for target in ["../b/f.txt", "../local/f.txt", "../../library", "$t/repository", "/usr/bin/env"]
    {
        link_to(target);
        sandbox.json("check").ok();
    }
    link_to("$t/repo");
    sandbox.sh(&sandbox.json("merge").hinted()[0]);
    sandbox.json("merge").ok();
}

#[test]
fn a_link_that_a_hook_adds_is_held_to_the_same() {
    let sandbox = sandbox("", "");
    sandbox.hook("pre-commit", "ln -s $PWD/b a/link; git add a");
    sandbox.json("start").ok();
    sandbox.edit("a", "touch a/new");
    sandbox.json("merge").finds(&["blocked a a/link"]);
}
