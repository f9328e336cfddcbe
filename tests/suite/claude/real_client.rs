//! The real Claude Code client, with a scripted model. docs/claude-code.md has the command.
//!
//! Each test runs itself again in a network namespace that has only loopback, and there the
//! client gets an empty environment, a scratch home and a dummy key.

use std::process::Command;
use std::sync::Barrier;

use serde_json::json;

use super::mock::{Calls, Conversation, Mock, Role};
use crate::common::{Outcome, Sandbox, read, write};

const CLIENT: &str = "SLICETREE_TEST_CLAUDE";
const INSIDE: &str = "SLICETREE_TEST_CONTAINED";

const PLAN: &str = r#"
name = "r"

[[slice]]
name = "a"
files = ["a/"]

[[slice]]
name = "b"
files = ["b/"]
contracts = { "b/total.py" = "def total(prices: list[int]) -> int" }

[[slice]]
name = "c"
files = ["c/"]
"#;
const BROKEN: &str = "def total(prices: list[str]) -> int:\n    return len(prices)\n";
const MENDED: &str = "def total(prices: list[int]) -> int:\n    return sum(prices)\n";

fn contained(test: impl FnOnce()) {
    if std::env::var_os(INSIDE).is_some() {
        let devices = read("/proc/self/net/dev");
        let names = devices.lines().filter_map(|line| Some(line.split_once(':')?.0.trim()));
        assert_eq!(names.collect::<Vec<_>>(), ["lo"]);
        return test();
    }
    let client = std::env::var_os(CLIENT).unwrap_or_else(|| panic!("{CLIENT} names no client"));
    let mut command = Command::new("unshare");
    command
        .args(["--map-root-user", "--net", "sh", "-ec"])
        .arg(r#"PATH="$PATH:/usr/sbin:/sbin" ip link set lo up; exec "$0" "$@""#)
        .arg(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", std::thread::current().name().unwrap()])
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env(CLIENT, std::path::absolute(client).unwrap())
        .env(INSIDE, "1");
    Outcome::of(&mut command).ok().says("1 passed");
}

/// A project with the integration installed, beside hooks of the user's that log their payloads.
fn project() -> Sandbox {
    let sandbox = Sandbox::new(PLAN);
    let log = format!("cat > \"$(mktemp {}/payload.XXXXXX)\"", sandbox.top.display());
    let group = json!([{"hooks": [{"type": "command", "command": log}]}]);
    let hooks = json!({"hooks": {"PreToolUse": group, "SubagentStop": group}});
    write(&sandbox.repo.join(".claude/settings.json"), hooks.to_string());
    sandbox.sh("slicetree claude install && git add -A && git commit -qm Install");
    sandbox
}

fn converse(sandbox: &Sandbox, roles: &'static [Role], flags: &[&str]) -> Mock {
    let mock = Mock::start(roles);
    let mut client = sandbox.command("timeout", &sandbox.repo);
    client
        .arg("180")
        .arg(std::env::var_os(CLIENT).unwrap())
        .args(["-p", "Orchestrate.", "--permission-mode", "acceptEdits"])
        .args(flags)
        .args(["--allowedTools", "Bash", "Write", "Agent", "Skill"])
        .env("TMPDIR", &sandbox.top)
        .env("ANTHROPIC_BASE_URL", &mock.url)
        .env("ANTHROPIC_API_KEY", "dummy")
        .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    Outcome::of(&mut client).ok();
    mock
}

fn bash(command: &str) -> Calls {
    vec![("Bash", json!({"command": command}))]
}

/// A write in the worktree that the claim, which came first, printed.
fn write_file(conversation: &Conversation, path: &str, content: &str) -> Calls {
    let results = conversation.results();
    let claimed = results.iter().flat_map(|result| result.lines());
    let folder = claimed.filter_map(|line| line.split_once("\t/")).next();
    let path = format!("/{}/{path}", folder.map_or("unclaimed", |(_, folder)| folder));
    vec![("Write", json!({"file_path": path, "content": content}))]
}

fn delegate(prompt: &str, in_background: bool) -> Calls {
    let input = json!({"description": "Implement a slice", "subagent_type": "slicetree-implementer", "prompt": prompt, "run_in_background": in_background});
    vec![("Agent", input)]
}

#[track_caller]
fn assert_heard(mock: &Mock, cue: &str, text: &str) {
    let heard = mock.conversation(cue).heard();
    assert!(heard.contains(text), "{cue} never heard {text:?}:\n{heard}");
}

#[test]
#[ignore = "needs the Claude Code client"]
fn three_subagents_are_guarded_checked_and_merged() {
    /// None goes on until all three are under way.
    fn claim_together(slice: &str) -> Calls {
        static ALL: Barrier = Barrier::new(3);
        ALL.wait();
        bash(&format!("slicetree claim {slice}"))
    }
    const ROLES: &[Role] = &[
        ("# Slice `a`", |so_far| match so_far.turn() {
            0 => claim_together("a"),
            1 => write_file(so_far, "b/stray.txt", "stray\n"),
            2 => write_file(so_far, "a/new.txt", "new\n"),
            _ => Vec::new(),
        }),
        ("# Slice `b`", |so_far| match so_far.turn() {
            0 => claim_together("b"),
            1 => write_file(so_far, "b/total.py", BROKEN),
            3 => write_file(so_far, "b/total.py", MENDED),
            _ => Vec::new(),
        }),
        ("# Slice `c`", |so_far| match so_far.turn() {
            0 => claim_together("c"),
            _ => Vec::new(),
        }),
        ("Orchestrate.", |so_far| match so_far.turn() {
            0 => vec![("Skill", json!({"skill": "slicetree"}))],
            1 => bash("slicetree start --lazy"),
            2 => ["a", "b", "c"].map(|slice| bash(&format!("slicetree brief {slice}"))).concat(),
            3 => so_far.results()[2..].iter().flat_map(|brief| delegate(brief, false)).collect(),
            4 => bash("slicetree merge"),
            _ => Vec::new(),
        }),
    ];
    contained(|| {
        let sandbox = project();
        let mock = converse(&sandbox, ROLES, &[]);
        assert_heard(&mock, "Orchestrate.", "# Parallel implementers with slicetree");
        assert_heard(&mock, "# Slice `c`", "This worktree is no slice's yet");
        assert_heard(&mock, "# Slice `a`", "b/stray.txt belongs to slice b");
        assert_heard(&mock, "# Slice `b`", "Slice b is not done");
        assert_heard(&mock, "Orchestrate.", "Landed a and b on main");
        assert_eq!(
            sandbox.sh("git diff --name-only HEAD~2 && git status --porcelain"),
            "a/new.txt\nb/total.py"
        );
        assert_eq!(read(sandbox.repo.join("b/total.py")), MENDED);
        sandbox.sh("grep -q SubagentStop ../payload.*");
        sandbox.assert_tidy();
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn a_second_subagent_carries_on_under_an_orchestrator_in_a_worktree() {
    const ROLES: &[Role] = &[
        ("Begin slice a.", |so_far| match so_far.turn() {
            0 => bash("printf 'a\\t%s\\n' \"$PWD\""),
            1 => write_file(so_far, "a/early.txt", "early\n"),
            2 => bash("slicetree claim a"),
            3 => write_file(so_far, "a/first.txt", "first\n"),
            _ => Vec::new(),
        }),
        ("Finish slice a.", |so_far| match so_far.turn() {
            0 => bash("slicetree claim a && cp a/first.txt a/copy.txt"),
            1 => write_file(so_far, "a/second.txt", "second\n"),
            _ => Vec::new(),
        }),
        ("Orchestrate.", |so_far| match so_far.turn() {
            0 => bash("slicetree start --lazy"),
            1 => delegate("Begin slice a.", false),
            2 => delegate("Finish slice a.", false),
            3 => bash("slicetree discard b c && slicetree merge"),
            _ => Vec::new(),
        }),
    ];
    contained(|| {
        let sandbox = project();
        let mock = converse(&sandbox, ROLES, &["--worktree", "feature"]);
        assert_heard(&mock, "Begin slice a.", "Claim your slice before you write");
        assert_eq!(
            sandbox.sh("ls a; ls ../repo._*.feature/a"),
            "f.txt\ncopy.txt\nf.txt\nfirst.txt\nsecond.txt"
        );
        assert_eq!(sandbox.sh("git worktree list | wc -l"), "2");
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn a_subagent_in_the_background_is_resumed_and_checked_again() {
    const ROLES: &[Role] = &[
        ("Do slice b.", |so_far| match so_far.turn() {
            0 => bash("slicetree claim b"),
            1 => write_file(so_far, "b/total.py", MENDED),
            3 => bash("echo stray > other.txt"),
            5 => bash("git checkout other.txt"),
            6 => bash("slicetree merge b"),
            _ => Vec::new(),
        }),
        ("Orchestrate.", |so_far| {
            let endings = so_far.heard().matches("<status>completed").count();
            let results = so_far.results();
            match (results.len(), endings) {
                (0, _) => bash("slicetree start --lazy"),
                (1, _) => delegate("Do slice b.", true),
                (2, 1) => {
                    let (_, rest) = results[1].split_once("agentId: ").unwrap();
                    let id = rest.split_whitespace().next();
                    vec![(
                        "SendMessage",
                        json!({"to": id, "summary": "Go on", "message": "Go on."}),
                    )]
                }
                (3, 2) => bash("slicetree discard a c && slicetree merge"),
                _ => Vec::new(),
            }
        }),
    ];
    contained(|| {
        let sandbox = project();
        let mock = converse(&sandbox, ROLES, &[]);
        assert_heard(&mock, "Do slice b.", "b changed other.txt, which no slice owns");
        assert_heard(&mock, "Do slice b.", "you are an implementer, so none of this was run");
        assert_eq!(sandbox.sh("git diff --name-only HEAD~"), "b/total.py");
        sandbox.assert_tidy();
    });
}

#[test]
#[ignore = "needs the Claude Code client"]
fn the_client_works_as_a_confined_implementer() {
    const ROLES: &[Role] = &[("Add a file.", |so_far| match so_far.turn() {
        0 => bash("echo x > a/new && git add a && git commit -m Work && slicetree check a"),
        1 => bash(r#"echo stray > "$SLICETREE_CHECKOUT/other.txt""#),
        _ => Vec::new(),
    })];
    contained(|| {
        let mut sandbox = Sandbox::new(
            "[[slice]]\nname = 'a'\nfiles = 'a/'\ntask = 'Add a file.'\ntimeout = 180
            command = '\"$CLIENT\" -p --permission-mode acceptEdits --allowedTools Bash'",
        );
        let mock = Mock::start(ROLES);
        sandbox.env.extend([
            ("CLIENT".into(), std::env::var_os(CLIENT).unwrap()),
            ("TMPDIR".into(), sandbox.top.clone().into()),
            ("ANTHROPIC_BASE_URL".into(), mock.url.clone().into()),
            ("ANTHROPIC_API_KEY".into(), "dummy".into()),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC".into(), "1".into()),
        ]);
        assert_eq!(sandbox.json("run").ok().doc()["confined"], true);
        assert_heard(&mock, "Add a file.", "No findings");
        assert_heard(&mock, "Add a file.", "ead-only file system");
        assert_eq!(sandbox.sh("git status -s; git diff --name-only HEAD~"), "a/new");
    });
}
